"""``heatlens pod``."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from heatlens.cli.options import OUT_FOLDER, SEED, WORKERS, Options, add_options, given
from heatlens.cli.printing import print_notes
from heatlens.errors import InputError
from heatlens.text import flag

if TYPE_CHECKING:
    from heatlens.pod import Pod

EXIT_UNSUPPORTED = 4
_SCALES = ("log", "linear")
_FIT: Options = {
    "size": {"metavar": "COLUMN", "help": "the column of sizes (default: size), such as diameter_over_depth"},
    "size_scale": {"choices": _SCALES, "help": "on which the model is a line (default: log)"},
    "link": {"choices": ("logit", "probit"), "help": "for hits (default: logit)"},
    "threshold": {"type": float, "metavar": "SIGNAL", "help": "fit the signals: a flaw is called above this"},
    "floor": {"type": float, "metavar": "SIGNAL", "help": "signals up to this are lost in noise (default: found)"},
    "saturation": {"type": float, "metavar": "SIGNAL", "help": "signals from this up are clipped (default: found)"},
    "signal_scale": {"choices": _SCALES, "help": "the same for signals (default: the one that fits better)"},
}
_RANGE: dict[str, Any] = {"type": float, "nargs": 2, "metavar": ("LOW", "HIGH")}
_SIMULATION: Options = {
    "plates": {"type": int, "metavar": "N", "help": "how many to simulate (default: 12)"},
    "seed": SEED,
    "diameters_mm": _RANGE | {"help": "of the flaws (default: 0.7 to 12 pixels)"},
    "depths_mm": _RANGE | {"help": "of the flaws (default: 10 to 75 %% of the thickness)"},
    "workers": WORKERS,
}


def add_commands(commands: Any) -> None:
    """Add the command."""
    parser = commands.add_parser(
        "pod",
        help="estimate the probability of detection against size",
        description="Fit the probability of detection, and give a50, a90, a90/95 and the false-call rate.",
        epilog="Exit status: 0 done, 2 bad input, 4 the data cannot support a90/95.",
    )
    source = parser.add_mutually_exclusive_group(required=True)
    about = "columns size, and hit or signal; or the folder of a batch's results"
    source.add_argument("table", type=Path, nargs="?", metavar="TABLE", help=about)
    source.add_argument("--scene", type=Path, metavar="FILE.toml", help="simulate the trials of this planned set-up")
    parser.add_argument("--known", type=Path, metavar="TABLE", help="for a batch: the defects known to be in its parts")
    parser.add_argument("--out", **OUT_FOLDER)
    add_options(parser.add_argument_group("the model"), _FIT)
    add_options(parser.add_argument_group("with --scene"), _SIMULATION)
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> int:
    from heatlens.output import require_replaceable
    from heatlens.pod import fit_pod, score_batch, simulate_trials

    fit, simulation = given(arguments, _FIT), given(arguments, _SIMULATION)
    is_batch = arguments.table and arguments.table.is_dir()
    if simulation and not arguments.scene:
        raise InputError(f"{flag(next(iter(simulation)))} needs --scene")
    if arguments.known and not is_batch:
        raise InputError("--known goes with the folder of a batch's results")
    require_replaceable(arguments.out)
    if arguments.scene:
        trials = simulate_trials(arguments.scene, **simulation)
    else:
        trials = score_batch(arguments.table, arguments.known) if is_batch else arguments.table
    pod = fit_pod(trials, **fit)
    pod.save(arguments.out)
    _print(pod)
    print(f"\nReport: {arguments.out / 'report.html'}")
    return 0 if pod.supported else EXIT_UNSUPPORTED


def _print(pod: "Pod") -> None:
    hit, false = pod.trials.hit, pod.false_calls
    print(f"{hit.sum()} of {len(hit)} {'simulated ' * pod.simulated}flaws were found.")
    for name, value in (("a50", pod.a50), ("a90", pod.a90), ("a90/95", pod.a90_95)):
        if value is not None:
            print(f"  {name:<7} {value:.3g}")
    if false:
        bound = f"under {100 * false.rate_95:.1f} % with 95 % confidence"
        print(f"False calls at {false.calls} of {false.sites} sites: {100 * false.rate:.1f} %, and {bound}.")
    for reason in pod.reasons:
        print(reason)
    print_notes(pod.warnings)
