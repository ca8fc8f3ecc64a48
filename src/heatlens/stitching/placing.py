"""Place every tile on one frame: from the joins between them, or from offsets that the user gives."""

import os
from collections.abc import Sequence
from itertools import combinations
from pathlib import PureWindowsPath

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from heatlens.errors import InputError, unknown
from heatlens.io.tables import fold, read_table
from heatlens.progress import track
from heatlens.recording.tiles import in_threads
from heatlens.stitching.matching import (
    AGREEMENT,
    SMALLEST_OVERLAP_PX,
    Join,
    Surface,
    by_correlation,
    by_sift,
    likely_pairs,
    measured,
)
from heatlens.stitching.tiles import Pose, Tile
from heatlens.text import listed

Joins = dict[tuple[int, int], Join]
Offsets = Sequence[Sequence[float]] | str | os.PathLike[str]

MOST_MISFIT_PX = 2.5  # between a join and where all the joins together put its tiles
MOST_OFFSET_ERROR_PX = 4.0  # beyond this, a small flaw in an overlap would be counted twice
SCALE_TOLERANCE = 0.05


def matched(tiles: Sequence[Tile]) -> tuple[list[Pose], Joins]:
    """Return each tile's pose on the first, and the joins behind them. Refuse unless all tiles hang together."""
    surfaces = list(track(in_threads(_with_points, tiles), "Reading surfaces", len(tiles)))
    joins, linked, likely = {}, DisjointSet(range(len(tiles))), likely_pairs(surfaces)

    def keep(pair: tuple[int, int], join: Join | None) -> bool:
        if join:
            _require_scale(tiles[pair[0]], tiles[pair[1]], join)
            joins[pair] = join
            linked.merge(*pair)
        return join is not None

    def any_way(pair: tuple[int, int]) -> Join | None:
        views = surfaces[pair[0]], surfaces[pair[1]]
        return (pair not in likely and by_sift(*views)) or by_correlation(*views)

    found = in_threads(lambda pair: (pair, by_sift(surfaces[pair[0]], surfaces[pair[1]])), likely)
    for pair, join in track(found, "Matching", len(likely)):
        keep(pair, join)
    while linked.n_subsets > 1:  # the smallest group tries every other view, starting with those given next to it
        apart = min(linked.subsets(), key=lambda each: (len(each), -min(each)))
        rest = set(range(len(tiles))) - apart
        pairs = [pair for _, pair in sorted((abs(a - b), (min(a, b), max(a, b))) for a in apart for b in rest)]
        if not any(keep(pair, any_way(pair)) for pair in track(pairs, "Matching further", len(pairs))):
            ours, theirs = (listed([tiles[index].name for index in sorted(side)]) for side in (apart, rest))
            raise InputError(
                f"cannot establish how {ours} joins {theirs}: no overlap shows a clear and unique match of the "
                "surface; overlap the views more, put a few marks in the overlap, or give the offsets"
            )
    poses = _adjusted(len(tiles), joins)
    misfit, worst = max((_misfit(poses, pair, join), pair) for pair, join in joins.items())
    if misfit > MOST_MISFIT_PX:
        raise InputError(
            f"the joins contradict each other by {misfit:.0f} pixels at {tiles[worst[0]].name} and "
            f"{tiles[worst[1]].name}, as on a curved part; stitch fewer at a time, or give the offsets"
        )
    return poses, joins


