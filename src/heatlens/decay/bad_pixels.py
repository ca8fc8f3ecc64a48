"""Pixels that do not show the part: dead ones, saturated ones, and those beside it."""

import cv2
import numpy as np

from heatlens.decay.survey import robust_spread, thinned

PART_SHARE = 0.15  # of the best-heated places' rise; a dark mark or a dim corner keeps more, the background less
SMALLEST_PART = 0.002  # of the frame; anything smaller is a glint


def find_part(swing: np.ndarray, noise: float) -> np.ndarray:
    """Return where the heated part is, from how far each pixel swings."""
    smooth = cv2.medianBlur(np.nan_to_num(swing), 3)
    bright = np.percentile(thinned(smooth.ravel()), 99)
    part = smooth > max(PART_SHARE * bright, 3 * noise)
    # Where the lamps merely fade, there is no edge to the part: follow them down to the noise.
    slope = cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
    rim = part & ~eroded(part)
    if rim.any() and np.percentile(slope[rim] / smooth[rim], 75) < 0.3:
        part = smooth > max(0.2 * PART_SHARE * bright, 10 * noise) if bright * PART_SHARE > 10 * noise else part
    _, labels, stats, _ = cv2.connectedComponentsWithStats(part.view(np.uint8))
    part &= (stats[:, cv2.CC_STAT_AREA] >= SMALLEST_PART * part.size)[labels]
    return eroded(part)  # the outermost pixels are half background


def find_dead(rise: np.ndarray, swing: np.ndarray, part: np.ndarray) -> np.ndarray:
    """Return the pixels of the part that are stuck, flagged, or far noisier than their neighbours."""
    with np.errstate(invalid="ignore", divide="ignore"):
        response = swing / cv2.medianBlur(np.nan_to_num(swing), 3)
    dead = ~(np.abs(response - 1) < 0.6) | np.isnan(rise).all(axis=0)
    late = np.nan_to_num(rise[-6:])
    alone = np.array([image - cv2.medianBlur(image, 3) for image in late])
    unrest = np.abs(np.diff(alone, axis=0)).sum(axis=0)
    usual = np.median(thinned(unrest[part])) + robust_spread(unrest[part]) if part.any() else 0
    # The sharp corner of a flaw stands out from its neighbours too, but by less than the relief around it.
    relief = cv2.morphologyEx(cv2.medianBlur(late[-1], 3), cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
    dead |= unrest > 5 * np.maximum(usual + 0.002 * np.abs(late[-1]), cv2.blur(unrest, (3, 3))) + relief
    return dead & part


def mend_in_time(rise: np.ndarray, part: np.ndarray) -> np.ndarray:
    """Replace NaN, in place, with the pixel's next good value scaled as the part cools. Return how many were."""
    count = np.zeros(rise.shape[1:], np.uint8)
    for order in (range(len(rise) - 2, -1, -1), range(1, len(rise))):
        for index in order:
            missing = np.isnan(rise[index])
            if missing.any():
                source = rise[index - order.step]
                ratios = thinned((rise[index] / np.where(source > 0, source, np.nan))[part])
                cooling = np.nanmedian(ratios) if np.isfinite(ratios).any() else 1.0
                rise[index][missing] = source[missing] * cooling
                count += missing & np.isfinite(source)
    return count


def fill(images: np.ndarray, holes: np.ndarray) -> None:
    """Fill `holes` in each image, in place, from the rim inwards with the mean of the known neighbours."""
    known = ~holes
    rows, columns = holes.shape
    down, across = np.divmod(np.arange(9), 3)
    for _ in range(2):
        y, x = np.nonzero(~known & dilated(known))
        ys, xs = np.clip(y[:, None] + down - 1, 0, rows - 1), np.clip(x[:, None] + across - 1, 0, columns - 1)
        weights = known[ys, xs]
        images[:, y, x] = np.where(weights, images[:, ys, xs], 0).sum(axis=2) / weights.sum(axis=1)
        known[y, x] = True
    if not known.all():
        _, nearest = cv2.distanceTransformWithLabels(
            (~known).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
        )
        flat = images.reshape(len(images), -1)
        flat[:, ~known.ravel()] = flat[:, np.flatnonzero(known)[nearest[~known] - 1]]


def eroded(mask: np.ndarray, steps: int = 1) -> np.ndarray:
    """Return `mask` less its outer `steps` pixels. The frame's own border is not an edge."""
    return cv2.erode(mask.view(np.uint8), np.ones((2 * steps + 1,) * 2, np.uint8)).view(bool)


def dilated(mask: np.ndarray, steps: int = 1) -> np.ndarray:
    """Return `mask` grown by `steps` pixels."""
    return ~eroded(~mask, steps)
