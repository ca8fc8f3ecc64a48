"""Where the work is done: a Dask cluster, or without Dask a pool of local processes. Both are used the same way."""

import logging
import math
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib.util import find_spec
from queue import LifoQueue
from typing import Any, Protocol

from heatlens.errors import InputError
from heatlens.version import __version__

LOOPBACK = "127.0.0.1"
ATTEMPTS = 3  # a worker may die by chance; a task that kills this many is the cause
MOST_WORKERS = 16  # by default; past this, one disk and the memory are the limit
CONNECT_S = 10
RECOUNT_S = 2  # workers may join a cluster, or leave it
WAIT_FOR_WORKERS_S = 60
_NOT_STARTED = 'the workers did not start; in a script, call this under `if __name__ == "__main__":`'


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


@contextmanager
def start_workers(count: int, scheduler: str | None = None) -> Iterator[Workers]:
    """Yield the workers of the cluster at `scheduler`, or so many on this machine."""
    with ExitStack() as stack:
        if find_spec("distributed"):
            yield _Dask(stack, count, scheduler)
        elif scheduler:
            raise InputError("--scheduler needs Dask; install it with: pip install 'heatlens[cluster]'")
        else:
            yield _Processes(stack, count)


class _Processes:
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
        return _share_of_cores(min(tasks, self._count))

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
            raise InputError(_NOT_STARTED) from None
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


class _Dask:
    def __init__(self, stack: ExitStack, count: int, scheduler: str | None) -> None:
        from distributed import Client

        self._count, self._slots, self._counted = None if scheduler else count, count, -math.inf
        for log in map(logging.getLogger, ("distributed", "distributed.client")):
            stack.callback(log.setLevel, log.level)
            log.setLevel(logging.CRITICAL)  # its tracebacks add nothing to the one line that a user is given
        try:
            self._client = stack.enter_context(
                Client(scheduler or _local_cluster(stack, count), timeout=CONNECT_S, set_as_default=False)
            )
        except (OSError, ValueError) as error:
            if not scheduler:
                raise
            raise InputError(f"no Dask scheduler answers at {scheduler}; check the address and its port") from error
        if scheduler:
            self._require_same_heatlens(scheduler)
        self._executor = self._client.get_executor(pure=False)

    def slots(self) -> int:
        if not self._count and time.monotonic() > self._counted + RECOUNT_S:
            with _connected():
                self._slots, self._counted = max(sum(self._client.nthreads().values()), 1), time.monotonic()
        return self._slots

    def threads(self, tasks: int) -> int:
        return _share_of_cores(min(tasks, self._count)) if self._count else 1

    def submit(self, work: Callable[..., Any], *arguments: Any) -> Future[Any]:
        with _connected():
            return self._executor.submit(partial(work, *arguments))  # whole, so that Dask does not pick it apart

    def result(self, future: Future[Any]) -> Any:
        from distributed import KilledWorker

        try:
            with _connected():
                return future.result()
        except KilledWorker:
            raise WorkerDiedError from None

    def on_each(self, work: Callable[..., Any], *arguments: Any) -> None:
        self._client.run(work, *arguments)

    def _require_same_heatlens(self, scheduler: str) -> None:
        try:
            self._client.wait_for_workers(1, WAIT_FOR_WORKERS_S)
        except TimeoutError:
            raise InputError(f"the scheduler has no workers; start some with: dask worker {scheduler}") from None

        def version() -> str:  # local, so that it is sent whole to a worker that may lack Heatlens
            return str(__import__("heatlens").__version__)

        for worker, found in self._client.run(version, on_error="return").items():
            if found != __version__:
                has = f"Heatlens {found}" if isinstance(found, str) else "no Heatlens"
                raise InputError(f"the worker at {worker} has {has}; install Heatlens {__version__} there")


@contextmanager
def _connected() -> Iterator[None]:
    from distributed.client import ClosedClientError

    try:
        yield
    except (CancelledError, ClosedClientError, OSError) as error:
        raise ConnectionError("the scheduler was lost; run the batch again to resume it") from error


def _local_cluster(stack: ExitStack, count: int) -> Any:
    import dask
    from distributed import LocalCluster

    settings: dict[str, Any] = {"scheduler.allowed-failures": ATTEMPTS - 1, "worker.profile.enabled": False}
    settings |= {"admin.low-level-log-length": 100}  # Dask's own logs must not grow with the batch
    # With this, Dask has each array's memory mapped afresh, which slows an inspection.
    settings |= {"nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None}
    stack.callback(_restore_environment, set(os.environ))
    stack.enter_context(dask.config.set({f"distributed.{key}": value for key, value in settings.items()}))
    try:
        cluster = LocalCluster(
            n_workers=count,
            threads_per_worker=1,
            host=LOOPBACK,
            dashboard_address=f"{LOOPBACK}:0",  # it listens for health checks even with no dashboard
            worker_dashboard_address=f"{LOOPBACK}:0",
            scheduler_kwargs={"dashboard": False},
            memory_limit=0,  # Dask would count a mapped recording as memory in use
            silence_logs=logging.CRITICAL,
            preload=["import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"],
        )
    except RuntimeError as error:
        raise InputError(_NOT_STARTED) from error
    return stack.enter_context(cluster)


def _restore_environment(names: set[str]) -> None:
    """Take away what Dask set for its workers, which would hold the caller's later processes to one thread."""
    for name in os.environ.keys() - names:
        del os.environ[name]


def _share_of_cores(tasks: int) -> int:
    return max(cores() // max(tasks, 1), 1)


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
