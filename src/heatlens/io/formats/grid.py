"""Frames as text: any header, then a grid of numbers with any separator and decimal mark."""

import itertools
import re
from collections.abc import Iterator

import numpy as np

from heatlens.errors import InputError
from heatlens.io.formats import grid_rows
from heatlens.io.formats.grid_header import Header
from heatlens.io.formats.grid_marks import Grouping, grouping_of
from heatlens.io.formats.grid_rows import Layout
from heatlens.io.limits import check_count, check_shape
from heatlens.io.pixels import in_celsius
from heatlens.io.reader import Contents, Options, Source
from heatlens.io.timing import past_midnight
from heatlens.recording import ArrayFrames
from heatlens.text import decode

MAX_HEADER_LINES = 2000  # IRBIS writes a few dozen
HEADER_BYTES = 2**14  # hold its unit and its time
GLANCE_FRAMES = 16  # whoever reads more of a folder than this is taken to want it all
MIN_LABELS = 4  # fewer cells that count up by one could be pixels
_NUMBER = rb"(?:[+-]?(?:\d++(?:%s\d*+)?|%s\d++)(?:[eE][+-]?\d++)?|(?i:nan))"
_ANY_NUMBER = _NUMBER % (b"[.,]", b"[.,]")
_POINT_NUMBER = _NUMBER % (rb"\.", rb"\.")
_ROWS = {  # in the order in which they are tried: a comma separates only where nothing else does
    separator: re.compile(rb'(?: *+(?:%s|"%s?")? *+(?:%s|\Z))*+' % (number, _ANY_NUMBER, between))
    for separator, number, between in [
        (b";", _ANY_NUMBER, b";"),
        (b"\t", _ANY_NUMBER, b"\t"),
        (b"|", _ANY_NUMBER, rb"\|"),
        (b",", _POINT_NUMBER, b",\t?"),
    ]
} | {b" ": re.compile(rb"[ \t]*+(?:%s(?:[ \t]++|\Z))*+" % _ANY_NUMBER)}
_LINE = re.compile(rb'(?<![^\r\n])[ \t,;|"]*+[^\r\n]+')  # that holds more than separators
_LABEL = re.compile(rb'"?(?i:frame) ?\d*"?(?=[,;\t])')  # FLIR Tools puts "Frame 1" before the first row


def read(source: Source, options: Options, grouping: Grouping | None = None) -> Contents:
    """Read a text file of one frame, or of several with a heading above each."""
    data = _ascii_compatible(source.whole())
    grouping = grouping or _grouping([data], options, source.name)
    data = grouping.removed(data)
    found = list(_grids(data, source.name))
    if not found:
        raise InputError(f"{source.name} is not a recording: it is text with no grid of numbers")
    top, first, _ = found[0]
    shape, complete = top.shape or first.shape, True
    if len(found) > 1 and found[-1][0].fields and len(found[-1][1]) < shape[0]:
        found, complete = found[:-1], False
    for _, grid, start in found:
        if grid.shape != shape:
            raise InputError(
                f"{source.name} is cut short or damaged: the numbers from line {_line_number(data, start)} "
                f"make {len(grid)} rows of {grid.shape[1]}, not {shape[0]} of {shape[1]}"
            )
    grids = first[np.newaxis] if len(found) == 1 else np.array([grid for _, grid, _ in found])
    frames, unit = in_celsius(ArrayFrames(grids), top.unit)
    clocks = [clock for header, _, _ in found if (clock := header.stamp)]
    timed = len(clocks) == len(found)
    return Contents(
        frames,
        "text",
        unit,
        past_midnight(np.array([seconds for seconds, _ in clocks])) if timed else None,
        tick_s=min(tick for _, tick in clocks) if timed else 0,
        stated_fps=top.number("framerate", "frameratehz", "fps"),
        warnings=(grouping.doubt,) if grouping.doubt else (),
        complete=complete,
    )


class Series:
    """Reads the files of one recording alike, and those that are laid out just as the first is with no search."""

    def __init__(self, first: Source, last: Source, count: int, options: Options) -> None:
        data = _ascii_compatible(first.whole())
        self.grouping = _grouping([data, _ascii_compatible(last.whole())], options, first.name)
        data = self.grouping.removed(data)
        start, self._layout = _find_grid(data, 0)
        assert self._layout, "the first file is known to hold a grid"
        grid, _ = _parse(data, start, self._layout)
        self._shape = grid.shape if _without_labels(grid).shape == grid.shape else None
        self._heading = re.compile(rb"(?:[^\n]*+\n){%d}" % data.count(b"\n", 0, start))
        self._unit, self._bytes, self._reads = Header.parse(data[:start]).unit, count * len(data), itertools.count()

    def alike(self, source: Source) -> np.ndarray | None:
        """Return the frame in a file that is laid out as the first is; None for any other."""
        if next(self._reads) == GLANCE_FRAMES:
            grid_rows.expect(self._bytes)
        data = _ascii_compatible(source.whole())
        above = self._heading.match(data)
        if not (self._shape and self._layout and above) or (above[0] and Header.parse(above[0]).unit != self._unit):
            return None
        data = self.grouping.removed(data[above.end() :])
        frame, end = _parse(data, 0, self._layout)
        if frame.shape != self._shape or end < len(data):
            return None
        frames, _ = in_celsius(ArrayFrames(frame[np.newaxis]), self._unit)
        return frames.read(slice(0, 1), slice(0, len(frame)))[0]

    def stamp(self, start: bytes) -> tuple[float, float] | None:
        """Return the time stamp from the first bytes of a file."""
        data = _ascii_compatible(start)
        above = self._heading.match(data)
        return (above and Header.parse(above[0]).stamp) or Header.parse(data[: _find_grid(data, 0)[0]]).stamp


