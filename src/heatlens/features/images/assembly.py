"""Join several descriptions of each image into one row. This is the part that is fitted anew in each fold."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import scale

CHOICE_FOLDS = 4
CHOICE_SAMPLES = 1200  # enough to tell which descriptors suit
CLEAR_GAIN = 0.05  # a later choice must cut the squared error by this share, so that luck does not add features


class Assembly(TransformerMixin, BaseEstimator):
    """Turns an (images, descriptors) array of descriptions into a matrix.

    Parameters
    ----------
    encoders
        For each descriptor, its `Descriptor.encoder`.
    choices
        Sets of descriptors, by index. The one that parts the classes best is kept; with no classes, the first.
    """

    def __init__(self, encoders: Sequence[Any], choices: Sequence[Sequence[int]]):
        self.encoders = encoders
        self.choices = choices

    def fit(self, X: np.ndarray, y: np.ndarray | None = None) -> Self:
        """Learn any vocabularies, and choose."""
        self.encoders_ = [each and clone(each).fit(X[:, index]) for index, each in enumerate(self.encoders)]
        self.chosen_ = list(self.choices[0])
        if y is not None and len(self.choices) > 1:
            rows = _enough_of_each(y)
            if len(np.unique(y[rows])) > 1:
                errors = np.array([_error(self._joined(X[rows], choice), y[rows]) for choice in self.choices])
                self.chosen_ = list(self.choices[int(np.argmax(errors <= errors.min() / (1 - CLEAR_GAIN)))])
        self.widths_ = [self._joined(X[:1], [index]).shape[1] for index in self.chosen_]
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        """Return a row for each image. Only the chosen descriptors' descriptions are read."""
        return self._joined(X, self.chosen_)

    def _joined(self, X: np.ndarray, choice: Sequence[int]) -> np.ndarray:
        encoders = self.encoders_
        blocks = [encoders[i].transform(X[:, i]) if encoders[i] else np.stack(list(X[:, i])) for i in choice]
        return np.concatenate(blocks, axis=1, dtype=float)


def _enough_of_each(y: np.ndarray) -> np.ndarray:
    """Some rows of each class that can be in every fold. Unlabelled rows are below zero."""
    classes = [rows for code in np.unique(y[y >= 0]) if len(rows := np.flatnonzero(y == code)) >= CHOICE_FOLDS]
    most = max(CHOICE_SAMPLES // max(len(classes), 1), CHOICE_FOLDS)
    return np.concatenate([np.empty(0, int), *(rows[:: -(-len(rows) // most)] for rows in classes)])


def _error(x: np.ndarray, y: np.ndarray) -> float:
    """The held-out squared error of a ridge classifier, which is quick, and tells more than a count of mistakes."""
    x, wanted, total = scale(x), np.where(y[:, None] == np.unique(y), 1, -1), 0.0
    for train, test in StratifiedKFold(min(CHOICE_FOLDS, np.unique(y, return_counts=True)[1].min())).split(x, y):
        scores = RidgeClassifier(x.shape[1] / 10).fit(x[train], y[train]).decision_function(x[test])
        scores = scores.reshape(len(test), -1)
        total += (np.maximum(1 - scores * wanted[test, -scores.shape[1] :], 0) ** 2).sum()
    return total
