"""Count what an inspector cares about: defects found and named, and false calls."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from heatlens.detect import Indication
from heatlens.features.decay_stack import is_mark
from heatlens.inspection.patches import covered, patches_of
from heatlens.io.labels import NOT_INSPECTED, SOUND, SURFACE
from heatlens.training.labels import flawed
from heatlens.training.lessons import answer_to

MISSED = ""


@dataclass(frozen=True)
class Tally:
    """Calls held against labels. A defect is a connected patch of any class but sound and surface.

    Attributes
    ----------
    defects
        How many of each (labelled class, called class) there were; the second is `MISSED` where no call touches it.
    false_calls, unjudged
        The calls on pixels that are labelled sound, and those on unlabelled ones.
    overlap, union
        Of the labelled pixels that are defects, and those that are called so.
    """

    defects: Counter[tuple[str, str]] = field(default_factory=Counter)
    false_calls: int = 0
    unjudged: int = 0
    overlap: int = 0
    union: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(**{key: value + getattr(other, key) for key, value in vars(self).items()})

    @property
    def found(self) -> int:
        return sum(count for (_, called), count in self.defects.items() if called != MISSED)

    @property
    def named(self) -> int:
        """The defects that were found and given their own class."""
        return sum(count for (true, called), count in self.defects.items() if true == called)

    @property
    def scores(self) -> dict[str, float]:
        """The share of the defects that was found, and of those that was named right; false calls; and IoU."""
        shares = {
            "found": (self.found, self.defects.total()),
            "named": (self.named, self.found or self.defects.total()),
        }
        shares["iou"] = self.overlap, self.union
        return {key: part / whole for key, (part, whole) in shares.items() if whole} | {"false_calls": self.false_calls}


def tally_of(
    indications: Sequence[Indication], labels: np.ndarray, names: Mapping[int, str], zone: np.ndarray | None = None
) -> Tally:
    """Hold a frame's indications against its labels, or only within a `zone` that holds whole defects."""
    zone = np.ones(labels.shape, bool) if zone is None else zone
    calls = [one for one in indications if not is_mark(one)]
    numbers = np.zeros(labels.shape, np.int32)
    for number, one in enumerate(calls, 1):
        numbers[one.region.window][one.region.mask] = number
    defective, defects = flawed(labels) & zone, Counter[tuple[str, str]]()
    for code in np.unique(labels[defective]).tolist():
        for patch in patches_of(defective & (labels == code)):
            under = np.bincount(numbers[patch.window][patch.mask])[1:]
            defects[names[code], calls[under.argmax()].class_name if under.any() else MISSED] += 1
    answers = Counter(
        answer_to(one, labels[one.region.window]) for one in calls if zone[round(one.y_px), round(one.x_px)]
    )
    called = covered([one.region for one in calls], labels.shape) & (labels != NOT_INSPECTED) & zone
    areas = int((called & defective).sum()), int((called | defective).sum())
    return Tally(defects, answers[SOUND] + answers[SURFACE], answers[NOT_INSPECTED], *areas)
