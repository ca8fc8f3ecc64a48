"""Choose a method's settings, or the method itself, on folds of the training samples alone."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid

from heatlens.errors import InputError, unknown
from heatlens.learn.catalogue import AUTO, EPOCHS_ON_MANY, MANY_SAMPLES, Space, method_named
from heatlens.learn.pipelines import FOR_ANY_METHOD
from heatlens.learn.recipe import Recipe
from heatlens.learn.samples import Samples
from heatlens.learn.settings import SEQUENCES
from heatlens.learn.trials import Trial, fit_pipeline, try_out

SEARCH_SAMPLES = 3000  # settings that suit this many suit more
RANDOM_TRIES = 10
MAX_GRID = 500
BUDGET_CELLS = 5e6  # auto tries as many methods as make this many cells in all, but never fewer than FEWEST_TRIED
FEWEST_TRIED = 5
MOST_UNEVEN = 4  # the commonest class over the rarest, up to which a method that cannot weigh them is tried
FUSED = 3
FUSION_ALLOWANCE = 0.01  # the best single score is partly luck, so a fusion this close to it is the safer choice

_EVEN: dict[str, Any] = {"class_weight": "balanced"}  # a rare fault must count as much as the common sound class
_CANDIDATES: dict[str, list[tuple[str, dict[str, Any]]]] = {
    "classify": [
        ("gaussian-bayes", {"priors": "equal"}),
        ("svm", {"C": 10.0, **_EVEN}),
        ("forest", {"trees": 100, "oob_score": False, **_EVEN}),
        ("gaussian-bayes", {"priors": "equal", "scale": "pattern"}),
        ("gaussian-bayes", {"priors": "equal", "scale": "log"}),
        ("logistic", {"C": 1.0, **_EVEN}),
        ("svm", {"C": 10.0, "scale": "pattern", **_EVEN}),
        ("gaussian-bayes", {"priors": "equal", "covariance": "per-class"}),
        ("knn", {"k": 5, "weights": "distance"}),
        ("svm", {"C": 1.0, **_EVEN}),
    ],
    "regress": [
        ("bayesian-linear", {}),
        ("svm", {"C": 10.0}),
        ("forest", {"trees": 100, "oob_score": False}),
        ("bayesian-linear", {"scale": "log"}),
        ("locally-weighted", {"k": 40, "alpha": 0.01}),
        ("polynomial", {"degree": 2, "alpha": 0.1}),
        ("polynomial", {"degree": 3, "alpha": 0.01}),
        ("svm", {"C": 10.0, "scale": "log"}),
        ("boosted-trees", {}),
    ],
}
_SLOW_ON_MANY = ("svm", "forest", "knn", "locally-weighted")
_LIGHTER: dict[str, dict[str, Any]] = {  # enough for a trial
    "forest": {"trees": 20},
    "boosted-trees": {"trees": 40, "learning_rate": 0.2},
}


def choose(samples: Samples, recipe: Recipe) -> tuple[Recipe, list[Trial]]:
    """Return a recipe with one value for each setting, and the trials that chose it."""
    if recipe.method == AUTO:
        return _choose_method(samples, recipe)
    candidates = _combinations(samples, recipe)
    if len(candidates) == 1:
        return candidates[0], []
    trials = try_out(few := samples.thinned(SEARCH_SAMPLES, recipe.seed), candidates)
    for candidate in candidates:
        if all(trial.recipe is not candidate for trial in trials):
            fit_pipeline(few, candidate)  # a wrong setting is refused, and not just outranked
    return (max(trials, key=lambda trial: trial.merit).recipe if trials else candidates[0]), trials


def _combinations(samples: Samples, recipe: Recipe) -> list[Recipe]:
    method, given = method_named(recipe.method), dict(recipe.settings)
    search, tries = given.pop("search", "grid") or "none", given.pop("tries", RANDOM_TRIES)
    if search not in ("grid", "random", "none"):
        raise unknown("search", str(search), ("grid", "random", "none"))
    if not isinstance(tries, int) or tries < 1:
        raise InputError(f"tries must be a whole number above zero, not {tries}")
    space: Space = {key: values for key, values in given.items() if _is_search(key, values)}
    if search != "none" and given.get("feature_weights") != "learn":  # learning weights is itself a search
        fixed = {method.aliases.get(key, key) for key in given}
        usual = method.space(int(samples.labelled.sum()), sum(len(each.categories) or 1 for each in samples.features))
        space |= {key: values for key, values in usual.items() if method.aliases.get(key, key) not in fixed}
    count = math.prod(map(len, space.values()))
    if not 0 < count <= (math.inf if search == "random" else MAX_GRID):
        raise InputError(f"the search has {count} combinations; list 1 to {MAX_GRID}, or set search=random")
    grid, random = ParameterGrid(space), np.random.default_rng(recipe.seed)
    picks = np.sort(random.choice(count, min(tries, count), replace=False)) if search == "random" else range(count)
    return [replace(recipe, settings=given | grid[pick]) for pick in picks]


def _is_search(key: str, value: Any) -> bool:
    if not isinstance(value, list):
        return False
    name = key.rpartition(".")[2]
    return name not in SEQUENCES or (name != "methods" and all(isinstance(each, list | str) for each in value))


def _choose_method(samples: Samples, recipe: Recipe) -> tuple[Recipe, list[Trial]]:
    if strangers := [key for key, value in recipe.settings.items() if key not in FOR_ANY_METHOD or type(value) is list]:
        raise InputError(f"auto takes one value of {', '.join(FOR_ANY_METHOD)}; name a --method to set {strangers[0]}")
    count = min(int(samples.labelled.sum()), recipe.sampled_to)
    listed = _for_many(samples) if count > MANY_SAMPLES else []
    listed += [each for each in _CANDIDATES[samples.task] if each not in listed]
    samples = samples.thinned(np.clip(count // 10, SEARCH_SAMPLES, 4 * SEARCH_SAMPLES), recipe.seed)
    has_pattern = len(samples.features) > 2 and not any(feature.categories for feature in samples.features)
    candidates = [
        replace(recipe, method=name, settings=settings | dict(recipe.settings))
        for name, settings in listed
        if (has_pattern or settings.get("scale") != "pattern")
        and not ("scale" in settings and "scale" in recipe.settings)
        and (count <= MANY_SAMPLES or name not in _SLOW_ON_MANY)
        and len(samples.features) ** settings.get("degree", 0) < 2000
    ][: max(FEWEST_TRIED, int(BUDGET_CELLS / samples.x.size))]
    light = [replace(each, settings={**each.settings, **_LIGHTER.get(each.method, {})}) for each in candidates]
    trials = [replace(trial, recipe=candidates[light.index(trial.recipe)]) for trial in try_out(samples, light)]
    if not trials:
        return candidates[0], []
    best, *others = sorted(trials, key=lambda trial: -trial.merit)
    if not others or best.score > 0.999:
        return best.recipe, trials
    fused = _fusion([best, *others][:FUSED], recipe, samples)
    allowance = FUSION_ALLOWANCE * min(1, 10 * (1 - best.score))  # near a perfect score there is little room for luck
    return (fused if fused.merit >= best.merit - allowance else best).recipe, [*trials, fused]


def _for_many(samples: Samples) -> list[tuple[str, dict[str, Any]]]:
    """The network cannot weigh its classes, and would learn to miss a rare one."""
    sizes = np.bincount(samples.strata[samples.labelled])
    network = [("mlp", {"epochs": EPOCHS_ON_MANY})] if sizes.max() <= MOST_UNEVEN * sizes.min() else []
    return [("boosted-trees", _EVEN if samples.classes else {}), *network]


def _fusion(members: list[Trial], recipe: Recipe, samples: Samples) -> Trial:
    settings: dict[str, Any] = {"methods": [member.recipe.method for member in members]}
    settings |= {"weights": "equal"} if samples.classes else {}
    for place, member in enumerate(members, 1):
        settings |= {f"{place}.{key}": value for key, value in member.recipe.settings.items() if key != "samples"}
    settings |= {"samples": recipe.settings["samples"]} if "samples" in recipe.settings else {}
    outputs = [member.outputs for member in members]
    joint = np.mean(outputs, axis=0) if samples.classes else np.median(outputs, axis=0)
    return Trial(replace(recipe, method="fusion", settings=settings), members[0].truth, joint)
