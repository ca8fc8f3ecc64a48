"""Maps that know no physics: principal components, and the higher moments of each pixel's cooling."""

from dataclasses import dataclass

import numpy as np

from heatlens.decay import Decay
from heatlens.decay.survey import thinned
from heatlens.errors import InputError
from heatlens.maps.cooling import Cooling, Source, ages_of, cooling_of

EXACT_FRAMES = 256  # up to this many frames, nothing is left out of the decomposition
SMOOTH_CURVES = 12
SAMPLED_CURVES = 2  # beyond the components asked for


@dataclass(frozen=True, eq=False)
class Components:
    """Principal component thermography: the singular vectors of the cooling curves, each standardised over time.

    Attributes
    ----------
    images
        (components, rows, columns), each of unit norm, strongest first.
    curves
        (components, frames), each of unit norm and positive where it is largest.
    explained
        The share of the variance in each.
    times
        Of the frames, from the start of the heating.
    """

    images: np.ndarray
    curves: np.ndarray
    explained: np.ndarray
    times: np.ndarray


@dataclass(frozen=True, eq=False)
class Moments:
    """The skewness and the kurtosis (3 for a normal distribution) of each pixel's cooling, as (rows, columns)."""

    skewness: np.ndarray
    kurtosis: np.ndarray


def pct(source: Source, components: int = 8) -> Components:
    """Return the leading principal components.

    A long recording is read once, onto a few dozen curves that hold all but its noise. Components that stand above the
    noise are those of the full decomposition.
    """
    with cooling_of(source) as cooling:
        times = ages_of(cooling)
        if not 1 <= components < len(times):
            raise InputError(f"components must be from 1 to {len(times) - 1} here, not {components}")
        basis = _curve_basis(cooling, components, isinstance(source, Decay))
        sums = cooling.sums(basis, "Finding components", powers=2)
    shape, sums = sums.shape[1:], sums.reshape(len(sums), -1)
    sums[:, ~np.isfinite(sums[-1])] = 0
    scores, variance = sums[1:-1], sums[-1] - sums[0] ** 2
    scores *= (variance > 1e-6 * sums[-1]) / np.sqrt(np.maximum(variance, 1e-30))
    # The first component is so much the largest that it would drown the rest in float32, so it is split off.
    mean = scores.mean(axis=1, dtype=float)
    scores -= mean.astype(np.float32)[:, None]
    powers, vectors = np.linalg.eigh(scores @ scores.T + scores.shape[1] * np.outer(mean, mean))
    powers, vectors = np.maximum(powers[::-1][:components], 1e-30), vectors[:, ::-1][:, :components].T
    curves = vectors @ basis[1:]
    signs = np.sign(curves[np.arange(components), np.abs(curves).argmax(axis=1)])[:, None]
    vectors = vectors * signs / np.sqrt(powers)[:, None]
    images = vectors.astype(np.float32) @ scores + (vectors @ mean).astype(np.float32)[:, None]
    return Components(images.reshape(-1, *shape), curves * signs, powers / scores.shape[1], times)


def moments(source: Source) -> Moments:
    """Return the skewness and kurtosis of each pixel's cooling."""
    with cooling_of(source) as cooling:
        count = len(cooling.frames)
        mean, second, third, fourth = (
            cooling.sums(np.ones((1, count)), "Taking moments", powers=4).astype(float) / count
        )
    square = mean * mean
    variance = np.maximum(second - square, 1e-6 * second + 1e-30)
    skewness = (third - mean * (3 * second - 2 * square)) / (variance * np.sqrt(variance))
    kurtosis = (fourth - 4 * mean * third + square * (6 * second - 3 * square)) / variance**2
    return Moments(skewness.astype(np.float32), kurtosis.astype(np.float32))


def _curve_basis(cooling: Cooling, components: int, binned: bool) -> np.ndarray:
    """Return orthonormal curves as rows, the first of them constant."""
    log_times = np.log(ages_of(cooling))
    count = len(log_times)
    if count <= EXACT_FRAMES and not binned:
        return np.linalg.qr(np.column_stack([np.ones(count), np.eye(count)[:, :-1]]))[0].T
    seen = cooling.timeline.survey
    sample = thinned(seen.grid[cooling.frames][:, seen.lively], 300).astype(float)
    sample -= sample.mean(axis=0)
    sample /= sample.std(axis=0) + 1e-12
    sampled = sample @ np.linalg.eigh(sample.T @ sample)[1][:, ::-1][:, : components + SAMPLED_CURVES]
    place = 2 * (log_times - log_times[0]) / np.ptp(log_times) - 1
    smooth = np.polynomial.chebyshev.chebvander(place, max(SMOOTH_CURVES, components)) * np.exp(-log_times / 4)[:, None]
    return np.linalg.qr(np.column_stack([np.ones(count), sampled, smooth])[:, :count])[0].T
