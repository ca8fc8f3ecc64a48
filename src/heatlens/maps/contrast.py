"""Differential absolute contrast, which needs no sound region to compare with."""

from dataclasses import dataclass

import numpy as np

from heatlens.maps.cooling import Source, ages_of, cooling_of


@dataclass(frozen=True, eq=False)
class AbsoluteContrast:
    """rise(t) - √(t'/t)·rise(t') as (times, rows, columns), for the frames at `times` and t' = `reference_time`."""

    images: np.ndarray
    times: np.ndarray
    reference_time: float


def dac(
    source: Source, times: np.ndarray | list[float] | None = None, reference_time: float | None = None
) -> AbsoluteContrast:
    """Subtract from each pixel the cooling that a thick, sound part would show after `reference_time`.

    Times count from the start of the heating, and the nearest frames are taken. By default the reference is the first
    cooling frame, and eight times lie evenly in log time after it. After a long pulse, its own decay replaces 1/√t.
    """
    with cooling_of(source) as cooling:
        ages = ages_of(cooling)
        first = 0 if reference_time is None else int(np.abs(ages - reference_time).argmin())
        wanted = np.geomspace(ages[first], ages[-1], 9)[1:] if times is None else np.atleast_1d(times)
        chosen = np.abs(ages - wanted[:, None]).argmin(axis=1)
        sound = cooling.timeline.heating.rise(ages)
        weights = np.zeros((len(chosen), len(ages)))
        weights[np.arange(len(chosen)), chosen] = 1
        weights[:, first] -= sound[chosen] / sound[first]
        return AbsoluteContrast(cooling.sums(weights, "Taking contrast"), ages[chosen], float(ages[first]))
