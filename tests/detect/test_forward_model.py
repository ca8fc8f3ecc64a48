"""The detector's flaw model against closed forms, and against the finite-volume simulator."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import j0

from heatlens.physics.flaw import METAL_CAPACITY, Disc, Sampling, Slab, disc_spectra
from heatlens.physics.materials import Material
from heatlens.physics.scene_file import parse_scene
from heatlens.physics.slab import Layer, flash_rise
from heatlens.simulation import simulate

AGES = np.geomspace(0.1, 50, 12)
FLASH = Sampling.of_pulse(list(AGES[:, None]), 0)


def echoes(depth, reflection=1.0):
    return 1 + 2 * sum(reflection**n * np.exp(-((n * depth) ** 2) / AGES) for n in range(1, 200))


@given(st.floats(1, 30))
def test_a_sound_slab_is_the_sum_of_its_echoes(thickness):
    np.testing.assert_allclose(Slab(thickness).response(FLASH), echoes(thickness) / np.sqrt(np.pi * AGES), rtol=1e-3)


def test_a_long_pulse_is_the_flash_convolved():
    expected = 2 * (np.sqrt(AGES) - np.sqrt(np.maximum(AGES - 3, 0))) / 3 / np.sqrt(np.pi)
    np.testing.assert_allclose(Slab(1e3).response(Sampling.of_pulse(list(AGES[:, None]), 3)), expected, rtol=1e-3)


@pytest.mark.parametrize(("kind", "strength", "reflection"), [("gap", 1e6, 1), ("hole", 1, 1), ("sink", 1, -1 / 3)])
def test_a_very_wide_flaw_is_a_layer(kind, strength, reflection):
    slab = Slab(40)
    table = slab.contrast(FLASH, Disc(kind, 3, strength, 1e-7), np.zeros(1))[..., 0]
    mean = 2 * disc_spectra(np.array([1e-4]))[:, 0] @ table
    np.testing.assert_allclose(1 + mean / slab.response(FLASH), echoes(3, reflection), rtol=0.01)


def test_a_very_wide_metal_is_a_layer_that_conducts_at_once():
    plastic, metal = Material("plastic", 1, 0, (1, 1), 1), Material("metal", 1e5, 0, (1e5, 1e5), METAL_CAPACITY)
    layers = [Layer(plastic, 3), Layer(metal, 1.5), Layer(plastic, 395.5)]
    slab = Slab(400)
    table = slab.contrast(FLASH, Disc("metal", 3, 0.5, 1e-7), np.zeros(1))[..., 0]
    mean = 2 * disc_spectra(np.array([1e-4]))[:, 0] @ table
    expected = flash_rise(AGES, layers) / flash_rise(AGES, [Layer(plastic, 400)])
    assert expected.min() < 0.9
    np.testing.assert_allclose(1 + mean / slab.response(FLASH), expected, rtol=0.01)


@pytest.mark.parametrize(("simulated", "kind"), [("delamination", "gap"), ("hole", "hole")])
def test_heat_flows_round_a_small_flaw_as_it_does_in_the_simulator(simulated, kind):
    scene = parse_scene(f"""
        plate = {{material = {{diffusivity = 1, heat_capacity = 1}}, thickness_mm = 4, loss_w_m2k = 0, texture = 0}}
        camera = {{fps = 10, duration_s = 6, pixel_mm = 0.25, rows = 96, columns = 96, output = "exact"}}
        heating = {{lamps = []}}
        flaws = [{{kind = "{simulated}", x_mm = 12, y_mm = 12, diameter_mm = 5, depth_mm = 1.5}}]
    """)
    frames = simulate(scene).recording[:]
    rise, ages = (frames[10:] - frames[0])[5::9], (np.arange(60)[5::9] + 0.5) / 10
    expected = rise[:, 47, 48:72:4] / rise[:, :1, 0] - 1

    slab, sampling, k = Slab(4), Sampling.of_pulse(list(ages[:, None]), 0), np.linspace(1e-3, 20, 800)
    table = slab.contrast(sampling, Disc(kind, 1.5, 4 / 1.5, 1 / 2.5**2), (k / 2.5) ** 2)
    radii = np.hypot(np.arange(0, 24, 4) + 0.5, 0.5) * 0.25 / 2.5
    found = (table * disc_spectra(k)[:, None]).sum(axis=0) * k @ j0(np.outer(k, radii)) * (k[1] - k[0])
    np.testing.assert_allclose(found / slab.response(sampling)[:, None], expected, atol=0.05 * expected.max())
