"""Between the set-up as the user typed it, the procedure it may have come from, and the keywords of `inspect`."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from heatlens.detect import Setup
from heatlens.detect.images import bounds
from heatlens.errors import InputError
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


def as_procedure(values: Mapping[str, Any], base: Procedure, name: str) -> Procedure:
    """Return the set-up as a procedure that keeps the zones and other limits of `base`, and its name if it has one."""
    most, setup = values.get("max_diameter_mm"), {key: value for key, value in values.items() if key in SETUP_KEYS}
    Setup(*map(setup.get, ("pixel_mm", "material", "diffusivity", "thickness_mm")))  # refuses what is wrong in them
    if most and "pixel_mm" not in setup:
        raise InputError("a limit in millimetres needs the pixel size")
    limits = (*_without(base.limits, _plain_limit(base)), *([Limit(max_diameter_mm=most)] if most else []))
    names: dict[str, Any] = {key: values.get(key) for key in ("part", "operator", "equipment")}
    return replace(base, name=base.name or name, setup=setup, limits=limits, **names)


def restored(saved: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the set-up of a saved result. Where that only names a file, the one among `values` stands for it."""
    rectangle = re.fullmatch(r"\d+(,\d+){3}", str(saved.get("roi")))
    files = [key for key in ("roi", "reference", "model") if key in saved]
    setup = {key: value for key, value in saved.items() if key not in files}
    setup |= {key: values[key] for key in files if key in values}
    return setup | ({"roi": tuple(map(int, rectangle[0].split(",")))} if rectangle else {})


def _plain_limit(procedure: Procedure) -> Limit | None:
    plain = (
        one for one in procedure.limits if one.max_diameter_mm and one == Limit(max_diameter_mm=one.max_diameter_mm)
    )
    return next(plain, None)


def _without(limits: tuple[Limit, ...], unwanted: Limit | None) -> tuple[Limit, ...]:
    return tuple(limit for limit in limits if limit is not unwanted)
