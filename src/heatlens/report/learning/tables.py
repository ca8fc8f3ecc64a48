"""Scores as text, for pages and terminals."""

from collections.abc import Mapping, Sequence

import numpy as np

from heatlens.learn import Evaluation
from heatlens.learn.scores import HEADLINE, by_class, by_target
from heatlens.report.page import NOT_KNOWN, number

Rows = tuple[list[str], list[list[str]]]  # a header, and the rows under it

NAMES = {
    "balanced_accuracy": "Balanced accuracy",
    "accuracy": "Accuracy",
    "f1": "F1",
    "found": "Defects found",
    "named": "Named right",
    "false_calls": "False calls",
    "iou": "IoU",
    "detector_iou": "Default detector's IoU",
    "false_alarm_rate": "False alarms",
    "cost": "Cost a sample",
    "r2": "R²",
    "rmse": "RMSE",
    "mae": "MAE",
}
BOX_NAMES = {"average_precision": "Average precision", "precision": "Precision", "recall": "Recall"}


def score_text(name: str, value: float) -> str:
    """Return one score, in the form that suits it."""
    if not np.isfinite(value):
        return NOT_KNOWN
    if name in ("cost", "rmse", "mae", "false_calls"):
        return number(value)
    return f"{value:.3f}" if name in ("r2", "iou", "detector_iou") else f"{100 * value:.1f} %"


def score_pairs(scores: Mapping[str, float]) -> list[tuple[str, str]]:
    """Return the name and text of the main scores, the one that ranks methods first."""
    names = BOX_NAMES if "average_precision" in scores else NAMES
    return [(label, score_text(name, scores[name])) for name, label in names.items() if name in scores]


def score_line(scores: Mapping[str, float]) -> str:
    """Return the main scores on one line."""
    return ", ".join(f"{label} {text}" for label, text in score_pairs(scores))


def ranking(evaluations: Sequence[Evaluation]) -> Rows:
    """Return a row for each method: its scores, their spread among folds, and its times."""
    first, *others = (label for label, _ in score_pairs(evaluations[0].scores))
    rows = []
    for each in evaluations:
        score, *rest = (text for _, text in score_pairs(each.scores))
        spread = "± " + score_text(HEADLINE[each.samples.task], each.spread)
        rows.append([each.recipe.method, score, spread, *rest[: len(others)], f"{each.fit_s:.2f}"])
        rows[-1].append(f"{1e6 * each.predict_s:.1f}")
    return ["Method", first, "Spread", *others, "Fit (s)", "Predict (µs a sample)"], rows


def breakdown(evaluation: Evaluation) -> Rows:
    """Return the scores of each class, or of each target."""
    samples = evaluation.samples
    if samples.classes:
        header, scores = ["Class", "Samples", "Precision", "Recall", "F1"], by_class(evaluation.confusion)
        heads = [[str(name), str(n)] for name, n in zip(samples.classes, evaluation.confusion.sum(axis=1), strict=True)]
    else:
        header, scores = ["Target", "R²", "RMSE", "MAE"], by_target(evaluation.truth, evaluation.predicted)
        heads = [[name] for name in samples.targets]
    return header, [head + [score_text(key, scores[key][row]) for key in scores] for row, head in enumerate(heads)]
