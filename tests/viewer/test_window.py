"""The viewer in a real window, driven by the mouse and by its buttons. Only the dialogs' answers are stood in for."""

# ruff: noqa: E402

import gc
import json
import os
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

os.environ["NAPARI_CONFIG"] = ""  # neither read nor write the user's preferences
napari = pytest.importorskip("napari")
if sys.platform == "linux" and not os.environ.get("DISPLAY"):
    pytest.skip("there is no display; run under xvfb-run", allow_module_level=True)

from qtpy.QtCore import QEvent, QPointF, Qt, QTimer
from qtpy.QtGui import QCloseEvent, QMouseEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QMessageBox, QPushButton

import heatlens
from heatlens.errors import InputError
from heatlens.io.labels import read_classes
from heatlens.procedure import Limit, Procedure, Zone, load_procedure
from heatlens.progress import track
from heatlens.viewer import controls, saving, settings
from heatlens.viewer.source import Source
from heatlens.viewer.window import open_window

SETUP = {"pixel_mm": 1.0, "material": "gfrp", "thickness_mm": 4.0}
LEFT, NONE = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton


class User:
    """Works the window. `answers` holds what the next dialogs return, and a dialog that nobody expects is a failure."""

    def __init__(self, panel):
        self.panel, self.session, self.viewer = panel, panel.session, panel.session.viewer
        self.answers = []

    def answer(self, *_):
        assert self.answers, "an unexpected dialog"
        return self.answers.pop(0)

    def settle(self):
        for _ in range(2):
            time.sleep(0.04)
            QApplication.processEvents()
            self.session.tasks.wait()
        assert "Heatlens failed" not in self.message

    def press(self, tab, text, *answers, which=0):
        self.answers += answers
        self.panel.tabs.setCurrentWidget(tab.parent().parent())
        QTest.mouseClick([one for one in tab.findChildren(QPushButton) if one.text() == text][which], LEFT)
        self.settle()

    def type(self, field, text):
        field.selectAll()
        QTest.keyClicks(field, text)
        QTest.keyClick(field, Qt.Key.Key_Return)
        self.settle()

    def mouse(self, kind, x, y, button=NONE, held=NONE):
        canvas, camera = self.viewer.window._qt_viewer.canvas.native, self.viewer.scene.camera
        at = (np.array([x, y]) - camera.center[:0:-1]) * camera.zoom + (canvas.width() / 2, canvas.height() / 2)
        place = QPointF(*at)
        QApplication.sendEvent(canvas, QMouseEvent(kind, place, place, button, held, Qt.KeyboardModifier.NoModifier))
        for _ in range(2):  # napari holds a move back for a few milliseconds
            time.sleep(0.012)
            QApplication.processEvents()

    def drag(self, first, *places):
        self.mouse(QEvent.Type.MouseButtonPress, *first, LEFT, LEFT)
        for place in places:
            self.mouse(QEvent.Type.MouseMove, *place, NONE, LEFT)
        self.mouse(QEvent.Type.MouseButtonRelease, *(first, *places)[-1], LEFT)
        self.settle()

    def paint(self, name, *places):
        classes = self.panel.teaching.classes
        self.panel.tabs.setCurrentIndex(2)
        item = classes.findItems(name, Qt.MatchFlag.MatchExactly)[0]
        QTest.mouseClick(classes.viewport(), LEFT, pos=classes.visualItemRect(item).center())
        self.drag(*places)

    def drop(self, path):
        self.viewer.open(path, plugin="heatlens")
        self.settle()

    def would_close(self):
        """Ask the panel what it says to closing the window, which the tests share."""
        return not self.panel.eventFilter(self.panel.window(), QCloseEvent())

    @property
    def message(self):
        return self.panel.message.text()


@pytest.fixture(scope="module")
def window():
    panel = open_window()
    panel.session.viewer.window.resize(1000, 700)
    gc.freeze()
    yield panel
    gc.unfreeze()
    panel.session.work.clear()
    panel.session.viewer.close()


