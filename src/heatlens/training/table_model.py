"""A model whose input is a table."""

import os
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from heatlens.errors import InputError
from heatlens.io.tables import Table, TableLike, read_table
from heatlens.learn import Evaluation, ModelFile, Predictor, Samples, rules_of, score_on, write_model
from heatlens.learn.samples import Label
from heatlens.training.results import Training, write_text
from heatlens.training.tables import class_codes, matrix_of

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class TableModel:
    """A trained model, from `heatlens.train` or `heatlens.load_model`."""

    KIND = "table"

    file: ModelFile
    training: Training | None = field(default=None)

    @classmethod
    def of(cls, training: Training) -> "TableModel":
        """Return the model that a training gave."""
        return cls(ModelFile(cls.KIND, {"rows": training.predictor}, training.summary()), training)

    @property
    def predictor(self) -> Predictor:
        """The fitted pipeline, which works on arrays."""
        return self.file.predictors["rows"]

    @property
    def method(self) -> str:
        """The method and its settings, as chosen."""
        return str(self.predictor.recipe)

    @property
    def features(self) -> list[str]:
        """The columns that `predict` needs."""
        return [feature.name for feature in self.predictor.features]

    @property
    def classes(self) -> tuple[Label, ...]:
        """The classes; empty for regression."""
        return self.predictor.classes

    @property
    def score(self) -> float:
        """The held-out balanced accuracy, or R²."""
        return self.file.details["score"]

    @property
    def scores(self) -> dict[str, float]:
        """All the held-out scores."""
        return self.file.details["scores"]

    @property
    def notes(self) -> list[str]:
        """What training left out, and why."""
        return self.file.details["notes"]

    @property
    def rules(self) -> list[str]:
        """The if-then rules of a `tree` or `id3` model."""
        return rules_of(self.predictor)

    def predict(self, data: TableLike) -> "pd.DataFrame":
        """Return a row for each row of a table, in order. Its columns are found by name.

        The result has ``prediction`` (or ``prediction_TARGET`` for each of several), ``probability_CLASS`` for each
        class, ``low_90`` and ``high_90`` where the method gives intervals, ``unfamiliar``, and its ``reason``.
        """
        import pandas as pd

        predictor = self.predictor
        x = matrix_of(read_table(data), predictor.features)
        outputs = predictor.outputs(x)
        columns: dict[str, Any] = {}
        if self.classes:
            columns["prediction"] = np.array(self.classes, object)[predictor.decide(outputs)].tolist()
            columns |= {f"probability_{name}": share for name, share in zip(self.classes, outputs.T, strict=True)}
        else:
            halves = predictor.half_widths(x)
            for index, target in enumerate(predictor.targets):
                suffix, values = f"_{target}" * (len(predictor.targets) > 1), outputs[:, index]
                columns[f"prediction{suffix}"] = values
                if halves is not None:
                    columns[f"low_90{suffix}"] = values - halves[:, index]
                    columns[f"high_90{suffix}"] = values + halves[:, index]
        reasons = predictor.familiar.reasons(x, predictor.features)
        columns |= {"unfamiliar": [bool(reason) for reason in reasons], "reason": reasons}
        return pd.DataFrame(columns, index=data.index if isinstance(data, pd.DataFrame) else None)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as one file."""
        write_model(path, self.file)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write the training's HTML report."""
        if self.training is None:
            raise InputError("a loaded model holds no samples to report on; write the report when you train")
        write_text(path, self.training.html())

    def __repr__(self) -> str:
        return f"<TableModel of {', '.join(self.predictor.targets)}: {self.method}; held-out score {self.score:.3f}>"


def tested(training: Training, table: Table) -> Evaluation:
    """Score a training's predictor on a table that it has never seen."""
    predictor = training.predictor
    x = matrix_of(table, predictor.features)
    if not predictor.classes:
        y, classes = np.column_stack([table.numbers(name) for name in predictor.targets]), predictor.classes
    else:
        y, classes = class_codes(table, predictor.targets[0], predictor.classes)
        if predictor.recipe.one_class:
            y, classes = np.minimum(y, 1), predictor.classes
        if classes != predictor.classes:
            raise InputError(f"{table.source} has a class that the training data lacks: {classes[-1]!r}")
    evaluation = score_on(predictor, Samples(x, y, predictor.features, classes, predictor.targets))
    return replace(evaluation, recipe=training.evaluation.recipe)
