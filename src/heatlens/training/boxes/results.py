"""What training a finder gives back: its scores on images that it did not learn from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from heatlens.io.images import read_image
from heatlens.learn.detectors import Boxes, Cascade, Ranking, levelled, rankings
from heatlens.learn.detectors.precision import WRONG, verdicts
from heatlens.report.learning.boxes import boxes_page, marked_picture
from heatlens.report.learning.galleries import Gallery, thumbnail
from heatlens.training.boxes.finder import Finder, reduced
from heatlens.training.boxes.marked import Marked

MOST_SHOWN = 8
FEW_BOXES = 10  # with fewer held out, a class's score and threshold are rough
POOR_RECALL = 0.8


@dataclass(frozen=True, eq=False)
class Scored:
    """What a finder found in marked images."""

    finder: Finder
    marked: Marked
    found: Sequence[Boxes] = field(repr=False)

    @cached_property
    def rankings(self) -> list[Ranking]:
        """Each class's boxes, down to the faintest."""
        return rankings(self.found, self.marked.truths, len(self.marked.classes))

    @cached_property
    def by_class(self) -> dict[str, dict[str, float]]:
        """Each class's true boxes and average precision, and its precision and recall at its threshold."""
        kept = rankings([self.finder.reported(each) for each in self.found], self.marked.truths, len(self.rankings))
        return {
            name: {
                "boxes": every.truths,
                "average_precision": every.average_precision,
                "precision": float(own.right.sum() / max(len(own.right), 1)),
                "recall": float(own.right.sum() / every.truths),
            }
            for name, every, own in zip(self.marked.classes, self.rankings, kept, strict=True)
            if every.truths
        }

    @property
    def scores(self) -> dict[str, float]:
        """The means over the classes that occur."""
        names = ("average_precision", "precision", "recall")
        return {name: float(np.mean([each[name] for each in self.by_class.values()] or [0])) for name in names}

    def galleries(self) -> list[Gallery]:
        """Return the images with the most mistakes, and a spread of the others."""
        kept = [self.finder.reported(each) for each in self.found]
        judged = [verdicts(*pair) for pair in zip(kept, self.marked.truths, strict=True)]
        mistakes = np.array([(missed.sum(), (result == WRONG).sum()) for result, missed in judged])
        worst = [row for row in np.argsort(-mistakes @ (2, 1), kind="stable")[:MOST_SHOWN] if mistakes[row].any()]
        others = np.setdiff1d(np.arange(len(kept)), worst)

        def shown(row: int) -> Any:
            name = self.marked.files.names[row]
            image = read_image(self.marked.files.root / name)
            picture = marked_picture(image, kept[row], self.marked.classes, self.marked.truths[row], 400)
            return thumbnail(picture, f"{name}: {mistakes[row, 0]} missed, {mistakes[row, 1]} false", 400)

        key = "True boxes are thin and white. Found boxes are coloured by class."
        spread = [shown(row) for row in others[:: max(1, -(-len(others) // MOST_SHOWN))]]
        galleries = [
            Gallery("Worst mistakes", key, [*map(shown, worst)], True),
            Gallery("Other images", key, spread, True),
        ]
        return [each for each in galleries if each.pictures]


@dataclass(frozen=True, eq=False)
class BoxTraining:
    """The images learned from, the scores on those held out, and those on any test set."""

    learned: Marked
    held_out: Scored
    test: Scored | None = None

    @property
    def method(self) -> str:
        """The detector, and any judge."""
        finder = self.held_out.finder
        judge = finder.judge and f", judged by {finder.judge.predictor.recipe} on {', '.join(finder.judge.features)}"
        return finder.detector.NAME + (judge or "")

    @property
    def notes(self) -> list[str]:
        """What was left out, and which classes not to rely on."""
        scores, notes = self.held_out.by_class, list(self.learned.notes)
        if few := [name for name in self.learned.classes if name not in scores or scores[name]["boxes"] < FEW_BOXES]:
            notes.append(
                f"Under {FEW_BOXES} boxes were held out, so scores and thresholds are rough, for {', '.join(few)}."
            )
        if poor := [
            f"{name} ({100 * each['recall']:.0f} %)" for name, each in scores.items() if each["recall"] < POOR_RECALL
        ]:
            notes.append(
                f"An image with no box may still hold a flaw. Few held-out ones were found of {', '.join(poor)}."
            )
        return notes + [f"Test set: {note}" for note in (self.test.marked.notes if self.test else ())]

    def summary(self) -> dict[str, Any]:
        """Return the scores as plain values, for a model file."""
        return {
            "classes": self.learned.classes,
            "method": self.method,
            "images": len(self.learned.truths),
            "held_out_images": len(self.held_out.found),
            "score": self.held_out.scores["average_precision"],
            "scores": self.held_out.scores,
            "by_class": self.held_out.by_class,
            "test_scores": self.test and self.test.scores,
            "test_by_class": self.test and self.test.by_class,
            "notes": self.notes,
        }

    def html(self) -> str:
        """Return the report."""
        finder, files = self.held_out.finder, self.held_out.marked.files
        detector, levels = finder.detector, levelled(reduced(read_image(files.paths[0]), finder.scale))
        facts = [
            ("Method", self.method),
            ("Learned from", f"{self.learned.counts.sum()} boxes in {len(self.learned.truths)} images"),
            ("Held out", f"{self.held_out.marked.counts.sum()} boxes in {len(files.names)} images"),
            (
                "Windows",
                f"{len(detector.shapes.windows(*levels.shape)):,} an image, of {len(detector.shapes.sizes)} shapes",
            ),
        ]
        if isinstance(detector, Cascade):
            cost = detector.wavelets_a_window(levels)
            facts.append(("Early rejection", f"{cost:.1f} of {detector.floors.shape[1]} wavelets computed, on average"))
        curves = dict(zip(self.learned.classes, self.held_out.rankings, strict=True))
        return boxes_page(files.root.resolve().name, self.summary(), facts, curves, self.held_out.galleries())
