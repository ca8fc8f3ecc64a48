"""The contrast under lock-in heating.

The wave's amplitude stands in for the picture of the surface, and is spread to predict its phase. Where the recording
starts cold, the warming that the wave rides on is used too: whatever the lamps' waveform, the Laplace transform of the
rise is that of the plate's own response times one number. It sees the flaws that have no phase at this frequency.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from heatlens.decay import Timeline
from heatlens.decay.bad_pixels import dilated, fill, find_dead, find_part
from heatlens.decay.survey import robust_spread
from heatlens.detect.contrast import Contrast
from heatlens.detect.doubt import edge_doubt
from heatlens.detect.images import Window, blur_within, bounds, from_waves, to_waves
from heatlens.detect.marks import find_marks, without_lamps
from heatlens.detect.setup import Setup
from heatlens.detect.spreading import Transfer, guess_spreading, spread, transfer_in
from heatlens.detect.texture import fit_spreading
from heatlens.detect.wall import choose_diffusivity
from heatlens.maps import Swing
from heatlens.maps.fourier import lock_in_with
from heatlens.physics.flaw import Disc, Sampling, Slab
from heatlens.recording import Recording

REACH = 3.0  # over the angular frequency: the age of a pulse's picture that sees as deep as the wave
RATES = np.array([1.2, 0.6, 0.3])  # of the angular frequency; faster is all noise, and slower outlasts the recording
LEAST_FADING = 5.5  # rate times length: a transform's weights must have died away by the last frame
STILL_AIR = 0.005  # heat loss over effusivity, times √α: 10 W/(m²·K) from a solid that holds 2 J/(cm³·K)
EDGE_FACTOR = 2.5  # the wave has spread before it is seen, which widens any error at an edge
MARK_LEFTOVER = 0.05  # of the change in a mark from bin to bin: what the prediction may get wrong
BLIND = "With no cold frames before lock-in heating, a flaw at one depth has no phase, and is called a bright mark."


@dataclass(frozen=True, eq=False)
class Waves:
    """A recording of lock-in heating: its `swing`, and the Laplace `transforms` of its rise at each of the `rates`."""

    swing: Swing
    rates: np.ndarray
    transforms: np.ndarray
    timeline: Timeline

    @property
    def inspected(self) -> np.ndarray:
        """The pixels that follow the heating."""
        return find_part(self.swing.amplitude, self.timeline.survey.noise * np.sqrt(2 / len(self.timeline.frames)))


def find_waves(recording: Recording, timeline: Timeline) -> Waves:
    """Read a recording of lock-in heating, in one pass."""
    frequency, cold = timeline.heating.frequency, timeline.heating.first_frame
    assert frequency
    ages = timeline.ages[timeline.frames]
    rates = 2 * np.pi * frequency * RATES
    rates = rates[(rates * ages[-1] > LEAST_FADING) & timeline.has_cold]
    weights = np.zeros((len(rates), len(recording)))
    weights[:, timeline.frames] = np.exp(-np.outer(rates, ages)) * np.gradient(ages) * rates[:, None]
    weights[:, :cold] = -weights.sum(axis=1, keepdims=True) / max(cold, 1)
    swing, transforms = lock_in_with(recording, timeline, weights)
    return Waves(swing, rates, transforms, timeline)


def divide_out_wave(waves: Waves, inspected: np.ndarray, setup: Setup, timed: bool) -> Contrast:
    """Predict the phase and the transforms from the amplitude, and take the prediction out."""
    window = bounds(inspected)
    mask = np.ascontiguousarray(inspected[window])
    bins = _bins(waves, window, mask)
    turn = 2 * np.pi * waves.swing.frequency
    ages = REACH / np.r_[turn, turn, 2 * waves.rates]

    diffusivity = choose_diffusivity(setup, None)[0] if timed else None
    root = np.sqrt(diffusivity.value) if diffusivity else None
    wall = setup.thickness_mm / root if root and setup.thickness_mm else None
    slab = Slab(wall or 4 * np.sqrt(REACH / turn), STILL_AIR / root if root else 0.0)
    sampling = _sampling(slab, turn, waves.rates)
    transfer = transfer_in(slab, sampling, ages[-1])
    spreading, _ = fit_spreading(bins, mask, transfer, guess_spreading(setup, diffusivity, ages[0]))

    reference = np.maximum(bins[0], 0.02)
    blurred = without_lamps(np.log(reference), mask)
    lamps = reference / np.exp(blurred)
    patterns = spread(reference, mask, spreading, transfer, len(bins))
    images = (bins - patterns) / lamps * mask
    images[0] = np.expm1(blurred)

    sharpening = 1 / slab.response(sampling, spreading.rates(mask.shape).ravel())[0].real.reshape(mask.shape)
    surface = from_waves(to_waves(blurred) * np.minimum(sharpening, 3), mask.shape) * mask
    lighting = np.clip(blur_within(reference, mask, 3), 0.05, 1) * mask
    marks, doubt = find_marks(surface, mask, robust_spread(images[1][mask]), lighting), np.zeros_like(images)
    for mark in marks:
        change = np.abs(patterns[:, *mark.window] / reference[mark.window] - 1)
        doubt[:, *mark.window] += MARK_LEFTOVER * change * dilated(mark.mask, 2)
    return Contrast(
        window=window,
        images=images,
        doubt=doubt + EDGE_FACTOR * edge_doubt(reference, blurred, mask, spreading, ages / REACH),
        mask=mask,
        reference=np.ones_like(reference),
        lighting=lighting,
        surface=surface,
        marks=marks,
        ages=ages,
        sound_curve=np.ones(len(ages)),
        slab=slab,
        wall=wall,
        spreading=spreading,
        transfer=transfer,
        response=partial(_response, slab, sampling, transfer),
        earliest=ages[0] / 100,
        scale_doubt=0.1,
        diffusivity=diffusivity,
        depth_doubt=0.11 if len(waves.rates) else 0.2,
        periodic=True,
        warnings=() if len(waves.rates) else (BLIND,),
    )


def _bins(waves: Waves, window: Window, mask: np.ndarray) -> np.ndarray:
    """Return the wave in step with the sound plate, the same plus its lead, and the transforms, each about 1."""
    amplitude, phase = waves.swing.amplitude[window], waves.swing.phase[window]
    bins = np.concatenate([amplitude * np.array([np.cos(phase), np.sin(phase)]), waves.transforms[:, *window]])
    fill(bins, ~mask | find_dead(bins[:2], amplitude, mask))
    usual = complex(*np.median(bins[:2, mask], axis=1))
    wave = (bins[0] + 1j * bins[1]) / usual
    bins[:2] = wave.real, wave.real + wave.imag
    bins /= np.median(bins[:, mask] / np.maximum(bins[0, mask], 0.02), axis=1)[:, None, None]
    return bins


def _sampling(slab: Slab, turn: float, rates: np.ndarray) -> Sampling:
    """Return the sampling whose real part gives the bins of `_bins`."""
    s = np.r_[1j * turn, rates]
    mixing = np.vstack([np.eye(len(s))[0], np.diag([1 - 1j, *np.ones(len(rates))])])
    return Sampling(s, mixing / slab.response(Sampling(s, np.eye(len(s)))))


def _response(slab: Slab, sampling: Sampling, transfer: Transfer, flaw: Disc, rates: np.ndarray) -> np.ndarray:
    """Return a flaw's contrast in the amplitude, and in the other bins less what the amplitude predicts of them."""
    contrast = slab.contrast(sampling, flaw, rates).real
    contrast[:, 1:] -= contrast[:, :1] * np.array([transfer(index, rates) for index in range(1, contrast.shape[1])])
    return contrast
