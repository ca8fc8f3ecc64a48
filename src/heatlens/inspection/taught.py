"""Apply what was taught to a recording.

The detector's calls stand, with their outlines, sizes and depths, unless the teaching says otherwise. A model can
name them, set aside those that resemble calls marked as sound, and add patches of a class that was painted where the
detector saw nothing.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from heatlens.detect import Findings, Indication
from heatlens.detect.findings import numbered
from heatlens.detect.images import blur_within
from heatlens.detect.indications import measure
from heatlens.detect.measuring import fitted, outlined
from heatlens.features.decay_stack import CALL_NAMES, PHYSICAL, Stack, is_mark, stack_of
from heatlens.inspection.analysis import Analysis
from heatlens.inspection.patches import Yardstick, standing_out, unevenness
from heatlens.inspection.revision import Revision
from heatlens.io.labels import CLASS_NAMES, NOT_INSPECTED, SOUND, SUBSURFACE
from heatlens.learn import Predictor
from heatlens.maps import Map
from heatlens.text import counted, listed

STANDS = "stands"  # the class of a call that the user did not overrule
SURE_ENOUGH = 0.6  # to overrule the detector; an even chance is no ground for dropping a flaw
ALIKE = 3.0  # in the units of a call's features: a call further than this from all overruled ones always stands
RANGE_ALLOWANCE = 1.5  # likewise, beyond the range of the calls that were learned from
CONDITION_RATIO = 3.0  # beyond the training's range
_CONDITIONS = {"crossing_s": ("Heat crosses this part in", "s"), "pixel_mm": ("Its pixels are", "mm")}


@dataclass(frozen=True)
class Rules:
    """What a model knows besides its predictors, in plain values.

    Attributes
    ----------
    codes
        The code of each class.
    names
        The classes that the detector's ``surface`` and ``subsurface`` calls were given.
    sought
        The classes that were painted where the detector saw nothing.
    overruled
        The features of the calls that were marked as sound, or as mere marks.
    ranges
        The lowest and highest features of the detector's ``surface`` and ``subsurface`` calls.
    conditions
        Each value that `Stack.conditions` had.
    unevenness
        The most that sound material varied, in each physical feature.
    """

    codes: dict[str, int]
    names: dict[str, list[str]]
    sought: list[str]
    overruled: list[list[float]]
    ranges: dict[str, list[list[float]]]
    conditions: dict[str, list]
    unevenness: list[float]


@dataclass(frozen=True, eq=False)
class Reading:
    """What a model makes of a frame.

    Attributes
    ----------
    calls, dismissed, patches
        The detector's calls that stand, under the model's names; those that do not; and the model's own. Their
        `measures` hold ``confidence``, where a predictor chose the class, and ``unfamiliar``.
    classes
        The code of each pixel.
    uncertainty
        From 0 to 1, where it was worked out: 1 less the lead of the likeliest class over the next.
    """

    calls: list[Indication]
    dismissed: list[Indication]
    patches: list[Indication]
    classes: np.ndarray
    uncertainty: np.ndarray | None


@dataclass(frozen=True, eq=False)
class Taught:
    """A model's predictors: of ``pixels`` and, where needed, of the ``kinds`` of calls and of ``doubts`` about them."""

    predictors: Mapping[str, Predictor] = field(repr=False)
    rules: Rules

    @property
    def class_names(self) -> dict[int, str]:
        """The name of each code that a result can hold."""
        return CLASS_NAMES | {code: name for name, code in self.rules.codes.items()}

    def read(self, stack: Stack, *, uncertainty: bool = False, cautious: bool = False) -> Reading:
        """Classify a frame. If `cautious`, no call is overruled."""
        named = self._named(stack, cautious)
        calls = [one for one in named if one.class_name != CLASS_NAMES[SOUND]]
        dismissed = [old for old, new in zip(stack.calls, named, strict=True) if new.class_name == CLASS_NAMES[SOUND]]
        patches, doubt = [], None
        if self.rules.sought or uncertainty:
            chances = self._chances(stack)
            patches, doubt = self._patches(stack, chances), _uncertainty(chances, stack.inspected, named)
        return Reading(calls, dismissed, patches, self._class_map([*patches, *calls], stack.inspected), doubt)

    def revise(self, analysis: Analysis) -> Revision:
        """Return an analysis's findings as this model sees them."""
        stack, findings, setup = features_of(analysis), analysis.findings, analysis.setup
        strange = self.strangeness(stack)
        reading = self.read(stack, cautious=bool(strange))
        patches = [
            replace(outlined(one.class_name, one.region, one.snr, findings, setup.pixel_mm), measures=one.measures)
            for one in reading.patches
        ]
        buried = fitted([one for one in patches if not is_mark(one)], findings, setup)
        indications = [*filter(is_mark, patches), *buried, *reading.calls]
        revised = replace(
            findings, indications=numbered(indications), classes=self._class_map(indications, stack.inspected)
        )
        maps = () if reading.uncertainty is None else (_uncertainty_map(reading.uncertainty, stack),)
        warnings = [
            *strange,
            *unfamiliar_warning(revised, "its class is less sure"),
            *_dismissal_warning(reading.dismissed),
        ]
        return Revision(revised, self.class_names, maps, tuple(warnings), bool(strange))

    def strangeness(self, stack: Stack) -> list[str]:
        """Return a sentence for each way in which a recording as a whole is unlike the training data."""
        ways = other_conditions(stack.conditions, self.rules.conditions)
        if (ratios := unevenness(stack) / self.rules.unevenness).max() > CONDITION_RATIO:
            ways.append(f"Its sound material varies {ratios.max():.0f} times as much, in {PHYSICAL[ratios.argmax()]}.")
        return unlike_warning(ways)

    def _named(self, stack: Stack, cautious: bool) -> list[Indication]:
        x, named = stack.call_features, []
        if not len(x):
            return []
        kinds, doubts = (self.predictors.get(name) for name in ("kinds", "doubts"))
        by_kind, by_doubt = (each.outputs(x[:, _columns(each)]) if each else x for each in (kinds, doubts))
        for call, row, kind_chances, doubt_chances in zip(stack.calls, x, by_kind, by_doubt, strict=True):
            names = self.rules.names.get(call.class_name, [call.class_name])
            name, measures = names[0], {}
            if names != [call.class_name]:
                low, high = self.rules.ranges[call.class_name]
                measures["unfamiliar"] = float(np.abs(row - np.clip(row, low, high)).max() > RANGE_ALLOWANCE)
            if kinds and len(names) > 1:
                name, measures["confidence"] = _chosen(kinds, kind_chances, names)
            if doubts and not cautious and np.linalg.norm(self.rules.overruled - row, axis=1).min() < ALIKE:
                answer, chance = _chosen(doubts, doubt_chances, doubts.classes)
                if answer != STANDS and chance > SURE_ENOUGH:
                    name, measures = answer, {"confidence": chance}
                    call = replace(call, depth_mm=None, depth_interval_mm=None)
            named.append(replace(call, class_name=name, measures=call.measures | measures))
        return named

    def _chances(self, stack: Stack) -> np.ndarray:
        """Return the (classes, rows, columns) probabilities, smoothed over a pixel."""
        predictor, inspected = self.predictors["pixels"], stack.inspected
        chances = np.zeros((len(predictor.classes), *inspected.shape), np.float32)
        chances[:, inspected] = predictor.outputs(stack.rows(inspected, predictor.recipe.method)).T
        return np.array([blur_within(image, inspected, 1) for image in chances])

    def _patches(self, stack: Stack, chances: np.ndarray) -> list[Indication]:
        if not self.rules.sought:
            return []
        predictor, patches = self.predictors["pixels"], []
        best = predictor.decide(chances.reshape(len(chances), -1).T).reshape(chances.shape[1:])
        sought = [predictor.classes.index(name) for name in self.rules.sought]
        wanted = np.isin(best, sought) & stack.inspected
        yardstick = Yardstick(stack, (stack.classes == SOUND) & ~wanted)
        images = stack.seen_by(predictor.recipe.method)
        for index in sought:
            for patch, prominence in standing_out(stack, wanted & (best == index), yardstick):
                rows = images[:, *patch.window][:, patch.mask].T
                measures = {
                    "confidence": float(chances[index][patch.window][patch.mask].mean()),
                    "unfamiliar": float(predictor.familiar.unlike(rows).mean() > 0.5),
                }
                name = str(predictor.classes[index])
                patches.append(measure(name, patch, stack.inspected, snr=prominence, contrast=0.0, measures=measures))
        return patches

    def _class_map(self, indications: Sequence[Indication], inspected: np.ndarray) -> np.ndarray:
        """What lies beneath wins under a mark."""
        codes = {name: code for code, name in self.class_names.items()}
        classes = np.where(inspected, SOUND, NOT_INSPECTED).astype(np.uint8)
        for one in sorted(indications, key=lambda one: (not is_mark(one), "depth_share" in one.measures)):
            classes[one.region.window][one.region.mask] = codes[one.class_name]
        return classes


