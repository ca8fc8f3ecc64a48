"""What train, compare, cluster and predict add for recordings: their options, and the summary of a training."""

import argparse
from pathlib import Path
from typing import Any

from heatlens.cli.options import add_inspection_options, inspection_options
from heatlens.errors import InputError

_SET_UP = ("pixel_mm", "material", "diffusivity", "thickness_mm", "roi", "reference", "lock_in_hz", "procedure")


def add_recording_options(parser: argparse.ArgumentParser, *, labelled: bool) -> None:
    """Add the set-up of a recording, which a manifest's own cells replace, and where it is `labelled`, its labels."""
    if labelled:
        group = parser.add_argument_group("the labels of recordings")
        group.add_argument(
            "--labels", type=Path, metavar="FILE", help="of one recording: a label image, or known values"
        )
        group.add_argument(
            "--class",
            dest="classes",
            action="append",
            default=[],
            metavar="CODE=NAME",
            help="name a code of the labels",
        )
    add_inspection_options(parser, _SET_UP)


def recording_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the keywords that the user gave for recordings."""
    labels = {
        "labels": getattr(arguments, "labels", None),
        "class_names": dict(map(_named, getattr(arguments, "classes", ()))),
    }
    set_up = {key: value for key, value in inspection_options(arguments).items() if key != "model"}  # predict's own
    return set_up | {key: value for key, value in labels.items() if value}


def learned_from(model: Any) -> str:
    """Say what a model of recordings learned."""
    details = model.file.details
    if model.KIND == "unet":
        return f"Learned {', '.join(model.classes)} from {details['samples']} plate{'s' * (details['samples'] > 1)}"
    if model.KIND != "recording":
        return f"Learned {model.target} from {details['samples']} {'flaws' if model.KIND == 'depth' else 'pixels'}"
    return f"Learned {', '.join(model.classes)} from {details['defects']} defects and {details['samples']} pixels"


def _named(text: str) -> tuple[int, str]:
    code, _, name = (part.strip() for part in text.partition("="))
    if not (code.isdecimal() and len(code) <= 3 and int(code) <= 255 and name):
        raise InputError(f"a class is named as CODE=NAME with a code up to 255, as in 3=crack, not {text!r}")
    return int(code), name
