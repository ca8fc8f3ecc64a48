"""What each frame of a recording is: cold, heated, cooling, or of no use."""

from dataclasses import dataclass

import numpy as np

from heatlens.decay.bad_frames import find_ceiling, held_frames, is_rescaled, saturated_frames, torn_frames
from heatlens.decay.heating import (
    EARLY_FRAMES,
    LEAST_FRAMES,
    Heating,
    NoHeatingError,
    find_heating,
    find_periodic_heating,
    find_rescaled_heating,
)
from heatlens.decay.survey import Survey, survey
from heatlens.errors import InputError, require_positive
from heatlens.recording import Recording
from heatlens.recording.tiles import average, weigh

LEAST_SIDE_PX = 8
FREEZE_FRAMES = 3  # this many exact repeats in a row are a shutter, which may leave a new offset behind
MOST_COLD_FRAMES = 200  # the latest ones, since a cold part drifts


@dataclass(frozen=True, eq=False)
class Timeline:
    """The frames of a recording, sorted out. Frames are given by index.

    Attributes
    ----------
    heating
        When and how the part was heated.
    ages
        Of every frame, from the start of the heating: seconds, or frames where the rate is not known.
    frames
        The usable frames after the start.
    held, torn, saturated
        The frames that were left out, by cause.
    resumed
        The first frame after each shutter freeze.
    ceiling
        Where the detector clips, or infinity.
    rescaled
        Whether each frame was stretched on its own, so that only its pattern means anything.
    survey
        The sampled pixels that all this was found from.
    """

    heating: Heating
    ages: np.ndarray
    frames: np.ndarray
    held: np.ndarray
    torn: np.ndarray
    saturated: np.ndarray
    resumed: np.ndarray
    ceiling: float
    rescaled: bool
    survey: Survey

    @property
    def cooling(self) -> np.ndarray:
        """The usable frames after the heating has ended, or all of `frames` where it does not end in time."""
        after = self.frames[self.ages[self.frames] > self.heating.duration]
        return after if len(after) >= LEAST_FRAMES else self.frames

    @property
    def has_cold(self) -> bool:
        """Whether the cold level was measured, pixel by pixel."""
        return self.heating.first_frame > 0 and not self.rescaled


def sort_frames(recording: Recording, *, lock_in_hz: float | None = None) -> Timeline:
    """Find the heating and the frames that cannot be used.

    Raises
    ------
    NoHeatingError
        Where the recording shows no heating.
    """
    count, rows, columns = recording.shape
    require_positive(lock_in_hz=lock_in_hz)
    if count <= LEAST_FRAMES or min(rows, columns) < LEAST_SIDE_PX:
        raise InputError(
            f"{recording.name} is {count} frame{'s' * (count != 1)} of {columns} x {rows} pixels; "
            f"analysis needs more than {LEAST_FRAMES} frames of at least {LEAST_SIDE_PX} x {LEAST_SIDE_PX}"
            + "; if each frame is a file, give their folder"
            * (count == 1)
        )
    if lock_in_hz and recording.times is None:
        raise InputError(f"{recording.name} has no frame rate, so a lock-in frequency needs --fps as well")
    seen, clock = survey(recording), recording.clock
    held, frozen = held_frames(seen)
    rescaled = is_rescaled(seen)
    ceiling = np.inf if rescaled else find_ceiling(recording, seen)
    saturated = saturated_frames(seen, ceiling)
    torn = np.zeros_like(held) if rescaled else torn_frames(seen, held | saturated)
    usable = ~(held | torn | saturated)
    if rescaled:
        heating = find_rescaled_heating(clock, seen)
    else:
        heating = find_periodic_heating(clock, seen, lock_in_hz) or find_heating(clock, seen, usable)

    ages = clock - heating.start
    warm = (np.arange(count) >= heating.first_frame) & (ages > (heating.duration if heating.kind == "flash" else 0))
    if np.count_nonzero(usable & warm) < LEAST_FRAMES:
        raise NoHeatingError(f"fewer than {LEAST_FRAMES} usable frames follow the heating")
    runs = np.convolve(frozen, np.ones(FREEZE_FRAMES))[:count] == FREEZE_FRAMES
    resumed = np.r_[False, runs[:-1] & ~frozen[1:]] & (frozen.mean() < 0.25)
    frames, held, torn, saturated, resumed = (
        np.flatnonzero(which & warm) for which in (usable, held, torn, saturated, resumed)
    )
    return Timeline(heating, ages, frames, held, torn, saturated, resumed, ceiling, rescaled, seen)


def cold_levels(recording: Recording, timeline: Timeline) -> list[tuple[int, np.ndarray]]:
    """Return what a cold part would read: a first frame and an image for each stretch between shutter freezes."""
    first = timeline.heating.first_frame
    if timeline.has_cold:
        # The frame just before the heating may hold its first instant.
        frames = np.arange(first - (first > 4))[-MOST_COLD_FRAMES:]
        level = timeline.survey.level
        if first > 4 and abs(level[first - 1] - level[frames].mean()) <= 3 * level[frames].std():
            frames = np.r_[frames, first - 1]
        cold = average(recording, [frames], "Averaging the cold frames")[0]
    else:
        cold = np.full(recording.shape[1:], _extrapolated_cold(timeline), np.float32)
    levels = [(0, cold)]
    edges = [0, *timeline.resumed, len(recording)]
    for since, resumed, until in zip(edges, edges[1:], edges[2:], strict=False):
        frames = timeline.cooling[(timeline.cooling >= since) & (timeline.cooling < until)]
        levels.append((int(resumed), levels[-1][1] + _offset_jump(recording, timeline, frames, resumed)))
    return levels


def _extrapolated_cold(timeline: Timeline) -> float:
    """Return the level that the early cooling curve is heading for, kept below every usual pixel."""
    if timeline.rescaled:
        return -1.0
    seen, early = timeline.survey, timeline.frames[: max(2 * EARLY_FRAMES, len(timeline.frames) // 10)]
    cold = np.polyfit(timeline.heating.rise(timeline.ages[early]), seen.level[early], 1)[1]
    lowest = np.percentile(seen.grid[timeline.frames[[0, -1]]][:, seen.lively].min(axis=0), 2)
    return float(min(cold, lowest - 0.02 * np.ptp(seen.level)))


def _offset_jump(recording: Recording, timeline: Timeline, frames: np.ndarray, resumed: int) -> np.ndarray | float:
    """Return the step that each pixel takes at a freeze, beside a smooth curve through the frames around it."""
    log_age = np.log(timeline.ages[frames] / timeline.ages[resumed])
    near = np.abs(log_age) < 0.5
    frames, log_age = frames[near], log_age[near]
    later = frames >= resumed
    if min(later.sum(), (~later).sum()) < 3 or timeline.heating.kind == "lock-in":
        return 0.0
    design = np.column_stack([later, np.vander(log_age, 4 if len(frames) > 12 else 3)])
    return weigh(recording, frames, np.linalg.pinv(design)[:1], "Levelling the shutter", offset=recording[resumed])[0]
