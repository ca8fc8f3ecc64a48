"""Regressors that scikit-learn lacks, or that need more care than its own take."""

from typing import Any, Self

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from sklearn.metrics import euclidean_distances
from sklearn.utils.validation import validate_data

from heatlens.learn.estimators.base import checked
from heatlens.learn.estimators.neighbours import neighbours_of
from heatlens.learn.threads import by_blocks

BLOCK_CELLS = 2**18  # a block's working arrays stay in the cache
TUNING_SAMPLES = 300  # three kernel settings need no more, and each step of their search costs the cube of this
_MATERN = {1.5: (1, 1), 2.5: (1 / 3, 1, 1)}  # by smoothness, the polynomial in r that multiplies exp(-r)


class EachTarget(RegressorMixin, BaseEstimator):
    """One copy of a regressor for each column of the targets, which are first standardised if `standardise`."""

    def __init__(self, estimator: Any, standardise: bool = True):
        self.estimator = estimator
        self.standardise = standardise

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Fit to (samples, targets)."""
        self.n_features_in_, spread = X.shape[1], y.std(axis=0)
        self.centre_ = y.mean(axis=0) * self.standardise
        self.scale_ = np.where(self.standardise & (spread > 0), spread, 1.0)
        self.estimators_ = [clone(self.estimator).fit(X, column) for column in ((y - self.centre_) / self.scale_).T]
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return (samples, targets)."""
        return np.column_stack([each.predict(X) for each in self.estimators_]) * self.scale_ + self.centre_

    def deviation(self, X: np.ndarray) -> np.ndarray:
        """Return the standard deviation of each prediction, for regressors that give one."""
        return np.column_stack([each.predict(X, return_std=True)[1] for each in self.estimators_]) * self.scale_


class LocallyWeighted(RegressorMixin, BaseEstimator):
    """For each query, a straight fit to its neighbours, the nearer counting more (Cleveland's tricube weights).

    Parameters
    ----------
    k : int
        The number of neighbours.
    alpha : float
        The ridge penalty on the local slopes, with distances in units of the neighbourhood's radius.
    """

    def __init__(self, k: int = 30, alpha: float = 1e-3):
        self.k = k
        self.alpha = alpha

    def fit(self, X: Any, y: Any) -> Self:
        """Remember the samples."""
        self.points_, targets = validate_data(self, X, y, dtype=float, y_numeric=True)
        if self.k < 1 or self.alpha < 0:
            raise ValueError("k must be at least 1, and alpha 0 or more")
        self.targets_ = targets.astype(float)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return the value of each query's own fit."""
        X = checked(self, X)
        k, width = min(self.k, len(self.points_)), X.shape[1] + 1
        all_distances, all_indices = neighbours_of(X, self.points_, k)
        penalty = np.diag([0.0] + [max(self.alpha, 1e-10)] * X.shape[1])

        def fit_each(rows: np.ndarray) -> np.ndarray:
            queries, distances, indices = X[rows], all_distances[rows], all_indices[rows]
            radius = np.maximum(distances[:, -1:] * (1 + 1 / k), 1e-100)  # the farthest neighbour still counts
            design = np.ones((len(queries), k, width))
            design[:, :, 1:] = (self.points_[indices] - queries[:, None]) / radius[:, None]
            weighted = design.transpose(0, 2, 1) * ((1 - (distances / radius) ** 3) ** 3)[:, None]
            return np.linalg.solve(weighted @ design + penalty, weighted @ self.targets_[indices][..., None])[:, 0, 0]

        return by_blocks(fit_each, np.arange(len(X)), BLOCK_CELLS // (width * max(width, k)) + 1)


class GaussianProcess(RegressorMixin, BaseEstimator):
    """A Gaussian process whose amplitude, length and noise are those of greatest evidence on a part of the samples.

    Unlike scikit-learn's, it stores no matrix of all pairs, so that its model file stays small.

    Parameters
    ----------
    smoothness : float
        The order of the Matérn kernel: 0.5, 1.5, 2.5, or inf for the Gaussian kernel.
    """

    def __init__(self, smoothness: float = 2.5, random_state: int | None = None):
        self.smoothness = smoothness
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Tune the kernel, and solve for the weights."""
        X, y = validate_data(self, X, y, dtype=float, y_numeric=True)
        rows = np.random.default_rng(self.random_state).permutation(len(X))[:TUNING_SAMPLES]
        start = ConstantKernel() * Matern(np.sqrt(X.shape[1]), nu=self.smoothness) + WhiteKernel(0.1, (1e-6, 1e5))
        tuned = GaussianProcessRegressor(start).fit(X[rows], y[rows]).kernel_
        self.amplitude_, self.length_, self.noise_ = np.exp(tuned.theta)
        self.points_ = X
        self.weights_ = cho_solve((self._factor(), True), y.astype(float))
        return self

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Return the posterior mean and, if asked, the standard deviation of a new measurement."""
        X = checked(self, X)
        rows = max(BLOCK_CELLS // len(self.points_), 256)
        mean = by_blocks(lambda block: self._covariance(block) @ self.weights_, X, rows)
        if not return_std:
            return mean
        factor = self._factor()

        def explained(block: np.ndarray) -> np.ndarray:
            return (solve_triangular(factor, self._covariance(block).T, lower=True, check_finite=False) ** 2).sum(
                axis=0
            )

        return mean, np.sqrt((self.amplitude_ - by_blocks(explained, X, rows)).clip(0) + self.noise_)

    def _covariance(self, X: np.ndarray) -> np.ndarray:
        if self.smoothness not in _MATERN:
            return self.amplitude_ * Matern(self.length_, nu=self.smoothness)(X, self.points_)
        apart = euclidean_distances(X, self.points_)  # one matrix product, where Matern takes each pair in turn
        apart *= np.sqrt(2 * self.smoothness) / self.length_
        covariance = np.polyval(self.amplitude_ * np.array(_MATERN[self.smoothness]), apart)
        return np.multiply(covariance, np.exp(np.negative(apart, out=apart), out=apart), out=covariance)

    def _factor(self) -> np.ndarray:
        covariance = self._covariance(self.points_)
        np.fill_diagonal(covariance, self.amplitude_ + self.noise_)
        return cholesky(covariance.T, lower=True, overwrite_a=True, check_finite=False)
