"""A first look at a recording: a sparse grid of pixels from every frame."""

from dataclasses import dataclass

import numpy as np

from heatlens.recording import Recording
from heatlens.recording.tiles import Tile, over_tiles

ROW_READS = 16_000  # rows read from a long recording, which takes a few hundredths of a second
GRID_COLUMNS = 48
MAD_TO_SIGMA = 1.4826


@dataclass(frozen=True, eq=False)
class Survey:
    """The sampled pixels.

    Attributes
    ----------
    grid
        (frames, sampled rows, sampled columns), with no NaN.
    lively
        Which of the sampled pixels change over time as the part does.
    level
        Their mean in each frame.
    noise
        The standard deviation of a pixel from frame to frame.
    """

    grid: np.ndarray
    lively: np.ndarray
    level: np.ndarray
    noise: float


def survey(recording: Recording) -> Survey:
    """Sample every frame."""
    grid = _sample(recording)
    missing = ~np.isfinite(grid)
    if missing.any():  # cameras flag saturated pixels, so the pixel's own highest value is the nearest stand-in
        grid = np.where(missing, np.nan_to_num(np.fmax.reduce(np.where(missing, np.nan, grid), axis=0)), grid)
    swing = np.ptp(grid, axis=0)
    lively = swing >= 0.3 * np.percentile(swing, 98)
    spaced = np.linspace(0, len(grid) - 3, 60).astype(int) if len(grid) > 2 else np.zeros(0, int)
    bends = (grid[spaced] - 2 * grid[spaced + 1] + grid[spaced + 2])[:, lively]
    noise = float(np.median(bends.std(axis=1))) / np.sqrt(6) if bends.size else 0.0
    level = grid.reshape(len(grid), -1)[:, lively.ravel()].mean(axis=1, dtype=float)
    return Survey(grid, lively, level, noise)


def robust_spread(values: np.ndarray) -> float:
    """Return the standard deviation of the bulk of `values`, whatever its outliers."""
    values = np.sort(thinned(values.ravel()))
    if not values.size:
        return 0.0
    return float(
        MAD_TO_SIGMA * np.partition(np.abs(values - values[values.size // 2]), values.size // 2)[values.size // 2]
    )


def thinned(values: np.ndarray, most: int = 12_000) -> np.ndarray:
    """Return evenly spaced entries of the last axis: enough for a statistic, at a cost that does not grow."""
    return values[..., :: values.shape[-1] // most | 1]


def _sample(recording: Recording) -> np.ndarray:
    count, rows, columns = recording.shape
    down, across = (
        _spaced(rows, int(np.clip(ROW_READS // count, 8, 32))),
        _spaced(columns, GRID_COLUMNS if count < ROW_READS / 8 else 32),
    )
    grid = np.empty((count, len(down), len(across)), np.float32)

    def work(tile: Tile, values: np.ndarray) -> None:
        inside = np.flatnonzero((down >= tile.rows.start) & (down < tile.rows.stop))
        for place in inside:
            grid[tile.frames, place] = values[:, down[place] - tile.rows.start, across]

    for _ in over_tiles(recording, slice(0, count), work, "Finding the heating"):
        pass
    return grid


def _spaced(size: int, count: int) -> np.ndarray:
    count = min(size, count)
    return ((np.arange(count) + 0.5) * size / count).astype(int)
