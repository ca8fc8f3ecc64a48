"""The contrast under lock-in heating: two images, in step with the sound plate and a quarter of a cycle ahead of it."""

from functools import partial

import numpy as np

from heatlens.decay import Timeline
from heatlens.decay.bad_pixels import dilated, fill, find_dead, find_part
from heatlens.decay.survey import robust_spread
from heatlens.detect.contrast import Contrast
from heatlens.detect.doubt import edge_doubt
from heatlens.detect.images import blur, blur_within, bounds, from_waves, to_waves
from heatlens.detect.marks import find_marks, without_lamps
from heatlens.detect.setup import Setup
from heatlens.detect.spreading import Spreading, guess_spreading, most_textured, texture_band
from heatlens.detect.wall import choose_diffusivity
from heatlens.maps import Swing
from heatlens.physics.flaw import Disc, Sampling, Slab

REACH = 3.0  # over the angular frequency: the age of a pulse's picture that sees as deep as the wave
EDGE_FACTOR = 2.5  # undoing the spreading sharpens any error at an edge
LEAST_AGREEMENT = 0.05  # with less, the texture is too faint to show how it spreads
MARK_LEFTOVER = 0.05  # of the contrast at a mark's rim: what undoing its spreading may get wrong


def swinging_part(swing: Swing, timeline: Timeline) -> np.ndarray:
    """Return the pixels that follow the heating."""
    return find_part(swing.amplitude, timeline.survey.noise * np.sqrt(2 / len(timeline.frames)))


def divide_out_wave(swing: Swing, inspected: np.ndarray, setup: Setup, timed: bool) -> Contrast:
    """Undo the spreading in the plane. A sound plate is then left with one phase, whatever its marks and lamps."""
    window = bounds(inspected)
    mask, amplitude = np.ascontiguousarray(inspected[window]), swing.amplitude[window]
    parts = amplitude * np.array([np.cos(swing.phase[window]), np.sin(swing.phase[window])])
    fill(parts, ~mask | find_dead(parts, amplitude, mask))
    usual = complex(*np.median(parts[:, mask], axis=1))
    wave = ((parts[0] + 1j * parts[1]) / usual).astype(np.complex64)

    sampling, age = Sampling.of_wave(swing.frequency), REACH / (2 * np.pi * swing.frequency)
    diffusivity = choose_diffusivity(setup, None)[0] if timed else None
    wall = setup.thickness_mm / np.sqrt(diffusivity.value) if diffusivity and setup.thickness_mm else None
    slab = Slab(wall or 4 * np.sqrt(age))
    spreading = _fit_spreading(wave, mask, slab, sampling, guess_spreading(setup, timed, age))
    amplitudes = to_waves(wave) * slab.sharpening(sampling, spreading.rates(mask.shape))
    level, ahead = np.maximum(from_waves(amplitudes.real, mask.shape), 0.02), from_waves(amplitudes.imag, mask.shape)
    surface = without_lamps(np.log(level), mask)
    images = np.array([np.expm1(surface), ahead / level * np.exp(surface)]) * mask

    lighting = np.clip(blur_within(level, mask, 3), 0.05, 1) * mask
    marks, doubt = find_marks(surface, mask, robust_spread(images[1][mask]), lighting), np.zeros_like(images)
    for mark in marks:
        rim = np.abs(surface[mark.window] - blur(surface[mark.window], 2))
        doubt[1][mark.window] += MARK_LEFTOVER * rim * dilated(mark.mask, 2)
    return Contrast(
        window=window,
        images=images,
        doubt=doubt + EDGE_FACTOR * edge_doubt(level, surface, mask, spreading, np.array([age, age]) / REACH),
        mask=mask,
        reference=np.ones_like(level),
        lighting=lighting,
        surface=surface,
        marks=marks,
        ages=np.array([age, age]),
        sound_curve=np.ones(2),
        slab=slab,
        wall=wall,
        spreading=spreading,
        response=partial(_response, slab, sampling),
        earliest=age / 100,
        scale_doubt=0.1,
        diffusivity=diffusivity,
        depth_doubt=0.15,
        periodic=True,
        warnings=("Under lock-in, a flaw at one depth shows no phase, and is called a bright surface mark.",),
    )


def _fit_spreading(wave: np.ndarray, mask: np.ndarray, slab: Slab, sampling: Sampling, guess: Spreading) -> Spreading:
    """Return the diffusivities that bring the texture most nearly to one phase."""
    window = most_textured(np.abs(wave), mask)
    shape, inside = mask[window].shape, blur(mask[window].astype(np.float32), 2) > 0.97
    amplitudes = to_waves(np.log(wave[window] + 1e-6)) * texture_band(shape)

    def agreement(logs: np.ndarray) -> np.ndarray:
        """Return how often the phase's slope has the sign of the amplitude's, along x and y. Noise adds nothing."""
        sharp = amplitudes * slab.sharpening(sampling, Spreading.from_logs(logs).rates(shape))
        ahead, level = (np.gradient(blur(from_waves(part, shape), 2.5))[::-1] for part in (sharp.imag, sharp.real))
        return np.array([np.sign(one * other)[inside].mean() for one, other in zip(ahead, level, strict=True)])

    logs = np.log([guess.x, guess.y])
    unsharpened = agreement(logs - 6) if inside.any() else np.zeros(2)
    if np.abs(unsharpened).min() < LEAST_AGREEMENT:
        return guess
    for step in 1.2 * 0.7 ** np.arange(12):
        logs += step * np.sign(agreement(logs) * unsharpened)
    return Spreading.from_logs(logs, doubt=0.15)


def _response(slab: Slab, sampling: Sampling, flaw: Disc, rates: np.ndarray) -> np.ndarray:
    contrast = slab.contrast(sampling, flaw, rates) * slab.sharpening(sampling, rates) / slab.response(sampling)
    return np.concatenate([contrast.real, contrast.imag], axis=1)
