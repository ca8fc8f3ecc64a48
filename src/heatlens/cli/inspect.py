"""``heatlens inspect`` and ``heatlens plan``."""

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from heatlens.cli.reading import add_reading_options, reading_options

if TYPE_CHECKING:
    from heatlens.report.result import Result

_OPTIONS: dict[str, dict[str, Any]] = {
    "pixel_mm": {"type": float, "metavar": "MM", "help": "width of one pixel on the part"},
    "material": {"metavar": "NAME", "help": "cfrp, gfrp, stainless-steel, aluminium, ..."},
    "diffusivity": {"type": float, "metavar": "MM2_PER_S", "help": "through the thickness; replaces the material's"},
    "thickness_mm": {"type": float, "metavar": "MM", "help": "of the part"},
    "roi": {"metavar": "X,Y,W,H|MASK", "help": "inspect only this rectangle of pixels, or where an image is white"},
    "reference": {"metavar": "RECORDING", "help": "a good part; report only the differences from it"},
    "lock_in_hz": {"type": float, "metavar": "HZ", "help": "frequency of periodic heating (default: found)"},
    "max_diameter_mm": {"type": float, "metavar": "MM", "help": "reject the part for a wider subsurface indication"},
    "model": {"metavar": "FILE", "help": "a model that 'heatlens train' made from recordings"},
    "procedure": {"metavar": "FILE.toml", "help": "the set-up, acceptance limits, zones and datum"},
    "part": {"metavar": "NAME", "help": "for the report: the part's name or number"},
    "serial": {"metavar": "NUMBER", "help": "its serial number"},
    "operator": {"metavar": "NAME", "help": "who made the test"},
    "equipment": {"metavar": "TEXT", "help": "the camera and lamps"},
}
_MOST_ROWS = 30


def add_commands(commands: Any) -> None:
    """Add the two commands."""
    parser = commands.add_parser(
        "inspect",
        help="find the flaws in a recording and write a report",
        description="Find the flaws in a recording, with the class, size and depth of each.",
        epilog="Exit status: 0 done or accepted, 2 bad input, 3 rejected, 4 inconclusive.",
    )
    parser.add_argument("recording", type=Path, metavar="RECORDING", help="a camera's file, or a folder of frames")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="folder for the report and its files")
    add_inspection_options(parser)
    parser.set_defaults(run=_inspect)

    parser = commands.add_parser("plan", help="advise on frame rate and duration before a test")
    for name in ("material", "diffusivity", "thickness_mm"):
        parser.add_argument("--" + name.replace("_", "-"), required=name == "thickness_mm", **_OPTIONS[name])
    parser.add_argument("--shallowest-mm", type=float, metavar="MM", help="depth of the shallowest flaw that matters")
    parser.set_defaults(run=_plan)


def add_inspection_options(parser: argparse.ArgumentParser, names: Iterable[str] = _OPTIONS) -> None:
    """Add an option for each keyword of `heatlens.inspect`, or for those named and those of reading."""
    group = parser.add_argument_group("the part and the test")
    for name in names:
        group.add_argument("--" + name.replace("_", "-"), **_OPTIONS[name])
    add_reading_options(parser)


def inspection_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the keywords for `heatlens.inspect` that the user gave."""
    given = {name: getattr(arguments, name) for name in _OPTIONS if getattr(arguments, name, None) is not None}
    return given | reading_options(arguments)


def print_result(result: "Result") -> None:
    """Print the verdict, the indications, and whatever the inspector should know."""
    print(f"{result.recording['name']}: {result.verdict}", *result.reasons[:_MOST_ROWS], sep="\n")
    if result.indications:
        unit = "mm" if result.settings["pixel_mm"] else "px"
        print(
            f"\n{'id':>3}  {'class':<12} {'x px':>6} {'y px':>6} {'diameter ' + unit:>12}  {'depth mm':<21} {'SNR':>6}"
        )
    for one in result.indications[:_MOST_ROWS]:
        interval, size = one.depth_interval_mm, one.diameter_mm or one.diameter_px
        depth = f"{one.depth_mm:.2f} ({interval[0]:.2f} to {interval[1]:.2f})" if interval else "-"
        place = f"{one.x_px:6.1f} {one.y_px:6.1f}"
        print(f"{one.id:>3}  {one.class_name:<12} {place} {size:12.1f}  {depth:<21} {one.snr:6.0f}")
    if len(result.indications) > _MOST_ROWS:
        print(f"and {len(result.indications) - _MOST_ROWS} more")
    notes = [*(f"Note: {text}" for text in result.warnings), *(f"Next time: {text}" for text in result.advice)]
    if notes:
        print("", *notes, sep="\n")


def _inspect(arguments: argparse.Namespace) -> int:
    from heatlens.inspection import inspect
    from heatlens.output import require_replaceable
    from heatlens.report.result import EXIT_STATUS

    require_replaceable(arguments.out)
    result = inspect(arguments.recording, **inspection_options(arguments))
    result.save(arguments.out)
    print_result(result)
    print(f"\nReport: {arguments.out / 'report.html'}")
    return EXIT_STATUS[result.verdict]


def _plan(arguments: argparse.Namespace) -> None:
    from heatlens.physics.planning import plan

    given = {name: getattr(arguments, name) for name in ("material", "diffusivity", "shallowest_mm")}
    advice = plan(arguments.thickness_mm, **given)

    def rough(value: float) -> str:
        return f"{float(f'{value:.2g}'):g}"

    print(f"For flaws from {rough(advice.shallowest_mm)} mm deep to three quarters of the thickness:")
    print(f"  Frame rate  {rough(advice.fps)} Hz or more")
    print(f"  Record      from {rough(advice.lead_s)} s before the heating to {rough(advice.duration_s)} s after it")
    print(f"  Pixels      {rough(advice.largest_pixel_mm)} mm or smaller")
    print(f"  Heating     a flash of up to {rough(advice.longest_pulse_s)} s, or a longer pulse for more heat")
    print(f"  Lock-in     {rough(advice.lock_in_hz)} Hz, for four cycles or more")
