"""Where a recording's pixels come from: the protocol that readers meet, and its two plainest forms."""

import io
import math
import mmap
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Protocol

import numpy as np

from heatlens.errors import InputError

_LEAST_MAP = 2 << 20  # bytes; less is as quick to copy
_LONGEST_MAP = 96 << 20  # bytes; the system may bring in all of a mapped span, however little of it is used


class Frames(Protocol):
    """A (frames, rows, columns) array that is read a piece at a time, from any number of threads."""

    @property
    def shape(self) -> tuple[int, int, int]: ...

    @property
    def grain(self) -> tuple[int, int]:
        """The (frames, rows) of the smallest piece that is read without waste.

        (1, 1) for raw frames, (1, rows) for frames that are decoded whole, (frames, 1) where time is the last axis.
        """

    @property
    def costly(self) -> bool:
        """Whether reading costs far more than copying, so that several passes are better served by a decoded copy."""

    def read(self, frames: slice, rows: slice) -> np.ndarray:
        """Return these frames and rows, all columns, in the recording's unit.

        Both slices have a start and a stop within the shape, and no step. The result has any real dtype, the same on
        every call, with NaN where the camera gave no value. The caller does not write to it.
        """


@dataclass(frozen=True, eq=False)
class ArrayFrames:
    """Frames that are already in memory."""

    array: np.ndarray
    grain = (1, 1)
    costly = False

    @property
    def shape(self) -> tuple[int, int, int]:
        count, rows, columns = self.array.shape
        return count, rows, columns

    def read(self, frames: slice, rows: slice) -> np.ndarray:
        return self.array[frames, rows]


@dataclass(frozen=True, eq=False)
class RawFrames:
    """Uncompressed frames in a file, each stored row by row from its own byte offset.

    Only the piece asked for is read or mapped, so memory does not grow with the length of the file.
    """

    path: Path
    offsets: Sequence[int]
    frame_shape: tuple[int, int]
    dtype: np.dtype
    grain = (1, 1)
    costly = False

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.offsets), *self.frame_shape

    def read(self, frames: slice, rows: slice) -> np.ndarray:
        row_bytes = self.frame_shape[1] * self.dtype.itemsize
        starts = np.asarray(self.offsets[frames], np.int64) + rows.start * row_bytes
        shape = (len(starts), rows.stop - rows.start, self.frame_shape[1])
        end, steps = int(starts.max(initial=0)) + shape[1] * row_bytes, np.diff(starts)
        with self.path.open("rb", buffering=0) as file:
            if os.fstat(file.fileno()).st_size < end:
                raise InputError(f"{self.path.name} became shorter while it was being read")
            if steps.size and steps[0] > 0 and (steps == steps[0]).all():
                view = mapped(file, int(starts[0]), shape, (int(steps[0]), row_bytes, self.dtype.itemsize), self.dtype)
                if view is not None:
                    return view
            block = np.empty(shape, self.dtype)
            for start, frame in zip(starts.tolist(), block, strict=True):
                file.seek(start)
                file.readinto(frame)
        return block


def mapped(
    file: IO[bytes], start: int, shape: Sequence[int], strides: Sequence[int], dtype: np.dtype
) -> np.ndarray | None:
    """Return a view of values where they lie in a plain file, or None where it is better to read them."""
    end = start + dtype.itemsize + sum((length - 1) * stride for length, stride in zip(shape, strides, strict=True))
    if math.prod(shape) * dtype.itemsize < _LEAST_MAP or end - start > _LONGEST_MAP:
        return None
    if not isinstance(file, io.FileIO | io.BufferedReader) or os.fstat(file.fileno()).st_size < end:
        return None
    first = start // mmap.ALLOCATIONGRANULARITY * mmap.ALLOCATIONGRANULARITY
    window = mmap.mmap(file.fileno(), end - first, access=mmap.ACCESS_READ, offset=first)
    return np.ndarray(shape, dtype, window, start - first, strides)
