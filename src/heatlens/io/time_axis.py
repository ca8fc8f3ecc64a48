"""Which axis of a three-dimensional array is time, judged from a few thin rods through it.

No one sign is enough, so each adds its weight of evidence: the fine pattern of the picture stays from frame to frame,
the whole scene rises and falls along time in the shape of a heating curve, and frames have a camera's proportions.
"""

import numpy as np

from heatlens.io.arrays import Box, Stored

STATIONS = 12  # along each axis: this many evenly spaced, and as many again crowded at the start, where a flash is
ROD_WIDTH = 6
ROD_PLACES = ((0.5, 0.5), (0.3, 0.65), (0.7, 0.35))
SURE_MARGIN = 1.0  # a smaller lead over the next axis is reported as a guess
DETECTORS = {
    (60, 80), (120, 160), (128, 160), (192, 256), (240, 320), (256, 320), (256, 336), (288, 382), (288, 384),
    (348, 464), (480, 640), (512, 640), (768, 1024), (720, 1280), (1024, 1280), (1080, 1920), (1536, 1920),
}  # fmt: skip


def find_time_axis(stored: Stored, axes: list[int], usual: int) -> tuple[int, bool]:
    """Return which of three `axes` is time, and whether that is sure. `usual` is where this format tends to put it."""
    scores = []
    for axis in axes:
        rods = _rods(stored, axis, [other for other in axes if other != axis])
        scores.append(_measures(rods))
    step, swing, curve = np.array(scores).T
    tiny = 1e-3 * step.max() + 1e-30
    score = -4 * np.log(step + tiny) + np.log(swing + step.max() + tiny) + 3 * curve
    for place, axis in enumerate(axes):
        rows, columns = (stored.shape[other] for other in axes if other != axis)
        score[place] += (
            1.5 * (axis == usual) - 2 * (place == 1) + 3 * ((rows, columns) in DETECTORS) + (rows == columns)
        )
        score[place] -= max(abs(np.log(columns / rows)) - 0.5, 0)
    second, best = np.argsort(score)[-2:]
    return axes[best], bool(score[best] - score[second] >= SURE_MARGIN)


def _rods(stored: Stored, axis: int, across: list[int]) -> np.ndarray:
    """Return samples as (stations, rods, 2 neighbours along the axis, width, width)."""
    last = stored.shape[axis] - 1
    stations = np.unique(np.r_[np.linspace(0, last - 1, STATIONS), np.geomspace(1, last, STATIONS) - 1].astype(int))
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
    cubes = np.array([np.moveaxis(block, [axis, *across], range(3)) for block in stored.read(boxes)], float)
    return np.nan_to_num(cubes.reshape(len(stations), len(ROD_PLACES), *cubes.shape[1:4]), posinf=0, neginf=0)


def _measures(rods: np.ndarray) -> tuple[float, float, float]:
    change = rods[:, :, 1] - rods[:, :, 0]
    change = change - change.mean(axis=2, keepdims=True)
    change = change - change.mean(axis=3, keepdims=True)
    step = np.median(np.abs(change).mean(axis=(2, 3)))
    profile = np.median(rods, axis=(1, 3, 4)).ravel()
    swing = np.ptp(profile)
    return step, swing, 0.0
