"""Fit a flaw's place, outline, depth and resistance together to the contrast around it."""

from dataclasses import dataclass, replace
from operator import itemgetter

import numpy as np

from heatlens.decay.bad_pixels import fill
from heatlens.detect.contrast import Contrast
from heatlens.detect.flaw import DEPTH, GAIN, OPTICS_PX, SPREAD, STRENGTH, Flaw, combined, rate_nodes
from heatlens.detect.images import to_waves, wavenumbers, waves
from heatlens.detect.search import BAND_WAVENUMBER, Level
from heatlens.detect.shapes import DIAMOND, FULLY_SQUARE, SIZE, SQUARE
from heatlens.detect.spreading import blurring
from heatlens.physics.flaw import Kind

MOST_WAVES = 26  # along each axis of the window
FINEST_WAVE = 14.0  # wavenumber times radius; the template's points cannot carry finer ones
MODEL_ERROR = 0.015  # of a flaw's contrast in each bin, at its onset
LATE_MODEL_ERROR = 0.015  # more for each factor e in time after that, when its heat has reached its neighbours
NUDGE = 0.01
WAVE_SORTS: list[tuple[Kind, float]] = [("gap", -2), ("gap", 0), ("gap", 2.5), ("hole", 1.5), ("sink", 0), ("metal", 0)]


@dataclass(frozen=True, eq=False)
class _State:
    flaw: Flaw
    responses: np.ndarray
    jumps: np.ndarray
    model: np.ndarray


