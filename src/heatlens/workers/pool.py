"""Workers as plain processes on this machine."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from queue import LifoQueue
from typing import Any

from heatlens.errors import InputError
from heatlens.workers.base import ATTEMPTS, NOT_STARTED, WorkerDiedError, share_of_cores


class Pool:
    """Each process is a pool of its own, so that one that dies takes no other task with it."""

    def __init__(self, stack: ExitStack, count: int) -> None:
        self._count, self._closing = count, False
        self._processes: dict[ProcessPoolExecutor, int] = {}
        self._idle: LifoQueue[ProcessPoolExecutor] = LifoQueue()
        self._callers = ThreadPoolExecutor(count)
        stack.callback(self._close)
        for pool in self._callers.map(lambda _: self._start(), range(count)):
            self._idle.put(pool)

    def slots(self) -> int:
        return self._count

    def threads(self, tasks: int) -> int:
        return share_of_cores(min(tasks, self._count))

    def submit(self, work: Callable[..., Any], *arguments: Any) -> Future[Any]:
        return self._callers.submit(self._call, work, arguments)

    def result(self, future: Future[Any]) -> Any:
        return future.result()

    def on_each(self, work: Callable[..., Any], *arguments: Any) -> None:
        for future in [pool.submit(work, *arguments) for pool in self._processes]:
            future.result()

    def _call(self, work: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        pool = self._idle.get()
        try:
            for _ in range(ATTEMPTS):
                try:
                    return pool.submit(work, *arguments).result()
                except BrokenExecutor:
                    self._processes.pop(pool, None)
                    if self._closing:
                        raise
                    pool = self._start()
            raise WorkerDiedError
        finally:
            self._idle.put(pool)

    def _start(self) -> ProcessPoolExecutor:
        pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _serve)
        try:
            self._processes[pool] = pool.submit(os.getpid).result()
        except BrokenExecutor:
            raise InputError(NOT_STARTED) from None
        return pool

    def _close(self) -> None:
        self._closing = True
        self._callers.shutdown(wait=False, cancel_futures=True)
        for child in multiprocessing.active_children():
            if child.pid in self._processes.copy().values():
                child.terminate()
        self._callers.shutdown()
        for pool in self._processes:
            pool.shutdown()


def _serve() -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # as Dask does, for the libraries that a model loads later
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def follow() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    threading.Thread(target=follow, daemon=True).start()
