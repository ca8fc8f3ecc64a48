"""Take out what a good part shows too: ribs, steps and whatever else is there by design."""

from dataclasses import replace

import cv2
import numpy as np

from heatlens.decay import Heating
from heatlens.decay.bad_pixels import eroded, fill
from heatlens.decay.survey import robust_spread
from heatlens.detect.contrast import Contrast
from heatlens.detect.images import blur
from heatlens.errors import InputError

UNLIKE = 0.03  # of the good part's own contrast: how far two parts of one design may differ
MISALIGNED_PX = 0.3
LEAST_MATCH = 0.5  # correlation of the two parts' structure, once aligned


def less_good_part(
    contrast: Contrast, heating: Heating, good: Contrast, good_heating: Heating, shape: tuple[int, ...]
) -> Contrast:
    """Return the contrast against a good part, which is turned and moved to match."""
    _require_alike(contrast, heating, good, good_heating)
    theirs, known = np.zeros((len(good.images), *shape), np.float32), np.zeros(shape, bool)
    theirs[:, *good.window], known[good.window] = good.images, good.mask
    fill(theirs, ~known)
    if not contrast.periodic:
        shares = [np.interp(np.log(contrast.ages), np.log(good.ages), unit) for unit in np.eye(len(good.ages))]
        theirs = np.tensordot(np.array(shares, np.float32), theirs, (0, 0))

    warp, size = _alignment(contrast, theirs, known), contrast.mask.shape[::-1]

    def moved(image: np.ndarray, border: int) -> np.ndarray:
        return cv2.warpAffine(image, warp, size, flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP, borderMode=border)

    theirs = np.array([moved(image, cv2.BORDER_REPLICATE) for image in theirs])
    mask = contrast.mask & (moved(known.astype(np.float32), cv2.BORDER_CONSTANT) > 0.5)
    images = contrast.images - theirs if contrast.periodic else (1 + contrast.images) / (1 + theirs) - 1
    smooth = np.array([blur(image, 1.5) for image in theirs])
    doubt = contrast.doubt + UNLIKE * np.abs(smooth) + MISALIGNED_PX * np.hypot(*np.gradient(smooth, axis=(1, 2)))
    # The commonest thickness need not be the greatest, so flaws may lie below its back wall.
    return replace(contrast, images=images * mask, doubt=doubt, mask=mask, lighting=contrast.lighting * mask)


def _require_alike(contrast: Contrast, heating: Heating, good: Contrast, good_heating: Heating) -> None:
    if heating.frequency or good_heating.frequency:
        alike = abs((heating.frequency or 0) - (good_heating.frequency or 0)) < 0.02 * (heating.frequency or 0)
    else:
        alike = heating.kind == good_heating.kind
        alike &= heating.kind != "pulse" or abs(good_heating.duration / heating.duration - 1) < 0.1
    if not alike:
        raise InputError("the reference was not heated as the part was; record both in the same way")
    if good.ages[-1] < 0.9 * contrast.ages[-1]:
        raise InputError("the reference is shorter than the recording; record both in the same way")


def _alignment(contrast: Contrast, theirs: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Return the turn and shift from the contrast's pixels to the good part's."""
    in_place = np.array([[1, 0, contrast.window[1].start], [0, 1, contrast.window[0].start]], np.float32)
    structure = blur(theirs[-2:].mean(axis=0), 1.5)
    noise = robust_spread((theirs[-1] - blur(theirs[-1], 1.5))[known])
    if np.ptp(np.percentile(structure[known], [1, 99])) < 4 * noise + 0.002:
        return in_place  # a plain plate has nothing to align, and needs none
    own = contrast.images[-2:].mean(axis=0, keepdims=True)
    fill(own, ~contrast.mask)
    # Flaws must not lead the alignment, so nothing counts for more than the structure itself does.
    own, warp = np.clip(own[0], structure[known].min(), structure[known].max()), in_place.copy()
    stop, usable = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 60, 1e-6), eroded(known).view(np.uint8)
    try:
        for sigma in (8.0, 3.0):
            _, warp = cv2.findTransformECC(
                blur(own, sigma), blur(structure, sigma), warp, cv2.MOTION_EUCLIDEAN, stop, usable, 1
            )
        for _ in range(3):
            seen = cv2.warpAffine(
                structure,
                warp,
                own.shape[::-1],
                flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR,
                borderMode=cv2.BORDER_REPLICATE,
            )
            gap = blur(own, 1.5) - seen
            cleaned = seen + np.where(np.abs(gap - np.median(gap)) < 5 * robust_spread(gap), gap, np.median(gap))
            _, warp = cv2.findTransformECC(
                cleaned.astype(np.float32), structure, warp, cv2.MOTION_EUCLIDEAN, stop, usable, 1
            )
        match = np.corrcoef(own[contrast.mask], seen[contrast.mask])[0, 1]
    except cv2.error:
        match = 0.0
    if not match > LEAST_MATCH:
        raise InputError(
            "the reference cannot be aligned with the part; check that it is the same design in the same place"
        )
    return warp
