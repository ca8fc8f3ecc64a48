"""Tell when a camera has finished writing a recording.

No system says so. A recording counts as finished when nothing holds it open for writing, and it has stayed the same
for a while. Its inspection starts early in that wait, and is thrown away if the recording changes after all.
"""

import os
import re
import signal
import statistics
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Literal

from heatlens.stamps import files_of

HEAD_START_S = 0.3  # longer than the gaps in a steady write, so that few inspections are wasted
PATIENCE = 10  # times the usual wait, for a recording that is still held open, is cut short or does not open
FRAME_GAPS = 3  # a folder must be still for this many of its usual gaps between frames
LONGEST_GAP_S = 20
_SHARING_VIOLATION = 32


@dataclass
class Arrival:
    """One state of a recording, first seen at the time `since`. `looked_up`: for a result from an earlier run."""

    path: Path
    stamp: str | None
    since: float
    settle_s: float
    stage: Literal["new", "running", "waiting", "done"] = "new"
    looked_up: bool = False

    @property
    def still_s(self) -> float:
        return time.monotonic() - self.since

    @property
    def overdue(self) -> bool:
        """Whether it has been still for so long that nothing more will come."""
        return self.still_s >= PATIENCE * self.settle_s

    def may_start(self) -> bool:
        """Tell whether it is worth inspecting."""
        if self.still_s < min(HEAD_START_S, self.settle_s):
            return False
        try:
            files = sorted(files_of(self.path), key=lambda each: each[1].st_mtime)
        except OSError:
            return self.overdue
        if self.path.is_dir() and len(files) > 1:
            gap_s = statistics.median(b.st_mtime - a.st_mtime for (_, a), (_, b) in pairwise(files))
            self.settle_s = max(self.settle_s, FRAME_GAPS * min(gap_s, LONGEST_GAP_S))
            if self.still_s < 2 * min(gap_s, LONGEST_GAP_S):
                return False
        return self.overdue or not any(is_held_open(file) for file, _ in files[-2:])


def is_held_open(file: Path) -> bool:
    """Tell whether a program has a file open for writing, where the system will say."""
    if sys.platform == "win32":
        try:
            file.rename(file)
        except OSError as error:
            return error.winerror == _SHARING_VIOLATION
    elif sys.platform == "linux":
        import fcntl

        try:
            with file.open("rb", buffering=0) as stream:
                fcntl.fcntl(stream, fcntl.F_SETSIG, signal.SIGURG)  # should a writer come now, the signal is harmless
                fcntl.fcntl(stream, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except OSError as error:
            return isinstance(error, BlockingIOError) and not _is_remote(file)
    return False


def _is_remote(file: Path) -> bool:
    """Tell a file on one of Linux's network file systems, which refuse a lease whether or not there is a writer."""
    with suppress(OSError):
        device, mounts = file.stat().st_dev, Path("/proc/self/mountinfo").read_bytes()
        line = rb"(?m)^\d+ \d+ %d:%d .* - (nfs|cifs|smb|ceph)" % (os.major(device), os.minor(device))
        return re.search(line, mounts) is not None
    return False
