"""The whole way from an image to its boxes: scale, scan, suppress, judge, and turn scores into probabilities."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from heatlens.errors import InputError
from heatlens.features.images.base import filled, resized
from heatlens.learn import Predictor
from heatlens.learn.detectors import Boxes, Cascade, HogWindow, Ranking, Shapes, levelled, suppressed
from heatlens.training.boxes.judge import Judge
from heatlens.training.images.describing import Describer

DETECTORS: dict[str, Any] = {kind.NAME: kind for kind in (HogWindow, Cascade)}
SHORTLIST = 40  # windows that a judge sees in an image, beyond those that the detector is sure of
MISS_WEIGHT = 2  # the beta of the F-score that sets each threshold: recall counts twice as much as precision


@dataclass(frozen=True, eq=False)
class Finder:
    """Finds things in an image.

    Attributes
    ----------
    scale
        By which images are first reduced, where even the smallest things are large.
    calibration
        (classes, 3): the slope and offset that turn a score into log-odds, and the probability worth reporting.
    """

    detector: HogWindow | Cascade
    scale: float
    judge: Judge | None = None
    shortlist: int = SHORTLIST
    calibration: np.ndarray | None = None

    def find(self, image: np.ndarray) -> Boxes:
        """Return the boxes in an image, in its own pixels, the surest first."""
        small = reduced(image, self.scale)
        found = suppressed(self.detector.scan(levelled(small))).scaled(
            np.divide(image.shape[1::-1], small.shape[1::-1])
        )
        if self.judge:
            found = self.judge.judged(image, found[: self.shortlist + np.count_nonzero(found.scores > 0)])
        return self.calibrated(found)

    def calibrated(self, found: Boxes) -> Boxes:
        """Return boxes with their scores as probabilities, once there is a calibration."""
        if self.calibration is not None:
            slope, offset, _ = self.calibration[found.classes].T
            found = replace(found, scores=expit(slope * found.scores + offset))
        return found[np.argsort(-found.scores, kind="stable")]

    def reported(self, found: Boxes, min_score: float | None = None) -> Boxes:
        """Return the boxes that reach `min_score`, or else their class's own threshold."""
        thresholds = 0 if self.calibration is None else self.calibration[found.classes, 2]
        return found[found.scores >= (thresholds if min_score is None else min_score)]

    def stored(self) -> dict[str, Any]:
        """Return all but the judge's predictor as plain values."""
        shapes, judge = self.detector.shapes, self.judge
        return {
            "detector": self.detector.NAME,
            "scale": self.scale,
            "shortlist": self.shortlist,
            "calibration": np.asarray(self.calibration).tolist(),
            "descriptors": judge and judge.describer.stored(judge.features),
            "shapes": {"sizes": shapes.sizes.tolist(), "shares": shapes.shares.tolist()},
            "learned": self.detector.stored(),
        }

    @classmethod
    def restored(
        cls, stored: Mapping[str, Any], predictor: Predictor | None, weights: Mapping[str, bytes], classes: int
    ) -> Self:
        """Undo `stored`."""
        shapes, scale = Shapes.restored(stored["shapes"]), float(stored["scale"])
        if not 0 < scale <= 1 or shapes.shares.shape[1] != classes:
            raise ValueError("its scale or its classes are wrong")
        if stored["detector"] not in DETECTORS:
            raise InputError("this model's detector is from a newer Heatlens; upgrade to open it")
        detector = DETECTORS[stored["detector"]].restored(shapes, stored["learned"])
        judge = Judge(Describer.restored(stored["descriptors"], weights), predictor) if predictor else None
        calibration = np.array(stored["calibration"], float).reshape(classes, 3)
        return cls(detector, scale, judge, int(stored["shortlist"]), calibration)


def reduced(image: np.ndarray, scale: float) -> np.ndarray:
    """Return an image at a detector's scale."""
    size = [max(round(side * scale), 2) for side in image.shape[:2]]
    return image if scale == 1 and min(image.shape[:2]) > 1 else resized(filled(image), *size)


def calibration_of(ranking: Ranking) -> tuple[float, float, float]:
    """Return one class's row of `Finder.calibration`, from its boxes on held-out images."""
    scores, right = ranking.scores, ranking.right
    if not right.any():
        return 1.0, 0.0, 0.5
    f_scores = right.cumsum() / (MISS_WEIGHT**2 * ranking.truths + np.arange(1, len(right) + 1))
    last, spread = int(f_scores.argmax()), scores.std() or 1.0
    beyond = scores[last + 1] if last + 1 < len(scores) else scores[last] - 6 * spread  # no false box: keep them all
    cut = (scores[last] + beyond) / 2
    # Two imagined boxes, a right one above the cut and a wrong one below, keep the fit finite and rising.
    x, y = np.append(scores - cut, [spread, -spread]) / spread, np.append(right, [True, False])
    curve = LogisticRegression(C=10).fit(x[:, None], y)
    slope, middle = max(float(curve.coef_[0, 0]), 0.1) / spread, float(curve.intercept_[0])
    return float(slope), float(middle - slope * cut), float(expit(middle))
