"""``heatlens batch``."""

import argparse
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from heatlens.cli.options import WORKERS, add_inspection_options, given, inspection_options
from heatlens.errors import InputError
from heatlens.text import counted

if TYPE_CHECKING:
    from heatlens.report.batch.parts import Part


def add_commands(commands: Any) -> None:
    """Add the command."""
    parser = commands.add_parser(
        "batch",
        help="inspect a folder or a manifest of recordings",
        description="Inspect many recordings. Run it again to resume: only what is unfinished or changed is redone.",
        epilog="Exit status: 2 if any part failed, else 3 if any was rejected, else 4 if any was inconclusive, else 0.",
    )
    parser.add_argument("source", type=Path, metavar="FOLDER_OR_MANIFEST", help="recordings, or a table of them")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder to write, or to resume")
    parser.add_argument("--workers", **WORKERS)
    parser.add_argument("--scheduler", metavar="ADDRESS", help="of a Dask cluster that shares the storage")
    group = parser.add_argument_group("watching a folder")
    group.add_argument("--watch", action="store_true", help="inspect each recording once it is written, until Ctrl-C")
    group.add_argument("--settle-s", type=float, metavar="S", help="it is written once still this long (default: 3)")
    group.add_argument("--idle-s", type=float, metavar="S", help="stop when nothing has come for this long")
    add_inspection_options(parser)
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> int:
    from heatlens.batch import inspect_batch, watch
    from heatlens.report.batch.parts import tally

    options = inspection_options(arguments)
    options |= {"workers": arguments.workers, "scheduler": arguments.scheduler, "on_part": _print_part}
    waits = given(arguments, ("settle_s", "idle_s"))
    if arguments.watch:
        previous = signal.signal(signal.SIGTERM, signal.default_int_handler)  # a service is stopped as by Ctrl-C
        ready = f"Watching {arguments.source}; stop with Ctrl-C."
        try:
            batch = watch(
                arguments.source, arguments.out, on_ready=lambda: print(ready, flush=True), **waits, **options
            )
        finally:
            signal.signal(signal.SIGTERM, previous)
    elif waits:
        raise InputError("--settle-s and --idle-s need --watch")
    else:
        batch = inspect_batch(arguments.source, arguments.out, **options)
    print(f"{counted(len(batch.parts), 'part')}: {tally(batch.parts)}." if batch.parts else "No recordings came.")
    if batch.reused:
        print(f"Finished in an earlier run: {batch.reused}.")
    if batch.skipped:
        print(f"Not taken for recordings: {len(batch.skipped)}, such as {batch.skipped[0]}.")
    print(f"Report: {arguments.out / 'index.html'}")
    return batch.exit_status


def _print_part(part: "Part") -> None:
    if sys.stderr.isatty():
        print("\r" + " " * 79, end="\r", file=sys.stderr, flush=True)  # over the progress bar, which is drawn again
    print(f"{part.recording}: {part.verdict}. {part.reasons[0]}", flush=True)
