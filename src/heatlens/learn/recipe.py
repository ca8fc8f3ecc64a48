"""What to learn with, and how to turn probabilities into a decision."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from heatlens.errors import InputError, unknown
from heatlens.learn.catalogue import AUTO, REDUCTIONS_SAMPLED_TO, Method, method_named
from heatlens.learn.samples import MIN_SAMPLES, UNLABELLED, Label, Samples
from heatlens.learn.settings import tidy, written

SOUND_NAMES = ("sound", "ok", "good", "normal", "pass")
ANOMALY = "anomaly"


@dataclass(frozen=True)
class Recipe:
    """A method with its settings. The same recipe and samples always give the same model.

    Attributes
    ----------
    settings
        By name. A list is a set of values to search.
    costs
        The cost of each error, by (true class, predicted class). Errors not listed cost 1.
    false_alarm_rate
        The share of sound samples that may be called something else.
    sound
        The class that means no fault, where it has none of the usual names.
    """

    method: str = AUTO
    settings: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0
    costs: Mapping[tuple[Label, Label], float] = field(default_factory=dict)
    false_alarm_rate: float | None = None
    sound: Label | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "method", method_named(self.method).name)
        object.__setattr__(self, "settings", tidy(self.settings))
        if not 0 <= self.seed < 2**32:
            raise InputError(f"the seed must be from 0 to {2**32 - 1}, not {self.seed}")
        if self.false_alarm_rate is not None and not 0 < self.false_alarm_rate < 1:
            raise InputError(f"the false-alarm rate must lie between 0 and 1, not {self.false_alarm_rate}")
        if self.false_alarm_rate is not None and self.costs:
            raise InputError("give costs or a false-alarm rate, not both")
        if not all(math.isfinite(cost) and cost >= 0 for cost in self.costs.values()):
            raise InputError("a cost must be a number of 0 or more")
        if (asked := self.settings.get("samples", "all")) != "all" and not (
            type(asked) is int and asked >= MIN_SAMPLES
        ):
            raise InputError(f"samples must be 'all' or a whole number from {MIN_SAMPLES}, not {asked}")

    def __str__(self) -> str:
        return f"{self.method} {written(self.settings)}".strip()

    @property
    def one_class(self) -> bool:
        """Whether the method learns from sound samples only, and calls the rest anomalies."""
        return method_named(self.method).learns_from == "sound"

    @property
    def sampled_to(self) -> float:
        """The most samples that it learns from: the setting ``samples``, or what suits its slowest part."""
        if asked := self.settings.get("samples"):
            return math.inf if asked == "all" else asked
        reductions = np.ravel(self.settings.get("reduce", ()))
        usual = [method.sampled_to for method in self._methods()]
        return min(usual + [REDUCTIONS_SAMPLED_TO.get(name, math.inf) for name in reductions])

    def usable(self, samples: Samples) -> np.ndarray:
        """Return which of some posed samples it can learn from."""
        if self.one_class:
            return samples.y == 0
        return samples.labelled | (method_named(self.method).learns_from == "all")

    def posed(self, samples: Samples) -> Samples:
        """Return the samples as this recipe sees them, or refuse them. For one-class, they are sound or anomalies."""
        if samples.task not in method_named(self.method).tasks:
            raise InputError(f"{self.method} cannot {samples.task}; 'heatlens methods' shows those that can")
        if not samples.classes and (self.costs or self.false_alarm_rate):
            raise InputError("costs and a false-alarm rate apply to classes, and this target is a number")
        for method in self._methods():
            if (count := min(len(samples), self.sampled_to)) > (most := method.most_samples):
                raise InputError(f"{method.name} takes at most {most:,} samples, not {count:,}; try boosted-trees")
        if not self.one_class:
            samples.require_learnable()
            return samples
        sound = self.sound_index(samples.classes)
        samples.take(samples.y == sound).require_learnable(one_class=True)
        y = np.where(samples.labelled, samples.y != sound, UNLABELLED)
        return replace(samples, y=y, classes=(samples.classes[sound], ANOMALY))

    def sound_index(self, classes: Sequence[Label]) -> int:
        """Return which class is the sound one."""
        if self.sound is not None:
            return _index(self.sound, classes)
        usual = [index for index, name in enumerate(classes) if str(name).lower() in SOUND_NAMES]
        if len(usual) != 1 and len(classes) > 1 and classes[1] != ANOMALY:
            raise InputError(f"say with --sound which class has no fault: {', '.join(map(str, classes))}")
        return usual[0] if usual else 0

    def cost_matrix(self, classes: Sequence[Label]) -> np.ndarray:
        """Return the cost by true class (rows) and predicted class (columns)."""
        matrix = 1 - np.eye(len(classes))
        for (true, predicted), cost in self.costs.items():
            matrix[_index(true, classes), _index(predicted, classes)] = cost
        return matrix

    def _methods(self) -> list[Method]:
        """The method, and those that it is built on."""
        method = method_named(self.method)
        return [method, *map(method_named, np.ravel(self.settings.get(*method.members)) if method.members else ())]


@dataclass(frozen=True)
class Decision:
    """The class of least expected cost; or, given a `threshold`, an alarm where the chance of a fault passes it."""

    costs: list[list[float]] | None = None
    sound: int = 0
    threshold: float | None = None

    def __call__(self, probabilities: np.ndarray) -> np.ndarray:
        if self.costs is not None:
            return (probabilities @ np.array(self.costs)).argmin(axis=1)
        if self.threshold is None:
            return probabilities.argmax(axis=1)
        faults = np.where(np.arange(probabilities.shape[1]) == self.sound, -1, probabilities)
        return np.where(1 - probabilities[:, self.sound] > self.threshold, faults.argmax(axis=1), self.sound)


def best_decision(recipe: Recipe, classes: Sequence[Label], truth: np.ndarray, held_out: np.ndarray) -> Decision:
    """Choose, from held-out probabilities, the decision that keeps to the recipe's false-alarm rate or costs least."""
    if recipe.false_alarm_rate is not None:
        sound = recipe.sound_index(classes)
        alarms = np.sort(1 - held_out[truth == sound, sound])
        rank = min(math.ceil((len(alarms) + 1) * (1 - recipe.false_alarm_rate)), len(alarms))
        return Decision(sound=sound, threshold=float(alarms[rank - 1]) if rank else 0.5)
    costs = recipe.cost_matrix(classes)
    if len(classes) > 2:
        return Decision(costs.tolist())
    values, place = np.unique(1 - held_out[:, 0], return_inverse=True)
    saved = np.bincount(place, costs[truth, 1] - costs[truth, 0]).cumsum()  # by passing all up to each value
    between = (np.append(0, values) + np.append(values, 1)) / 2
    return Decision(threshold=float(between[np.append(0, saved).argmax()]))


def _index(name: Label, classes: Sequence[Label]) -> int:
    names = [str(each).casefold() for each in classes]
    if str(name).casefold() not in names:
        raise unknown("class", str(name), map(str, classes))
    return names.index(str(name).casefold())
