"""Rows of small pictures, for the reports on images."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from heatlens.features.images.base import filled, resized, stretched
from heatlens.report.learning.canvas import Picture
from heatlens.report.page import data_uri

THUMBNAIL_PX = 256
FAINT = 0.1  # of the full scale; an image that spans less, such as 12 bits stored in 16, is stretched to be seen


class Gallery(NamedTuple):
    """Pictures under a heading, or under the heading before if `title` is empty."""

    title: str
    text: str
    pictures: Sequence[Picture]
    large: bool = False


def viewable(image: np.ndarray) -> np.ndarray:
    """Return an image as 8-bit RGB. A photograph keeps its tones, and a map is stretched."""
    image = filled(image.astype(np.float32))
    if image.min() < 0 or image.max() > 1 or np.ptp(image) < FAINT:
        image = stretched(image)
    levels = cv2.convertScaleAbs(image, alpha=255)
    return levels if levels.ndim == 3 else cv2.cvtColor(levels, cv2.COLOR_GRAY2RGB)


def thumbnail(image: np.ndarray, caption: str, longest_px: int = THUMBNAIL_PX) -> Picture:
    """Return an image, or one that is `viewable` already, made small enough for a page."""
    pixels = image if image.dtype == np.uint8 else viewable(image)
    scale = longest_px / max(pixels.shape[:2])
    if scale >= 2:
        pixels = pixels.repeat(int(scale), axis=0).repeat(int(scale), axis=1)
    elif scale < 1:
        pixels = resized(pixels, *(max(round(side * scale), 1) for side in pixels.shape[:2]))
    content = cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 85])[1]
    return Picture(data_uri(content.tobytes(), "image/jpeg"), caption)
