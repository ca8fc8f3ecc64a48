"""One list of indications for the whole part, in which a flaw that several tiles saw stands once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from heatlens.detect import Indication
from heatlens.detect.images import Window
from heatlens.detect.indications import Region, measure
from heatlens.procedure.limits import ON_THE_SURFACE
from heatlens.stitching.mosaic import Mosaic, window_round
from heatlens.stitching.tiles import Pose, Tile

FINE = 4  # points a pixel, at which outlines are compared and joined
SAME_SHARE = 0.3  # two views show one flaw if they share this much of the smaller
SAME_PLACE_PX = 4.0  # or if their centres are this near, as a small flaw's may be under a rough offset
WHOLE_SHARE = 0.6  # a tile that saw this much of a flaw, and its whole rim, speaks for it alone


@dataclass(frozen=True, eq=False)
class View:
    """One tile's indication, with its place on the whole frame."""

    tile: Tile
    call: dict[str, Any]
    pose: Pose

    @property
    def centre(self) -> complex:
        return self.pose(complex(self.call["x_px"], self.call["y_px"]))

    @property
    def rims(self) -> list[np.ndarray]:
        return [self.pose(rim) for rim in self.call["rims"]]

    @property
    def is_mark(self) -> bool:
        return self.call["class"] == ON_THE_SURFACE

    def drawn(self, window: Window) -> np.ndarray:
        """Return its mask over a window, at `FINE` points a pixel."""
        corner = complex(window[1].start, window[0].start) - 0.5 - 0.5j
        mask = np.zeros([FINE * (part.stop - part.start) for part in window], np.uint8)
        polygons = [(FINE * (rim - corner) - 0.5 - 0.5j).view(float).reshape(-1, 2) for rim in self.rims]
        inside = polygons[0].mean(axis=0).round().astype(int).clip(0, np.array(mask.shape[::-1]) - 1)
        cv2.fillPoly(mask, [(16 * each).round().astype(np.int32) for each in polygons], (1,), shift=4)
        mask[inside[1], inside[0]] |= not mask.any()
        return mask.view(bool)


def merged(mosaic: Mosaic) -> list[tuple[Indication, list[View]]]:
    """Return the part's indications, flaws first and in reading order, each with the views behind it."""
    views = [
        View(tile, call, pose) for tile, pose in zip(mosaic.tiles, mosaic.poses, strict=True) for call in tile.calls
    ]
    centres = np.array([view.centre for view in views])
    reaches = np.array([np.abs(np.concatenate(view.rims) - view.centre).max() for view in views])
    same = DisjointSet(range(len(views)))
    for index, view in enumerate(views):
        for other in np.flatnonzero(
            np.abs(centres[:index] - view.centre) < reaches[:index] + reaches[index] + SAME_PLACE_PX
        ):
            if _are_one(view, views[other], mosaic.shape):
                same.merge(index, int(other))
    found = [each for group in same.subsets() for each in _resolved([views[index] for index in sorted(group)], mosaic)]
    found.sort(key=lambda each: (each[0].class_name == ON_THE_SURFACE, round(each[0].y_px), each[0].x_px))
    return [(replace(one, id=number), behind) for number, (one, behind) in enumerate(found, 1)]


def _window(views: Sequence[View], shape: tuple[int, int]) -> Window:
    return window_round(np.concatenate([rim for view in views for rim in view.rims]), shape)


def _are_one(one: View, other: View, shape: tuple[int, int]) -> bool:
    """A mark and a flaw beneath it are two things, and so are any two that one tile told apart."""
    if one.tile is other.tile or one.is_mark != other.is_mark:
        return False
    ours, theirs = (view.drawn(_window([one, other], shape)) for view in (one, other))
    if one.call["at_edge"] and other.call["at_edge"]:  # the two halves of a flaw on a seam may only touch
        return bool(cv2.dilate(ours.view(np.uint8), np.ones((3, 3)), iterations=2 * FINE)[theirs].any())
    shared = (ours & theirs).sum()
    return bool(shared >= SAME_SHARE * min(ours.sum(), theirs.sum()) or abs(one.centre - other.centre) < SAME_PLACE_PX)


