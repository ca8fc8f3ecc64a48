"""The surface contrast above a flaw of finite size, in closed form but for a small Galerkin solve.

In the Laplace domain in time and the Fourier domain in the plane, the slabs above and below a flaw are two admittances.
What the flaw sends to the surface is written as a sum of five profiles (1 - ρ²)^p over its radius ρ. Above a gap (a
delamination or an insert: a thermal resistance) the unknown is the jump in temperature across it. Above a hole it is
the heat that leaves the lid through its rim.

No material is needed. Depths are divided by the root of the through-thickness diffusivity, so their unit is the root
of a time, and an in-plane wave of wavenumber k enters only by the rate κ = Dx·kx² + Dy·ky² at which it fades.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
from scipy.special import i0e, i1e, ive, jv, k0e, k1e, kve

Kind = Literal["gap", "hole", "sink", "metal"]

METAL_CAPACITY = 1.5  # by volume, over that of a plastic or a composite; most metals are near this
LID_MODES = 4  # cosines through the depth of a hole's lid
PROFILE_POWERS = np.array([0.02, 0.15, 0.5, 1.2, 2.5])  # from the flat jump of a wide flaw to the dome of a narrow one


@dataclass(frozen=True, eq=False)
class Sampling:
    """Turns a Laplace transform, known at the rates `s`, into what each bin of a recording holds: ``weights @ F``."""

    s: np.ndarray
    weights: np.ndarray

    @classmethod
    def of_pulse(cls, ages: Sequence[np.ndarray], duration: float) -> "Sampling":
        """For bins that average frames of these ages, counted from the start of a pulse (0 long for a flash).

        Every response is a sum of decaying exponentials, so weights that are right for each of those are right for all.
        """
        youngest = min(np.where(group > duration, group - duration, group).min() for group in ages)
        oldest = max(group.max() for group in ages)
        youngest = max(youngest, min(group.min() for group in ages) / 10)
        s = np.geomspace(0.15 / oldest, 25 / youngest, int(5.5 * math.log10(170 * oldest / youngest)))
        rates = np.r_[0, np.geomspace(0.01 / oldest, 1e4 / youngest, 400)]
        wanted = np.array([_exponential_response(rates, _thinned(group), duration) for group in ages])
        emphasis = np.sqrt(rates + 1 / oldest)[:, None]
        design = s / (s + rates[:, None])
        weights = np.linalg.lstsq(design * emphasis, wanted.T * emphasis, rcond=1e-11)[0]
        return cls(s, weights.T * s)


@dataclass(frozen=True)
class Disc:
    """A round, flat flaw.

    Attributes
    ----------
    kind
        A "gap" is a thermal resistance and a "hole" is drilled from the back. A "sink" soaks up heat, as water does,
        and "metal" is a layer that conducts so well that it warms all at once.
    depth
        Over √α, in √s.
    strength
        A gap's resistance over that of the material above it; how much more heat a sink takes than what it replaces;
        a metal's thickness over its depth.
    leak
        In-plane diffusivity over the square of the radius, in 1/s.
    """

    kind: Kind
    depth: float
    strength: float
    leak: float


@dataclass(frozen=True)
class Slab:
    """A sound plate: thickness over √α, in √s, and heat loss from each face as h / effusivity, in 1/√s."""

    thickness: float
    loss: float = 0.0

    def response(self, sampling: Sampling, fading: np.ndarray | None = None) -> np.ndarray:
        """Return the rise of the heated face in each bin, for unit energy over effusivity.

        Given the rates κ of some in-plane waves, it is that of each wave, as (bins, waves).
        """
        q = np.sqrt(sampling.s if fading is None else sampling.s[:, None] + fading)
        return sampling.weights @ (1 / (self.loss + self._admittance(q, self.thickness)[0]))

    def contrast(self, sampling: Sampling, flaw: Disc, fading: np.ndarray) -> np.ndarray:
        """Return the extra rise above a flaw, for each profile and for in-plane waves that fade at these rates κ.

        Returns
        -------
        (profiles, bins, waves). Times the Fourier transform of each profile, summed, this is that of the extra rise.
        """
        if flaw.kind == "hole":
            return sampling.weights @ self._hole(sampling.s, flaw.depth, flaw.leak**-0.5, fading)
        return sampling.weights @ self._sheet(sampling.s, flaw, fading)

    def _sheet(self, s: np.ndarray, flaw: Disc, fading: np.ndarray) -> np.ndarray:
        """Solve for the jump across the flaw: in temperature for a gap, in heat flux for a sink."""
        wavenumbers, spectra, overlaps, means = _profile_integrals()
        q = np.sqrt(s[:, None] + np.concatenate([[0], flaw.leak * wavenumbers**2, fading]))
        above, reaching = self._admittance(q, flaw.depth)
        below = self._admittance(q, self.thickness - flaw.depth)[0]
        # By reciprocity, what a jump sends up to the surface at κ = 0 is also what the heating sends down to it.
        if flaw.kind == "gap":
            sign, yielding = 1, np.full(len(s), 1 / (flaw.strength * flaw.depth))
            stiffness, rising = above * below / (above + below), reaching * below / (above + below)
        else:
            sign, yielding = -1, 1 / self._uptake(s, flaw, below[:, 0])
            stiffness, rising = 1 / (above + below), reaching / (above + below)
        matrices = (stiffness[:, 1 : len(wavenumbers) + 1] @ spectra).reshape(-1, *overlaps.shape)
        matrices += yielding[:, None, None] * overlaps
        jumps = np.linalg.solve(matrices, (rising[:, :1] * means)[..., None])[..., 0]
        return sign * jumps.T[:, :, None] * rising[:, len(wavenumbers) + 1 :]

    def _uptake(self, s: np.ndarray, flaw: Disc, below: np.ndarray) -> np.ndarray:
        """Return the admittance that a sink or a metal adds to that `below` it."""
        if flaw.kind == "sink":
            return flaw.strength * below
        room, thickness = self.thickness - flaw.depth, flaw.strength * flaw.depth
        rest = room * np.exp(-thickness / room)
        return s * METAL_CAPACITY * thickness + self._admittance(np.sqrt(s), rest)[0] - below

    def _hole(self, s: np.ndarray, depth: float, radius: float, fading: np.ndarray) -> np.ndarray:
        """Match the lid to the plate around it at the rim, then carry the ceiling and the wall up by reciprocity."""
        q = np.sqrt(s[:, None] + np.concatenate([[0], fading]))
        above, reaching = self._admittance(q, depth)
        below = self._admittance(q, self.thickness - depth)[0]
        green = reaching / (above + below)
        opening = below - self.loss  # the hole's ceiling loses heat as a face does
        sound, flux = green[:, :1], green[:, :1] * opening[:, :1]

        lid = np.pi / depth * np.arange(LID_MODES)
        plate = np.pi / self.thickness * np.arange(40 if self.thickness < 10 * depth else 160)
        lid_rates = s[:, None] + lid**2 + 2 * self.loss / depth
        plate_rates = s[:, None] + plate**2 + 2 * self.loss / self.thickness
        inward, outward = np.sqrt(lid_rates), np.sqrt(plate_rates)
        overlap = depth / 2 * np.sinc((plate + np.array([lid, -lid])[..., None]) * depth / np.pi).sum(axis=0)
        inner = 1 / (inward * _scaled_i(1, inward * radius) / _scaled_i(0, inward * radius))
        outer = np.where(plate, 2, 1) / self.thickness / (outward * _k_ratio(outward * radius))
        matrices = (overlap * outer[:, None]) @ overlap.T + np.eye(LID_MODES) * (inner * depth / np.where(lid, 2, 1))[
            :, None
        ]
        signs = np.cos(lid * depth)
        slopes = -np.linalg.solve(matrices, (signs * flux / lid_rates)[..., None])[..., 0]

        radii, projection = _profile_projection()
        reach = inward[..., None] * radius
        shapes = _scaled_i(0, reach * radii) / _scaled_i(0, reach) * np.exp((radii - 1) * reach.real)
        ceiling = sound + flux / (above[:, :1] + self.loss) + np.einsum("sm,smr->sr", signs * slopes * inner, shapes)
        modes = -(slopes @ overlap) * outer
        ends = np.stack([modes * np.cos(plate * depth), modes * plate * np.sin(plate * depth)], axis=1)
        level, tilt = np.moveaxis(ends @ (1 / (plate_rates[..., None] + fading)), 1, 0)
        wall = sound * (below - below[:, :1])[:, 1:] + fading * (level * below[:, 1:] - tilt)
        return green[:, 1:] * (
            (projection @ ceiling.T)[..., None] * opening[:, 1:] - projection.sum(axis=1)[:, None, None] * wall
        )

    def _admittance(self, q: np.ndarray, thickness: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the admittance of a layer whose far face loses heat, and its far over its near temperature."""
        decay = np.exp(-q * thickness)
        echo = decay * decay * (q - self.loss) / (q + self.loss)
        return q * (1 - echo) / (1 + echo), 2 * q * decay / ((q + self.loss) * (1 + echo))


