"""Inspect many recordings."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from heatlens.batch.finding import Finder
from heatlens.batch.line import Line
from heatlens.batch.orders import Order, checked_options, files_used, orders_in, require_complete
from heatlens.batch.shelf import Shelf, open_shelf
from heatlens.batch.task import Ticket, warm_up
from heatlens.batch.watching import Watcher
from heatlens.errors import InputError, require_positive
from heatlens.progress import track
from heatlens.report.batch.parts import Batch, Part
from heatlens.stamps import stamp
from heatlens.workers import MOST_WORKERS, Workers, cores, start_workers

SETTLE_S = 3.0  # outlasts a camera's pause to flush its buffer, and is over by the time a large file is inspected
MOST_WATCHING = 4  # parts come one at a time, and each then has several threads


def inspect_batch(
    source: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    on_part: Callable[[Part], object] | None = None,
    **options: Any,
) -> Batch:
    """Inspect every recording of a folder or a manifest that has no up-to-date result in `out`.

    In a script, call this under ``if __name__ == "__main__":``, because it starts processes.

    Parameters
    ----------
    source
        A folder, which is searched with its subfolders; or a table with a column ``recording``.
    out
        The folder for the results, ``summary.csv`` and ``index.html``.
    workers
        How many processes to start on this machine; by default one a core.
    scheduler
        The address of a Dask scheduler whose workers see the same files, to use in their place.
    on_part
        Called with each part as it is finished.
    **options
        Keywords of `heatlens.inspect`, with files given by path.

    Returns
    -------
    Every part, failed ones too. A bad recording raises nothing.
    """
    path, options = _checked(source, out, workers, scheduler, options)
    orders, skipped = _listed(path, Path(out), options)
    with open_shelf(Path(out)) as shelf:
        line = Line(path.name, shelf, on_part)
        line.skipped = skipped
        shelf.name(orders)
        tickets = (shelf.ticket(order) for order in orders)
        todo = deque(ticket for ticket in tickets if not line.recall(ticket) and not line.refuse_again(ticket))
        if todo:
            line.keep_summary(orders)
            try:
                with start_workers(min(workers or min(cores(), MOST_WORKERS), len(todo)), scheduler) as team:
                    for _ in track(_work(line, team, todo), "Inspecting", len(todo)):
                        line.keep_summary(orders)
            except BaseException:
                with suppress(OSError):
                    shelf.sum_up(line.batch(orders))
                raise
        shelf.sum_up(batch := line.batch(orders))
    return batch


def watch(
    folder: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    settle_s: float = SETTLE_S,
    idle_s: float | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    on_part: Callable[[Part], object] | None = None,
    on_ready: Callable[[], object] | None = None,
    **options: Any,
) -> Batch:
    """Inspect each recording in a folder once it has been written, until Ctrl-C. The rest is as in `inspect_batch`.

    Parameters
    ----------
    settle_s
        How long a recording must stay the same to count as finished.
    idle_s
        Stop once nothing has been arriving or waiting for this long.
    on_ready
        Called when the workers are up.
    """
    require_positive(settle_s=settle_s, idle_s=idle_s)
    root, options = _checked(folder, out, workers, scheduler, options)
    if not root.is_dir():
        raise InputError(f"only a folder can be watched, and {root.name} is a file")
    require_complete(options)
    count = workers or min(cores(), MOST_WATCHING)
    with open_shelf(Path(out)) as shelf, start_workers(count, scheduler) as team:
        line, finder = Line(root.name, shelf, on_part), Finder(root, {shelf.folder, *files_used(options)}, shelf.names)

        def look() -> list[Order]:
            orders, line.skipped = _found(root, finder, options)
            return orders

        watcher = Watcher(line, team, look, settle_s)
        with suppress(KeyboardInterrupt):
            team.on_each(warm_up, 1)
            if on_ready:
                on_ready()
            last_busy = time.monotonic()
            while idle_s is None or time.monotonic() - last_busy < idle_s:
                last_busy = time.monotonic() if watcher.step() else last_busy
        shelf.sum_up(batch := line.batch(watcher.orders.values()))
    return batch


def _checked(
    source: str | os.PathLike[str],
    out: str | os.PathLike[str],
    workers: int | None,
    scheduler: str | None,
    options: Mapping[str, Any],
) -> tuple[Path, dict[str, Any]]:
    require_positive(workers=workers)
    if workers and scheduler:
        raise InputError("--workers is for this machine; with --scheduler, the cluster's workers are used")
    if not (path := Path(source).resolve()).exists():
        raise InputError(f"{source} does not exist")
    if path.is_relative_to(Path(out).resolve()):
        raise InputError(f"the results need a folder of their own, and {out} holds the input")
    return path, checked_options(options)


def _listed(path: Path, out: Path, options: dict[str, Any]) -> tuple[list[Order], tuple[str, ...]]:
    if not path.is_dir():
        return orders_in(path, options), ()
    require_complete(options)
    orders, skipped = _found(path, Finder(path, {out.resolve(), *files_used(options)}, Shelf(out).names), options)
    if not orders:
        raise InputError(f"{path} holds no recordings")
    return orders, skipped


def _found(root: Path, finder: Finder, options: dict[str, Any]) -> tuple[list[Order], tuple[str, ...]]:
    recordings, skipped = finder.find()

    def label(path: Path) -> str:
        return path.name if path == root else path.relative_to(root).as_posix()

    return [Order(path, label(path), options) for path in recordings], tuple(map(label, skipped))


def _work(line: Line, workers: Workers, todo: deque[Ticket]) -> Iterator[Ticket]:
    """Keep the workers fed, with few tickets out at a time, and yield each when it is settled."""
    while todo or line.running:
        room = 2 * workers.slots()
        while todo and len(line.running) < room:
            together = len(todo) + len(line.running)
            line.start(line.shelf.ticket(todo.popleft().order), workers, together)
        for ticket, outcome in line.collect(workers):
            if isinstance(outcome, Path) and stamp(ticket.order.path) != ticket.stamp:
                outcome = "it changed while it was being inspected; run the batch again once it is written"
            line.settle(ticket, outcome)
            yield ticket
