"""A table as samples: which columns are features, what the target is, and which rows belong together."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from heatlens.errors import InputError, unknown
from heatlens.io.tables import Table, fold
from heatlens.learn import UNLABELLED, Feature, Samples
from heatlens.learn.samples import Label
from heatlens.training.columns import repeats_classes, repeats_numbers, why_no_feature, words_of

USUAL_TARGETS = ("target", "class", "label")
MOST_CLASSES = 100
MOST_KEPT_CATEGORIES = 1000  # each becomes a column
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


def samples_of(table: Table, roles: Roles, one_class: bool = False) -> tuple[Samples, list[str]]:
    """Return a table's samples, and notes on what was left out. With `one_class`, no target means all are sound."""
    named = roles.targets or [name for name in USUAL_TARGETS if name in table][:1]
    targets = tuple(dict.fromkeys(map(table.find, named)))
    classes: tuple[Label, ...] = ()
    if not targets and not one_class:
        raise InputError(f"name the column to predict with --target; {table.source} has {_listed(table.names)}")
    if not targets:
        y, classes = np.zeros(len(table), int), ("sound",)
    elif _task(table, targets, roles.task) == "regress":
        y = np.column_stack([table.numbers(name) for name in targets])
    else:
        y, classes = class_codes(table, targets[0])
        if not 0 < len(classes) <= MOST_CLASSES:
            raise InputError(f"column {targets[0]!r} has {len(classes)} classes; Heatlens takes 1 to {MOST_CLASSES}")
    features, x, notes = features_of(table, roles, targets, y)
    groups = _groups(table, roles.group, targets) if roles.group else None
    samples = Samples(x, y, features, classes, targets or ("class",), groups, _twins(x), margin=0.5)
    if unlabelled := int((~samples.labelled).sum()):
        notes.append(f"{unlabelled} of the {len(table)} rows have no {' or no '.join(targets)}, and are not scored.")
    return samples, notes + _cautions(samples)


def features_of(
    table: Table, roles: Roles, targets: Sequence[str] = (), y: np.ndarray | None = None
) -> tuple[tuple[Feature, ...], np.ndarray, list[str]]:
    """Return the columns that are measurements, their matrix, and notes on the others."""
    aside = {*targets, *map(table.find, [*roles.ignore, *([roles.group] if roles.group else [])])}
    kept = set(map(table.find, roles.keep))
    columns = {}
    for name in (name for name in table.names if name not in aside):
        feature = Feature(name, () if table.is_numeric(name) else _categories(table.text(name)))
        columns[feature] = _values(table, feature) if feature.categories or table.is_numeric(name) else np.empty(0)
    is_sweep = y is not None and y.ndim > 1
    reasons = {each: why_no_feature(each, values, is_sweep) for each, values in columns.items()}
    alone = sum(reason in ("", "it counts the rows") for reason in reasons.values()) == 1
    for feature, values in columns.items():
        if len(values) and (feature.name in kept or (alone and is_sweep and "counts" in reasons[feature])):
            reasons[feature] = ""
        elif y is not None and not (reasons[feature] or (alone and is_sweep)) and _repeats(feature, values, y):
            reasons[feature] = "it only repeats the target"
    features = tuple(feature for feature in columns if not reasons[feature])
    for feature in features:
        if len(feature.categories) > MOST_KEPT_CATEGORIES:
            raise InputError(
                f"column {feature.name!r} has more than {MOST_KEPT_CATEGORIES} categories, too many to keep"
            )
    notes = []
    for reason in dict.fromkeys(filter(None, reasons.values())):
        names = [repr(feature.name) for feature in columns if reasons[feature] == reason]
        notes.append(
            f"Left out {_listed(names)}: {reason}." + " To use it, name it with --keep." * ("never" not in reason)
        )
    if not features:
        raise InputError(f"{table.source} has no column to learn from. {' '.join(notes)}")
    return features, np.column_stack([columns[feature] for feature in features]), notes


def matrix_of(table: Table, features: Sequence[Feature]) -> np.ndarray:
    """Return the columns that a model needs, found by name."""
    if missing := [feature.name for feature in features if feature.name not in table]:
        raise InputError(f"{table.source} lacks {len(missing)} of the model's columns: {_listed(missing, 30)}")
    return np.column_stack([_values(table, feature) for feature in features])


def class_codes(table: Table, name: str, known: Sequence[Label] = ()) -> tuple[np.ndarray, tuple[Label, ...]]:
    """Return the class index of each row, and the classes: the `known` ones, then any others."""
    cells = _spelt(table, name)
    old = {_key(str(label)) for label in known}
    new = [label for label in _categories(cells) if _key(label) not in old]
    is_integer = all(_PLAIN_INTEGER.fullmatch(label) for label in new)
    classes: tuple[Label, ...] = (*known, *(sorted(map(int, new)) if is_integer else new))
    index = {_key(str(label)): code for code, label in enumerate(classes)}
    codes = {cell: index.get(_key(cell), UNLABELLED) for cell in set(cells)}
    return np.array([codes[cell] for cell in cells]), classes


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


def _spelt(table: Table, name: str) -> list[str]:
    """A column's cells, with ``1.0`` as ``1``."""
    cells = table.text(name)
    plain = {cell: key if _PLAIN_INTEGER.fullmatch(key := _key(cell)) else cell for cell in set(cells)}
    return [plain[cell] for cell in cells]


def _categories(cells: Sequence[str]) -> tuple[str, ...]:
    """The distinct cells, each in its commonest spelling."""
    spellings: dict[str, str] = {}
    for cell, _ in Counter(filter(None, cells)).most_common():
        spellings.setdefault(_key(cell), cell)
    return tuple(spellings[key] for key in sorted(spellings))


def _values(table: Table, feature: Feature) -> np.ndarray:
    """A column as numbers. A category is its index; a missing one is NaN, and one never seen is infinite."""
    if not feature.categories:
        return table.numbers(feature.name)
    codes = class_codes(table, feature.name, feature.categories)[0]
    return np.select([codes == UNLABELLED, codes >= len(feature.categories)], [np.nan, np.inf], codes)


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
    """Give equal rows one position, so that no fold learns a copy of a row that it is scored on.

    Only where readings are fine enough for equal rows to be copies: rows of a few categories repeat by nature.
    """
    filled = np.nan_to_num(x, nan=np.inf)
    twin = np.unique(np.ascontiguousarray(filled).view(f"V{filled.itemsize * x.shape[1]}"), return_inverse=True)[1]
    distinct = twin.max() + 1
    if distinct == len(x):
        return None
    possible = sum(np.log(len(np.unique(column))) for column in filled.T)
    return twin.reshape(-1, 1).astype(float) if distinct >= 20 and possible > 1.5 * np.log(distinct) else None


def _cautions(samples: Samples) -> list[str]:
    notes = []
    if samples.positions is not None:
        copies = len(samples) - len(np.unique(samples.positions))
        notes.append(f"{copies} rows are copies of others. No row was scored by a model that had learned its copy.")
    for code, name in enumerate(samples.classes):
        members = samples.y == code
        if members.sum() == 1 or (samples.groups is not None and len(np.unique(samples.groups[members])) == 1):
            where = "row" if members.sum() == 1 else "group"
            notes.append(f"Class {name!r} is in only one {where}. It scores 0, since it is unknown while held out.")
    return notes


def _listed(names: Sequence[str], most: int = 10) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
