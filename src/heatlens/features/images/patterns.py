"""Texture as the relations between nearby pixels: local binary patterns, and co-occurrence."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from scipy.special import entr

from heatlens.features.images.base import Descriptor, grey, resized, standardised, whole, wholes

MOST_POINTS = 24  # on a circle; with more, hardly any pattern is uniform
TIE = 1e-4  # of the image's deviation: interpolation must not turn an equal neighbour into a darker one
GREY_SPAN = 5.0  # deviations that the levels of a co-occurrence matrix cover
_STEPS = ((0, 1), (1, 1), (1, 0), (1, -1))
_PROPERTIES = ("contrast", "homogeneity", "energy", "correlation", "entropy")


class BinaryPatterns(Descriptor):
    """The share of each rotation-invariant uniform pattern, as its square root.

    Parameters
    ----------
    radii
        In pixels. A circle has 8 points for each pixel of radius, and at most 24.
    octaves
        The number of scales, each half the size of the last.
    """

    def __init__(self, radii: Sequence[int] = (1, 2, 3), octaves: int = 1):
        self.radii = radii
        self.octaves = octaves

    def describe(self, image: np.ndarray) -> np.ndarray:
        values, shares = standardised(image), []
        for octave, radius in self._circles():
            scaled = resized(values, *(max(side >> octave, 2 * radius + 2) for side in values.shape))
            codes, count = pattern_codes(scaled, radius), _points(radius) + 2
            shares.append(cv2.calcHist([codes], [0], None, [count], [0, count]).ravel() / codes.size)
        return np.sqrt(np.concatenate(shares))

    def names(self) -> list[str]:
        return [
            f"radius {radius}{f' at 1/{1 << octave}' * (octave > 0)}, "
            + (f"{code} brighter" if code <= _points(radius) else "mixed")
            for octave, radius in self._circles()
            for code in range(_points(radius) + 2)
        ]

    def seen(self, image: np.ndarray) -> np.ndarray:
        radius = max(radius for _, radius in self._circles())
        values = resized(standardised(image), *(max(side, 2 * radius + 2) for side in image.shape[:2]))
        return pattern_codes(values, radius) / (_points(radius) + 1)

    def _circles(self) -> list[tuple[int, int]]:
        radii, octaves = wholes("lbp.radii", self.radii, 1, 16), whole("lbp.octaves", self.octaves, 1, 5)
        return [(octave, radius) for octave in range(octaves) for radius in radii]


def pattern_codes(values: np.ndarray, radius: int) -> np.ndarray:
    """Return, inside a border of `radius`, how many points of a circle are no darker than its centre.

    Where those points form more than one arc, the code is the number of points plus one.
    """
    points, (rows, columns) = _points(radius), values.shape
    centre = values[radius:-radius, radius:-radius] - np.float32(TIE)
    brighter = np.empty((points, *centre.shape), bool)
    for index, step in enumerate(np.round(radius * np.exp(2j * np.pi * np.arange(points) / points), 5).tolist()):
        middle = (columns - 1) / 2 + step.real, (rows - 1) / 2 + step.imag
        np.greater_equal(cv2.getRectSubPix(values, centre.shape[::-1], middle), centre, out=brighter[index])
    changes = (brighter[1:] ^ brighter[:-1]).view(np.uint8).sum(axis=0, dtype=np.uint8)
    codes = brighter.view(np.uint8).sum(axis=0, dtype=np.uint8)
    return np.maximum(codes, (changes > 2).view(np.uint8) * np.uint8(points + 1))


def _points(radius: int) -> int:
    return min(8 * radius, MOST_POINTS)


class Cooccurrence(Descriptor):
    """Haralick's properties of the co-occurrence matrix: their mean over four directions, and their range.

    Parameters
    ----------
    distances
        Between the two pixels of a pair.
    levels
        The number of grey levels.
    """

    def __init__(self, distances: Sequence[int] = (1, 3, 8), levels: int = 16):
        self.distances = distances
        self.levels = levels

    def describe(self, image: np.ndarray) -> np.ndarray:
        levels, rows = self.quantised(image), []
        for distance in wholes("texture.distances", self.distances, 1, 64):
            found = properties(np.array(list(self._counts(levels, min(distance, min(levels.shape) - 1)))))
            rows += [found.mean(axis=1), np.ptp(found, axis=1)]
        return np.concatenate(rows)

    def names(self) -> list[str]:
        distances = wholes("texture.distances", self.distances, 1, 64)
        return [f"{name}{kind} at {each}" for each in distances for kind in ("", " range") for name in _PROPERTIES]

    def seen(self, image: np.ndarray) -> np.ndarray:
        counts = np.log1p(sum(self._counts(self.quantised(image), 1)))
        return counts / counts.max()

    def quantised(self, image: np.ndarray) -> np.ndarray:
        """Return the grey level of each pixel."""
        count = whole("texture.levels", self.levels, 2, 256)
        return np.clip(standardised(grey(image)) * (count / GREY_SPAN) + count / 2, 0, count - 1).astype(np.uint8)

    def _counts(self, levels: np.ndarray, distance: int) -> Iterator[np.ndarray]:
        for down, right in _STEPS:
            turned = levels[:, ::-1] if right < 0 else levels
            rows, columns = down * distance, abs(right) * distance
            pair = [turned[: len(turned) - rows, : turned.shape[1] - columns], turned[rows:, columns:]]
            counts = cv2.calcHist(pair, [0, 1], None, [self.levels] * 2, [0, self.levels] * 2)
            yield counts + counts.T


def properties(counts: np.ndarray) -> np.ndarray:
    """Return (properties, matrices) of a stack of symmetric co-occurrence matrices."""
    shares = counts / counts.sum(axis=(1, 2), keepdims=True, dtype=float)
    level = np.arange(counts.shape[1])
    apart, margin = np.subtract.outer(level, level) ** 2, shares.sum(axis=1)
    contrast, variance = (shares * apart).sum(axis=(1, 2)), margin @ level**2 - (margin @ level) ** 2
    return np.array(
        [
            contrast,
            (shares / (1 + apart)).sum(axis=(1, 2)),
            np.sqrt((shares**2).sum(axis=(1, 2))),
            1 - contrast / np.maximum(2 * variance, 1e-12),
            entr(shares).sum(axis=(1, 2)),
        ]
    )
