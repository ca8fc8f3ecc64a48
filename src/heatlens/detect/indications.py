"""Indications: flaws and marks, measured in the frame's pixels and, where the set-up allows, in millimetres."""

from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from heatlens.decay.bad_pixels import dilated
from heatlens.detect.images import Window


@dataclass(frozen=True, eq=False)
class Region:
    """Some pixels of the frame: `mask` over `window`."""

    window: Window
    mask: np.ndarray

    def moved(self, origin: Window) -> "Region":
        """Return the same pixels, counted from the frame's corner and not from that of `origin`."""
        rows, columns = (slice(s.start + o.start, s.stop + o.start) for s, o in zip(self.window, origin, strict=True))
        return Region((rows, columns), self.mask)


@dataclass(frozen=True)
class Indication:
    """One flaw or mark. Whatever cannot be known is None. Intervals hold the truth nine times in ten.

    Attributes
    ----------
    id
        Its number in the report, from 1.
    class_name
        "surface", "subsurface", or a model's own class. In files this is called ``class``.
    x_px, y_px
        The column and row of its centre, from 0.
    diameter_px
        Of a circle of equal area.
    length_px, width_px, angle_deg
        Its longest and its shortest span, as calipers would take them, and the longest's direction from +x towards +y.
    depth_mm
        From the heated face.
    snr
        Its contrast over the noise.
    contrast
        At its strongest, as a share of sound material's rise. Below zero, it looks cooler.
    at_edge
        Whether it touches the edge of what was inspected, and so may be larger.
    outline
        Closed polygons of (x, y) in pixels: its rim, then those of any sound islands in it.
    measures
        What the fit found beyond this, for learning from: see `heatlens.detect.findings`.
    """

    id: int
    class_name: str
    x_px: float
    y_px: float
    diameter_px: float
    length_px: float
    width_px: float
    angle_deg: float
    snr: float
    contrast: float
    at_edge: bool
    outline: tuple[np.ndarray, ...] = field(repr=False, compare=False)
    region: Region = field(repr=False, compare=False)
    pixel_mm: float | None = None
    diameter_interval_px: tuple[float, float] | None = None
    depth_mm: float | None = None
    depth_interval_mm: tuple[float, float] | None = None
    measures: dict[str, float] = field(default_factory=dict, repr=False)

    @property
    def x_mm(self) -> float | None:
        return self._mm(self.x_px)

    @property
    def y_mm(self) -> float | None:
        return self._mm(self.y_px)

    @property
    def diameter_mm(self) -> float | None:
        return self._mm(self.diameter_px)

    @property
    def length_mm(self) -> float | None:
        return self._mm(self.length_px)

    @property
    def width_mm(self) -> float | None:
        return self._mm(self.width_px)

    @property
    def area_px(self) -> float:
        return np.pi / 4 * self.diameter_px**2

    @property
    def area_mm2(self) -> float | None:
        return self.pixel_mm and self.area_px * self.pixel_mm**2

    @property
    def diameter_interval_mm(self) -> tuple[float, float] | None:
        if not (self.pixel_mm and self.diameter_interval_px):
            return None
        return self.diameter_interval_px[0] * self.pixel_mm, self.diameter_interval_px[1] * self.pixel_mm

    def row(self) -> dict[str, Any]:
        """Return it as one flat row, as it stands in ``indications.csv``."""
        depth, diameter = self.depth_interval_mm or (None, None), self.diameter_interval_mm or (None, None)
        others = dict(zip(_INTERVALS, (*diameter, *depth), strict=True)) | {"class": self.class_name}
        return {name: rounded(others[name] if name in others else getattr(self, name)) for name in COLUMNS}

    def _mm(self, pixels: float) -> float | None:
        return self.pixel_mm and pixels * self.pixel_mm


_INTERVALS = ("diameter_low_mm", "diameter_high_mm", "depth_low_mm", "depth_high_mm")
COLUMNS = (
    *("id", "class", "x_px", "y_px", "x_mm", "y_mm", "diameter_mm", "depth_mm", *_INTERVALS, "snr", "contrast"),
    *("area_mm2", "length_mm", "width_mm", "angle_deg", "area_px", "diameter_px", "length_px", "width_px", "at_edge"),
)


def rounded(value: Any) -> Any:
    """Return a float to five significant digits, and anything else as it is."""
    return float(f"{value:.5g}") if isinstance(value, float | np.floating) else value


def measure(
    class_name: str, region: Region, inspected: np.ndarray, *, fine: np.ndarray | None = None, **known: Any
) -> Indication:
    """Return the indication that covers `region`, with the `known` attributes. Its id is 0 until it is numbered.

    `fine` is the same region at a whole number of points a pixel, where its outline is known that well.
    """
    fine = region.mask if fine is None else fine
    scale = fine.shape[0] // region.mask.shape[0]
    corner = np.array([region.window[1].start, region.window[0].start]) - 0.5
    places = (np.argwhere(fine)[:, ::-1] + 0.5) / scale + corner
    # Tracing at twice the fineness puts the polygon on the pixels' rim and not through their middles.
    doubled = np.kron(fine, np.ones((2, 2), np.uint8))
    rims = cv2.findContours(doubled, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)[0]
    rims = sorted(rims, key=cv2.contourArea, reverse=True)
    outline = tuple(
        (cv2.approxPolyDP(rim, 1.2 if len(rim) > 12 else 0.1, True)[:, 0] + 0.5) / (2 * scale) + corner for rim in rims
    )
    hull = cv2.convexHull(np.concatenate(rims))[:, 0] @ np.array([1, 1j]) / (2 * scale)
    turns = np.arange(0, 180, 1.5)
    breadths = np.ptp((hull[:, None] * np.exp(-1j * np.radians(turns))).imag, axis=0) + 0.5 / scale
    spans = np.subtract.outer(hull, hull).ravel()
    longest = spans[np.abs(spans).argmax()]
    ring = tuple(slice(max(part.start - 1, 0), part.stop + 1) for part in region.window)
    grown = np.zeros(inspected[ring].shape, bool)
    grown[tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(region.window, ring, strict=True))] = (
        region.mask
    )
    rows, columns = inspected.shape
    x, y = places.mean(axis=0).tolist()
    off_frame = (places.min(axis=0) < 0.5).any() or (places.max(axis=0) > (columns - 1.5, rows - 1.5)).any()
    measured = {
        "x_px": x,
        "y_px": y,
        "diameter_px": float(2 * np.sqrt(len(places) / np.pi) / scale),
        "length_px": float(abs(longest) + 0.5 / scale),
        "width_px": float(breadths.min()),
        "angle_deg": float(np.degrees(np.angle(longest)) % 180),
        "at_edge": bool(off_frame or (dilated(grown) & ~inspected[ring]).any()),
    }
    return Indication(id=0, class_name=class_name, outline=outline, region=region, **measured | known)
