"""A manifest: a table with a row for each recording."""

from collections import Counter
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from heatlens.batch.orders import OPTIONS, Order, checked_options, require_complete
from heatlens.errors import InputError
from heatlens.io.tables import Table, read_table
from heatlens.procedure import as_procedure
from heatlens.procedure.limits import spelling

_OTHER_NAMES = {"file": "recording", "path": "recording", "serial_number": "serial", "part_number": "part"}
_ALIKE = 0.8  # a column whose name is this much like an option's is taken for a slip of the hand
_TRUTH = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


def read_manifest(path: Path, shared: Mapping[str, Any]) -> list[Order]:
    """Return an order for each row. A row's own cells replace the `shared` options, and paths start at the manifest."""
    table, folder = read_table(path), path.resolve().parent
    columns = {key: _cells(table, name, OPTIONS.get(key, str)) for key, name in _columns(table).items()}
    procedures: dict[str, Any] = {}
    orders, seen = [], Counter[Path]()
    for index, line in enumerate(table.lines):
        row = {key: cells[index] for key, cells in columns.items() if cells[index] is not None}
        try:
            if not (label := row.pop("recording", None)):
                raise InputError("no recording is named")
            for key in row.keys() & {"roi", "reference", "model", "procedure"}:
                row[key] = row[key].replace("\\", "/")
            if name := row.get("procedure"):
                row["procedure"] = procedures[name] = procedures.get(name) or as_procedure(folder / name)
            options = checked_options(dict(shared) | row, folder)
            require_complete(options)
        except InputError as error:
            raise InputError(f"{path.name}, line {line}: {error}") from error
        recording = (folder / label.replace("\\", "/")).resolve()
        orders.append(Order(recording, label, options, seen[recording]))
        seen[recording] += 1
    return orders


def _columns(table: Table) -> dict[str, str]:
    """Return the table's name for each option. Other columns are the user's own, unless they look misspelt."""
    known, columns = ("recording", *OPTIONS), {}
    keys = {name: spelling(name.translate(str.maketrans("()[]", "    "))) for name in table.names}
    for name, key in keys.items():
        key = key if _OTHER_NAMES.get(key) in keys.values() else _OTHER_NAMES.get(key, key)
        if key in columns:
            raise InputError(f"{table.source} has two columns for {key}; remove one")
        if key in known:
            columns[key] = name
        elif (near := get_close_matches(key, known, 1, _ALIKE)) and near[0] not in keys.values():
            raise InputError(f"{table.source}: unknown column {name!r}; did you mean {near[0]!r}? If not, rename it")
    return columns if "recording" in columns else {"recording": table.find("recording")}


def _cells(table: Table, name: str, kind: Any) -> list[Any]:
    if kind in (float, int):
        values = table.numbers(name).tolist()
        return [None if value != value else int(value) if kind is int and value % 1 == 0 else value for value in values]
    cells = table.text(name)
    if kind is not bool:
        return [cell or None for cell in cells]
    for cell, line in zip(cells, table.lines, strict=True):
        if cell and cell.lower() not in _TRUTH:
            raise InputError(f"{table.source}, line {line}: {name} must be yes or no, not {cell!r}")
    return [_TRUTH.get(cell.lower()) for cell in cells]
