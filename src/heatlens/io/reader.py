"""What a reader is given and what it returns. A reader is ``read(source, options) -> Contents``."""

import io
import os
import struct
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import numpy as np

from heatlens.errors import InputError, cause_of
from heatlens.io.limits import MAX_PIECE_BYTES, check_bytes
from heatlens.recording import ArrayFrames, Frames, RawFrames
from heatlens.recording.recording import Unit

KELVIN_AT_0C = 273.15


@dataclass(frozen=True)
class Options:
    """What the user said about how to read the pixels. `heatlens.open` describes each."""

    time_axis: int | None = None
    dataset: str | None = None
    emissivity: float | None = None
    reflected_c: float | None = None
    colour_map: str | None = None
    decimal: str | None = None


@dataclass(frozen=True, eq=False)
class Contents:
    """What a file holds, before its clock is settled.

    Attributes
    ----------
    frames
        The pixels, in `unit`.
    format
        What kind of file it is, in words.
    unit
        "degC" where the file is calibrated.
    stamps
        When each frame was taken, in seconds from any origin.
    tick_s
        The resolution of the stamps.
    stated_fps
        The frame rate in the header, used only where there are no stamps.
    numbers
        The number of each frame, where some may be missing.
    metadata, warnings, complete
        As in `Recording`.
    """

    frames: Frames
    format: str
    unit: Unit = "counts"
    stamps: np.ndarray | None = None
    tick_s: float = 0.0
    stated_fps: float | None = None
    numbers: np.ndarray | None = None
    metadata: Mapping[str, str | float] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    complete: bool = True


@dataclass(frozen=True, eq=False)
class Source:
    """The bytes to be read: the file at `path`, or `data` that came out of a zip under that name."""

    path: Path
    data: bytes | None = None

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def size(self) -> int:
        return self.path.stat().st_size if self.data is None else len(self.data)

    def open(self) -> IO[bytes]:
        return self.path.open("rb", buffering=0) if self.data is None else io.BytesIO(self.data)

    def read(self, offset: int, size: int) -> bytes:
        """Return `size` bytes from `offset`, or as many as there are."""
        with self.open() as file:
            return read_at(file, offset, min(size, max(self.size - offset, 0)))

    def whole(self) -> bytes:
        """Return all the bytes of a file that cannot be read in pieces."""
        if self.data is not None:
            return self.data
        with self.open() as file:
            check_bytes(self.name, os.fstat(file.fileno()).st_size, MAX_PIECE_BYTES)
            return file.read()

    def records(self, offsets: Sequence[int], fields: Mapping[str, tuple[int, str]]) -> np.ndarray:
        """Return the header at each offset as a structured array. `fields` gives each name's offset and dtype."""
        places, dtypes = zip(*fields.values(), strict=True)
        layout = np.dtype({"names": list(fields), "formats": dtypes, "offsets": places})
        with self.open() as file:
            return np.frombuffer(b"".join(read_at(file, offset, layout.itemsize) for offset in offsets), layout)

    def raw_frames(self, offsets: Sequence[int], shape: tuple[int, int], dtype: str | np.dtype) -> Frames:
        """Return the uncompressed frames that start at these offsets."""
        if self.data is None:
            return RawFrames(self.path.absolute(), offsets, shape, np.dtype(dtype))
        return ArrayFrames(np.array([np.ndarray(shape, dtype, self.data, offset) for offset in offsets]))


def read_at(file: IO[bytes], offset: int, size: int) -> bytes:
    """Return up to `size` bytes from `offset`."""
    file.seek(offset)
    return file.read(size)


def number_at(data: bytes, offset: int, layout: str) -> Any:
    """Return the one number of this `struct` layout at `offset`."""
    return struct.unpack_from(layout, data, offset)[0]


def text_at(data: bytes, offset: int, size: int) -> str:
    """Return a binary header's text field, which ends at the first NUL."""
    text = data[offset : offset + size].partition(b"\0")[0].decode("latin-1")
    return "".join(filter(str.isprintable, text)).strip()


@contextmanager
def decoding(name: str) -> Iterator[None]:
    """Turn whatever a parser or codec raises on bad bytes into one line that names the file."""
    try:
        yield
    except (InputError, ImportError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.filename and type(error).__module__ == "builtins":
            raise  # the system's own, such as a denied permission; FFmpeg's look alike but mean bad bytes
        raise InputError(f"{name} is damaged or cut short ({cause_of(error)})") from error
