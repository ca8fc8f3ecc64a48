"""Where to look: a filter for each size and depth of flaw, matched to the noise that this recording really has."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from heatlens.decay.survey import robust_spread, thinned
from heatlens.detect.contrast import Contrast
from heatlens.detect.images import Window, around, within
from heatlens.physics.flaw import Disc, Kind, disc_spectra
from heatlens.recording.tiles import stacked

CENTRE, SURROUND = 0.9, 2.7  # the band that each level of the pyramid is searched in, in its own pixels
WHITE_GAIN = 0.268  # what that band keeps of white noise
BAND_WAVENUMBER = 0.8  # where that band peaks, in radians a pixel
DEPTHS = 7
LEFTOVER = 0.05  # of a known flaw's contrast: what its imperfect model may leave behind
NOISE_FLOOR = 1e-4  # of the contrast; no model of a sound plate is better than this
MARGIN = 1.2  # above the highest score that noise is likely to reach anywhere in the frame
LUMPY_MARGIN = 0.8  # more where the noise is not the camera's, but the material's or the room's: it has longer tails
PATTERN_MARGIN = 1.3  # more where the camera's own fixed pattern could not be taken out, for the same reason
FEW_PIXELS = 250  # a level with no more than this gets 1 more again, since its noise is poorly known
COOL_MARGIN = 2.0  # flaws that look cooler are rare, and every warm one has a cool-looking ring


@dataclass(frozen=True, eq=False)
class Level:
    """One size of flaw.

    Attributes
    ----------
    step
        The width of this level's pixel, in the frame's.
    covariance
        Between the bins, of the noise at this size, as if it were white noise in well-lit pixels.
    curves
        (flaws, bins): what gaps of this size show at a few depths, then sinks.
    filters
        The best one for each curve.
    roughness
        For each curve, how much more its filter's output varies than `covariance` says.
    score
        The best filter's output: above zero for a gap, below for a sink.
    threshold
        The score that noise does not reach.
    """

    step: int
    covariance: np.ndarray
    curves: np.ndarray
    filters: np.ndarray
    roughness: np.ndarray
    score: np.ndarray
    threshold: float


@dataclass(frozen=True)
class Candidate:
    """A place that stands out at one level."""

    x: int
    y: int
    level: Level
    score: float

    @property
    def threshold(self) -> float:
        return self.level.threshold + COOL_MARGIN * (self.score < 0)

    @property
    def kind(self) -> Kind:
        return "gap" if self.score > 0 else "sink"

    def means(self, images: np.ndarray, contrast: Contrast) -> np.ndarray:
        """Return the mean of each image over the place itself, and over its surround."""
        window, bells = self._weights(contrast)
        # Going row by row spares a copy of the window.
        return (bells.transpose(1, 0, 2) @ images[:, *window].transpose(1, 2, 0)).sum(axis=0)

    def score_in(self, means: np.ndarray, explained: np.ndarray, contrast: Contrast) -> float:
        """Return the size of the score of its `means`, allowing for what nearby flaws and marks may have left."""
        step = self.level.step
        own, surround = means * (step / WHITE_GAIN)
        band, rows = own - surround, slice(DEPTHS) if self.kind == "gap" else slice(DEPTHS, None)
        curves, roughness = self.level.curves[rows], self.level.roughness[rows]
        if (self.level.filters[rows] @ band / roughness).max() < 0.9 * self.threshold:
            return 0.0

        window, bells = self._weights(contrast)
        sparse = np.s_[:, :: max(step // 2, 1), :: max(step // 2, 1)]  # doubt is smooth, unlike noise
        doubt = LEFTOVER * np.abs(explained[:, *window][sparse]) + contrast.doubt[:, *window][sparse]
        doubt = doubt.reshape(len(doubt), -1) @ bells[sparse].max(axis=0).ravel()
        doubt *= max(step // 2, 1) ** 2 * step / WHITE_GAIN
        alike = np.minimum.outer(contrast.ages, contrast.ages) / np.maximum.outer(contrast.ages, contrast.ages)
        filters = matched(contrast.blinded(self.level.covariance) + np.outer(doubt, doubt) * alike, curves)
        best = (filters @ band / roughness).argmax()
        score, curve = filters[best] @ band, contrast.telling(curves[best])
        height = np.abs(curve).max() * score / (filters[best] @ curves[best]) * WHITE_GAIN / step
        # Beside every flaw lies a ring of the other sign in the band, which is not there in the contrast itself.
        is_itself = filters[best] @ own > 0.4 * score and curve @ contrast.telling(band) > 0
        is_itself |= self.kind == "gap" and not contrast.levelled  # there the contrast itself has no sure zero
        return float(score / roughness[best]) if is_itself and height > contrast.faintest / 8 else 0.0

    def _weights(self, contrast: Contrast) -> tuple[Window, np.ndarray]:
        bells = _bells(self.level.step)
        reach = bells.shape[1] // 2
        whole = slice(self.y - reach, self.y + reach + 1), slice(self.x - reach, self.x + reach + 1)
        window = around(self.x, self.y, reach, reach, contrast.mask.shape)
        bells = bells[:, *within(window, whole)] * contrast.mask[window]
        bells /= bells.sum(axis=(1, 2), keepdims=True)
        bells *= contrast.lighting[window]
        return window, bells


def trial_depths(contrast: Contrast, count: int) -> np.ndarray:
    """Return depths from the shallowest that the reference image leaves to be found to the deepest that can show."""
    deepest = min(0.85 * contrast.slab.thickness, 1.8 * np.sqrt(contrast.ages[-1]))
    return np.geomspace(min(np.sqrt(2 * contrast.earliest), deepest / 4), deepest, count)


def disc_curves(
    contrast: Contrast, steps: list[int], radius: float, flaws: Sequence[tuple[Kind, float, float]]
) -> np.ndarray:
    """Return what the bands of these levels show above round flaws, each a kind, a depth and a strength.

    The result is (levels, flaws, bins), scaled as `Level.covariance` is.
    """
    k = np.geomspace(0.03 / max(steps), min(3.5 / min(steps), 12 / radius), 48)
    bands = [
        step
        / WHITE_GAIN
        * (np.exp(-((k * _width(CENTRE, step)) ** 2) / 2) - np.exp(-((k * _width(SURROUND, step)) ** 2) / 2))
        for step in steps
    ]
    weights = np.array(bands)[:, None] * disc_spectra(k * radius) * radius**2 * k * np.gradient(k)
    mean = np.sqrt(contrast.spreading.x * contrast.spreading.y)
    responses = [contrast.response(Disc(*flaw, mean / radius**2), mean * k**2) for flaw in flaws]
    return np.einsum("dnbk,lnk->ldb", responses, weights)


def search(images: np.ndarray, contrast: Contrast, sound: np.ndarray, glare: Sequence[np.ndarray] = ()) -> list[Level]:
    """Score every place at every size, learning the noise from the `sound` pixels.

    `glare` is courses in time that are known to be no flaw's. The filters are made blind to them.
    """
    images = images * contrast.lighting
    cover: np.ndarray = contrast.mask.astype(np.float32)
    plain: np.ndarray = sound.astype(np.float32)
    levels: list[Level] = []
    noise = None
    while not levels or min(cover.shape) >= 8:
        step = 2 ** len(levels)
        near, band = _bell(cover, CENTRE), _band(images, cover)
        usable = (_bell(plain, CENTRE) > 0.8 * near) & (cover > 0.5)
        usable = usable if levels or usable.sum() > 0.3 * cover.sum() else cover > 0.5
        samples = band[:, thinned(np.flatnonzero(usable), 4000)] * (step / WHITE_GAIN)
        noise = _covariance(samples, usable.sum() / 8, noise) + np.eye(len(band)) * (NOISE_FLOOR * step) ** 2
        covariance = noise + sum(np.outer(curve, curve) for curve in glare) * (3 * step / WHITE_GAIN) ** 2

        curves = _curves(contrast, step)
        filters = matched(contrast.blinded(covariance), curves)
        roughness = np.array([max(robust_spread(row), 1.0) for row in filters @ samples])
        scores = (filters / roughness[:, None] * (step / WHITE_GAIN)).astype(np.float32) @ band
        warm, cool = scores[:DEPTHS].max(axis=0, initial=0), scores[DEPTHS:].max(axis=0, initial=0)
        score = np.where(warm >= cool, warm, -cool).reshape(cover.shape)
        even = matched(contrast.blinded(levels[0].covariance if levels else covariance), curves)
        lumpy = np.median(np.sum(even * curves, axis=1) * roughness / np.sum(filters * curves, axis=1))
        threshold = np.sqrt(2 * np.log(max(cover.sum(), 2000.0))) + MARGIN + np.clip(lumpy - 1.5, 0, LUMPY_MARGIN)
        threshold += PATTERN_MARGIN * (not contrast.levelled) + min(FEW_PIXELS / (usable.sum() + 1), 4)
        levels.append(Level(step, covariance, curves, filters, roughness, score, float(threshold)))
        cover, plain = cv2.pyrDown(cover), cv2.pyrDown(plain)
        images = np.array([cv2.pyrDown(image) for image in images])
    return levels


def candidates(levels: list[Level], contrast: Contrast) -> list[Candidate]:
    """Return the peaks that pass their level's threshold, strongest first."""
    found, mask = [], contrast.mask
    for level in levels:
        strength = np.where(level.score > 0, level.score, -level.score - COOL_MARGIN)
        peaks = (strength > level.threshold) & (strength == cv2.dilate(strength, np.ones((3, 3), np.uint8)))
        for y, x in np.argwhere(peaks).tolist():
            if mask[y * level.step, x * level.step]:
                found.append(Candidate(x * level.step, y * level.step, level, float(level.score[y, x])))
    return sorted(found, key=lambda candidate: -max(candidate.score, -0.7 * candidate.score))


