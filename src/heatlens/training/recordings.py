"""Train, compare and cluster on recordings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from heatlens.errors import InputError
from heatlens.features.decay_stack import PHYSICAL
from heatlens.inspection import Analysis
from heatlens.inspection.taught import features_of
from heatlens.io.labels import FIRST_OWN_CLASS, NOT_INSPECTED, write_classes
from heatlens.learn import Feature, Predictor, Recipe, diagnose
from heatlens.learn.catalogue import method_named
from heatlens.report.learning import cluster_page
from heatlens.report.learning.recordings import Frame, cluster_gallery, cluster_pictures, recordings_page
from heatlens.training.calibration import Calibration
from heatlens.training.course import Course
from heatlens.training.kinds import Kind, kind_of
from heatlens.training.manifest import entries_of, name_of
from heatlens.training.painting import CLUSTERED, cluster_stack
from heatlens.training.recording_model import InspectingModel, RecordingModel
from heatlens.training.results import Clusters, Comparison, Training
from heatlens.training.scoring import ranked, recipes_for
from heatlens.training.tables import Roles
from heatlens.training.tallies import Tally

if TYPE_CHECKING:
    import pandas as pd

MOST_CLUSTERS = NOT_INSPECTED - FIRST_OWN_CLASS


@dataclass(frozen=True)
class Sources:
    """What the user said of the recordings: a manifest or one recording, and the keywords that go with it."""

    kind: Kind
    data: Any
    options: Mapping[str, Any] = field(default_factory=dict)
    labels: Any = None
    class_names: Mapping[int, str] | None = None
    targets: Sequence[str] = ()
    group: str | None = None

    @classmethod
    def of(
        cls, kind: Kind, data: Any, roles: Roles, labels: Any = None, class_names: Any = None, **options: Any
    ) -> "Sources":
        """Return the sources, or refuse what was said of columns."""
        sources = cls(kind, data, options, labels, class_names, roles.targets, roles.group)
        if roles.ignore or roles.keep:
            raise InputError("--ignore and --keep name the columns of a table of readings, and these are recordings")
        if roles.task not in (None, sources.task):
            raise InputError("recordings are classified by their labels, or regressed on what --target names")
        return sources

    def read(self, recipes: Sequence[Recipe]) -> Course | Calibration:
        """Analyse the recordings: for a target's values if one is named, or else for classes."""
        if len(self.targets) > 1:
            raise InputError("a model of recordings has one target; train one for each")
        for recipe in recipes:
            method = method_named(recipe.method)
            if self.task not in method.tasks:
                advice = "leave out --target" if self.task == "regress" else "name what it is to measure with --target"
                raise InputError(f"{method.name} cannot {self.task}; {advice}, or choose another method")
        target = self.targets[0] if self.task == "regress" else ""
        entries = entries_of(self.kind, self.data, self.options, self.labels, target, self.group)
        return Calibration.of(entries, target, recipes[0].seed) if target else Course.of(entries, self.class_names)

    @property
    def task(self) -> str:
        return "regress" if any(name.lower() != "labels" for name in self.targets) else "classify"


@dataclass(frozen=True, eq=False)
class RecordingTraining(Training):
    """A training on recordings, with the predictor that names calls and the tally on a test set, if any."""

    study: Any = field(default=None, repr=False)
    kinds: Predictor | None = None
    test_tally: Tally | None = None

    def summary(self) -> dict[str, Any]:
        summary, tally = super().summary(), getattr(self.evaluation, "tally", None)
        summary |= {"test_scores": self.test_tally and self.test_tally.scores}
        return summary | ({"defects": tally.defects.total(), "found": tally.found} if tally else {})

    def html(self, ranking: Sequence[Any] = ()) -> str:
        evaluation: Any = self.evaluation
        tallies, frames, names = {}, [], {}
        if isinstance(course := self.study, Course):
            tallies = {"The detector alone": course.tally(), "With the model, held out": evaluation.tally}
            tallies |= {"With the model, on the test set": self.test_tally} if self.test_tally else {}
            pairs, names = zip(course.lessons, evaluation.frames, strict=True), dict(course.names)
            frames = [Frame(lesson.name, lesson.labels, classes) for lesson, classes in pairs]
            evaluation = replace(evaluation, tally=None)
        diagnosis = diagnose(evaluation.samples if tallies else self.study.samples, self.predictor)
        return recordings_page(
            self.source, self.predictor, evaluation, diagnosis, self.notes, tallies, frames, names, self.kinds, ranking
        )


@dataclass(frozen=True, eq=False)
class RecordingComparison(Comparison):
    """Methods scored on the same held-out recordings, best first."""

    study: Any = field(default=None, repr=False)

    def html(self) -> str:
        best: Any = self.evaluations[0]
        fitted = self.study.fit(best.recipe)
        predictors = getattr(fitted, "predictors", {"pixels": fitted})
        training = RecordingTraining(
            self.source, predictors["pixels"], best, self.notes, None, self.study, predictors.get("kinds")
        )
        return training.html(self.evaluations)


