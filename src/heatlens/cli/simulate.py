"""``heatlens simulate``."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

from heatlens.errors import InputError
from heatlens.progress import track

MAX_COUNT = 10_000
TROUBLE_NAMES = (
    "shapes, background, through-holes, weave, afterglow, translucent, curved, large, edge, close, under-mark, "
    "fine-pixels, coarse-pixels, late-start, shutter, drift, uncalibrated, 8-bit, cooler, ribs, steps"
)  # spelt out, because importing them would slow every --help
_DRAWN = ("material", "trouble", "heating", "thickness_mm", "flaws", "marks")


def add_commands(commands: Any) -> None:
    parser = commands.add_parser(
        "simulate",
        help="make recordings of plates with known flaws",
        description="Simulate random plates, or one of your own, and write each recording with its truth.",
    )
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="the folder to write")
    parser.add_argument("--scene", type=Path, metavar="FILE.toml", help="your own plate, flaws, heating and camera")
    parser.add_argument("--seed", type=int, metavar="N", help="the same seed gives the same plate (default 0)")
    parser.add_argument("--count", type=int, metavar="N", help="write N plates, each in a subfolder, with rising seeds")
    drawn = parser.add_argument_group("random plates", "Whatever you leave out is drawn at random.")
    drawn.add_argument("--material", metavar="NAME", help="such as gfrp, cfrp, pvc or stainless")
    drawn.add_argument("--thickness-mm", type=float, metavar="MM")
    drawn.add_argument("--heating", metavar="KIND", help="flash, long-pulse, step or lock-in")
    drawn.add_argument("--flaws", type=int, metavar="N", help="how many, as room allows")
    drawn.add_argument("--marks", type=int, metavar="N", help="how many surface marks")
    drawn.add_argument("--trouble", metavar="NAME", help=f"none by default, or one of: {TROUBLE_NAMES}")
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    from heatlens import simulation
    from heatlens.output import require_replaceable

    count = 1 if arguments.count is None else arguments.count
    if not 1 <= count <= MAX_COUNT:
        raise InputError(f"--count must be from 1 to {MAX_COUNT:,}")
    drawn = {name: getattr(arguments, name) for name in _DRAWN if getattr(arguments, name) is not None}
    if arguments.scene and drawn:
        raise InputError(
            f"--{next(iter(drawn)).replace('_', '-')} is for random plates; with --scene, set it in the file"
        )
    require_replaceable(arguments.out)
    own = simulation.read_scene(arguments.scene) if arguments.scene else None
    first = arguments.seed if arguments.seed is not None else own.seed if own else 0
    seeds = track(range(first, first + count), "Drawing plates", count)
    scenes = [replace(own, seed=seed) if own else simulation.random_scene(seed, **drawn) for seed in seeds]
    if arguments.count is None:
        plate = simulation.simulate(scenes[0])
        plate.save(arguments.out)
        options = " ".join(f"--{key.replace('_', '-')} {value:g}" for key, value in plate.truth["setup"].items())
        print(f"Wrote {arguments.out}: {_summary(plate.scene)}.\nInspect frames.h5 with {options}")
    else:
        simulation.save_plates(scenes, arguments.out)
        print(f"Wrote {_counted(count, 'plate')} to {arguments.out}, listed in manifest.csv")


def _summary(scene: Any) -> str:
    return (
        f"{scene.plate.thickness_mm:g} mm {scene.plate.material.name}, {scene.heating.kind} heating, "
        f"{_counted(len(scene.flaws), 'flaw')} and {_counted(len(scene.marks), 'mark')}"
    )


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
