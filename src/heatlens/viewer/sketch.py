"""Have the user draw one shape."""

from collections.abc import Callable
from typing import Any

from napari.layers import Shapes
from qtpy.QtCore import QTimer

from heatlens.viewer.session import Session


def sketch(session: Session, tool: str, hint: str, then: Callable[[Shapes], None]) -> None:
    """Hand the user a tool of a new shapes layer, and give the layer to `then` once it holds a shape."""
    session.require_recording()
    stage = session.stage
    stage.remove("sketch")
    layer = stage.need("sketch", lambda: stage.shapes("Sketch"))

    def finish() -> None:
        if stage.get("sketch") is layer and layer.nshapes:
            session.say("")
            try:
                then(layer)
            finally:
                stage.remove("sketch")

    def on_data(event: Any) -> None:
        if event.action == "added":
            QTimer.singleShot(0, session.guarded(finish))  # once napari has let go of the mouse

    layer.events.data.connect(on_data)
    stage.use(layer, tool)
    session.say(hint)
