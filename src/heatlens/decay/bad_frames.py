"""Frames that do not show the part at their own time: held, torn and saturated ones."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from heatlens.decay.survey import Survey
from heatlens.recording import Recording

HELD_CHANGE = 0.78  # a held frame that was digitised again still changes, by less than this share of a fresh one
LEAST_TEAR = 0.35  # of the way from the frame before to the frame after, between the two sides of a tear
SATURATED_SHARE = 0.05  # with fewer of the part's pixels at the ceiling, a frame is kept and those pixels are mended


def held_frames(seen: Survey) -> tuple[np.ndarray, np.ndarray]:
    """Return which frames repeat the one before, and which of those repeat it exactly."""
    change = np.diff(seen.grid, axis=0)
    exact = np.r_[False, ~change.any(axis=(1, 2))]
    if seen.noise == 0 or seen.grid[0].size < 256:  # without noise, a frame may rightly equal the last
        return np.zeros_like(exact), np.zeros_like(exact)
    change -= change.mean(axis=2, keepdims=True)
    size = np.sqrt(np.einsum("frc,frc->f", change, change))
    around = sliding_window_view(np.pad(size, 3, mode="edge"), 4).max(axis=1)
    fresh = np.minimum(around[: len(size)], around[3:])
    held = np.r_[False, size < HELD_CHANGE * fresh]
    # A noisy frame is not a held one unless the level stands still too, and a camera that holds frames does so often.
    held &= np.abs(np.diff(seen.level, prepend=seen.level[0])) < 0.5 * seen.noise
    return exact | (held if held.mean() > 0.1 else False), exact


def torn_frames(seen: Survey, held: np.ndarray) -> np.ndarray:
    """Return which frames have the earlier frame on one side of a row and the later frame on the other."""
    torn, fresh = np.zeros_like(held), np.flatnonzero(~held)
    lines = seen.grid.mean(axis=2)[fresh][:, seen.lively.mean(axis=1) > 0.25]
    if len(fresh) < 3 or lines.shape[1] < 4:
        return torn
    step = lines[2:] - lines[:-2]
    tear = np.zeros(len(fresh))
    moving = np.flatnonzero(np.abs(step).min(axis=1) > 2 * seen.noise + 1e-6)
    uneven = np.ptp((lines[moving + 1] - lines[moving]) / step[moving], axis=1) > LEAST_TEAR
    for index in moving[uneven]:
        progress = (lines[index + 1] - lines[index]) / step[index]
        split = int(np.abs(np.diff(progress)).argmax()) + 1
        upper, lower = progress[:split], progress[split:]
        least = max(LEAST_TEAR, 5 * upper.std(), 5 * lower.std(), 2 * seen.noise / np.abs(step[index]).mean())
        gap = abs(upper.mean() - lower.mean())
        tear[index + 1] = gap if gap > least else 0
    # The frames on either side of a torn one look half torn.
    torn[fresh] = (tear > np.roll(tear, 1)) & (tear >= np.roll(tear, -1))
    return torn


def find_ceiling(recording: Recording, seen: Survey) -> float:
    """Return the value at which the detector clips in the hottest frame, or infinity if it does not."""
    hottest, coolest = recording[int(seen.level.argmax())], recording[int(seen.level.argmin())]
    values = hottest[np.isfinite(hottest) & (hottest - coolest > 5 * seen.noise)]
    if not values.size or seen.noise == 0:
        return np.inf
    top = values.max()
    below = values[values < top]
    if not below.size:
        return float(top)
    beside = np.count_nonzero(below >= min(below.max(), top - 2 * seen.noise))
    return float(top) if values.size - below.size > 4 + 2 * beside else np.inf


def saturated_frames(seen: Survey, ceiling: float) -> np.ndarray:
    """Return which frames have too much of the part at the ceiling to be mended."""
    if np.isinf(ceiling):
        return np.zeros(len(seen.grid), bool)
    return (seen.grid >= ceiling)[:, seen.lively].mean(axis=1) > SATURATED_SHARE


def is_rescaled(seen: Survey) -> bool:
    """Say whether each frame was stretched to fill 8 bits, so that values mean nothing from one frame to the next."""
    low, high = seen.grid.min(axis=(1, 2)), seen.grid.max(axis=(1, 2))
    if low.min() < 0 or high.max() > 255 or (seen.grid[0] % 1).any():
        return False
    return bool(
        np.percentile(high - low, 10) > 100 and np.ptp(np.percentile(low, [10, 90])) < 0.3 * np.median(high - low)
    )
