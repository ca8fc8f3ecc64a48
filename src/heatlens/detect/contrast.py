"""What is left of a recording once everything that a sound plate would do is divided out."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np
from scipy.special import erfc

from heatlens.decay import Decay
from heatlens.decay.bad_pixels import dilated, fill
from heatlens.decay.survey import robust_spread, thinned
from heatlens.detect.images import Window, blur, blur_within, bounds, coarse_shape, resized
from heatlens.detect.marks import Mark, find_marks, without_lamps
from heatlens.detect.setup import Setup
from heatlens.detect.spreading import Spreading, Transfer, fit_spreading, spread
from heatlens.detect.wall import Diffusivity, choose_diffusivity, fit_slab
from heatlens.physics.flaw import Disc, Sampling, Slab

FAINTEST = 0.001  # or about 0.25 % at the flaw itself; no real material is more even than that
TRANSLUCENT = 0.05  # a late gain in the sound curve; a mistimed flash accounts for less
EDGE_LEFTOVER = 0.3  # of the lamps' change over the distance that heat has spread, beside a curved edge
STRAIGHT_LEFTOVER = 0.02  # likewise beside a straight one, where most of the error is taken out as a stripe
MARK_LEFTOVER = 0.05  # of the change in a mark as it spreads: what the prediction may get wrong
LATEST_REFERENCE = 0.04  # of the recording's length; by then shallow flaws are in the picture too


@dataclass(frozen=True, eq=False)
class Contrast:
    """Each bin's rise over that of a sound plate with the same surface, less 1. Images cover `window` of the frame.

    Attributes
    ----------
    images
        (bins, rows, columns).
    doubt
        How far each value may be off because of the marks near it.
    mask
        The inspected pixels.
    reference
        The picture of the surface, about 1.
    lighting
        How well each pixel was heated, from 0 to 1. Noise in `images` is inversely proportional to it.
    surface
        The logarithm of the reference image, less the lamps.
    ages
        Of the bins.
    sound_curve
        The rise of the usual sound pixel in each bin.
    slab, spreading
        The sound plate.
    wall
        Its thickness over √α, where that was seen or can be worked out.
    response
        Given a flaw and rates κ: what it adds to `images`, as `Slab.contrast` lays it out.
    earliest
        The age of the reference image. What shows before that counts as surface.
    scale_doubt
        How far the size of the contrast may be off, as a share of it.
    depth_doubt
        Likewise for depths, beyond what the fit and the diffusivity add; infinite where there can be none.
    faintest
        The least contrast, in a band of the search, that is called a flaw.
    levelled
        Whether the camera's offset was taken out of each pixel.
    periodic
        Whether the two bins are the parts of a wave. The first then holds the surface too, and only helps with depth.
    """

    window: Window
    images: np.ndarray
    doubt: np.ndarray
    mask: np.ndarray
    reference: np.ndarray
    lighting: np.ndarray
    surface: np.ndarray
    marks: list[Mark]
    ages: np.ndarray
    sound_curve: np.ndarray
    slab: Slab
    wall: float | None
    spreading: Spreading
    response: Callable[[Disc, np.ndarray], np.ndarray]
    earliest: float
    scale_doubt: float
    diffusivity: Diffusivity | None
    depth_doubt: float
    faintest: float = FAINTEST
    levelled: bool = True
    periodic: bool = False
    warnings: tuple[str, ...] = ()

    def telling(self, curves: np.ndarray) -> np.ndarray:
        """Return the bins, along the last axis, that can tell a flaw from a mark."""
        return curves[..., 1:] if self.periodic else curves

    def blinded(self, covariance: np.ndarray) -> np.ndarray:
        """Return the bins' covariance, with no trust in a bin that cannot tell a flaw from a mark."""
        return np.diag([1e6, covariance[1, 1]]) if self.periodic else covariance


def guess_spreading(setup: Setup, timed: bool, duration: float) -> Spreading:
    """Return the in-plane diffusivities to expect before the texture has been looked at."""
    named = setup.known_material()
    if timed and setup.pixel_mm and named:
        return Spreading(named.in_plane[0] / setup.pixel_mm**2, named.in_plane[1] / setup.pixel_mm**2, 0.7)
    if timed and setup.pixel_mm and setup.diffusivity:
        return Spreading(*[1.5 * setup.diffusivity / setup.pixel_mm**2] * 2, doubt=1.0)
    return Spreading(8 / duration, 8 / duration, 1.5)


