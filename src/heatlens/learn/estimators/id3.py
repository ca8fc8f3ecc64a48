"""Quinlan's ID3 tree, with thresholds for numeric columns."""

from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import chdtrc, xlogy
from sklearn.utils import check_random_state

from heatlens.learn.estimators.base import Classifier, checked, require_one_of

LEAF = -1


class _Split(NamedTuple):
    feature: int
    threshold: float  # NaN for a branch on each value
    counts: np.ndarray  # (branches, classes)


class ID3(Classifier):
    """A tree with a branch for each value of a categorical column, and two for a numeric one.

    Parameters
    ----------
    choose : {"gain", "random", "fewest", "most"}
        Split on the column of greatest information gain, on any, or on that with the fewest or most values.
    significance : float
        Stop where a chi-squared test gives the split a p-value above this. At 1 the tree grows in full.
    max_depth : int, optional
        The most conditions in a rule.
    categorical : sequence of int
        The columns whose values are codes, not amounts.

    Attributes
    ----------
    parent_, branch_, feature_, threshold_, counts_
        For each node, parents first: its parent; the category, or 0 for "at most" and 1 for "above", that leads to
        it; the column that it splits on, or -1; the threshold, or NaN; and its samples in each class.
    """

    def __init__(
        self,
        choose: str = "gain",
        significance: float = 1.0,
        max_depth: int | None = None,
        categorical: Sequence[int] = (),
        random_state: int | None = None,
    ):
        self.choose = choose
        self.significance = significance
        self.max_depth = max_depth
        self.categorical = categorical
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Grow the tree."""
        X, codes = self._training_set(X, y)
        require_one_of("choose", self.choose, ("gain", "random", "fewest", "most"))
        if not 0 < self.significance <= 1:
            raise ValueError(f"significance must be above 0 and at most 1, not {self.significance}")
        random = check_random_state(self.random_state)
        marks = np.eye(len(self.classes_), dtype=np.int32)[codes]
        nodes: list[tuple[int, float, int, float, np.ndarray]] = []
        waiting = deque([(LEAF, 0.0, np.arange(len(X)), 0)])
        while waiting:
            parent, branch, rows, depth = waiting.popleft()
            counts = marks[rows].sum(axis=0)
            may_split = np.count_nonzero(counts) > 1 and (self.max_depth is None or depth < self.max_depth)
            split = self._split(X[rows], marks[rows], random) if may_split else None
            if split:
                branches = _branches(X[rows, split.feature], split.threshold)
                waiting += [(len(nodes), value, rows[branches == value], depth + 1) for value in np.unique(branches)]
            nodes.append((parent, branch, *(split[:2] if split else (LEAF, np.nan)), counts))
        self.parent_, self.branch_, self.feature_, self.threshold_, self.counts_ = map(
            np.array, zip(*nodes, strict=True)
        )
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the share of each class at each sample's leaf, or at the node that has no branch for its value."""
        X = checked(self, X)
        reached, rows_at = np.zeros(len(X), int), {0: np.arange(len(X))}
        for node, parent in enumerate(self.parent_[1:], 1):
            rows = rows_at[parent]
            rows_at[node] = rows[
                _branches(X[rows, self.feature_[parent]], self.threshold_[parent]) == self.branch_[node]
            ]
            reached[rows_at[node]] = node
        return (self.counts_ / self.counts_.sum(axis=1, keepdims=True))[reached]

    def _split(self, X: np.ndarray, marks: np.ndarray, random: np.random.RandomState) -> _Split | None:
        varied = np.flatnonzero(np.ptp(X, axis=0) > 0)
        if not len(varied):
            return None
        if self.choose == "random":
            varied = random.choice(varied, 1)
        elif self.choose != "gain":
            values = np.array([len(np.unique(X[:, feature])) for feature in varied])
            varied = varied[values == (values.min() if self.choose == "fewest" else values.max())]
        splits = [
            _best_split(X[:, feature], marks, feature, feature in self.categorical) for feature in map(int, varied)
        ]
        best = min(splits, key=lambda split: round(float(_disorder(split.counts).sum()), 9))
        return best if _p_value(best.counts) <= self.significance else None


def _branches(column: np.ndarray, threshold: float) -> np.ndarray:
    return column if np.isnan(threshold) else (column > threshold).astype(float)


def _best_split(column: np.ndarray, marks: np.ndarray, feature: int, categorical: bool) -> _Split:
    order = np.argsort(column)
    column, running = column[order], marks[order].cumsum(axis=0)
    ends = np.flatnonzero(column[1:] > column[:-1])
    if categorical:
        return _Split(feature, np.nan, np.diff(running[[*ends, -1]], axis=0, prepend=0))
    end = ends[np.argmin(_disorder(running[ends]) + _disorder(running[-1] - running[ends]))]
    middle = (column[end] + column[end + 1]) / 2
    threshold = middle if middle < column[end + 1] else column[end]  # neighbouring floats have nothing between them
    return _Split(feature, threshold, np.array([running[end], running[-1] - running[end]]))


def _disorder(counts: np.ndarray) -> np.ndarray:
    """The entropy of each row of counts, times its total."""
    totals = counts.sum(axis=1)
    return xlogy(totals, totals) - xlogy(counts, counts).sum(axis=1)


def _p_value(counts: np.ndarray) -> float:
    counts = counts[:, counts.any(axis=0)]
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    freedom = (counts.shape[0] - 1) * (counts.shape[1] - 1)
    return float(chdtrc(freedom, ((counts - expected) ** 2 / expected).sum()))
