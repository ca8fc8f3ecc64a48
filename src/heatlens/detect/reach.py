"""What the recording could have shown: the smallest flaw that would be found at each depth."""

from dataclasses import dataclass

import numpy as np

from heatlens.decay.survey import thinned
from heatlens.detect.contrast import Contrast
from heatlens.detect.search import WHITE_GAIN, Level, disc_curves, matched, trial_depths

REFERENCE_STRENGTH = 0.5  # the flaw to be found resists heat half as much as the material above it
SURE = 1.3  # in standard deviations above the threshold: found nine times in ten
DIM_PERCENTILE = 2  # the figures hold where the part was heated this poorly
SMALLEST_PX = 2.0
WIDE = 6.0  # diameter over depth, at which a flaw counts as wide enough to show how deep the recording sees


@dataclass(frozen=True, eq=False)
class Reach:
    """The smallest round delamination that is found nine times in ten, by the forward model and the measured noise.

    Attributes
    ----------
    depths
        Over √α, rising: the root of a time.
    diameters_px
        At each depth; infinity where none would be found.
    deepest
        Over √α: how deep a wide flaw would be found; 0 where none would. Wide is six depths, or an eighth of the frame.
    shallowest
        Over √α: a flaw above this shows in the first usable picture, and may be called a surface mark.
    """

    depths: np.ndarray
    diameters_px: np.ndarray
    deepest: float
    shallowest: float


def find_reach(contrast: Contrast, levels: list[Level], px_per_depth: float | None) -> Reach:
    """Pass modelled flaws through the search's own filters. `px_per_depth` is √α over the pixel size, if known."""
    depths = np.linspace(1 / 8, 1, 8) * trial_depths(contrast, 2)[-1]
    light = np.percentile(thinned(contrast.lighting[contrast.mask]), DIM_PERCENTILE)
    filters = [matched(contrast.blinded(level.covariance), level.curves) / level.roughness[:, None] for level in levels]
    radii = np.geomspace(SMALLEST_PX / 2, max(min(contrast.mask.shape) / 4, SMALLEST_PX), 7)
    margins = np.zeros((len(radii), len(depths)))
    for margin, radius in zip(margins, radii, strict=True):
        curves = disc_curves(
            contrast, [level.step for level in levels], radius, [("gap", depth, REFERENCE_STRENGTH) for depth in depths]
        )
        for level, bank, curve in zip(levels, filters, curves, strict=True):
            score = (bank @ curve.T).max(axis=0) * light / (level.threshold + SURE)
            height = np.abs(contrast.telling(curve)).max(axis=1) * WHITE_GAIN / level.step
            margin[:] = np.maximum(margin, np.minimum(score, height / (0.5 * contrast.faintest)))
    logs = np.log(np.maximum.accumulate(margins) + 1e-12)
    diameters = np.array([2 * np.exp(np.interp(0, column, np.log(radii), right=np.inf)) for column in logs.T])
    diameters = np.maximum.accumulate(diameters)
    unit = px_per_depth or (contrast.spreading.x * contrast.spreading.y) ** 0.25
    seen = depths[diameters <= np.maximum(WIDE * depths * unit, min(contrast.mask.shape) / 8)]
    return Reach(depths, diameters, float(seen.max(initial=0)), float(np.sqrt(contrast.earliest)))
