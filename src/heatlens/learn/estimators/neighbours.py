"""k nearest neighbours, with feature weights and a fast search for whole frames."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.validation import validate_data

from heatlens.learn.estimators.base import Classifier, checked, require_one_of
from heatlens.learn.folds import blocks
from heatlens.learn.threads import by_blocks

_POWERS = {"euclidean": 2, "standardised": 2, "mahalanobis": 2, "manhattan": 1, "chebyshev": np.inf}
COMPILED_FROM_PAIRS = 2e8  # below this, loading the compiled search takes longer than it saves
TREE_UP_TO_FEATURES = 6  # in so few dimensions a k-d tree beats any search of all pairs
QUERY_TILE, POINT_TILE = 128, 1024  # a tile of distances fits in a core's cache
SINGLE_PRECISION = 1e-4  # a squared distance this small beside the squared length has too few good digits
WEIGHING_SAMPLES = 400  # learning weights compares all pairs, many times


class _Neighbours(BaseEstimator):
    """The k nearest training samples decide.

    Parameters
    ----------
    k : int
        The number of neighbours.
    distance : {"euclidean", "standardised", "mahalanobis", "manhattan", "minkowski", "chebyshev"}
        How nearness is measured; `p` is Minkowski's power.
    weights : {"uniform", "distance"}
        Whether nearer neighbours count for more.
    feature_weights : sequence of float or "learn", optional
        A factor on each feature, given or found by cross-validation.
    """

    def __init__(
        self,
        k: int = 5,
        distance: str = "euclidean",
        p: float = 3,
        weights: str = "uniform",
        feature_weights: Sequence[float] | str | None = None,
    ):
        self.k = k
        self.distance = distance
        self.p = p
        self.weights = weights
        self.feature_weights = feature_weights

    def _remember(self, X: np.ndarray, answers: np.ndarray, strata: np.ndarray) -> Self:
        require_one_of("distance", self.distance, (*_POWERS, "minkowski"))
        require_one_of("weights", self.weights, ("uniform", "distance"))
        if not isinstance(self.k, int | np.integer) or self.k < 1 or self.p < 1:
            raise ValueError("k must be a whole number, and k and p at least 1")
        self.centre_, self.whitener_, self.factors_ = X.mean(axis=0), None, np.ones(X.shape[1])
        spread = np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
        if self.distance == "standardised":
            self.factors_ /= spread
        elif self.distance == "mahalanobis":
            scaled = (X - self.centre_) / spread
            variances, axes = np.linalg.eigh(scaled.T @ scaled / len(X))
            self.whitener_ = axes / np.sqrt(np.maximum(variances, 1e-9)) @ axes.T / spread[:, None]
        if isinstance(self.feature_weights, str):
            require_one_of("feature_weights", self.feature_weights, ("learn",))
            self.feature_weights_ = _learned_weights(self._placed(X), answers, strata, self.k)
        else:
            given = np.ones(X.shape[1]) if self.feature_weights is None else self.feature_weights
            self.feature_weights_ = np.array(given, float, ndmin=1)
        if self.feature_weights_.shape != (X.shape[1],):
            raise ValueError(f"feature_weights needs {X.shape[1]} numbers, one for each feature")
        self.factors_ *= self.feature_weights_
        self.points_, self.answers_ = self._placed(X), answers
        return self

    def _placed(self, X: np.ndarray) -> np.ndarray:
        centred = X - self.centre_
        return (centred if self.whitener_ is None else centred @ self.whitener_) * self.factors_

    def _mean_answer(self, X: Any) -> np.ndarray:
        queries = self._placed(checked(self, X))
        k, power = min(self.k, len(self.points_)), _POWERS.get(self.distance, self.p)
        distances, indices = neighbours_of(queries, self.points_, k, power)
        shares = np.ones(distances.shape) if self.weights == "uniform" else 1 / np.maximum(distances, 1e-100)
        total = sum(shares[:, [rank]] * self.answers_[indices[:, rank]] for rank in range(k))
        return total / shares.sum(axis=1, keepdims=True)


class NeighboursClassifier(Classifier, _Neighbours):
    __doc__ = _Neighbours.__doc__

    def fit(self, X: Any, y: Any) -> Self:
        """Remember the samples."""
        X, codes = self._training_set(X, y)
        return self._remember(X, np.eye(len(self.classes_))[codes], codes)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each class's share of the neighbours."""
        return self._mean_answer(X)