@pytest.fixture
def user(window, plate, monkeypatch):
    """A user who has just dropped the plate on the window and typed its set-up."""
    user, raised = User(window), []
    monkeypatch.setattr(sys, "excepthook", lambda *error: raised.append(error[1]))  # Qt sends a slot's errors here
    for dialog in ("file_to_open", "folder_to_open", "path_to_save", "text_to_use", "save_first"):
        monkeypatch.setattr(controls, dialog, user.answer)
    window.teaching.strokes.clear()
    with monkeypatch.context() as patch:
        patch.setattr(user.session, "work", [])
        user.drop(plate)
    window.setup.start_with(SETUP)
    yield user
    assert not raised
    assert not user.answers


def test_frames_maps_and_curves(user, plate):
    recording, viewer, panel = heatlens.open(plate), user.viewer, user.panel
    viewer.dims.set_point(0, 50)
    assert user.session.layer.get_value((50, 20, 22)) == recording[50][20, 22]
    assert panel.maps.step.text() == "12.500 s"

    panel.maps.choice.setCurrentText("Pulsed phase")
    panel.maps.slider.setValue(1)
    spectrum = heatlens.maps.ppt(recording, 2)
    assert np.median(np.abs(viewer.layers["Pulsed phase (rad)"].data - spectrum.phase[1])) < 0.01
    assert panel.maps.step.text() == f"{spectrum.frequencies[1]:.3g} Hz"
    assert viewer.screenshot(flash=False)[..., :3].std() > 20  # it is really drawn
    for index in range(1, panel.maps.choice.count()):
        panel.maps.choice.setCurrentIndex(index)
        (shown,) = (layer for layer in viewer.layers if layer.visible)
        assert shown.name.startswith(panel.maps.choice.currentText())

    user.mouse(QEvent.Type.MouseMove, 70, 50)
    assert panel.plot.heading == "x 70, y 50"
    slope = panel.plot.charts[1].traces[1]
    assert np.interp(3, slope.times, slope.values) == pytest.approx(-0.5, abs=0.05)  # as on any thick, sound plate
    user.drag((22, 20))
    user.mouse(QEvent.Type.MouseMove, 22, -5)
    assert panel.plot.heading == "x 22, y 20"
    sound, _, measured = panel.plot.charts[0].traces
    assert (measured.values / sound.values).max() > 1.3


def test_a_line_sets_the_pixel_size_and_a_rectangle_the_region(user, plate, cli, tmp_path):
    setup = user.panel.setup
    user.press(setup, "Measure")
    user.answers.append("30,0 mm")
    user.drag((10, 10), (58, 46))
    assert setup.values()["pixel_mm"] == pytest.approx(0.5, rel=0.01)

    user.press(setup, "Draw")
    user.drag((3.5, 3.5), (44.5, 38.5))
    assert setup.values()["roi"] == (4, 4, 41, 35)
    user.viewer.layers["Region"].add_ellipses(np.array([[48, 44], [12, 14]]))
    user.type(setup.numbers["max_diameter_mm"], "5")
    user.press(user.panel.inspecting, "Inspect")
    assert [round(one.x_px) for one in user.session.found.indications] == [22, 44]

    user.press(setup, "Save…", tmp_path / "p.toml")
    assert cli("inspect", plate, "--out", tmp_path / "out", "--procedure", tmp_path / "p.toml").status == 3
    assert (read_classes(tmp_path / "out/classes.png")[0] == user.session.found.classes).all()
    user.press(setup, "Reset")
    assert setup.values() == {}
    user.press(setup, "Load…", tmp_path / "p.toml", which=1)
    assert setup.keywords()["procedure"].sha256 == load_procedure(tmp_path / "p.toml").sha256


def test_a_procedure_that_was_departed_from_says_so(tmp_path):
    limits = Limit(max_diameter_mm=12), Limit(zone="rim", max_diameter_mm=6)
    procedure = Procedure("Door", setup=SETUP, zones=(Zone("rim", (0, 9), (0, 9)),), limits=limits)
    values = settings.values_of(procedure) | {"max_diameter_mm": 20.0, "pixel_mm": 0.5}
    keywords = settings.keywords(values, procedure)
    assert (keywords["procedure"].name, keywords["procedure"].limits) == ("Door (changed in the viewer)", limits[1:])
    assert (keywords["pixel_mm"], keywords["max_diameter_mm"]) == (0.5, 20)
    saving.save_procedure(tmp_path / "p.toml", values, procedure)
    saved = load_procedure(tmp_path / "p.toml")
    assert (saved.zones, set(saved.limits)) == (procedure.zones, {limits[1], Limit(max_diameter_mm=20)})


