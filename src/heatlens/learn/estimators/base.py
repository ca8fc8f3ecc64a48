"""What our estimators share."""

from collections.abc import Collection
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from heatlens.errors import unknown

SHARPNESS_SAMPLES = 5000  # enough to fix one number


class Classifier(ClassifierMixin, BaseEstimator):
    """A classifier that predicts its most probable class."""

    def predict(self, X: Any) -> np.ndarray:
        """Return the most probable class of each sample."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _training_set(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        """Check the input, note the classes, and return the matrix with an index into the classes for each row."""
        X, y = validate_data(self, X, y, dtype=float)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        return X, codes


def checked(estimator: BaseEstimator, X: Any, dtype: Any = float) -> np.ndarray:
    """Return the input to a fitted estimator as a finite matrix of the right width."""
    check_is_fitted(estimator)
    return validate_data(estimator, X, reset=False, dtype=dtype)


def require_one_of(what: str, value: object, choices: Collection[str]) -> None:
    """Refuse a setting that is not among its choices."""
    if value not in choices:
        raise unknown(what, str(value), choices)


def best_sharpness(scores: np.ndarray, codes: np.ndarray) -> float:
    """Return the factor on the scores whose softmax best gives the probability of the true class.

    One imagined sample spread over all classes keeps the factor finite where the classes part cleanly.
    """
    rows = np.random.default_rng(0).permutation(len(codes))[:SHARPNESS_SAMPLES]
    scores, codes = scores[rows], codes[rows]
    doubt = 1 / (len(codes) + 1)
    wanted = np.eye(scores.shape[1])[codes] * (1 - doubt) + doubt / scores.shape[1]
    size = np.abs(scores).mean() or 1.0

    def loss(log_factor: float) -> float:
        return -float((wanted * log_softmax(np.exp(log_factor) / size * scores, axis=1)).sum())

    return float(np.exp(minimize_scalar(loss, bounds=(-4, 5), method="bounded", options={"xatol": 0.01}).x) / size)
