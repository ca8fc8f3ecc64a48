"""Open a recording, whatever saved it."""

import os
from pathlib import Path

from heatlens.errors import InputError, require_positive, unknown
from heatlens.io.catalogue import find_format, read_as
from heatlens.io.limits import check_shape
from heatlens.io.reader import KELVIN_AT_0C, Options, Source, decoding
from heatlens.io.timing import timed_recording
from heatlens.recording import Recording


def open(
    path: str | os.PathLike[str],
    *,
    fps: float | None = None,
    ignore_stamps: bool = False,
    time_axis: int | None = None,
    dataset: str | None = None,
    emissivity: float | None = None,
    reflected_c: float | None = None,
    colour_map: str | None = None,
    decimal: str | None = None,
) -> Recording:
    """Open a camera's file, an array, a video, or a folder or zip of frames. The format is found from the content.

    Parameters
    ----------
    path
        The file or folder. Pixels are read from it as they are needed.
    fps
        Frames a second, for a file with no time stamps; it replaces a rate in the header. A rate that contradicts the
        file's stamps is refused.
    ignore_stamps
        Use `fps` even though the file has time stamps.
    time_axis
        Which axis of an array is time: 0, 1 or 2 (or -1), in the order that its writer saw. Found if not given.
    dataset
        Which array to read, in a file that holds several; in a folder or zip, a pattern such as ``"plate2_*"``.
    emissivity, reflected_c
        Replace the emissivity and the reflected temperature in °C that a radiometric FLIR file was saved with.
    colour_map
        The name of the colour map that false-colour frames were drawn with, or a picture of its colour bar.
    decimal
        "comma" or "point": the decimal mark of text frames, where numbers such as 9,277 could be read either way.

    Raises
    ------
    InputError
        If the file is missing, damaged, past a limit or not a recording, or an option does not apply to it.
    """
    options = Options(time_axis, dataset, emissivity, reflected_c, colour_map, decimal)
    _check(options, fps, ignore_stamps)
    source = Source(Path(os.path.abspath(path)))  # noqa: PTH100 - resolve() would swap a link's name for its target's
    if not source.path.exists():
        raise InputError(f"{path} does not exist")
    if not (source.path.is_file() or source.path.is_dir()):
        raise InputError(f"{path} is a pipe or a device; save the recording as a file")
    with decoding(source.name):
        contents = read_as(find_format(source), source, options)
        check_shape(source.name, *contents.frames.shape)
        return timed_recording(contents, source.name, fps, ignore_stamps)


def _check(options: Options, fps: float | None, ignore_stamps: bool) -> None:
    require_positive(fps=fps)
    if ignore_stamps and fps is None:
        raise InputError("--ignore-stamps needs --fps")
    if options.decimal not in (None, "comma", "point"):
        raise unknown("decimal mark", str(options.decimal), ("comma", "point"))
    if options.time_axis not in (None, *range(-3, 3)):
        raise InputError(f"the time axis must be 0, 1 or 2, not {options.time_axis!r}")
    if options.emissivity is not None and not 0 < options.emissivity <= 1:
        raise InputError(f"emissivity must be above 0 and at most 1, not {options.emissivity}")
    if options.reflected_c is not None and not -KELVIN_AT_0C < options.reflected_c < float("inf"):
        raise InputError(f"the reflected temperature must be above absolute zero, not {options.reflected_c} °C")
