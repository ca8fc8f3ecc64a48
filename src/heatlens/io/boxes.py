"""Boxes round things in images, from Pascal VOC or COCO files."""

import json
import os
import tarfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

import numpy as np

from heatlens.errors import InputError
from heatlens.io.images import SUFFIXES, ImageFiles, files_under
from heatlens.io.limits import MAX_PIECE_BYTES, check_bytes
from heatlens.text import decode

ENDINGS = (".xml", ".json")
ASPECT_TOLERANCE = 0.02  # rounding, where an image was scaled after its boxes were drawn


@dataclass(frozen=True, eq=False)
class Annotation:
    """What is marked in one image.

    Attributes
    ----------
    image, origin
        The image's name as the annotation gives it, and the annotation's own.
    corners
        (boxes, 4): left, top, right and bottom, in pixels from the image's top left corner.
    difficult
        Boxes that count neither as found nor as missed: VOC's difficult ones, and COCO's crowds.
    size
        The image's columns and rows when it was marked, where they are stated.
    """

    image: str
    origin: str
    corners: np.ndarray
    names: tuple[str, ...]
    difficult: np.ndarray
    size: tuple[float, float] | None = None

    def fitted(self, rows: int, columns: int) -> "Annotation":
        """Return the boxes on an image of this size, which may have been scaled since."""
        scale = np.divide((columns, rows), self.size or (columns, rows))
        if self.size and abs(np.log(scale[0] / scale[1])) > ASPECT_TOLERANCE:
            raise InputError(
                f"{self.origin} marks an image of {self.size[0]:g} x {self.size[1]:g}, but {self.image} is {columns} x "
                f"{rows} as shown; it was cropped or turned since"
            )
        corners = np.clip(self.corners * np.tile(scale, 2), 0, (columns, rows) * 2)
        if (corners[:, 2:] <= corners[:, :2]).any():
            raise InputError(f"{self.origin} has a box on {self.image} that is empty, or lies outside the image")
        return replace(self, corners=corners, size=(columns, rows))


def read_boxes(path: str | os.PathLike[str]) -> list[Annotation]:
    """Read a VOC or COCO file, or all those in a folder, a zip or a tar archive. Other files there are passed over."""
    found = []
    for name, data in _documents(Path(path)):
        try:
            is_json = name.lower().endswith(".json")  # whose standard fixes its encoding
            found += _coco(json.loads(data), name) if is_json else _voc(decode(data).strip(), name)
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError, ElementTree.ParseError) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)[:100]
            raise InputError(f"{name} is not a whole Pascal VOC or COCO file: {cause}") from error
    if not found:
        raise InputError(f"{path} holds no Pascal VOC (.xml) or COCO (.json) boxes")
    return found


def holds_boxes(path: Path) -> bool:
    """Tell whether a file is named and worded as a VOC or COCO file."""
    return _is_document(path.name) and any(
        word in decode(path.read_bytes()) for word in ("<annotation", '"annotations"')
    )


def paired(annotations: list[Annotation], files: ImageFiles) -> dict[str, Annotation]:
    """Return the annotation of each image that has one. Of images of one name, that in the likest folder gets it."""
    by_stem = defaultdict(list)
    for name in files.names:
        by_stem[_parts(name)[-1]].append(name)
    pairs: dict[str, Annotation] = {}
    for each in annotations:
        own = [each.origin] if each.origin.lower().endswith(".xml") else []  # a renamed pair keeps its old <filename>
        names = next((by_stem[stem] for told in (*own, each.image) if (stem := _parts(told)[-1]) in by_stem), [])
        folders = {*_parts(each.origin)[:-1], *_parts(each.image)[:-1]}
        likeness = [(len(folders & {*_parts(name)[:-1]}), name.endswith(each.image[-4:])) for name in names]
        likest = [name for name, like in zip(names, likeness, strict=True) if like == max(likeness)]
        if len(likest) > 1:
            raise InputError(f"{each.origin} could mark {likest[0]} or {likest[1]}; give the images distinct names")
        if likest and likest[0] in pairs:
            raise InputError(f"{likest[0]} is marked in both {pairs[likest[0]].origin} and {each.origin}; keep one")
        pairs |= {name: replace(each, image=name) for name in likest}
    return {name: pairs[name] for name in files.names if name in pairs}


