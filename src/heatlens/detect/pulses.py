"""The contrast after a flash, a long pulse or a step: each bin over the early picture, spread."""

from dataclasses import replace
from functools import partial

import numpy as np

from heatlens.decay import Decay
from heatlens.decay.bad_pixels import dilated, fill
from heatlens.decay.survey import robust_spread, thinned
from heatlens.detect.coatings import fixed_shares
from heatlens.detect.contrast import FAINTEST, Contrast
from heatlens.detect.doubt import edge_doubt, mark_doubt
from heatlens.detect.images import Window, blur_within, bounds, coarse_shape, resized
from heatlens.detect.marks import Mark, find_marks, without_lamps
from heatlens.detect.setup import Setup
from heatlens.detect.spreading import Transfer, guess_spreading, spread, transfer_in
from heatlens.detect.texture import fit_spreading
from heatlens.detect.wall import choose_diffusivity, fit_slab
from heatlens.physics.flaw import Disc, Sampling, Slab

LATEST_REFERENCE = 0.04  # of the recording's length; by then shallow flaws are in the picture too
TRANSLUCENT = 0.05  # a late gain in the sound curve; a mistimed flash accounts for less


def divide_out(decay: Decay, inspected: np.ndarray, setup: Setup, timed: bool, *, uniform: bool = True) -> Contrast:
    """Predict each bin from an early picture of the surface, and divide the prediction out.

    `timed` says that ages are in seconds, and `uniform` that the part has one thickness.
    """
    timeline, window = decay.timeline, bounds(inspected)
    mask = np.ascontiguousarray(inspected[window])
    first = _settled_bin(decay, window, mask)
    rise, ages = decay.rise[first:, *window].copy(), decay.ages[first:]
    fill(rise, ~mask)
    sample = thinned(np.flatnonzero(mask))
    levels = np.maximum(np.median(rise.reshape(len(rise), -1)[:, sample], axis=1), 1e-6 * np.abs(rise[0]).max())
    rise /= levels[:, None, None]
    sampling = Sampling.of_pulse([timeline.ages[frames] for frames in decay.bins[first:]], timeline.heating.duration)
    slab, wall_shows = fit_slab(levels, sampling, ages)
    excess = levels / slab.response(sampling)
    buried = _buried_light(excess, ages)
    astray = float(np.ptp(np.log(np.maximum(excess, 1e-9 * excess.max()))))  # as glare or translucency makes it
    wall = slab.thickness if wall_shows and timeline.has_cold and uniform else None
    diffusivity, warnings = choose_diffusivity(setup, wall) if timed else (None, ())
    if diffusivity and setup.thickness_mm and wall is None:
        wall = float(setup.thickness_mm / np.sqrt(diffusivity.value))
        slab = replace(slab, thickness=wall)

    reference = np.maximum(rise[0], 0.02)
    surface = without_lamps(np.log(reference), mask)
    noise = timeline.survey.noise / levels[0] / np.sqrt(decay.counts[first])
    lighting = np.clip(blur_within(reference, mask, 3), 0.05, 1) * mask
    marks = find_marks(surface, mask, noise, lighting)

    lit = ages[0] < timeline.heating.duration
    transfer = transfer_in(slab, sampling, ages[-1]) if lit else partial(_fading, ages)
    usable = mask & ~_near_marks(marks, mask.shape) if buried.any() else mask
    guess = guess_spreading(setup, diffusivity, ages[-1])
    spreading, fixed = fit_spreading(rise, usable, transfer, guess)
    patterns = spread(reference, mask, spreading, transfer, len(rise))
    emissivity = np.exp(fixed_shares(rise, patterns, marks, fixed) * surface)
    if np.ptp(emissivity) > 0.002:
        patterns = emissivity * spread(reference / emissivity, mask, spreading, transfer, len(rise))
    images = np.divide(rise, np.maximum(patterns, 0.01), out=rise)
    gains = np.maximum(np.median(images.reshape(len(rise), -1)[:, sample], axis=1), 0.01)
    images = images[1:]
    images /= gains[1:, None, None]
    images -= 1
    images *= mask

    relative = Sampling(sampling.s, sampling.weights / slab.response(sampling)[:, None])
    return Contrast(
        window=window,
        images=images,
        doubt=mark_doubt(marks, reference, patterns, buried, spreading)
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
        transfer=transfer,
        response=partial(_response, slab, relative, transfer),
        earliest=float(ages[0]),
        scale_doubt=0.04 + 0.5 * buried[-1] if timeline.has_cold else 1.3 if timeline.rescaled else 0.2,
        depth_doubt=0.015 + 0.3 * min(astray, 0.7) if timeline.has_cold else np.inf if timeline.rescaled else 0.08,
        faintest=FAINTEST / 3 if timeline.heating.kind == "step" else FAINTEST,  # fresh heat dilutes all contrast
        opaque=not buried.any(),
        levelled=timeline.has_cold,
        diffusivity=diffusivity,
        warnings=warnings,
    )


def _settled_bin(decay: Decay, window: Window, mask: np.ndarray) -> int:
    """Return the first bin whose picture has stopped changing: before it come afterglow, glare and stray light."""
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


def _fading(ages: np.ndarray, index: int, rates: np.ndarray) -> np.ndarray:
    """The transfer once the heating is over."""
    return np.exp(rates * float(ages[0] - ages[index]))


def _buried_light(excess: np.ndarray, ages: np.ndarray) -> np.ndarray:
    """Return how much the surface has gained in each bin from light that was absorbed below it; 0 if it is opaque."""
    gain = np.maximum.accumulate(np.where(ages < 0.3 * ages[-1], excess / excess[0] - 1, 0))
    return gain if gain[-1] > TRANSLUCENT else np.zeros_like(gain)


def _near_marks(marks: list[Mark], shape: tuple[int, ...]) -> np.ndarray:
    near = np.zeros(shape, bool)
    for mark in marks:
        near[mark.window] |= dilated(mark.mask, 6)
    return near


def _response(slab: Slab, sampling: Sampling, transfer: Transfer, flaw: Disc, rates: np.ndarray) -> np.ndarray:
    """Return a flaw's contrast in each bin, less the part of it that the reference image already held."""
    contrast = slab.contrast(sampling, flaw, rates)
    if np.abs(contrast[:, 0, 0]).max() < 1e-4:
        return contrast[:, 1:]
    return contrast[:, 1:] - contrast[:, :1] * np.array(
        [transfer(index, rates) for index in range(1, contrast.shape[1])]
    )
