"""Workers on Dask: a cluster of the user's, or one on this machine."""

import logging
import math
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from heatlens.errors import InputError
from heatlens.version import __version__
from heatlens.workers.base import ATTEMPTS, NOT_STARTED, WorkerDiedError, share_of_cores

LOOPBACK = "127.0.0.1"
CONNECT_S = 10
RECOUNT_S = 2  # workers may join a cluster, or leave it
WAIT_FOR_WORKERS_S = 60


class Cluster:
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
        return share_of_cores(min(tasks, self._count)) if self._count else 1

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
        raise InputError(NOT_STARTED) from error
    return stack.enter_context(cluster)


def _restore_environment(names: set[str]) -> None:
    """Take away what Dask set for its workers, which would hold the caller's later processes to one thread."""
    for name in os.environ.keys() - names:
        del os.environ[name]
