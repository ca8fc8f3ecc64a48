"""The ``heatlens`` command. Each module named in `COMMANDS` adds its own commands, and imports little until it runs."""

import argparse
import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from heatlens.cli.bars import Bars
from heatlens.errors import InputError, one_line
from heatlens.progress import watching
from heatlens.text import listed
from heatlens.version import __version__

COMMANDS = ("demo", "inspect", "view", "batch", "stitch", "pod", "learning", "methods", "plan", "simulate", "files")
EXIT_BAD_INPUT = 2
EXIT_INTERRUPTED = 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see '{self.prog} --help')")


def make_parser() -> argparse.ArgumentParser:
    """Return the parser of every command."""
    parser = _Parser(prog="heatlens", description="Find, size and class flaws in active infrared thermography.")
    parser.add_argument("--version", action="version", version=f"heatlens {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        import_module(f"heatlens.cli.{name}").add_commands(commands)
    return parser


def _parsed(words: Sequence[str]) -> argparse.Namespace:
    parser = make_parser()
    arguments, extra = parser.parse_known_args(words)
    if extra and all(map(os.path.isfile, extra)):  # as a shell makes of *.csv
        raise InputError(f"too many files: {listed(extra, 1)}; give the folder that holds them")
    if extra:
        raise InputError(f"unrecognized arguments: {listed(extra, 4, ' ')} (see 'heatlens {words[0]} --help')")
    return arguments


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a Windows pipe cannot carry every character of a file name
    if argv is None:
        atexit.register(gc.freeze)  # the system frees the libraries' objects far sooner than the collector would
    try:
        arguments = _parsed((sys.argv[1:] if argv is None else argv) or ["--help"])
        with Bars() as bars, watching(bars):
            return int(arguments.run(arguments) or 0)
    except BrokenPipeError:  # whoever was reading the output has seen enough
        sys.stdout = io.StringIO()
        return EXIT_INTERRUPTED
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except (InputError, OSError) as error:
        print("heatlens:", one_line(error), file=sys.stderr)
        return EXIT_BAD_INPUT
