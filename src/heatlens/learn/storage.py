"""The model file: a zip of ``model.json`` and, for each predictor, its fitted objects in skops's format.

The weights of each neural network are a further member, in the safetensors format.
Nothing is unpickled. Only types that skops itself trusts, and those listed here, are ever built.
"""

import copy
import json
import os
import sys
import warnings
import zipfile
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cache
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from heatlens.errors import InputError, cause_of, require_version
from heatlens.learn import deep, estimators
from heatlens.learn.deep.base import Network, require_extra
from heatlens.learn.familiar import Familiar
from heatlens.learn.predictor import Predictor, parts_of
from heatlens.learn.recipe import Decision, Recipe
from heatlens.learn.samples import Feature
from heatlens.output import atomic_file
from heatlens.version import __version__

FORMAT_VERSION = 1
INDEX = "model.json"
MAX_UNPACKED_BYTES = 2 << 30
CHECK_TOLERANCE = 1e-4  # far above the rounding of another processor, far below a change that matters
_FITTED = ("pipeline", "familiar", "extractor", "checks")

TRUSTED_TYPES = (
    *(f"{kind.__module__}.{kind.__name__}" for kind in (Familiar, *(vars(estimators)[n] for n in estimators.__all__))),
    *(f"{kind.__module__}.{kind.__name__}" for kind in (vars(deep)[name] for name in deep.__all__)),
    "heatlens.features.images.assembly.Assembly",
    "heatlens.features.images.sift.Vocabulary",
    "numpy.dtype",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
    "sklearn.tree._tree.Tree",
)


@dataclass(frozen=True)
class ModelFile:
    """What a model file holds.

    Attributes
    ----------
    kind
        What the model takes as input, such as ``"table"``.
    predictors
        By name.
    details
        Whatever else that kind of model needs, as plain JSON values: its scores, for one.
    versions
        Of the libraries that fitted it.
    weights
        By name, as safetensors: those of networks that are no part of a predictor.
    """

    kind: str
    predictors: Mapping[str, Predictor]
    details: Mapping[str, Any]
    versions: Mapping[str, str] = field(default_factory=lambda: _versions())
    weights: Mapping[str, bytes] = field(default_factory=dict, repr=False)


def write_model(path: str | os.PathLike[str], model: ModelFile) -> None:
    """Write a model file, whole or not at all. The only file that it replaces is another model."""
    require_model_path(path)
    index = {
        "format_version": FORMAT_VERSION,
        "kind": model.kind,
        "versions": model.versions,
        "details": model.details,
        "predictors": {name: _described(predictor) for name, predictor in model.predictors.items()},
        "weights": list(model.weights),
    }
    weights = dict(model.weights)
    with atomic_file(path) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(INDEX, json.dumps(index, indent=1))
        for name, predictor in model.predictors.items():
            fitted = {key: getattr(predictor, key) for key in _FITTED}
            fitted = copy.deepcopy(fitted) if _networks(fitted) else fitted
            for number, network in enumerate(_networks(fitted), 1):  # each keeps only the name of its weights
                weights[f"{name}-{number}"], network.weights_ = network.weights_, f"{name}-{number}".encode()
            archive.writestr(f"{name}.skops", _skops().dumps(fitted))
        for name, content in weights.items():
            archive.writestr(f"{name}.safetensors", content, zipfile.ZIP_STORED)


def require_model_path(path: str | os.PathLike[str]) -> None:
    """Refuse a path that holds something other than a model."""
    if Path(path).is_dir():
        raise InputError(f"{path} is a folder; give a file name for the model")
    if Path(path).is_file() and Path(path).stat().st_size:
        with Path(path).open("rb") as file:
            if INDEX.encode() not in file.read(64):  # the name of a zip's first member
                raise InputError(f"{path} exists and is not a Heatlens model; choose another name")


def read_model(path: str | os.PathLike[str]) -> ModelFile:
    """Read a model file, and verify that it still gives the answers that it gave when it was written."""
    if not Path(path).is_file():
        raise InputError(f"there is no model file at {path}")
    try:
        with zipfile.ZipFile(path) as archive, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of other library versions: the checks below decide
            _require_small(archive)
            index = json.loads(archive.read(INDEX))
            require_version(path, index["format_version"], FORMAT_VERSION)
            predictors = {name: _restored(archive, name, entry) for name, entry in index["predictors"].items()}
            weights = {name: archive.read(f"{name}.safetensors") for name in index.get("weights", ())}
            model = ModelFile(index["kind"], predictors, dict(index["details"]), dict(index["versions"]), weights)
            same = all(_gives(predictors[name], entry["check_outputs"]) for name, entry in index["predictors"].items())
    except (InputError, PermissionError):
        raise
    except Exception as error:  # a damaged file can fail in any way, in any library
        raise InputError(f"{path} is damaged, or is not a Heatlens model ({cause_of(error)})") from error
    if not same:
        made = ", ".join(f"{name} {number}" for name, number in model.versions.items())
        raise InputError(f"{path} no longer gives its recorded answers; train it again, or use it with {made}")
    return model


