"""Nested cross-validation: the whole of `fit`, search included, is repeated without each held-out part."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from time import perf_counter
from typing import Any, Self

import numpy as np

from heatlens.errors import InputError
from heatlens.learn.folds import Fold, is_grouped, split
from heatlens.learn.predictor import Predictor, fit_posed
from heatlens.learn.recipe import Recipe
from heatlens.learn.samples import Samples
from heatlens.learn.scores import HEADLINE, by_target, class_scores, confusion
from heatlens.learn.threads import in_threads

FOLDS = 5


@dataclass(frozen=True, eq=False)
class Evaluation:
    """What a recipe answered for samples that it had not seen and that chose nothing.

    Attributes
    ----------
    rows, fold
        For each answer, the sample's index in `samples`, and the fold that held it out.
    outputs, predicted
        The probabilities or values, and the class indices or values decided from them.
    fit_s, predict_s
        The mean time of a fit, with its search, and the time to predict one sample.
    """

    samples: Samples = field(repr=False)
    recipe: Recipe
    rows: np.ndarray = field(repr=False)
    fold: np.ndarray = field(repr=False)
    outputs: np.ndarray = field(repr=False)
    predicted: np.ndarray = field(repr=False)
    fit_s: float = 0.0
    predict_s: float = 0.0

    @classmethod
    def of_folds(
        cls, samples: Samples, recipe: Recipe, folds: Sequence[Fold], done: Sequence["Evaluation"], /, **more: Any
    ) -> Self:
        """Join the evaluations of some folds, each on its own held-out samples."""
        return cls(
            samples,
            recipe,
            np.concatenate([fold.test for fold in folds]),
            np.repeat(np.arange(len(folds)), [len(fold.test) for fold in folds]),
            np.concatenate([each.outputs for each in done]),
            np.concatenate([each.predicted for each in done]),
            float(np.mean([each.fit_s for each in done])),
            float(np.median([each.predict_s for each in done])),
            **more,
        )

    @property
    def truth(self) -> np.ndarray:
        """The right answers."""
        return self.samples.y[self.rows]

    @property
    def confusion(self) -> np.ndarray:
        """The samples by true class (rows) and predicted class (columns)."""
        return confusion(self.truth, self.predicted, len(self.samples.classes))

    @property
    def scores(self) -> dict[str, float]:
        """The scores of all folds together."""
        return self._scores(np.full(len(self.rows), True))

    @property
    def score(self) -> float:
        """The balanced accuracy or R² of all folds together."""
        return self.scores[HEADLINE[self.samples.task]]

    @property
    def rank(self) -> tuple[float, ...]:
        """What methods are put in order by: the lowest is the best."""
        return self.scores.get("cost", 0), -self.score

    @property
    def by_fold(self) -> list[float]:
        """The same score in each fold. R² is against the variance of all samples."""
        return [self._scores(self.fold == fold)[HEADLINE[self.samples.task]] for fold in np.unique(self.fold)]

    @property
    def spread(self) -> float:
        """The standard deviation of the score among the folds."""
        return float(np.std(self.by_fold, ddof=1)) if len(self.by_fold) > 1 else 0.0

    @property
    def held_out(self) -> str:
        """What was held out, in words."""
        parts = "whole groups" if is_grouped(self.samples) else "blocks in order"
        scored = f", {len(self.rows):,} samples scored" * int(len(self.rows) < self.samples.labelled.sum())
        return f"{parts}, {len(np.unique(self.fold))} folds{scored}"

    def _scores(self, among: np.ndarray) -> dict[str, float]:
        truth, predicted, classes = self.truth[among], self.predicted[among], self.samples.classes
        if not classes:
            each = by_target(truth, predicted, self.truth.var(axis=0))
            return {name: float(each[name].mean()) for name in (each if truth.shape[1] == 1 else ["r2"])}
        counts = confusion(truth, predicted, len(classes))
        scores = class_scores(counts)
        if self.recipe.costs:
            scores["cost"] = float((counts * self.recipe.cost_matrix(classes)).sum() / counts.sum())
        if self.recipe.false_alarm_rate or self.recipe.one_class:
            sound = self.recipe.sound_index(classes)
            scores["false_alarm_rate"] = float(1 - counts[sound, sound] / max(counts[sound].sum(), 1))
        return scores


def evaluate(samples: Samples, recipe: Recipe, folds: int = FOLDS) -> Evaluation:
    """Score a recipe on held-out groups or, where there are none, on held-out blocks."""
    return _cross_validated(recipe.posed(samples), recipe, folds)[0]


def evaluate_and_fit(samples: Samples, recipe: Recipe, folds: int = FOLDS) -> tuple[Evaluation, Predictor]:
    """Do as `evaluate` and `fit` do, side by side."""
    samples = recipe.posed(samples)
    evaluation, (predictor,) = _cross_validated(samples, recipe, folds, partial(fit_posed, samples, recipe))
    return evaluation, predictor


def score_on(predictor: Predictor, samples: Samples) -> Evaluation:
    """Score a fitted predictor on a test set, whose classes begin with the predictor's own."""
    rows = np.flatnonzero(samples.labelled)
    if not len(rows):
        raise InputError("no sample of the test set has a target")
    start = perf_counter()
    outputs = predictor.outputs(predictor.matrix(samples.x[rows]))
    each_s = (perf_counter() - start) / len(rows)
    return Evaluation(samples, predictor.recipe, rows, 0 * rows, outputs, predictor.decide(outputs), predict_s=each_s)


def _cross_validated(
    samples: Samples, recipe: Recipe, count: int, *meanwhile: Callable[[], Any]
) -> tuple[Evaluation, list[Any]]:
    """The evaluation, and the results of other work that shares the cores with its folds."""
    folds = split(samples, count)
    if len(folds) < 2:
        raise InputError("too few distinct samples to hold any out")

    def held_out(fold: Fold) -> Evaluation:
        start = perf_counter()
        predictor = fit_posed(samples.take(fold.train), recipe)
        fit_s = perf_counter() - start
        return replace(score_on(predictor, samples.take(fold.test)), fit_s=fit_s)

    jobs: list[Callable[[], Any]] = [*meanwhile, *(partial(held_out, fold) for fold in folds)]
    done = in_threads(lambda job: job(), jobs, f"Scoring {recipe.method}")
    return Evaluation.of_folds(samples, recipe, folds, done[len(meanwhile) :]), done[: len(meanwhile)]
