"""When and how the part was heated, found from its mean temperature."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from heatlens.decay.survey import Survey, robust_spread
from heatlens.errors import InputError

LEAST_RISE = 3.0  # in standard deviations of a pixel's noise; with less, nothing beneath the surface can show
LEAST_FRAMES = 6
EARLY_FRAMES = 10  # after the heating: few enough that the back wall has no part in them
FLASH_FRAMES = 4  # a pulse no longer than this is called a flash
LEAST_CYCLES = 2


class NoHeatingError(InputError):
    """The recording shows no heating that can be analysed."""


@dataclass(frozen=True)
class Heating:
    """The heating, on the recording's clock: in seconds, or in frames where the rate is not known.

    Attributes
    ----------
    kind
        A "step" lasts to the end of the recording.
    start
        Time zero, which lies between two frames, or before the first.
    duration
        How long the lamp was on; 0 where that is less than a frame.
    first_frame
        The first frame after the start. Those before it are cold.
    frequency
        Of lock-in heating.
    """

    kind: Literal["flash", "pulse", "step", "lock-in"]
    start: float
    duration: float
    first_frame: int
    frequency: float | None = None

    def rise(self, ages: np.ndarray) -> np.ndarray:
        """Return the rise of a thick, sound part at these times after the start, up to a factor."""
        return _rise(ages, np.asarray(self.duration))


def find_heating(clock: np.ndarray, seen: Survey, usable: np.ndarray) -> Heating:
    """Find a flash, a long pulse or a step in the level of the `usable` frames."""
    level, peak = seen.level, int(seen.level.argmax())
    if np.ptp(level) <= max(LEAST_RISE * seen.noise, 1e-6 * np.abs(level).max()):
        raise NoHeatingError("the part does not warm or cool by more than the camera's noise")
    first = _first_warm_frame(level, peak)
    frames = np.flatnonzero(usable[first:]) + first
    if len(frames) < LEAST_FRAMES:
        raise NoHeatingError(f"fewer than {LEAST_FRAMES} usable frames follow the heating")

    period = float(np.median(np.diff(clock)))
    if first:
        starts = np.linspace(max(clock[first - 1], clock[first] - 3 * period) - 0.02 * period, clock[first], 100)[:-1]
    else:
        starts = clock[0] - np.geomspace(0.05 * period, clock[-1] - clock[0], 300)
    cold = float(np.median(level[:first])) if first else None
    before, after = frames[frames < peak], frames[frames > peak]

    if level[peak] - np.median(level[-3:]) < 0.1 * np.ptp(level) or not after.size:
        early = frames[: max(EARLY_FRAMES, len(frames) // 20)]
        start, _ = _fit(clock[early], level[early], cold, starts, clock[-1:] + period)
        heating = Heating("step", start, float(clock[-1]) + period - start, first)
    elif peak == first:
        early = frames[: EARLY_FRAMES if first else max(2 * EARLY_FRAMES, len(frames) // 10)]
        heating = Heating("flash", _fit(clock[early], level[early], cold, starts, None)[0], 0.0, first)
    else:
        early = np.unique(np.r_[before[:EARLY_FRAMES], frames[frames >= peak][:EARLY_FRAMES], before[-EARLY_FRAMES:]])
        ends = np.linspace(clock[before[-1] if before.size else first], clock[after[0]], 60)
        start, end = _fit(clock[early], level[early], cold, starts, ends)
        heating = Heating("pulse" if end - start > FLASH_FRAMES * period else "flash", start, end - start, first)
    _require_curve(clock[frames], level[frames], heating)
    return heating


def find_periodic_heating(clock: np.ndarray, seen: Survey, frequency: float | None) -> Heating | None:
    """Return lock-in heating where the level swings steadily about its drift, at `frequency` if that is given."""
    span = clock[-1] - clock[0]
    if len(clock) < 4 * LEAST_FRAMES:
        return None
    even = np.linspace(clock[0], clock[-1], min(len(clock), 4096))
    drift = np.linalg.qr(np.vander(np.sqrt((even - even[0]) / span), 4))[0]
    swing = np.interp(even, clock, seen.level)
    swing -= drift @ (drift.T @ swing)

    def explained(trial: float) -> float:
        waves = np.column_stack([np.cos(2 * np.pi * trial * even), np.sin(2 * np.pi * trial * even)])
        return float(np.sum((np.linalg.qr(waves - drift @ (drift.T @ waves))[0].T @ swing) ** 2))

    found = float(np.abs(np.fft.rfft(swing, 8 * len(even))).argmax() / (8 * len(even) * (even[1] - even[0])))
    # A pulse or a step warms the part in one burst, and periodic heating in one each cycle.
    pace = np.diff(np.interp(np.linspace(clock[0], clock[-1], int(8 * found * span) + 9), clock, seen.level))
    bursts = np.count_nonzero(np.diff(pace > max(0.3 * pace[8:].max(initial=0), np.median(pace)), prepend=False)) / 2
    steady = bursts >= max(0.7 * found * span, 0.75 * LEAST_CYCLES) and explained(found) > 0.5 * swing @ swing
    if not (
        steady and found * span >= 0.9 * LEAST_CYCLES and swing.std() > 0.3 * seen.noise + 0.002 * np.ptp(seen.level)
    ):
        if frequency is None:
            return None
        if frequency * span < LEAST_CYCLES or explained(frequency) < 0.2 * swing @ swing or not swing.any():
            raise NoHeatingError(f"the part does not go through {LEAST_CYCLES} cycles at {frequency:g} Hz")
    elif frequency is None:
        frequency = float(max(found + np.linspace(-0.2, 0.2, 81) / span, key=explained))
    elif abs(found - frequency) * span > 0.5:
        raise InputError(f"the part is heated at {found:.4g} Hz, not at {frequency:g} Hz; check the frame rate too")
    cold = _cold_frames(clock, seen, frequency, float(swing.std()) * np.sqrt(2))
    return Heating("lock-in", float(clock[max(cold - 1, 0)]), float(span), cold, frequency)


def find_rescaled_heating(clock: np.ndarray, seen: Survey) -> Heating:
    """Find the flash in frames that were each stretched on their own, as a sudden change in the picture."""
    pictures = seen.grid.reshape(len(seen.grid), -1)
    pictures = pictures - pictures.mean(axis=1, keepdims=True)
    pictures /= np.linalg.norm(pictures, axis=1, keepdims=True) + 1e-12
    change = 1 - np.einsum("fp,fp->f", pictures[1:], pictures[:-1])
    if len(change) < 2 * LEAST_FRAMES:
        raise NoHeatingError(f"fewer than {2 * LEAST_FRAMES} frames")
    ahead = np.lib.stride_tricks.sliding_window_view(change[1:], 3).max(axis=1)[: len(change) // 2]
    calming = change[: len(ahead)] / (ahead + 1e-3)
    first = int(calming.argmax()) + 1 if calming.max() > 5 else 0
    if not first and 1 - pictures[0] @ pictures[-1] < 1.5 * np.median(change):
        raise NoHeatingError("the picture does not change by more than the camera's noise")
    return Heating("flash", float(clock[first] - np.median(np.diff(clock)) / 2), 0.0, first)


def _cold_frames(clock: np.ndarray, seen: Survey, frequency: float, amplitude: float) -> int:
    """Count the frames before periodic heating: 0 unless the level stays flat for longer than a wave's trough does."""
    level = seen.level
    leeway = 0.01 * amplitude + 3 * robust_spread(np.diff(level, 3)) / np.sqrt(20)
    rise = level[: np.argmax(np.abs(level - level[0]) > 3 * leeway) + 1] - level[:3].mean()
    flat = len(rise) - int(np.argmax(rise[::-1] < leeway))
    trough = 2 * np.sqrt(2 * leeway / amplitude) / (2 * np.pi * frequency)
    return flat if 3 <= flat < len(rise) and clock[flat] - clock[0] > trough else 0


