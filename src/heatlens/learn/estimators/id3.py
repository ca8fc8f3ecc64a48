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
        columns, x_log_x = np.ascontiguousarray(X.T), xlogy(np.arange(len(X) + 1), np.arange(len(X) + 1))
        nodes: list[tuple[int, float, int, float, np.ndarray]] = []
        waiting = deque([(LEAF, 0.0, np.arange(len(X)), 0)])
        while waiting:
            parent, branch, rows, depth = waiting.popleft()
            counts = np.bincount(codes[rows], minlength=len(self.classes_))
            may_split = np.count_nonzero(counts) > 1 and (self.max_depth is None or depth < self.max_depth)
            split = self._split(columns.take(rows, axis=1), codes[rows], x_log_x, random) if may_split else None
            if split:
                branches = _branches(columns[split.feature, rows], split.threshold)
                waiting += [(len(nodes), value, rows[branches == value], depth + 1) for value in np.unique(branches)]
            nodes.append((parent, branch, *(split or (LEAF, np.nan)), counts))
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

    def _split(
        self, columns: np.ndarray, codes: np.ndarray, x_log_x: np.ndarray, random: np.random.RandomState
    ) -> _Split | None:
        from heatlens.learn.estimators.kernels import best_cuts

        order = columns.argsort(axis=1)
        ranked = np.take_along_axis(columns, order, axis=1)
        values = 1 + np.count_nonzero(ranked[:, 1:] > ranked[:, :-1], axis=1)
        if not len(varied := np.flatnonzero(values > 1)):
            return None
        if self.choose == "random":
            varied = random.choice(varied, 1)
        elif self.choose != "gain":
            varied = varied[values[varied] == (np.min if self.choose == "fewest" else np.max)(values[varied])]
        disorders, places = best_cuts(ranked, codes[order], np.bincount(codes), x_log_x)
        for feature in set(self.categorical).intersection(varied):
            disorders[feature] = _disorder(_counts(columns[feature], codes)).sum()
        best = int(varied[disorders[varied].round(9).argmin()])
        low, high = ranked[best, places[best] : places[best] + 2]
        middle = (low + high) / 2 if (low + high) / 2 < high else low  # neighbouring floats have nothing between them
        threshold = np.nan if best in self.categorical else middle
        if self.significance < 1 and _p_value(_counts(_branches(columns[best], threshold), codes)) > self.significance:
            return None
        return _Split(best, threshold)


def _branches(column: np.ndarray, threshold: float) -> np.ndarray:
    return column if np.isnan(threshold) else (column > threshold).astype(float)


def _counts(branches: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The samples by branch and class."""
    values, classes = np.unique(branches), codes.max() + 1
    return np.bincount(values.searchsorted(branches) * classes + codes, minlength=len(values) * classes).reshape(
        -1, classes
    )


def _disorder(counts: np.ndarray) -> np.ndarray:
    """The entropy of each row of counts, times its total."""
    totals = counts.sum(axis=1)
    return xlogy(totals, totals) - xlogy(counts, counts).sum(axis=1)


def _p_value(counts: np.ndarray) -> float:
    counts = counts[:, counts.any(axis=0)]
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    freedom = (counts.shape[0] - 1) * (counts.shape[1] - 1)
    return float(chdtrc(freedom, ((counts - expected) ** 2 / expected).sum()))
