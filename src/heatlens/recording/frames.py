"""Where a recording's pixels come from: the protocol that readers meet, and its two plainest forms."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from heatlens.errors import InputError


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

    The file is read and not mapped, so memory does not grow with its length, and it is open only during a read.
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
        offsets, columns = self.offsets[frames], self.frame_shape[1]
        block = np.empty((len(offsets), rows.stop - rows.start, columns), self.dtype)
        skip = rows.start * columns * self.dtype.itemsize
        with self.path.open("rb", buffering=0) as file:
            for offset, frame in zip(offsets, block, strict=True):
                file.seek(offset + skip)
                if file.readinto(frame) != frame.nbytes:
                    raise InputError(f"{self.path.name} became shorter while it was being read")
        return block
