"""The procedure itself, and its file."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import permutations
from pathlib import Path
from typing import Annotated, Any

from heatlens import toml
from heatlens.errors import InputError, located, unknown
from heatlens.output import atomic_file
from heatlens.procedure.limits import Limit
from heatlens.procedure.places import Datum, KnownDefect, Zone
from heatlens.text import spelling

FORMAT_VERSION = 1
READING_KEYS: dict[str, Any] = {
    **dict.fromkeys(("fps", "emissivity", "reflected_c"), float),
    "ignore_stamps": bool,
    "time_axis": int,
    "dataset": str,
    "colour_map": str,
    "decimal": str,
}
SETUP_KEYS: dict[str, Any] = {
    **dict.fromkeys(("pixel_mm", "diffusivity", "thickness_mm", "lock_in_hz"), float),
    "material": str,
    "roi": tuple[int, int, int, int] | Path,
    "reference": Path,
    "model": Path,
    **READING_KEYS,
}
"""The keywords of `heatlens.inspect` that a procedure can fix, with their types."""

Options = Annotated[Mapping[str, Any], SETUP_KEYS]


@dataclass(frozen=True)
class ReferencePlate:
    """A recording of a plate whose `defects` must all be found before any part is judged.

    It is inspected with the procedure's set-up, less its region and its good part, and with `setup` over that.
    Its defects are placed by its own `datum`, or else by the procedure's.
    """

    recording: Path
    defects: tuple[KnownDefect, ...]
    setup: Options = field(default_factory=dict)
    datum: Datum | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "recording", Path(self.recording).resolve())
        object.__setattr__(self, "setup", _checked(self.setup))
        if not self.defects:
            raise InputError("a reference plate needs at least one defect")


@dataclass(frozen=True)
class Procedure:
    """How parts of one kind are inspected and judged.

    Attributes
    ----------
    name, part, operator, equipment
        For the report. The last three can be replaced for one inspection.
    setup
        Keywords of `heatlens.inspect`, such as ``pixel_mm``, ``roi`` and ``model``.
    datum, zones, limits, reference_plate
        See the class of each.

    Examples
    --------
    >>> procedure = Procedure(setup={"pixel_mm": 0.5}, limits=(Limit(max_diameter_mm=6),))
    >>> procedure.options(material="cfrp")
    {'pixel_mm': 0.5, 'material': 'cfrp'}
    """

    name: str | None = None
    part: str | None = None
    operator: str | None = None
    equipment: str | None = None
    setup: Options = field(default_factory=dict)
    datum: Datum | None = None
    zones: tuple[Zone, ...] = ()
    limits: tuple[Limit, ...] = ()
    reference_plate: ReferencePlate | None = None
    _file_sha256: str | None = field(default=None, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "setup", _checked(self.setup))
        if len({spelling(zone.name) for zone in self.zones}) < len(self.zones):
            raise InputError("two zones have the same name")
        for limit in self.limits:
            for name in filter(None, (limit.zone, *limit.outside)):
                self.zone(name)
        for (first, wider), (second, narrower) in permutations(enumerate(self.limits, 1), 2):
            if bound := wider.overrules(narrower):
                raise InputError(
                    f"{bound} of limit {second} would have no effect, because limit {first} is stricter and covers "
                    f"the same indications; narrow limit {first} with outside = [...] or classes = [...]"
                )

    @property
    def sha256(self) -> str:
        """The hash of the file that it was read from or last saved to, or else of its text."""
        return self._file_sha256 or hashlib.sha256(self._text(None)).hexdigest()

    @property
    def axes(self) -> Datum:
        """Its datum, or with none the frame's own axes."""
        return self.datum or Datum()

    def zone(self, name: str) -> Zone:
        """Return the zone of this name, in any letter case."""
        for zone in self.zones:
            if spelling(zone.name) == spelling(name):
                return zone
        if not self.zones:
            raise InputError(f"a limit names the zone {name!r}, but there are no [[zones]]")
        raise unknown("zone", name, (zone.name for zone in self.zones))

    def options(self, **given: Any) -> dict[str, Any]:
        """Return its set-up with the `given` keywords that are not None. They may add to it, but not contradict it."""
        given = {key: value for key, value in given.items() if value is not None}
        for key, fixed in self.setup.items():
            if key in given and not _same(fixed, given[key]):
                raise InputError(f"the procedure sets {key} to {fixed}; leave it out here, or change the procedure")
        options = dict(self.setup) | given
        measures = self.limits or self.zones or self.datum or self.reference_plate or "max_diameter_mm" in given
        if measures and "pixel_mm" not in options:
            raise InputError("limits and places in millimetres need the pixel size; give --pixel-mm")
        return options

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as TOML, with paths relative to the file. Comments in an earlier file are not kept."""
        content = self._text(Path(path).resolve().parent)
        with atomic_file(path) as draft:
            draft.write_bytes(content)
        self._stored_as(content)

    def _text(self, folder: Path | None) -> bytes:
        import tomli_w

        return tomli_w.dumps({"format_version": FORMAT_VERSION} | toml.to_toml(self, folder)).encode()

    def _stored_as(self, content: bytes) -> None:
        object.__setattr__(self, "_file_sha256", hashlib.sha256(content).hexdigest())


ProcedureLike = Procedure | str | os.PathLike[str]


def load_procedure(path: str | os.PathLike[str]) -> Procedure:
    """Read a procedure from a TOML file. A key that is not known is refused, with the nearest that is."""
    file = Path(path)
    content = toml.read_bytes(file, "a procedure")
    with located(file.name):
        tables = toml.tables_in(content, FORMAT_VERSION)
        procedure: Procedure = toml.Reader(file.resolve().parent).value(Procedure, tables)
    procedure._stored_as(content)
    return procedure


def as_procedure(procedure: ProcedureLike | None) -> Procedure:
    """Return a procedure from itself or its path; with none, an empty one."""
    if procedure is None:
        return Procedure()
    return procedure if isinstance(procedure, Procedure) else load_procedure(procedure)


def typed_option(key: str, value: Any, folder: Path = Path()) -> Any:
    """Return the value of a set-up key in its plain form: a file's name as a whole path, and a rectangle as a tuple."""
    if key == "roi" and isinstance(value, list | str):
        words = value.replace(",", " ").replace(";", " ").split() if isinstance(value, str) else list(map(str, value))
        if all(word.isdecimal() for word in words):
            return tuple(map(int, words))
    if key in ("roi", "reference", "model") and isinstance(value, str | os.PathLike):
        return (folder / value).resolve()
    return value


def _checked(setup: Mapping[str, Any]) -> dict[str, Any]:
    for key in setup.keys() - SETUP_KEYS.keys():
        raise unknown("set-up key", key, SETUP_KEYS)
    return {key: typed_option(key, value) for key, value in setup.items() if value is not None}


def _same(fixed: Any, given: Any) -> bool:
    if isinstance(fixed, Path | tuple):
        given = typed_option("roi", given)
    if isinstance(fixed, str) and isinstance(given, str):
        return fixed.casefold() == given.casefold()
    return isinstance(given, int | float | tuple | Path) and fixed == given
