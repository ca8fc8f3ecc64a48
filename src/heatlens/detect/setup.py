"""What the user knows about the part and the camera."""

from dataclasses import dataclass

from heatlens.errors import require_positive
from heatlens.physics.materials import Material, material


@dataclass(frozen=True)
class Setup:
    """The facts that turn pixels and seconds into millimetres. Flaws are found without any of them.

    Attributes
    ----------
    pixel_mm
        The width of one pixel on the part.
    material
        A name from `heatlens.physics.materials`.
    diffusivity
        Through the thickness, in mm²/s. It replaces the material's.
    thickness_mm
        Of the part. Where the back wall shows in the recording, this gives the diffusivity.
    """

    pixel_mm: float | None = None
    material: str | None = None
    diffusivity: float | None = None
    thickness_mm: float | None = None

    def __post_init__(self) -> None:
        require_positive(pixel_mm=self.pixel_mm, diffusivity=self.diffusivity, thickness_mm=self.thickness_mm)
        self.known_material()

    def known_material(self) -> Material | None:
        """Return the named material's typical properties."""
        return None if self.material is None else material(self.material)
