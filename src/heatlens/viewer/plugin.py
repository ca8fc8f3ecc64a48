"""What napari calls to open a dropped file and the sample.

napari calls these on the interface thread, and waits. In a window they only hand the work to the panel, which does it
in the background.
"""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import napari
import numpy as np

from heatlens.viewer.source import STAND_IN, Source

if TYPE_CHECKING:
    from heatlens.viewer.panel import Panel

LayerData = tuple[Any, ...]
NO_LAYERS: list[LayerData] = [(None,)]  # how a reader tells napari that all is well


def reader_for(path: str | list[str]) -> Callable[[Any], list[LayerData]] | None:
    """Return the reader of one file or folder. The format is found, or refused with the reason, as it reads."""
    if isinstance(path, list) and len(path) != 1:
        return None
    return _read


def sample() -> list[LayerData]:
    """Open the demo plate."""
    if (panel := _docked_panel()) is None:
        return [Source.demo().layer_data()]
    panel.session.show(Source.demo)
    # napari refuses a sample of no layers. This one goes when the plate comes.
    return [(np.zeros((1, 1)), {"name": "Simulating…", "metadata": dict(STAND_IN)}, "image")]


def _read(path: str | list[str]) -> list[LayerData]:
    file = Path(path[0] if isinstance(path, list) else path)
    if (panel := _docked_panel()) is None:
        return [Source.open(file).layer_data()]
    panel.setup.open(file)
    return NO_LAYERS


def _docked_panel() -> "Panel | None":
    if (viewer := napari.current_viewer()) is None:
        return None
    dock, panel = viewer.window.add_plugin_dock_widget("heatlens")
    dock.show()
    return panel
