"""``heatlens view``."""

import argparse
import gc
import os
import sys
from importlib.util import find_spec
from typing import Any

from heatlens.cli.options import RECORDING, add_inspection_options, inspection_options
from heatlens.errors import InputError

_QT_BINDINGS = ("PySide6", "PyQt6", "PyQt5")


def add_commands(commands: Any) -> None:
    """Add the command."""
    parser = commands.add_parser(
        "view",
        help="look at a recording, review its indications, and teach by painting",
        description="Open napari with Heatlens docked. The options fill in its set-up form.",
    )
    parser.add_argument("recording", nargs="?", **RECORDING)
    add_inspection_options(parser)
    parser.set_defaults(run=_view)


def _view(arguments: argparse.Namespace) -> None:
    if not (find_spec("napari") and any(map(find_spec, _QT_BINDINGS))):
        raise InputError('the viewer needs napari and Qt; run: pip install "heatlens[viewer]"')
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise InputError("there is no display to open a window on; 'heatlens inspect' needs none")
    import napari

    from heatlens.viewer.window import open_window

    open_window(arguments.recording, **inspection_options(arguments))
    gc.freeze()  # napari collects garbage whenever a layer goes, and need not search all the imports each time
    napari.run()
