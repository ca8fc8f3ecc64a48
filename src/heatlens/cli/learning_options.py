"""The options of train, compare, cluster and predict, and the keywords of Python that they stand for."""

import argparse
from pathlib import Path
from typing import Any

from heatlens.cli.options import READING, Options, add_inspection_options, add_options, given
from heatlens.errors import InputError


def _repeated(metavar: str, text: str) -> dict[str, Any]:
    return {"action": "append", "metavar": metavar, "help": text}


OPTIONS: Options = {
    "set": _repeated("KEY=VALUE", "a setting of the method; VALUE,VALUE searches among them"),
    "group": {"metavar": "COLUMN", "help": "hold out a batch or part whole; for images, 'folder' or 'prefix'"},
    "folds": {"type": int, "metavar": "N", "help": "the number of held-out parts (default: 5)"},
    "test": {"type": Path, "metavar": "DATA", "help": "also score the finished model on this data"},
    "cost": _repeated("TRUE:CALLED=COST", "the cost of one kind of error; the others cost 1"),
    "false_alarm_rate": {"type": float, "metavar": "SHARE", "help": "of sound samples, such as 0.01"},
    "sound": {"metavar": "CLASS", "help": "the class that has no fault"},
    "target": _repeated("COLUMN", "the column to predict, or several numbers; for recordings, what to measure"),
    "task": {"choices": ("classify", "regress"), "help": "default: follows from the target"},
    "ignore": _repeated("COLUMN", "leave this column out; repeat, or list several with commas"),
    "keep": _repeated("COLUMN", "use this column, though it looks like an identifier or the target"),
    "features": _repeated("NAME,NAME", "the descriptors; see 'heatlens methods' (default: chosen for you)"),
    "boxes": {"type": Path, "metavar": "PATH", "help": "learn to find what these VOC or COCO boxes mark"},
    "min_score": {"type": float, "metavar": "P", "help": "report all boxes down to this probability"},
    "labels": {"type": Path, "metavar": "FILE", "help": "of one recording: a label image, or known values"},
    "class": _repeated("CODE=NAME", "name a code of the label images"),
}
_GROUPS = {
    "scores and decisions": ("group", "folds", "test", "cost", "false_alarm_rate", "sound"),
    "tables": ("target", "task", "ignore", "keep"),
    "images": ("features", "boxes", "min_score"),
    "recordings": ("labels", "class"),
}
_SET_UP = ("pixel_mm", "material", "diffusivity", "thickness_mm", "roi", "reference", "lock_in_hz", "procedure")


def add_learning_options(parser: argparse.ArgumentParser, *names: str) -> None:
    """Add the named options, each under the kind of data that it is for, and then the set-up of recordings."""
    for title, members in _GROUPS.items():
        add_options(parser.add_argument_group(title), OPTIONS, (name for name in members if name in names))
    add_inspection_options(parser, _SET_UP)


def learning_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the keywords that the user gave."""
    from heatlens.learn.settings import parse_settings

    options = given(arguments, (*OPTIONS, "seed", *_SET_UP, *READING))
    if "set" in options:
        options["settings"] = parse_settings(options.pop("set"))
    if "cost" in options:
        options["costs"] = dict(map(_cost, options.pop("cost")))
    if "class" in options:
        options["class_names"] = dict(map(_named, options.pop("class")))
    return options


def _cost(text: str) -> tuple[tuple[str, str], float]:
    try:
        pair, cost = text.rsplit("=", 1)
        true, called = pair.split(":", 1)
        return (true.strip(), called.strip()), float(cost)
    except ValueError:
        raise InputError(f"a cost is written TRUE:CALLED=COST, as in crack:sound=20, not {text!r}") from None


def _named(text: str) -> tuple[int, str]:
    code, _, name = (part.strip() for part in text.partition("="))
    if not (code.isdecimal() and len(code) <= 3 and int(code) <= 255 and name):
        raise InputError(f"a class is named as CODE=NAME with a code up to 255, as in 3=crack, not {text!r}")
    return int(code), name
