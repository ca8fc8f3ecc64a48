import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special, stats
from sklearn.linear_model import LogisticRegression

from heatlens import InputError, fit_pod
from heatlens.pod.likelihood import Model, level_of, probability


def hits(count=120, seed=0, link=special.expit, slope=4):
    rng = np.random.default_rng(seed)
    size = np.geomspace(0.7, 14, count)
    return {"size": size, "hit": (rng.random(count) < link(slope * np.log(size / 3))).astype(int)}


def signals(count=60, seed=7):
    size = np.geomspace(1, 12, count).round(3)
    noise = np.random.RandomState(seed).standard_normal(count)  # its stream never changes
    return {"size": size, "signal": np.exp(0.3 + 1.2 * np.log(size) + 0.4 * noise).round(3)}


def least(cost, start):
    return optimize.minimize(cost, start, method="Nelder-Mead", options={"xatol": 1e-8, "fatol": 1e-10}).x


@pytest.mark.parametrize(("scale", "to", "back"), [("log", np.log, np.exp), ("linear", np.array, float)])
def test_logit_fit_is_that_of_scikit_learn(scale, to, back):
    data = hits()
    other = LogisticRegression(C=1e12, tol=1e-10).fit(to(data["size"])[:, None], data["hit"])
    pod = fit_pod(data, size_scale=scale)
    expected = [back((special.logit(share) - other.intercept_[0]) / other.coef_[0, 0]) for share in (0.5, 0.9)]
    assert [pod.a50, pod.a90] == pytest.approx(expected, rel=1e-4)


def test_probit_bound_meets_the_plain_profile_likelihood_in_a_large_sample():
    data = hits(3000, link=special.ndtr, slope=2)
    x, sign = np.log(data["size"]), 2 * data["hit"] - 1

    def cost(x90, slope):
        return -special.log_ndtr(sign * (special.ndtri(0.9) + slope * (x - x90))).sum()

    best = least(lambda pair: cost(*pair), [1.5, 2])

    def excess(x90):
        return 2 * (optimize.minimize_scalar(lambda slope: cost(x90, slope), (1, 3)).fun - cost(*best)) - 2.7055

    pod = fit_pod(data, link="probit")
    assert pod.a90 == pytest.approx(np.exp(best[0]), rel=1e-5)
    assert pod.a90_95 == pytest.approx(np.exp(optimize.brentq(excess, best[0], 3)), rel=2e-3)
    assert np.interp(pod.a90_95, pod.curve.size, pod.curve.lower_95) == pytest.approx(0.9, abs=1e-3)


@pytest.mark.parametrize("count", [12, 60])
def test_signal_bound_is_the_exact_tolerance_bound(count):
    data = signals(count)
    x, y = np.log(data["size"]), np.log(data["signal"])
    slope, intercept = np.polyfit(x, y, 1)
    scatter = np.sqrt(((y - intercept - slope * x) ** 2).sum() / (count - 2))

    def margin(at):
        lever = np.sqrt(1 / count + (at - x.mean()) ** 2 / x.var() / count)
        factor = lever * stats.nct.ppf(0.95, count - 2, special.ndtri(0.9) / lever)
        return intercept + slope * at - factor * scatter - np.log(5)

    pod = fit_pod(data, threshold=5, signal_scale="log")
    assert pod.a90_95 == pytest.approx(np.exp(optimize.brentq(margin, 0, 4)), rel=0.01 if count < 20 else 0.001)


def test_signal_model_gives_what_digiqual_gave():
    """The numbers are from digiqual 0.28.0, whose scatter divides by n - 2 and whose bound is a bootstrap."""
    pod = fit_pod(signals(), threshold=5)
    assert pod.signal_scale == "log"
    assert [pod.parameters["intercept"], pod.parameters["slope"]] == pytest.approx([0.254883, 1.223212], abs=1e-6)
    assert pod.parameters["scatter"] * np.sqrt(60 / 58) == pytest.approx(0.429225, abs=1e-6)
    assert [pod.a50, pod.a90] == pytest.approx([3.0264, 4.7449], rel=0.01)
    assert 5.2246 < pod.a90_95 < 1.04 * 5.2246


@pytest.mark.parametrize("written", ["clipped", "empty", "zero"])
def test_censored_fit_is_the_maximum_of_the_textbook_likelihood(written):
    data = signals(200)
    x, y, low, high = np.log(data["size"]), np.log(data["signal"]), np.log(3), np.log(15)

    def cost(values):
        normal = stats.norm(values[0] + values[1] * x, values[2])
        return -np.select([y <= low, y >= high], [normal.logcdf(low), normal.logsf(high)], normal.logpdf(y)).sum()

    lost = {"clipped": 3, "empty": np.nan, "zero": 0}[written]
    pod = fit_pod(data | {"signal": np.where(y <= low, lost, data["signal"].clip(max=15))}, threshold=5)
    found = [pod.parameters[name] for name in ("intercept", "slope", "scatter")]
    assert found == pytest.approx(least(cost, [0.3, 1.2, 0.4]), abs=1e-5 if written == "clipped" else 0.02)
    assert (pod.floor, pod.saturation) == (pytest.approx(3, rel=0.02), 15)


