"""Find how one tile lies on another, from the texture and marks of the part's surface.

SIFT matches propose a join, and where an overlap is too narrow for them, correlation does. Either is believed only if
the whole overlap then agrees, and agrees clearly better there than anywhere else, as a repeating weave would not.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

import cv2
import numpy as np
from scipy import fft
from scipy.ndimage import map_coordinates

from heatlens.detect.images import blur_within, bounds
from heatlens.stitching.tiles import Pose, Tile

SURFACE_MAPS = ("surface", "amplitude", "rise", "frame")  # the first that a tile has shows its surface best
GRAIN_PX = (0.7, 3.0)  # the band of detail that is the part's own: finer is noise, and coarser is the lamps
CLIP = 2.5  # deviations; one bright mark must not outweigh the texture round it
MOST_POINTS = 3000
FAINTEST = 0.02  # half of SIFT's usual least contrast, since surfaces are fainter than scenes
DISTINCT = 0.85  # Lowe's ratio of the best match's distance to the second's
FEWEST_MATCHES = 3
STILL_PX = 2.0  # what has not moved between two tiles is the camera's own pattern, and not the part
SMALLEST_OVERLAP_PX = 600
AGREEMENT = 0.5  # the least correlation over an overlap; chance gives about 0.1 at the smallest
CLEAR_LEAD = 1.4  # the best other place must leave this many times as much unexplained
PEAK_PX = 3  # places this near are the same place
FITTED_POINTS = 3000
MOST_STEPS, LAST_STEP_PX = 20, 0.005  # in refining a join
RIM_PX = 2  # this near to the edge of a view, its detail is not that of the part
NEIGHBOURS = 8  # a view in a grid overlaps this many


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
        grey = np.round((self.detail + CLIP) * (255 / (2 * CLIP))).astype(np.uint8)
        sift = cv2.SIFT.create(MOST_POINTS, contrastThreshold=FAINTEST, enable_precise_upscale=True)
        points, values = sift.detectAndCompute(grey, self.known.view(np.uint8))
        return np.array([complex(*point.pt) for point in points]), values if points else np.zeros((0, 128), np.float32)


@dataclass(frozen=True, eq=False)
class Join:
    """How the second tile lies on the first. `anchors` are points of the second, spread over the overlap."""

    pose: Pose
    matches: int
    agreement: float
    overlap_px: int
    anchors: np.ndarray = field(repr=False)


def likely_pairs(surfaces: Sequence[Surface]) -> list[tuple[int, int]]:
    """Pair each surface with those that most of its points resemble, from one search of them all."""
    places, values = (np.concatenate(each) for each in zip(*(surface.points for surface in surfaces), strict=True))
    if len(surfaces) <= NEIGHBOURS // 2 or len(values) < NEIGHBOURS:
        return list(combinations(range(len(surfaces)), 2))
    owners = np.repeat(np.arange(len(surfaces)), [len(surface.points[0]) for surface in surfaces])
    cv2.setRNGSeed(0)
    # Four views may share a corner. The fifth nearest is then a stranger, and shows how near a true match must be.
    found, squares = cv2.flann.Index(values, {"algorithm": 1, "trees": 2}).knnSearch(values, 5, params={"checks": 32})
    nearest = np.asarray(found, np.intp)
    alike = (squares < DISTINCT**4 * squares[:, -1:]) & (np.abs(places[nearest] - places[:, None]) > STILL_PX)
    votes = np.zeros((len(surfaces),) * 2, int)
    np.add.at(votes, (owners[np.nonzero(alike)[0]], owners[nearest[alike]]), 1)
    votes += votes.T
    np.fill_diagonal(votes, 0)
    best = np.argsort(-votes, kind="stable")[:, :NEIGHBOURS].tolist()
    pairs = {(min(one, other), max(one, other)) for one, others in enumerate(best) for other in others}
    return sorted(pair for pair in pairs if votes[pair] >= FEWEST_MATCHES)


def by_sift(first: Surface, second: Surface) -> Join | None:
    """Return the join that matching SIFT points establish, if any."""
    (ours, our_values), (theirs, their_values) = first.points, second.points
    if min(len(ours), len(theirs)) < FEWEST_MATCHES:
        return None
    nearest, distinct = _nearest(their_values, our_values)
    pairs = dict(zip(theirs[distinct].tolist(), ours[nearest[distinct]].tolist(), strict=True))
    moved = np.array([pair for pair in pairs.items() if abs(pair[0] - pair[1]) > STILL_PX])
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
    _clear(agreement, rows, columns)
    row, column = np.unravel_index((agreement * np.sqrt(counts) * (agreement > AGREEMENT / 2)).argmax(), counts.shape)
    return _established(first, second, Pose(1, complex(column - columns, row - rows)), 0)


def measured(first: Surface, second: Surface, pose: Pose, matches: int = 0) -> Join:
    """Return how well two tiles agree at a pose."""
    moved = _moved(first, second, pose)
    ours, theirs = first.detail[moved.known], moved.detail[moved.known]
    agreement = float(ours @ theirs / (np.linalg.norm(ours) * np.linalg.norm(theirs) or 1))
    places = pose.undone(np.argwhere(moved.known) @ np.array([1j, 1]))
    return Join(pose, matches, agreement, len(places), places[:: max(1, len(places) // FITTED_POINTS)])


def _nearest(values: np.ndarray, among: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The nearest description to each, and whether it is clearly nearer than the next."""
    squares, each = (-2 * values) @ among.T, np.arange(len(values))
    squares += (among**2).sum(axis=1)
    nearest, own = squares.argmin(axis=1), (values**2).sum(axis=1)
    first, squares[each, nearest] = squares[each, nearest] + own, np.inf
    return nearest, first < DISTINCT**2 * (squares.min(axis=1) + own)


