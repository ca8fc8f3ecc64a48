"""How the surface's own pattern spreads in the plane, which is all that changes on a sound plate."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from heatlens.decay.survey import robust_spread
from heatlens.detect.images import Window, blur, from_waves, resized, to_waves, wavenumbers
from heatlens.detect.setup import Setup

Transfer = Callable[[int, np.ndarray], np.ndarray]
"""Given a bin and rates κ, the share of each wave of the reference image that is left in that bin."""

FIT_SIDE_PX = 160  # a patch this wide holds texture enough to fit two numbers
FIT_BINS = 6
MOST_DOUBT = 0.4  # a fit less sure than this has followed noise
TEXTURE_PX = (0.8, 5.0)  # finer than this is noise and optics; coarser is lamps and flaws


@dataclass(frozen=True)
class Spreading:
    """In-plane diffusivities in pixels² per unit of time, and how far their logarithms may be off."""

    x: float
    y: float
    doubt: float

    @classmethod
    def from_logs(cls, logs: np.ndarray, doubt: float = 0.0) -> "Spreading":
        return cls(math.exp(logs[0]), math.exp(logs[1]), doubt)

    def rates(self, shape: tuple[int, ...], counts: tuple[int, int] | None = None) -> np.ndarray:
        """Return the rate κ at which each cosine wave of an image fades."""
        down, across = counts or shape
        return np.add.outer(self.y * wavenumbers(shape[0], down) ** 2, self.x * wavenumbers(shape[1], across) ** 2)


def guess_spreading(setup: Setup, timed: bool, duration: float) -> Spreading:
    """Return the in-plane diffusivities to expect before the texture has been looked at."""
    named = setup.known_material()
    if timed and setup.pixel_mm and named:
        return Spreading(named.in_plane[0] / setup.pixel_mm**2, named.in_plane[1] / setup.pixel_mm**2, 0.7)
    if timed and setup.pixel_mm and setup.diffusivity:
        return Spreading.from_logs(np.log([1.5 * setup.diffusivity / setup.pixel_mm**2] * 2), 1.0)
    return Spreading(8 / duration, 8 / duration, 1.5)


def spread(reference: np.ndarray, mask: np.ndarray, spreading: Spreading, transfer: Transfer, bins: int) -> np.ndarray:
    """Return the pattern that a sound part with this `reference` image shows in each bin."""
    shape, whole = reference.shape, mask.all()
    amplitudes = to_waves(reference[None] if whole else np.stack([reference * mask, mask.astype(np.float32)]))
    rates = spreading.rates(shape).astype(np.float32)
    patterns = np.empty((bins, *shape), np.float32)
    for index in range(bins):
        down, across = (np.count_nonzero(transfer(index, edge) > 1e-4) for edge in (rates[:, 0], rates[0]))
        images = from_waves(amplitudes[:, :down, :across] * transfer(index, rates[:down, :across]), shape)
        patterns[index] = images[0] if whole else np.where(mask, images[0] / np.maximum(images[1], 0.01), 1)
    return patterns


def fit_spreading(
    images: np.ndarray, mask: np.ndarray, transfer: Transfer, noise: float, guess: Spreading
) -> tuple[Spreading, float]:
    """Fit the fading of the first image's texture through the later ones.

    Parameters
    ----------
    images
        Each bin, from the reference on.
    noise
        In a pixel of the first image.

    Returns
    -------
    spreading
        `guess`, where the surface is too even to tell.
    fixed
        The share of the texture that does not spread, being emissivity and not heat.
    """
    window = most_textured(np.log(np.maximum(images[0], 0.02)), mask)
    chosen = np.unique(np.linspace(0, len(images) - 1, FIT_BINS + 1).round().astype(int))[1:]
    shape, inside = images[0][window].shape, blur(mask[window].astype(np.float32), 2) > 0.97
    band = texture_band(shape)
    first, *later = to_waves(np.log(np.maximum(images[:, *window][[0, *chosen]], 0.02))) * band
    texture, seen = from_waves(first, shape)[inside], from_waves(np.array(later), shape)[:, inside]
    if texture.size < 100 or np.std(texture) < 1.5 * noise * np.sqrt(np.mean(band**2)):
        return guess, 0.0

    # Marks count most: they lie on the surface for certain, while a weave goes on below it and fades in its own way.
    strength = np.sqrt(blur(from_waves(first, shape) ** 2, 2.5))[inside]
    emphasis = np.clip(strength / np.median(strength) / 3, 1 / 3, 3) ** 2

    def predicted(logs: np.ndarray) -> np.ndarray:
        rates = Spreading.from_logs(logs).rates(shape).astype(np.float32)
        return from_waves(first * np.array([transfer(index, rates) for index in chosen]), shape)[:, inside]

    def cost(left: np.ndarray) -> float:
        return float(np.log(np.abs(left) @ emphasis + 1e-9).sum())

    logs = min(
        (np.log([guess.x, guess.y]) + step for step in (0, -3, -1.5, 1.5, 3)), key=lambda at: cost(seen - predicted(at))
    )
    fixed = 0.0
    for _ in range(8):
        pattern = predicted(logs)
        left = seen - pattern - fixed * (texture - pattern)
        slopes = [(1 - fixed) * (predicted(logs + step) - pattern) / 0.05 for step in 0.05 * np.eye(2)]
        scales = np.array([[robust_spread(row) + 1e-6] for row in left], np.float32)
        trust = emphasis / np.hypot(np.hypot(scales, 0.03 * strength), left / 2.5)
        design = (np.stack([*slopes, texture - pattern]) * trust).reshape(3, -1)
        normal = (design @ design.T).astype(float) + np.eye(3)
        step = np.linalg.solve(normal, design @ (left * trust).ravel())
        logs, fixed = logs + np.clip(step[:2], -1, 1), float(np.clip(fixed + step[2], 0, 0.9))
        if np.abs(step).max() < 0.01:
            break
    weighted = design * np.tile(emphasis, len(chosen))
    inverse = np.linalg.inv(normal)
    doubt = 3 * np.sqrt(np.diag(inverse @ (weighted @ weighted.T) @ inverse)[:2].max())  # pixels are not independent
    # Noise in the first image looks like a texture that vanishes at once.
    if not (doubt < MOST_DOUBT and scales[0, 0] < 0.7 * robust_spread(seen[0])):
        return guess, 0.0
    return Spreading.from_logs(logs, max(float(doubt), 0.04)), fixed


def texture_band(shape: tuple[int, ...]) -> np.ndarray:
    """Return the share of each cosine wave that counts as texture."""
    return blurring(shape, TEXTURE_PX[0] ** 2) - blurring(shape, TEXTURE_PX[1] ** 2)


def blurring(shape: tuple[int, ...], variance: float, counts: tuple[int, int] | None = None) -> np.ndarray:
    """Return the share of each cosine wave that a Gaussian blur leaves."""
    return np.exp(-Spreading(variance / 2, variance / 2, 0).rates(shape, counts)).astype(np.float32)


def most_textured(image: np.ndarray, mask: np.ndarray) -> Window:
    """Return the patch that has most to tell about spreading."""
    rows, columns = image.shape
    height, width = min(rows, FIT_SIDE_PX), min(columns, FIT_SIDE_PX)
    strength = resized(np.abs(blur(image, 1) - blur(image, 3)) * mask, (max(rows // 16, 1), max(columns // 16, 1)))
    y, x = np.unravel_index(blur(strength, 3).argmax(), strength.shape)
    top, left = (
        np.clip(16 * y + 8 - height // 2, 0, rows - height),
        np.clip(16 * x + 8 - width // 2, 0, columns - width),
    )
    return slice(top, top + height), slice(left, left + width)
