"""The surface temperature of a scene's plate at any time.

Conduction is linear, so the plate is solved once, for an instant flash, at times that grow geometrically. Any
heating is that response convolved with the lamps' power, which makes each frame a weighted sum of the solved maps.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline

from heatlens.physics import mesh
from heatlens.physics.conduction import cool
from heatlens.physics.scene import Scene
from heatlens.physics.shapes import Grid
from heatlens.physics.surface import Surface
from heatlens.progress import track

STEP_GROWTH = 0.15  # each time step is this share of the time elapsed
STEP_CELLS = 1.0  # α·dt/dx² stays under this, above which splitting the axes shows at a flaw's edge
MIN_STEPS = 40  # no step is a larger share of the recording, so that late exponential decays stay accurate
MAX_STEPS = 600  # past this many even steps they lengthen: by then the plate is nearly uniform
FIRST_LAYER = 0.25  # its thickness, against the diffusion length at the earliest time that matters
REACH = 7.0  # diffusion lengths beyond which the rise is under 1e-5 of that at the surface
AFTERGLOW_SPAN = 10.0  # time constants after which the lamps are dark
NODES = 24  # Gauss-Legendre points for a pulse, and again for every two lock-in periods


@dataclass(frozen=True, eq=False)
class Response:
    """What the camera's pixels would see after an instant flash of 1 J/cm².

    Attributes
    ----------
    times
        In seconds, rising. Before the first, the plate acts as a half-space.
    rises
        The apparent rise in K, in (times, rows, columns).
    """

    times: np.ndarray
    rises: np.ndarray

    def weights(self, scene: Scene, times: np.ndarray) -> np.ndarray:
        """Return the (frames, solved times) matrix that turns `rises` into the scene's frames at these `times`."""
        heating, length = scene.heating, scene.heating_s
        if frequency := heating.frequency_hz:
            turn = 2 * np.pi * frequency
            on = length - math.sin(turn * length) / turn
            nodes = NODES * math.ceil(1 + frequency * length / 2)
            weights = self._convolve(times, lambda t: (1 - np.cos(turn * t)) / on, length, nodes)
        else:
            weights = self._convolve(times, lambda t: np.full_like(t, 1 / length), length, NODES)
        if heating.afterglow:
            fade = heating.afterglow_s
            tail = self._convolve(times - length, lambda t: np.exp(-t / fade) / fade, AFTERGLOW_SPAN * fade, NODES)
            weights += heating.afterglow * (tail - weights)
        return (heating.energy_j_cm2 * weights).astype(np.float32)

    def _convolve(
        self, times: np.ndarray, power: Callable[[np.ndarray], np.ndarray], length: float, nodes: int
    ) -> np.ndarray:
        """Integrate over u = √lag, in which u·rise is smooth although the rise is infinite at zero."""
        roots = np.sqrt(self.times)
        basis = CubicSpline(roots, np.diag(roots))
        first, last = np.sqrt(np.maximum(times - length, 0)), np.sqrt(np.maximum(times, 0))
        weights = np.zeros((len(times), len(roots)))
        for place, share in zip(*np.polynomial.legendre.leggauss(nodes), strict=True):
            root = first + (last - first) * (place + 1) / 2
            energy = share * (last - first) * power(np.maximum(times - root**2, 0))
            weights += energy[:, None] * basis(np.maximum(root, roots[0]))
        return weights


def respond(scene: Scene, grid: Grid, optics: Surface) -> Response:
    """Solve a scene's plate on `grid`, and average the cells of each pixel."""
    plate, camera, cells = scene.plate, scene.camera, scene.cells_per_pixel
    diffusivity = plate.material.diffusivity
    shallowest = min(
        [plate.thickness_mm, *(s.thickness_mm for s in plate.sections), *(f.depth_mm for f in scene.flaws)]
    )
    earliest = min(0.2 / camera.fps, 0.1 * shallowest**2 / diffusivity)
    faces = mesh.layer_faces(scene, FIRST_LAYER * math.sqrt(diffusivity * earliest))
    body = mesh.build(scene, grid, faces, optics.weave)
    times = _steps(scene, faces[1] ** 2 / diffusivity)
    fastest = max([diffusivity, *(mesh.FILLINGS[f.kind].diffusivity for f in scene.flaws if f.kind in mesh.FILLINGS)])
    reach = np.minimum(np.searchsorted(faces, REACH * np.sqrt(fastest * times)) + 2, len(faces) - 1)

    start = _deposit(scene, optics, faces, body.capacity / grid.areas_mm2[:, None])
    biot = plate.loss_w_m2k / 1000 * faces[1] / 2 / plate.material.conductivity  # over half the first layer
    seen = (optics.emissivity * scene.part(grid) / (1 + biot)).astype(np.float32)
    states = track(cool(body, start, times, None if plate.translucency else reach), "Simulating", len(times))
    kept = _kept(times, earliest)
    rises = [
        (state[:, 0] * seen).reshape(camera.rows, cells, camera.columns, cells).mean(axis=(1, 3))
        for state, keep in zip(states, kept, strict=True)
        if keep
    ]
    return Response(times[kept], np.array(rises))


def _steps(scene: Scene, first_layer_s: float) -> np.ndarray:
    end = float(scene.camera.times[-1])
    cell_mm = scene.camera.pixel_mm / scene.cells_per_pixel
    longest = STEP_CELLS * cell_mm**2 / max(scene.plate.material.in_plane)
    longest = min(max(longest, end / MAX_STEPS), end / MIN_STEPS)
    times = [0.0]
    while times[-1] < end:
        times.append(times[-1] + min(max(STEP_GROWTH * times[-1], first_layer_s / 2), longest))
    return np.array(times[1:])


def _kept(times: np.ndarray, earliest: float) -> np.ndarray:
    """Choose the steps worth storing: from `earliest` on, at most two for each geometric step, and the last."""
    rung = np.floor(np.log(times) / math.log1p(STEP_GROWTH / 2))
    return (times >= earliest) & (np.diff(rung, append=np.inf) > 0)


def _deposit(scene: Scene, optics: Surface, faces: np.ndarray, capacity_per_mm2: np.ndarray) -> np.ndarray:
    """Return the rise in K of each cell just after a flash of 1 J/cm², which is 10 mJ/mm².

    A cell that is partly air absorbs less in proportion, so it warms as much as a full one.
    """
    plate = scene.plate
    inside = (plate.translucency * (1 - optics.painted))[:, None]
    shares = inside * -np.diff(np.exp(-faces / plate.light_depth_mm))[:, None]
    shares[:, :1] += 1 - inside
    full = plate.material.heat_capacity * np.diff(faces)[:, None]
    return 10 * optics.absorbed[:, None] * shares / np.maximum(capacity_per_mm2, full)
