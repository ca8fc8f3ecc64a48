"""The outline of a flaw: a disc or a traced region, moved, stretched and squared off by a few numbers."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from heatlens.detect.images import Window
from heatlens.physics.flaw import disc_rings, profiles

CLOUD_POINTS = 600
FULLY_SQUARE = 0.14  # the fourth harmonic of a square's radius
X, Y, SIZE, STRETCH, SKEW, SQUARE, DIAMOND = range(7)
"""A pose: the centre in pixels, the logarithm of the radius, and two ways each to be oval and to be square."""


@dataclass(frozen=True, eq=False)
class Template:
    """A shape with the area of the unit disc, about the origin.

    Attributes
    ----------
    points
        Complex places inside it.
    weights
        (profiles, points): each profile of the jump there, times the area that the point stands for.
    axes
        The matrix that takes the unit disc to an ellipse from which heat escapes as it does from this shape.
    picture
        For a traced shape, ρ² on a grid, which is above 1 outside; None for the disc.
    origin, unit
        The origin's place in `picture`, and the length of 1 there.
    """

    points: np.ndarray
    weights: np.ndarray
    axes: np.ndarray
    picture: np.ndarray | None = None
    origin: complex = 0j
    unit: float = 1.0

    def placed(self, pose: np.ndarray) -> np.ndarray:
        """Return the points in pixels, as x + iy."""
        points = self.points * _squaring(self.points, pose)
        oval = complex(pose[STRETCH], pose[SKEW])
        stretched = np.sqrt(1 + abs(oval) ** 2) * points + oval * points.conj()
        return complex(pose[X], pose[Y]) + np.exp(pose[SIZE]) * stretched

    def radius_squared(self, pose: np.ndarray, window: Window, fineness: int = 1) -> np.ndarray:
        """Return ρ² over a window, at `fineness` points a pixel along each axis."""
        y, x = (
            ((np.arange(s.start * fineness, s.stop * fineness) + 0.5) / fineness - 0.5).astype(np.float32)
            for s in window
        )
        places = ((x - float(pose[X])) + 1j * (y[:, None] - float(pose[Y]))) * float(np.exp(-pose[SIZE]))
        oval = complex(pose[STRETCH], pose[SKEW])
        places = float(np.sqrt(1 + abs(oval) ** 2)) * places - oval * places.conj()
        places /= _squaring(places, pose)
        if self.picture is None:
            return places.real**2 + places.imag**2
        places = (places * self.unit + self.origin).astype(np.complex64)
        return cv2.remap(self.picture, places.real.copy(), places.imag.copy(), cv2.INTER_LINEAR, borderValue=4)

    def leak(self, pose: np.ndarray, x: float, y: float) -> float:
        """Return in-plane diffusivity over radius squared, averaged round the rim, for diffusivities `x` and `y`."""
        c = np.sqrt(1 + pose[STRETCH] ** 2 + pose[SKEW] ** 2)
        axes = np.array([[c + pose[STRETCH], pose[SKEW]], [pose[SKEW], c - pose[STRETCH]]]) @ self.axes
        normals = np.linalg.inv(axes).T @ _DIRECTIONS
        return float(np.mean(np.sqrt(x * normals[0] ** 2 + y * normals[1] ** 2)) ** 2 * np.exp(-2 * pose[SIZE]))


_DIRECTIONS = np.array([np.cos(np.arange(8) * np.pi / 8), np.sin(np.arange(8) * np.pi / 8)])


@cache
def disc() -> Template:
    """Return the unit disc."""
    rings = []
    for radius, area in zip(*disc_rings(), strict=True):
        count = 8 + 4 * int(6 * radius)
        rings.append((radius * np.exp(2j * np.pi * (np.arange(count) + radius) / count), np.full(count, area / count)))
    points, areas = (np.concatenate(part) for part in zip(*rings, strict=True))
    return Template(points, (profiles(np.abs(points) ** 2) * areas).astype(np.float32), np.eye(2))


def oval_pose(region: np.ndarray, window: Window) -> np.ndarray:
    """Return the pose that gives the disc the centre, area and second moments of `region`."""
    y, x = np.nonzero(region)
    offsets = (x - x.mean()) + 1j * (y - y.mean())
    ratio = np.mean(offsets**2) / (np.mean(np.abs(offsets) ** 2) + 1 / 6)
    oval = np.sinh(np.arctanh(abs(ratio)) / 2) * np.exp(1j * np.angle(ratio))
    centre = x.mean() + window[1].start, y.mean() + window[0].start
    return np.array([*centre, np.log(x.size / np.pi) / 2, oval.real, oval.imag, 0, 0])


def traced(region: np.ndarray, window: Window) -> tuple[Template, np.ndarray]:
    """Return `region` as a template, and the pose that puts it back in its place."""
    pose = oval_pose(region, window)
    rim = np.pad(np.pad(region, 2, mode="edge"), 1)  # a flaw that runs off the frame has no rim there
    fineness = int(np.clip(round(24 / np.exp(pose[SIZE])), 1, 4))
    inside = cv2.resize(rim.astype(np.float32), None, fx=fineness, fy=fineness, interpolation=cv2.INTER_CUBIC) > 0.5
    depth = cv2.GaussianBlur(cv2.distanceTransform(inside.view(np.uint8), cv2.DIST_L2, 5), (0, 0), 0.7 * fineness)
    seen = np.zeros_like(inside)
    seen[3 * fineness : -3 * fineness, 3 * fineness : -3 * fineness] = True
    y, x = np.nonzero(inside & seen)
    order = np.argsort(-depth[y, x], kind="stable")
    y, x = y[order], x[order]
    ranks = (np.arange(len(y)) + 0.5) / len(y)
    picture = np.full(inside.shape, 1 + 2 / np.sqrt(len(y) / np.pi), np.float32)
    picture[y, x] = ranks
    unit, origin = float(np.sqrt(len(y) / np.pi)), complex(x.mean(), y.mean())

    # Gather the fine points into square cells, each with its own mean place and profiles.
    side = max(int(np.sqrt(len(y) / CLOUD_POINTS) + 0.7), 1)
    cell = np.unique((y // side) * inside.shape[1] + x // side, return_inverse=True)[1]
    points = (np.bincount(cell, x) + 1j * np.bincount(cell, y)) / np.bincount(cell)
    weights = np.array([np.bincount(cell, values) for values in profiles(ranks)], np.float32) / unit**2

    # A ragged or hollow shape leaks as the thinner ellipse does that has the same mean distance to its rim.
    oval = complex(pose[STRETCH], pose[SKEW])
    c = np.sqrt(1 + abs(oval) ** 2)
    thinness = np.clip(3 * (depth[y, x].mean() - 0.5) / unit * np.sqrt(1 + 2 * abs(oval) ** 2), 0.2, 1)
    axes = thinness * np.array([[c + oval.real, oval.imag], [oval.imag, c - oval.real]])
    pose[STRETCH:] = 0
    return Template((points - origin) / unit, weights, axes, picture, origin, unit), pose


def _squaring(points: np.ndarray, pose: np.ndarray) -> np.ndarray | float:
    """Return the factor on the radius that turns a disc towards a square, and keeps its area."""
    amount = complex(pose[SQUARE], -pose[DIAMOND])
    if not amount:
        return 1.0
    share = abs(amount) / FULLY_SQUARE
    from_side = (np.angle(points) + float(np.angle(amount)) / 4) % (np.pi / 2) - np.pi / 4
    return (1 - share + share * np.pi**0.5 / 2 / np.cos(from_side)) / (1 - 0.011 * share * (1 - share)) ** 0.5