def test_a_signal_that_is_linear_in_log_size_is_fitted_so():
    size = np.geomspace(1, 12, 200)
    signal = 3 + 4 * np.log(size) + np.random.default_rng(0).normal(0, 0.8, 200)
    pod = fit_pod({"size": size, "signal": signal}, threshold=7)
    assert pod.signal_scale == "linear"
    assert pod.a90 == pytest.approx(np.exp((4 + 0.8 * special.ndtri(0.9)) / 4), rel=0.05)


@pytest.mark.parametrize("kind", ["logit", "probit", "censored"])
def test_the_bound_covers_95_percent(kind):
    rng, covered, runs = np.random.default_rng(1), 0, 1000
    link, slope = ("logit", 3) if kind == "logit" else ("probit", 1.8)
    for _ in range(runs):
        x = rng.uniform(-1.7, 1.7, 30 if kind == "censored" else 60)
        if kind == "censored":
            model = Model(x, x + rng.normal(size=len(x)) / slope, link, (-0.2, 1.2))
        else:
            model = Model(x, (rng.random(len(x)) < probability(link, slope * x)).astype(float), link)
        covered += model.size_bound(0.9, largest=level_of(link, 0.9) / slope) is None
    assert covered / runs == pytest.approx(0.95, abs=0.018)


@settings(max_examples=8)
@given(seed=st.integers(0, 1000), factor=st.floats(1e-4, 1e4))
def test_figures_follow_the_unit_of_size_and_not_the_order_of_rows(seed, factor):
    data = hits(seed=seed)
    order = np.random.default_rng(seed).permutation(120)
    one, other = fit_pod(data), fit_pod({"size": factor * data["size"][order], "hit": data["hit"][order]})
    assert [other.a50 / factor, other.a90_95 / factor] == pytest.approx([one.a50, one.a90_95], rel=1e-4)
    assert one.a50 < one.a90 < one.a90_95
    assert (one.curve.lower_95 < one.curve.pod).all()


SIZE = np.geomspace(0.7, 14, 120)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (hits(9), "there are 9 flaws"),
        ({"size": SIZE, "hit": SIZE > 0}, "every flaw was found"),
        ({"size": SIZE, "hit": SIZE < 0}, "no flaw was found"),
        ({"size": SIZE, "hit": SIZE > 3}, "do not overlap"),
        ({"size": SIZE, "hit": SIZE < 3}, "large ones missed"),
        ({"size": SIZE, "hit": np.arange(120) % 2}, "not clearly found more often"),
        ({"size": SIZE, "hit": 1 - hits()["hit"]}, "not clearly found more often"),
        ({"size": [2] * 120, "hit": hits()["hit"]}, "fewer than three sizes"),
        (hits(slope=1), "far outside the sizes tested"),
    ],
)
def test_data_that_cannot_support_a_curve_get_no_figure(data, cause):
    pod = fit_pod(data)
    assert (pod.supported, pod.a90, pod.a90_95) == (False, None, None)
    assert cause in pod.reasons[0]


def test_large_flaws_that_are_missed_withdraw_the_claim():
    data = signals(300)
    data["signal"][-40::2] = 4.9
    pod = fit_pod(data, threshold=5)
    assert not pod.supported
    assert "only" in pod.reasons[0]


def test_a_bent_line_and_uneven_scatter_are_pointed_out():
    x = np.linspace(0, 2.5, 200)
    noise = np.random.default_rng(0).normal(size=200)
    for y, doubt in ((x**2 + 0.2 * noise, "bend away"), (2 * x + 0.3 * x * noise, "scatter changes")):
        pod = fit_pod({"size": np.exp(x), "signal": np.exp(y)}, threshold=3, signal_scale="log")
        assert doubt in " ".join(pod.warnings)
    assert not fit_pod(signals(), threshold=5).warnings


def test_rows_of_size_zero_give_the_false_call_rate_and_leave_the_curve_alone():
    data = hits()
    pod = fit_pod({"size": [*data["size"], *[0] * 50], "hit": [*data["hit"], 1, 1, 1, *[0] * 47]})
    assert pod.false_calls.rate == 0.06
    assert pod.false_calls.rate_95 == pytest.approx(stats.binomtest(3, 50, alternative="less").proportion_ci().high)
    assert pod.a90_95 == fit_pod(data).a90_95


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give --threshold"),
        ({"threshold": 5, "floor": 6}, "at least the floor"),
        ({"threshold": -1, "signal_scale": "log"}, "above zero"),
        ({"threshold": 5, "link": "logit"}, "leave one out"),
        ({"threshold": float("nan")}, "finite"),
        ({"threshold": 5, "size": "sise"}, "did you mean 'size'"),
    ],
)
def test_options_that_make_no_sense_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        fit_pod(signals(), **options)
