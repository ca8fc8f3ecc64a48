"""Small operations on images that every step of detection uses."""

import math
from functools import lru_cache

import cv2
import numpy as np
from scipy.fft import dctn, idctn

Window = tuple[slice, slice]

FEW_WAVES = 100  # up to here a matrix product is quicker than a fast transform


def blur(image: np.ndarray, sigma: float) -> np.ndarray:
    """Return a Gaussian blur with mirrored borders, at a cost that does not grow with `sigma`."""
    if sigma <= 4 or min(image.shape) < 16:
        return cv2.GaussianBlur(image, (2 * int(3 * sigma + 0.5) + 1,) * 2, sigma, borderType=cv2.BORDER_REFLECT)
    rows, columns = image.shape
    small = cv2.resize(image, (columns // 2, rows // 2), interpolation=cv2.INTER_AREA)
    return cv2.resize(blur(small, np.sqrt(sigma**2 - 1) / 2), (columns, rows), interpolation=cv2.INTER_LINEAR)


def blur_within(image: np.ndarray, mask: np.ndarray, sigma: float) -> np.ndarray:
    """Return the blur of `image` over the pixels of `mask` alone."""
    if mask.all():
        return blur(image, sigma)
    weight = mask.astype(np.float32)
    return blur(image * weight, sigma) / (blur(weight, sigma) + 1e-6)


def resized(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return `image` as float32 in another shape: averaged where it shrinks, interpolated where it grows."""
    how = cv2.INTER_AREA if shape[0] <= image.shape[0] else cv2.INTER_LINEAR
    return cv2.resize(image.astype(np.float32, copy=False), shape[::-1], interpolation=how)


def coarse_shape(shape: tuple[int, ...], cells: int) -> tuple[int, int]:
    """Return the shape of a grid of about `cells` square cells over an image, and never finer than it."""
    step = max(int(np.sqrt(shape[0] * shape[1] / cells) + 0.5), 1)
    return max(shape[0] // step, 1), max(shape[1] // step, 1)


def around(x: float, y: float, reach_x: float, reach_y: float, shape: tuple[int, ...]) -> Window:
    """Return the window that reaches this far from a point, cut to the image."""
    x, y = min(max(x, 0), shape[1] - 1), min(max(y, 0), shape[0] - 1)
    return (
        slice(max(int(y - reach_y), 0), min(math.ceil(y + reach_y) + 1, shape[0])),
        slice(max(int(x - reach_x), 0), min(math.ceil(x + reach_x) + 1, shape[1])),
    )


def bounds(mask: np.ndarray) -> Window:
    """Return the smallest window that holds all of `mask`."""
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return slice(y, y + height), slice(x, x + width)


def within(inner: Window, outer: Window) -> Window:
    """Return `inner` counted from the corner of `outer`."""
    rows, columns = (slice(a.start - b.start, a.stop - b.start) for a, b in zip(inner, outer, strict=True))
    return rows, columns


def paste(images: np.ndarray, window: Window, onto: Window) -> np.ndarray:
    """Return images that cover `window` as ones that cover `onto`, with zeros where they do not reach."""
    pasted = np.zeros((len(images), *(side.stop - side.start for side in onto)), images.dtype)
    rows, columns = (
        slice(start := max(a.start, b.start), max(min(a.stop, b.stop), start))
        for a, b in zip(window, onto, strict=True)
    )
    pasted[:, *within((rows, columns), onto)] = images[:, *within((rows, columns), window)]
    return pasted


def wavenumbers(size: int, count: int | None = None) -> np.ndarray:
    """Return those of the first cosine waves on `size` pixels, in radians a pixel."""
    return np.pi / size * np.arange(min(count or size, size))


def waves(positions: np.ndarray, size: int, count: int) -> np.ndarray:
    """Return the orthonormal cosine waves on `size` pixels at any positions, as (waves, positions).

    These waves are level at both ends, as heat is at an insulated edge, so each fades on its own as heat spreads.
    """
    values = np.cos(wavenumbers(size, count).astype(np.float32)[:, None] * (positions + 0.5).astype(np.float32))
    values *= np.float32(np.sqrt(2 / size))
    values[0] *= np.float32(np.sqrt(0.5))
    return values


def to_waves(images: np.ndarray, counts: tuple[int, int] | None = None) -> np.ndarray:
    """Return the cosine transform of the last two axes, or only its first `counts` waves."""
    rows, columns = images.shape[-2:]
    down, across = counts or (rows, columns)
    if max(down, across) > FEW_WAVES:
        return dctn(images, axes=(-2, -1), norm="ortho")[..., :down, :across]
    return _basis(rows)[:, :down].T @ (images @ _basis(columns)[:, :across])


def from_waves(amplitudes: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return the images that have these first cosine waves and no others."""
    amplitudes = amplitudes.astype(np.float32, copy=False)
    down, across = amplitudes.shape[-2:]
    if max(down, across) > FEW_WAVES:
        return idctn(amplitudes, s=shape, axes=(-2, -1), norm="ortho")
    return (_basis(shape[0])[:, :down] @ amplitudes) @ _basis(shape[1])[:, :across].T


@lru_cache(maxsize=64)
def _basis(size: int) -> np.ndarray:
    return waves(np.arange(size), size, FEW_WAVES).T


def half_maximum(
    image: np.ndarray, mask: np.ndarray, x: int, y: int, reach: float = 16
) -> tuple[Window, np.ndarray, float]:
    """Return the region round a point where `image` is past half of that region's own level, and the level."""
    level, sign = abs(float(image[y, x])), np.sign(image[y, x]) or 1
    for _ in range(3):
        while True:
            window = around(x, y, reach, reach, image.shape)
            values, point = sign * image[window], (y - window[0].start, x - window[1].start)
            labels = cv2.connectedComponents(((values >= min(level / 2, values[point])) & mask[window]).view(np.uint8))[
                1
            ]
            region = labels == labels[point]
            if reach > max(image.shape) or not _is_cut(region, window, image.shape):
                break
            reach *= 2
        level = float(np.percentile(values[region], 85))
    return window, region, float(sign * level)


def _is_cut(region: np.ndarray, window: Window, shape: tuple[int, ...]) -> bool:
    """Say whether `region` comes near a side of its window that is not a side of the image."""
    rims = (region[:3], region[-3:], region[:, :3], region[:, -3:])
    inner = (window[0].start > 0, window[0].stop < shape[0], window[1].start > 0, window[1].stop < shape[1])
    return any(rim.any() for rim, is_inner in zip(rims, inner, strict=True) if is_inner)
