"""Teaching on small simulated plates. Each is analysed once, however many jobs name it."""

import csv
import json
import zipfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import heatlens
from heatlens import InputError
from heatlens.decay.bad_pixels import dilated, eroded
from heatlens.inspection import conclude_with
from heatlens.inspection.patches import patches_of
from heatlens.io.labels import CLASS_NAMES, read_classes, write_classes
from heatlens.learn import METHODS, Recipe
from heatlens.learn.folds import split
from heatlens.physics.materials import material
from heatlens.physics.scene import Camera, Flaw, Heating, Mark, Plate, Scene, Section
from heatlens.physics.shapes import Shape
from heatlens.procedure import Limit, Procedure
from heatlens.simulation import KIND_NAMES
from heatlens.training import manifest
from heatlens.training.course import Course
from heatlens.training.labels import recoded
from heatlens.training.lessons import Lesson, pixel_samples
from heatlens.training.manifest import Entry
from heatlens.training.painting import cluster_stack, features_of, paint
from heatlens.training.tallies import Tally, tally_of
from heatlens.training.zones import MARGIN_PX, zones_of

GFRP = material("gfrp")
SETUP = {"pixel_mm": 1.0, "diffusivity": GFRP.diffusivity, "thickness_mm": 4.0}
FOREST = {"method": "forest", "settings": {"trees": 15}}
PLACES = [(14 + 26 * column, 14 + 26 * row) for row in range(3) for column in range(4)]
STAIN = 9  # a class of the user's own: paint too faint for the detector to call


