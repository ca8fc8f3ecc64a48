"""Tell a flaw from the other things that a fit may have followed: noise, glare, a mark, or uneven material."""

import numpy as np

from heatlens.detect.contrast import Contrast
from heatlens.detect.flaw import DEPTH, Flaw
from heatlens.detect.images import around
from heatlens.detect.marks import Mark
from heatlens.detect.search import Candidate
from heatlens.detect.shapes import X, Y

POOR_FIT = 5  # a flaw that leaves this many times its own contrast unexplained is not what is there
CLOSE_FIT = 0.25
MARK_CHANGE = 0.25  # of its contrast: a mark on an opaque part strays far less from its prediction
SLIGHT_GAP = 0.03  # resistance over the depth seen; material varies by as much, so the evidence must be twice as strong
EARLY = 4  # times the reference's age; something slight that shows by then is glare or a coating
COATING = 0.015  # depth² over the recording's length: about a fifteenth of the depth that it sees
LEAST_SINK = 0.12  # water and metal take up far more heat than this; glare and uneven material, less
LEAST_RADIUS_PX = 0.8  # anything smaller may be a pixel that is nearly dead


def is_real(flaw: Flaw, candidate: Candidate, standing: float, contrast: Contrast) -> bool:
    """Say whether a fit is good enough to report. `standing` is its place's score over the threshold."""
    if flaw.cools and (flaw.strength < LEAST_SINK or flaw.radius < LEAST_RADIUS_PX):
        return False
    slight = flaw.kind == "gap" and flaw.strength * flaw.depth < SLIGHT_GAP * np.sqrt(contrast.ages[-1])
    if slight and flaw.depth**2 < max(EARLY * contrast.earliest, COATING * contrast.ages[-1]):
        return False
    assert flaw.errors is not None
    if flaw.misfit > POOR_FIT and (flaw.errors[DEPTH] > 0.3 or flaw.radius > 12):
        return False
    rows, columns = contrast.mask.shape
    outside = not (-1 < flaw.values[X] < columns and -1 < flaw.values[Y] < rows)
    on_border = not (0.5 < flaw.values[X] < columns - 1.5 and 0.5 < flaw.values[Y] < rows - 1.5)
    if on_border and flaw.misfit > POOR_FIT / 2:  # heat that has spread in from a mark just out of view
        return False
    odd = slight or outside or flaw.depth > 0.94 * contrast.slab.thickness or flaw.radius < LEAST_RADIUS_PX
    return standing > (2.2 if odd else 0.95) and flaw.snr > candidate.threshold


def is_better_part(small: Flaw, whole: Flaw) -> bool:
    """Say whether a small flaw explains a place better than the ill-fitting outline around it does."""
    on_its_rim = small.misfit > 0.7 and whole.radius > 4 * small.radius and abs(np.log(small.depth / whole.depth)) < 0.1
    return (small.snr > whole.snr and not on_its_rim) or whole.misfit > POOR_FIT > small.misfit


def marks_over(flaw: Flaw, contrast: Contrast, reach: float = 1) -> list[Mark]:
    """Return the marks that come this many pixels near a flaw's centre."""
    near = around(flaw.values[X], flaw.values[Y], reach, reach, contrast.mask.shape)
    return [mark for mark in contrast.marks if mark.touches(near)]


def is_mark(flaw: Flaw, peak: float, contrast: Contrast) -> bool:
    """Say whether a flaw is only the mark above it: at the surface, or faint and either cool or a poor fit."""
    if not (marks := marks_over(flaw, contrast)):
        return False
    at_surface, share = flaw.depth**2 < COATING * contrast.ages[-1], peak / max(abs(mark.contrast) for mark in marks)
    if flaw.depth**2 < contrast.earliest / 4 or (at_surface and flaw.cools):  # as paint on a translucent part is
        return True
    if flaw.misfit < CLOSE_FIT and (contrast.periodic or (contrast.opaque and not flaw.cools and share > MARK_CHANGE)):
        return False  # it is the mark that is only the flaw
    return share < (1.0 if at_surface and not contrast.periodic else 0.5 if flaw.cools else 0.1 * (flaw.misfit > 1))


def is_glare(flaw: Flaw, candidate: Candidate) -> bool:
    """Say whether a place is a clear, broad patch that was too bright in the reference image, and has faded since."""
    faded = flaw.cools and (flaw.strength < LEAST_SINK or flaw.misfit > POOR_FIT)
    return faded and flaw.radius > 4 and -candidate.score > 4 * candidate.threshold
