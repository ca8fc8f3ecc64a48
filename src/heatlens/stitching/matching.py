"""Find how one tile lies on another, from the texture and marks of the part's surface.

SIFT matches propose a join, and where an overlap is too narrow for them, correlation does. Either is believed only if
the whole overlap then agrees, and agrees clearly better there than anywhere else, as a repeating weave would not.
"""

from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np
from scipy.ndimage import map_coordinates
from scipy.optimize import least_squares
from scipy.signal import fftconvolve

from heatlens.detect.images import blur_within
from heatlens.features.images.sift import sift_points
from heatlens.stitching.tiles import Pose, Tile

SURFACE_MAPS = ("surface", "amplitude", "rise", "frame")  # the first that a tile has shows its surface best
GRAIN_PX = (0.7, 3.0)  # the band of detail that is the part's own: finer is noise, and coarser is the lamps
CLIP = 2.5  # deviations; one bright mark must not outweigh the texture round it
MOST_POINTS = 3000
DISTINCT = 0.85  # Lowe's ratio of the best match's distance to the second's
FEWEST_MATCHES = 3
STILL_PX = 2.0  # what has not moved between two tiles is the camera's own pattern, and not the part
SMALLEST_OVERLAP_PX = 600
AGREEMENT = 0.5  # the least correlation over an overlap; chance gives about 0.1 at the smallest
CLEAR_LEAD = 1.4  # the best other place must leave this many times as much unexplained
PEAK_PX = 3  # places this near are the same place
FITTED_POINTS = 3000


@dataclass(frozen=True, eq=False)
class Surface:
    """A tile's fine detail, in deviations, where it is `known`."""

    detail: np.ndarray = field(repr=False)
    known: np.ndarray = field(repr=False)

    @classmethod
    def of(cls, tile: Tile) -> "Surface":
        """Return the surface of a tile."""
        name = next((name for name in SURFACE_MAPS if name in tile.maps), None)
        image = tile.maps[name]().image if name else np.zeros(tile.classes.shape, np.float32)
        known = np.isfinite(image) & (tile.inspected if tile.inspected.any() else True)
        fine, coarse = (blur_within(np.where(known, image, 0), known, sigma) for sigma in GRAIN_PX)
        spread = 1.48 * np.median(np.abs(fine - coarse)[known]) if known.any() else 0
        return cls((np.clip((fine - coarse) / (spread or 1), -CLIP, CLIP) * known).astype(np.float32), known)

    @cached_property
    def points(self) -> tuple[np.ndarray, np.ndarray]:
        """Its SIFT points as x + iy, and their descriptions."""
        points, values = sift_points(self.detail, MOST_POINTS, self.known)
        return np.array([complex(*point.pt) for point in points]), values


@dataclass(frozen=True, eq=False)
class Join:
    """How the second tile lies on the first. `anchors` are points of the second, spread over the overlap."""

    pose: Pose
    matches: int
    agreement: float
    overlap_px: int
    anchors: np.ndarray = field(repr=False)


def by_sift(first: Surface, second: Surface) -> Join | None:
    """Return the join that matching SIFT points establish, if any."""
    (ours, our_values), (theirs, their_values) = first.points, second.points
    if min(len(ours), len(theirs)) < FEWEST_MATCHES:
        return None
    nearest = cv2.BFMatcher().knnMatch(their_values, our_values, 2)
    pairs = [(theirs[a.queryIdx], ours[a.trainIdx]) for a, b in nearest if a.distance < DISTINCT * b.distance]
    moved = np.array([pair for pair in dict(pairs).items() if abs(pair[0] - pair[1]) > STILL_PX])
    if len(moved) < FEWEST_MATCHES:
        return None
    source, target = (np.column_stack([each.real, each.imag]) for each in moved.T)
    matrix, agreeing = cv2.estimateAffinePartial2D(source, target, ransacReprojThreshold=1.5, maxIters=5000)
    if matrix is None or agreeing.sum() < FEWEST_MATCHES or not 0.25 < abs(turn := complex(*matrix[:, 0])) < 4:
        return None
    return _established(first, second, Pose(turn, complex(*matrix[:, 2])), int(agreeing.sum()))


