"""What a procedure adds to a result: places on the part, the check of its reference plate, and who did what."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from heatlens.detect import Indication
from heatlens.errors import InputError
from heatlens.inspection.known import match
from heatlens.procedure import Limit, Procedure
from heatlens.procedure.limits import ON_THE_SURFACE
from heatlens.report.result import Result
from heatlens.stamps import stamp

Judged = TypeVar("Judged", bound=Result)

_plates: dict[str, tuple[str, ...]] = {}  # the last check of a reference plate, which a batch needs for every part


@dataclass(frozen=True)
class Placed(Indication):
    """An indication whose `x_mm` and `y_mm` are the part's own."""

    place_mm: tuple[float, float] = (0.0, 0.0)

    @property
    def x_mm(self) -> float:
        return self.place_mm[0]

    @property
    def y_mm(self) -> float:
        return self.place_mm[1]


def limits_of(procedure: Procedure, settings: Mapping[str, Any]) -> tuple[Limit, ...]:
    """Return the procedure's limits, and the one that ``max_diameter_mm`` stands for."""
    most = settings.get("max_diameter_mm")
    return (*procedure.limits, *([Limit(max_diameter_mm=most)] if most else []))


def check_plate(procedure: Procedure, options: Mapping[str, Any], inspect: Callable[..., Result]) -> tuple[str, ...]:
    """Return a sentence for each known defect of the procedure's reference plate that is not found."""
    if not (plate := procedure.reference_plate):
        return ()
    options = {key: value for key, value in options.items() if key not in ("roi", "reference", "max_diameter_mm")}
    options |= plate.setup
    files = [stamp(value) for value in (plate.recording, *options.values()) if hasattr(value, "__fspath__")]
    reusable = all(
        isinstance(value, str | float | int | tuple) or hasattr(value, "__fspath__") for value in options.values()
    )
    key = repr((plate, procedure.datum, options, files))
    if reusable and (known := _plates.get(key)) is not None:
        return known
    try:
        indications = inspect(plate.recording, **options).indications
    except InputError as error:
        raise InputError(f"the reference plate is of no use: {error}") from error
    datum, pixel_mm = plate.datum or procedure.axes, options["pixel_mm"]
    found = match(
        [(*datum.to_frame(one.x_mm, one.y_mm, pixel_mm), one.diameter_mm / pixel_mm) for one in plate.defects],
        [(one.x_px, one.y_px) for one in indications if one.class_name != ON_THE_SURFACE],
    )
    missed = tuple(
        f"The reference plate's {one.diameter_mm:g} mm defect at x = {one.x_mm:g}, y = {one.y_mm:g} mm was not found."
        for one, call in zip(plate.defects, found, strict=True)
        if call is None
    )
    _plates.clear()
    _plates[key] = missed
    return missed


def recorded(result: Judged, procedure: Procedure, missed: tuple[str, ...], **identity: str | None) -> Judged:
    """Return the result with its procedure and `identity`; unjudged, if the reference plate had defects `missed`."""
    defaults = {"part": procedure.part, "operator": procedure.operator, "equipment": procedure.equipment}
    result = replace(
        result,
        identity={key: str(text) for key, value in identity.items() if (text := value or defaults.get(key))},
        procedure=None if procedure == Procedure() else procedure,
        limits=limits_of(procedure, result.settings),
        plate_passed=not missed if procedure.reference_plate else None,
    )
    if datum := procedure.datum:
        pixel_mm = result.settings["pixel_mm"]
        placed = (
            Placed(**vars(one), place_mm=datum.to_part(one.x_px, one.y_px, pixel_mm)) for one in result.indications
        )
        result = replace(result, indications=tuple(placed))
    if not missed:
        return result
    earlier = result.reasons if result.verdict in ("reject", "inconclusive") else ()
    reasons = ("The set-up failed its reference plate, so the part is not judged.", *missed, *earlier)
    return replace(result, verdict="inconclusive", reasons=reasons)
