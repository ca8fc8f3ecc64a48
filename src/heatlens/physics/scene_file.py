"""A scene from the tables of a TOML file, whose keys are the fields of the classes in `heatlens.physics.scene`."""

from dataclasses import asdict
from typing import Any

from heatlens import toml
from heatlens.errors import InputError, located
from heatlens.physics.materials import Material, material
from heatlens.physics.scene import Flaw, Mark, Scene, Section
from heatlens.physics.shapes import Shape

FORMAT_VERSION = 1
_SHAPE_KEYS = toml.keys_of(Shape) | {"diameter_mm": float}
_FORM_ALIASES = {"circle": "ellipse", "square": "rectangle"}


def parse_scene(content: bytes | str) -> Scene:
    """Return the scene that the content of a TOML file describes, refusing any key that it does not know."""
    reader = toml.Reader(special={Material: _material} | dict.fromkeys((Shape, Section, Flaw, Mark), _shaped))
    return reader.value(Scene, toml.tables_in(content, FORMAT_VERSION))


def _shaped(reader: toml.Reader, kind: Any, table: Any, where: str) -> Any:
    """A shape, or something whose shape has its keys among its own."""
    own_keys = {key: hint for key, hint in toml.keys_of(kind).items() if key != "shape"}
    values = reader.entries(own_keys | _SHAPE_KEYS, table, where)
    with located(where):
        plain = _plain_shape({key: values.pop(key) for key in _SHAPE_KEYS if key in values})
    shape = toml.instance(Shape, plain, where)
    return shape if kind is Shape else toml.instance(kind, values | {"shape": shape}, where)


def _plain_shape(given: dict[str, Any]) -> dict[str, Any]:
    """Turn a circle, a square or a diameter into the fields of `Shape`."""
    form = given.get("form", "ellipse")
    if "width_mm" in given and form in _FORM_ALIASES:
        raise InputError(f"a {form} takes no width_mm; make it form = {_FORM_ALIASES[form]!r}")
    plain = given | {"form": _FORM_ALIASES.get(form, form)}
    if "diameter_mm" in plain:
        if plain.keys() & {"length_mm", "width_mm"} or plain["form"] == "rectangle":
            raise InputError("diameter_mm is for a circle or a blob, in place of length_mm and width_mm")
        plain["length_mm"] = plain.pop("diameter_mm")
    if "length_mm" not in plain:
        raise InputError("needs diameter_mm or length_mm")
    return plain


def _material(reader: toml.Reader, kind: Any, value: Any, where: str) -> Material:
    """A name; or a table, which changes the material that it is `like` or states a new one."""
    if not isinstance(value, dict):
        return material(reader.value(str, value, where))
    own = reader.entries(toml.keys_of(kind) | {"like": str}, value, where)
    base: dict[str, Any] = {"name": "custom", "spread": 0.0}
    if "like" in own:
        base = asdict(material(own.pop("like")))
    elif "diffusivity" not in own:
        raise InputError(f"{where} needs like, or diffusivity and heat_capacity")
    if "in_plane" not in base or base["in_plane"] == (base["diffusivity"],) * 2:  # the same in every direction
        base["in_plane"] = ((base | own)["diffusivity"],) * 2
    return toml.instance(kind, base | own, where)
