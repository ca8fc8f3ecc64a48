"""Score one recipe or rank several, and say what to bear in mind about the scores."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from heatlens.errors import InputError
from heatlens.learn import METHODS, Evaluation, Recipe, Samples, evaluate_and_fit
from heatlens.learn.pipelines import FOR_ANY_METHOD
from heatlens.training.results import Training

Scored = TypeVar("Scored", bound=Evaluation)

USUAL_METHODS = {
    "classify": ("knn", "svm", "tree", "forest", "logistic", "mlp", "rbf-network", "naive-bayes", "gaussian-bayes"),
    "regress": ("linear", "polynomial", "bayesian-linear", "locally-weighted", "knn", "svm", "tree", "forest", "mlp"),
}


def trained(source: str, samples: Samples, recipe: Recipe, folds: int, notes: Sequence[str] = ()) -> Training:
    """Fit a recipe to samples, and score it on held-out folds."""
    evaluation, predictor = evaluate_and_fit(samples, recipe, folds)
    notes = [*notes, *_sampling(predictor.recipe, evaluation.samples)]
    chance = 1 / np.count_nonzero(evaluation.confusion.any(axis=1)) if samples.classes else 0
    if chance == 1:
        notes = [*notes, "All samples are sound, so the scores show false alarms only, and not what would be missed."]
    elif evaluation.score <= chance + evaluation.spread / np.sqrt(len(evaluation.by_fold)):
        notes = [*notes, "On held-out samples this model is not clearly better than guessing. Do not rely on it."]
    return Training(source, predictor, evaluation, notes)


def ranked(evaluate: Callable[[Recipe], Scored], recipes: Sequence[Recipe]) -> tuple[list[Scored], list[str]]:
    """Return each recipe's evaluation, best first, and notes. One that cannot be fitted is noted, unless none can."""
    evaluations, failures = [], []
    for recipe in recipes:
        try:
            evaluations.append(evaluate(recipe))
        except InputError as error:
            failures.append(error)
    if not evaluations:
        raise failures[0]
    notes = [note for each in evaluations for note in _sampling(each.recipe, each.samples)]
    return sorted(evaluations, key=lambda each: each.rank), notes + [f"Not compared: {error}." for error in failures]


def recipes_for(methods: Sequence[str], task: str, settings: Mapping[str, Any], **shared: Any) -> list[Recipe]:
    """Return a recipe for each method. The setting ``svm.C`` goes to one method, and ``scale`` to all."""
    if list(methods) == ["all"]:
        comparable = (each for each in METHODS.values() if each.learns_from != "sound" and not each.extra)
        methods = [each.name for each in comparable if task in each.tasks]
    names = list(dict.fromkeys(Recipe(name).method for name in methods or USUAL_METHODS[task]))
    own: dict[str, dict[str, Any]] = {name: {} for name in names}
    for key, value in settings.items():
        name, _, rest = key.partition(".")
        if name.lower() in names and rest:
            own[name.lower()][rest] = value
        elif len(names) == 1 or key.lower() in (*FOR_ANY_METHOD, "search", "tries"):
            for each in own.values():
                each.setdefault(key, value)
        else:
            raise InputError(f"say which of the compared methods {key!r} is for, as in {names[0]}.{rest or key}")
    return [Recipe(name, own[name], **shared) for name in names]


def _sampling(recipe: Recipe, samples: Samples) -> list[str]:
    """The note, if any, that a recipe learns from only some of its posed samples."""
    if (count := int(recipe.usable(samples).sum())) <= recipe.sampled_to:
        return []
    advice = "" if "samples" in recipe.settings else " More take long; --set samples=N asks for them."
    return [f"{recipe.method} learned from {recipe.sampled_to:,} of the {count:,} samples, drawn at random.{advice}"]
