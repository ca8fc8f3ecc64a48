"""The sliding window: a linear classifier of HOG, retrained on its own false alarms."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import logsumexp
from sklearn.linear_model import LogisticRegression

from heatlens.errors import InputError
from heatlens.features.images.base import resized
from heatlens.features.images.hog import blocks_of, cells_of
from heatlens.learn.detectors.boxes import Boxes
from heatlens.learn.detectors.windows import CHANNELS, WINDOW_CELLS, Lesson, Shapes, Windows, channels_of, some_of
from heatlens.learn.threads import in_threads, quietly

CELL_PX = 4
BINS = 9
FLAT = 0.5  # in levelled units a cell; below it, noise is not stretched to look like an edge
BLOCKS = WINDOW_CELLS - 1
DEPTH = 4 * BINS + CHANNELS  # HOG, and the mean of each channel, since HOG alone cannot tell dark from bright
SHAPE_TERMS = 5
MOST_EXAMPLES = 6000  # of things, of random windows, and of each round's false alarms: each costs 8 kB
MINED_IMAGES = 200  # scanned in each round
REGULARITY = 0.2  # scikit-learn's C, for so many more features than things
FAINTEST = -4.0  # the log-odds below which a window is not worth suppressing or learning from
STRIP_WINDOWS = 2048  # scored at a time, so that their features stay in the cache


@dataclass(frozen=True, eq=False)
class HogWindow:
    """Scores every window for every class. `weights` is (features + 1, classes + 1), with bias and nothing last."""

    NAME = "window"

    shapes: Shapes
    weights: np.ndarray = field(repr=False)

    @classmethod
    def fit(cls, lessons: Sequence[Lesson], shapes: Shapes, seed: int = 0, rounds: int = 2) -> Self:
        """Learn from the marked things and random windows, then add false alarms and learn again, so many `rounds`."""
        random, nothing = np.random.default_rng(seed), shapes.shares.shape[1]
        share = min(1, MOST_EXAMPLES / sum(len(lesson.examples) for lesson in lessons))
        first = [(lesson, *_first_examples(lesson, share, len(lessons), nothing, random)) for lesson in lessons]
        x = np.concatenate(in_threads(lambda job: _rows(job[0], shapes, job[1]), first, "Describing windows"))
        y = np.concatenate([codes for _, _, codes in first])
        learner = LogisticRegression(C=REGULARITY, max_iter=60, tol=1e-3, warm_start=True)
        detector = cls(shapes, _weights(learner, x, y, nothing))
        for _ in range(rounds):
            some = [lessons[index] for index in some_of(np.arange(len(lessons)), MINED_IMAGES, random)]
            jobs = [(detector, lesson, MOST_EXAMPLES // len(some)) for lesson in some]
            alarms = np.concatenate(in_threads(_false_alarms, jobs, "Finding false alarms"))
            x, y = np.concatenate([x, alarms]), np.append(y, np.full(len(alarms), nothing))
            detector = cls(shapes, _weights(learner, x, y, nothing))
        return detector

    @classmethod
    def restored(cls, shapes: Shapes, stored: dict[str, Any]) -> Self:
        """Undo `stored`."""
        size = BLOCKS**2 * DEPTH + SHAPE_TERMS + 1, shapes.shares.shape[1] + 1
        return cls(shapes, np.array(stored["weights"], np.float32).reshape(size))

    def stored(self) -> dict[str, Any]:
        """Return what was learned, as plain values."""
        return {"weights": self.weights.tolist()}

    def scan(self, levels: np.ndarray) -> Boxes:
        """Return the windows of a levelled image that may show something, with their log-odds."""
        windows = self.shapes.windows(*levels.shape)
        numbers, classes, scores = self.hits(levels, windows)
        return Boxes(windows.corners(numbers), classes, scores)

    def hits(self, levels: np.ndarray, windows: Windows) -> tuple[np.ndarray, ...]:
        """Return the number, class and log-odds of each window that may show something."""
        channels, found = channels_of(levels), []
        biases = _shape_terms(self.shapes) @ self.weights[-SHAPE_TERMS - 1 : -1] + self.weights[-1]
        for level, grid in enumerate(windows.grids):
            sums = np.concatenate([strip @ self.weights[: -SHAPE_TERMS - 1] for strip in _strips(channels, grid)])
            sums += biases[level]
            number, code = np.nonzero((sums[:, :-1] - sums[:, -1:] > FAINTEST) & (self.shapes.shares[level] > 0))
            found.append((windows.starts[level] + number, code, sums[number]))
        numbers, classes, sums = map(np.concatenate, zip(*found, strict=True))
        own = np.arange(sums.shape[1]) == classes[:, None]
        return numbers, classes, sums[own] - logsumexp(np.where(own, -np.inf, sums), axis=1)


def _features(channels: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """A (rows, columns, `BLOCKS`, `BLOCKS`, `DEPTH`) view of one level's windows."""
    small = resized(channels, *(grid * CELL_PX).tolist())
    small = cv2.copyMakeBorder(small, CELL_PX, CELL_PX, CELL_PX, CELL_PX, cv2.BORDER_CONSTANT)
    means = resized(small, *(grid + 2).tolist())
    means = (means[:-1, :-1] + means[:-1, 1:] + means[1:, :-1] + means[1:, 1:]) / 8
    blocks = blocks_of(cells_of(cv2.extractChannel(small, 0), CELL_PX, BINS), FLAT)
    return sliding_window_view(np.concatenate([blocks, means], axis=2), (BLOCKS, BLOCKS, DEPTH))[:, :, 0]


