"""Finding things in images: two detectors that slide the same windows, and their average precision."""

from heatlens.learn.detectors.boxes import Boxes, suppressed
from heatlens.learn.detectors.cascade import Cascade
from heatlens.learn.detectors.linear import HogWindow
from heatlens.learn.detectors.precision import Ranking, rankings
from heatlens.learn.detectors.windows import Lesson, Shapes, levelled

__all__ = ["Boxes", "Cascade", "HogWindow", "Lesson", "Ranking", "Shapes", "levelled", "rankings", "suppressed"]
