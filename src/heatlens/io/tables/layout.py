"""Find the header and the rows in a grid of cells that may also hold a title, units, gaps and a footer."""

import numpy as np

from heatlens.errors import InputError
from heatlens.io.tables.cells import ArrayCells
from heatlens.io.tables.numbers import BLANKS_AMONG_NUMBERS, readings
from heatlens.io.tables.table import Table, fold

HEAD_ROWS = 200  # the longest preamble that an instrument writes is far shorter
_TOTALS = {"total", "totals", "grand total", "sum", "summe", "gesamt"}
_STATISTICS = {"average", "avg", "mean", "median", "min", "minimum", "max", "maximum", "std dev", "stdev", "mittelwert"}


def table_in(grid: np.ndarray, lines: np.ndarray, source: str, separator: str = "") -> Table:
    """Return the table that stands in a grid of text cells; `lines` gives each row's place in the file."""
    filled = grid != ""
    used = filled.any(axis=1)
    grid, lines, filled = grid[used], lines[used], filled[used]
    if len(grid) < 2:
        raise InputError(f"{source} has no rows of data under a header")
    top = _header_row(grid[:HEAD_ROWS], lines)
    header = grid[top]
    if all(readings(cell) for cell in header[filled[top]].tolist()):
        raise InputError(f"{source} has no header; add a first row that names the columns")
    rows = top + 1 + np.flatnonzero((grid[top + 1 :] != header).any(axis=1))  # joined files repeat their header
    rows = _without_trimmings(grid, rows)
    if not len(rows):
        raise InputError(f"{source} has no rows of data under its header")

    last = np.flatnonzero(filled[top])[-1]
    spilt = filled[rows, last + 1 :].any(axis=1)
    if separator and spilt.any():
        raise InputError(
            f"{source}, line {lines[rows[spilt][0]]}: more cells than the header has names; "
            f"name each column, and put quotes round a cell that holds {separator!r}"
        )
    kept = np.flatnonzero(filled[top] | filled[rows].any(axis=0))
    names = tuple(" ".join(header[index].split()) or f"unnamed {index + 1}" for index in kept)
    return Table(source, names, tuple(ArrayCells(grid[rows, index]) for index in kept), lines[rows], separator)


def _header_row(head: np.ndarray, lines: np.ndarray) -> int:
    """The first row that names the columns in use, bar a first column of row numbers."""
    filled = head != ""
    in_use = np.flatnonzero(filled[len(head) // 2 :].mean(axis=0) >= 0.5)
    needed = in_use[1:] if len(in_use) > 2 else in_use
    full = np.flatnonzero(filled[:, needed].all(axis=1))
    wide = np.flatnonzero(filled.sum(axis=1) > len(in_use) / 2)
    if len(wide) and (not len(full) or (_has_number(head[full[0]]) and not _has_number(head[wide[0]]))):
        return int(wide[0])  # a header with gaps
    if not len(full):
        return 0
    if _has_number(head[-1]):  # "name, value" lines above a narrow table end at an empty line
        for row in full[1:]:
            if lines[row] > lines[row - 1] + 1 and not _has_number(head[row]) and len(in_use) <= 2:
                return int(row)
    return int(full[0])


def _without_trimmings(grid: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Drop a row of units at the top, and totals and notes at the foot."""
    if len(rows) < 3:
        return rows
    middle = grid[rows[len(rows) // 2]]
    numeric = np.array([bool(readings(cell)) for cell in middle.tolist()])
    first = grid[rows[0]][numeric].tolist()
    only_dashes = all(cell.lower() in BLANKS_AMONG_NUMBERS for cell in grid[rows[0]].tolist())
    if only_dashes or (not _has_number(grid[rows[0]]) and any(c.lower() not in BLANKS_AMONG_NUMBERS for c in first)):
        rows = rows[1:]
    while len(rows) > 1:
        last = grid[rows[-1]]
        cells = last[last != ""].tolist()
        is_note = len(cells) == 1 and (middle != "").sum() > 1 and _is_prose(cells[0])
        word = fold(cells[0]).rstrip(":.")  # a grade may be "average" too, but then not in the last row alone
        is_statistic = word in _STATISTICS and not (grid[rows[:-1], (last != "").argmax()] == cells[0]).any()
        if not (is_note or is_statistic or word in _TOTALS):
            break
        rows = rows[:-1]
    return rows


def _is_prose(cell: str) -> bool:
    return not readings(cell) and (" " in cell or not any(map(str.isalnum, cell)))


def _has_number(row: np.ndarray) -> bool:
    return any(readings(cell) for cell in row.tolist())
