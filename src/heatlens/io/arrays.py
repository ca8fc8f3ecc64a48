"""Three-dimensional arrays that stay on disk, and their view as frames whichever axis is time."""

import math
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import IO, Any, Protocol

import numpy as np

from heatlens.errors import InputError
from heatlens.io.limits import MAX_SCRATCH_BYTES, check_bytes
from heatlens.io.reader import decoding
from heatlens.recording.frames import mapped

Box = tuple[slice, ...]
Opener = Callable[[], AbstractContextManager[IO[bytes]]]

PIECE_BYTES = 2**22  # read at a time where most of it is thrown away: large enough to be fast, small enough to cache
SEEK_BYTES = 2**13  # it is quicker to read through fewer bytes than this than to seek past them
BOX_BYTES = 2**18  # picking one small box out of a file takes as long as reading this much
KEPT_BYTES = 2**26  # the most that is held in memory to save unpacking it again


class Stored(Protocol):
    """An array of any number of axes, as it lies in a file."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype: ...

    @property
    def chunks(self) -> tuple[int, ...] | None:
        """The shape of the pieces that are unpacked whole; None for plain values in C order."""

    def read(self, boxes: Sequence[Box]) -> list[np.ndarray]:
        """Return each box: a slice with a start and a stop for every axis."""


def whole(stored: Stored) -> np.ndarray:
    """Return all of a small array."""
    return stored.read([tuple(slice(0, length) for length in stored.shape)])[0]


@dataclass(frozen=True, eq=False)
class FileArray:
    """Plain values in C order, from `offset` in a file that is open only during a read."""

    open: Opener
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype
    chunks = None

    def read(self, boxes: Sequence[Box]) -> list[np.ndarray]:
        if len(boxes) > 1 and math.prod(self.shape) * self.dtype.itemsize <= len(boxes) * BOX_BYTES:
            values = whole(self)
            return [values[box].copy() for box in boxes]
        with self.open() as file:
            return [self._read(file, box) for box in boxes]

    def _read(self, file: IO[bytes], box: Box) -> np.ndarray:
        shape = [part.stop - part.start for part in box]
        strides = [math.prod(self.shape[axis + 1 :]) * self.dtype.itemsize for axis in range(len(box))]
        start = self.offset + sum(part.start * stride for part, stride in zip(box, strides, strict=True))
        block = mapped(file, start, shape, strides, self.dtype) if len(box) > 2 else None
        if block is None:
            block = np.empty(shape, self.dtype)
            if block.size:
                self._fill(file, block, self.offset, self.shape, box)
        return block

    def _fill(self, file: IO[bytes], block: np.ndarray, offset: int, shape: tuple[int, ...], box: Box) -> None:
        stride = math.prod(shape[1:]) * self.dtype.itemsize
        offset += box[0].start * stride if box else 0
        if block.shape[1:] == shape[1:]:
            fill(file, offset, block)
        elif len(shape) == 2 and stride - block[0].nbytes < SEEK_BYTES:
            step = max(PIECE_BYTES // stride, 1)
            for first in range(0, len(block), step):
                lines = np.empty((len(block[first : first + step]), shape[1]), self.dtype)
                fill(file, offset + first * stride, lines)
                block[first : first + step] = lines[:, box[1]]
        elif block.shape[2:] == shape[2:]:
            offset += box[1].start * stride // shape[1]
            for index, plane in enumerate(block):
                fill(file, offset + index * stride, plane)
        else:
            for index, plane in enumerate(block):
                self._fill(file, plane, offset + index * stride, shape[1:], box[1:])


def fill(file: Any, offset: int, block: np.ndarray) -> None:
    """Read `block` from `offset`."""
    file.seek(offset)
    done = file.readinto(block)
    while done < block.nbytes:  # one read gives at most 2 GiB
        more = file.readinto(block.reshape(-1).view(np.uint8)[done:])
        if not more:
            raise EOFError("the file ends early")
        done += more


@dataclass(frozen=True, eq=False)
class Stack:
    """Two-dimensional arrays of one shape, as one array with a new first axis."""

    planes: Sequence[Stored]
    dtype: np.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.planes), *self.planes[0].shape

    @property
    def chunks(self) -> tuple[int, ...] | None:
        return (1, *self.planes[0].shape) if self.planes[0].chunks else None

    def read(self, boxes: Sequence[Box]) -> list[np.ndarray]:
        return [np.array([plane.read([box[1:]])[0] for plane in self.planes[box[0]]], self.dtype) for box in boxes]


@dataclass(eq=False)
class StoredFrames:
    """The frames of a stored array. `axes` are its time, row and column axes; any others have length one."""

    stored: Stored
    axes: tuple[int | None, int, int]
    name: str
    _kept: tuple[range, np.ndarray] | None = field(default=None, repr=False)

    @property
    def shape(self) -> tuple[int, int, int]:
        count, rows, columns = (1 if axis is None else self.stored.shape[axis] for axis in self.axes)
        return count, rows, columns

    @property
    def grain(self) -> tuple[int, int]:
        chunks = self.stored.chunks
        if chunks is None:
            fastest = max(axis for axis in self.axes if axis is not None)
            chunks = tuple(length if axis == fastest else 1 for axis, length in enumerate(self.stored.shape))
        frames, rows = (1 if axis is None else min(chunks[axis], self.stored.shape[axis]) for axis in self.axes[:2])
        return frames, rows

    @property
    def costly(self) -> bool:
        return self.stored.chunks is not None

    def read(self, frames: slice, rows: slice) -> np.ndarray:
        count, height, width = self.shape
        span = min(self.grain[0], KEPT_BYTES // (height * width * self.stored.dtype.itemsize))
        if frames.stop - frames.start > 1 or rows.stop - rows.start < height or span < 2:
            return self._read(frames, rows)
        # Someone is going frame by frame through frames that are stored together, so keep the neighbours.
        kept = self._kept
        if kept is None or frames.start not in kept[0]:
            first = frames.start // span * span
            held = range(first, min(first + span, count))
            kept = self._kept = held, self._read(slice(held.start, held.stop), rows).copy()
        return kept[1][frames.start - kept[0].start][np.newaxis]

    def _read(self, frames: slice, rows: slice) -> np.ndarray:
        wanted = dict(zip(self.axes, (frames, rows, slice(0, self.shape[2])), strict=True))
        with decoding(self.name):
            (block,) = self.stored.read(
                [tuple(wanted.get(axis, slice(0, 1)) for axis in range(len(self.stored.shape)))]
            )
        axes = [axis for axis in self.axes if axis is not None]
        block = np.moveaxis(block, axes, range(len(axes)))
        return block.reshape(frames.stop - frames.start, rows.stop - rows.start, -1)


class Scratch:
    """Room to unpack into: memory while it is small, then a nameless temporary file that goes with its last user."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.size = 0
        self._file = tempfile.SpooledTemporaryFile(KEPT_BYTES)  # noqa: SIM115 - it lives as long as this object
        self._lock = threading.RLock()
        weakref.finalize(self, self._file.close)

    def expect(self, size: int) -> None:
        """Refuse now if `size` more bytes would be too many."""
        check_bytes(self.name, self.size + size, MAX_SCRATCH_BYTES)

    def write(self, data: Any, offset: int | None = None) -> None:
        """Put `data` at `offset`, or at the end."""
        with self.open() as file:
            file.seek(self.size if offset is None else offset)
            try:
                file.write(data)
            except OSError as error:
                raise InputError(
                    f"no room in {tempfile.gettempdir()} to unpack {self.name}: {error.strerror}"
                ) from error
            self.size = max(self.size, file.tell())

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with self._lock:
            yield self._file