class Fit:
    """The contrast around a flaw as its longest cosine waves, weighted by their noise and by the model's error."""

    def __init__(
        self, flaw: Flaw, images: np.ndarray, contrast: Contrast, levels: list[Level], edges: tuple[bool, bool]
    ) -> None:
        self.contrast = contrast
        halo = np.minimum(flaw.halo(contrast.ages[-1]), 3 * flaw.radius + flaw.halo(1.5 * flaw.depth**2))
        self.window = flaw.window(np.maximum(halo, 0.6 * flaw.radius + 5), contrast.mask.shape)
        patch, inside = images[:, *self.window], contrast.mask[self.window]
        self.shape = inside.shape
        finest = min(FINEST_WAVE / flaw.radius, 5 / flaw.blur_px)
        down, across = (min(max(int(finest * size / np.pi), 8), size, MOST_WAVES) for size in self.shape)
        self.counts = down, across

        used = np.hypot(*np.ogrid[: 1 : down * 1j, : 1 : across * 1j]) <= 1.05
        used[0, 0] = False  # the level around the flaw is not known well enough to count
        used[:, 0] &= not edges[0]
        used[0, :] &= not edges[1]
        k = np.hypot(wavenumbers(self.shape[0], down)[:, None], wavenumbers(self.shape[1], across)).ravel()
        self.used = np.flatnonzero(used)[np.argsort(-k[used.ravel()], kind="stable")]
        self.optics = blurring(self.shape, OPTICS_PX**2, self.counts).ravel()[self.used]
        if not inside.all():
            fill(patch := patch.copy(), ~inside)
        self.raw = to_waves(patch, self.counts).reshape(len(patch), -1)[:, self.used]

        # Each wave has the noise that the search met at its own size.
        level_of = np.clip(np.round(np.log2(BAND_WAVENUMBER / k[self.used])), 0, len(levels) - 1).astype(int)
        numbers, starts = np.unique(level_of, return_index=True)
        self.bands = [slice(*ends) for ends in zip(starts, [*starts[1:], None], strict=True)]
        light = np.mean(contrast.lighting[self.window][inside] ** 2) if inside.any() else 1e-6
        self.noise = np.array([levels[number].covariance / light for number in numbers])
        energy = np.array([np.mean(self.raw[:, band] ** 2, axis=1) for band in self.bands])
        error = (MODEL_ERROR + LATE_MODEL_ERROR * np.log1p(contrast.ages / flaw.depth**2)) ** 2 * energy
        self.whiteners = _whiteners(self.noise + error[:, None] * np.eye(len(patch)))
        self.seen = self._by_band(self.whiteners, self.raw)
        self._mixed: tuple[tuple[float, ...], np.ndarray, np.ndarray] | None = None

    def starts(self, flaw: Flaw, depths: np.ndarray) -> list[Flaw]:
        """Return where to start a fit from, the likeliest first: the best depth for each sort of flaw.

        Under a wave, kind and strength turn the phase as depth does. After a pulse, a gap that already shows in the
        reference image goes on to fade, as a sink does.
        """
        jumps, sorts = self._jumps(flaw), [(flaw.kind, flaw.values[STRENGTH], depths)]
        if self.contrast.periodic:
            sorts = [(kind, strength, depths) for kind, strength in WAVE_SORTS]
        elif flaw.cools:
            sorts.append(("gap", 0, np.minimum(np.sqrt(self.contrast.earliest), depths[-1]) * np.array([0.6, 1.0])))
        trials = [
            max((self._trial(flaw, jumps, kind, strength, depth) for depth in some), key=itemgetter(0))
            for kind, strength, some in sorts
        ]
        return [trial for _, trial in sorted(trials, key=itemgetter(0), reverse=True)]

    def run(self, flaw: Flaw, steps: int) -> Flaw:
        """Refine the flaw by damped Gauss-Newton steps."""
        usual, leeway = _prior(flaw, self.contrast)
        free = np.flatnonzero(leeway)
        precision, damping = 1 / leeway[free] ** 2, 0.003

        def state(flaw: Flaw) -> _State:
            responses, jumps = self._responses(flaw), self._jumps(flaw)
            model = combined(responses, jumps)
            cost = np.sum((self.seen - model) ** 2) + precision @ (flaw.values - usual)[free] ** 2
            return _State(replace(flaw, cost=float(cost)), responses, jumps, model)

        now = state(flaw)
        for _ in range(steps):
            slopes = np.array([self._slope(now, index).ravel() for index in free.tolist()])
            normal = (slopes @ slopes.T).astype(float) + np.diag(precision)
            pull = slopes @ (self.seen - now.model).ravel() - precision * (now.flaw.values - usual)[free]
            before = now.flaw.cost
            for _ in range(5):
                step = np.linalg.solve(normal + damping * np.diag(np.diag(normal)), pull)
                trial = state(self._moved(now.flaw, free, step))
                if trial.flaw.cost < before:
                    now, damping = trial, damping / 20
                    break
                damping = max(10 * damping, 1e-3)
            if before - now.flaw.cost < 0.3 + 0.02 * max(now.flaw.cost - self.seen.size, 0):
                break

        errors = np.zeros(len(usual))
        errors[free] = np.sqrt(np.abs(np.diag(np.linalg.inv(normal))) * max(now.flaw.cost / self.seen.size, 1))
        plain = _whiteners(self.noise)
        model, seen = self._by_band(plain @ np.linalg.inv(self.whiteners), now.model), self._by_band(plain, self.raw)
        power = float(np.vdot(model, model)) + 1e-30
        misfit = float(np.sqrt(max(np.sum((seen - model) ** 2) - 1.2 * seen.size, 0) / power))
        return replace(now.flaw, errors=errors, snr=float(np.vdot(model, seen) / np.sqrt(power)), misfit=misfit)

    def _trial(self, flaw: Flaw, jumps: np.ndarray, kind: Kind, strength: float, depth: float) -> tuple[float, Flaw]:
        """Return how much this sort of flaw could explain, and the flaw, as strong as its contrast suggests."""
        trial = replace(flaw, kind=kind, values=flaw.values.copy())
        trial.values[[DEPTH, STRENGTH]] = np.log(depth), strength
        model = combined(self._responses(trial), jumps)
        overlap, power = float(np.vdot(model, self.seen)), float(np.vdot(model, model)) + 1e-30
        scale = min(max(overlap / power, 1e-3), 3 * np.exp(3 * self.contrast.scale_doubt))
        trial.values[STRENGTH] += np.clip(1.3 * np.log(scale), -3.5, 2.5)
        return scale * (2 * overlap - scale * power), trial

    def _moved(self, flaw: Flaw, free: np.ndarray, step: np.ndarray) -> Flaw:
        limits = np.array([flaw.radius / 2 + 1] * 2 + [0.4, 0.3, 0.3, 0.15, 0.15, 0.4, 2, 0.7, 0.7, 0.7])[free]
        values = flaw.values.copy()
        values[free] += step / max(np.abs(step / limits).max(), 1)
        shallowest, deepest = np.sqrt(self.contrast.earliest) / 4, 0.95 * self.contrast.slab.thickness
        values[DEPTH] = np.clip(values[DEPTH], np.log(shallowest), np.log(deepest))
        values[GAIN] = np.clip(values[GAIN], *np.array([-3, 3]) * _gain_doubt(flaw, self.contrast))
        values[SIZE] = np.clip(values[SIZE], -0.5, np.log(max(self.shape)))
        values[[SQUARE, DIAMOND]] *= min(FULLY_SQUARE / (np.hypot(values[SQUARE], values[DIAMOND]) + 1e-9), 1)
        return replace(flaw, values=values)

    def _slope(self, now: _State, index: int) -> np.ndarray:
        if index == GAIN:
            return now.model
        values = now.flaw.values.copy()
        values[index] += NUDGE
        nudged = replace(now.flaw, values=values)
        responses = self._responses(nudged) if index == SIZE or index >= DEPTH else now.responses
        jumps = self._jumps(nudged) if index < DEPTH else now.jumps
        return (combined(responses, jumps) - now.model) / np.float32(NUDGE)

    def _jumps(self, flaw: Flaw) -> np.ndarray:
        """Return the waves of each profile of the jump, as (profiles, waves)."""
        points = flaw.template.placed(flaw.values)
        y, x = points.imag - self.window[0].start, points.real - self.window[1].start
        down, across = waves(y, self.shape[0], self.counts[0]), waves(x, self.shape[1], self.counts[1])
        # The waves would mirror whatever lies outside the window back into it.
        inside = np.minimum(np.minimum(y, self.shape[0] - 1 - y), np.minimum(x, self.shape[1] - 1 - x)) + 1
        weights = flaw.template.weights * (inside.clip(0, 1) * flaw.radius**2).astype(np.float32)
        amplitudes = (weights[:, None, :] * down).reshape(-1, len(points)) @ across.T
        return amplitudes.reshape(len(weights), -1)[:, self.used] * self.optics

    def _responses(self, flaw: Flaw) -> np.ndarray:
        """Return what each wave of each profile adds to each whitened bin, as (profiles, bins, waves)."""
        key = tuple(flaw.values[SPREAD:])
        if self._mixed is None or self._mixed[0] != key:
            rates = flaw.spreading.rates(self.shape, self.counts).ravel()[self.used]
            self._mixed = key, *rate_nodes(rates, self.contrast.ages[-1])
        _, nodes, mix = self._mixed
        tables = self.whiteners[:, None] @ flaw.response(self.contrast, nodes)
        return np.concatenate([table @ mix[:, band] for table, band in zip(tables, self.bands, strict=True)], axis=2)

    def _by_band(self, matrices: np.ndarray, values: np.ndarray) -> np.ndarray:
        return np.hstack([matrix @ values[:, band] for matrix, band in zip(matrices, self.bands, strict=True)])


def _prior(flaw: Flaw, contrast: Contrast) -> tuple[np.ndarray, np.ndarray]:
    """Return the value to expect of each of a flaw's numbers, and how far it may stray; 0 where it is held."""
    usual = Flaw.usual(flaw.template, np.r_[flaw.values[:SIZE], max(flaw.values[SIZE], 1), 0, 0, 0, 0], "gap", contrast)
    shaping = (0.25, 0.25, 0.06, 0.06) if flaw.template.picture is None else (0.05, 0.05, 0, 0)
    strength = 0 if flaw.kind == "hole" else 1.7
    gain = _gain_doubt(flaw, contrast)
    spreading = contrast.spreading.doubt * (contrast.spreading.doubt > 0.1)
    return usual.values, np.array([*[flaw.radius + 3] * 2, 0.7, *shaping, 1, strength, gain, spreading, spreading])


def _gain_doubt(flaw: Flaw, contrast: Contrast) -> float:
    return max(contrast.scale_doubt, 0.15 * flaw.cools)  # metal also conducts along itself


def _whiteners(covariances: np.ndarray) -> np.ndarray:
    return np.linalg.inv(np.linalg.cholesky(covariances)).astype(np.float32)
