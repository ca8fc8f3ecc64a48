"""Place a numbered label beside each outline, clear of every outline and every other label."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

CELLS = 6  # places are tried on a grid this many times finer than a label's height
NEAR_CELLS = 2 * CELLS
GAP = 0.4  # of a label's height, kept between it and any outline
RIM_POINTS = 16  # of each outline, to which a label's line may lead
UP_AND_RIGHT = np.array([0.12, -0.16])  # tips the choice among places that are equally near, so that labels agree


@dataclass(frozen=True)
class Label:
    """The centre of a label, and the point of its outline that a line leads to."""

    x: float
    y: float
    rim_x: float
    rim_y: float


def place_labels(
    rims: Sequence[Sequence[np.ndarray]], room: tuple[float, float], size: tuple[float, float]
) -> list[Label] | None:
    """Return a label of `size` for each group of polygons in `rims`, or None if they do not all fit in `room`.

    Both are (width, height), in the polygons' unit.
    """
    cell = size[1] / CELLS
    half = np.ceil(np.array(size) / cell / 2).astype(int)
    free = _free_centres(rims, room, cell, half)
    labels: dict[int, Label] = {}
    # Whatever fits right beside its outline goes first, so that one displaced label does not displace the next.
    for farthest in (NEAR_CELLS, math.inf):
        for index in [index for index in range(len(rims)) if index not in labels]:
            if nearest := _nearest(free, _spread_along(rims[index][0]) / cell - 0.5, farthest):
                (left, top), (right, bottom) = np.maximum(nearest[0] - 2 * half, 0), nearest[0] + 2 * half + 1
                free[top:bottom, left:right] = False
                labels[index] = Label(*((np.concatenate(nearest) + 0.5) * cell).round(1).tolist())
            elif not free.any():
                return None
    return [labels[index] for index in range(len(rims))]


def _free_centres(
    rims: Sequence[Sequence[np.ndarray]], room: tuple[float, float], cell: float, half: np.ndarray
) -> np.ndarray:
    taken = np.zeros((int(room[1] / cell), int(room[0] / cell)), np.uint8)
    for polygons in rims:
        for polygon in polygons:
            cv2.fillPoly(taken, [(polygon / cell).astype(np.int32)], 1)
    free = cv2.dilate(taken, np.ones(2 * (half[::-1] + math.floor(GAP * CELLS)) + 1, np.uint8)) == 0
    free[: half[1]] = free[-half[1] :] = free[:, : half[0]] = free[:, -half[0] :] = False
    return free


def _spread_along(polygon: np.ndarray) -> np.ndarray:
    return polygon[:: math.ceil(len(polygon) / RIM_POINTS)]


def _nearest(free: np.ndarray, rim: np.ndarray, farthest: float) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the free cell nearest to any point of `rim`, and that point. The search widens up to `farthest`."""
    reach, low, high = NEAR_CELLS, rim.min(axis=0).astype(int), rim.max(axis=0).astype(int)
    while True:
        corner, (right, bottom) = np.maximum(low - reach, 0), high + reach + 1
        cells = np.argwhere(free[corner[1] : bottom, corner[0] : right])[:, ::-1] + corner
        if len(cells):
            break
        if reach >= min(farthest, max(free.shape)):
            return None
        reach *= 2
    distances = np.abs(np.subtract.outer(cells @ (1, 1j), rim @ (1, 1j)))
    costs = distances.min(axis=1) - (cells - (low + high) / 2) @ UP_AND_RIGHT * CELLS / max(CELLS, *(high - low))
    best = costs.argmin()
    return cells[best], rim[distances[best].argmin()]
