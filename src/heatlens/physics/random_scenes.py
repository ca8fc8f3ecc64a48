"""Ready-made scenes: random plates on a laboratory bench, the demonstration plate, and a good part to compare with."""

import math
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from heatlens.errors import InputError, require_positive, unknown
from heatlens.physics import layout, materials
from heatlens.physics.layout import log_uniform, pick
from heatlens.physics.materials import Material
from heatlens.physics.scene import HEATINGS, MAX_FEATURES, Camera, Flaw, Heating, Lamp, Mark, Plate, Scene
from heatlens.physics.shapes import Shape
from heatlens.physics.troubles import MATERIALS_FOR, THICKNESSES_FOR, TROUBLES

USUAL_MATERIALS = ("gfrp",) * 4 + ("cfrp",) * 4 + ("stainless-steel",) * 2 + ("pvc", "pmma")
FRAME_SIZES = ((120, 160), (144, 192), (144, 192), (128, 208), (160, 160), (168, 224))
RATES_HZ = (2, 4, 5, 6, 8, 10, 12.5, 15, 20, 25, 30, 40, 50, 60, 80, 100, 120, 150, 200, 250, 300, 400, 500)
SOUND_SHARE = 0.1  # of clean plates, so that false calls are measured too
PIXELS_PER_FLAW = 2300  # twelve on a frame of 192 x 144
METAL_DIFFUSIVITY = 2.0  # mm²/s; above it a flash warms the plate less, and the camera runs for more of the decay


def random_scene(
    seed: int,
    material: str | Material | None = None,
    trouble: str | None = None,
    heating: str | None = None,
    *,
    thickness_mm: float | None = None,
    flaws: int | None = None,
    marks: int | None = None,
) -> Scene:
    """Draw a plate and a test that suits it. Whatever is not given is drawn too.

    Parameters
    ----------
    seed
        The same arguments always give the same scene.
    material
        A name, whose diffusivity is then drawn from its spread, or a `Material`, which is used as it is.
    trouble
        One of `heatlens.physics.troubles.TROUBLES`; by default the bench is clean.
    heating
        "flash", "long-pulse", "step" or "lock-in"; by default a flash, or on a clean bench sometimes a long pulse.
    thickness_mm
        By default 2 to 7.
    flaws, marks
        How many, as room allows. By default about twelve and four, and one clean plate in ten has none.
    """
    trouble, heating = _named("trouble", trouble, tuple(TROUBLES)), _named("heating", heating, HEATINGS)
    require_positive(thickness_mm=thickness_mm)
    if seed < 0 or not all(0 <= (count or 0) <= MAX_FEATURES for count in (flaws, marks)):
        raise InputError(f"the seed must be 0 or more, and the numbers of flaws and marks from 0 to {MAX_FEATURES}")
    rng = np.random.default_rng([seed, *trouble.encode()])
    sound = rng.random() < SOUND_SHARE and not trouble and flaws is None
    if not isinstance(material, Material):
        material = _sample(rng, materials.material(material or pick(rng, MATERIALS_FOR.get(trouble, USUAL_MATERIALS))))
    thickness_mm = thickness_mm or round(rng.uniform(*THICKNESSES_FOR.get(trouble, _usual_thicknesses(material))), 1)
    plate = Plate(material, thickness_mm, round(rng.uniform(6, 14), 1), round(rng.uniform(0.005, 0.012), 4))
    heating = heating or ("long-pulse" if not trouble and rng.random() < 0.25 else "flash")
    scene = replace(_bench(rng, plate, heating), seed=seed, trouble=trouble)
    usual = 0 if sound else round(scene.camera.rows * scene.camera.columns / PIXELS_PER_FLAW)
    if trouble:
        scene = TROUBLES[trouble](scene, rng)
    flaws, marks = usual if flaws is None else flaws, round(usual / 3) if marks is None else marks
    scene = replace(scene, flaws=scene.flaws[:flaws], marks=scene.marks[:marks])
    scene = layout.scatter_flaws(scene, rng, flaws - len(scene.flaws))
    return layout.scatter_marks(scene, rng, marks - len(scene.marks))


def demo_scene() -> Scene:
    """Return a flash test of a 5 mm GFRP plate with six flaws under the surface and three marks on it."""
    flaws = (
        Flaw("delamination", Shape(34, 32, 16), 1.0),
        Flaw("delamination", Shape(100, 104, 26, 17, "blob", 25, seed=3), 1.8),
        Flaw("hole", Shape(156, 36, 14), 2.5),
        Flaw("hole", Shape(30, 110, 8), 1.4),
        Flaw("insert", Shape(92, 38, 11, form="rectangle", angle_deg=12), 0.8),
        Flaw("insert", Shape(160, 108, 13), 1.5, resistance_m2k_w=1.5e-3),
    )
    marks = (
        Mark("paint", Shape(60, 72, 11), absorption=0.8, emissivity=0.97),
        Mark("scratch", Shape(134, 70, 24, 1.8, "rectangle", -25), absorption=1.3, emissivity=1.03),
        Mark("pit", Shape(62, 122, 4.5), absorption=1.35, emissivity=1.03),
    )
    heating = Heating(energy_j_cm2=3.0, lamps=(Lamp(0.2, 0.45, 0.35, 0.5), Lamp(0.85, 0.55, 0.3, 0.5)))
    return Scene(Plate(materials.material("gfrp"), 5.0), Camera(10, 45, delay_s=0.06), heating, flaws, marks)


