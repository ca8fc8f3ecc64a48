"""Fit a flaw's place, outline, depth and resistance together to the contrast around it."""

from dataclasses import dataclass, replace

import numpy as np

from heatlens.detect.contrast import Contrast
from heatlens.detect.images import Window, around, from_waves, resized, to_waves, waves
from heatlens.detect.shapes import DIAMOND, FULLY_SQUARE, SIZE, Template
from heatlens.detect.spreading import Spreading
from heatlens.physics.flaw import profiles

DEPTH, RESISTANCE, GAIN, SPREAD_X, SPREAD_Y = range(DIAMOND + 1, DIAMOND + 6)
"""After the pose: the logarithms of depth, of resistance over depth, of a factor on the contrast, and of Dx and Dy."""

OPTICS_PX = 0.6  # the blur of a focused lens and a square pixel
MOST_WAVES = 28  # along each axis of the window
FINEST_WAVE = 14.0  # wavenumber times radius; the template's points cannot carry finer ones
RATE_NODES = 36
MODEL_ERROR = 0.015  # of a flaw's contrast in each bin, at its onset
LATE_MODEL_ERROR = 0.015  # more for each factor e in time after that, when its heat has reached its neighbours
USUAL_RESISTANCE = 3.0  # over depth: between a thin insert and an open gap


@dataclass(frozen=True, eq=False)
class Flaw:
    """A flaw as the forward model sees it.

    Attributes
    ----------
    template
        Its shape.
    values
        Its pose, then `DEPTH` to `SPREAD_Y`.
    sign
        1 for a flaw that holds heat back, -1 for one that draws it away.
    hollow
        Whether it is a hole from the back, and not a gap. Its resistance then has no part.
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
    sign: int = 1
    hollow: bool = False
    hollow_evidence: float = -1.0
    errors: np.ndarray | None = None
    snr: float = 0.0
    misfit: float = 0.0
    cost: float = np.inf

    @property
    def radius(self) -> float:
        """Of a circle of equal area, in pixels."""
        return float(np.exp(self.values[SIZE]))

    @property
    def depth(self) -> float:
        """Over √α: the root of a time."""
        return float(np.exp(self.values[DEPTH]))

    @property
    def resistance(self) -> float:
        """As the depth of sound material that resists as much, over √α; infinite for a hole."""
        return np.inf if self.hollow else self.depth * float(np.exp(self.values[RESISTANCE]))

    @property
    def spreading(self) -> Spreading:
        return Spreading(float(np.exp(self.values[SPREAD_X])), float(np.exp(self.values[SPREAD_Y])), 0)

    def window(self, margin_x: float, margin_y: float, shape: tuple[int, ...]) -> Window:
        """Return the window that holds the outline and these margins."""
        points = self.template.placed(self.values)
        x, y = (points.real.max() + points.real.min()) / 2, (points.imag.max() + points.imag.min()) / 2
        return around(x, y, points.real.max() - x + margin_x, points.imag.max() - y + margin_y, shape)

    def halo(self, age: float) -> tuple[float, float]:
        """Return how far its heat has spread along x and y at this age, in pixels."""
        return 2.4 * np.sqrt(2 * self.spreading.x * age), 2.4 * np.sqrt(2 * self.spreading.y * age)


def first_guess(template: Template, pose: np.ndarray, sign: int, depth: float, contrast: Contrast) -> Flaw:
    """Return a usual flaw of this shape and depth."""
    rest = np.log([depth, USUAL_RESISTANCE, 1, contrast.spreading.x, contrast.spreading.y])
    return Flaw(template, np.r_[pose, rest], sign)


def render(flaw: Flaw, contrast: Contrast) -> tuple[Window, np.ndarray]:
    """Return the flaw's contrast in every bin, over a window that holds all of it."""
    halo_x, halo_y = flaw.halo(contrast.ages[-1])
    window = flaw.window(1.3 * halo_x + 3, 1.3 * halo_y + 3, contrast.mask.shape)
    shape, inner = contrast.mask[window].shape, flaw.window(2, 2, contrast.mask.shape)
    fine = flaw.template.radius_squared(flaw.values, inner, int(np.clip(32 / flaw.radius, 1, 8)))
    place = tuple(
        slice(part.start - whole.start, part.stop - whole.start) for part, whole in zip(inner, window, strict=True)
    )
    sheets = profiles(fine)
    jumps = np.zeros((len(sheets), *shape), np.float32)
    jumps[:, *place] = [resized(sheet, contrast.mask[inner].shape) for sheet in sheets]
    # Waves shorter than the flaw is deep, on the in-plane scale, never reach the surface.
    finest = [8 / (flaw.depth * np.sqrt(rate)) for rate in (flaw.spreading.y, flaw.spreading.x)]
    down, across = (min(size, int(k * size / np.pi) + 2) for size, k in zip(shape, finest, strict=True))
    amplitudes = to_waves(jumps, (down, across)) * _optics(shape, (down, across), OPTICS_PX**2 - 1 / 12)
    table, mix = _tabulated(flaw, contrast, flaw.spreading.rates(shape, (down, across)).ravel())
    amplitudes = _combined(table @ mix, amplitudes.reshape(len(sheets), -1)).reshape(-1, down, across)
    return window, from_waves(amplitudes, shape) * contrast.mask[window]


