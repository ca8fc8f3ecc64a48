"""Settings as people type them, and how they reach an estimator."""

from collections.abc import Iterable, Mapping
from typing import Any

from heatlens.errors import InputError, unknown
from heatlens.text import spelling

SEQUENCES = {"layers", "hidden_layer_sizes", "feature_weights", "methods", "weights", "priors", "shape"}
"""Settings whose value can be a list. A list for any other is a set of values to search."""

_WORDS = {"true": True, "yes": True, "false": False, "no": False, "none": None}
_SPELLINGS = {
    "rbf": "gaussian",
    "poly": "polynomial",
    "chi2": "chi-squared",
    "ovo": "one-against-one",
    "ovr": "one-against-all",
    "seuclidean": "standardised",
    "standardized": "standardised",
    "minmax": "0-1",
}
_VERBATIM = {"backbone", "start"}  # these name a file, in which the case of a letter matters
_NOT_FOR_USERS = {"random_state", "n_jobs", "verbose", "warm_start", "categorical", "estimator", "estimators", "memory"}


def listed_name(name: object) -> str:
    """Return a typed name of a method or descriptor as the catalogue spells it: ``Naive_Bayes`` is ``naive-bayes``."""
    return spelling(str(name)).replace("_", "-")


def parse_settings(pairs: Iterable[str]) -> dict[str, Any]:
    """Return the settings typed as ``KEY=VALUE``, where a value with commas is a list."""
    settings = {}
    for pair in pairs:
        key, _, text = (part.strip() for part in pair.partition("="))
        values = [_value(word.strip()) for word in text.strip("()[]").split(",") if word.strip()]
        if not (key and values):
            raise InputError(f"a setting is written KEY=VALUE, not {pair!r}")
        settings[key] = text if _is_verbatim(key) else values if len(values) > 1 else values[0]
    return settings


def tidy(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings with one spelling of each name, and plain Python values."""
    tidied = {}
    for key, value in settings.items():
        *member, name = key.lower().split(".")
        name = "C" if name == "c" else name.replace("-", "_")
        tidied[".".join([*member, name])] = str(value) if _is_verbatim(key) else _plain(value)
    return tidied


def written(settings: Mapping[str, Any]) -> str:
    """Return the settings as they would be typed."""

    def word(value: Any) -> str:
        if isinstance(value, list | tuple):
            return ",".join(map(word, value))
        return str(value).lower() if value is None or isinstance(value, bool) else str(value)

    return " ".join(f"{key}={word(value)}" for key, value in settings.items())


def open_settings(estimator: Any, aliases: Mapping[str, str]) -> dict[str, str]:
    """Return the names that a user may set, each with the estimator's own name for it."""
    own = () if hasattr(estimator, "steps") else estimator.get_params(deep=False)
    return {name: name for name in own if name not in _NOT_FOR_USERS and name not in aliases} | dict(aliases)


def configured(estimator: Any, name: str, settings: Mapping[str, Any], aliases: Mapping[str, str], seed: int) -> Any:
    """Return the estimator, with the settings and the seed applied to it."""
    names = open_settings(estimator, aliases)
    for key, value in settings.items():
        if key not in names:
            raise unknown(f"{name} setting", key, [*names, "scale", "reduce", "components", "samples"])
        estimator.set_params(**{names[key]: value})
    if "random_state" in estimator.get_params(deep=False):
        estimator.set_params(random_state=seed)
    return estimator


def _is_verbatim(key: str) -> bool:
    return key.lower().rpartition(".")[2] in _VERBATIM


def _plain(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple | range):
        return [_plain(each) for each in value]
    return _SPELLINGS.get(value.lower(), value.lower()) if isinstance(value, str) else value


def _value(word: str) -> Any:
    for kind in (int, float):
        try:
            return kind(word)
        except ValueError:
            pass
    return _WORDS.get(word.lower(), word)
