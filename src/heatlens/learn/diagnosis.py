"""Evidence about a fitted model: what it relies on, where its borders lie, and whether it over- or under-fits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.pipeline import Pipeline

from heatlens.errors import InputError
from heatlens.learn.catalogue import method_named
from heatlens.learn.deep.base import Network
from heatlens.learn.folds import Fold, split
from heatlens.learn.predictor import Predictor, extracted
from heatlens.learn.recipe import Recipe
from heatlens.learn.rules import rules_of
from heatlens.learn.samples import Samples
from heatlens.learn.scores import headline
from heatlens.learn.threads import in_threads, quietly
from heatlens.learn.trials import fit_pipeline, outputs_of

CURVE_SAMPLES = 1200  # curves take some thirty more fits, and show their trend with this many
CURVE_FOLDS = 3
SHUFFLED_CELLS = 5_000_000  # bounds the work of shuffling each feature in turn
MOST_SHUFFLED = 500
GRID = 120

_COMPLEXITY: dict[str, tuple[str, Sequence[Any]]] = {
    "knn": ("k", (45, 15, 5, 3, 1)),
    "locally-weighted": ("k", (100, 40, 15, 7, 4)),
    "polynomial": ("degree", (1, 2, 3, 5, 9)),
    "mlp": ("layers", (1, 4, 16, 64)),
    "rbf-network": ("units", (4, 16, 64, 256)),
    "gaussian-bayes": ("shrinkage", (1.0, 0.3, 0.03, 0.003, 0.0)),
    "bayes-net": ("bins", (2, 3, 5, 9)),
    "adaboost": ("count", (1, 5, 15, 50)),
    **dict.fromkeys(("svm", "logistic"), ("C", (0.01, 0.1, 1.0, 10.0, 100.0))),
    **dict.fromkeys(("tree", "id3", "forest", "boosted-trees"), ("depth", (1, 2, 4, 8, 16))),
}


@dataclass(frozen=True)
class Curve:
    """The score on the samples learned from, and on held-out ones, as one thing changes."""

    changed: str
    values: Sequence[Any]
    learned: Sequence[float]
    held_out: Sequence[float]


@dataclass(frozen=True, eq=False)
class Regions:
    """Samples on their first two principal components, and the method's answers over that plane."""

    points: np.ndarray
    truth: np.ndarray
    extent: tuple[float, float, float, float]
    answers: np.ndarray


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """All the evidence. A part is empty where it does not apply.

    Attributes
    ----------
    importance
        By feature, largest first: how much the held-out squared error grows when that feature is shuffled.
    """

    importance: dict[str, float]
    learning: Curve | None
    complexity: Curve | None
    regions: Regions | None
    rules: list[str]
    loss_by_epoch: list[float]
    out_of_bag: float | None
    development_loss_by_epoch: Sequence[float] = ()


def diagnose(samples: Samples, predictor: Predictor, families: Sequence[str] = ()) -> Diagnosis:
    """Gather the evidence about a predictor, from some of the samples (those of its `Evaluation`).

    Given the name of each feature's family, importance is that of whole families.
    """
    recipe, learner = predictor.recipe, predictor.pipeline[-1]
    learner = learner if predictor.classes else learner.estimators_[0]
    if isinstance(learner, Network):  # its own curves tell of over-fitting, without twenty more trainings
        return Diagnosis({}, None, None, None, [], learner.loss_curve_, None, learner.development_curve_)
    few = extracted(samples.thinned(CURVE_SAMPLES, recipe.seed))[0]
    folds = split(few, CURVE_FOLDS)
    with quietly():
        return Diagnosis(
            _importance(few, recipe, folds, families or [feature.name for feature in few.features]),
            _learning_curve(few, recipe, folds),
            _complexity_curve(few, recipe, folds),
            _regions(few, predictor),
            rules_of(predictor),
            [float(loss) for loss in getattr(learner, "loss_curve_", [])],
            getattr(learner, "oob_score_", None),
        )


