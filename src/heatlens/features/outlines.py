"""Features of an outline, by which things can be classed whatever their place, size and direction."""

from collections.abc import Sequence
from typing import Any, Self

import cv2
import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from heatlens.errors import InputError

STANDARD_AREA_PX = 1600  # every outline is drawn this large, where pixel steps no longer shape it
LONGEST_PX = 200  # but a hairline is drawn no longer than this
POLYGON_TOLERANCE = 0.06  # of the equal circle's diameter: a square then has 4 corners and a circle 8
STAIR_PX = 2  # steps this low are those of pixels, and add nothing to the length of a rim
SHAPE_GRID = 6  # cells along the coarse grid of the shape number
SMALLEST_HOLE = 0.01  # of the area; a smaller hole or piece is noise
NAMES = (
    *("elongation", "roundness", "solidity", "rectangle fill", "holes", "pieces"),
    *("chain straight", "chain convex", "chain concave", "chain along", "chain diagonal", "chain across"),
    *("shape order", "shape convex corners", "shape concave corners"),
    *("polygon corners", "polygon concave corners", "polygon sharpest"),
    *("axis length", "axis ends", "axis width", "axis width spread"),
    *(f"moment {number}" for number in range(1, 8)),
)
SHAPE_TRAITS = {"roundness": (0.95, 3), "solidity": (0.98, 4), "rectangle fill": (0.79, 8), "axis length": (0, 0.3)}
"""The few that class indications beside their physics: a disc's value, and a gain that makes 1 a plain change."""
SHAPELESS_PX = (4, 8)  # between these diameters, an outline begins to show more than its pixels
_FREEMAN = np.array([[3, 2, 1], [4, 0, 0], [5, 6, 7]])  # by step in (y, x); 0 is east and 2 is north
_RING = np.array([[128, 1, 2], [64, 0, 4], [32, 16, 8]], np.float32)  # a bit for each neighbour, clockwise from north


class Shape(TransformerMixin, BaseEstimator):
    """Turns masks or indications into the features listed in `NAMES`.

    Examples
    --------
    >>> row = Shape().fit_transform([np.ones((10, 40), bool)])[0]
    >>> int(row[NAMES.index("polygon corners")])
    4
    """

    def fit(self, X: Sequence[Any], y: Any = None) -> Self:
        """Do nothing: no feature depends on other samples."""
        return self

    def transform(self, X: Sequence[Any]) -> np.ndarray:
        """Return a row for each boolean mask or `Indication`. An empty mask gets zeros."""
        return np.array([shape_features(each) for each in X]).reshape(len(X), len(NAMES))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the name of each column."""
        return np.array(NAMES, object)

    def __sklearn_is_fitted__(self) -> bool:
        return True


def shape_features(thing: Any) -> np.ndarray:
    """Return the features of one mask or `Indication`, in the order of `NAMES`."""
    mask = standard_mask(thing)
    if not mask.any():
        return np.zeros(len(NAMES))
    parts = (_proportions(mask), _of_chain(mask), _of_polygon(mask), _of_axis(mask), _moments(mask))
    return np.concatenate(parts)


def shape_traits(indication: Any) -> np.ndarray:
    """Return an `Indication`'s `SHAPE_TRAITS`, which are 0 for a disc and for anything too small to have a shape."""
    if not (clear := np.interp(indication.diameter_px, SHAPELESS_PX, (0, 1))):
        return np.zeros(len(SHAPE_TRAITS))
    features = dict(zip(NAMES, shape_features(indication), strict=True))
    return clear * np.array([gain * (features[name] - disc) for name, (disc, gain) in SHAPE_TRAITS.items()])


