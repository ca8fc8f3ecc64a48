"""A table of named columns, each of which can be read as text or as numbers."""

import re
import unicodedata
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from heatlens.errors import InputError, unknown
from heatlens.io.tables.numbers import BLANKS, BLANKS_AMONG_NUMBERS, decimal_marks, readings, split_unit

TEXT = np.dtypes.StringDType()
SAMPLE_ROWS = 300  # enough to show how a column is written
NUMERIC_SHARE = 0.8  # with this many numbers in a column, the other cells are slips and not categories


def fold(name: str) -> str:
    """Return the form in which two spellings of a name are equal: no letter case, and one kind of space."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip()


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of equal length, found by name whatever its letter case.

    Attributes
    ----------
    source
        What messages call the table.
    names, columns
        The header, and an array of text or of numbers for each name.
    lines
        Where each row stands in the file, counted from 1.
    separator
        What parted the cells, for a text file.
    """

    source: str
    names: tuple[str, ...]
    columns: tuple[np.ndarray, ...] = field(repr=False)
    lines: np.ndarray = field(repr=False)
    separator: str = ""

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, name: str) -> bool:
        return fold(name) in self._spellings

    def find(self, name: str) -> str:
        """Return the table's own spelling of a column's name."""
        spellings = self._spellings.get(fold(name), [])
        if spellings.count(name) == 1:
            return name
        if len(spellings) > 1:
            raise InputError(f"{self.source} has {len(spellings)} columns named {name!r}; rename all but one")
        if not spellings:
            shown = self.names if len(self.names) <= 12 else (*self.names[:12], "...")
            raise InputError(f"{self.source}: {unknown('column', name, shown)}")
        return spellings[0]

    def text(self, name: str) -> list[str]:
        """Return a column's cells as text, with ``""`` for a missing one."""
        column = self._column(name)
        if column.dtype != TEXT:
            return ["" if value != value else str(value).removesuffix(".0") for value in column.tolist()]
        return ["" if cell.lower() in BLANKS else cell for cell in column.tolist()]

    def is_numeric(self, name: str) -> bool:
        """Tell whether a column holds numbers, apart from gaps and a few slips."""
        column = self._column(name)
        if column.dtype != TEXT:
            return True
        cells = [cell for cell in _sample(column) if cell.lower() not in BLANKS_AMONG_NUMBERS]
        return bool(cells) and sum(bool(readings(cell)) for cell in cells) >= NUMERIC_SHARE * len(cells)

    def numbers(self, name: str) -> np.ndarray:
        """Return a column as floats, with NaN for a missing cell. A cell that is no number is an `InputError`."""
        column = self._column(name)
        try:
            values = column.astype(float) if column.dtype != TEXT else self._plain_numbers(column)
        except ValueError:
            values = self._written_numbers(name, column)
        return np.where(np.isfinite(values), values, np.nan)

    def _plain_numbers(self, column: np.ndarray) -> np.ndarray:
        if self._marks == {","}:
            if (np.strings.find(column, ".") >= 0).any():
                raise ValueError("the points may group thousands")
            column = np.strings.replace(column, ",", ".")
        return np.where(column == "", "nan", column).astype(float)

    def _written_numbers(self, name: str, column: np.ndarray) -> np.ndarray:
        cells = column.tolist()

        def refuse(cell: str, why: str) -> InputError:
            return InputError(f"{self.source}, line {self.lines[cells.index(cell)]}: {cell!r} in column {name!r} {why}")

        written = [cell for cell in dict.fromkeys(cells) if cell.lower().lstrip("+-") not in _NO_VALUE]
        marks = decimal_marks(written) or self._marks or {";": {","}}.get(self.separator, set())
        values, units = {}, set()
        for cell in written:
            found = readings(cell)
            if not found:
                raise refuse(cell, "is not a number; correct it or leave it empty")
            if len(set(found.values())) > 1:
                if len(marks) != 1:
                    raise refuse(cell, f"could be {found['.']:g} or {found[',']:g}; save it with no thousands mark")
                found = {mark: found[mark] for mark in marks}
            units |= {split_unit(cell)[1]} - {""}
            if len(units) > 1:
                raise refuse(cell, "has another unit than the cells above it; use one unit")
            values[cell] = next(iter(found.values()))
        return np.array([values.get(cell, np.nan) for cell in cells])

    def _column(self, name: str) -> np.ndarray:
        return self.columns[self.names.index(self.find(name))]

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        spellings: dict[str, list[str]] = {}
        for name in self.names:
            spellings.setdefault(fold(name), []).append(name)
        return spellings

    @cached_property
    def _marks(self) -> set[str]:
        return decimal_marks({cell for column in self.columns if column.dtype == TEXT for cell in _sample(column)})


_NO_VALUE = BLANKS_AMONG_NUMBERS | {"inf", "infinity"}


def _sample(column: np.ndarray) -> list[str]:
    filled = column[column != ""]
    return filled[:: len(filled) // SAMPLE_ROWS + 1].tolist()
