"""Settle when each frame was taken, from the file's stamps, the user's rate and the header's rate, in that order."""

import math
from dataclasses import replace

import numpy as np

from heatlens.errors import InputError
from heatlens.io.reader import Contents
from heatlens.recording import Recording

RATE_TOLERANCE = 0.02  # rates this close agree: depth goes as the root of time, so it moves by 1 %
SECONDS_A_DAY = 86_400


def timed_recording(contents: Contents, name: str, fps: float | None, ignore_stamps: bool) -> Recording:
    """Return the recording that `contents` make, with its times."""
    warnings = list(contents.warnings)
    count = contents.frames.shape[0]
    if not contents.complete and not any("cut short" in warning for warning in warnings):
        warnings.append(f"The file is cut short; only its {count} whole frames were read.")
    untimed = Recording(
        contents.frames, None, contents.unit, name, contents.format, contents.metadata, (), contents.complete
    )
    stated = contents.stated_fps if contents.stated_fps and 0 < contents.stated_fps < math.inf else None

    if contents.stamps is not None and not ignore_stamps:
        times = _rising(contents.stamps, contents.tick_s)
        if times is not None:
            recording = replace(untimed, times=times)
            if fps and not _agrees(fps, recording, contents.tick_s):
                raise InputError(
                    f"the time stamps in {name} say {recording.fps:.4g} Hz, not {fps:.4g} Hz; "
                    "leave out --fps, or add --ignore-stamps if the stamps are wrong"
                )
            if stated and not _agrees(stated, recording, contents.tick_s):
                warnings.append(
                    f"The header says {stated:.4g} Hz; the time stamps, which are used, say {recording.fps:.4g} Hz."
                )
            return replace(recording, warnings=tuple(warnings))
        if np.ptp(contents.stamps) != 0:  # stamps that were never filled in say nothing; these say something is wrong
            warnings.append(
                "The time stamps do not rise from frame to frame, so neither they nor the header's rate is used."
            )
            stated = None

    if fps and stated and abs(fps / stated - 1) > RATE_TOLERANCE:
        warnings.append(f"The file says {stated:.4g} Hz; the given {fps:.4g} Hz is used.")
    recording = replace(untimed, warnings=tuple(warnings), numbers=contents.numbers)
    rate = fps or stated
    return replace(recording, times=recording.clock / rate, numbers=None) if rate else recording


def past_midnight(seconds: np.ndarray, period_s: float = SECONDS_A_DAY) -> np.ndarray:
    """Return times of day that keep rising where the clock went back to zero."""
    return np.unwrap(seconds, period=period_s)


def _rising(stamps: np.ndarray, tick_s: float) -> np.ndarray | None:
    """Return seconds from the first frame, or None if the stamps cannot be the times of these frames."""
    if not np.isfinite(stamps).all():
        return None
    times = stamps - stamps[0]
    steps = np.diff(times)
    if (steps > 0).all():
        return times
    if (steps < 0).any() or not tick_s:
        return None
    # The camera is faster than its clock. A stamp is right on the frame where it changes; the rest lie evenly between.
    ticks = np.flatnonzero(steps) + 1
    if len(ticks) < 2:
        return None
    frames = np.arange(len(times))
    period = (times[ticks[-1]] - times[ticks[0]]) / (ticks[-1] - ticks[0])
    times = np.interp(frames, ticks, times[ticks]) + period * (frames - frames.clip(ticks[0], ticks[-1]))
    return times - times[0]


def _agrees(fps: float, recording: Recording, tick_s: float) -> bool:
    if recording.fps is None:
        return True
    return abs(fps / recording.fps - 1) <= RATE_TOLERANCE + tick_s / recording.clock[-1]