def test_inspect_review_and_export(user, tmp_path):
    tab = user.panel.inspecting
    user.type(user.panel.setup.numbers["max_diameter_mm"], "12")
    user.press(tab, "Inspect")
    assert (tab.verdict.text(), tab.table.rowCount(), user.viewer.layers["Indications"].nshapes) == ("Rejected", 3, 3)

    tab.table.selectRow(1)
    assert user.viewer.scene.camera.center[1:] == pytest.approx((22, 66), abs=0.5)
    user.type(tab.class_name.lineEdit(), "void")
    tab.table.selectRow(0)
    user.press(tab, "Dismiss")
    user.type(tab.note, "A bracket")
    assert tab.verdict.text() == "Accepted (before review: rejected)"
    user.viewer.reset_view()
    user.press(tab, "Add indication")
    user.drag((10, 42), (14, 42), (18, 42), (18, 46), (18, 50), (14, 50), (10, 50), (10, 46))
    assert (tab.table.chosen.x_px, tab.table.chosen.y_px) == pytest.approx((14, 46), abs=1)

    user.press(tab, "Inspect", "cancel")
    user.panel.setup.names["serial"].setText("0042")
    user.press(tab, "Export report…", tmp_path / "out")
    saved = json.loads((tmp_path / "out/result.json").read_text())
    changes = [(one["id"], one["action"], one["note"]) for one in saved["review"]["changes"]]
    assert changes == [(1, "dismissed", "A bracket"), (2, "reclassified", ""), (4, "added", "")]
    assert (saved["verdict"], saved["identity"]) == ("accept", {"serial": "0042"})
    assert user.would_close()

    user.press(user.panel.setup, "Reset")
    user.press(tab, "Inspect")
    user.press(tab, "Resume…", tmp_path / "out")
    assert user.panel.setup.values() == SETUP | {"max_diameter_mm": 12, "serial": "0042"}
    assert tab.verdict.text() == "Accepted (before review: rejected)"
    assert user.would_close()
    user.press(tab, "Export report…", tmp_path / "again")
    assert json.loads((tmp_path / "again/result.json").read_text()) == saved

    tab.table.selectRow(3)
    user.press(tab, "Remove")
    tab.table.selectRow(0)
    user.press(tab, "Restore")
    assert (tab.verdict.text(), tab.table.rowCount()) == ("Rejected", 3)


def test_a_command_s_result_is_resumed_with_its_frame_rate_and_region(user, plate, cli, tmp_path):
    np.save(bare := tmp_path / "bare.npy", heatlens.open(plate)[:])
    assert (
        cli("inspect", bare, "--fps", 4, "--roi", "0,0,50,64", "--pixel-mm", 1, "--out", tmp_path / "out").status == 0
    )
    user.drop(bare)
    user.press(user.panel.inspecting, "Resume…", tmp_path / "out")
    assert user.panel.setup.values() == {"fps": 4, "roi": (0, 0, 50, 64), "pixel_mm": 1}
    assert [round(one.x_px) for one in user.panel.inspecting.result.indications] == [22, 44]


def test_a_dropped_file_opens_beside_the_window(user, plate, monkeypatch):
    threads, opening = [], Source.open
    monkeypatch.setattr(Source, "open", lambda path: threads.append(threading.current_thread()) or opening(path))
    user.drop(plate)
    assert len(threads) == 1
    assert threading.main_thread() not in threads


