"""Paint strokes, and see what a method learns from them."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit, QSpinBox, QWidget

from heatlens.errors import InputError
from heatlens.io.labels import NOT_INSPECTED, SOUND, SUBSURFACE, read_classes
from heatlens.learn import METHODS
from heatlens.learn.settings import parse_settings
from heatlens.training.labels import require_frame_size
from heatlens.training.painting import Painting, Stack, cluster_stack, paint
from heatlens.viewer import controls
from heatlens.viewer.class_list import ClassList
from heatlens.viewer.controls import Text, column, row
from heatlens.viewer.features import Features
from heatlens.viewer.inspect_tab import InspectTab
from heatlens.viewer.prediction import draw_prediction
from heatlens.viewer.saving import save_labels
from heatlens.viewer.session import Session, Work
from heatlens.viewer.settings import same
from heatlens.viewer.setup_tab import SetupTab
from heatlens.viewer.strokes import Strokes

DEFAULT_METHOD = "forest"
PAUSE_MS = 30  # one stroke sends several events; this gathers them


class TeachTab(QWidget):
    """`painting` is the model on show, with its prediction."""

    def __init__(self, session: Session, setup: SetupTab, inspecting: InspectTab) -> None:
        super().__init__()
        self.session, self.setup, self.inspecting = session, setup, inspecting
        self.strokes = Strokes(session)
        self.painting: Painting | None = None
        self._in_front = False
        self._features = Features()
        self._asked: tuple | None = None
        self._labels_path: Path | None = None

        self.classes = ClassList(self.strokes)
        self.method, self.settings, self.clusters = QComboBox(), QLineEdit(), QSpinBox()
        for name, method in METHODS.items():
            if "classify" in method.tasks and not method.only_for:
                self.method.addItem(name)
                self.method.setItemData(self.method.count() - 1, method.summary, Qt.ItemDataRole.ToolTipRole)
        self.method.setCurrentText(DEFAULT_METHOD)
        self.settings.setPlaceholderText("KEY=VALUE …")
        self.clusters.setRange(2, 12)
        self.clusters.setValue(4)
        self.live, self.show_prediction, self.show_doubt = map(QCheckBox, ("Live", "Prediction", "Uncertainty"))
        self.live.setToolTip("Learn again after each stroke")
        for box in (self.live, self.show_prediction, self.show_doubt):
            box.setChecked(True)
        self._pause = QTimer(self, singleShot=True, interval=PAUSE_MS)
        self._lay_out()
        self._connect()

    def _lay_out(self) -> None:
        button, form = self.session.button, QFormLayout()
        tools = column(
            button("Add class…", self.add_class),
            button("Rename…", self.rename_class, "Give it another class's name to merge the two"),
            button("Erase", lambda: self.session.stage.use(self.strokes.layer, "erase")),
        )
        tools.addStretch()
        form.setVerticalSpacing(4)
        start = row(
            button("The result", self.start_from_result, "Label unpainted pixels as the reviewed inspection has them"),
            button("Clusters", self.start_from_clusters, "Label unpainted pixels by cluster; the largest is sound"),
            self.clusters,
        )
        form.addRow("Start from", start)
        form.addRow("Method", row(self.method, self.settings))
        form.addRow("Learn", row(self.live, button("Now", self.learn)))
        form.addRow("Show", row(self.show_prediction, self.show_doubt))
        form.addRow("Labels", row(button("Load…", self.load_labels), button("Save…", self.save_labels)))
        form.addRow(
            "Model", row(button("Save…", self.save_model), button("Save and inspect…", self.inspect_with_model))
        )
        hint = Text("Pick a class and paint. Paint some sound material too, then wherever it is unsure.")
        self.setLayout(column(hint, row(self.classes, tools), form))

    def _connect(self) -> None:
        session = self.session
        self.classes.itemClicked.connect(session.guarded(self.take_brush))
        self.classes.itemActivated.connect(session.guarded(self.take_brush))
        self._pause.timeout.connect(session.guarded(self._learn_if_changed))
        for change in (
            self.strokes.touched,
            self.method.currentTextChanged,
            self.settings.editingFinished,
            self.live.toggled,
        ):
            change.connect(lambda *_: self._pause.start())
        for box in (self.show_prediction, self.show_doubt):
            box.toggled.connect(self._show_layers)
        session.opened.connect(self._on_opened)
        session.work.append(Work("strokes", self.strokes.unsaved, self.save_labels))

    def set_in_front(self, in_front: bool) -> None:
        """Show this tab's layers or the inspection's outlines. Together, their colours would contradict each other."""
        self._in_front = in_front
        self.session.stage.show("outlines", not in_front)
        self.session.stage.show("strokes", in_front)
        self._show_layers()

    def take_brush(self) -> None:
        """Hand the user the brush, with the chosen class."""
        layer = self.strokes.layer
        layer.selected_label = self.classes.chosen + 1
        self.session.stage.use(layer, "paint")
        if self.painting is None and not self.session.tasks.busy:  # work ahead, while the first stroke is painted
            self.session.tasks.start("Preparing to learn", self._stack_maker(), lambda _: None)

    def add_class(self) -> None:
        """Ask for a new class, and paint with it."""
        self.session.require_recording()
        if name := controls.text_to_use(self, "The name of the class:"):
            self.classes.choose(self.strokes.add_class(name))
            self.take_brush()

    def rename_class(self) -> None:
        """Ask for the chosen class's new name."""
        code = self.classes.chosen
        if name := controls.text_to_use(self, f"The new name of {self.strokes.names[code]}:"):
            self.strokes.rename(code, name)

    def start_from_result(self) -> None:
        """Label what is not yet painted as the inspection has it, with the inspector's changes."""
        if (result := self.inspecting.result) is None:
            raise InputError("inspect first; its result can then be corrected here")
        self.strokes.fill_in(result.classes, result.class_names)

    def start_from_clusters(self) -> None:
        """Label what is not yet painted by its cluster."""
        stack, count = self._stack_maker(), self.clusters.value()

        def then(numbers: np.ndarray) -> None:
            codes = np.array([NOT_INSPECTED, SOUND, *range(SUBSURFACE + 1, SUBSURFACE + count)], np.uint8)
            self.strokes.fill_in(codes[numbers], {int(code): f"cluster {n}" for n, code in enumerate(codes[2:], 2)})
            self.session.say("The largest cluster was taken as sound. Rename the others, or merge them by name.")

        self.session.tasks.start("Clustering", lambda: cluster_stack(stack(), k=count).numbers, then)

    def learn(self) -> None:
        """Fit the method to the strokes, and show its prediction."""
        self._asked = self._question()
        self.session.tasks.start("Learning", self._fitter(), self._show)

    def load_labels(self) -> None:
        """Replace the strokes by a label image."""
        name = self.session.source.recording.name
        if path := controls.file_to_open(self, "Load labels", self.session.beside(), "*.png"):
            codes, names = read_classes(path)
            require_frame_size(codes, self.session.stage.shape, "the labels", name)
            if self.session.may_lose("strokes"):
                self.strokes.clear()
                self.strokes.fill_in(codes, names)
                self.strokes.mark_saved(self.strokes.codes, self.strokes.names)

    def save_labels(self) -> None:
        """Write the strokes as a label image, with a manifest."""
        self.strokes.name_strays()
        source, values = self.session.source, self.setup.values()
        codes, names = self.strokes.codes, dict(self.strokes.names)
        if (codes == NOT_INSPECTED).all():
            raise InputError("nothing is painted yet")
        path = controls.path_to_save(
            self, "Save the labels", self._labels_path or self.session.beside("-labels.png"), ".png"
        )
        if path is None:
            return

        def then(manifest: Path) -> None:
            self.strokes.mark_saved(codes, names)
            self._labels_path = path
            self.session.say(f"Saved {path.name}, and {manifest.name} for heatlens train.", "good")

        self.session.tasks.start(
            "Saving the labels", lambda: save_labels(path, codes, names, source, values), then, saves=True
        )

    def save_model(self, after: Callable[[Path], None] = lambda _: None) -> None:
        """Write the model of the strokes as they stand now."""
        fit = self._fitter()
        if (path := controls.path_to_save(self, "Save the model", self.session.beside(".model"), ".model")) is None:
            return

        def then(_: None) -> None:
            self.session.say(f"Saved {path.name}, for heatlens inspect --model.", "good")
            after(path)

        self.session.tasks.start("Saving the model", lambda: fit().model.save(path), then, saves=True)

    def inspect_with_model(self) -> None:
        """Save the model, put it into the set-up, and inspect."""

        def after(path: Path) -> None:
            self.setup.set_model(path)
            self.inspecting.inspect()

        self.save_model(after)

    def _stack_maker(self) -> Callable[[], Stack]:
        session, values = self.session, self.setup.values()
        return self._features.maker(session.source, values, session.found if same(values, session.found_with) else None)

    def _fitter(self) -> Callable[[], Painting]:
        """Return the work of fitting the strokes as they are now."""
        self.strokes.name_strays()
        stack, codes, names = self._stack_maker(), self.strokes.codes, dict(self.strokes.names)
        method, settings = self.method.currentText(), parse_settings(self.settings.text().split())
        if not self._is_enough(codes):
            raise InputError("paint two classes first, such as sound material and a flaw")
        return lambda: paint(stack(), codes, names, method, settings)

    def _is_enough(self, codes: np.ndarray) -> bool:
        painted = int(np.count_nonzero(np.bincount(codes.ravel())[:NOT_INSPECTED]))
        return painted >= (1 if METHODS[self.method.currentText()].learns_from == "sound" else 2)

    def _question(self) -> tuple:
        return self.strokes.codes.tobytes(), dict(self.strokes.names), self.method.currentText(), self.settings.text()

    def _learn_if_changed(self) -> None:
        if not self.live.isChecked() or self._question() == self._asked:
            return
        if self._is_enough(self.strokes.codes):
            self.session.say("")
            self.learn()
        else:
            self.painting = self._asked = None
            self.session.stage.remove("prediction", "uncertainty")

    def _show(self, painting: Painting) -> None:
        self.painting = painting
        draw_prediction(self.session.stage, painting)
        self._show_layers()

    def _show_layers(self) -> None:
        stage = self.session.stage
        stage.show("prediction", self._in_front and self.show_prediction.isChecked())
        stage.show("uncertainty", self._in_front and self.show_doubt.isChecked())

    def _on_opened(self, again: bool) -> None:
        self.painting = self._asked = None
        if not again:
            self._labels_path = None
            self.strokes.clear()
        self._pause.start()
