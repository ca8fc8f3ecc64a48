"""The cosine waves and the fit of spreading, against SciPy's transform and Gaussian blur."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.fft import dctn
from scipy.ndimage import gaussian_filter

from heatlens.detect.images import from_waves, to_waves
from heatlens.detect.spreading import Spreading
from heatlens.detect.texture import fit_spreading

AGES = np.geomspace(0.1, 10, 14)
GUESS = Spreading(0.5, 0.5, 1.0)


@given(st.integers(1, 140), st.integers(1, 140), st.floats(0, 1), st.floats(0, 1))
def test_few_waves_and_many_are_the_same_transform(rows, columns, down, across):
    image = np.random.default_rng(0).standard_normal((rows, columns), np.float32)
    down, across = max(int(down * rows), 1), max(int(across * columns), 1)
    expected = dctn(image.astype(float), norm="ortho")[:down, :across]
    np.testing.assert_allclose(to_waves(image, (down, across)), expected, atol=2e-4)
    np.testing.assert_allclose(to_waves(from_waves(expected, image.shape), (down, across)), expected, atol=2e-4)


def fitted(texture, noise, x=1.5, y=0.4):
    rng = np.random.default_rng(1)
    grain = gaussian_filter(rng.standard_normal((128, 128)), 1.2)
    surface = 1 + texture * grain / grain.std()
    images = [gaussian_filter(surface, np.sqrt(2 * age * np.array([y, x]))) for age in AGES]
    images = np.float32(images + rng.normal(0, noise, (len(AGES), 128, 128)))
    return fit_spreading(
        images, np.ones((128, 128), bool), lambda index, rates: np.exp(-rates * (AGES[index] - AGES[0])), GUESS
    )[0]


@pytest.mark.parametrize("noise", [0.001, 0.005])
def test_noise_does_not_bias_the_spreading(noise):
    found = fitted(0.02, noise)
    assert (found.x, found.y) == pytest.approx((1.5, 0.4), rel=0.15)


def test_a_surface_with_no_texture_leaves_the_spreading_in_doubt():
    found = fitted(0, 0.003)
    assert found.doubt > 0.5
    assert np.abs(np.log([found.x / GUESS.x, found.y / GUESS.y])).max() < 2 * found.doubt
