"""Turn the pixels of a picture into values: grey as it is, false colour back along its colour map."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from heatlens.errors import InputError
from heatlens.io.reader import decoding

GREY_SPREAD = 8  # of 255: how far lossy packing pushes the channels of a grey picture apart
COLOURED_SHARE = 0.02  # of a grey picture may be text or a cursor
MAX_DISTANCE = 48  # in 8-bit RGB: a colour further than this from the map is text or a cursor
USUAL_DISTANCE = 12  # most pixels come closer than this to the right map, even after JPEG
_UNSOLVED = -1


def to_values(pixels: np.ndarray, colour_map: str | None, name: str) -> np.ndarray:
    """Return a (rows, columns) or (rows, columns, channels) picture as one value a pixel.

    With a colour map the values are places along it, from 0 to 255, and NaN where a colour is not on it.
    """
    channels = pixels.reshape(*pixels.shape[:2], -1)
    rgb = channels[..., :3] if channels.shape[2] >= 3 else np.broadcast_to(channels[..., :1], (*pixels.shape[:2], 3))
    if colour_map is None:
        if channels.shape[2] >= 3 and not is_grey(rgb):
            raise InputError(f"{name} is in colour; name its colour map with --colour-map, or export grey frames")
        return rgb[..., 1]
    if pixels.dtype != np.uint8:
        raise InputError(f"--colour-map applies to 8-bit pictures, and {name} is {pixels.dtype}")
    nearest = min(_palettes(colour_map), key=lambda palette: palette.misfit(rgb))
    if nearest.misfit(rgb) > USUAL_DISTANCE:
        raise InputError(
            f"the colours of {name} are not those of {colour_map}; check --colour-map, and crop any border"
        )
    return nearest.places(rgb)


def is_grey(rgb: np.ndarray) -> bool:
    """Return whether a picture is grey, but for a little text or a cursor."""
    channels = np.moveaxis(rgb[::2, ::2], 2, 0).astype(np.float32, order="C")
    return bool(np.mean(np.ptp(channels, axis=0) > GREY_SPREAD) < COLOURED_SHARE)


class _Palette:
    """A colour map, with a table of the nearest entry to every colour that is filled as colours turn up."""

    def __init__(self, colours: np.ndarray) -> None:
        from scipy.spatial import KDTree

        self._tree = KDTree(colours)
        self._places = np.append(np.linspace(0, 255, len(colours)), np.nan).astype(np.float32)
        self._nearest = np.full(2**24, _UNSOLVED, np.int16)

    def misfit(self, rgb: np.ndarray) -> float:
        sample = rgb[:: len(rgb) // 24 + 1, :: rgb.shape[1] // 24 + 1].reshape(-1, 3)
        distances = self._tree.query(sample)[0]
        return float(np.median(distances) + 1e-3 * distances.mean())

    def places(self, rgb: np.ndarray) -> np.ndarray:
        codes = rgb[..., 0].astype(np.int32) << 16 | rgb[..., 1].astype(np.int32) << 8 | rgb[..., 2]
        new = np.unique(codes[self._nearest[codes] == _UNSOLVED])
        colours = np.column_stack([new >> 16, new >> 8 & 255, new & 255])
        self._nearest[new] = self._tree.query(colours, distance_upper_bound=MAX_DISTANCE)[1]
        return self._places[self._nearest[codes]]


@lru_cache(2)
def _palettes(name: str) -> list[_Palette]:
    """Return the maps of this name. Matplotlib's and OpenCV's may differ, and either may have drawn the frames."""
    import cv2
    from matplotlib import colormaps

    key, tables = name.lower().replace("grey", "gray"), []
    matplotlib = {known.lower(): known for known in colormaps}
    opencv = {known[9:].lower(): getattr(cv2, known) for known in dir(cv2) if known.startswith("COLORMAP_")}
    if key in matplotlib:
        tables.append(colormaps[matplotlib[key]](np.linspace(0, 1, 256), bytes=True)[:, :3])
    if key in opencv:
        tables.append(cv2.applyColorMap(np.arange(256, dtype=np.uint8), opencv[key]).reshape(256, 3)[:, ::-1])
    if not tables and Path(name).is_file():
        tables.append(_colour_bar(Path(name)))
    if not tables:
        raise InputError(
            f"unknown colour map {name!r}; give a name from Matplotlib or OpenCV, such as jet or inferno, "
            "or for a camera's own palette a picture of its colour bar"
        )
    return [_Palette(table) for table in tables]


def _colour_bar(path: Path) -> np.ndarray:
    """Return the colours along a picture of a colour bar, which is cold at the left or at the bottom."""
    from PIL import Image

    with decoding(path.name), Image.open(path) as image:
        bar = np.asarray(image.convert("RGB"))
    colours = bar[len(bar) // 2] if bar.shape[1] >= len(bar) else bar[::-1, bar.shape[1] // 2]
    return colours[:: len(colours) // 2**14 + 1]
