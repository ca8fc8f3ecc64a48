"""What a simulation is given: a plate, its flaws and marks, the heating and the camera."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from heatlens.errors import InputError, require_positive, unknown
from heatlens.physics.materials import Material
from heatlens.physics.shapes import Grid, Shape

FlawKind = Literal["hole", "delamination", "insert", "water", "metal"]
MarkKind = Literal["paint", "pit", "scratch"]
HeatingKind = Literal["flash", "long-pulse", "step", "lock-in"]
Output = Literal["calibrated", "raw", "8-bit", "exact"]
FLAW_KINDS: tuple[FlawKind, ...] = get_args(FlawKind)
MARK_KINDS: tuple[MarkKind, ...] = get_args(MarkKind)
HEATINGS: tuple[HeatingKind, ...] = get_args(HeatingKind)

USUAL_RESISTANCE = {"delamination": 4e-3, "insert": 1e-3}  # m²·K/W: 0.1 mm of air, and 0.25 mm of PTFE
FLASH_S = 0.002  # a xenon tube's discharge
MAX_CELLS = 1280 * 1024  # on the heated face; this many take about 3 GB
MAX_FRAMES = 100_000
MAX_VALUES = 10**9  # frames times pixels, which are held in memory
MAX_FEATURES = 200  # flaws, marks, cutouts or sections; each new depth adds a layer of cells
THINNEST_MM = 0.01  # of a plate, or of the material over a flaw
MAX_PERIODS = 200  # of lock-in heating; tests in practice use tens


def _fields(owner: object, names: str) -> dict[str, float]:
    return {name: getattr(owner, name) for name in names.split()}


def _require_within(low: float, high: float, **values: float) -> None:
    for name, value in values.items():
        if not low <= value <= high:
            bounds = f"at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
            raise InputError(f"{name} must be {bounds}, not {value}")


def _require_among(what: str, name: str, choices: tuple[str, ...]) -> None:
    if name not in choices:
        raise unknown(what, name, choices)


@dataclass(frozen=True)
class Section:
    """A rib, a step or a pocket on the back of a plate: inside `shape` the plate is `thickness_mm` thick."""

    shape: Shape
    thickness_mm: float

    def __post_init__(self) -> None:
        _require_within(THINNEST_MM, 1000, thickness_mm=self.thickness_mm)


@dataclass(frozen=True)
class Plate:
    """The part as it was designed.

    Attributes
    ----------
    material, thickness_mm
        What it is made of, and how thick.
    loss_w_m2k
        Heat lost from each face, by convection and radiation.
    texture
        The relative standard deviation of absorption, in grains about a pixel wide.
    outline, cutouts
        The edge of the part, if it does not fill the view, and the holes right through it.
    sections
        Where the thickness differs; later ones win.
    weave, weave_mm
        The relative swing of absorption in a woven top ply, and the width of a tow.
    translucency, light_depth_mm
        The share of the light that is absorbed inside the plate, and the depth at which it has fallen to 1/e.
    bend_radius_mm
        Bends the plate round a vertical axis in the middle of the view; x is then measured along the surface.
    """

    material: Material
    thickness_mm: float
    loss_w_m2k: float = 10.0
    texture: float = 0.008
    outline: Shape | None = None
    cutouts: tuple[Shape, ...] = ()
    sections: tuple[Section, ...] = ()
    weave: float = 0.0
    weave_mm: float = 3.0
    translucency: float = 0.0
    light_depth_mm: float = 0.5
    bend_radius_mm: float | None = None

    def __post_init__(self) -> None:
        _require_within(THINNEST_MM, 1000, thickness_mm=self.thickness_mm)
        require_positive(**_fields(self, "weave_mm light_depth_mm bend_radius_mm"))
        _require_within(0, 1e4, loss_w_m2k=self.loss_w_m2k)
        _require_within(0, 0.2, texture=self.texture, weave=self.weave)
        _require_within(0, 1, translucency=self.translucency)

    @property
    def thickest_mm(self) -> float:
        return max([self.thickness_mm, *(section.thickness_mm for section in self.sections)])


@dataclass(frozen=True)
class Flaw:
    """A defect under the surface.

    Attributes
    ----------
    kind
        A "hole" is flat-bottomed and open to the back. A "delamination" or an "insert" is too thin to store heat
        and only resists it. "water" and "metal" (mild steel) replace the material.
    shape, depth_mm
        Its outline, and the distance from the heated face to its top.
    resistance_m2k_w
        Of a delamination or an insert; by default that of 0.1 mm of air or 0.25 mm of PTFE.
    thickness_mm
        Of water or metal; by default it reaches the back.
    """

    kind: FlawKind
    shape: Shape
    depth_mm: float
    resistance_m2k_w: float | None = None
    thickness_mm: float | None = None

    def __post_init__(self) -> None:
        _require_among("kind of flaw", self.kind, FLAW_KINDS)
        _require_within(THINNEST_MM, math.inf, depth_mm=self.depth_mm)
        require_positive(**_fields(self, "resistance_m2k_w thickness_mm"))
        if self.resistance_m2k_w and self.kind not in USUAL_RESISTANCE:
            raise InputError(f"resistance_m2k_w is for a delamination or an insert, not for {self.kind}")
        if self.thickness_mm and self.kind not in ("water", "metal"):
            raise InputError(f"thickness_mm is for water or metal, not for {self.kind}")

    @property
    def resistance(self) -> float | None:
        """In m²·K/W, as given or as usual for its kind; None unless the flaw is thin."""
        return self.resistance_m2k_w or USUAL_RESISTANCE.get(self.kind)


@dataclass(frozen=True)
class Mark:
    """Paint, a pit or a scratch, which multiplies the `absorption` and the `emissivity` of the surface."""

    kind: MarkKind
    shape: Shape
    absorption: float = 1.2
    emissivity: float = 1.0

    def __post_init__(self) -> None:
        _require_among("kind of mark", self.kind, MARK_KINDS)
        _require_within(0, 10, absorption=self.absorption, emissivity=self.emissivity)


@dataclass(frozen=True)
class Lamp:
    """A Gaussian pool of light: its centre and standard deviations as shares of the frame's width and height."""

    x: float = 0.5
    y: float = 0.5
    spread_x: float = 0.6
    spread_y: float = 0.6

    def __post_init__(self) -> None:
        _require_within(-2, 3, x=self.x, y=self.y)
        _require_within(0.02, 100, spread_x=self.spread_x, spread_y=self.spread_y)


