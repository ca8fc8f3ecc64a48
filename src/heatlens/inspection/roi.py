"""The region of interest: a rectangle, or a mask."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from heatlens.errors import InputError

Roi = str | os.PathLike[str] | Sequence[int] | np.ndarray
"""``(x, y, width, height)`` in pixels, or that as text; a boolean array; or an image file that is black outside."""

LEAST_PIXELS = 100


def region_of_interest(roi: Roi | None, shape: tuple[int, ...]) -> np.ndarray:
    """Return the pixels to inspect in a frame of this shape."""
    if roi is None:
        return np.ones(shape, bool)
    if isinstance(roi, str) and re.fullmatch(r"[-+\d\s,;.]+", roi):
        mask = _rectangle(re.split(r"[\s,;]+", roi.strip()), shape)
    elif isinstance(roi, str | os.PathLike):
        mask = _read_mask(Path(roi))
    else:
        mask = np.asarray(roi) != 0 if np.ndim(roi) == 2 else _rectangle([str(value) for value in roi], shape)
    if mask.shape != shape:
        raise InputError(
            f"the region's mask is {mask.shape[1]} x {mask.shape[0]} pixels, but frames are {shape[1]} x {shape[0]}"
        )
    if mask.sum() < LEAST_PIXELS:
        raise InputError(f"the region holds {mask.sum()} pixels; at least {LEAST_PIXELS} are needed")
    return mask


def _rectangle(words: list[str], shape: tuple[int, ...]) -> np.ndarray:
    if len(words) != 4 or not all(word.isdecimal() for word in words):
        raise InputError(f"a rectangle is four whole numbers of pixels, X,Y,WIDTH,HEIGHT, not {','.join(words)}")
    x, y, width, height = map(int, words)
    if x + width > shape[1] or y + height > shape[0]:
        raise InputError(f"the region {','.join(words)} (X,Y,WIDTH,HEIGHT) runs off a frame of {shape[1]} x {shape[0]}")
    mask = np.zeros(shape, bool)
    mask[y : y + height, x : x + width] = True
    return mask


def _read_mask(path: Path) -> np.ndarray:
    with path.open("rb") as file:
        try:
            image = Image.open(file)
            grey, alpha = np.asarray(image.convert("F")), np.asarray(image.convert("RGBA"))[..., 3]
        except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
            raise InputError(f"{path.name} is not an image, or is damaged; save the mask as a PNG") from error
    return (grey > grey.max() / 2) & (alpha > 127)
