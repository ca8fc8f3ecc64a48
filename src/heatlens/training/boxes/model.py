"""A model that finds things in images."""

import os
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from heatlens.errors import InputError
from heatlens.io.images import as_image
from heatlens.learn.threads import in_threads
from heatlens.output import atomic_folder
from heatlens.report.learning.boxes import marked_picture
from heatlens.report.learning.tables import score_line
from heatlens.text import listed
from heatlens.training.boxes.finder import Finder
from heatlens.training.images.describing import Picture
from heatlens.training.images.model import pictures_of
from heatlens.training.model import Model, unless_damaged

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = ("file", "prediction", "score", "x_min", "y_min", "x_max", "y_max", "reason")


@dataclass(frozen=True, eq=False, repr=False)
class BoxModel(Model):
    """A model that finds things in images. Its `score` is the mean average precision."""

    KIND = "boxes"

    finder: Finder = field(init=False)

    def __post_init__(self) -> None:
        file = self.file
        with unless_damaged():
            finder = Finder.restored(
                file.details["finder"], file.predictors.get("judge"), file.weights, len(self.classes)
            )
        object.__setattr__(self, "finder", finder)

    @property
    def classes(self) -> tuple[str, ...]:
        """What it finds."""
        return tuple(self.file.details["classes"])

    @property
    def method(self) -> str:
        """The detector, and any judge."""
        return self.file.details["method"]

    def predict(
        self, data: Any, *, min_score: float | None = None, marked: str | os.PathLike[str] | None = None
    ) -> "pd.DataFrame":
        """Return a row for each box in a folder, a file, or a list of files or arrays.

        An image with no box gets one row with an empty ``prediction``, and ``reason`` says if it could not be read.

        Parameters
        ----------
        min_score
            Report boxes down to this probability, in place of each class's own threshold.
        marked
            A folder to write, with a picture of each image and its boxes.
        """
        import pandas as pd

        if min_score is not None and not 0 <= min_score <= 1:
            raise InputError(f"the least score must be from 0 to 1, not {min_score}")
        names, pictures = pictures_of(data)
        drawn = (
            names if isinstance(data, str | os.PathLike) else [f"{n}-{Path(a).name}" for n, a in enumerate(names, 1)]
        )
        with atomic_folder(marked) if marked else nullcontext() as folder:

            def of_image(index: int) -> list[tuple[Any, ...]]:
                return self._rows(names[index], pictures[index], min_score, folder and folder / f"{drawn[index]}.jpg")

            rows = [row for each in in_threads(of_image, range(len(names)), "Scanning") for row in each]
            if all(row[-1] for row in rows):
                raise InputError(rows[0][-1])
        return pd.DataFrame(rows, columns=list(COLUMNS))

    def _rows(self, name: str, picture: Picture, min_score: float | None, marked: Path | None) -> list[tuple[Any, ...]]:
        try:
            image = as_image(picture)
            found = self.finder.reported(self.finder.find(image), min_score)
        except InputError as error:
            return [(name, "", *[np.nan] * 5, str(error))]
        if marked:
            marked.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(marked_picture(image, found, self.classes)).save(marked, quality=92)
        boxes = zip(found.classes, found.scores, found.corners.round(1), strict=True)
        rows = [(name, self.classes[code], score, *corners, "") for code, score, corners in boxes]
        return rows or [(name, "", *[np.nan] * 5, "")]

    def _learned(self) -> str:
        return f"to find {listed(self.classes)} in {self.file.details['images']} images"

    def _evidence(self) -> Iterator[str]:
        details = self.file.details
        yield f"Held out ({details['held_out_images']} images): {score_line(self.scores)}"
        if len(self.classes) > 1:
            yield from (f"  {name}: {score_line(scores)}" for name, scores in details["by_class"].items())
        if details["test_scores"]:
            yield f"Test set: {score_line(details['test_scores'])}"
