"""Simulate a test of a plate, and write it with its truth as a folder that can be scored or learned from."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from heatlens import io, toml
from heatlens.errors import InputError, located
from heatlens.io.labels import FIRST_OWN_CLASS, NOT_INSPECTED, SOUND, SUBSURFACE, SURFACE, write_classes
from heatlens.output import atomic_folder, csv_bytes
from heatlens.physics import camera, response, surface, truth
from heatlens.physics.random_scenes import demo_scene, good_part, random_scene
from heatlens.physics.scene import FLAW_KINDS, Flaw, Scene
from heatlens.physics.scene_file import parse_scene
from heatlens.recording import Recording
from heatlens.workers import in_processes

__all__ = [
    "KIND_NAMES",
    "Simulation",
    "demo_scene",
    "good_part",
    "random_scene",
    "read_scene",
    "save_plates",
    "simulate",
]

KIND_NAMES: dict[int, str] = dict(enumerate(FLAW_KINDS, FIRST_OWN_CLASS))
"""The class code of each kind of flaw in `Simulation.kinds`."""

_SETUP = ("fps", "pixel_mm", "diffusivity", "thickness_mm")


@dataclass(frozen=True, eq=False)
class Simulation:
    """A simulated test.

    Attributes
    ----------
    scene, recording
        What was simulated, and what the camera recorded.
    classes
        Each pixel's class code: sound, surface, subsurface, or not inspected where it is off the part.
    kinds
        The same, with each flaw under its own code from `KIND_NAMES`.
    truth
        The content of truth.json: `setup`, `about` and `features`.
    """

    scene: Scene
    recording: Recording
    classes: np.ndarray
    kinds: np.ndarray
    truth: dict[str, Any]

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the frames, label images, truth and manifests; with ribs or steps, a good part's frames too."""
        with atomic_folder(folder) as draft:
            _write_manifest(draft, [_write_plate(self, draft, "")])


def simulate(scene: Scene) -> Simulation:
    """Solve a scene and film it. The same scene always gives the same frames.

    Examples
    --------
    >>> plate = simulate(demo_scene())
    >>> plate.recording.shape, plate.truth["features"][0]["kind"]
    ((460, 144, 192), 'delamination')
    """
    features = truth.locate(scene)
    texture, noise = np.random.default_rng(scene.seed).spawn(2)
    grid, part = scene.grid(scene.cells_per_pixel), scene.part(scene.grid())
    frames = camera.film(scene, response.respond(scene, grid, surface.surface(scene, grid, texture)), part, noise)
    exact = scene.camera.output == "exact"
    recording = Recording.from_array(
        frames, times=scene.camera.times, unit="degC" if exact else "counts", name="simulated plate"
    )
    kinds = _kinds(features, part >= 0.5)
    classes = np.where(np.isin(kinds, list(KIND_NAMES)), np.uint8(SUBSURFACE), kinds)
    return Simulation(scene, recording, classes, kinds, truth.describe(scene, features))


def read_scene(path: str | os.PathLike[str]) -> Scene:
    """Read a scene from a TOML file."""
    file = Path(path)
    content = toml.read_bytes(file, "a scene")
    with located(file.name):
        return parse_scene(content)


def save_plates(scenes: Sequence[Scene], folder: str | os.PathLike[str], *, workers: int | None = 1) -> None:
    """Simulate each scene into a subfolder named after its seed, and list them all in one manifest.csv.

    `workers` is the number of processes, or None for one a core. With more than one, a script must call this under
    ``if __name__ == "__main__":``.
    """
    if len({scene.seed for scene in scenes}) < len(scenes):
        raise InputError("each scene needs a seed of its own, which names its folder")
    with atomic_folder(folder) as draft:
        _write_manifest(draft, in_processes(partial(_simulate_into, draft), scenes, "Simulating plates", workers))


def _simulate_into(root: Path, scene: Scene) -> dict[str, Any]:
    return _write_plate(simulate(scene), root, f"plate-{scene.seed:04d}")


def _kinds(features: list[truth.Feature], on_part: np.ndarray) -> np.ndarray:
    """Paint the marks, then the flaws from the deepest up, so that the nearest flaw wins."""
    kinds = np.full(on_part.shape, SOUND, np.uint8)
    for feature in sorted(features, key=lambda each: -getattr(each.source, "depth_mm", np.inf)):
        source = feature.source
        kinds[feature.pixels] = FIRST_OWN_CLASS + FLAW_KINDS.index(source.kind) if isinstance(source, Flaw) else SURFACE
    kinds[~on_part] = NOT_INSPECTED
    return kinds


def _write_plate(plate: Simulation, root: Path, name: str) -> dict[str, Any]:
    """Write one plate's files, and return its row of the manifest."""
    folder, content = root / name, plate.truth
    folder.mkdir(exist_ok=True)
    io.write(plate.recording, folder / "frames.h5")
    write_classes(folder / "classes.png", plate.classes)
    write_classes(folder / "kinds.png", plate.kinds, KIND_NAMES)
    if plate.scene.plate.sections:
        io.write(simulate(good_part(plate.scene)).recording, folder / "reference.h5")
        content = content | {"about": content["about"] | {"reference": "reference.h5"}}
    (folder / "truth.json").write_text(json.dumps(content, indent=1), encoding="utf-8")
    return {"folder": Path(name), **content["setup"]}


def _write_manifest(root: Path, plates: list[dict[str, Any]]) -> None:
    """List the plates twice: labelled sound, surface or subsurface, and labelled by kind of flaw."""
    for manifest, labels in (("manifest.csv", "classes.png"), ("manifest-kinds.csv", "kinds.png")):
        rows = (
            [*((plate["folder"] / each).as_posix() for each in ("frames.h5", labels)), *map(plate.get, _SETUP)]
            for plate in plates
        )
        (root / manifest).write_bytes(csv_bytes([["recording", "labels", *_SETUP], *rows]))