def _ascii_compatible(data: bytes) -> bytes:
    """Return text in which digits and separators are single bytes, as they are in any encoding with no NUL."""
    data = decode(data).encode() if b"\0" in data[:64] else data
    data = data.removeprefix(b"\xef\xbb\xbf")
    return data if data.endswith((b"\n", b"\r")) else data + b"\n"


def _grouping(files: list[bytes], options: Options, name: str) -> Grouping:
    return grouping_of(files, Header.parse(files[0][:HEADER_BYTES]).unit, options.decimal, name)


def _grids(data: bytes, name: str) -> Iterator[tuple[Header, np.ndarray, int]]:
    """Yield each grid with the header above it, and where it starts."""
    end = count = rows = 0
    while end < len(data):
        start, layout = _find_grid(data, end)
        header = Header.parse(data[end:start])
        if header.shape:
            check_shape(name, 1, *header.shape)
        if layout is None:
            if count and header.stamp:  # the heading of a frame that was never written
                yield header, np.empty((0, 0)), start
            return
        _refuse_broken_row(data, list(_LINE.finditer(data, end, start))[-1:], layout, name)
        grid, end = _parse(data, start, layout)
        check_shape(name, 1, *grid.shape)
        check_count(name, count := count + 1)
        following = _LINE.search(data, end)
        if following and count > 1 and len(data) - following.end() <= 2 and len(grid) < rows:
            end = len(data)  # the last of several frames breaks off within a row
        elif following and not _LABEL.match(following[0]):
            _refuse_broken_row(data, [following], layout, name, below=True)
        rows = len(grid)
        yield header, _without_labels(grid), start


def _find_grid(data: bytes, start: int) -> tuple[int, Layout | None]:
    """Return where the first two equally long rows of numbers start, and their layout."""
    above, above_start, above_cells = None, start, 0
    for line in itertools.islice(_LINE.finditer(data, start), MAX_HEADER_LINES):
        layout, cells = _layout(line[0]), 0
        if layout:  # empty cells at either end of a row may be pixels with no value, so they count
            cells = layout.columns if layout.separator == b" " else line[0].count(layout.separator)
        if layout and above and layout.separator == above.separator and (layout == above or cells == above_cells):
            skip = min(layout.skip, above.skip)
            stop = max(layout.skip + layout.columns, above.skip + above.columns)
            return above_start, Layout(layout.separator, skip, stop - skip)
        above, above_start, above_cells = layout, line.start(), cells
    return min(len(data), start + 2**16), None


def _layout(line: bytes) -> Layout | None:
    line = line[label.end() :] if (label := _LABEL.match(line)) else line
    for separator, row in _ROWS.items():
        if separator in line and row.fullmatch(line):
            if separator == b" ":
                layout = Layout(separator, 0, len(line.split()))
            else:
                cells = re.sub(rb'"[^"]+"', b"0", line) if b'"' in line else line
                blank = separator + b' "'
                skip = cells[: len(cells) - len(cells.lstrip(blank))].count(separator)
                layout = Layout(separator, skip, cells.strip(blank).count(separator) + 1)
            return layout if layout.columns > 1 else None
    return None


def _parse(data: bytes, start: int, layout: Layout) -> tuple[np.ndarray, int]:
    label = _LABEL.match(data, start)
    return grid_rows.parse(data, label.end() if label else start, layout)


def _refuse_broken_row(
    data: bytes, lines: list[re.Match[bytes]], layout: Layout, name: str, below: bool = False
) -> None:
    """Refuse a line next to a grid that is plainly meant as a row of it, so that no row is taken for a heading."""
    for line in lines:
        cells = [cell.strip(b' "') for cell in line[0].split(None if layout.separator == b" " else layout.separator)]
        cells = [cell for cell in cells if cell]
        bad = [cell for cell in cells if not re.fullmatch(_ANY_NUMBER, cell)]
        numbers = len(cells) - len(bad)
        if any(cells[1:] == [b"%d" % number for number in range(one, one + numbers)] for one in (0, 1)) and bad:
            continue  # the columns' numbers, after a name for the rows
        if numbers > max(layout.columns / 2, 2) or (below and numbers and cells[0] not in bad):
            fault = (
                f"holds {bad[0][:20].decode(errors='replace')!r}, which is not a number"
                if bad
                else f"has {numbers} values, not {layout.columns}"
            )
            raise InputError(f"{name} is cut short or damaged: line {_line_number(data, line.start())} {fault}")


def _line_number(data: bytes, offset: int) -> int:
    return max(data.count(b"\n", 0, offset), data.count(b"\r", 0, offset)) + 1


def _without_labels(grid: np.ndarray) -> np.ndarray:
    """Drop the row and column numbers that pandas and spreadsheets put round a grid."""

    def labelled(lines: np.ndarray) -> bool:
        if min(lines.shape) < MIN_LABELS or lines[0, 2] - lines[0, 1] != 1 or not 0 <= lines[0, 1] <= 2:
            return False
        steps = np.diff(lines[:2, 1:])
        return bool((steps[0] == 1).all() and not (steps[1] == steps[1, 0]).all())

    return grid[int(labelled(grid)) :, int(labelled(grid.T)) :]
