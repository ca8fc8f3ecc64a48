"""Descriptors of how coarse an image is and which way it runs, wherever in it things lie."""

from functools import lru_cache
from itertools import pairwise
from typing import Any

import cv2
import numpy as np

from heatlens.features.images.base import Descriptor, gradients, grey, standardised, stretched, whole

EDGE_STEP = (0.5, 1.0)  # Canny's two thresholds, in deviations of the image over two pixels
DIRECTIONS = 6
FLOOR = 1e-4  # keeps the logarithm of a flat image finite
_FIXED_POINT = 256  # Canny takes gradients as whole numbers
_EDGE_MEASURES = ("edge share", "strength", "unevenness", "strongest", "alignment")
_TAILS = (0.002, 0.03, 0.25, 0.75, 0.97, 0.998)


class Bands(Descriptor):
    """Each level of a Laplacian pyramid: its mean contrast, and how far its dark and bright tails reach beyond that.

    The tails notice a thin scratch or a few pits, which leave the averages of other descriptors almost unchanged.

    Parameters
    ----------
    octaves
        The number of levels, each half the size of the last.
    """

    def __init__(self, octaves: int = 5):
        self.octaves = octaves

    def describe(self, image: np.ndarray) -> np.ndarray:
        rows = []
        for band in self._bands(image):
            ranked, contrast = np.sort(band, axis=None), np.abs(band).mean() + FLOOR / 10
            rows += [[np.log(contrast)], np.arcsinh(ranked[(np.array(_TAILS) * band.size).astype(int)] / contrast)]
        return np.concatenate(rows)

    def names(self) -> list[str]:
        measures = ["contrast", *(f"{100 * tail:g} % tail" for tail in _TAILS)]
        return [f"{name} at {1 << octave} px" for octave in range(self.octaves) for name in measures]

    def seen(self, image: np.ndarray) -> np.ndarray:
        return stretched(self._bands(image)[self.octaves // 3])

    def _bands(self, image: np.ndarray) -> list[np.ndarray]:
        levels = [grey(image)]
        for _ in range(whole("bands.octaves", self.octaves, 1, 8)):
            levels.append(cv2.pyrDown(levels[-1]))
        return [fine - cv2.pyrUp(coarse, dstsize=fine.shape[::-1]) for fine, coarse in pairwise(levels)]


class Edges(Descriptor):
    """At each scale: the share of Canny edge pixels, the gradient's strength and spread, and its directions.

    Parameters
    ----------
    octaves
        The number of scales, each half the size of the last.
    """

    def __init__(self, octaves: int = 3):
        self.octaves = octaves

    def describe(self, image: np.ndarray) -> np.ndarray:
        values = standardised(image)
        rows: list[Any] = []
        for _ in range(whole("edges.octaves", self.octaves, 1, 5)):
            values = cv2.pyrDown(values) if rows else cv2.GaussianBlur(values, (3, 3), 0)
            along_x, along_y = gradients(values)
            strength = cv2.magnitude(along_x, along_y)
            mean = strength.mean() + FLOOR
            xx, yy, xy = np.mean(along_x**2), np.mean(along_y**2), np.mean(along_x * along_y)
            angles = (cv2.phase(along_x, along_y) * (DIRECTIONS / np.pi) + 0.5).astype(int) % DIRECTIONS
            measures = [np.sqrt(_canny(along_x, along_y).mean()), np.log(mean), strength.std() / mean]
            measures += [np.log1p(strength.max() / mean), np.hypot(xx - yy, 2 * xy) / (xx + yy + FLOOR**2)]
            rows += [measures, np.bincount(angles.ravel(), strength.ravel(), DIRECTIONS) / (mean * strength.size)]
        return np.concatenate(rows)

    def names(self) -> list[str]:
        measures = [*_EDGE_MEASURES, *(f"gradient at {180 * index // DIRECTIONS}°" for index in range(DIRECTIONS))]
        return [name + f" at 1/{1 << octave}" * (octave > 0) for octave in range(self.octaves) for name in measures]

    def seen(self, image: np.ndarray) -> np.ndarray:
        return _canny(*gradients(cv2.GaussianBlur(standardised(image), (3, 3), 0))).astype(float)


def _canny(along_x: np.ndarray, along_y: np.ndarray) -> np.ndarray:
    x, y = (np.clip(each * _FIXED_POINT, -16_000, 16_000).astype(np.int16) for each in (along_x, along_y))
    return cv2.Canny(x, y, EDGE_STEP[0] * _FIXED_POINT, EDGE_STEP[1] * _FIXED_POINT, L2gradient=True) > 0


class Fourier(Descriptor):
    """The logarithm of the mean power in rings of frequency, and of each direction's share in two bands.

    Parameters
    ----------
    rings
        Their number. They widen in equal ratios from 1/64 to 1/2 of a cycle a pixel.
    wedges
        The number of directions from 0 to 180 degrees.
    """

    def __init__(self, rings: int = 10, wedges: int = 6):
        self.rings = rings
        self.wedges = wedges

    def describe(self, image: np.ndarray) -> np.ndarray:
        power = _power(image)
        rings, wedges = whole("fourier.rings", self.rings, 2, 64), whole("fourier.wedges", self.wedges, 1, 36)
        ring, wedge = _sectors(power.shape, rings, wedges)
        by_ring, by_wedge = _means(ring, power, rings), _means(wedge, power, 2 * wedges).reshape(2, wedges)
        return np.log(np.concatenate([by_ring, (by_wedge / by_wedge.sum(axis=1, keepdims=True)).ravel()]))

    def names(self) -> list[str]:
        rings = [f"period {period:.3g} px" for period in 64 / 32 ** ((np.arange(self.rings) + 0.5) / self.rings)]
        angles = [180 * index // self.wedges for index in range(self.wedges)]
        return rings + [f"{band} at {angle}°" for band in ("coarse", "fine") for angle in angles]

    def seen(self, image: np.ndarray) -> np.ndarray:
        return stretched(np.fft.fftshift(np.log(_power(image) + FLOOR)))


def _power(image: np.ndarray) -> np.ndarray:
    values = standardised(image)
    values = values * cv2.createHanningWindow(values.shape[::-1], cv2.CV_32F)
    rows, columns = (cv2.getOptimalDFTSize(side) - side for side in values.shape)
    spectrum = cv2.dft(np.pad(values, ((0, rows), (0, columns))), flags=cv2.DFT_COMPLEX_OUTPUT)
    return (spectrum[..., 0] ** 2 + spectrum[..., 1] ** 2) / values.size


@lru_cache(8)
def _sectors(shape: tuple[int, int], rings: int, wedges: int) -> tuple[np.ndarray, np.ndarray]:
    """The ring of each frequency, and its wedge in the coarse or the fine band."""
    frequency = np.add.outer(1j * np.fft.fftfreq(shape[0]), np.fft.fftfreq(shape[1])).ravel()
    ring = np.digitize(np.abs(frequency), np.geomspace(1 / 64, 1 / 2, rings + 1)[1:-1])
    return ring, np.round(np.angle(frequency) * wedges / np.pi).astype(int) % wedges + wedges * (ring >= rings // 2)


def _means(sector: np.ndarray, power: np.ndarray, count: int) -> np.ndarray:
    return np.bincount(sector, power.ravel(), count) / np.maximum(np.bincount(sector, minlength=count), 1) + FLOOR**2
