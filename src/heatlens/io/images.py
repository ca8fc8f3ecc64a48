"""Photographs and thermal maps: one image upright, and the images of a folder among whatever else lies there."""

import io
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

from heatlens.errors import InputError
from heatlens.io.formats.picture import decode_png
from heatlens.text import natural_order

SUFFIXES = (".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".tif", ".tiff", ".webp", ".gif", ".pgm", ".ppm")
MAX_IMAGE_PIXELS = 80_000_000  # past any inspection camera; as floats in colour, this is 1 GB
_PILLOW_FORMATS = ("PNG", "JPEG", "BMP", "WEBP", "GIF", "PPM")
_TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff", *_TIFF)
_LITTER = {"thumbs.db", "desktop.ini", "__macosx", "@eadir"}
_ORIENTATION = 274  # the tag, in EXIF and TIFF alike


@dataclass(frozen=True)
class ImageFiles:
    """The images under `root` in natural order, and the files that are none. Names are relative, with slashes."""

    root: Path
    names: tuple[str, ...]
    strays: tuple[str, ...] = ()

    @property
    def paths(self) -> list[Path]:
        """Where each image is."""
        return [self.root / name for name in self.names]


def find_images(path: str | os.PathLike[str]) -> ImageFiles:
    """List the images in a folder and all below it, or the one that `path` names. Hidden files do not count."""
    root = Path(path)
    if root.is_file() and is_image(root):
        return ImageFiles(root.parent, (root.name,))
    if not root.is_dir():
        raise InputError(f"{root} is not an image or a folder of images" if root.exists() else f"{root} does not exist")
    kinds = {name: is_image(root / name) for name in files_under(root)}
    if not any(kinds.values()):
        raise InputError(f"{root} holds no image; Heatlens reads PNG, JPEG, TIFF, BMP, WebP, GIF and PGM")
    return ImageFiles(root, tuple(n for n in kinds if kinds[n]), tuple(n for n in kinds if not kinds[n]))


def holds_images(folder: Path) -> bool:
    """Tell whether there is an image in or below a folder."""
    return any(is_image(folder / name) for name in files_under(folder))


def files_under(root: Path) -> list[str]:
    """Return the visible files below a folder, with 2 before 10. A linked folder is entered once."""
    names, entered = [], set()
    for folder, folders, files in os.walk(root, followlinks=True):
        if (real := Path(folder).resolve()) in entered:
            folders.clear()
            continue
        entered.add(real)
        folders[:] = sorted(filter(_is_visible, folders))
        names += [(Path(folder) / name).relative_to(root).as_posix() for name in filter(_is_visible, files)]
    return sorted(names, key=natural_order)


def is_image(path: Path) -> bool:
    """Tell whether a file is named as an image, or begins as one."""
    if path.suffix.lower() in SUFFIXES:
        return True
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4).startswith(_SIGNATURES)


def read_image(path: str | os.PathLike[str]) -> np.ndarray:
    """Return an image as a viewer shows it, turned by its EXIF orientation.

    Returns
    -------
    ndarray of float32
        (rows, columns) if it is grey, and (rows, columns, 3) if it is in colour. Whole numbers of any depth run from
        0 to 1. Floats, as in a thermal map, keep their values and their NaN.
    """
    file = Path(path)
    try:
        data = file.read_bytes()
        pixels, orientation = _tiff(data, file.name) if data.startswith(_TIFF) else _picture(data, file.name)
        return as_floats(_upright(pixels, orientation))
    except InputError:
        raise
    except Exception as error:  # each decoder fails in its own way
        cause = getattr(error, "strerror", None) or "it is damaged, or is not an image"
        raise InputError(f"{file.name} cannot be read: {cause}") from error


def as_image(source: np.ndarray | str | os.PathLike[str]) -> np.ndarray:
    """Return a file or an array as an image."""
    return read_image(source) if isinstance(source, str | os.PathLike) else as_floats(source)


def as_floats(pixels: np.ndarray) -> np.ndarray:
    """Return an array of any type, with or without channels, in the form that `read_image` gives."""
    pixels = np.asarray(pixels)
    if pixels.ndim not in (2, 3) or not pixels.size or (pixels.ndim == 3 and pixels.shape[2] > 4):
        raise InputError(f"an image has rows, columns and at most 4 channels, not the shape {pixels.shape}")
    if pixels.ndim == 3:
        first = pixels[..., 0]
        is_grey = pixels.shape[2] < 3 or all(np.array_equal(first, pixels[..., channel]) for channel in (1, 2))
        pixels = first if is_grey else pixels[..., :3]
    if pixels.dtype.kind in "ui" and pixels.itemsize <= 2:
        return np.divide(pixels, np.iinfo(pixels.dtype).max, dtype=np.float32, order="C")
    return np.ascontiguousarray(pixels, np.float32)


def _picture(data: bytes, name: str) -> tuple[np.ndarray, int]:
    with Image.open(io.BytesIO(data), formats=_PILLOW_FORMATS) as image:
        _require_small(name, *image.size)
        if image.format == "PNG":
            return decode_png(data, name), image.getexif().get(_ORIENTATION, 1) if b"eXIf" in data else 1
        if image.mode.startswith("I"):
            return np.asarray(image).astype(np.uint16), 1
        pixels = np.asarray(image if image.mode in ("L", "RGB", "F") else image.convert("RGB"))
        return pixels, image.getexif().get(_ORIENTATION, 1) if "exif" in image.info else 1


def _tiff(data: bytes, name: str) -> tuple[np.ndarray, int]:
    with tifffile.TiffFile(io.BytesIO(data)) as file:
        page = file.pages.first
        _require_small(name, page.imagewidth, page.imagelength * page.imagedepth, page.samplesperpixel // 5 + 1)
        if len(file.pages) > 1 and file.pages[1].shape == page.shape:
            raise InputError(f"{name} holds several frames, so it is a recording; give the maps of its inspection")
        pixels = np.moveaxis(page.asarray(), 0, -1) if page.axes.startswith("S") else page.asarray()
        if page.photometric == tifffile.PHOTOMETRIC.PALETTE and page.colormap is not None:
            pixels = page.colormap.T[pixels]
        elif page.photometric == tifffile.PHOTOMETRIC.MINISWHITE and pixels.dtype.kind in "ub":
            pixels = ~pixels
        elif page.photometric == tifffile.PHOTOMETRIC.SEPARATED:
            pixels = np.asarray(Image.open(io.BytesIO(data)).convert("RGB"))
        return pixels, int(page.tags.valueof(_ORIENTATION, 1))


def _upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    turned = pixels.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else pixels
    return turned[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def _require_small(name: str, columns: int, rows: int, layers: int = 1) -> None:
    if columns * rows * layers > MAX_IMAGE_PIXELS:
        raise InputError(f"{name} claims {columns} x {rows} pixels; the limit is {MAX_IMAGE_PIXELS:,}")


def _is_visible(name: str) -> bool:
    return not name.startswith(".") and name.lower() not in _LITTER
