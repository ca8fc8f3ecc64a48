"""A fitted model of samples from any source, and how to make one."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline

from heatlens.errors import InputError
from heatlens.learn.catalogue import method_named
from heatlens.learn.familiar import Familiar
from heatlens.learn.recipe import Decision, Recipe, best_decision
from heatlens.learn.samples import Feature, Label, Samples
from heatlens.learn.search import choose
from heatlens.learn.threads import by_blocks, on_one_core
from heatlens.learn.trials import fit_pipeline, outputs_of, try_out

CHECKS = 12
SUMMARY_SAMPLES = 20_000  # ranges and spreads need no more
BLOCK_ROWS = (20_000, 65_536)  # many rows are answered in blocks of such sizes, which bounds memory and fills the cores
Z_90 = 1.6449
_ONE_FOR_EACH_SAMPLE = ("oob_decision_function_", "oob_prediction_", "transduction_", "labeled_iter_", "h_samples_")


@dataclass(frozen=True, eq=False)
class Predictor:
    """A fitted pipeline, with what is needed to use it and to trust it.

    Attributes
    ----------
    recipe
        The method and the settings that were chosen.
    checks
        Made-up feature rows, whose outputs a model file records and verifies.
    tried
        Each recipe that the search tried, with its development score.
    """

    recipe: Recipe
    features: tuple[Feature, ...] = field(repr=False)
    classes: tuple[Label, ...]
    targets: tuple[str, ...]
    pipeline: Pipeline = field(repr=False)
    decision: Decision = field(repr=False)
    familiar: Familiar = field(repr=False)
    checks: np.ndarray = field(repr=False)
    extractor: Any = field(default=None, repr=False)
    tried: tuple[tuple[str, float], ...] = field(default=(), repr=False)

    def matrix(self, x: np.ndarray) -> np.ndarray:
        """Return the feature matrix of raw samples. With no extractor, that is the samples themselves."""
        return x if self.extractor is None else np.asarray(self.extractor.transform(x))

    def outputs(self, matrix: np.ndarray) -> np.ndarray:
        """Return (samples, classes) probabilities, or (samples, targets) values."""
        if matrix.ndim != 2 or matrix.shape[1] != len(self.features):
            raise InputError(f"the model takes {len(self.features)} features a sample, not an array of {matrix.shape}")
        if len(matrix) < 2 * BLOCK_ROWS[0]:
            return outputs_of(self.pipeline, matrix, len(self.classes))
        rows = math.ceil(len(matrix) / (2 * math.ceil(len(matrix) / (2 * BLOCK_ROWS[1]))))  # an even number of blocks
        return by_blocks(lambda block: outputs_of(self.pipeline, block, len(self.classes)), matrix, rows)

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        """Return the class index that follows from each row of outputs; values stay as they are."""
        return self.decision(outputs) if self.classes else outputs

    def predict(self, x: np.ndarray) -> np.ndarray:
        """Return the class indices, or the values, of raw samples."""
        return self.decide(self.outputs(self.matrix(x)))

    def half_widths(self, matrix: np.ndarray) -> np.ndarray | None:
        """Return half the width of each value's 90 % interval, for the methods that give one."""
        if not method_named(self.recipe.method).gives_intervals:
            return None
        return Z_90 * self.pipeline[-1].deviation(self.pipeline[:-1].transform(matrix))


def fit(samples: Samples, recipe: Recipe) -> Predictor:
    """Search, fit and set the decision, all from `samples` alone."""
    return fit_posed(recipe.posed(samples), recipe)


def fit_posed(samples: Samples, recipe: Recipe) -> Predictor:
    """Do as `fit` does, for samples or a fold of samples that `Recipe.posed` has passed."""
    samples, extractor = extracted(samples)
    chosen, trials = choose(samples, recipe)
    pipeline = fit_pipeline(samples, chosen)
    for part in parts_of(pipeline):
        if isinstance(part, BaseEstimator):
            for name in _ONE_FOR_EACH_SAMPLE:
                vars(part).pop(name, None)
    decision = Decision()
    if recipe.costs or recipe.false_alarm_rate:
        held_out = try_out(samples, [chosen])  # on them all: a threshold rests on how rare each class is
        if not held_out:
            raise InputError("too few samples to choose a threshold")
        decision = best_decision(recipe, samples.classes, held_out[0].truth, held_out[0].outputs)
    learned = samples.take(samples.y == 0) if recipe.one_class else samples
    few = learned.thinned(SUMMARY_SAMPLES, recipe.seed)
    with on_one_core():
        familiar = Familiar().fit(few.x)
    tried = tuple((str(trial.recipe), trial.score) for trial in trials)
    checks = _made_up(few, familiar)
    return Predictor(
        chosen,
        samples.features,
        samples.classes,
        samples.targets,
        pipeline,
        decision,
        familiar,
        checks,
        extractor,
        tried,
    )


def extracted(samples: Samples) -> tuple[Samples, Any]:
    """Return the samples as a feature matrix, and the fitted extractor, if any, that made it."""
    if samples.extractor is None:
        return samples, None
    extractor = clone(samples.extractor)
    with on_one_core():
        x = np.asarray(extractor.fit_transform(samples.x, samples.y))
    return replace(samples, x=x, extractor=None), extractor


def parts_of(whole: Any) -> Iterator[Any]:
    """Yield an object and, once each, all that it holds in attributes and containers."""
    waiting, seen = [whole], set()
    while waiting:
        part = waiting.pop()
        if id(part) in seen or isinstance(part, str | int | float | type):
            continue
        seen.add(id(part))
        yield part
        if isinstance(part, list | tuple | set) or (isinstance(part, np.ndarray) and part.dtype == object):
            waiting += list(part.flat if isinstance(part, np.ndarray) else part)
        else:
            waiting += (part if isinstance(part, dict) else getattr(part, "__dict__", {})).values()


def _made_up(samples: Samples, familiar: Familiar) -> np.ndarray:
    """Rows round the classes' means, so that they probe the model where it matters and repeat no real sample."""
    random = np.random.default_rng(0)
    filled = np.where(np.isfinite(samples.x), samples.x, familiar.centre_)
    means = np.array([filled[samples.strata == stratum].mean(axis=0) for stratum in np.unique(samples.strata)])
    rows = random.dirichlet(np.full(len(means), 0.5), CHECKS) @ means
    rows += random.normal(size=rows.shape) * familiar.spread_ * np.geomspace(0.1, 1, CHECKS)[:, None]
    for index, feature in enumerate(samples.features):
        if feature.categories:
            rows[:, index] = random.integers(len(feature.categories), size=CHECKS)
    return rows
