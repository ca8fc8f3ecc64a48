"""The ``heatlens`` command. Each module named in `COMMANDS` adds its own commands, and imports little until it runs."""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from heatlens.cli.bars import Bars
from heatlens.errors import InputError
from heatlens.progress import watching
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


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a Windows pipe cannot carry every character of a file name
    try:
        arguments = make_parser().parse_args((sys.argv[1:] if argv is None else argv) or ["--help"])
        with Bars() as bars, watching(bars):
            return int(arguments.run(arguments) or 0)
    except InputError as error:
        message = str(error)
    except BrokenPipeError:  # whoever was reading the output has seen enough
        sys.stdout = io.StringIO()
        return EXIT_INTERRUPTED
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    print("heatlens:", " ".join(message.split()), file=sys.stderr)
    return EXIT_BAD_INPUT
