"""Tell when input is unlike the training data, from a summary that holds none of its samples."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.extmath import randomized_svd

from heatlens.learn.samples import Feature

TAIL = 0.002  # so that a few wild training samples do not make everything familiar
RANGE_ALLOWANCE = 0.5  # of the training range, on each side
DISTANCE_ALLOWANCE = 2.0  # times the squared distance of the farthest training samples
MOST_AXES = 40
MIN_VARIANCE = 0.01  # of a standardised feature: thinner directions hold rounding and noise


class Familiar(BaseEstimator):
    """The range of each feature, and the Mahalanobis distance within which their combinations lay."""

    def fit(self, x: np.ndarray) -> Self:
        """Summarise a feature matrix, which may have gaps."""
        missing = ~np.isfinite(x)
        self.had_gaps_ = missing.any(axis=0)
        x = np.where(missing, np.where(missing.all(axis=0), 0, np.nan), x)
        low, self.centre_, high = np.nanquantile(x, [TAIL, 0.5, 1 - TAIL], axis=0)
        self.spread_ = np.where(np.nanstd(x, axis=0) > 0, np.nanstd(x, axis=0), 1)
        allowance = RANGE_ALLOWANCE * np.maximum(high - low, self.spread_)
        self.low_, self.high_ = low - allowance, high + allowance
        count = max(1, min(MOST_AXES, x.shape[1], len(x) // 10))  # few samples cannot fix many axes
        scaled = self._scaled(x)
        _, strengths, self.axes_ = randomized_svd(scaled, count, random_state=0)
        self.variances_ = np.maximum(strengths**2 / len(x), MIN_VARIANCE)
        left = (scaled**2).sum() / len(x) - (strengths**2).sum() / len(x)
        self.rest_ = max(left / max(x.shape[1] - count, 1), MIN_VARIANCE)
        self.limit_ = DISTANCE_ALLOWANCE * max(float(np.quantile(self._distances(x), 1 - TAIL)), 9.0)
        return self

    def unlike(self, x: np.ndarray) -> np.ndarray:
        """Return which samples are unlike the training data."""
        return self._odd_cells(x).any(axis=1) | ((self._distances(x) > self.limit_) & np.isfinite(x).all(axis=1))

    def reasons(self, x: np.ndarray, features: Sequence[Feature]) -> list[str]:
        """Return, for each sample, why it is unlike the training data, or ``""``."""
        reasons, odd = [""] * len(x), self._odd_cells(x)
        for row in np.flatnonzero(self.unlike(x)):
            columns = np.flatnonzero(odd[row])
            if not len(columns):
                reasons[row] = "an unusual combination of values"
                continue
            feature, more = features[columns[0]], f" (and {len(columns) - 1} more)" * (len(columns) > 1)
            fault = "has a new value" if feature.categories else "is far outside the training range"
            reasons[row] = f"{feature.name} {'is missing' if np.isnan(x[row, columns[0]]) else fault}{more}"
        return reasons

    def _odd_cells(self, x: np.ndarray) -> np.ndarray:
        gaps = np.isnan(x)
        return (x < self.low_) | (x > self.high_) | (gaps & (~self.had_gaps_ | gaps.all(axis=1, keepdims=True)))

    def _scaled(self, x: np.ndarray) -> np.ndarray:
        return np.where(np.isfinite(x), (x - self.centre_) / self.spread_, 0)

    def _distances(self, x: np.ndarray) -> np.ndarray:
        scaled = self._scaled(x)
        along = (scaled @ self.axes_.T) ** 2
        return along @ (1 / self.variances_) + ((scaled**2).sum(axis=1) - along.sum(axis=1)) / self.rest_
