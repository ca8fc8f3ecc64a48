"""Convert a recording to a file that any program can read."""

import os
from pathlib import Path
from typing import Any

from heatlens import io
from heatlens.errors import InputError
from heatlens.recording import Recording


def convert(
    source: str | os.PathLike[str], out: str | os.PathLike[str], *, overwrite: bool = False, **reading: Any
) -> Recording:
    """Save a recording as compressed HDF5 or TIFF, chosen by the suffix of `out`, and return it from there.

    Nothing that `heatlens.open` gives is lost. `reading` takes the keywords of `heatlens.open`. An existing file is
    replaced only with `overwrite`, and the source never.
    """
    recording = io.open(source, **reading)
    if Path(out).is_file():
        if Path(out).samefile(source):
            raise InputError(f"{out} is the recording itself; give another name")
        if not overwrite:
            raise InputError(f"{out} already exists; give another name, or add --overwrite")
    io.write(recording, out)
    return io.open(out)