@dataclass(frozen=True)
class Heating:
    """The lamps, which come on at time zero.

    Attributes
    ----------
    kind
        A "step" and "lock-in" go on until the recording ends. Lock-in power rises from zero as 1 − cos.
    energy_j_cm2
        Absorbed by the bare surface in all, on average over the view.
    duration_s, frequency_hz
        The length of a long pulse (or of a flash, by default 2 ms), and the frequency of lock-in.
    lamps
        Without any, the light is even.
    afterglow, afterglow_s
        The share of the energy that comes from the lamps as they cool, and the time constant of that.
    glare, glare_k
        Where the hot lamps are mirrored in the surface, and how much warmer that looks at its brightest.
    """

    kind: HeatingKind = "flash"
    energy_j_cm2: float = 2.0
    duration_s: float | None = None
    frequency_hz: float | None = None
    lamps: tuple[Lamp, ...] = ()
    afterglow: float = 0.0
    afterglow_s: float = 0.3
    glare: tuple[Lamp, ...] = ()
    glare_k: float = 5.0

    def __post_init__(self) -> None:
        _require_among("heating", self.kind, HEATINGS)
        require_positive(**_fields(self, "duration_s frequency_hz afterglow_s"))
        _require_within(0, 1e4, energy_j_cm2=self.energy_j_cm2, glare_k=self.glare_k)
        _require_within(0, 1, afterglow=self.afterglow)
        if self.kind == "long-pulse" and self.duration_s is None:
            raise InputError("a long pulse needs duration_s")
        if self.kind in ("step", "lock-in") and (self.duration_s or self.afterglow):
            raise InputError(f"{self.kind} heating lasts the whole recording, so it takes no duration_s or afterglow")
        if (self.kind == "lock-in") != (self.frequency_hz is not None):
            raise InputError("lock-in heating needs frequency_hz, and no other heating takes it")


