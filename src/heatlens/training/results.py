"""What training, comparing and clustering give back, whatever the samples came from."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from heatlens.errors import InputError
from heatlens.learn import (
    CLUSTERERS,
    Clustering,
    Evaluation,
    Feature,
    Predictor,
    Samples,
    diagnose,
    fit,
    score_on,
)
from heatlens.learn.samples import Label
from heatlens.output import atomic_folder
from heatlens.report.learning import cluster_page, comparison_page, training_page
from heatlens.report.learning.tables import ranking
from heatlens.text import counted, listed
from heatlens.training.files import write_csv, write_text

if TYPE_CHECKING:
    import pandas as pd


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
        samples = best.samples
        classes = [f"{name} ({np.sum(samples.y == code):,})" for code, name in enumerate(samples.classes)]
        named = {"Classes": classes, "Features": [feature.name for feature in samples.features]}
        start = [f"{label}: {listed(names, 12)}" for label, names in named.items() if names]
        return "\n".join([*start, f"Held out: {best.held_out}", *lines, *self.notes])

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