def _strips(channels: np.ndarray, grid: np.ndarray) -> Iterator[np.ndarray]:
    features = _features(channels, grid)
    rows = max(1, STRIP_WINDOWS // features.shape[1])
    return (features[top : top + rows].reshape(-1, BLOCKS**2 * DEPTH) for top in range(0, len(features), rows))


def _shape_terms(shapes: Shapes) -> np.ndarray:
    """Terms by which each class can favour its usual width and height."""
    wide, high = (np.log(shapes.sizes) - np.log(shapes.sizes).mean(axis=0)).T
    return np.column_stack([wide, high, wide**2, high**2, wide * high]).astype(np.float32)


def _rows(lesson: Lesson, shapes: Shapes, numbers: np.ndarray) -> np.ndarray:
    level, row, column = lesson.windows.places(numbers)
    channels, rows = channels_of(lesson.levels), np.empty((len(numbers), BLOCKS, BLOCKS, DEPTH), np.float32)
    for each in np.unique(level):
        rows[level == each] = _features(channels, lesson.windows.grids[each])[row[level == each], column[level == each]]
    return np.hstack([rows.reshape(len(rows), BLOCKS**2 * DEPTH), _shape_terms(shapes)[level]])


def _first_examples(
    lesson: Lesson, share: float, images: int, nothing: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A share of the windows that show things, and empty ones from a few levels, with their classes."""
    kept = some_of(np.arange(len(lesson.examples)), int(np.ceil(share * len(lesson.examples))), random)
    starts, wanted = lesson.windows.starts, min(-(-MOST_EXAMPLES // images), 200)
    levels = random.choice(random.integers(len(starts) - 1, size=-(-wanted // 3)), wanted)
    empty = np.unique(random.integers(starts[levels], starts[levels + 1]))
    empty = empty[lesson.near[empty] < 0]
    return np.append(lesson.examples[kept], empty), np.append(lesson.classes[kept], np.full(len(empty), nothing))


def _false_alarms(job: tuple[HogWindow, Lesson, int]) -> np.ndarray:
    detector, lesson, most = job
    numbers, _, scores = detector.hits(lesson.levels, lesson.windows)
    worst = numbers[np.argsort(-scores, kind="stable")]
    return _rows(lesson, detector.shapes, np.unique(worst[lesson.near[worst] < 0][:most]))


def _weights(learner: LogisticRegression, x: np.ndarray, y: np.ndarray, nothing: int) -> np.ndarray:
    centre, present = x.mean(axis=0), np.unique(y)
    if len(present) < 2 or nothing not in present:
        raise InputError("the boxes fill their images, so there is no background to learn; add images with none")
    with quietly():
        learner.fit(x - centre, y)
    weights = np.zeros((x.shape[1] + 1, nothing + 1), np.float32)
    weights[-1] = 100 * FAINTEST  # a class with no example is never found
    own = np.vstack([learner.coef_.T, learner.intercept_ - learner.coef_ @ centre])
    weights[:, present] = own if len(present) > 2 else own * [-0.5, 0.5]
    return weights
