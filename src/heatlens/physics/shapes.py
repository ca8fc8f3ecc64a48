"""Outlines on the heated face, and how much of each cell of a grid they cover."""

import math
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from heatlens.errors import InputError, require_positive, unknown

Form = Literal["ellipse", "rectangle", "blob"]
FORMS: tuple[Form, ...] = get_args(Form)

SAMPLES = 8  # points along each side of a cell: they place an edge to a sixteenth of it
LOBES = np.arange(2, 7)  # the harmonics of a blob's radius
LOBE_SIZES = 0.3 / LOBES  # their sum stays well under 1, so the outline never crosses itself


@dataclass(frozen=True)
class Shape:
    """An outline, placed in millimetres from the top left corner of the frame.

    Attributes
    ----------
    x_mm, y_mm
        Its centre: to the right, and down.
    length_mm, width_mm
        Its sides or axes. Without a width it is a circle or a square.
    form
        A "blob" is irregular, with the area of the ellipse of the same axes.
    angle_deg
        From the x axis to its length, clockwise on the screen.
    seed
        Chooses a blob's outline.
    """

    x_mm: float
    y_mm: float
    length_mm: float
    width_mm: float | None = None
    form: Form = "ellipse"
    angle_deg: float = 0.0
    seed: int = 0

    def __post_init__(self) -> None:
        require_positive(length_mm=self.length_mm, width_mm=self.width_mm)
        if self.form not in FORMS:
            raise unknown("form", self.form, FORMS)
        if not np.isfinite([self.x_mm, self.y_mm, self.angle_deg]).all() or self.seed < 0:
            raise InputError("a shape needs a finite place and angle, and a seed of 0 or more")

    @property
    def sides_mm(self) -> tuple[float, float]:
        """Length and width."""
        return self.length_mm, self.width_mm or self.length_mm

    @property
    def area_mm2(self) -> float:
        return math.prod(self.sides_mm) * (1 if self.form == "rectangle" else math.pi / 4)

    @property
    def diameter_mm(self) -> float:
        """Of the circle of equal area."""
        return 2 * math.sqrt(self.area_mm2 / math.pi)

    @property
    def reach_mm(self) -> float:
        """No point of the shape is farther than this from its centre."""
        if self.form == "rectangle":
            return math.hypot(*self.sides_mm) / 2
        return max(self.sides_mm) / 2 * (1 + float(LOBE_SIZES.sum()) if self.form == "blob" else 1)

    def contains(self, x_mm: np.ndarray, y_mm: np.ndarray) -> np.ndarray:
        """Return whether each point lies inside."""
        points = (x_mm - self.x_mm + 1j * (y_mm - self.y_mm)) * np.exp(-1j * math.radians(self.angle_deg))
        length, width = self.sides_mm
        along, across = 2 * points.real / length, 2 * points.imag / width
        if self.form == "rectangle":
            return np.maximum(abs(along), abs(across)) <= 1
        return np.hypot(along, across) <= (self._blob_radius(np.arctan2(across, along)) if self.form == "blob" else 1)

    def moved(self, by_mm: complex, turn_deg: float = 0.0, about_mm: complex = 0j) -> "Shape":
        """Return the shape turned about a point and then shifted; points are ``x + 1j * y``."""
        centre = (complex(self.x_mm, self.y_mm) - about_mm) * np.exp(1j * math.radians(turn_deg)) + about_mm + by_mm
        return replace(self, x_mm=float(centre.real), y_mm=float(centre.imag), angle_deg=self.angle_deg + turn_deg)

    def _blob_radius(self, angle: np.ndarray) -> np.ndarray:
        rng = np.random.default_rng(self.seed)
        sizes, phases = LOBE_SIZES * rng.uniform(0.3, 1, len(LOBES)), rng.uniform(0, 2 * np.pi, len(LOBES))
        return (1 + np.cos(angle[..., None] * LOBES + phases) @ sizes) / math.sqrt(1 + sizes @ sizes / 2)


@dataclass(frozen=True, eq=False)
class Grid:
    """Cells on the heated face, given by their edges in millimetres along the surface."""

    x_edges: np.ndarray
    y_edges: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.y_edges) - 1, len(self.x_edges) - 1

    @property
    def centres(self) -> tuple[np.ndarray, np.ndarray]:
        """The x of each column as a row, and the y of each row as a column."""
        return _inner_points(self.x_edges, 1)[None, :], _inner_points(self.y_edges, 1)[:, None]

    @property
    def areas_mm2(self) -> np.ndarray:
        return np.outer(np.diff(self.y_edges), np.diff(self.x_edges))

    def coverage(self, shape: Shape) -> np.ndarray:
        """Return the share of each cell that lies inside `shape`."""
        share = np.zeros(self.shape, np.float32)
        left, right = _span(self.x_edges, shape.x_mm, shape.reach_mm)
        top, bottom = _span(self.y_edges, shape.y_mm, shape.reach_mm)
        x = _inner_points(self.x_edges[left : right + 1], SAMPLES)
        for y in _inner_points(self.y_edges[top : bottom + 1], SAMPLES).reshape(-1, SAMPLES).T:
            inside = shape.contains(x[None, :], y[:, None]).reshape(bottom - top, right - left, SAMPLES)
            share[top:bottom, left:right] += inside.sum(axis=2) / SAMPLES**2
        return share


def _span(edges: np.ndarray, centre: float, reach: float) -> tuple[int, int]:
    first, last = np.searchsorted(edges, [centre - reach, centre + reach])
    return max(int(first) - 1, 0), min(int(last), len(edges) - 1)


def _inner_points(edges: np.ndarray, count: int) -> np.ndarray:
    return (edges[:-1, None] + np.diff(edges)[:, None] * (np.arange(count) + 0.5) / count).ravel()
