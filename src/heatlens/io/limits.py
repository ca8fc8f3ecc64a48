"""The most that a file may claim. Each limit is far above real use, and is checked before anything is allocated."""

import math
from collections.abc import Sequence

from heatlens.errors import InputError

MAX_FRAME_PIXELS = 4096 * 8192  # six times the largest infrared detectors
MAX_FRAMES = 2_000_000  # over an hour at 500 Hz
MAX_RECORDING_BYTES = 2**40  # all frames, unpacked
MAX_SCRATCH_BYTES = 2**35  # what a compressed .npz or .mat may unpack into a temporary file
MAX_PIECE_BYTES = 2**29  # what must be unpacked in memory at once: one frame's file, one HDF5 chunk


def check_shape(name: str, count: int, rows: int, columns: int, itemsize: int = 2) -> None:
    """Refuse a recording of this many frames, rows and columns if it is empty or past a limit."""
    if min(count, rows, columns) < 1:
        raise InputError(f"{name} holds no whole frame")
    if rows * columns > MAX_FRAME_PIXELS:
        raise InputError(f"{name} claims frames of {columns} x {rows}; the limit is {MAX_FRAME_PIXELS:,} pixels")
    check_count(name, count)
    check_bytes(name, count * rows * columns * itemsize, MAX_RECORDING_BYTES)


def check_any_order(name: str, shape: Sequence[int], itemsize: int) -> None:
    """Refuse an array that is past a limit whichever of its axes is time."""
    *others, longest = sorted([1, 1, *shape])
    check_shape(name, longest, math.prod(others[:-1]), others[-1], itemsize)


def check_count(name: str, count: int) -> None:
    """Refuse more frames than the limit."""
    if count > MAX_FRAMES:
        raise InputError(f"{name} claims {count:,} frames; the limit is {MAX_FRAMES:,}")


def check_bytes(name: str, size: int, limit: int) -> None:
    """Refuse an unpacked size above `limit`."""
    if size > limit:
        raise InputError(f"{name} claims to unpack to {size / 2**30:,.1f} GiB; the limit is {limit / 2**30:,g} GiB")
