"""Write the user's labels and set-up as files that the commands take as they are."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from heatlens import io
from heatlens.errors import InputError
from heatlens.io.labels import write_classes
from heatlens.io.tables import read_table
from heatlens.output import atomic_file, csv_bytes
from heatlens.procedure import Procedure
from heatlens.training.manifest import OPTIONS
from heatlens.viewer.settings import as_procedure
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
    with atomic_file(manifest) as draft:
        draft.write_bytes(csv_bytes([cells, cells.values()]))
    return manifest


def save_procedure(path: Path, values: Mapping[str, Any], base: Procedure | None) -> Procedure:
    """Write the set-up as a procedure that keeps the zones and other limits of `base`."""
    procedure = as_procedure(values, base or Procedure(), path.stem)
    if isinstance(mask := values.get("roi"), np.ndarray):
        procedure = replace(procedure, setup={**procedure.setup, "roi": save_region(mask, path)})
    procedure.options()  # refuses limits that the set-up cannot serve
    procedure.save(path)
    return procedure


def save_region(mask: np.ndarray, beside: Path) -> Path:
    """Write a region as a black and white image named after another file, and return its path."""
    Image.fromarray(mask).save(content := BytesIO(), "PNG")
    path = unused(beside.with_name(f"{beside.stem}-region.png"), lambda old: old.read_bytes() == content.getvalue())
    with atomic_file(path) as draft:
        draft.write_bytes(content.getvalue())
    return path


def unused(path: Path, replaceable: Callable[[Path], bool] = lambda _: False) -> Path:
    """Return `path`, with a number after its stem if a file that is not `replaceable` has that name."""
    free, number = path, 1
    while free.exists() and not replaceable(free):
        number += 1
        free = path.with_stem(f"{path.stem}-{number}")
    return free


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
