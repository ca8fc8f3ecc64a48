"""Features to measure by: of a flaw for its depth, and of a pixel for thickness and the like.

Unlike those of `heatlens.features.decay_stack`, these keep the recording's own clock, which is what tells of lengths.
"""

from dataclasses import dataclass

import numpy as np

from heatlens.decay import Decay
from heatlens.detect import Findings, Indication
from heatlens.features.decay_stack import CALL_NAMES, smoothed
from heatlens.features.decays import LogCurve, LogLogLine, Phases, SignalReconstruction, Span, cooling_curves

SMOOTHING_PX = 1.5
FLAW_NAMES = ("resistance", "hollow evidence", "depth share", "breadth over depth")
FLAW_COLUMNS = [CALL_NAMES.index(name) for name in FLAW_NAMES]
_READ_AT = slice(7, None, 4)  # of a curve's points; the first few are its reference
PIXEL_NAMES = (
    *("apparent thickness", "slope", "second derivative's peak", "its root age"),
    *("phase 1", "phase 2", *(f"log rise {n}" for n in range(1, 6))),
)
APPARENT = PIXEL_NAMES.index("apparent thickness")


@dataclass(frozen=True, eq=False)
class Curves:
    """The (pixels, bins) `rise` of some pixels, on a `clock`: age times diffusivity, in mm², or age alone."""

    rise: np.ndarray
    clock: np.ndarray

    def features(self, span: Span) -> np.ndarray:
        """Return (pixels, features) in the order of `PIXEL_NAMES`, read over a span of the clock."""
        reader = LogCurve(self.clock, span).fit(self.rise[:1])
        logs = reader.logs(self.rise)
        line, tsr, phases = (
            kind(self.clock, span).fit(self.rise[:1]).of_logs(logs)
            for kind in (LogLogLine, SignalReconstruction, Phases)
        )
        # A slab's rise falls as 1/√(π·t) until it settles at 1/thickness.
        apparent = np.sqrt(np.pi * reader.ages_[1:3].prod() ** 0.5) * np.exp(-logs[:, -1])
        bend = tsr[:, -2], np.exp(tsr[:, -1] / 2)
        return np.column_stack([apparent, line[:, 0], *bend, phases[:, :2], logs[:, _READ_AT]])


def curves_under(pixels: np.ndarray, findings: Findings, decay: Decay, diffusivity: float) -> Curves:
    """Return the curves of some inspected pixels, row by row."""
    contrast = findings.contrast
    rise, ages = cooling_curves(smoothed(decay, contrast, SMOOTHING_PX))
    return Curves(rise[pixels[contrast.window].ravel()], ages * diffusivity)


def root_age(flaw: Indication, findings: Findings) -> float:
    """Return a fitted flaw's depth over √diffusivity, which needs no material."""
    return flaw.measures["depth_share"] * findings.contrast.slab.thickness
