"""Typical thermal properties of the materials that people inspect, at room temperature."""

import math
import re
from dataclasses import dataclass

from heatlens.errors import InputError, require_positive, unknown


@dataclass(frozen=True)
class Material:
    """How a material stores and conducts heat.

    Attributes
    ----------
    name
        What it is called.
    diffusivity
        Through the thickness, in mm²/s.
    spread
        The relative standard deviation of `diffusivity` among real samples.
    in_plane
        The diffusivities along x (across the columns of a frame) and y (down its rows), in mm²/s.
    heat_capacity
        Density times specific heat, in J/(cm³·K).
    """

    name: str
    diffusivity: float
    spread: float
    in_plane: tuple[float, float]
    heat_capacity: float

    def __post_init__(self) -> None:
        require_positive(diffusivity=self.diffusivity, heat_capacity=self.heat_capacity)
        for value in self.in_plane:
            require_positive(in_plane=value)

    @property
    def conductivity(self) -> float:
        """Through the thickness, in W/(m·K)."""
        return self.diffusivity * self.heat_capacity

    @property
    def effusivity(self) -> float:
        """Through the thickness, in W·s^½/(m²·K)."""
        return 1000 * self.heat_capacity * math.sqrt(self.diffusivity)


def _isotropic(name: str, diffusivity: float, spread: float, heat_capacity: float) -> Material:
    return Material(name, diffusivity, spread, (diffusivity, diffusivity), heat_capacity)


MATERIALS = {
    entry.name: entry
    for entry in (
        Material("cfrp", 0.50, 0.13, (2.5, 2.5), 1.6),
        Material("gfrp", 0.13, 0.15, (0.17, 0.17), 2.28),
        _isotropic("pvc", 0.136, 0.08, 1.35),
        _isotropic("pmma", 0.102, 0.08, 1.75),
        _isotropic("ptfe", 0.114, 0.08, 2.2),
        _isotropic("epoxy", 0.12, 0.15, 1.65),
        _isotropic("polycarbonate", 0.14, 0.08, 1.44),
        _isotropic("stainless-steel", 4.2, 0.07, 3.8),
        _isotropic("mild-steel", 14.2, 0.10, 3.65),
        _isotropic("aluminium", 65.0, 0.17, 2.43),
        _isotropic("titanium-alloy", 2.9, 0.07, 2.35),
        _isotropic("copper", 115.0, 0.03, 3.45),
        _isotropic("concrete", 0.70, 0.25, 2.05),
    )
}

_ALIASES = {
    "cfrp": ("carbon", "carbon fibre", "carbon fiber", "carbon epoxy", "cfk", "crp"),
    "gfrp": ("grp", "gfk", "glass fibre", "glass fiber", "glass epoxy", "fibreglass", "fiberglass"),
    "pvc": ("polyvinyl chloride", "upvc"),
    "pmma": ("acrylic", "plexiglas", "plexiglass", "perspex"),
    "ptfe": ("teflon",),
    "epoxy": ("epoxy resin",),
    "polycarbonate": ("pc",),
    "stainless-steel": ("stainless", "inox", "ss304", "ss316", "aisi 304", "aisi 316"),
    "mild-steel": ("carbon steel", "low carbon steel", "structural steel", "s235"),
    "aluminium": ("aluminum", "aluminium alloy", "aluminum alloy", "al", "alu"),
    "titanium-alloy": ("ti-6al-4v", "ti64"),
    "copper": ("cu",),
}
_AMBIGUOUS = {
    "steel": ("mild-steel", "stainless-steel"),
    "frp": ("cfrp", "gfrp"),
    "composite": ("cfrp", "gfrp"),
}


def material(name: str) -> Material:
    """Return the material with this name or alias, in any letter case and with any spaces or hyphens.

    Examples
    --------
    >>> material("Stainless steel").diffusivity
    4.2
    """
    wanted = _letters(name)
    if wanted in _AMBIGUOUS:
        choices = " or ".join(f"{each} ({MATERIALS[each].diffusivity:g} mm²/s)" for each in _AMBIGUOUS[wanted])
        raise InputError(f"the material {name!r} is ambiguous; choose {choices}")
    for known, entry in MATERIALS.items():
        if wanted in map(_letters, (known, *_ALIASES.get(known, ()))):
            return entry
    raise unknown("material", name.strip().lower(), MATERIALS)


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
