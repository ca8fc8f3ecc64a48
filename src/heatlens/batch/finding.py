"""Find the recordings in a folder: files, and folders of frames."""

import os
import re
import time
from collections import defaultdict
from collections.abc import Collection, Container
from functools import lru_cache
from pathlib import Path

from heatlens.errors import InputError
from heatlens.stamps import SIDECARS
from heatlens.text import natural_order

LEAST_FRAMES = 16  # fewer single frames than this, beside other recordings, are snapshots
PROBES = 3  # files of a series that are tried, in case the first are damaged
LARGEST_NOTE_BYTES = 1 << 20
CLOCK_GRAIN_S = 3  # a folder's time may not show a change that comes sooner than this after the last
PICTURES = {"bmp", "jpeg", "jpg", "png"}
TEXTS = {"asc", "csv", "tsv", "txt"}
OTHER_FILES = {
    *("crdownload", "filepart", "lock", "part", "partial", "temp", "tmp"),
    *("bat", "cfg", "db", "doc", "docx", "htm", "html", "ini", "json", "lnk", "log", "md", "model", "ods"),
    *("parquet", "pdf", "pptx", "py", "sh", "toml", "xls", "xlsx", "xml", "yaml", "yml"),
    *(suffix[1:] for suffixes in SIDECARS.values() for suffix in suffixes),
}
_HIDDEN = (".", "~$", "__MACOSX", "$RECYCLE.BIN", "System Volume Information")
_OF_A_RESULT = {"result.json", "classes.png", "maps"}
_ROW_OF_PIXELS = re.compile(rb"(?:-?\d[\d.eE+-]*+[,; \t]++){15}")
_NOT_LETTERS = re.compile(r"[\d\W_]+")


class Finder:
    """Searches a folder and its subfolders, as often as is asked.

    Paths in `avoid` are left out. Those in `known` were recordings before, and need not be opened.
    """

    def __init__(self, root: Path, avoid: Collection[Path], known: Container[str]) -> None:
        self._root, self._avoid, self._known = root, set(map(str, avoid)), known
        self._only_frames: dict[Path, int] = {}

    def find(self) -> tuple[list[Path], list[Path]]:
        """Return the recordings, and the files that are not taken for any, in natural order."""
        recordings, skipped, waiting, visited = [], [], [self._root], set()
        while waiting:
            folder = waiting.pop()
            try:
                if (real := os.path.realpath(folder)) not in visited:
                    visited.add(real)
                    found, others, folders = self._look_in(folder)
                    recordings += found
                    skipped += others
                    waiting += folders
            except OSError:
                if folder == self._root:
                    raise
                recordings += [folder] if folder.exists() else []  # so that it fails, and is not passed over
        return sorted(recordings, key=_natural), sorted(skipped, key=_natural)

    def _look_in(self, folder: Path) -> tuple[list[Path], list[Path], list[Path]]:
        """Return a folder's recordings, which may be the folder itself; its other files; and its subfolders."""
        changed_ns = folder.stat().st_mtime_ns
        if self._only_frames.get(folder) == changed_ns:
            return [folder], [], []
        entries = [each for each in os.scandir(folder) if not each.name.startswith(_HIDDEN)]
        if {entry.name for entry in entries} >= _OF_A_RESULT:
            return [], [], []
        folders, skipped, series = [], [], defaultdict(list)
        for entry in (entry for entry in entries if entry.path not in self._avoid):
            if entry.is_dir():
                folders.append(folder / entry.name)
            elif (suffix := _suffix(entry.name)) in OTHER_FILES:
                skipped.append(entry.name)
            else:
                series[_NOT_LETTERS.sub("", entry.name.lower()), suffix].append(entry.name)
        frames, recordings = [], []
        for (_, suffix), names in series.items():
            if len(names) > 1 and (suffix in PICTURES or self._are_frames(folder, sorted(names))):
                frames += names
                continue
            for name in names:
                if suffix in PICTURES or (suffix in TEXTS and _is_note(folder / name)):
                    skipped.append(name)
                else:
                    recordings.append(folder / name)
        if frames and not (recordings or folders):
            if time.time() - changed_ns / 1e9 > CLOCK_GRAIN_S:
                self._only_frames[folder] = changed_ns
            return [folder], [], []
        if len(frames) >= LEAST_FRAMES and not (folder == self._root and _suffix(frames[0]) in PICTURES):
            recordings.append(folder)
            frames = []
        return recordings, [folder / name for name in (*skipped, *frames)], folders

    def _are_frames(self, folder: Path, names: list[str]) -> bool:
        if all(str(folder / name) in self._known for name in names[:2]):
            return False
        singles = (_holds_one_frame(file := folder / name, _version(file)) for name in names[:PROBES])
        return next((single for single in singles if single is not None), False)


@lru_cache(maxsize=4096)
def _holds_one_frame(file: Path, version: object) -> bool | None:
    from heatlens import io

    try:
        recording = io.open(file, decimal="point" if _suffix(file.name) in TEXTS else None)  # either gives its frames
    except (InputError, OSError):
        return None
    return None if len(recording) == 1 and not recording.complete else len(recording) == 1


def _is_note(file: Path) -> bool:
    """Tell a small text that holds no row of pixels."""
    version = _version(file)
    return version is not None and version[0] <= LARGEST_NOTE_BYTES and _lacks_pixels(file, version)


@lru_cache(maxsize=4096)
def _lacks_pixels(file: Path, version: object) -> bool:
    try:
        return not _ROW_OF_PIXELS.search(file.read_bytes().translate(None, b'\0"'))
    except OSError:
        return False


def _version(file: Path) -> tuple[int, int] | None:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def _suffix(name: str) -> str:
    return name.rpartition(".")[2].lower() if "." in name else ""


def _natural(path: Path) -> tuple[list[int | str], str]:
    return natural_order(path.as_posix())
