"""``heatlens simulate``."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

from heatlens.cli.options import INSPECTION, OUT_FOLDER, SEED, WORKERS, Options, add_options, as_typed, given
from heatlens.errors import InputError
from heatlens.progress import track
from heatlens.text import counted, flag

MOST_PLATES = 10_000
TROUBLE_NAMES = (
    "shapes, background, through-holes, weave, afterglow, translucent, curved, large, edge, close, under-mark, "
    "fine-pixels, coarse-pixels, late-start, shutter, drift, uncalibrated, 8-bit, cooler, ribs, steps"
)  # spelt out, because importing them would slow every --help
_DRAWN: Options = {
    "material": INSPECTION["material"],
    "thickness_mm": INSPECTION["thickness_mm"],
    "heating": {"metavar": "KIND", "help": "flash, long-pulse, step or lock-in"},
    "flaws": {"type": int, "metavar": "N", "help": "how many, as room allows"},
    "marks": {"type": int, "metavar": "N", "help": "how many surface marks"},
    "trouble": {"metavar": "NAME", "help": f"none by default, or one of: {TROUBLE_NAMES}"},
}


def add_commands(commands: Any) -> None:
    """Add the command."""
    parser = commands.add_parser(
        "simulate",
        help="make recordings of plates with known flaws",
        description="Simulate random plates, or one of your own, and write each recording with its truth.",
    )
    parser.add_argument("--out", **OUT_FOLDER)
    parser.add_argument("--scene", type=Path, metavar="FILE.toml", help="your own plate, flaws, heating and camera")
    parser.add_argument("--plates", "--count", type=int, metavar="N", help="how many to simulate, each in a subfolder")
    parser.add_argument("--seed", **SEED)
    parser.add_argument("--workers", **WORKERS)
    add_options(parser.add_argument_group("random plates", "Whatever you leave out is drawn at random."), _DRAWN)
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    from heatlens import simulation
    from heatlens.output import require_replaceable

    count, drawn = 1 if arguments.plates is None else arguments.plates, given(arguments, _DRAWN)
    if not 1 <= count <= MOST_PLATES:
        raise InputError(f"--plates, or --count, must be from 1 to {MOST_PLATES:,}")
    if arguments.scene and drawn:
        raise InputError(f"{flag(next(iter(drawn)))} is for random plates; with --scene, set it in the file")
    require_replaceable(arguments.out)
    own = simulation.read_scene(arguments.scene) if arguments.scene else None
    first = arguments.seed if arguments.seed is not None else own.seed if own else 0
    seeds = track(range(first, first + count), "Drawing plates", count)
    scenes = [replace(own, seed=seed) if own else simulation.random_scene(seed, **drawn) for seed in seeds]
    if arguments.plates is None:
        plate = simulation.simulate(scenes[0])
        plate.save(arguments.out)
        print(f"Wrote {arguments.out}: {_summary(plate.scene)}.")
        print(f'Try it: heatlens inspect "{arguments.out / "frames.h5"}" --out result {as_typed(plate.truth["setup"])}')
    else:
        simulation.save_plates(scenes, arguments.out, workers=arguments.workers)
        print(f"Wrote {counted(count, 'plate')} to {arguments.out}, listed in manifest.csv")


def _summary(scene: Any) -> str:
    return (
        f"{scene.plate.thickness_mm:g} mm {scene.plate.material.name}, {scene.heating.kind} heating, "
        f"{counted(len(scene.flaws), 'flaw')} and {counted(len(scene.marks), 'mark')}"
    )
