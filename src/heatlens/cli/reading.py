"""The options that every command which opens a recording shares."""

import argparse
from typing import Any

_OPTIONS: dict[str, dict[str, Any]] = {
    "fps": {"type": float, "metavar": "HZ", "help": "frame rate, for a file with no time stamps"},
    "ignore_stamps": {
        "action": "store_true",
        "default": None,
        "help": "use --fps even though the file has time stamps",
    },
    "time_axis": {"type": int, "metavar": "N", "help": "which axis of an array is time: 0, 1 or 2 (default: found)"},
    "dataset": {"metavar": "NAME", "help": "which array to read, in a file that holds several"},
    "emissivity": {"type": float, "metavar": "E", "help": "replace the emissivity in a radiometric FLIR file"},
    "reflected_c": {"type": float, "metavar": "DEG_C", "help": "replace its reflected temperature"},
    "colour_map": {"metavar": "NAME", "help": "turn false-colour frames back into values: jet, inferno, ..."},
}


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    """Add an option for each keyword of `heatlens.open`."""
    group = parser.add_argument_group("reading the recording")
    for name, settings in _OPTIONS.items():
        group.add_argument("--" + name.replace("_", "-"), **settings)


def reading_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the keywords for `heatlens.open` that the user gave."""
    return {name: getattr(arguments, name) for name in _OPTIONS if getattr(arguments, name) is not None}
