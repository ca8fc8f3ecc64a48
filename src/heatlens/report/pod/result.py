"""The plain result of a study of the probability of detection (POD)."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeVar

import numpy as np

Scale = Literal["log", "linear"]
Study = TypeVar("Study", bound="PodResult")


@dataclass(frozen=True)
class FalseCalls:
    """Of `sites` with no flaw, `calls` were called; their `rate`, and its exact upper bound at 95 % confidence."""

    calls: int
    sites: int
    rate: float
    rate_95: float


@dataclass(frozen=True, eq=False)
class Curve:
    """The POD at rising sizes, and its lower bound at 95 % confidence for each size by itself.

    From signals, `signal` has three rows: what 5 %, half and 95 % of flaws stay under.
    """

    size: np.ndarray
    pod: np.ndarray
    lower_95: np.ndarray
    signal: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Trials:
    """The size of each flaw and whether it was found. `signal` is NaN where none was read."""

    size: np.ndarray
    hit: np.ndarray
    signal: np.ndarray | None = None


@dataclass(frozen=True, eq=False, repr=False)
class PodResult:
    """What a set of trials shows. A figure that they cannot support is None, and `reasons` says why.

    Attributes
    ----------
    a50, a90, a90_95
        The sizes found half the time and nine times in ten, and the upper bound on a90 at 95 % confidence.
    reasons, warnings
        Whole sentences: why a figure is missing, and what to bear in mind.
    model, size_scale, signal_scale
        "logit", "probit" or "signal", and the scales on which it is a straight line.
    threshold, floor, saturation
        For signals: the decision threshold, and the levels at which they are censored.
    parameters
        ``mu`` and ``sigma``, with POD = F((x − mu)/sigma) for the size x on its scale; for signals also the line's
        ``intercept`` and ``slope``, and the standard deviation about it, ``scatter``.
    source, size_name, simulated
        What the table and its column of sizes are called, and whether the trials were simulated.
    """

    trials: Trials
    model: str
    size_scale: Scale
    source: str = ""
    size_name: str = "size"
    simulated: bool = False
    signal_scale: Scale | None = None
    threshold: float | None = None
    floor: float | None = None
    saturation: float | None = None
    false_calls: FalseCalls | None = None
    a50: float | None = None
    a90: float | None = None
    a90_95: float | None = None
    parameters: Mapping[str, float] = field(default_factory=dict)
    curve: Curve | None = None
    reasons: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def supported(self) -> bool:
        """Whether the trials support a curve and its bound."""
        return self.a90_95 is not None

    @property
    def largest_miss(self) -> float | None:
        """The size of the largest flaw that was missed."""
        missed = self.trials.size[~self.trials.hit]
        return float(missed.max()) if len(missed) else None