def matched(covariance: np.ndarray, curves: np.ndarray) -> np.ndarray:
    """Return the best filter for each curve, scaled to give the noise a standard deviation of 1."""
    filters = np.linalg.solve(covariance, curves.T).T
    return filters / np.sqrt(np.sum(filters * curves, axis=1, keepdims=True) + 1e-300)


def _covariance(samples: np.ndarray, independent: float, finer: np.ndarray | None) -> np.ndarray:
    """Return the covariance of the bulk of the samples, leaning on the finer level's where they are few."""
    bins, count = samples.shape
    if finer is not None and count < 2 * bins:
        return finer
    samples = samples.astype(float)
    covariance = np.diag([robust_spread(row) ** 2 for row in samples]) if finer is None else finer
    trust = 1.0 if finer is None else independent / (independent + 2 * bins)
    for _ in range(3):
        distance = np.sum(samples * (np.linalg.inv(covariance + NOISE_FLOOR**2 * np.eye(bins)) @ samples), axis=0)
        typical = np.median(distance)
        kept = samples[:, distance <= typical + abs(typical) * 3.5 * np.sqrt(2 / bins)]
        own = kept @ kept.T / kept.shape[1]
        covariance = trust * own + (1 - trust) * (own if finer is None else finer)
    return covariance