def features_of(analysis: Analysis) -> Stack:
    """Return all that a model sees of an analysis."""
    return stack_of(analysis.findings, analysis.decay, analysis.setup.pixel_mm, analysis.recording.times is not None)


def other_conditions(now: Mapping[str, str | float | None], trained: Mapping[str, list]) -> list[str]:
    """Return a sentence for each condition of a test that is far from those of the training."""
    ways = []
    if now["heating"] not in trained["heating"]:
        ways.append(f"Its heating is {now['heating']}, and not {' or '.join(trained['heating'])}.")
    for key, (words, unit) in _CONDITIONS.items():
        value, known = now.get(key), trained.get(key)
        if value and known and not min(known) / CONDITION_RATIO <= float(value) <= max(known) * CONDITION_RATIO:
            span = " to ".join(dict.fromkeys(f"{end:.3g}" for end in (min(known), max(known))))
            ways.append(f"{words} {value:.3g} {unit}, against {span}.")
    return ways


def unlike_warning(ways: Sequence[str]) -> list[str]:
    """Return the warning, if any, that a recording is unlike the training data in these ways."""
    start = "This recording is unlike the model's training data, so its answers are less to be trusted."
    return [" ".join([start, *ways])] if ways else []


def _columns(predictor: Predictor) -> list[int]:
    return [CALL_NAMES.index(feature.name) for feature in predictor.features]


