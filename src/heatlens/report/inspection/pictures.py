"""Maps as coloured pictures, quickly encoded."""

import io
import math
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from PIL import Image

from heatlens.io.labels import PALETTE
from heatlens.maps.standard import Map
from heatlens.report.axes import linear_ticks
from heatlens.report.page import data_uri, number

MOST_PIXELS = 640 * 512  # about what the page shows; a larger frame is averaged down
LONGEST_SIDE = 4096  # however thin the frame
LOSSLESS_PIXELS = 256 * 256  # single pixels can be made out up to here; above it JPEG is five times as quick
CLIPPED_PERCENT = 1.5  # at each end, so that wild pixels and one strong flaw cannot take the whole colour range
SAMPLE = 20_000  # pixels, which fix those percentiles well enough
SCORE_LIMITS = (0.0, 20.0)  # in σ: noise stays dark on a sound part, and a strong flaw does not dim a faint one
SIGNED_MAPS = ("contrast", "surface")  # zero means sound, so it gets the neutral colour
QUIET_PERCENT, QUIET_MEDIANS = 5.0, 8  # their colours reach at least this far from zero, so that noise looks pale
_BLUE_TO_RED = ((24, 62, 122), (84, 146, 200), (240, 240, 238), (226, 118, 84), (128, 14, 34))
_LARGEST = 1e30  # float32 can still scale by this; a larger value stands for "no data"
_NO_VALUE = 255  # the last entry of each palette; values take those before it


@dataclass(frozen=True)
class Picture:
    """A map in colour, with its bar: `ticks` are (share of the bar, text), and `colours` run from low to high."""

    name: str
    title: str
    unit: str
    source: str
    ticks: list[tuple[float, str]]
    colours: str


def picture(one: Map, inspected: np.ndarray, *, grey: bool = False) -> Picture:
    """Colour a map, with limits taken from its `inspected` pixels."""
    low, high = colour_limits(one, inspected)
    palette = _palette("grey" if grey else "signed" if one.name in SIGNED_MAPS else "viridis")
    image = _shrunk(np.asarray(one.image, np.float32))
    levels = (np.clip(image, low, high) - low) * ((_NO_VALUE - 1) / (high - low)) + 0.5
    levels[np.isnan(levels)] = _NO_VALUE
    ticks = [((tick - low) / (high - low), number(tick, ".6g")) for tick in linear_ticks(low, high, 7)]
    colours = ",".join(hexadecimal(colour) for colour in palette[np.linspace(0, _NO_VALUE - 1, 17).astype(int)])
    return Picture(one.name, one.title, one.unit, _encoded(levels.astype(np.uint8), palette), ticks, colours)


def colour_limits(one: Map, inspected: np.ndarray) -> tuple[float, float]:
    """Return the values at the two ends of a map's colour bar, which are never equal."""
    if one.name == "score":
        return SCORE_LIMITS
    step = max(1, math.isqrt(np.count_nonzero(inspected) // SAMPLE))
    values = one.image[::step, ::step][inspected[::step, ::step]] if inspected.any() else one.image.ravel()
    values = np.sort(values[np.abs(values) < _LARGEST])
    if not len(values):
        return -1.0, 1.0
    clipped = int(len(values) * CLIPPED_PERCENT / 100)
    low, high = float(values[clipped]), float(values[-1 - clipped])
    if one.name in SIGNED_MAPS:
        reach = max(-low, high, QUIET_PERCENT, QUIET_MEDIANS * float(np.median(np.abs(values))))
        return -reach, reach
    if high - low <= max(1e-5 * abs(high), 1 / _LARGEST):  # as flat as float32 can tell
        spare = max(abs(low) / 100, 1)
        return low - spare, high + spare
    return low, high


def hatching(missed: np.ndarray, width: int, height: int) -> str:
    """Return a picture of this size that is clear but for stripes wherever any pixel was `missed`."""
    how = cv2.INTER_AREA if width < missed.shape[1] else cv2.INTER_NEAREST_EXACT
    covered = cv2.resize(missed * np.uint8(255), (width, height), interpolation=how) > 0
    stripes = np.add.outer(np.arange(height).astype(np.uint8), np.arange(width).astype(np.uint8)) % 8 < 2
    palette = np.array([(0, 0, 0, 0), (236, 238, 241, 170), (120, 129, 141, 255)], np.uint8)
    return _indexed_png(covered * (stripes + np.uint8(1)), palette)


def class_picture(classes: np.ndarray) -> str:
    """Return a class map in the colours of ``classes.png``."""
    return _indexed_png(classes, PALETTE)


def hexadecimal(colour: np.ndarray) -> str:
    """Return (red, green, blue) as CSS."""
    return "#" + colour.tobytes().hex()


def _shrunk(image: np.ndarray) -> np.ndarray:
    factor = max(math.sqrt(image.size / MOST_PIXELS), max(image.shape) / LONGEST_SIDE)
    if factor <= 1:
        return image
    return cv2.resize(image, [math.ceil(side / factor) for side in image.shape[::-1]], interpolation=cv2.INTER_AREA)


def _encoded(levels: np.ndarray, palette: np.ndarray) -> str:
    if levels.size <= LOSSLESS_PIXELS:
        return _indexed_png(levels, palette)
    coloured = cv2.applyColorMap(levels, np.ascontiguousarray(palette[:, None, ::-1]))
    return data_uri(cv2.imencode(".jpg", coloured, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes(), "image/jpeg")


def _indexed_png(indices: np.ndarray, palette: np.ndarray) -> str:
    image, file = Image.fromarray(indices), io.BytesIO()
    image.putpalette(palette.tobytes(), "RGBA"[: palette.shape[1]])
    image.save(file, format="PNG", compress_level=1)
    return data_uri(file.getvalue())


@cache
def _palette(name: str) -> np.ndarray:
    ramp = np.linspace(0, 255, _NO_VALUE).round().astype(np.uint8)
    if name == "viridis":
        colours = cv2.applyColorMap(ramp[None], cv2.COLORMAP_VIRIDIS)[0, :, ::-1]
    else:
        stops = np.array(_BLUE_TO_RED if name == "signed" else ((20, 22, 26), (250, 250, 250)))
        colours = np.column_stack([np.interp(ramp, np.linspace(0, 255, len(stops)), channel) for channel in stops.T])
    return np.vstack([colours, (200, 203, 208)]).round().astype(np.uint8)
