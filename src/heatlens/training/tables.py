"""A table as samples: which columns are features, what the target is, and which rows belong together."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from heatlens.errors import InputError, unknown
from heatlens.io.tables import Table, fold
from heatlens.learn import UNLABELLED, Feature, Samples
from heatlens.learn.catalogue import method_named
from heatlens.learn.samples import Label
from heatlens.text import counted, listed
from heatlens.training.columns import (
    CONSTANT,
    COUNTER,
    IDENTIFIER,
    repeats_classes,
    repeats_numbers,
    why_no_feature,
    words_of,
)

USUAL_TARGETS = ("target", "class", "label")
MOST_CLASSES = 100
MOST_KEPT_CATEGORIES = 1000  # each becomes a column
FEWEST_DISTINCT = 20  # among fewer distinct rows, equal ones are no sign of copying
_NAMES_A_CLASS = re.compile(r"\b(class|label|type|code|category|kind|grade|status)\b")
_PLAIN_INTEGER = re.compile(r"0|-?[1-9]\d{0,14}")


@dataclass(frozen=True)
class Roles:
    """What the user said about the columns. `task` is "classify" or "regress"; if None, the target decides."""

    targets: Sequence[str] = ()
    group: str | None = None
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()
    task: str | None = None

    def suited_to(self, methods: Sequence[str]) -> Self:
        """Return these, set to regress if a method can do nothing else: whole numbers are then no set of codes."""
        only_regress = any(name != "all" and method_named(name).tasks == ("regress",) for name in methods)
        return replace(self, task="regress") if only_regress and not self.task else self


class Columns(NamedTuple):
    """The measurements and their matrix, notes on what was left out, and the columns that only name the rows."""

    features: tuple[Feature, ...]
    x: np.ndarray
    notes: list[str]
    identifiers: list[str]


def samples_of(table: Table, roles: Roles, one_class: bool = False) -> tuple[Samples, list[str], list[str]]:
    """Return a table's samples, with the notes and identifiers of its `Columns`.

    With `one_class`, no target means that all are sound.
    """
    named = roles.targets or [name for name in USUAL_TARGETS if name in table][:1]
    targets = tuple(dict.fromkeys(_found(table, named)))
    classes: tuple[Label, ...] = ()
    if not targets and not one_class:
        raise InputError(f"name the column to predict with --target; {table.source} has {listed(table.names, 20)}")
    if not targets:
        y, classes = np.zeros(len(table), int), ("sound",)
    elif _task(table, targets, roles.task) == "regress":
        y = np.column_stack([table.numbers(name) for name in targets])
    else:
        y, classes = class_codes(table, targets[0])
        if not 0 < len(classes) <= MOST_CLASSES:
            raise InputError(f"column {targets[0]!r} has {len(classes)} classes; Heatlens takes 1 to {MOST_CLASSES}")
    features, x, notes, identifiers = features_of(table, roles, targets, y)
    groups = _groups(table, roles.group, targets) if roles.group else None
    samples = Samples(x, y, features, classes, targets or ("class",), groups, twins=_twins(x))
    if unlabelled := int((~samples.labelled).sum()):
        notes.append(f"Not scored: {counted(unlabelled, 'row')} of {len(table)}, with no {' or no '.join(targets)}.")
    return samples, notes + _cautions(samples), identifiers


def features_of(table: Table, roles: Roles, targets: Sequence[str] = (), y: np.ndarray | None = None) -> Columns:
    """Sort a table's columns into measurements and others."""
    aside = {*targets, *_found(table, roles.ignore), *([table.find(roles.group)] if roles.group else [])}
    kept, is_sweep = set(_found(table, roles.keep)), y is not None and y.ndim > 1
    columns = {name: _column(table, name) for name in table.names if name not in aside}
    reasons = {name: why_no_feature(*column, is_sweep) for name, column in columns.items()}
    lone_sweep = is_sweep and sum(reason in ("", COUNTER) for reason in reasons.values()) == 1
    for name, (feature, values) in columns.items():
        if len(values) and (name in kept or (lone_sweep and reasons[name] == COUNTER)):
            reasons[name] = ""
        elif y is not None and not (reasons[name] or lone_sweep) and _repeats(feature, values, y):
            reasons[name] = "it only repeats the target"
    notes = []
    for reason in dict.fromkeys(filter(None, reasons.values())):
        names = [repr(name) for name in columns if reasons[name] == reason]
        notes.append(f"Left out {listed(names)}: {reason}." + " To use it, name it with --keep." * (reason != CONSTANT))
    if not (used := [column for name, column in columns.items() if not reasons[name]]):
        raise InputError(f"{table.source} has no column to learn from. {' '.join(notes)}")
    for feature, _ in used:
        if len(feature.categories) > MOST_KEPT_CATEGORIES:
            raise InputError(f"column {feature.name!r} has over {MOST_KEPT_CATEGORIES} categories, too many to keep")
    features, values = zip(*used, strict=True)
    return Columns(
        features, _stacked(values), notes, [name for name in columns if reasons[name] in (IDENTIFIER, COUNTER)]
    )


