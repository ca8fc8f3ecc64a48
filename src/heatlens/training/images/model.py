"""A model that gives each image a class."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from heatlens.errors import InputError
from heatlens.io.images import find_images
from heatlens.text import listed
from heatlens.training.images.describing import Describer, Picture
from heatlens.training.model import PredictorModel

if TYPE_CHECKING:
    import pandas as pd

CHUNK = 2048  # images whose descriptions are held at once


class ImageModel(PredictorModel):
    """A model that gives each image a class."""

    KIND = "images"
    PREDICTOR = "images"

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
        answers, faults = [], dict[int, str]()
        for start in range(0, len(names), CHUNK):
            described, unread = self.describer.describe(chunk := pictures[start : start + CHUNK], self.features)
            faults |= {start + index: fault for index, fault in unread.items()}
            if rows := [start + index for index in range(len(chunk)) if index not in unread]:
                answers.append(pd.DataFrame(self._answers(self.predictor.matrix(described)), rows))
        if not answers:
            raise InputError(faults[0])
        if faults:
            answers.append(pd.DataFrame({"prediction": "", "unfamiliar": True, "reason": faults}))
        table = pd.concat(answers).sort_index()
        table.insert(0, "file", names)
        return table

    def _learned(self) -> str:
        classes, count = listed(self.classes), self.file.details["samples"]
        return f"{classes} from {count} images, by {', '.join(self.features)}"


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
