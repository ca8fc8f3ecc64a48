"""FLIR (Cedip) .ptw: a main header, then a header and 16-bit counts for each frame."""

import struct

import numpy as np

from heatlens.io.limits import check_shape
from heatlens.io.reader import Contents, Options, Source, number_at, text_at
from heatlens.io.timing import past_midnight

MAIN_BYTES = 411  # as far as the last field that is read
_LOCK_IN_MARK = struct.pack("<4H", 1220, 3907, 1204, 2382)
_CLOCK = {"minute": (80, "u1"), "hour": (81, "u1"), "hundredths": (82, "u1"), "second": (83, "u1")}
_FINE_CLOCK = {"milliseconds": (160, "u1"), "microseconds": (161, "<u2")}
_SECONDS = {"hour": 3600, "minute": 60, "second": 1, "hundredths": 1e-2, "milliseconds": 1e-3, "microseconds": 1e-6}


def read(source: Source, options: Options) -> Contents:
    """Read a .ptw file."""
    header = source.read(0, MAIN_BYTES)
    main_bytes, header_bytes, claimed = struct.unpack_from("<II8xI", header, 11)
    columns, rows = struct.unpack_from("<HH", header, 377)
    period_s, integration_s = struct.unpack_from("<ff", header, 403)
    check_shape(source.name, claimed or 1, rows, columns)
    if main_bytes < MAIN_BYTES:
        raise ValueError(f"its header claims to be {main_bytes} bytes long")
    stride = header_bytes + 2 * rows * columns
    present, left = divmod(source.size - main_bytes, stride)
    count = min(present, claimed or present)  # the count is written last, so a crash leaves it at zero
    check_shape(source.name, count, rows, columns)

    starts = range(main_bytes, main_bytes + count * stride, stride)
    skip = header_bytes
    if rows > 1 and _LOCK_IN_MARK in source.read(main_bytes + header_bytes, len(_LOCK_IN_MARK) + 2):
        skip, rows = skip + 2 * columns, rows - 1  # the first row holds the lock-in signal, not pixels

    stamps, tick_s = None, 1e-2
    fields = {name: field for name, field in (_CLOCK | _FINE_CLOCK).items() if field[0] + 2 <= header_bytes}
    if fields.keys() >= _CLOCK.keys():
        clocks = source.records(starts, fields)
        stamps = past_midnight(np.sum([clocks[name] * float(_SECONDS[name]) for name in fields], axis=0))
        tick_s = min((_SECONDS[name] for name in fields if clocks[name].any()), default=tick_s)
    year, day, month = struct.unpack_from("<HBB", header, 35)
    return Contents(
        source.raw_frames(range(starts.start + skip, starts.stop + skip, stride), (rows, columns), "<u2"),
        "FLIR PTW",
        stamps=stamps,
        tick_s=min(tick_s, 1e-2),
        stated_fps=1 / period_s if period_s > 0 else None,
        metadata={
            "camera": text_at(header, 44, 20),
            "lens": text_at(header, 64, 20),
            "recorded": f"{year:04}-{month:02}-{day:02}" if year else "",
            "bit_depth": number_at(header, 381, "<H"),
            "integration_us": round(integration_s * 1e6, 2),
        },
        complete=count == claimed if claimed else not left,
    )
