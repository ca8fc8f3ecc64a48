"""Keep up with a folder that a camera is filling."""

import json
import shutil
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from heatlens.batch.arrivals import Arrival
from heatlens.batch.line import Line
from heatlens.batch.orders import Order
from heatlens.batch.task import Ticket
from heatlens.report.batch.parts import FAILED
from heatlens.stamps import stamp
from heatlens.workers import Workers

POLL_S = 0.1
LOOKING_SHARE = 0.1  # of the time, at most, goes on looking at the folder
RECHECK_S = 0.003  # in each look, for recordings that are done; they take turns


class Watcher:
    """Takes each state of each recording through the stages new, running, waiting (to be sure of it) and done."""

    def __init__(self, line: Line, workers: Workers, look: Callable[[], list[Order]], settle_s: float) -> None:
        self.orders: dict[str, Order] = {}
        self._line, self._workers, self._look, self._settle_s = line, workers, look, settle_s
        self._arrivals: dict[str, Arrival] = {}
        self._outcomes: dict[str, tuple[Ticket, Path | str, bool]] = {}
        self._turns: deque[str] = deque()
        self._next_look = 0.0

    def step(self) -> bool:
        """Do what can be done now, wait a moment, and tell whether any recording is still on its way."""
        if (start := time.monotonic()) >= self._next_look:
            self._survey()
            self._next_look = start + (time.monotonic() - start) / LOOKING_SHARE
        for source, arrival in list(self._arrivals.items()):
            if arrival.stage == "new":
                self._start(self.orders[source], arrival)
            elif arrival.stage == "waiting":
                self._conclude(source, arrival)
        self._line.keep_summary(self.orders.values())
        if not self._line.running:
            time.sleep(POLL_S)
        for ticket, outcome in self._line.collect(self._workers, POLL_S):
            self._receive(ticket, outcome)
        return any(arrival.stage != "done" for arrival in self._arrivals.values())

    def _survey(self) -> None:
        try:
            present = {order.source: order for order in self._look()}
        except OSError:  # a network drive may be away for a moment
            return
        for source in self._arrivals.keys() - present.keys():
            self._drop(source)
        for source, order in present.items():
            if source not in self._arrivals or self._arrivals[source].stage != "done":
                self.orders.setdefault(source, order)
                self._notice(source)
        end = time.monotonic() + RECHECK_S
        self._turns = self._turns or deque(self._arrivals)
        while self._turns and time.monotonic() < end:
            if (source := self._turns.pop()) in self._arrivals:
                self._notice(source)

    def _notice(self, source: str) -> bool:
        """Tell whether a recording has changed, and if so begin again with it."""
        path, last = self.orders[source].path, self._arrivals.get(source)
        if (mark := stamp(path)) == (last.stamp if last else False):
            return False
        if source in self._outcomes:
            _discard(self._outcomes.pop(source)[1])
        self._line.forget(source)
        self._arrivals[source] = Arrival(path, mark, time.monotonic(), self._settle_s)
        return True

    def _drop(self, source: str) -> None:
        """A recording that was moved away stays in the summary, if it has a result."""
        del self._arrivals[source]
        if source in self._outcomes:
            _discard(self._outcomes.pop(source)[1])
        if source not in self._line.parts or self._line.parts[source].verdict == FAILED:
            self._line.forget(source)
            del self.orders[source]

    def _start(self, order: Order, arrival: Arrival) -> None:
        line = self._line
        if any(ticket.order.source == order.source for ticket in line.running.values()):
            return
        if not arrival.looked_up and order.source in line.shelf.names:
            arrival.looked_up = True
            if line.recall(line.shelf.ticket(order)):
                arrival.stage = "done"
                return
        if len(line.running) > self._workers.slots() or not arrival.may_start():
            return
        line.shelf.name([order])
        ticket = replace(line.shelf.ticket(order), stamp=arrival.stamp)
        if line.recall(ticket):
            arrival.stage = "done"
            return
        arrival.stage = "running"
        line.start(ticket, self._workers, sum(each.stage in ("new", "running") for each in self._arrivals.values()))

    def _receive(self, ticket: Ticket, outcome: Path | str) -> None:
        arrival = self._arrivals.get(source := ticket.order.source)
        if arrival and arrival.stage == "running":
            arrival.stage, self._outcomes[source] = "waiting", (ticket, outcome, _is_whole(outcome))
            self._conclude(source, arrival)
        else:
            _discard(outcome)

    def _conclude(self, source: str, arrival: Arrival) -> None:
        ticket, outcome, whole = self._outcomes[source]
        if (arrival.overdue or (whole and arrival.still_s >= arrival.settle_s)) and not self._gone_or_changed(source):
            del self._outcomes[source]
            arrival.stage = "done"
            self._line.settle(ticket, outcome)

    def _gone_or_changed(self, source: str) -> bool:
        return self.orders[source].path.exists() and self._notice(source)


def _is_whole(outcome: Path | str) -> bool:
    if not isinstance(outcome, Path):
        return False
    return bool(json.loads((outcome / "result.json").read_bytes())["recording"]["complete"])


def _discard(outcome: Path | str) -> None:
    if isinstance(outcome, Path):
        shutil.rmtree(outcome, ignore_errors=True)