def _importance(samples: Samples, recipe: Recipe, folds: list[Fold], families: Sequence[str]) -> dict[str, float]:
    names, family = np.unique(families, return_inverse=True)
    count, width, classes = len(names), samples.x.shape[1], len(samples.classes)

    def growth(fold: Fold) -> np.ndarray:
        try:
            pipeline = fit_pipeline(samples.take(fold.train), recipe)
        except InputError:  # settings that suit all the samples may not suit a part
            return np.zeros(count)
        held = samples.take(fold.test).thinned(min(200, SHUFFLED_CELLS // (count * width) + 1), recipe.seed)
        shuffled = np.random.default_rng(recipe.seed).permutation(held.x)
        copies = np.where(family == np.arange(count + 1)[:, None, None], shuffled, held.x)  # the last is as it was
        outputs = outputs_of(pipeline, copies.reshape(-1, width), classes).reshape(count + 1, len(held), -1)
        errors = outputs - np.eye(classes)[held.y] if classes else (outputs - held.y) / np.nanstd(samples.y, axis=0)
        losses = (errors**2).sum(axis=2).mean(axis=1)
        return losses[:-1] - losses[-1]

    if count > MOST_SHUFFLED or not folds:
        return {}
    mean = np.mean(in_threads(growth, folds, "Weighing features"), axis=0)
    return {str(names[index]): float(mean[index]) for index in np.argsort(-mean)}


def _learning_curve(samples: Samples, recipe: Recipe, folds: list[Fold]) -> Curve | None:
    full = min((len(fold.train) for fold in folds), default=0)
    sizes = sorted({size for size in (full // 8, full // 4, full // 2, full) if size >= 4})
    return _curve(samples, folds, "Samples learned from", {size: (recipe, size) for size in sizes})


def _complexity_curve(samples: Samples, recipe: Recipe, folds: list[Fold]) -> Curve | None:
    method, member = recipe.method, ""
    if method == "fusion" and isinstance(recipe.settings.get("methods"), list):
        method, member = recipe.settings["methods"][0], "1."
    if method not in _COMPLEXITY:
        return None
    (name, values), aliases = _COMPLEXITY[method], method_named(method).aliases
    others = {key: value for key, value in recipe.settings.items() if aliases.get(key, key) != aliases.get(name, name)}
    points = {value: (replace(recipe, settings=others | {member + name: value}), len(samples)) for value in values}
    return _curve(samples, folds, f"{name} of {method}", points)


def _curve(samples: Samples, folds: list[Fold], changed: str, points: dict[Any, tuple[Recipe, int]]) -> Curve | None:
    classes = len(samples.classes)

    def scores(value: Any) -> tuple[Any, float, float] | None:
        recipe, size = points[value]
        learned, answers = [], []
        for fold in folds:
            train = samples.take(fold.train).thinned(size, recipe.seed)
            try:
                pipeline = fit_pipeline(train, recipe)
            except InputError:
                return None
            known = train.take(train.labelled)
            learned.append(headline(known.y, outputs_of(pipeline, known.x, classes)))
            answers.append(outputs_of(pipeline, samples.x[fold.test], classes))
        truth = np.concatenate([samples.y[fold.test] for fold in folds])
        return value, float(np.mean(learned)), headline(truth, np.concatenate(answers))

    found = [each for each in in_threads(scores, list(points) if folds else [], "Drawing curves") if each]
    return Curve(changed, *zip(*found, strict=True)) if len(found) > 1 else None


def _regions(samples: Samples, predictor: Predictor) -> Regions | None:
    """Fit the same method again to the two main components of the features, as the model prepares them."""
    samples = samples.take(samples.labelled)
    pipeline: Pipeline = predictor.pipeline
    if predictor.recipe.method == "fusion":
        pipeline = pipeline if not samples.classes else pipeline[-1].estimators_[0]
    if not samples.classes or predictor.extractor is not None:
        return None
    prepared = pipeline[:-1].transform(samples.x)
    if prepared.shape[1] < 2:
        return None
    spread = prepared.std(axis=0)
    points = PCA(2, random_state=0).fit_transform(prepared / np.where(spread > 0, spread, 1))
    low, high = np.quantile(points, [0.005, 0.995], axis=0)
    low, high = low - 0.1 * (high - low) - 1e-3, high + 0.1 * (high - low) + 1e-3
    grid = np.stack(np.meshgrid(*np.linspace(low, high, GRID).T), axis=-1).reshape(-1, 2)
    flat = {
        key: value
        for key, value in predictor.recipe.settings.items()
        if key.rpartition(".")[2] not in ("scale", "reduce", "components", "feature_weights")
    }
    try:
        refitted = fit_pipeline(replace(samples, x=points, features=()), replace(predictor.recipe, settings=flat))
    except InputError:
        return None
    answers = predictor.decide(outputs_of(refitted, grid, len(samples.classes))).reshape(GRID, GRID)
    return Regions(points, samples.y, (low[0], high[0], low[1], high[1]), answers)
