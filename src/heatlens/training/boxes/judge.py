"""Any descriptors and any classifier, as judges of the windows that a detector ranks highest.

Describing every window of an image afresh would take minutes, and nearly all of them are plainly empty.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import log_expit

from heatlens.features.images.assembly import Assembly
from heatlens.learn import Predictor, Recipe, Samples, fit
from heatlens.learn.detectors import Boxes
from heatlens.learn.detectors.boxes import overlaps
from heatlens.learn.detectors.precision import MATCH
from heatlens.learn.detectors.windows import BOX_CELLS, NEAR, levelled
from heatlens.training.images.describing import Describer

CROP_AREA_PX = 48**2  # a window is described at this size, unless the setting side says otherwise
MOST_CROPS = 5000
SURE = 1e-3  # no classifier is believed beyond this, so that the detector's own order still counts


@dataclass(frozen=True, eq=False)
class Judge:
    """Classes windows by their descriptors and their size. Its last class is that of empty windows."""

    describer: Describer
    predictor: Predictor

    @classmethod
    def fit(cls, describer: Describer, recipe: Recipe, rows: np.ndarray, y: np.ndarray, classes: Sequence[str]) -> Self:
        """Learn from what `examples` gave for each image."""
        plain = describer.assembly(recipe.seed)
        assembly = Assembly([*plain.encoders, None], [[*choice, len(plain.encoders)] for choice in plain.choices])
        return cls(describer, fit(Samples(rows, y, classes=(*classes, "nothing"), extractor=assembly), recipe))

    @property
    def features(self) -> list[str]:
        """The descriptors that it uses."""
        return [list(self.describer.settings)[index] for index in self.predictor.extractor.chosen_[:-1]]

    def judged(self, image: np.ndarray, found: Boxes) -> Boxes:
        """Return the boxes, scored by the product of the detector's probability and the classifier's."""
        if not len(found):
            return found
        rows = _described(self.describer, image, found.corners, self.features)
        shares = self.predictor.outputs(self.predictor.matrix(rows))[np.arange(len(found)), found.classes]
        return replace(found, scores=log_expit(found.scores) + np.log(np.maximum(shares, SURE)))


def examples(
    describer: Describer, image: np.ndarray, found: Boxes, truth: Boxes, nothing: int, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return descriptions and classes of an image's windows: true boxes, right finds, and the worst false alarms."""
    truth_overlap = overlaps(found.corners, truth.corners)
    best = truth_overlap.max(axis=1, initial=0)
    right = np.flatnonzero(best >= MATCH)
    codes = truth.classes[truth_overlap[right].argmax(axis=1)] if len(right) else np.empty(0, int)
    things = np.concatenate([found.corners[right], truth.corners[truth.scores > 0]])[: max(most // 2, 1)]
    alarms = found.corners[best < NEAR][: max(most - len(things), 1)]
    y = np.append(np.append(codes, truth.classes[truth.scores > 0])[: len(things)], np.full(len(alarms), nothing))
    return _described(describer, image, np.concatenate([things, alarms])), y


def _described(describer: Describer, image: np.ndarray, corners: np.ndarray, only: Sequence[str] = ()) -> np.ndarray:
    """Each window's descriptions, and then its width and height."""
    sides = corners[:, 2:] - corners[:, :2]
    low = np.maximum(corners[:, :2] - sides / BOX_CELLS, 0).astype(int)
    high = np.ceil(corners[:, 2:] + sides / BOX_CELLS).astype(int)
    rows = np.empty((len(corners), len(describer.settings) + 1), object)
    if len(corners):
        image = levelled(image, colour=True)
        crops = [image[top:bottom, left:right] for (left, top), (right, bottom) in zip(low, high, strict=True)]
        rows[:, :-1], rows[:, -1] = describer.describe(crops, only)[0], np.fromiter(np.log(sides), object)
    return rows
