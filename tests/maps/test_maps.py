"""Each map against its textbook definition in plain float64."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from heatlens import InputError, Recording, maps
from heatlens.decay import prepare
from heatlens.inspection.look import look_at


@pytest.fixture(scope="module", params=[90, 700], ids=["short", "long"])
def plate(request, film):
    """A recording with three warm patches, and its rise and ages as a textbook takes them."""
    frames, times = film(count=request.param, fps=request.param / 9, start=0.93)
    cold = times < 0.93
    ages = times[~cold] - 0.93
    for onset, patch in ((0.5, np.s_[:, 5:12, 5:12]), (2, np.s_[:, 20:30, 8:20]), (6, np.s_[:, 10:24, 30:44])):
        frames[cold.sum() :][patch] += 8 * (np.exp(-onset / ages) / np.sqrt(ages))[:, None, None]
    recording = Recording.from_array(frames, times=times)
    found = maps.tsr(recording).times
    assert found == pytest.approx(ages, abs=0.03 * times[1])
    return recording, (frames[~cold] - frames[cold].mean(axis=0)).reshape(len(ages), -1), found


def flat(images):
    return images.reshape(*images.shape[:-2], -1)


def test_line(plate):
    recording, rise, ages = plate
    line, expected = maps.r2(recording), stats.linregress(np.log(ages)[:, None], np.log(rise))
    np.testing.assert_allclose(flat(line.slope), expected.slope, atol=1e-5)
    np.testing.assert_allclose(flat(line.intercept), expected.intercept, atol=1e-5)
    np.testing.assert_allclose(flat(line.r2), expected.rvalue**2, atol=1e-4)


@pytest.mark.parametrize("degree", [2, 5, 8])
def test_tsr_and_its_derivatives(plate, degree):
    recording, rise, ages = plate
    found, poly = maps.tsr(recording, degree=degree), np.polynomial.polynomial
    expected = poly.polyfit(np.log(ages), np.log(rise), degree)
    np.testing.assert_allclose(flat(found.coefficients), expected, atol=2e-5)
    for order, method in enumerate((lambda t: np.log(found.rise(t)), found.first_derivative, found.second_derivative)):
        np.testing.assert_allclose(flat(method(2.0)), poly.polyval(np.log(2), poly.polyder(expected, order)), atol=1e-4)


def test_ppt(plate):
    recording, rise, ages = plate
    found, expected = maps.ppt(recording, bins=8), np.fft.rfft(rise, axis=0)[1:9]
    np.testing.assert_allclose(found.frequencies, np.fft.rfftfreq(len(ages), ages[1] - ages[0])[1:9])
    np.testing.assert_allclose(flat(found.phase), np.angle(expected), atol=1e-4)
    np.testing.assert_allclose(flat(found.amplitude), np.abs(expected), rtol=1e-4)


def test_pct(plate):
    recording, rise, _ = plate
    found = maps.pct(recording, components=4)
    _, values, images = np.linalg.svd(stats.zscore(rise), full_matrices=False)
    assert np.abs(np.sum(flat(found.images) * images[:4], axis=1)).min() > 0.999
    np.testing.assert_allclose(found.explained, values[:4] ** 2 / rise.size, rtol=0.01)


def test_dac(plate):
    recording, rise, ages = plate
    found = maps.dac(recording, times=ages[[20, 50]], reference_time=ages[2])
    expected = rise[[20, 50]] - np.sqrt(ages[2] / ages[[20, 50], None]) * rise[2]
    np.testing.assert_allclose(flat(found.images), expected, atol=1e-4)


def test_moments(plate):
    recording, rise, _ = plate
    found = maps.moments(recording)
    np.testing.assert_allclose(flat(found.skewness), stats.skew(rise), rtol=1e-3)
    np.testing.assert_allclose(flat(found.kurtosis), stats.kurtosis(rise, fisher=False), rtol=1e-3)


def test_bins_give_nearly_the_same_maps(plate):
    recording = plate[0]
    decay = prepare(recording)
    for get, within in (
        (lambda source: maps.r2(source).slope, 0.002),
        (lambda source: maps.r2(source).r2, 0.003),
        (lambda source: maps.tsr(source).first_derivative(2.0), 0.01),
        (lambda source: maps.ppt(source, 1).phase, 0.01),
        (lambda source: maps.pct(source, 2).images[1], 0.003),
        (lambda source: maps.moments(source).skewness, 0.15),
    ):
        np.testing.assert_allclose(get(decay), get(recording), atol=within)


@given(st.integers(0, 1000))
def test_uneven_times(film, seed):
    even = np.arange(600) / 50
    kept = np.r_[np.ones(80, bool), np.random.default_rng(seed).random(519) > 0.4, True]
    whole, some = (Recording.from_array(*film(times=t, noise=0)[:1], times=t) for t in (even, even[kept]))
    np.testing.assert_allclose(maps.r2(some).slope, -0.5, atol=0.003)
    np.testing.assert_allclose(maps.ppt(some, 2).phase, maps.ppt(whole, 2).phase, atol=0.02)


def test_lock_in_removes_the_drift():
    times, rng = np.arange(500) / 25, np.random.default_rng(0)
    amplitude, phase = rng.uniform(0.8, 1.2, (16, 16)), rng.uniform(-1.0, -0.5, (16, 16))
    t = times[:, None, None]
    frames = 20 + 2 * np.sqrt(t) + amplitude * np.cos(2 * np.pi * 0.31 * t + phase)
    given_, found = (maps.lock_in(Recording.from_array(frames, fps=25), hz) for hz in (0.31, None))
    np.testing.assert_allclose(given_.amplitude, amplitude, atol=2e-3)
    np.testing.assert_allclose(given_.phase, phase, atol=2e-3)
    assert found.frequency == pytest.approx(0.31, rel=0.002)


def test_impossible_settings_are_refused(plate):
    for call in (lambda r: maps.tsr(r, 0), lambda r: maps.ppt(r, 5000), lambda r: maps.pct(r, 0), maps.lock_in):
        with pytest.raises(InputError):
            call(plate[0])


def test_a_look_at_lock_in_shows_its_amplitude():
    swing = np.linspace(1, 2, 16) * np.sin(np.arange(400) / 10)[:, None, None] * np.ones((16, 1))
    amplitude, _ = look_at(Recording.from_array(20 + swing, fps=25)).series
    np.testing.assert_allclose(amplitude.image(0)[0], np.linspace(1, 2, 16), rtol=0.01)
