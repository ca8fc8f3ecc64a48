"""The frame that holds all the tiles, and their maps blended on it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from heatlens.detect.images import Window
from heatlens.errors import InputError
from heatlens.maps import Map
from heatlens.stitching.tiles import Pose, Tile

MOST_PIXELS = 64_000_000  # the dozen float maps of so large a frame take 3 GB
OWN_AXES = "pct-"  # each recording has its own principal components, so those maps do not join
FIRST_MAPS = ("contrast", "phase", "score", "surface", "rise")


@dataclass(frozen=True, eq=False)
class Mosaic:
    """Tiles with their poses on a frame of `shape`."""

    tiles: Sequence[Tile]
    poses: Sequence[Pose]
    shape: tuple[int, int]

    @classmethod
    def around(cls, tiles: Sequence[Tile], poses: Sequence[Pose]) -> Self:
        """Return the smallest frame that holds tiles at these poses."""
        corners = np.concatenate([pose(tile.corners) for tile, pose in zip(tiles, poses, strict=True)]) + 0.5 + 0.5j
        origin = complex(round(corners.real.min()), round(corners.imag.min()))
        rows, columns = round((corners - origin).imag.max()), round((corners - origin).real.max())
        if rows * columns > MOST_PIXELS or max(rows, columns) >= 2**15:
            raise InputError(
                f"the stitched map would be {columns} x {rows} pixels, which is too large; check any offsets"
            )
        return cls(tiles, [Pose(pose.turn, pose.shift - origin) for pose in poses], (rows, columns))

    @cached_property
    def inspected(self) -> np.ndarray:
        """The pixels that some tile inspected."""
        inspected = np.zeros(self.shape, bool)
        for tile, window, pose in self._placed():
            inspected[window] |= pose.warp(tile.inspected.astype(np.float32), inspected[window].shape) >= 0.5
        return inspected

    def maps(self) -> Iterator[Map]:
        """Yield each map that the tiles have in one unit. In an overlap, each fades out towards its own edge."""
        names = {name for tile in self.tiles for name in tile.maps if not name.startswith(OWN_AXES)}
        depths = [
            cv2.distanceTransform(np.pad(t.inspected, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1] for t in self.tiles
        ]
        for name in sorted(names, key=lambda name: ((*FIRST_MAPS, name).index(name), name)):
            total, weights = np.zeros((2, *self.shape), np.float32)
            titles, units = set[str](), set[str]()
            for (tile, window, pose), depth in zip(self._placed(), depths, strict=True):
                if name in tile.maps:
                    own = tile.maps[name]()
                    weight = depth * np.isfinite(own.image)
                    total[window] += pose.warp(np.where(weight > 0, own.image, 0) * weight, total[window].shape)
                    weights[window] += pose.warp(weight, total[window].shape)
                    titles, units = titles | {own.title}, units | {own.unit}
            if len(units) == 1:
                image = np.divide(total, weights, out=np.full_like(total, np.nan), where=(weights > 0) & self.inspected)
                yield Map(
                    name, titles.pop() if len(titles) == 1 else min(titles).partition(" at ")[0], units.pop(), image
                )

    def _placed(self) -> Iterator[tuple[Tile, Window, Pose]]:
        """Each tile, the part of the frame that it reaches, and its pose on that part."""
        for tile, pose in zip(self.tiles, self.poses, strict=True):
            window = window_round(pose(tile.corners), self.shape)
            yield tile, window, Pose(pose.turn, pose.shift - complex(window[1].start, window[0].start))


def window_round(points: np.ndarray, shape: tuple[int, int]) -> Window:
    """Return the part of a frame that holds some points, x + iy, with a pixel to spare."""
    rows, columns = (
        slice(int(np.clip(each.min() - 1, 0, side - 1)), int(np.clip(each.max() + 3, 1, side)))
        for each, side in zip((points.imag, points.real), shape, strict=True)
    )
    return rows, columns
