"""A model that gives each image a class."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from heatlens.errors import InputError
from heatlens.io.images import find_images
from heatlens.learn import Predictor
from heatlens.training.images.describing import Describer, Picture
from heatlens.training.table_model import TableModel

if TYPE_CHECKING:
    import pandas as pd

CHUNK = 2048  # images whose descriptions are held at once


@dataclass(frozen=True, eq=False, repr=False)
class ImageModel(TableModel):
    """A trained model of images, from `heatlens.train` or `heatlens.load_model`."""

    KIND = "images"

    @property
    def predictor(self) -> Predictor:
        """The fitted pipeline, which works on descriptions."""
        return self.file.predictors["images"]

    @cached_property
    def describer(self) -> Describer:
        """What turns images into descriptions."""
        return Describer.restored(self.file.details.get("descriptors", {}), self.file.weights)

    @property
    def features(self) -> list[str]:
        """The descriptors that the model uses."""
        return self.describer.used(self.predictor.extractor)

    def predict(self, data: Any) -> "pd.DataFrame":
        """Return a row for each image of a folder, a file, or a list of files or arrays.

        The result has ``file``, ``prediction``, ``probability_CLASS`` for each class, ``unfamiliar`` and its
        ``reason``. An image that cannot be read has no prediction, and its reason says why.
        """
        import pandas as pd

        names, pictures = pictures_of(data)
        rows = [row for start in range(0, len(names), CHUNK) for row in self._rows(pictures[start : start + CHUNK])]
        table = pd.DataFrame(rows, columns=["prediction", *(f"probability_{name}" for name in self.classes), "reason"])
        if (table["prediction"] == "").all():
            raise InputError(table["reason"][0])
        table.insert(0, "file", names)
        table.insert(table.shape[1] - 1, "unfamiliar", table["reason"] != "")
        return table

    def _rows(self, pictures: Sequence[Picture]) -> list[list[Any]]:
        predictor, rows = self.predictor, []
        described, faults = self.describer.describe(pictures, self.features)
        if len(described):
            x = predictor.matrix(described)
            outputs, reasons = predictor.outputs(x), predictor.familiar.reasons(x, predictor.features)
            answers = zip(predictor.decide(outputs), outputs, reasons, strict=True)
            rows = [[self.classes[code], *shares, reason] for code, shares, reason in answers]
        for index, fault in faults.items():
            rows.insert(index, ["", *[np.nan] * len(self.classes), fault])
        return rows

    def __repr__(self) -> str:
        return f"<ImageModel of {len(self.classes)} classes: {self.method}; held-out score {self.score:.3f}>"


def pictures_of(data: Any) -> tuple[list[str], list[Picture]]:
    """Return a name for each image in what a user gave, and the images. An array is named by its place, from 1."""
    if isinstance(data, str | os.PathLike):
        files = find_images(data)
        return list(files.names), list(files.paths)
    if isinstance(data, np.ndarray) and (data.ndim == 2 or (data.ndim == 3 and data.shape[2] <= 4)):
        data = [data]
    if not isinstance(data, Sequence | np.ndarray) or not len(data):
        raise InputError("this model takes a folder of images, an image, or a list of images")
    pictures = [Path(each) if isinstance(each, str | os.PathLike) else np.asarray(each) for each in data]
    return [str(each if isinstance(each, Path) else place) for place, each in enumerate(pictures, 1)], pictures
