"""A scene from the tables of a TOML file, whose keys are the fields of the classes in `heatlens.physics.scene`."""

import tomllib
from dataclasses import MISSING, asdict, fields, is_dataclass
from types import UnionType
from typing import Any, Literal, get_args, get_origin, get_type_hints

from heatlens.errors import InputError, unknown
from heatlens.physics.materials import Material, material
from heatlens.physics.scene import Scene
from heatlens.physics.shapes import Shape

FORMAT_VERSION = 1
_SHAPE_KEYS = (*(field.name for field in fields(Shape)), "diameter_mm")
_FORM_ALIASES = {"circle": "ellipse", "square": "rectangle"}
_EXPECTED = {float: "a number", int: "a whole number", str: "text in quotes"}


def parse_scene(text: str) -> Scene:
    """Return the scene that TOML text describes, refusing any key that it does not know."""
    try:
        tables = _keys(tomllib.loads(text), "the scene")
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"not valid TOML: {error}") from error
    version = _value(int, tables.pop("format_version", FORMAT_VERSION), "format_version")
    if version > FORMAT_VERSION:
        raise InputError(f"this scene is for a newer Heatlens (format {version}); upgrade to open it")
    return _build(Scene, tables, "the scene")


def _build(kind: type, table: Any, where: str) -> Any:
    """Make a dataclass from a table. The keys of its `shape`, if it has one, stand among its own."""
    hints, given = get_type_hints(kind), _keys(table, where)
    has_shape = "shape" in hints
    known = [*(name for name in hints if name != "shape"), *(_SHAPE_KEYS if has_shape or kind is Shape else ())]
    for key in given:
        if key not in known:
            raise InputError(f"{where}: {unknown('key', key, dict.fromkeys(known))}")
    if kind is Shape:
        given = _plain_shape(given, where)
    values = {key: _value(hints[key], given[key], _inside(where, key)) for key in hints if key in given}
    if has_shape:
        values["shape"] = _build(Shape, {key: given[key] for key in _SHAPE_KEYS if key in given}, where)
    if missing := [field.name for field in fields(kind) if field.default is MISSING and field.name not in values]:
        raise InputError(f"{where} needs {' and '.join(missing)}".replace("length_mm", "diameter_mm or length_mm"))
    try:
        return kind(**values)
    except InputError as error:
        raise InputError(f"{where}: {error}") from error


def _keys(table: Any, where: str) -> dict[str, Any]:
    """Return a table with its keys in lower case and with underscores."""
    if not isinstance(table, dict):
        raise InputError(f"{where} must be a table of keys and values")
    given = {key.lower().replace("-", "_"): value for key, value in table.items()}
    if len(given) < len(table):
        raise InputError(f"{where} gives one key in two spellings")
    return given


def _inside(where: str, key: str) -> str:
    return key if where == "the scene" else f"{where}.{key}"


def _plain_shape(given: dict[str, Any], where: str) -> dict[str, Any]:
    """Turn a circle, a square or a diameter into the fields of `Shape`."""
    form = _value(str, given.get("form", "ellipse"), f"{where}.form").strip().lower()
    if "width_mm" in given and form in _FORM_ALIASES:
        raise InputError(f"{where}: a {form} takes no width_mm; make it form = {_FORM_ALIASES[form]!r}")
    plain = given | {"form": _FORM_ALIASES.get(form, form)}
    if "diameter_mm" in plain:
        if plain.keys() & {"length_mm", "width_mm"} or plain["form"] == "rectangle":
            raise InputError(f"{where}: diameter_mm is for a circle or a blob, in place of length_mm and width_mm")
        plain["length_mm"] = plain.pop("diameter_mm")
    return plain


def _value(hint: Any, value: Any, where: str) -> Any:
    if isinstance(hint, UnionType):
        hint = get_args(hint)[0]  # TOML has no None
    if hint is Material:
        return _material(value, where)
    if isinstance(hint, type) and is_dataclass(hint):
        return _build(hint, value, where)
    if get_origin(hint) is tuple:
        return _items(get_args(hint), value, where)
    if get_origin(hint) is Literal:
        return "-".join(_value(str, value, where).lower().replace("_", " ").split())
    if isinstance(value, bool) or not isinstance(value, (int, float) if hint is float else hint):
        raise InputError(f"{where} must be {_EXPECTED[hint]}, not {value!r}")
    return hint(value)


def _items(hints: tuple[Any, ...], value: Any, where: str) -> tuple[Any, ...]:
    if hints[-1] is not Ellipsis and not (isinstance(value, list) and len(value) == len(hints)):
        raise InputError(f"{where} must be a list of {len(hints)} numbers, as in [1.5, 2]")
    items = value if isinstance(value, list) else [value]
    return tuple(_value(hints[0], item, f"{where}[{number}]") for number, item in enumerate(items, 1))


def _material(value: Any, where: str) -> Material:
    """A name; or a table, which changes the material that it is `like` or states a new one."""
    if not isinstance(value, dict):
        return material(_value(str, value, where))
    value = _keys(value, where)
    own = {key: each for key, each in value.items() if key != "like"}
    base: dict[str, Any] = {"name": "custom", "spread": 0.0, "in_plane": [own.get("diffusivity")] * 2}
    if "like" in value:
        like = material(_value(str, value["like"], f"{where}.like"))
        isotropic = like.in_plane == (like.diffusivity,) * 2
        base = asdict(like) | {
            "in_plane": [own.get("diffusivity", each) if isotropic else each for each in like.in_plane]
        }
    elif "diffusivity" not in own:
        raise InputError(f"{where} needs like, or diffusivity and heat_capacity")
    return _build(Material, own | {key: each for key, each in base.items() if key not in own}, where)
