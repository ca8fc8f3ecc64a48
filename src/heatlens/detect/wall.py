"""What the sound material's own curve says: its thickness in time, its losses, and so its diffusivity."""

from dataclasses import dataclass

import numpy as np

from heatlens.detect.setup import Setup
from heatlens.physics.flaw import Sampling, Slab

WALL_SHOWS = 0.17  # αt/L² at which the back wall has raised the surface by half a per cent
WALL_DOUBT = 0.06  # in a diffusivity taken from the back wall
GIVEN_DOUBT = 0.02
DISAGREEMENT = 1.5  # between a stated diffusivity and the back wall's, past which the user is told


@dataclass(frozen=True)
class Diffusivity:
    """Through the thickness, in mm²/s, with its relative standard deviation and where it came from."""

    value: float
    doubt: float
    source: str


def fit_slab(curve: np.ndarray, sampling: Sampling, ages: np.ndarray) -> tuple[Slab, bool]:
    """Return the slab that cools as `curve` does, and whether its back wall shows beyond doubt."""
    root = np.sqrt(ages[-1])
    logs = np.log(np.maximum(curve, 1e-9 * curve.max()))
    weights = np.sqrt(ages / ages[-1])  # afterglow and a mistimed flash bend the first bins
    # Those two faults are also fitted, as terms that fall off with age.
    faults = np.linalg.qr(np.array([np.ones_like(ages), np.sqrt(ages[0] / ages), ages[0] / ages]).T * weights[:, None])[
        0
    ]

    def left(thickness: float, loss: float) -> np.ndarray:
        gap = weights * (logs - np.log(np.maximum(Slab(thickness, loss).response(sampling), 1e-12)))
        return gap - faults @ (faults.T @ gap)

    def best(thickness: float) -> tuple[float, Slab]:
        loss = 0.0
        for _ in range(3):
            gap = left(thickness, loss)
            slope = (left(thickness, loss + 0.01 / root) - gap) * root / 0.01
            loss = float(np.clip(loss - slope @ gap / (slope @ slope + 1e-30), 0, 1.5 / root))
        return float(np.linalg.norm(left(thickness, loss)) / np.linalg.norm(weights)), Slab(thickness, loss)

    thick = best(4 * root)
    misfit, slab = min(map(best, root * np.geomspace(0.15, 3, 14)), key=lambda trial: trial[0])
    for step in (0.12, 0.06, 0.03, 0.015, 0.008):
        misfit, slab = min(
            [(misfit, slab), *map(best, slab.thickness * np.exp([-step, step]))], key=lambda trial: trial[0]
        )
    shows = ages[-1] > WALL_SHOWS * slab.thickness**2 and misfit < min(0.3 * thick[0], 0.01) and len(ages) > 7
    return (Slab(float(slab.thickness), slab.loss), True) if shows else (thick[1], False)


def choose_diffusivity(setup: Setup, wall: float | None) -> tuple[Diffusivity | None, tuple[str, ...]]:
    """Return the best-founded diffusivity, given the back wall's depth in √s if it shows, and any warnings."""
    named, measured, stated = setup.known_material(), None, None
    if wall and setup.thickness_mm:
        measured = Diffusivity((setup.thickness_mm / wall) ** 2, WALL_DOUBT, "back wall")
    if setup.diffusivity:
        stated = Diffusivity(setup.diffusivity, GIVEN_DOUBT, "given")
    elif named:
        stated = Diffusivity(named.diffusivity, named.spread, f"typical of {named.name}")
    if not (measured and stated):
        return measured or stated, ()
    gap = abs(np.log(measured.value / stated.value))
    if gap < np.log(DISAGREEMENT):
        return (stated if setup.diffusivity else measured), ()
    warning = (
        f"The back wall suggests a diffusivity of {measured.value:.3g} mm²/s, not {stated.value:.3g}. "
        "Check the thickness, the material and the frame rate. The depth intervals are widened to cover both."
    )
    return Diffusivity(stated.value, float(gap) / 1.5, stated.source), (warning,)
