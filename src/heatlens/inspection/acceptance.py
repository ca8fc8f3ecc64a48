"""Hold indications against one limit."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import cv2
import numpy as np

from heatlens.detect import Indication
from heatlens.procedure import Limit, Procedure

SURE_CLASS = 0.9  # of a model's choice; as sure as a size's interval is
_SUBPIXEL_BITS = 4
_FARTHEST_PX = 1e6  # keeps the corners of a zone within OpenCV's whole numbers


@dataclass(frozen=True)
class Standing:
    """How indications stand to a limit.

    Attributes
    ----------
    breaches, doubts
        Sentences: what is past the limit, and what is within it by less than the doubt in its measurement.
    critical_mm
        The diameter of the smallest round flaw that would matter, had it gone unseen.
    """

    breaches: tuple[str, ...]
    doubts: tuple[str, ...]
    critical_mm: float


def area_of(limit: Limit, procedure: Procedure, shape: tuple[int, ...], pixel_mm: float) -> np.ndarray:
    """Return the pixels where a limit holds."""
    area = np.full(shape, limit.zone is None, np.uint8)
    for name, value in ((limit.zone, 1), *((name, 0) for name in limit.outside)):
        if name:
            corners = np.array(procedure.zone(name).outline_px(procedure.axes, pixel_mm))
            corners = (corners.clip(-_FARTHEST_PX, _FARTHEST_PX) * 2**_SUBPIXEL_BITS).round().astype(np.int32)
            cv2.fillPoly(area, [corners], value, shift=_SUBPIXEL_BITS)
    return area.view(bool)


def hold_against(limit: Limit, indications: Sequence[Indication], area: np.ndarray, pixel_mm: float) -> Standing:
    """Measure the indications of the limit's classes that reach into its `area`."""
    sized = [
        _Sized.of(one, pixel_mm)
        for one in indications
        if limit.covers(one.class_name) and area[one.region.window][one.region.mask].any()
    ]
    least = limit.ignore_below_mm or 0
    counted = [one for one in sized if one.diameter + one.doubt >= least or one.indication.at_edge]
    found = [*_sizes(limit, sized), *_total_area(limit, counted), *_spacings(limit, counted, pixel_mm)]
    found += _misclassed(limit, indications, area, pixel_mm)
    critical = [limit.max_diameter_mm, limit.max_length_mm, limit.ignore_below_mm if limit.min_spacing_mm else None]
    if limit.max_total_area_mm2:
        spare = max(limit.max_total_area_mm2 - sum(_disc(one.diameter) for one in counted), 0)
        critical.append(max(2 * math.sqrt(spare / math.pi), least))
    return Standing(
        tuple(sentence for certain, sentence in found if certain),
        tuple(sentence for certain, sentence in found if not certain),
        min(size for size in critical if size is not None),
    )


@dataclass(frozen=True)
class _Sized:
    """An indication's diameter and length in mm, and by how much both may be greater."""

    indication: Indication
    diameter: float
    length: float
    doubt: float

    @classmethod
    def of(cls, one: Indication, pixel_mm: float) -> "_Sized":
        widest = one.diameter_interval_px[1] if one.diameter_interval_px else one.diameter_px + 0.5
        return cls(one, one.diameter_px * pixel_mm, one.length_px * pixel_mm, (widest - one.diameter_px) * pixel_mm)


def _misclassed(
    limit: Limit, indications: Sequence[Indication], area: np.ndarray, pixel_mm: float
) -> Iterator[tuple[bool, str]]:
    """Doubt a part that is within a limit only because a model, unsure, gave some indications another class."""
    covered = [one for one in indications if limit.covers(one.class_name)]
    unsure = [one for one in indications if one not in covered and one.measures.get("confidence", 1) < SURE_CLASS]
    if not unsure:
        return
    standing = hold_against(
        limit, [*covered, *(replace(one, class_name=limit.classes[0]) for one in unsure)], area, pixel_mm
    )
    if standing.breaches:
        ids, name = ", ".join(str(one.id) for one in unsure), " or ".join(limit.classes)
        yield (
            False,
            f"The model is unsure of indication {ids}; as {name}, the part would be past the limit{limit.where}.",
        )


def _sizes(limit: Limit, sized: list[_Sized]) -> Iterator[tuple[bool, str]]:
    for one in sized:
        name, close = f"Indication {one.indication.id}", []
        for size, most, how in (
            (one.diameter, limit.max_diameter_mm, "across"),
            (one.length, limit.max_length_mm, "long"),
        ):
            if most and size > most:
                yield True, f"{name} is {_apart(size, most)} mm {how}, past the limit of {most:g} mm{limit.where}."
            elif most and size + one.doubt > most:
                close.append(f"{name} is near the limit{limit.where}, and may be over {most:g} mm {how}.")
        if one.indication.at_edge:
            close = [f"{name} runs out of view, and may be past the limit{limit.where}."]
        yield from ((False, sentence) for sentence in close)


def _total_area(limit: Limit, counted: list[_Sized]) -> Iterator[tuple[bool, str]]:
    if not (most := limit.max_total_area_mm2):
        return
    total = sum(_disc(one.diameter) for one in counted if one.diameter >= (limit.ignore_below_mm or 0))
    name = f"The total area of {' and '.join(limit.classes)} indications{limit.where}"
    if total > most:
        yield True, f"{name} is {_apart(total, most)} mm², past the limit of {most:g} mm²."
    elif sum(_disc(one.diameter + one.doubt) for one in counted) > most:
        yield False, f"{name} is near the limit, and may be over {most:g} mm²."


def _spacings(limit: Limit, counted: list[_Sized], pixel_mm: float) -> Iterator[tuple[bool, str]]:
    if not (least := limit.min_spacing_mm):
        return
    for one, other in combinations(counted, 2):
        first, second, doubt = one.indication, other.indication, (one.doubt + other.doubt) / 2
        centres = math.hypot(first.x_px - second.x_px, first.y_px - second.y_px) * pixel_mm
        if centres - one.length - other.length - doubt > least:
            continue
        gap, names = _gap_px(first, second) * pixel_mm, f"Indications {first.id} and {second.id}"
        if gap < least and min(one.diameter, other.diameter) >= (limit.ignore_below_mm or 0):
            yield True, f"{names} are {_apart(gap, least)} mm apart, under the limit of {least:g} mm{limit.where}."
        elif gap - doubt < least:
            yield False, f"{names} are near the limit{limit.where}, and may count as under {least:g} mm apart."


def _gap_px(one: Indication, other: Indication) -> float:
    """Return the least distance between two outlines, or 0 where they meet."""
    inside = max(
        cv2.pointPolygonTest(rim.astype(np.float32), corner, True)
        for first, second in ((one, other), (other, one))
        for rim in first.outline
        for corner in np.concatenate(second.outline).tolist()
    )
    return max(-inside, 0)


def _disc(diameter: float) -> float:
    return math.pi / 4 * diameter**2


def _apart(value: float, limit: float) -> str:
    """Format a value with as many decimals as it takes to tell it from the limit."""
    return next((text for places in (1, 2, 3) if float(text := f"{value:.{places}f}") != limit), f"{value:g}")
