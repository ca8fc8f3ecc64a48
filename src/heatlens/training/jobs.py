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
from heatlens.training.kinds import kind_of
from heatlens.training.results import Clusters, Comparison, compared, recipes_for, trained
from heatlens.training.table_model import TableModel, tested
from heatlens.training.tables import Roles, features_of, samples_of

Names = str | Sequence[str]
MODEL_KINDS = {TableModel.KIND: TableModel}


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
) -> TableModel:
    """Learn to predict a column of a table from the others, and score that on held-out rows.

    Parameters
    ----------
    data
        A CSV, TSV, xlsx or Parquet file, or a data frame.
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
    """
    recipe = Recipe(method, settings or {}, seed, costs or {}, false_alarm_rate, sound)
    kind, table = kind_of(data)
    if kind != "table":
        raise InputError(f"Heatlens cannot yet learn from a {kind}")
    test_table = None if test is None else read_table(test)
    roles = Roles(_names(target), group, _names(ignore), _names(keep), task or _only_task([method]))
    samples, notes = samples_of(table, roles, one_class=recipe.method == "one-class")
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
) -> Comparison:
    """Rank methods on the same held-out folds: those named, ``"all"``, or a usual set.

    The options are those of `train`. A setting such as ``"svm.C"`` goes to one method.
    """
    (kind, table), methods = kind_of(data), _names(methods)
    if kind != "table":
        raise InputError(f"Heatlens cannot yet learn from a {kind}")
    roles = Roles(_names(target), group, _names(ignore), _names(keep), task or _only_task(methods))
    samples, notes = samples_of(table, roles)
    decision = {"costs": costs or {}, "false_alarm_rate": false_alarm_rate, "sound": sound}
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
) -> Clusters:
    """Find groups among the rows of a table: `k` of them, or as many as fit best."""
    kind, table = kind_of(data)
    settings = {**(settings or {}), **({} if k is None else {"k": k})}
    if kind != "table":
        raise InputError(f"Heatlens cannot yet cluster a {kind}")
    features, x, notes = features_of(table, Roles(ignore=_names(ignore), keep=_names(keep)))
    return Clusters(table.source, find_clusters(x, method, settings, features=features, seed=seed), features, x, notes)


def load_model(path: str | os.PathLike[str]) -> TableModel:
    """Open a saved model. No code in the file is run, and its recorded answers are verified."""
    file = read_model(path)
    if file.kind not in MODEL_KINDS:
        raise InputError(f"{path} is a model of kind {file.kind!r}, from a newer Heatlens; upgrade to open it")
    return MODEL_KINDS[file.kind](file)


def _names(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else [str(name) for name in names or ()]


def _only_task(methods: Sequence[str]) -> str | None:
    """Regression, where a method can do nothing else: a target of whole numbers is then no set of codes."""
    only_regress = any(name != "all" and method_named(name).tasks == ("regress",) for name in methods)
    return "regress" if only_regress else None
