"""How to record a part of a given material and thickness."""

import math
from dataclasses import dataclass

from heatlens.errors import InputError, require_positive
from heatlens.physics import materials

SHALLOWEST_SHARE = 0.08  # of the thickness: about one ply of a laminate
LENGTH = 0.4  # of thickness²/α; by then the back wall is plain to see
FRAMES_BEFORE_ONSET = 4  # in the shallowest flaw's depth²/α, so that one or two show the surface alone
COLD_FRAMES = 20


@dataclass(frozen=True)
class Plan:
    """A recording that shows flaws from `shallowest_mm` down to three quarters of the thickness.

    Attributes
    ----------
    fps, duration_s
        The least frame rate, and how long to go on after the heating.
    lead_s
        How long to record before it.
    longest_pulse_s
        Heating up to this long acts as a flash. Longer pulses work too, and put in more heat.
    lock_in_hz
        For periodic heating: the frequency whose wave reaches half the thickness.
    largest_pixel_mm
        Three of these span a flaw as wide as half the thickness.
    """

    fps: float
    duration_s: float
    lead_s: float
    longest_pulse_s: float
    lock_in_hz: float
    largest_pixel_mm: float
    shallowest_mm: float


def plan(
    thickness_mm: float,
    *,
    material: str | None = None,
    diffusivity: float | None = None,
    shallowest_mm: float | None = None,
) -> Plan:
    """Advise on a recording. A named material's spread is allowed for, and `diffusivity` in mm²/s replaces it.

    Examples
    --------
    >>> advice = plan(5, diffusivity=0.125)
    >>> round(advice.duration_s), round(advice.fps, 1)
    (80, 3.1)
    """
    require_positive(thickness_mm=thickness_mm, diffusivity=diffusivity, shallowest_mm=shallowest_mm)
    named = None if material is None else materials.material(material)
    if diffusivity:
        slow = fast = diffusivity
    elif named:
        slow, fast = named.diffusivity / (1 + named.spread), named.diffusivity * (1 + named.spread)
    else:
        raise InputError("a plan needs a material or a diffusivity")
    shallowest_mm = shallowest_mm or SHALLOWEST_SHARE * thickness_mm
    if shallowest_mm >= thickness_mm:
        raise InputError(f"the shallowest flaw, at {shallowest_mm:g} mm, must lie within the thickness")
    onset = shallowest_mm**2 / fast
    fps = FRAMES_BEFORE_ONSET / onset
    wave = slow / (math.pi * (thickness_mm / 2) ** 2)
    return Plan(
        fps, LENGTH * thickness_mm**2 / slow, COLD_FRAMES / fps, onset / 4, wave, thickness_mm / 6, shallowest_mm
    )
