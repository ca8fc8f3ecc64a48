"""How the surface's own pattern spreads in the plane, which is all that changes on a sound plate."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from heatlens.detect.images import from_waves, to_waves, wavenumbers
from heatlens.detect.setup import Setup
from heatlens.detect.wall import Diffusivity
from heatlens.physics.flaw import Sampling, Slab
from heatlens.recording.tiles import stacked

Transfer = Callable[[int, np.ndarray], np.ndarray]
"""Given a bin and rates κ, the share of each wave of the reference image that is left in that bin."""

LAMINATES = (0.25, 1.5)  # mm²/s; carbon fibre lies here, and alone conducts far better in the plane than across it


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


def guess_spreading(setup: Setup, diffusivity: Diffusivity | None, duration: float) -> Spreading:
    """Return the in-plane diffusivities to expect before the texture has been looked at."""
    if not (diffusivity and setup.pixel_mm):
        return Spreading(8 / duration, 8 / duration, 1.5)
    if named := setup.known_material():
        ratio, doubt = named.in_plane[0] / named.diffusivity, 0.7 if named.name == "cfrp" else 0.3
    else:
        ratio, doubt = (3.0, 1.0) if LAMINATES[0] < diffusivity.value < LAMINATES[1] else (1.1, 0.4)
    rate = ratio * diffusivity.value / setup.pixel_mm**2
    return Spreading(rate, rate, doubt)


def transfer_in(slab: Slab, sampling: Sampling, age: float) -> Transfer:
    """Return the transfer from the first bin to the others up to this `age`, where heat is still coming in."""
    nodes = np.sinh(np.linspace(0, 12, 240)) / age / 10
    left = slab.response(sampling, nodes).real
    shares = left / left[0] / (left[:, :1] / left[0, 0])
    return lambda index, rates: np.interp(rates, nodes, shares[index]).astype(rates.dtype)


def spread(reference: np.ndarray, mask: np.ndarray, spreading: Spreading, transfer: Transfer, bins: int) -> np.ndarray:
    """Return the pattern that a sound part with this `reference` image shows in each bin."""
    shape, whole = reference.shape, mask.all()
    amplitudes = to_waves(reference[None] if whole else np.stack([reference * mask, mask.astype(np.float32)]))
    rates = spreading.rates(shape).astype(np.float32)

    def pattern(index: int) -> np.ndarray:
        down, across = (np.count_nonzero(transfer(index, edge) > 1e-4) for edge in (rates[:, 0], rates[0]))
        images = from_waves(amplitudes[:, :down, :across] * transfer(index, rates[:down, :across]), shape)
        return images[0] if whole else np.where(mask, images[0] / np.maximum(images[1], 0.01), 1)

    return stacked(pattern, bins, shape)


def blurring(shape: tuple[int, ...], variance: float, counts: tuple[int, int] | None = None) -> np.ndarray:
    """Return the share of each cosine wave that a Gaussian blur leaves."""
    return np.exp(-Spreading(variance / 2, variance / 2, 0).rates(shape, counts)).astype(np.float32)
