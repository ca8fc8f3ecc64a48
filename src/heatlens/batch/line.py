"""Hand orders to the workers, and take in what comes back."""

import time
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

from heatlens.batch.orders import Order
from heatlens.batch.shelf import Shelf
from heatlens.batch.task import Ticket, cannot_open, in_words, inspect_part
from heatlens.errors import InputError
from heatlens.report.batch.parts import FAILED, Batch, Part
from heatlens.workers import WorkerDiedError, Workers

SUMMARY_SHARE = 0.02  # of the time, at most, goes on keeping the summary up to date


class Line:
    """The state of a running batch.

    Attributes
    ----------
    parts
        The outcome so far for each `Order.source`.
    running
        The tickets that workers hold.
    """

    def __init__(self, source: str, shelf: Shelf, on_part: Callable[[Part], object] | None) -> None:
        self.shelf, self._source, self._on_part = shelf, source, on_part
        self.parts: dict[str, Part] = {}
        self.running: dict[Future[Any], Ticket] = {}
        self.skipped: tuple[str, ...] = ()
        self._reused, self._changed, self._next_summary = 0, True, 0.0

    def recall(self, ticket: Ticket) -> bool:
        """Take the result of an earlier run, if it still holds."""
        if part := self.shelf.finished(ticket):
            self.parts[ticket.order.source], self._changed = part, True
            self._reused += 1
        return part is not None

    def refuse_again(self, ticket: Ticket) -> bool:
        """Fail a recording that is missing, or that failed before and still does not open, without a worker."""
        suspect = ticket.stamp is None or ticket.order.source in self.shelf.refused
        if reason := cannot_open(ticket.order) if suspect else None:
            self.settle(ticket, reason)
        return reason is not None

    def start(self, ticket: Ticket, workers: Workers, together: int) -> None:
        """Hand out a ticket, which will run beside `together` - 1 others."""
        self.running[workers.submit(inspect_part, ticket, self.shelf.drafts, workers.threads(together))] = ticket

    def collect(self, workers: Workers, timeout_s: float | None = None) -> list[tuple[Ticket, Path | str]]:
        """Wait for a worker to finish, and return each finished ticket with its draft or the reason for none."""
        outcomes: list[tuple[Ticket, Path | str]] = []
        for future in wait(self.running, timeout_s, FIRST_COMPLETED).done:
            ticket = self.running.pop(future)
            try:
                outcomes.append((ticket, workers.result(future)))
            except WorkerDiedError as error:
                outcomes.append((ticket, Fatal(error)))
        return outcomes

    def settle(self, ticket: Ticket, outcome: Path | str) -> None:
        """Put a draft in its place, or record a failure, and tell the caller."""
        order, part = ticket.order, None
        if isinstance(outcome, Path):
            try:
                self.shelf.store(ticket, outcome)
                part = self.shelf.finished(ticket)
                outcome = "its result could not be read back"
            except (InputError, OSError) as error:
                outcome = in_words(error)
        self.shelf.refused.discard(order.source)
        if part is None:
            with suppress(InputError, OSError):
                self.shelf.withdraw(ticket)
            if not isinstance(outcome, Fatal):
                self.shelf.refused.add(order.source)
            part = Part(ticket.name, order.label, FAILED, (str(outcome),), identity=order.identity)
        self.parts[order.source], self._changed = part, True
        if self._on_part:
            self._on_part(part)

    def forget(self, source: str) -> None:
        """Take a part off the summary."""
        self._changed |= self.parts.pop(source, None) is not None

    def batch(self, orders: Iterable[Order]) -> Batch:
        """Return the outcome so far, in the order given."""
        parts = tuple(self.parts[order.source] for order in orders if order.source in self.parts)
        return Batch(self._source, self.shelf.folder, parts, self._reused, self.skipped)

    def keep_summary(self, orders: Iterable[Order]) -> None:
        """Bring the summary up to date, if it is behind and there is time."""
        if not self._changed or (start := time.monotonic()) < self._next_summary:
            return
        try:
            self.shelf.sum_up(self.batch(orders))
            self._changed = False
        except PermissionError:
            warnings.warn("the summary is open in another program, and cannot be updated meanwhile", stacklevel=1)
        self._next_summary = start + (time.monotonic() - start) / SUMMARY_SHARE


class Fatal(str):
    """The reason for a failure that killed its worker. The batch's own process must not try that file."""