def _chosen(predictor: Predictor, chances: np.ndarray, among: Sequence) -> tuple[str, float]:
    allowed = np.isin(predictor.classes, among)
    chances = (chances + 1e-9) * allowed / ((chances + 1e-9) * allowed).sum()
    index = int(predictor.decide(chances[None])[0])
    index = index if allowed[index] else int(chances.argmax())
    return str(predictor.classes[index]), float(chances[index])


def _uncertainty(chances: np.ndarray, inspected: np.ndarray, calls: Sequence[Indication]) -> np.ndarray:
    first, second = np.zeros_like(chances[:2])
    for image in chances:
        first, second = np.maximum(first, image), np.maximum(second, np.minimum(first, image))
    doubt = np.clip(1 - first + second, 0, 1) * inspected
    for one in calls:
        if "confidence" in one.measures:
            doubt[one.region.window][one.region.mask] = min(2 * (1 - one.measures["confidence"]), 1)
    return doubt


def _uncertainty_map(uncertainty: np.ndarray, stack: Stack) -> Map:
    return Map("uncertainty", "The model's uncertainty", "", np.where(stack.inspected, uncertainty, np.float32("nan")))


def unfamiliar_warning(findings: Findings, consequence: str) -> list[str]:
    """Return the warning, if any, that lists the indications which are unlike the training data."""
    ids = [str(one.id) for one in findings.indications if one.measures.get("unfamiliar")]
    if not ids:
        return []
    return [f"Unlike anything in the model's training data, so {consequence}: indication {listed(ids)}."]


def _dismissal_warning(dismissed: Sequence[Indication]) -> list[str]:
    places = [f"({one.x_px:.0f}, {one.y_px:.0f})" for one in dismissed if not is_mark(one)]
    if not places:
        return []
    what = counted(len(places), f"{CLASS_NAMES[SUBSURFACE]} call")
    return [f"As it was taught to, the model took {what} for sound material, at pixel {listed(places)}."]
