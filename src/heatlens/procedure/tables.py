"""Frozen dataclasses from the tables of a TOML file, and back."""

import math
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import MISSING, fields, is_dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints

from heatlens.errors import InputError, unknown
from heatlens.procedure.limits import spelling

_WANTED = {float: "a number", int: "a whole number", str: "text in quotes", bool: "true or false"}


def from_toml(kind: Any, value: Any, where: str, folder: Path) -> Any:
    """Return `value` as the type `kind`. Messages call it `where`, and paths start from `folder`.

    A mapping's type is ``Annotated[Mapping, {key: type}]``.
    """
    origin, inner = get_origin(kind), get_args(kind)
    if is_dataclass(kind):
        return _instance(kind, value, where, folder)
    if origin is Annotated:
        return _entries(inner[1], value, where, folder)
    if origin is Literal:
        return spelling(from_toml(str, value, where, folder))
    if origin is tuple:
        items = value if isinstance(value, list) else [value]
        if inner[-1] is not Ellipsis and len(items) != len(inner):
            raise InputError(f"{where} must be {len(inner)} numbers in square brackets, not {value!r}")
        return tuple(from_toml(inner[0], item, f"{where}[{index}]", folder) for index, item in enumerate(items, 1))
    if inner:  # a union: of a type and None, or of a list and a path
        return from_toml(Path if Path in inner and isinstance(value, str) else inner[0], value, where, folder)
    if kind is Path:
        return folder / from_toml(str, value, where, folder).replace("\\", "/")
    if type(value) is int and kind in (float, str):
        return kind(value)
    if type(value) is not kind or (kind is float and not math.isfinite(value)):
        raise InputError(f"{where} must be {_WANTED[kind]}, not {value!r}")
    return value.strip() if kind is str else value


def to_toml(value: Any, folder: Path | None) -> Any:
    """Undo `from_toml`, leaving out what is at its default."""
    if is_dataclass(value):
        own = {field.name: (getattr(value, field.name), field.default) for field in fields(value) if field.init}
        return {key: to_toml(item, folder) for key, (item, default) in own.items() if item not in (default, {})}
    if isinstance(value, Mapping):
        return {key: to_toml(item, folder) for key, item in value.items() if item is not None}
    if isinstance(value, tuple | list):
        return [to_toml(item, folder) for item in value]
    if isinstance(value, Path):
        with suppress(ValueError):  # it is on another drive
            value = Path(os.path.relpath(value, folder)) if folder else value
        return value.as_posix()
    if getattr(value, "shape", None) == ():  # one of NumPy's numbers
        return value.item()
    if not isinstance(value, str | int | float):
        raise InputError(f"a procedure cannot hold a {type(value).__name__}; save it as a file, and give its path")
    return value


def _instance(kind: Any, table: Any, where: str, folder: Path) -> Any:
    values = _entries(_keys_of(kind), table, where, folder)
    needed = (field.name for field in fields(kind) if field.default is field.default_factory is MISSING)
    try:
        if missing := [name for name in needed if name not in values]:
            raise InputError(f"needs {' and '.join(missing)}")
        return kind(**values)
    except InputError as error:
        raise InputError(f"{where}: {error}".removeprefix(": ")) from error


def _entries(kinds: Mapping[str, Any], table: Any, where: str, folder: Path) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise InputError(f"{where} must be one table of keys, under the line [{where}]")
    values = {}
    for written, value in table.items():
        key = spelling(written)
        if key not in kinds:
            home = next((name for name, kind in kinds.items() if key in _keys_of(kind)), None)
            problem = f"{key} belongs under [{home}]" if home else unknown("key", key, kinds)
            raise InputError(f"{where}: {problem}".removeprefix(": "))
        inside = f"{where}.{key}".removeprefix(".")
        if key in values:
            raise InputError(f"{inside} is given twice")
        values[key] = from_toml(kinds[key], value, inside, folder)
    return values


def _keys_of(kind: Any) -> dict[str, Any]:
    """Return the type of each key that a table of this kind takes."""
    if is_dataclass(kind):
        hints = get_type_hints(kind, include_extras=True)
        return {field.name: hints[field.name] for field in fields(kind) if field.init}
    inner = get_args(kind)
    return inner[1] if get_origin(kind) is Annotated else _keys_of(inner[0]) if inner else {}
