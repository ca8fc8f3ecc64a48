"""The job: place, merge, judge, and write a result like that of one inspection."""

import json
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from heatlens.detect import Indication
from heatlens.errors import InputError
from heatlens.inspection.files import write_result
from heatlens.io.labels import CLASS_NAMES, FIRST_OWN_CLASS, NOT_INSPECTED, SOUND
from heatlens.output import atomic_folder
from heatlens.procedure.limits import ON_THE_SURFACE
from heatlens.report.result import Result
from heatlens.report.stitching import stitched_page
from heatlens.stitching.matching import AGREEMENT
from heatlens.stitching.merging import View, merged
from heatlens.stitching.mosaic import Mosaic
from heatlens.stitching.placing import Joins, Offsets, given, matched
from heatlens.stitching.tiles import Tile, as_tile
from heatlens.stitching.verdict import judge, meet

FORMAT_VERSION = 1
MOST_TILES = 200


@dataclass(frozen=True, eq=False, repr=False)
class Stitched(Result):
    """The result for a whole part. `layout` is the content of ``stitch.json``."""

    layout: Mapping[str, Any] = field(default_factory=dict)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the report and the files of a result, whole or not at all."""
        with atomic_folder(folder) as draft:
            write_result(self, draft)
            (draft / "stitch.json").write_text(json.dumps(self.layout, indent=1), encoding="utf-8")
            (draft / "report.html").write_text(stitched_page(self, self.layout), encoding="utf-8")

    def __repr__(self) -> str:
        return f"<Stitched from {len(self.layout['tiles'])}: {self.verdict}, {len(self.indications)} indications>"


def stitch(
    results: Sequence[Result | str | os.PathLike[str]], offsets: Offsets | None = None, *, unit: str = "px"
) -> Stitched:
    """Join overlapping inspections of one part.

    Parameters
    ----------
    results
        What `heatlens.inspect` returned, or the folders that it wrote. The first sets the pixel size.
    offsets
        Where the top left pixel of each lies, as (x, y) or (x, y, angle in degrees); or a table of them. By default
        they are found by matching the surface in the overlaps.
    unit
        Of the offsets: "px" or "mm".

    Raises
    ------
    InputError
        If a join cannot be established, or the offsets are plainly wrong.
    """
    if isinstance(results, str | os.PathLike | Result) or not 2 <= len(results) <= MOST_TILES:
        raise InputError(f"give from 2 to {MOST_TILES} results to stitch")
    tiles = _named_apart([as_tile(each) for each in results])
    if len({tile.pixel_mm is None for tile in tiles}) > 1:
        unsized = next(tile.name for tile in tiles if tile.pixel_mm is None)
        raise InputError(f"{unsized} has no pixel size and others have; inspect it again with --pixel-mm")
    poses, joins = matched(tiles) if offsets is None else given(tiles, offsets, unit)
    mosaic = Mosaic.around(tiles, poses)
    found, frames_meet = merged(mosaic), meet(mosaic)
    indications = tuple(one for one, _ in found)
    classes, names = _class_map(mosaic, indications)
    rows, columns = mosaic.shape
    return Stitched(
        *judge(mosaic, indications, frames_meet),
        classes,
        names,
        tuple(mosaic.maps()),
        {"name": ", ".join(tile.name for tile in tiles), "format": "stitched", "rows": rows, "columns": columns},
        {"pixel_mm": tiles[0].pixel_mm},
        tiles[0].time_unit,
        indications,
        not_inspected={"in no view, or not inspected there": int((~mosaic.inspected).sum())},
        warnings=_warnings(tiles, joins, frames_meet),
        limits=tuple(dict.fromkeys(limit for tile in tiles for limit in tile.limits)),
        layout=_layout(mosaic, joins, found, offsets is None),
    )


def _named_apart(tiles: list[Tile]) -> list[Tile]:
    counts = Counter(tile.name for tile in tiles)
    return [
        tile if counts[tile.name] == 1 else replace(tile, name=f"{tile.name} ({n})") for n, tile in enumerate(tiles, 1)
    ]


def _class_map(mosaic: Mosaic, indications: Sequence[Indication]) -> tuple[np.ndarray, dict[int, str]]:
    own = sorted({one.class_name for one in indications} - set(CLASS_NAMES.values()))
    names = CLASS_NAMES | dict(enumerate(own, FIRST_OWN_CLASS))
    codes, classes = {name: code for code, name in names.items()}, np.where(mosaic.inspected, SOUND, NOT_INSPECTED)
    for one in sorted(indications, key=lambda one: one.class_name != ON_THE_SURFACE):
        classes[one.region.window][one.region.mask] = codes[one.class_name]
    return classes.astype(np.uint8), names


def _warnings(tiles: Sequence[Tile], joins: Joins, frames_meet: bool) -> tuple[str, ...]:
    warnings = ["The views leave a gap between them, which was not inspected."] * (not frames_meet)
    weak = [f"{tiles[a].name} and {tiles[b].name}" for (a, b), join in joins.items() if join.agreement < AGREEMENT / 2]
    if weak:
        warnings.append(f"The surface does not confirm the offsets of {'; '.join(weak)}, so they are taken on trust.")
    for warning in dict.fromkeys(warning for tile in tiles for warning in tile.warnings):
        names = [tile.name for tile in tiles if warning in tile.warnings]
        warnings.append(warning if len(names) == len(tiles) else f"{', '.join(names)}: {warning}")
    return tuple(warnings)


def _layout(mosaic: Mosaic, joins: Joins, found: list[tuple[Indication, list[View]]], by_match: bool) -> dict[str, Any]:
    tiles = mosaic.tiles
    return {
        "format_version": FORMAT_VERSION,
        "placed_by": "matches" if by_match else "offsets",
        "tiles": [
            {
                "name": tile.name,
                "verdict": tile.verdict,
                "x_px": round(float(pose.shift.real), 2),
                "y_px": round(float(pose.shift.imag), 2),
                "angle_deg": round(float(np.degrees(np.angle(pose.turn))), 3),
                "scale": round(float(abs(pose.turn)), 5),
                "corners_px": pose(tile.corners).view(float).reshape(-1, 2).round(2).tolist(),
            }
            for tile, pose in zip(tiles, mosaic.poses, strict=True)
        ],
        "joins": [
            {"tiles": [tiles[one].name, tiles[other].name], "matches": join.matches, "overlap_px": join.overlap_px}
            | {"agreement": round(join.agreement, 3)}
            for (one, other), join in joins.items()
        ],
        "indications": [
            {"id": one.id, "seen_in": [{"tile": view.tile.name, "id": view.call["id"]} for view in views]}
            for one, views in found
        ],
    }
