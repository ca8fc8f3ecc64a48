"""The recordings to learn from: the rows of a manifest, or one recording, and their analyses."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from heatlens.errors import InputError, located, unknown
from heatlens.inspection import Analysis, inspect
from heatlens.io.tables.numbers import readings
from heatlens.procedure import as_procedure
from heatlens.procedure.manifest import Manifest, column_key
from heatlens.procedure.procedure import SETUP_KEYS
from heatlens.progress import track, watching
from heatlens.text import spelling
from heatlens.training.kinds import Kind

OPTIONS: dict[str, Any] = {key: kind for key, kind in SETUP_KEYS.items() if key != "model"} | {"procedure": Path}


@dataclass(frozen=True, eq=False)
class Entry:
    """One recording to learn from.

    Attributes
    ----------
    name, place
        What reports call it, and where messages say that it was named.
    options
        The keywords of `heatlens.inspect` for it.
    labels, known
        Its label image, and the known values of a target: a number, an array or a file.
    part
        Entries with the same number are held out together.
    """

    name: str
    place: str
    recording: Any = field(repr=False)
    options: Mapping[str, Any]
    labels: Any = field(default=None, repr=False)
    known: Any = field(default=None, repr=False)
    part: int = 0

    def blamed(self) -> AbstractContextManager[None]:
        """Say in any `InputError` which row of the manifest it is about."""
        return located(self.place)

    def analysis(self) -> Analysis:
        """Prepare and search the recording."""
        options = dict(self.options)
        options = as_procedure(options.pop("procedure", None)).options(**options) | {"model": None}
        with self.blamed():
            result = inspect(self.recording, keep_analysis=True, **options)
            if result.analysis is None:
                raise InputError(f"{self.name} is of no use. {result.reasons[0]}")
        return result.analysis


def name_of(data: Any) -> str:
    """Return what reports call a manifest or a recording."""
    return Path(data).name if isinstance(data, str | os.PathLike) else str(getattr(data, "name", "the data"))


def entries_of(
    kind: Kind, data: Any, options: Mapping[str, Any], labels: Any = None, target: str = "", group: str | None = None
) -> list[Entry]:
    """Return the entries of a manifest, whose own cells replace the `options`; or that of one recording."""
    for key in options.keys() - OPTIONS.keys():
        raise unknown("option", key, OPTIONS)
    if kind == "recording":
        if group:
            raise InputError("--group names a column of a manifest, and this is one recording")
        return [Entry(name_of(data), "", data, options, labels)]
    if labels is not None:
        raise InputError("a manifest names its own labels; leave out --labels")
    manifest = Manifest.read(data)
    groups, known = manifest.table.text(group) if group else None, _known(manifest, target)
    entries, parts = [], dict[str, int]()
    for index, row in enumerate(manifest.rows(OPTIONS | {"labels": Path}, but=[target])):
        if groups and not groups[index]:
            raise InputError(f"{row.place}: no {group} is named")
        image = row.options.pop("labels", None)
        part = parts.setdefault(spelling(groups[index]), index) if groups else index
        for path in (row.path, image, known[index]):
            if isinstance(path, Path) and not path.exists():
                raise InputError(f"{row.place}: {path} does not exist")
        entries.append(Entry(row.name, row.place, row.path, {**options, **row.options}, image, known[index], part))
    if groups and len(entries) > 1 and not any(entry.part for entry in entries):
        raise InputError(f"column {group!r} has only one group, so none can be held out; leave out --group")
    return entries


def analyses_of(entries: Sequence[Entry]) -> Iterator[Analysis]:
    """Yield the analysis of each entry. One recording in two parts would be scored on itself, and is refused."""
    seen: dict[bytes, Entry] = {}
    for entry in track(entries, "Reading the recordings", len(entries)):
        with watching(lambda *_: None):  # one bar for the whole set
            analysis = entry.analysis()
        recording = analysis.recording
        first = seen.setdefault(
            recording[len(recording) // 2][::7, ::7].tobytes() + recording[-1][::3, ::3].tobytes(), entry
        )
        if first.part != entry.part:
            raise InputError(f"{entry.place}: {entry.name} holds the same frames as {first.name}; list it once")
        yield analysis


def _known(manifest: Manifest, target: str) -> list[Any]:
    """The cells of the target's column, if there is one: numbers, or files of known values."""
    table = manifest.table
    column = next((name for name in table.names if target and column_key(name) == column_key(target)), None)
    if column is None:
        return [None] * len(table)
    cells = table.text(column)
    if all(readings(cell) for cell in cells if cell):
        return [None if np.isnan(value) else float(value) for value in table.numbers(column)]
    return [manifest.path(cell) if cell else None for cell in cells]
