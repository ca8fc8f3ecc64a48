"""Learn depth or thickness from calibration plates."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from heatlens.errors import InputError
from heatlens.features import decay_stack
from heatlens.features.decay_gauges import (
    APPARENT,
    FLAW_COLUMNS,
    FLAW_NAMES,
    PIXEL_NAMES,
    Curves,
    curves_under,
    root_age,
)
from heatlens.features.decay_stack import call_features, is_mark
from heatlens.inspection import Analysis
from heatlens.inspection.patches import covered
from heatlens.io.labels import NOT_INSPECTED, SOUND, SUBSURFACE
from heatlens.learn import Feature, ModelFile, Predictor, Recipe, Samples, evaluate, fit
from heatlens.learn.samples import MIN_SAMPLES
from heatlens.procedure.manifest import column_key
from heatlens.training.calibration_model import (
    SAME_MATERIAL,
    Clock,
    DepthModel,
    MapModel,
    conditions_of_test,
    diffusivity_of,
)
from heatlens.training.course import ONE_RECORDING, HeldOut
from heatlens.training.known_values import known_image
from heatlens.training.labels import labels_of, require_frame_size
from heatlens.training.lessons import conditions_of
from heatlens.training.manifest import Entry, analyses_of
from heatlens.training.model import Reportable
from heatlens.training.zones import MARGIN_PX, held_out_words, zones_of

PIXELS = 3000
STEPS = range(4, 51)  # a map with so many values is of steps, and each is held out whole
FEW_FLAWS = 50
BEYOND = 0.08  # of an apparent thickness: how far outside the calibration a value is still given
LEAST_HALF_WIDTH = 0.03  # of log depth; no drawing of a calibration plate is truer than that


@dataclass(frozen=True, eq=False)
class Calibration:
    """Samples of known value.

    Attributes
    ----------
    samples
        A flaw each for depth, and else a pixel each. Where physics gives a `fitted` depth or thickness, their target
        is the logarithm of the true value over that, so that what is learned is only a correction.
    details
        What the model must know besides its predictor.
    """

    samples: Samples
    details: dict[str, Any]
    recordings: int
    model_type: type[DepthModel] | type[MapModel]
    fitted: np.ndarray | None = field(default=None, repr=False)

    @classmethod
    def of(cls, entries: Sequence[Entry], target: str, seed: int) -> "Calibration":
        """Read the plates. A target whose name starts with "depth" is of flaws, and any other is of pixels."""
        for entry in entries:
            if entry.known is None and entry.labels is None:
                with entry.blamed():
                    how = "a column of that name" if entry.place else "--labels"
                    raise InputError(f"{entry.name} has no known {target}; give a number or a file of values in {how}")
        is_depth, random = column_key(target).startswith("depth"), np.random.default_rng(seed)
        plates, diffusivities, tests = [], [], []
        for entry, analysis in zip(entries, analyses_of(entries), strict=True):
            with entry.blamed():
                known = _known(entry, analysis, target)
                plates.append(_flaws(analysis, known) if is_depth else _pixels(analysis, known, len(entries), random))
            diffusivities.append(diffusivity_of(analysis))
            tests.append(conditions_of_test(analysis))
        clock = _clock(diffusivities)
        factors = [each if each and clock.scaled else 1.0 for each in diffusivities]
        details = {"target": target, "clock": asdict(clock), "conditions": conditions_of(tests)}
        parts = np.repeat([entry.part for entry in entries], [len(plate.values) for plate in plates])
        return (_of_flaws if is_depth else _of_pixels)(plates, factors, parts, details)

    def evaluate(self, recipe: Recipe, folds: int) -> HeldOut:
        """Score a recipe on held-out parts, in the target's own unit."""
        found = evaluate(self.samples, self._suited(recipe), folds)
        is_of_flaws = self.model_type is DepthModel
        parts = "whole defects" if is_of_flaws and self.recordings == 1 else held_out_words(self.recordings)
        held_out = HeldOut(**vars(replace(found, recipe=recipe)), parts=parts)
        if self.fitted is None:
            return held_out
        values = self.fitted[found.rows] * np.exp(np.clip(found.predicted, self.samples.y.min(), self.samples.y.max()))
        true = replace(self.samples, y=self.fitted * np.exp(self.samples.y), targets=(self.details["target"],))
        return replace(held_out, samples=true, outputs=values, predicted=values)

    def fit(self, recipe: Recipe) -> Predictor:
        """Learn from all the samples."""
        return fit(self.samples, self._suited(recipe))

    def model(
        self, predictor: Predictor, evaluation: HeldOut, summary: dict[str, Any], training: Reportable
    ) -> DepthModel | MapModel:
        """Return the model, whose intervals come from the held-out errors."""
        details = {"features_version": decay_stack.VERSION, **self.details, **summary}
        if self.fitted is not None:
            errors = np.abs(np.log(evaluation.predicted / evaluation.truth))
            share = min(0.9 * (1 + 1 / len(errors)), 1)  # few errors understate the next one
            details["half_width"] = max(float(np.quantile(errors, share)), LEAST_HALF_WIDTH)
            details["corrections"] = [float(self.samples.y.min()), float(self.samples.y.max())]
        return self.model_type(ModelFile(self.model_type.KIND, {"values": predictor}, details), training)

    def notes(self, evaluation: HeldOut) -> Iterator[str]:
        """Yield what to bear in mind about the held-out scores."""
        if self.recordings == 1:
            yield ONE_RECORDING
        if not self.details["clock"]["scaled"]:
            yield "No diffusivity is known, so the model holds for the calibration plate's material only."
        elif self.fitted is not None and self.model_type is DepthModel:
            alone = float(np.abs(self.fitted[evaluation.rows] - evaluation.truth).mean())
            if alone < evaluation.scores["mae"]:
                yield f"The detector's own depths are nearer the truth, with a mean error of {alone:.3g}. Use no model."
        if evaluation.score < 0.5:
            yield "On held-out samples this model explains less than half of the variance. Do not rely on it."

    def _suited(self, recipe: Recipe) -> Recipe:
        """A dozen flaws, or three steps, are too few to choose among methods; a line is the safest between them."""
        values = self.samples.y if self.fitted is None else (self.fitted * np.exp(self.samples.y)).round(6)
        few = len(self.samples) < FEW_FLAWS or len(np.unique(values)) < STEPS.start
        return replace(recipe, method="bayesian-linear") if few and recipe.method == "auto" else recipe


