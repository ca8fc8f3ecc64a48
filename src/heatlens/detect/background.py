"""What is left of the camera and the room in the contrast: drift, stripes, and edges that lose heat."""

import numpy as np

from heatlens.decay.bad_pixels import dilated
from heatlens.detect.contrast import Contrast
from heatlens.detect.images import blur, coarse_shape, resized

CELLS = 2500
PLAIN = 6.0  # a cell whose mean square is within this many times that of the quieter cells is plain
LATE_BINS = 6
LEAST_EDGE_LOSS = 0.02  # of the rise; a smaller loss is taken out as stripes are


def cooled_edges(images: np.ndarray, mask: np.ndarray) -> tuple[bool, bool]:
    """Say whether the part loses heat along the whole of its top or bottom edge, and of its left or right edge."""
    if mask.mean() < 0.9:
        return False, False
    late = resized(images[-2:].mean(axis=0), coarse_shape(mask.shape, CELLS))
    found = []
    for lines in (late, late.T):
        profile, rim = np.percentile(lines, 25, axis=1), max(len(lines) // 8, 1)
        unevenness = np.ptp(np.percentile(lines - np.median(lines, axis=0), [25, 75], axis=1), axis=0)
        found.append(
            any(
                side[rim] - side[0] > max(LEAST_EDGE_LOSS, 2 * uneven, 0.2 * np.ptp(profile))
                for side, uneven in ((profile, unevenness[0]), (profile[::-1], unevenness[-1]))
            )
        )
    return found[0], found[1]


def find_background(images: np.ndarray, contrast: Contrast, edges: tuple[bool, bool]) -> tuple[np.ndarray, np.ndarray]:
    """Return the background of each image, and the pixels that are plain enough for it to have been fitted to."""
    mask, lighting = contrast.mask, contrast.lighting
    grid = coarse_shape(mask.shape, CELLS)
    cover = resized(mask, grid)
    inside = cover > 0.5
    cells = np.array([resized(image, grid) for image in images]) / np.maximum(cover, 0.5)
    for axis in np.flatnonzero(edges):
        cells -= np.percentile(cells, 25, axis=2 - axis, keepdims=True)
    y, x = np.meshgrid(*(np.linspace(-1, 1, size, dtype=np.float32) for size in mask.shape), indexing="ij", sparse=True)
    # An offset in the camera shows most where the heat is least; counts that bend with temperature, where it is most.
    smooth = blur(contrast.reference, 2)  # free of the fixed pattern that a camera with no cold frames leaves
    offset, bend = 1 / smooth - 1, (contrast.reference if contrast.levelled else smooth) - 1
    terms = np.array(np.broadcast_arrays(np.float32(1), offset, bend, x, y, x * y, x * x, y * y))
    design = np.array([resized(term, grid)[inside] for term in terms], float)
    values = cells[:, inside]

    # Start from the commonest level and admit more terms by degrees, so that a large flaw is never taken for sound.
    ordered, half = np.sort(values, axis=1), values.shape[1] // 2
    densest = (ordered[:, half : 2 * half] - ordered[:, :half]).argmin(axis=1) + half // 2
    left = values - ordered[np.arange(len(values)), densest][:, None]
    for count in (3, 5, 5, 8, 8, 8):
        scales = np.percentile(np.abs(left), 40, axis=1, keepdims=True) + 1e-5
        oddness = np.mean((left / scales) ** 2, axis=0)
        # A wide, faint flaw shows only in the mean of several bins and cells.
        broad = np.zeros(grid, np.float32)
        broad[inside] = np.mean(contrast.telling((left / scales).T)[:, -LATE_BINS:], axis=1)
        broad = np.abs(blur(broad, 1.5)[inside])
        plain = (oddness < PLAIN * np.percentile(oddness, 30)) & (broad <= PLAIN * np.percentile(broad, 30))
        plain = plain if plain.mean() > 0.2 else oddness <= np.percentile(oddness, 30)
        used = design[:count, plain]
        amounts = np.linalg.solve(used @ used.T + 1e-3 * np.eye(count), used @ values[:, plain].T).T
        left = values - amounts @ design[:count]
    odd = np.zeros(grid, bool)
    odd[inside] = ~plain
    sound = mask & (resized(dilated(odd), mask.shape) < 0.5)
    if sound.sum() < 0.2 * mask.sum():
        sound = mask & (resized(odd, mask.shape) < 0.5)

    background = np.tensordot(amounts.astype(np.float32), terms, 1)
    for axis in np.flatnonzero(edges):
        background += np.percentile(images - background, 25, axis=2 - axis, keepdims=True)
    weight = (sound * lighting**2).astype(np.float32)
    left = images - background
    rows = np.einsum("byx,yx->by", left, weight) / (weight.sum(axis=1) + 2)
    columns = (np.einsum("byx,yx->bx", left, weight) - rows @ weight) / (weight.sum(axis=0) + 2)
    background += rows[:, :, None]
    background += columns[:, None, :]
    background *= mask
    return background, sound
