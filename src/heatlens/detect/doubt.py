"""Where the prediction of a sound plate is least to be trusted: beside marks and edges."""

import cv2
import numpy as np

from heatlens.decay.bad_pixels import dilated
from heatlens.decay.survey import robust_spread
from heatlens.detect.images import blur
from heatlens.detect.marks import Mark
from heatlens.detect.spreading import Spreading

MARK_LEFTOVER = 0.025  # of the change in a mark as it spreads: what the prediction may get wrong
EDGE_LEFTOVER = 0.3  # of the lamps' change over the distance that heat has spread, beside a curved edge
STRAIGHT_LEFTOVER = 0.08  # of their change over one pixel, beside a straight edge, whose error is smooth along it


def mark_doubt(
    marks: list[Mark], reference: np.ndarray, patterns: np.ndarray, buried: np.ndarray, spreading: Spreading
) -> np.ndarray:
    """Return how far the prediction of each bin after the reference may be off around the marks."""
    doubt = np.zeros((len(patterns) - 1, *reference.shape), np.float32)
    unsure = 0.2 + 2.4 * np.clip(spreading.doubt - 0.1, 0, 1)  # a guessed diffusivity gets the whole mark wrong
    for mark in marks:
        change = np.abs(patterns[1:, *mark.window] / reference[mark.window] - 1)
        # Paint keeps the light out of a translucent part, so it misses what comes up from below.
        within = MARK_LEFTOVER * (change + unsure * min(abs(mark.contrast), 0.3)) + 0.3 * buried[1:, None, None]
        doubt[:, *mark.window] += within * dilated(mark.mask, 2)
    return doubt


def edge_doubt(
    reference: np.ndarray, surface: np.ndarray, mask: np.ndarray, spreading: Spreading, ages: np.ndarray
) -> np.ndarray:
    """Return how far the prediction may be off near an edge, beyond which heat may come, go or be turned back."""
    frame = np.minimum.outer(*(np.minimum(np.arange(size), np.arange(size)[::-1]) for size in mask.shape))
    edges = [(frame**2).astype(np.float32)]
    if not mask.all():
        edges.append(np.square(cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 3), dtype=np.float32))
    slope = np.hypot(*np.gradient(blur(np.log(reference) - surface, 2)))
    texture, doubt = robust_spread(surface[mask]), np.zeros((len(ages), *mask.shape), np.float32)
    for image, age in zip(doubt, ages, strict=True):
        reach = float(np.sqrt(2 * max(spreading.x, spreading.y) * age)) + 1
        for share, squares in zip((STRAIGHT_LEFTOVER / reach, EDGE_LEFTOVER), edges, strict=False):
            near = squares < 9 * reach**2
            image[near] += share * np.exp(-squares[near] / (2 * reach**2)) * (slope[near] * reach + texture / reach)
    return doubt
