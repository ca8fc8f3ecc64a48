"""Put the report together."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from heatlens.detect.indications import Indication
from heatlens.io.labels import CLASS_NAMES, NOT_INSPECTED, PALETTE, SUBSURFACE, SURFACE
from heatlens.recording.tiles import in_threads
from heatlens.report.inspection import plots, text
from heatlens.report.inspection.drawing import draw
from heatlens.report.inspection.pictures import hatching, hexadecimal, picture
from heatlens.report.page import render
from heatlens.report.result import Result

OPENING_MAPS = ("contrast", "phase")  # flaws that the plain picture hides can be seen on these


@dataclass(frozen=True)
class Entry:
    """An indication as the page shows it. `style` is the CSS class that gives it its colour."""

    id: int
    at_edge: bool
    style: str
    cells: dict[str, str]
    plot: plots.Plot | None


def report_html(result: Result, template: str = "inspection/report.html", **more: Any) -> str:
    """Return the report as one page that needs no other file, no network and no script.

    Another `template` may extend this one and fill its blocks ``identity``, ``after_verdict`` and ``after_picture``
    from the values in `more`.
    """
    inspected = result.classes != NOT_INSPECTED
    drawing = draw(inspected.shape, result.indications, result.settings.get("pixel_mm"))
    pictures = in_threads(lambda one: picture(one, inspected, grey=one is result.maps[0]), result.maps)
    codes, counts = _codes(result), Counter(one.class_name for one in result.indications)
    return render(
        template,
        title="Thermographic inspection report",
        result=result,
        text=text,
        pictures=list(pictures),
        opening=_opening(result),
        drawing=drawing,
        hatching=None if inspected.all() else hatching(~inspected, *np.ceil(drawing.box[2:]).astype(int).tolist()),
        colours={f"class-{code}": hexadecimal(PALETTE[code]) for code in codes.values()},
        legend=[(f"class-{codes[name]}", name, count) for name, count in counts.most_common()],
        entries=[_entry(result, one, codes[one.class_name]) for one in result.indications],
        frame=plots.FRAME,
        surface_style=f"class-{SURFACE}",
        **more,
    )


def _opening(result: Result) -> int:
    """Return the index of the map that shows first: the plain picture, unless another shows the flaws better."""
    telling = [index for index, one in enumerate(result.maps) if one.name in OPENING_MAPS]
    return telling[0] if telling and text.flaws(result) else 0


def _codes(result: Result) -> dict[str, int]:
    """Return the code of each class that was found, which gives it the colour that it has in ``classes.png``."""
    known = {name: code for code, name in (CLASS_NAMES | dict(result.class_names)).items()}
    return {one.class_name: known.get(one.class_name, SUBSURFACE) for one in result.indications}


def _entry(result: Result, one: Indication, code: int) -> Entry:
    curve = result.curves.get(one.id)
    return Entry(one.id, one.at_edge, f"class-{code}", text.cells(result, one), plots.plot(curve) if curve else None)
