"""The 3-D model against answers that do not come from it."""

import json
from dataclasses import replace

import h5py
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.special import erfcx

from heatlens.physics import mesh
from heatlens.physics.conduction import cool
from heatlens.physics.materials import MATERIALS, Material, material
from heatlens.physics.scene import FLAW_KINDS, Camera, Flaw, Heating, Mark, Plate, Scene, Section
from heatlens.physics.shapes import Shape
from heatlens.physics.slab import Layer, flash_rise, periodic_rise, step_rise
from heatlens.simulation import simulate

GFRP = material("gfrp")
INSTANT = Heating(energy_j_cm2=1, duration_s=1e-7)
EVERYWHERE = Shape(0, 0, 100)


def scene(matter=GFRP, thickness=5, duration=100, frames=200, size=2, pixel=1, heating=INSTANT, plate=None, **rest):
    camera = Camera(frames / duration, duration, pixel, size, size, cold_frames=0, ambient_c=0, output="exact")
    return Scene(Plate(matter, thickness, texture=0, **plate or {}), camera, heating, **rest)


def frames(test):
    return simulate(test).recording[:]


def curve(test):
    return frames(test)[:, 0, 0]


@given(st.sampled_from(list(MATERIALS.values())), st.floats(1, 12), st.floats(0.05, 0.5), st.floats(0, 25))
@example(GFRP, 5, 2, 10)
def test_a_sound_plate_follows_the_slab(matter, thickness, fourier, loss):
    test = scene(matter, thickness, fourier * thickness**2 / matter.diffusivity, plate={"loss_w_m2k": loss})
    test = replace(test, heating=replace(INSTANT, duration_s=1e-6 / test.camera.fps))
    np.testing.assert_allclose(curve(test), flash_rise(test.camera.times, [Layer(matter, thickness)], loss), rtol=5e-3)


@given(st.floats(0.2, 4.5), st.floats(1e-4, 3e-2))
def test_a_wide_delamination_follows_two_layers(depth, resistance):
    test = scene(flaws=(Flaw("delamination", EVERYWHERE, depth, resistance),))
    expected = flash_rise(test.camera.times, [Layer(GFRP, depth, resistance), Layer(GFRP, 5 - depth)], 10)
    np.testing.assert_allclose(curve(test), expected, rtol=7e-3)


@pytest.mark.parametrize(
    ("changes", "layers"),
    [
        ({"flaws": (Flaw("hole", EVERYWHERE, 1.37),)}, [(GFRP, 1.37)]),
        ({"plate": {"sections": (Section(EVERYWHERE, 7),)}}, [(GFRP, 7)]),
        ({"plate": {"sections": (Section(EVERYWHERE, 2.2),)}}, [(GFRP, 2.2)]),
        ({"flaws": (Flaw("metal", EVERYWHERE, 1.5),)}, [(GFRP, 1.5), (material("mild-steel"), 3.5)]),
        (
            {"flaws": (Flaw("water", EVERYWHERE, 1, thickness_mm=0.8),)},
            [(GFRP, 1), (mesh.FILLINGS["water"], 0.8), (GFRP, 3.2)],
        ),
    ],
)
def test_wide_holes_sections_and_fillings_follow_their_layers(changes, layers):
    test = scene(**changes)
    expected = flash_rise(test.camera.times, [Layer(*layer) for layer in layers], 10)
    np.testing.assert_allclose(curve(test), expected, rtol=7e-3)


@pytest.mark.parametrize("heating", [Heating("long-pulse", 1, 7.3), Heating("step", 1)])
def test_long_heating_follows_the_slab(heating):
    test, slab = scene(heating=heating), [Layer(GFRP, 5)]
    times, length = test.camera.times, test.heating_s
    expected = (step_rise(times, slab, 10) - step_rise(times - length, slab, 10)) / length
    np.testing.assert_allclose(curve(test), expected, rtol=5e-3)


@pytest.mark.parametrize("depth", [1.0, 2.5])
def test_lock_in_amplitude_and_phase_follow_the_layers(depth):
    heating, flaw = Heating("lock-in", 10, frequency_hz=0.02), Flaw("delamination", EVERYWHERE, depth)
    test = scene(duration=1000, frames=800, heating=heating, flaws=(flaw,))
    late = test.camera.times[400:]
    turn = 2 * np.pi * 0.02 * late
    basis = np.column_stack([-np.cos(turn), np.sin(turn), np.vander(late / 1000, 4)])
    swing = complex(*np.linalg.lstsq(basis, curve(test)[400:])[0][:2]) / (10 / test.heating_s)
    expected = periodic_rise(0.02, [Layer(GFRP, depth, flaw.resistance), Layer(GFRP, 5 - depth)], 10)
    assert abs(swing / expected) == pytest.approx(1, abs=3e-3)
    assert np.angle(swing / expected, deg=True) == pytest.approx(0, abs=0.2)