def divide_out(decay: Decay, inspected: np.ndarray, setup: Setup, timed: bool, *, uniform: bool = True) -> Contrast:
    """Predict each bin from an early picture of the surface, and divide the prediction out.

    `timed` says that ages are in seconds, and `uniform` that the part has one thickness.
    """
    timeline, window = decay.timeline, bounds(inspected)
    mask = np.ascontiguousarray(inspected[window])
    first = _settled_bin(decay, window, mask)
    rise, ages = decay.rise[first:, *window].copy(), decay.ages[first:]
    fill(rise, ~mask)
    levels = np.maximum(
        np.median(thinned(rise.reshape(len(rise), -1)[:, mask.ravel()]), axis=1), 1e-6 * np.abs(rise[0]).max()
    )
    rise /= levels[:, None, None]
    sampling = Sampling.of_pulse([timeline.ages[frames] for frames in decay.bins[first:]], timeline.heating.duration)
    slab, wall_shows = fit_slab(levels, sampling, ages)
    buried = _buried_light(levels / slab.response(sampling), ages)

    reference = np.maximum(rise[0], 0.02)
    surface = without_lamps(np.log(reference), mask)
    noise = timeline.survey.noise / levels[0] / np.sqrt(decay.counts[first])
    lighting = np.clip(blur_within(reference, mask, 3), 0.05, 1) * mask
    marks = find_marks(surface, mask, noise, lighting)

    transfer = _transfer(ages, timeline.heating.duration)
    usable = mask & ~_near_marks(marks, mask.shape) if buried.any() else mask
    guess = guess_spreading(setup, timed, ages[-1])
    spreading, fixed = fit_spreading(rise, usable, transfer, noise, guess)
    patterns = spread(reference, mask, spreading, transfer, len(rise))
    emissivity = np.exp(_fixed_shares(rise, patterns, marks, fixed) * surface)
    if np.ptp(emissivity) > 0.002:
        patterns = emissivity * spread(reference / emissivity, mask, spreading, transfer, len(rise))
    images = rise / np.maximum(patterns, 0.01)
    gains = np.maximum(np.median(thinned(images.reshape(len(rise), -1)[:, mask.ravel()]), axis=1), 0.01)
    images = (images[1:] / gains[1:, None, None] - 1) * mask

    wall = slab.thickness if wall_shows and timeline.has_cold and uniform else None
    diffusivity, warnings = choose_diffusivity(setup, wall) if timed else (None, ())
    if diffusivity and setup.thickness_mm and wall is None:
        wall = float(setup.thickness_mm / np.sqrt(diffusivity.value))
        slab = replace(slab, thickness=wall)
    relative = Sampling(sampling.s, sampling.weights / slab.response(sampling)[:, None])
    return Contrast(
        window=window,
        images=images,
        doubt=_mark_doubt(marks, reference, patterns, buried)
        + edge_doubt(reference, surface, mask, spreading, ages[1:]),
        mask=mask,
        reference=reference,
        lighting=lighting,
        surface=surface,
        marks=marks,
        ages=ages[1:],
        sound_curve=(levels * gains)[1:],
        slab=slab,
        wall=wall,
        spreading=spreading,
        response=partial(_response, slab, relative, transfer),
        earliest=float(ages[0]),
        scale_doubt=0.04 + 0.5 * buried[-1] if timeline.has_cold else 1.3 if timeline.rescaled else 0.2,
        depth_doubt=0.02 + 0.3 * buried[-1] if timeline.has_cold else np.inf if timeline.rescaled else 0.08,
        faintest=FAINTEST / 3 if timeline.heating.kind == "step" else FAINTEST,  # fresh heat dilutes all contrast
        levelled=timeline.has_cold,
        diffusivity=diffusivity,
        warnings=warnings,
    )


