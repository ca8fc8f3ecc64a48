"""Amplitude and phase: of the cooling after a pulse, and of the swing under periodic heating."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from heatlens.decay import Timeline, sort_frames
from heatlens.errors import InputError
from heatlens.maps.cooling import Source, ages_of, cooling_of
from heatlens.recording import Recording
from heatlens.recording.tiles import decoded, weigh


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Pulsed phase thermography: the discrete Fourier transform of each pixel's cooling.

    Attributes
    ----------
    frequencies
        In Hz, or cycles a frame where the rate is not known. The first is the lowest above zero.
    amplitude, phase
        (frequencies, rows, columns): the modulus and the angle in radians, as `numpy.fft.rfft` would give them.
    """

    frequencies: np.ndarray
    amplitude: np.ndarray
    phase: np.ndarray


@dataclass(frozen=True, eq=False)
class Swing:
    """Each pixel's swing under periodic heating: amplitude·cos(2π·frequency·t + phase), t from the first frame."""

    frequency: float
    amplitude: np.ndarray
    phase: np.ndarray


def ppt(source: Source, bins: int = 8) -> Spectrum:
    """Return the lowest `bins` frequencies of the cooling. Uneven frames count by the time that each stands for."""
    with cooling_of(source) as cooling:
        times = ages_of(cooling)
        if not 1 <= bins <= len(times) // 2:
            raise InputError(f"bins must be from 1 to {len(times) // 2} here, not {bins}")
        spans = np.gradient(times)
        frequencies = np.arange(1, bins + 1) / spans.sum()
        waves = np.exp(-2j * np.pi * np.outer(frequencies, times - times[0])) * spans / spans.mean()
        waves -= waves.sum(axis=1, keepdims=True) * spans / spans.sum()  # so that a constant gives nothing
        sums = cooling.sums(np.concatenate([waves.real, waves.imag]), "Transforming")
    real, imaginary = sums[:bins], sums[bins:]
    return Spectrum(frequencies, np.sqrt(real * real + imaginary * imaginary), np.arctan2(imaginary, real))


def lock_in(recording: Recording, frequency: float | None = None) -> Swing:
    """Fit a wave and a slow drift to each pixel. The frequency, in Hz, is found if it is not given."""
    with decoded(recording) as recording:
        timeline = sort_frames(recording, lock_in_hz=frequency)
        if timeline.heating.frequency is None:
            raise InputError(f"{recording.name} shows no periodic heating; for a flash or a pulse, use ppt")
        return lock_in_with(recording, timeline)[0]


def lock_in_with(
    recording: Recording, timeline: Timeline, others: Iterable[np.ndarray] = ()
) -> tuple[Swing, np.ndarray]:
    """Return the swing and, from the same pass, the sum of the frames under each of the `others` as weights."""
    frequency, weights = timeline.heating.frequency, np.array([*_wave_weights(recording.clock, timeline), *others])
    assert frequency
    sums = weigh(recording, np.arange(len(recording)), weights, "Locking in")
    return Swing(frequency, np.hypot(sums[0], sums[1]), np.arctan2(sums[1], sums[0])), sums[2:]


def _wave_weights(clock: np.ndarray, timeline: Timeline) -> np.ndarray:
    """Return the (2, frames) weights that give the real and imaginary parts of the swing, whatever its drift."""
    frequency = timeline.heating.frequency
    assert frequency
    frames, cycles = timeline.frames, timeline.ages[timeline.frames] * frequency
    if cycles[-1] > 2.9:  # the first cycle still holds the start
        frames, cycles = frames[cycles > 0.9], cycles[cycles > 0.9]
    angles = 2 * np.pi * frequency * clock[frames]
    drift = np.polynomial.legendre.legvander(2 * np.sqrt(cycles / cycles[-1]) - 1, 4 if np.ptp(cycles) > 3 else 3)
    jumps = frames[:, None] >= timeline.resumed
    design = np.column_stack([np.cos(angles), -np.sin(angles), np.cos(2 * angles), np.sin(2 * angles), drift, jumps])
    weights = np.zeros((2, len(clock)))
    weights[:, frames] = np.linalg.pinv(design)[:2]
    return weights
