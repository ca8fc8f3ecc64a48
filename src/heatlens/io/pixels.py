"""Frames that need work on the way out of the file: decoding one at a time, or a change of unit."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import TypeVar

import numpy as np

from heatlens.errors import InputError
from heatlens.io.reader import KELVIN_AT_0C, decoding
from heatlens.recording import Frames
from heatlens.recording.recording import Unit

Setting = TypeVar("Setting", bound=Hashable)

CODES = np.arange(2**16, dtype=np.uint16)
KEPT_TABLES = 64  # 16 MB; a recording seldom has more than one
_TO_CELSIUS = {  # name: (scale, offset)
    **dict.fromkeys(("c", "celsius", "celcius", "centigrade"), (1.0, 0.0)),
    **dict.fromkeys(("k", "kelvin"), (1.0, -KELVIN_AT_0C)),
    **dict.fromkeys(("f", "fahrenheit"), (5 / 9, -32 * 5 / 9)),
}


@dataclass(frozen=True, eq=False)
class DecodedFrames:
    """Frames that `decode` gives whole, by their index."""

    decode: Callable[[int], np.ndarray]
    shape: tuple[int, int, int]
    dtype: np.dtype
    name: str
    costly = True

    @property
    def grain(self) -> tuple[int, int]:
        return 1, self.shape[1]

    def read(self, frames: slice, rows: slice) -> np.ndarray:
        block = np.empty((frames.stop - frames.start, rows.stop - rows.start, self.shape[2]), self.dtype)
        for index, out in enumerate(block, frames.start):
            with decoding(f"frame {index} of {self.name}"):
                frame = self.decode(index)
            require_same_size(f"frame {index} of {self.name}", frame.shape, self.shape[1:])
            out[:] = frame[rows]
        return block


@dataclass(frozen=True, eq=False)
class ConvertedFrames:
    """Other frames, passed through ``convert(block, frames)``, which with `whole_frames` has work to do for each."""

    raw: Frames
    convert: Callable[[np.ndarray, slice], np.ndarray]
    whole_frames: bool = False

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.raw.shape

    @property
    def grain(self) -> tuple[int, int]:
        return (self.raw.grain[0], self.shape[1]) if self.whole_frames else self.raw.grain

    @property
    def costly(self) -> bool:
        return self.raw.costly or self.whole_frames

    def read(self, frames: slice, rows: slice) -> np.ndarray:
        return self.convert(self.raw.read(frames, rows), frames)


def require_same_size(what: str, shape: tuple[int, ...], expected: tuple[int, ...]) -> None:
    """Refuse a frame whose (rows, columns) differ from the other frames'."""
    if shape != expected:
        found, usual = (" x ".join(map(str, size[::-1])) for size in (shape, expected))
        raise InputError(f"{what} is {found} pixels but the first is {usual}; a recording has one frame size")


def look_up(table: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Return ``table[codes]``, where the table's last entry serves every code past its end."""
    if codes.dtype != np.uint16 or len(table) < len(CODES):
        return table.take(codes, mode="clip")
    import cv2  # four times as fast as NumPy, which widens each index to 64 bits

    return cv2.LUT(codes.reshape(-1, codes.shape[-1]), table[: len(CODES)]).reshape(codes.shape)


def tabled(raw: Frames, settings: Sequence[Setting], table: Callable[[Setting], np.ndarray]) -> Frames:
    """Return 16-bit frames as values. Each frame has a setting, and `table` gives the value of all `CODES` under it."""

    @lru_cache(KEPT_TABLES)
    def values(setting: Setting) -> np.ndarray:
        with np.errstate(all="ignore"):
            result = table(setting).astype(np.float32)
        return np.where(np.isfinite(result), result, np.float32(np.nan))

    def convert(codes: np.ndarray, frames: slice) -> np.ndarray:
        codes, blocks, first = codes.astype(np.uint16, copy=False), [], 0
        for setting, run in groupby(settings[frames]):
            count = len(list(run))
            blocks.append(look_up(values(setting), codes[first : first + count]))
            first += count
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)

    return ConvertedFrames(raw, convert, whole_frames=len(set(settings)) > KEPT_TABLES)


def celsius_scale(unit: str) -> tuple[float, float] | None:
    """Return the scale and offset that turn values in a named unit into °C; None if it is not a temperature."""
    letters = "".join(letter for letter in unit.lower() if letter.isascii() and letter.isalpha())
    for word in ("temperature", "temp", "degrees", "degree", "deg", "grad"):
        letters = letters.replace(word, "")
    return _TO_CELSIUS.get(letters)


def in_celsius(frames: Frames, unit: str) -> tuple[Frames, Unit]:
    """Return frames in °C if `unit` names a temperature scale, else as they are."""
    scale = celsius_scale(unit)
    if scale is None:
        return frames, "counts"
    if scale == (1, 0):
        return frames, "degC"
    return ConvertedFrames(
        frames, lambda block, _: (block * np.float64(scale[0]) + scale[1]).astype(np.float32)
    ), "degC"
