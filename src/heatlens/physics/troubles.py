"""What makes a real bench harder than a clean one. Each trouble changes an empty scene, and may plant flaws in it."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator

from heatlens.physics import layout
from heatlens.physics.layout import add, draw_flaw, draw_mark, draw_shape, log_uniform, pick, place
from heatlens.physics.scene import Lamp, Scene, Section
from heatlens.physics.shapes import FORMS, Shape

PLAIN_SIZES_PX = (7.0, 16.0)  # planted flaws would be easy to find but for the trouble
PLAIN_DEPTHS = (0.12, 0.5)


def _plate(scene: Scene, **changes: Any) -> Scene:
    return replace(scene, plate=replace(scene.plate, **changes))


def _camera(scene: Scene, **changes: Any) -> Scene:
    return replace(scene, camera=replace(scene.camera, **changes))


def _heating(scene: Scene, **changes: Any) -> Scene:
    return replace(scene, heating=replace(scene.heating, **changes))


def _shapes(scene: Scene, rng: Generator) -> Scene:
    return layout.scatter_marks(layout.scatter_flaws(scene, rng, 12, FORMS), rng, 4, FORMS)


def _background(scene: Scene, rng: Generator) -> Scene:
    scene = _camera(scene, rows=scene.camera.rows * 4 // 3, columns=scene.camera.columns * 4 // 3)
    view = np.array(scene.camera.view_mm)
    (x, y), (length, width) = view * rng.uniform(0.45, 0.55, 2), view * rng.uniform(0.62, 0.78, 2)
    form = pick(rng, (FORMS[1], FORMS[1], FORMS[0]))
    return _plate(scene, outline=Shape(x, y, length, width, form, rng.uniform(-8, 8)))


def _through_holes(scene: Scene, rng: Generator) -> Scene:
    for _ in range(rng.integers(3, 7)):
        if cutout := place(scene, rng, draw_shape(scene, rng, sizes_px=(5, 22))):
            scene = _plate(scene, cutouts=(*scene.plate.cutouts, cutout))
    return scene


def _weave(scene: Scene, rng: Generator) -> Scene:
    return _plate(scene, weave=rng.uniform(0.02, 0.05), weave_mm=rng.uniform(2.5, 5) * scene.camera.pixel_mm)


def _afterglow(scene: Scene, rng: Generator) -> Scene:
    mirrored = tuple(Lamp(*rng.uniform(0.15, 0.85, 2), *rng.uniform(0.03, 0.12, 2)) for _ in range(2))
    fade_s = rng.uniform(3, 10) / scene.camera.fps
    # The glare starts at a fifth to a half of the rise that a flash leaves after one time constant.
    rise_k = 1e4 * scene.heating.energy_j_cm2 / scene.plate.material.effusivity / math.sqrt(math.pi * fade_s)
    tail = rng.uniform(0.05, 0.15) if scene.heating.kind in ("flash", "long-pulse") else 0.0
    return _heating(scene, afterglow=tail, afterglow_s=fade_s, glare=mirrored, glare_k=rise_k * rng.uniform(0.2, 0.5))


def _translucent(scene: Scene, rng: Generator) -> Scene:
    depth_mm = rng.uniform(0.06, 0.16) * scene.plate.thickness_mm
    return _plate(scene, translucency=rng.uniform(0.5, 0.9), light_depth_mm=depth_mm)


def _curved(scene: Scene, rng: Generator) -> Scene:
    steepest = math.radians(rng.uniform(45, 65))
    return _plate(scene, bend_radius_mm=scene.camera.view_mm[0] / 2 / math.sin(steepest))


def _large(scene: Scene, rng: Generator) -> Scene:
    view, form = np.array(scene.camera.view_mm), pick(rng, FORMS)
    sides = view * math.sqrt(rng.uniform(0.28, 0.36) * (1 if form == "rectangle" else 4 / math.pi))
    x, y = view * rng.uniform(0.45, 0.55, 2)
    shape = Shape(x, y, sides[0], sides[1], form, rng.uniform(-20, 20), int(rng.integers(1 << 30)))
    return add(scene, draw_flaw(scene, rng, shape, ["delamination"], (0.2, 0.6)))


def _edge(scene: Scene, rng: Generator) -> Scene:
    width, height = scene.camera.view_mm
    for side in range(4):
        shape = draw_shape(scene, rng, sizes_px=(9, 18))
        along, inward = rng.uniform(0.2, 0.8), rng.uniform(0.2, 1) * shape.reach_mm
        x = (along * width, along * width, inward, width - inward)[side]
        y = (inward, height - inward, along * height, along * height)[side]
        scene = add(scene, draw_flaw(scene, rng, shape.moved(complex(x, y)), depths=PLAIN_DEPTHS))
    return scene


def _close(scene: Scene, rng: Generator) -> Scene:
    for _ in range(4):
        first, second = (draw_shape(scene, rng, sizes_px=(6, 12)) for _ in range(2))
        gap = rng.uniform(2, 5) * layout.unit_mm(scene)
        if both := place(scene, rng, Shape(0, 0, first.length_mm + gap + second.length_mm)):
            centre, axis = complex(both.x_mm, both.y_mm), np.exp(2j * np.pi * rng.random())
            pair = [
                each.moved(centre + way * axis * (both.reach_mm - each.reach_mm))
                for each, way in ((first, 1), (second, -1))
            ]
            scene = add(scene, *(draw_flaw(scene, rng, shape, depths=PLAIN_DEPTHS) for shape in pair))
    return scene


def _under_mark(scene: Scene, rng: Generator) -> Scene:
    for _ in range(4):
        if shape := place(scene, rng, draw_shape(scene, rng, sizes_px=PLAIN_SIZES_PX)):
            aside = shape.reach_mm * rng.uniform(0, 0.8) * np.exp(2j * np.pi * rng.random())
            above = replace(shape, length_mm=shape.length_mm * rng.uniform(0.6, 1.5)).moved(aside)
            scene = add(scene, draw_flaw(scene, rng, shape, depths=PLAIN_DEPTHS), draw_mark(rng, above))
    return scene


def _fine_pixels(scene: Scene, rng: Generator) -> Scene:
    return _camera(scene, pixel_mm=round(log_uniform(rng, 0.1, 0.2), 2), rows=240, columns=320, blur_px=0.7)


def _coarse_pixels(scene: Scene, rng: Generator) -> Scene:
    return replace(_camera(scene, pixel_mm=round(rng.uniform(1.6, 2), 1), rows=96, columns=128), cells_per_pixel=2)


def _late_start(scene: Scene, rng: Generator) -> Scene:
    lamps_off = scene.heating.duration_s or 0
    return _camera(scene, cold_frames=0, delay_s=lamps_off + rng.uniform(1.5, 8) / scene.camera.fps)


def _shutter(scene: Scene, rng: Generator) -> Scene:
    at_s, jump_k = rng.uniform(0.15, 0.6) * scene.camera.duration_s, pick(rng, (-1, 1)) * rng.uniform(0.15, 0.5)
    return _camera(scene, shutter_at_s=at_s, shutter_frames=int(rng.integers(5, 16)), shutter_jump_k=jump_k)


def _drift(scene: Scene, rng: Generator) -> Scene:
    drift = rng.uniform(2, 4) * np.exp(2j * np.pi * rng.random())
    return _camera(scene, drift_px=(float(drift.real), float(drift.imag)), blur_px=0.5)


def _uncalibrated(scene: Scene, rng: Generator) -> Scene:
    return _camera(scene, output="raw", pattern_k=rng.uniform(0.3, 1.0))


def _eight_bit(scene: Scene, rng: Generator) -> Scene:
    scene = _heating(scene, lamps=(Lamp(pick(rng, (0.0, 1.0)), rng.uniform(0, 1), 0.55, 0.9),))
    first_s = (scene.heating.duration_s or 0) + rng.uniform(0.5, 2) / scene.camera.fps
    return _camera(scene, output="8-bit", stripes_k=rng.uniform(0.03, 0.08), cold_frames=0, delay_s=first_s)


def _cooler(scene: Scene, rng: Generator) -> Scene:
    return layout.scatter_flaws(scene, rng, 8, kinds=["water", "metal"])


def _ribs(scene: Scene, rng: Generator) -> Scene:
    (width, height), pixel_mm = scene.camera.view_mm, scene.camera.pixel_mm
    count, thickness = int(rng.integers(2, 4)), scene.plate.thickness_mm * rng.uniform(1.6, 2.5)
    rib_mm, span_mm, tilt = rng.uniform(7, 13) * pixel_mm, 2 * (width + height), rng.uniform(-3, 3)
    ribs = [Shape(width * (i + 0.5) / count, height / 2, rib_mm, span_mm, "rectangle", tilt) for i in range(count)]
    ribs.append(Shape(width / 2, height * rng.uniform(0.3, 0.7), span_mm, rib_mm, "rectangle", tilt))
    scene = _camera(
        scene, duration_s=1.5 * scene.camera.duration_s
    )  # ribs show only once the heat has crossed the skin
    return _plate(scene, sections=tuple(Section(rib, thickness) for rib in ribs))


def _steps(scene: Scene, rng: Generator) -> Scene:
    (width, height), tilt = scene.camera.view_mm, rng.uniform(-3, 3)
    starts, shares = (
        np.array([0.36, 0.68]) + rng.uniform(-0.06, 0.06, 2),
        (rng.uniform(0.7, 0.8), rng.uniform(0.45, 0.6)),
    )
    steps = [
        Section(
            Shape((start + 1) * width, height / 2, 2 * width, 3 * height, "rectangle", tilt),
            share * scene.plate.thickness_mm,
        )
        for start, share in zip(starts, shares, strict=True)
    ]
    return _plate(scene, sections=tuple(steps))


TROUBLES: dict[str, Callable[[Scene, Generator], Scene]] = {
    "shapes": _shapes,
    "background": _background,
    "through-holes": _through_holes,
    "weave": _weave,
    "afterglow": _afterglow,
    "translucent": _translucent,
    "curved": _curved,
    "large": _large,
    "edge": _edge,
    "close": _close,
    "under-mark": _under_mark,
    "fine-pixels": _fine_pixels,
    "coarse-pixels": _coarse_pixels,
    "late-start": _late_start,
    "shutter": _shutter,
    "drift": _drift,
    "uncalibrated": _uncalibrated,
    "8-bit": _eight_bit,
    "cooler": _cooler,
    "ribs": _ribs,
    "steps": _steps,
}

MATERIALS_FOR = {
    "weave": ("gfrp", "cfrp"),
    "translucent": ("gfrp",),
    "fine-pixels": ("gfrp", "cfrp", "pvc"),
    "cooler": ("gfrp", "cfrp", "pvc"),
}
"""The materials that a trouble is drawn with, where it does not suit them all."""

THICKNESSES_FOR = {"fine-pixels": (1.5, 2.5)}
"""Likewise the range of thickness in mm: a close-up lens is for thin parts."""
