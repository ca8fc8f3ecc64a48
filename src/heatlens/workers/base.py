"""What both kinds of workers share."""

import os
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Protocol

from heatlens.errors import InputError

ATTEMPTS = 3  # a worker may die by chance; a task that kills this many is the cause
MOST_WORKERS = 16  # by default; past this, one disk and the memory are the limit
NOT_STARTED = 'the workers did not start; in a script, call this under `if __name__ == "__main__":`'


class WorkerDiedError(InputError):
    """Every worker that was given a task died of it."""

    def __init__(self) -> None:
        super().__init__("it brought down each worker that tried it: the file is damaged, or memory ran out")


class Workers(Protocol):
    """Processes that run functions."""

    def slots(self) -> int:
        """Return how many tasks run at once."""

    def threads(self, tasks: int) -> int:
        """Return how many threads each of so many tasks may use."""

    def submit(self, work: Callable[..., Any], *arguments: Any) -> Future[Any]:
        """Start a task."""

    def result(self, future: Future[Any]) -> Any:
        """Return what a finished task returned, or raise `WorkerDiedError`."""

    def on_each(self, work: Callable[..., Any], *arguments: Any) -> None:
        """Call a function in every process, and wait for them all."""


def cores() -> int:
    """Return how many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def share_of_cores(tasks: int) -> int:
    """Return how many threads each of so many tasks may use."""
    return max(cores() // max(tasks, 1), 1)