def test_a_translucent_half_space_follows_its_closed_form():
    test = scene(thickness=30, duration=20, plate={"loss_w_m2k": 0, "translucency": 1, "light_depth_mm": 0.6})
    expected = 10 / (GFRP.heat_capacity * 0.6) * erfcx(np.sqrt(GFRP.diffusivity * test.camera.times) / 0.6)
    np.testing.assert_allclose(curve(test), expected, rtol=5e-3)


def test_afterglow_delays_energy_and_adds_none():
    test = scene(thickness=2, plate={"loss_w_m2k": 0})
    plain, glowing = curve(test), curve(replace(test, heating=replace(INSTANT, afterglow=0.2, afterglow_s=2)))
    assert glowing[0] < 0.9 * plain[0]
    assert glowing[6] > 1.02 * plain[6]
    assert glowing[-1] == pytest.approx(10 / (GFRP.heat_capacity * 2), rel=1e-3)


def test_a_spot_spreads_along_each_axis_at_its_own_rate():
    matter, spot = Material("laminate", 0.5, 0, (4.0, 1.0), 1.6), Mark("paint", Shape(24, 24, 3), absorption=2)
    test = scene(matter, 3, duration=3, frames=30, size=60, pixel=0.8, marks=(spot,))
    excess = frames(test) / curve(replace(test, marks=()))[:, None, None] - 1
    squares = ((np.arange(60) + 0.5) * 0.8 - 24) ** 2
    for axis, diffusivity in ((1, 4.0), (2, 1.0)):
        profile = excess.sum(axis=axis)
        slope = np.polyfit(test.camera.times, profile @ squares / profile.sum(axis=1), 1)[0]
        assert slope == pytest.approx(2 * diffusivity, rel=0.01)


@settings(max_examples=15)
@given(st.sampled_from(FLAW_KINDS), st.floats(0.3, 4), st.integers(0, 999))
def test_energy_is_conserved_without_losses(kind, depth, seed):
    plate = {"loss_w_m2k": 0, "cutouts": (Shape(4, 4, 5),), "bend_radius_mm": 12}
    test = scene(size=16, plate=plate, flaws=(Flaw(kind, Shape(9, 9, 7, 4, "blob", seed=seed), depth),))
    body = mesh.build(test, test.grid(), mesh.layer_faces(test, 0.02), np.zeros((16, 16)))
    start = np.zeros_like(body.capacity)
    start[:, 0] = np.random.default_rng(seed).uniform(50, 150, (16, 16))
    *_, end = cool(body, start, np.geomspace(1e-3, 100, 150))
    assert end.max() < 0.1 * start.max()
    assert (body.capacity * end).sum(dtype=float) == pytest.approx((body.capacity * start).sum(dtype=float), rel=1e-4)


@pytest.mark.parametrize("matter", ["gfrp", "cfrp", "stainless"])
@pytest.mark.parametrize("kind", ["hole", "delamination", "insert"])
def test_a_small_flaw_looks_the_same_on_a_finer_grid(matter, kind):
    matter = material(matter)
    test = scene(matter, 4, 6 / matter.diffusivity, size=16, flaws=(Flaw(kind, Shape(8.3, 7.8, 6), 1),))
    sound = curve(replace(test, flaws=()))[:, None, None]
    coarse, fine = (frames(replace(test, cells_per_pixel=cells)) / sound - 1 for cells in (1, 4))
    clearest = fine.max(axis=(1, 2)).argmax()
    assert coarse.max() == pytest.approx(fine.max(), rel=0.03)
    assert coarse[clearest].sum() == pytest.approx(fine[clearest].sum(), rel=0.07)


def test_holes_match_plates_from_an_independent_model(shared):
    folder = shared / "plates" / "lab" / "stainless"
    truth = json.loads((folder / "truth.json").read_text(encoding="utf-8"))
    with h5py.File(folder / "frames.h5") as file:
        theirs = file["frames"][10:] - file["frames"][:10].mean(axis=0)
    diffusivity = truth["setup"]["diffusivity"]
    steel = replace(material("stainless"), diffusivity=diffusivity, in_plane=(diffusivity, diffusivity))

    def peak_contrast(rises, x, y, diameter):
        rows, columns = np.indices(rises.shape[1:])
        distance = np.hypot(columns - x, rows - y)
        ring = abs(distance - 0.7 * diameter - 4) < 1
        ratio = np.median(rises[:, distance < 0.2 * diameter], axis=1) / np.median(rises[:, ring], axis=1)
        return (ratio / ratio[1:4].mean()).max() - 1

    holes = [each for each in truth["features"] if each["kind"] == "hole" and each["diameter_mm"] > 7]
    assert holes
    for hole in holes:
        flaw = Flaw("hole", Shape(22, 22, hole["diameter_mm"]), hole["depth_mm"])
        ours = frames(scene(steel, 5, len(theirs) / 150, len(theirs), 44, flaws=(flaw,)))
        expected = peak_contrast(theirs, hole["x"], hole["y"], hole["diameter_mm"])
        assert peak_contrast(ours, 21.5, 21.5, hole["diameter_mm"]) == pytest.approx(expected, rel=0.06)
