"""The four jobs, as Python functions. Each tells the kind of data, refuses what does not suit it, and hands it on."""

import os
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

from heatlens.errors import InputError, unknown
from heatlens.features.images import DESCRIPTORS
from heatlens.io.tables import TableLike
from heatlens.learn import CLUSTERERS, METHODS, Recipe, read_model
from heatlens.learn.catalogue import AUTO, method_named
from heatlens.learn.evaluation import FOLDS
from heatlens.learn.samples import Label
from heatlens.learn.settings import listed_name
from heatlens.text import flag
from heatlens.training.images import cluster_images, compare_images, train_images
from heatlens.training.kinds import DETECTORS, Kind, asks_for_boxes, kind_of
from heatlens.training.manifest import OPTIONS
from heatlens.training.recordings import Sources, cluster_recording, compare_recordings, train_recordings
from heatlens.training.results import Clusters, Comparison
from heatlens.training.table_model import cluster_table, compare_table, train_table
from heatlens.training.tables import Roles

Names = str | Sequence[str]
MODELS = {
    "table": "table_model:TableModel",
    "images": "images:ImageModel",
    "boxes": "boxes:BoxModel",
    "recording": "recording_model:RecordingModel",
    "depth": "calibration_model:DepthModel",
    "map": "calibration_model:MapModel",
    "unet": "unet:UNetModel",
}
"""The class of each kind of model, which is imported only when one is opened."""


def train(
    data: TableLike,
    target: Names = (),
    method: str = AUTO,
    *,
    settings: Mapping[str, Any] | None = None,
    group: str | None = None,
    ignore: Names = (),
    keep: Names = (),
    task: str | None = None,
    test: "TableLike | None" = None,
    folds: int = FOLDS,
    seed: int = 0,
    costs: Mapping[tuple[Label, Label], float] | None = None,
    false_alarm_rate: float | None = None,
    sound: Label | None = None,
    features: Names = (),
    boxes: str | os.PathLike[str] | None = None,
    **recordings: Any,
) -> Any:
    """Learn from a table, from images or from recordings, and score that on held-out samples.

    Parameters
    ----------
    data
        A table (CSV, TSV, xlsx, Parquet or a data frame); a folder of images with a subfolder a class; a manifest,
        which is a table with columns ``recording`` and ``labels``; or one recording.
    target
        The column to predict, or several numeric ones. For recordings, what to measure, such as ``depth_mm``.
    method, settings
        An entry of the catalogue, and its settings. A list is a set of values to search.
    group
        What is held out together: a column such as a batch or a part; for images, "folder" or "prefix".
    ignore, keep
        Columns to leave out; columns to use although they look like an identifier or a copy of the target.
    task
        "classify" or "regress", where the target's values do not settle it.
    test
        Further data of the same kind, on which the finished model is scored once.
    folds, seed
        The number of held-out parts, and the seed of all that is random.
    costs, false_alarm_rate, sound
        Decide by the cost of each (true, predicted) error, or so that this share of the `sound` class raises an alarm.
    features
        The descriptors of images. By default they are chosen for you.
    boxes
        Pascal VOC or COCO boxes round things in the images. The model then finds such things.
    **recordings
        For recordings: the set-up, as for `heatlens.inspect`; ``class_names``, by code; and for one, its ``labels``.

    Returns
    -------
    A `heatlens.training.Model`, with ``predict``, ``save`` and ``report``.
    """
    roles = Roles(_names(target), group, _names(ignore), _names(keep), task)
    recordings, features, settings = _given(recordings), _names(features), settings or {}
    if boxes or asks_for_boxes(data, method):
        from heatlens.training.boxes import train_finder

        if any((target, ignore, keep, task, costs, false_alarm_rate, sound, recordings)):
            raise InputError("boxes name their own classes; columns, costs and a recording's set-up do not apply")
        if not isinstance(data, str | os.PathLike) or not isinstance(test, str | os.PathLike | None):
            raise InputError("things are found in images; give the folder that holds them")
        return train_finder(data, boxes, method, features, settings, group, test, folds, seed)
    _require_for("train", [method])
    recipe = Recipe(method, settings, seed, costs or {}, false_alarm_rate, sound)
    if recipe.method == "unet":
        from heatlens.training.unet import train_unet

        if any((set(roles.targets) - {"labels"}, ignore, keep, features, task == "regress")):
            raise InputError("unet learns classes from label images; it has no target, columns or descriptors")
        return train_unet(data, recipe, group, test, **recordings)
    kind, data = _opened(data, [method], roles, features, recordings)
    if kind == "table":
        return train_table(data, roles.suited_to([method]), recipe, folds, test)
    if kind == "images":
        return train_images(data, recipe, features, settings, group, test, folds)
    return train_recordings(Sources.of(kind, data, roles, **recordings), recipe, folds, test)


