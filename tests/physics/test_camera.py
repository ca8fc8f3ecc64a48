from dataclasses import replace

import numpy as np
import pytest

from heatlens.physics.materials import material
from heatlens.physics.scene import Camera, Heating, Lamp, Mark, Plate, Scene
from heatlens.physics.shapes import Shape
from heatlens.simulation import simulate

QUIET = Camera(10, 10, 1, 40, 50, noise_k=0, row_noise_k=0, flicker_k=0, pattern_k=0, ambient_spread_k=0, dead_share=0)
PLAIN = Scene(Plate(material("gfrp"), 5, texture=0), QUIET, Heating(energy_j_cm2=1))
SPOTTED = replace(PLAIN, marks=(Mark("paint", Shape(25, 20, 8), absorption=2),))


def film(scene=PLAIN, **camera):
    return simulate(replace(scene, camera=replace(scene.camera, **camera))).recording[:]


def test_calibrated_counts_are_fiftieths_of_a_kelvin_up_to_the_ceiling():
    exact = film(output="exact")
    assert (exact[:10] == 21).all()
    assert exact[10].min() > 50
    np.testing.assert_allclose(film(ceiling_c=40), np.minimum(exact, 40) / 0.02, atol=0.51)


@pytest.mark.parametrize(
    ("field", "shared_along"),
    [("noise_k", ()), ("row_noise_k", (2,)), ("flicker_k", (1, 2)), ("pattern_k", (0,)), ("stripes_k", (0, 1))],
)
def test_each_noise_has_its_size_and_its_shape(field, shared_along):
    noise = 0.02 * (film(**{field: 0.5}) - film())
    assert noise.mean(axis=shared_along).std() == pytest.approx(0.5, rel=0.2 if shared_along else 0.01)


def test_dead_pixels_never_change():
    frames = film(dead_share=0.05)
    dead = np.ptp(frames, axis=0) == 0
    assert dead.mean() == pytest.approx(0.05, abs=0.015)
    assert set(frames[0, dead]) == {0, 8000}


def test_the_shutter_freezes_the_picture_and_leaves_an_offset():
    frames, plain = film(shutter_at_s=5, shutter_frames=6, shutter_jump_k=0.4), film()
    assert (frames[:60] == plain[:60]).all()
    assert (frames[60:66] == frames[59]).all()
    assert 0.02 * (frames - plain)[66:].mean() == pytest.approx(0.4, abs=0.01)


def test_drift_moves_the_picture_by_the_stated_pixels():
    spot = film(SPOTTED, drift_px=(2.5, -1.25))[-1] - film()[-1]
    rows, columns = np.indices(spot.shape)
    assert [np.average(index, weights=spot) for index in (columns, rows)] == pytest.approx([27, 18.25], abs=0.05)


def test_raw_counts_follow_radiance():
    celsius, counts = (film(output=output).mean(axis=(1, 2)) for output in ("exact", "raw"))
    radiance = 1 / np.expm1(14388 / 10 / (celsius + 273.15))
    np.testing.assert_allclose(np.polyval(np.polyfit(radiance, counts, 1), radiance), counts, atol=0.5)
    assert np.ptp(counts) > 1000


def test_eight_bit_frames_are_each_stretched():
    frames = film(SPOTTED, output="8-bit", cold_frames=0)
    assert (frames.min(axis=(1, 2)) == 0).all()
    assert (frames.max(axis=(1, 2)) == 255).all()


def test_glare_shows_where_the_lamp_is_mirrored_and_fades():
    heating = replace(PLAIN.heating, glare=(Lamp(0.21, 0.51, 0.05, 0.05),), glare_k=8, afterglow_s=1)
    glare = 0.02 * (film(replace(PLAIN, heating=heating)) - film())
    np.testing.assert_allclose(glare[:, 20, 10], 8 * np.exp(-QUIET.times) * (QUIET.times > 0), atol=0.04)


def test_emissivity_scales_what_is_seen_and_does_not_spread():
    dull = replace(PLAIN, marks=(Mark("paint", Shape(25, 20, 4, form="rectangle"), absorption=1, emissivity=0.5),))
    ratio = (film(dull, output="exact")[-1] - 21) / (film(output="exact")[-1] - 21)
    np.testing.assert_allclose(ratio[20, 22:28], [1, 0.5, 0.5, 0.5, 0.5, 1], atol=1e-4)


def test_a_bent_plate_is_lit_by_the_cosine_of_its_slope():
    first = film(replace(PLAIN, plate=replace(PLAIN.plate, bend_radius_mm=35)), output="exact")[10, 0] - 21
    cosine = np.sqrt(1 - ((np.arange(50) - 24.5) / 35) ** 2)
    np.testing.assert_allclose(first / first.max(), cosine, rtol=0.01)


def test_a_late_start_is_the_same_decay_further_on():
    late = film(output="exact", cold_frames=0, delay_s=0.75, duration_s=5)
    np.testing.assert_allclose(late, film(output="exact")[17:67], rtol=1e-4)
