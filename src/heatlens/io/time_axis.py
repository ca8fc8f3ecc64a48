"""Which axis of a three-dimensional array is time, judged from samples along a few thin rods through it.

No one sign is enough, so each adds its weight of evidence, as a natural logarithm of odds. The weights for the values
were fitted on 6,000 small cubes: crops of simulated plates under every heating, closed forms, and unheated scenes.
"""

from typing import NamedTuple

import numpy as np

from heatlens.io.arrays import Box, Stored

STATIONS = 12  # along each axis: this many evenly spaced, and as many again crowded at the start, where a flash is
ROD_WIDTH = 16  # enough pixels to see a camera's fixed pattern through its noise
ROD_PLACES = ((0.5, 0.5), (0.3, 0.65), (0.7, 0.35))
MIN_LENGTH = 5  # along a shorter axis the values show no shape
FLAT = 0.02  # a picture with less grain than this has no pattern to keep
CHANCE_AGREEMENT = 0.01  # of the signs of pure noise, a few deviations
NOISE_BEND = 15  # what noise alone adds to the bend, in its own deviations for each step along the axis
EVEN = 0.03  # of its greatest unevenness: a picture is never taken to be more even than this
TINY = 1e-9  # keeps the logarithms of a flat array finite
SURE_MARGIN = 3.0  # a smaller lead over the next axis is reported as a guess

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
    """What the values do along one axis."""

    swing: float  # the range of the mean level, as a share of the widest along any axis
    early: float  # the level rises and falls mostly near the start, as only a heating curve does
    bend: float  # it turns sharply, as when a lamp is switched; the light on a part varies gently
    even_start: float  # the picture across the axis starts even, and only then warms unevenly
    contrast: float  # that picture's own contrast changes a great deal, as it does where time lies across the axis
    pattern: float  # its fine pattern stays from one place to the next
    faint_pattern: float  # and from end to end, which shows even where the pattern is far under the noise


WEIGHTS = _Signs(swing=0.2, early=10.0, bend=1.2, even_start=1.8, contrast=-6.9, pattern=10.2, faint_pattern=3.3)


def find_time_axis(stored: Stored, axes: list[int], usual: int) -> tuple[int, bool]:
    """Return which of three `axes` is time, and whether that is sure. `usual` is where this format tends to put it."""
    across = [[other for other in axes if other != axis] for axis in axes]
    odds = np.dot(WEIGHTS, _compared(stored, axes, across))
    odds *= sorted(stored.shape[axis] for axis in axes)[1] >= MIN_LENGTH
    odds[axes.index(usual)] += USUAL_WEIGHT
    odds[1] += MIDDLE_WEIGHT
    for place, others in enumerate(across):
        rows, columns = (stored.shape[other] for other in others)
        odds[place] += DETECTOR_WEIGHT * ((rows, columns) in DETECTORS) + SQUARE_WEIGHT * (rows == columns)
        odds[place] += OBLONG_WEIGHT * max(abs(np.log(columns / rows)) - np.log(2), 0)
    second, best = np.argsort(odds)[-2:]
    return axes[best], bool(odds[best] - odds[second] >= SURE_MARGIN)


def _compared(stored: Stored, axes: list[int], across: list[list[int]]) -> _Signs:
    """Return each sign for the three axes. Those in the unit of the values become shares of the greatest."""
    with np.errstate(all="ignore"):
        noises, found = zip(*(_signs(stored, *each) for each in zip(axes, across, strict=True)), strict=True)
    signs, noise = _Signs(*np.nan_to_num(found).T), min(noises) + TINY
    swing, contrast = (each / (np.max(each) + 2 * noise) for each in (signs.swing, signs.contrast))
    bend = signs.bend * swing.max()  # a level that is flat along every axis bends only by chance
    return signs._replace(swing=swing, early=signs.early * swing, bend=bend, contrast=contrast)


def _signs(stored: Stored, axis: int, across: list[int]) -> tuple[float, _Signs]:
    """Return the noise of a value, and the signs along an axis."""
    last = stored.shape[axis] - 1
    stations = np.unique(np.r_[np.linspace(0, last - 1, STATIONS), np.geomspace(1, last, STATIONS) - 1].astype(int))
    pairs = _samples(stored, axis, across, stations)
    places, first = np.unique(np.add.outer(stations, [0, 1]), return_index=True)
    patches = pairs.swapaxes(1, 2).reshape(-1, len(ROD_PLACES), *pairs.shape[3:])[first]

    level = patches.mean(axis=(1, 2, 3))
    steps = np.abs(np.diff(level))
    hump = (2 * level.max() - level[0] - level[-1]) / steps.sum()
    early = 1 - steps @ (places[1:] + places[:-1]) / (last * steps.sum())
    bend = np.abs(np.diff(np.diff(level) / np.diff(places))).sum() * last
    unevenness = np.abs(patches[:, 1].mean(axis=(1, 2)) - patches[:, 2].mean(axis=(1, 2)))

    grain = _grain(np.diff(np.diff(pairs, axis=3), axis=4))
    share = np.diff(stations, append=last) / last
    kept = (grain[:, :, 0] * grain[:, :, 1]).mean(axis=(1, 2, 3)) @ share
    fine = np.diff(np.diff(patches, 2, axis=2), 2, axis=3)  # no slope of the light or of the cooling is left in it
    noise, fine = (fine.std() / 6 if fine.size else 0), _grain(fine)
    agreement = (fine.sum(axis=0) ** 2 - (fine**2).sum(axis=0)).sum() / (len(fine) - 1)
    faint = noise / ROD_WIDTH + TINY  # the noise of a patch's mean
    return noise, _Signs(
        swing=np.ptp(level),
        early=max(early * hump, 0),
        bend=np.log(max(bend - NOISE_BEND * faint * last, 0) + 3 * noise + TINY),
        even_start=np.log((unevenness.max() + 4 * faint) / (unevenness[0] + EVEN * unevenness.max() + 4 * faint)),
        contrast=np.ptp(patches.reshape(len(patches), -1).std(axis=1)),
        pattern=kept / (np.abs(grain).mean(axis=(1, 2, 3, 4)) @ share + FLAT),
        faint_pattern=np.log(max(agreement / (np.abs(fine).sum() + FLAT * fine.size) / CHANCE_AGREEMENT, 1)),
    )


def _grain(differences: np.ndarray) -> np.ndarray:
    """Return the signs of a picture's differences, less what a whole row or column shares, which is no pattern."""
    signs = np.sign(differences)
    for axis in (-1, -2) if signs.size else ():
        signs -= signs.mean(axis=axis, keepdims=True)
    return signs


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
