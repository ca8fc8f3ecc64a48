"""The recording that every reader returns and every analysis takes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from heatlens.errors import InputError, require_positive
from heatlens.recording.frames import ArrayFrames, Frames

Unit = Literal["degC", "counts"]


@dataclass(frozen=True, eq=False, repr=False)
class Recording:
    """A film of a part, read only as it is needed.

    Attributes
    ----------
    frames
        The source of the pixels.
    times
        Seconds from the first frame, rising; None where neither the file nor the caller gives a rate.
    unit
        "degC" where the file is calibrated, else "counts".
    name
        The file's name, without its folder.
    format
        What kind of file it is, in words.
    metadata
        What else the file says (camera, date, emissivity), as text and numbers.
    warnings
        Whole sentences that belong in any report on this recording.
    complete
        False where the file was cut short, and these are its whole frames.
    numbers
        The camera's frame numbers, rising, where there are no times and some frames are missing.
    """

    frames: Frames
    times: np.ndarray | None = None
    unit: Unit = "counts"
    name: str = "array"
    format: str = "array"
    metadata: Mapping[str, str | float] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    complete: bool = True
    numbers: np.ndarray | None = None

    def __post_init__(self) -> None:
        if 0 in self.shape:
            raise InputError(f"{self.name} holds no frames")
        if self.times is not None:
            if self.times.shape != (len(self),):
                raise InputError(f"{self.name} has {len(self)} frames but {self.times.size} times")
            if not (np.isfinite(self.times).all() and (np.diff(self.times) > 0).all()):
                raise InputError(f"the times of {self.name} do not rise from each frame to the next")

    @classmethod
    def from_array(
        cls, array: Any, *, fps: float | None = None, times: Any = None, unit: Unit = "counts", name: str = "array"
    ) -> "Recording":
        """Wrap a (frames, rows, columns) array, with its frame rate in Hz or the time of each frame in seconds.

        Examples
        --------
        >>> Recording.from_array(np.zeros((3, 4, 5)), fps=10).times
        array([0. , 0.1, 0.2])
        """
        array = np.asarray(array)
        if array.ndim != 3 or array.dtype.kind not in "uif":
            raise InputError(f"a recording is real numbers in (frames, rows, columns), not {array.dtype} {array.shape}")
        require_positive(fps=fps)
        if times is not None:
            times = np.asarray(times, float)
            times = times - times[:1]
        elif fps is not None:
            times = np.arange(len(array)) / fps
        return cls(ArrayFrames(array), times, unit, name)

    @property
    def shape(self) -> tuple[int, int, int]:
        """(frames, rows, columns)."""
        return self.frames.shape

    @property
    def clock(self) -> np.ndarray:
        """When each frame was taken: `times` where they are known, else frame periods from the first."""
        if self.times is not None:
            return self.times
        numbers = np.arange(len(self)) if self.numbers is None else self.numbers
        return (numbers - numbers[0]).astype(float)

    @property
    def fps(self) -> float | None:
        """The usual frame rate in Hz, leaving out gaps, or None where it is not known."""
        if self.times is None or len(self) < 2:
            return None
        steps = np.diff(self.times)
        return float(1 / steps[steps < 1.75 * np.median(steps)].mean())

    @property
    def time_unit(self) -> str:
        """The unit of `clock`."""
        return "frames" if self.times is None else "s"

    @property
    def rise_unit(self) -> str:
        """The unit of a difference between two values."""
        return "K" if self.unit == "degC" else "counts"

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> np.ndarray:
        """Return float32 values, indexed as in NumPy: ``rec[0]`` is a frame and ``rec[:, 20, 30]`` a pixel's curve."""
        when, where, across = (*(key if isinstance(key, tuple) else (key,)), slice(None), slice(None))[:3]
        frames, rows = np.arange(len(self))[when], np.arange(self.shape[1])[where]
        if not (frames.size and rows.size):
            return np.zeros((*frames.shape, *rows.shape, self.shape[2]), np.float32)[..., across]
        band = slice(int(rows.min()), int(rows.max()) + 1)
        flat = frames.ravel()
        runs = np.split(flat, np.flatnonzero(np.diff(flat) != 1) + 1)
        pieces = [self.frames.read(slice(int(run[0]), int(run[-1]) + 1), band) for run in runs]
        block = np.concatenate(pieces, dtype=np.float32).reshape(*frames.shape, -1, self.shape[2])
        whole_band = rows.ndim == 1 and np.array_equal(rows, np.arange(band.start, band.stop))
        return (block if whole_band else block[..., rows - band.start, :])[..., across]

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        rate = f"{self.fps:.4g} Hz" if self.fps else "rate unknown"
        return f"<Recording {self.name}: {len(self)} frames of {self.shape[2]} x {self.shape[1]}, {rate}, {self.unit}>"
