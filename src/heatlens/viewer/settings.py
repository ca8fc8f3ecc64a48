"""Between the set-up as the user typed it, the procedure it may have come from, and the keywords of `inspect`."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from heatlens.detect import Setup
from heatlens.detect.images import bounds
from heatlens.errors import InputError
from heatlens.output import atomic_file
from heatlens.procedure import Limit, Procedure
from heatlens.procedure.procedure import SETUP_KEYS


def as_roi(mask: np.ndarray) -> tuple[int, int, int, int] | np.ndarray:
    """Return a region as (x, y, width, height) if it is a rectangle."""
    rows, columns = bounds(mask)
    if not (mask.any() and mask[rows, columns].all()):
        return mask
    return columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start


def same(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    """Tell whether two sets of keywords are equal. A value may be an array."""
    return one.keys() == other.keys() and all(np.array_equal(one[key], other[key]) for key in one)


def values_of(procedure: Procedure) -> dict[str, Any]:
    """Return what the form shows of a procedure: its set-up and names, and any plain limit on the diameter."""
    plain = _plain_limit(procedure)
    names = {key: getattr(procedure, key) for key in ("part", "operator", "equipment") if getattr(procedure, key)}
    return dict(procedure.setup) | names | ({"max_diameter_mm": plain.max_diameter_mm} if plain else {})


def keywords(values: Mapping[str, Any], procedure: Procedure | None) -> dict[str, Any]:
    """Return the keywords of `inspect`. Where `values` depart from the procedure, the report names it as changed."""
    if procedure is None:
        return dict(values)
    rest, plain = dict(values), _plain_limit(procedure)
    setup = {key: rest.pop(key) for key, fixed in procedure.setup.items() if np.array_equal(values.get(key, ()), fixed)}
    if plain and rest.get("max_diameter_mm") == plain.max_diameter_mm:
        del rest["max_diameter_mm"]
        plain = None
    if plain or len(setup) < len(procedure.setup):
        name = f"{procedure.name or 'Procedure'} (changed in the viewer)"
        procedure = replace(procedure, name=name, setup=setup, limits=_without(procedure.limits, plain))
    return rest | {"procedure": procedure}


def save_procedure(path: Path, values: Mapping[str, Any], base: Procedure | None) -> Procedure:
    """Write the set-up as a procedure that keeps the zones and other limits of `base`."""
    base, most = base or Procedure(), values.get("max_diameter_mm")
    setup = {key: value for key, value in values.items() if key in SETUP_KEYS}
    Setup(*map(setup.get, ("pixel_mm", "material", "diffusivity", "thickness_mm")))
    if most and "pixel_mm" not in setup:
        raise InputError("a limit in millimetres needs the pixel size")
    if isinstance(setup.get("roi"), np.ndarray):
        setup["roi"] = save_region(setup["roi"], path)
    procedure = replace(
        base,
        name=base.name or path.stem,
        setup=setup,
        limits=(*_without(base.limits, _plain_limit(base)), *([Limit(max_diameter_mm=most)] if most else [])),
        part=values.get("part"),
        operator=values.get("operator"),
        equipment=values.get("equipment"),
    )
    procedure.options()
    procedure.save(path)
    return procedure


def save_region(mask: np.ndarray, beside: Path) -> Path:
    """Write a region as a black and white image named after another file, and return its path."""
    Image.fromarray(mask).save(content := BytesIO(), "PNG")
    path = unused(beside.with_name(f"{beside.stem}-region.png"), lambda old: old.read_bytes() == content.getvalue())
    with atomic_file(path) as draft:
        draft.write_bytes(content.getvalue())
    return path


def unused(path: Path, replaceable: Callable[[Path], bool] = lambda _: False) -> Path:
    """Return `path`, with a number after its stem if a file that is not `replaceable` has that name."""
    free, number = path, 1
    while free.exists() and not replaceable(free):
        number += 1
        free = path.with_stem(f"{path.stem}-{number}")
    return free


def _plain_limit(procedure: Procedure) -> Limit | None:
    plain = (
        one for one in procedure.limits if one.max_diameter_mm and one == Limit(max_diameter_mm=one.max_diameter_mm)
    )
    return next(plain, None)


def _without(limits: tuple[Limit, ...], unwanted: Limit | None) -> tuple[Limit, ...]:
    return tuple(limit for limit in limits if limit is not unwanted)
