"""A boosted cascade of Haar wavelets, after Viola and Jones.

Each class has a chain of weak learners whose answers add up. A window is dropped once its sum falls below a floor,
so most cost only a few wavelets. Each stage is learned, by real AdaBoost, from the windows that passed those before it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import repeat
from typing import Any, NamedTuple, Self

import cv2
import numpy as np
from scipy.sparse import csr_array
from scipy.special import softmax

from heatlens.features.images.haar import corner_weights, wavelets
from heatlens.learn.detectors.boxes import Boxes
from heatlens.learn.detectors.kernels import BINS, CORNERS, MOST_CORNERS, bin_sums, patches, survivors
from heatlens.learn.detectors.windows import CHANNELS, WINDOW_CELLS, Lesson, Shapes, Windows, channels_of, some_of
from heatlens.learn.threads import in_threads
from heatlens.progress import track

FIRST_STAGE = 2  # weak learners; each later stage doubles the chain
POOL = 800  # wavelets, drawn anew for each stage, from which its learners are picked
STAGE_LOSS = 0.01  # the share of examples that a stage may drop; a thing has several, so fewer things are lost
MOST_EXAMPLES = 3000  # of a class, and of windows without it
MINED_IMAGES = 300  # scanned before each stage
SHRINKAGE = 0.3  # smaller steps generalise better, and larger ones reject sooner
SMOOTHING = 0.004  # of the total weight, added to each bin so that a thin one gives a mild answer
PATCH = CORNERS * CHANNELS * CORNERS
_ARRAYS = ("priors", "places", "weights", "tables", "floors")


class _Examples(NamedTuple):
    """Windows as (windows, `PATCH`) corners of the integral image, with their scores so far."""

    corners: np.ndarray
    scores: np.ndarray


@dataclass(frozen=True, eq=False)
class Cascade:
    """A chain of weak learners for each class.

    Attributes
    ----------
    priors
        (levels, classes): the score that a window starts with; minus infinity where the class has no such shape.
    places, weights
        (classes, learners, corners): which corners of a window's patch a wavelet reads, and their weights. One more
        weight is added as it is, and the sum is a bin's number.
    tables
        (classes, learners, bins): what each bin adds to the score.
    floors
        (classes, learners): the score below which a window is dropped after each learner.
    """

    NAME = "cascade"

    shapes: Shapes
    priors: np.ndarray = field(repr=False)
    places: np.ndarray = field(repr=False)
    weights: np.ndarray = field(repr=False)
    tables: np.ndarray = field(repr=False)
    floors: np.ndarray = field(repr=False)

    @classmethod
    def fit(cls, lessons: Sequence[Lesson], shapes: Shapes, seed: int = 0, stages: int = 7) -> Self:
        """Learn so many `stages`, which hold 2 to that power weak learners a class."""
        random, classes = np.random.default_rng(seed), shapes.shares.shape[1]
        empty = [np.empty((classes, 0, *rest)) for rest in ([MOST_CORNERS + 1], [BINS], [])]
        cascade = cls(shapes, _priors(shapes), np.empty((classes, 0, MOST_CORNERS), int), *empty)
        things = _things(cascade, lessons, random)
        others = [_Examples(np.empty((0, PATCH)), np.empty(0))] * classes
        for stage in track(range(stages), "Boosting stages", stages):
            mined = _mined(
                cascade, [lessons[i] for i in some_of(np.arange(len(lessons)), MINED_IMAGES, random)], random
            )
            others = [_topped_up(new, old) for new, old in zip(mined, others, strict=True)]
            count = max(FIRST_STAGE, FIRST_STAGE << stage >> 1)
            jobs = list(zip(things, others, repeat(count), random.spawn(classes)))
            things, others, *learned = map(list, zip(*in_threads(lambda job: _stage(*job), jobs), strict=True))
            grown = (np.hstack([getattr(cascade, name), new]) for name, new in zip(_ARRAYS[1:], learned, strict=True))
            cascade = cls(shapes, cascade.priors, *grown)
        return cascade

    @classmethod
    def restored(cls, shapes: Shapes, stored: dict[str, Any]) -> Self:
        """Undo `stored`. The compiled scan checks no index, so every array is checked here."""
        chains = shapes.shares.shape[1], len(stored["floors"][0])
        places = np.array(stored["places"], int).reshape(*chains, MOST_CORNERS)
        if places.min() < 0 or places.max() >= PATCH:
            raise ValueError("a wavelet lies outside its window")
        widths = {"weights": [MOST_CORNERS + 1], "tables": [BINS], "floors": []}
        arrays = [np.array(stored[name], float).reshape(*chains, *width) for name, width in widths.items()]
        return cls(shapes, _priors(shapes), places, *arrays)

    def stored(self) -> dict[str, Any]:
        """Return what was learned, as plain values."""
        return {name: getattr(self, name).tolist() for name in _ARRAYS[1:]}

    def scan(self, levels: np.ndarray) -> Boxes:
        """Return the windows of a levelled image that pass, with their scores."""
        windows = self.shapes.windows(*levels.shape)
        numbers, classes, scores, _ = self.passing(_integral(levels), windows)
        return Boxes(windows.corners(numbers), classes, scores)

    def wavelets_a_window(self, levels: np.ndarray) -> float:
        """Return how many wavelets one window costs, for one class, on average over a levelled image."""
        windows = self.shapes.windows(*levels.shape)
        return self.passing(_integral(levels), windows)[3] / (np.diff(windows.starts) @ np.isfinite(self.priors)).sum()

    def passing(self, integral: np.ndarray, windows: Windows) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
        """Return the number, class and score of each window that passes, and the count of wavelets computed."""
        arrays = (np.ascontiguousarray(getattr(self, name)) for name in _ARRAYS)
        return survivors(integral, windows.grids, windows.starts, *arrays)


def _integral(levels: np.ndarray) -> np.ndarray:
    return cv2.integral(channels_of(levels), sdepth=cv2.CV_64F)


def _priors(shapes: Shapes) -> np.ndarray:
    """Half the log-odds that a shape alone gives: a small shape has more windows to share its things among."""
    with np.errstate(divide="ignore"):
        odds = np.log(shapes.shares * shapes.sizes.prod(axis=1, keepdims=True)) / 2
    return odds - np.where(shapes.shares.any(axis=0), odds.max(axis=0), 0)


def _patches(integral: np.ndarray, windows: Windows, numbers: np.ndarray) -> np.ndarray:
    level, row, column = windows.places(numbers)
    return patches(integral, windows.grids[level], row, column).reshape(len(numbers), PATCH)


def _things(cascade: Cascade, lessons: Sequence[Lesson], random: np.random.Generator) -> list[_Examples]:
    corners = np.concatenate(
        in_threads(lambda one: _patches(_integral(one.levels), one.windows, one.examples), lessons)
    )
    codes = np.concatenate([one.classes for one in lessons])
    scores = cascade.priors[np.concatenate([one.windows.places(one.examples)[0] for one in lessons]), codes]
    rows = [np.flatnonzero((codes == code) & np.isfinite(scores)) for code in range(len(cascade.floors))]
    return [_Examples(corners[own], scores[own]) for own in (some_of(each, MOST_EXAMPLES, random) for each in rows)]


def _mined(cascade: Cascade, lessons: Sequence[Lesson], random: np.random.Generator) -> list[_Examples]:
    """For each class, a sample of the windows that pass so far and do not show it."""
    classes, most = range(len(cascade.floors)), -(-4 * MOST_EXAMPLES // len(lessons))  # they crowd into a few images

    def of_image(job: tuple[Lesson, np.random.Generator]) -> list[_Examples]:
        lesson, own = job
        numbers, codes, scores, _ = cascade.passing(integral := _integral(lesson.levels), lesson.windows)
        false = lesson.near[numbers] != codes
        rows = [some_of(np.flatnonzero(false & (codes == code)), most, own) for code in classes]
        return [_Examples(_patches(integral, lesson.windows, numbers[each]), scores[each]) for each in rows]

    found = in_threads(of_image, list(zip(lessons, random.spawn(len(lessons)), strict=True)))
    joined = [_Examples(*map(np.concatenate, zip(*(each[code] for each in found), strict=True))) for code in classes]
    return [_taken(each, some_of(np.arange(len(each.scores)), MOST_EXAMPLES, random)) for each in joined]


def _topped_up(new: _Examples, old: _Examples) -> _Examples:
    """Where few false windows are left, the hardest of the earlier ones keep the later stages from learning noise."""
    old = _taken(old, np.argsort(-old.scores)[: max(MOST_EXAMPLES // 2 - len(new.scores), 0)])
    return _Examples(*map(np.concatenate, zip(new, old, strict=True)))


def _taken(examples: _Examples, rows: np.ndarray) -> _Examples:
    return _Examples(examples.corners[rows], examples.scores[rows])


def _stage(things: _Examples, others: _Examples, count: int, random: np.random.Generator) -> tuple[Any, ...]:
    """Boost one stage. Return both sets of examples with their new scores, and the stage's four arrays."""
    places, weights = _pool(random)
    if not (len(things.scores) and len(others.scores)):  # nothing to part: all pass, or with no things, none
        floor = np.full(count, -1e9 if len(things.scores) else 1e9)
        return things, others, places[:count] * 0, np.zeros((count, MOST_CORNERS + 1)), np.zeros((count, BINS)), floor
    matrix = csr_array((weights.ravel(), places.ravel(), np.arange(POOL + 1) * MOST_CORNERS), (POOL, PATCH))
    responses = [matrix @ np.ascontiguousarray(each.corners.T) for each in (things, others)]
    low, high = np.quantile(
        np.hstack([each[:, :: -(-each.shape[1] // 200)] for each in responses]), [0.01, 0.99], axis=1
    )
    gain = (BINS / np.maximum(high - low, 1e-3))[:, None]
    bins = [np.clip((each - low[:, None]) * gain, 0, BINS - 1).astype(np.uint8) for each in responses]
    good, bad, picked, tables = things.scores, others.scores, [], []
    for _ in range(count):
        present, absent = bin_sums(bins[0], softmax(-good)) + SMOOTHING, bin_sums(bins[1], softmax(bad)) + SMOOTHING
        picked.append(best := np.sqrt(present * absent).sum(axis=1).argmin())
        tables.append(SHRINKAGE * np.log(present[best] / absent[best]) / 2)
        good, bad = good + tables[-1][bins[0][best]], bad + tables[-1][bins[1][best]]
    floor = np.quantile(good, STAGE_LOSS, method="lower")
    floor = min(floor, (floor + np.quantile(bad, 0.75)) / 2) - 1e-6  # where they part easily, leave room for new things
    answers = np.array([table[bins[0][best]] for best, table in zip(picked, tables, strict=True)])
    paths = (things.scores + answers.cumsum(axis=0))[:, good >= floor]
    floors = paths.min(axis=1) - (paths[-1].min() - floor) - 0.5 * np.sqrt(np.arange(count)[::-1] / count)
    things = _taken(things._replace(scores=good), good >= floor)
    scaled = np.hstack([weights * gain, -low[:, None] * gain])
    return things, others._replace(scores=bad), places[picked], scaled[picked], np.array(tables), floors


def _pool(random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Some wavelets, each on one channel: the places in a patch of the corners that they read, and their weights."""
    corners, weights = _all_wavelets()
    picks = random.integers(len(corners), size=POOL)
    row, column = np.divmod(corners[picks], CORNERS)
    return (row * CHANNELS + random.integers(CHANNELS, size=(POOL, 1))) * CORNERS + column, weights[picks]


@cache
def _all_wavelets() -> tuple[np.ndarray, np.ndarray]:
    dense = np.array([corner_weights(WINDOW_CELLS, *each).ravel() for each in wavelets(WINDOW_CELLS)])
    corners = np.argsort(dense == 0, axis=1, kind="stable")[:, :MOST_CORNERS]
    return corners, np.take_along_axis(dense, corners, axis=1)
