"""What training, comparing and clustering give back, whatever the samples came from."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from heatlens.errors import InputError
from heatlens.learn import METHODS, Clustering, Evaluation, Feature, Predictor, Recipe, Samples, diagnose, evaluate, fit
from heatlens.output import atomic_file, atomic_folder, spreadsheet_text

if TYPE_CHECKING:
    import pandas as pd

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
            "samples": len(evaluation.rows),
            "held_out": evaluation.held_out,
            "score": evaluation.score,
            "by_fold": evaluation.by_fold,
            "scores": evaluation.scores,
            "test_scores": self.test.scores if self.test else None,
            "notes": list(self.notes),
        }

    def html(self) -> str:
        """Return the report. Its curves take some further fits."""
        from heatlens.report.learning import training_page

        diagnosis = diagnose(self.evaluation.samples, self.predictor)
        return training_page(self.source, self.predictor, self.evaluation, diagnosis, self.notes, self.test)


@dataclass(frozen=True, eq=False)
class Comparison:
    """Methods scored on the same folds, best first."""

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
        from heatlens.report.learning import comparison_page

        best = self.evaluations[0]
        predictor = fit(best.samples, best.recipe)
        return comparison_page(self.source, self.evaluations, predictor, diagnose(best.samples, predictor), self.notes)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write ``report.html`` and ``comparison.csv`` into a folder, or one of them to a file with that suffix."""
        _save(self, "comparison.csv", path)

    def _repr_html_(self) -> str:
        return self.table.to_html(index=False)


@dataclass(frozen=True, eq=False)
class Clusters:
    """The clusters of a table's rows."""

    source: str
    clustering: Clustering
    features: Sequence[Feature] = field(repr=False)
    x: np.ndarray = field(repr=False)
    notes: Sequence[str] = ()

    @property
    def labels(self) -> np.ndarray:
        """The cluster of each row, from 1, the largest first."""
        return self.clustering.labels + 1

    @property
    def table(self) -> "pd.DataFrame":
        """A row an input, in order, with its cluster."""
        import pandas as pd

        return pd.DataFrame({"row": np.arange(1, len(self.x) + 1), "cluster": self.labels})

    def html(self) -> str:
        """Return the report."""
        from heatlens.report.learning import cluster_page

        return cluster_page(self.source, self.clustering, self.features, self.x, self.notes)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write ``report.html`` and ``clusters.csv`` into a folder, or one of them to a file with that suffix."""
        _save(self, "clusters.csv", path)


def trained(source: str, samples: Samples, recipe: Recipe, folds: int, notes: Sequence[str] = ()) -> Training:
    """Fit a recipe to samples, and score it on held-out folds."""
    evaluation = evaluate(samples, recipe, folds)
    chance = 1 / np.count_nonzero(evaluation.confusion.any(axis=1)) if samples.classes else 0
    if chance == 1:
        notes = [*notes, "All samples are sound, so the scores show false alarms only, and not what would be missed."]
    elif evaluation.score <= chance + evaluation.spread / np.sqrt(len(evaluation.by_fold)):
        notes = [*notes, "On held-out samples this model is not clearly better than guessing. Do not rely on it."]
    return Training(source, fit(samples, recipe), evaluation, notes)


def compared(
    source: str,
    samples: Samples | Mapping[str, Samples],
    recipes: Sequence[Recipe],
    folds: int,
    notes: Sequence[str] = (),
) -> Comparison:
    """Score each recipe, on all samples or its method's own. One that cannot be fitted is noted, unless none can."""
    evaluations, failures = [], []
    for recipe in recipes:
        try:
            own = samples if isinstance(samples, Samples) else samples[recipe.method]
            evaluations.append(evaluate(own, recipe, folds))
        except InputError as error:
            failures.append(error)
    if not evaluations:
        raise failures[0]
    ranked = sorted(evaluations, key=lambda each: (each.scores.get("cost", 0), -each.score))
    return Comparison(source, ranked, [*notes, *(f"Not compared: {error}." for error in failures)])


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
        elif len(names) == 1 or key.lower() in ("scale", "reduce", "components", "search", "tries"):
            for each in own.values():
                each.setdefault(key, value)
        else:
            raise InputError(f"say which of the compared methods {key!r} is for, as in {names[0]}.{rest or key}")
    return [Recipe(name, own[name], **shared) for name in names]


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Write a file, whole or not at all."""
    with atomic_file(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def csv_text(frame: "pd.DataFrame") -> str:
    """Return a data frame as CSV in which no text is a formula, marked as UTF-8 where Excel needs to be told."""
    safe = frame.rename(columns=spreadsheet_text)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].map(lambda cell: spreadsheet_text(str(cell)))
    text = safe.to_csv(index=False, float_format="%.9g", lineterminator="\n")
    return text if text.isascii() else "\ufeff" + text


def _save(result: Comparison | Clusters, table_name: str, path: str | os.PathLike[str]) -> None:
    suffix = Path(path).suffix.lower()
    if suffix in (".html", ".csv"):
        write_text(path, result.html() if suffix == ".html" else csv_text(result.table))
        return
    with atomic_folder(path) as folder:
        write_text(folder / "report.html", result.html())
        write_text(folder / table_name, csv_text(result.table))
