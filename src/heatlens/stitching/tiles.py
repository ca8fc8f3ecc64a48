"""One inspection as a tile of the whole, and where a tile lies."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import tifffile

from heatlens.errors import InputError, require_positive
from heatlens.inspection.files import FORMAT_VERSION, as_json
from heatlens.io.images import read_image
from heatlens.io.labels import NOT_INSPECTED, read_classes
from heatlens.maps import Map
from heatlens.output import read_json
from heatlens.procedure import Limit
from heatlens.report.result import EXIT_STATUS, Result
from heatlens.text import natural_order

_NUMBERS = ("x_px", "y_px", "diameter_px", "length_px", "width_px", "angle_deg")
_OPTIONAL = ("snr", "contrast", "depth_mm", "depth_low_mm", "depth_high_mm", "diameter_low_mm", "diameter_high_mm")


@dataclass(frozen=True)
class Pose:
    """A turn, a scale and a shift. A point x + iy moves to ``turn * point + shift``."""

    turn: complex = 1
    shift: complex = 0

    def __call__(self, points: Any) -> Any:
        return self.turn * points + self.shift

    @property
    def undone(self) -> "Pose":
        """The way back."""
        return Pose(1 / self.turn, -self.shift / self.turn)

    def warp(self, image: np.ndarray, shape: tuple[int, ...], how: int = cv2.INTER_LINEAR) -> np.ndarray:
        """Return an image moved onto a frame of this shape, which is 0 elsewhere."""
        turn, shift = complex(self.turn), complex(self.shift)
        matrix = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
        return cv2.warpAffine(image, matrix, (shape[1], shape[0]), flags=how)


@dataclass(frozen=True, eq=False)
class Tile:
    """What stitching needs of one result.

    Attributes
    ----------
    smallest_mm
        The smallest flaw that it would have found at every depth that it states.
    calls, maps
        Its indications, as in result.json; and what loads each map.
    """

    name: str
    verdict: str
    reasons: tuple[str, ...]
    warnings: tuple[str, ...]
    limits: tuple[Limit, ...]
    pixel_mm: float | None
    smallest_mm: float
    time_unit: str
    calls: tuple[dict[str, Any], ...] = field(repr=False)
    classes: np.ndarray = field(repr=False)
    maps: Mapping[str, Callable[[], Map]] = field(repr=False)

    @cached_property
    def inspected(self) -> np.ndarray:
        """The pixels that count."""
        return self.classes != NOT_INSPECTED

    @property
    def corners(self) -> np.ndarray:
        """The outer corners of its frame, clockwise from the top left, as x + iy."""
        rows, columns = self.classes.shape
        return np.array([0, columns, columns + 1j * rows, 1j * rows]) - (0.5 + 0.5j)


def results_in(path: Path) -> list[Path]:
    """Return the unstitched results in a folder of them, such as a batch's; or else the path itself."""
    if not path.is_dir() or (path / "result.json").exists():
        return [path]
    folders = [each for each in path.glob("[!.]*") if (each / "result.json").exists()]
    views = (each for each in folders if not (each / "stitch.json").exists())
    return sorted(views, key=lambda each: natural_order(each.name)) or [path]


def as_tile(source: Result | str | os.PathLike[str]) -> Tile:
    """Return a result, a result's folder or its result.json as a tile."""
    if isinstance(source, Result):
        maps: dict[str, Callable[[], Map]] = {one.name: partial(replace, one) for one in source.maps}
        return _tile(str(source.recording["name"]), as_json(source), source.classes, maps)
    folder = Path(source).parent if Path(source).name == "result.json" else Path(source)
    if not (folder / "result.json").is_file():
        raise InputError(f"{source} holds no result.json; give the folders that 'heatlens inspect' wrote")
    classes = read_classes(folder / "classes.png")[0]
    maps = {path.stem: partial(_read_map, path, classes.shape) for path in sorted(folder.glob("maps/[!.]*.tif"))}
    content = read_json(folder / "result.json", FORMAT_VERSION)
    try:
        return _tile(folder.resolve().name, content, classes, maps)
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, IndexError) as error:
        raise InputError(f"{folder / 'result.json'} is damaged ({error})") from error


def _tile(name: str, content: Mapping[str, Any], classes: np.ndarray, maps: Mapping[str, Callable[[], Map]]) -> Tile:
    if content["verdict"] not in EXIT_STATUS:
        raise ValueError(f"the verdict is {content['verdict']!r}")
    require_positive(pixel_mm=(pixel_mm := content["settings"].get("pixel_mm")))
    keys, most = {each.name for each in fields(Limit)}, content["settings"].get("max_diameter_mm")
    limits = [
        Limit(**{key: value for key, value in each.items() if key in keys})
        for each in content.get("limits", [{"max_diameter_mm": most}] * bool(most))
    ]
    return Tile(
        name,
        content["verdict"],
        tuple(map(str, content["reasons"])),
        tuple(map(str, content["warnings"])),
        tuple(limits),
        pixel_mm,
        max((float(row["diameter_mm"] or np.inf) for row in content["detectable"]), default=np.inf),
        str(content["time_unit"]),
        tuple(_call(each, classes.shape) for each in content["indications"]),
        classes,
        maps,
    )


def _call(entry: Mapping[str, Any], shape: tuple[int, ...]) -> dict[str, Any]:
    call: dict[str, Any] = {key: float(entry[key]) for key in _NUMBERS}
    call |= {key: None if entry.get(key) is None else float(entry[key]) for key in _OPTIONAL}
    rims = [np.array(rim, float) @ np.array([1, 1j]) for rim in entry["outline_px"]]
    if not (np.abs([*np.concatenate(rims), *(call[key] for key in _NUMBERS[:-1])]) < 3 * max(shape)).all():
        raise ValueError(f"indication {entry['id']} lies outside the frame")
    return call | {
        "id": int(entry["id"]),
        "class": str(entry["class"]),
        "at_edge": bool(entry["at_edge"]),
        "rims": rims,
        "measures": {key: float(entry[key]) for key in ("confidence", "unfamiliar") if entry.get(key)},
    }


def _read_map(path: Path, shape: tuple[int, ...]) -> Map:
    if (image := read_image(path)).shape != shape:
        raise InputError(f"{path} is not the size of its result's classes.png")
    with tifffile.TiffFile(path) as file:
        about = (file.shaped_metadata or [{}])[0]
    return Map(path.stem, str(about.get("title", path.stem)), str(about.get("unit", "")), image)
