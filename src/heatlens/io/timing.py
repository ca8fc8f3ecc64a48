"""Settle when each frame was taken, from the file's stamps, the user's rate and the header's rate, in that order."""

import math
import re
from dataclasses import replace

import numpy as np

from heatlens.errors import InputError
from heatlens.io.reader import Contents
from heatlens.recording import Recording

RATE_TOLERANCE = 0.02  # rates this close agree: depth goes as the root of time, so it moves by 1 %
SECONDS_A_DAY = 86_400
COARSE_SHARE = 0.1  # a tick above this share of the frame period would show as jitter in the early cooling
STEADY_TICKS = 0.8  # rounding is at most half a tick, and the fitted line is a little off as well
MIN_TICKS = 10  # a clock slower than the frames gives their rate to a few per cent only after this many ticks


def timed_recording(contents: Contents, name: str, fps: float | None, ignore_stamps: bool) -> Recording:
    """Return the recording that `contents` make, with its times."""
    warnings = list(contents.warnings)
    count = contents.frames.shape[0]
    if not contents.complete and not any("cut short" in warning for warning in warnings):
        warnings.append(f"The file is cut short; only its {count} whole frames were read.")
    metadata = {
        key: value
        for key, value in contents.metadata.items()
        if (value if isinstance(value, str) else math.isfinite(value))
    }
    untimed = Recording(contents.frames, None, contents.unit, name, contents.format, metadata, (), contents.complete)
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
        if (steps := np.diff(contents.stamps)).any():  # stamps that were never filled in say nothing
            fits = stated and (steps >= 0).all() and abs(steps.sum() - (count - 1) / stated) <= contents.tick_s
            stated = stated if fits else None
        doubt = "; the header's rate, which is used, may not be the true one" if stated and not fps else ""
        warnings.append(f"The time stamps do not rise from frame to frame, so they are not used{doubt}.")

    if fps and stated and abs(fps / stated - 1) > RATE_TOLERANCE:
        warnings.append(f"The file says {stated:.4g} Hz; the given {fps:.4g} Hz is used.")
    recording = replace(untimed, warnings=tuple(warnings), numbers=_gaps(contents.numbers))
    rate = fps or stated
    return replace(recording, times=recording.clock / rate, numbers=None) if rate else recording


def past_midnight(seconds: np.ndarray) -> np.ndarray:
    """Return times that keep rising where a clock with no date, or no year, went back to its start."""
    steps = np.diff(seconds, prepend=seconds[:1])
    return seconds - SECONDS_A_DAY * np.cumsum(np.where(steps < -SECONDS_A_DAY / 2, np.round(steps / SECONDS_A_DAY), 0))


def clock_seconds(text: str) -> tuple[float, float] | None:
    """Return the seconds and their resolution in a time such as 10:48:33,977 or, with the day, 001:10:48:33.977."""
    match = re.search(r"(?:(\d{1,3}):)?(\d\d?):(\d\d):(\d\d)(?:[.,](\d{1,9}))?(?![\d:])(?: ?([AP])M)?", text)
    if match is None:
        return None
    day, hour, minute, second, fraction, half = match.groups("")
    hours = int(hour) % 12 + 12 * (half == "P") if half else int(hour)
    whole = int(day or 0) * SECONDS_A_DAY + hours * 3600 + int(minute) * 60 + int(second)
    return whole + float(f"0.{fraction}"), 10.0 ** -len(fraction)


def steady_period(stamps: np.ndarray, tick_s: float) -> float | None:
    """Return the frame period if the stamps are those of a steady camera, rounded to the tick."""
    if len(stamps) < 2:
        return None
    frames = np.arange(len(stamps))
    period, start = np.polyfit(frames, stamps - stamps[0], 1)
    steady = np.abs(stamps - stamps[0] - start - period * frames).max() <= STEADY_TICKS * tick_s
    return float(period) if steady and stamps[-1] > stamps[0] else None


def _rising(stamps: np.ndarray, tick_s: float) -> np.ndarray | None:
    """Return seconds from the first frame, or None if the stamps cannot be the times of these frames."""
    times = stamps - stamps[0]
    steps = np.diff(times)
    if not np.isfinite(times).all() or (steps < 0).any():
        return None
    if len(steps) and tick_s > COARSE_SHARE * np.median(steps):
        if (steps == 0).any() and times[-1] < MIN_TICKS * tick_s:
            return None
        times = _unrounded(times, tick_s)
    # A frame that repeats the stamp before it lies midway to the next; at the end, a usual step on.
    fresh = np.flatnonzero(np.diff(times, prepend=-np.inf) > 0)
    if len(fresh) < len(times):
        if len(fresh) < 2:
            return None
        frames = np.arange(len(times))
        times = np.interp(frames, fresh, times[fresh]) + (frames - fresh[-1]).clip(0) * times[fresh[-1]] / fresh[-1]
    return times - times[0] if (np.diff(times) > 0).all() else None


def _unrounded(times: np.ndarray, tick_s: float) -> np.ndarray:
    """Undo the rounding of a clock that is coarse for the frame rate, in each steady run between dropped frames."""
    steps = np.diff(times)
    runs = np.split(times.copy(), np.flatnonzero(steps > np.median(steps) + 1.5 * tick_s) + 1)
    for run in runs:
        if period := steady_period(run, tick_s):
            run[:] = run.mean() + period * (np.arange(len(run)) - (len(run) - 1) / 2)
    return np.concatenate(runs)


def _gaps(numbers: np.ndarray | None) -> np.ndarray | None:
    """Return frame numbers only if they rise, and some are missing."""
    steps = np.diff([] if numbers is None else numbers)
    return numbers if (steps > 0).all() and (steps > 1).any() else None


def _agrees(fps: float, recording: Recording, tick_s: float) -> bool:
    if recording.fps is None:
        return True
    return abs(fps / recording.fps - 1) <= RATE_TOLERANCE + tick_s / recording.clock[-1]
