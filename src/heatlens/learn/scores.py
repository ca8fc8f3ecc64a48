"""Scores of predictions against the truth."""

import numpy as np

HEADLINE = {"classify": "balanced_accuracy", "regress": "r2"}
"""The score by which methods are ranked."""


def confusion(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Count the samples by true class (rows) and predicted class (columns)."""
    return np.bincount(truth * classes + predicted, minlength=classes**2).reshape(classes, classes)


def by_class(counts: np.ndarray) -> dict[str, np.ndarray]:
    """Return each class's precision, recall and F1 from a confusion matrix, with NaN where there is none."""
    right, true, called = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0)
    with np.errstate(invalid="ignore"):
        return {"precision": right / called, "recall": right / true, "f1": 2 * right / (true + called)}


def class_scores(counts: np.ndarray) -> dict[str, float]:
    """Return the accuracy, and the means over the classes that occur of recall, precision and F1."""
    means = {name: float(np.nan_to_num(each[counts.any(axis=1)]).mean()) for name, each in by_class(counts).items()}
    return {"accuracy": float(counts.trace() / counts.sum()), "balanced_accuracy": means["recall"], **means}


def by_target(truth: np.ndarray, predicted: np.ndarray, variances: np.ndarray | None = None) -> dict[str, np.ndarray]:
    """Return each target's R², RMSE and MAE. R² is against `variances`, or else against the truth's own."""
    errors, variances = predicted - truth, truth.var(axis=0) if variances is None else variances
    squared = (errors**2).mean(axis=0)
    r2 = 1 - squared / np.where(variances > 0, variances, np.nan)
    return {"r2": r2, "rmse": np.sqrt(squared), "mae": np.abs(errors).mean(axis=0)}


def headline(truth: np.ndarray, outputs: np.ndarray, variances: np.ndarray | None = None) -> float:
    """Return the balanced accuracy of probabilities against class indices, or the mean R² of values."""
    if truth.ndim == 1:
        return class_scores(confusion(truth, outputs.argmax(axis=1), outputs.shape[1]))["balanced_accuracy"]
    return float(np.nan_to_num(by_target(truth, outputs, variances)["r2"]).mean())
