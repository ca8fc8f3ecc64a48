"""One likelihood for both kinds of data, with its maximum and its likelihood-ratio bounds.

With x the size and F the link, the probability of detection is F(θ₀ + θ₁·x). A signal y, measured from the decision
threshold, is normal with mean (θ₀ + θ₁·x)/θ₂ and standard deviation 1/θ₂. In these terms each observation depends on
one linear form of θ and the likelihood is concave, so Newton's method finds the one maximum.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Literal

import numpy as np
from scipy import optimize, special

Link = Literal["logit", "probit"]

ONE_SIDED_95 = float(special.ndtri(0.95))
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(24)
_TAIL = 6.0  # standard deviations, past which a signal has no weight
_SURE_SLOPE = 0.05  # with a smaller relative error, as from a thousand flaws, Wald's curve is as good and far quicker
_MOST_POSSIBLE = 300
_NEAR = 0.1  # below this root of the likelihood ratio, its correction is zero over zero


def probability(link: Link, level: np.ndarray) -> np.ndarray:
    """Return F of `level`."""
    return special.expit(level) if link == "logit" else special.ndtr(level)


def level_of(link: Link, share: float) -> float:
    """Undo `probability`."""
    return float(special.logit(share) if link == "logit" else special.ndtri(share))


@dataclass(frozen=True, eq=False)
class Observations:
    """Each row, times θ, is a signal's standard residual where `exact`, and elsewhere the level of its outcome."""

    rows: np.ndarray
    exact: np.ndarray
    link: Link

    def terms(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each row's log likelihood and gradient, and the observed information of them all."""
        z = self.rows @ theta
        if self.link == "logit":
            logs, slopes = special.log_expit(z), special.expit(-z)
            bends = slopes * (1 - slopes)
        else:
            logs = special.log_ndtr(z)
            slopes = np.sqrt(2 / np.pi) / special.erfcx(-z / np.sqrt(2))
            bends = slopes * (slopes + z)
        scores = np.where(self.exact, -z, slopes)[:, None] * self.rows
        information = (self.rows.T * np.where(self.exact, 1, bends)) @ self.rows
        if self.exact.any():
            logs = np.where(self.exact, (np.log(theta[-1]) if theta[-1] > 0 else -np.inf) - z**2 / 2, logs)
            scores[self.exact, -1] += 1 / theta[-1]
            information[-1, -1] += self.exact.sum() / theta[-1] ** 2
        return logs, scores, information

    def maximum(self, start: np.ndarray, held: int = 0) -> np.ndarray:
        """Return the most likely θ whose first `held` values are those of `start`."""
        theta, (logs, scores, information) = start, self.terms(start)
        for _ in range(200):
            gradient, step = scores.sum(axis=0), np.zeros(len(theta))
            step[held:] = np.linalg.lstsq(information[held:, held:], gradient[held:])[0]
            if gradient @ step < 1e-11:
                break
            while (trial := self.terms(theta + step))[0].sum() < logs.sum():
                step /= 2
            theta, (logs, scores, information) = theta + step, trial
        return theta

    def about(self, x: float) -> "Observations":
        """Return the same with sizes counted from `x`, so that θ₀ is the level there."""
        rows = self.rows.copy()
        rows[:, 1] -= x * rows[:, 0]
        return replace(self, rows=rows)


@dataclass(frozen=True, eq=False)
class Model:
    """Flaws of sizes `x` and their outcomes `y`: hits, or signals that are censored at the two ends of `window`."""

    x: np.ndarray
    y: np.ndarray
    link: Link
    window: tuple[float, float] | None = None

    @cached_property
    def observed(self) -> Observations:
        return self._observations(self.x, self.y)

    @cached_property
    def theta(self) -> np.ndarray:
        """The estimate of greatest likelihood."""
        return self.observed.maximum(np.array([0.0, 0.0] if self.window is None else [0.0, 0.0, 1.0]))

    @cached_property
    def log_likelihood(self) -> float:
        return float(self.observed.terms(self.theta)[0].sum())

    def size_at(self, share: float) -> float:
        """Return the x at which this share of flaws is found."""
        return float((level_of(self.link, share) - self.theta[0]) / self.theta[1])

    def size_bound(self, share: float, largest: float) -> float | None:
        """Return the least x at which, with 95 % confidence, this share is found; None if it is past `largest`."""
        level, estimate = level_of(self.link, share), self.size_at(share)
        if estimate >= largest or self._root(largest, level) < ONE_SIDED_95:
            return None
        return float(optimize.brentq(lambda x: self._root(x, level) - ONE_SIDED_95, estimate, largest, xtol=1e-7))

    def share_bound(self, x: float) -> float:
        """Return the share of flaws of size `x` that is found, with 95 % confidence."""
        covariance, along = np.linalg.inv(self._information)[:2, :2], np.array([1, x])
        estimate, reach = along @ self.theta[:2], ONE_SIDED_95 * np.sqrt(along @ covariance @ along)  # Wald's bound
        if np.sqrt(covariance[1, 1]) > _SURE_SLOPE * self.theta[1]:
            excess, near = cache(lambda down: self._root(x, estimate - down) - ONE_SIDED_95), 0.0
            while excess(reach) < 0:
                near, reach = reach, 1.5 * reach
            reach = optimize.brentq(excess, near, reach, xtol=1e-4)
        return float(probability(self.link, estimate - reach))

    def gain_from(self, power: int) -> float:
        """Return twice the log likelihood that the term in x to this power adds to those below it."""
        rows, sign = self.observed.rows, self.observed.rows[:, :1]

        def best(degree: int) -> float:
            fuller = replace(self.observed, rows=np.hstack([sign * np.vander(self.x, degree + 1, True), rows[:, 2:]]))
            return float(fuller.terms(fuller.maximum(np.r_[np.zeros(degree + 1), self.theta[2:]]))[0].sum())

        return 2 * (best(power) - best(power - 1))

    def _root(self, x: float, level: float) -> float:
        """How many standard deviations the estimate at `x` lies above `level`.

        This is the signed root of the likelihood ratio, with Skovgaard's correction for small samples.
        """
        observed, best = self.observed.about(x), self.theta.copy()
        best[0] += x * best[1]
        if abs(level - best[0]) < 1e-9:
            return 0.0
        held = observed.maximum(np.r_[level, 0, best[2:]], held=1)
        logs, _, at_held = observed.terms(held)
        root = float(np.sign(best[0] - level) * np.sqrt(max(2 * (self.log_likelihood - logs.sum()), 0)))
        if root < _NEAR:
            return root
        possible, weights = self._possible
        (best_logs, best_scores, _), (held_logs, held_scores, _) = map(possible.about(x).terms, (best, held))
        weighted = best_scores.T * weights
        moved = np.linalg.det(weighted @ np.column_stack([best_logs - held_logs, held_scores[:, 1:]]))
        wald = moved / np.linalg.det(weighted @ best_scores)
        wald *= np.sqrt(np.linalg.det(self._information) / np.linalg.det(at_held[1:, 1:]))
        return root + float(np.log(wald / root)) / root if 0 < wald < np.inf else root

    @cached_property
    def _information(self) -> np.ndarray:
        return self.observed.terms(self.theta)[2]

    @cached_property
    def _possible(self) -> tuple[Observations, np.ndarray]:
        """Every outcome that each flaw could have had, with its probability under the estimate.

        Only ratios of sums over them are used, so in a large study evenly spread flaws can stand for the rest.
        """
        count = min(len(self.x), _MOST_POSSIBLE)
        x = np.sort(self.x)[(2 * np.arange(count) + 1) * len(self.x) // (2 * count)]
        level = (self.theta[0] + self.theta[1] * x)[:, None]
        if self.window is None:
            y, weights = np.tile([0.0, 1.0], (len(level), 1)), probability(self.link, level * [-1, 1])
        else:
            low, high = (np.clip(end * self.theta[2] - level, -_TAIL, _TAIL) for end in self.window)
            z = (low + high) / 2 + (high - low) / 2 * _NODES
            between = (high - low) / 2 * _WEIGHTS * np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
            y = (np.hstack([low - 1, z, high + 1]) + level) / self.theta[2]
            weights = np.hstack([special.ndtr(low), between, special.ndtr(-high)])
        return self._observations(np.repeat(x, y.shape[1]), y.ravel()), weights.ravel()

    def _observations(self, x: np.ndarray, y: np.ndarray) -> Observations:
        if self.window is None:
            return Observations(np.vander(x, 2, True) * (2 * y - 1)[:, None], np.zeros(len(x), bool), self.link)
        low, high = self.window
        rows = np.column_stack([np.vander(x, 2, True), -np.clip(y, low, high)]) * np.where(y <= low, -1, 1)[:, None]
        return Observations(rows, (y > low) & (y < high), self.link)
