import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq

from heatlens.physics.materials import MATERIALS, material
from heatlens.physics.slab import Layer, flash_rise, periodic_rise, step_rise

GFRP = material("gfrp")


@given(st.sampled_from(list(MATERIALS.values())), st.floats(0.5, 20), st.floats(1e-4, 3))
def test_an_insulated_slab_matches_the_sum_of_its_echoes(matter, thickness, fourier):
    time = fourier * thickness**2 / matter.diffusivity
    echoes = 1 + 2 * np.exp(-(np.arange(1, 40) ** 2) / fourier).sum()
    expected = 1e4 / (matter.effusivity * np.sqrt(np.pi * time)) * echoes
    assert flash_rise(time, [Layer(matter, thickness)]) == pytest.approx(expected, rel=1e-7)


def test_a_slab_with_losses_matches_its_eigenfunction_series():
    thickness, loss, times = 5, 30, np.array([2.0, 20, 200])
    biot = loss * thickness / 1000 / GFRP.conductivity

    def condition(root):
        return (root**2 - biot**2) * np.sin(root) - 2 * biot * root * np.cos(root)

    roots = np.array([brentq(condition, n * np.pi + 1e-9, (n + 1) * np.pi) for n in range(40)])
    decay = np.exp(-np.outer(times, roots**2) * GFRP.diffusivity / thickness**2)
    expected = 10 / (GFRP.heat_capacity * thickness) * decay @ (2 * roots**2 / (roots**2 + biot**2 + 2 * biot))
    np.testing.assert_allclose(flash_rise(times, [Layer(GFRP, thickness)], loss), expected, rtol=1e-7)


def test_a_coating_echoes_by_the_mismatch_of_effusivities():
    steel, times, order = material("mild-steel"), np.array([0.5, 5, 50]), np.arange(1, 60)[:, None]
    mismatch = (GFRP.effusivity - steel.effusivity) / (GFRP.effusivity + steel.effusivity)
    echoes = 1 + 2 * (mismatch**order * np.exp(-(order**2) / (GFRP.diffusivity * times))).sum(axis=0)
    expected = 1e4 / (GFRP.effusivity * np.sqrt(np.pi * times)) * echoes
    np.testing.assert_allclose(flash_rise(times, [Layer(GFRP, 1), Layer(steel, 1000)]), expected, rtol=1e-6)


def test_a_half_space_under_steady_and_periodic_heating():
    deep = [Layer(GFRP, 1000)]
    np.testing.assert_allclose(step_rise([-1, 0, 9], deep), [0, 0, 2e4 / GFRP.effusivity * np.sqrt(9 / np.pi)])
    assert periodic_rise(0.1, deep) == pytest.approx(1e4 / GFRP.effusivity / np.sqrt(0.2j * np.pi))
