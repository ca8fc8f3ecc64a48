"""A first outline for a candidate, before any fit."""

import cv2
import numpy as np

from heatlens.decay.survey import robust_spread
from heatlens.detect.contrast import Contrast
from heatlens.detect.flaw import Flaw
from heatlens.detect.images import around, blur_within, half_maximum
from heatlens.detect.search import Candidate, Level
from heatlens.detect.shapes import disc, oval_pose, traced

CLEAR_SNR = 15  # enough to draw an outline from a picture
OVAL_OVERLAP = 0.88  # a region that agrees this well with its ellipse needs no outline of its own
LEAST_TRACED_PX = 80
NECK = 0.6  # of the narrower lobe's width: a region pinched more than this is two flaws


def round_seed(candidate: Candidate, contrast: Contrast) -> Flaw:
    """Return a disc of the size that the candidate's level looks for."""
    pose = np.array([candidate.x, candidate.y, np.log(1.3 * candidate.level.step + 0.5), 0, 0, 0, 0])
    return Flaw.usual(disc(), pose, candidate.kind, contrast)


def seed(candidate: Candidate, images: np.ndarray, contrast: Contrast, finest: Level) -> Flaw:
    """Outline a candidate in the earliest picture that shows it clearly, when heat has had least time to spread."""
    x, y, step = candidate.x, candidate.y, candidate.level.step
    kind, round_one = candidate.kind, round_seed(candidate, contrast)
    if abs(candidate.score) < CLEAR_SNR / 2:
        return round_one
    weights, snr = _earliest_weights(candidate, images, contrast, finest)
    if not snr:
        return round_one
    picture = np.tensordot(weights.astype(np.float32), images[: len(weights)], 1)
    picture = blur_within(picture, contrast.mask, float(np.clip(3 / snr, 0.5, step)))
    near = around(x, y, step, step, picture.shape)
    down, across = np.unravel_index((picture[near] * contrast.mask[near]).argmax(), picture[near].shape)
    x, y = int(across + near[1].start), int(down + near[0].start)
    if picture[y, x] < 4 * robust_spread(picture[contrast.mask]):
        return round_one
    window, region, _ = half_maximum(picture, contrast.mask, x, y, 6 * step + 8)
    if region.sum() > 0.7 * contrast.mask.sum():
        return round_one
    region = _lobe(region, x - window[1].start, y - window[0].start)
    pose = oval_pose(region, window)
    oval = disc().radius_squared(pose, window) < 1
    # An outline is traced only where it is far larger than the blur and the noise that shaped it.
    vague = region.sum() < max(LEAST_TRACED_PX, 30 * (3 / snr) ** 2) or abs(candidate.score) < CLEAR_SNR
    if vague or (oval & region).sum() > OVAL_OVERLAP * (oval | region).sum():
        return Flaw.usual(disc(), pose, kind, contrast)
    return Flaw.usual(*traced(region, window), kind, contrast)


def _earliest_weights(
    candidate: Candidate, images: np.ndarray, contrast: Contrast, finest: Level
) -> tuple[np.ndarray, float]:
    """Return weights on the first few bins that give 1 at the candidate, and one pixel's signal over noise there."""
    x, y, step = candidate.x, candidate.y, candidate.level.step
    curve = images[:, *around(x, y, step / 2, step / 2, contrast.mask.shape)].mean(axis=(1, 2), dtype=float)
    if contrast.periodic:
        curve[0] = 0
    else:
        curve[curve * candidate.score < 0] = 0
    size, covariance = np.abs(curve), contrast.blinded((finest.covariance + candidate.level.covariance) / 2)
    for count in range(int(np.argmax(size >= 0.25 * size.max())) + 1, len(curve) + 1):
        weights = np.linalg.solve(covariance[:count, :count], curve[:count])
        power = float(weights @ curve[:count])
        if np.sqrt(power) * contrast.lighting[y, x] * 1.5 * step > CLEAR_SNR or count > size.argmax():
            break
    return weights / (power or 1), float(np.sqrt(power) * contrast.lighting[y, x])


def _lobe(region: np.ndarray, x: int, y: int) -> np.ndarray:
    """Return the side of a pinched region that holds the point, or all of a region with no neck."""
    depth = cv2.distanceTransform(region.view(np.uint8), cv2.DIST_L2, 5)
    for width in np.arange(1, NECK * min(depth.max(), 12), 0.5):
        count, cores = cv2.connectedComponents((depth > width).view(np.uint8))
        lobes = [number for number in range(1, count) if NECK * depth[cores == number].max() > width]
        if len(lobes) > 1:
            away = [cv2.distanceTransform((cores != number).view(np.uint8), cv2.DIST_L2, 5) for number in lobes]
            nearest = np.argmin(away, axis=0)
            return region & (nearest == nearest[y, x])
    return region
