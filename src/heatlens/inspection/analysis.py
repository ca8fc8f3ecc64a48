"""Everything that the physics gets from a recording, before any judgement."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from heatlens.decay import Decay, NoHeatingError, Timeline, prepare, sort_frames
from heatlens.detect import Contrast, Findings, Setup, divide_out, find_indications
from heatlens.detect.good_part import less_good_part
from heatlens.detect.waves import divide_out_wave, find_waves
from heatlens.errors import InputError
from heatlens.inspection.roi import LEAST_PIXELS, Roi, region_of_interest
from heatlens.maps import Map, Swing, standard_maps
from heatlens.recording import Recording
from heatlens.recording.tiles import decoded, meanwhile, one_blas_thread


@dataclass(frozen=True, eq=False)
class Analysis:
    """A recording, prepared and searched. It has a `decay`, or under lock-in heating a `swing`.

    `region` is the pixels that were asked for. `standard_maps` returns those of the decay, which are made only once.
    """

    recording: Recording
    setup: Setup
    region: np.ndarray
    timeline: Timeline
    decay: Decay | None
    swing: Swing | None
    findings: Findings
    standard_maps: Callable[[], list[Map]]


@one_blas_thread()
def analyse(
    recording: Recording,
    setup: Setup,
    *,
    roi: Roi | None = None,
    reference: Recording | None = None,
    lock_in_hz: float | None = None,
    for_report: bool = False,
) -> Analysis:
    """Prepare a recording and find its indications. `for_report` makes the standard maps beside the search.

    Raises
    ------
    NoHeatingError
        Where the recording, or its region of interest, shows no heating.
    """
    region = region_of_interest(roi, recording.shape[1:])
    if reference is not None and reference.shape[1:] != recording.shape[1:]:
        raise InputError(f"the reference {reference.name} has another frame size than {recording.name}")
    timeline, decay, swing, contrast = _contrast(recording, setup, region, lock_in_hz, reference is None)
    if reference is not None:
        try:
            good_timeline, *_, good = _contrast(reference, setup, np.ones_like(region), lock_in_hz, False)
        except NoHeatingError as error:
            raise InputError(f"the reference {reference.name} is of no use: {error}") from error
        contrast = less_good_part(contrast, timeline.heating, good, good_timeline.heating, region.shape)

    def make_maps() -> list[Map]:
        return standard_maps(decay, recording.rise_unit, recording.time_unit) if decay else []

    maps = meanwhile(make_maps) if for_report else cache(make_maps)
    findings = find_indications(contrast, region.shape, setup)
    return Analysis(recording, setup, region, timeline, decay, swing, findings, maps)


def _contrast(
    recording: Recording, setup: Setup, region: np.ndarray, lock_in_hz: float | None, uniform: bool
) -> tuple[Timeline, Decay | None, Swing | None, Contrast]:
    timed = recording.times is not None
    with decoded(recording) as frames:
        timeline = sort_frames(frames, lock_in_hz=lock_in_hz)
        if timeline.heating.kind == "lock-in":
            waves = find_waves(frames, timeline)
            return timeline, None, waves.swing, divide_out_wave(waves, _within(region, waves.inspected), setup, timed)
        decay = prepare(frames, timeline)
    return timeline, decay, None, divide_out(decay, _within(region, decay.inspected), setup, timed, uniform=uniform)


def _within(region: np.ndarray, part: np.ndarray) -> np.ndarray:
    inspected = region & part
    if inspected.sum() < LEAST_PIXELS / 2 or min(inspected.any(axis=0).sum(), inspected.any(axis=1).sum()) < 6:
        raise NoHeatingError("too little of the region warms by more than the camera's noise")
    return inspected
