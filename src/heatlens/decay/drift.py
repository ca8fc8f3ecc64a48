"""Hold the picture still where the camera or the part crept by a few pixels."""

import cv2
import numpy as np

from heatlens.decay.survey import robust_spread

LEAST_DRIFT_PX = 0.3  # less does no harm, and may be no more than the error of measuring it
LONGEST_SIDE_PX = 240


def steady(rise: np.ndarray) -> tuple[float, np.ndarray]:
    """Move each bin, in place, onto the first. Return the largest shift, and the pixels that stayed in view."""
    rows, columns = rise.shape[1:]
    shrink = -(-max(rows, columns) // LONGEST_SIDE_PX)
    pictures = [
        _fine_pattern(cv2.resize(image, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA))
        for image in rise
    ]
    measured = np.array([(np.zeros(2), np.full(2, 1e-9)), *map(_shift, pictures, pictures[1:])])
    steps, variances = measured[:, 0], measured[:, 1]
    shifts = shrink * np.cumsum(steps * np.maximum(1 - 2 * variances / (steps**2 + 1e-12), 0), axis=0)
    largest, in_view = float(np.hypot(*shifts.T).max()), np.ones((rows, columns), bool)
    if not (np.abs(shifts) > np.maximum(LEAST_DRIFT_PX, 5 * shrink * np.sqrt(variances.cumsum(axis=0)))).any():
        return 0.0, in_view
    for image, (x, y) in zip(rise, shifts, strict=True):
        warp = np.array([[1, 0, -x], [0, 1, -y]])
        image[...] = cv2.warpAffine(
            image, warp, (columns, rows), flags=cv2.INTER_LANCZOS4, borderMode=cv2.BORDER_REFLECT
        )
    (left, top), (right, bottom) = (
        np.ceil(np.maximum(-shifts.min(axis=0) - 0.3, 0)).astype(int),
        np.ceil(np.maximum(shifts.max(axis=0) - 0.3, 0)).astype(int),
    )
    in_view[:] = False
    in_view[top : rows - bottom, left : columns - right] = True
    return largest, in_view


def _fine_pattern(image: np.ndarray) -> np.ndarray:
    logs = np.log(np.maximum(image, 0.1 * np.abs(image).mean() + 1e-12))
    return cv2.GaussianBlur(logs, (0, 0), 1.5) - cv2.GaussianBlur(logs, (0, 0), 4)


def _shift(before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return how far the pattern moved, and the variance of that. Its fading and blurring are fitted too."""
    mean = (before + after) / 2
    down, across = np.gradient(mean)
    terms = (across, down, mean, np.gradient(across, axis=1), np.gradient(down, axis=0), before - after)
    *rows, change = (term[6:-6:2, 6:-6:2].ravel().astype(float) for term in terms)
    if change.size < 100:
        return np.zeros(2), np.ones(2)
    design, left = np.array(rows), change
    for _ in range(3):
        weighted = design / (robust_spread(left) ** 2 + (left / 2) ** 2 + 1e-12)
        normal, pull = weighted @ design.T, weighted @ change
        fitted = np.linalg.pinv(normal) @ pull
        left = change - fitted @ design
    # A true shift is the same all over, so leaving out each ninth of the picture in turn measures its error.
    y, x = np.indices(mean[6:-6:2, 6:-6:2].shape)
    ninths = (3 * y // len(y) * 3 + 3 * x // x.shape[1]).ravel() == np.arange(9)[:, None]
    normals = np.array([normal - weighted[:, out] @ design[:, out].T for out in ninths])
    without = (np.linalg.pinv(normals) @ (pull - ninths @ (weighted * change).T)[..., None])[..., 0]
    return fitted[:2], 8 * np.var(without, axis=0)[:2]
