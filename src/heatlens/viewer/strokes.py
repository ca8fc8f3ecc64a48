"""The user's strokes: a labels layer, the names of its classes, and whether it has been saved."""

from collections.abc import Mapping

import numpy as np
from napari.layers import Labels
from napari.utils.colormaps import CyclicLabelColormap
from qtpy.QtCore import QObject, Signal

from heatlens.errors import InputError
from heatlens.io.labels import CLASS_NAMES, FIRST_OWN_CLASS, NOT_INSPECTED, SOUND, code_of
from heatlens.training.labels import recoded, require_frame_size
from heatlens.viewer.controls import colour_of
from heatlens.viewer.session import Session

BRUSH_SHARE = 1 / 70  # of the frame's longer side; fits inside a small flaw


def as_values(codes: np.ndarray) -> np.ndarray:
    """Return class codes as a labels layer's values. napari's blank is 0, so each is one more, and 255 wraps to 0."""
    return codes + np.uint8(1)


def class_colours(sound_opacity: float) -> CyclicLabelColormap:
    """Return the colour of each layer value. The cycle never repeats; napari's direct kind takes seconds to compile."""
    colours = np.array([(0, 0, 0, 0), *((*colour_of(code), 1) for code in range(NOT_INSPECTED))])
    colours[SOUND + 1, 3] = sound_opacity
    return CyclicLabelColormap(colors=colours)


class Strokes(QObject):
    """The strokes outlive their layer: if it is deleted, they come back with the next one."""

    touched = Signal()
    renamed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.session = session
        self._layer: Labels | None = None
        self.clear()

    @property
    def codes(self) -> np.ndarray:
        """A copy of the class code of each pixel, with 255 where nothing is painted."""
        if self._layer is None:
            return np.full(self.session.stage.shape, NOT_INSPECTED, np.uint8)
        return (self._layer.data - 1).astype(np.uint8)

    @property
    def layer(self) -> Labels:
        """The layer to paint on, in the viewer."""
        self.session.require_recording()
        return self.session.stage.need("strokes", self._new_layer)

    def clear(self) -> None:
        """Start again, with the standard classes."""
        self.session.stage.remove("strokes")
        self._layer, self.names = None, dict(CLASS_NAMES)
        self.mark_saved(self.codes, self.names)
        self.renamed.emit()

    def mark_saved(self, codes: np.ndarray, names: Mapping[int, str]) -> None:
        """Note what is in the file."""
        self._saved = codes, dict(names)

    def unsaved(self) -> bool:
        """Tell whether there are strokes, and they or the names of their classes differ from those last saved."""
        codes, (saved, names) = self.codes, self._saved
        used = set(np.unique(codes).tolist()) - {NOT_INSPECTED}
        return bool(used) and (not np.array_equal(codes, saved) or any(self.names.get(c) != names.get(c) for c in used))

    def add_class(self, name: str) -> int:
        """Return the code of a class, which is added if it is new."""
        code = code_of(name, self.names)
        self.names.setdefault(code, name.strip())
        self.renamed.emit()
        return code

    def rename(self, code: int, name: str) -> None:
        """Rename a class. Given the name of another, it is merged into that one."""
        if code < FIRST_OWN_CLASS:
            raise InputError(f"the class {self.names[code]} has a fixed meaning; add a class of your own")
        if (other := code_of(name, self.names)) in self.names and other != code:
            del self.names[code]
            self._set(self.codes == code, np.full(self.session.stage.shape, other, np.uint8))
        else:
            self.names[code] = name.strip()
        self.renamed.emit()
        self.touched.emit()

    def fill_in(self, codes: np.ndarray, names: Mapping[int, str]) -> None:
        """Label the pixels that have no stroke yet, as one step that can be undone."""
        require_frame_size(codes, self.session.stage.shape, "the labels", self.session.source.recording.name)
        own = recoded(codes, names, self.names)
        self._set((self.codes == NOT_INSPECTED) & (own != NOT_INSPECTED), own)
        self.renamed.emit()

    def name_strays(self) -> None:
        """Name any class that was painted by its number in napari's own controls, or came back by an undo."""
        if strays := set(np.unique(self.codes).tolist()) - {NOT_INSPECTED, *self.names}:
            self.names |= {code: f"class {code}" for code in strays}
            self.renamed.emit()

    def _set(self, where: np.ndarray, codes: np.ndarray) -> None:
        if where.any():
            self.layer.data_setitem(np.nonzero(where), as_values(codes[where]))

    def _new_layer(self) -> Labels:
        layer = Labels(as_values(self.codes), name="Strokes", colormap=class_colours(0.55), opacity=1)
        layer.brush_size = max(3, round(BRUSH_SHARE * max(self.session.stage.shape)))
        for event in (layer.events.paint, layer.events.set_data):  # an undo sends only the second
            event.connect(self._on_change)
        self._layer = layer
        return layer

    def _on_change(self) -> None:
        self.touched.emit()
