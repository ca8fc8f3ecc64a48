"""The named arrays of a .npz, HDF5 or MATLAB file, and what they say of each other: times, rate and unit."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import numpy as np

from heatlens.io.arrays import Stored, whole
from heatlens.io.pixels import ConvertedFrames, celsius_scale, look_up
from heatlens.io.timing import SECONDS_A_DAY
from heatlens.recording import Frames

MATLAB_DAYS = (7.2e5, 7.7e5)  # datenum from 1971 to 2108
MAX_TABLE_ENTRIES = 2**24
_RATE_NAMES = {"fps", "fs", "framerate", "frameratehz", "framespersecond", "samplerate", "samplingrate"}
_TIME_NAME = re.compile(r"(?:t|(?:frame)?times?|time(?:stamps?|vector|vec|axis)|domainvalues)(|s|sec|seconds|ms|us|ns)")
_SECONDS = {
    **dict.fromkeys(("s", "sec", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "millisecond", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "µs", "microsecond", "microseconds"), 1e-6),
    **dict.fromkeys(("ns", "nanosecond", "nanoseconds"), 1e-9),
}


@dataclass(frozen=True, eq=False)
class Variable:
    """A named array. `flipped` says that its axes are stored in reverse order, as MATLAB and Fortran do."""

    stored: Stored
    flipped: bool = False
    numbers: np.ndarray | None = None  # of the frames, where it was stacked from one array a frame

    @property
    def size(self) -> int:
        return math.prod(self.stored.shape)

    @property
    def axes(self) -> list[int]:
        """The stored axes that are longer than one, in the order that the file's writer saw them."""
        axes = [axis for axis, length in enumerate(self.stored.shape) if length > 1]
        return axes[::-1] if self.flipped else axes


@dataclass(frozen=True, eq=False)
class Container:
    """A file's arrays of real numbers, and its small notes (attributes and text), by names joined with "/"."""

    name: str
    format: str
    time_last: bool = False  # the habit of those who write this format
    variables: dict[str, Variable] = field(default_factory=dict)
    notes: dict[str, Any] = field(default_factory=dict)


def _key(path: str) -> str:
    return re.sub(r"[^a-z]", "", path.rpartition("/")[2].lower())


def _beside(names: Mapping[str, Any], path: str) -> list[str]:
    """Return the names that may describe the array at `path`, nearest first, leaving out other recordings' own."""
    folders = [path, *(path.rsplit("/", cut)[0] for cut in range(1, path.count("/") + 1)), ""]

    def distance(name: str) -> int | None:
        folder = name.rpartition("/")[0]
        if _key(folder) in ("metadata", "meta", "header", "info", "settings", "parameters", "params"):
            folder = folder.rpartition("/")[0]
        return folders.index(folder) if folder in folders else None

    near = {name: steps for name in names if (steps := distance(name)) is not None}
    return sorted(near, key=near.__getitem__)


def time_vectors(container: Container, path: str) -> Iterator[tuple[int, str]]:
    """Yield the length and name of each vector of times, the nearest last."""
    for name in reversed(_beside(container.variables, path)):
        if _TIME_NAME.fullmatch(_key(name)) and len(container.variables[name].axes) == 1:
            yield container.variables[name].size, name


def seconds_in(container: Container, name: str) -> np.ndarray | None:
    """Return a vector of times in seconds, or None if its unit is in doubt."""
    values = whole(container.variables[name].stored).ravel().astype(float)
    match = _TIME_NAME.fullmatch(_key(name))
    suffix = match[1] if match else ""
    if scale := _SECONDS.get(_unit(container, name).lower() or suffix):
        return values * scale
    step = np.median(np.diff(values))
    if MATLAB_DAYS[0] < values[0] < MATLAB_DAYS[1] and step < 1e-4 and container.time_last:
        return values * SECONDS_A_DAY
    return values if step < 1 else None  # steps of one or more may be frame numbers or milliseconds


def frame_dates(container: Container, path: str, numbers: np.ndarray) -> np.ndarray | None:
    """Return the times in ResearchIR's FrameN_DateTime, if each reads as year to second, and perhaps millisecond."""
    stamps = []
    for number in numbers:
        variable = container.variables.get(f"{path}{number}_DateTime")
        if variable is None or variable.size not in (6, 7):
            return None
        fields = whole(variable.stored).ravel().tolist()
        year, month, day, hour, minute, second, milliseconds = [*fields, 0][:7]
        try:
            start = datetime(int(year), int(month), int(day), int(hour), int(minute), tzinfo=UTC)
        except (ValueError, OverflowError):
            return None
        if not (0 <= second < 61 and 0 <= milliseconds < 1000):
            return None
        stamps.append(start.timestamp() + second + milliseconds / 1000)
    return np.array(stamps)


def _unit(container: Container, path: str) -> str:
    """Return the unit that the array at `path` is marked with."""
    for name, note in container.notes.items():
        if name.lower() in (f"{path}/unit".lower(), f"{path}/units".lower()) and isinstance(note, str):
            return str(json.loads(note).get("symbol", "")) if note.startswith('{"') else note.strip()
    return ""


def calibrated(container: Container, path: str, frames: Frames) -> tuple[Frames, str]:
    """Return the frames and the name of their unit, through pyThermoNDT's table of temperatures if there is one."""
    tables = [name for name in _beside(container.variables, path) if _key(name) == "lookuptable"]
    stored = container.variables[path].stored if path in container.variables else None
    if tables and stored and stored.dtype.kind in "ui" and container.variables[tables[0]].size <= MAX_TABLE_ENTRIES:
        table = whole(container.variables[tables[0]].stored).ravel()
        scale = celsius_scale(_unit(container, tables[0]) or ("K" if _key(path) == "tdata" else ""))
        table = np.append(table * scale[0] + scale[1] if scale else table, np.nan).astype(np.float32)
        return ConvertedFrames(frames, lambda codes, _: look_up(table, codes)), "degC" if scale else ""
    units = (container.notes[name] for name in _beside(container.notes, path) if _key(name) in ("unit", "units"))
    return frames, _unit(container, path) or str(next(units, ""))


def stated_fps(container: Container, path: str) -> float | None:
    """Return the frame rate that is stored beside the array at `path`."""
    for name in _beside({**container.notes, **container.variables}, path):
        if _key(name) in _RATE_NAMES:
            variable = container.variables.get(name)
            if variable is None and isinstance(container.notes[name], int | float):
                return float(container.notes[name])
            if variable is not None and variable.size == 1:
                return float(whole(variable.stored).item())
    return None
