"""The textbook features of a pixel's decay, as scikit-learn transformers.

Each takes a `Recording`, a `Decay`, or a (pixels, frames) array of rises above cold, and gives a row a pixel. `fit`
fixes a span of ages, and every curve is read on that span and divided by its own level. So a transformer that was
fitted to one recording gives the same features at another frame rate, length and lamp energy.

Examples
--------
>>> times = np.arange(1, 201) / 10
>>> line = LogLogLine(times).fit(rise := 5 / np.sqrt(times)[None])
>>> line.get_feature_names_out().tolist(), line.transform(3 * rise).round(2).tolist()
(['slope', 'R²'], [[-0.5, 1.0]])
"""

from typing import Any, Self

import numpy as np
from numpy.polynomial import legendre
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from heatlens.decay import Decay, prepare
from heatlens.errors import InputError
from heatlens.maps.cooling import FLOOR
from heatlens.recording import Recording

POINTS = 24  # on the span, evenly in log time: a decay has no finer detail
READINGS = 64  # averaged into each point, so that all frames count however many there are
LEAST_COOLING_BINS = 4

Span = tuple[float, float]


class DecayTransformer(TransformerMixin, BaseEstimator):
    """What the decay transformers share.

    Parameters
    ----------
    times : array of shape (frames,), optional
        The ages of an array's columns, from the start of the heating; by default 1, 2, 3... A recording has its own.
    span : (float, float), optional
        The ages to read, in seconds; by default those that `fit` sees. A curve that starts later is continued
        backwards as a thick part's, and one that ends sooner is taken to have settled.

    Attributes
    ----------
    ages_ : array
        The ages at which curves are read.
    """

    def __init__(self, times: Any = None, span: Span | None = None):
        self.times = times
        self.span = span

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fix the span of ages."""
        ages = self._curves(X, reset=True)[1]
        first, last = self.span or (ages[0], ages[-1])
        if not 0 < first < last:
            raise InputError(f"a span runs from an age above zero to a later one, not from {first:g} to {last:g}")
        self.ages_ = np.geomspace(first, last, 2 * POINTS + 1)[1::2]
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return (pixels, features). A recording's pixels come row by row."""
        check_is_fitted(self)
        return self.of_logs(self.logs(X))

    def logs(self, X: Any) -> np.ndarray:
        """Return (pixels, ages): the logarithm of each curve at `ages_`, less that of its early level."""
        rise, ages = self._curves(X, reset=False)
        weights, before = _resampling(ages, self.ages_)
        values = rise @ (weights * before).astype(rise.dtype)
        floor = FLOOR * np.abs(values).max(axis=1, keepdims=True) + np.finfo(rise.dtype).tiny
        logs = np.log(np.maximum(values, floor, out=values), out=values)
        return logs - logs[:, : POINTS // 6].mean(axis=1, keepdims=True)

    def of_logs(self, logs: np.ndarray) -> np.ndarray:
        """Return the features of curves that `logs` has read; transformers with one span can share those."""
        raise NotImplementedError

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the name of each feature."""
        return np.array(self._names(), object)

    def _names(self) -> list[str]:
        raise NotImplementedError

    def _curves(self, X: Any, reset: bool) -> tuple[np.ndarray, np.ndarray]:
        if isinstance(X, Recording | Decay):
            return cooling_curves(X if isinstance(X, Decay) else prepare(X))
        if self.times is None or reset:
            rise = validate_data(self, X, reset=reset, dtype=[np.float64, np.float32], ensure_min_features=1 + reset)
        else:  # `times` may have been set anew, for another camera
            rise = validate_data(BaseEstimator(), X, dtype=[np.float64, np.float32])
        ages = np.arange(1.0, rise.shape[1] + 1) if self.times is None else np.asarray(self.times, float)
        if ages.shape != rise.shape[1:] or not (np.diff(ages, prepend=0) > 0).all():
            raise InputError(f"give a time for each of the {rise.shape[1]} frames, above zero and in rising order")
        return rise, ages

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class LogCurve(DecayTransformer):
    """The curve itself: the logarithm of the rise over its early level, at ages that are even in log time."""

    def of_logs(self, logs: np.ndarray) -> np.ndarray:
        return logs

    def _names(self) -> list[str]:
        return [f"log rise at {age:.3g}" for age in self.ages_]


class LogLogLine(DecayTransformer):
    """The slope of the straight line in log-log, which is -1/2 over thick sound material, and its R²."""

    def of_logs(self, logs: np.ndarray) -> np.ndarray:
        clock = (np.log(self.ages_) - np.log(self.ages_).mean()).astype(logs.dtype)
        slope = logs @ clock / (clock @ clock)
        return np.column_stack([slope, np.minimum(slope**2 * clock.var() / (logs.var(axis=1) + 1e-12), 1)])

    def _names(self) -> list[str]:
        return ["slope", "R²"]


class SignalReconstruction(DecayTransformer):
    """TSR: a polynomial in log-log. Its Legendre coefficients, and the height and log age of each derivative's peak."""

    def __init__(self, times: Any = None, span: Span | None = None, degree: int = 5):
        super().__init__(times, span)
        self.degree = degree

    def of_logs(self, logs: np.ndarray) -> np.ndarray:
        if not 2 <= self.degree <= POINTS // 2:
            raise InputError(f"degree must be from 2 to {POINTS // 2}, not {self.degree}")
        clock, places = np.log(self.ages_).astype(logs.dtype), np.linspace(-1, 1, POINTS)
        terms = logs @ np.linalg.pinv(legendre.legvander(places, self.degree)).T.astype(logs.dtype)
        columns, inner = [terms[:, 1:]], slice(2, -2)  # a polynomial's derivatives run wild at its ends
        for order in (1, 2):
            basis = legendre.legder(np.eye(self.degree + 1), order, scl=2 / float(np.ptp(clock)))
            derivative = terms @ legendre.legval(places[inner], basis).astype(logs.dtype)
            peak = derivative.argmax(axis=1)
            columns += [np.take_along_axis(derivative, peak[:, None], 1), clock[inner][peak, None]]
        return np.hstack(columns)

    def _names(self) -> list[str]:
        peaks = [f"{order} derivative's {what}" for order in ("first", "second") for what in ("peak", "log peak age")]
        return [*(f"TSR coefficient {n}" for n in range(1, self.degree + 1)), *peaks]


class ExponentialFit(DecayTransformer):
    """The rate of the best A·exp(-rate·t), per second, and the root mean square of what it leaves, in log rise."""

    def of_logs(self, logs: np.ndarray) -> np.ndarray:
        weights = (self.ages_ / self.ages_.sum()).astype(logs.dtype)  # as if frames were even in time
        clock = (self.ages_ - weights @ self.ages_).astype(logs.dtype)
        slope = logs @ (weights * clock) / (weights @ clock**2)
        left = logs - (logs @ weights)[:, None] - slope[:, None] * clock
        return np.column_stack([-slope, np.sqrt(left**2 @ weights)])

    def _names(self) -> list[str]:
        return ["exponential rate", "exponential misfit"]


class Phases(DecayTransformer):
    """Pulsed phase, in radians, at the first `count` frequencies of which the span holds whole cycles."""

    def __init__(self, times: Any = None, span: Span | None = None, count: int = 3):
        super().__init__(times, span)
        self.count = count

    def of_logs(self, logs: np.ndarray) -> np.ndarray:
        half_step = np.sqrt(self.ages_[1] / self.ages_[0])
        start, end = self.ages_[0] / half_step, self.ages_[-1] * half_step
        times = np.linspace(start, end, 4096, endpoint=False)
        waves = np.exp(-2j * np.pi * np.outer((times - start) / (end - start), np.arange(1, self.count + 1)))
        weights, rise = _between(np.log(self.ages_), np.log(times)) @ waves, np.exp(logs)
        return np.arctan2(rise @ weights.imag.astype(logs.dtype), rise @ weights.real.astype(logs.dtype))

    def _names(self) -> list[str]:
        return [f"phase {n}" for n in range(1, self.count + 1)]


class PrincipalComponents(DecayTransformer):
    """The first `count` principal components of the log curves. They are those of the curves that `fit` saw."""

    def __init__(self, times: Any = None, span: Span | None = None, count: int = 4):
        super().__init__(times, span)
        self.count = count

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fix the span of ages, and find the components."""
        if not 1 <= self.count <= POINTS:
            raise InputError(f"count must be from 1 to {POINTS}, not {self.count}")
        X = prepare(X) if isinstance(X, Recording) else X
        logs = super().fit(X).logs(X)
        self.mean_ = logs.mean(axis=0, dtype=float)
        axes = np.linalg.eigh((logs - self.mean_).T @ (logs - self.mean_))[1][:, ::-1][:, : self.count]
        self.components_ = (axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(self.count)])).T
        return self

    def of_logs(self, logs: np.ndarray) -> np.ndarray:
        return ((logs - self.mean_) @ self.components_.T).astype(logs.dtype)

    def _names(self) -> list[str]:
        return [f"principal component {n}" for n in range(1, self.count + 1)]


def cooling_curves(decay: Decay) -> tuple[np.ndarray, np.ndarray]:
    """Return the (pixels, bins) rise and its ages: after the lamp went off or, if it never did, throughout."""
    cooling = np.count_nonzero(decay.ages > decay.timeline.heating.duration)
    used = slice(-cooling if cooling >= LEAST_COOLING_BINS else 0, None)
    return decay.rise[used].reshape(len(decay.ages[used]), -1).T, decay.ages[used]


def _resampling(ages: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the (ages, wanted) weights on rise·√t, which changes slowly, and the factors to and from that."""
    step = np.log(wanted[1] / wanted[0])
    places = (np.log(wanted)[:, None] + step * ((np.arange(READINGS) + 0.5) / READINGS - 0.5)).ravel()
    settled = np.exp(np.maximum(places - np.log(ages[-1]), 0) / 2)
    weights = (_between(np.log(ages), places) * settled).reshape(len(ages), len(wanted), READINGS).mean(axis=2)
    return weights, np.sqrt(ages[:, None] / wanted)


def _between(knots: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Return the (knots, places) matrix that interpolates on straight lines, and holds the ends."""
    position = np.interp(places, knots, np.arange(len(knots)))
    return np.maximum(1 - np.abs(position - np.arange(len(knots))[:, None]), 0)
