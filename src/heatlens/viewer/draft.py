"""A review in progress."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from heatlens.inspection import Inspection
from heatlens.inspection.review import Addition, Change, review


@dataclass(frozen=True, eq=False)
class Draft:
    """An automatic result, and what the user has said of it so far. Indications go by their numbers in `result`."""

    found: Inspection
    changes: Mapping[int, Change] = field(default_factory=dict)
    additions: tuple[Addition, ...] = ()

    @cached_property
    def result(self) -> Inspection:
        """The result with the review made."""
        said = self.changes or self.additions
        return review(self.found, self.changes.values(), self.additions) if said else self.found

    def said_of(self, number: int) -> Change | Addition:
        """Return what stands for an indication. For an automatic one that is untouched, it changes nothing."""
        last = max((one.id for one in self.found.indications), default=0)
        return self.additions[number - last - 1] if number > last else self.changes.get(number, Change(number))

    def edited(self, number: int, **fields: Any) -> "Draft":
        """Return the draft with other fields in that `Change` or `Addition`."""
        if isinstance(old := self.said_of(number), Change):
            return replace(self, changes={**self.changes, number: replace(old, **fields)})
        return replace(self, additions=tuple(replace(old, **fields) if one is old else one for one in self.additions))

    def toggled(self, number: int) -> "Draft":
        """Return the draft with an indication dismissed or brought back. One that was added is removed."""
        if isinstance(old := self.said_of(number), Change):
            return self.edited(number, dismissed=not old.dismissed)
        return replace(self, additions=tuple(one for one in self.additions if one is not old))

    def adding(self, addition: Addition) -> "Draft":
        """Return the draft with one more indication."""
        return replace(self, additions=(*self.additions, addition))
