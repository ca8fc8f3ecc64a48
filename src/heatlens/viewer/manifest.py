"""Save labels with a manifest beside them, which ``heatlens train`` takes as it is."""

import csv
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from heatlens import io
from heatlens.errors import InputError
from heatlens.io.labels import write_classes
from heatlens.io.tables import read_table
from heatlens.output import atomic_file
from heatlens.training.manifest import OPTIONS
from heatlens.viewer.settings import save_region, unused
from heatlens.viewer.source import Source


def save_labels(
    path: Path, codes: np.ndarray, names: Mapping[int, str], source: Source, values: Mapping[str, Any]
) -> Path:
    """Write the labels and their manifest, and return the manifest. `values` are keywords of `heatlens.inspect`.

    A drawn region, and a recording that has no file, are written beside them.
    """
    write_classes(path, codes, names)
    if (recording := source.path) is None:
        io.write(source.recording, recording := unused(path.with_name(f"{path.stem}-frames.h5")))
    row = {"recording": recording, "labels": path} | {key: values[key] for key in OPTIONS if key in values}
    if isinstance(mask := values.get("roi"), np.ndarray):
        row["roi"] = save_region(mask, path)
    cells = {key: _cell(value, key, path.parent) for key, value in row.items()}
    manifest = unused(path.with_name(f"{path.stem}-manifest.csv"), lambda old: _lists_only(old, cells["labels"]))
    with atomic_file(manifest) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows([cells, cells.values()])
    return manifest


def _lists_only(manifest: Path, labels: str) -> bool:
    """Tell an earlier manifest of these labels from one that the user has added to."""
    try:
        table = read_table(manifest)
        return set(table.names) <= {"recording", "labels", *OPTIONS} and list(table.text("labels")) == [labels]
    except InputError:
        return False


def _cell(value: Any, key: str, folder: Path) -> str:
    if isinstance(value, tuple):
        return " ".join(map(str, value))
    if not (isinstance(value, Path) or key == "reference" or (key == "roi" and Path(value).is_file())):
        return str(value)
    try:
        relative = Path(os.path.relpath(Path(value).absolute(), folder.resolve())).as_posix()
    except ValueError:  # on another drive
        return Path(value).absolute().as_posix()
    return relative if relative[0].isalpha() or relative[0] == "." else f"./{relative}"  # never a formula or a number
