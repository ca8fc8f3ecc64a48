"""The plain result of a batch."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

FAILED = "failed"
THUMBNAIL = "thumbnail.jpg"
_WORST_FIRST = {FAILED: 2, "reject": 3, "inconclusive": 4}


@dataclass(frozen=True)
class Flaw:
    """A subsurface indication, in its part's `unit`."""

    x: float
    y: float
    diameter: float


@dataclass(frozen=True)
class Part:
    """What became of one recording.

    Attributes
    ----------
    name, recording
        Of its result's folder, and the recording's path within the batch.
    verdict, reasons
        As for one inspection; or "failed", with the cause, where there is no result.
    flaws, marks
        Its subsurface indications, and the number of its surface marks.
    unit, view, y_up
        "mm" or "px"; the least x and y, then the greatest, that the frame shows; and whether y runs upwards.
    identity
        Whichever of ``part``, ``serial``, ``operator`` and ``equipment`` were given.
    inspected
        When, in ISO 8601.
    """

    name: str
    recording: str
    verdict: str
    reasons: tuple[str, ...]
    flaws: tuple[Flaw, ...] = ()
    marks: int = 0
    unit: str = "px"
    view: tuple[float, ...] = ()
    y_up: bool = False
    identity: dict[str, str] = field(default_factory=dict)
    procedure_sha256: str | None = None
    model_sha256: str | None = None
    inspected: str = ""

    @property
    def widest(self) -> float | None:
        """The diameter of its largest flaw."""
        return max((flaw.diameter for flaw in self.flaws), default=None)


@dataclass(frozen=True, repr=False)
class Batch:
    """The outcome of a batch.

    Attributes
    ----------
    source, folder
        The name of what was inspected, and where the results are.
    parts
        One for each recording, in order.
    reused
        How many of them were finished already.
    skipped
        Files that were not taken for recordings.
    """

    source: str
    folder: Path
    parts: tuple[Part, ...]
    reused: int = 0
    skipped: tuple[str, ...] = ()

    @property
    def counts(self) -> Counter[str]:
        """How many parts have each verdict."""
        return Counter(part.verdict for part in self.parts)

    @property
    def yield_share(self) -> float | None:
        """The share of all parts that was accepted; None where none was accepted or rejected."""
        return self.counts["accept"] / len(self.parts) if self.counts.keys() & {"accept", "reject"} else None

    @property
    def exit_status(self) -> int:
        """2 if any part failed, else 3 if any was rejected, else 4 if any was inconclusive, else 0."""
        return next((status for verdict, status in _WORST_FIRST.items() if verdict in self.counts), 0)

    def __repr__(self) -> str:
        return f"<Batch of {self.source}: {tally(self.parts)}>"


def severity(part: Part) -> int:
    """Return a key that sorts the parts which need attention first."""
    return _WORST_FIRST.get(part.verdict, 5)


def tally(parts: Iterable[Part]) -> str:
    """Return how many parts have each verdict, in words."""
    counts = Counter(part.verdict for part in parts).most_common()
    return ", ".join(f"{count} {verdict}" for verdict, count in counts) or "no parts"
