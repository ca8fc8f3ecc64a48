"""Measure how heat spreads in the plane, from how the surface's texture and marks fade."""

import numpy as np

from heatlens.detect.images import Window, blur, from_waves, resized, to_waves
from heatlens.detect.spreading import Spreading, Transfer, blurring

PATCH_PX = 160  # a patch this wide holds texture enough to fit two numbers
BINS = 7
TEXTURE_PX = (0.8, 5.0)  # finer than this is noise and optics; coarser is lamps and flaws
WAVES_KEPT = 0.65  # of those along each axis; the rest are finer than the texture
NEIGHBOURS_PX = 2.5  # a pixel is trusted as far as those this near it are explained
RELATED_PIXELS = 9  # so many neighbours tell about as much as one independent pixel would
CLEAR_POWER = 4  # over the noise's; a fainter texture tells nothing
MARK_POWER = 9  # over the usual texture's
PLAIN_SHARE = 0.04  # marks lie on the surface for certain, while a weave goes on below it and fades in its own way
MODEL_ERROR = 0.03  # of the texture: what the best prediction leaves
FLAW_UNREST = 4  # over the usual; where more than this is left unexplained, something lies beneath
MOST_ANISOTROPY = 20  # between the two directions in the plane; unidirectional carbon fibre has about 10
LEAST_NOISE = 3e-4  # of the rise; a pattern fainter than this, as a finite-element mesh leaves, is no texture
FIXED_DOUBT = 0.1
NUDGE = 0.03


def fit_spreading(
    images: np.ndarray, mask: np.ndarray, transfer: Transfer, guess: Spreading
) -> tuple[Spreading, float]:
    """Fit the fading of the texture through the bins of `images`, the first of which is the reference.

    Returns
    -------
    spreading
        Near `guess`, where the surface is too even to tell.
    fixed
        The share of the texture that does not spread, being emissivity and not heat.
    """
    window = _most_textured(np.log(np.maximum(images[0], 0.02)), mask)
    inside = blur(mask[window].astype(np.float32), 2) > 0.97
    if inside[1:-1, 1:-1].sum() < 100:
        return guess, 0.0
    texture = _Texture(images[:, *window], inside, transfer)
    usual, prior = (
        np.r_[np.log([guess.x, guess.y]), 0],
        np.diag(np.array([guess.doubt, guess.doubt, FIXED_DOUBT]) ** -2),
    )
    starts = (usual + step * guess.doubt * np.array([1, 1, 0]) for step in (0, -2, -1, 1, 2))
    values = min(starts, key=lambda at: texture.cost(at) + (at - usual) @ prior @ (at - usual))
    for _ in range(8):
        normal, pull = texture.equations(values)
        normal, pull = normal + prior, pull - prior @ (values - usual)
        step = np.linalg.solve(normal, pull)
        if values[2] + step[2] < 0:
            step = np.r_[np.linalg.solve(normal[:2, :2], pull[:2] + values[2] * normal[:2, 2]), -values[2]]
        values = values + np.clip(step, -1, [1, 1, 0.9 - values[2]])
        if np.abs(step).max() < 0.02:
            break
    if abs(values[0] - values[1]) > np.log(MOST_ANISOTROPY):  # this pattern does not fade as heat does
        return guess, 0.0
    doubt = 1.5 * np.sqrt(np.diag(np.linalg.inv(normal))[:2].max())
    return Spreading.from_logs(values, float(np.clip(doubt, 0.04, guess.doubt))), float(values[2])


