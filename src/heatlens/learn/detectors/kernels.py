"""The cascade's inner loops. They are compiled, and let other threads run."""

import numpy as np
from numba import njit

from heatlens.learn.detectors.windows import BOX_CELLS, CHANNELS, WINDOW_CELLS

CORNERS = WINDOW_CELLS + 1
MOST_CORNERS = 9  # that one wavelet reads
BINS = 16  # of a wavelet's response; a weak learner is a table over them
_compiled = njit(cache=True, nogil=True, fastmath={"contract"}, error_model="numpy")


@_compiled
def _fill_grid(integral: np.ndarray, grid: np.ndarray, top: int, left: int, out: np.ndarray) -> None:
    """Fill (rows, `CHANNELS`, columns) with the integral image at a level's cell corners, in units of a cell's area.

    Corners count from one cell outside the image. Between pixels, linear interpolation gives the exact integral.
    """
    rows, columns = integral.shape[0] - 1, integral.shape[1] - 1
    high, wide = rows / grid[0], columns / grid[1]
    unit = 1 / (high * wide)
    for i in range(min(out.shape[0], grid[0] + 3 - top)):
        y = min(max((top + i - 1) * high, 0.0), rows - 1e-9)
        row = np.uint64(y)
        below, down = row + np.uint64(1), y - row
        for j in range(min(out.shape[2], grid[1] + 3 - left)):
            x = min(max((left + j - 1) * wide, 0.0), columns - 1e-9)
            column = np.uint64(x)
            beside, across = column + np.uint64(1), x - column
            for channel in range(CHANNELS):
                upper = integral[row, column, channel] * (1 - across) + integral[row, beside, channel] * across
                lower = integral[below, column, channel] * (1 - across) + integral[below, beside, channel] * across
                out[i, channel, j] = (upper * (1 - down) + lower * down) * unit


@_compiled
def patches(integral: np.ndarray, grids: np.ndarray, tops: np.ndarray, lefts: np.ndarray) -> np.ndarray:
    """Return the (`CORNERS`, `CHANNELS`, `CORNERS`) corners of each of some windows, given by grid and first cell."""
    out = np.empty((len(tops), CORNERS, CHANNELS, CORNERS))
    for index in range(len(tops)):
        _fill_grid(integral, grids[index], tops[index], lefts[index], out[index])
    return out


@_compiled
def survivors(
    integral: np.ndarray,
    grids: np.ndarray,
    starts: np.ndarray,
    priors: np.ndarray,
    places: np.ndarray,
    weights: np.ndarray,
    tables: np.ndarray,
    floors: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """Run each class's cascade over every window. See `Cascade` for the arrays.

    Returns the number, class and score of the windows that pass, and how many wavelets were computed in all.
    """
    stride = grids[:, 1].max() + 3
    grid = np.empty((grids[:, 0].max() + 3, CHANNELS, stride))
    flat, most = grid.ravel(), (starts[1:] - starts[:-1]).max()
    alive, score, offsets = np.empty(most, np.uint64), np.empty(most), np.empty(places.shape[2], np.uint64)
    numbers, classes, scores = [0][:0], [0][:0], [0.0][:0]  # empty, and of a type that the compiler can tell
    work = 0
    for level in range(len(grids)):
        _fill_grid(integral, grids[level], 0, 0, grid)
        rows, columns = grids[level, 0] - BOX_CELLS + 1, grids[level, 1] - BOX_CELLS + 1
        for code in range(len(floors)):
            if priors[level, code] == -np.inf:
                continue
            count = np.int64(rows * columns)
            for row in range(rows):
                for column in range(columns):
                    alive[row * columns + column] = row * CHANNELS * stride + column
            score[:count] = priors[level, code]
            for step in range(floors.shape[1]):
                if not count:
                    break
                work += int(count)
                for corner in range(len(offsets)):
                    line, column = divmod(places[code, step, corner], CORNERS)
                    offsets[corner] = line * stride + column
                count = _step(
                    flat, offsets, weights[code, step], tables[code, step], floors[code, step], alive, score, count
                )
            for index in range(count):
                row, column = divmod(np.int64(alive[index]), CHANNELS * stride)
                numbers.append(starts[level] + row * columns + column)
                classes.append(code)
                scores.append(score[index])
    return np.array(numbers), np.array(classes), np.array(scores), work


@njit(inline="always")
def _step(
    flat: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    table: np.ndarray,
    floor: float,
    alive: np.ndarray,
    score: np.ndarray,
    count: np.int64,
) -> np.int64:
    """Add one weak learner to the windows that are alive, close up those that stay, and return their count."""
    stay = np.uint64(0)
    for index in range(count):
        at, response = alive[index], weights[MOST_CORNERS]
        for corner in range(MOST_CORNERS):
            response += weights[corner] * flat[at + offsets[corner]]
        total = score[index] + table[np.uint64(min(response, BINS - 1.0) if response > 0 else 0.0)]
        alive[stay], score[stay] = at, total
        stay += np.uint64(total >= floor)
    return np.int64(stay)


@_compiled
def bin_sums(bins: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the summed weight in each bin of each wavelet, from the (wavelets, samples) bins."""
    sums = np.zeros((len(bins), BINS))
    for wavelet in range(len(bins)):
        for sample in range(len(weights)):
            sums[wavelet, bins[wavelet, sample]] += weights[sample]
    return sums
