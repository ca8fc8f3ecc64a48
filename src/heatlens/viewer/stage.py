"""The layers that Heatlens adds to napari, kept in order. The user may delete any, and it is made again when needed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import napari
import numpy as np
from napari.layers import Layer, Shapes

ORDER = ("map", "uncertainty", "prediction", "strokes", "outside", "region", "outlines", "sketch", "pin")
"""From the bottom up. A key is one of these, perhaps with a name after a colon."""

DRAWN_COLOUR = "#ffe14d"
LINE_SHARE = 1 / 320  # of the frame's longer side: the width of an outline


class Stage:
    """Layers by key."""

    def __init__(self, viewer: napari.Viewer) -> None:
        self.viewer = viewer
        self.shape = (1, 1)
        self._layers: dict[str, Layer] = {}
        # napari frees a layer's OpenGL objects in whichever context Qt last drew with. In the wrong one, Mesa crashes.
        viewer.layers.events.removing.connect(lambda: viewer.window._qt_viewer.canvas.native.makeCurrent())

    @property
    def line_width(self) -> float:
        """The width of an outline, in the frame's pixels."""
        return LINE_SHARE * max(self.shape)

    def get(self, key: str) -> Any:
        """Return the layer with this key, or None if it is not in the viewer."""
        layer = self._layers.get(key)
        return layer if layer in self.viewer.layers else None

    def need(self, key: str, make: Callable[[], Layer]) -> Any:
        """Return the layer with this key, made first if need be. The selected layer keeps its selection."""
        if (layer := self.get(key)) is None:
            layer = self._layers[key] = make()
            above = (one for name, one in self._layers.items() if _rank(name) > _rank(key) and self.get(name))
            with self._same_selection():
                self.viewer.layers.insert(
                    min(map(self.viewer.layers.index, above), default=len(self.viewer.layers)), layer
                )
        return layer

    def remove(self, *kinds: str) -> None:
        """Remove the layers of these kinds from `ORDER`, or with these keys."""
        for key in [key for key in self._layers if key in kinds or ORDER[_rank(key)] in kinds]:
            if layer := self.get(key):
                self.viewer.layers.remove(layer)
            del self._layers[key]

    def show(self, kind: str, visible: bool) -> None:
        """Show or hide the layers of one kind."""
        for key, layer in self._layers.items():
            if ORDER[_rank(key)] == kind and layer.visible != visible:
                layer.visible = visible

    def use(self, layer: Layer, mode: str) -> None:
        """Put a tool of a layer into the user's hand."""
        layer.visible = True
        self.viewer.layers.selection.active = layer
        layer.mode = mode

    def drop_tool(self) -> None:
        """Go back to panning and zooming."""
        if active := self.viewer.layers.selection.active:
            active.mode = "pan_zoom"

    def shapes(self, name: str) -> Shapes:
        """Return a new, empty layer for the user to draw on."""
        layer = Shapes(ndim=2, name=name, opacity=1)
        layer.current_edge_color, layer.current_face_color = DRAWN_COLOUR, "transparent"
        layer.current_edge_width = self.line_width
        return layer

    def mask_of(self, layer: Shapes) -> np.ndarray:
        """Return the pixels inside any closed shape of a layer."""
        closed = [kind not in ("line", "path") for kind in layer.shape_type]
        return layer.to_masks(self.shape)[closed].any(axis=0) if any(closed) else np.zeros(self.shape, bool)

    def look_at(self, row: float, column: float, span: float) -> None:
        """Centre the view on a place, zoomed so that `span` pixels fit."""
        camera = self.viewer.scene.camera
        camera.center, camera.zoom = (0, row, column), min(self.viewer.canvas.size) / span

    @contextmanager
    def _same_selection(self) -> Iterator[None]:
        active = self.viewer.layers.selection.active
        mode = active and active.mode
        yield
        if active and mode:
            self.viewer.layers.selection.active, active.mode = active, mode


def _rank(key: str) -> int:
    return ORDER.index(key.partition(":")[0])
