"""What every trained model can do, whatever it takes as input."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np

from heatlens.errors import InputError
from heatlens.learn import ModelFile, Predictor, rules_of, write_model
from heatlens.learn.samples import Label
from heatlens.learn.scores import HEADLINE
from heatlens.report.learning.tables import score_line
from heatlens.training.files import write_text

MOST_RULES_PRINTED = 40


class Reportable(Protocol):
    """What training leaves behind."""

    def html(self) -> str:
        """Return the report."""


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A model from `heatlens.train` or `heatlens.load_model`. Print it for its method, scores and notes."""

    KIND: ClassVar[str]

    file: ModelFile
    training: Reportable | None = None

    @property
    def method(self) -> str:
        """The method and its settings, as chosen."""
        raise NotImplementedError

    @property
    def score(self) -> float | None:
        """The first of the held-out scores; None for a model that was never scored."""
        return self.file.details.get("score")

    @property
    def scores(self) -> dict[str, float]:
        """All the held-out scores."""
        return self.file.details.get("scores", {})

    @property
    def notes(self) -> list[str]:
        """What training left out, and what not to rely on."""
        return self.file.details.get("notes", [])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as one file."""
        write_model(path, self.file)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write the training's HTML report."""
        if self.training is None:
            raise InputError("a loaded or painted model holds no samples to report on; write the report when you train")
        write_text(path, self.training.html())

    def __str__(self) -> str:
        return "\n".join([f"Learned {self._learned()}", f"Method: {self.method}", *self._evidence(), *self.notes])

    def __repr__(self) -> str:
        score = "" if self.score is None else f"; held-out score {self.score:.3f}"
        return f"<{type(self).__name__}: {self.method}{score}>"

    def _learned(self) -> str:
        """What it learned, and from how much."""
        raise NotImplementedError

    def _evidence(self) -> Iterator[str]:
        details = self.file.details
        if self.scores:
            yield f"Held out ({details['held_out']}): {score_line(self.scores)}"
        if details.get("by_fold"):
            headline = HEADLINE["regress" if HEADLINE["regress"] in self.scores else "classify"]
            yield f"Worst fold: {score_line({headline: min(details['by_fold'])})}"
        if details.get("test_scores"):
            yield f"Test set: {score_line(details['test_scores'])}"


class PredictorModel(Model):
    """A model that rests on a method of the catalogue."""

    PREDICTOR: ClassVar[str]

    @property
    def predictor(self) -> Predictor:
        """The fitted pipeline, which works on arrays."""
        return self.file.predictors[self.PREDICTOR]

    @property
    def method(self) -> str:
        return str(self.predictor.recipe)

    @property
    def classes(self) -> tuple[Label, ...]:
        """The classes; empty for regression."""
        return self.predictor.classes

    @property
    def rules(self) -> list[str]:
        """The if-then rules of a `tree` or `id3` model."""
        return rules_of(self.predictor)

    def _evidence(self) -> Iterator[str]:
        yield from super()._evidence()
        rules = self.rules
        yield from rules if len(rules) <= MOST_RULES_PRINTED else [f"{len(rules)} rules; the report lists them"]

    def _answers(self, x: np.ndarray) -> Mapping[str, Any]:
        """The columns of `predict`, for a feature matrix."""
        predictor, columns = self.predictor, dict[str, Any]()
        outputs = predictor.outputs(x)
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
        return columns | {"unfamiliar": np.array(reasons, object) != "", "reason": reasons}


@contextmanager
def unless_damaged() -> Iterator[None]:
    """Refuse a model whose stored details make the ``with`` block fail."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # damaged details and weights can fail in any way, in any library
        raise InputError("the model is damaged; train it again") from error
