"""A folder or zip with a file for each frame, or a folder of zips that one recording was split across."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from heatlens.errors import InputError
from heatlens.io.catalogue import TEXT, Format, find_format, read_as
from heatlens.io.formats import grid
from heatlens.io.formats.series import Member, find_series, frame_numbers, rate_from_names
from heatlens.io.limits import check_count, check_shape
from heatlens.io.pixels import DecodedFrames, require_same_size
from heatlens.io.reader import Contents, Options, Source, decoding
from heatlens.io.timing import past_midnight
from heatlens.progress import track
from heatlens.recording import Frames, RawFrames

RIVAL_SHARE = 0.5  # another series this long could as well be the recording, so the user must choose


def read(source: Source, options: Options) -> Contents:
    """Read a folder or zip of frames."""
    pattern, options = options.dataset, replace(options, dataset=None)
    members, format, warnings = _choose(find_series(source, pattern), source.name, options.decimal)
    check_count(source.name, len(members))
    text = grid.Series(members[0].source(), members[-1].source(), len(members), options) if format is TEXT else None
    first = _open(members[0], format, options, text)
    _, rows, columns = first.frames.shape
    dtype = _pixels(first).dtype
    alike = text.alike if text else _same_wrapping(members[0].source(), first.frames)

    def frame(index: int) -> np.ndarray:
        if alike and (pixels := alike(members[index].source())) is not None:
            return pixels
        name = members[index].path.name
        contents = _open(members[index], format, options, text)
        require_same_size(name, contents.frames.shape[1:], (rows, columns))
        pixels = _pixels(contents)
        if contents.unit != first.unit or not np.can_cast(pixels.dtype, dtype, "equiv"):
            raise InputError(f"{name} holds {pixels.dtype} {contents.unit}, but the first frame {dtype} {first.unit}")
        return pixels

    complete = len(members) == 1 or _ends_whole(members, format, frame)
    members = members if complete else members[:-1]
    check_shape(source.name, len(members), rows, columns)
    numbers, notes = frame_numbers(members, source.name)
    stamps, tick_s = _stamps(members, format, options, text) if first.stamps is not None else (None, 0)
    stated_fps = first.stated_fps
    if stamps is None and not stated_fps and (stated_fps := rate_from_names(members)):
        notes.append(f"The times in the file names give about {stated_fps:.3g} Hz; give --fps if you know better.")
    return Contents(
        DecodedFrames(frame, (len(members), rows, columns), dtype, source.name),
        f"{'folder' if source.path.is_dir() else 'zip'} of frames ({first.format})",
        first.unit,
        stamps,
        tick_s,
        stated_fps,
        numbers,
        {**first.metadata, "first_file": members[0].path.name, "last_file": members[-1].path.name},
        (*first.warnings, *warnings, *notes),
        complete,
    )


def _choose(series: list[list[Member]], name: str, decimal: str | None) -> tuple[list[Member], Format, list[str]]:
    """Return the series that is the recording, its format, and a warning for any other files that could be frames."""
    usable, errors = [], []
    for members in series:
        if len(members) >= RIVAL_SHARE * len(series[0]):
            try:
                source = members[0].source()
                with decoding(source.name):
                    format = find_format(source)
                if format is TEXT:  # it may be notes on each frame
                    read_as(format, source, Options(decimal=decimal))
                usable.append((members, format))
            except InputError as error:
                errors.append(error)
    if not usable:
        raise errors[0]
    # Exporters often save a picture beside each frame's values.
    measured = [
        [member.path.stem for member in members] for members, format in usable if "colour_map" not in format.options
    ]
    usable = [
        (members, format)
        for members, format in usable
        if "colour_map" not in format.options or [member.path.stem for member in members] not in measured
    ]
    if len(usable) > 1:
        listed = "; ".join(f"{len(members)} like {members[0].label}" for members, _ in usable[:4])
        raise InputError(f"{name} holds several series of frames ({listed}); choose one with --dataset 'PATTERN*'")
    members, format = usable[0]
    others = [other for other in series if other is not members and other[0].path.suffix == members[0].path.suffix]
    left_out = sum(map(len, others))
    warning = (
        f"Files named unlike the frames were left out: {left_out}, such as {others[0][0].label}." if others else ""
    )
    return members, format, [warning] if others else []


def _open(member: Member, format: Format, options: Options, text: grid.Series | None) -> Contents:
    source = member.source()
    contents = read_as(format, source, options, *([text.grouping] if text else []))
    if contents.frames.shape[0] > 1:
        raise InputError(f"{source.name} is a whole recording, not one frame; open it by itself, out of any zip")
    return contents


def _same_wrapping(model: Source, frames: Frames) -> Callable[[Source], np.ndarray | None] | None:
    """Where `model` holds plain pixels, return what reads a file that differs from it in nothing else."""
    if not isinstance(frames, RawFrames):
        return None
    data, (start,) = model.whole(), frames.offsets
    before, after = data[:start], data[start + math.prod(frames.shape) * frames.dtype.itemsize :]
    size = len(data)

    def alike(source: Source) -> np.ndarray | None:
        own = source.whole()
        same = len(own) == size and own.startswith(before) and own.endswith(after)
        return np.ndarray(frames.frame_shape, frames.dtype, own, start) if same else None

    return alike


def _pixels(contents: Contents) -> np.ndarray:
    return contents.frames.read(slice(0, 1), slice(0, contents.frames.shape[1]))[0]


def _ends_whole(members: list[Member], format: Format, frame: Callable[[int], np.ndarray]) -> bool:
    """Return whether the last file is a whole frame; an export that was stopped leaves it short."""
    try:
        frame(len(members) - 1)
    except InputError:
        if len(members) > 2:
            frame(len(members) - 2)  # if this fails too, the fault lies deeper than a short last file
        return False
    if format is not TEXT:
        return True
    first, last = (members[index].source().whole().endswith((b"\n", b"\r")) for index in (0, -1))
    return last or not first  # else its last number may have lost digits


def _stamps(
    members: list[Member], format: Format, options: Options, text: grid.Series | None
) -> tuple[np.ndarray, float]:
    clocks = []
    for member in track(members, "Reading time stamps", len(members)):
        if text:
            clocks.append(text.stamp(member.head(grid.HEADER_BYTES)) or (np.nan, 1))
        else:
            contents = _open(member, format, options, None)
            clocks.append((np.nan if contents.stamps is None else contents.stamps[0], contents.tick_s))
    seconds, ticks = np.array(clocks).T
    return past_midnight(seconds), ticks.min()