def identifiers_in(table: Table, names: Sequence[str]) -> dict[str, list[str]]:
    """Return the cells of those of some columns that a table has, by which people can tell its rows apart."""
    return {name: table.text(name) for name in names if name in table}


def matrix_of(table: Table, features: Sequence[Feature]) -> np.ndarray:
    """Return the columns that a model needs, found by name."""
    if missing := [feature.name for feature in features if feature.name not in table]:
        raise InputError(f"{table.source} lacks {len(missing)} of the model's columns: {listed(missing, 30)}")
    return _stacked(
        [
            _category_values(*_distinct(table, each.name), each) if each.categories else table.numbers(each.name)
            for each in features
        ]
    )


def class_codes(table: Table, name: str, known: Sequence[Label] = ()) -> tuple[np.ndarray, tuple[Label, ...]]:
    """Return the class index of each row, and the classes: the `known` ones, then any others."""
    which, cells = _distinct(table, name)
    cells = [key if _PLAIN_INTEGER.fullmatch(key := _key(cell)) else cell for cell in cells]  # 1.0 is 1
    old = {_key(str(label)) for label in known}
    new = [label for label in _categories(which, cells) if _key(label) not in old]
    is_integer = all(_PLAIN_INTEGER.fullmatch(label) for label in new)
    classes: tuple[Label, ...] = (*known, *(sorted(map(int, new)) if is_integer else new))
    return _codes(which, cells, classes), classes


def _found(table: Table, names: Sequence[str]) -> list[str]:
    """The table's own spelling of each name. One that is no column's may be several, with commas between."""
    return [table.find(each) for name in names for each in ([name] if name in table else name.split(","))]


def _task(table: Table, targets: Sequence[str], asked: str | None) -> str:
    if asked not in (None, "classify", "regress"):
        raise unknown("task", str(asked), ("classify", "regress"))
    if len(targets) > 1:
        if asked == "classify" or not all(map(table.is_numeric, targets)):
            raise InputError("several targets must all be numbers; train one model for each class column")
        return "regress"
    if asked or not table.is_numeric(targets[0]):
        return asked or "classify"
    values = table.numbers(targets[0])
    known = values[np.isfinite(values)]
    levels = np.unique(known)
    if (levels != np.round(levels)).any() or len(levels) > min(MOST_CLASSES, max(2, len(known) / 2)):
        return "regress"
    are_codes = len(levels) <= 2 or (len(levels) <= 20 and levels[0] in (-1, 0, 1) and np.ptp(levels) <= len(levels))
    return "classify" if are_codes or _NAMES_A_CLASS.search(words_of(targets[0])) else "regress"


def _key(cell: str) -> str:
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", fold(cell) or cell)


def _distinct(table: Table, name: str) -> tuple[np.ndarray, list[str]]:
    """Which of a column's distinct cells each row has, and those cells."""
    import pandas as pd

    which, cells = pd.factorize(np.array(table.text(name), object))
    return which, cells.tolist()


