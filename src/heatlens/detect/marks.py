"""Surface marks: whatever stands out from the lamps and the texture in a picture of the surface alone."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.polynomial.legendre import legvander

from heatlens.decay.bad_pixels import dilated, eroded
from heatlens.decay.survey import robust_spread
from heatlens.detect.images import Window, blur, blur_within, coarse_shape, half_maximum, resized, within

LAMP_DEGREE = 9  # of a polynomial that follows two or three lamps' hot spots, but not a mark
LEAST_SNR = 5.5  # a smooth texture reaches about 4.5 somewhere in a frame
LEAST_CONTRAST = 0.05  # fainter than this, nobody would call it a mark
SCALES_PX = (0.7, 1.5, 3.0)
LEAST_SHARPNESS = 0.12  # of a mark's contrast, gained in a pixel at its rim; what is left of a lamp is far softer


@dataclass(frozen=True, eq=False)
class Mark:
    """A patch of surface that takes up or gives off heat unlike the rest."""

    window: Window
    mask: np.ndarray
    contrast: float
    snr: float

    def touches(self, window: Window) -> bool:
        """Say whether any of its pixels lies in `window`."""
        rows, columns = (slice(max(part.start, 0), max(part.stop, 0)) for part in within(window, self.window))
        return bool(self.mask[rows, columns].any())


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


def find_marks(surface: np.ndarray, mask: np.ndarray, noise: float, lighting: np.ndarray) -> list[Mark]:
    """Return the marks in `without_lamps`. `noise` is that of one of its pixels where `lighting` is 1."""
    smooth, dimness = [blur_within(surface, mask, sigma) for sigma in SCALES_PX], np.maximum(lighting, 0.05) ** -2 - 1
    scores = []
    for image, sigma in zip(smooth, SCALES_PX, strict=True):
        usual = max(robust_spread(image[mask]), LEAST_CONTRAST / LEAST_SNR)
        scores.append(image / np.sqrt(usual**2 + float(noise**2 / (4 * np.pi * sigma**2)) * dimness))
    strength = np.abs(scores).max(axis=0) * mask
    peaks = np.argwhere((strength > LEAST_SNR) & (strength == cv2.dilate(strength, np.ones((3, 3), np.uint8))))
    slope = np.hypot(*np.gradient(smooth[0]))
    inner = eroded(np.pad(mask, 1))[1:-1, 1:-1]
    taken, marks = np.zeros_like(mask), []
    for y, x in sorted(peaks.tolist(), key=lambda peak: -strength[*peak]):
        if taken[y, x]:
            continue
        window, region, contrast = half_maximum(smooth[0], mask, x, y)
        fresh = not (region & taken[window]).any()
        taken[window] |= dilated(region)
        sharp = slope[window][region & ~eroded(region)].mean() > LEAST_SHARPNESS * abs(contrast)
        # The lamps' pattern is least well known at the edge.
        least = LEAST_CONTRAST * (2 if (region & ~inner[window]).any() else 1)
        if fresh and sharp and region.sum() >= 4 and abs(contrast) > least:
            marks.append(Mark(window, region, float(np.expm1(contrast)), float(strength[y, x])))
    return marks