def _parts(name: str) -> list[str]:
    """The folders and the stem of a name from any system."""
    path = PurePosixPath(name.replace("\\", "/").casefold())
    return [*path.parts[:-1], path.stem if path.suffix in (*SUFFIXES, *ENDINGS) else path.name]


def _documents(path: Path) -> Iterator[tuple[str, bytes]]:
    if not path.exists():
        raise InputError(f"{path} does not exist")
    try:
        if path.is_dir():
            yield from ((name, (path / name).read_bytes()) for name in filter(_is_document, files_under(path)))
        elif zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                members = [each for each in archive.infolist() if _is_document(each.filename)]
                check_bytes(path.name, sum(each.file_size for each in members), MAX_PIECE_BYTES)
                yield from ((each.filename, archive.read(each)) for each in members)
        elif tarfile.is_tarfile(path):
            with tarfile.open(path) as bundle:
                size = 0
                for member in bundle:
                    check_bytes(path.name, size := size + member.size, MAX_PIECE_BYTES)
                    if member.isfile() and _is_document(member.name) and (file := bundle.extractfile(member)):
                        yield member.name, file.read()
        else:
            yield path.name, path.read_bytes()
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(f"{path.name} is damaged or cut short") from error


def _is_document(name: str) -> bool:
    return name.lower().endswith(ENDINGS) and not PurePosixPath(name).name.startswith(".")


def _voc(text: str, origin: str) -> list[Annotation]:
    root = ElementTree.fromstring(text)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    if root.tag != "annotation":
        return []

    def told(element: ElementTree.Element, tag: str, otherwise: str = "") -> str:
        if not (value := (element.findtext(tag) or "").strip() or otherwise):
            raise KeyError(tag)
        return value

    def numbers(element: ElementTree.Element, *tags: str, otherwise: str = "") -> list[float]:
        return [float(told(element, tag, otherwise).replace(",", ".")) for tag in tags]

    things = root.findall("object")
    spans = np.reshape(
        [numbers(each, *(f"bndbox/{a}{b}" for b in ("min", "max") for a in "xy")) for each in things], (-1, 2, 2)
    )
    corners = np.hstack([spans.min(axis=1) - 1, spans.max(axis=1)])  # VOC counts from 1, and includes the last pixel
    marks = [(told(each, "name"), told(each, "difficult", "0").lower() in ("1", "true")) for each in things]
    size = numbers(root, "size/width", "size/height", otherwise="0")
    return [_annotation(told(root, "filename", origin), origin, corners, marks, size)]


def _coco(content: dict, origin: str) -> list[Annotation]:
    if not isinstance(content, dict) or not {"images", "annotations"} & content.keys():
        return []
    names = {str(each["id"]): each["name"] for each in content["categories"]}
    things: dict[str, list[dict]] = {str(image["id"]): [] for image in content["images"]}
    for each in content["annotations"]:
        things[str(each["image_id"])].append(each)
    found = []
    for image in content["images"]:
        own = things[str(image["id"])]
        corners = np.array([each["bbox"] for each in own], float).reshape(len(own), 2, 2).cumsum(axis=1)
        marks = [(names[str(each["category_id"])], bool(int(each.get("iscrowd") or 0))) for each in own]
        size = [float(image.get(key) or 0) for key in ("width", "height")]
        found.append(_annotation(str(image["file_name"]), origin, np.sort(corners, axis=1).reshape(-1, 4), marks, size))
    return found


def _annotation(
    image: str, origin: str, corners: np.ndarray, marks: list[tuple[str, bool]], size: list[float]
) -> Annotation:
    if not (np.isfinite(corners).all() and np.isfinite(size).all()):
        raise ValueError("a box or a size is not a number")
    if any(name in (None, "") for name, _ in marks):
        raise ValueError("a class has no name")
    names, difficult = tuple(" ".join(str(name).split()) for name, _ in marks), np.array([f for _, f in marks], bool)
    return Annotation(image, origin, corners, names, difficult, (size[0], size[1]) if min(size) > 0 else None)
