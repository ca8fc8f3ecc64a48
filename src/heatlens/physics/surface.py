"""The optics of the heated face: how much light each cell absorbs, and how well it radiates."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter

from heatlens.physics.scene import Lamp, Scene
from heatlens.physics.shapes import Grid

GRAIN_PX = 1.0  # the standard deviation of the blur that makes the texture
STRAY_LIGHT = 0.2  # what the room scatters into the shadows, against the brightest spot
TOW_WANDER = 0.15  # how far tows stray from straight, in tow widths


@dataclass(frozen=True, eq=False)
class Surface:
    """Maps in (rows, columns) of cells.

    Attributes
    ----------
    absorbed
        The energy taken in, against the mean for a bare, flat surface.
    emissivity
        Against that of a bare, flat surface.
    painted
        The share of each cell that is under opaque paint.
    weave
        The part of the relative change in absorption that is due to a woven ply.
    """

    absorbed: np.ndarray
    emissivity: np.ndarray
    painted: np.ndarray
    weave: np.ndarray


def surface(scene: Scene, grid: Grid, rng: np.random.Generator) -> Surface:
    """Return the optics of a scene's plate, with a texture drawn from `rng`."""
    light = pools(scene.heating.lamps, grid.shape) + STRAY_LIGHT
    grain = smooth_noise(rng, grid.shape, GRAIN_PX * scene.cells_per_pixel)
    weave = _weave(scene, grid, rng) if scene.plate.weave else np.zeros(grid.shape)
    facing = np.diff(grid.y_edges)[:, None] / np.diff(grid.x_edges)  # the cosine of the slope of a bent plate
    absorbed = light / light.mean() * np.exp(scene.plate.texture * grain) * (1 + weave) * facing
    emissivity = 1 - (1 - facing) ** 5  # Schlick's form of Fresnel's law
    painted = np.zeros(grid.shape)
    for mark in scene.marks:
        share = grid.coverage(mark.shape)
        absorbed *= 1 + share * (mark.absorption - 1)
        emissivity *= 1 + share * (mark.emissivity - 1)
        painted = np.maximum(painted, share * (mark.kind == "paint"))
    return Surface(absorbed, emissivity, painted, weave)


def pools(lamps: tuple[Lamp, ...], shape: tuple[int, int]) -> np.ndarray:
    """Return the sum of the lamps' pools of light over the view: 1 at its brightest, or 0 without lamps."""
    y, x = ((np.arange(count) + 0.5) / count for count in shape)
    light = np.zeros(shape)
    for lamp in lamps:
        light += np.exp(-0.5 * (((x - lamp.x) / lamp.spread_x) ** 2 + ((y[:, None] - lamp.y) / lamp.spread_y) ** 2))
    return light / (light.max() or 1)


def smooth_noise(rng: np.random.Generator, shape: tuple[int, int], blur_px: float) -> np.ndarray:
    """Return blurred Gaussian noise with a mean of 0 and a standard deviation of 1."""
    noise = gaussian_filter(rng.standard_normal(shape), blur_px, mode="wrap")
    return (noise - noise.mean()) / (noise.std() or 1)


def _weave(scene: Scene, grid: Grid, rng: np.random.Generator) -> np.ndarray:
    """A plain weave at a random angle, whose tows wander and differ a little."""
    x, y = grid.centres
    tow_px = scene.plate.weave_mm / (grid.y_edges[1] - grid.y_edges[0])
    tows = (x + 1j * y) * np.exp(1j * rng.uniform(0, np.pi)) / scene.plate.weave_mm
    warp, weft = (part + TOW_WANDER * smooth_noise(rng, grid.shape, 5 * tow_px) for part in (tows.real, tows.imag))
    pattern = np.sin(np.pi * warp) * np.sin(np.pi * weft) + 0.25 * smooth_noise(rng, grid.shape, tow_px / 2)
    return scene.plate.weave * pattern.clip(-2, 2)
