"""Surface marks: whatever stands out from the lamps and the texture in a picture of the surface alone."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.polynomial.legendre import legvander

from heatlens.decay.bad_pixels import dilated, eroded
from heatlens.decay.survey import robust_spread
from heatlens.detect.images import Window, around, blur, blur_within, coarse_shape, resized

LAMP_DEGREE = 9  # of a polynomial that follows two or three lamps' hot spots, but not a mark
LEAST_SNR = 5.5  # a smooth texture reaches about 4.5 somewhere in a frame
LEAST_CONTRAST = 0.03  # fainter than this, nobody would call it a mark
SCALES_PX = (0.7, 1.5, 3.0)
LEAST_SHARPNESS = 0.12  # of a mark's contrast, gained in a pixel at its rim; what is left of a lamp is far softer


@dataclass(frozen=True, eq=False)
class Mark:
    """A patch of surface that takes up or gives off heat unlike the rest."""

    window: Window
    mask: np.ndarray
    contrast: float
    snr: float


def without_lamps(log_image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Return the logarithm of an image less its smooth pattern of lighting."""
    grid = coarse_shape(mask.shape, 2500)
    cover = resized(mask, grid)
    values = (resized(log_image * mask, grid) / np.maximum(cover, 1e-6))[cover > 0.9]
    degrees = [min(LAMP_DEGREE, size // 6) for size in mask.shape]
    kept = np.add.outer(np.arange(degrees[0] + 1), np.arange(degrees[1] + 1)) <= LAMP_DEGREE + 2

    def axes(shape: tuple[int, ...]) -> list[np.ndarray]:
        return [legvander((2 * np.arange(n) + 1) / n - 1, degree) for n, degree in zip(shape, degrees, strict=True)]

    design = np.einsum("yi,xj->yxij", *axes(grid))[cover > 0.9][:, kept]
    weights, terms = np.ones(len(values)), np.zeros(kept.shape)
    for _ in range(8):
        weighted = design.T * weights
        terms[kept] = np.linalg.solve(weighted @ design + 1e-4 * np.eye(kept.sum()), weighted @ values)
        left = values - design @ terms[kept]
        weights = np.maximum(1 - (left / (4 * robust_spread(left) + 0.005)) ** 2, 0) ** 2
    down, across = axes(mask.shape)
    surface = np.where(mask, log_image - down @ terms @ across.T, 0).astype(np.float32)
    # What the polynomial left of the lamps shows in the plain surface around.
    smooth = blur(surface, 1)
    plain = mask & ~dilated(np.abs(smooth) > 3 * robust_spread(smooth[mask]) + 0.01)
    sigma = max(min(mask.shape) / 14, 6)
    return (surface - blur(surface * plain, sigma) / (blur(plain.astype(np.float32), sigma) + 0.02)) * mask


def find_marks(surface: np.ndarray, mask: np.ndarray) -> list[Mark]:
    """Return the marks in the logarithm of a surface image from which the lamps were removed."""
    smooth = [blur_within(surface, mask, sigma) for sigma in SCALES_PX]
    scores = np.array([image / max(robust_spread(image[mask]), LEAST_CONTRAST / LEAST_SNR) for image in smooth])
    strength = np.abs(scores).max(axis=0) * mask
    peaks = np.argwhere((strength > LEAST_SNR) & (strength == cv2.dilate(strength, np.ones((3, 3), np.uint8))))
    slope = np.hypot(*np.gradient(smooth[0]))
    taken, marks = np.zeros_like(mask), []
    for y, x in sorted(peaks.tolist(), key=lambda peak: -strength[*peak]):
        if taken[y, x]:
            continue
        window, region, contrast = half_maximum(smooth[0], mask, x, y)
        fresh = not (region & taken[window]).any()
        taken[window] |= dilated(region)
        sharp = slope[window][region & ~eroded(region)].mean() > LEAST_SHARPNESS * abs(contrast)
        if fresh and sharp and region.sum() >= 4 and abs(contrast) > LEAST_CONTRAST:
            marks.append(Mark(window, region, float(np.expm1(contrast)), float(strength[y, x])))
    return marks


def half_maximum(
    image: np.ndarray, mask: np.ndarray, x: int, y: int, reach: float = 16
) -> tuple[Window, np.ndarray, float]:
    """Return the connected region round a point where `image` is past half of that region's own level, and the level."""
    level, sign = abs(float(image[y, x])), np.sign(image[y, x]) or 1
    for _ in range(3):
        while True:
            window = around(x, y, reach, reach, image.shape)
            values, point = sign * image[window], (y - window[0].start, x - window[1].start)
            labels = cv2.connectedComponents(((values >= min(level / 2, values[point])) & mask[window]).view(np.uint8))[
                1
            ]
            region = labels == labels[point]
            if reach > max(image.shape) or not _is_cut(region, window, image.shape):
                break
            reach *= 2
        level = float(np.percentile(values[region], 85))
    return window, region, float(sign * level)


def _is_cut(region: np.ndarray, window: Window, shape: tuple[int, ...]) -> bool:
    """Say whether `region` comes near a side of its window that is not a side of the image."""
    rims = (region[:3], region[-3:], region[:, :3], region[:, -3:])
    inner = (window[0].start > 0, window[0].stop < shape[0], window[1].start > 0, window[1].stop < shape[1])
    return any(rim.any() for rim, is_inner in zip(rims, inner, strict=True) if is_inner)
