"""Find the recording among the named arrays of a .npz, HDF5 or MATLAB file, with its times, rate and unit."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import numpy as np

from heatlens.errors import InputError, unknown
from heatlens.io.arrays import Stack, Stored, StoredFrames, whole
from heatlens.io.limits import check_any_order, check_shape
from heatlens.io.pixels import ConvertedFrames, celsius_scale, in_celsius, look_up, require_same_size
from heatlens.io.reader import Contents, Options
from heatlens.io.time_axis import find_time_axis
from heatlens.io.timing import SECONDS_A_DAY
from heatlens.recording import Frames

RIVAL_SHARE = 0.5  # another array this large could as well be the recording, so the user must choose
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
_NUMBERED = re.compile(r"(.*?)(\d+)(\D*)")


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


def read_container(container: Container, options: Options) -> Contents:
    """Return the recording in `container`."""
    path, variable, warnings = _choose(container, options.dataset)
    check_any_order(container.name, variable.stored.shape, variable.stored.dtype.itemsize)
    clocks = dict(_clocks(container, path))
    axes, sure = _frame_axes(container, variable, options.time_axis, set(clocks))
    frames: Frames = StoredFrames(variable.stored, axes, container.name)
    check_shape(container.name, *frames.shape, variable.stored.dtype.itemsize)
    count, rows, columns = frames.shape
    if not sure:
        warnings.append(
            f"The data do not show clearly which axis is time; they are read as {count} frames of {columns} x {rows}. "
            "If that is wrong, give --time-axis."
        )
    stamps = None
    if count in clocks:
        stamps = _seconds(container, clocks[count])
        if stamps is None:
            warnings.append(f"The times in {clocks[count]} have no unit and may not be seconds, so they are not used.")
    elif variable.numbers is not None:
        stamps = _date_vectors(container, path, variable.numbers)
    frames, unit = in_celsius(*_calibrated(container, path, frames))
    return Contents(
        frames,
        container.format,
        unit,
        stamps,
        tick_s=0.0 if count in clocks else 1e-3,
        stated_fps=_stated_fps(container, path),
        numbers=variable.numbers,
        metadata={"dataset": path} if path else {},
        warnings=tuple(warnings),
    )


def _choose(container: Container, wanted: str | None) -> tuple[str, Variable, list[str]]:
    variables = container.variables
    films = {path: variable for path, variable in variables.items() if len(variable.axes) == 3}
    families = _families(variables)
    stills = {path: variable for path, variable in variables.items() if len(variable.axes) == 2}
    sizes = {path: variable.size for path, variable in films.items()}
    sizes |= {path: sum(plane.size for plane in planes.values()) for path, planes in families.items()}
    if not sizes:
        sizes = {path: variable.size for path, variable in stills.items()}
    if not sizes:
        shapes = ", ".join(f"{path} {variable.stored.shape}".strip() for path, variable in list(variables.items())[:5])
        raise InputError(
            f"{container.name} is not a recording: it holds no 3-D array of real numbers ({shapes or 'none at all'})"
        )

    warnings = []
    if wanted is None:
        path, *others = sorted(sizes, key=lambda path: -sizes[path])
        if rivals := [other for other in others if sizes[other] >= RIVAL_SHARE * sizes[path]]:
            raise InputError(f"{container.name} holds {', '.join([path, *rivals][:8])}; choose one with --dataset")
        if others := [other for other in others if other in films]:
            warnings.append(f"The largest array, {path}, is read; the file also holds {', '.join(others[:5])}.")
    else:
        names = [*sizes, *(path for path in stills if path not in sizes)]
        parts = wanted.strip("/").replace(".", "/")
        found = [path for path in names if path == wanted.strip("/")]
        found = found or [path for path in names if f"/{path}".endswith(f"/{parts}")]
        if len(found) != 1:
            raise unknown("dataset", wanted, found or names[:50])
        (path,) = found
    return path, _stacked(container.name, path, families[path]) if path in families else variables[path], warnings


def _families(variables: Mapping[str, Variable]) -> dict[str, dict[int, Variable]]:
    """Group the 2-D arrays whose names differ only by a number: Frame0, Frame1 and so on, or the cells of an array."""
    families: dict[str, dict[int, Variable]] = defaultdict(dict)
    for path, variable in variables.items():
        if len(variable.axes) == len(variable.stored.shape) == 2 and (match := _NUMBERED.fullmatch(path)):
            families[(match[1].rstrip("/_- ") + match[3]) or "frames"][int(match[2])] = variable
    return {path: planes for path, planes in families.items() if len(planes) > 1 and path not in variables}


def _stacked(name: str, path: str, planes: Mapping[int, Variable]) -> Variable:
    numbers = sorted(planes)
    first = planes[numbers[0]]
    order = -1 if first.flipped else 1
    for number in numbers:
        shape = planes[number].stored.shape[::order]
        require_same_size(f"frame {number} of {path} in {name}", shape, first.stored.shape[::order])
    dtype = np.result_type(*{plane.stored.dtype for plane in planes.values()})
    return Variable(Stack([planes[number].stored for number in numbers], dtype), first.flipped, np.array(numbers))


def _frame_axes(
    container: Container, variable: Variable, time_axis: int | None, clock_lengths: set[int]
) -> tuple[tuple[int | None, int, int], bool]:
    """Return the stored time, row and column axes, and whether they are sure."""
    axes, shape, sure = variable.axes, variable.stored.shape, True
    time: int | None
    if variable.numbers is not None:
        time = 0
    elif time_axis is not None and len(shape) == 3:
        axes = [2, 1, 0] if variable.flipped else [0, 1, 2]
        time = axes[time_axis]
    elif len(axes) == 2:
        time = None
    elif time_axis is not None:
        time = axes[time_axis]
    elif len(timed := [axis for axis in axes if shape[axis] in clock_lengths]) == 1:
        (time,) = timed
    else:
        time, sure = find_time_axis(variable.stored, axes, axes[-1 if container.time_last else 0])
    rows, columns = (axis for axis in axes if axis != time)
    return (time, rows, columns), sure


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


def _clocks(container: Container, path: str) -> Iterator[tuple[int, str]]:
    """Yield the length and name of each vector of times, the nearest last."""
    for name in reversed(_beside(container.variables, path)):
        if _TIME_NAME.fullmatch(_key(name)) and len(container.variables[name].axes) == 1:
            yield container.variables[name].size, name


def _seconds(container: Container, name: str) -> np.ndarray | None:
    values = whole(container.variables[name].stored).ravel().astype(float)
    match = _TIME_NAME.fullmatch(_key(name))
    suffix = match[1] if match else ""
    if scale := _SECONDS.get(_unit(container, name).lower() or suffix):
        return values * scale
    step = np.median(np.diff(values))
    if MATLAB_DAYS[0] < values[0] < MATLAB_DAYS[1] and step < 1e-4 and container.time_last:
        return values * SECONDS_A_DAY
    return values if step < 1 else None  # steps of one or more may be frame numbers or milliseconds


def _date_vectors(container: Container, path: str, numbers: np.ndarray) -> np.ndarray | None:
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


def _calibrated(container: Container, path: str, frames: Frames) -> tuple[Frames, str]:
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


def _stated_fps(container: Container, path: str) -> float | None:
    for name in _beside({**container.notes, **container.variables}, path):
        if _key(name) in _RATE_NAMES:
            variable = container.variables.get(name)
            if variable is None and isinstance(container.notes[name], int | float):
                return float(container.notes[name])
            if variable is not None and variable.size == 1:
                return float(whole(variable.stored).item())
    return None
