"""Turn rows of text into numbers: by NumPy while there is little to read, and after that by compiled code."""

import io
from typing import NamedTuple

import numpy as np

WORTH_COMPILING_BYTES = 2**26  # NumPy reads this much in about the time that Numba takes to load
PIECE_VALUES = 2**19

_bytes_to_read = 0  # so far in this process


class Layout(NamedTuple):
    """What parts the cells of a row, how many empty ones come first, and how many hold values."""

    separator: bytes
    skip: int
    columns: int


def expect(size: int) -> None:
    """Count bytes that are about to be read."""
    global _bytes_to_read
    _bytes_to_read += size


def parse(data: bytes, start: int, layout: Layout) -> tuple[np.ndarray, int]:
    """Return the float32 rows from `start`, and where the first line that is no row starts."""
    expect(len(data) - start)
    if _bytes_to_read < WORTH_COMPILING_BYTES and (grid := by_numpy(data, start, layout)) is not None:
        return grid, len(data)
    return compiled(data, start, layout)


def by_numpy(data: bytes, start: int, layout: Layout) -> np.ndarray | None:
    """Return the rows if nothing but whole rows of bare numbers follows `start`."""
    separator, skip, columns = layout
    text = data[start:] if separator == b"," else data[start:].replace(b",", b".")
    margin = separator * skip
    if not text.strip(separator + b" \t\r\n") or (skip and text.count(b"\n" + margin) < text.count(b"\n") - 1):
        return None
    lines = (line.removeprefix(margin).rstrip(separator + b" \r\n") for line in io.BytesIO(text))
    try:
        grid = np.loadtxt(lines, np.float32, None, separator.decode().strip(" ") or None, ndmin=2, encoding="ascii")
    except ValueError:
        return None
    return grid if grid.shape[1] == columns and not np.isinf(grid).any() else None


def compiled(data: bytes, start: int, layout: Layout) -> tuple[np.ndarray, int]:
    """Return the same as `parse`, whatever the cells hold and whatever follows the rows."""
    from heatlens.io.formats.grid_parser import parse_rows

    pieces: list[np.ndarray] = []
    text, end = np.frombuffer(data, np.uint8), start
    room = min((len(data) - start) // layout.columns + 1, max(PIECE_VALUES // layout.columns, 1))
    while not pieces or len(pieces[-1]) == room:
        piece = np.empty((room, layout.columns), np.float32)
        rows, end = parse_rows(text, end, ord(layout.separator), layout.skip, piece)
        pieces.append(piece[:rows])
    whole = len(pieces) == 1 and end == len(data)  # else a copy frees the room that was not needed
    return pieces[0] if whole else np.concatenate(pieces), end
