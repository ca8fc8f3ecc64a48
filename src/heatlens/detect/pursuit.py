"""Find the flaws one at a time: fit the strongest, take it out, and look again at what is left."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from heatlens.detect.background import cooled_edges, find_background
from heatlens.detect.coatings import coating
from heatlens.detect.contrast import Contrast
from heatlens.detect.fit import Fit
from heatlens.detect.flaw import Flaw
from heatlens.detect.images import Window, blur, paste
from heatlens.detect.search import Candidate, candidates, search, trial_depths
from heatlens.detect.seeds import round_seed, seed
from heatlens.detect.shapes import X, Y
from heatlens.detect.vetting import is_better_part, is_glare, is_mark, is_real, marks_over
from heatlens.physics.flaw import Kind
from heatlens.progress import track

RIVALS: dict[Kind, Kind] = {"gap": "hole", "hole": "gap", "sink": "metal", "metal": "sink"}
ROUNDS = 3
MOST_FLAWS = 300
MOST_GLARE = 6  # curves; each takes a little from the search's reach
MOST_STARTS = 4
MOST_TRIES = 2  # a place whose fit was turned down this often is left alone until the next round
SMALL_PX = 15  # in radius; a larger outline may hold other flaws
OPEN_GAP = 1.0  # a gap with less strength than this cannot be a hole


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
    crowded
        Whether there were more flaws than are kept.
    """

    def __init__(self, contrast: Contrast) -> None:
        self.contrast = contrast
        self.edges = (False, False) if contrast.periodic else cooled_edges(contrast.images, contrast.mask)
        self.explained = np.zeros_like(contrast.images)
        self.crowded = False
        self._coatings: list[tuple[Window, np.ndarray]] = []
        self._found: list[_Found] = []
        self._glare: list[np.ndarray] = []
        self._refused: list[Flaw] = []
        self._look()
        self._first_levels = self.levels
        for _ in range(ROUNDS):
            fresh = self._round()
            if not fresh:
                break
            self._look()
            self._refit([one for one in self._found if one in fresh or any(_near(one, new) for new in fresh)])

    @property
    def flaws(self) -> list[Flaw]:
        return [found.flaw for found in self._found]

    def score(self) -> np.ndarray:
        """Return each pixel's highest score at the three finest sizes, signed as its contrast is."""
        residual = self.contrast.telling(np.moveaxis(self.left + self.explained, 0, -1)).sum(axis=-1)
        best = np.zeros_like(residual)
        for level in self._first_levels[:3]:
            grow = np.eye(2, 3) * level.step
            score = cv2.warpAffine(level.score, grow, best.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
            # The band rings round a strong flaw, with the sign that the contrast does not have.
            agrees = self.contrast.periodic | (score * blur(residual, level.step) > 0)
            best = np.where(agrees & (np.abs(score) > np.abs(best)), score, best)
        return best

    def _look(self) -> None:
        self.left = self.contrast.images - self.explained
        for window, images in self._coatings:
            self.left[:, *window] -= images
        background, sound = find_background(self.left, self.contrast, self.edges)
        self.left -= background
        self.levels = search(self.left, self.contrast, sound, self._glare)

    def _round(self) -> list[_Found]:
        """Consider each candidate, and return the new flaws. Where glare turns up, they are sought anew."""
        known, glare = len(self._found), len(self._glare)
        places, self._refused = candidates(self.levels, self.contrast), []
        for candidate in track(places, "Fitting the flaws", len(places)):
            self._consider(candidate)
            if len(self._glare) > glare:
                for found in self._found[known:]:
                    self._remove(found)
                self._look()
                return self._round()
        return self._found[known:]

    def _consider(self, candidate: Candidate) -> None:
        means = candidate.means(self.left, self.contrast)
        score = self._standing(candidate, means)
        if not score and abs(candidate.score) > 3 * candidate.threshold:
            # Whitening can make a deep sink look like a shallow gap, and the other way round.
            candidate = replace(candidate, score=-candidate.score)
            score = self._standing(candidate, means)
        if score < 0.95 or self._is_taken(candidate.x, candidate.y) or self._is_given_up(candidate.x, candidate.y):
            return
        if len(self._found) == MOST_FLAWS:
            self.crowded = True
            return
        flaw = self._fitted(seed(candidate, self.left, self.contrast, self.levels[0]))
        if is_glare(flaw, candidate) and len(self._glare) < MOST_GLARE:
            self._glare += list(means.astype(float))
            return
        if flaw.misfit > 1 and flaw.radius > 3 * candidate.level.step:  # the outline may have taken in too much
            small = self._fitted(round_seed(candidate, self.contrast))
            flaw = small if is_better_part(small, flaw) else flaw
        x, y = flaw.values[[X, Y]]
        if is_real(flaw, candidate, score, self.contrast) and not self._is_taken(x, y, flaw):
            self._put(flaw, candidate)
        if flaw not in self.flaws:
            self._refused.append(flaw)

    def _fitted(self, flaw: Flaw) -> Flaw:
        fit = self._fit(flaw)
        flaw, *others = fit.starts(flaw, trial_depths(self.contrast, 7))
        if others:  # they are held against the same window, so that their costs compare
            flaw = min((fit.run(start, 4) for start in (flaw, *others)[:MOST_STARTS]), key=lambda one: one.cost)
        return self._measured(self._fit(flaw).run(flaw, 2))

    def _refit(self, some: list[_Found]) -> None:
        for found in track(some, "Measuring the flaws", len(some)):
            self._remove(found)
            levels = {level.step: level for level in self.levels}
            candidate = replace(found.candidate, level=levels[found.candidate.level.step])
            flaw = self._measured(found.flaw)
            standing = self._standing(candidate, candidate.means(self.left, self.contrast))
            if is_real(flaw, candidate, standing, self.contrast):
                self._put(flaw, candidate)

    def _standing(self, candidate: Candidate, means: np.ndarray) -> float:
        """Return a place's score now, over its threshold."""
        return candidate.score_in(means, self.explained, self.contrast) / candidate.threshold

    def _is_taken(self, x: float, y: float, by: Flaw | None = None) -> bool:
        """Say whether a point lies in a known flaw. Within a large one there may be others, at other depths."""
        for known in self.flaws:
            if known.covers(x, y) and (known.radius < SMALL_PX or (by and abs(np.log(by.depth / known.depth)) < 0.25)):
                return True
        return False

    def _is_given_up(self, x: float, y: float) -> bool:
        return sum(flaw.radius < SMALL_PX and flaw.covers(x, y) for flaw in self._refused) >= MOST_TRIES

    def _measured(self, flaw: Flaw) -> Flaw:
        """Return the better of a gap and a hole, or of a sink and a metal."""
        fit = self._fit(flaw)
        flaw = fit.run(flaw, 5)
        # A small hole passes for a wider, weaker gap.
        too_slight = flaw.kind == "gap" and flaw.strength < OPEN_GAP * min(flaw.radius / flaw.blur_px / 3, 1)
        if too_slight or abs(flaw.hollow_evidence) == 1:
            return flaw
        other = fit.run(replace(flaw, kind=RIVALS[flaw.kind]), 5)
        plain, special = (flaw, other) if flaw.kind in ("gap", "sink") else (other, flaw)
        evidence = np.clip(np.cbrt((plain.cost - special.cost) / (100 + 0.3 * min(flaw.cost, other.cost))), -1, 1)
        better = special if evidence > 0 else plain
        return better if flaw.cools else replace(better, hollow_evidence=float(evidence))

    def _fit(self, flaw: Flaw) -> Fit:
        return Fit(flaw, self.left, self.contrast, self.levels, self.edges)

    def _put(self, flaw: Flaw, candidate: Candidate) -> None:
        found = _Found(flaw, candidate, *flaw.render(self.contrast))
        peak = float(np.abs(self.contrast.telling(found.model.T)).max())
        if peak < self.contrast.faintest or is_mark(flaw, peak, self.contrast) or self._is_coating(found):
            return
        self._found.append(found)
        self.left[:, *found.window] -= found.model
        self.explained[:, *found.window] += found.model

    def _is_coating(self, found: _Found) -> bool:
        """Say whether a mark's own way of fading explains a flaw away, and take that out if so."""
        for mark in marks_over(found.flaw, self.contrast, 4):
            left = self.left[:, *mark.window]
            rival = paste(found.model, found.window, mark.window)
            if (images := coating(mark, left, rival, self.contrast, self.levels[0].covariance)) is not None:
                left -= images
                self._coatings.append((mark.window, images))
                return True
        return False

    def _remove(self, found: _Found) -> None:
        self._found.remove(found)
        self.left[:, *found.window] += found.model
        self.explained[:, *found.window] -= found.model


def _near(one: _Found, other: _Found) -> bool:
    apart = np.hypot(*(one.flaw.values - other.flaw.values)[[X, Y]])
    return bool(apart < one.flaw.radius + other.flaw.radius + 2 * max(one.flaw.blur_px, other.flaw.blur_px))
