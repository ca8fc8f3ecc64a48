"""The report of several inspections joined into one."""

from collections.abc import Mapping
from typing import Any

from heatlens.detect import Indication
from heatlens.io.labels import NOT_INSPECTED
from heatlens.report.inspection.pictures import picture
from heatlens.report.page import NOT_KNOWN, number, render
from heatlens.report.result import Result

SHOWN_MAPS = ("contrast", "phase", "surface", "amplitude")
TONES = {"accept": "good", "reject": "bad", "inconclusive": "warn"}


def stitched_page(result: Result, layout: Mapping[str, Any]) -> str:
    """Return the page, from a result and the content of its ``stitch.json``."""
    unit = "mm" if result.settings["pixel_mm"] else "px"
    seen = ["; ".join(f"{view['tile']} no. {view['id']}" for view in each["seen_in"]) for each in layout["indications"]]
    shared = sum(len(each["seen_in"]) > 1 for each in layout["indications"])
    header = ["No.", "Class", "Seen in", f"Diameter ({unit})", "Depth (mm)", f"x ({unit})", f"y ({unit})", "SNR"]
    places = [
        [each["name"], each["verdict"], *(number(each[key], "z.1f") for key in ("x_px", "y_px", "angle_deg"))]
        for each in layout["tiles"]
    ]
    joins = [
        [
            " and ".join(each["tiles"]),
            each["overlap_px"],
            each["matches"] or NOT_KNOWN,
            number(each["agreement"], ".2f"),
        ]
        for each in layout["joins"]
    ]
    return render(
        "stitching/report.html",
        title="Stitched inspection",
        result=result,
        layout=layout,
        tone=TONES.get(result.verdict, ""),
        tiles=[("Views", len(places)), ("Indications", len(seen)), ("Seen in several views", shared)],
        pictures=[picture(one, result.classes != NOT_INSPECTED) for one in result.maps if one.name in SHOWN_MAPS],
        indications=(header, [_row(one, where, unit) for one, where in zip(result.indications, seen, strict=True)], 3),
        places=(["View", "Verdict", "x (px)", "y (px)", "Angle (°)"], places, 2),
        joins=(["Overlap of", "Pixels", "SIFT matches", "Correlation"], joins),
    )


def _row(one: Indication, seen: str, unit: str) -> list[Any]:
    diameter, x, y = (number(getattr(one, f"{name}_{unit}"), ".1f") for name in ("diameter", "x", "y"))
    interval = " ({:.2f}–{:.2f})".format(*one.depth_interval_mm) if one.depth_interval_mm else ""
    depth = number(one.depth_mm, ".2f") + interval
    return [one.id, one.class_name, seen, "≥ " * one.at_edge + diameter, depth, x, y, number(one.snr, ".0f")]
