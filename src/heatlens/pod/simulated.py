"""Make a table of trials by simulating a planned set-up."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from heatlens.errors import InputError, require_positive
from heatlens.io.tables import Table
from heatlens.physics import layout
from heatlens.physics.scene import MAX_FEATURES, Flaw, Scene
from heatlens.physics.shapes import Shape
from heatlens.pod.scoring import Row, as_table, defects_in, score
from heatlens.workers import in_processes

DIAMETERS_PX = (0.7, 12.0)  # from what no camera resolves to what few set-ups miss
DEPTHS = (0.1, 0.75)  # of the thickness
MOST_PLATES = 10_000
PLATES = 12
_DEPTHS_A_PLATE = 8  # each costs the simulator a layer of cells
_MOST_TRIES = 5  # to find room for one more flaw, before a plate counts as full


def simulate_trials(
    scene: Scene | str | os.PathLike[str],
    *,
    plates: int = PLATES,
    seed: int | None = None,
    diameters_mm: tuple[float, float] | None = None,
    depths_mm: tuple[float, float] | None = None,
    workers: int | None = None,
) -> Table:
    """Return the trials of a planned set-up, for `fit_pod`: plates of random round flaws, filmed, inspected and scored.

    In a script, call this under ``if __name__ == "__main__":``, or with ``workers=1``.

    Parameters
    ----------
    scene
        The plate, heating and camera, or a scene file. Its flaws give the kinds to draw; with none, delaminations.
    plates, seed
        How many to simulate, and the seed of the first, in place of the scene's.
    diameters_mm, depths_mm
        The ranges to draw from: by default 0.7 to 12 pixels, and 10 to 75 % of the thickness.
    workers
        How many processes; by default one a core.
    """
    from heatlens.simulation import read_scene

    source = "simulated plates" + ("" if isinstance(scene, Scene) else f" of {Path(scene).name}")
    planned = scene if isinstance(scene, Scene) else read_scene(scene)
    if not 1 <= plates <= MOST_PLATES:
        raise InputError(f"the number of plates must be from 1 to {MOST_PLATES:,}")
    first = planned.seed if seed is None else seed
    scenes = [with_flaws(replace(planned, seed=first + step), diameters_mm, depths_mm) for step in range(plates)]
    return trials_of(scenes, source, workers)


def with_flaws(scene: Scene, diameters_mm: Sequence[float] | None, depths_mm: Sequence[float] | None) -> Scene:
    """Return the scene filled with round flaws of its own kinds: log-uniform in diameter, and uniform in depth."""
    thinnest = min([scene.plate.thickness_mm, *(section.thickness_mm for section in scene.plate.sections)])
    small, large = diameters_mm or np.multiply(DIAMETERS_PX, scene.camera.pixel_mm)
    shallow, deep = depths_mm or np.multiply(DEPTHS, thinnest)
    require_positive(diameters_mm=min(small, large), depths_mm=min(shallow, deep))
    if not (small < large < np.inf and shallow <= deep < thinnest):
        raise InputError(f"give diameters and depths from low to high, with depths within the {thinnest:g} mm plate")
    rng, kinds = np.random.default_rng([scene.seed, *b"pod"]), scene.flaws or (Flaw("delamination", Shape(0, 0, 1), 1),)
    depths = shallow + (deep - shallow) * (np.arange(_DEPTHS_A_PLATE) + rng.random(_DEPTHS_A_PLATE)) / _DEPTHS_A_PLATE
    scene, tries = replace(scene, flaws=()), 0
    while tries < _MOST_TRIES and len(scene.flaws) < MAX_FEATURES:
        if shape := layout.place(scene, rng, Shape(0, 0, layout.log_uniform(rng, small, large))):
            depth = float(f"{rng.choice(depths):.3g}")
            scene = layout.add(scene, replace(layout.pick(rng, kinds), shape=shape, depth_mm=depth))
        tries += not shape
    if not scene.flaws:
        raise InputError("the plate has no room for flaws of these diameters")
    return scene


def trials_of(scenes: Sequence[Scene], source: str, workers: int | None = None) -> Table:
    """Simulate, inspect and score each scene."""
    found = in_processes(_trial, scenes, "Simulating plates", workers)
    return as_table([row for rows in found for row in rows], source, simulated=True)


def _trial(scene: Scene) -> list[Row]:
    from heatlens.inspection import inspect
    from heatlens.inspection.files import as_json
    from heatlens.simulation import good_part, simulate

    plate = simulate(scene)
    setup = {key: value for key, value in plate.truth["setup"].items() if key != "fps"}
    reference = simulate(good_part(scene)).recording if scene.plate.sections else None
    result = inspect(plate.recording, reference=reference, **setup)
    return score(f"plate-{scene.seed:04d}", as_json(result), defects_in(plate.truth))
