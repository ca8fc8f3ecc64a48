"""Score found boxes against true ones, as Pascal VOC has since 2010."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from heatlens.learn.detectors.boxes import Boxes, overlaps

MATCH = 0.5  # the intersection over union at which a box counts as found
RIGHT, WRONG, IGNORED = 1, 0, -1


@dataclass(frozen=True, eq=False)
class Ranking:
    """One class's found boxes, the surest first, with whether each was right; and how many true boxes there are."""

    scores: np.ndarray
    right: np.ndarray
    truths: int

    @property
    def precision(self) -> np.ndarray:
        """The share of right boxes down to each rank."""
        return self.right.cumsum() / np.arange(1, len(self.right) + 1)

    @property
    def recall(self) -> np.ndarray:
        """The share of true boxes found down to each rank."""
        return self.right.cumsum() / max(self.truths, 1)

    @property
    def average_precision(self) -> float:
        """The area under the best precision at or beyond each recall. NaN with no true box."""
        envelope = np.maximum.accumulate(self.precision[::-1])[::-1]
        return float(envelope[self.right].sum() / self.truths) if self.truths else np.nan


def verdicts(found: Boxes, truth: Boxes) -> tuple[np.ndarray, np.ndarray]:
    """Return `RIGHT`, `WRONG` or `IGNORED` for each found box, and which true boxes were missed.

    A second box on the same thing is wrong.
    """
    result, missed = np.full(len(found), WRONG), truth.scores > 0
    if len(truth):
        overlap = overlaps(found.corners, truth.corners) * (found.classes[:, None] == truth.classes)
        for index in np.argsort(-found.scores, kind="stable"):
            if overlap[index, nearest := overlap[index].argmax()] >= MATCH:
                result[index] = RIGHT if missed[nearest] else WRONG if truth.scores[nearest] else IGNORED
                missed[nearest] = False
    return result, missed


def rankings(found: Sequence[Boxes], truths: Sequence[Boxes], classes: int) -> list[Ranking]:
    """Return the ranking of each class, from the found and the true boxes of each image."""
    judged = np.concatenate([verdicts(*pair)[0] for pair in zip(found, truths, strict=True)])
    scores, codes = np.concatenate([each.scores for each in found]), np.concatenate([each.classes for each in found])
    counts = np.bincount(np.concatenate([each.classes[each.scores > 0] for each in truths]), minlength=classes)
    order = np.argsort(-scores, kind="stable")
    members = [order[(codes[order] == code) & (judged[order] != IGNORED)] for code in range(classes)]
    return [Ranking(scores[own], judged[own] == RIGHT, int(n)) for own, n in zip(members, counts, strict=True)]
