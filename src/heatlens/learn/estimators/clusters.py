"""Clustering that scikit-learn lacks."""

from typing import Any, Self

import numpy as np
from scipy.sparse import csc_array
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.cluster import KMeans
from sklearn.metrics import euclidean_distances, pairwise_distances_argmin
from sklearn.utils.validation import validate_data

from heatlens.learn.estimators.base import checked

FINAL_RADIUS = 0.5  # in units of the grid: neighbours still pull a little, which keeps the map in order


def farthest_first(X: np.ndarray, n_clusters: int, random_state: np.random.RandomState) -> np.ndarray:
    """Return seeds for `KMeans`: any sample, then each time the sample farthest from those already taken."""
    seeds, distances = [X[random_state.randint(len(X))]], np.full(len(X), np.inf)
    while len(seeds) < n_clusters:
        distances = np.minimum(distances, ((X - seeds[-1]) ** 2).sum(axis=1))
        seeds.append(X[distances.argmax()])
    return np.array(seeds)


class SelfOrganisingMap(ClusterMixin, BaseEstimator):
    """Kohonen's batch map: a grid of units draped over the samples, whose units are then joined into clusters.

    Attributes
    ----------
    units_, unit_labels_
        (rows, columns, features), and the cluster of each unit, (rows, columns).
    """

    def __init__(
        self, n_clusters: int = 3, rows: int = 8, columns: int = 8, epochs: int = 30, random_state: int | None = None
    ):
        self.n_clusters = n_clusters
        self.rows = rows
        self.columns = columns
        self.epochs = epochs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Lay the grid on the first two principal axes, and let it settle as each unit's reach shrinks."""
        X = validate_data(self, X, dtype=float)
        if min(self.rows, self.columns, self.epochs) < 1:
            raise ValueError("rows, columns and epochs must be at least 1")
        grid = np.indices((self.rows, self.columns)).reshape(2, -1).T.astype(float)
        _, strengths, axes = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
        plane = (strengths[:, None] * axes)[:2] / np.sqrt(len(X))
        places = (grid - grid.mean(axis=0)) / max(self.rows, self.columns) * 4
        units = X.mean(axis=0) + places[:, np.argsort([-self.rows, -self.columns])][:, : len(plane)] @ plane
        apart, shape = euclidean_distances(grid, squared=True), (len(units), len(X))
        for radius in np.geomspace(max(self.rows, self.columns) / 2, FINAL_RADIUS, self.epochs):
            won = csc_array((np.ones(len(X)), pairwise_distances_argmin(X, units), np.arange(len(X) + 1)), shape)
            pull = np.exp(np.maximum(-apart / (2 * radius**2), -200))
            units = pull @ (won @ X) / (pull @ won.sum(axis=1))[:, None]
        winners = pairwise_distances_argmin(X, units)
        hits = np.bincount(winners, minlength=len(units))
        joined = KMeans(self.n_clusters, n_init=5, random_state=self.random_state).fit(units, sample_weight=hits)
        self.units_ = units.reshape(self.rows, self.columns, -1)
        self.unit_labels_ = joined.labels_.reshape(self.rows, self.columns)
        self.labels_ = joined.labels_[winners]
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return the cluster of each sample's nearest unit."""
        X = checked(self, X)
        return self.unit_labels_.ravel()[pairwise_distances_argmin(X, self.units_.reshape(-1, X.shape[1]))]
