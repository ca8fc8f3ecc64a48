"""The verdict on the whole part: no better than that of any tile, and with the limits held against the joined list."""

import re
from collections.abc import Sequence

import cv2
import numpy as np

from heatlens.detect import Indication
from heatlens.inspection.acceptance import hold_against
from heatlens.procedure.limits import ON_THE_SURFACE
from heatlens.report.result import Verdict
from heatlens.stitching.mosaic import Mosaic
from heatlens.stitching.tiles import Tile

_CUT_OFF = re.compile(r"Indication \d+ runs out of view")  # the one doubt that a neighbouring tile can settle


def judge(mosaic: Mosaic, indications: Sequence[Indication], frames_meet: bool) -> tuple[Verdict, tuple[str, ...]]:
    """Return the verdict and its reasons. A limit on a zone is judged in each tile alone."""
    tiles, pixel_mm = mosaic.tiles, mosaic.tiles[0].pixel_mm
    limits = list(dict.fromkeys(limit for tile in tiles for limit in tile.limits))
    general = [limit for limit in limits if not (limit.zone or limit.outside)]
    breaches = [f"{tile.name}: {reason}" for tile in tiles if tile.verdict == "reject" for reason in tile.reasons]
    doubts = [f"{tile.name}: {reason}" for tile in tiles for reason in _doubts(tile, general == limits)]
    everywhere, found = np.ones(mosaic.shape, bool), list[str]()
    for limit in general if pixel_mm else ():
        standing = hold_against(limit, indications, everywhere, pixel_mm or 1)
        found += standing.breaches
        doubts += standing.doubts
        if limit.max_total_area_mm2 and indications:
            doubts += _unproven(tiles, standing.critical_mm)
    if any(set(tile.limits) != set(limits) for tile in tiles):
        doubts.append("The results were not all judged by the same limits.")
    if limits and not frames_meet:
        doubts.append("The views leave a gap between them, which could hide a flaw.")
    if found or breaches:
        return "reject", tuple(found if found and general == limits else [*found, *breaches])
    if doubts:
        return "inconclusive", tuple(dict.fromkeys(doubts))
    if limits:
        return "accept", ("No indication is past any limit, in any view or in the joined list.",)
    if not indications:
        return "none-found", ("Nothing was found, within the sizes and depths that each view could show.",)
    marks = sum(one.class_name == ON_THE_SURFACE for one in indications)
    return "indications", (f"Subsurface indications: {len(indications) - marks}. Surface marks: {marks}.",)


def meet(mosaic: Mosaic) -> bool:
    """Tell whether the tiles' frames form one piece with no hole."""
    covered = np.zeros(mosaic.shape, np.uint8)
    for tile, pose in zip(mosaic.tiles, mosaic.poses, strict=True):
        cv2.fillConvexPoly(
            covered, (16 * pose(tile.corners)).view(float).reshape(-1, 2).round().astype(np.int32), (1,), shift=4
        )
    return len(cv2.findContours(covered, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]) == 1


def _doubts(tile: Tile, judged_anew: bool) -> list[str]:
    reasons = tile.reasons if tile.verdict == "inconclusive" else ()
    return [reason for reason in reasons if not (judged_anew and tile.limits and _CUT_OFF.match(reason))]


def _unproven(tiles: Sequence[Tile], critical_mm: float) -> list[str]:
    """The whole part has less area to spare than any tile had, so a smaller unseen flaw now matters."""
    if all(tile.smallest_mm <= critical_mm for tile in tiles):
        return []
    return [f"A further flaw {critical_mm:.3g} mm across would pass the total area, and not every view would show one."]
