"""The recordings to learn from: the rows of a manifest, or one recording; their label images, and their analyses."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np

from heatlens.errors import InputError, unknown
from heatlens.inspection import Analysis, inspect
from heatlens.io.labels import CLASS_NAMES, FIRST_OWN_CLASS, NOT_INSPECTED, read_classes
from heatlens.io.tables import Table, read_table
from heatlens.io.tables.numbers import readings
from heatlens.procedure import as_procedure
from heatlens.procedure.limits import spelling
from heatlens.procedure.procedure import SETUP_KEYS, typed_option
from heatlens.progress import track, watching
from heatlens.training.kinds import Kind

OPTIONS: dict[str, Any] = {key: kind for key, kind in SETUP_KEYS.items() if key != "model"} | {"procedure": Path}
MISSPELT = 0.8  # a column whose name is this much like an option's was meant to be it
_YES = ("1", "true", "yes")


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

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Say in any `InputError` which row of the manifest it is about."""
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.place}: {error}" if self.place else str(error)) from error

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
    table, folder = read_table(data), Path(data).parent if isinstance(data, str | os.PathLike) else Path()
    own = _option_columns(table, spelling(target))
    names, parts = table.text("recording"), table.text(group) if group else None
    files = table.text("labels") if "labels" in table else [""] * len(table)
    known = _known(table, target, folder)
    entries = []
    for row, line in enumerate(table.lines):
        place = f"{table.source}, line {line}"
        if not names[row] or (parts and not parts[row]):
            raise InputError(f"{place}: no {group if names[row] else 'recording'} is named")
        given = {key: cells[row] for key, cells in own.items() if cells[row] is not None}
        given = {key: _option(key, value, folder) for key, value in given.items()}
        part = [spelling(each) for each in parts].index(spelling(parts[row])) if parts else row
        paths = _path(names[row], folder), _path(files[row], folder) if files[row] else None
        for path in (*paths, known[row]):
            if isinstance(path, Path) and not path.exists():
                raise InputError(f"{place}: {path} does not exist")
        entries.append(Entry(names[row], place, paths[0], {**options, **given}, paths[1], known[row], part))
    if parts and len(entries) > 1 and not any(entry.part for entry in entries):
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


def labels_of(
    entries: Sequence[Entry], given: Mapping[int, str] | None = None, known: Mapping[int, str] = CLASS_NAMES
) -> tuple[list[np.ndarray], dict[int, str]]:
    """Read the label images into one code, which extends the `known` one. Classes of one name are one class.

    `given` names codes, in place of the names in the files.
    """
    names, images = dict(known), []
    for entry in entries:
        with entry.blamed():
            if entry.labels is None:
                how = "name a label image in the column 'labels'" if entry.place else "give --labels"
                raise InputError(f"{entry.name} has no labels; {how}")
            codes, own = (
                read_classes(entry.labels) if isinstance(entry.labels, str | os.PathLike) else (entry.labels, {})
            )
            images.append(recoded(codes, own | dict(given or {}), names))
    return images, names


def recoded(labels: np.ndarray, own: Mapping[int, str], names: dict[int, str]) -> np.ndarray:
    """Return labels whose codes have their `own` names in the code of `names`, to which new classes are added."""
    labels, table = np.asarray(labels), np.arange(256, dtype=np.uint8)
    if labels.ndim != 2 or labels.dtype.kind not in "uib" or not 0 <= labels.min() <= labels.max() <= NOT_INSPECTED:
        raise InputError("labels are whole numbers from 0 to 255, in (rows, columns)")
    labels = labels.astype(np.uint8, copy=False)
    for code in np.flatnonzero(np.bincount(labels.ravel())).tolist():
        if code == NOT_INSPECTED and code not in own:
            continue
        name = " ".join(str(own.get(code, "")).split()) or CLASS_NAMES.get(code, f"class {code}")
        same = [old for old in names if spelling(names[old]) == spelling(name)]
        free = [
            new for new in (code, *range(NOT_INSPECTED)) if FIRST_OWN_CLASS <= new < NOT_INSPECTED and new not in names
        ]
        if not same + free:
            raise InputError(f"the labels have more than {NOT_INSPECTED} classes")
        table[code] = shared = (same + free)[0]
        names.setdefault(shared, name)
    return table[labels]


def require_frame_size(image: np.ndarray, shape: tuple[int, ...], what: str, name: str) -> None:
    """Refuse an image that is not the size of a frame."""
    if image.shape != shape:
        own, wanted = (" x ".join(map(str, each[::-1])) for each in (image.shape, shape))
        raise InputError(f"{what} are {own} pixels, but the frames of {name} are {wanted}")


def column_key(name: str) -> str:
    """Return the form of a column's name in which ``Pixel (mm)`` is ``pixel_mm``."""
    return spelling(name.translate(str.maketrans("()[]", "    ")))


def _option_columns(table: Table, target: str) -> dict[str, list[Any]]:
    """The cells of each column that is an option. The target's column is what must be learned, and so is none."""
    keys, columns = {name: column_key(name) for name in table.names}, dict[str, list[Any]]()
    for name, key in keys.items():
        if key == column_key(target):
            continue
        if key in columns:
            raise InputError(f"{table.source} has two columns for {key}; remove one")
        if OPTIONS.get(key) in (float, int):
            columns[key] = [None if np.isnan(value) else OPTIONS[key](value) for value in table.numbers(name)]
        elif key in OPTIONS:
            columns[key] = [cell or None for cell in table.text(name)]
        elif (near := get_close_matches(key, [*OPTIONS, "labels"], 1, MISSPELT)) and near[0] not in keys.values():
            raise InputError(f"{table.source}: unknown column {name!r}; did you mean {near[0]!r}? If not, rename it")
    return columns


def _option(key: str, value: Any, folder: Path) -> Any:
    if OPTIONS[key] is bool:
        return value.lower() in _YES
    if key == "procedure":
        return _path(value, folder)
    return typed_option(key, value.replace("\\", "/") if key in ("roi", "reference") else value, folder)


def _known(table: Table, target: str, folder: Path) -> list[Any]:
    """The cells of the target's column, if there is one: numbers, or files of known values."""
    column = next((name for name in table.names if target and column_key(name) == column_key(target)), None)
    if column is None:
        return [None] * len(table)
    cells = table.text(column)
    if all(readings(cell) for cell in cells if cell):
        return [None if np.isnan(value) else float(value) for value in table.numbers(column)]
    return [_path(cell, folder) if cell else None for cell in cells]


def _path(cell: str, folder: Path) -> Path:
    return folder / cell.replace("\\", "/")