class _Texture:
    """The texture of a patch in a few bins, mixed so that the noise is alike in all of them and shared by none.

    A trial is the logarithms of Dx and Dy, and the fixed share. It gives each wave a course through the bins, and what
    lies across that course is unexplained. Noise lies as much across one course as another, so it adds no bias.
    """

    def __init__(self, images: np.ndarray, inside: np.ndarray, transfer: Transfer) -> None:
        self.bins = np.unique(np.linspace(0, len(images) - 1, BINS).round().astype(int))
        self.inside, self.transfer = inside, transfer
        self.cover = blur(inside.astype(np.float32), NEIGHBOURS_PX) + 1e-6
        logs = np.log(np.maximum(images[self.bins], 0.02))
        noise = _finest_covariance(logs, inside)
        self.whitener = np.linalg.inv(np.linalg.cholesky(noise)).astype(np.float32)
        down, across = (min(side, int(side * WAVES_KEPT) + 2) for side in inside.shape)
        self.counts = down, across
        band = np.subtract(*(blurring(inside.shape, sigma**2, self.counts) for sigma in TEXTURE_PX))
        waves = to_waves(logs, self.counts) * band / np.sqrt(np.sum(band**2) / inside.size)
        self.waves = np.tensordot(self.whitener, waves, 1)
        power = self._local(from_waves(waves[0], inside.shape) ** 2) / np.float32(noise[0, 0]) + 1e-6
        share = np.clip(power / np.median(power[inside]) / MARK_POWER, PLAIN_SHARE, 1)
        self.emphasis = inside * share / (1 + (CLEAR_POWER / power) ** 2) / RELATED_PIXELS
        self.floor = MODEL_ERROR**2 * power + 0.01

    def cost(self, trial: np.ndarray) -> float:
        """Return twice the negative log likelihood, where each neighbourhood has a variance of its own."""
        return len(self.bins) / 2 * float(np.vdot(np.log(self._unrest(self._left(trial))), self.emphasis))

    def equations(self, trial: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the normal matrix and the pull of a Gauss-Newton step."""
        left = self._left(trial)
        unrest = self._unrest(left)
        oddness = unrest / (FLAW_UNREST * (np.median(unrest[self.inside]) + self.floor))
        trust = np.sqrt(self.emphasis / unrest / (1 + oddness**2))
        slopes = np.array([((left - self._left(trial + nudge)) * trust).ravel() for nudge in NUDGE * np.eye(3)])
        return (slopes @ slopes.T).astype(float) / NUDGE**2, slopes @ (left * trust).ravel() / NUDGE

    def _left(self, trial: np.ndarray) -> np.ndarray:
        rates = Spreading.from_logs(trial).rates(self.inside.shape, self.counts).astype(np.float32)
        fading = np.array([self.transfer(index, rates) for index in self.bins])
        course = np.tensordot(self.whitener, fading + np.float32(trial[2]) * (1 - fading), 1)
        along = np.einsum("byx,byx->yx", course, self.waves) / np.einsum("byx,byx->yx", course, course)
        return from_waves(self.waves - along * course, self.inside.shape)

    def _unrest(self, left: np.ndarray) -> np.ndarray:
        """Return what is unexplained around each pixel, in all bins together."""
        return self._local(np.einsum("byx,byx->yx", left, left) / (len(left) - 1)) + self.floor

    def _local(self, image: np.ndarray) -> np.ndarray:
        return blur(image * self.inside, NEIGHBOURS_PX) / self.cover


def _finest_covariance(logs: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Return the covariance between the bins of what changes from each pixel to the next, which is noise alone."""
    finest = np.diff(np.diff(logs, 2, axis=1), 2, axis=2)[:, inside[1:-1, 1:-1]].astype(float) / 6
    size = np.sum((finest / (finest.std(axis=1, keepdims=True) + 1e-9)) ** 2, axis=0)
    finest = finest[:, size <= np.percentile(size, 95)]
    return finest @ finest.T / finest.shape[1] + LEAST_NOISE**2 * np.eye(len(logs))


def _most_textured(image: np.ndarray, mask: np.ndarray) -> Window:
    """Return the patch that has most to tell about spreading."""
    rows, columns = image.shape
    height, width = min(rows, PATCH_PX), min(columns, PATCH_PX)
    strength = resized(np.abs(blur(image, 1) - blur(image, 3)) * mask, (max(rows // 16, 1), max(columns // 16, 1)))
    y, x = np.unravel_index(blur(strength, 3).argmax(), strength.shape)
    top = np.clip(16 * y + 8 - height // 2, 0, rows - height)
    left = np.clip(16 * x + 8 - width // 2, 0, columns - width)
    return slice(top, top + height), slice(left, left + width)
