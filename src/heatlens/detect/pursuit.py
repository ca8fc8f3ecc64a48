"""Find the flaws one at a time: fit the strongest, take it out, and look again at what is left."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from heatlens.decay.survey import robust_spread
from heatlens.detect.background import cooled_edges, find_background
from heatlens.detect.contrast import Contrast
from heatlens.detect.fit import Fit, Flaw, first_guess, render
from heatlens.detect.images import Window, around, blur_within
from heatlens.detect.marks import half_maximum
from heatlens.detect.search import Candidate, Level, candidates, search, trial_depths
from heatlens.detect.shapes import X, Y, disc, oval_pose, traced
from heatlens.progress import track

ROUNDS = 3
MOST_FLAWS = 300
LEFTOVER = 0.05  # of a known flaw's contrast: what its imperfect model may leave behind
OPEN_GAP = 1.5  # resistance over depth; a flaw that lets more heat through cannot be a hole
CLEAR_SNR = 15  # enough to draw an outline from a picture, before any fit
OVAL_OVERLAP = 0.88  # a region that agrees this well with its ellipse needs no outline of its own


@dataclass(eq=False)
class _Found:
    flaw: Flaw
    candidate: Candidate
    window: Window
    model: np.ndarray


class Pursuit:
    """The flaws of a contrast, and what is left without them.

    Attributes
    ----------
    left
        The contrast less its background and the flaws.
    explained
        The flaws' contrast, as modelled.
    levels
        The last search, which holds the noise at each size.
    """

    def __init__(self, contrast: Contrast) -> None:
        self.contrast = contrast
        self.edges = cooled_edges(contrast.images, contrast.mask)
        self.explained = np.zeros_like(contrast.images)
        self.crowded = False
        self._found: list[_Found] = []
        self._look()
        self._first_levels = self.levels
        for _ in range(ROUNDS):
            known = len(self._found)
            places = candidates(self.levels, contrast.mask)
            for candidate in track(places, "Fitting the flaws", len(places)):
                self._consider(candidate)
            if len(self._found) == known:
                break
            self._look()
            self._refit(self._found[known:])

    @property
    def flaws(self) -> list[Flaw]:
        return [found.flaw for found in self._found]

    def score(self) -> np.ndarray:
        """Return the first search's highest score at each pixel, at any size up to that of the usual flaw."""
        rows, columns = self.contrast.mask.shape
        best = self._first_levels[0].score
        for level in self._first_levels[1:3]:
            score = cv2.warpAffine(
                level.score,
                np.array([[level.step, 0, 0], [0, level.step, 0]], float),
                (columns, rows),
                borderMode=cv2.BORDER_REPLICATE,
            )
            best = np.where(np.abs(score) > np.abs(best), score, best)
        return best

    def _look(self) -> None:
        self.left = self.contrast.images - self.explained
        background, sound = find_background(self.left, self.contrast.mask, self.contrast.lighting, self.edges)
        self.left -= background
        self.levels = search(self.left, self.contrast, sound)

    def _stands_out(self, candidate: Candidate) -> bool:
        """Say whether a place is still there, beyond what the flaws and marks around it may have left behind."""
        doubt = LEFTOVER * np.abs(self.explained[:, *candidate.window]) + self.contrast.doubt[:, *candidate.window]
        return candidate.holds_in(self.left[:, *candidate.window], doubt, self.contrast)

    def _consider(self, candidate: Candidate) -> None:
        if any(_covers(found.flaw, candidate.x, candidate.y) for found in self._found) or not self._stands_out(
            candidate
        ):
            return
        if len(self._found) == MOST_FLAWS:
            self.crowded = True
            return
        flaw = self._first_shape(candidate)
        flaw = self._fit(flaw).best_depth(flaw, trial_depths(self.contrast, 8))
        flaw = self._fit(flaw).run(flaw, 3)
        flaw = self._measured(flaw)
        if self._is_real(flaw, candidate):
            self._found.append(_Found(flaw, candidate, *render(flaw, self.contrast)))
            self._take_out(self._found[-1], 1)

    def _measured(self, flaw: Flaw) -> Flaw:
        """Return the better of a gap and a hole."""
        fit = self._fit(flaw)
        flaw = fit.run(flaw, 6)
        if flaw.sign < 0 or flaw.resistance < OPEN_GAP * flaw.depth:
            return flaw
        gap, hole = sorted([flaw, fit.run(replace(flaw, hollow=not flaw.hollow), 6)], key=lambda one: one.hollow)
        evidence = float(np.tanh(np.cbrt((gap.cost - hole.cost) / 100)))
        return replace(hole if evidence > 0 else gap, hollow_evidence=evidence)

    def _is_real(self, flaw: Flaw, candidate: Candidate) -> bool:
        x, y = flaw.values[[X, Y]]
        return flaw.snr > candidate.threshold and not any(
            _covers(found.flaw, x, y) for found in self._found if found.candidate is not candidate
        )

    def _refit(self, some: list[_Found]) -> None:
        for found in track(list(some), "Measuring the flaws", len(some)):
            self._take_out(found, -1)
            found.flaw = self._measured(found.flaw)
            if self._is_real(found.flaw, found.candidate):
                found.window, found.model = render(found.flaw, self.contrast)
                self._take_out(found, 1)
            else:
                self._found.remove(found)

    def _take_out(self, found: _Found, sign: int) -> None:
        self.left[:, *found.window] -= sign * found.model
        self.explained[:, *found.window] += sign * found.model

    def _fit(self, flaw: Flaw) -> Fit:
        return Fit(flaw, self.left, self.contrast, self._level_of(flaw).covariance, self.edges)

    def _level_of(self, flaw: Flaw) -> Level:
        width = np.sqrt(flaw.radius**2 / 4 + flaw.depth**2 * np.sqrt(flaw.spreading.x * flaw.spreading.y) / 2)
        return self.levels[int(np.clip(np.round(np.log2(width) - 0.3), 0, len(self.levels) - 1))]

    def _first_shape(self, candidate: Candidate) -> Flaw:
        """Outline a candidate in the earliest picture that shows it clearly, when heat has had least time to spread."""
        x, y, step, sign = candidate.x, candidate.y, candidate.level.step, int(np.sign(candidate.score))
        contrast, depth = self.contrast, float(np.sqrt(self.contrast.ages[-1]) / 2)
        usual = first_guess(disc(), np.array([x, y, np.log(1.3 * step + 0.5), 0, 0, 0, 0]), sign, depth, contrast)
        if abs(candidate.score) < CLEAR_SNR / 2:
            return usual
        centre = self.left[:, *around(x, y, step / 2, step / 2, contrast.mask.shape)]
        curve = np.maximum(sign * centre.mean(axis=(1, 2)), 0)
        covariance = self.levels[0].covariance
        for count in range(int(np.argmax(curve >= 0.25 * curve.max())) + 1, len(curve) + 1):
            weights = np.linalg.solve(covariance[:count, :count], curve[:count])
            snr = np.sqrt(weights @ curve[:count]) * contrast.lighting[y, x]
            if snr * 1.5 * step > CLEAR_SNR or count > curve.argmax():
                break
        if snr == 0:
            return usual
        picture = np.tensordot((sign * weights / snr**2).astype(np.float32), self.left[:count], 1)
        picture = blur_within(picture, contrast.mask, float(np.clip(3 / snr, 0.5, step)))
        near = around(x, y, step, step, picture.shape)
        top = np.unravel_index(np.where(contrast.mask[near], picture[near], -np.inf).argmax(), picture[near].shape)
        window, region, _ = half_maximum(
            picture, contrast.mask, top[1] + near[1].start, top[0] + near[0].start, 6 * step + 8
        )
        pose = oval_pose(region, window)
        if region.sum() > 0.7 * contrast.mask.sum() or picture[near].max() < 4 * robust_spread(picture[contrast.mask]):
            return usual
        oval = disc().radius_squared(pose, window) < 1
        if region.sum() < 80 or (oval & region).sum() > OVAL_OVERLAP * (oval | region).sum():
            return first_guess(disc(), pose, sign, depth, contrast)
        return first_guess(*traced(region, window), sign, depth, contrast)


def _covers(flaw: Flaw, x: float, y: float) -> bool:
    if np.hypot(x - flaw.values[X], y - flaw.values[Y]) > 6 * flaw.radius:
        return False
    return bool(
        flaw.template.radius_squared(flaw.values, (slice(round(y), round(y) + 1), slice(round(x), round(x) + 1))) < 1
    )