def compare(
    data: TableLike,
    target: Names = (),
    methods: Names = (),
    *,
    method: Names = (),
    settings: Mapping[str, Any] | None = None,
    group: str | None = None,
    ignore: Names = (),
    keep: Names = (),
    task: str | None = None,
    folds: int = FOLDS,
    seed: int = 0,
    costs: Mapping[tuple[Label, Label], float] | None = None,
    false_alarm_rate: float | None = None,
    sound: Label | None = None,
    features: Names = (),
    **recordings: Any,
) -> Comparison:
    """Rank methods on the same held-out folds: those named, ``"all"``, or a usual set.

    `method` is the same as `methods`, and the other options are those of `train`.
    A setting such as ``"svm.C"`` goes to one method.
    """
    roles = Roles(_names(target), group, _names(ignore), _names(keep), task)
    recordings, features, settings = _given(recordings), _names(features), settings or {}
    methods = [name.strip() for each in _names(methods) + _names(method) for name in each.split(",") if name.strip()]
    _require_for("compare", methods)
    shared: dict[str, Any] = {"seed": seed, "costs": costs or {}, "false_alarm_rate": false_alarm_rate, "sound": sound}
    kind, data = _opened(data, methods, roles, features, recordings)
    if kind == "table":
        return compare_table(data, roles.suited_to(methods), methods, settings, folds, **shared)
    if kind == "images":
        return compare_images(data, methods, features, settings, group, folds, **shared)
    return compare_recordings(Sources.of(kind, data, roles, **recordings), methods, settings, folds, **shared)


def cluster(
    data: TableLike,
    method: str = "kmeans",
    k: int | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    ignore: Names = (),
    keep: Names = (),
    seed: int = 0,
    features: Names = (),
    **recordings: Any,
) -> Clusters:
    """Find `k` groups, or as many as fit best, among a table's rows, a folder's images or a recording's pixels.

    The options are those of `train`.
    """
    roles = Roles(ignore=_names(ignore), keep=_names(keep))
    recordings, features = _given(recordings), _names(features)
    settings = {**(settings or {}), **({} if k is None else {"k": k})}
    _require_for("cluster", [method])
    kind, data = _opened(data, (), roles, features, recordings)
    if kind == "table":
        return cluster_table(data, roles, method, settings, seed)
    if kind == "images":
        return cluster_images(data, method, features, settings, seed)
    return cluster_recording(Sources.of(kind, data, roles, **recordings), method, settings, seed)


def load_model(path: str | os.PathLike[str]) -> Any:
    """Open a saved model. No code in the file is run, and its recorded answers are verified."""
    file = read_model(path)
    if file.kind not in MODELS:
        raise InputError(f"{path} is a model of kind {file.kind!r}, from a newer Heatlens; upgrade to open it")
    module, _, name = MODELS[file.kind].partition(":")
    return getattr(import_module(f"heatlens.training.{module}"), name)(file)


def _names(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else [str(name) for name in names or ()]


def _given(options: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in options.items() if value is not None}


def _require_for(job: str, methods: Sequence[str]) -> None:
    """Say where a name belongs, if `heatlens methods` lists it for another job."""
    for name in map(listed_name, methods):
        if name in (CLUSTERERS if job == "cluster" else METHODS):
            continue
        if job == "train" and ("," in name or name == "all"):
            raise InputError("train takes one method; to rank several, use compare")
        for names, advice in (
            (METHODS, "learns from labels; use it with train or compare"),
            (CLUSTERERS, "needs no labels; use it with cluster"),
            (DETECTORS, "learns from boxes; use it with train"),
            (DESCRIPTORS, "describes images; name it with --features"),
        ):
            if name in names:
                raise InputError(f"{name} {advice}")


def _opened(
    data: Any, methods: Sequence[str], roles: Roles, features: Sequence[str], recordings: Mapping[str, Any]
) -> tuple[Kind, Any]:
    """Do as `kind_of` does, and refuse the methods and options that do not apply to that kind."""
    for key in recordings.keys() - {*OPTIONS, "labels", "class_names"}:
        raise unknown("option", key, [*OPTIONS, "labels", "class_names", *(train.__kwdefaults__ or ()), "target"])
    named = [method_named(name) for name in methods if name != "all"]
    kind, data = kind_of(data, as_frames=bool(recordings))
    for method in named:
        method.require_usable(kind if kind in ("table", "images") else "recordings")
    if kind == "table" and recordings:
        raise InputError(f"{flag(next(iter(recordings)))} is for recordings, and this is a table of readings")
    if kind == "images" and any((roles.targets, roles.ignore, roles.keep, roles.task == "regress")):
        raise InputError("images have no columns to name or regress; each one's class is the name of its subfolder")
    if kind != "images" and features:
        raise InputError("--features chooses the descriptors of images, and this is no folder of images")
    return kind, data
