"""Detection with default settings, on an independent model's plates, real data, and our own simulator's troubles."""

import json

import numpy as np
import pytest
from PIL import Image

import heatlens
from heatlens.inspection.known import match
from heatlens.physics.scene_file import parse_scene
from heatlens.physics.troubles import TROUBLES
from heatlens.simulation import good_part, random_scene, simulate


def matched(found, features, pixel_mm, marks=False):
    """Return (indication, feature) pairs, the features that were missed, and the false calls."""
    features = [one for one in features if (one["kind"] == "mark") == marks]
    calls = [one for one in found.indications if (one.class_name == "surface") == marks]
    places = [(one["x"], one["y"], one["diameter_mm"] / pixel_mm) for one in features]
    hits = match(places, [(one.x_px, one.y_px) for one in calls])
    return (
        [(calls[hit], feature) for feature, hit in zip(features, hits, strict=True) if hit is not None],
        [feature for feature, hit in zip(features, hits, strict=True) if hit is None],
        [call for number, call in enumerate(calls) if number not in hits],
    )


def overlap(found, true):
    return ((found == 2) & (true == 2)).sum() / ((found == 2) | (true == 2)).sum()


def error(pairs, key):
    return np.median([abs(getattr(one, key) / true[key] - 1) for one, true in pairs])


@pytest.mark.parametrize(
    "name",
    [
        *(f"lab/{name}" for name in ("cfrp-thin", "gfrp-flash", "gfrp-long-pulse", "stainless")),
        *(f"field/{name}" for name in ("background", "large", "shutter", "weave")),
    ],
)
def test_independent_plates(shared, name):
    folder = shared / "plates" / name
    truth = json.loads((folder / "truth.json").read_text())
    found = heatlens.inspect(folder / "frames.h5", **truth["setup"])
    pairs, missed, false = matched(found, truth["features"], truth["setup"]["pixel_mm"])
    assert len(missed) <= len(pairs) // 11
    assert not false
    assert overlap(found.classes, np.array(Image.open(folder / "classes.png"))) > 0.85
    assert error(pairs, "depth_mm") < 0.07
    assert error(pairs, "diameter_mm") < 0.08
    assert sum(not one.depth_interval_mm[0] < true["depth_mm"] < one.depth_interval_mm[1] for one, true in pairs) <= 2
    assert matched(found, truth["features"], truth["setup"]["pixel_mm"], marks=True)[1:] == ([], [])


def test_a_sound_plate_has_nothing(shared):
    assert heatlens.inspect(shared / "plates/lab/gfrp-sound/frames.h5", fps=10).verdict == "none-found"


def test_the_back_wall_gives_the_diffusivity(shared):
    found = heatlens.inspect(shared / "plates/lab/stainless/frames.h5", fps=150, thickness_mm=5)
    assert found.preparation["diffusivity_source"] == "back wall"
    assert found.preparation["diffusivity"] == pytest.approx(3.896, rel=0.06)


def test_a_real_sequence(shared):
    calls = np.array([(one.x_px, one.y_px) for one in heatlens.inspect(shared / "recordings/F1.mat").indications])
    places = np.array([(27, 23), (25, 55), (26, 81), (67, 16), (65, 42), (65, 75), (102, 22), (102, 56), (3, 100)])
    near = np.linalg.norm(calls[:, None] - places, axis=2) < 6
    assert near[:, :2].any(axis=0).all()
    assert near[:, 2:8].any(axis=0).sum() >= 3
    assert (~near.any(axis=1)).sum() <= 2


def test_finite_element_plates_whose_edges_cool(shared):
    folder, setup = shared / "formats/pythermondt_hdf5", {"pixel_mm": 0.2, "diffusivity": 0.447}
    (inclusion,) = heatlens.inspect(folder / "example-data2.hdf5", thickness_mm=3.8, **setup).indications
    assert inclusion.depth_mm == pytest.approx(1.334, rel=0.15)
    assert heatlens.inspect(folder / "expected1.hdf5", **setup).indications == ()
    assert heatlens.inspect(folder / "expected1.hdf5").indications == ()


@pytest.mark.parametrize("case", [*TROUBLES, "long-pulse", "step", "lock-in"])
def test_simulated_set_ups(case):
    scene = random_scene(500, flaws=6, **{"trouble" if case in TROUBLES else "heating": case})
    plate = simulate(scene)
    setup = {key: value for key, value in plate.truth["setup"].items() if key != "fps"}
    reference = simulate(good_part(scene)).recording if scene.plate.sections else None
    found = heatlens.inspect(plate.recording, reference=reference, **setup)
    pairs, missed, false = matched(found, plate.truth["features"], setup["pixel_mm"])
    assert len(missed) <= 1
    assert len(false) <= 1
    assert overlap(found.classes, plate.classes) > 0.75
    if case == "8-bit":
        assert all(one.depth_mm is None for one in found.indications)
    else:
        assert error([pair for pair in pairs if pair[0].depth_mm], "depth_mm") < 0.15


def test_lock_in_has_no_blind_depth_where_the_recording_starts_cold():
    depths = (0.5, 0.8, 1.1, 1.4, 1.7, 2.0)  # a wide gap's phase contrast changes sign among these
    flaws = ", ".join(
        f'{{kind = "delamination", x_mm = {22 + 38 * (n % 3)}, y_mm = {22 + 40 * (n // 3)}, diameter_mm = 14, '
        f"depth_mm = {depth}}}"
        for n, depth in enumerate(depths)
    )
    plate = simulate(
        parse_scene(f"""
        plate = {{material = "gfrp", thickness_mm = 4}}
        camera = {{fps = 2, duration_s = 200, pixel_mm = 1, rows = 84, columns = 120}}
        heating = {{kind = "lock-in", frequency_hz = 0.02, energy_j_cm2 = 15}}
        flaws = [{flaws}]
        """)
    )
    found = heatlens.inspect(plate.recording, pixel_mm=1, diffusivity=0.13, thickness_mm=4)
    pairs, missed, false = matched(found, plate.truth["features"], 1)
    assert (missed, false) == ([], [])
    assert error(pairs, "depth_mm") < 0.1
