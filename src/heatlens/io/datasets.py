"""Find the recording among the named arrays of a .npz, HDF5 or MATLAB file."""

import re
from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from heatlens.errors import InputError, unknown
from heatlens.io.arrays import Stack, StoredFrames
from heatlens.io.container import Container, Variable, calibrated, frame_dates, seconds_in, stated_fps, time_vectors
from heatlens.io.limits import check_any_order, check_shape
from heatlens.io.pixels import in_celsius, require_same_size
from heatlens.io.reader import Contents, Options
from heatlens.io.time_axis import find_time_axis
from heatlens.recording import Frames

RIVAL_SHARE = 0.5  # another array this large could as well be the recording, so the user must choose
_NUMBERED = re.compile(r"(.*?)(\d+)(\D*)")


def read_container(container: Container, options: Options) -> Contents:
    """Return the recording in `container`."""
    path, variable, warnings = _choose(container, options.dataset)
    check_any_order(container.name, variable.stored.shape, variable.stored.dtype.itemsize)
    clocks = dict(time_vectors(container, path))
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
        stamps = seconds_in(container, clocks[count])
        if stamps is None:
            warnings.append(f"The times in {clocks[count]} have no unit and may not be seconds, so they are not used.")
    elif variable.numbers is not None:
        stamps = frame_dates(container, path, variable.numbers)
    frames, unit = in_celsius(*calibrated(container, path, frames))
    return Contents(
        frames,
        container.format,
        unit,
        stamps,
        tick_s=0.0 if count in clocks else 1e-3,
        stated_fps=stated_fps(container, path),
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
