"""A manifest: a table with a row for each recording, whose other columns may be options of `heatlens.inspect`."""

import os
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from heatlens.errors import InputError, located
from heatlens.io.tables import Table, TableLike, read_table
from heatlens.procedure.procedure import typed_option
from heatlens.text import spelling

ALIKE = 0.8  # a column whose name is this much like an option's is taken for a slip of the hand
_OTHER_NAMES = {"file": "recording", "path": "recording", "serial_number": "serial", "part_number": "part"}
_TRUTH = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


@dataclass(frozen=True)
class Row:
    """One recording of a manifest.

    Attributes
    ----------
    place
        The manifest and the line, for messages.
    name, path
        The recording as it is written, and where that is.
    options
        The row's other filled cells, each in its type, with whole paths.
    """

    place: str
    name: str
    path: Path
    options: dict[str, Any]


@dataclass(frozen=True)
class Manifest:
    """A `table` whose paths start from `folder`."""

    table: Table
    folder: Path

    @classmethod
    def read(cls, data: TableLike) -> "Manifest":
        """Read a file, whose paths start from its own folder, or any other table."""
        return cls(read_table(data), Path(data).resolve().parent if isinstance(data, str | os.PathLike) else Path())

    def path(self, cell: str) -> Path:
        """Return the file that a cell names, whichever system it was written on."""
        return self.folder / cell.replace("\\", "/")

    def rows(self, kinds: Mapping[str, Any], but: Collection[str] = ()) -> Iterator[Row]:
        """Yield each row with the options in `kinds`. The columns in `but` are the caller's, whatever their names."""
        kinds = {"recording": str, **kinds}
        columns = {key: self._cells(name, kinds[key]) for key, name in self._columns(kinds, but).items()}
        for index, line in enumerate(self.table.lines):
            place = f"{self.table.source}, line {line}"
            with located(place):
                cells = {key: column[index] for key, column in columns.items() if column[index] is not None}
                if not (name := cells.pop("recording", None)):
                    raise InputError("no recording is named")
                options = {key: self._option(key, kinds[key], cell) for key, cell in cells.items()}
            yield Row(place, name, self.path(name), options)

    def _columns(self, known: Collection[str], but: Collection[str]) -> dict[str, str]:
        """Return the table's name for each option. Other columns are the user's own, unless they look misspelt."""
        source, columns, others = self.table.source, {}, set(map(column_key, but)) - {"recording"}
        keys = {name: key for name in self.table.names if (key := column_key(name)) not in others}
        for name, key in keys.items():
            key = key if _OTHER_NAMES.get(key) in keys.values() else _OTHER_NAMES.get(key, key)
            if key in columns:
                raise InputError(f"{source} has two columns for {key}; remove one")
            if key in known:
                columns[key] = name
            elif (near := get_close_matches(key, known, 1, ALIKE)) and near[0] not in keys.values():
                raise InputError(f"{source}: unknown column {name!r}; did you mean {near[0]!r}? If not, rename it")
        return columns if "recording" in columns else {"recording": self.table.find("recording")}

    def _cells(self, name: str, kind: Any) -> list[Any]:
        if kind in (float, int):
            return [None if value != value else value for value in self.table.numbers(name).tolist()]
        return [cell or None for cell in self.table.text(name)]

    def _option(self, key: str, kind: Any, cell: Any) -> Any:
        if kind is bool:
            if cell.lower() not in _TRUTH:
                raise InputError(f"{key} must be yes or no, not {cell!r}")
            return _TRUTH[cell.lower()]
        if kind is int and cell % 1 == 0:
            return int(cell)
        if kind is Path:
            return self.path(cell).resolve()
        return typed_option(key, cell.replace("\\", "/"), self.folder) if key == "roi" else cell


def column_key(name: str) -> str:
    """Return the form of a column's name in which ``Pixel (mm)`` is ``pixel_mm``."""
    return spelling(name.translate(str.maketrans("()[]", "    ")))
