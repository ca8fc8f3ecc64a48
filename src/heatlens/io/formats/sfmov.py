"""FLIR .sfmov: lines of text, then bare frames. Its .inc file may give the rate, and its .pod file the times."""

import re
from pathlib import PureWindowsPath

import numpy as np

from heatlens.errors import InputError
from heatlens.io.limits import MAX_PIECE_BYTES, check_shape
from heatlens.io.pixels import in_celsius
from heatlens.io.reader import Contents, Options, Source
from heatlens.io.timing import clock_seconds, past_midnight

MAX_HEADER_BYTES = 2**20
_TYPES = {"flt32": "f4", "flt64": "f8", "int8": "u1", "int16": "u2", "uint16": "u2", "int32": "i4"}
_DATA_LINE = re.compile(rb"^DATA[ \t]*\r?\n", re.MULTILINE | re.IGNORECASE)


def read(source: Source, options: Options) -> Contents:
    """Read a .sfmov file."""
    tags, start = _header(source.read(0, MAX_HEADER_BYTES))
    if not tags.keys() >= {"xpixls", "ypixls", "datype"}:
        raise InputError(f"{source.name} has no frames; if it is a .inc or .pod file, open the .sfmov beside it")
    rows, columns, claimed = int(tags["ypixls"]), int(tags["xpixls"]), int(tags.get("numdps", 0))
    check_shape(source.name, claimed or 1, rows, columns)
    if start is None:
        raise InputError(f"{source.name} is cut short: it ends before its first frame")
    if tags["datype"].lower() not in _TYPES or tags.get("multi", "NoHeaders").lower() != "noheaders":
        raise InputError(f"{source.name} is a kind of .sfmov that Heatlens cannot read; export it as .seq or MATLAB")
    dtype = np.dtype((">" if tags.get("bytord", "").upper() == "HL" else "<") + _TYPES[tags["datype"].lower()])
    stride = rows * columns * dtype.itemsize
    present, left = divmod(source.size - start, stride)
    count = min(present, claimed or present)
    check_shape(source.name, count, rows, columns, dtype.itemsize)

    tags = _header(_beside(source, ".inc", tags.get("include", "")))[0] | tags
    frames = source.raw_frames(range(start, start + count * stride, stride), (rows, columns), dtype)
    frames, unit = in_celsius(frames, tags.get("daunit", "") if dtype.kind == "f" else "")
    table = _beside(source, ".pod", tags.get("refile", ""))
    clocks = [
        clock for row in table[_header(table)[1] :].decode("latin-1").splitlines() if (clock := clock_seconds(row))
    ]
    timed = count <= len(clocks) <= (claimed or count)
    rate = re.fullmatch(r"\d+[.,]?\d*(e[+-]?\d+)?", tags.get("frate_0", ""), re.IGNORECASE)
    return Contents(
        frames,
        "FLIR SFMOV",
        unit,
        past_midnight(np.array([seconds for seconds, _ in clocks[:count]])) if timed else None,
        tick_s=clocks[0][1] if timed else 0,
        stated_fps=float(rate[0].replace(",", ".")) if rate else None,
        warnings=(f"The .pod file has {len(clocks)} times for {count} frames, so it is not used.",)
        if clocks and not timed
        else (),
        complete=count == claimed if claimed else not left,
    )


def _header(data: bytes) -> tuple[dict[str, str], int | None]:
    """Return the tags by their names in lower case, and where the data start."""
    end = _DATA_LINE.search(data)
    lines = (line.split(maxsplit=1) for line in data[: end.start() if end else None].decode("latin-1").split("\n"))
    return {words[0].lower(): words[1].strip() for words in lines if len(words) == 2}, end.end() if end else None


def _beside(source: Source, suffix: str, named: str) -> bytes:
    """Return the companion file with the recording's own name, or else the one that its header names, in its folder."""
    for name in (source.path.stem + suffix, source.path.stem + suffix.upper(), PureWindowsPath(named).name):
        if name.lower().endswith(suffix) and (path := source.path.parent / name).is_file():
            return Source(path).read(0, MAX_PIECE_BYTES)
    return b""