def by_correlation(first: Surface, second: Surface) -> Join | None:
    """Return the join that a plain shift establishes, if any."""
    agreement, counts = _shifted_agreement(first, second)
    rows, columns = np.array(second.detail.shape) - 1
    agreement[rows - PEAK_PX : rows + PEAK_PX + 1, columns - PEAK_PX : columns + PEAK_PX + 1] = 0
    row, column = np.unravel_index((agreement * np.sqrt(counts) * (agreement > AGREEMENT / 2)).argmax(), counts.shape)
    return _established(first, second, Pose(1, complex(column - columns, row - rows)), 0)


def measured(first: Surface, second: Surface, pose: Pose, matches: int = 0) -> Join:
    """Return how well two tiles agree at a pose."""
    moved = _moved(first, second, pose)
    ours, theirs = first.detail[moved.known], moved.detail[moved.known]
    agreement = float(ours @ theirs / (np.linalg.norm(ours) * np.linalg.norm(theirs) or 1))
    places = pose.undone(np.argwhere(moved.known) @ np.array([1j, 1]))
    return Join(pose, matches, agreement, len(places), places[:: max(1, len(places) // FITTED_POINTS)])


def _established(first: Surface, second: Surface, pose: Pose, matches: int) -> Join | None:
    rough = measured(first, second, pose)
    if rough.overlap_px < SMALLEST_OVERLAP_PX / 2 or rough.agreement < AGREEMENT / 2:
        return None
    join = measured(first, second, _refined(first, second, rough), matches)
    if join.overlap_px < SMALLEST_OVERLAP_PX or join.agreement < AGREEMENT:
        return None
    if np.abs(join.pose(join.anchors) - join.anchors).max() < STILL_PX:
        return None
    rivals, counts = _shifted_agreement(first, _moved(first, second, join.pose))
    rows, columns = np.array(first.detail.shape) - 1
    rivals[rows - PEAK_PX : rows + PEAK_PX + 1, columns - PEAK_PX : columns + PEAK_PX + 1] = 0
    rival = rivals[counts > join.overlap_px / 2].max(initial=0)
    return join if 1 - rival > CLEAR_LEAD * (1 - join.agreement) + 0.01 else None


def _moved(first: Surface, second: Surface, pose: Pose) -> Surface:
    """The second surface on the first's frame, where both are known."""
    shared = first.known & (pose.warp(second.known.astype(np.float32), first.known.shape) > 0.99)
    return Surface(pose.warp(second.detail, shared.shape) * shared, shared)


def _shifted_agreement(first: Surface, second: Surface) -> tuple[np.ndarray, np.ndarray]:
    """The correlation and the count of shared pixels at every shift. Too small an overlap agrees by 0."""

    def sums(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        return np.maximum(fftconvolve(ours.astype(np.float32), theirs[::-1, ::-1].astype(np.float32)), 0)

    counts, energies = sums(first.known, second.known), sums(first.detail**2, second.known)
    energies *= sums(first.known, second.detail**2)
    return sums(first.detail, second.detail) / np.sqrt(energies + 1) * (counts >= SMALLEST_OVERLAP_PX / 2), counts


def _refined(first: Surface, second: Surface, join: Join) -> Pose:
    """The nearby pose at which the overlap agrees best, to a fraction of a pixel."""

    def sampled(surface: Surface, points: np.ndarray) -> np.ndarray:
        return map_coordinates(surface.detail, [points.imag, points.real], float, order=1)

    placed, theirs = join.pose(join.anchors), sampled(second, join.anchors)
    middle, reach = placed.mean(), np.abs(placed - placed.mean()).max()

    def nudge(steps: np.ndarray) -> Pose:
        turn = 1 + complex(*steps[:2]) / reach
        return Pose(turn, middle * (1 - turn) + complex(*steps[2:]))

    def misfit(steps: np.ndarray) -> np.ndarray:
        return sampled(first, nudge(steps)(placed)) - theirs

    def slopes(steps: np.ndarray) -> np.ndarray:  # over half a pixel, since interpolation has a kink at each whole one
        return np.column_stack([(misfit(steps + step) - misfit(steps - step)) / 0.5 for step in 0.25 * np.eye(4)])

    best = nudge(least_squares(misfit, np.zeros(4), slopes, ftol=1e-4, max_nfev=15).x)
    return Pose(best.turn * join.pose.turn, best(join.pose.shift))
