"""Cut a scene's plate into cells: thin at the heated face, with a boundary at the exact depth of every flaw.

Units are mm, s, mJ and mW, in which conductivity and heat capacity keep their usual numbers.
"""

import math
from itertools import pairwise

import numpy as np

from heatlens.physics.conduction import Body
from heatlens.physics.materials import Material, material
from heatlens.physics.scene import Scene
from heatlens.physics.shapes import Grid

LAYER_GROWTH = 0.16  # each layer is this much thicker than the last: a sound slab comes out within 0.5 %
SAME_DEPTH = 1e-4  # depths this close, relatively, share a boundary
VOID = 1e-5  # the share of material left in an empty cell, so that none has zero capacity
EDGE_DETOUR = 0.5  # in cells, the path round a thin flaw's edge: matches a grid six times finer
WEAVE_DEPTH_MM = 0.25  # one ply
WEAVE_CONDUCTION = 3.0  # resin-rich crossings change conduction more than colour
FILLINGS = {"water": Material("water", 0.143, 0.0, (0.143, 0.143), 4.18), "metal": material("mild-steel")}


def layer_faces(scene: Scene, first_mm: float) -> np.ndarray:
    """Return the depths in mm of the boundaries between layers, the first layer being about `first_mm` thick."""
    plate = scene.plate
    wanted = [0.0, plate.thickness_mm, *(section.thickness_mm for section in plate.sections)]
    for flaw in scene.flaws:
        wanted += [flaw.depth_mm, min(flaw.depth_mm + (flaw.thickness_mm or 0), plate.thickest_mm)]
    depths = np.unique(wanted)
    depths = depths[np.diff(depths, append=np.inf) > SAME_DEPTH * depths]
    scale = first_mm / LAYER_GROWTH
    runs = [
        np.linspace(top, bottom, math.ceil((bottom - top) / LAYER_GROWTH), endpoint=False)
        for top, bottom in pairwise(np.log1p(depths / scale))
    ]
    return np.append(scale * np.expm1(np.concatenate(runs)), depths[-1])


def build(scene: Scene, grid: Grid, faces: np.ndarray, weave: np.ndarray) -> Body:
    """Return the network of cells. `weave` is the relative change of absorption that a woven ply gives each cell."""
    thickness = np.diff(faces).astype(np.float32)[:, None]
    width = np.diff(grid.x_edges).astype(np.float32)
    height = np.float32(grid.y_edges[1] - grid.y_edges[0])
    solid = _solid(scene, grid, faces)
    capacity, along_x, along_y, in_depth = _properties(scene, grid, faces, solid)
    in_depth[:, faces[1:] <= WEAVE_DEPTH_MM] *= (1 + WEAVE_CONDUCTION * weave[:, None]).clip(0.2)

    half_resistance = thickness / 2 / in_depth
    resistance = half_resistance + np.roll(half_resistance, -1, axis=1)
    _add_thin_flaws(resistance, scene, grid, faces)
    to_below = width * height / resistance
    to_right = _in_series(width / 2 / along_x, axis=2) * thickness * height
    to_next_row = _in_series(height / 2 / along_y, axis=0) * thickness * width
    to_below[:, -1] = to_right[:, :, -1] = to_next_row[-1] = 0

    loss = np.float32(scene.plate.loss_w_m2k / 1000)
    exposed = -np.diff(solid, axis=1, append=np.float32(0))
    exposed[:, 0] += solid[:, 0]
    to_air = exposed * width * height * loss / (1 + loss * thickness / 2 / scene.plate.material.conductivity)
    arrays = capacity * thickness * width * height, to_right, to_next_row, to_below, to_air
    return Body(*(np.ascontiguousarray(array, np.float32) for array in arrays))


def _face(faces: np.ndarray, depth_mm: float) -> int:
    return int(abs(faces - min(depth_mm, faces[-1])).argmin())


def _in_series(half_resistance: np.ndarray, axis: int) -> np.ndarray:
    return 1 / (half_resistance + np.roll(half_resistance, -1, axis))


def _solid(scene: Scene, grid: Grid, faces: np.ndarray) -> np.ndarray:
    """Return the share of each cell that is not air."""
    layer = np.arange(len(faces) - 1)[:, None]
    solid = np.zeros((grid.shape[0], len(layer), grid.shape[1]), np.float32)
    solid[:, : _face(faces, scene.plate.thickness_mm)] = 1
    for section in scene.plate.sections:
        solid += grid.coverage(section.shape)[:, None] * ((layer < _face(faces, section.thickness_mm)) - solid)
    for flaw in scene.flaws:
        if flaw.kind == "hole":
            solid[:, _face(faces, flaw.depth_mm) :] *= 1 - grid.coverage(flaw.shape)[:, None]
    return np.maximum(solid * scene.part(grid)[:, None], np.float32(VOID))


def _properties(scene: Scene, grid: Grid, faces: np.ndarray, solid: np.ndarray) -> list[np.ndarray]:
    """Return each cell's heat capacity, and its conductivity along x, along y and in depth."""
    arrays = [solid * value for value in _constants(scene.plate.material)]
    for flaw in scene.flaws:
        if flaw.kind in FILLINGS:
            layers = slice(_face(faces, flaw.depth_mm), _face(faces, flaw.depth_mm + (flaw.thickness_mm or math.inf)))
            share = grid.coverage(flaw.shape)[:, None]
            for array, value in zip(arrays, _constants(FILLINGS[flaw.kind]), strict=True):
                array[:, layers] += share * (solid[:, layers] * value - array[:, layers])
    return arrays


def _constants(matter: Material) -> np.ndarray:
    return (matter.heat_capacity * np.array([1, *matter.in_plane, matter.diffusivity])).astype(np.float32)


def _add_thin_flaws(resistance: np.ndarray, scene: Scene, grid: Grid, faces: np.ndarray) -> None:
    """Add each delamination and insert, in series with the layers on either side.

    A cell has one temperature, so an uncovered sliver would drain all of it and the flaw would seem too small.
    The covered and open shares are therefore joined in parallel through the detour that heat really takes.
    """
    matter = scene.plate.material
    cell_mm = (grid.y_edges[1] - grid.y_edges[0]) * math.sqrt(matter.diffusivity / np.mean(matter.in_plane))
    for flaw in scene.flaws:
        if flaw.resistance:
            share, full = grid.coverage(flaw.shape), 1000 * flaw.resistance
            detour = min(EDGE_DETOUR * cell_mm, 2 * flaw.depth_mm) / matter.conductivity
            resistance[:, _face(faces, flaw.depth_mm) - 1] += share * full * detour / (detour + (1 - share) * full)