class NeighboursRegressor(RegressorMixin, _Neighbours):
    __doc__ = _Neighbours.__doc__

    def fit(self, X: Any, y: Any) -> Self:
        """Remember the samples."""
        X, y = validate_data(self, X, y, dtype=float, y_numeric=True)
        return self._remember(X, y.astype(float)[:, None], np.zeros(len(y)))

    def predict(self, X: Any) -> np.ndarray:
        """Return the mean target of the neighbours."""
        return self._mean_answer(X)[:, 0]


def neighbours_of(queries: np.ndarray, points: np.ndarray, k: int, power: float = 2) -> tuple[np.ndarray, np.ndarray]:
    """Return the Minkowski distance and index of each query's `k` nearest points, by the quickest way."""
    if power == 2 and len(queries) * len(points) >= COMPILED_FROM_PAIRS and points.shape[1] > TREE_UP_TO_FEATURES:
        return nearest(queries, points, k)
    return _exactly_nearest(queries, points, k, power)


def nearest(queries: np.ndarray, points: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the Euclidean distance and index of each query's `k` nearest points, nearest first.

    The search runs in single precision, and again in double for the queries where that is too coarse.
    """
    from heatlens.learn.estimators.kernels import keep_nearest

    lifted = np.vstack([-2 * points.T, (points**2).sum(axis=1)]).astype(np.float32)
    tiles = [(first, lifted[:, first : first + POINT_TILE].copy()) for first in range(0, len(points), POINT_TILE)]

    def search(block: np.ndarray) -> np.ndarray:
        rows = np.ones((len(block), len(lifted)), np.float32)
        rows[:, :-1] = block
        found, indices = np.full((len(block), k), np.inf, np.float32), np.zeros((len(block), k), np.int32)
        for start in range(0, len(block), QUERY_TILE):
            part = slice(start, start + QUERY_TILE)
            for first, tile in tiles:
                keep_nearest(rows[part] @ tile, first, found[part], indices[part])
        return np.stack([found, indices], axis=1, dtype=float)

    found = by_blocks(search, queries, 32 * QUERY_TILE)
    lengths = np.einsum("ij,ij->i", queries, queries)
    squared, indices = found[:, 0] + lengths[:, None], found[:, 1].astype(int)
    distances = np.sqrt(squared.clip(0))
    coarse = ~(np.isfinite(squared[:, -1]) & (squared[:, -1] > SINGLE_PRECISION * lengths))
    if coarse.any():
        distances[coarse], indices[coarse] = _exactly_nearest(queries[coarse], points, k, 2)
    return distances, indices


def _exactly_nearest(queries: np.ndarray, points: np.ndarray, k: int, power: float) -> tuple[np.ndarray, np.ndarray]:
    measure = {"metric": "chebyshev"} if np.isinf(power) else {"p": power}
    return NearestNeighbors(n_neighbors=k, **measure).fit(points).kneighbors(queries)


def _learned_weights(X: np.ndarray, answers: np.ndarray, strata: np.ndarray, k: int) -> np.ndarray:
    """Drop, halve or double one feature at a time, as long as held-out blocks are predicted better for it."""
    rows = slice(None, None, len(X) // WEIGHING_SAMPLES + 1)
    X, answers, parts = X[rows], answers[rows], blocks(strata[rows], 5)
    weights = np.ones(X.shape[1])
    if len(np.unique(parts)) < 2:
        return weights
    k = min(k, len(X) - np.bincount(parts).max())
    squared = np.where(parts[:, None] == parts, np.inf, 0.0)
    for column in X.T:
        squared += np.subtract.outer(column, column) ** 2

    def loss(distances: np.ndarray) -> float:
        return float(((answers[np.argpartition(distances, k - 1)[:, :k]].mean(axis=1) - answers) ** 2).sum())

    best = loss(squared)
    for feature in [*range(X.shape[1])] * 2:
        apart = np.subtract.outer(X[:, feature], X[:, feature]) ** 2
        for weight in np.array([0, 0.5, 2]) * weights[feature]:
            trial = squared + (weight**2 - weights[feature] ** 2) * apart
            if (error := loss(trial)) < best:
                best, squared, weights[feature] = error, trial, weight
    return weights
