"""The outline features, for an image of one object."""

import cv2
import numpy as np

from heatlens.features import outlines
from heatlens.features.images.base import Descriptor, grey, stretched


class Silhouette(Descriptor):
    """The `outlines.Shape` of the largest piece that Otsu's threshold parts from the image's border."""

    def describe(self, image: np.ndarray) -> np.ndarray:
        return outlines.shape_features(silhouette(image))

    def names(self) -> list[str]:
        return list(outlines.NAMES)

    def seen(self, image: np.ndarray) -> np.ndarray:
        mask = silhouette(image)
        return (mask.astype(float) + outlines.medial_axis(mask)) / 2


def silhouette(image: np.ndarray) -> np.ndarray:
    """Return the mask of the object, whether it is darker or brighter than what surrounds it."""
    levels = cv2.convertScaleAbs(stretched(cv2.GaussianBlur(grey(image), (3, 3), 0)), alpha=255)
    bright = cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)[1]
    border = np.concatenate([bright[0], bright[-1], bright[:, 0], bright[:, -1]])
    _, pieces, sizes, _ = cv2.connectedComponentsWithStats(1 - bright if border.mean() > 0.5 else bright)
    return pieces == (1 + sizes[1:, cv2.CC_STAT_AREA].argmax() if len(sizes) > 1 else -1)
