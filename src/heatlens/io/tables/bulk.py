"""The rows of a long, regular text table, cut into cells by Arrow: some twenty times as fast as one row at a time."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from heatlens.io.tables.cells import SAMPLE_ROWS


@dataclass(frozen=True, eq=False)
class BulkCells:
    """`Cells` that stay in Arrow's memory."""

    array: pa.ChunkedArray

    def tolist(self) -> list[str]:
        coded = self.array.combine_chunks().dictionary_encode()
        return np.array(coded.dictionary.to_pylist(), object)[coded.indices.to_numpy()].tolist()

    def sample(self) -> list[str]:
        filled = np.flatnonzero(pc.binary_length(self.array).to_numpy())
        return [self.array[index].as_py() for index in filled[:: len(filled) // SAMPLE_ROWS + 1].tolist()]

    def holds(self, mark: str) -> bool:
        return pc.any(pc.match_substring(self.array, mark)).as_py()

    def floats(self, decimal: str, blanks: Collection[str]) -> np.ndarray:
        array = self.array if decimal == "." else pc.replace_substring(self.array, decimal, ".")
        try:
            return array.cast(pa.float64()).to_numpy()
        except pa.ArrowInvalid:
            blank = pc.is_in(pc.utf8_lower(array), pa.array(blanks))
            return pc.if_else(blank, "nan", array).cast(pa.float64()).to_numpy()  # ArrowInvalid is a ValueError


def regular_columns(body: bytes, separator: str, header: Sequence[str]) -> list[BulkCells] | None:
    """Return the columns if each line is one row of data, as wide as the `header`, and none repeats that; else None."""
    spaced = b" " in body or not body.isascii() or (separator != "\t" and b"\t" in body)
    if spaced and re.search(re.escape(separator).encode() + b' +"', body):  # Arrow takes such a quote for text
        return None
    names = [str(index) for index in range(len(header))]
    try:
        table = pa.csv.read_csv(
            pa.BufferReader(body),
            pa.csv.ReadOptions(column_names=names, block_size=1 << 22),
            pa.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except ValueError:
        return None
    if len(table) != body.count(b"\n") + 1:
        return None
    columns = [pc.utf8_trim_whitespace(column) for column in table.columns] if spaced else table.columns
    words = [name.split()[0] if not name.startswith("unnamed ") else "" for name in header]  # as the file has them
    if _has_row(columns, words, pc.starts_with) or _has_row(columns, [""] * len(header), pc.equal):
        return None
    return [BulkCells(column) for column in columns]


def _has_row(columns: list[pa.ChunkedArray], cells: list[str], fits: Callable[..., pa.ChunkedArray]) -> bool:
    alike = True
    for column, cell in zip(columns, cells, strict=True):
        if not pc.any(alike := pc.and_(fits(column, cell), alike)).as_py():
            return False
    return True
