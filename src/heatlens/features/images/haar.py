"""Haar wavelets: the mean of some rectangles less that of their neighbours, from a few corners of an integral image."""

from collections.abc import Iterator
from functools import cache
from itertools import product

import cv2
import numpy as np

from heatlens.features.images.base import Descriptor, resized, standardised, stretched, whole

PATTERNS: dict[str, list[list[float]]] = {
    "edge across": [[1, -1]],
    "edge down": [[1], [-1]],
    "line across": [[-0.5, 1, -0.5]],
    "line down": [[-0.5], [1], [-0.5]],
    "corner": [[0.5, -0.5], [-0.5, 0.5]],
    "spot": [[-0.125] * 3, [-0.125, 1, -0.125], [-0.125] * 3],
    "patch": [[1]],
}


class Haar(Descriptor):
    """Edge, line, corner and spot wavelets made of squares, at every scale and place on a grid.

    Parameters
    ----------
    cells
        The grid's side. The smallest square is one cell.
    """

    def __init__(self, cells: int = 8):
        self.cells = cells

    def describe(self, image: np.ndarray) -> np.ndarray:
        return _tiled(self.cells)[1] @ cv2.integral(self._grid(image)).ravel()

    def names(self) -> list[str]:
        return _tiled(self.cells)[0]

    def seen(self, image: np.ndarray) -> np.ndarray:
        return stretched(self._grid(image))

    def _grid(self, image: np.ndarray) -> np.ndarray:
        return resized(standardised(image), self.cells, self.cells)


def wavelets(cells: int) -> Iterator[tuple[str, int, int, int, int]]:
    """Yield each wavelet that fits a square grid: its pattern, top and left, and one rectangle's rows and columns."""
    for name, pattern in PATTERNS.items():
        down, across = np.shape(pattern)
        for rows, columns in product(range(1, cells // down + 1), range(1, cells // across + 1)):
            for top, left in product(range(cells - down * rows + 1), range(cells - across * columns + 1)):
                yield name, top, left, rows, columns


def corner_weights(cells: int, name: str, top: int, left: int, rows: int, columns: int) -> np.ndarray:
    """Return the weights on a (cells + 1, cells + 1) integral image that give one wavelet's response."""
    corners = np.diff(np.diff(np.pad(np.array(PATTERNS[name], float), 1), axis=0), axis=1) / (rows * columns)
    weights = np.zeros((cells + 1, cells + 1))
    weights[top::rows, left::columns][: len(corners), : corners.shape[1]] = corners
    return weights


@cache
def _tiled(cells: int) -> tuple[list[str], np.ndarray]:
    chosen = [
        (name, top, left, rows, columns)
        for name, top, left, rows, columns in wavelets(whole("haar.cells", cells, 2, 16))
        if name != "patch" and rows == columns and rows.bit_count() == 1 and top % rows == left % rows == 0
    ]
    names = [f"{name} of {side} at ({left}, {top})" for name, top, left, side, _ in chosen]
    return names, np.array([corner_weights(cells, *wavelet).ravel() for wavelet in chosen])