@dataclass(frozen=True)
class Camera:
    """The camera and its faults.

    Attributes
    ----------
    fps, duration_s
        Frames a second, and how long it films from the first frame after the lamps come on.
    pixel_mm, rows, columns
        The size of a pixel on the part, and of the frame.
    cold_frames, delay_s
        The frames before the lamps come on, and the time from then to the next (by default half a frame period).
    noise_k, row_noise_k, flicker_k
        Standard deviations of the noise of each pixel, row and whole frame.
    pattern_k, stripes_k
        Standard deviations of the fixed offset of each pixel and column.
    ambient_c, ambient_spread_k
        The temperature before heating, and its smooth variation over the view.
    ceiling_c, dead_share
        Where the detector saturates, and the share of pixels that are stuck at zero or at a high value.
    blur_px, drift_px
        The standard deviation of the lens's blur, and how far the picture has moved in (x, y) by the last frame.
    shutter_at_s, shutter_frames, shutter_jump_k
        When the shutter closes, for how many frames the picture is frozen, and the mean offset afterwards.
    output
        "calibrated" is counts of 0.02 K from 0 °C; "raw" is 14-bit counts that follow radiance; "8-bit" is each
        frame stretched to its own range; "exact" is the temperature in °C, unrounded and with none of these faults.
    """

    fps: float
    duration_s: float
    pixel_mm: float = 1.0
    rows: int = 144
    columns: int = 192
    cold_frames: int = 10
    delay_s: float | None = None
    noise_k: float = 0.025
    row_noise_k: float = 0.006
    flicker_k: float = 0.006
    pattern_k: float = 0.03
    stripes_k: float = 0.0
    ambient_c: float = 21.0
    ambient_spread_k: float = 0.08
    ceiling_c: float = 120.0
    dead_share: float = 0.0005
    blur_px: float = 0.0
    drift_px: tuple[float, float] = (0.0, 0.0)
    shutter_at_s: float | None = None
    shutter_frames: int = 8
    shutter_jump_k: float = 0.3
    output: Output = "calibrated"

    def __post_init__(self) -> None:
        _require_among("output", self.output, get_args(Output))
        require_positive(**_fields(self, "fps duration_s rows columns delay_s shutter_at_s"))
        _require_within(0.001, 100, pixel_mm=self.pixel_mm)
        _require_within(0, 100, **_fields(self, "noise_k row_noise_k flicker_k pattern_k stripes_k ambient_spread_k"))
        _require_within(0, MAX_FRAMES, cold_frames=self.cold_frames, shutter_frames=self.shutter_frames)
        _require_within(0, 1000, ambient_c=self.ambient_c)
        _require_within(self.ambient_c, 1200, ceiling_c=self.ceiling_c)
        _require_within(0, 1, dead_share=self.dead_share)
        _require_within(0, 20, blur_px=self.blur_px)
        _require_within(-100, 100, drift_px=math.hypot(*self.drift_px), shutter_jump_k=self.shutter_jump_k)
        if not 2 <= self.fps * self.duration_s <= MAX_FRAMES:
            raise InputError(f"fps times duration_s must give 2 to {MAX_FRAMES:,} frames")
        if len(self.times) * self.rows * self.columns > MAX_VALUES:
            raise InputError(f"frames times pixels is over the simulator's limit of {MAX_VALUES:,}")

    @property
    def times(self) -> np.ndarray:
        """When each frame is taken, in seconds from the moment that the lamps come on."""
        delay = self.delay_s or 0.5 / self.fps
        last_cold = min(delay, 1 / self.fps) - 1 / self.fps
        cold = last_cold - np.arange(self.cold_frames)[::-1] / self.fps
        return np.concatenate([cold, delay + np.arange(round(self.fps * self.duration_s)) / self.fps])

    @property
    def view_mm(self) -> tuple[float, float]:
        """Width and height."""
        return self.columns * self.pixel_mm, self.rows * self.pixel_mm


