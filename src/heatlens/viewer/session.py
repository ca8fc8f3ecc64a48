"""What the parts of the panel share: the recording on show, its maps, its inspection, and work not yet saved."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import napari
from napari.layers import Image
from qtpy.QtCore import QObject, Signal
from qtpy.QtWidgets import QPushButton, QWidget

from heatlens.decay import NoHeatingError
from heatlens.errors import InputError
from heatlens.inspection import Inspection
from heatlens.inspection.look import Look, look_at
from heatlens.io.labels import SOUND
from heatlens.viewer import controls
from heatlens.viewer.source import STAND_IN, Film, Source
from heatlens.viewer.stage import ORDER, Stage
from heatlens.viewer.tasks import Tasks, readable


@dataclass(frozen=True)
class Work:
    """Something of the user's that could be lost: what to call it, whether it is unsaved, and how to save it."""

    name: str
    unsaved: Callable[[], bool]
    save: Callable[[], object]


class Session(QObject):
    """One recording at a time, in one napari window.

    Signals
    -------
    opened
        Another recording is on show; or, with True, the same one was read with other options.
    looked, inspected
        There is a new `look`, or a new `found`.
    said
        A message for the user, and its tone.
    pointed
        The row and column of a pixel whose curve is wanted.
    """

    opened = Signal(bool)
    looked = Signal()
    inspected = Signal()
    said = Signal(str, str)
    pointed = Signal(int, int)

    def __init__(self, viewer: napari.Viewer, parent: QWidget) -> None:
        super().__init__(parent)
        self._panel = parent
        self.viewer, self.stage, self.tasks = viewer, Stage(viewer), Tasks()
        self.layer: Image | None = None
        self.look: Look | None = None
        self.found: Inspection | None = None
        self.found_with: Mapping[str, Any] = {}
        self.work: list[Work] = []
        self.lock_in_hz: float | None = None
        self.tasks.failed.connect(lambda message: self.say(message, "bad"))
        self.tasks.idle.connect(self._drop_stand_ins)

    @property
    def source(self) -> Source:
        """The recording on show."""
        return self.require_recording().data.source

    def require_recording(self) -> Image:
        """Return the recording's layer, or refuse to go on without one."""
        if self.layer is None:
            raise InputError("open a recording first")
        return self.layer

    def say(self, message: str, tone: str = "") -> None:
        """Tell the user something."""
        self.said.emit(message, tone)

    def guarded(self, action: Callable[[], object]) -> Callable[..., None]:
        """Return a slot that runs `action`, and shows any error as a message."""

        def slot(*_: object) -> None:
            try:
                action()
            except Exception as error:
                self.say(readable(error), "bad")

        return slot

    def button(self, text: str, action: Callable[[], object], tip: str = "") -> QPushButton:
        """Return a button that clears the last message and runs `action`."""
        button = QPushButton(text)
        button.setToolTip(tip)
        button.clicked.connect(lambda: self.say(""))
        button.clicked.connect(self.guarded(action))
        return button

    def beside(self, ending: str = "") -> Path:
        """Suggest a name beside the recording and made from its own; with no `ending`, its folder."""
        path = (self.layer and self.source.path) or Path.cwd() / "plate"
        return path.with_name(path.stem + ending) if ending else path.parent

    def may_lose(self, *names: str) -> bool:
        """Offer to save the unsaved work with these names, or all of it, and tell whether to go on."""
        if self.tasks.saving:
            self.tasks.wait()
        for work in self.work:
            if (work.name in names or not names) and work.unsaved():
                answer = controls.save_first(self._panel, work.name)
                if answer == "save":
                    self.guarded(work.save)()
                    self.tasks.wait()
                if answer != "discard" and work.unsaved():
                    return False
        return True

    def open(self, path: Path, reading: Mapping[str, Any], then: Callable[[], None] = lambda: None) -> None:
        """Open a file with the options of `heatlens.open`."""
        self.show(lambda: Source.open(path, **reading), then)

    def show(self, read: Callable[[], Source], then: Callable[[], None] = lambda: None) -> None:
        """Put on show what `read` returns, and call `then`, unless the user would rather keep unsaved work."""

        def add(data: tuple[Any, ...]) -> None:
            if self.may_lose("review") if self._is_on_show(data[0]) else self.may_lose():
                self.adopt(self.viewer.add_layer(Image.create(*data)))
                then()

        self.say("")
        self.tasks.start("Opening", lambda: read().layer_data(), add)

    def read_again(self, reading: Mapping[str, Any], then: Callable[[], None] = lambda: None) -> None:
        """Read the same file with other options, unless they are those that it was read with; and call `then`."""
        if self.layer and self.source.path and reading != self.source.reading:
            self.open(self.source.path, reading, then)
        else:
            then()

    def adopt(self, layer: Image) -> None:
        """Make a layer the recording on show."""
        new, again = layer.data, self._is_on_show(layer.data)
        self.tasks.cancel()
        self.stage.remove(*(("map", "prediction", "uncertainty", "outlines") if again else ORDER))
        if self.layer in self.viewer.layers:
            self.viewer.layers.remove(self.layer)
        layer.name, self.stage.shape = new.recording.name, new.shape[1:]
        self.viewer.layers.move(self.viewer.layers.index(layer), 0)
        self.layer, self.look, self.found = layer, None, None
        self.viewer.reset_view()
        self.say(" ".join(new.recording.warnings), "warn")
        self.opened.emit(again)
        self.prepare()

    def prepare(self) -> None:
        """Make the maps and curves of the recording on show."""
        assert self.layer
        film, lock_in_hz = self.layer.data, self.lock_in_hz

        def work() -> tuple[Look, str]:
            recording = film.decode()
            try:
                return look_at(recording, lock_in_hz), ""
            except NoHeatingError as error:
                return Look(recording), f"No usable heating, so no maps: {error}."
            except InputError as error:
                return Look(recording), str(error)

        def then(outcome: tuple[Look, str]) -> None:
            self.look, trouble = outcome
            if trouble:
                self.say(trouble, "warn")
            self.looked.emit()

        self.tasks.start("Making maps", work, then)

    def accept(self, found: Inspection, values: Mapping[str, Any]) -> None:
        """Take a new automatic result, and the set-up that it came from."""
        self.found, self.found_with = found, values
        self.look = self.look and self.look.with_sound(found.classes == SOUND)
        self.inspected.emit()

    def _is_on_show(self, film: Film) -> bool:
        """Tell whether a film is the file on show, perhaps read in another way."""
        path = film.source.path
        return bool(self.layer and path and (self.source.path, self.layer.data.shape) == (path, film.shape))

    def _drop_stand_ins(self) -> None:
        for layer in [layer for layer in self.viewer.layers if layer.metadata == STAND_IN]:
            self.viewer.layers.remove(layer)