def profiles(radius_squared: np.ndarray) -> np.ndarray:
    """Return each profile of the jump at these values of ρ², stacked on a new first axis."""
    inside = np.maximum(1 - radius_squared, 0)
    return inside ** PROFILE_POWERS.astype(inside.dtype).reshape(-1, *[1] * inside.ndim)


def disc_spectra(wavenumbers: np.ndarray) -> np.ndarray:
    """Return the Hankel transform of each profile on the unit disc, as (profiles, wavenumbers)."""
    order = PROFILE_POWERS[:, None] + 1
    return _spectrum_scales()[:, None] * jv(order, wavenumbers) / wavenumbers**order


@cache
def disc_rings() -> tuple[np.ndarray, np.ndarray]:
    """Return radii and areas that integrate over the unit disc, crowded at the rim where profiles change fastest."""
    nodes, shares = np.polynomial.legendre.leggauss(10)
    angles = (nodes + 1) * np.pi / 4
    return np.sin(angles), np.pi**2 / 4 * np.sin(2 * angles) * shares


@cache
def _profile_projection() -> tuple[np.ndarray, np.ndarray]:
    """Return radii, and the matrix that takes values there to the nearest sum of profiles."""
    radii, areas = disc_rings()
    return radii, np.linalg.pinv((profiles(radii**2) * np.sqrt(areas)).T) * np.sqrt(areas)


