"""What is really in a scene, in the terms in which an inspection reports it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from heatlens.errors import InputError
from heatlens.physics.scene import Flaw, Mark, Scene

FORMAT_VERSION = 1
WHOLE = 0.95  # a feature with less than this share of its area in view is sized by what is in view


@dataclass(frozen=True, eq=False)
class Feature:
    """A flaw or a mark as the camera sees it.

    Attributes
    ----------
    source
        The scene's description of it.
    x_px, y_px
        The column and row of its centre, from 0.
    diameter_mm
        Of a circle of equal area.
    pixels
        The (rows, columns) of the pixels that it covers by at least half; for a hairline, those it covers most.
    """

    source: Flaw | Mark
    x_px: float
    y_px: float
    diameter_mm: float
    pixels: tuple[np.ndarray, ...]


def locate(scene: Scene) -> list[Feature]:
    """Return the scene's flaws and then its marks, refusing any that the camera could not see."""
    grid = scene.grid()
    part, features = scene.part(grid), []
    if not (part >= 0.5).any():
        raise InputError("the part lies outside the view")
    rows, columns = np.indices(grid.shape)
    for source in scene.features:
        shape = source.shape
        share = grid.coverage(shape) * part
        if not share.any():
            width, height = scene.camera.view_mm
            raise InputError(
                f"the {source.kind} at x = {shape.x_mm:g} mm, y = {shape.y_mm:g} mm cannot be seen: it is too small, "
                f"off the part, or outside the view of {width:g} x {height:g} mm"
            )
        area = float((share * grid.areas_mm2).sum())
        diameter = shape.diameter_mm if area > WHOLE * shape.area_mm2 else 2 * (area / np.pi) ** 0.5
        x, y = (float(np.average(index, weights=share)) for index in (columns, rows))
        features.append(Feature(source, x, y, diameter, np.nonzero(share >= share.max() / 2)))
    return features


def describe(scene: Scene, features: list[Feature]) -> dict[str, Any]:
    """Return the content of truth.json. Its `setup` holds the options that an inspector would give."""
    plate, camera, heating = scene.plate, scene.camera, scene.heating
    return {
        "format_version": FORMAT_VERSION,
        "setup": {
            "fps": camera.fps,
            "pixel_mm": camera.pixel_mm,
            "diffusivity": plate.material.diffusivity,
            "thickness_mm": plate.thickness_mm,
        },
        "about": {
            "material": plate.material.name,
            "in_plane_diffusivity": list(plate.material.in_plane),
            "heating": heating.kind,
            "heating_s": 0.0 if heating.kind == "flash" else scene.heating_s,
            "frequency_hz": heating.frequency_hz,
            "heating_starts_s": -float(camera.times[0]),
            "noise_k": camera.noise_k,
            "output": camera.output,
            "trouble": scene.trouble,
            "seed": scene.seed,
        },
        "features": [_row(number, feature) for number, feature in enumerate(features, 1)],
    }


def _row(number: int, feature: Feature) -> dict[str, Any]:
    source, shape = feature.source, feature.source.shape
    row = {
        "id": number,
        "kind": source.kind if isinstance(source, Flaw) else "mark",
        "x": round(feature.x_px, 2),
        "y": round(feature.y_px, 2),
        "depth_mm": source.depth_mm if isinstance(source, Flaw) else 0.0,
        "diameter_mm": round(feature.diameter_mm, 4),
        "form": shape.form,
        "length_mm": round(shape.sides_mm[0], 4),
        "width_mm": round(shape.sides_mm[1], 4),
        "angle_deg": round(shape.angle_deg, 2),
    }
    if isinstance(source, Flaw):
        return row | {"resistance_m2k_w": source.resistance, "thickness_mm": source.thickness_mm}
    return row | {"mark_type": source.kind, "absorption": source.absorption, "emissivity": source.emissivity}
