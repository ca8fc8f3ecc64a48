"""The four jobs, as Python functions."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from heatlens.errors import InputError
from heatlens.io.tables import TableLike, read_table
from heatlens.learn import Recipe, find_clusters, read_model
from heatlens.learn.catalogue import AUTO, method_named
from heatlens.learn.evaluation import FOLDS
from heatlens.learn.samples import Label
from heatlens.training.boxes import BoxModel, asks_for_boxes, train_finder
from heatlens.training.calibration_model import DepthModel, MapModel
from heatlens.training.images import ImageModel, cluster_images, compare_images, train_images
from heatlens.training.kinds import Kind, kind_of
from heatlens.training.recording_model import RecordingModel
from heatlens.training.recordings import Sources, cluster_recording, compare_recordings, train_recordings
from heatlens.training.results import Clusters, Comparison, compared, recipes_for, trained
from heatlens.training.table_model import TableModel, tested
from heatlens.training.tables import Roles, features_of, samples_of
from heatlens.training.unet import UNetModel, train_unet

Names = str | Sequence[str]
MODEL_KINDS: dict[str, Any] = {
    kind.KIND: kind for kind in (TableModel, ImageModel, BoxModel, RecordingModel, DepthModel, MapModel, UNetModel)
}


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
    """Learn to predict a column of a table from the others, and score that on held-out rows.

    Parameters
    ----------
    data
        A CSV, TSV, xlsx or Parquet file, or a data frame. With columns ``recording`` and ``labels`` it is a manifest
        of recordings. Or one recording.
    target
        The column to predict, or several numeric ones.
    method, settings
        An entry of the catalogue, and its settings. A list is a set of values to search.
    group
        A column such as a batch or a part. Rows that share its value are held out together.
    ignore, keep
        Columns to leave out; columns to use although they look like an identifier or a copy of the target.
    task
        "classify" or "regress", where the target's values do not settle it.
    test
        A further table, on which the finished model is scored once.
    folds, seed
        The number of held-out parts, and the seed of all that is random.
    costs, false_alarm_rate, sound
        Decide by the cost of each (true, predicted) error, or so that this share of the `sound` class raises an alarm.
    features
        For a folder of images, with a subfolder a class: the descriptors. By default they are chosen for you.
    boxes
        Pascal VOC or COCO boxes round things in the images. The model then finds such things.
    **recordings
        For recordings: the set-up, as for `heatlens.inspect`; ``class_names``, by code; and for one, its ``labels``.
    """
    if boxes or asks_for_boxes(data, method):
        if any((target, ignore, keep, task, costs, false_alarm_rate, sound, *recordings.values())):
            raise InputError("boxes name their own classes; columns, costs and a recording's set-up do not apply")
        if not isinstance(data, str | os.PathLike) or not isinstance(test, str | os.PathLike | None):
            raise InputError("things are found in images; give the folder that holds them")
        return train_finder(data, boxes, method, _names(features), settings or {}, group, test, folds, seed)
    recipe = Recipe(method, settings or {}, seed, costs or {}, false_alarm_rate, sound)
    if recipe.method == "unet":
        if any((set(_names(target)) - {"labels"}, ignore, keep, features, task == "regress")):
            raise InputError("unet learns classes from label images; it has no target, columns or descriptors")
        return train_unet(data, recipe, group, test, **recordings)
    kind, table = kind_of(data, bool(recordings))
    _require_usable([method], kind)
    sources = _recordings(kind, table, recordings, target, group, task, ignore, keep)
    if _of_images(kind, features, target, ignore, keep, task == "regress"):
        return train_images(table, recipe, _names(features), settings or {}, group, test, folds)
    if sources:
        return train_recordings(sources, recipe, folds, test)
    test_table = None if test is None else read_table(test)
    roles = Roles(_names(target), group, _names(ignore), _names(keep), task or _only_task([method]))
    samples, notes = samples_of(table, roles, one_class=recipe.one_class)
    training = trained(table.source, samples, recipe, folds, notes)
    if test_table is not None:
        training = replace(training, test=tested(training, test_table))
    return TableModel.of(training)


def compare(
    data: TableLike,
    target: Names = (),
    methods: Names = (),
    *,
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

    The options are those of `train`. A setting such as ``"svm.C"`` goes to one method.
    """
    (kind, table), methods = kind_of(data, bool(recordings)), _names(methods)
    _require_usable(methods, kind)
    decision: dict[str, Any] = {"costs": costs or {}, "false_alarm_rate": false_alarm_rate, "sound": sound}
    sources = _recordings(kind, table, recordings, target, group, task, ignore, keep)
    if _of_images(kind, features, target, ignore, keep, task == "regress"):
        return compare_images(table, methods, _names(features), settings or {}, group, folds, seed, **decision)
    if sources:
        return compare_recordings(sources, methods, settings or {}, folds, seed=seed, **decision)
    roles = Roles(_names(target), group, _names(ignore), _names(keep), task or _only_task(methods))
    samples, notes = samples_of(table, roles)
    recipes = recipes_for(methods, samples.task, settings or {}, seed=seed, **decision)
    return compared(table.source, samples, recipes, folds, notes)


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
    """Find groups among the rows of a table: `k` of them, or as many as fit best."""
    kind, table = kind_of(data, bool(recordings))
    settings = {**(settings or {}), **({} if k is None else {"k": k})}
    sources = _recordings(kind, table, recordings, (), None, None, ignore, keep)
    if _of_images(kind, features, ignore, keep):
        return cluster_images(table, method, _names(features), settings, seed)
    if sources:
        return cluster_recording(sources, method, settings, seed)
    columns, x, notes = features_of(table, Roles(ignore=_names(ignore), keep=_names(keep)))
    return Clusters(table.source, find_clusters(x, method, settings, features=columns, seed=seed), columns, x, notes)


