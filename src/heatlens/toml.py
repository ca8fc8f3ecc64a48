"""Frozen dataclasses from the tables of a TOML file, and back."""

import math
import os
import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import MISSING, dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints

from heatlens.errors import InputError, located, require_version, unknown
from heatlens.text import decode, spelling

MAX_BYTES = 1 << 20
_WANTED = {float: "a number", int: "a whole number", str: "text in quotes", bool: "true or false"}


def read_bytes(file: Path, what: str) -> bytes:
    """Return the content of a file that should hold `what`, such as "a scene"."""
    if not file.is_file():
        raise InputError(f"{file} {'is not a file' if file.exists() else 'does not exist'}; give {what} as a TOML file")
    if file.stat().st_size > MAX_BYTES:
        raise InputError(f"{file.name} is too large to be {what}; give a TOML file")
    return file.read_bytes()


def tables_in(content: bytes | str, newest: int) -> dict[str, Any]:
    """Return the tables of a TOML file without its ``format_version``, which may be at most `newest`."""
    text = content if isinstance(content, str) else decode(content, utf8_first=True)
    try:
        tables = tomllib.loads(text.replace("\N{NO-BREAK SPACE}", " "))
    except tomllib.TOMLDecodeError as error:
        hint = "text needs straight quotes, a path with \\ needs 'single' ones, and numbers a decimal point"
        raise InputError(f"not valid TOML: {error}; {hint}") from error
    for key in [key for key in tables if spelling(key) == "format_version"]:
        require_version("it", Reader().value(int, tables.pop(key), key), newest)
    if not tables:
        raise InputError("it is empty, or is not text")
    return tables


@dataclass(frozen=True)
class Reader:
    """Gives TOML's values their types. In each method, `where` is what messages call the value.

    Attributes
    ----------
    folder
        Where paths start.
    special
        For a type that is not written field by field, ``read(reader, type, value, where)``.
    """

    folder: Path = Path()
    special: Mapping[Any, Callable[["Reader", Any, Any, str], Any]] = field(default_factory=dict)

    def value(self, kind: Any, value: Any, where: str = "") -> Any:
        """Return `value` as the type `kind`. A mapping's type is ``Annotated[Mapping, {key: type}]``."""
        origin, inner = get_origin(kind), get_args(kind)
        if is_dataclass(kind):
            if kind in self.special:
                return self.special[kind](self, kind, value, where)
            return instance(kind, self.entries(keys_of(kind), value, where), where)
        if origin is Annotated:
            return self.entries(inner[1], value, where)
        if origin is Literal:
            return spelling(self.value(str, value, where)).replace("_", "-")
        if origin is tuple:
            items = value if isinstance(value, list) else [value]
            if inner[-1] is not Ellipsis and len(items) != len(inner):
                raise InputError(f"{where} must be {len(inner)} numbers in square brackets, not {value!r}")
            return tuple(self.value(inner[0], item, f"{where}[{index}]") for index, item in enumerate(items, 1))
        if inner:  # a union: of a type and None, or of a list and a path
            return self.value(Path if Path in inner and isinstance(value, str) else inner[0], value, where)
        if kind is Path:
            return self.folder / self.value(str, value, where).replace("\\", "/")
        if type(value) is int and kind in (float, str):
            return kind(value)
        if type(value) is not kind or (kind is float and not math.isfinite(value)):
            raise InputError(f"{where} must be {_WANTED[kind]}, not {value!r}")
        return value.strip() if kind is str else value

    def entries(self, kinds: Mapping[str, Any], table: Any, where: str) -> dict[str, Any]:
        """Return a table whose keys, however they are spelt, are those of `kinds`, with each value in its type."""
        if not isinstance(table, dict):
            raise InputError(f"{where} must be one table of keys, under the line [{where}]")
        values = {}
        for written, value in table.items():
            key = spelling(written)
            if key not in kinds:
                homes = " or ".join(f"[{name}]" for name, kind in kinds.items() if key in keys_of(kind))
                with located(where):
                    raise (InputError(f"{key} belongs under {homes}") if homes else unknown("key", key, kinds))
            inside = f"{where}.{key}".removeprefix(".")
            if key in values:
                raise InputError(f"{inside} is given twice")
            values[key] = self.value(kinds[key], value, inside)
        return values


def instance(kind: Any, values: Mapping[str, Any], where: str) -> Any:
    """Return a dataclass made of `values`, or say which it lacks or refuses."""
    needed = (field.name for field in fields(kind) if field.default is field.default_factory is MISSING)
    with located(where):
        if missing := [name for name in needed if name not in values]:
            raise InputError(f"needs {' and '.join(missing)}")
        return kind(**values)


def keys_of(kind: Any) -> dict[str, Any]:
    """Return the type of each key that a table of this kind takes."""
    if is_dataclass(kind):
        hints = get_type_hints(kind, include_extras=True)
        return {field.name: hints[field.name] for field in fields(kind) if field.init}
    inner = get_args(kind)
    return inner[1] if get_origin(kind) is Annotated else keys_of(inner[0]) if inner else {}


def to_toml(value: Any, folder: Path | None) -> Any:
    """Undo `Reader.value`, leaving out what is at its default."""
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
        raise InputError(f"a TOML file cannot hold a {type(value).__name__}; save it as a file, and give its path")
    return value
