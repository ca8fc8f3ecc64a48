"""Tell whether a file or a folder of frames has changed, without reading it all."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

SAMPLE_BYTES = 8192
SAMPLES = 5  # spread from a file's first bytes to its last
SIDECARS = {".sfmov": (".inc", ".pod")}  # files beside a recording that say how to read it


def stamp(path: str | os.PathLike[str]) -> str | None:
    """Return a digest of each file's size and time, and of samples of the first and last; None if it is unreadable."""
    digest = hashlib.blake2b(digest_size=16)
    try:
        files = files_of(Path(path))
        for file, status in files:
            digest.update(os.fsencode(f"{file.name}/{status.st_size}/{status.st_mtime_ns}/"))
        for file, status in dict(files[:1] + files[-1:]).items():
            with file.open("rb", buffering=0) as stream:
                for step in range(SAMPLES):
                    stream.seek(max(status.st_size - SAMPLE_BYTES, 0) * step // (SAMPLES - 1))
                    digest.update(stream.read(SAMPLE_BYTES))
    except OSError:
        return None
    return digest.hexdigest()


def files_of(path: Path) -> list[tuple[Path, os.stat_result]]:
    """Return the files that a recording is made of, each with its status, in a fixed order."""
    if path.is_dir():
        return list(_walk(path))
    path.stat()
    files = (path, *(path.with_suffix(suffix) for suffix in SIDECARS.get(path.suffix.lower(), ())))
    return [(file, file.stat()) for file in files if file.is_file()]


def _walk(folder: Path) -> Iterator[tuple[Path, os.stat_result]]:
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.startswith(".") or entry.name.endswith((".db", ".ini")):  # a file manager's own
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _walk(folder / entry.name)
        elif entry.is_file():
            yield folder / entry.name, entry.stat()
