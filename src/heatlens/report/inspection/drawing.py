"""The drawing of the part: where its picture, outlines, labels, rulers and scale bar go."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from heatlens.detect.indications import Indication
from heatlens.report.axes import linear_ticks, polyline, round_step
from heatlens.report.inspection.labels import Label, place_labels
from heatlens.report.page import number

WIDTH, HEIGHT = 760, 620  # the picture fits in this box, whose unit is a pixel of a wide screen
LEAST_SIDE = 130  # a thin picture gets blank room on both sides, for its labels
LABEL_HEIGHTS = (20.0, 12.0)  # for a few indications, and for a crowd
PHONE_LABEL_HEIGHT = 36.0  # a phone shows the drawing at under half its size
TICK_SPACING = 95  # leaves room for a ruler's numbers on a phone


@dataclass(frozen=True)
class Labels:
    """One label for each indication, all of one size."""

    width: float
    height: float
    places: list[Label]


@dataclass(frozen=True)
class Drawing:
    """The layout of the part's picture, in the drawing's own unit.

    Attributes
    ----------
    width, height, box
        The whole drawing, and the picture's (left, top, width, height) in it.
    outlines
        An SVG path for each indication.
    labels, phone_labels
        The second are larger, and None where they would not fit.
    across, down, scale_bar
        The ticks of the two rulers, and the bar's length: each as (share of the drawing, text).
    """

    width: float
    height: float
    box: tuple[float, float, float, float]
    outlines: list[str]
    labels: Labels
    phone_labels: Labels | None
    across: list[tuple[float, str]]
    down: list[tuple[float, str]]
    scale_bar: tuple[float, str]


def draw(shape: tuple[int, ...], indications: Sequence[Indication], pixel_mm: float | None) -> Drawing:
    """Lay out a frame of this shape. Where the labels do not fit on the picture, it gets a margin for them."""
    pixels = np.array(shape[::-1])
    zoom = min(WIDTH / pixels[0], HEIGHT / pixels[1])
    size = pixels * zoom
    height = float(np.interp(len(indications), (30, 200), LABEL_HEIGHTS))
    margin = np.maximum(LEAST_SIDE - size, 0) / 2
    while True:
        room = size + 2 * margin
        rims = [[(rim + 0.5) * zoom + margin for rim in one.outline] for one in indications]
        if labels := _labels(indications, rims, room, height):
            break
        margin = 1.5 * margin + 1.5 * height

    unit = zoom / (pixel_mm or 1)

    def ruler(axis: int) -> list[tuple[float, str]]:
        ticks = linear_ticks(0, (size[axis] - zoom / 2) / unit or 1, max(size[axis] / TICK_SPACING, 0.4))
        return [((tick * unit + zoom / 2 + margin[axis]) / room[axis], number(tick, ".6g")) for tick in ticks]

    bar = round_step(room[0] / 4 / unit)
    return Drawing(
        room[0],
        room[1],
        (margin[0], margin[1], size[0], size[1]),
        ["".join(f"M{polyline(rim)}Z" for rim in polygons) for polygons in rims],
        labels,
        _labels(indications, rims, room, PHONE_LABEL_HEIGHT) if len(rims) <= 30 and room[0] > WIDTH / 2 else None,
        ruler(0),
        ruler(1),
        (bar * unit / room[0], number(bar, ".6g")),
    )


def _labels(
    indications: Sequence[Indication], rims: list[list[np.ndarray]], room: np.ndarray, height: float
) -> Labels | None:
    digits = max((len(str(one.id)) for one in indications), default=1)
    width = height * max(1, 0.3 + 0.47 * digits)
    places = place_labels(rims, (room[0], room[1]), (width, height))
    return None if places is None else Labels(math.floor(width), math.floor(height), places)
