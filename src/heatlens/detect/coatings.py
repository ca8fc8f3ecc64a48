"""Marks that do not fade as the rest of the surface does, and so leave something that may pass for a flaw.

Paint that radiates unlike the part keeps its sharp edge while the heat under it spreads. On a curved part, heat seems
to spread more slowly where the surface turns away.
"""

import numpy as np

from heatlens.decay.bad_pixels import dilated
from heatlens.detect.contrast import Contrast
from heatlens.detect.images import blur, from_waves, to_waves
from heatlens.detect.marks import Mark
from heatlens.detect.spreading import Spreading

MOST_FIXED = 3.0  # of the mark's contrast, where what it absorbs and what it radiates pull opposite ways
LOCAL_SPREADING = (-1.5, 0.5)  # how far the logarithm of a diffusivity may be off at one mark
NUDGE = 0.8
AS_GOOD = 1.15  # a coating that leaves no more than this, against what a flaw leaves, is the likelier of the two


def fixed_shares(rise: np.ndarray, patterns: np.ndarray, marks: list[Mark], usual: float) -> np.ndarray:
    """Return the share of the surface's pattern that is emissivity, from marks' rims: no flaw is as sharp as they."""
    shares = np.full(rise.shape[1:], usual if usual > 0.02 else 0, np.float32)
    for mark in marks:
        late, pattern = rise[len(rise) // 2 :, *mark.window], patterns[len(rise) // 2 :, *mark.window]
        near = dilated(mark.mask, 2)
        logs = (np.log(np.maximum(top, 0.01) / np.maximum(pattern, 0.01)) for top in (late, rise[0][mark.window]))
        kept, lost = (np.array([(image - blur(image, 1.0))[near] for image in stack]) for stack in logs)
        share = float(np.sum(kept * lost) / (np.sum(lost * lost) + 1e-12))
        if abs(share - usual) > 0.03 and np.sum((share * lost) ** 2) > 0.1 * np.sum(kept * kept):
            shares[mark.window][near] = np.clip(share, -MOST_FIXED, MOST_FIXED)
    return shares


def coating(
    mark: Mark, left: np.ndarray, rival: np.ndarray, contrast: Contrast, noise: np.ndarray
) -> np.ndarray | None:
    """Return the mark's own part in what is `left` over its window, or None if a `rival` flaw explains that better.

    `noise` is the covariance between the bins.
    """
    inside, shape = contrast.mask[mark.window], mark.mask.shape
    waves = to_waves(contrast.surface[mark.window] * blur(dilated(mark.mask, 2).astype(np.float32), 1))
    bins = range(not contrast.periodic, len(left) + (not contrast.periodic))

    def spread(x: float, y: float) -> np.ndarray:
        rates = Spreading(x * contrast.spreading.x, y * contrast.spreading.y, 0).rates(shape).astype(np.float32)
        return from_waves(waves * np.array([contrast.transfer(index, rates) for index in bins]), shape) * inside

    usual = spread(1, 1)
    terms = [spread(1e-9, 1e-9) - usual, *((spread(*by) - usual) / np.log(NUDGE) for by in ((NUDGE, 1), (1, NUDGE)))]
    whitener, near = np.linalg.inv(np.linalg.cholesky(contrast.blinded(noise))), dilated(mark.mask, 5) & inside
    *design, seen, flaw = (
        (whitener @ np.array([blur(image, 1)[near] for image in stack])).ravel() for stack in (*terms, left, rival)
    )
    least, most = np.transpose([(0 if contrast.periodic else -MOST_FIXED, MOST_FIXED), *[LOCAL_SPREADING] * 2])
    amounts = np.clip(np.linalg.lstsq(np.transpose(design), seen)[0], least, most)
    unexplained = np.sum((seen - amounts @ design) ** 2)
    if unexplained > min(AS_GOOD * np.sum((seen - flaw) ** 2), np.sum((seen - flaw) ** 2 + seen**2) / 2):
        return None
    return np.tensordot(amounts, terms, 1).astype(np.float32)
