"""Progress of long work. The library reports it; whoever runs the library chooses how to show it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")
Watcher = Callable[[str, int, int], None]
"""Called with a label, the steps done and the steps in all. It may raise to cancel the work."""

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """Send the progress of the work inside the ``with`` block to `watcher`."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def track(items: Iterable[Item], label: str, total: int) -> Iterator[Item]:
    """Yield `items`, reporting each as one step of `total`."""
    watcher = _watcher.get() or (lambda *_: None)
    watcher(label, 0, total)
    for done, item in enumerate(items, 1):
        yield item
        watcher(label, done, total)
