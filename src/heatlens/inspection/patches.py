"""The patches of a learned class that the detector did not call, and which of them stand out from sound material."""

from collections.abc import Iterator
from functools import cached_property

import cv2
import numpy as np

from heatlens.decay.bad_pixels import dilated
from heatlens.decay.survey import robust_spread, thinned
from heatlens.detect import Region
from heatlens.detect.images import resized
from heatlens.features.decay_stack import PHYSICAL, Stack, is_mark
from heatlens.io.labels import SOUND

LEAST_PIXELS = 6
LEAST_PROMINENCE = 6.5  # standard deviations; in one feature or another, noise reaches about 5.5 somewhere in a frame
LEAST_BLOCKS = 25  # fewer do not give a standard deviation
RIM_PX = 2  # of a call, within which its outline is uncertain
_FLOORS = {"contrast": 0.025, "texture": 0.1, "surface": 0.05, "": 0.2}  # the classic features also follow the lamps
SPREAD_FLOORS = np.array([next(_FLOORS[word] for word in _FLOORS if word in name) for name in PHYSICAL])
"""In the features' units: no real part is more even than this."""


def patches_of(mask: np.ndarray) -> Iterator[Region]:
    """Yield each connected patch of a mask."""
    count, numbers, boxes, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    for number in range(1, count):
        x, y, width, height = boxes[number, :4].tolist()
        window = slice(y, y + height), slice(x, x + width)
        yield Region(window, numbers[window] == number)


def covered(regions: list[Region], shape: tuple[int, ...]) -> np.ndarray:
    """Return the pixels of a frame that lie in any of the regions."""
    mask = np.zeros(shape, bool)
    for region in regions:
        mask[region.window] |= region.mask
    return mask


def unevenness(stack: Stack) -> np.ndarray:
    """Return how much each physical feature varies over the pixels that the detector takes for sound."""
    values = stack.rows(thinned(np.flatnonzero(stack.classes == SOUND))).T[: len(PHYSICAL)]
    return np.maximum([robust_spread(row) for row in values], SPREAD_FLOORS)


class Yardstick:
    """How much sound material varies in each feature, over patches of each size."""

    def __init__(self, stack: Stack, sound: np.ndarray) -> None:
        self._images, self._sound = stack.images[: len(PHYSICAL)], sound

    def prominence(self, region: Region) -> float:
        """Return how far a region stands out in its most telling feature, in standard deviations at its size."""
        if not self._levels:
            return 0.0
        usual, log_spreads = self._levels[0][0], np.array([spreads for _, spreads in self._levels])
        level = np.log2(region.mask.sum()) / 2
        spreads = np.exp([np.interp(level, np.arange(len(column)), column) for column in log_spreads.T])
        return float(np.abs((self._images[:, *region.window][:, region.mask].mean(axis=1) - usual) / spreads).max())

    @cached_property
    def _levels(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """The usual value and the log spread of the features, in blocks of 1, 2, 4... pixels a side."""
        levels, images, share = [], self._images, self._sound.astype(np.float32)
        while np.count_nonzero(sound := share > 0.9) >= LEAST_BLOCKS and min(share.shape) > 1:
            values = images.reshape(len(images), -1)[:, thinned(np.flatnonzero(sound))]
            spreads = np.array([robust_spread(row) for row in values])
            levels.append((np.median(values, axis=1), np.log(np.maximum(spreads, SPREAD_FLOORS))))
            shape = share.shape[0] // 2, share.shape[1] // 2
            images, share = np.array([resized(image, shape) for image in images]), resized(share, shape)
        return levels


def standing_out(stack: Stack, wanted: np.ndarray, yardstick: Yardstick) -> Iterator[tuple[Region, float]]:
    """Yield the patches of `wanted` that are neither noise nor the glow round a call, each with its prominence."""
    shape = wanted.shape
    calls = covered([call.region for call in stack.calls], shape)
    flaws = covered([call.region for call in stack.calls if not is_mark(call)], shape)
    # Marks spread as far as flaws do, but the detector divides all but their rims out of the contrast.
    glow = dilated(calls, 3 * RIM_PX)
    if flaws.any():
        glow |= cv2.distanceTransform((~flaws).view(np.uint8), cv2.DIST_L2, 3) < stack.halo_px
    rims = dilated(calls, RIM_PX)
    touching = dilated(rims, RIM_PX)
    for patch in patches_of(wanted & ~rims):
        size = patch.mask.sum()
        if size < LEAST_PIXELS:
            continue
        own = patch.mask & ~glow[patch.window] if touching[patch.window][patch.mask].any() else patch.mask
        if 3 * own.sum() >= size and (prominence := yardstick.prominence(Region(patch.window, own))) > LEAST_PROMINENCE:
            yield patch, prominence
