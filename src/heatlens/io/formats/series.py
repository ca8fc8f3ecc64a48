"""Which files in a folder or zip are the frames, and in what order, judged by their names alone."""

import io
import os
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path, PurePosixPath

import numpy as np

from heatlens.errors import InputError
from heatlens.io.limits import MAX_PIECE_BYTES, MAX_RECORDING_BYTES, check_bytes
from heatlens.io.reader import Source, decoding
from heatlens.io.timing import MIN_TICKS, steady_period

MAX_DEPTH = 3  # of subfolders, which are searched only while no frames have been found
NEVER_FRAMES = {".db", ".doc", ".docx", ".htm", ".html", ".ini", ".json", ".log", ".md", ".pdf", ".py", ".xlsx", ".xml"}
_NUMBER = re.compile(r"(?<![\d.])\d+\.\d+(?![\d.])|\d+")
_DATE_AND_TIME = re.compile(r"(?<!\d)((?:19|20)\d\d)\D?(\d\d)\D?(\d\d)\D{0,2}(\d\d)\D?(\d\d)\D?(\d\d)")


@dataclass(frozen=True)
class Member:
    """A file in the folder, or an entry of the zip at `archive`. `label` is its path within either."""

    path: Path
    label: str
    archive: Source | None = None
    entry: zipfile.ZipInfo | None = None

    @cached_property
    def numbers(self) -> list[float]:
        return [float(number) for number in _NUMBER.findall(self.path.stem)]

    def source(self) -> Source:
        return Source(self.path) if self.entry is None else Source(self.path, self.head(self.entry.file_size))

    def head(self, size: int) -> bytes:
        with decoding(self.label), self._open() as file:
            return file.read(size)

    @contextmanager
    def _open(self) -> Iterator[io.BufferedIOBase]:
        if self.archive is None or self.entry is None:
            with self.path.open("rb") as plain:
                yield plain
            return
        check_bytes(self.label, self.entry.file_size, MAX_PIECE_BYTES)
        if self.entry.flag_bits & 1:
            raise InputError(f"{self.archive.name} has a password; unpack it first")
        # ZipFile would read the whole directory again for each frame, or else hold the zip open.
        with self.archive.open() as file:
            file.seek(self.entry.header_offset + 26)
            file.seek(int(np.frombuffer(file.read(4), "<u2").sum()), os.SEEK_CUR)
            yield zipfile.ZipExtFile(file, "r", self.entry)


def find_series(source: Source, pattern: str | None) -> list[list[Member]]:
    """Return each set of files whose names differ only in their numbers, in natural order, the longest set first."""
    for members in _levels(source.path) if source.path.is_dir() else [list(_entries(source))]:
        series = defaultdict(list)
        for member in members:
            if pattern is None or any(fnmatch(name, pattern) for name in (member.label, member.path.name)):
                letters = re.sub(r"[\d\W_]", "", member.path.stem.lower())
                fields = (
                    0 if _DATE_AND_TIME.search(member.path.stem) else len(member.numbers)
                )  # Optris adds one at times
                series[member.path.parent, letters, fields, member.path.suffix.lower()].append(member)
        found = sorted(series.values(), key=lambda members: (-len(members), members[0].label))
        if found and len(found[0]) > 1:
            return [sorted(members, key=lambda member: (member.numbers, member.label)) for members in found]
    if len(found) == 1:
        return found
    which = f" that match {pattern}" if pattern else ""
    raise InputError(f"{source.name} holds no numbered frames{which}; give a folder of frames, or one recording's file")


def frame_numbers(members: list[Member], name: str) -> tuple[np.ndarray | None, list[str]]:
    """Return the number of each frame if the names show that some are missing, and warnings."""
    names = [member.numbers for member in members]
    if len(names) < 2 or len(set(map(len, names))) > 1:
        return None, []
    varying = [column for column in np.array(names).T if np.ptp(column)]
    rising = [column for column in varying if (np.diff(column) > 0).all()]
    if np.ptp(_dates(members)):  # each name holds its time, and perhaps a counter
        rising = [column for column in rising if np.median(np.diff(column)) == 1]
        if not rising:
            return None, []
    if not rising:
        index = int(np.argmax(np.diff(varying[-1]) <= 0)) if varying else 0
        before, after = members[index], members[index + 1]
        if len(varying) < 2 or not before.path.stem.lower().startswith("irdata"):  # IRBIS counts afresh in each part
            raise InputError(
                f"the numbering in {name} starts again from {before.label} to {after.label}, so it may hold "
                "several recordings; choose one with --dataset 'PATTERN*'"
            )
        return None, []
    steps = min((np.diff(column) for column in rising), key=lambda steps: abs(np.log(np.median(steps))))
    usual, warnings = 1 if steps.min() == 1 else np.quantile(steps, 0.5, method="lower"), []
    if usual != 1:
        warnings.append(f"The files are numbered in steps of {usual:g}; a frame rate is taken as files a second.")
    numbers = np.cumsum([0, *np.round(steps / usual).clip(1, 2**40)]).astype(int)
    if missing := numbers[-1] + 1 - len(numbers):
        gap = members[int(np.argmax(np.diff(numbers) > 1))].path.name
        warnings.append(
            f"Frames are missing from the numbering: {missing}, the first after {gap}. Time follows the numbers."
        )
    return numbers if missing else None, warnings


def rate_from_names(members: list[Member]) -> float | None:
    """Return the frame rate where the names hold the time to the second, as Optris's do, and it is steady."""
    seconds = _dates(members)
    period = steady_period(seconds, 1.0) if seconds[-1] - seconds[0] >= MIN_TICKS else None
    return 1 / period if period else None


def _dates(members: list[Member]) -> np.ndarray:
    """Return the time in each name in seconds, or zeros unless all have one."""
    try:
        dates = ["{}-{}-{}T{}:{}:{}".format(*_DATE_AND_TIME.findall(member.path.stem)[0]) for member in members]
        return np.array(dates, "datetime64[s]").astype(float)
    except (IndexError, ValueError):
        return np.zeros(len(members))


def _levels(root: Path) -> Iterator[list[Member]]:
    """Yield the files in a folder, then those in its zips, then those in its subfolders, and so on down."""
    folders = [root]
    for _ in range(MAX_DEPTH + 1):
        entries = [entry for folder in folders for entry in os.scandir(folder) if _wanted(PurePosixPath(entry.name))]
        files = [Path(entry) for entry in entries if entry.is_file()]
        zips = [path for path in files if path.suffix.lower() == ".zip"]
        loose = [Member(path, path.relative_to(root).as_posix()) for path in files if path.suffix.lower() != ".zip"]
        yield loose
        if zips:
            yield [
                Member(root / member.path.name, f"{path.name}/{member.label}", member.archive, member.entry)
                for path in zips
                for member in _entries(Source(path))
            ]
        folders = [Path(entry) for entry in entries if entry.is_dir()]
        if not folders:
            return


def _entries(archive: Source) -> Iterator[Member]:
    with decoding(archive.name), archive.open() as file, zipfile.ZipFile(file) as listing:
        entries = listing.infolist()
    check_bytes(archive.name, sum(entry.file_size for entry in entries), MAX_RECORDING_BYTES)
    for entry in entries:
        label = PurePosixPath(entry.filename.replace("\\", "/").lstrip("/"))
        if not entry.is_dir() and _wanted(label):
            yield Member(archive.path / label, str(label), archive, entry)


def _wanted(path: PurePosixPath) -> bool:
    hidden = any(part.startswith((".", "__MACOSX", "~$")) for part in path.parts)
    return not hidden and path.suffix.lower() not in NEVER_FRAMES
