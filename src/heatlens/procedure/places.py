"""Places on a part: its own axes, its zones, and defects known to be in it."""

import cmath
import math
from dataclasses import dataclass
from typing import Literal

from heatlens.errors import InputError, require_positive, unknown

Pair = tuple[float, float]
CIRCLE_CORNERS = 96  # a polygon of this many is within 0.06 % of the radius


@dataclass(frozen=True)
class Datum:
    """The part's own axes. By default they are the frame's: x to the right and y down, from the first pixel.

    Attributes
    ----------
    x_px, y_px
        The column and row of a point whose place on the part is known.
    x_mm, y_mm
        That place.
    angle_deg
        From the frame's x axis to the part's, clockwise on the screen.
    y_axis
        Which way y runs on the screen when x runs to the right.
    """

    x_px: float = 0.0
    y_px: float = 0.0
    x_mm: float = 0.0
    y_mm: float = 0.0
    angle_deg: float = 0.0
    y_axis: Literal["down", "up"] = "down"

    def __post_init__(self) -> None:
        if self.y_axis not in ("down", "up"):
            raise unknown("y_axis", self.y_axis, ("down", "up"))

    def to_part(self, x_px: float, y_px: float, pixel_mm: float) -> Pair:
        """Return where a point of the frame lies on the part, in mm."""
        place = complex(x_px - self.x_px, y_px - self.y_px) * pixel_mm / self._turn
        return self.x_mm + place.real, self.y_mm + self._down * place.imag

    def to_frame(self, x_mm: float, y_mm: float, pixel_mm: float) -> Pair:
        """Return the column and row of a point of the part."""
        place = complex(x_mm - self.x_mm, self._down * (y_mm - self.y_mm)) * self._turn / pixel_mm
        return self.x_px + place.real, self.y_px + place.imag

    @property
    def _turn(self) -> complex:
        return cmath.rect(1, math.radians(self.angle_deg))

    @property
    def _down(self) -> int:
        return 1 if self.y_axis == "down" else -1


@dataclass(frozen=True)
class Zone:
    """A named area in the part's millimetres: a rectangle of two ranges, a circle, or a polygon."""

    name: str
    x_mm: Pair | None = None
    y_mm: Pair | None = None
    centre_mm: Pair | None = None
    diameter_mm: float | None = None
    polygon_mm: tuple[Pair, ...] = ()

    def __post_init__(self) -> None:
        require_positive(diameter_mm=self.diameter_mm)
        given = {key for key, value in vars(self).items() if value and key != "name"}
        if given not in ({"x_mm", "y_mm"}, {"centre_mm", "diameter_mm"}, {"polygon_mm"}):
            raise InputError("a zone needs x_mm and y_mm, or centre_mm and diameter_mm, or polygon_mm")
        corners = self.outline_mm
        if not sum(x * v - y * u for (x, y), (u, v) in zip(corners, (*corners[1:], corners[0]), strict=True)):
            raise InputError(f"the zone {self.name!r} has no area; list its corners in order round it")

    @property
    def outline_mm(self) -> tuple[Pair, ...]:
        """Its corners, in order."""
        if self.x_mm and self.y_mm:
            (left, right), (top, bottom) = self.x_mm, self.y_mm
            return (left, top), (right, top), (right, bottom), (left, bottom)
        if self.centre_mm and self.diameter_mm:
            rim = (cmath.rect(self.diameter_mm / 2, math.tau * step / CIRCLE_CORNERS) for step in range(CIRCLE_CORNERS))
            return tuple((self.centre_mm[0] + point.real, self.centre_mm[1] + point.imag) for point in rim)
        return self.polygon_mm

    def outline_px(self, datum: Datum, pixel_mm: float) -> list[Pair]:
        """Return its corners in the frame."""
        return [datum.to_frame(x, y, pixel_mm) for x, y in self.outline_mm]


@dataclass(frozen=True)
class KnownDefect:
    """A subsurface defect whose centre, in the part's millimetres, and diameter are known."""

    x_mm: float
    y_mm: float
    diameter_mm: float

    def __post_init__(self) -> None:
        require_positive(diameter_mm=self.diameter_mm)
