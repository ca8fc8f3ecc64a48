"""The random plates that accuracy is measured on: every material, heating and trouble of the simulator, mixed."""

import json
from dataclasses import dataclass

import numpy as np

import heatlens
from heatlens.output import atomic_file
from heatlens.physics.materials import MATERIALS
from heatlens.physics.troubles import MATERIALS_FOR, TROUBLES
from heatlens.simulation import good_part, random_scene, simulate

BENCHES = (None,) * 4 + tuple(TROUBLES)
HEATINGS = ("flash",) * 4 + ("long-pulse",) * 2 + ("step", "lock-in")


@dataclass(frozen=True)
class Plate:
    recording: heatlens.Recording
    reference: heatlens.Recording | None
    classes: np.ndarray
    truth: dict


def scene(seed):
    """Benches take turns, so that each has its share. The heating and the material are drawn."""
    rng, trouble = np.random.default_rng(seed), BENCHES[seed % len(BENCHES)]
    heating, material = rng.choice(HEATINGS), rng.choice(MATERIALS_FOR.get(trouble, tuple(MATERIALS)))
    return random_scene(seed, str(material), trouble, str(heating))


def plate(seed, keep=None):
    """Simulate a plate, or read it from the folder that it was kept in."""
    file = keep and keep / f"{seed}.npz"
    if file and file.exists():
        stored = np.load(file)
    else:
        stored = _simulated(scene(seed))
        if file:
            with atomic_file(file) as scratch, scratch.open("wb") as stream:
                np.savez(stream, **stored)
    recording, reference = (
        heatlens.Recording.from_array(stored[name], times=stored[f"{name} times"], unit="counts")
        if name in stored
        else None
        for name in ("part", "good part")
    )
    return Plate(recording, reference, stored["classes"], json.loads(str(stored["truth"])))


def _simulated(scene):
    parts = {"part": simulate(scene)} | ({"good part": simulate(good_part(scene))} if scene.plate.sections else {})
    stored = {"classes": parts["part"].classes, "truth": json.dumps(parts["part"].truth)}
    for name, part in parts.items():
        frames, rows, _ = part.recording.shape
        stored[name] = part.recording.frames.read(slice(0, frames), slice(0, rows))
        stored[f"{name} times"] = part.recording.times
    return stored