def test_paint_learn_save_and_reopen(user, plate, cli, tmp_path):
    tab = user.panel.teaching
    user.press(user.panel.setup, "Draw")
    user.drag((2, 2), (84, 61))
    user.paint("sound", (6, 36), (40, 36), (80, 40))
    user.press(tab, "Add class…", "void")
    user.drag((64, 22), (68, 22))
    user.paint("subsurface", (18, 20), (26, 20))
    prediction = user.viewer.layers["Prediction"].data - 1
    assert [tab.strokes.names[code] for code in prediction[[24, 25, 56], [22, 66, 10]]] == [
        "subsurface",
        "void",
        "sound",
    ]
    doubt = user.viewer.layers["Uncertainty"].data
    assert doubt[36, 10] < 0.2 < doubt.max() <= 1

    tab.strokes.layer.undo()
    user.settle()
    assert "subsurface" not in tab.painting.model.taught.rules.codes
    tab.strokes.layer.redo()
    before = tab.painting
    tab.method.setCurrentText("svm")
    user.settle()
    assert tab.painting is not before
    tab.method.setCurrentText("forest")

    user.press(tab, "Save…", tmp_path / "labels.png")
    user.press(tab, "Save and inspect…", tmp_path / "painted.model")
    assert [one.class_name for one in user.session.found.indications][:2] == ["subsurface", "void"]
    trained = cli("train", tmp_path / "labels-manifest.csv", "--out", tmp_path / "trained.model", "--method", "forest")
    assert trained.status == 0, trained.err
    for model in ("painted.model", "trained.model"):
        found = heatlens.inspect(plate, model=tmp_path / model, roi=user.panel.setup.values()["roi"], **SETUP)
        assert [one.class_name for one in found.indications][:2] == ["subsurface", "void"]

    codes = tab.strokes.codes
    tab.strokes.clear()
    user.press(tab, "Load…", tmp_path / "labels.png")
    assert (tab.strokes.codes == codes).all()
    assert tab.strokes.names[codes[22, 66]] == "void"

    manifest = tmp_path / "labels-manifest.csv"
    user.press(tab, "Save…", tmp_path / "labels.png")
    manifest.write_bytes(edited := manifest.read_bytes() + b"other.h5,other.png,1,4,gfrp,\r\n")
    user.press(tab, "Save…", tmp_path / "labels.png")
    assert manifest.read_bytes() == edited
    assert {path.name for path in tmp_path.glob("*.csv")} == {"labels-manifest.csv", "labels-manifest-2.csv"}


def test_starting_from_the_result_or_clusters_keeps_the_strokes(user):
    tab = user.panel.teaching
    user.paint("surface", (6, 56), (12, 56))
    painted = tab.strokes.codes != 255
    user.press(user.panel.inspecting, "Inspect")
    user.press(tab, "The result")
    assert (tab.strokes.codes == np.where(painted, 1, user.session.found.classes)).all()

    tab.strokes.layer.undo()
    user.press(tab, "Clusters")
    assert (tab.strokes.codes[painted] == 1).all()
    assert tab.strokes.codes[58, 80] == 0
    tab.classes.setCurrentRow(sorted(tab.strokes.names).index(tab.strokes.codes[20, 22]))
    user.press(tab, "Rename…", "Subsurface")
    assert tab.strokes.codes[20, 22] == 2


def test_unsaved_strokes_are_never_lost_without_a_question(user, plate, tmp_path):
    tab, other = user.panel.teaching, tmp_path / "other.npy"
    np.save(other, heatlens.open(plate)[:])
    user.paint("sound", (6, 36), (20, 36))
    codes = tab.strokes.codes

    user.viewer.layers.remove("Strokes")
    user.type(user.panel.setup.numbers["fps"], "4")  # reads the file again
    assert user.session.source.reading == {"fps": 4}
    assert (tab.strokes.layer.data - 1 == codes).all()

    user.answers += ["cancel"]
    user.drop(other)
    assert (user.session.source.path, "other.npy" in user.viewer.layers) == (plate, False)
    user.answers += ["save", None]  # and then cancels the choice of a name
    assert not user.panel.window().close()
    user.answers += ["save", other / "labels.png"]  # which cannot be written
    assert not user.would_close()

    user.viewer.window.remove_dock_widget(user.panel)
    assert user.viewer.window.add_plugin_dock_widget("heatlens")[1] is user.panel
    user.answers += ["save", tmp_path / "labels.png"]
    user.drop(other)
    assert (read_classes(tmp_path / "labels.png")[0] == codes).all()
    assert (user.session.source.path, user.panel.setup.reading(), tab.strokes.unsaved()) == (other, {}, False)