class Fit:
    """The contrast around a flaw as its longest cosine waves, weighted by their noise and by the model's error."""

    def __init__(
        self, flaw: Flaw, images: np.ndarray, contrast: Contrast, covariance: np.ndarray, edges: tuple[bool, bool]
    ) -> None:
        self.contrast = contrast
        halos = np.minimum(flaw.halo(contrast.ages[-1]), 3 * flaw.radius + np.array(flaw.halo(1.5 * flaw.depth**2)))
        self.window = flaw.window(*np.maximum(halos, 0.6 * flaw.radius + 5), shape=contrast.mask.shape)
        patch, inside = images[:, *self.window], contrast.mask[self.window]
        self.shape = inside.shape
        down, across = (
            int(np.clip(FINEST_WAVE / flaw.radius * n / np.pi, min(n, 6), min(n, MOST_WAVES))) for n in self.shape
        )
        self.counts = down, across
        used = (
            Spreading(1 / across**2 * self.shape[1] ** 2, 1 / down**2 * self.shape[0] ** 2, 0).rates(
                self.shape, self.counts
            )
            < np.pi**2
        )
        used[0, 0] = False  # the level around the flaw is not known well enough to count
        used[:, 0] &= not edges[0]
        used[0, :] &= not edges[1]
        self.used = used.ravel()
        self.optics = _optics(self.shape, self.counts, OPTICS_PX**2).ravel()[self.used]
        self.seen = self._waves_of(patch, inside)
        self.noise = covariance / np.mean(contrast.lighting[self.window][inside] ** 2)
        energy = np.maximum(np.sum(self.seen**2, axis=1) - self.seen.shape[1] * np.diag(self.noise), 0)
        error = MODEL_ERROR + LATE_MODEL_ERROR * np.log1p(contrast.ages / flaw.depth**2)
        self.whiten = _whitener(self.noise + np.diag(error**2 * energy / 16))

        spreading = contrast.spreading
        cool = flaw.sign < 0
        self.usual = np.r_[
            flaw.values[: SIZE + 1], 0, 0, 0, 0, 0, np.log([USUAL_RESISTANCE, 1, spreading.x, spreading.y])
        ]
        shaping = (0.25, 0.25, 0.06, 0.06) if flaw.template.picture is None else (0.05, 0.05, 0, 0)
        gain = 1.0 if cool else contrast.scale_doubt
        self.leeway = np.array([flaw.radius + 3, flaw.radius + 3, 1, *shaping, 9, 1.6, gain, *[spreading.doubt] * 2])
        self.usual[DEPTH] = np.log(min(contrast.slab.thickness, 2 * np.sqrt(contrast.ages[-1])) / 2)
        self.leeway[DEPTH] = 1.0
        if spreading.doubt < 0.1:
            self.leeway[SPREAD_X:] = 0

    def _waves_of(self, patch: np.ndarray, inside: np.ndarray) -> np.ndarray:
        if not inside.all():
            from heatlens.decay.bad_pixels import fill

            patch = patch.copy()
            fill(patch, ~inside)
        return to_waves(patch, self.counts).reshape(len(patch), -1)[:, self.used]

    def best_depth(self, flaw: Flaw, depths: np.ndarray) -> Flaw:
        """Return the flaw at the depth whose course in time fits best, with the resistance that suits its strength."""
        jumps, seen, trials = self._jumps(flaw), self.whiten @ self.seen, []
        for depth in depths:
            values = flaw.values.copy()
            values[DEPTH] = np.log(depth)
            model = _combined(self._fading(replace(flaw, values=values)), jumps)
            scale = np.vdot(model, seen) / (np.vdot(model, model) + 1e-30)
            values[RESISTANCE] += np.clip(1.5 * np.log(max(scale, 1e-3)), -3, 2)
            trials.append((max(scale, 0) * np.vdot(model, seen), values))
        return replace(flaw, values=max(trials, key=lambda trial: trial[0])[1])

    def run(self, flaw: Flaw, steps: int) -> Flaw:
        """Refine the flaw by damped Gauss-Newton steps."""
        self.free = np.flatnonzero(self.leeway * ~(flaw.hollow & (np.arange(len(self.leeway)) == RESISTANCE)))
        seen, damping = self.whiten @ self.seen, 0.01
        precision = 1 / self.leeway[self.free] ** 2

        def state(flaw: Flaw) -> tuple[Flaw, np.ndarray, np.ndarray, np.ndarray]:
            fading, jumps = self._fading(flaw), self._jumps(flaw)
            model = _combined(fading, jumps)
            cost = np.sum((seen - model) ** 2) + precision @ (flaw.values - self.usual)[self.free] ** 2
            return replace(flaw, cost=float(cost)), fading, jumps, model

        flaw, fading, jumps, model = state(flaw)
        for _ in range(steps):
            slopes = np.array([self._slope(flaw, index, fading, jumps, model).ravel() for index in self.free])
            normal = (slopes @ slopes.T).astype(float) + np.diag(precision)
            pull = slopes @ (seen - model).ravel() - precision * (flaw.values - self.usual)[self.free]
            before = flaw.cost
            for _ in range(5):
                step = np.linalg.solve(normal + damping * np.diag(np.diag(normal)), pull)
                trial = state(self._moved(flaw, step))
                if trial[0].cost < flaw.cost:
                    flaw, fading, jumps, model = trial
                    damping /= 8
                    break
                damping = max(10 * damping, 1e-3)
            if before - flaw.cost < 0.3 + 0.002 * flaw.cost:
                break

        errors = np.zeros(len(flaw.values))
        errors[self.free] = np.sqrt(np.diag(np.linalg.inv(normal)) * max(flaw.cost / seen.size, 1))
        plain = _whitener(self.noise)
        model, seen = plain @ np.linalg.solve(self.whiten, model), plain @ self.seen
        power = float(np.vdot(model, model)) + 1e-30
        misfit = np.sqrt(max(np.sum((seen - model) ** 2) - 1.2 * seen.size, 0) / power)
        return replace(flaw, errors=errors, snr=float(np.vdot(model, seen) / np.sqrt(power)), misfit=float(misfit))

    def _moved(self, flaw: Flaw, step: np.ndarray) -> Flaw:
        limits = np.array([flaw.radius / 2 + 1] * 2 + [0.4, 0.3, 0.3, 0.1, 0.1, 0.4, 1.5, 0.7, 0.7, 0.7])[self.free]
        values = flaw.values.copy()
        values[self.free] += step / max(np.abs(step / limits).max(), 1)
        values[DEPTH] = np.clip(
            values[DEPTH], np.log(self.contrast.earliest) / 2 - 1.5, np.log(0.95 * self.contrast.slab.thickness)
        )
        values[SIZE] = np.clip(values[SIZE], -0.5, np.log(max(self.shape)))
        values[DIAMOND - 1 : DIAMOND + 1] *= min(
            FULLY_SQUARE / (np.hypot(values[DIAMOND - 1], values[DIAMOND]) + 1e-9), 1
        )
        return replace(flaw, values=values)

    def _slope(self, flaw: Flaw, index: int, fading: np.ndarray, jumps: np.ndarray, model: np.ndarray) -> np.ndarray:
        if index == GAIN:
            return model
        values = flaw.values.copy()
        values[index] += 0.01
        nudged = replace(flaw, values=values)
        fading = self._fading(nudged) if index == SIZE or index >= DEPTH else fading
        return (_combined(fading, self._jumps(nudged) if index < DEPTH else jumps) - model) / np.float32(0.01)

    def _jumps(self, flaw: Flaw) -> np.ndarray:
        """Return the waves of each profile of the jump, as (profiles, waves)."""
        points = flaw.template.placed(flaw.values)
        down = waves(points.imag - self.window[0].start, self.shape[0], self.counts[0])
        across = waves(points.real - self.window[1].start, self.shape[1], self.counts[1])
        # The waves would mirror whatever lies outside the frame back into it.
        rows, columns = self.contrast.mask.shape
        seen = np.clip(np.minimum(points.imag, rows - 1 - points.imag) + 1, 0, 1)
        seen *= np.clip(np.minimum(points.real, columns - 1 - points.real) + 1, 0, 1)
        weights = flaw.template.weights * (seen * flaw.radius**2).astype(np.float32)
        amplitudes = (weights[:, None, :] * np.ascontiguousarray(down.T)).reshape(-1, len(points)) @ across
        return amplitudes.reshape(len(weights), -1)[:, self.used] * self.optics

    def _fading(self, flaw: Flaw) -> np.ndarray:
        """Return what each wave of each profile adds to each whitened bin, as (profiles, bins, waves)."""
        table, mix = _tabulated(flaw, self.contrast, flaw.spreading.rates(self.shape, self.counts).ravel()[self.used])
        return self.whiten @ table @ mix


