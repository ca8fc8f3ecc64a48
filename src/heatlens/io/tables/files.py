"""Open a table, whichever of the formats it is in."""

import csv
import io
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from heatlens.errors import InputError
from heatlens.io.tables.cells import TEXT, ArrayCells, Cells
from heatlens.io.tables.layout import HEAD_ROWS, table_in
from heatlens.io.tables.table import Table
from heatlens.text import decode

if TYPE_CHECKING:
    import pandas as pd

TableLike: TypeAlias = "str | os.PathLike[str] | Table | pd.DataFrame | Mapping[str, Any]"

MAX_CELLS = 100_000_000  # about 4 GB while it is read
BLOCK_ROWS = 5_000  # cells are Python strings only this many rows at a time
BULK_CHARACTERS = 2**20  # a shorter text is read before Arrow would have loaded
_SEPARATORS = "\t;|,"  # of two that fit, the first wins: a comma may be a decimal mark
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(data: TableLike) -> Table:
    """Read a CSV, TSV, xlsx or Parquet file, a data frame, or a mapping of names to columns.

    The format is found from the content. Separators, decimal commas, a title above the header, a row of units,
    empty rows and a footer need no options. Of a workbook, the sheet with the most cells is read.
    """
    if isinstance(data, Table):
        return data
    if not isinstance(data, str | os.PathLike):
        return _from_frame(data, "the table")
    path = Path(data)
    if path.is_dir():
        raise InputError(f"{path} is a folder, not a table")
    if not path.exists():
        raise InputError(f"{path} does not exist")
    content = path.read_bytes()
    if content.startswith(b"PAR1"):
        return _from_parquet(content, path.name)
    if content.startswith(_WORKBOOK_STARTS):
        return _from_workbook(content, path.name)
    return _from_text(content, path.name)


def _from_text(content: bytes, source: str) -> Table:
    text = decode(content)
    if "\0" in text or (content.strip() and not text):
        raise InputError(f"{source} is not a table; save it as CSV, TSV, xlsx or Parquet")
    stated = re.match(r'"?sep=(.)"?\s*?[\r\n]', text)
    try:
        separator = stated[1] if stated else max(_SEPARATORS, key=lambda mark: _fit(text, mark))
        if not stated and not _fit(text, separator):
            separator = ","

        def table_of(part: str) -> Table:
            rows = islice(_text_rows(part, separator, strict=True), bool(stated), None)
            return table_in(*_grid(rows, source), source, separator)

        return (len(text) > BULK_CHARACTERS and _in_bulk(text, table_of)) or table_of(text)
    except csv.Error as error:
        raise InputError(f"{source} is not a readable table ({error}); check its quotation marks") from None


def _in_bulk(text: str, table_of: Callable[[str], Table]) -> Table | None:
    """Learn a long table's layout from its two ends. If all between is regular, read that at once."""
    from heatlens.io.tables.bulk import regular_columns

    data = text.encode().rstrip(b"\r\n")
    head = list(islice(io.BytesIO(data), 2 * HEAD_ROWS))
    if len(head) < 2 * HEAD_ROWS or (b'"' in data and data.count(b'"') % 2):
        return None
    try:
        ends = table_of(b"".join([*head, data[data.rfind(b"\n") + 1 :]]).decode())
    except (InputError, csv.Error):
        return None
    first = int(ends.lines[0])
    if not np.array_equal(ends.lines, np.arange(first, len(head) + 2)):
        return None
    columns = regular_columns(data[sum(map(len, head[: first - 1])) :], ends.separator, ends.names)
    if columns is None:
        return None
    _check_size(ends.source, len(columns) * (count := len(columns[0].array)))
    return replace(ends, columns=tuple(columns), lines=np.arange(first, first + count))


def _check_size(source: str, cells: int) -> None:
    if cells > MAX_CELLS:
        raise InputError(f"{source} has more than {MAX_CELLS:,} cells; split it, or save it as Parquet")


def _text_rows(text: str, separator: str, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    for row in reader:
        if strict and row and row[-1].endswith("\n") and text.count('"') % 2:
            raise csv.Error("a quotation mark is never closed")
        yield reader.line_num, row


def _fit(text: str, separator: str) -> int:
    """The number of rows near the top that the separator cuts into the same number of cells, two or more."""
    head = islice(_text_rows(text[:1_000_000], separator), HEAD_ROWS)
    try:
        widths = Counter(len(row) for _, row in head if len(row) > 1)
    except csv.Error:
        return 0
    return max(widths.values(), default=0)


def _grid(rows: Iterable[tuple[int, list[str]]], source: str) -> tuple[np.ndarray, np.ndarray]:
    blocks, lines, width = [], [], 1
    filled = ((line, row) for line, row in rows if any(row))
    while block := list(islice(filled, BLOCK_ROWS)):
        width = max(width, *(len(row) for _, row in block))
        lines += [line for line, _ in block]
        _check_size(source, width * len(lines))
        blocks.append(np.strings.strip(np.array([row + [""] * (width - len(row)) for _, row in block], TEXT)))
    grid = np.zeros((len(lines), width), TEXT)
    for index, cells in enumerate(blocks):
        grid[index * BLOCK_ROWS : (index + 1) * BLOCK_ROWS, : cells.shape[1]] = cells
    return grid, np.array(lines, int)


def _from_workbook(content: bytes, source: str) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
        sheet = max(sheets, key=lambda each: each.height * each.width)
        rows = sheet.to_python(skip_empty_area=False)
    except (CalamineError, ValueError) as error:
        raise InputError(f"{source} is not a readable workbook ({error})") from None
    return table_in(*_grid(enumerate(([_cell(value) for value in row] for row in rows), 1), source), source)


def _cell(value: object) -> str:
    """A workbook's cell as text. A true number is spelt so that no decimal mark can be mistaken in it."""
    if not isinstance(value, float):
        return str(value)
    text = repr(value).removesuffix(".0")
    return text + "0" if text[-4:-3] == "." else text


def _from_parquet(content: bytes, source: str) -> Table:
    import pyarrow
    import pyarrow.parquet

    try:
        frame = pyarrow.parquet.ParquetFile(io.BytesIO(content)).read().to_pandas()
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{source} is not a readable Parquet file ({error})") from None
    return _from_frame(frame, source)


def _from_frame(data: Any, source: str) -> Table:
    import pandas as pd

    try:
        frame = pd.DataFrame(data)
    except (ValueError, TypeError) as error:
        raise InputError(f"give a file, a data frame or a mapping of names to columns ({error})") from None
    if frame.empty:
        raise InputError(f"{source} has no rows of data")
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    columns: list[np.ndarray | Cells] = []
    for _, series in frame.items():
        if series.dtype.kind in "iuf":
            columns.append(series.to_numpy(float, na_value=np.nan) if series.hasnans else series.to_numpy())
        else:
            codes, values = (series.map(_cell, "ignore") if series.dtype == object else series).factorize()
            columns.append(ArrayCells(np.array([*(_cell(value).strip() for value in values), ""], TEXT)[codes]))
    return Table(source, tuple(str(name).strip() for name in frame), tuple(columns), np.arange(1, len(frame) + 1))
