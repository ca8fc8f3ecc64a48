"""Transformers that come before a method."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.manifold import Isomap
from sklearn.neural_network import MLPRegressor
from sklearn.utils.validation import validate_data

from heatlens.learn.estimators.base import checked
from heatlens.learn.threads import by_blocks

MEDIAN_ROWS = 20_000  # evenly spaced; so many fix a median
LINEAR_BELOW = 0.1  # of a feature's typical size: smaller values are mostly noise, which a logarithm would magnify


class Encoder(TransformerMixin, BaseEstimator):
    """Fill missing numbers with the median, and spread each categorical column into one column a category.

    Parameters
    ----------
    categories : sequence of int
        The number of categories in each column, or 0 for a numeric one.
    spread : bool
        If false, categorical columns keep their codes, with -1 for a missing one.
    """

    def __init__(self, categories: Sequence[int] = (), spread: bool = True):
        self.categories = categories
        self.spread = spread

    def fit(self, X: np.ndarray, y: Any = None) -> Self:
        """Find each column's median."""
        medians = np.median(X[:: len(X) // MEDIAN_ROWS + 1], axis=0)
        if (gaps := np.isnan(X).any(axis=0)).any():
            medians[gaps] = np.nanmedian(X[:, gaps], axis=0)
        self.fill_ = np.where(np.array(self.categories) > 0, -1, np.nan_to_num(medians))
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        """Return a finite matrix."""
        finite = np.isfinite(X)
        X = X if finite.all() else np.where(finite, X, self.fill_)
        if not (self.spread and any(self.categories)):
            return X
        columns = zip(X.T, self.categories, strict=True)
        return np.column_stack([column[:, None] == np.arange(count) if count else column for column, count in columns])


class LogScaler(TransformerMixin, BaseEstimator):
    """Put features on a signed logarithmic scale, on which a change of gain is a shift.

    Parameters
    ----------
    pattern : bool
        First divide each sample by its overall strength, so that only the proportions of its features are left.
        Those outlast a drift in gain that is common to the sensors, and a change in the amount sensed.
    """

    def __init__(self, pattern: bool = False):
        self.pattern = pattern

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find each feature's typical size."""
        columns = (np.abs(column[column != 0]) for column in validate_data(self, X, dtype=float).T)
        self.sizes_ = np.array(
            [np.median(each[:: len(each) // MEDIAN_ROWS + 1]) if len(each) else 1.0 for each in columns]
        )
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return the scaled features."""
        relative = checked(self, X) / self.sizes_
        unit = np.maximum(np.abs(relative).mean(axis=1, keepdims=True), 1e-100) if self.pattern else LINEAR_BELOW
        return np.arcsinh(relative / unit)


class LandmarkIsomap(TransformerMixin, BaseEstimator):
    """Isomap on at most `landmarks` samples, since it holds the distance between every pair of them."""

    def __init__(self, n_components: int = 2, n_neighbors: int = 10, landmarks: int = 600):
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.landmarks = landmarks

    def fit(self, X: Any, y: Any = None) -> Self:
        """Unroll the landmarks."""
        X = validate_data(self, X, dtype=float, ensure_min_samples=2)
        X = X[:: -(-len(X) // self.landmarks)]
        self.isomap_ = Isomap(
            n_neighbors=min(self.n_neighbors, len(X) - 1),
            n_components=self.n_components,
            eigen_solver="dense",
            neighbors_algorithm="brute",
        ).fit(X)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Place samples by their distances, along the data, to the landmarks."""
        X = checked(self, X)
        return by_blocks(self.isomap_.transform, X, 4096)


class Autoencoder(TransformerMixin, BaseEstimator):
    """The narrow middle layer of a small network that learns to give back its input."""

    def __init__(self, n_components: int = 2, units: int = 32, epochs: int = 150, random_state: int | None = None):
        self.n_components = n_components
        self.units = units
        self.epochs = epochs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Train the network, and keep its first half."""
        X = validate_data(self, X, dtype=float)
        network = MLPRegressor(
            hidden_layer_sizes=(self.units, self.n_components, self.units),
            activation="tanh",
            learning_rate_init=0.01,
            max_iter=self.epochs,
            random_state=self.random_state,
        ).fit(X, X if X.shape[1] > 1 else X[:, 0])
        self.weights_, self.biases_ = network.coefs_[:2], network.intercepts_[:2]
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return the middle layer's activations."""
        X = checked(self, X)
        for weights, biases in zip(self.weights_, self.biases_, strict=True):
            X = np.tanh(X @ weights + biases)
        return X