@dataclass(frozen=True)
class Scene:
    """Everything that a simulation needs.

    Attributes
    ----------
    plate, camera, heating, flaws, marks
        The test and the part.
    seed
        Fixes the texture and the noise.
    trouble
        The name of what makes this set-up hard, for the record.
    cells_per_pixel
        Along each side; more resolve flaws that are only a few pixels wide, at a cost that grows with the square.
    """

    plate: Plate
    camera: Camera
    heating: Heating = Heating()
    flaws: tuple[Flaw, ...] = ()
    marks: tuple[Mark, ...] = ()
    seed: int = 0
    trouble: str = ""
    cells_per_pixel: int = 1

    def __post_init__(self) -> None:
        _require_within(0, math.inf, seed=self.seed)
        _require_within(1, 16, cells_per_pixel=self.cells_per_pixel)
        if self.camera.rows * self.camera.columns * self.cells_per_pixel**2 > MAX_CELLS:
            raise InputError(f"the frame has more than the simulator's limit of {MAX_CELLS:,} cells")
        if (self.plate.bend_radius_mm or math.inf) <= self.camera.view_mm[0] / 2:
            raise InputError(f"bend_radius_mm must be over half the view's width, {self.camera.view_mm[0] / 2:g} mm")
        if (self.heating.frequency_hz or 0) * self.camera.times[-1] > MAX_PERIODS:
            raise InputError(f"the recording is over the simulator's limit of {MAX_PERIODS} lock-in periods")
        if max(map(len, (self.flaws, self.marks, self.plate.cutouts, self.plate.sections))) > MAX_FEATURES:
            raise InputError(f"the simulator's limit is {MAX_FEATURES} each of flaws, marks, cutouts and sections")
        for number, flaw in enumerate(self.flaws, 1):
            if flaw.depth_mm >= (thickness := self.thickness_at(flaw.shape)):
                raise InputError(
                    f"flaw {number} is {flaw.depth_mm:g} mm deep where the plate is {thickness:g} mm thick"
                )

    @property
    def features(self) -> tuple[Flaw | Mark, ...]:
        """The flaws, then the marks."""
        return *self.flaws, *self.marks

    @property
    def heating_s(self) -> float:
        """How long the lamps are on."""
        return self.heating.duration_s or (FLASH_S if self.heating.kind == "flash" else float(self.camera.times[-1]))

    def thickness_at(self, shape: Shape) -> float:
        """Return the plate's thickness in mm at the centre of a shape."""
        centre = np.array(shape.x_mm), np.array(shape.y_mm)
        over = (section.thickness_mm for section in reversed(self.plate.sections) if section.shape.contains(*centre))
        return next(over, self.plate.thickness_mm)

    def grid(self, cells_per_pixel: int = 1) -> Grid:
        """Return the patches of surface that the pixels see, each cut into so many cells along both sides."""
        width, height = self.camera.view_mm
        x = np.linspace(0, width, self.camera.columns * cells_per_pixel + 1)
        if radius := self.plate.bend_radius_mm:
            x = width / 2 + radius * np.arcsin((x - width / 2) / radius)
        return Grid(x, np.linspace(0, height, self.camera.rows * cells_per_pixel + 1))

    def part(self, grid: Grid) -> np.ndarray:
        """Return the share of each cell that the part fills."""
        share = grid.coverage(self.plate.outline) if self.plate.outline else np.ones(grid.shape, np.float32)
        for cutout in self.plate.cutouts:
            share *= 1 - grid.coverage(cutout)
        return share