def good_part(scene: Scene) -> Scene:
    """Return the same test of a part with no flaws or marks, a few pixels off, with its own texture and noise."""
    rng = np.random.default_rng([scene.seed, *b"good part"])
    shift = complex(*rng.uniform(-4, 4, 2)) * scene.camera.pixel_mm
    move = shift, rng.uniform(-1, 1), complex(*scene.camera.view_mm) / 2
    plate = replace(
        scene.plate,
        outline=scene.plate.outline and scene.plate.outline.moved(*move),
        cutouts=tuple(cutout.moved(*move) for cutout in scene.plate.cutouts),
        sections=tuple(replace(section, shape=section.shape.moved(*move)) for section in scene.plate.sections),
    )
    heating = replace(scene.heating, energy_j_cm2=scene.heating.energy_j_cm2 * rng.uniform(0.9, 1.1))
    camera = scene.camera
    if camera.cold_frames:
        camera = replace(camera, delay_s=rng.uniform(0.2, 1) / camera.fps)
    return replace(
        scene, plate=plate, camera=camera, heating=heating, flaws=(), marks=(), seed=int(rng.integers(1 << 31))
    )


def _named(what: str, name: str | None, choices: tuple[str, ...]) -> str:
    wanted = "-".join((name or "").lower().replace("_", " ").split())
    if wanted and wanted not in choices:
        raise unknown(what, wanted, choices)
    return wanted


def _sample(rng: Generator, typical: Material) -> Material:
    """Draw one real sample of a material. The lay-up of CFRP sets its diffusivities in the plane."""
    factor = math.exp(typical.spread * np.clip(rng.standard_normal(), -2, 2))
    x, y = (
        log_uniform(rng, 1, 4.5) if typical.name == "cfrp" else round(each * factor, 4) for each in typical.in_plane
    )
    return replace(typical, diffusivity=round(typical.diffusivity * factor, 4), in_plane=(x, y))


def _usual_thicknesses(material: Material) -> tuple[float, float]:
    return (2.0, 4.5) if material.name == "cfrp" else (3.0, 7.0)


def _bench(rng: Generator, plate: Plate, kind: str) -> Scene:
    """Draw the lamps and camera that an inspector might choose for this plate."""
    metal = plate.material.diffusivity > METAL_DIFFUSIVITY
    crossing_s = plate.thickness_mm**2 / plate.material.diffusivity
    duration_s = crossing_s * (rng.uniform(0.4, 0.6) if metal else rng.uniform(0.23, 0.55))
    settled_k = rng.uniform(0.9, 1.6) if metal else rng.uniform(2, 4.5)
    pulse_s = frequency_hz = None
    if kind == "long-pulse":
        pulse_s, settled_k = float(f"{duration_s * rng.uniform(0.03, 0.1):.2g}"), 1.2 * settled_k
    elif kind == "step":
        settled_k *= 2
    elif kind == "lock-in":
        diffusion_length = rng.uniform(0.5, 0.8)  # of the thickness
        frequency_hz = float(f"{1 / (math.pi * diffusion_length**2 * crossing_s):.2g}")
        duration_s, settled_k = rng.uniform(3.2, 6) / frequency_hz, 6 * settled_k
    wanted_hz = rng.uniform(350, 600) / duration_s
    fps = min(RATES_HZ, key=lambda rate: abs(math.log(rate / wanted_hz)))
    if not RATES_HZ[0] <= wanted_hz <= RATES_HZ[-1]:
        fps = float(f"{wanted_hz:.1g}")
    lamps = tuple(
        Lamp(x, rng.uniform(0.25, 0.75), rng.uniform(0.25, 0.55), rng.uniform(0.25, 0.5))
        for x in (rng.uniform(0, 0.45), rng.uniform(0.55, 1))
    )
    energy = round(settled_k * plate.material.heat_capacity * plate.thickness_mm / 10, 3)
    heating = Heating(HEATINGS[HEATINGS.index(kind)], energy, pulse_s, frequency_hz, lamps)
    noise_k, (rows, columns) = log_uniform(rng, 0.018, 0.055), pick(rng, FRAME_SIZES)
    camera = Camera(
        fps,
        round(duration_s * fps) / fps,
        pixel_mm=float(f"{plate.thickness_mm * rng.uniform(0.17, 0.33):.2g}"),
        rows=rows,
        columns=columns,
        cold_frames=int(rng.integers(5, 21)),
        delay_s=rng.uniform(0.2, 1) / fps,
        noise_k=noise_k,
        row_noise_k=noise_k * rng.uniform(0.15, 0.35),
        flicker_k=noise_k * rng.uniform(0.15, 0.4),
        ambient_c=round(rng.uniform(18, 26), 1),
        ceiling_c=float(rng.integers(85, 130)),
        dead_share=rng.uniform(2e-4, 8e-4),
    )
    if kind == "flash":
        heating = replace(heating, duration_s=min(0.002, 0.2 / fps))
    return Scene(plate, camera, heating)
