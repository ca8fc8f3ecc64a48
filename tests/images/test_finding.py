from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import heatlens
from heatlens.learn.detectors import Boxes, levelled, rankings, suppressed
from heatlens.learn.detectors.boxes import overlaps
from heatlens.learn.detectors.cascade import _integral, _patches
from heatlens.training.boxes import BoxModel

CORNERS = ["x_min", "y_min", "x_max", "y_max"]


def boxes(corners, scores):
    return Boxes(np.array(corners, float), np.zeros(len(scores), int), np.array(scores, float))


def assert_finds_both(model, made, gain=1, seeds=range(100, 106)):
    for seed in seeds:
        image, truth = made.thermal_map(seed)
        found = model.predict(gain * (image + 50)).sort_values("prediction", ascending=False)
        assert found["prediction"].tolist() == ["disc", "bar"]
        assert overlaps(found[CORNERS].to_numpy(), np.array([*truth.values()])).diagonal().min() > 0.55


@pytest.fixture(scope="module")
def cascade(maps):
    return heatlens.train(maps, settings={"stages": 5})


def test_average_precision_of_a_worked_example():
    a, b, c, hard, nowhere = ([20 * n, 0, 20 * n + 10, 10] for n in range(5))
    found = boxes([a, hard, a, nowhere, b], [5, 4, 3, 2, 1])  # right, ignored, a repeat, false, right
    (ranking,) = rankings([found], [boxes([a, b, c, hard], [1, 1, 1, 0])], 1)
    assert ranking.right.tolist() == [True, False, False, True]
    assert ranking.average_precision == pytest.approx((1 + 2 / 4) / 3)


@given(st.integers(0, 10**6))
def test_suppression_leaves_one_box_for_each_thing(seed):
    random = np.random.default_rng(seed)
    things = np.array([[0, 0, 20, 20], [25, 0, 45, 20], [0, 40, 60, 50]])
    found = boxes(things.repeat(9, axis=0) + random.uniform(-1, 1, (27, 4)), random.normal(size=27))
    kept = suppressed(found)
    assert kept.scores.tolist() == sorted(found.scores.reshape(3, 9).max(axis=1), reverse=True)
    assert overlaps(things, kept.corners).max(axis=1).min() > 0.75


def test_the_cascade_finds_things_in_maps_of_any_unit(cascade, made, tmp_path):
    cascade.save(tmp_path / "m")
    assert (cascade.method, cascade.classes) == ("cascade", ("bar", "disc"))
    assert_finds_both(heatlens.load_model(tmp_path / "m"), made, gain=0.001)
    sound = np.random.default_rng(0).normal(size=(64, 80))
    assert cascade.predict([sound, np.zeros((3, 3)), sound * np.nan])["prediction"].tolist() == [""] * 3


def test_the_compiled_scan_gives_what_the_chain_says_and_rejects_early(cascade, made):
    chain, levels = cascade.finder.detector, levelled(made.thermal_map(50)[0])
    windows = chain.shapes.windows(*levels.shape)
    numbers, classes, scores, _ = chain.passing(_integral(levels), windows)
    every = np.arange(len(windows))
    corners = _patches(_integral(levels), windows, every)
    for code in range(2):
        responses = (corners[:, chain.places[code]] * chain.weights[code, :, :-1]).sum(axis=2) + chain.weights[
            code, :, -1
        ]
        answers = chain.tables[code, np.arange(responses.shape[1]), responses.clip(0, 15).astype(int)]
        sums = chain.priors[windows.places(every)[0], code, None] + answers.cumsum(axis=1)
        assert numbers[classes == code].tolist() == np.flatnonzero((sums >= chain.floors[code]).all(axis=1)).tolist()
        assert scores[classes == code] == pytest.approx(sums[numbers[classes == code], -1])
    assert chain.wavelets_a_window(levels) < 32 / 5


def test_the_window_from_coco_boxes_on_the_command_line(cli, maps, made, tmp_path):
    words = ["--boxes", maps.parent / "coco.json", "--method", "window", "--set", "rounds=1"]
    assert "Average precision 100.0 %" in cli("train", maps, *words, "--out", tmp_path / "m").out
    assert "Precision and recall" in (tmp_path / "m.html").read_text(encoding="utf-8")
    assert_finds_both(heatlens.load_model(tmp_path / "m"), made)
    (tmp_path / "new").mkdir()
    tifffile.imwrite(tmp_path / "new" / "a.tif", made.thermal_map(100)[0])
    (tmp_path / "new" / "b.png").write_text("no image")
    result = cli("predict", tmp_path / "m", tmp_path / "new", "--out", tmp_path / "found.csv")
    assert "Not searched: b.png" in result.out
    assert pd.read_csv(tmp_path / "found.csv")["file"].tolist() == ["a.tif", "a.tif", "b.png"]
    with Image.open(tmp_path / "found-marked" / "a.tif.jpg") as picture:
        assert np.ptp(np.asarray(picture), axis=2).max() > 80  # coloured boxes on a grey map


def test_any_descriptor_and_classifier_can_judge(maps, made, tmp_path):
    settings = {"detector": "cascade", "stages": 3, "C": 10}
    heatlens.train(maps, method="svm", features="histogram,hog", settings=settings).save(tmp_path / "m")
    model = heatlens.load_model(tmp_path / "m")
    assert model.method == "cascade, judged by svm C=10 on histogram, hog"
    assert_finds_both(model, made)


@pytest.mark.parametrize("name", ["cascade-1.model", "window-1.model"])
def test_models_of_the_first_format_still_find(name, made):
    """Both were trained on the fixture `maps`; the window with a judge."""
    assert_finds_both(heatlens.load_model(Path(__file__).with_name(name)), made)


def test_a_damaged_detector_is_refused_before_it_runs(cascade):
    finder = cascade.finder.stored()
    finder["learned"]["places"][0][0][0] = 10**6
    with pytest.raises(heatlens.InputError, match="damaged"):
        BoxModel(replace(cascade.file, details={**cascade.file.details, "finder": finder}))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"settings": {"stage": 3}}, "did you mean 'stages'"),
        ({"boxes": "nowhere"}, "nowhere does not exist"),
        ({"target": "depth"}, "boxes name their own classes"),
    ],
)
def test_wrong_options_are_refused(maps, options, message):
    with pytest.raises(heatlens.InputError, match=message):
        heatlens.train(maps, **options)


def test_one_marked_image_is_too_few(maps):
    with pytest.raises(heatlens.InputError, match="too few images"):
        heatlens.train(maps, boxes=maps / "0.xml")
