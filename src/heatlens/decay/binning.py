"""A whole recording as a few dozen clean images, evenly spaced in log time."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from heatlens.decay.bad_pixels import dilated, eroded, fill, find_dead, find_part, mend_in_time
from heatlens.decay.drift import steady
from heatlens.decay.heating import NoHeatingError
from heatlens.decay.survey import thinned
from heatlens.decay.timeline import Timeline, cold_levels, sort_frames
from heatlens.recording import Recording
from heatlens.recording.tiles import average, decoded

BIN_RATIO = 1.3  # of a bin's last age to its first; contrast changes little within that
MOST_BINS = 22
MOST_MENDED = 0.4  # of a pixel's bins; with more of them saturated, it was not inspected


@dataclass(frozen=True, eq=False)
class Decay:
    """The rise above cold of every pixel, averaged into bins.

    Attributes
    ----------
    rise
        (bins, rows, columns), in the recording's unit, with no NaN. Dead and saturated pixels are mended.
    bins
        The frames of each bin.
    timeline
        The heating, and the age of each frame.
    inspected
        The heated part, less whatever could not be mended.
    dead, saturated
        The pixels that were mended or given up, by cause.
    drift_px
        How far the picture moved. The bins were moved back.
    """

    rise: np.ndarray
    bins: list[np.ndarray]
    timeline: Timeline
    inspected: np.ndarray
    dead: np.ndarray
    saturated: np.ndarray
    drift_px: float

    @property
    def ages(self) -> np.ndarray:
        """The mean age of each bin, from the start of the heating: seconds, or frames where the rate is not known."""
        return np.array([self.timeline.ages[frames].mean() for frames in self.bins])

    @property
    def counts(self) -> np.ndarray:
        """The number of frames in each bin."""
        return np.array([len(frames) for frames in self.bins])


def prepare(recording: Recording, timeline: Timeline | None = None) -> Decay:
    """Find the heating, the cold level, the part and the bad pixels and frames, and average into log-time bins.

    Examples
    --------
    >>> ages = np.arange(200) / 10 - 0.95
    >>> frames = 20 + np.where(ages > 0, 5 / np.sqrt(np.abs(ages)), 0)[:, None, None] * np.ones((16, 16))
    >>> decay = prepare(Recording.from_array(frames, fps=10))
    >>> decay.timeline.heating.kind, round(decay.timeline.heating.start, 2), decay.rise.shape
    ('flash', 0.95, (19, 16, 16))
    """
    with decoded(recording) as recording:
        timeline = timeline or sort_frames(recording)
        bins = _log_bins(timeline)
        rise = average(recording, bins, "Averaging the frames")
        levels = cold_levels(recording, timeline)
    stuck = rise[-1] >= timeline.ceiling
    for image, frames in zip(rise, bins, strict=True):
        if np.isfinite(timeline.ceiling):
            image[image >= timeline.ceiling - 0.5 * timeline.survey.noise * (len(frames) > 1)] = np.nan
        image -= next(cold for since, cold in reversed(levels) if since <= frames[0])
    rise[np.isinf(rise)] = np.nan
    if timeline.rescaled:
        _undo_rescaling(rise, timeline, bins)

    everywhere = np.ones(rise.shape[1:], bool)
    mended = mend_in_time(rise, everywhere)
    warmest = int(np.argmax([timeline.survey.level[frames].mean() for frames in bins]))
    swing = rise[warmest] if timeline.has_cold or timeline.rescaled else np.ptp(rise, axis=0)
    part = everywhere if timeline.rescaled else find_part(swing, timeline.survey.noise)
    dead = find_dead(rise, swing, part)
    saturated = (mended > 0) & part & ~dead
    lost = dead | (mended > MOST_MENDED * len(rise)) | stuck
    inspected = part & ~dilated(eroded(lost))  # lone pixels and lines are filled from their neighbours
    if np.count_nonzero(inspected & ~lost) < 50:
        raise NoHeatingError("too few pixels warm by more than the camera's noise")
    rise[np.isnan(rise)] = 0
    fill(rise, lost)
    drift_px, in_view = steady(rise) if timeline.has_cold else (0.0, everywhere)
    inspected = (eroded(inspected) if drift_px else inspected) & in_view
    return Decay(rise, bins, timeline, inspected, dead, saturated, drift_px)


def _log_bins(timeline: Timeline) -> list[np.ndarray]:
    """Split the usable frames evenly in log time: while the lamp is on, and again from when it goes off."""
    frames, duration = timeline.frames, timeline.heating.duration
    ages = timeline.ages[frames]
    cooling = ages > duration
    # Just after a long pulse little is new beneath the surface, so those frames need no fine bins.
    clock = np.log(np.where(cooling, ages - 0.75 * duration, ages))
    span = sum(np.ptp(clock[which]) for which in (cooling, ~cooling) if which.any())
    width = max(min(np.log(BIN_RATIO), span / 12), span / (MOST_BINS + 2))
    breaks = np.diff(cooling) | np.diff(np.searchsorted(timeline.resumed, frames, side="right")).astype(bool)
    while True:
        edges = np.flatnonzero(np.diff(np.floor((clock - clock[-1]) / width - 1e-9)).astype(bool) | breaks) + 1
        if len(edges) < MOST_BINS + breaks.sum():
            break
        width *= 1.03
    return [frames[start:stop] for start, stop in pairwise([0, *edges, len(frames)])]


def _undo_rescaling(rise: np.ndarray, timeline: Timeline, bins: list[np.ndarray]) -> None:
    """Give each bin, in place, the gain and offset that match its pattern to the first, and a thick part's decay."""
    first = rise[0].copy()
    pattern = thinned(first.ravel())
    for image, frames in zip(rise, bins, strict=True):
        values = thinned(image.ravel())
        gain = max(np.polyfit(pattern, values, 1)[0], 0.2 * values.std() / (pattern.std() + 1e-9), 1e-9)
        image[...] = (image - values.mean()) / gain + pattern.mean() + 0.7 * np.ptp(pattern)
        image *= timeline.heating.rise(timeline.ages[frames]).mean()
