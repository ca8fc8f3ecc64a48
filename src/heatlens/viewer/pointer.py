"""Follow the pointer with a pixel's curve."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from napari.layers import Points
from qtpy.QtCore import QObject

from heatlens.viewer.plot import Plot
from heatlens.viewer.session import Session

CLICK_PX = 4  # of the screen; a press that moves further is a drag
_PIN: dict[str, Any] = {"symbol": "x", "face_color": "#e8332a", "border_color": "#e8332a", "canvas_size_limits": (7, 7)}


class Pointer(QObject):
    """The plot shows the pixel under the pointer, or else the one that was last clicked."""

    def __init__(self, session: Session, plot: Plot) -> None:
        super().__init__(session)
        self.session, self.plot = session, plot
        self._pinned: tuple[int, int] | None = None
        self._shown: tuple[int, int] | None = None
        viewer = session.viewer
        viewer.cursor.events.position.connect(self._hover)
        viewer.events.mouse_over_canvas.connect(self._rest)
        viewer.mouse_drag_callbacks.append(self._press)
        session.pointed.connect(self.pin)
        session.opened.connect(self._forget)
        session.looked.connect(self._rest)
        session.inspected.connect(self._rest)
        self._rest()

    def pin(self, row: int, column: int) -> None:
        """Mark a pixel, and show its curve whenever the pointer is off the picture."""
        self._pinned, stage = (row, column), self.session.stage
        place = np.array([self._pinned])
        stage.need("pin", lambda: Points(place, name="Clicked pixel", **_PIN)).data = place
        self._rest()

    def _pixel(self, position: Any) -> tuple[int, int] | None:
        (rows, columns), (row, column) = self.session.stage.shape, (round(at) for at in position[-2:])
        return (row, column) if self.session.layer and 0 <= row < rows and 0 <= column < columns else None

    def _hover(self) -> None:
        if (pixel := self._pixel(self.session.viewer.cursor.position) or self._pinned) != self._shown:
            self._show(pixel)

    def _rest(self) -> None:
        self._show(self._pinned)

    def _forget(self) -> None:
        self._pinned = None
        self.session.stage.remove("pin")
        self._rest()

    def _press(self, viewer: Any, event: Any) -> Iterator[None]:
        start, active = np.array(event.pos), viewer.layers.selection.active
        if active and active.mode != "pan_zoom":
            return
        yield
        while event.type == "mouse_move":
            yield
        if np.abs(event.pos - start).max() <= CLICK_PX and (pixel := self._pixel(event.position)):
            self.session.pointed.emit(*pixel)

    def _show(self, pixel: tuple[int, int] | None) -> None:
        look, self._shown = self.session.look, pixel
        if not (look and pixel):
            self.plot.show_charts(
                "Point at the picture for a pixel's curve,\nand click to keep it." if look else "", []
            )
            return
        since = "the heating began" if look.decay else "the first frame"
        title = f"Time since {since} ({look.recording.time_unit})"
        self.plot.show_charts(f"x {pixel[1]}, y {pixel[0]}", look.charts(*pixel), title)
