"""Random plates to learn from, for as much of a set-up as the user states."""

import math
from dataclasses import dataclass, replace

import numpy as np

from heatlens.errors import InputError, require_positive
from heatlens.physics import layout
from heatlens.physics.random_scenes import random_scene
from heatlens.physics.scene import Scene
from heatlens.physics.shapes import FORMS
from heatlens.physics.troubles import MATERIALS_FOR, TROUBLES

MOST_PLATES = 2000  # about 3 GB of channels
MOST_FRAMES = 800  # a faster camera is simulated at this many, with the noise that averaging its frames would leave
FLAWS, MARKS = 14, 4  # on each plate, as room allows
NOISIER = (1.5, 8.0)  # every third plate has so many times the usual noise, as a weak lamp or a cheap camera gives
_TROUBLES = (
    *("close", "weave", "edge", "under-mark", "background", "large", "cooler", "8-bit", "shutter", "through-holes"),
    *("afterglow", "late-start", "drift", "translucent", "curved", "uncalibrated"),
)


@dataclass(frozen=True)
class Bench:
    """The tests to simulate. Whatever is not given is drawn anew for each plate.

    Attributes
    ----------
    plates
        How many.
    material, thickness_mm
        Of the part.
    heating, pulse_s
        "flash", "long-pulse" or "step", and the length of a long pulse.
    pixel_mm, fps, duration_s
        The width of a pixel on the part, the frame rate, and how long the camera films after the lamps come on.
    """

    plates: int = 140
    material: str | None = None
    thickness_mm: float | None = None
    heating: str | None = None
    pulse_s: float | None = None
    pixel_mm: float | None = None
    fps: float | None = None
    duration_s: float | None = None

    def __post_init__(self) -> None:
        sizes = {key: getattr(self, key) for key in ("thickness_mm", "pulse_s", "pixel_mm", "fps", "duration_s")}
        for key, value in sizes.items():
            if not isinstance(value, int | float | None):
                raise InputError(f"{key} takes one number, with a point for decimals, not {value}")
        require_positive(**sizes)
        if not (isinstance(self.plates, int) and 5 <= self.plates <= MOST_PLATES):
            raise InputError(f"plates must be a whole number from 5 to {MOST_PLATES}, not {self.plates}")
        if self.heating not in (None, "flash", "long-pulse", "step"):
            raise InputError(f"for unet, heating is flash, long-pulse or step, not {self.heating}")
        if self.pulse_s and self.heating not in (None, "long-pulse"):
            raise InputError(f"pulse_s is the length of a long pulse, and the heating is {self.heating}")
        if (self.pulse_s or self.pixel_mm or self.fps or self.duration_s) and not (self.material and self.thickness_mm):
            raise InputError("a camera's or lamp's settings suit one part; also set material and thickness_mm")

    def scene(self, number: int, seed: int) -> Scene:
        """Return one of the plates. Every other one has a trouble of a real bench, so that the network has met each."""
        random = np.random.default_rng([seed, number])
        heating = "long-pulse" if self.pulse_s else self.heating
        material = self.material and str(self.material)
        scene = random_scene(
            int(random.integers(1 << 31)), material, None, heating, thickness_mm=self.thickness_mm, flaws=0, marks=0
        )
        scene = self._as_stated(scene, layout.log_uniform(random, *NOISIER) if number % 3 == 2 else 1)
        name = scene.plate.material.name
        trouble = _TROUBLES[number // 2 % len(_TROUBLES)]
        if number % 2 and name in MATERIALS_FOR.get(trouble, [name]):
            scene = replace(TROUBLES[trouble](scene, random), trouble=trouble)
        forms = (None, None, *FORMS)  # None is a circle
        scene = layout.scatter_marks(scene, random, MARKS - len(scene.marks), forms)
        return layout.scatter_flaws(scene, random, FLAWS - len(scene.flaws), forms)

    def _as_stated(self, scene: Scene, noise: float) -> Scene:
        camera, heating = scene.camera, scene.heating
        duration_s, stated_fps = self.duration_s or camera.duration_s, self.fps or camera.fps
        if heating.kind == "long-pulse" and heating.duration_s:
            heating = replace(heating, duration_s=self.pulse_s or heating.duration_s * duration_s / camera.duration_s)
        if (self.pulse_s or 0) >= duration_s:
            raise InputError(f"the pulse must end before the recording does, at {duration_s:g} s; set duration_s")
        fps = min(stated_fps, MOST_FRAMES / duration_s)
        noise *= math.sqrt(fps / stated_fps)
        camera = replace(
            camera,
            fps=fps,
            duration_s=duration_s,
            pixel_mm=self.pixel_mm or camera.pixel_mm,
            delay_s=camera.delay_s and camera.delay_s * camera.fps / fps,
            **{key: noise * getattr(camera, key) for key in ("noise_k", "row_noise_k", "flicker_k")},
        )
        return replace(scene, camera=camera, heating=heating)
