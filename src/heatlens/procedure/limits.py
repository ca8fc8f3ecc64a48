"""Acceptance limits, which are always the user's."""

from dataclasses import dataclass

from heatlens.errors import InputError, require_positive
from heatlens.text import spelling

BOUNDS = ("max_diameter_mm", "max_length_mm", "max_total_area_mm2", "min_spacing_mm")
UNDER_THE_SURFACE, ON_THE_SURFACE = "subsurface", "surface"


@dataclass(frozen=True)
class Limit:
    """Bounds on some indications. A part must be within every limit of its procedure.

    Attributes
    ----------
    classes
        "surface"; "subsurface", which means every other class; or a model's own names.
    zone, outside
        The limit is for indications that reach into `zone`, or that reach beyond the zones in `outside`.
    max_diameter_mm, max_length_mm
        Of any one indication: the diameter of a circle of equal area, and the longest span.
    max_total_area_mm2, min_spacing_mm
        Of them all: their summed area, and the gap between any two, from rim to rim.
    ignore_below_mm
        Narrower indications count towards neither the total area nor the spacing.
    """

    classes: tuple[str, ...] = (UNDER_THE_SURFACE,)
    zone: str | None = None
    outside: tuple[str, ...] = ()
    max_diameter_mm: float | None = None
    max_length_mm: float | None = None
    max_total_area_mm2: float | None = None
    min_spacing_mm: float | None = None
    ignore_below_mm: float | None = None

    def __post_init__(self) -> None:
        for name in ("classes", "outside"):
            names = getattr(self, name)
            object.__setattr__(self, name, (names,) if isinstance(names, str) else tuple(names))
        require_positive(**self.bounds, ignore_below_mm=self.ignore_below_mm)
        if not self.bounds:
            raise InputError(f"a limit needs one or more of {', '.join(BOUNDS)}")
        if not self.classes:
            raise InputError("a limit needs at least one class; leave classes out to mean subsurface")
        if self.ignore_below_mm and not (self.max_total_area_mm2 or self.min_spacing_mm):
            raise InputError("ignore_below_mm applies only to max_total_area_mm2 and min_spacing_mm")
        if self.min_spacing_mm and not self.ignore_below_mm:
            raise InputError(
                "min_spacing_mm needs ignore_below_mm, the smallest diameter that counts: "
                "no recording can prove that there are no tiny flaws close together"
            )

    @property
    def bounds(self) -> dict[str, float]:
        """Those that are set, by name."""
        return {name: getattr(self, name) for name in BOUNDS if getattr(self, name) is not None}

    @property
    def where(self) -> str:
        """The words that say where it holds, with a space before them; empty for the whole part."""
        inside = f" in {self.zone}" if self.zone else ""
        return inside + (f" outside {' and '.join(self.outside)}" if self.outside else "")

    def covers(self, class_name: str) -> bool:
        """Tell whether indications of this class fall under it."""
        mine, name = set(map(spelling, self.classes)), spelling(class_name)
        return name in mine or (UNDER_THE_SURFACE in mine and name != ON_THE_SURFACE)

    def overrules(self, other: "Limit") -> str | None:
        """Return a bound of a zone's or a class's limit, `other`, that this wider and stricter one makes pointless."""
        if self.where or not all(map(self.covers, other.classes)) or self.ignore_below_mm != other.ignore_below_mm:
            return None
        if not other.where and all(map(other.covers, self.classes)):
            return None
        for name, mine in self.bounds.items():
            theirs = other.bounds.get(name, mine)
            if theirs > mine if name.startswith("max") else theirs < mine:
                return name
        return None