def _scaled_i(order: int, x: np.ndarray) -> np.ndarray:
    return ive(order, x) if np.iscomplexobj(x) else (i0e, i1e)[order](x)


def _k_ratio(x: np.ndarray) -> np.ndarray:
    return kve(1, x) / kve(0, x) if np.iscomplexobj(x) else k1e(x) / k0e(x)


def _spectrum_scales() -> np.ndarray:
    return np.array([2**power * math.gamma(power + 1) for power in PROFILE_POWERS])


@cache
def _profile_integrals() -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return a few wavenumbers, the profiles' cross-spectra gathered onto them, and their overlaps and means."""
    near = np.arange(0.05, 40, 0.1)
    far = 40 * np.exp(np.arange(0.05, 10, 0.1))
    exact = disc_spectra(near)
    envelope = _spectrum_scales()[:, None] / far ** (PROFILE_POWERS[:, None] + 1)
    coherence = np.cos(np.pi / 2 * np.subtract.outer(PROFILE_POWERS, PROFILE_POWERS))[..., None]
    products = np.concatenate(
        [exact[:, None] * exact * near * 0.1, envelope[:, None] * envelope * coherence * far * 0.1 / np.pi], axis=2
    )
    nodes = np.r_[0.01, np.geomspace(0.3, 12, 14), np.geomspace(20, 1e6, 9)]
    shares = np.array([np.interp(np.r_[near, far], nodes, unit) for unit in np.eye(len(nodes))])
    spectra = shares @ products.reshape(-1, products.shape[2]).T
    return nodes, spectra, 0.5 / (1 + np.add.outer(PROFILE_POWERS, PROFILE_POWERS)), 0.5 / (1 + PROFILE_POWERS)


def _thinned(ages: np.ndarray) -> np.ndarray:
    """Stand in for a long run of ages with the means of eight equal shares of it."""
    return ages if len(ages) <= 16 else np.interp((np.arange(8) + 0.5) * len(ages) / 8 - 0.5, range(len(ages)), ages)


def _exponential_response(rates: np.ndarray, ages: np.ndarray, duration: float) -> np.ndarray:
    """Return the mean over `ages` of exp(-rate·t) convolved with a pulse of unit energy."""
    lit = np.minimum(ages, duration)[:, None]
    gathered = lit / duration * _relative_rise(lit * rates) if duration else 1.0
    return (gathered * np.exp(-(ages[:, None] - lit) * rates)).mean(axis=0)


def _relative_rise(x: np.ndarray) -> np.ndarray:
    x = np.maximum(x, 1e-12)
    return -np.expm1(-x) / x
