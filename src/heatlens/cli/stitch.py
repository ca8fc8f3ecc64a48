"""``heatlens stitch``."""

import argparse
from pathlib import Path
from typing import Any

from heatlens.cli.options import OUT_FOLDER, VERDICT_STATUS
from heatlens.cli.printing import print_result
from heatlens.errors import InputError


def add_commands(commands: Any) -> None:
    """Add the command."""
    parser = commands.add_parser(
        "stitch",
        help="join overlapping inspections of a large part",
        description="Join overlapping inspections into one map and one list, in which each flaw stands once.",
        epilog=VERDICT_STATUS,
    )
    parser.add_argument(
        "results", nargs="+", type=Path, metavar="RESULT", help="folders from 'inspect', or one from 'batch'"
    )
    parser.add_argument("--out", **OUT_FOLDER)
    placing = parser.add_mutually_exclusive_group()
    placing.add_argument(
        "--offset",
        nargs=2,
        type=float,
        action="append",
        metavar=("X", "Y"),
        help="where a result's top left pixel lies; once for each, in order (default: found by matching)",
    )
    placing.add_argument(
        "--offsets", type=Path, metavar="TABLE", help="with columns result, and x_mm, y_mm or x_px, y_px"
    )
    parser.add_argument("--unit", choices=("px", "mm"), default="px", help="of the offsets (default: px)")
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> int:
    from heatlens.output import require_replaceable
    from heatlens.report.result import EXIT_STATUS
    from heatlens.stitching import stitch
    from heatlens.stitching.tiles import results_in

    out = arguments.out.resolve()
    results = [each for path in arguments.results for each in results_in(path)]
    if any(path.resolve().is_relative_to(out) or out.is_relative_to(path.resolve()) for path in results):
        raise InputError(f"{arguments.out} overlaps a result that is being stitched; choose another folder")
    require_replaceable(arguments.out)
    whole = stitch(results, arguments.offsets or arguments.offset, unit=arguments.unit)
    whole.save(arguments.out)
    shared = sum(len(each["seen_in"]) > 1 for each in whole.layout["indications"])
    print_result(whole, f"Joined {len(results)} results by {whole.layout['placed_by']}")
    print(f"\nSeen in several views, and counted once: {shared}.")
    print(f"\nReport: {arguments.out / 'report.html'}")
    return EXIT_STATUS[whole.verdict]
