"""What every descriptor is, and the small steps that they share."""

from collections.abc import Sequence
from typing import Any, Self

import cv2
import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from heatlens.errors import InputError
from heatlens.io.images import as_image
from heatlens.recording.tiles import in_threads

BATCH = 16  # images that one thread describes at a time
SMALLEST_SIDE = 16  # pixels; a smaller image is enlarged, so that every neighbourhood fits


class Descriptor(TransformerMixin, BaseEstimator):
    """Turns each image into a row of numbers.

    A subclass writes `describe`, or `describe_all` if it works on batches. Both are given finite float32 images, grey
    or colour, and may run in several threads at once. A description depends on its image alone, so it is made once for
    all folds. Whatever must be learned from other images belongs in `encoder`. Settings are plain JSON values, since
    a model file stores them.
    """

    def describe(self, image: np.ndarray) -> np.ndarray:
        """Return the description of one image."""
        raise NotImplementedError

    def describe_all(self, images: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Return the description of each of a few images."""
        return [self.describe(image) for image in images]

    def encoder(self, seed: int) -> Any:
        """Return the unfitted transformer that turns descriptions into rows, or None if they are rows already."""
        return None

    def names(self) -> list[str]:
        """Return a name for each number of a row, or none to have them numbered."""
        return []

    def seen(self, image: np.ndarray) -> np.ndarray | None:
        """Return a picture, from 0 to 1, of what the descriptor responds to in an image; or None."""
        return None

    def fit(self, X: Sequence[Any], y: Any = None) -> Self:
        """Learn the vocabulary, if the descriptor has one."""
        encoder = self.encoder(0)
        self.encoder_ = encoder and encoder.fit(self._described(X))
        return self

    def transform(self, X: Sequence[Any]) -> np.ndarray:
        """Return a row for each array or file. Images may differ in size, type and channels."""
        described = self._described(X)
        return np.array(described) if self.encoder(0) is None else self.encoder_.transform(described)

    def _described(self, images: Sequence[Any]) -> list[np.ndarray]:
        batches = [images[start : start + BATCH] for start in range(0, len(images), BATCH)]
        done = in_threads(lambda batch: self.describe_all([prepared(as_image(each)) for each in batch]), batches)
        return [description for batch in done for description in batch]


def prepared(image: np.ndarray, area_px: float | None = None) -> np.ndarray:
    """Return an image with its gaps filled, and scaled to about `area_px` with its proportions kept."""
    image, (rows, columns) = filled(image), image.shape[:2]
    scale = np.sqrt(area_px / (rows * columns)) if area_px else 1
    return resized(image, *(max(round(side * scale), SMALLEST_SIDE) for side in (rows, columns)))


def filled(image: np.ndarray) -> np.ndarray:
    """Return an image whose unknown pixels, such as those of a map that were not inspected, hold the median."""
    known = np.isfinite(image)
    if known.all():
        return image
    return np.where(known, image, np.median(image[known]) if known.any() else 0).astype(np.float32)


def grey(image: np.ndarray) -> np.ndarray:
    """Return the brightness of an image."""
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def resized(image: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """Return an image at another size. Along an axis that shrinks, pixels are averaged."""
    smaller = min(columns, image.shape[1]), min(rows, image.shape[0])
    if smaller != image.shape[1::-1]:
        image = cv2.resize(image, smaller, interpolation=cv2.INTER_AREA)
    return image if smaller == (columns, rows) else cv2.resize(image, (columns, rows), interpolation=cv2.INTER_LINEAR)


def standardised(image: np.ndarray) -> np.ndarray:
    """Return the brightness with mean 0 and deviation 1, so that exposure and unit do not matter."""
    values = grey(image)
    centred = values - np.float32(cv2.mean(values)[0])
    deviation = cv2.norm(centred) / np.sqrt(centred.size)
    return centred * np.float32(1 / deviation if deviation > 0 else 0)


def stretched(image: np.ndarray, tail: float = 0.002) -> np.ndarray:
    """Return an image scaled to fill 0 to 1, but for a `tail` of its pixels at each end."""
    low, high = np.quantile(image, [tail, 1 - tail])
    if high <= low:
        low, high = image.min(), image.max()
    return np.clip((image - low) / (high - low or 1), 0, 1).astype(np.float32)


def gradients(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the central differences along x and y, which are 0 on the border."""
    return cv2.Sobel(values, cv2.CV_32F, 1, 0, ksize=1), cv2.Sobel(values, cv2.CV_32F, 0, 1, ksize=1)


def whole(name: str, value: Any, low: int, high: int) -> int:
    """Return a setting that is a whole number within limits, or refuse it."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or not low <= value <= high:
        raise InputError(f"{name} must be a whole number from {low} to {high}, not {value}")
    return int(value)


def wholes(name: str, value: Any, low: int, high: int) -> list[int]:
    """Return a setting that is one such number or a list of them, as a list."""
    return [whole(name, each, low, high) for each in (value if isinstance(value, list | tuple) else [value])]
