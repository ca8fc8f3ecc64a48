"""The known depths or thicknesses of a calibration plate, as an image with NaN wherever nothing is known."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from heatlens.errors import InputError
from heatlens.inspection.known import NEAR_PX
from heatlens.io.tables import Table, read_table
from heatlens.procedure.manifest import column_key
from heatlens.text import decode
from heatlens.training.labels import require_frame_size

_MAPS = (".tif", ".tiff", ".npy")


def known_image(known: Any, target: str, shape: tuple[int, ...], pixel_mm: float | None, name: str) -> np.ndarray:
    """Read known values: one number, an array, a TIFF or .npy map, a table of places, or a simulated truth.json."""
    if isinstance(known, int | float):
        return np.full(shape, float(known))
    suffix = Path(known).suffix.lower() if isinstance(known, str | os.PathLike) else ""
    if suffix == ".png":
        raise InputError(
            f"{Path(known).name} holds classes; give {target} as a number, a TIFF map or a table of places"
        )
    if suffix not in _MAPS and not isinstance(known, np.ndarray):
        return _painted(_truth(Path(known)) if suffix == ".json" else read_table(known), target, shape, pixel_mm)
    image = _read_map(Path(known)) if suffix else known.astype(float)
    require_frame_size(image, shape, f"the values of {target}", name)
    return np.where(np.isfinite(image), image, np.nan)


def _read_map(path: Path) -> np.ndarray:
    import tifffile

    with path.open("rb") as file:
        try:
            return np.asarray(np.load(file) if path.suffix.lower() == ".npy" else tifffile.imread(file), float)
        except Exception as error:  # a damaged file can fail in any way, in either library
            raise InputError(f"{path.name} is not an image of numbers, or is damaged") from error


def _truth(path: Path) -> Table:
    import pandas as pd

    try:
        flaws = [row for row in json.loads(decode(path.read_bytes()))["features"] if row["kind"] != "mark"]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path.name} is not the truth.json of a simulated plate") from error
    return read_table(pd.DataFrame(flaws or [{"x": np.nan, "y": np.nan, "depth_mm": np.nan}]))


def _painted(table: Table, target: str, shape: tuple[int, ...], pixel_mm: float | None) -> np.ndarray:
    """Paint each row's value in a disc round its place: half as wide as its diameter, to keep clear of the rim."""
    columns = {column_key(name): name for name in table.names}

    def numbers(*keys: str) -> np.ndarray:
        return table.numbers(next((columns[key] for key in keys if key in columns), keys[0]))

    x, y, values = numbers("x_px", "x"), numbers("y_px", "y"), numbers(column_key(target))
    diameters = np.zeros(len(table))
    if "diameter_px" in columns or ("diameter_mm" in columns and pixel_mm):
        diameters = numbers("diameter_px") if "diameter_px" in columns else numbers("diameter_mm") / pixel_mm
    image, (down, across) = np.full(shape, np.nan), np.ogrid[: shape[0], : shape[1]]
    for row in np.flatnonzero(np.isfinite(values)):
        if not (-0.5 <= x[row] <= shape[1] - 0.5 and -0.5 <= y[row] <= shape[0] - 0.5):
            raise InputError(f"{table.source}, line {table.lines[row]}: x_px and y_px must lie within the frame")
        image[np.hypot(across - x[row], down - y[row]) <= np.fmax(diameters[row] / 4, NEAR_PX)] = values[row]
    return image
