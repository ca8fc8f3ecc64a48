"""An indication's cooling curve beside that of sound material, with their difference under it."""

from dataclasses import dataclass

import numpy as np

from heatlens.report.axes import log_ticks, polyline, round_step
from heatlens.report.page import number
from heatlens.report.result import Curve

LEFT, RIGHT = 52, 292
CURVES_TOP, CURVES_BOTTOM = 6, 126
CONTRAST_TOP, CONTRAST_BOTTOM = 138, 186
FRAME = {
    "left": LEFT,
    "right": RIGHT,
    "panels": ((CURVES_TOP, CURVES_BOTTOM), (CONTRAST_TOP, CONTRAST_BOTTOM)),
    "bottom": CONTRAST_BOTTOM,
}
LEAST_CONTRAST_PERCENT = 1.0  # the lower panel spans at least this, so that noise does not look like a signal


@dataclass(frozen=True)
class Plot:
    """Three SVG lines, and the ticks of the axes as (place, text)."""

    rise: str
    sound: str
    contrast: str
    across: list[tuple[float, str]]
    up: list[tuple[float, str]]


def plot(curve: Curve) -> Plot | None:
    """Lay out a curve on logarithmic axes, or return None where fewer than two of its points are above zero."""
    values = np.array([curve.times, curve.rise, curve.sound], float)
    times, rise, sound = values = values[:, ((values > 0) & np.isfinite(values)).all(axis=0)]
    if len(times) < 2 or times[0] >= times[-1]:
        return None
    low, high = values[1:].min() / 1.1, values[1:].max() * 1.1
    percent = 100 * (rise / sound - 1)
    least, most = min(percent.min(), 0), max(percent.max(), 0)
    span = max(most - least, LEAST_CONTRAST_PERCENT)

    def across(time: np.ndarray) -> np.ndarray:
        return LEFT + (RIGHT - LEFT) * np.log(time / times[0]) / np.log(times[-1] / times[0])

    def up(value: np.ndarray) -> np.ndarray:
        return CURVES_BOTTOM + (CURVES_TOP - CURVES_BOTTOM) * np.log(value / low) / np.log(high / low)

    def up_contrast(value: np.ndarray) -> np.ndarray:
        return (CONTRAST_TOP + CONTRAST_BOTTOM) / 2 + (CONTRAST_TOP - CONTRAST_BOTTOM + 8) * (value - middle) / span

    middle, peak = (least + most) / 2, max(most, -least, span / 2)
    x = across(times)
    moments, levels = np.array(log_ticks(times[0], times[-1])), np.array(log_ticks(low, high))
    contrasts = np.array([0, round_step(peak) * (1 if most >= -least else -1)])
    lines = [polyline(np.column_stack([x, y])) for y in (up(rise), up(sound), up_contrast(percent))]
    return Plot(
        rise=lines[0],
        sound=lines[1],
        contrast=lines[2],
        across=_ticks(across(moments), moments),
        up=_ticks(up(levels), levels) + _ticks(up_contrast(contrasts), contrasts),
    )


def _ticks(places: np.ndarray, values: np.ndarray) -> list[tuple[float, str]]:
    return [
        (place, number(value, ".4g")) for place, value in zip(places.round(1).tolist(), values.tolist(), strict=True)
    ]