def _first_warm_frame(level: np.ndarray, peak: int) -> int:
    """Return 0 where the recording starts too late to hold a cold frame."""
    if level[peak] - level[: peak + 1].min() < 0.2 * np.ptp(level):
        return 0
    floor = level[:peak].min()
    steps = np.diff(level[: np.argmax(level[: peak + 1] >= floor + (level[peak] - floor) / 4) + 2])
    first = int(steps.argmax()) + 1
    while first > 1 and steps[first - 2] > 0.1 * steps.max():
        first -= 1
    under_way = first == 1 and len(steps) > 3 and 0.9 * steps[1] < steps[0] < 1.3 * steps[1]
    return 0 if under_way else min(first, peak)


def _rise(age: np.ndarray, duration: np.ndarray) -> np.ndarray:
    """Return 1/√t averaged over the pulse, in a form that keeps its limit as the pulse shrinks to a flash."""
    age = np.maximum(age, 1e-12)
    lit = np.minimum(age / np.maximum(duration, 1e-12), 1)
    return 2 * lit / (np.sqrt(age) + np.sqrt(np.maximum(age - duration, 0)))


def _fit(
    clock: np.ndarray, level: np.ndarray, cold: float | None, starts: np.ndarray, ends: np.ndarray | None
) -> tuple[float, float]:
    """Return the start and end whose curve, scaled, lies nearest to `level`. A cold level of None is fitted too."""
    start, end = (starts, starts) if ends is None else (grid.ravel() for grid in np.meshgrid(starts, ends))
    curves = _rise(clock - start[:, None], (end - start)[:, None])
    if cold is None:
        curves, cold = curves - curves.mean(axis=1, keepdims=True), level.mean()
    best = np.argmax(curves @ (level - cold) / (np.linalg.norm(curves, axis=1) + 1e-300))
    return float(start[best]), float(end[best])


def _require_curve(clock: np.ndarray, level: np.ndarray, heating: Heating) -> None:
    """Refuse drift and jumps: heating and cooling run one way, and fastest at first."""
    if heating.kind != "step":
        cooling = clock > heating.start + heating.duration
        clock, level = clock[cooling], -level[cooling]
    if len(clock) < LEAST_FRAMES:
        return
    change = np.median(level[-3:]) - level[0]
    first_quarter = np.interp(clock[0] + np.ptp(clock) / 4, clock, level) - level[0]
    setback = (np.maximum.accumulate(level) - level).max()
    if not (0.27 * change < first_quarter and setback < 0.3 * change):
        raise NoHeatingError("the level drifts or jumps, but not as it does when a part is heated")
