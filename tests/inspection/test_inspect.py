import csv
import json
import subprocess
import sys

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import heatlens
from heatlens.simulation import demo_scene, random_scene, simulate

SETUP = {"pixel_mm": 1, "material": "gfrp", "thickness_mm": 5}
OPTIONS = ["--fps", 10, "--pixel-mm", 1, "--material", "GFRP", "--thickness-mm", 5]


@pytest.fixture(scope="module")
def plate():
    return simulate(demo_scene())


@pytest.fixture(scope="module")
def found(plate):
    return heatlens.inspect(plate.recording, **SETUP)


def flaws(result):
    return [one for one in result.indications if one.class_name == "subsurface"]


def test_the_files_agree_with_each_other(plate, cli, tmp_path):
    np.save(tmp_path / "plate.npy", np.moveaxis(plate.recording[:], 0, 2))
    assert cli("inspect", tmp_path / "plate.npy", "--out", tmp_path / "out", *OPTIONS).status == 0
    result = json.loads((tmp_path / "out/result.json").read_text())
    with (tmp_path / "out/indications.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    classes = Image.open(tmp_path / "out/classes.png")
    assert (result["format_version"], result["verdict"], classes.mode) == (1, "indications", "P")
    assert len(rows) == len(result["indications"]) == len(plate.truth["features"])
    for row, one in zip(rows, result["indications"], strict=True):
        assert float(row["diameter_mm"]) == one["diameter_mm"]
        assert classes.getpixel((round(one["x_px"]), round(one["y_px"]))) >= 1 + (one["class"] == "subsurface")
    assert tifffile.imread(tmp_path / "out/maps/r2.tif").shape == plate.recording.shape[1:]


def test_with_no_set_up_the_flaws_are_found_and_the_millimetres_are_null(plate, found):
    bare = heatlens.inspect(plate.recording[:])
    assert [(round(one.x_px), round(one.y_px)) for one in bare.indications] == pytest.approx(
        [pytest.approx((one.x_px, one.y_px), abs=1) for one in found.indications]
    )
    assert {(one.diameter_mm, one.depth_mm, one.area_mm2) for one in bare.indications} == {(None, None, None)}


def test_units_and_orientation_change_nothing(plate, found):
    turned = heatlens.inspect(plate.recording[:].transpose(0, 2, 1) * 0.02 + 273.15, fps=10, **SETUP)
    ours, theirs = (
        sorted(flaws(found), key=lambda one: one.depth_mm),
        sorted(flaws(turned), key=lambda one: one.depth_mm),
    )
    np.testing.assert_allclose(
        [(one.y_px, one.x_px, one.depth_mm, one.diameter_mm) for one in theirs],
        [(one.x_px, one.y_px, one.depth_mm, one.diameter_mm) for one in ours],
        rtol=0.04,
    )


def test_a_named_materials_spread_widens_the_interval(plate):
    named, exact = (
        flaws(heatlens.inspect(plate.recording, roi=(0, 0, 96, 72), **known))[0].depth_interval_mm
        for known in ({"material": "gfrp"}, {"diffusivity": 0.13})
    )
    assert named[0] < exact[0] < exact[1] < named[1]


def test_a_region_of_interest(plate, found, tmp_path):
    mask = np.zeros((144, 192), bool)
    mask[:, :125] = True
    Image.fromarray(mask).save(tmp_path / "mask.png")
    for roi in ("0, 0, 125, 144", tmp_path / "mask.png"):
        part = heatlens.inspect(plate.recording, roi=roi, **SETUP)
        assert ((part.classes == 255) == ~mask).all()
        assert len(flaws(part)) == sum(one.x_px < 125 for one in flaws(found))
    for roi in ("0,0,300,10", "1,2,3", mask[1:], (0, 0, 5, 5)):
        with pytest.raises(heatlens.InputError):
            heatlens.inspect(plate.recording, roi=roi)


def test_a_short_recording_is_inconclusive_and_says_what_to_change(plate):
    short = heatlens.inspect(plate.recording[:50], fps=10, **SETUP)
    assert short.verdict == "inconclusive"
    assert short.deepest_mm < 2.5
    assert any(text.startswith("Too short") for text in short.advice)


@pytest.mark.parametrize(
    ("cause", "spoil", "fps"),
    [
        ("Too slow", lambda frames: frames[::20], 0.5),
        ("Saturated", lambda frames: np.minimum(frames, np.median(frames[25])), 10),
        ("Too weak", lambda frames: frames / 50 + np.random.default_rng(0).normal(0, 1.5, frames.shape), 10),
    ],
)
def test_advice(plate, found, cause, spoil, fps):
    assert not found.advice
    assert any(text.startswith(cause) for text in heatlens.inspect(spoil(plate.recording[:]), fps=fps, **SETUP).advice)


@pytest.mark.parametrize(("fade_px", "verdict"), [(0.3, "accept"), (12, "inconclusive")])
def test_a_side_that_the_lamps_missed_is_not_taken_for_background(fade_px, verdict):
    frames = simulate(random_scene(3, material="gfrp", thickness_mm=5, flaws=0, marks=0)).recording
    lit = 1 / (1 + np.exp(np.minimum((np.arange(frames.shape[2]) - 0.6 * frames.shape[2]) / fade_px, 50)))
    values = 1000 + (frames[:] - frames[0]) * lit + np.random.default_rng(0).normal(0, 1.5, frames.shape)
    assert heatlens.inspect(values, fps=frames.fps, max_diameter_mm=20, **SETUP).verdict == verdict


def test_no_heating_is_inconclusive(cli, tmp_path):
    np.save(tmp_path / "cold.npy", np.random.default_rng(0).normal(20, 0.03, (80, 32, 40)))
    assert cli("inspect", tmp_path / "cold.npy", "--out", tmp_path / "out").status == 4
    assert json.loads((tmp_path / "out/result.json").read_text())["verdict"] == "inconclusive"
    assert (np.array(Image.open(tmp_path / "out/classes.png")) == 255).all()


@pytest.mark.parametrize("options", [["--pixel-mm", "-1"], ["--material", "steel"], ["--max-diameter-mm", 5], []])
def test_bad_input_is_one_line_and_writes_nothing(cli, film, tmp_path, options):
    np.save(tmp_path / "plate.npy", film()[0] if options else film()[0][:1])
    run = cli("inspect", tmp_path / "plate.npy", "--out", tmp_path / "out", *options)
    assert (run.status, run.err.count("\n")) == (2, 1)
    assert [path.name for path in tmp_path.iterdir()] == ["plate.npy"]


@settings(max_examples=60)
@given(
    st.integers(8, 150),
    st.tuples(st.integers(8, 60), st.integers(8, 60)),
    st.sampled_from([-0.5, -0.03, 0.05, 0.47]),
    st.sampled_from([0, 0.2, 2, 40]),
    st.sampled_from([0, 0.02, 0.5]),
)
def test_a_sound_plate_of_any_size_gives_no_flaw_and_no_crash(film, count, shape, start, pulse, noise):
    result = heatlens.inspect(film(count, shape, start=start, pulse=pulse, noise=noise)[0], fps=10, pixel_mm=1)
    assert not flaws(result)


def test_plan_advises_a_recording_that_sees_through(cli):
    advice = heatlens.plan(3, diffusivity=0.5)
    assert advice.duration_s > 2.25**2 / (np.pi * 0.5)  # the textbook's peak time for three quarters of the thickness
    assert 1 / advice.fps < advice.shallowest_mm**2 / (np.pi * 0.5)
    assert "Frame rate" in cli("plan", "--material", "cfrp", "--thickness-mm", 3).out
    assert cli("plan", "--thickness-mm", 3).status == 2


@pytest.mark.parametrize(
    ("code", "heavy"),
    [
        ("from heatlens.cli import main; main(['inspect'])", "numpy"),
        ("import heatlens.inspection", "matplotlib numba pandas sklearn torch h5py dask scipy.optimize"),
    ],
)
def test_heavy_libraries_load_only_where_they_are_used(code, heavy):
    script = f"import sys; {code}; print([name for name in {heavy.split()} if name in sys.modules])"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.strip() == "[]"
