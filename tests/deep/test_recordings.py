"""Networks on recordings: the U-Net, and those that read a pixel's decay. The plates and the networks are tiny."""

import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import heatlens
from heatlens import InputError
from heatlens.detect import Setup
from heatlens.inspection.analysis import analyse
from heatlens.io.labels import read_classes, write_classes
from heatlens.learn import read_model
from heatlens.learn.deep import Segmenter, segmenter
from heatlens.physics import materials
from heatlens.physics.scene import Camera, Flaw, Heating, Mark, Plate, Scene
from heatlens.physics.shapes import Shape
from heatlens.simulation import save_plates, simulate
from heatlens.training.unet.channels import COUNT, TIMES, channels_of
from heatlens.training.unet.examples import Example, kept_apart
from heatlens.training.unet.reading import Segmentation, revised, segmentation_of
from heatlens.training.unet.simulated import MOST_FRAMES, Bench

pytest.importorskip("torch")

TINY = {"layers": [8, 8], "epochs": 6, "learning_rate": 0.02}
NAMES = {0: "sound", 1: "surface", 2: "subsurface"}


def scene(seed, fps=4, energy=3.0):
    """Three shallow gaps, a deep hole and a mark, in places and sizes that the seed draws."""
    random = np.random.default_rng(seed)
    places = random.permutation([(x, y) for x in (16, 44, 72) for y in (16, 44)]) + random.uniform(-3, 3, (6, 2))
    shapes = [Shape(x, y, random.uniform(7, 12)) for x, y in places]
    flaws = (*(Flaw("delamination", each, random.uniform(0.7, 1.1)) for each in shapes[:3]), Flaw("hole", shapes[3], 2))
    camera, marks = Camera(fps, 40, rows=60, columns=88), (Mark("paint", shapes[4], absorption=0.8),)
    return Scene(Plate(materials.material("gfrp"), 5.0), camera, Heating(energy_j_cm2=energy), flaws, marks, seed)


def overlap(one, other):
    return (one & other).sum() / (one | other).sum()