def _resolved(views: list[View], mosaic: Mosaic) -> Iterator[tuple[Indication, list[View]]]:
    """Take the clearest tile that saw the flaw whole. If none did, join the outlines and measure them anew."""
    window = _window(views, mosaic.shape)
    union = np.any([view.drawn(window) for view in views], axis=0)
    by_tile = [[view for view in views if view.tile is tile] for tile in dict.fromkeys(view.tile for view in views)]
    whole = [own for own in by_tile if not any(view.call["at_edge"] for view in own)]
    if len(whole) < len(by_tile):  # a view that was cut off may show that the flaw goes on
        whole = [own for own in whole if sum(view.drawn(window).sum() for view in own) >= WHOLE_SHARE * union.sum()]
    if len(by_tile) == 1 or whole:
        for view in max(whole or by_tile, key=lambda own: max(view.call["snr"] or 0 for view in own)):
            yield _carried(view, mosaic), [view, *(other for other in views if other.tile is not view.tile)]
        return
    largest = max(views, key=lambda view: view.call["diameter_px"])
    joined = _measured(largest, _closed(union), window, mosaic)
    ends = [end for view in views for end in (view.call["depth_low_mm"], view.call["depth_high_mm"]) if end is not None]
    doubt = max(_doubt_px(view) for view in views)
    interval = max(joined.diameter_px - doubt, 0), joined.diameter_px + doubt
    depths = (min(ends), max(ends)) if ends and joined.depth_mm is not None else None
    yield replace(joined, depth_interval_mm=depths, diameter_interval_px=interval), views


def _closed(union: np.ndarray) -> np.ndarray:
    padded = np.pad(union, 2 * FINE).view(np.uint8)
    closed = cv2.morphologyEx(padded, cv2.MORPH_CLOSE, np.ones((2 * FINE + 1,) * 2, np.uint8))
    return closed[2 * FINE : -2 * FINE, 2 * FINE : -2 * FINE] > 0


def _doubt_px(view: View) -> float:
    low, high, pixel_mm = view.call["diameter_low_mm"], view.call["diameter_high_mm"], view.tile.pixel_mm
    return max(1.0, (high - low) / 2 / pixel_mm * abs(view.pose.turn) if high and low and pixel_mm else 0)


def _measured(view: View, fine: np.ndarray, window: Window, mosaic: Mosaic) -> Indication:
    cover = fine.reshape(len(fine) // FINE, FINE, -1, FINE).mean(axis=(1, 3))
    region, call = Region(window, cover >= min(0.5, cover.max())), view.call
    known = {key: np.nan if call[key] is None else call[key] for key in ("snr", "contrast")}
    known |= {"depth_mm": call["depth_mm"], "pixel_mm": mosaic.tiles[0].pixel_mm, "measures": call["measures"]}
    return measure(call["class"], region, mosaic.inspected, fine=fine, **known)


def _carried(view: View, mosaic: Mosaic) -> Indication:
    """One tile's indication on the whole frame, with the tile's own measurements."""
    call, window, pixel_mm = view.call, _window([view], mosaic.shape), mosaic.tiles[0].pixel_mm
    scale = view.tile.pixel_mm / pixel_mm if pixel_mm and view.tile.pixel_mm else abs(view.pose.turn)
    diameters, depths = ((call[f"{what}_low_mm"], call[f"{what}_high_mm"]) for what in ("diameter", "depth"))
    return replace(
        _measured(view, view.drawn(window), window, mosaic),
        x_px=view.centre.real,
        y_px=view.centre.imag,
        angle_deg=float(call["angle_deg"] + np.degrees(np.angle(view.pose.turn))) % 180,
        at_edge=call["at_edge"],
        outline=tuple(rim.view(float).reshape(-1, 2) for rim in view.rims),
        diameter_interval_px=(diameters[0] / pixel_mm, diameters[1] / pixel_mm)
        if pixel_mm and None not in diameters
        else None,
        depth_interval_mm=None if None in depths else depths,
        **{key: call[key] * scale for key in ("diameter_px", "length_px", "width_px")},
    )
