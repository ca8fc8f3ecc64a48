"""Several estimators that answer as one."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from scipy.stats import rankdata
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.utils.validation import validate_data

from heatlens.learn.estimators.base import Classifier, checked, require_one_of
from heatlens.learn.folds import blocks

RULES = ("sum", "product", "vote", "borda", "chain")
SMALLEST_PROBABILITY = 1e-4  # so that no member has a veto in a product
SKILL_SAMPLES = 1500  # enough to weigh a member by
TIE_BREAK = 1e-3  # the mean probability settles a tied vote, and can overturn no other


class Fusion(Classifier):
    """Join classifiers that give probabilities.

    Parameters
    ----------
    estimators : sequence of classifiers
        The members.
    rule : {"sum", "product", "vote", "borda", "chain"}
        The weighted sum or product of their probabilities, a majority vote, a Borda count of their rankings, or a
        chain in which each passes on to the next the samples that it is unsure of.
    weights : "skill", "equal" or sequence of float
        For the sum and product. Skill is the held-out balanced accuracy above chance.
    confidence : float
        In a chain, the probability at which a member keeps a sample.
    """

    def __init__(
        self,
        estimators: Sequence[Any] = (),
        rule: str = "sum",
        weights: str | Sequence[float] = "skill",
        confidence: float = 0.9,
    ):
        self.estimators = estimators
        self.rule = rule
        self.weights = weights
        self.confidence = confidence

    def fit(self, X: Any, y: Any) -> Self:
        """Fit each member, and weigh it."""
        X, codes = self._training_set(X, y)
        require_one_of("rule", self.rule, RULES)
        self.estimators_ = [clone(member).fit(X, codes) for member in self.estimators]
        if isinstance(self.weights, str):
            require_one_of("weights", self.weights, ("skill", "equal"))
            by_skill = self.weights == "skill" and self.rule in ("sum", "product")
            weights = np.array([_skill(member, X, codes) if by_skill else 1.0 for member in self.estimators])
        else:
            weights = np.array(self.weights, float)
        if weights.shape != (len(self.estimators),) or weights.min() < 0 or not weights.any():
            raise ValueError("give one weight of 0 or more for each method")
        self.weights_ = weights / weights.sum()
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the joint probability of each class, or its share of the votes or points."""
        X = checked(self, X)
        if self.rule == "chain":
            return self._along_the_chain(X)
        opinions = np.array([member.predict_proba(X) for member in self.estimators_])
        if self.rule == "sum":
            return np.tensordot(self.weights_, opinions, 1)
        if self.rule == "product":
            return softmax(np.tensordot(self.weights_, np.log(np.maximum(opinions, SMALLEST_PROBABILITY)), 1), axis=1)
        if self.rule == "vote":
            points = np.eye(len(self.classes_))[opinions.argmax(axis=2)]
        else:
            points = rankdata(opinions, axis=2) - 1
        totals = points.sum(axis=0) + TIE_BREAK * opinions.mean(axis=0)
        return totals / totals.sum(axis=1, keepdims=True)

    def _along_the_chain(self, X: np.ndarray) -> np.ndarray:
        probabilities, unsure = np.empty((len(X), len(self.classes_))), np.arange(len(X))
        for member in self.estimators_:
            if len(unsure):
                probabilities[unsure] = member.predict_proba(X[unsure])
                unsure = unsure[probabilities[unsure].max(axis=1) < self.confidence]
        return probabilities


class FusionRegressor(RegressorMixin, BaseEstimator):
    """Join regressors by their "mean", or by their "median", which one member that runs wild cannot move."""

    def __init__(self, estimators: Sequence[Any] = (), rule: str = "median"):
        self.estimators = estimators
        self.rule = rule

    def fit(self, X: Any, y: Any) -> Self:
        """Fit each member."""
        X, y = validate_data(self, X, y, dtype=float, y_numeric=True)
        require_one_of("rule", self.rule, ("median", "mean"))
        self.estimators_ = [clone(member).fit(X, y) for member in self.estimators]
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return the joint value."""
        X = checked(self, X)
        values = [member.predict(X) for member in self.estimators_]
        return np.median(values, axis=0) if self.rule == "median" else np.mean(values, axis=0)


def _skill(member: Any, X: np.ndarray, codes: np.ndarray) -> float:
    steps = np.ceil(np.bincount(codes) / (SKILL_SAMPLES / (codes.max() + 1))).astype(int)
    rows = np.sort(np.concatenate([np.flatnonzero(codes == code)[::step] for code, step in enumerate(steps)]))
    X, codes = X[rows], codes[rows]
    counts, parts = np.bincount(codes), blocks(codes, 3)
    right = np.zeros(len(codes))
    for part in np.unique(parts):
        held = parts == part
        if len(np.unique(codes[~held])) > 1:
            right[held] = clone(member).fit(X[~held], codes[~held]).predict(X[held]) == codes[held]
    return max(float((np.bincount(codes, right) / counts).mean()) - 1 / len(counts), 1e-3)