def _curves(contrast: Contrast, step: int) -> np.ndarray:
    depths = trial_depths(contrast, DEPTHS)
    gaps: list[tuple[Kind, float, float]] = [("gap", depth, 1.0) for depth in depths]
    return disc_curves(contrast, [step], 1.5 * step, [*gaps, *(("sink", depth, 1.0) for depth in depths[::2])])[0]


def _band(images: np.ndarray, cover: np.ndarray) -> np.ndarray:
    """Return centre less surround, over the covered pixels alone, as (bins, pixels)."""
    near = _bell(cover, CENTRE)
    # At an edge fewer pixels are averaged. Noise is larger by about as much, so the band is scaled down to match.
    inside = (cover > 0.5).astype(np.float32)
    share = inside * near / (_bell(cover, SURROUND) + 1e-6)
    band = stacked(
        lambda index: _bell(images[index], CENTRE) * inside - _bell(images[index], SURROUND) * share,
        len(images),
        cover.shape,
    )
    return band.reshape(len(band), -1)


def _bell(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (2 * int(2.5 * sigma + 0.5) + 1,) * 2, sigma, borderType=cv2.BORDER_CONSTANT)


@cache
def _bells(step: int) -> np.ndarray:
    """Return a level's centre and surround in the frame's pixels."""
    squares = np.arange(-int(2.5 * SURROUND * step), int(2.5 * SURROUND * step) + 1) ** 2
    sides = [np.exp(-squares / (2 * _width(sigma, step) ** 2)) for sigma in (CENTRE, SURROUND)]
    return np.array([np.outer(side, side) for side in sides], np.float32)


def _width(sigma: float, step: int) -> float:
    """Return a level's blur in the frame's pixels, with that of the halvings that led to it."""
    return float(np.sqrt((sigma * step) ** 2 + (step**2 - 1) / 3))