def load_model(path: str | os.PathLike[str]) -> Any:
    """Open a saved model. No code in the file is run, and its recorded answers are verified."""
    file = read_model(path)
    if file.kind not in MODEL_KINDS:
        raise InputError(f"{path} is a model of kind {file.kind!r}, from a newer Heatlens; upgrade to open it")
    return MODEL_KINDS[file.kind](file)


def _names(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else [str(name) for name in names or ()]


def _require_usable(methods: Sequence[str], kind: Kind) -> None:
    for name in set(methods) - {"all"}:
        method_named(name).require_usable("recordings" if kind in ("manifest", "recording") else kind)


def _recordings(
    kind: Kind, data: Any, given: Mapping[str, Any], target: Names, group: str | None, task: str | None, *columns: Names
) -> Sources | None:
    """Return what was said of recordings, if the data is that, and refuse options that do not apply to it."""
    options = {key: value for key, value in given.items() if value is not None}
    if kind not in ("manifest", "recording"):
        if options:
            raise InputError(f"{next(iter(options))} is no option for {'a table' if kind == 'table' else kind}")
        return None
    labels, class_names = options.pop("labels", None), options.pop("class_names", None)
    sources = Sources(kind, data, options, labels, class_names, _names(target), group)
    if any(columns):
        raise InputError("--ignore and --keep name the columns of a table of readings, and these are recordings")
    if task not in (None, sources.task):
        raise InputError("recordings are classified by their labels, or regressed on what --target names")
    return sources


def _of_images(kind: str, features: Names, *for_tables: Any) -> bool:
    """Tell whether the data is images, and refuse options that do not apply to it."""
    if kind == "images" and any(for_tables):
        raise InputError("images have no columns to name or regress; each one's class is the name of its subfolder")
    if kind != "images" and features:
        raise InputError("--features chooses the descriptors of images, and this is no folder of images")
    return kind == "images"


def _only_task(methods: Sequence[str]) -> str | None:
    """Regression, where a method can do nothing else: a target of whole numbers is then no set of codes."""
    only_regress = any(name != "all" and method_named(name).tasks == ("regress",) for name in methods)
    return "regress" if only_regress else None