def _established(first: Surface, second: Surface, pose: Pose, matches: int) -> Join | None:
    rough = measured(first, second, pose)
    if rough.overlap_px < SMALLEST_OVERLAP_PX / 2 or rough.agreement < AGREEMENT / 2:
        return None
    join = measured(first, second, _refined(first, second, rough), matches)
    if join.overlap_px < SMALLEST_OVERLAP_PX or join.agreement < AGREEMENT:
        return None
    if np.abs(join.pose(join.anchors) - join.anchors).max() < STILL_PX:
        return None
    moved = _moved(first, second, join.pose)
    box = bounds(moved.known)
    rivals, counts = _shifted_agreement(first, Surface(moved.detail[box], moved.known[box]))
    _clear(rivals, box[0].stop - 1, box[1].stop - 1)
    rival = rivals[counts > join.overlap_px / 2].max(initial=0)
    return join if 1 - rival > CLEAR_LEAD * (1 - join.agreement) + 0.01 else None


def _clear(agreement: np.ndarray, row: int, column: int) -> None:
    agreement[max(row - PEAK_PX, 0) : row + PEAK_PX + 1, max(column - PEAK_PX, 0) : column + PEAK_PX + 1] = 0


def _moved(first: Surface, second: Surface, pose: Pose) -> Surface:
    """The second surface on the first's frame, where both are known."""
    shared = first.known & (pose.warp(second.known.astype(np.float32), first.known.shape) > 0.99)
    return Surface(pose.warp(second.detail, shared.shape) * shared, shared)


def _shifted_agreement(first: Surface, second: Surface) -> tuple[np.ndarray, np.ndarray]:
    """The correlation and the count of shared pixels at every shift. Too small an overlap agrees by 0."""
    rows, columns = np.add(first.known.shape, second.known.shape) - 1
    size = fft.next_fast_len(rows, True), fft.next_fast_len(columns, True)
    ours, theirs = (
        fft.rfft2(np.array([one.known, one.detail, one.detail**2], np.float32)[:, ::way, ::way], size)
        for one, way in ((first, 1), (second, -1))
    )
    counts, products, *energies = (
        np.maximum(fft.irfft2(ours[a] * theirs[b], size)[:rows, :columns], 0)
        for a, b in ((0, 0), (1, 1), (2, 0), (0, 2))
    )
    return products / np.sqrt(energies[0] * energies[1] + 1) * (counts >= SMALLEST_OVERLAP_PX / 2), counts


def _refined(first: Surface, second: Surface, join: Join) -> Pose:
    """The nearby pose at which the overlap agrees best, to a fraction of a pixel, by Gauss-Newton steps."""

    def sampled(surface: Surface, points: np.ndarray) -> np.ndarray:
        return map_coordinates(surface.detail, [points.imag, points.real], float, order=1)

    def well_inside(surface: Surface, points: np.ndarray) -> np.ndarray:
        inner = cv2.erode(surface.known.view(np.uint8), np.ones((3, 3)), iterations=RIM_PX, borderValue=0)
        return map_coordinates(inner, [points.imag, points.real], order=0) > 0

    pose, clear = join.pose, well_inside(first, join.pose(join.anchors)) & well_inside(second, join.anchors)
    anchors = join.anchors[clear] if clear.mean() > 0.25 else join.anchors
    theirs = sampled(second, anchors)
    for _ in range(MOST_STEPS):
        placed = pose(anchors)
        middle, reach = placed.mean(), np.abs(placed - placed.mean()).max()
        # Slopes are taken over half a pixel, since interpolation has a kink at each whole one.
        ours, right, left, down, up = sampled(first, placed + 0.25 * np.array([[0], [1], [-1], [1j], [-1j]]))
        slope = (right - left + 1j * (down - up)) / 0.5
        turning = slope * (placed - middle).conj() / reach
        slopes = np.array([turning.real, turning.imag, slope.real, slope.imag])
        twist, shift = np.linalg.lstsq(slopes @ slopes.T, slopes @ (theirs - ours))[0].view(complex)
        nudge = Pose(1 + twist / reach, shift - middle * twist / reach)
        pose = Pose(nudge.turn * pose.turn, nudge(pose.shift))
        if abs(twist) + abs(shift) < LAST_STEP_PX:
            break
    return pose
