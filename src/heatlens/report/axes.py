"""Round numbers for rulers and axes."""

import math

import numpy as np


def round_step(span: float) -> float:
    """Return the largest of 1, 2 or 5 times a power of ten that is no more than `span`."""
    power = 10.0 ** math.floor(math.log10(span))
    return max(digit * power for digit in (1, 2, 5) if digit == 1 or digit * power <= span)


def linear_ticks(low: float, high: float, most: float) -> list[float]:
    """Return at most about `most` round, evenly spaced values from `low` to `high`."""
    step = round_step(2.5 * (high - low) / most)
    return [step * index for index in range(math.ceil(low / step), math.floor(high / step) + 1)]


def log_ticks(low: float, high: float, most: int = 6) -> list[float]:
    """Return at most `most` round values from `low` to `high`, for a logarithmic axis."""
    if high < 4 * low:
        return linear_ticks(low, high, most - 1)
    powers = range(math.floor(math.log10(low)), math.floor(math.log10(high)) + 1)
    for digits in ((1, 2, 5), (1, 3), (1,)):
        ticks = [digit * 10.0**power for power in powers for digit in digits if low <= digit * 10.0**power <= high]
        if len(ticks) <= most:
            break
    return ticks[:: math.ceil(len(ticks) / most)]


def polyline(points: np.ndarray) -> str:
    """Return (x, y) rows as the text of an SVG line."""
    return ("%.1f,%.1f " * len(points) % tuple(points.ravel().tolist())).rstrip()
