"""Class maps and label images: indexed PNGs that use one code, so that a corrected result is training data."""

import colorsys
import json
import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from PIL import Image, PngImagePlugin

from heatlens.errors import InputError, require_version
from heatlens.output import atomic_file
from heatlens.text import spelling

SOUND = 0
SURFACE = 1
SUBSURFACE = 2
FIRST_OWN_CLASS = 3
NOT_INSPECTED = 255
"""In a label image, a pixel that nobody has labelled."""

CLASS_NAMES = {SOUND: "sound", SURFACE: "surface", SUBSURFACE: "subsurface"}
FORMAT_VERSION = 1
_TEXT_KEY = "heatlens"


def code_of(class_name: str, names: Mapping[int, str], preferred: int = FIRST_OWN_CLASS) -> int:
    """Return the code that `names` gives a class, however it is spelt; or else a free one, `preferred` if it can be."""
    if not spelling(class_name):
        raise InputError("a class needs a name")
    codes = [code for code, name in names.items() if spelling(name) == spelling(class_name)]
    own = range(FIRST_OWN_CLASS, NOT_INSPECTED)
    codes = codes or [code for code in (preferred, *own) if code in own and code not in names]
    if not codes:
        raise InputError(f"there can be at most {NOT_INSPECTED} classes")
    return codes[0]


def _palette() -> np.ndarray:
    golden = 0.618034  # steps of the golden ratio keep the hues of neighbouring codes far apart
    colours = [colorsys.hsv_to_rgb((0.35 + golden * step) % 1, 0.65, 0.9 - 0.1 * (step % 3)) for step in range(256)]
    palette = np.roll(np.round(255 * np.array(colours)).astype(np.uint8), FIRST_OWN_CLASS, axis=0)
    palette[[SOUND, SURFACE, SUBSURFACE, NOT_INSPECTED]] = (24, 28, 36), (86, 180, 233), (213, 94, 0), (150, 152, 156)
    return palette


PALETTE = _palette()
"""The (red, green, blue) of each code. Stored images are read by these colours, so they never change."""


def write_classes(path: str | os.PathLike[str], classes: np.ndarray, names: Mapping[int, str] | None = None) -> None:
    """Write a (rows, columns) array of class codes as an indexed PNG, with the `names` of codes from 3 in its text."""
    codes = np.asarray(classes)
    if codes.ndim != 2 or not codes.size or codes.dtype.kind not in "uib" or codes.min() < 0 or codes.max() > 255:
        raise InputError("a class map is whole numbers from 0 to 255, in (rows, columns)")
    image = Image.fromarray(codes.astype(np.uint8))
    image.putpalette(PALETTE.tobytes())
    own = {int(code): name for code, name in (names or {}).items() if FIRST_OWN_CLASS <= code < NOT_INSPECTED}
    text = PngImagePlugin.PngInfo()
    text.add_text(_TEXT_KEY, json.dumps({"format_version": FORMAT_VERSION, "names": own}))
    with atomic_file(path) as draft:
        image.save(draft, format="PNG", pnginfo=text)


def read_classes(path: str | os.PathLike[str]) -> tuple[np.ndarray, dict[int, str]]:
    """Read a label image: indexed, grey, or one of ours that a paint program saved in colour or with a new palette.

    Returns
    -------
    classes
        The uint8 code of each pixel.
    names
        The names that the file gives to codes from 3; `CLASS_NAMES` has the others.
    """
    file = Path(path)
    with file.open("rb") as stream:
        try:
            image = Image.open(stream)
            image.load()
        except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
            raise InputError(f"{file.name} is not a label image, or is damaged; save it as a PNG") from error
    if image.format == "JPEG":
        raise InputError(f"{file.name} is a JPEG, which blurs class codes; save the labels as a PNG")
    names = _names(image.info.get(_TEXT_KEY), file.name)
    return _codes(image, file.name), names


def _codes(image: Image.Image, name: str) -> np.ndarray:
    values = np.array(image)
    if image.mode == "P" or values.ndim == 3:
        colours = np.asarray(image.convert("RGBA"))[..., :3]
        used, where = np.unique(_packed(colours), return_inverse=True)
        code_of = {colour: code for code, colour in enumerate(_packed(PALETTE).tolist())}
        strange = [colour for colour in used.tolist() if colour not in code_of]
        if not strange:
            return np.array([code_of[colour] for colour in used.tolist()], np.uint8)[where].reshape(values.shape[:2])
        if image.mode == "P":
            # Where an editor has moved our colours to other indices, the indices are no longer codes.
            are_codes = (_packed(PALETTE)[values] == _packed(colours))[~np.isin(_packed(colours), strange)].all()
        else:
            are_codes, values = (colours == colours[..., :1]).all(), colours[..., 0]
        if not are_codes:
            raise InputError(
                f"{name} holds the colour #{strange[0]:06x}, which is no class; "
                "paint with the colours of classes.png and a hard-edged pencil, or save class codes as grey levels"
            )
    if not np.isin(values, np.arange(256)).all():
        raise InputError(f"{name} holds values that are not class codes, which are whole numbers from 0 to 255")
    return (values != 0 if image.mode == "1" else values).astype(np.uint8)


def _packed(colours: np.ndarray) -> np.ndarray:
    return colours.astype(np.int32) @ np.array([1 << 16, 1 << 8, 1], np.int32)


def _names(text: str | None, name: str) -> dict[int, str]:
    if text is None:
        return {}
    try:
        header = json.loads(text)
        require_version(name, header["format_version"], FORMAT_VERSION)
        return {int(code): str(label) for code, label in header["names"].items()}
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"the class names in {name} are damaged") from error
