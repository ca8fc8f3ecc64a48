"""Cut one frame into the parts that are held out whole: each defect with its surroundings, and blocks of the rest."""

import cv2
import numpy as np

from heatlens.decay.bad_pixels import dilated
from heatlens.io.labels import NOT_INSPECTED, SOUND

MARGIN_PX = 6  # the widest blur in the features; nothing this near to a held-out pixel is learned from
BLOCKS = 16
SURROUNDINGS_PX = 4  # a defect takes this much with it, so that two strokes on one defect stay together


def zones_of(labels: np.ndarray) -> np.ndarray:
    """Return the number of each pixel's zone."""
    rows, columns = labels.shape
    side = np.sqrt(labels.size / BLOCKS)
    down, across = max(round(rows / side), 1), max(round(columns / side), 1)
    blocks = np.add.outer(np.arange(rows) * down // rows * across, np.arange(columns) * across // columns)
    defects = dilated((labels != SOUND) & (labels != NOT_INSPECTED), SURROUNDINGS_PX)
    return np.where(defects, down * across + cv2.connectedComponents(defects.view(np.uint8))[1], blocks)


def held_out_words(recordings: int) -> str:
    """Say what is held out of so many recordings."""
    return "whole recordings" if recordings > 1 else f"whole defects and blocks, with a margin of {MARGIN_PX} pixels"