@dataclass(frozen=True, eq=False)
class _Plate:
    """The samples of one recording, on its own clock: flaws' features and root ages, or pixels' curves."""

    values: np.ndarray
    data: Any
    zones: np.ndarray
    positions: np.ndarray | None = None


def _known(entry: Entry, analysis: Analysis, target: str) -> np.ndarray:
    """Return the known values of inspected pixels. With values of its own, an entry's labels say where they hold."""
    classes = analysis.findings.classes
    if analysis.recording.times is None or analysis.timeline.rescaled:
        raise InputError(f"{entry.name} cannot calibrate {target}: that needs true frames, and their rate (--fps)")
    source = entry.labels if entry.known is None else entry.known
    known = known_image(source, target, classes.shape, analysis.setup.pixel_mm, entry.name)
    if entry.known is not None and entry.labels is not None:
        labels = labels_of([replace(entry, place="")])[0][0]
        require_frame_size(labels, classes.shape, "the labels", entry.name)
        known[labels == NOT_INSPECTED] = np.nan
        if isinstance(source, float) and not column_key(target).startswith("depth"):
            known[labels != SOUND] = np.nan  # one number is the sound part's, and flaws look thinner
    return np.where(classes == NOT_INSPECTED, np.nan, known)


def _flaws(analysis: Analysis, known: np.ndarray) -> _Plate:
    depths, rows = [], []
    for one in analysis.findings.indications:
        values = known[one.region.window][one.region.mask]
        if not is_mark(one) and (values > 0).any():
            depths.append(np.median(values[values > 0]))
            rows.append([root_age(one, analysis.findings), *np.take(call_features(one), FLAW_COLUMNS)])
    return _Plate(np.array(depths), np.reshape(rows, (-1, len(FLAW_COLUMNS) + 1)), np.arange(len(depths)))


