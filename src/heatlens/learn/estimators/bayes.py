"""Classifiers that model each class's distribution, and pick the most probable class."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree
from scipy.special import softmax, xlogy
from sklearn.covariance import ledoit_wolf_shrinkage

from heatlens.learn.estimators.base import Classifier, checked, require_one_of

MIN_SHRINKAGE = 1e-9  # keeps a covariance invertible when features repeat each other
MAX_LEVELS = 6000  # the network's table of pairs of levels stays below 300 MB


class GaussianBayes(Classifier):
    """The most probable class, where each class is a Gaussian.

    Parameters
    ----------
    covariance : {"shared", "per-class"}
        One covariance gives flat borders between classes, and one for each class gives curved ones.
    shrinkage : float or "auto"
        How far, from 0 to 1, each covariance moves towards a diagonal one; "auto" is Ledoit and Wolf's choice.
    priors : {"observed", "equal"}
        How likely each class is before a sample is seen.
    """

    def __init__(self, covariance: str = "shared", shrinkage: float | str = "auto", priors: str = "observed"):
        self.covariance = covariance
        self.shrinkage = shrinkage
        self.priors = priors

    def fit(self, X: Any, y: Any) -> Self:
        """Estimate each class's mean and covariance."""
        X, codes = self._training_set(X, y)
        require_one_of("covariance", self.covariance, ("shared", "per-class"))
        require_one_of("priors", self.priors, ("observed", "equal"))
        if self.shrinkage != "auto" and not 0 <= float(self.shrinkage) <= 1:
            raise ValueError(f"shrinkage must be auto or from 0 to 1, not {self.shrinkage}")
        counts = np.bincount(codes)
        self.priors_ = counts / len(X) if self.priors == "observed" else np.full(len(counts), 1 / len(counts))
        members = [X[codes == code] for code in range(len(counts))]
        self.means_ = np.array([rows.mean(axis=0) for rows in members])
        residuals = [np.subtract(rows, mean, out=rows) for rows, mean in zip(members, self.means_, strict=True)]
        within = sum(np.einsum("ij,ij->j", rows, rows) for rows in residuals) / len(X)
        between = counts @ (self.means_ - counts @ self.means_ / len(X)) ** 2 / len(X)
        spread = np.sqrt(np.maximum(within, 1e-6 * (within + between)))
        spread[spread == 0] = 1
        covariances = [self._shrunk(np.divide(rows, spread, out=rows)) for rows in residuals]
        if self.covariance == "shared":
            covariances = [np.tensordot(self.priors_, covariances, 1)]
        variances, axes = np.linalg.eigh(covariances)
        self.whiteners_ = axes / np.sqrt(variances)[:, None, :] / spread[:, None]
        self.log_volumes_ = np.log(variances).sum(axis=1) / 2
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the posterior probability of each class."""
        X = checked(self, X)
        if len(self.whiteners_) == 1:
            centre = self.means_.mean(axis=0)
            means = (self.means_ - centre) @ self.whiteners_[0]
            scores = (X - centre) @ (self.whiteners_[0] @ means.T) - (means**2).sum(axis=1) / 2
        else:
            pairs = zip(self.means_, self.whiteners_, strict=True)
            distances = np.column_stack([(((X - mean) @ whitener) ** 2).sum(axis=1) for mean, whitener in pairs])
            scores = -distances / 2 - self.log_volumes_
        return softmax(scores + np.log(self.priors_), axis=1)

    def _shrunk(self, residuals: np.ndarray) -> np.ndarray:
        covariance = residuals.T @ residuals / len(residuals)
        variances = covariance.diagonal()
        if self.shrinkage != "auto":
            share = float(self.shrinkage)
        elif len(residuals) < 3:
            share = 1.0
        else:
            share = ledoit_wolf_shrinkage(residuals / np.sqrt(variances + MIN_SHRINKAGE), assume_centered=True)
        diagonal = (len(residuals) * variances + 1) / (len(residuals) + 1)  # a small class borrows from the others
        share = max(share, MIN_SHRINKAGE)
        return (1 - share) * covariance + share * np.diag(diagonal)


class TreeAugmentedBayes(Classifier):
    """Naive Bayes in which each feature also depends on one other: the tree of greatest information.

    Parameters
    ----------
    bins : int
        Numeric features are cut into this many equally filled levels.
    smoothing : float
        Imagined samples added to each count.
    categorical : sequence of int
        The columns whose values are codes, not amounts.

    Attributes
    ----------
    parents_
        The feature on which each feature depends, or -1 for the root.
    """

    def __init__(self, bins: int = 5, smoothing: float = 0.5, categorical: Sequence[int] = ()):
        self.bins = bins
        self.smoothing = smoothing
        self.categorical = categorical

    def fit(self, X: Any, y: Any) -> Self:
        """Find the tree, and count each feature's levels by class and by its parent's level."""
        X, codes = self._training_set(X, y)
        if self.bins < 2 or self.smoothing <= 0:
            raise ValueError("bins must be 2 or more, and smoothing above 0")
        self.edges_ = [self._edges(column, index) for index, column in enumerate(X.T)]
        levels, sizes = self._levels(X), np.array([len(edges) + 1 for edges in self.edges_])
        if sizes.sum() > MAX_LEVELS:
            raise ValueError(f"{X.shape[1]} features are too many; set reduce=pca")
        information = _conditional_information(levels, sizes, codes)
        tree = minimum_spanning_tree(np.triu(information.max() + 1 - information, 1))
        self.parents_ = np.maximum(breadth_first_order(tree, 0, directed=False)[1], -1)
        self.log_priors_ = np.log(np.bincount(codes) / len(codes))
        self.log_tables_ = []
        for feature, parent in enumerate(self.parents_):
            counts = np.full((sizes[parent] if parent >= 0 else 1, sizes[feature], len(self.classes_)), 0.0)
            np.add.at(counts, (levels[:, parent] * (parent >= 0), levels[:, feature], codes), 1)
            counts += self.smoothing
            self.log_tables_.append(np.log(counts / counts.sum(axis=1, keepdims=True)))
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the posterior probability of each class."""
        levels = self._levels(checked(self, X))
        scores = np.tile(self.log_priors_, (len(levels), 1))
        for feature, (parent, table) in enumerate(zip(self.parents_, self.log_tables_, strict=True)):
            scores += table[levels[:, parent] if parent >= 0 else 0, levels[:, feature]]
        return softmax(scores, axis=1)

    def _edges(self, column: np.ndarray, index: int) -> np.ndarray:
        values = np.unique(column)
        if index in self.categorical:
            return np.arange(-1, values[-1]) + 0.5  # with a level for -1, the code of a missing or unknown value
        if len(values) <= self.bins:
            return (values[1:] + values[:-1]) / 2
        return np.unique(np.quantile(column, np.arange(1, self.bins) / self.bins))

    def _levels(self, X: np.ndarray) -> np.ndarray:
        return np.column_stack([np.searchsorted(*pair) for pair in zip(self.edges_, X.T, strict=True)])


def _conditional_information(levels: np.ndarray, sizes: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The mutual information of each pair of features, given the class."""
    starts = np.cumsum(sizes) - sizes
    information = np.zeros((len(sizes), len(sizes)))
    for code in range(codes.max() + 1):
        members = levels[codes == code]
        marks = np.zeros((len(members), sizes.sum()), np.float32)
        np.put_along_axis(marks, members + starts, 1, axis=1)
        joint = (marks.T @ marks).astype(float) / len(members)
        entropy = -np.add.reduceat(np.add.reduceat(xlogy(joint, joint), starts, axis=0), starts, axis=1)
        information += len(members) / len(codes) * (np.add.outer(entropy.diagonal(), entropy.diagonal()) - entropy)
    return information