def _settled_bin(decay: Decay, window: Window, mask: np.ndarray) -> int:
    """Return the first bin whose picture has stopped changing: before it come afterglow, reflections and stray light."""
    count = min(int(np.searchsorted(decay.ages, LATEST_REFERENCE * decay.ages[-1])) + 2, len(decay.bins) // 2)
    if count < 3:
        return 0
    grid = coarse_shape(mask.shape, 600)
    inside = resized(mask, grid) > 0.99
    if inside.sum() < 20:
        return 0
    cells = np.log(np.maximum([resized(image[window], grid)[inside] for image in decay.rise[:count]], 1e-9))
    change = np.array([robust_spread(step) + 0.3 * step.std() for step in np.diff(cells, axis=0)])
    return int(np.argmax(change < 1.5 * change.min() + 3e-4))


def _transfer(ages: np.ndarray, duration: float) -> Transfer:
    def left(age: float, rates: np.ndarray) -> np.ndarray:
        rates = rates.astype(float) + 1e-9 / ages[-1]
        return erfc(np.sqrt(rates * max(age - duration, 0))) - erfc(np.sqrt(rates * age)) + 1e-300

    def after_pulse(index: int, rates: np.ndarray) -> np.ndarray:
        nodes = np.sinh(np.linspace(0, 10, 200)) / ages[-1] / 10
        shares = left(ages[index], nodes) / left(ages[0], nodes)
        return np.interp(rates, nodes, shares / shares[0]).astype(rates.dtype)

    def after_flash(index: int, rates: np.ndarray) -> np.ndarray:
        return np.exp(rates * float(ages[0] - ages[index]))

    return after_pulse if ages[0] < duration else after_flash


def _fixed_shares(rise: np.ndarray, patterns: np.ndarray, marks: list[Mark], usual: float) -> np.ndarray:
    """Return the share of the surface's pattern that is emissivity, which keeps its sharp edges while heat spreads."""
    shares = np.full(rise.shape[1:], usual if usual > 0.02 else 0, np.float32)
    for mark in marks:
        late, pattern = rise[len(rise) // 2 :, *mark.window], patterns[len(rise) // 2 :, *mark.window]
        near = dilated(mark.mask, 2)
        kept, lost = (
            np.array([image - blur(image, 1.0) for image in np.log(np.maximum(top, 0.01) / np.maximum(pattern, 0.01))])[
                :, near
            ]
            for top in (late, rise[0][mark.window])
        )
        share = float(np.sum(kept * lost) / (np.sum(lost * lost) + 1e-12))
        if abs(share - usual) > 0.03 and np.sum((share * lost) ** 2) > 0.1 * np.sum(kept * kept):
            shares[mark.window][near] = np.clip(share, -3, 3)
    return shares


def _buried_light(excess: np.ndarray, ages: np.ndarray) -> np.ndarray:
    """Return how much the surface has gained in each bin from light that was absorbed below it; 0 if it is opaque."""
    gain = np.maximum.accumulate(np.where(ages < 0.3 * ages[-1], excess / excess[0] - 1, 0))
    return gain if gain[-1] > TRANSLUCENT else np.zeros_like(gain)


def _near_marks(marks: list[Mark], shape: tuple[int, ...]) -> np.ndarray:
    near = np.zeros(shape, bool)
    for mark in marks:
        near[mark.window] |= dilated(mark.mask, 6)
    return near


def _mark_doubt(marks: list[Mark], reference: np.ndarray, patterns: np.ndarray, buried: np.ndarray) -> np.ndarray:
    doubt = np.zeros((len(patterns) - 1, *reference.shape), np.float32)
    for mark in marks:
        change = np.abs(patterns[1:, *mark.window] / reference[mark.window] - 1)
        # Paint keeps the light out of a translucent part, so it misses what comes up from below.
        within = MARK_LEFTOVER * (change + 0.1 * abs(mark.contrast)) + 0.3 * buried[1:, None, None]
        doubt[:, *mark.window] += within * dilated(mark.mask, 2)
    return doubt


def edge_doubt(
    reference: np.ndarray, surface: np.ndarray, mask: np.ndarray, spreading: Spreading, ages: np.ndarray
) -> np.ndarray:
    """Return how far the prediction may be off near an edge, beyond which heat may come, go or be turned back."""
    frame = np.minimum.outer(*(np.minimum(np.arange(size), np.arange(size)[::-1]) for size in mask.shape))
    edges = [(STRAIGHT_LEFTOVER, (frame**2).astype(np.float32))]
    if not mask.all():
        edges.append((EDGE_LEFTOVER, cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 3) ** 2))
    slope = np.hypot(*np.gradient(blur(np.log(reference) - surface, 2)))
    texture, doubt = robust_spread(surface[mask]), np.zeros((len(ages), *mask.shape), np.float32)
    for image, age in zip(doubt, ages, strict=True):
        reach = float(np.sqrt(2 * max(spreading.x, spreading.y) * age)) + 1
        for share, squares in edges:
            near = squares < 9 * reach**2
            image[near] += share * np.exp(-squares[near] / (2 * reach**2)) * (slope[near] * reach + texture / reach)
    return doubt


def _response(slab: Slab, sampling: Sampling, transfer: Transfer, flaw: Disc, rates: np.ndarray) -> np.ndarray:
    """Return a flaw's contrast in each bin, less the part of it that the reference image already held."""
    contrast = slab.contrast(sampling, flaw, rates)
    if np.abs(contrast[:, 0, 0]).max() < 1e-4:
        return contrast[:, 1:]
    return contrast[:, 1:] - contrast[:, :1] * np.array(
        [transfer(index, rates) for index in range(1, contrast.shape[1])]
    )
