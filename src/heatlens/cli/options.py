"""The options that several commands share, so that each has one name and one meaning.

A table of options gives the settings of each under its keyword in Python.
"""

import argparse
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from heatlens.text import flag

Options = Mapping[str, Mapping[str, Any]]

RECORDING: dict[str, Any] = {
    "type": Path,
    "metavar": "RECORDING",
    "help": "a camera's file, an array, a video, or a folder or zip of frames",
}
OUT_FOLDER: dict[str, Any] = {
    "type": Path,
    "required": True,
    "metavar": "DIR",
    "help": "the folder to write; an earlier result there is replaced, unless it was edited",
}
WORKERS: dict[str, Any] = {"type": int, "metavar": "N", "help": "processes on this machine (default: one a core)"}
SEED: dict[str, Any] = {"type": int, "metavar": "N", "help": "the same seed gives the same result"}
VERDICT_STATUS = "Exit status: 0 done or accepted, 2 bad input, 3 rejected, 4 inconclusive."

INSPECTION: Options = {
    "pixel_mm": {"type": float, "metavar": "MM", "help": "width of one pixel on the part"},
    "material": {"metavar": "NAME", "help": "cfrp, gfrp, stainless-steel, aluminium, ..."},
    "diffusivity": {"type": float, "metavar": "MM2_PER_S", "help": "through the thickness; replaces the material's"},
    "thickness_mm": {"type": float, "metavar": "MM", "help": "thickness of the part"},
    "roi": {"metavar": "X,Y,W,H|MASK", "help": "inspect only this rectangle of pixels, or where an image is white"},
    "reference": {"metavar": "RECORDING", "help": "a good part; report only the differences from it"},
    "lock_in_hz": {"type": float, "metavar": "HZ", "help": "frequency of periodic heating (default: found)"},
    "max_diameter_mm": {"type": float, "metavar": "MM", "help": "reject the part for a wider subsurface indication"},
    "model": {"metavar": "MODEL", "help": "a model that 'heatlens train' made from recordings"},
    "procedure": {"metavar": "FILE.toml", "help": "the set-up, acceptance limits, zones and datum"},
    "part": {"metavar": "NAME", "help": "for the report: the part's name or number"},
    "serial": {"metavar": "NUMBER", "help": "its serial number"},
    "operator": {"metavar": "NAME", "help": "who made the test"},
    "equipment": {"metavar": "TEXT", "help": "the camera and lamps"},
}
READING: Options = {
    "fps": {"type": float, "metavar": "HZ", "help": "frame rate, for a file with no time stamps"},
    "ignore_stamps": {
        "action": "store_true",
        "default": None,
        "help": "use --fps even though the file has time stamps",
    },
    "time_axis": {"type": int, "metavar": "N", "help": "which axis of an array is time: 0, 1 or 2 (default: found)"},
    "dataset": {"metavar": "NAME", "help": "which array of a file to read, or a pattern for a folder's frames"},
    "emissivity": {"type": float, "metavar": "E", "help": "replace the emissivity in a radiometric FLIR file"},
    "reflected_c": {"type": float, "metavar": "DEG_C", "help": "replace its reflected temperature"},
    "colour_map": {"metavar": "NAME", "help": "turn false-colour frames back into values: jet, inferno, ..."},
    "decimal": {"choices": ("comma", "point"), "help": "the decimal mark of text frames, where they cannot show it"},
}


def add_options(parser: Any, table: Options, names: Iterable[str] | None = None) -> None:
    """Add a table's options, or those named, to a parser or a group."""
    for name in table if names is None else names:
        parser.add_argument(flag(name), **table[name])


def given(arguments: argparse.Namespace, names: Iterable[str]) -> dict[str, Any]:
    """Return those of the named options that the user gave, as keywords."""
    return {name: value for name in names if (value := getattr(arguments, name, None)) is not None}


def as_typed(keywords: Mapping[str, Any]) -> str:
    """Return keywords as the options that a user would type."""
    return " ".join(f"{flag(name)} {value:{'' if isinstance(value, str) else 'g'}}" for name, value in keywords.items())


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    """Add an option for each keyword of `heatlens.open`."""
    add_options(parser.add_argument_group("reading the recording"), READING)


def add_inspection_options(parser: argparse.ArgumentParser, names: Iterable[str] | None = None) -> None:
    """Add an option for each keyword of `heatlens.inspect`, or for those named and those of reading."""
    add_options(parser.add_argument_group("the part and the test"), INSPECTION, names)
    add_reading_options(parser)


def inspection_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the keywords for `heatlens.inspect` that the user gave."""
    return given(arguments, (*INSPECTION, *READING))
