"""The features of a whole frame: of each pixel at several scales, and of each of the detector's calls.

All compare a place with the sound material of its own recording, at ages set by the part's own thickness. So they
carry over to another frame rate, length, lamp energy and material.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from heatlens.decay import Decay
from heatlens.decay.survey import thinned
from heatlens.detect import Contrast, Findings, Indication
from heatlens.detect.images import blur, blur_within
from heatlens.features.decays import ExponentialFit, LogCurve, LogLogLine, Phases, SignalReconstruction
from heatlens.features.outlines import SHAPE_TRAITS, shape_traits
from heatlens.io.labels import CLASS_NAMES, NOT_INSPECTED, SURFACE

VERSION = 1
"""Stored models rest on what each feature means. A change of meaning needs a new version beside this one."""

SCALES_PX = (1.0, 2.5, 6.0)
STAGES = {"early": 0.025, "middle": 0.08, "late": 0.25}  # ages, over the time that heat takes to cross the part
SPAN = (0.004, 0.3)  # likewise: what any recording that sees to half the thickness holds
USUAL_LENGTH = 0.35  # likewise, of a recording in which the back wall does not show
UNIT_CONTRAST = 0.02  # features grow in step with contrast up to about this, and with its logarithm beyond
DECAY_AGES = np.geomspace(0.006, 0.3, 15)  # as for the stages: where a network reads a pixel's whole decay
DECAY_METHODS = ("cnn", "rnn")
DECAY_NAMES = ("surface", *(f"contrast at {share:.2g} of the crossing" for share in DECAY_AGES))

PHYSICAL = (
    *(f"{stage} contrast, {scale:g} px" for stage in STAGES for scale in SCALES_PX),
    *("surface, 1 px", "surface, 3 px", "surface texture"),
    *("slope", "R²", "second derivative's peak", "exponential rate", "phase", "late level"),
)
NAMES = (*PHYSICAL, "detection score", "called a flaw", "called a mark", "resistance", "hollow evidence", "depth share")
CALL_NAMES = (
    *("is a mark", "resistance", "resistance over its cover's", "hollow evidence", "depth share"),
    *("breadth over depth", "contrast", "SNR", "diameter", "elongation"),
    *SHAPE_TRAITS,
)


@dataclass(frozen=True, eq=False)
class Stack:
    """All that a model of recordings sees of one.

    Attributes
    ----------
    images
        (features, rows, columns) float32, in the order of `NAMES`. Sound material is about 0, and 1 is a plain
        difference. Pixels that were not inspected are 0.
    classes, calls
        The detector's class map and indications.
    call_features
        (calls, features), in the order of `CALL_NAMES`, in units in which 1 is a plain difference.
    halo_px
        How far a flaw's heat has spread sideways by the late stage.
    conditions
        Of the test: its ``heating``, ``crossing_s`` (thickness² over diffusivity) and ``pixel_mm``, or None.
    decays
        (steps, rows, columns) float16, in the order of `DECAY_NAMES`, for the `DECAY_METHODS`.
    """

    images: np.ndarray = field(repr=False)
    classes: np.ndarray = field(repr=False)
    calls: tuple[Indication, ...] = field(repr=False)
    call_features: np.ndarray = field(repr=False)
    halo_px: float
    conditions: dict[str, str | float | None]
    decays: np.ndarray = field(repr=False)

    @property
    def inspected(self) -> np.ndarray:
        """The pixels that have features."""
        return self.classes != NOT_INSPECTED

    def seen_by(self, method: str) -> np.ndarray:
        """Return the (features, rows, columns) images that a method learns from."""
        if method not in DECAY_METHODS:
            return self.images
        smooth = [blur_within(image.astype(np.float32), self.inspected, 1) for image in self.decays]
        return np.arcsinh(np.array(smooth) / np.float32(UNIT_CONTRAST))

    def rows(self, pixels: np.ndarray, method: str = "") -> np.ndarray:
        """Return a method's (pixels, features) matrix under a mask, or at indices into the flattened frame."""
        flat = self.seen_by(method).reshape(-1, self.classes.size)
        return flat.take(np.flatnonzero(pixels) if pixels.dtype == bool else pixels, axis=1).T


def is_mark(call: Indication) -> bool:
    """Tell whether a call is of the class surface."""
    return call.class_name == CLASS_NAMES[SURFACE]


