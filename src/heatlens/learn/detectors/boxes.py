"""Boxes, how much they overlap, and the suppression of those that show the same thing."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numba import njit

SAME_THING = 0.3  # boxes that overlap more show one thing
INSIDE = 0.85  # and so do two of which one lies this far within the other
VOTES = 0.35  # boxes that overlap the best one this much help to place it
MOST_DOUBTFUL = 50_000  # boxes with log-odds below zero; a large image has millions, and the least likely are dropped


@dataclass(frozen=True, eq=False)
class Boxes:
    """Boxes in one image.

    Attributes
    ----------
    corners
        (boxes, 4): left, top, right and bottom, in pixels from the image's top left corner.
    classes
        The index of each one's class.
    scores
        Higher is surer. A true box has 1, or 0 if it counts neither as found nor as missed.
    """

    corners: np.ndarray
    classes: np.ndarray
    scores: np.ndarray

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, which: Any) -> Self:
        return type(self)(self.corners[which], self.classes[which], self.scores[which])

    def scaled(self, factors: Any) -> Self:
        """Return the boxes on an image that is so many times as wide and as high."""
        return replace(self, corners=self.corners * np.tile(factors, 2))


def overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the intersection over union of each of some (boxes, 4) corners with each of some others."""
    return _overlaps(np.ascontiguousarray(first, float), np.ascontiguousarray(second, float))


def suppressed(found: Boxes) -> Boxes:
    """Return one box for each thing, the surest first: the best of those that overlap, placed by their votes."""
    found = found[np.argsort(-found.scores, kind="stable")[: MOST_DOUBTFUL + np.count_nonzero(found.scores > 0)]]
    corners = np.array(found.corners, float)
    kept = _suppress(corners, found.classes.astype(np.int64), found.scores.astype(float))
    return replace(found, corners=corners)[kept]


@njit(inline="always")
def _areas(first: np.ndarray, i: int, second: np.ndarray, j: int) -> tuple[float, float, float]:
    """Of what two boxes share, of the first and of the second."""
    across = min(first[i, 2], second[j, 2]) - max(first[i, 0], second[j, 0])
    down = min(first[i, 3], second[j, 3]) - max(first[i, 1], second[j, 1])
    one = (first[i, 2] - first[i, 0]) * (first[i, 3] - first[i, 1])
    return max(across, 0.0) * max(down, 0.0), one, (second[j, 2] - second[j, 0]) * (second[j, 3] - second[j, 1])


@njit(cache=True, nogil=True)
def _overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    result = np.empty((len(first), len(second)), np.float32)
    for i in range(len(first)):
        for j in range(len(second)):
            shared, one, other = _areas(first, i, second, j)
            result[i, j] = shared / max(one + other - shared, 1e-12)
    return result


@njit(cache=True, nogil=True)
def _suppress(corners: np.ndarray, classes: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Take boxes in falling order of score. Return which are kept, and move those in place."""
    kept, placed = np.zeros(len(scores), np.bool_), np.empty(4)
    waiting, count = np.arange(len(scores)), len(scores)
    while count:
        best, left, votes = waiting[0], 0, 0.0
        placed[:] = 0
        for other in waiting[:count]:
            shared, one, two = _areas(corners, best, corners, other)
            union = one + two - shared
            same = shared > SAME_THING * union or shared > INSIDE * min(one, two)
            if other != best and (classes[other] != classes[best] or not same):
                waiting[left] = other
                left += 1
            elif shared >= VOTES * union:
                vote = np.exp(scores[other] - scores[best])
                votes += vote
                for side in range(4):
                    placed[side] += vote * corners[other, side]
        kept[best], corners[best], count = True, placed / votes, left
    return kept
