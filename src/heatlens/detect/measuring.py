"""Measure regions that something other than the search has outlined."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from heatlens.detect.background import cooled_edges
from heatlens.detect.findings import Findings, describe
from heatlens.detect.fit import Fit
from heatlens.detect.flaw import Flaw
from heatlens.detect.images import within
from heatlens.detect.indications import Indication, Region, measure
from heatlens.detect.pursuit import MOST_FLAWS
from heatlens.detect.search import Level, search, trial_depths
from heatlens.detect.setup import Setup
from heatlens.detect.shapes import disc, oval_pose
from heatlens.io.labels import NOT_INSPECTED, SOUND
from heatlens.recording.tiles import one_blas_thread

LEAST_SNR = 5.0  # a fit to less than this would describe noise
MOST_MISFIT = 0.3  # of the contrast; what fits worse is something other than a buried flaw
LEAST_AGREEMENT = 0.4  # overlap over union; a fit that agrees less has wandered off to something else


def outlined(name: str, region: Region, snr: float, findings: Findings, pixel_mm: float | None) -> Indication:
    """Return the indication that covers a region of inspected pixels just as it is, with no depth."""
    contrast = findings.contrast
    window = within(region.window, contrast.window)
    buried = contrast.telling(findings.residual[:, *window][:, region.mask].mean(axis=1))
    strongest = max([*buried, np.expm1(contrast.surface[window][region.mask].mean())], key=abs)
    inspected = findings.classes != NOT_INSPECTED
    return measure(name, region, inspected, snr=snr, contrast=float(strongest), pixel_mm=pixel_mm)


def fitted(indications: Sequence[Indication], findings: Findings, setup: Setup) -> list[Indication]:
    """Return each indication with a flaw's outline, size and depth, where the forward model explains it as one."""
    if not indications:
        return []
    contrast = findings.contrast
    sound = (findings.classes == SOUND)[contrast.window]
    edges = (False, False) if contrast.periodic else cooled_edges(contrast.images, contrast.mask)
    with one_blas_thread():
        levels = search(findings.residual, contrast, sound if sound.any() else contrast.mask)
        some = [_as_flaw(one, findings, levels, edges, setup) or one for one in indications[:MOST_FLAWS]]
    return [*some, *indications[MOST_FLAWS:]]


def _as_flaw(
    one: Indication, findings: Findings, levels: list[Level], edges: tuple[bool, bool], setup: Setup
) -> Indication | None:
    contrast = findings.contrast
    pose = oval_pose(one.region.mask, within(one.region.window, contrast.window))
    flaw = Flaw.usual(disc(), pose, "gap" if one.contrast > 0 else "sink", contrast)
    flaw = Fit(flaw, findings.residual, contrast, levels, edges).starts(flaw, trial_depths(contrast, 7))[0]
    for steps in (2, 5):
        flaw = Fit(flaw, findings.residual, contrast, levels, edges).run(flaw, steps)
    if flaw.snr < LEAST_SNR or flaw.misfit > MOST_MISFIT:
        return None
    found = describe([flaw], contrast, findings.residual, findings.classes != NOT_INSPECTED, setup)
    if found is None:
        return None
    covered = np.zeros(findings.classes.shape, bool)
    covered[one.region.window] = one.region.mask
    shared = covered[found.region.window][found.region.mask].sum()
    if shared < LEAST_AGREEMENT * (one.region.mask.sum() + found.region.mask.sum() - shared):
        return None
    return replace(found, class_name=one.class_name, measures=one.measures | found.measures)