@pytest.fixture(scope="module")
def plates(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unet") / "plates"
    save_plates([scene(seed) for seed in range(5)], folder)
    return folder


@pytest.fixture(scope="module")
def model(plates):
    heatlens.train(plates / "manifest.csv", method="unet", settings=TINY).save(plates.parent / "Start.model")
    return heatlens.load_model(plates.parent / "Start.model")


@pytest.fixture(scope="module")
def unseen():
    """A plate at another frame rate and energy, with its analysis."""
    plate = simulate(scene(9, fps=7, energy=4.0))
    return plate, analyse(plate.recording, Setup(1.0, "gfrp"))


def test_the_network_alone_outlines_an_unseen_plate(model, unseen):
    plate, analysis = unseen
    classes = model.segment(analysis).classes
    assert overlap(classes == 2, plate.classes == 2) > 0.75
    assert overlap(classes == 1, plate.classes == 1) > 0.75
    assert model.score > 0.7


def test_the_channels_owe_nothing_to_the_detectors_calls(unseen):
    findings = unseen[1].findings
    blind = replace(findings, indications=(), classes=0 * findings.classes, score=0 * findings.score)
    np.testing.assert_array_equal(channels_of(blind), channels_of(findings))
    assert channels_of(findings).shape == (COUNT, 60, 88)


def test_the_channels_carry_over_to_another_rate_and_energy(unseen):
    plate, analysis = unseen
    other = analyse(simulate(scene(9, fps=12, energy=2.5)).recording, Setup())
    shares = [
        channels_of(each.findings)[len(TIMES) + 6 : 2 * len(TIMES), plate.classes == 2] for each in (analysis, other)
    ]
    assert np.abs(shares[0] - shares[1]).mean() < 0.1 * shares[0].mean()


def test_inspect_gives_the_networks_flaws_their_depths(model, unseen):
    found = heatlens.inspect(unseen[0].recording, pixel_mm=1.0, material="gfrp", model=model)
    flaws = [one for one in found.indications if one.class_name == "subsurface"]
    true = sorted(flaw.depth_mm for flaw in unseen[0].scene.flaws)
    np.testing.assert_allclose(sorted(one.depth_mm for one in flaws), true, rtol=0.15)
    assert all(one.measures["confidence"] > 0.6 for one in flaws)
    assert "network" in [each.name for each in found.maps]


def test_no_call_is_lost_to_a_blind_network_and_no_patch_to_a_blind_detector(unseen):
    plate, analysis = unseen
    findings, setup = analysis.findings, analysis.setup
    nothing = Segmentation(np.zeros_like(plate.classes), np.zeros((3, 60, 88)), [0, 1, 2])
    kept = revised(findings, nothing, NAMES, setup)
    assert kept.indications == findings.indications
    np.testing.assert_array_equal(kept.classes, findings.classes)

    perfect = segmentation_of(
        np.eye(3)[plate.classes].transpose(2, 0, 1), [0, 1, 2], np.s_[:60, :88], plate.classes < 9
    )
    added = revised(replace(findings, indications=()), perfect, NAMES, setup).indications
    assert [one.class_name for one in added] == ["subsurface"] * 4 + ["surface"]
    assert all(one.measures["network_only"] for one in added)


def test_a_flaw_of_doubtful_kind_is_not_taken_for_sound():
    chances = np.zeros((5, 12, 12), np.float32)
    chances[0] = 1
    chances[:, 3:8, 3:8] = np.array([0.35, 0, 0.05, 0.31, 0.29])[:, None, None]
    chances[:, 5, 5], chances[:, 10, 10] = [0.1, 0, 0, 0.4, 0.5], [0, 0, 1, 0, 0]
    classes = segmentation_of(chances, [0, 1, 2, 7, 9], np.s_[:12, :12], np.ones((12, 12), bool)).classes
    assert (classes[3:8, 3:8] == 7).all()
    assert np.count_nonzero(classes) == 25  # the single pixel is dropped


def test_fine_tuning_learns_a_users_own_classes(model, plates, unseen, cli, tmp_path):
    start = f"start={plates.parent / 'Start.model'}"
    words = ("--method", "unet", "--set", start, "--set", "epochs=6", "--set", "learning_rate=0.02")
    result = cli("train", plates / "manifest-kinds.csv", *words, "--out", tmp_path / "m")
    assert (result.status, result.err) == (0, "")
    assert "Held out (1 whole plate): IoU 0." in result.out
    assert "development set" in (tmp_path / "m.html").read_text(encoding="utf-8")
    found = heatlens.inspect(unseen[0].recording, model=tmp_path / "m")
    assert sorted(one.class_name for one in found.indications) == ["delamination"] * 3 + ["hole", "surface"]
    assert cli("predict", tmp_path / "m", plates / "manifest.csv", "--out", tmp_path / "p.csv").status == 0
    assert pd.read_csv(tmp_path / "p.csv")["prediction"].value_counts()["delamination"] == 15


def test_a_few_strokes_do_not_undo_the_start(model, plates, unseen, tmp_path):
    labels = read_classes(plates / "plate-0000/classes.png")[0]
    strokes = np.full_like(labels, 255)
    strokes[15:18], strokes[43:46] = labels[15:18], labels[43:46]
    write_classes(tmp_path / "strokes.png", strokes)
    given = {"start": plates.parent / "Start.model", "epochs": 2}
    tuned = heatlens.train(
        plates / "plate-0000/frames.h5", method="unet", settings=given, labels=tmp_path / "strokes.png"
    )
    assert overlap(tuned.segment(unseen[1]).classes == 2, unseen[0].classes == 2) > 0.75


def test_it_learns_from_simulated_plates_alone(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(Bench, "scene", lambda bench, number, seed: scene(number, bench.fps))
    monkeypatch.chdir(tmp_path)
    words = "train simulated --method unet --material gfrp --thickness-mm 5 --fps 3 --out m --no-report"
    result = cli(*words.split(), "--set", "plates=5", "--set", "epochs=1", "--set", "layers=4")
    assert result.status == 0
    assert "simulated plates" in result.out
    assert heatlens.load_model("m").file.details["conditions"]["pixel_mm"] == [1.0]


@settings(max_examples=6)
@given(st.integers(0, 100), st.sampled_from([5, 200]), st.sampled_from([None, 2.0]))
def test_simulated_plates_keep_to_the_stated_set_up(number, fps, pulse_s):
    bench = Bench(material="pvc", thickness_mm=4, pixel_mm=0.7, fps=fps, duration_s=30, pulse_s=pulse_s)
    drawn = bench.scene(number, 0)
    assert drawn == bench.scene(number, 0) != bench.scene(number, 1)
    assert (drawn.plate.material.name, drawn.plate.thickness_mm, drawn.camera.pixel_mm) == ("pvc", 4, 0.7)
    assert (drawn.camera.duration_s, drawn.camera.fps) == (30, min(fps, MOST_FRAMES / 30))
    assert drawn.flaws
    assert pulse_s in (None, drawn.heating.duration_s)


@pytest.mark.parametrize("parts", [1, 2, 7])
def test_each_label_serves_one_purpose(parts, unseen):
    one = Example.of("plate", 0, unseen[1], unseen[0].classes)
    examples = [replace(one, name=str(part), part=part) for part in range(parts)]
    *sets, _ = kept_apart(examples, 0)
    for example in examples:
        uses = sum(each.labels != 255 for some in sets for each in some if each.name == example.name)
        assert (uses == 1).all()
    assert all(any(np.isin(each.labels, (1, 2)).any() for each in some) for some in sets)


def test_tiles_join_without_a_seam(monkeypatch):
    random = np.random.default_rng(0)
    plate = segmenter.Plate(random.normal(size=(3, 301, 270)), random.integers(2, size=(301, 270)))
    monkeypatch.setattr(segmenter, "FEWEST_CROPS", 6)
    network = Segmenter(layers=(4, 4, 4, 4), epochs=1, random_state=0).fit([plate], [plate], 2)
    whole = network.predict_proba(plate.images)
    monkeypatch.setattr(segmenter, "TILE", 96)
    np.testing.assert_allclose(network.predict_proba(plate.images), whole, atol=1e-5)


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        ("simulated", {"settings": {"epocs": 3}}, "did you mean 'epochs'"),
        ("simulated", {"settings": {"epochs": [3, 4]}}, "epochs"),
        ("simulated", {"settings": {"material": "cheese"}}, "material"),
        ("simulated", {"settings": {"fps": 10}}, "also set material"),
        ("simulated", {"settings": {"thickness_mm": [2, 5]}}, "point for decimals"),
        ("simulated", {"settings": {"heating": "lock-in"}}, "heating"),
        ("simulated", {"settings": {"start": "nowhere.model"}}, "no model file"),
        ("simulated", {"settings": {"start": Path(__file__).with_name("networks-1.model")}}, "not a U-Net"),
        ("simulated", {"false_alarm_rate": 0.1}, "false-alarm"),
        ("manifest.csv", {"settings": {"plates": 9}}, "'simulated'"),
        ("plate-0000/frames.h5", {}, "no labels"),
        ("plate-0000/frames.h5", {"labels": np.zeros((60, 88), int)}, "one other class"),
        ("plate-0000/frames.h5", {"labels": np.eye(5, dtype=int)}, "5 x 5"),
    ],
)
def test_a_wrong_request_is_named(data, options, cause, plates):
    with pytest.raises(InputError, match=cause):
        heatlens.train(data if data == "simulated" else plates / data, method="unet", **options)


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"channels_version": 2}, "newer"), ({"layers": [10**6] * 2}, "damaged"), ({"check_outputs": 0}, "recorded")],
)
def test_a_model_from_elsewhere_is_refused(change, cause, tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name("unet-1.model")) as old, zipfile.ZipFile(tmp_path / "m", "w") as new:
        index = json.loads(old.read("model.json"))
        new.writestr("model.json", json.dumps(index | {"details": index["details"] | change}))
        new.writestr("unet.safetensors", old.read("unet.safetensors"))
    with pytest.raises(InputError, match=cause):
        heatlens.load_model(tmp_path / "m")


def test_models_of_the_first_release_still_answer(unseen):
    stored = heatlens.load_model(Path(__file__).with_name("unet-1.model"))
    assert overlap(stored.segment(unseen[1]).classes == 2, unseen[0].classes == 2) > 0.75
    assert len(read_model(Path(__file__).with_name("networks-1.model")).predictors) == 7  # reading verifies each


@pytest.mark.parametrize("method", ["cnn", "rnn"])
def test_a_network_learns_from_pixels_decays(method, plates, unseen, tmp_path):
    heatlens.train(plates / "manifest.csv", method=method, settings={"epochs": 2}, folds=2).save(tmp_path / "m")
    model = heatlens.load_model(tmp_path / "m")
    assert model.predictor.features[-1].name == "contrast at 0.3 of the crossing"
    assert model.score > 0.85
    assert len(heatlens.inspect(unseen[0].recording, model=model).indications) == 5
