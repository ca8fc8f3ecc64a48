"""A model whose input is a table, and the jobs on tables."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from heatlens.io.tables import Table, TableLike, read_table
from heatlens.learn import ModelFile, Recipe, evaluate, find_clusters
from heatlens.text import counted, listed
from heatlens.training.model import PredictorModel
from heatlens.training.results import Clusters, Comparison, Training
from heatlens.training.scoring import ranked, recipes_for, trained
from heatlens.training.tables import Roles, class_codes, features_of, identifiers_in, matrix_of, samples_of

if TYPE_CHECKING:
    import pandas as pd


class TableModel(PredictorModel):
    """A model that predicts columns of a table from its others."""

    KIND = "table"
    PREDICTOR = "rows"

    @property
    def features(self) -> list[str]:
        """The columns that `predict` needs."""
        return [feature.name for feature in self.predictor.features]

    def predict(self, data: TableLike) -> "pd.DataFrame":
        """Return a row for each row of a table, in order. Its columns are found by name.

        After any identifiers that training left out, the result has ``prediction`` (or ``prediction_TARGET`` for each
        of several), ``probability_CLASS`` for each class, ``low_90`` and ``high_90`` where the method gives intervals,
        ``unfamiliar``, and its ``reason``.
        """
        import pandas as pd

        table = read_table(data)
        answers = self._answers(matrix_of(table, self.predictor.features))
        columns = {**identifiers_in(table, self.file.details.get("identifiers", ())), **answers}
        return pd.DataFrame(columns, index=data.index if isinstance(data, pd.DataFrame) else None)

    def _learned(self) -> str:
        rows = counted(self.file.details["samples"], "row")
        return f"{', '.join(self.predictor.targets)} in {rows}, from {listed(self.features, 12)}"


def train_table(table: Table, roles: Roles, recipe: Recipe, folds: int, test: "TableLike | None") -> TableModel:
    """Learn from a table, and score that on held-out rows and on any `test` table."""
    apart = None if test is None else read_table(test)
    samples, notes, identifiers = samples_of(table, roles, one_class=recipe.one_class)
    training = trained(table.source, samples, recipe, folds, notes)
    training = training if apart is None else _tested(training, apart)
    details = training.summary() | {"identifiers": identifiers}
    return TableModel(ModelFile(TableModel.KIND, {TableModel.PREDICTOR: training.predictor}, details), training)


def compare_table(
    table: Table, roles: Roles, methods: Sequence[str], settings: Mapping[str, Any], folds: int, **shared: Any
) -> Comparison:
    """Rank methods on the same folds of a table."""
    samples, notes, _ = samples_of(table, roles)
    recipes = recipes_for(methods, samples.task, settings, **shared)
    evaluations, more = ranked(lambda recipe: evaluate(samples, recipe, folds), recipes)
    return Comparison(table.source, evaluations, notes + more)


def cluster_table(table: Table, roles: Roles, method: str, settings: Mapping[str, Any], seed: int) -> Clusters:
    """Find groups among the rows of a table."""
    features, x, notes, identifiers = features_of(table, roles)
    names = {"row": np.arange(1, len(x) + 1), **identifiers_in(table, [n for n in identifiers if n != "row"])}
    clustering = find_clusters(x, method, settings, features=features, seed=seed)
    return Clusters(table.source, clustering, features, x, notes, names=names)


def _tested(training: Training, table: Table) -> Training:
    predictor = training.predictor
    x = matrix_of(table, predictor.features)
    if predictor.classes:
        return training.tested(table.source, x, *class_codes(table, predictor.targets[0], predictor.classes))
    return training.tested(table.source, x, np.column_stack([table.numbers(name) for name in predictor.targets]), ())
