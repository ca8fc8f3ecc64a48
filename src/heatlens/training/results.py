"""What training, comparing and clustering give back, whatever the samples came from."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

import numpy as np

from heatlens.errors import InputError
from heatlens.learn import (
    CLUSTERERS,
    METHODS,
    Clustering,
    Evaluation,
    Feature,
    Predictor,
    Recipe,
    Samples,
    diagnose,
    evaluate_and_fit,
    fit,
    score_on,
)
from heatlens.learn.pipelines import FOR_ANY_METHOD
from heatlens.learn.samples import Label
from heatlens.output import atomic_folder
from heatlens.report.learning import cluster_page, comparison_page, training_page
from heatlens.report.learning.tables import ranking
from heatlens.text import counted, listed
from heatlens.training.files import write_csv, write_text

if TYPE_CHECKING:
    import pandas as pd

Scored = TypeVar("Scored", bound=Evaluation)

USUAL_METHODS = {
    "classify": ("knn", "svm", "tree", "forest", "logistic", "mlp", "rbf-network", "naive-bayes", "gaussian-bayes"),
    "regress": ("linear", "polynomial", "bayesian-linear", "locally-weighted", "knn", "svm", "tree", "forest", "mlp"),
}


@dataclass(frozen=True, eq=False)
class Training:
    """A predictor fitted to all the samples, with the held-out evaluation of its recipe, and that on any test set."""

    source: str
    predictor: Predictor
    evaluation: Evaluation
    notes: Sequence[str] = ()
    test: Evaluation | None = None

    def summary(self) -> dict[str, Any]:
        """Return the scores as plain values, for a model file."""
        evaluation = self.evaluation
        return {
            "samples": int(evaluation.samples.labelled.sum()),
            "held_out": evaluation.held_out,
            "score": evaluation.score,
            "by_fold": evaluation.by_fold,
            "scores": evaluation.scores,
            "test_scores": self.test.scores if self.test else None,
            "notes": list(self.notes),
        }

    def tested(self, source: object, x: np.ndarray, y: np.ndarray, classes: tuple[Label, ...]) -> Self:
        """Return this with its scores on a test set, whose `classes` begin with the predictor's own."""
        predictor = self.predictor
        if predictor.recipe.one_class:
            y, classes = np.minimum(y, 1), predictor.classes
        if classes != predictor.classes:
            raise InputError(f"{source} has a class that the training data lacks: {classes[-1]!r}")
        scored = score_on(predictor, Samples(x, y, predictor.features, classes, predictor.targets))
        return replace(self, test=replace(scored, recipe=self.evaluation.recipe))

    def html(self) -> str:
        """Return the report. Its curves take some further fits."""
        diagnosis = diagnose(self.evaluation.samples, self.predictor)
        return training_page(self.source, self.predictor, self.evaluation, diagnosis, self.notes, self.test)


class _Result:
    """A report and a table."""

    TABLE: ClassVar[str]

    @property
    def table(self) -> "pd.DataFrame":
        raise NotImplementedError

    def html(self) -> str:
        raise NotImplementedError

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write ``report.html`` and the table into a folder, or one of them to a file that ends in .html or .csv."""
        if Path(path).suffix.lower() == ".html":
            write_text(path, self.html())
        elif Path(path).suffix.lower() == ".csv":
            write_csv(path, self.table)
        else:
            with atomic_folder(path) as folder:
                self._fill(folder)

    def _fill(self, folder: Path) -> None:
        write_text(folder / "report.html", self.html())
        write_csv(folder / self.TABLE, self.table)


@dataclass(frozen=True, eq=False)
class Comparison(_Result):
    """Methods scored on the same folds, best first. Print it for their ranking."""

    TABLE = "comparison.csv"

    source: str
    evaluations: Sequence[Evaluation] = field(repr=False)
    notes: Sequence[str] = ()

    @property
    def table(self) -> "pd.DataFrame":
        """A row a method: its scores, their spread among folds, and its times."""
        import pandas as pd

        return pd.DataFrame(
            {"method": each.recipe.method, "score": each.score, "spread": each.spread, **each.scores}
            | {"fit_s": each.fit_s, "predict_us": 1e6 * each.predict_s}
            for each in self.evaluations
        )

    def html(self) -> str:
        """Return the report, with the evidence about the best method."""
        best = self.evaluations[0]
        predictor = fit(best.samples, best.recipe)
        return comparison_page(self.source, self.evaluations, predictor, diagnose(best.samples, predictor), self.notes)

    def __str__(self) -> str:
        header, rows = ranking(self.evaluations)
        first, *widths = (max(map(len, column)) for column in zip(header, *rows, strict=True))
        lines = ["  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in (header, *rows)]
        best = self.evaluations[0]
        columns = [feature.name for feature in best.samples.features]
        start = [f"Features: {listed(columns, 12)}"] * bool(columns) + [f"Held out: {best.held_out}"]
        return "\n".join([*start, *lines, *self.notes])

    def _repr_html_(self) -> str:
        return self.table.to_html(index=False)


@dataclass(frozen=True, eq=False)
class Clusters(_Result):
    """The clusters of a table's rows. `names` holds the columns that tell the rows apart."""

    TABLE = "clusters.csv"
    MEMBERS = "rows"

    source: str
    clustering: Clustering
    features: Sequence[Feature] = field(repr=False)
    x: np.ndarray = field(repr=False)
    notes: Sequence[str] = ()
    names: Mapping[str, Any] = field(default_factory=dict, repr=False, kw_only=True)

    def __post_init__(self) -> None:
        if len(self.x) > (most := CLUSTERERS[self.clustering.method].sampled_to):
            note = (
                f"The clusters were formed from {most:,} {self.MEMBERS}, drawn at random; the rest joined the nearest."
            )
            object.__setattr__(self, "notes", [*self.notes, note])

    @property
    def labels(self) -> np.ndarray:
        """The cluster of each row, from 1, the largest first."""
        return self.clustering.labels + 1

    @property
    def table(self) -> "pd.DataFrame":
        """A row an input, in order, with its cluster."""
        import pandas as pd

        return pd.DataFrame({**self.names, "cluster": self.labels})

    def html(self) -> str:
        """Return the report."""
        return cluster_page(self.source, self.clustering, self.features, self.x, self.notes)

    def __str__(self) -> str:
        sizes, silhouette = self.clustering.sizes.tolist(), self.clustering.silhouette
        found = f"{counted(len(sizes), 'cluster')}, of {listed(sizes, 20)} {self.MEMBERS}; silhouette {silhouette:.2f}"
        return "\n".join([found, *self.notes])


