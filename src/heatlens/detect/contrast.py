"""What is left of a recording once everything that a sound plate would do is divided out."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from heatlens.detect.images import Window
from heatlens.detect.marks import Mark
from heatlens.detect.spreading import Spreading, Transfer
from heatlens.detect.wall import Diffusivity
from heatlens.physics.flaw import Disc, Slab

FAINTEST = 0.0025  # no real material is more even than that


@dataclass(frozen=True, eq=False)
class Contrast:
    """Each bin's rise over that of a sound plate with the same surface, less 1. Images cover `window` of the frame.

    Attributes
    ----------
    images
        (bins, rows, columns).
    doubt
        How far each value may be off because of the marks near it.
    mask
        The inspected pixels.
    reference
        The picture of the surface, about 1.
    lighting
        How well each pixel was heated, from 0 to 1. Noise in `images` is inversely proportional to it.
    surface
        The logarithm of the reference image, less the lamps.
    ages
        Of the bins.
    sound_curve
        The rise of the usual sound pixel in each bin.
    slab, spreading
        The sound plate.
    wall
        Its thickness over √α, where that was seen or can be worked out.
    transfer
        How the surface fades, from the reference, which is its bin 0.
    response
        Given a flaw and rates κ: what it adds to `images`, as `Slab.contrast` lays it out.
    earliest
        The age of the reference image. What shows before that counts as surface.
    scale_doubt
        How far the size of the contrast may be off, as a share of it.
    depth_doubt
        Likewise for depths, beyond what the fit and the diffusivity add; infinite where there can be none.
    faintest
        The least contrast that is called a flaw.
    levelled
        Whether the camera's offset was taken out of each pixel.
    opaque
        Whether the light was all absorbed at the surface, as far as can be told.
    periodic
        Whether the heating was lock-in. The first bin then holds the surface too, and helps only to measure a flaw.
    """

    window: Window
    images: np.ndarray
    doubt: np.ndarray
    mask: np.ndarray
    reference: np.ndarray
    lighting: np.ndarray
    surface: np.ndarray
    marks: list[Mark]
    ages: np.ndarray
    sound_curve: np.ndarray
    slab: Slab
    wall: float | None
    spreading: Spreading
    transfer: Transfer
    response: Callable[[Disc, np.ndarray], np.ndarray]
    earliest: float
    scale_doubt: float
    diffusivity: Diffusivity | None
    depth_doubt: float
    faintest: float = FAINTEST
    levelled: bool = True
    opaque: bool = True
    periodic: bool = False
    warnings: tuple[str, ...] = ()

    def first_bins(self, count: int) -> "Contrast":
        """Return the same contrast without its later bins."""
        return replace(
            self,
            images=self.images[:count],
            doubt=self.doubt[:count],
            ages=self.ages[:count],
            sound_curve=self.sound_curve[:count],
            response=lambda flaw, rates: self.response(flaw, rates)[:, :count],
        )

    def telling(self, curves: np.ndarray) -> np.ndarray:
        """Return the bins, along the last axis, that can tell a flaw from a mark."""
        return curves[..., 1:] if self.periodic else curves

    def blinded(self, covariance: np.ndarray) -> np.ndarray:
        """Return the bins' covariance, with no trust in a bin that cannot tell a flaw from a mark."""
        return covariance + np.diag(np.eye(len(covariance))[0]) if self.periodic else covariance
