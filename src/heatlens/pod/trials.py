"""Read a table of trials: a row for each flaw, and one of size 0 for each site with none."""

import re

import numpy as np

from heatlens.errors import InputError
from heatlens.io.tables import Table, fold
from heatlens.report.pod.result import Trials

_HITS = {"1", "true", "yes", "y", "hit", "found", "detected"}
_MISSES = {"0", "false", "no", "n", "miss", "missed", "not found", "not detected"}
_UNIT = r"(?:[ /]?[(\[].*[)\]]| ?/? ?(?:mm|mm2|cm|in|px|k|mk|v|mv|db|%)|[ /]miss)"


def column(table: Table, name: str) -> str | None:
    """Return the table's own name for a column, which may have a unit after it, as in ``Size (mm)``."""
    if name in table:
        return table.find(name)
    alike = [each for each in table.names if re.fullmatch(re.escape(fold(name)) + _UNIT, fold(each))]
    if len(alike) > 1:
        raise InputError(f"{table.source} has the columns {' and '.join(map(repr, alike))}; name one of them {name!r}")
    return alike[0] if alike else None


def required(table: Table, name: str) -> np.ndarray:
    """Return a column of numbers that has no gaps."""
    values = table.numbers(column(table, name) or name)
    refuse(table, np.isnan(values), f"{name} is missing")
    return values


def refuse(table: Table, wrong: np.ndarray, problem: str) -> None:
    """Name the first row that is `wrong`, if any is."""
    if wrong.any():
        raise InputError(f"{table.source}, line {table.lines[wrong.argmax()]}: {problem}")


def read_trials(table: Table, size: str, threshold: float | None) -> Trials:
    """Return every row: by its signal where there is a `threshold`, and otherwise by its hit."""
    sizes = required(table, size)
    refuse(table, sizes < 0, f"{size} is below zero")
    if not sizes.any():
        raise InputError(f"{table.source} has no flaws: every {size} is 0")
    if threshold is not None:
        signal = table.numbers(column(table, "signal") or "signal")
        return Trials(sizes, signal > threshold, signal)
    if not (name := column(table, "hit")):
        if column(table, "signal"):
            raise InputError("signals need the decision threshold above which a flaw is called; give --threshold")
        raise InputError(f"{table.source} needs a column 'hit' or 'signal', and has {', '.join(table.names[:12])}")
    words = [re.sub(r"[.,]0*$", "", fold(cell)) for cell in table.text(name)]
    unclear = np.array([word not in _HITS | _MISSES for word in words])
    cell = table.text(name)[unclear.argmax()]
    refuse(table, unclear, f"{name} must be 1 or 0, or yes or no, not {repr(cell) if cell else 'empty'}")
    return Trials(sizes, np.array([word in _HITS for word in words]))
