"""Make a table of trials by scoring results against defects that are known."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from heatlens.batch.shelf import stored_results
from heatlens.errors import InputError, unknown
from heatlens.io.tables import Table, TableLike, read_table
from heatlens.output import read_json
from heatlens.pod.trials import column, refuse
from heatlens.procedure import Datum
from heatlens.procedure.limits import ON_THE_SURFACE

Row = dict[str, Any]


@dataclass(frozen=True)
class Defect:
    """A known defect. Its centre is in the part's millimetres, or else `in_pixels`."""

    x: float
    y: float
    diameter_mm: float
    depth_mm: float | None
    in_pixels: bool = True


def score_batch(folder: str | os.PathLike[str], known: "TableLike | None" = None) -> Table:
    """Return the trials of a batch, for `fit_pod`: a row for each known defect, and one of size 0 for each part.

    Parameters
    ----------
    folder
        The results of `heatlens.inspect_batch`, made with a pixel size.
    known
        A table of ``recording``, ``x_mm`` and ``y_mm`` or ``x_px`` and ``y_px``, ``diameter_mm`` and perhaps
        ``depth_mm``. A row with only a recording is a sound part; parts that are not listed are left out.
        By default, the ``truth.json`` beside each recording, as the simulator writes it.
    """
    from heatlens.inspection.files import FORMAT_VERSION

    results = stored_results(Path(folder))
    if known is None:
        defects = {result: _beside(recording) for result, recording in results.items()}
    else:
        defects = _listed(read_table(known), results)
    rows = []
    for result, some in defects.items():
        if not (result / "result.json").exists():
            raise InputError(f"{results[result]} has no result in the batch; mend it and run the batch again")
        rows += score(result.name, read_json(result / "result.json", FORMAT_VERSION), some)
    return as_table(rows, f"the batch {Path(folder).resolve().name}", simulated=known is None)


def score(name: str, result: Mapping[str, Any], defects: Sequence[Defect]) -> list[Row]:
    """Return the rows for one part, from the content of its ``result.json``.

    In its row of size 0, a hit is one or more subsurface indications that lie on no known defect.
    """
    from heatlens.inspection.known import match

    if not (pixel_mm := result["settings"].get("pixel_mm")):
        raise InputError(f"{name} was inspected with no pixel size; run the batch again with --pixel-mm")
    datum = Datum(**(result.get("procedure") or {}).get("datum") or {})
    discs = [
        (*((one.x, one.y) if one.in_pixels else datum.to_frame(one.x, one.y, pixel_mm)), one.diameter_mm / pixel_mm)
        for one in defects
    ]
    for x, y, _ in discs:
        if not (-1 < x < result["recording"]["columns"] and -1 < y < result["recording"]["rows"]):
            raise InputError(f"a known defect of {name} lies outside the frame, at pixel {x:.0f}, {y:.0f}")
    calls = [one for one in result["indications"] if one["class"] != ON_THE_SURFACE]
    places = [(one["x_px"], one["y_px"]) for one in calls]
    rows = [
        {
            "part": name,
            "size": one.diameter_mm,
            "hit": int(call is not None),
            "signal": np.nan if call is None else calls[call]["snr"],
            "depth_mm": one.depth_mm or np.nan,
            "diameter_over_depth": one.diameter_mm / (one.depth_mm or np.nan),
            "false_calls": np.nan,
        }
        for one, call in zip(defects, match(discs, places), strict=True)
    ]
    false = [one["snr"] for one, place in zip(calls, places, strict=True) if 0 not in match(discs, [place])]
    blank = {"part": name, "size": 0.0, "hit": int(bool(false)), "signal": max(false, default=np.nan)}
    return [*rows, blank | {"depth_mm": np.nan, "diameter_over_depth": 0.0, "false_calls": len(false)}]


def as_table(rows: Sequence[Row], source: str, simulated: bool) -> Table:
    """Return rows from `score` as one table."""
    if not rows:
        raise InputError(f"{source} has no parts")
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    return replace(read_table(columns | ({"simulated": ["yes"] * len(rows)} if simulated else {})), source=source)


def defects_in(truth: Mapping[str, Any]) -> list[Defect]:
    """Return the flaws in the content of a ``truth.json``."""
    flaws = (one for one in truth["features"] if one["kind"] != "mark")
    return [Defect(one["x"], one["y"], one["diameter_mm"], one.get("depth_mm")) for one in flaws]


def _beside(recording: Path) -> list[Defect]:
    file = recording.with_name("truth.json")
    if not file.exists():
        raise InputError(f"there is no truth.json beside {recording}; list the known defects with --known")
    try:
        return defects_in(read_json(file, 1))
    except (KeyError, TypeError) as error:
        raise InputError(f"{file} is not as the simulator writes it; list the known defects with --known") from error


def _listed(table: Table, results: Mapping[Path, Path]) -> dict[Path, list[Defect]]:
    def numbers(name: str, unit: str) -> np.ndarray | None:
        found = next(
            (each for each in (f"{name}_{unit}", f"{name} ({unit})", f"{name} [{unit}]") if each in table), None
        )
        return None if found is None else table.numbers(found)

    unit = "px" if numbers("x", "px") is not None else "mm"
    x, y, diameter, depth = numbers("x", unit), numbers("y", unit), numbers("diameter", "mm"), numbers("depth", "mm")
    if x is None or y is None or diameter is None:
        raise InputError(f"{table.source} needs the columns diameter_mm, and x_mm and y_mm or x_px and y_px")
    depth = np.full(len(table), np.nan) if depth is None else depth
    sound = np.isnan(x) & np.isnan(y) & ~(diameter > 0)
    refuse(table, ~sound & ~(np.isfinite(x + y) & (diameter > 0)), "a defect needs its x, y and a diameter above zero")
    defects: dict[Path, list[Defect]] = defaultdict(list)
    ways = _ways_to_name(results)
    for index, name in enumerate(table.text(column(table, "recording") or "recording")):
        named = ways.get(name.replace("\\", "/").removeprefix("./").casefold(), set())
        if len(named) != 1:
            problem = f"{name!r} fits several recordings; give its folder too" if named else None
            problem = problem or str(unknown("recording", name, [path.name for path in results.values()]))
            raise InputError(f"{table.source}, line {table.lines[index]}: {problem}")
        one = Defect(x[index], y[index], diameter[index], depth[index] if depth[index] > 0 else None, unit == "px")
        defects[next(iter(named))] += [] if sound[index] else [one]
    return defects


def _ways_to_name(results: Mapping[Path, Path]) -> dict[str, set[Path]]:
    """Return the results that each name could mean: the end of a recording's path, with or without its suffix."""
    ways = defaultdict(set)
    for result, recording in results.items():
        for path in (recording, recording.with_suffix("")):
            for start in range(len(path.parts)):
                ways[Path(*path.parts[start:]).as_posix().casefold()].add(result)
    return {name: _nearest(found, results) for name, found in ways.items()}


def _nearest(found: set[Path], results: Mapping[Path, Path]) -> set[Path]:
    """Of ``a.h5`` and ``day2/a.h5``, the name ``a.h5`` means the first."""
    return {one for one in found if all(results[other].is_relative_to(results[one].parent) for other in found)} or found