@cache
def _skops() -> ModuleType:
    """skops loads all of scikit-learn, whose adapters for PyTorch and Dask would load those too, for seconds."""
    adapters = {f"sklearn.externals.array_api_compat.{name}" for name in ("torch", "dask")} - sys.modules.keys()
    sys.modules.update(dict.fromkeys(adapters))  # type: ignore[arg-type]  # None makes their import fail
    try:
        return import_module("skops.io")
    finally:
        for name in adapters:
            sys.modules.pop(name, None)


def _versions() -> dict[str, str]:
    return {"heatlens": __version__} | {name: version(name) for name in ("scikit-learn", "numpy", "scipy", "skops")}


def _described(predictor: Predictor) -> dict[str, Any]:
    return {
        "method": predictor.recipe.method,
        "settings": predictor.recipe.settings,
        "seed": predictor.recipe.seed,
        "features": [asdict(feature) for feature in predictor.features],
        "classes": predictor.classes,
        "targets": predictor.targets,
        "decision": asdict(predictor.decision),
        "check_outputs": predictor.outputs(predictor.checks).tolist(),
    }


def _restored(archive: zipfile.ZipFile, name: str, entry: dict[str, Any]) -> Predictor:
    with archive.open(f"{name}.skops") as member, zipfile.ZipFile(member) as inner:
        _require_small(inner)
    fitted = _skops().loads(archive.read(f"{name}.skops"), trusted=list(TRUSTED_TYPES))
    _require_sound_trees(fitted)
    for network in _networks(fitted):
        require_extra("this model")
        network.weights_ = archive.read(f"{network.weights_.decode()}.safetensors")
    return Predictor(
        Recipe(entry["method"], entry["settings"], entry["seed"]),
        tuple(Feature(each["name"], tuple(each["categories"])) for each in entry["features"]),
        tuple(entry["classes"]),
        tuple(entry["targets"]),
        decision=Decision(**entry["decision"]),
        **{key: fitted[key] for key in _FITTED},
    )


def _networks(fitted: Any) -> list[Network]:
    return [part for part in parts_of(fitted) if isinstance(part, Network) and hasattr(part, "weights_")]


def _gives(predictor: Predictor, recorded: list[list[float]]) -> bool:
    size = 1 if predictor.classes else np.std(recorded, axis=0) + 1e-4 * np.abs(recorded).max(axis=0)
    return bool((np.abs(predictor.outputs(predictor.checks) - recorded) <= CHECK_TOLERANCE * size).all())


def _require_small(archive: zipfile.ZipFile) -> None:
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise ValueError(f"it unpacks to more than {MAX_UNPACKED_BYTES >> 30} GB")


def _require_sound_trees(fitted: Any) -> None:
    """Trees are walked with no check of their indices, so each branch must lead onward and to a real feature."""
    for owner in parts_of(fitted):
        for part in (*getattr(owner, "estimators_", ()), owner):
            if hasattr(part, "tree_"):
                tree = part.tree_
                if not 0 < tree.node_count <= tree.capacity:
                    raise ValueError("a tree has a wrong number of nodes")
                branches = (tree.children_left, tree.children_right, tree.feature, tree.children_left != -1)
                _require_onward(*branches, min(part.n_features_in_, owner.n_features_in_))
        for stage in getattr(owner, "_predictors", ()):
            for nodes in (tree.nodes for tree in stage):
                if nodes["is_categorical"].any():
                    raise ValueError("a tree has a kind of branch that Heatlens never makes")
                branches = (nodes["left"], nodes["right"], nodes["feature_idx"], nodes["is_leaf"] == 0)
                _require_onward(*branches, owner.n_features_in_)


def _require_onward(left: np.ndarray, right: np.ndarray, feature: np.ndarray, inner: np.ndarray, width: int) -> None:
    at, children = np.flatnonzero(inner), np.array([left[inner], right[inner]])
    onward = len(left) and ((children > at) & (children < len(left))).all() and (right[~inner] <= 0).all()
    if not (onward and (feature[inner] >= 0).all() and (feature < width).all()):
        raise ValueError("a tree has a branch that leads nowhere")
