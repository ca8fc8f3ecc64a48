"""Where work is done: a Dask cluster, or a pool of local processes. Both are used the same way."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import as_completed
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import TypeVar

from heatlens.errors import InputError, require_positive
from heatlens.progress import track, watching
from heatlens.workers.base import MOST_WORKERS, WorkerDiedError, Workers, cores
from heatlens.workers.cluster import Cluster
from heatlens.workers.pool import Pool

__all__ = ["MOST_WORKERS", "WorkerDiedError", "Workers", "cores", "in_processes", "start_workers"]

Item = TypeVar("Item")
Result = TypeVar("Result")


@contextmanager
def start_workers(count: int, scheduler: str | None = None) -> Iterator[Workers]:
    """Yield the workers of the cluster at `scheduler`, or so many on this machine."""
    with ExitStack() as stack:
        if find_spec("distributed"):
            yield Cluster(stack, count, scheduler)
        elif scheduler:
            raise InputError("--scheduler needs Dask; install it with: pip install 'heatlens[cluster]'")
        else:
            yield Pool(stack, count)


def in_processes(
    work: Callable[[Item], Result], items: Sequence[Item], label: str, workers: int | None
) -> list[Result]:
    """Return ``work(item)`` for each item, from so many processes: by default one a core, and with 1, this one."""
    require_positive(workers=workers)
    count = min(workers or min(cores(), MOST_WORKERS), len(items))
    if count <= 1:
        return [_quietly(work, item) for item in track(items, label, len(items))]
    with ExitStack() as stack:
        pool = Pool(stack, count)
        futures = [pool.submit(_quietly, work, item, pool.threads(count)) for item in items]
        for future in track(as_completed(futures), label, len(futures)):
            future.result()
        return [future.result() for future in futures]


def _quietly(work: Callable[[Item], Result], item: Item, threads: int | None = None) -> Result:
    if threads:
        from heatlens.recording.tiles import limit_threads

        limit_threads(threads)
    with watching(lambda *_: None):  # one bar for all the items
        return work(item)