def scene(seed, fps=5, duration_s=40, energy=2.5):
    """Six flaws, two of each kind; a mark; and two faint stains."""
    random = np.random.default_rng(seed)
    shapes = [Shape(*PLACES[index], random.uniform(8, 11)) for index in random.permutation(len(PLACES))]
    kinds = [("hole", None), ("delamination", 5e-3), ("insert", 8e-4)] * 2
    flaws = [Flaw(kind, shape, random.uniform(0.7, 1.7), r) for (kind, r), shape in zip(kinds, shapes, strict=False)]
    marks = [Mark("paint", shapes[6], 0.8), Mark("paint", shapes[7], 0.968), Mark("paint", shapes[8], 0.968)]
    camera = Camera(fps, duration_s, rows=80, columns=106)
    return Scene(
        Plate(GFRP, 4.0, texture=0.002), camera, Heating(energy_j_cm2=energy), tuple(flaws), tuple(marks), seed
    )


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Plates 0 to 2 with their manifests, and plate 3 from another camera and lamp."""
    root = tmp_path_factory.mktemp("plates")
    for seed, each in enumerate([scene(0), scene(1), scene(2), scene(3, fps=8, duration_s=55, energy=1.5)]):
        plate = heatlens.simulate(each)
        plate.save(root / str(seed))
        y, x = np.indices(plate.kinds.shape)
        stained = np.any([np.hypot(x - one["x"], y - one["y"]) < 7 for one in plate.truth["features"][-2:]], axis=0)
        write_classes(root / f"{seed}/classes.png", np.where(stained, 0, plate.classes))
        own = np.where(stained & (plate.kinds == 1), STAIN, plate.kinds)
        write_classes(root / f"{seed}/kinds.png", own, KIND_NAMES | {STAIN: "stain <b>"})
    for name, labels in (("classes", "classes.png"), ("kinds", "kinds.png"), ("depths", "truth.json")):
        rows = [[f"{seed}/frames.h5", f"{seed}/{labels}", *SETUP.values()] for seed in range(3)]
        with (root / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows([["recording", "labels", *SETUP], *rows])

    remembered = cache(lambda path, options: heatlens.inspect(path, **dict(options)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(manifest, "inspect", lambda path, **options: remembered(path, tuple(sorted(options.items()))))
        yield root


def analysis_of(root, seed, **setup):
    return Entry("", "", root / f"{seed}/frames.h5", SETUP | setup).analysis()


def lesson_of(root, seed, labels="classes.png"):
    return Lesson(str(seed), features_of(analysis_of(root, seed)), read_classes(root / f"{seed}/{labels}")[0], seed)


def scribbled(labels):
    """A dab inside each region, and two strokes on sound material."""
    strokes = np.full_like(labels, 255)
    strokes[[27, 53], 5:-5] = 0
    for code in np.unique(labels[labels > 0]):
        strokes[eroded(labels == code, 2)] = code
    return strokes


@pytest.fixture(scope="module")
def kinds_model(root):
    model = heatlens.train(root / "kinds.csv", **FOREST)
    model.save(root / "kinds.model")
    return model


def test_own_classes_are_found_and_measured_on_another_camera(root, kinds_model, cli, tmp_path):
    setup = [word for key, value in SETUP.items() for word in ("--" + key.replace("_", "-"), value)]
    assert (
        cli("inspect", root / "3/frames.h5", "--model", root / "kinds.model", "--out", tmp_path / "o", *setup).status
        == 0
    )
    result, truth = (json.loads(path.read_text()) for path in (tmp_path / "o/result.json", root / "3/truth.json"))
    assert len(result["indications"]) == 9 and result["settings"]["model"] == "kinds.model"
    assert not any("unlike the model's" in text for text in result["warnings"])
    names = [*(one["kind"] for one in truth["features"][:6]), "surface", "stain <b>", "stain <b>"]
    for name, true in zip(names, truth["features"], strict=True):
        call = min(result["indications"], key=lambda one: np.hypot(one["x_px"] - true["x"], one["y_px"] - true["y"]))
        assert call["class"] == name and call["outline_px"]
        assert call["diameter_mm"] == pytest.approx(true["diameter_mm"], rel=0.2)
        assert call["depth_mm"] == (pytest.approx(true["depth_mm"], rel=0.1) if true["depth_mm"] else None)
    classes, own = read_classes(tmp_path / "o/classes.png")
    assert own[STAIN] == "stain <b>" and (classes == read_classes(root / "3/kinds.png")[0]).mean() > 0.98


def test_the_score_counts_defects_on_whole_held_out_recordings(kinds_model, tmp_path):
    assert kinds_model.file.details["held_out"] == "whole recordings, 3 folds"
    assert kinds_model.file.details["defects"] == 24
    assert kinds_model.scores["found"] == 1 and kinds_model.scores["named"] > 0.85
    assert kinds_model.scores["false_calls"] == 0
    kinds_model.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "18 of 24" in page and "24 of 24" in page and "stain &lt;b&gt;" in page and "stain <b>" not in page


def test_scribbles_and_a_defect_too_faint_to_see_leave_the_detector_as_it_was(root):
    lesson, unseen = lesson_of(root, 0), analysis_of(root, 3)
    labels = scribbled(lesson.labels)
    labels[24:30, 48:56] = 2
    model = paint(lesson.stack, labels).model
    assert model.taught.rules.sought == ["subsurface"]
    assert np.array_equal(model.revise(unseen).findings.classes, unseen.findings.classes)


def test_a_call_marked_sound_is_unlearned_and_the_others_stand(root):
    lesson = lesson_of(root, 0, "kinds.png")
    inserts, holes = lesson.labels == 5, lesson.labels == 3
    painted = paint(lesson.stack, np.select([inserts, holes], [0, 2], 255))
    assert not painted.classes[inserts].any()
    assert np.array_equal(painted.classes[~dilated(inserts, 2)], lesson.stack.classes[~dilated(inserts, 2)])
    assert "took 2 subsurface calls for sound" in conclude_with(painted.model, analysis_of(root, 0), {}).warnings[0]


def test_a_stroke_that_grazes_a_flaw_does_not_unlearn_it(root):
    lesson = lesson_of(root, 0)
    flaws = lesson.labels == 2
    labels = np.where(lesson.labels == 1, 1, 255)
    labels[(flaws & ~eroded(flaws)) & (np.arange(106) % 4 == 0)] = 0
    assert np.array_equal(paint(lesson.stack, labels).classes, lesson.stack.classes)


def test_a_flaw_that_the_detector_missed_is_learned_and_given_a_depth(root):
    analysis = analysis_of(root, 0)
    missed = next(one for one in analysis.findings.indications if one.depth_mm)
    classes = analysis.findings.classes.copy()
    classes[missed.region.window][missed.region.mask] = 0
    others = tuple(one for one in analysis.findings.indications if one is not missed)
    blind = replace(analysis, findings=replace(analysis.findings, indications=others, classes=classes))
    found = paint(features_of(blind), lesson_of(root, 0).labels).model.revise(blind).findings.indications
    assert len(found) == len(others) + 1
    assert (found[0].depth_mm, found[0].diameter_px) == pytest.approx((missed.depth_mm, missed.diameter_px), rel=0.1)


@pytest.mark.parametrize("method", [m.name for m in METHODS.values() if "classify" in m.tasks and not m.extra])
def test_every_method_can_paint(root, method):
    lesson = lesson_of(root, 0, "kinds.png")
    painted = paint(lesson.stack, scribbled(lesson.labels), KIND_NAMES, method)
    flaws = eroded(np.isin(lesson.labels, list(KIND_NAMES)))
    expected = 2 if method == "one-class" else lesson.labels[flaws]
    assert (painted.classes[flaws] == expected).all() and (painted.classes[lesson.labels == 0] == 0).mean() > 0.8
    assert 0 <= painted.uncertainty.min() < painted.uncertainty.max() <= 1


def test_shuffled_labels_score_at_chance(root):
    random = np.random.default_rng(0)
    lessons = [replace(lesson_of(root, seed), labels=random.choice([0, 3], (80, 106))) for seed in range(3)]
    course = Course(lessons, CLASS_NAMES | {3: "noise"})
    assert course.evaluate(Recipe("gaussian-bayes"), 3).score == pytest.approx(0.5, abs=0.04)


def test_one_recording_holds_out_whole_defects_with_a_margin(root):
    lesson = lesson_of(root, 0)
    samples = pixel_samples([lesson], CLASS_NAMES, Recipe(), 1500)
    for train, test in split(samples, 5):
        learned, held = samples.positions[train], samples.positions[test]
        assert np.linalg.norm(learned[:, None] - held, axis=2).min() >= MARGIN_PX
    model = heatlens.train(root / "0/frames.h5", labels=scribbled(lesson.labels), **FOREST, **SETUP)
    assert (model.file.details["found"], model.file.details["defects"]) == (6, 6)
    assert "whole defects and blocks" in model.file.details["held_out"]


def test_a_held_out_defect_does_not_name_itself(root):
    lesson = lesson_of(root, 0)
    labels = lesson.labels.copy()
    for code, patch in enumerate(patches_of(labels == 2), 3):
        labels[patch.window][patch.mask] = code
    model = heatlens.train(root / "0/frames.h5", labels=labels, **FOREST, **SETUP)
    assert model.scores["found"] == 1 and model.scores["named"] == 0


@given(st.lists(st.tuples(st.integers(0, 59), st.integers(0, 89), st.integers(1, 30)), max_size=6))
def test_no_zone_cuts_a_defect(boxes):
    labels = np.zeros((60, 90), np.uint8)
    for y, x, side in boxes:
        labels[y : y + side, x : x + side] = 2
    zones = zones_of(labels)
    assert all(np.ptp(zones[patch.window][patch.mask]) == 0 for patch in patches_of(labels == 2))


def test_a_tally_counts_misses_false_calls_and_unlabelled_places(root):
    lesson = lesson_of(root, 0)
    labels, (false, unjudged, *_) = lesson.labels.copy(), lesson.stack.calls
    labels[false.region.window], labels[unjudged.region.window], labels[26:28, 50:54] = 0, 255, 2
    tally = tally_of(lesson.stack.calls, labels, CLASS_NAMES) + Tally()
    assert (tally.found, tally.defects.total(), tally.false_calls, tally.unjudged) == (4, 5, 1, 1)


def test_unlike_input_is_flagged_and_cannot_be_accepted_by_class(root, kinds_model):
    coarse, lenient = (
        analysis_of(root, 3, pixel_mm=4.0),
        Procedure(limits=(Limit(classes=("hole",), max_diameter_mm=90),)),
    )
    result = conclude_with(kinds_model, coarse, {"pixel_mm": 4.0}, lenient)
    assert "unlike the model's training data" in result.warnings[0] and result.verdict == "inconclusive"
    strict = Procedure(limits=(Limit(classes=("hole",), max_diameter_mm=5),))
    assert conclude_with(kinds_model, analysis_of(root, 0), SETUP, strict).verdict == "reject"


def test_predict_lists_the_indications_of_each_recording(root, kinds_model, cli, tmp_path):
    assert cli("predict", root / "kinds.model", root / "kinds.csv", "--out", tmp_path / "p.csv").status == 0
    with (tmp_path / "p.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [row["recording"] for row in rows] == [f"{seed}/frames.h5" for seed in range(3) for _ in range(9)]
    assert sum(row["prediction"] == "hole" for row in rows) == 6


def test_compare_shows_defects_beside_pixel_scores(root, cli, tmp_path):
    run = cli("compare", root / "classes.csv", "--methods", "tree,naive-bayes", "--out", tmp_path / "c")
    assert run.status == 0 and "Defects found" in run.out and "False calls" in run.out
    with (tmp_path / "c/comparison.csv").open() as file:
        assert [(row["found"], row["false_calls"]) for row in csv.DictReader(file)] == [("1", "0")] * 2


def test_a_manifest_as_people_save_it_gives_the_same_model(root):
    rows = [f"{seed}\\frames.h5;{seed}\\classes.png;1,0;{GFRP.diffusivity}".replace(";0.", ";0,") for seed in range(3)]
    text = "\r\n".join(["Plates of May;;;", "", "Recording;LABELS;Pixel (mm);Diffusivity", *rows, ";;;"])
    (root / "saved.csv").write_text(text, encoding="utf-16")
    clean = heatlens.train(root / "classes.csv", method="naive-bayes")
    saved = heatlens.train(root / "saved.csv", method="naive-bayes", thickness_mm=4.0)
    assert saved.file.details == clean.file.details


def test_classes_of_one_name_are_one_class():
    names = dict(CLASS_NAMES)
    assert recoded(np.array([[0, 3, 4, 255]]), {3: "Crack", 4: "void"}, names).tolist() == [[0, 3, 4, 255]]
    assert recoded(np.array([[1, 3, 4, 7]]), {1: "wet", 3: "void", 4: "crack "}, names).tolist() == [[5, 4, 3, 7]]
    assert names == CLASS_NAMES | {3: "Crack", 4: "void", 5: "wet", 7: "class 7"}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("recording,labels\n0/frames.h5,sound.png", "only one class"),
        ("recording,labels\n0/frames.h5,small.png", "line 2: the labels are 20 x 10 pixels, but the frames"),
        ("recording,labels\n0/frames.h5,none.png", "none.png does not exist"),
        ("recording,labels\n0/frames.h5,0/classes.png\n1/frames.h5,", "line 3: 1/frames.h5 has no labels"),
        ("recording,labels\n0/frames.h5,0/classes.png\n./0/frames.h5,0/kinds.png", "holds the same frames"),
        ("recording,labels,pixelmm\n0/frames.h5,0/classes.png,1", "did you mean 'pixel_mm'"),
    ],
)
def test_bad_manifests_get_one_line(root, cli, tmp_path, rows, cause):
    write_classes(root / "sound.png", np.zeros((80, 106), np.uint8))
    write_classes(root / "small.png", np.eye(10, 20, dtype=np.uint8))
    (root / "bad.csv").write_text(rows)
    run = cli("train", root / "bad.csv", "--out", tmp_path / "m")
    assert run.status == 2 and cause in run.err and run.err.count("\n") == 1 and not (tmp_path / "m").exists()


def test_wrong_and_newer_models_are_refused(root, kinds_model, tmp_path):
    table = Path(__file__).parents[1] / "learn/format-1.model"
    with pytest.raises(InputError, match="not trained on recordings"):
        heatlens.inspect(root / "0/frames.h5", model=table)
    for change, cause in (({"features_version": 99}, "newer Heatlens"), ({"rules": {}}, "damaged")):
        with zipfile.ZipFile(root / "kinds.model") as old, zipfile.ZipFile(tmp_path / "m", "w") as new:
            index = json.loads(old.read("model.json"))
            index["details"] |= change
            for name in old.namelist():
                new.writestr(name, json.dumps(index) if name == "model.json" else old.read(name))
        with pytest.raises(InputError, match=cause):
            heatlens.load_model(tmp_path / "m")


def test_clusters_part_marks_from_flaws_and_have_their_mean_curves(root, tmp_path):
    found, truth = heatlens.cluster(root / "0/frames.h5", **SETUP), lesson_of(root, 0).labels
    sound, mark, flaw = (np.bincount(found.image[eroded(truth == code)]).argmax() for code in range(3))
    assert sound == 1 and len({sound, mark, flaw}) == 3
    assert found.curves[mark - 1] == pytest.approx(analysis_of(root, 0).decay.rise[:, found.image == mark].mean(axis=1))
    found.save(tmp_path / "c")
    assert np.array_equal(read_classes(tmp_path / "c/clusters.png")[0], found.image + 2)
    assert "The mean curve of each cluster" in (tmp_path / "c/report.html").read_text(encoding="utf-8")
    assert cluster_stack(lesson_of(root, 0).stack, "agglomerative", 3).numbers.max() == 3


def depths_of(model, analysis, root):
    truth = json.loads((root / "3/truth.json").read_text())["features"][:6]
    found = model.revise(analysis).findings.indications
    near = [min(found, key=lambda one: np.hypot(one.x_px - true["x"], one.y_px - true["y"])) for true in truth]
    return near, [true["depth_mm"] for true in truth]


def test_a_calibration_plate_gives_depths_in_an_unknown_material(root, tmp_path):
    flaws = json.loads((root / "0/truth.json").read_text())["features"][:6]
    rows = "".join(f"{one['x']};{one['y']};{one['depth_mm']}\n".replace(".", ",") for one in flaws)
    (tmp_path / "known.csv").write_text("X;Y;Depth (mm)\n" + rows)
    model = heatlens.train(root / "0/frames.h5", "depth_mm", labels=tmp_path / "known.csv")
    model.save(tmp_path / "depth.model")
    analysis = Entry("", "", root / "3/frames.h5", {}).analysis()
    assert not any(one.depth_mm for one in analysis.findings.indications)
    found, true = depths_of(heatlens.load_model(tmp_path / "depth.model"), analysis, root)
    assert [one.depth_mm for one in found] == pytest.approx(true, rel=0.08)
    assert sum(np.clip(depth, *one.depth_interval_mm) == depth for one, depth in zip(found, true, strict=True)) >= 5


def wedge(thicknesses, **camera):
    steps = [Section(Shape(15 + 30 * n, 20, 30, 80, "rectangle"), each) for n, each in enumerate(thicknesses)]
    camera = Camera(**{"fps": 4, "duration_s": 80} | camera, rows=40, columns=30 * len(steps))
    plate = heatlens.simulate(Scene(Plate(GFRP, max(thicknesses), sections=tuple(steps)), camera))
    middle = np.abs(np.arange(camera.columns) % 30 - 14.5) < 7
    return plate.recording, np.tile(np.where(middle, np.repeat(thicknesses, 30), np.nan), (40, 1))


def test_a_step_wedge_gives_a_map_of_thickness():
    recording, known = wedge([2.0, 2.7, 3.4, 4.1, 4.8])
    model = heatlens.train(recording, "thickness_mm", "linear", labels=known)
    recording, true = wedge([2.4, 3.0, 4.4], fps=6, duration_s=100)
    learned = heatlens.inspect(recording, model=model).maps[-1]
    assert learned.name == "learned-thickness-mm"
    assert np.median(np.abs(learned.image / true - 1)[np.isfinite(true)]) < 0.03
    short = model.predict(recording_of_first(recording, 120))
    assert short["unfamiliar"][0] and np.isnan(short["prediction"][0])


def recording_of_first(recording, count):
    return heatlens.Recording.from_array(np.array([recording[n] for n in range(count)]), times=recording.times[:count])


def test_stored_models_keep_their_answers(root):
    """These files were written by the first release. They are never made again."""
    analysis = analysis_of(root, 3)
    kinds, depth, thickness = (
        heatlens.load_model(Path(__file__).with_name(f"{kind}-1.model")) for kind in ("recording", "depth", "map")
    )
    found, true = depths_of(depth, analysis, root)
    assert [one.depth_mm for one in found] == pytest.approx(true, rel=0.08)
    assert [one.class_name for one in depths_of(kinds, analysis, root)[0]] == ["hole", "delamination", "insert"] * 2
    assert np.nanmedian(thickness.revise(analysis).maps[0].image) == pytest.approx(4, rel=0.05)