@dataclass(frozen=True, eq=False)
class RecordingClusters(Clusters):
    """The clusters of a recording's pixels.

    Attributes
    ----------
    image
        The cluster of each pixel, from 1, the largest first; 0 where nothing was inspected.
    times, curves
        The ages of the bins, and the (clusters, bins) mean rise. A lock-in recording has none.
    """

    MEMBERS = "pixels"

    image: np.ndarray = field(default_factory=lambda: np.empty((0, 0)), repr=False)
    times: np.ndarray = field(default_factory=lambda: np.empty(0), repr=False)
    curves: np.ndarray = field(default_factory=lambda: np.empty((0, 0)), repr=False)
    units: tuple[str, str] = ("s", "K")

    @property
    def table(self) -> "pd.DataFrame":
        """A row a cluster, with its size and its mean rise at each age."""
        import pandas as pd

        sizes = self.clustering.sizes
        rises = {
            f"rise_{self.units[1]}_at_{age:.4g}_{self.units[0]}": r
            for age, r in zip(self.times, self.curves.T, strict=True)
        }
        return pd.DataFrame({"cluster": np.arange(1, len(sizes) + 1), "pixels": sizes} | rises)

    def html(self) -> str:
        galleries = [cluster_gallery(self.image)]
        first = cluster_pictures(self.image, self.times, self.curves, self.units)
        return cluster_page(self.source, self.clustering, self.features, self.x, self.notes, galleries, first)

    def _fill(self, folder: Path) -> None:
        """Also write ``clusters.png``, a label image."""
        super()._fill(folder)
        codes = np.where(self.image > 0, self.image.astype(int) + FIRST_OWN_CLASS - 1, NOT_INSPECTED)
        names = {FIRST_OWN_CLASS + n: f"cluster {n + 1}" for n in range(len(self.clustering.sizes))}
        write_classes(folder / "clusters.png", codes, names)


def train_recordings(sources: Sources, recipe: Recipe, folds: int, test: Any = None) -> InspectingModel:
    """Learn from recordings, and score that on held-out ones and on any `test` manifest."""
    if test is not None and (sources.task == "regress" or kind_of(test)[0] != "manifest"):
        raise InputError("for recordings, --test takes a manifest of labelled ones; to test a calibration, use predict")
    study = sources.read([recipe])
    evaluation = study.evaluate(recipe, folds)
    source, notes = name_of(sources.data), list(study.notes(evaluation))
    if isinstance(study, Calibration):
        training = RecordingTraining(source, study.fit(recipe), evaluation, notes, None, study)
        return study.model(training.predictor, evaluation, training.summary(), training)
    taught, tally = study.fit(recipe), None
    if test is not None:
        entries = entries_of("manifest", test, sources.options)
        tally = Course.of(entries, sources.class_names, study.names).tally(taught)
    pixels, kinds = taught.predictors["pixels"], taught.predictors.get("kinds")
    training = RecordingTraining(source, pixels, evaluation, notes, None, study, kinds, tally)
    return RecordingModel.of(taught, training.summary(), training)


def compare_recordings(
    sources: Sources, methods: Sequence[str], settings: Mapping[str, Any], folds: int, **shared: Any
) -> RecordingComparison:
    """Rank methods: by the defects that they find and name, less their false calls, and then by pixels."""
    recipes = recipes_for(methods, sources.task, settings, **shared)
    study = sources.read(recipes)
    evaluations, notes = ranked(lambda recipe: study.evaluate(recipe, folds), recipes)
    return RecordingComparison(name_of(sources.data), evaluations, [*study.notes(evaluations[0]), *notes], study)


def cluster_recording(sources: Sources, method: str, settings: Mapping[str, Any], seed: int) -> RecordingClusters:
    """Sort the pixels of one recording into clusters."""
    entries = entries_of(sources.kind, sources.data, sources.options)
    if len(entries) > 1:
        raise InputError(f"cluster takes one recording, and {name_of(sources.data)} lists {len(entries)}")
    if isinstance(k := settings.get("k"), int) and k > MOST_CLUSTERS:
        raise InputError(f"a class map holds {MOST_CLUSTERS} clusters at most, not {k}")
    analysis = entries[0].analysis()
    stack = features_of(analysis)
    found = cluster_stack(stack, method, settings=settings, seed=seed)
    features, x = [Feature(PHYSICAL[index]) for index in CLUSTERED], stack.rows(stack.inspected)[:, list(CLUSTERED)]
    units = analysis.recording.time_unit, analysis.recording.rise_unit
    times, curves = _mean_curves(analysis, found.numbers)
    return RecordingClusters(entries[0].name, found.clustering, features, x, (), found.numbers, times, curves, units)


def _mean_curves(analysis: Analysis, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if analysis.decay is None:
        return np.empty(0), np.empty((numbers.max(), 0))
    sums = np.array([np.bincount(numbers.ravel(), image.ravel()) for image in analysis.decay.rise])
    return analysis.decay.ages, (sums[:, 1:] / np.bincount(numbers.ravel())[1:]).T