def stack_of(findings: Findings, decay: Decay | None, pixel_mm: float | None = None, timed: bool = True) -> Stack:
    """Return the features of a searched recording. Under lock-in heating it has no `decay`."""
    contrast = findings.contrast
    crossing = contrast.wall**2 if contrast.wall else float(contrast.ages[-1]) / USUAL_LENGTH
    images = np.zeros((len(NAMES), *findings.classes.shape), np.float32)
    layers = (*_contrasts(findings, crossing), *_surface(contrast), *_textbook(decay, contrast, crossing))
    for image, layer in zip(images[: len(PHYSICAL)], layers, strict=True):
        image[contrast.window] = np.arcsinh(layer / np.float32(UNIT_CONTRAST)) * contrast.mask
    score, flaw, mark, *fitted = images[len(PHYSICAL) :]
    score[...] = np.arcsinh(np.nan_to_num(findings.score) / 5)
    rows = np.reshape([call_features(call) for call in findings.indications], (-1, len(CALL_NAMES)))
    for call, row in zip(findings.indications, rows, strict=True):
        values = [(mark, 1)] if is_mark(call) else [(flaw, 1), *zip(fitted, row[[1, 3, 4]], strict=True)]
        for image, value in values:
            image[call.region.window][call.region.mask] = value
    spreading = max(contrast.spreading.x, contrast.spreading.y)
    halo_px = 2 * float(np.sqrt(2 * spreading * min(STAGES["late"] * crossing, contrast.ages[-1])))
    conditions: dict[str, str | float | None] = {
        "heating": decay.timeline.heating.kind if decay else "lock-in",
        "crossing_s": float(crossing) if timed and contrast.wall else None,
        "pixel_mm": pixel_mm,
    }
    decays = np.zeros((len(DECAY_NAMES), *findings.classes.shape), np.float16)
    decays[0][contrast.window] = contrast.surface / 2
    decays[1:, *contrast.window] = _residuals(findings, DECAY_AGES * crossing)
    return Stack(images, findings.classes, findings.indications, rows, halo_px, conditions, decays)


def smoothed(decay: Decay, contrast: Contrast, sigma_px: float) -> Decay:
    """Return the decay over the contrast's window, with each bin blurred among the inspected pixels."""
    rise = [blur_within(image[contrast.window], contrast.mask, sigma_px) for image in decay.rise]
    return replace(decay, rise=np.array(rise))


def _contrasts(findings: Findings, crossing: float) -> Iterator[np.ndarray]:
    for image in _residuals(findings, np.array([*STAGES.values()]) * crossing):
        yield from (blur_within(image, findings.contrast.mask, scale) for scale in SCALES_PX)


def _residuals(findings: Findings, ages: np.ndarray) -> np.ndarray:
    """The detector's residual at each age, or in the nearest bins that the recording has."""
    contrast = findings.contrast
    apart = np.log(contrast.ages / np.clip(ages, contrast.ages[0], contrast.ages[-1])[:, None])
    weights = np.eye(len(contrast.ages))[[1] * len(ages)] if contrast.periodic else np.exp(-0.5 * (apart / 0.35) ** 2)
    return np.tensordot((weights / weights.sum(axis=1, keepdims=True)).astype(np.float32), findings.residual, 1)


def _surface(contrast: Contrast) -> Iterator[np.ndarray]:
    fine, coarse = (blur_within(contrast.surface, contrast.mask, scale) for scale in (1, 3))
    # The logarithm keeps a mark's sharp rim from passing for a rough patch.
    texture = blur(np.log(blur((contrast.surface - coarse) ** 2, 1) + 1e-8), 3) / 2
    return iter((fine / 2, coarse / 2, 2 * UNIT_CONTRAST * _less_usual(texture, contrast.mask)))


def _textbook(decay: Decay | None, contrast: Contrast, crossing: float) -> list[np.ndarray]:
    """The classic features, each less its usual value and scaled to move about as much as contrast does."""
    if decay is None:
        return [np.zeros(contrast.mask.shape, np.float32)] * 6
    decay, span = smoothed(decay, contrast, 1), (SPAN[0] * crossing, SPAN[1] * crossing)
    logs = LogCurve(span=span).fit(decay).logs(decay)
    line, tsr, exponential, phase = (
        kind(span=span).fit(decay).of_logs(logs).T
        for kind in (LogLogLine, SignalReconstruction, ExponentialFit, Phases)
    )
    columns = (3 * line[0], 2 * line[1], tsr[-2] / 3, exponential[0] * np.float32(span[1]), phase[0], logs[:, -1])
    return [_less_usual(column.reshape(contrast.mask.shape), contrast.mask) / 2 for column in columns]


def _less_usual(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    return image - np.median(thinned(image[mask]))


def call_features(call: Indication) -> list[float]:
    """Return the features of one of the detector's calls, in the order of `CALL_NAMES`."""
    looks = [
        np.arcsinh(call.contrast / 0.1),
        np.log(max(call.snr, 1)) / 2,
        np.log(call.diameter_px),
        2 * np.log(call.length_px / call.width_px),
        *shape_traits(call),
    ]
    if is_mark(call):
        return [10, 0, 0, 0, 0, 0, *looks]
    fit = call.measures
    resistance = fit["log_resistance"] + np.log(fit["depth_share"])  # over that of the whole thickness
    physics = [fit["log_resistance"] / 2, fit["hollow_evidence"], 5 * fit["depth_share"]]
    return [0, resistance, *physics, fit["log_aspect"], *looks]
