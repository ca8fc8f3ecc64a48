"""A flaw as the forward model sees it, and the contrast that it makes."""

import math
from dataclasses import dataclass

import numpy as np

from heatlens.detect.contrast import Contrast
from heatlens.detect.images import Window, around, from_waves, resized, to_waves, within
from heatlens.detect.shapes import DIAMOND, SIZE, Template, X, Y
from heatlens.detect.spreading import Spreading, blurring
from heatlens.physics.flaw import Disc, Kind, profiles

DEPTH, STRENGTH, GAIN, SPREAD = range(DIAMOND + 1, DIAMOND + 5)
"""After the pose: the logarithms of depth, of strength, of a factor on the contrast, and of Dx, then Dy."""

OPTICS_PX = 0.6  # the blur of a focused lens and a square pixel
RATE_NODES = 32
USUAL_STRENGTH = 0.7  # between a thin insert and an open gap


@dataclass(frozen=True, eq=False)
class Flaw:
    """A fitted flaw.

    Attributes
    ----------
    template
        Its shape.
    values
        Its pose, then `DEPTH` to `SPREAD`.
    kind
        As in `heatlens.physics.flaw.Disc`.
    hollow_evidence
        How much better a hole fits than a gap, from -1 to 1.
    errors
        The standard deviation of each value.
    snr
        Its contrast over the noise, gathered over its area and all bins.
    misfit
        What the model leaves unexplained beyond noise, as a share of the flaw's contrast.
    cost
        What the fit minimised.
    """

    template: Template
    values: np.ndarray
    kind: Kind = "gap"
    hollow_evidence: float = -0.5
    errors: np.ndarray | None = None
    snr: float = 0.0
    misfit: float = 0.0
    cost: float = np.inf

    @classmethod
    def usual(cls, template: Template, pose: np.ndarray, kind: Kind, contrast: Contrast) -> "Flaw":
        """Return a flaw of this shape, at a middling depth and resistance."""
        depth = min(contrast.slab.thickness, 2 * np.sqrt(contrast.ages[-1])) / 2.5
        rest = np.log([depth, USUAL_STRENGTH, 1, contrast.spreading.x, contrast.spreading.y])
        return cls(template, np.r_[pose, rest], kind)

    @property
    def radius(self) -> float:
        """Of a circle of equal area, in pixels."""
        return math.exp(self.values[SIZE])

    @property
    def depth(self) -> float:
        """Over √α: the root of a time."""
        return math.exp(self.values[DEPTH])

    @property
    def strength(self) -> float:
        """As in `heatlens.physics.flaw.Disc`. A hole keeps the one it had as a gap."""
        return math.exp(self.values[STRENGTH])

    @property
    def cools(self) -> bool:
        """Whether it draws heat away, where most flaws hold it back."""
        return self.kind in ("sink", "metal")

    @property
    def spreading(self) -> Spreading:
        return Spreading.from_logs(self.values[SPREAD:])

    @property
    def blur_px(self) -> float:
        """How far its heat spreads on the way up."""
        return self.depth * (self.spreading.x * self.spreading.y) ** 0.25

    def halo(self, age: float) -> np.ndarray:
        """Return how far its heat has spread along x and y at this age, in pixels."""
        return 2.4 * np.sqrt(2 * age * np.exp(self.values[SPREAD:]))

    def window(self, margins: np.ndarray | float, shape: tuple[int, ...]) -> Window:
        """Return the window that holds the outline and these margins along x and y."""
        points = self.template.placed(self.values)
        low, high = (np.array([end(points.real), end(points.imag)]) for end in (np.min, np.max))
        (x, y), (reach_x, reach_y) = (low + high) / 2, (high - low) / 2 + margins
        return around(x, y, reach_x, reach_y, shape)

    def covers(self, x: float, y: float) -> bool:
        """Say whether a point lies inside the outline."""
        if math.hypot(x - self.values[X], y - self.values[Y]) > 6 * self.radius:
            return False
        pixel = slice(round(y), round(y) + 1), slice(round(x), round(x) + 1)
        return bool(self.template.radius_squared(self.values, pixel)[0, 0] < 1)

    def response(self, contrast: Contrast, nodes: np.ndarray) -> np.ndarray:
        """Return what each profile of the flaw adds to each bin, for waves that fade at these rates."""
        leak = self.template.leak(self.values, self.spreading.x, self.spreading.y)
        table = contrast.response(Disc(self.kind, self.depth, self.strength, leak), nodes)
        return (np.exp(self.values[GAIN]) * table).astype(np.float32)

    def render(self, contrast: Contrast) -> tuple[Window, np.ndarray]:
        """Return its contrast in every bin, over a window that holds all of it."""
        frame = contrast.mask.shape
        window, inner = self.window(1.3 * self.halo(contrast.ages[-1]) + 3, frame), self.window(2, frame)
        shape = contrast.mask[window].shape
        sheets = profiles(self.template.radius_squared(self.values, inner, int(np.clip(32 / self.radius, 1, 8))))
        jumps = np.zeros((len(sheets), *shape), np.float32)
        jumps[:, *within(inner, window)] = [resized(sheet, contrast.mask[inner].shape) for sheet in sheets]
        # Waves much shorter than the blur on the way up never reach the surface.
        finest = 8 / (self.depth * np.sqrt([self.spreading.y, self.spreading.x]))
        down, across = (min(size, int(k * size / np.pi) + 2) for size, k in zip(shape, finest, strict=True))
        amplitudes = to_waves(jumps, (down, across)) * blurring(shape, OPTICS_PX**2 - 1 / 12, (down, across))
        nodes, mix = rate_nodes(self.spreading.rates(shape, (down, across)).ravel(), contrast.ages[-1])
        amplitudes = combined(self.response(contrast, nodes) @ mix, amplitudes.reshape(len(sheets), -1))
        return window, from_waves(amplitudes.reshape(-1, down, across), shape) * contrast.mask[window]


def rate_nodes(rates: np.ndarray, age: float) -> tuple[np.ndarray, np.ndarray]:
    """Return a few rates, and the matrix that interpolates a response up to this `age` from those to `rates`."""
    places = np.log1p(rates * age)
    spacing = max(places.max(), 1e-3) / (RATE_NODES - 1)
    mix = 1 - np.abs((places / spacing).astype(np.float32) - np.arange(RATE_NODES, dtype=np.float32)[:, None])
    return np.expm1(spacing * np.arange(RATE_NODES)) / age, np.maximum(mix, 0, out=mix)


def combined(responses: np.ndarray, jumps: np.ndarray) -> np.ndarray:
    """Return the (bins, waves) of a flaw, from each profile's responses and its own waves."""
    return np.einsum("nbk,nk->bk", responses, jumps)
