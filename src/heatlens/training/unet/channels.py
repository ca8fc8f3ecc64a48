"""What the U-Net sees of a recording: images that mean the same for any material, frame rate and lamp.

Saved networks were trained on exactly these channels. A change to them needs a new `VERSION`, beside the old.
"""

import cv2
import numpy as np

from heatlens.decay.survey import robust_spread
from heatlens.detect import Findings
from heatlens.detect.images import blur, resized
from heatlens.errors import InputError

VERSION = 1
TIMES = np.geomspace(1 / 100, 1, 10)  # as shares of the recording's length
COUNT = 2 * len(TIMES) + 7
LEAST_NOISE = 1.5e-3  # of the rise; a recording with no noise has structure below this that no real one could show
PEAK_REACH_PX = 13  # from the rim of a usual flaw, this window takes in its middle
WIDEST_SPREAD_PX = 10.0  # where heat spreads farther than this by the last frame, pixels are finer than is of use
USUAL_MARK = 0.05  # of the surface's brightness
USUAL_NOISE = 0.003
USUAL_SPREAD_PX = 4.0


def channels_of(findings: Findings) -> np.ndarray:
    """Return (channels, rows, columns) over the contrast's window, with coarser pixels where they are very fine.

    The channels are the residual at ten times, in units of its noise; the same as a share of its nearby peak, which
    is what gives a flaw's size; the surface; the prediction's doubt; the lighting; and the noise and the distances
    that heat spreads along x and y, each as a level image.
    """
    contrast = findings.contrast
    if contrast.periodic:
        raise InputError("unet reads the cooling after a flash or a pulse, and cannot use lock-in heating")
    spreads = np.sqrt(2 * contrast.ages[-1] * np.array([contrast.spreading.x, contrast.spreading.y]))
    step = float(np.clip(np.sqrt(spreads.prod()) / WIDEST_SPREAD_PX, 1, max(min(contrast.mask.shape) / 32, 1)))
    shape = tuple(round(size / step) for size in contrast.mask.shape)
    weights = _resampling(contrast.ages)
    residual = np.array([resized(image, shape) for image in np.tensordot(weights, findings.residual, 1)])
    doubt = np.tensordot(weights[len(TIMES) // 2 :].mean(axis=0), contrast.doubt, 1)
    doubt, surface, lighting = (resized(image, shape) for image in (doubt, contrast.surface, contrast.lighting))
    inside = resized(contrast.mask, shape) > 0.5

    late = [robust_spread(image[inside]) for image in residual[len(TIMES) // 2 :]]
    noise = float(np.hypot(np.median(late), LEAST_NOISE))
    residual /= noise
    window = np.ones((PEAK_REACH_PX, PEAK_REACH_PX), np.uint8)
    peaks = np.array([blur(cv2.dilate(np.abs(blur(image, 0.8)), window), 2) for image in residual])
    levels = np.log([noise / USUAL_NOISE, *np.maximum(spreads / step, 1) / USUAL_SPREAD_PX])
    images = [
        *np.arcsinh(residual / 2),
        *(3 * residual / (peaks + 3)),
        np.arcsinh(surface / USUAL_MARK),
        np.abs(np.arcsinh(surface / USUAL_MARK)),
        np.arcsinh(doubt / noise),
        lighting,
        *(np.full(shape, level) for level in np.clip(levels, -1.5, 1.5)),
    ]
    return (np.array(images, np.float32) * inside).astype(np.float16)


def _resampling(ages: np.ndarray) -> np.ndarray:
    """Return the (times, bins) weights that average the bins round each of `TIMES`, or take the nearest."""
    places = np.log(ages / ages[-1])
    apart = (np.clip(np.log(TIMES), places[0], 0)[:, None] - places) / np.log(TIMES[1] / TIMES[0])
    closeness = -2.5 * apart**2
    weights = np.exp(closeness - closeness.max(axis=1, keepdims=True))
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
