"""Atomic output: a file or folder appears whole or not at all, and never replaces a person's work."""

import csv
import hashlib
import io
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

from heatlens.errors import InputError, require_version
from heatlens.text import decode

MANIFEST = ".heatlens.json"
_FILE_MANAGER_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}


@contextmanager
def atomic_file(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which becomes `path` if the block succeeds."""
    target = Path(path)
    if target.is_dir():
        raise InputError(f"{target} is a folder; give a file name")
    draft = _scratch_beside(target)
    try:
        yield draft
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield an empty scratch folder, which becomes `path` if the block succeeds."""
    require_replaceable(path)
    target = Path(path).resolve()
    draft, previous = _scratch_beside(target), _scratch_beside(target)
    draft.mkdir()
    try:
        yield draft
        manifest = {"format_version": 1, "sha256": _digests(draft)}
        (draft / MANIFEST).write_text(json.dumps(manifest, indent=1), encoding="utf-8")
        require_replaceable(path)
        if target.exists():
            target.rename(previous)
        try:
            draft.rename(target)
        except OSError:
            if previous.exists():
                previous.rename(target)
            raise
        shutil.rmtree(previous, ignore_errors=True)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def require_replaceable(path: str | os.PathLike[str]) -> None:
    """Refuse `path` unless it is absent, empty, or an earlier output of Heatlens that nobody has edited."""
    folder = Path(path)
    if not folder.exists():
        return
    if not folder.is_dir():
        raise InputError(f"{folder} is a file; give a folder to write into")
    if folder.resolve() == Path.cwd().resolve():
        raise InputError("cannot replace the current folder; name a new folder inside it")
    try:
        written = dict(json.loads((folder / MANIFEST).read_text(encoding="utf-8"))["sha256"])
    except (OSError, ValueError, KeyError, TypeError):
        written = {}
    for name, file in _files(folder):
        if name not in written or written[name] != sha256(file):
            raise InputError(
                f"{folder} holds {name}, which Heatlens did not write or which was edited since; choose another folder"
            )


def sha256(path: Path) -> str:
    """Return the SHA-256 of a file, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def spreadsheet_text(text: str) -> str:
    """Return `text` so that a spreadsheet shows it and does not run it as a formula."""
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


def csv_bytes(rows: Iterable[Iterable[Any]]) -> bytes:
    """Return rows as a CSV file in which no text is a formula, and a value that is not known is an empty cell."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [spreadsheet_text(cell) if isinstance(cell, str) else None if cell != cell else cell for cell in row]
        for row in rows
    )
    # Without the mark, Excel reads other than ASCII wrongly; with it, some programs misread the first name.
    return text.getvalue().encode("ascii" if text.getvalue().isascii() else "utf-8-sig", "replace")


def read_json(file: Path, newest: int) -> dict[str, Any]:
    """Return a JSON file that Heatlens wrote, whose ``format_version`` may be at most `newest`."""
    try:
        content = dict(json.loads(decode(file.read_bytes(), utf8_first=True)))
        version = int(content.get("format_version", 1))
    except (ValueError, TypeError) as error:
        raise InputError(f"{file} is damaged") from error
    require_version(file, version, newest)
    return content


def _scratch_beside(target: Path) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    return target.with_name(f".{uuid4().hex[:8]}-{target.name}")


def _files(folder: Path) -> Iterator[tuple[str, Path]]:
    for file in folder.rglob("*"):
        if not file.is_dir() and file != folder / MANIFEST and file.name not in _FILE_MANAGER_LITTER:
            yield file.relative_to(folder).as_posix(), file


def _digests(folder: Path) -> dict[str, str]:
    return {name: sha256(file) for name, file in sorted(_files(folder))}
