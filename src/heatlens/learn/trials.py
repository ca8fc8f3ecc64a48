"""Fit one set of settings, and try several on held-out folds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import Pipeline

from heatlens.errors import InputError
from heatlens.learn.folds import Fold, split
from heatlens.learn.pipelines import build, explained
from heatlens.learn.recipe import Recipe
from heatlens.learn.samples import Samples
from heatlens.learn.scores import headline
from heatlens.learn.threads import in_threads, members_side_by_side

INNER_FOLDS = 4
SWEEP_RUNS = 3  # a calibration's rows follow a sweep, and one long gap in it would favour the stiffest model
ONE_BY_ONE_SAMPLES = 12  # so short a sweep can spare only one sample at a time
CALIBRATION_WEIGHT = 0.01  # better probabilities settle a tie in accuracy, and little more


@dataclass(frozen=True, eq=False)
class Trial:
    """A recipe's outputs for held-out samples, and their truth."""

    recipe: Recipe
    truth: np.ndarray
    outputs: np.ndarray

    @property
    def score(self) -> float:
        """The balanced accuracy or R²."""
        return headline(self.truth, self.outputs)

    @property
    def merit(self) -> float:
        """What a choice between trials goes by."""
        if self.truth.ndim > 1:
            return round(self.score, 6)
        doubt = (1 - self.outputs[np.arange(len(self.truth)), self.truth]) ** 2
        return round(self.score - CALIBRATION_WEIGHT * float(doubt.mean()), 4)


def fit_pipeline(samples: Samples, recipe: Recipe) -> Pipeline:
    """Fit a recipe that has one value for each setting."""
    samples = samples.take(recipe.usable(samples)).thinned(recipe.sampled_to, recipe.seed)
    with explained(str(recipe)), members_side_by_side(len(samples)):
        pipeline = build(recipe.method, recipe.settings, samples, recipe.seed)
        if samples.classes and not recipe.one_class and np.ptp(samples.y[samples.labelled]) == 0:
            samples = samples.take(samples.labelled)  # a fold whose groups hold one class can only answer that class
            pipeline = Pipeline([pipeline.steps[0], ("learn", DummyClassifier())])
        return pipeline.fit(samples.x, samples.y)


def outputs_of(pipeline: Pipeline, x: np.ndarray, classes: int) -> np.ndarray:
    """Return a probability for each of so many classes, seen in training or not; or, with none, the values."""
    if not classes:
        return pipeline.predict(x)
    probabilities = np.zeros((len(x), classes))
    probabilities[:, pipeline.classes_] = pipeline.predict_proba(x)
    return probabilities


def try_out(samples: Samples, recipes: Sequence[Recipe]) -> list[Trial]:
    """Cross-validate each recipe. One that cannot be fitted is left out, unless none can."""
    if samples.classes:
        folds = split(samples, INNER_FOLDS)
    else:
        folds = split(samples, len(samples) if len(samples) <= ONE_BY_ONE_SAMPLES else INNER_FOLDS, SWEEP_RUNS)

    def held_out(job: tuple[Recipe, Fold]) -> np.ndarray | InputError:
        recipe, fold = job
        try:
            with explained(recipe.method):
                pipeline = fit_pipeline(samples.take(fold.train), recipe)
                return outputs_of(pipeline, samples.x[fold.test], len(samples.classes))
        except InputError as error:
            return error

    if not folds:
        return []
    results = in_threads(held_out, [(recipe, fold) for recipe in recipes for fold in folds], "Choosing")
    truth = np.concatenate([samples.y[fold.test] for fold in folds])
    trials = []
    for index, recipe in enumerate(recipes):
        parts = [part for part in results[index * len(folds) :][: len(folds)] if isinstance(part, np.ndarray)]
        if len(parts) == len(folds) and np.isfinite(outputs := np.concatenate(parts)).all():
            trials.append(Trial(recipe, truth, outputs))
    return trials
