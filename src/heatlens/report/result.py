"""The plain result of an inspection, which is all that its report and files are made from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from heatlens.detect.indications import Indication
from heatlens.maps.standard import Map
from heatlens.procedure import Limit, Procedure

Verdict = Literal["indications", "none-found", "accept", "reject", "inconclusive"]
Action = Literal["dismissed", "reclassified", "annotated", "added"]
EXIT_STATUS: dict[Verdict, int] = {"indications": 0, "none-found": 0, "accept": 0, "reject": 3, "inconclusive": 4}


@dataclass(frozen=True, eq=False)
class Curve:
    """The rise over an indication, and that of sound material heated as much, at `times` after the heating starts."""

    times: np.ndarray
    rise: np.ndarray
    sound: np.ndarray


@dataclass(frozen=True)
class Detectable:
    """The smallest round delamination that would be found nine times in ten at one depth. None: not known, or none.

    `time` is depth² over diffusivity, which is known even where the depth is not.
    """

    time: float
    depth_mm: float | None
    diameter_px: float | None
    diameter_mm: float | None


@dataclass(frozen=True)
class Amendment:
    """What an inspector did to one indication, beside its `automatic` call. An added one has none."""

    id: int
    action: Action
    automatic: Indication | None
    note: str


@dataclass(frozen=True)
class Review:
    """An inspector's `amendments`, and the verdict and reasons that stood before them."""

    automatic_verdict: Verdict
    automatic_reasons: tuple[str, ...]
    amendments: tuple[Amendment, ...]

    @property
    def dismissed(self) -> tuple[Indication, ...]:
        """The automatic calls that no longer count."""
        return tuple(one.automatic for one in self.amendments if one.automatic and one.action == "dismissed")


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What an inspection found.

    Attributes
    ----------
    verdict, reasons
        The verdict, and whole sentences that say why.
    indications
        In the order of their ids.
    classes, class_names
        The code of each pixel, as in `heatlens.io.labels`, and the name of each code.
    maps
        The first is a plain picture of the part, to draw outlines on. Pixels that were not inspected may be NaN.
    curves
        By indication id. Lock-in recordings have none.
    detectable, deepest_mm, shallowest_mm
        What the recording could have shown: sizes by depth, and the range of depths. Above `shallowest_mm`, a flaw
        may be called a surface mark.
    not_inspected
        How many pixels were left out, by cause.
    warnings, advice
        Whole sentences: what to bear in mind, and what to change in the next recording.
    recording
        Its ``name``, ``format``, ``frames``, ``rows``, ``columns``, ``fps``, ``unit``, ``complete`` and ``metadata``.
    settings
        What the user gave, by keyword.
    preparation
        What was found from the data: the heating, frames left out, pixels mended, noise and diffusivity.
    time_unit
        "s", or "frames" where the rate is not known.
    identity
        Whichever of ``part``, ``serial``, ``operator`` and ``equipment`` were given.
    procedure, limits, plate_passed
        The procedure, if there was one; every limit that was applied; and whether the reference plate's defects were
        all found, if there was one.
    review
        What an inspector changed, if anything. The verdict, indications and classes are those after the changes.
    """

    verdict: Verdict
    reasons: tuple[str, ...]
    classes: np.ndarray
    class_names: Mapping[int, str]
    maps: tuple[Map, ...]
    recording: Mapping[str, Any]
    settings: Mapping[str, Any]
    time_unit: str
    indications: tuple[Indication, ...] = ()
    curves: Mapping[int, Curve] = field(default_factory=dict)
    detectable: tuple[Detectable, ...] = ()
    deepest_mm: float | None = None
    shallowest_mm: float | None = None
    not_inspected: Mapping[str, int] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    advice: tuple[str, ...] = ()
    preparation: Mapping[str, Any] = field(default_factory=dict)
    identity: Mapping[str, str] = field(default_factory=dict)
    procedure: Procedure | None = None
    limits: tuple[Limit, ...] = ()
    plate_passed: bool | None = None
    review: Review | None = None
