"""Take out what a good part shows too: ribs, steps and whatever else is there by design."""

from dataclasses import replace

import cv2
import numpy as np

from heatlens.decay import Heating
from heatlens.decay.bad_pixels import fill
from heatlens.decay.survey import robust_spread, thinned
from heatlens.detect.contrast import Contrast
from heatlens.detect.images import blur
from heatlens.errors import InputError

UNLIKE = 0.03  # of the good part's own contrast: how far two parts of one design may differ
MISALIGNED_PX = 0.3
SECTION_DOUBT = 0.13  # in a depth: flaws are fitted in a plate of one thickness, where the part has several
WORST_MATCH = 0.5  # of the good part's structure, left over once aligned


def less_good_part(
    contrast: Contrast, heating: Heating, good: Contrast, good_heating: Heating, shape: tuple[int, ...]
) -> Contrast:
    """Return the contrast against a good part, which is turned and moved to match."""
    _require_alike(contrast, heating, good, good_heating)
    if contrast.periodic:  # one of the two may lack the cold frames or the length that the last bins need
        contrast, good = (one.first_bins(min(len(contrast.ages), len(good.ages))) for one in (contrast, good))
    theirs, known = np.zeros((len(good.images), *shape), np.float32), np.zeros(shape, bool)
    theirs[:, *good.window], known[good.window] = good.images, good.mask
    fill(theirs, ~known)
    if not contrast.periodic:
        shares = [np.interp(np.log(contrast.ages), np.log(good.ages), unit) for unit in np.eye(len(good.ages))]
        theirs = np.tensordot(np.array(shares, np.float32), theirs, (0, 0))

    warp = _alignment(contrast, theirs, known)
    theirs = np.array([_moved(image, warp, contrast) for image in theirs])
    mask = contrast.mask & (_moved(known.astype(np.float32), warp, contrast, cv2.BORDER_CONSTANT) > 0.5)
    images = contrast.images - theirs if contrast.periodic else (1 + contrast.images) / (1 + theirs) - 1
    smooth = np.array([blur(image, 1.5) for image in theirs])
    doubt = contrast.doubt + UNLIKE * np.abs(smooth) + MISALIGNED_PX * np.hypot(*np.gradient(smooth, axis=(1, 2)))
    uneven = min(float(np.ptp(np.percentile(thinned(smooth[-1][mask]), [2, 98]))), SECTION_DOUBT)
    return replace(
        contrast,
        images=images * mask,
        doubt=doubt,
        mask=mask,
        lighting=contrast.lighting * mask,
        depth_doubt=float(np.hypot(contrast.depth_doubt, uneven)),
    )


def _require_alike(contrast: Contrast, heating: Heating, good: Contrast, good_heating: Heating) -> None:
    if heating.frequency or good_heating.frequency:
        alike = abs((heating.frequency or 0) - (good_heating.frequency or 0)) < 0.02 * (heating.frequency or 0)
    else:
        alike = heating.kind == good_heating.kind
        alike &= heating.kind != "pulse" or abs(good_heating.duration / heating.duration - 1) < 0.1
    if not alike:
        raise InputError("the reference was not heated as the part was; record both in the same way")
    if not contrast.periodic and good.ages[-1] < 0.9 * contrast.ages[-1]:
        raise InputError("the reference is shorter than the recording; record both in the same way")


def _moved(image: np.ndarray, warp: np.ndarray, contrast: Contrast, border: int = cv2.BORDER_REPLICATE) -> np.ndarray:
    """Return an image of the good part's frame over the contrast's window, after a shift in x and y and a turn."""
    rows, columns = contrast.mask.shape
    matrix = cv2.getRotationMatrix2D(((columns - 1) / 2, (rows - 1) / 2), -float(np.degrees(warp[2])), 1)
    matrix[:, 2] += warp[:2] + np.array([contrast.window[1].start, contrast.window[0].start])
    return cv2.warpAffine(
        image, matrix, (columns, rows), flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP, borderMode=border
    )


def _alignment(contrast: Contrast, theirs: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Return the shift and turn that lay the good part's structure on the part's. Flaws count as outliers."""
    late, mask = slice(1, 2) if contrast.periodic else slice(-4, None), contrast.mask
    structure, own = theirs[late].mean(axis=0), contrast.images[late].mean(axis=0, keepdims=True)
    fill(own, ~mask)
    warp, noise = np.zeros(3), robust_spread((structure - blur(structure, 1.5))[known])
    if np.ptp(np.percentile(blur(structure, 1.5)[known], [1, 99])) < 4 * noise + 0.005:
        return warp  # a plain plate has nothing to align, and needs none
    y, x = (places - places.mean() for places in np.ogrid[: mask.shape[0], : mask.shape[1]])
    leeway = np.array([min(mask.shape) / 30, min(mask.shape) / 30, 0.02])  # straight ribs leave one direction open
    for sigma in np.repeat(np.geomspace(max(min(mask.shape) / 16, 1.5), 1.5, 4), 5):
        seen = blur(_moved(structure, warp, contrast), sigma)
        down, across = np.gradient(seen)
        terms = (across, down, down * x - across * y, np.ones_like(seen), blur(own[0], sigma) - seen)
        *design, gap = (thinned(term[mask]) for term in terms)
        gap = gap - np.median(gap)
        scale = robust_spread(gap) ** 2 + 0.5 * sigma**2 * (design[0] ** 2 + design[1] ** 2) + 1e-12
        weighted = np.array(design) / (scale + gap**2) / (100 * sigma**2)
        prior = np.diag([*leeway**-2, 0])
        warp += np.linalg.solve(np.inner(weighted, design) + prior, weighted @ gap - prior @ [*warp, 0])[:3]
    pattern = thinned(seen[mask]) - np.median(thinned(seen[mask]))
    strong = np.abs(pattern) > 0.3 * np.percentile(np.abs(pattern), 99)
    if np.median(np.abs(gap[strong] / pattern[strong])) > WORST_MATCH:
        raise InputError("the reference does not match the part; check that it is the same design, in the same place")
    return warp
