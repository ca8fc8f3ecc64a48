"""Closed forms for the heated face of a wide slab, in which heat flows only through the thickness."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from heatlens.physics.materials import Material

TALBOT_NODES = 24  # gives about ten digits in float64


@dataclass(frozen=True)
class Layer:
    """One layer of a slab, with the thermal resistance in m²·K/W between it and what lies behind."""

    material: Material
    thickness_mm: float
    resistance_m2k_w: float = 0.0


def flash_rise(times_s: ArrayLike, layers: Sequence[Layer], loss_w_m2k: float = 0.0) -> np.ndarray:
    """Return the rise in K at these times after an instant flash of 1 J/cm².

    Examples
    --------
    >>> from heatlens.physics.materials import material
    >>> flash_rise([1000], [Layer(material("pmma"), 2)]).round(3)  # 1 J/cm² over 0.35 J/(cm²·K)
    array([2.857])
    """
    return _invert(times_s, layers, loss_w_m2k, integrals=0)


def step_rise(times_s: ArrayLike, layers: Sequence[Layer], loss_w_m2k: float = 0.0) -> np.ndarray:
    """Return the rise in K at these times after 1 W/cm² is switched on. A long pulse is the difference of two."""
    return _invert(times_s, layers, loss_w_m2k, integrals=1)


def periodic_rise(frequency_hz: ArrayLike, layers: Sequence[Layer], loss_w_m2k: float = 0.0) -> np.ndarray:
    """Return the complex amplitude in K under a power that swings by 1 W/cm²; a half-space has a phase of −45°."""
    return _impedance(2j * np.pi * np.asarray(frequency_hz, float), layers, loss_w_m2k)


def _impedance(s: np.ndarray, layers: Sequence[Layer], loss_w_m2k: float) -> np.ndarray:
    """The Laplace transform of `flash_rise`, built up from the back one thermal quadrupole at a time."""
    admittance = np.full_like(s, loss_w_m2k)
    for layer in reversed(layers):
        admittance = admittance / (1 + admittance * layer.resistance_m2k_w)
        half_space = layer.material.effusivity * np.sqrt(s)
        crossing = np.tanh(layer.thickness_mm * np.sqrt(s / layer.material.diffusivity))
        admittance = half_space * (admittance + half_space * crossing) / (half_space + admittance * crossing)
    return 1e4 / (admittance + loss_w_m2k)


def _invert(times_s: ArrayLike, layers: Sequence[Layer], loss_w_m2k: float, integrals: int) -> np.ndarray:
    """Invert the transform along Talbot's contour. The rise is zero until time zero."""
    times = np.asarray(times_s, float)
    angle = np.arange(1, TALBOT_NODES) * np.pi / TALBOT_NODES
    cotangent = 1 / np.tan(angle)
    contour = 0.4 * TALBOT_NODES * np.append(1, angle * (cotangent + 1j))
    weights = 0.4 * np.exp(contour) * np.append(0.5, 1 + 1j * (angle * (1 + cotangent**2) - cotangent))
    later = np.where(times > 0, times, 1)
    s = contour / later[..., None]
    return np.where(times > 0, (_impedance(s, layers, loss_w_m2k) / s**integrals @ weights).real / later, 0)
