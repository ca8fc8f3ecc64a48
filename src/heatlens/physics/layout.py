"""Draw random flaws and marks, and find room for them on a plate."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
from numpy.random import Generator
from scipy.ndimage import distance_transform_edt

from heatlens.physics.scene import Flaw, FlawKind, Mark, MarkKind, Scene
from heatlens.physics.shapes import Form, Shape

Choice = TypeVar("Choice")

SIZES_PX = (3.5, 18.0)
DEPTHS = (0.08, 0.72)  # of the thickness
GAP_PX = 12.0  # between features, so that each can be judged alone
MARGIN_PX = 6.0  # from the edge of the part or the view
FINEST = 1 / 7  # pixels smaller than this share of the thickness do not make the flaws any smaller
USUAL_KINDS: tuple[FlawKind, ...] = ("hole", "delamination", "insert")
RESISTANCES = {"delamination": (0.25, 1.0), "insert": (0.035, 0.11)}  # against that of the whole thickness


def log_uniform(rng: Generator, low: float, high: float) -> float:
    """Draw a number whose logarithm is uniform, rounded to four digits."""
    return float(f"{low * (high / low) ** rng.random():.4g}")


def pick(rng: Generator, choices: Sequence[Choice]) -> Choice:
    """Draw one of the choices."""
    return choices[int(rng.integers(len(choices)))]


def unit_mm(scene: Scene) -> float:
    """Return the length in which sizes and gaps are drawn: a pixel, unless pixels are very fine."""
    return max(scene.camera.pixel_mm, FINEST * scene.plate.thickness_mm)


def draw_shape(
    scene: Scene, rng: Generator, form: Form | None = None, sizes_px: tuple[float, float] = SIZES_PX
) -> Shape:
    """Draw a shape at the origin: a circle, or a `form` up to three times as long as it is wide."""
    diameter = log_uniform(rng, *sizes_px) * unit_mm(scene)
    if form is None:
        return Shape(0, 0, diameter)
    stretch = math.sqrt(log_uniform(rng, 1, 3))
    side = diameter * (math.sqrt(math.pi) / 2 if form == "rectangle" else 1)
    return Shape(0, 0, side * stretch, side / stretch, form, rng.uniform(0, 180), int(rng.integers(1 << 30)))


def draw_flaw(
    scene: Scene,
    rng: Generator,
    shape: Shape,
    kinds: Sequence[FlawKind] = USUAL_KINDS,
    depths: tuple[float, float] = DEPTHS,
) -> Flaw:
    """Draw a flaw of this shape, at a share within `depths` of the plate's least thickness there."""
    around = [shape.moved(shape.reach_mm * way) for way in (0, 1, 1j, -1, -1j)]
    kind, thickness = pick(rng, kinds), min(scene.plate.thickness_mm, *map(scene.thickness_at, around))
    whole = thickness / 1000 / scene.plate.material.conductivity
    return Flaw(
        kind,
        shape,
        depth_mm=float(f"{rng.uniform(*depths) * thickness:.3g}"),
        resistance_m2k_w=log_uniform(rng, *np.multiply(whole, RESISTANCES[kind])) if kind in RESISTANCES else None,
        thickness_mm=float(f"{rng.uniform(0.1, 0.3) * thickness:.3g}") if kind in ("water", "metal") else None,
    )


def draw_mark(rng: Generator, shape: Shape, kind: MarkKind = "paint") -> Mark:
    """Draw a mark of this shape. Paint is lighter or darker; a pit or a scratch traps light, and radiates better."""
    if kind != "paint":
        return Mark(kind, shape, round(rng.uniform(1.15, 1.45), 3), round(rng.uniform(1.0, 1.05), 3))
    absorption = rng.uniform(1.06, 1.2) if rng.random() < 0.45 else rng.uniform(0.7, 0.94)
    emissivity = rng.uniform(0.88, 0.98) if absorption < 1 and rng.random() < 0.5 else 1.0
    return Mark(kind, shape, round(absorption, 3), round(emissivity, 3))


def place(scene: Scene, rng: Generator, shape: Shape) -> Shape | None:
    """Move a shape to a random place on the part, clear of everything else; None where there is no room."""
    grid, unit, pixel_mm = scene.grid(), unit_mm(scene), scene.camera.pixel_mm
    x, y = np.broadcast_arrays(*grid.centres)
    free = _clearance_px(scene.part(grid) > 0.5, edge=False) * pixel_mm > shape.reach_mm + MARGIN_PX * unit
    taken = np.zeros(grid.shape, bool)
    for other in scene.features:
        taken |= grid.coverage(other.shape) > 0
    if taken.any():
        free &= _clearance_px(~taken, edge=True) * pixel_mm > shape.reach_mm + GAP_PX * unit
    if not free.any():
        return None
    spot = rng.choice(np.flatnonzero(free))
    return shape.moved(complex(x.flat[spot], y.flat[spot]) + pixel_mm * complex(*rng.uniform(-0.5, 0.5, 2)))


def add(scene: Scene, *features: Flaw | Mark) -> Scene:
    """Return the scene with these flaws and marks too."""
    flaws = [feature for feature in features if isinstance(feature, Flaw)]
    marks = [feature for feature in features if isinstance(feature, Mark)]
    return replace(scene, flaws=(*scene.flaws, *flaws), marks=(*scene.marks, *marks))


def scatter_flaws(
    scene: Scene,
    rng: Generator,
    count: int,
    forms: Sequence[Form | None] = (None,),
    kinds: Sequence[FlawKind] = USUAL_KINDS,
) -> Scene:
    """Add up to `count` flaws, as room allows, the largest first."""
    shapes = [draw_shape(scene, rng, pick(rng, forms)) for _ in range(count)]
    for shape in sorted(shapes, key=lambda each: -each.reach_mm):
        if placed := place(scene, rng, shape):
            scene = add(scene, draw_flaw(scene, rng, placed, kinds))
    return scene


def scatter_marks(scene: Scene, rng: Generator, count: int, forms: Sequence[Form | None] = (None,)) -> Scene:
    """Add up to `count` marks, as room allows: mostly paint, with some pits and scratches."""
    for _ in range(count):
        kind: MarkKind = pick(rng, ("paint",) * 6 + ("pit", "scratch"))
        shape = draw_shape(scene, rng, pick(rng, forms), (2.5, 4.5) if kind == "pit" else SIZES_PX)
        if kind == "scratch":
            length, width = rng.uniform(10, 24) * unit_mm(scene), rng.uniform(0.8, 1.8) * scene.camera.pixel_mm
            shape = Shape(0, 0, length, width, "rectangle", rng.uniform(0, 180))
        if placed := place(scene, rng, shape):
            scene = add(scene, draw_mark(rng, placed, kind))
    return scene


def _clearance_px(free: np.ndarray, edge: bool) -> np.ndarray:
    """The distance from each pixel to the nearest that is not free; `edge` says whether those outside the view are."""
    return distance_transform_edt(np.pad(free, 1, constant_values=edge))[1:-1, 1:-1]