def given(tiles: Sequence[Tile], offsets: Offsets, unit: str) -> tuple[list[Pose], Joins]:
    """Return the poses that offsets give, and how well each overlap agrees. Refuse offsets that a match disproves."""
    rows, unit = _read_offsets(offsets, tiles, unit) if isinstance(offsets, str | os.PathLike) else (offsets, unit)
    if unit not in ("px", "mm"):
        raise unknown("unit", unit, ("px", "mm"))
    if len(rows) != len(tiles):
        raise InputError(f"there are {len(tiles)} results and {len(rows)} offsets; give one for each, the first too")
    if not all(len(row) in (2, 3) and np.isfinite(row).all() for row in rows):
        raise InputError("each offset is two numbers, x and y, and perhaps an angle")
    size = tiles[0].pixel_mm if unit == "mm" else 1
    if size is None:
        raise InputError("offsets in millimetres need results that were inspected with --pixel-mm")
    poses = [
        Pose(ratio(tiles[0], tile) * np.exp(1j * np.radians(sum(row[2:]))), complex(*row[:2]) / size)
        for tile, row in zip(tiles, rows, strict=True)
    ]
    surfaces, joins = [Surface.of(tile) for tile in tiles], {}
    for one, other in combinations(range(len(tiles)), 2):
        back, views = poses[one].undone, (surfaces[one], surfaces[other])
        pose = Pose(back.turn * poses[other].turn, back(poses[other].shift))
        if other > one + 1 and _apart(tiles[one].corners, pose(tiles[other].corners)):
            continue
        join = measured(*views, pose)
        if join.overlap_px:
            joins[one, other] = join
        doubted = join.agreement < AGREEMENT and (join.overlap_px >= SMALLEST_OVERLAP_PX or other == one + 1)
        found = doubted and (by_sift(*views) or by_correlation(*views))
        if found and (error := _misfit(poses, (one, other), found)) > MOST_OFFSET_ERROR_PX:
            raise InputError(
                f"the surfaces of {tiles[one].name} and {tiles[other].name} match {error:.0f} pixels from where the "
                "offsets put them; check their order, signs and unit, or leave them out"
            )
    return poses, joins


def ratio(first: Tile, tile: Tile) -> float:
    """Return how many of the first tile's pixels span one of another's; 1 if that is not known."""
    return tile.pixel_mm / first.pixel_mm if first.pixel_mm and tile.pixel_mm else 1.0


def _with_points(tile: Tile) -> Surface:
    surface = Surface.of(tile)
    _ = surface.points  # found now, on this thread
    return surface


def _apart(corners: np.ndarray, others: np.ndarray) -> bool:
    spans = ((axis(corners), axis(others)) for axis in (np.real, np.imag))
    return any(ours.max() < theirs.min() or theirs.max() < ours.min() for ours, theirs in spans)


def _require_scale(first: Tile, second: Tile, join: Join) -> None:
    if first.pixel_mm and abs(error := abs(join.pose.turn) / ratio(first, second) - 1) > SCALE_TOLERANCE:
        raise InputError(
            f"the pixel sizes given for {first.name} and {second.name} disagree with their overlap by "
            f"{100 * abs(error):.0f} %, so one has wrong sizes; inspect it again with the right --pixel-mm"
        )


def _misfit(poses: Sequence[Pose], pair: tuple[int, int], join: Join) -> float:
    return float(np.abs(poses[pair[0]](join.pose(join.anchors)) - poses[pair[1]](join.anchors)).mean())


def _adjusted(count: int, joins: Joins) -> list[Pose]:
    """The poses that suit all joins best, with the first tile fixed. In complex numbers the problem is linear."""
    normal = np.zeros((2 * count, 2 * count), complex)
    for (one, other), join in joins.items():
        ones, own = np.ones(len(join.anchors)), [2 * one, 2 * one + 1, 2 * other, 2 * other + 1]
        terms = np.column_stack([join.pose(join.anchors), ones, -join.anchors, -ones])
        normal[np.ix_(own, own)] += terms.conj().T @ terms
    solved = np.linalg.solve(normal[2:, 2:], -normal[2:, 0]).reshape(-1, 2)
    return [Pose(), *(Pose(*each) for each in solved.tolist())]


def _read_offsets(path: str | os.PathLike[str], tiles: Sequence[Tile], unit: str) -> tuple[list[list[float]], str]:
    table = read_table(path)
    unit, ending = next(((each, f"_{each}") for each in ("mm", "px") if f"x_{each}" in table), (unit, ""))
    names = [f"x{ending}", f"y{ending}", *["angle_deg"] * ("angle_deg" in table)]
    rows = np.column_stack([table.numbers(name) for name in names])
    rows[:, 2:] = np.nan_to_num(rows[:, 2:])
    named = [fold(PureWindowsPath(cell).name) for cell in table.text("result")]
    for tile in tiles:
        if (count := named.count(fold(tile.name))) != 1:
            raise InputError(f"{table.source} needs one row for the result {tile.name}, and has {count}")
    return [rows[named.index(fold(tile.name))].tolist() for tile in tiles], unit
