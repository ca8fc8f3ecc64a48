"""Tell what kind of data a job was given."""

import os
import re
import zipfile
from pathlib import Path
from typing import Any, Literal

import numpy as np

from heatlens.io.boxes import holds_boxes
from heatlens.io.catalogue import FORMATS, HEAD_BYTES
from heatlens.io.images import find_images, holds_images
from heatlens.io.tables import Table, read_table
from heatlens.recording import Recording

Kind = Literal["table", "manifest", "recording", "images"]

DETECTORS = {
    "cascade": "Boosted cascade of Haar wavelets, with early rejection (stages=7)",
    "window": "Sliding HOG window with hard negatives (rounds=2); --features or another --method then judges it",
}
"""The methods that learn from boxes."""

_FILE_NAME = re.compile(r".*\.[A-Za-z]\w{0,5}")


def kind_of(data: Any, as_frames: bool = False) -> tuple[Kind, Any]:
    """Return the kind of `data`, and what its job takes: a table as a `Table`, and anything else as it came.

    With `as_frames`, a folder of images is the frames of a recording.
    """
    if isinstance(data, Recording) or (isinstance(data, np.ndarray) and data.ndim == 3):
        return "recording", data
    if not as_frames and isinstance(data, str | os.PathLike) and Path(data).is_dir() and holds_images(Path(data)):
        return "images", data
    if isinstance(data, str | os.PathLike) and _holds_frames(Path(data)):
        return "recording", data
    table = read_table(data)
    return ("manifest", data) if _is_manifest(table) else ("table", table)


def asks_for_boxes(folder: Any, method: str) -> bool:
    """Tell whether a folder is to be learned from by its boxes: it has annotations, and no subfolders of classes."""
    if method.strip().lower() in DETECTORS:
        return True
    if not (isinstance(folder, str | os.PathLike) and Path(folder).is_dir() and holds_images(Path(folder))):
        return False
    files = find_images(folder)
    subfolders = {name.partition("/")[0].strip().casefold() for name in files.names if "/" in name}
    return len(subfolders) < 2 and any(holds_boxes(files.root / name) for name in files.strays)


def _holds_frames(path: Path) -> bool:
    if not path.is_file():
        return path.is_dir()
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return not {"[Content_Types].xml", "mimetype"} & set(archive.namelist())  # these mark a workbook
    with path.open("rb") as stream:
        head = stream.read(HEAD_BYTES)
    return b"\0" in head and any(each.matches(head) for each in FORMATS)


def _is_manifest(table: Table) -> bool:
    """A table of readings may have a column called ``recording`` too, but not one of file names beside so little."""
    if "recording" not in table:
        return False

    def names_files(name: str) -> bool:
        return name in table and any(_FILE_NAME.fullmatch(cell) for cell in table.text(name))

    return names_files("labels") or (names_files("recording") and not ("label" in table and not names_files("label")))
