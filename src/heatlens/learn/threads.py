"""Share work among the cores, one thread each, with the numeric libraries' own threads held back."""

import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any, TypeVar

import numpy as np
from joblib import parallel_config
from scipy.sparse import SparseEfficiencyWarning
from threadpoolctl import ThreadpoolController

from heatlens.progress import track
from heatlens.recording import tiles

Item = TypeVar("Item")
Result = TypeVar("Result")

SHARED_FROM_SAMPLES = 3000  # a smaller tree is grown before a thread has started

_HELD_BACK = (UserWarning, RuntimeWarning, SparseEfficiencyWarning)
_worker = threading.local()
_libraries = cache(ThreadpoolController)


def is_worker() -> bool:
    """Tell whether this thread is one of several that share the cores."""
    return getattr(_worker, "busy", False)


@contextmanager
def quietly() -> Iterator[None]:
    """Hold back the libraries' warnings about convergence and small classes: the held-out score tells of those."""
    if is_worker():  # the filters are global, and the thread that started this one has set them
        yield
        return
    with warnings.catch_warnings():
        for category in _HELD_BACK:
            warnings.simplefilter("ignore", category)
        show = warnings.showwarning

        def show_others(message: Any, category: type[Warning], *place: Any) -> None:
            if not issubclass(category, _HELD_BACK):
                show(message, category, *place)

        # scikit-learn's ensembles clear and restore the filters, so two in threads can leave them cleared.
        warnings.showwarning = show_others  # type: ignore[assignment]
        yield


@contextmanager
def on_one_core() -> Iterator[None]:
    """Keep a fit's many small matrix products on this thread. Shared out, they mostly wait for each other."""
    with nullcontext() if is_worker() else tiles.one_blas_thread():
        yield


@contextmanager
def members_side_by_side(samples: int) -> Iterator[None]:
    """Let a forest, or any other of scikit-learn's ensembles, grow on all cores, unless folds already fill them."""
    with nullcontext() if is_worker() or samples < SHARED_FROM_SAMPLES else parallel_config("threading", n_jobs=-1):
        yield


def in_threads(work: Callable[[Item], Result], items: Sequence[Item], label: str = "") -> list[Result]:
    """Return `work` of each item, in order. Work that is already in a thread stays there."""
    if len(items) < 2 or is_worker():
        return [work(item) for item in items]

    def alone(item: Item) -> Result:
        if not is_worker():
            _worker.busy = True
            _libraries().select(user_api="openmp").limit(limits=1)  # this limit belongs to the thread
        return work(item)

    with quietly():
        results = tiles.in_threads(alone, items)
        return list(track(results, label, len(items)) if label else results)


def by_blocks(work: Callable[[np.ndarray], np.ndarray], x: np.ndarray, rows: int) -> np.ndarray:
    """Return `work` of a matrix, done so many rows at a time."""
    return np.concatenate(in_threads(work, [x[start : start + rows] for start in range(0, len(x), rows)]))
