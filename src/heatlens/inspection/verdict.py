"""The verdict. Heatlens has no limits of its own, and never calls a part sound."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from heatlens.detect import Indication
from heatlens.detect.reach import SMALLEST_PX
from heatlens.errors import InputError, unknown
from heatlens.inspection.acceptance import area_of, hold_against
from heatlens.inspection.analysis import Analysis
from heatlens.inspection.coverage import ENOUGH_SHARE, Coverage, widest_patch_px
from heatlens.io.labels import CLASS_NAMES, NOT_INSPECTED, SOUND
from heatlens.procedure import Limit, Procedure
from heatlens.procedure.limits import ON_THE_SURFACE
from heatlens.report.result import Verdict
from heatlens.text import spelling

LATEST_SHARE = 0.2  # of the thickness: a flaw this deep must not show in the first usable frame


def judge(
    analysis: Analysis, coverage: Coverage, procedure: Procedure, limits: Sequence[Limit], model_doubts: Sequence[str]
) -> tuple[Verdict, tuple[str, ...]]:
    """Return the verdict and its reasons. The `procedure` gives the limits their zones."""
    findings, pixel_mm = analysis.findings, analysis.setup.pixel_mm
    blind = _too_shallow(analysis, coverage)
    if not limits:
        if blind:
            return "inconclusive", blind
        return ("indications" if findings.indications else "none-found"), (_count(findings.indications),)
    assert pixel_mm
    breaches: list[str] = []
    doubts, proofs = [*blind, *_unfinished(analysis)], []
    for limit in limits:
        area = area_of(limit, procedure, findings.classes.shape, pixel_mm)
        standing = hold_against(limit, findings.indications, area, pixel_mm)
        breaches += standing.breaches
        doubts += _not_covered(analysis, coverage, procedure, limit, area, standing.critical_mm)
        if set(map(spelling, limit.classes)) != {ON_THE_SURFACE}:
            doubts += () if blind else _too_small(analysis, coverage, standing.critical_mm)
            proofs.append(standing.critical_mm)
        elif standing.critical_mm < SMALLEST_PX * pixel_mm:
            doubts.append(
                f"A surface mark {standing.critical_mm:.3g} mm across would matter, but pixels are too coarse."
            )
        doubts += standing.doubts
    doubts += model_doubts
    if breaches or doubts:
        return "reject" if breaches else "inconclusive", tuple(dict.fromkeys(breaches or doubts))
    return "accept", tuple(_grounds(analysis, limits, proofs))


def require_classes(limits: Iterable[Limit], class_names: Iterable[str]) -> None:
    """Refuse a limit on a class that is never reported, which every part would pass."""
    known = {spelling(name): name for name in (*CLASS_NAMES.values(), *class_names) if name != CLASS_NAMES[SOUND]}
    for limit in limits:
        for name in limit.classes:
            if spelling(name) not in known:
                raise InputError(f"a limit has the {unknown('class', name, known.values())}")


def _count(indications: Sequence[Indication]) -> str:
    if not indications:
        return "Nothing was found, within the sizes and depths that this recording could show."
    marks = sum(one.class_name == ON_THE_SURFACE for one in indications)
    flaws = len(indications) - marks
    under = f"{flaws or 'No'} subsurface indication{'s' * (flaws != 1)}"
    return f"{under} and {marks or 'no'} surface mark{'s' * (marks != 1)}."


def _grounds(analysis: Analysis, limits: Sequence[Limit], critical_mm: list[float]) -> Iterator[str]:
    yield f"No indication is past {'the limit' if sum(len(limit.bounds) for limit in limits) == 1 else 'any limit'}."
    if critical_mm:
        yield f"A delamination {min(critical_mm):.3g} mm across would have been found down to half the thickness."
    cold = np.mean(analysis.findings.classes == NOT_INSPECTED)
    if analysis.region.all() and cold >= 0.01:
        yield f"No region was given, so the cold {100 * cold:.0f} % of the frame was taken to be off the part."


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


def _unfinished(analysis: Analysis) -> Iterator[str]:
    if not analysis.recording.complete:
        yield "The file was cut short."
    if analysis.findings.crowded:
        yield "There are too many indications for all of them to have been measured."


def _not_covered(
    analysis: Analysis, coverage: Coverage, procedure: Procedure, limit: Limit, area: np.ndarray, critical_mm: float
) -> Iterator[str]:
    """Yield the ways in which the limit's area was not all seen. A zone is on the part, so its cold pixels count."""
    pixel_mm, missed = analysis.setup.pixel_mm, analysis.findings.classes == NOT_INSPECTED
    assert pixel_mm
    slack_px, hidden = critical_mm / 2 / pixel_mm, missed & analysis.region if limit.zone else coverage.hidden
    if not (area & ~missed).any():
        yield f"Nothing{limit.where} was inspected."
    elif widest_patch_px(hidden & area) > slack_px:
        yield f"Some of the region{limit.where} was not inspected, enough to hide a flaw at the limit."
    if limit.zone:
        corners = np.array(procedure.zone(limit.zone).outline_px(procedure.axes, pixel_mm)) + 0.5
        if max(-corners.min(), (corners - area.shape[::-1]).max()) > slack_px:
            yield f"The zone {limit.zone} runs out of the frame, far enough to hide a flaw at the limit."


def _too_small(analysis: Analysis, coverage: Coverage, critical_mm: float) -> Iterator[str]:
    """Yield the ways in which a flaw of this diameter could have gone unseen under inspected pixels."""
    if coverage.thickness_time is None:
        yield "The back wall does not show; give the thickness and the material to prove how deep it sees."
        return
    times, sizes = zip(*((row.time, row.diameter_mm or np.inf) for row in coverage.detectable), strict=True)
    smallest = np.interp(ENOUGH_SHARE * np.sqrt(coverage.thickness_time), np.sqrt(times), sizes, right=np.inf)
    if not smallest <= critical_mm:
        least = f"under {smallest:.1f} mm across" if np.isfinite(smallest) else "of any size"
        yield f"At half the thickness a flaw {least} could be missed, and one of {critical_mm:.3g} mm would matter."
    for one in analysis.findings.indications if analysis.swing else ():
        if one.class_name == ON_THE_SURFACE and one.contrast > 0 and (one.diameter_mm or 0) > critical_mm:
            yield f"Under lock-in heating, mark {one.id} could be a flaw; try another frequency, or a pulse."
    if analysis.findings.reach.shallowest**2 > LATEST_SHARE**2 * coverage.thickness_time:
        yield "The first usable frame is so late that a shallow flaw could pass for a surface mark."
