"""Work off the interface thread, one task at a time, with progress and cancel."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

from qtpy.QtCore import QEventLoop, QObject, Signal

from heatlens.errors import InputError, one_line
from heatlens.progress import watching

Outcome = TypeVar("Outcome")


class _Cancelled(BaseException):
    """Stops a task at its next report of progress. No ``except Exception`` on the way can swallow it."""


@dataclass(eq=False)
class _Task:
    title: str
    work: Callable[[], Any]
    then: Callable[[Any], None]
    saves: bool
    outcome: Any = None
    error: Exception | None = None


def readable(error: Exception) -> str:
    """Return an error as one sentence. One that is not the input's fault is also logged, with its traceback."""
    if isinstance(error, InputError | OSError):
        return one_line(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory for this; close other programs, or draw a smaller region."
    logging.getLogger(__name__).error("unexpected error", exc_info=error)
    return f"Heatlens failed ({type(error).__name__}: {error}). Your work is still here; the console has the details."


class Tasks(QObject):
    """A queue of work for one thread. Its signals and each task's `then` run on the interface thread."""

    progressed = Signal(str, int, int)
    failed = Signal(str)
    idle = Signal()
    _stepped = Signal(object, str, int, int)
    _ended = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._pool = ThreadPoolExecutor(1, "heatlens")
        self._wanted: dict[str, _Task] = {}
        self._stepped.connect(self._step)
        self._ended.connect(self._end)

    @property
    def busy(self) -> bool:
        """Whether any task is running or waiting."""
        return bool(self._wanted)

    @property
    def saving(self) -> bool:
        """Whether one of them writes a file for the user."""
        return any(task.saves for task in self._wanted.values())

    def start(
        self, title: str, work: Callable[[], Outcome], then: Callable[[Outcome], None], *, saves: bool = False
    ) -> None:
        """Queue `work`, and give its outcome to `then`. It cancels an earlier task of the same title."""
        task = self._wanted[title] = _Task(title, work, then, saves)
        if len(self._wanted) == 1:
            self.progressed.emit(title, 0, 0)
        self._pool.submit(self._run, task)

    def cancel(self) -> None:
        """Drop every task. One that is running stops at its next step, and its outcome is never used."""
        self._wanted.clear()
        self.idle.emit()

    def wait(self) -> None:
        """Return once the queue is empty, keeping the window alive meanwhile."""
        while self.busy:
            loop = QEventLoop()
            self.idle.connect(loop.quit)
            loop.exec()

    def _is_wanted(self, task: _Task) -> bool:
        return self._wanted.get(task.title) is task

    def _run(self, task: _Task) -> None:
        def watcher(label: str, done: int, total: int) -> None:
            if not self._is_wanted(task):
                raise _Cancelled
            self._stepped.emit(task, label, done, total)

        try:
            watcher(task.title, 0, 0)
            with watching(watcher):
                task.outcome = task.work()
        except _Cancelled:
            return
        except Exception as error:
            task.error = error
        self._ended.emit(task)

    def _step(self, task: _Task, label: str, done: int, total: int) -> None:
        if self._is_wanted(task):
            self.progressed.emit(*((label, done, total) if done < total else (task.title, 0, 0)))

    def _end(self, task: _Task) -> None:
        if not self._is_wanted(task):
            return
        del self._wanted[task.title]
        try:
            if task.error:
                raise task.error
            task.then(task.outcome)
        except Exception as error:
            self.failed.emit(readable(error))
        if not self.busy:
            self.idle.emit()
