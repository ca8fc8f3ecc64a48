"""Fit the curve, and withhold whatever the trials cannot support."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from heatlens.pod.likelihood import ONE_SIDED_95, Model, probability
from heatlens.pod.scales import Axis
from heatlens.pod.signals import measured, signal_model
from heatlens.report.pod.result import Curve, FalseCalls, PodResult, Study

LEAST = {"signal": 8, "logit": 20, "probit": 20}  # flaws; with fewer, no check of the model could fail
ADVISED = {"signal": 40, "logit": 60, "probit": 60}
LEAST_MEASURED = 5  # signals that are not censored
REACH = 0.3  # of the range of sizes tested: a figure further outside it than this is a guess
MISFIT = 0.01  # the chance of calling a right model wrong, in each check
CURVE_POINTS = 60


def fitted(study: Study) -> Study:
    """Return the study with its curve and figures, or with the reason why it has none."""
    if obstacle := _obstacle(study):
        return _refused(study, obstacle)
    axis = Axis.spanning(study.trials.size, study.size_scale)
    x, signal_axis = axis.to_model(study.trials.size), None
    if study.model == "signal":
        model, signal_axis = signal_model(study, x)
        study = replace(study, signal_scale=signal_axis.scale)
        if model.theta[2] > 1e5:
            return _refused(study, "the signals lie exactly on a line, with no scatter to give a probability")
    else:
        model = Model(x, study.trials.hit.astype(float), "logit" if study.model == "logit" else "probit")
    if model.theta[1] <= 0 or model.gain_from(1) < ONE_SIDED_95**2:
        return _refused(study, "larger flaws are not clearly found more often than smaller ones")

    low, high = x.min() - REACH * np.ptp(x), x.max() + REACH * np.ptp(x)
    low = max(low, float(axis.to_model(0)))
    places = {"a50": model.size_at(0.5), "a90": model.size_at(0.9), "a90_95": model.size_bound(0.9, high)}
    kept = {name: at for name, at in places.items() if at is not None and low < at < high}
    reasons = []
    if "a90_95" not in kept:
        which = "smaller" if places["a90_95"] is not None else "more and larger"
        reasons.append(f"These data cannot support a90/95: it lies far outside the sizes tested. Test {which} flaws.")
    elif contradiction := _contradiction(study, x >= kept["a90_95"]):
        reasons.append(contradiction)
        kept = {}
    figures: dict[str, Any] = {name: float(axis.to_table(at)) for name, at in kept.items()}
    return replace(
        study,
        **figures,
        parameters=_parameters(model, axis, signal_axis),
        curve=_curve(model, axis, signal_axis, [x.min(), x.max(), *kept.values()]),
        reasons=tuple(reasons),
        warnings=(*study.warnings, *_doubts(study, model, kept)),
    )


def false_calls(called: np.ndarray) -> FalseCalls | None:
    """Return the rate of calls at sites with no flaw, with its Clopper-Pearson bound."""
    calls, sites = int(called.sum()), len(called)
    if not sites:
        return None
    bound = 1.0 if calls == sites else float(special.betaincinv(calls + 1, sites - calls, 0.95))
    return FalseCalls(calls, sites, calls / sites, bound)


def _refused(study: Study, obstacle: str) -> Study:
    return replace(study, reasons=(f"These data cannot support a curve: {obstacle}.",))


def _obstacle(study: PodResult) -> str | None:
    size, hit = study.trials.size, study.trials.hit
    if len(size) < LEAST[study.model]:
        return f"there are {len(size)} flaws, and {LEAST[study.model]} are needed; {ADVISED[study.model]} are advised"
    if len(np.unique(size)) < 3:
        return "the flaws are of fewer than three sizes"
    if study.model == "signal":
        exact = measured(study)
        if exact.sum() < LEAST_MEASURED or not np.ptp(size[exact]):
            return "too few signals, or sizes, lie between the floor and saturation"
        return None
    if hit.all() or not hit.any():
        return "every flaw was found; test smaller ones" if hit.all() else "no flaw was found; test larger ones"
    if size[hit].max() <= size[~hit].min():
        return "the small flaws were found and the large ones missed; is a hit written as 1?"
    if size[~hit].max() <= size[hit].min():
        return (
            f"hits and misses do not overlap in size, so its slope is unknown; the largest miss is "
            f"{size[~hit].max():.4g} and the smallest hit {size[hit].min():.4g}, so test more flaws near those"
        )
    return None


def _contradiction(study: PodResult, above: np.ndarray) -> str | None:
    """Check the claim itself, with no model: that nine in ten of the flaws above a90/95 are found."""
    count, found = int(above.sum()), int(study.trials.hit[above].sum())
    if not count or special.bdtr(found, count, 0.9) >= 0.05:
        return None
    return (
        f"These data cannot support the fitted curve: of the {count} flaws above its a90/95, only {found} were found. "
        "Something other than size, such as depth, decides what is missed."
    )


def _doubts(study: PodResult, model: Model, kept: dict[str, float]) -> Iterator[str]:
    x, hit = model.x, study.trials.hit
    if len(x) < ADVISED[study.model]:
        yield f"There are only {len(x)} flaws; {ADVISED[study.model]} or more are advised."
    if outside := [name.replace("_", "/") for name, at in kept.items() if not x.min() <= at <= x.max()]:
        yield f"Outside the sizes tested, and so resting on the model alone: {', '.join(outside)}."
    if special.chdtrc(1, max(model.gain_from(2), 0)) < MISFIT:
        yield "The data bend away from the model, so its figures may be off. Look at the plot, and try the other scale."
    level = model.theta[0] + model.theta[1] * x
    above = x >= kept.get("a90_95", np.inf)
    misses, expected = int((~hit[above]).sum()), probability(model.link, -level[above]).sum()
    if misses and special.pdtrc(misses - 1, expected) < MISFIT:
        yield f"More flaws above a90/95 were missed than the curve allows: {misses}, up to {study.largest_miss:.3g}."
    if model.window and (exact := model.observed.exact).all():
        squares = (model.observed.rows[exact] @ model.theta) ** 2
        if special.chdtrc(1, len(x) * np.corrcoef(x, squares)[0, 1] ** 2) < MISFIT:
            yield "The signals' scatter changes with size, which the model does not allow for. Its figures may be off."


def _parameters(model: Model, axis: Axis, signal_axis: Axis | None) -> dict[str, float]:
    mu, sigma = axis.origin + axis.unit * model.size_at(0.5), float(axis.unit / model.theta[1])
    if signal_axis is None:
        return {"mu": mu, "sigma": sigma}
    scatter = float(signal_axis.unit / model.theta[2])
    line = {"intercept": signal_axis.origin - mu * scatter / sigma, "slope": scatter / sigma, "scatter": scatter}
    return {"mu": mu, "sigma": sigma} | line


def _curve(model: Model, axis: Axis, signal_axis: Axis | None, shown: list[float]) -> Curve:
    """Points are evenly spread over what is `shown`, with as many again where the curve climbs."""
    climb = np.linspace(model.size_at(0.005), model.size_at(0.999), CURVE_POINTS // 2).clip(min(shown), max(shown))
    x = np.unique([*np.linspace(min(shown), max(shown), CURVE_POINTS // 2), *climb, *shown])
    level, signal = model.theta[0] + model.theta[1] * x, None
    if signal_axis:
        signal = signal_axis.to_table((level + ONE_SIDED_95 * np.array([[-1], [0], [1]])) / model.theta[2])
    bounds = np.array([model.share_bound(at) for at in x])
    return Curve(axis.to_table(x), probability(model.link, level), bounds, signal)
