"""The files of a result."""

import csv
import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from heatlens.detect.indications import COLUMNS, Indication, Region, rounded
from heatlens.io.labels import write_classes
from heatlens.output import spreadsheet_text
from heatlens.report.result import Result
from heatlens.version import __version__

FORMAT_VERSION = 1


def write_result(result: Result, folder: Path) -> None:
    """Write all of a result but its report into an existing folder."""
    text = json.dumps(as_json(result), indent=1, ensure_ascii=True, allow_nan=False)
    (folder / "result.json").write_text(text, encoding="utf-8")
    with (folder / "indications.csv").open("w", encoding="utf-8", newline="") as file:
        table = csv.DictWriter(file, COLUMNS)
        table.writeheader()
        table.writerows(one.row() | {"class": spreadsheet_text(one.class_name)} for one in result.indications)
    write_classes(folder / "classes.png", result.classes, result.class_names)
    (folder / "maps").mkdir()
    for one in result.maps:
        about = {"title": one.title, "unit": one.unit}
        tifffile.imwrite(folder / "maps" / f"{one.name}.tif", one.image.astype(np.float32), metadata=about)


def as_json(result: Result) -> dict[str, Any]:
    """Return the content of ``result.json``."""
    content = {"format_version": FORMAT_VERSION, "heatlens_version": __version__}
    names = ("verdict", "reasons", "warnings", "advice", "recording", "settings", "time_unit", "preparation")
    content |= {name: getattr(result, name) for name in (*names, "not_inspected", "deepest_mm", "shallowest_mm")}
    content |= {"detectable": [asdict(row) for row in result.detectable]}
    content |= {"identity": result.identity, "limits": [asdict(limit) for limit in result.limits]}
    content |= {"procedure": _procedure(result), "review": _review(result)}
    return _plain(content | {"indications": [_entry(one) for one in result.indications]})


def _procedure(result: Result) -> dict[str, Any] | None:
    if not (procedure := result.procedure):
        return None
    return {
        "name": procedure.name,
        "sha256": procedure.sha256,
        "datum": procedure.datum and asdict(procedure.datum),
        "zones": [{"name": zone.name, "outline_mm": zone.outline_mm} for zone in procedure.zones],
        "reference_plate_passed": result.plate_passed,
    }


def _review(result: Result) -> dict[str, Any] | None:
    if not (review := result.review):
        return None
    regions = {one.id: one.region for one in result.indications}
    changes = [
        {"id": one.id, "action": one.action, "note": one.note, "automatic": one.automatic and _entry(one.automatic)}
        | ({"pixels": _runs(regions[one.id])} if one.action == "added" else {})
        for one in review.amendments
    ]
    return {
        "automatic_verdict": review.automatic_verdict,
        "automatic_reasons": review.automatic_reasons,
        "changes": changes,
    }


def _runs(region: Region) -> list[list[int]]:
    """Return a region as stretches of its rows: the y, the first x and the length of each."""
    y, x = np.nonzero(np.diff(region.mask, prepend=False, append=False))
    return np.column_stack([y[::2] + region.window[0].start, x[::2] + region.window[1].start, np.diff(x)[::2]]).tolist()


def _entry(one: Indication) -> dict[str, Any]:
    return one.row() | {
        "depth_interval_mm": one.depth_interval_mm and [rounded(end) for end in one.depth_interval_mm],
        "outline_px": [rim.round(2).tolist() for rim in one.outline],
        "confidence": rounded(one.measures.get("confidence")),
        "unfamiliar": bool(one.measures.get("unfamiliar")),
    }


def _plain(value: Any) -> Any:
    """Return `value` in JSON's own types, with null for what is not a finite number."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not np.isfinite(value) else value
