"""One frame as an ordinary PNG, JPEG or BMP picture."""

import io
import logging
import struct

import imagecodecs
import numpy as np
from PIL.BmpImagePlugin import BmpImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile

from heatlens.io.colour import to_values
from heatlens.io.limits import check_shape
from heatlens.io.reader import Contents, Options, Source
from heatlens.recording import ArrayFrames

logging.getLogger("imagecodecs").addHandler(logging.NullHandler())  # its remarks on colour profiles are no concern
LOSSY = "The frames were compressed with loss, which can hide faint flaws."


def read(source: Source, options: Options) -> Contents:
    """Read a picture."""
    data = source.whole()
    if data.startswith(b"\x89PNG"):
        kind, pixels = "PNG", decode_png(data, source.name)
    else:
        with (BmpImageFile if data.startswith(b"BM") else JpegImageFile)(io.BytesIO(data)) as image:
            check_shape(source.name, 1, image.height, image.width)
            kind, pixels = image.format, np.asarray(image if image.mode == "L" else image.convert("RGB"))
    frame = to_values(pixels, options.colour_map, source.name)
    return Contents(ArrayFrames(frame[np.newaxis]), f"{kind} picture", warnings=(LOSSY,) if kind == "JPEG" else ())


def decode_png(data: bytes, name: str) -> np.ndarray:
    """Return a PNG's pixels."""
    columns, rows = struct.unpack_from(">II", data, 16)
    check_shape(name, 1, rows, columns)
    PngImageFile(io.BytesIO(data)).verify()  # libpng only warns of a wrong checksum, and gives the wrong pixels
    return imagecodecs.png_decode(data)  # Pillow would cut 16-bit colour to 8 bits
