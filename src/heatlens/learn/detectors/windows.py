"""The windows that both detectors slide over an image, and which of them show a marked thing.

A window is `BOX_CELLS` cells a side, with one more cell of context all round, and moves a cell at a time. Each shape of
box has its own level: a grid of cells over the whole image, stretched so that the window takes that shape.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Self

import cv2
import numpy as np

from heatlens.errors import InputError
from heatlens.features.images.base import filled, gradients, grey
from heatlens.learn.detectors.boxes import Boxes, overlaps

BOX_CELLS = 6  # a step of a sixth keeps some window within an overlap of 0.7 of any box of its shape
WINDOW_CELLS = BOX_CELLS + 2
CHANNELS = 3
SHAPE_STEP = np.sqrt(2)  # between one width or height and the next
RARE_SHAPE = 0.01  # of a class's boxes; rarer shapes cost more time than they find
USUAL_SHAPE = 0.1  # a shape with this share is also sought one step larger and smaller
SMALLEST_BOX_PX = 5
MOST_WINDOWS = 20_000_000  # in one image: a minute of the slower detector
SHOWS = 0.6  # a window that overlaps a true box this much is an example of it
NEAR = 0.35  # and one that overlaps it less than this is an example of its absence
EXAMPLES_A_BOX = 4
_LEVEL_SAMPLES = 48  # pixels along each side, from which the usual brightness and its spread are taken


def levelled(image: np.ndarray, colour: bool = False) -> np.ndarray:
    """Return the brightness, or each `colour`, in robust deviations from the median, with extremes compressed.

    Photographs of any exposure and maps of any unit thus look alike to a detector. Unknown pixels become 0.
    """
    values = grey(image)
    some = values[tuple(slice(None, None, max(1, side // _LEVEL_SAMPLES)) for side in values.shape)]
    ranked = np.sort(some[np.isfinite(some)] if np.isfinite(some).any() else filled(some), axis=None)
    low, middle, high = ranked[np.array([1, 2, 3]) * len(ranked) // 4]
    spread = max((high - low) / 1.349, ranked.std() / 4) or filled(values).std() or 1  # a drawing has no noise
    scores = ((image if colour else values) - middle) / np.float32(spread)
    return np.arcsinh(scores if cv2.checkRange(scores)[0] else np.nan_to_num(scores, posinf=0, neginf=0))


def channels_of(levels: np.ndarray) -> np.ndarray:
    """Return (rows, columns, `CHANNELS`): a levelled image, and the size of its gradient along x and along y."""
    return cv2.merge([levels, *map(np.abs, gradients(levels))])


@dataclass(frozen=True, eq=False)
class Shapes:
    """The (shapes, 2) widths and heights to seek, in pixels, and the (shapes, classes) share of boxes like each."""

    sizes: np.ndarray
    shares: np.ndarray

    @classmethod
    def of(cls, truths: Sequence[Boxes], classes: int) -> Self:
        """Return the shapes of some true boxes."""
        corners, codes = (np.concatenate([getattr(t[t.scores > 0], a) for t in truths]) for a in ("corners", "classes"))
        steps = np.log(np.maximum(corners[:, 2:] - corners[:, :2], SMALLEST_BOX_PX)) / np.log(SHAPE_STEP)
        weights = 1 / np.bincount(codes)[codes]
        kind = np.unique(np.column_stack([steps.round(), codes]), axis=0, return_inverse=True)[1].ravel()
        usual = np.bincount(kind, weights)[kind] >= USUAL_SHAPE
        steps = np.concatenate([steps, steps[usual] - 1, steps[usual] + 1])
        codes, weights = np.append(codes, [codes[usual]] * 2), np.append(weights, [weights[usual] / 8] * 2)
        shape = np.unique(steps.round(), axis=0, return_inverse=True)[1].ravel()
        shares = np.zeros((shape.max() + 1, classes))
        np.add.at(shares, (shape, codes), weights)
        shares[shares < np.minimum(RARE_SHAPE, shares.max(axis=0))] = 0
        means = np.column_stack([np.bincount(shape, weights * each) / np.bincount(shape, weights) for each in steps.T])
        return cls(np.maximum(SHAPE_STEP**means, SMALLEST_BOX_PX)[shares.any(axis=1)], shares[shares.any(axis=1)])

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> Self:
        """Return the shapes from their fields as plain lists."""
        sizes, shares = np.array(stored["sizes"], float), np.array(stored["shares"], float)
        if sizes.shape != (len(shares), 2) or shares.ndim != 2 or not (sizes >= SMALLEST_BOX_PX).all():
            raise ValueError("the windows' shapes are wrong")
        return cls(sizes, shares)

    def windows(self, rows: int, columns: int) -> "Windows":
        """Return the windows over an image of this size."""
        return _windows(self, rows, columns)


@dataclass(frozen=True, eq=False)
class Windows:
    """All the windows over an image of one size. They are numbered level by level, and row by row in a level.

    Attributes
    ----------
    grids
        (levels, 2): the number of cells down and across the image.
    starts
        The number of each level's first window, and then the count of all.
    """

    size: tuple[int, int]
    grids: np.ndarray
    starts: np.ndarray

    def __len__(self) -> int:
        return int(self.starts[-1])

    def places(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the level of some windows, and the row and column of each one's first cell."""
        level = np.searchsorted(self.starts, numbers, side="right") - 1
        row, column = np.divmod(numbers - self.starts[level], self.grids[level, 1] - BOX_CELLS + 1)
        return level, row, column

    def corners(self, numbers: np.ndarray) -> np.ndarray:
        """Return the boxes of some windows, in pixels."""
        level, row, column = self.places(numbers)
        high, wide = (self.size / self.grids)[level].T
        return np.column_stack([column * wide, row * high, (column + BOX_CELLS) * wide, (row + BOX_CELLS) * high])


