"""A table of named columns, each of which can be read as text or as numbers."""

import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from heatlens.errors import InputError, unknown
from heatlens.io.tables.cells import Cells
from heatlens.io.tables.numbers import BLANKS, BLANKS_AMONG_NUMBERS, decimal_marks, marks_that_fit, readings, split_unit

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
        The header, and an array of numbers or the cells of text for each name.
    lines
        Where each row stands in the file, counted from 1.
    separator
        What parted the cells, for a text file.
    """

    source: str
    names: tuple[str, ...]
    columns: tuple[np.ndarray | Cells, ...] = field(repr=False)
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
        if isinstance(column, np.ndarray):
            return ["" if value != value else str(value).removesuffix(".0") for value in column.tolist()]
        cells = column.tolist()
        blanks = {cell for cell in set(cells) if cell and cell.lower() in BLANKS}
        return ["" if cell in blanks else cell for cell in cells] if blanks else cells

    def is_numeric(self, name: str) -> bool:
        """Tell whether a column holds numbers, apart from gaps and a few slips."""
        column = self._column(name)
        if isinstance(column, np.ndarray):
            return True
        cells = [cell for cell in column.sample() if cell.lower() not in BLANKS_AMONG_NUMBERS]
        return bool(cells) and sum(bool(marks_that_fit(cell)) for cell in cells) >= NUMERIC_SHARE * len(cells)

    def numbers(self, name: str) -> np.ndarray:
        """Return a column as floats, with NaN for a missing cell. A cell that is no number is an `InputError`."""
        column = self._column(name)
        values = column.astype(float, copy=False) if isinstance(column, np.ndarray) else self._parsed(name, column)
        return np.where(np.isfinite(values), values, np.nan)

    def _parsed(self, name: str, column: Cells) -> np.ndarray:
        decimal = "," if self._marks == {","} else "."
        if decimal == "." or not column.holds("."):  # beside decimal commas, points may group thousands
            with suppress(ValueError):
                return column.floats(decimal, BLANKS_AMONG_NUMBERS if self._marks else {""})
        return self._written_numbers(name, column.tolist())

    def _written_numbers(self, name: str, cells: list[str]) -> np.ndarray:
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

    def _column(self, name: str) -> np.ndarray | Cells:
        return self.columns[self.names.index(self.find(name))]

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        spellings: dict[str, list[str]] = {}
        for name in self.names:
            spellings.setdefault(fold(name), []).append(name)
        return spellings

    @cached_property
    def _marks(self) -> set[str]:
        texts = (column for column in self.columns if not isinstance(column, np.ndarray))
        return decimal_marks(cell for column in texts for cell in column.sample())


_NO_VALUE = BLANKS_AMONG_NUMBERS | {"inf", "infinity"}
