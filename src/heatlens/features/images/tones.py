"""Descriptors of the pixel values themselves."""

import cv2
import numpy as np
from scipy.special import entr

from heatlens.features.images.base import Descriptor, grey, resized, standardised, stretched, whole

LEVELS = 256
HUES = 8
COLOUR_PX = 64  # colour changes slowly, so an image this wide shows all of it
_QUANTILES = (0.001, 0.01, 0.1, 0.5, 0.9, 0.99, 0.999)
_OPPONENTS = np.array([[1, -0.5, -0.5], [0, np.sqrt(0.75), -np.sqrt(0.75)]], np.float32)


class Histogram(Descriptor):
    """The brightness's mean, deviation, skew, energy and entropy in bits; and its quantiles, in deviations."""

    def describe(self, image: np.ndarray) -> np.ndarray:
        values, scores = grey(image), np.sort(standardised(image), axis=None)
        low, high = min(float(values.min()), 0), max(float(values.max()), 1)
        levels = cv2.convertScaleAbs(values - low, alpha=(LEVELS - 1) / (high - low))
        shares = cv2.calcHist([levels], [0], None, [LEVELS], [0, LEVELS]).ravel() / levels.size
        moments = [values.mean(), values.std(), np.mean(scores * scores * scores)]
        quantiles = scores[(np.array(_QUANTILES) * len(scores)).astype(int)]
        return np.array([*moments, shares @ shares, entr(shares).sum() / np.log(2), *quantiles])

    def names(self) -> list[str]:
        return ["mean", "deviation", "skew", "energy", "entropy", *(f"{100 * q:g} % quantile" for q in _QUANTILES)]

    def seen(self, image: np.ndarray) -> np.ndarray:
        values = grey(image)
        counts = np.histogram(values, 64, (min(values.min(), 0), max(values.max(), 1)))[0]
        return (np.linspace(1, 0, 64)[:, None] < counts / counts.max()).astype(float)


class Colour(Descriptor):
    """The mean and deviation of two opponent colours, and the saturation that falls on each hue. Zero for grey."""

    def describe(self, image: np.ndarray) -> np.ndarray:
        if image.ndim == 2:
            return np.zeros(4 + HUES)
        opponents = resized(image, COLOUR_PX, COLOUR_PX).reshape(-1, 3) @ _OPPONENTS.T
        colours = opponents @ np.array([1, 1j])
        hues = np.round(np.angle(colours) / (2 * np.pi) * HUES).astype(int) % HUES
        shares = np.bincount(hues, np.abs(colours), HUES) / len(hues)
        return np.concatenate([opponents.mean(axis=0), opponents.std(axis=0), np.sqrt(shares)])

    def names(self) -> list[str]:
        moments = [f"{axis} {what}" for what in ("mean", "deviation") for axis in ("red-cyan", "green-blue")]
        return [*moments, *(f"hue {360 * index // HUES}°" for index in range(HUES))]

    def seen(self, image: np.ndarray) -> np.ndarray | None:
        return None if image.ndim == 2 else np.clip(image - grey(image)[..., None] + 0.5, 0, 1)


class Pixels(Descriptor):
    """The image, scaled to a square and read row by row.

    Parameters
    ----------
    size
        The square's side, in pixels.
    sharpen
        Whether to subtract the Laplacian.
    colour
        Whether to keep red, green and blue, as the last axis. A grey image then repeats its one channel.
    """

    def __init__(self, size: int = 24, sharpen: bool = False, colour: bool = False):
        self.size = size
        self.sharpen = sharpen
        self.colour = colour

    def describe(self, image: np.ndarray) -> np.ndarray:
        return self._small(image).ravel()

    def seen(self, image: np.ndarray) -> np.ndarray:
        return stretched(self._small(image))

    def _small(self, image: np.ndarray) -> np.ndarray:
        size = whole("pixels.size", self.size, 2, 256)
        small = resized(image if self.colour else grey(image), size, size)
        small = small - cv2.Laplacian(small, cv2.CV_32F) if self.sharpen else small
        return np.dstack([small] * 3) if self.colour and small.ndim == 2 else small
