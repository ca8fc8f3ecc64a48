"""Regressors that scikit-learn lacks, or that need more care than its own take."""

from typing import Any, Self

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.validation import validate_data

from heatlens.learn.estimators.base import checked
from heatlens.learn.threads import by_blocks

BLOCK_CELLS = 2**22  # 32 MB of working memory a thread
TUNING_SAMPLES = 300  # three kernel settings need no more, and each step of their search costs the cube of this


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
        search = NearestNeighbors(n_neighbors=k).fit(self.points_)
        penalty = np.diag([0.0] + [max(self.alpha, 1e-10)] * X.shape[1])

        def fit_each(queries: np.ndarray) -> np.ndarray:
            distances, indices = search.kneighbors(queries)
            radius = np.maximum(distances[:, -1:] * (1 + 1 / k), 1e-100)  # the farthest neighbour still counts
            design = np.ones((len(queries), k, width))
            design[:, :, 1:] = (self.points_[indices] - queries[:, None]) / radius[:, None]
            weighted = design.transpose(0, 2, 1) * ((1 - (distances / radius) ** 3) ** 3)[:, None]
            return np.linalg.solve(weighted @ design + penalty, weighted @ self.targets_[indices][..., None])[:, 0, 0]

        return by_blocks(fit_each, X, BLOCK_CELLS // (width * max(width, k)) + 1)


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
        rows = BLOCK_CELLS // len(self.points_) + 1
        mean = by_blocks(lambda block: self._covariance(block) @ self.weights_, X, rows)
        if not return_std:
            return mean
        factor = self._factor()

        def explained(block: np.ndarray) -> np.ndarray:
            return (solve_triangular(factor, self._covariance(block).T, lower=True) ** 2).sum(axis=0)

        return mean, np.sqrt((self.amplitude_ - by_blocks(explained, X, rows)).clip(0) + self.noise_)

    def _covariance(self, X: np.ndarray | None) -> np.ndarray:
        kernel = Matern(self.length_, nu=self.smoothness)
        return self.amplitude_ * (kernel(self.points_) if X is None else kernel(X, self.points_))

    def _factor(self) -> np.ndarray:
        return cholesky(self._covariance(None) + self.noise_ * np.eye(len(self.points_)), lower=True)
