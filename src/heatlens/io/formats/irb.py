"""InfraTec .irb: an index, or a chain of them, that points to images, each with its own table of temperatures."""

import struct
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import IO

import numpy as np

from heatlens.errors import InputError
from heatlens.io.limits import check_count, check_shape
from heatlens.io.pixels import CODES, require_same_size, tabled
from heatlens.io.reader import KELVIN_AT_0C, Contents, Options, Source, number_at, read_at, text_at
from heatlens.io.timing import SECONDS_A_DAY

RANGE_MARGIN = 0.1  # of the calibrated range: real scenes stray a little past its ends, and the table still holds
_MARK = b"\xffIRB\0"
_IMAGE, _NEXT_INDEX = 1, 4
_IMAGE_VERSION, _IMAGE_HEADER = 101, 1728
_TABLE, _RANGE = slice(60, 60 + 4 * 257), slice(1176, 1184)
_DAY_ZERO = datetime(1899, 12, 30)
_EXPORT = "export it as ASCII frames from IRBIS"


def read(source: Source, options: Options) -> Contents:
    """Read an .irb image or sequence."""
    offsets: list[int] = []
    tables, clocks, first, end, size = [], [], b"", 0, source.size
    known: dict[bytes, bytes] = {}  # so that frames with the same table share one copy
    with source.open() as file:
        for kind, version, offset, length in _entries(file, size, source.name):
            end = max(end, offset + length)
            if kind != _IMAGE or offset + _IMAGE_HEADER > size:
                continue
            header = read_at(file, offset, _IMAGE_HEADER)
            rows, columns = _shape(header, version, source.name)
            first = first or header
            require_same_size(
                f"frame {len(offsets)} of {source.name}", (rows, columns), _shape(first, version, source.name)
            )
            end = max(end, offset + _IMAGE_HEADER + 2 * rows * columns)
            if offset + _IMAGE_HEADER + 2 * rows * columns <= size:
                offsets.append(offset + _IMAGE_HEADER)
                check_count(source.name, len(offsets))
                table = header[_TABLE] + header[_RANGE]
                tables.append(known.setdefault(table, table))
                clocks.append(struct.unpack_from("<dI", header, 1624))
    if not offsets:
        raise InputError(f"{source.name} is cut short or damaged: it holds no whole thermal image")

    days, milliseconds = np.array(clocks).T
    metadata: dict[str, str | float] = {
        "camera": text_at(first, 1226, 12),
        "emissivity": round(number_at(first, 24, "<f"), 4),
    }
    if 0 < days[0] < 1e6:
        metadata["recorded"] = (_DAY_ZERO + timedelta(seconds=round(days[0] * SECONDS_A_DAY, 3))).isoformat()
    return Contents(
        tabled(source.raw_frames(offsets, (rows, columns), "<u2"), tables, _celsius),
        "InfraTec IRB",
        "degC",
        _stamps(days, milliseconds),
        tick_s=1e-3,
        metadata=metadata,
        complete=0 <= size - end < _IMAGE_HEADER + 2 * rows * columns,
    )


def _entries(file: IO[bytes], size: int, name: str) -> Iterator[tuple[int, int, int, int]]:
    """Yield the kind, version, offset and length of each index and of all that they point to."""
    base = 0
    while (header := read_at(file, base, 64)).startswith(_MARK):  # one writer repeats the file header for each frame
        if len(header) < 64:
            yield _NEXT_INDEX, 0, base, 64
            return
        start, count = struct.unpack_from("<II", header, 25)
        index: tuple[int, int] | None = (_place(start, base, base, size), 32 * count)
        end = base + 64
        while index:
            (start, length), index = index, None
            check_count(name, length // 32)
            yield _NEXT_INDEX, 0, start, length
            end, near = max(end, start + length), start
            data = read_at(file, start, min(length, max(size - start, 0)) // 32 * 32)
            for kind, version, offset, extent in struct.iter_unpack("<H2xI4xII12x", data):
                if not (kind and extent):
                    continue
                near = offset = _place(offset, base, near, size)
                if kind != _NEXT_INDEX:
                    end = max(end, offset + extent)
                    yield kind, version, offset, extent
                elif offset >= start + length:
                    index = offset, extent
        base = end


def _place(offset: int, base: int, near: int, size: int) -> int:
    """Return where a 32-bit offset points. It counts from its own header, and in a file past 4 GiB it wraps round."""
    offset += base if offset < base else 0
    return offset + 2**32 * max(round((near - offset) / 2**32), 0) if size > 2**32 else offset


def _shape(header: bytes, version: int, name: str) -> tuple[int, int]:
    pixel_bytes, compression, columns, rows = struct.unpack_from("<4H", header)
    check_shape(name, 1, rows, columns)
    if compression:
        raise InputError(f"{name} uses IRBIS compression {compression}, which Heatlens cannot read; {_EXPORT}")
    if version != _IMAGE_VERSION or pixel_bytes != 2:
        raise InputError(
            f"{name} has {8 * pixel_bytes}-bit images of version {version}, which Heatlens cannot read; {_EXPORT}"
        )
    return rows, columns


def _celsius(calibration: bytes) -> np.ndarray:
    """Return the temperature of every code; NaN where the table's ends hold filler."""
    *entries, low, high = np.frombuffer(calibration, "<f4").astype(float)
    table = np.array(entries)
    kelvin = np.interp(CODES / 256, np.arange(len(table)), table)
    stretch = np.cumsum(~(np.diff(table) > 0))  # numbers each run of rising entries
    good = ((stretch == np.bincount(stretch).argmax()) & (np.diff(table) > 0))[CODES >> 8]
    if low < high:
        good &= np.abs(kelvin - (low + high) / 2) <= (0.5 + RANGE_MARGIN) * (high - low)
    return np.where(good, kelvin - KELVIN_AT_0C, np.nan)


def _stamps(days: np.ndarray, milliseconds: np.ndarray) -> np.ndarray:
    """Return seconds. Beside the date is a count of milliseconds: since the camera started, or within the second."""
    if len(days) > 1 and milliseconds.max() >= 1000 and (np.diff(milliseconds) > 0).all():
        return milliseconds / 1000
    with np.errstate(all="ignore"):
        seconds = np.round(days * SECONDS_A_DAY, 5)
        return np.where(
            (np.abs(seconds - seconds.round()) < 1e-4) & (milliseconds < 1000), seconds + milliseconds / 1000, seconds
        )