@lru_cache(64)
def _windows(shapes: Shapes, rows: int, columns: int) -> Windows:
    grids = np.maximum(np.round(BOX_CELLS * np.array([rows, columns]) / shapes.sizes[:, ::-1]).astype(int), BOX_CELLS)
    starts = np.append(0, (grids - BOX_CELLS + 1).prod(axis=1).cumsum())
    if starts[-1] > MOST_WINDOWS:
        raise InputError(
            f"an image of {columns} x {rows} needs {starts[-1]:,} windows for things so small, and the limit is "
            f"{MOST_WINDOWS:,}; cut it into tiles"
        )
    return Windows((rows, columns), grids, starts)


@dataclass(frozen=True, eq=False)
class Lesson:
    """A levelled image to learn from.

    Attributes
    ----------
    near
        For each window, the class of the true box that it is near, or -1.
    examples, classes
        The windows that show a true box best, and its class.
    """

    levels: np.ndarray = field(repr=False)
    windows: Windows = field(repr=False)
    near: np.ndarray = field(repr=False)
    examples: np.ndarray
    classes: np.ndarray

    @classmethod
    def of(cls, levels: np.ndarray, truth: Boxes, shapes: Shapes) -> Self:
        """Label the windows of an image."""
        windows = shapes.windows(*levels.shape)
        corners, near = windows.corners(np.arange(len(windows))), np.full(len(windows), -1, np.int8)
        nearest, examples = np.full(len(windows), NEAR, np.float32), [np.empty((0, 2), int)]
        for box, code, counts in zip(truth.corners, truth.classes, truth.scores, strict=True):
            overlap = overlaps(corners, box[None])[:, 0]
            near[overlap > nearest] = code
            nearest = np.maximum(nearest, overlap)
            showing = np.flatnonzero(overlap >= np.clip(overlap.max(), NEAR, SHOWS))
            best = showing[np.argsort(-overlap[showing], kind="stable")[: EXAMPLES_A_BOX * bool(counts)]]
            examples.append(np.column_stack([best, np.full(len(best), code)]))
        return cls(levels, windows, near, *np.concatenate(examples).T)


def some_of(items: np.ndarray, most: int, random: np.random.Generator) -> np.ndarray:
    """Return up to so many items, drawn at random, in their order."""
    return items if len(items) <= most else items[np.sort(random.choice(len(items), most, replace=False))]
