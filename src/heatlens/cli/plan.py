"""``heatlens plan``."""

import argparse
from typing import Any

from heatlens.cli.options import INSPECTION, add_options, given


def add_commands(commands: Any) -> None:
    """Add the command."""
    parser = commands.add_parser(
        "plan",
        help="advise on frame rate and duration before a test",
        description="Advise on the frame rate, duration, pixel size and heating for a part, before a test.",
    )
    parser.add_argument("--thickness-mm", required=True, **INSPECTION["thickness_mm"])
    add_options(parser, INSPECTION, ("material", "diffusivity"))
    parser.add_argument("--shallowest-mm", type=float, metavar="MM", help="depth of the shallowest flaw that matters")
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    from heatlens.physics.planning import plan

    advice = plan(arguments.thickness_mm, **given(arguments, ("material", "diffusivity", "shallowest_mm")))

    def rough(value: float) -> str:
        return f"{float(f'{value:.2g}'):g}"

    print(f"For flaws from {rough(advice.shallowest_mm)} mm deep to three quarters of the thickness:")
    print(f"  Frame rate  {rough(advice.fps)} Hz or more")
    print(f"  Record      from {rough(advice.lead_s)} s before the heating to {rough(advice.duration_s)} s after it")
    print(f"  Pixels      {rough(advice.largest_pixel_mm)} mm or smaller")
    print(f"  Heating     a flash of up to {rough(advice.longest_pulse_s)} s, or a longer pulse for more heat")
    print(f"  Lock-in     {rough(advice.lock_in_hz)} Hz, for four cycles or more")
