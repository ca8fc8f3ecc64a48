"""What to do to each recording, and how to tell that it is done already."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from heatlens.errors import InputError, located, require_positive, unknown
from heatlens.output import sha256
from heatlens.procedure import Procedure, as_procedure
from heatlens.procedure.procedure import SETUP_KEYS, typed_option
from heatlens.stamps import stamp
from heatlens.toml import to_toml

IDENTITY = ("part", "serial", "operator", "equipment")
OPTIONS: dict[str, Any] = SETUP_KEYS | {"max_diameter_mm": float, "procedure": Path} | dict.fromkeys(IDENTITY, str)
_MEASURES = ("pixel_mm", "diffusivity", "thickness_mm", "lock_in_hz", "fps", "max_diameter_mm")
MOST_HASHED_BYTES = 64 << 20  # about a tenth of a second


@dataclass(frozen=True)
class Order:
    """A recording, with the keywords of `heatlens.inspect` for it.

    Attributes
    ----------
    path, label
        Its whole path, and what the summary calls it.
    repeat
        How many earlier rows of the manifest name the same file.
    """

    path: Path
    label: str
    options: Mapping[str, Any] = field(default_factory=dict)
    repeat: int = 0

    @property
    def source(self) -> str:
        """What tells it from every other order, in this run and the next."""
        return f"{self.path}|{self.repeat}" if self.repeat else str(self.path)

    @property
    def identity(self) -> dict[str, str]:
        return {key: str(self.options[key]) for key in IDENTITY if key in self.options}

    def terms(self) -> str:
        """Return a digest of all that its result depends on, but the recording itself."""
        procedure = self.options.get("procedure")
        given = {key: value for key, value in self.options.items() if key != "procedure"}
        terms = [_contents(given), procedure and procedure.sha256, list(map(_digest, files_used(self.options)))]
        return hashlib.sha256(json.dumps(terms, sort_keys=True).encode()).hexdigest()


def orders_in(manifest: Path, shared: Mapping[str, Any]) -> list[Order]:
    """Return an order for each row of a manifest, whose own cells replace the `shared` options."""
    from heatlens.procedure.manifest import Manifest

    orders, seen, load = [], Counter[Path](), cache(as_procedure)
    for row in Manifest.read(manifest).rows(OPTIONS):
        with located(row.place):
            own = {key: load(value) if key == "procedure" else value for key, value in row.options.items()}
            options = checked_options(dict(shared) | own)
            require_complete(options)
        recording = row.path.resolve()
        orders.append(Order(recording, row.name, options, seen[recording]))
        seen[recording] += 1
    return orders


def checked_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the keywords with whole paths and the procedure read. What would fail every part is refused here."""
    for key in options.keys() - OPTIONS.keys():
        raise unknown("option", key, OPTIONS)
    checked = {key: typed_option(key, value) for key, value in options.items() if value is not None}
    for key, value in checked.items():
        if not isinstance(value, str | int | float | tuple | os.PathLike | Procedure):
            raise InputError(f"a batch needs {key} as a file's path, not as a {type(value).__name__}")
    if not isinstance(checked.get("procedure"), Procedure | None):
        checked["procedure"] = as_procedure(checked["procedure"])
    setup = dict(as_procedure(checked.get("procedure")).setup) | checked
    require_positive(**{key: setup.get(key) for key in _MEASURES})
    if "material" in setup:
        from heatlens.physics.materials import material

        material(setup["material"])
    for path in files_used(checked):
        if not path.exists():
            raise InputError(f"{path} does not exist")
    return checked


def require_complete(options: Mapping[str, Any]) -> None:
    """Refuse keywords that contradict their procedure, or leave out what it needs."""
    as_procedure(options.get("procedure")).options(**options)


def files_used(options: Mapping[str, Any]) -> list[Path]:
    """Return the masks, models, good parts and reference plate that these keywords lead to."""
    procedure = as_procedure(options.get("procedure"))
    values = [value for _, value in sorted((dict(procedure.setup) | dict(options)).items())]
    if plate := procedure.reference_plate:
        values += [plate.recording, *plate.setup.values()]
    return [value for value in values if isinstance(value, Path)]


def _contents(options: Mapping[str, Any]) -> dict[str, Any]:
    """Files count by their content and not by their place, and 5 is the same as 5.0."""
    plain = {key: float(value) if OPTIONS[key] is float else value for key, value in options.items()}
    return to_toml({key: "file" if isinstance(value, Path) else value for key, value in plain.items()}, None)


def _digest(path: Path) -> str | None:
    mark = stamp(path)
    return mark and _whole_digest(path, mark)


@lru_cache(maxsize=64)
def _whole_digest(path: Path, mark: str) -> str:
    """A model or a mask that was saved again unchanged is the same one. A large recording goes by its stamp."""
    return sha256(path) if path.is_file() and path.stat().st_size <= MOST_HASHED_BYTES else mark