def test_work_runs_beside_the_window_and_can_be_cancelled(user):
    threads, outcomes, started, stopped = [], [], threading.Event(), threading.Event()

    def work():
        threads.append(threading.current_thread())
        try:
            for _ in track(range(10_000), "Counting", 10_000):
                started.set()
                time.sleep(0.01)
        finally:
            stopped.set()

    user.session.tasks.start("Waiting", work, outcomes.append)
    assert started.wait(30)
    QApplication.processEvents()
    assert (user.panel.progress.format(), user.panel.progress.maximum()) == ("Counting…", 10_000)
    QTest.mouseClick(user.panel.cancel, LEFT)
    assert stopped.wait(30)
    user.settle()
    assert (outcomes, threading.main_thread() in threads, user.panel.cancel.isEnabled()) == ([], False, False)


def test_a_bad_number_is_a_message(user):
    for typed, message in (("thin", "must be a number,"), ("-4", "must be a number above"), ("1,500", "could be 1500")):
        user.panel.setup.numbers["thickness_mm"].setText(typed)
        user.press(user.panel.inspecting, "Inspect")
        assert user.message.startswith(f"the thickness {message}")


def test_bad_files_are_messages(user, plate, cli, tmp_path):
    (tmp_path / "cut.seq").write_bytes(b"FFF\0" + bytes(40))
    user.press(user.panel.setup, "Open file…", tmp_path / "cut.seq")
    assert "cut.seq" in user.message
    assert user.session.source.path == plate
    assert cli("view", tmp_path / "cut.seq").err == f"heatlens: {user.message}\n"

    np.save(tmp_path / "cold.npy", np.random.default_rng(0).normal(20, 0.02, (40, 24, 32)))
    user.session.open(tmp_path / "cold.npy", {"time_axis": 0})
    user.settle()
    assert user.message.startswith("No usable heating")
    user.drag((5, 6))
    assert (user.panel.plot.charts[0].traces[0].values == user.session.source.recording[:, 6, 5]).all()
    user.press(user.panel.inspecting, "Inspect")
    assert user.panel.inspecting.verdict.text() == "Inconclusive"


def test_only_the_frame_on_show_is_read():
    frames = np.broadcast_to(np.arange(10**5, dtype=np.float32)[:, None, None], (10**5, 512, 640))  # 131 GB
    layer = napari.layers.Layer.create(*Source(heatlens.Recording.from_array(frames)).layer_data())
    assert layer.data[77_777:77_778, :, :].mean() == pytest.approx(77_777)
    with pytest.raises(InputError, match="too large"):
        layer.data[:, :, :]


@pytest.mark.parametrize("answer", ["save", "discard", "cancel"])
def test_the_question_s_own_buttons(window, answer):
    button = getattr(QMessageBox.StandardButton, answer.title())
    QTimer.singleShot(0, lambda: QApplication.activeModalWidget().button(button).click())
    assert controls.save_first(window, "strokes") == answer


def test_the_save_dialog_adds_the_suffix(window, tmp_path):
    QTimer.singleShot(0, lambda: QApplication.activeModalWidget().accept())
    assert controls.path_to_save(window, "Save", tmp_path / "labels", ".png") == tmp_path / "labels.png"


def test_the_sample_brings_its_set_up_and_takes_it_away_again(user, plate, tmp_path):
    user.viewer.open_sample("heatlens", "demo")
    user.settle()
    assert user.panel.setup.values() == {"pixel_mm": 1, "material": "gfrp", "thickness_mm": 5}
    assert [layer.name for layer in user.viewer.layers] == ["simulated plate"]
    user.paint("sound", (6, 60), (40, 60))
    user.press(user.panel.teaching, "Save…", tmp_path / "demo.png")
    row = (tmp_path / "demo-manifest.csv").read_text(encoding="utf-8").splitlines()[1]
    assert heatlens.open(tmp_path / Path(row.split(",")[0])).shape == (460, 144, 192)
    user.drop(plate)
    assert user.panel.setup.values() == {}
