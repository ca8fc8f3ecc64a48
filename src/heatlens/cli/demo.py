"""``heatlens demo``."""

import argparse
from pathlib import Path
from typing import Any

from heatlens.cli.options import as_typed


def add_commands(commands: Any) -> None:
    """Add the command."""
    parser = commands.add_parser(
        "demo",
        help="inspect a simulated plate, and compare the result with the truth",
        description="Simulate a plate with known flaws, inspect it, and show what was found beside what is there.",
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("heatlens-demo"),
        metavar="DIR",
        help="the folder to write (default: %(default)s)",
    )
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    from heatlens.demo import HEADER, RECORDING, demo, summarise
    from heatlens.output import require_replaceable
    from heatlens.report.page import NOT_KNOWN

    require_replaceable(arguments.out)
    print("Simulating a flash test of a glass-fibre plate, then inspecting it. Lengths are in mm.\n", flush=True)
    shown = demo()
    shown.save(arguments.out)
    for row in (HEADER, *(pair.cells() for pair in shown.pairs)):
        print("{:<14}{:<12}{:>3}{:>16}{:>7}{:>13}{:>7}".format(*row).replace(NOT_KNOWN, "-"))
    print(f"\n{summarise(shown.pairs)}\n\nReport: {arguments.out / 'report.html'}")
    print(f'Try it yourself: heatlens inspect "{arguments.out / RECORDING}" --out result {as_typed(shown.settings)}')