def trained(source: str, samples: Samples, recipe: Recipe, folds: int, notes: Sequence[str] = ()) -> Training:
    """Fit a recipe to samples, and score it on held-out folds."""
    evaluation, predictor = evaluate_and_fit(samples, recipe, folds)
    notes = [*notes, *_sampling(predictor.recipe, evaluation.samples)]
    chance = 1 / np.count_nonzero(evaluation.confusion.any(axis=1)) if samples.classes else 0
    if chance == 1:
        notes = [*notes, "All samples are sound, so the scores show false alarms only, and not what would be missed."]
    elif evaluation.score <= chance + evaluation.spread / np.sqrt(len(evaluation.by_fold)):
        notes = [*notes, "On held-out samples this model is not clearly better than guessing. Do not rely on it."]
    return Training(source, predictor, evaluation, notes)


def ranked(evaluate: Callable[[Recipe], Scored], recipes: Sequence[Recipe]) -> tuple[list[Scored], list[str]]:
    """Return each recipe's evaluation, best first, and notes. One that cannot be fitted is noted, unless none can."""
    evaluations, failures = [], []
    for recipe in recipes:
        try:
            evaluations.append(evaluate(recipe))
        except InputError as error:
            failures.append(error)
    if not evaluations:
        raise failures[0]
    notes = [note for each in evaluations for note in _sampling(each.recipe, each.samples)]
    return sorted(evaluations, key=lambda each: each.rank), notes + [f"Not compared: {error}." for error in failures]


def recipes_for(methods: Sequence[str], task: str, settings: Mapping[str, Any], **shared: Any) -> list[Recipe]:
    """Return a recipe for each method. The setting ``svm.C`` goes to one method, and ``scale`` to all."""
    if list(methods) == ["all"]:
        comparable = (each for each in METHODS.values() if each.learns_from != "sound" and not each.extra)
        methods = [each.name for each in comparable if task in each.tasks]
    names = list(dict.fromkeys(Recipe(name).method for name in methods or USUAL_METHODS[task]))
    own: dict[str, dict[str, Any]] = {name: {} for name in names}
    for key, value in settings.items():
        name, _, rest = key.partition(".")
        if name.lower() in names and rest:
            own[name.lower()][rest] = value
        elif len(names) == 1 or key.lower() in (*FOR_ANY_METHOD, "search", "tries"):
            for each in own.values():
                each.setdefault(key, value)
        else:
            raise InputError(f"say which of the compared methods {key!r} is for, as in {names[0]}.{rest or key}")
    return [Recipe(name, own[name], **shared) for name in names]


def _sampling(recipe: Recipe, samples: Samples) -> list[str]:
    """The note, if any, that a recipe learns from only some of its posed samples."""
    if (count := int(recipe.usable(samples).sum())) <= recipe.sampled_to:
        return []
    advice = "" if "samples" in recipe.settings else " More take long; --set samples=N asks for them."
    return [f"{recipe.method} learned from {recipe.sampled_to:,} of the {count:,} samples, drawn at random.{advice}"]
