"""The verdict. Heatlens has no limits of its own, and never calls a part sound."""

import numpy as np

from heatlens.detect import Indication
from heatlens.inspection.analysis import Analysis
from heatlens.inspection.coverage import ENOUGH_SHARE, Coverage
from heatlens.io.labels import CLASS_NAMES, SURFACE
from heatlens.report.result import Verdict


def judge(analysis: Analysis, coverage: Coverage, max_diameter_mm: float | None) -> tuple[Verdict, tuple[str, ...]]:
    """Return the verdict and its reasons. The limit applies to every class but surface marks."""
    indications = analysis.findings.indications
    flaws = [one for one in indications if one.class_name != CLASS_NAMES[SURFACE]]
    doubts = _too_shallow(analysis, coverage)
    if max_diameter_mm is None:
        if doubts:
            return "inconclusive", doubts
        return ("indications" if indications else "none-found"), (_count(len(flaws), len(indications) - len(flaws)),)
    past = tuple(
        f"Indication {one.id} is {one.diameter_mm:.1f} mm across, past the limit of {max_diameter_mm:g} mm."
        for one in flaws
        if (one.diameter_mm or 0) > max_diameter_mm
    )
    if past:
        return "reject", past
    doubts = (doubts or _could_hide(analysis, coverage, max_diameter_mm)) + _borderline(flaws, max_diameter_mm)
    if doubts:
        return "inconclusive", doubts
    return "accept", (
        f"No subsurface indication is wider than {max_diameter_mm:g} mm, "
        "and a delamination that wide would have been found down to half the thickness.",
    )


def _count(flaws: int, marks: int) -> str:
    if not flaws + marks:
        return "Nothing was found, within the sizes and depths that this recording could show."
    return f"{flaws or 'No'} subsurface indication{'s' * (flaws != 1)} and {marks or 'no'} surface mark{'s' * (marks != 1)}."


def _too_shallow(analysis: Analysis, coverage: Coverage) -> tuple[str, ...]:
    if not analysis.findings.reach.deepest:
        return ("The heating is too weak to show a flaw at any depth.",)
    if not analysis.setup.thickness_mm:
        return ()
    if coverage.seen_share is None:
        missing = "frame rate" if analysis.recording.times is None else "material or diffusivity"
        return (
            f"The back wall does not show, so without the {missing} there is no telling how deep the recording sees.",
        )
    if coverage.seen_share < ENOUGH_SHARE:
        return (f"The recording sees to only {100 * coverage.seen_share:.0f} % of the thickness, and half is needed.",)
    return ()


def _could_hide(analysis: Analysis, coverage: Coverage, diameter_mm: float) -> tuple[str, ...]:
    """Return the ways in which a flaw of this diameter could have gone unseen."""
    assert analysis.setup.pixel_mm
    doubts = []
    if not analysis.recording.complete:
        doubts.append("The file was cut short.")
    if analysis.findings.crowded:
        doubts.append("There are too many indications for all of them to have been measured.")
    if coverage.hidden_px * analysis.setup.pixel_mm > diameter_mm / 2:
        doubts.append("Some of the region was not inspected, enough to hide a flaw at the limit.")
    if coverage.thickness_time is None:
        return (*doubts, "The back wall does not show; give the thickness and the material to prove how deep it sees.")
    times, sizes = zip(*((row.time, row.diameter_mm or np.inf) for row in coverage.detectable), strict=True)
    smallest = np.interp(ENOUGH_SHARE * np.sqrt(coverage.thickness_time), np.sqrt(times), sizes, right=np.inf)
    if not smallest <= diameter_mm:
        least = f"under {smallest:.1f} mm across" if np.isfinite(smallest) else "of any size"
        doubts.append(f"At half the thickness a flaw {least} could be missed, and the limit is {diameter_mm:g} mm.")
    if analysis.findings.reach.shallowest**2 > 0.2**2 * coverage.thickness_time:
        doubts.append("The first usable frame is so late that a shallow flaw could pass for a surface mark.")
    return tuple(doubts)


def _borderline(flaws: list[Indication], diameter_mm: float) -> tuple[str, ...]:
    return tuple(
        f"Indication {one.id} {'runs out of view' if one.at_edge else 'is near the limit'}, and may be wider than {diameter_mm:g} mm."
        for one in flaws
        if one.at_edge or (one.diameter_interval_mm or (0, 0))[1] > diameter_mm
    )
