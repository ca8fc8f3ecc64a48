"""``summary.csv``."""

import math
from typing import Any

from heatlens.output import csv_bytes
from heatlens.report.batch.parts import FAILED, Batch, Part

COLUMNS = (
    *("recording", "verdict", "subsurface", "surface", "largest_diameter_mm", "total_area_mm2", "part", "serial"),
    *("operator", "equipment", "reasons", "error", "result", "inspected", "procedure_sha256", "model_sha256"),
)


def summary_csv(batch: Batch) -> bytes:
    """Return a row for each part."""
    return csv_bytes([COLUMNS, *(map(_row(part).get, COLUMNS) for part in batch.parts)])


def _row(part: Part) -> dict[str, Any]:
    row: dict[str, Any] = {"recording": part.recording, "verdict": part.verdict, **part.identity}
    if part.verdict == FAILED:
        return row | {"error": " ".join(part.reasons)}
    row |= {
        "subsurface": len(part.flaws),
        "surface": part.marks,
        "reasons": " ".join(part.reasons),
        "result": part.name,
    }
    row |= {name: getattr(part, name) for name in ("inspected", "procedure_sha256", "model_sha256")}
    if part.unit == "mm":
        area = sum(math.pi / 4 * flaw.diameter**2 for flaw in part.flaws)
        row |= {"largest_diameter_mm": part.widest, "total_area_mm2": round(area, 2)}
    return row
