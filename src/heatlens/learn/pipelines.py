"""Turn a method and its settings into an unfitted pipeline: fill and encode, scale, reduce, learn."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sklearn.decomposition import PCA, FastICA
from sklearn.neural_network import BernoulliRBM
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from heatlens.errors import InputError, cause_of, unknown
from heatlens.learn import estimators as own
from heatlens.learn.catalogue import AUTO, Method, Settings, method_named
from heatlens.learn.deep import DeepAutoencoder
from heatlens.learn.samples import Feature, Samples
from heatlens.learn.settings import configured
from heatlens.learn.threads import on_one_core, quietly

Steps = list[tuple[str, Any]]
PREPARATION = ("scale", "reduce", "components")
FOR_ANY_METHOD = (*PREPARATION, "samples")
DEFAULT_COMPONENTS = 10
MOST_TERMS = 10_000  # of a polynomial; more take minutes to solve

SCALINGS: dict[str, Callable[[], Steps]] = {
    "none": list,
    "standard": lambda: [("scale", StandardScaler())],
    "0-1": lambda: [("scale", MinMaxScaler())],
    "log": lambda: [("log", own.LogScaler()), ("scale", StandardScaler())],
    "pattern": lambda: [("log", own.LogScaler(pattern=True)), ("scale", StandardScaler())],
}
REDUCERS: dict[str, Callable[[int, int], Steps]] = {
    "pca": lambda count, seed: [("reduce", PCA(count, random_state=seed))],
    "ica": lambda count, seed: [("reduce", FastICA(count, random_state=seed))],
    "isomap": lambda count, seed: [("reduce", own.LandmarkIsomap(count))],
    "rbm": lambda count, seed: [
        ("unit", MinMaxScaler(clip=True)),
        ("reduce", BernoulliRBM(count, n_iter=20, random_state=seed)),
        ("rescale", StandardScaler()),
    ],
    "autoencoder": lambda count, seed: [("reduce", own.Autoencoder(count, random_state=seed))],
    "stacked-autoencoder": lambda count, seed: [
        ("reduce", DeepAutoencoder(layers=(64, 32), code=count, pretrain=True, epochs=20, random_state=seed)),
        ("rescale", StandardScaler()),
    ],
}


def build(name: str, settings: Settings, samples: Samples, seed: int) -> Pipeline:
    """Return the unfitted pipeline of a method, for a feature matrix like that of `samples`."""
    method = method_named(name)
    steps, estimator = _parts(method, settings, samples, seed)
    if samples.task == "regress":
        estimator = own.EachTarget(estimator, standardise=method.name != "tree")  # its rules keep the user's units
    return Pipeline([*steps, ("learn", estimator)])


def preparation(
    settings: Settings, features: Sequence[Feature], count: int, seed: int, scale: str, keeps_codes: bool = False
) -> Steps:
    """Return the steps that come before a method, for `count` samples. `scale` is the default scaling."""
    reduce = settings.get("reduce")
    scale = str(settings.get("scale", "standard" if reduce and scale == "none" else scale) or "none")
    if scale not in SCALINGS:
        raise unknown("scale", scale, SCALINGS)
    categories = [len(feature.categories) for feature in features]
    spread = not keeps_codes or bool(reduce) or scale != "none"
    steps = [("encode", own.Encoder(categories, spread)), *SCALINGS[scale]()]
    if not reduce:
        if "components" in settings:
            raise InputError("components needs a way to reduce; also set reduce=pca")
        return steps
    if reduce not in REDUCERS:
        raise unknown("reduction", str(reduce), REDUCERS)
    width = sum(max(number, 1) for number in categories)
    return steps + REDUCERS[reduce](settings.get("components", max(1, min(DEFAULT_COMPONENTS, width, count - 1))), seed)


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Turn a library's refusal of a setting or of the data into one line."""
    try:
        with quietly(), on_one_core():
            yield
    except InputError:
        raise
    except (ValueError, TypeError) as error:
        raise InputError(f"{name} cannot be fitted: {cause_of(error)}") from error


def _parts(method: Method, settings: Settings, samples: Samples, seed: int) -> tuple[Steps, Any]:
    make = getattr(method, samples.task)
    if make is None:
        raise InputError(f"{method.name} cannot {samples.task}; 'heatlens methods' shows those that can")
    if method.only_for == "recordings":
        raise InputError(f"{method.name} learns from whole plates, and only with 'heatlens train'")
    own_settings = {key: value for key, value in settings.items() if key not in FOR_ANY_METHOD}
    if method.members:
        key, default = method.members
        names = own_settings.pop(key, default if samples.classes else ("bayesian-linear", "svm", "forest"))
        members = [method_named(name) for name in (names if isinstance(names, list | tuple) else [names])]
        for member in members:
            if member.name == AUTO or member.learns_from == "sound" or member.only_for:
                raise InputError(f"{method.name} cannot be built on {member.name}")
        join = _fused if key == "methods" else _wrapped
        steps, estimator = join(method, members, settings, own_settings, samples, seed)
    else:
        steps = preparation(settings, samples.features, len(samples), seed, method.scale, method.keeps_codes)
        estimator = make()
        if not steps[0][1].spread:
            estimator.categorical = [index for index, feature in enumerate(samples.features) if feature.categories]
    if method.name == "polynomial":
        estimator[-1].solver = _polynomial_solver(settings, settings.get("components", len(samples.features)))
    return steps, configured(estimator, method.name, own_settings, method.aliases, seed)


def _fused(
    method: Method, members: list[Method], settings: Settings, rest: dict[str, Any], samples: Samples, seed: int
) -> tuple[Steps, Any]:
    """Each member prepares the features in its own way. ``svm.C`` or ``2.C`` is a setting of one member."""
    shared = {key: settings[key] for key in PREPARATION if key in settings}
    by_name = {name: _taken(rest, name) for name in {member.name for member in members}}
    pipelines = []
    for place, member in enumerate(members, 1):
        steps, estimator = _parts(member, shared | by_name[member.name] | _taken(rest, str(place)), samples, seed)
        pipelines.append(Pipeline([*steps, ("learn", estimator)]))
    fill = preparation({}, samples.features, len(samples), seed, "none", keeps_codes=True)
    return fill, getattr(method, samples.task)().set_params(estimators=pipelines)


def _wrapped(
    method: Method, members: list[Method], settings: Settings, rest: dict[str, Any], samples: Samples, seed: int
) -> tuple[Steps, Any]:
    """The features are prepared as the base method likes them. ``base.C`` is a setting of the base."""
    weak = {"depth": 2} if (method.name, members[0].name) == ("adaboost", "tree") else {}  # a full tree leaves no error
    shared = {key: settings[key] for key in PREPARATION if key in settings}
    steps, base = _parts(members[0], weak | shared | _taken(rest, "base"), samples, seed)
    return steps, getattr(method, samples.task)().set_params(estimator=base)


def _taken(settings: dict[str, Any], member: str) -> dict[str, Any]:
    return {key.partition(".")[2]: settings.pop(key) for key in list(settings) if key.startswith(f"{member}.")}


def _polynomial_solver(settings: Settings, features: int) -> str:
    """The normal equations are ten times as fast, and exact enough for low powers with a penalty."""
    degree = settings.get("degree", 2)
    if degree > 1 and math.comb(int(features) + degree, degree) > MOST_TERMS:
        raise InputError(f"degree {degree} in {features} features has too many terms; lower it, or set reduce=pca")
    return "cholesky" if degree <= 3 and settings.get("alpha", 1) else "svd"