def _pixels(analysis: Analysis, known: np.ndarray, plates: int, random: np.random.Generator) -> _Plate:
    """Draw pixels of known value, with more than their share of those whose value is rare."""
    findings, is_known = analysis.findings, np.isfinite(known)
    if analysis.decay is None:
        raise InputError("a map is learned from decays, and a lock-in recording has none")
    if not len(at := np.flatnonzero(is_known)):
        raise InputError("no inspected pixel has a known value")
    level = np.digitize(known.flat[at], np.histogram_bin_edges(known.flat[at], 16))
    weights = 1 / np.sqrt(np.bincount(level)[level])
    drawn = np.zeros(known.shape, bool)
    drawn.flat[random.choice(at, min(len(at), PIXELS // plates + 1), replace=False, p=weights / weights.sum())] = True
    flaws = covered([one.region for one in findings.indications if not is_mark(one)], known.shape)
    whole = is_known if 2 * is_known.sum() < (findings.classes != NOT_INSPECTED).sum() else flaws
    zones = zones_of(np.where(whole, SUBSURFACE, SOUND))
    values, step, areas = np.unique(known.flat[at], return_inverse=True, return_counts=True)
    if len(values) in STEPS:  # but a value that most of the plate has stays in blocks
        zones.flat[at] = np.where(2 * areas[step] > len(at), zones.flat[at], zones.max() + 1 + step)
    return _Plate(known[drawn], curves_under(drawn, findings, analysis.decay, 1), zones[drawn], np.argwhere(drawn))


def _clock(diffusivities: Sequence[float | None]) -> Clock:
    known = [each for each in diffusivities if each]
    if len(known) < len(diffusivities):
        return Clock(False, None)
    return Clock(True, float(np.median(known)) if max(known) < SAME_MATERIAL * min(known) else None)


def _of_flaws(plates: list[_Plate], factors: list[float], parts: np.ndarray, details: dict[str, Any]) -> Calibration:
    if len(parts) < MIN_SAMPLES:
        raise InputError(f"too few samples: {len(parts)} flaws of known depth were found, and {MIN_SAMPLES} are needed")
    fitted = np.concatenate([plate.data[:, 0] * np.sqrt(factor) for plate, factor in zip(plates, factors, strict=True)])
    x, depths = (
        np.concatenate([plate.data[:, 1:] for plate in plates]),
        np.concatenate([each.values for each in plates]),
    )
    groups = parts if len(np.unique(parts)) > 1 else np.arange(len(parts))
    targets = (f"log of {details['target']} over the fit's",)
    samples = Samples(x, np.log(depths / fitted), tuple(map(Feature, FLAW_NAMES)), targets=targets, groups=groups)
    return Calibration(samples, details, len(np.unique(parts)), DepthModel, fitted[:, None])


def _of_pixels(plates: list[_Plate], factors: list[float], parts: np.ndarray, details: dict[str, Any]) -> Calibration:
    curves = [Curves(plate.data.rise, plate.data.clock * factor) for plate, factor in zip(plates, factors, strict=True)]
    ends = [float(each.clock[-1]) for each in curves]
    span = max(float(each.clock[0]) for each in curves), max(ends)
    x, values = np.concatenate([each.features(span) for each in curves]), np.concatenate([p.values for p in plates])
    samples = Samples(x, values, tuple(map(Feature, PIXEL_NAMES)), targets=(details["target"],), groups=parts)
    if len(plates) == 1:
        samples = replace(samples, groups=plates[0].zones, positions=plates[0].positions, margin=MARGIN_PX)
    details = details | {"span": list(span), "shortest": min(ends), "ranges": _ranges(x)}
    samples.require_learnable()
    if not (column_key(details["target"]).startswith("thickness") and (values > 0).all()):
        return Calibration(samples, details, len(plates), MapModel)
    fitted = x[:, [APPARENT]]
    samples = replace(samples, y=np.log(samples.y / fitted), targets=(f"log of {details['target']} over the fit's",))
    return Calibration(samples, details, len(plates), MapModel, fitted)


def _ranges(x: np.ndarray) -> list[list[float]]:
    """The bounds of familiar features. Beyond those of the apparent thickness, a model can only guess."""
    low, high = np.quantile(x, [0.002, 0.998], axis=0)
    allowance = np.maximum(high - low, 1) / 2
    is_apparent = np.arange(len(low)) == APPARENT
    below, above = (np.where(is_apparent, BEYOND * end, allowance) for end in (low, high))
    return [(low - below).tolist(), (high + above).tolist()]