def _tabulated(flaw: Flaw, contrast: Contrast, rates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the flaw's response at a few rates, and the matrix that interpolates from those to `rates`."""
    places = np.log1p(rates * contrast.ages[-1])
    spacing = max(places.max(), 1e-3) / (RATE_NODES - 1)
    nodes = np.expm1(spacing * np.arange(RATE_NODES)) / contrast.ages[-1]
    leak = flaw.template.leak(flaw.values, flaw.spreading.x, flaw.spreading.y)
    table = contrast.response(flaw.depth, flaw.resistance, leak, nodes)
    mix = 1 - np.abs((places / spacing).astype(np.float32) - np.arange(RATE_NODES, dtype=np.float32)[:, None])
    return (flaw.sign * np.exp(flaw.values[GAIN]) * table).astype(np.float32), np.maximum(mix, 0, out=mix)


def _combined(fading: np.ndarray, jumps: np.ndarray) -> np.ndarray:
    return np.einsum("nbk,nk->bk", fading, jumps)


def _optics(shape: tuple[int, ...], counts: tuple[int, int], variance: float) -> np.ndarray:
    return np.exp(-Spreading(variance / 2, variance / 2, 0).rates(shape, counts)).astype(np.float32)


def _whitener(covariance: np.ndarray) -> np.ndarray:
    return np.linalg.inv(np.linalg.cholesky(covariance)).astype(np.float32)