def _categories(which: np.ndarray, cells: Sequence[str]) -> tuple[str, ...]:
    """The distinct cells, each in its commonest spelling."""
    spellings: dict[str, str] = {}
    for cell in filter(None, (cells[index] for index in np.argsort(-np.bincount(which), kind="stable"))):
        spellings.setdefault(_key(cell), cell)
    return tuple(spellings[key] for key in sorted(spellings))


def _codes(which: np.ndarray, cells: Sequence[str], labels: Sequence[Label]) -> np.ndarray:
    """Each row's index into the labels: `UNLABELLED` for an empty cell, and their number for any other."""
    index = {_key(str(label)): code for code, label in enumerate(labels)}
    return np.array([index.get(_key(cell), len(labels)) if cell else UNLABELLED for cell in cells])[which]


def _column(table: Table, name: str) -> tuple[Feature, np.ndarray]:
    """A column as a feature, and its values; an empty column has none."""
    if table.is_numeric(name):
        return Feature(name), table.numbers(name)
    which, cells = _distinct(table, name)
    if len(cells) > 10 * MOST_KEPT_CATEGORIES:  # too many to use, however they are spelt
        return Feature(name, tuple(filter(None, cells))), which.astype(float)
    feature = Feature(name, _categories(which, cells))
    return feature, _category_values(which, cells, feature) if feature.categories else np.empty(0)


def _category_values(which: np.ndarray, cells: Sequence[str], feature: Feature) -> np.ndarray:
    """A category is its index; a missing one is NaN, and one never seen is infinite."""
    codes = _codes(which, cells, feature.categories)
    return np.select([codes == UNLABELLED, codes == len(feature.categories)], [np.nan, np.inf], codes)


def _stacked(columns: Sequence[np.ndarray]) -> np.ndarray:
    """Columns side by side. A block of rows at a time, the copy stays in the cache."""
    starts = range(0, len(columns[0]), 4096)
    return np.concatenate([np.column_stack([column[start : start + 4096] for column in columns]) for start in starts])


def _repeats(feature: Feature, values: np.ndarray, y: np.ndarray) -> bool:
    if y.ndim > 1:
        return any(repeats_numbers(feature, values, target) for target in y.T)
    return repeats_classes(feature, values[y != UNLABELLED], y[y != UNLABELLED])


def _groups(table: Table, name: str, targets: Sequence[str]) -> np.ndarray:
    groups, names = class_codes(table, name)
    if table.find(name) in targets and not table.is_numeric(name):
        raise InputError(f"column {name!r} cannot be both the target and the group")
    if (groups == UNLABELLED).any():
        raise InputError(f"{table.source}, line {table.lines[groups.argmin()]}: no {name}; every row needs its group")
    if len(names) < 2:
        raise InputError(f"column {name!r} has only one group, so none can be held out; use --ignore for it")
    return groups


def _twins(x: np.ndarray) -> np.ndarray | None:
    """Give equal rows one number, so that no fold learns a copy of a row that it is scored on.

    Only where readings are fine enough for equal rows to be copies: rows of a few categories repeat by nature.
    """
    import pandas as pd

    twins, distinct = pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(x, copy=False), index=False))
    if not FEWEST_DISTINCT <= len(distinct) < len(x):
        return None
    possible = sum(np.log(len(np.unique(column))) for column in x.T)
    return twins if possible > 1.5 * np.log(len(distinct)) else None


def _cautions(samples: Samples) -> list[str]:
    notes = []
    if samples.twins is not None:
        copies = len(samples) - len(np.unique(samples.twins))
        notes.append(f"{copies} rows are copies of others. No row was scored by a model that had learned its copy.")
    for code, name in enumerate(samples.classes):
        members = samples.y == code
        if members.sum() == 1 or (samples.groups is not None and len(np.unique(samples.groups[members])) == 1):
            where = "row" if members.sum() == 1 else "group"
            notes.append(f"Class {name!r} is in only one {where}. It scores 0, since it is unknown while held out.")
    return notes
