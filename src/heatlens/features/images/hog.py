"""Histograms of oriented gradients, after Dalal and Triggs."""

from functools import lru_cache

import cv2
import numpy as np

from heatlens.features.images.base import Descriptor, gradients, resized, standardised, whole

CLIP = 0.2  # no one edge may fill more of a block than this, as in the original
FLAT = 1e-5  # a block with less gradient than this stays near zero
_GLYPH_PX = 24


class Hog(Descriptor):
    """The gradient's strength by direction in each cell, normalised over blocks of 2 x 2 cells.

    Parameters
    ----------
    rows, columns
        The window, in pixels, to which the image is scaled.
    cell
        The side of a cell, in pixels.
    bins
        The number of directions from 0 to 180 degrees.
    """

    def __init__(self, rows: int = 64, columns: int = 64, cell: int = 16, bins: int = 9):
        self.rows = rows
        self.columns = columns
        self.cell = cell
        self.bins = bins

    def describe(self, image: np.ndarray) -> np.ndarray:
        return blocks_of(self._cells(image)).ravel()

    def seen(self, image: np.ndarray) -> np.ndarray:
        cells = self._cells(image)
        strokes = np.zeros((self.bins, _GLYPH_PX, _GLYPH_PX), np.uint8)
        for index, stroke in enumerate(strokes):
            along = 0.45 * _GLYPH_PX * np.exp(1j * np.pi * ((index + 0.5) / self.bins + 0.5))  # across the gradient
            ends = [(round(_GLYPH_PX / 2 + end.real), round(_GLYPH_PX / 2 + end.imag)) for end in (along, -along)]
            cv2.line(stroke, ends[0], ends[1], (255,), 1, cv2.LINE_AA)
        glyphs = (cells[..., None, None] * strokes).max(axis=2).swapaxes(1, 2)
        return glyphs.reshape(len(cells) * _GLYPH_PX, -1) / (glyphs.max() or 1)

    def _cells(self, image: np.ndarray) -> np.ndarray:
        cell = whole("hog.cell", self.cell, 2, 64)
        size = whole("hog.rows", self.rows, 2 * cell, 512), whole("hog.columns", self.columns, 2 * cell, 512)
        return cells_of(standardised(resized(image, *size)), cell, whole("hog.bins", self.bins, 2, 36))


def cells_of(values: np.ndarray, cell: int, bins: int) -> np.ndarray:
    """Return the mean gradient by (cell row, cell column, direction)."""
    rows, columns = (side // cell for side in values.shape)
    along_x, along_y = (each[: rows * cell, : columns * cell] for each in gradients(values))
    strength, angle = cv2.cartToPolar(along_x, along_y)
    direction = cv2.LUT((angle * np.float32(bins / np.pi)).astype(np.uint8), (np.arange(256) % bins).astype(np.uint8))
    sums = np.bincount(
        (_first_bins(rows, columns, cell, bins) + direction).ravel(), strength.ravel(), rows * columns * bins
    )
    return (sums / cell**2).astype(np.float32).reshape(rows, columns, bins)


def blocks_of(cells: np.ndarray, flat: float = FLAT) -> np.ndarray:
    """Return each 2 x 2 cells as one vector of unit length, clipped and brought to unit length again."""
    blocks = np.concatenate([cells[:-1, :-1], cells[:-1, 1:], cells[1:, :-1], cells[1:, 1:]], axis=2)
    return _unit(np.minimum(_unit(blocks, flat), CLIP), flat)


def _unit(blocks: np.ndarray, flat: float) -> np.ndarray:
    return blocks / np.sqrt(np.einsum("ijk,ijk->ij", blocks, blocks) + np.float32(flat**2))[..., None]


def _first_bins(rows: int, columns: int, cell: int, bins: int) -> np.ndarray:
    """For each pixel, where its cell's histogram starts."""
    return np.add.outer(_cell_of(rows, cell) * (columns * bins), _cell_of(columns, cell) * bins)


@lru_cache(256)
def _cell_of(count: int, cell: int) -> np.ndarray:
    return np.arange(count * cell) // cell