def standard_mask(thing: Any) -> np.ndarray:
    """Return a mask or an indication's outline, drawn at one size with its long side along x."""
    rims = getattr(thing, "outline", None) or _rims(thing)
    if not rims:
        return np.zeros((1, 1), np.uint8)
    points = [np.asarray(rim, float) @ np.array([1, 1j]) for rim in rims]
    _, (width, height), angle = cv2.minAreaRect(np.concatenate(rims).astype(np.float32))
    area = max(cv2.contourArea(np.asarray(rim, np.float32)) for rim in rims)
    scale = min(np.sqrt(STANDARD_AREA_PX / max(area, 1e-9)), LONGEST_PX / max(width, height, 0.5))
    points = [each * scale * np.exp(-1j * np.radians(angle + 90 * (height > width))) for each in points]
    corner = complex(min(each.real.min() for each in points), min(each.imag.min() for each in points)) - (3 + 3j)
    polygons = [np.round((each - corner).view(float).reshape(-1, 2)).astype(np.int32) for each in points]
    mask = np.zeros(np.concatenate(polygons).max(axis=0)[::-1] + 4, np.uint8)
    return cv2.fillPoly(mask, polygons, (1,))


def chain_code(mask: np.ndarray) -> np.ndarray:
    """Return Freeman's code of the largest piece's rim: a direction from 0 to 7 for each step, anticlockwise."""
    rim = _largest_rim(mask)
    steps = np.roll(rim, -1, axis=0) - rim
    return _FREEMAN[steps[:, 1] + 1, steps[:, 0] + 1][: len(rim) * (len(rim) > 1)]


def shape_number(chain: Sequence[int] | np.ndarray, directions: int = 8) -> tuple[int, ...]:
    """Return a closed chain's turns, starting where they spell the least number: the same however it is turned.

    Examples
    --------
    >>> shape_number([0, 0, 3, 2, 2, 1], directions=4)
    (0, 3, 3, 0, 3, 3)
    """
    turns = ((np.asarray(chain, int) - np.roll(chain, 1)) % directions).tolist()
    return tuple(min((turns[start:] + turns[:start] for start in range(len(turns))), default=()))


def polygon(mask: np.ndarray, tolerance: float = POLYGON_TOLERANCE) -> np.ndarray:
    """Return the (x, y) corners of a polygon within `tolerance` equal diameters of the largest piece's rim."""
    return cv2.approxPolyDP(_largest_rim(mask), tolerance * 2 * np.sqrt(np.count_nonzero(mask) / np.pi), True)[:, 0]


def medial_axis(mask: np.ndarray) -> np.ndarray:
    """Return the mask thinned to lines one pixel wide, with its connections kept, by Guo and Hall's rule."""
    axis, before = (np.asarray(mask) != 0).astype(np.uint8), -1
    while np.count_nonzero(axis) != before:
        before = int(np.count_nonzero(axis))
        for stays in _STAYS:
            axis &= stays[_neighbours(axis)]
    return axis.astype(bool)


def _thinning_table(turn: int) -> np.ndarray:
    """For each set of neighbours, whether a pixel outlasts one of the two alternating passes."""
    n, ne, e, se, s, sw, w, nw = np.roll((np.arange(256) >> np.arange(8)[:, None]) & 1, turn, axis=0)
    crossings = (~n & (ne | e)) + (~e & (se | s)) + (~s & (sw | w)) + (~w & (nw | n))
    pairs = np.minimum((nw | n) + (ne | e) + (se | s) + (sw | w), (n | ne) + (e | se) + (s | sw) + (w | nw))
    return ~((crossings == 1) & (pairs >= 2) & (pairs <= 3) & ((s | sw | ~nw) & w == 0))


_STAYS = (_thinning_table(0), _thinning_table(4))


def _neighbours(mask: np.ndarray) -> np.ndarray:
    return cv2.filter2D(mask, -1, _RING, borderType=cv2.BORDER_CONSTANT)


