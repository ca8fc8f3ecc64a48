"""``heatlens inspect``."""

import argparse
from typing import Any

from heatlens.cli.options import OUT_FOLDER, RECORDING, VERDICT_STATUS, add_inspection_options, inspection_options
from heatlens.cli.printing import print_result


def add_commands(commands: Any) -> None:
    """Add the command."""
    parser = commands.add_parser(
        "inspect",
        help="find the flaws in a recording and write a report",
        description="Find the flaws in a recording, with the class, size and depth of each.",
        epilog=VERDICT_STATUS,
    )
    parser.add_argument("recording", **RECORDING)
    parser.add_argument("--out", **OUT_FOLDER)
    add_inspection_options(parser)
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> int:
    from heatlens.inspection import inspect
    from heatlens.output import require_replaceable
    from heatlens.report.result import EXIT_STATUS

    require_replaceable(arguments.out)
    result = inspect(arguments.recording, **inspection_options(arguments))
    result.save(arguments.out)
    print_result(result, result.recording["name"])
    print(f"\nReport: {arguments.out / 'report.html'}")
    return EXIT_STATUS[result.verdict]
