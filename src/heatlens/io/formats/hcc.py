"""Telops .hcc: for each frame, two rows of header and then 16-bit pixels."""

from datetime import UTC, datetime

import numpy as np

from heatlens.errors import InputError
from heatlens.io.limits import check_shape
from heatlens.io.pixels import CODES, require_same_size, tabled
from heatlens.io.reader import KELVIN_AT_0C, Contents, Options, Source

FIRST_FLAG = 0xFFF1  # from here up, a code marks a bad or saturated pixel
_TEMPERATURE = 2
_MODES = {0: "raw", 1: "corrected counts", _TEMPERATURE: "temperature", 3: "radiance", 4: "irradiance", 255: "raw"}
_HEADER = {
    "mark": (0, "S2"),
    "number": (8, "<u4"),
    "offset": (12, "<f4"),
    "exponent": (16, "i1"),
    "exposure_10ns": (24, "<u4"),
    "mode": (28, "u1"),
    "columns": (32, "<u2"),
    "rows": (34, "<u2"),
    "rate_mhz": (44, "<u4"),
    "compression": (95, "u1"),
    "seconds": (100, "<u4"),
    "subsecond_100ns": (104, "<u4"),
}


def read(source: Source, options: Options) -> Contents:
    """Read a .hcc file."""
    (first,) = source.records([0], _HEADER)
    rows, columns = int(first["rows"]), int(first["columns"])
    check_shape(source.name, 1, rows, columns)
    if first["compression"]:
        raise InputError(f"{source.name} is a compressed .hcc file; export it uncompressed from Reveal IR")
    if 4 * columns < first.itemsize:
        raise ValueError(f"rows of {columns} pixels cannot hold a frame's header")
    stride = 2 * columns * (rows + 2)
    check_shape(source.name, source.size // stride, rows, columns)

    headers = source.records(range(0, source.size - first.itemsize + 1, stride), _HEADER)
    headers = headers[np.logical_and.accumulate(headers["mark"] == b"TC")]
    for index in np.flatnonzero((headers["rows"] != rows) | (headers["columns"] != columns))[:1]:
        shape = int(headers["rows"][index]), int(headers["columns"][index])
        require_same_size(f"frame {index} of {source.name}", shape, (rows, columns))
    headers = headers[: source.size // stride]
    if (headers["mode"] != first["mode"]).any():
        raise InputError(f"the calibration mode changes within {source.name}; export each part by itself")

    zero = KELVIN_AT_0C if first["mode"] == _TEMPERATURE else 0
    frames = tabled(
        source.raw_frames(range(4 * columns, len(headers) * stride, stride), (rows, columns), "<u2"),
        headers[["exponent", "offset"]].tolist(),
        lambda scale: np.where(CODES < FIRST_FLAG, CODES * 2.0 ** scale[0] + scale[1] - zero, np.nan),
    )
    return Contents(
        frames,
        "Telops HCC",
        "degC" if zero else "counts",
        headers["seconds"] - float(first["seconds"]) + headers["subsecond_100ns"] * 1e-7,
        tick_s=1e-7,
        stated_fps=int(first["rate_mhz"]) / 1000,
        numbers=headers["number"].astype(int),
        metadata={
            "recorded": datetime.fromtimestamp(int(first["seconds"]), UTC).isoformat(),
            "calibration": _MODES.get(int(first["mode"]), "unknown"),
            "integration_us": int(first["exposure_10ns"]) / 100,
        },
        complete=len(headers) * stride == source.size,
    )