def _rims(mask: Any) -> list[np.ndarray]:
    """The rims of a mask, through the middles of its pixels' outer sides, so that a slope is no staircase."""
    mask = np.asarray(mask)
    if mask.ndim != 2:
        raise InputError(f"an outline is an indication or a mask of rows and columns, not of the shape {mask.shape}")
    left, top, columns, rows = cv2.boundingRect((mask != 0).astype(np.uint8))
    cut = np.pad(mask[top : top + rows, left : left + columns] != 0, 1).astype(np.float32)
    finer = max(1, 4 * int(np.sqrt(STANDARD_AREA_PX)) // max(cut.shape))
    fine = (cv2.resize(cut, None, fx=finer, fy=finer) > 0.45).astype(np.uint8)
    return [rim[:, 0] for rim in cv2.findContours(fine, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]]


def _largest_rim(mask: np.ndarray) -> np.ndarray:
    rims = cv2.findContours((np.asarray(mask) != 0).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    if not rims:
        raise InputError("an empty mask has no outline")
    return max(rims, key=lambda rim: (cv2.contourArea(rim), len(rim)))[:, 0]


def _proportions(mask: np.ndarray) -> list[float]:
    rims, family = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    area, points = np.count_nonzero(mask), np.concatenate(rims)
    length, width = (side + 1 for side in sorted(cv2.minAreaRect(points)[1], reverse=True))
    hull = cv2.convexHull(points)
    rim = sum(
        cv2.arcLength(cv2.approxPolyDP(each, STAIR_PX, True), True) + np.pi for each in rims
    )  # out to the pixels' sides
    counted, inner = np.array([cv2.contourArea(each) >= SMALLEST_HOLE * area for each in rims]), family[0, :, 3] >= 0
    solidity = area / (cv2.contourArea(hull) + cv2.arcLength(hull, True) / 2 + 1)
    holes, pieces = (counted & inner).sum(), max((counted & ~inner).sum(), 1)
    return [np.log(length / width), 4 * np.pi * area / rim**2, solidity, area / (length * width), holes, pieces]


def _of_chain(mask: np.ndarray) -> list[float]:
    chain = chain_code(mask)
    turns = np.bincount((chain - np.roll(chain, 1)) % 8, minlength=8) / max(len(chain), 1)
    steps = np.bincount(chain % 4, minlength=4) / max(len(chain), 1)
    left, top, columns, rows = cv2.boundingRect(mask)
    grid = SHAPE_GRID, max(1, round(SHAPE_GRID * rows / columns))
    cover = cv2.resize(
        mask[top : top + rows, left : left + columns].astype(np.float32), grid, None, 0, 0, cv2.INTER_AREA
    )
    number = np.array(shape_number(chain_code(np.kron(cover >= cover.max() / 2, np.ones((2, 2))))))
    corners = [len(number) / (8 * SHAPE_GRID), np.isin(number, (1, 2, 3)).sum(), (number > 4).sum() / 2]
    return [turns[0], turns[1:5].sum(), turns[5:].sum(), steps[0], steps[1] + steps[3], steps[2], *corners]


def _of_polygon(mask: np.ndarray) -> list[float]:
    corners = polygon(mask) @ np.array([1, -1j])
    sides = np.roll(corners, -1) - corners
    turns = np.angle(sides * np.roll(sides, 1).conj())
    return [len(corners), (turns < 0).sum() * (len(corners) > 2), np.abs(turns).max() / np.pi]


def _of_axis(mask: np.ndarray) -> list[float]:
    axis, diameter = medial_axis(mask), 2 * np.sqrt(np.count_nonzero(mask) / np.pi)
    widths = 2 * cv2.distanceTransform(mask, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)[axis]
    ends = (np.bitwise_count(_neighbours(axis.astype(np.uint8))[axis]) == 1).sum()
    return [axis.sum() / diameter, ends, widths.mean() / diameter, widths.std() / widths.mean()]


def _moments(mask: np.ndarray) -> np.ndarray:
    """Hu's seven, each rooted to the first's order. A mirror image gets the same values."""
    hu = cv2.HuMoments(cv2.moments(mask, True)).ravel()
    return np.abs(hu) ** (1 / np.array([1, 2, 2, 2, 4, 3, 4]))
