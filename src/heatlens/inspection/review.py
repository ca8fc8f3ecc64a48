"""An inspector's review of a result. The verdict is judged again, and the automatic calls stay on record."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from heatlens.detect import Findings, Indication
from heatlens.detect.images import bounds
from heatlens.detect.indications import Region
from heatlens.detect.measuring import outlined
from heatlens.errors import InputError
from heatlens.inspection import exhibits
from heatlens.inspection.analysis import Analysis
from heatlens.inspection.coverage import find_coverage
from heatlens.inspection.job import Inspection
from heatlens.inspection.record import recorded
from heatlens.inspection.verdict import judge
from heatlens.io.labels import CLASS_NAMES, NOT_INSPECTED, SOUND, SUBSURFACE, code_of
from heatlens.procedure import as_procedure
from heatlens.procedure.limits import ON_THE_SURFACE
from heatlens.report.result import Action, Amendment, Review, Verdict
from heatlens.text import spelling


@dataclass(frozen=True)
class Change:
    """What an inspector says of the automatic indication with this `id`."""

    id: int
    dismissed: bool = False
    class_name: str | None = None
    note: str = ""


@dataclass(frozen=True, eq=False)
class Addition:
    """An indication that an inspector drew. `mask` is the size of a frame, and true on its pixels."""

    mask: np.ndarray
    class_name: str = CLASS_NAMES[SUBSURFACE]
    note: str = ""


def review(found: Inspection, changes: Iterable[Change] = (), additions: Iterable[Addition] = ()) -> Inspection:
    """Return a result with an inspector's changes made, judged by the same limits.

    Indications keep their ids, and additions are numbered after them. `found` comes from ``inspect`` with
    ``keep_analysis=True``. To change a review, start from `found` again;
    `heatlens.inspection.reopening.saved_review` gives back one that was saved.

    Examples
    --------
    >>> from heatlens import inspect
    >>> from heatlens.simulation import demo_scene, simulate
    >>> found = inspect(simulate(demo_scene()).recording, keep_analysis=True)
    >>> review(found, [Change(2, dismissed=True, note="A bonded bracket")]).review.amendments[0].action
    'dismissed'
    """
    if (analysis := found.analysis) is None:
        raise InputError("only an automatic result that kept its analysis can be reviewed; give keep_analysis=True")
    automatic, names = {one.id: one for one in analysis.findings.indications}, dict(found.class_names)
    standing, amendments = dict(automatic), []
    reported = {one.id: one for one in found.indications}  # with their places on the part, where there is a datum
    for change in sorted({change.id: change for change in changes}.values(), key=lambda change: change.id):
        if change.id not in automatic:
            raise InputError(f"there is no indication {change.id} to change")
        one, note = automatic[change.id], change.note.strip()
        action: Action = "annotated"
        if change.dismissed:
            action = "dismissed"
            del standing[one.id]
        elif change.class_name and (name := _class(change.class_name, names)) != one.class_name:
            action, standing[one.id] = "reclassified", _reclassified(one, name)
        elif not note:
            continue
        amendments.append(Amendment(one.id, action, reported[one.id], note))
    for number, addition in enumerate(additions, max(automatic, default=0) + 1):
        standing[number] = replace(_measured(addition.mask, _class(addition.class_name, names), analysis), id=number)
        amendments.append(Amendment(number, "added", None, addition.note.strip()))
    if not amendments:
        return found

    indications = tuple(standing.values())
    classes = _repainted(analysis.findings, indications, amendments, names)
    amended = replace(analysis, findings=replace(analysis.findings, indications=indications, classes=classes))
    verdict, reasons = _judged(amended, found)
    result = replace(
        found,
        verdict=verdict,
        reasons=reasons,
        indications=indications,
        classes=classes,
        class_names=names,
        curves=exhibits.curves_of(amended) | dict(found.curves),
        review=Review(found.verdict, found.reasons, tuple(amendments)),
        analysis=None,
    )
    return recorded(result, as_procedure(found.procedure), _missed_on_plate(found, analysis), **found.identity)


def _judged(analysis: Analysis, found: Inspection) -> tuple[Verdict, tuple[str, ...]]:
    return judge(analysis, find_coverage(analysis), as_procedure(found.procedure), found.limits, found.model_doubts)


def _missed_on_plate(found: Inspection, analysis: Analysis) -> tuple[str, ...]:
    """Return the reasons that came from a failed reference plate, which no review can lift."""
    if found.plate_passed is not False:
        return ()
    _, of_the_part = _judged(analysis, found)
    return tuple(reason for reason in found.reasons[1:] if reason not in of_the_part)


def _class(typed: str, names: dict[int, str]) -> str:
    """Return a class as `names` spells it, first adding it there if it is new."""
    code = code_of(typed, names)
    if code == SOUND:
        raise InputError("an indication cannot be of the class sound; dismiss it")
    return names.setdefault(code, typed.strip())


def _reclassified(one: Indication, name: str) -> Indication:
    if spelling(name) == ON_THE_SURFACE:
        return replace(one, class_name=name, depth_mm=None, depth_interval_mm=None)
    return replace(one, class_name=name)


def _measured(mask: np.ndarray, name: str, analysis: Analysis) -> Indication:
    """Measure the inspected pixels of a drawn outline. Nothing is fitted to them, so there is no depth."""
    findings = analysis.findings
    inspected = findings.classes != NOT_INSPECTED
    if np.shape(mask) != inspected.shape:
        raise InputError("an added indication needs a mask the size of a frame")
    mask = np.logical_and(mask, inspected)
    if not mask.any():
        raise InputError("an added indication must lie on the inspected part")
    window, snr = bounds(mask), float(np.nan_to_num(findings.score[mask]).max())
    return outlined(name, Region(window, mask[window]), snr, findings, analysis.setup.pixel_mm)


def _repainted(
    findings: Findings, indications: Sequence[Indication], amendments: Sequence[Amendment], names: Mapping[int, str]
) -> np.ndarray:
    """Return the class map, with the changed indications painted anew. A flaw wins under a mark."""
    classes, standing = findings.classes.copy(), {one.id: one for one in indications}
    changed = np.zeros(classes.shape, bool)
    for amendment in amendments:
        if amendment.action != "annotated":
            region = (amendment.automatic or standing[amendment.id]).region
            changed[region.window] |= region.mask
    changed &= classes != NOT_INSPECTED
    classes[changed] = SOUND
    for one in sorted(indications, key=lambda one: one.class_name != ON_THE_SURFACE):
        window = one.region.window
        classes[window][one.region.mask & changed[window]] = code_of(one.class_name, names)
    return classes
