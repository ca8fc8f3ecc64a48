"""Which axis of a three-dimensional array is time, judged from samples along a few thin rods through it.

No one sign is enough, so each adds its weight of evidence, as a natural logarithm of odds. The weights for the values
were fitted on crops of flash, step, lock-in and unheated recordings, with and without noise and texture.
"""

from typing import NamedTuple

import numpy as np

from heatlens.io.arrays import Box, Stored

STATIONS = 12  # along each axis: this many evenly spaced, and as many again crowded at the start, where a flash is
ROD_WIDTH = 16  # enough pixels to see a camera's fixed pattern through its noise
ROD_PLACES = ((0.5, 0.5), (0.3, 0.65), (0.7, 0.35))
MIN_LENGTH = 5  # along a shorter axis the values show no shape
BRIEF_SHARE = 0.3  # a level that stays near its peak for more of the axis is a warm part, not a flash
SURE_MARGIN = 2.0  # a smaller lead over the next axis is reported as a guess

EARLY_WEIGHT, FLASH_WEIGHT, PATTERN_WEIGHT, TOGETHER_WEIGHT, HUMP_WEIGHT = 9.7, 9.0, 7.1, 2.3, -2.4
USUAL_WEIGHT = 1.0  # the axis that this format's writers tend to use
MIDDLE_WEIGHT = -4.0  # hardly anyone puts time between rows and columns
DETECTOR_WEIGHT = 5.0  # the other two axes are the size of a detector
SQUARE_WEIGHT = 1.5  # or are equal
OBLONG_WEIGHT = -1.5  # for each factor e by which they are more oblong than 2 to 1
DETECTORS = {
    (60, 80), (120, 160), (128, 160), (192, 256), (240, 320), (256, 320), (256, 336), (288, 382), (288, 384),
    (348, 464), (480, 640), (512, 640), (768, 1024), (720, 1280), (1024, 1280), (1080, 1920), (1536, 1920),
}  # fmt: skip


class _Signs(NamedTuple):
    """What the values do along one axis. All but `swing` are at most 1."""

    swing: float  # the range of the mean level
    hump: float  # the level rises once and falls once, as under a lamp or after a flash
    early: float  # and it does most of that near the start, as only a heating curve does
    flash: float  # anywhere along it, the level leaps up and soon falls away
    pattern: float  # the fine pattern across the axis stays from one place to the next
    together: float  # somewhere, every pixel steps the same way


def find_time_axis(stored: Stored, axes: list[int], usual: int) -> tuple[int, bool]:
    """Return which of three `axes` is time, and whether that is sure. `usual` is where this format tends to put it."""
    across = [[other for other in axes if other != axis] for axis in axes]
    with np.errstate(all="ignore"):
        signs = [_signs(stored, axis, others) for axis, others in zip(axes, across, strict=True)]
        swing, hump, early, flash, pattern, together = np.nan_to_num(signs).T
    odds = (EARLY_WEIGHT * early + FLASH_WEIGHT * flash) * (swing / (swing.max() or 1))
    odds += PATTERN_WEIGHT * pattern + TOGETHER_WEIGHT * together + HUMP_WEIGHT * hump
    odds *= sorted(stored.shape[axis] for axis in axes)[1] >= MIN_LENGTH
    odds[axes.index(usual)] += USUAL_WEIGHT
    odds[1] += MIDDLE_WEIGHT
    for place, others in enumerate(across):
        rows, columns = (stored.shape[other] for other in others)
        odds[place] += DETECTOR_WEIGHT * ((rows, columns) in DETECTORS) + SQUARE_WEIGHT * (rows == columns)
        odds[place] += OBLONG_WEIGHT * max(abs(np.log(columns / rows)) - np.log(2), 0)
    second, best = np.argsort(odds)[-2:]
    return axes[best], bool(odds[best] - odds[second] >= SURE_MARGIN)


def _signs(stored: Stored, axis: int, across: list[int]) -> _Signs:
    last = stored.shape[axis] - 1
    stations = np.unique(np.r_[np.linspace(0, last - 1, STATIONS), np.geomspace(1, last, STATIONS) - 1].astype(int))
    samples = _samples(stored, axis, across, stations)

    places, first = np.unique(np.add.outer(stations, [0, 1]), return_index=True)
    level = samples.mean(axis=(1, 3, 4)).ravel()[first]
    steps = np.abs(np.diff(level))
    hump = (2 * level.max() - level[0] - level[-1]) / steps.sum()
    early = 1 - steps @ (places[1:] + places[:-1]) / (last * steps.sum())
    warm = np.mean(np.interp(np.linspace(0, last), places, level) > level.max() - np.ptp(level) / 3)
    flash = max(np.diff(level).max(), 0) / np.ptp(level) * max(1 - warm / BRIEF_SHARE, 0)

    grain = np.sign(np.diff(np.diff(samples, axis=3), axis=4))
    share = np.diff(stations, append=last) / last
    kept = (grain[:, :, 0] * grain[:, :, 1]).mean(axis=(1, 2, 3)) @ share
    pattern = kept / (np.abs(grain).mean(axis=(1, 2, 3, 4)) @ share + 0.02)  # a flat picture has no pattern to keep
    together = np.abs(np.sign(samples[:, :, 1] - samples[:, :, 0]).mean(axis=(1, 2, 3))).max()
    return _Signs(np.ptp(level), hump, max(early * hump, 0), flash * hump, pattern, together)


def _samples(stored: Stored, axis: int, across: list[int], stations: np.ndarray) -> np.ndarray:
    """Return values as (stations, rods, 2 neighbours along the axis, width, width)."""
    boxes: list[Box] = []
    for station in stations.tolist():
        for place in ROD_PLACES:
            box = [slice(0, 1)] * len(stored.shape)
            box[axis] = slice(station, station + 2)
            for other, share in zip(across, place, strict=True):
                width = min(ROD_WIDTH, stored.shape[other])
                start = int(share * (stored.shape[other] - width))
                box[other] = slice(start, start + width)
            boxes.append(tuple(box))
    cubes = np.array([np.moveaxis(block, [axis, *across], range(3)) for block in stored.read(boxes)], np.float32)
    known = np.isfinite(cubes)
    if not known.all():
        cubes[~known] = np.median(cubes[known]) if known.any() else 0
    return cubes.reshape(len(stations), len(ROD_PLACES), *cubes.shape[1:4])
