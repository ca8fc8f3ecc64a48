import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.pipeline import make_union
from sklearn.utils.estimator_checks import check_estimator

from heatlens import InputError, Recording
from heatlens.features import decays

KINDS = (
    decays.LogCurve,
    decays.LogLogLine,
    decays.SignalReconstruction,
    decays.ExponentialFit,
    decays.Phases,
    decays.PrincipalComponents,
)
TIMES = np.arange(1, 601) / 10


def slab(times, crossing_s):
    """The series solution for a flash on an insulated slab, whose thickness² over diffusivity is `crossing_s`."""
    images = np.exp(-np.outer(np.arange(1, 30) ** 2, crossing_s / times)).sum(axis=0)
    return (1 + 2 * images) / np.sqrt(times)


@pytest.mark.parametrize("kind", KINDS)
def test_scikit_learn_contract(kind):
    assert len(check_estimator(kind(), on_skip=None)) > 30


@given(st.floats(-1, -0.2))
def test_a_power_law_has_its_own_slope_and_r2_of_one(power):
    slope, r2 = decays.LogLogLine(TIMES, (1, 50)).fit_transform(TIMES[None] ** power)[0]
    assert (slope, r2) == pytest.approx((power, 1), abs=2e-3)


@given(st.floats(0.005, 0.04))
def test_an_exponential_has_its_own_rate(rate):
    found, misfit = decays.ExponentialFit(TIMES).fit_transform(np.exp(-rate * TIMES)[None])[0]
    assert found == pytest.approx(rate, rel=0.02) and misfit < 0.005


def test_the_second_derivative_peaks_at_the_crossing_time_over_pi():
    tsr = decays.SignalReconstruction(TIMES, (0.5, 60), degree=10)
    found = dict(zip(tsr.get_feature_names_out(), tsr.fit_transform(slab(TIMES, 20)[None])[0], strict=True))
    assert np.exp(found["second derivative's log peak age"]) == pytest.approx(20 / np.pi, rel=0.12)
    assert found["second derivative's peak"] == pytest.approx(0.47, abs=0.03)


def test_phases_are_those_of_the_fourier_transform():
    times = 1 + np.arange(5000) / 100
    expected = np.angle(np.fft.rfft(slab(times, 30))[1:4])
    assert decays.Phases(times).fit_transform(slab(times, 30)[None])[0] == pytest.approx(expected, abs=0.02)


def test_components_are_those_of_scikit_learn():
    rise = np.array([slab(TIMES, crossing) for crossing in np.geomspace(2, 200, 30)])
    expected = PCA(2).fit_transform(decays.LogCurve(TIMES).fit_transform(rise))
    assert np.abs(decays.PrincipalComponents(TIMES, count=2).fit_transform(rise)) == pytest.approx(np.abs(expected))


@pytest.mark.parametrize("kind", KINDS)
@given(fps=st.floats(5, 60), length_s=st.floats(40, 200), energy=st.floats(0.1, 100))
def test_features_carry_over_to_another_rate_length_and_energy(kind, fps, length_s, energy):
    def rise(times):
        return np.array([slab(times, crossing) for crossing in (8, 25, 70)])

    transformer, times = kind(TIMES, (0.4, 40)).fit(rise(TIMES)), np.arange(0.5 / fps, length_s, 1 / fps)
    before = transformer.transform(rise(TIMES))
    assert transformer.set_params(times=times).transform(energy * rise(times)) == pytest.approx(before, abs=0.01)


def test_recordings_go_through_a_union_pixel_by_pixel(film):
    frames, times = film()
    union = make_union(decays.LogLogLine(), decays.Phases()).fit(Recording.from_array(frames, times=times))
    frames, times = film(count=300, fps=20, shape=(20, 30))
    features = union.transform(Recording.from_array(frames, times=times))
    assert features.shape == (600, 5) and features[:, 0] == pytest.approx(-0.5, abs=0.02)


@pytest.mark.parametrize("settings", [{"times": TIMES[::-1]}, {"times": TIMES[1:]}, {"span": (5, 1)}, {"degree": 1}])
def test_wrong_settings_are_refused(settings):
    with pytest.raises(InputError):
        decays.SignalReconstruction(**settings).fit_transform(slab(TIMES, 20)[None])
