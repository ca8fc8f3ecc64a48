"""Models whose input is a recording."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from heatlens.errors import InputError
from heatlens.features import decay_stack
from heatlens.inspection import Analysis
from heatlens.inspection.revision import Revision
from heatlens.inspection.taught import Rules, Taught
from heatlens.io.labels import CLASS_NAMES, NOT_INSPECTED
from heatlens.learn import ModelFile, Predictor, rules_of, write_model
from heatlens.training.kinds import kind_of
from heatlens.training.manifest import entries_of
from heatlens.training.results import write_text

if TYPE_CHECKING:
    import pandas as pd


class Reportable(Protocol):
    """What training leaves behind."""

    def html(self) -> str:
        """Return the report."""


@dataclass(frozen=True, eq=False, repr=False)
class InspectingModel:
    """What every model of recordings can do. A kind of model adds `revise`."""

    KIND: ClassVar[str]

    file: ModelFile
    training: Reportable | None = field(default=None)

    @property
    def class_names(self) -> Mapping[int, str]:
        """The name of each code that its results can hold."""
        return CLASS_NAMES

    @property
    def score(self) -> float | None:
        """The held-out balanced accuracy or R²; None for a model that was painted and never scored."""
        return self.file.details.get("score")

    @property
    def scores(self) -> dict[str, float]:
        """All the held-out scores."""
        return self.file.details.get("scores", {})

    @property
    def notes(self) -> list[str]:
        """What to bear in mind about the training."""
        return self.file.details.get("notes", [])

    def revise(self, analysis: Analysis) -> Revision:
        """Return the detector's findings as the model sees them. `heatlens.inspect` calls this."""
        raise NotImplementedError

    def predict(self, data: Any, **options: Any) -> "pd.DataFrame":
        """Return a row for each indication in a recording, or in each recording of a manifest, in order.

        Beside the columns of ``indications.csv`` it has ``recording``, ``prediction``, ``confidence``, ``unfamiliar``
        and its ``reason``. A recording with no indication has one row. The `options` are those of `heatlens.inspect`.
        """
        import pandas as pd

        kind, data = kind_of(data, as_frames=True)
        if kind not in ("manifest", "recording"):
            raise InputError("this model takes a recording, or a manifest with their files in a column 'recording'")
        entries = entries_of(kind, data, options, target=self.file.details.get("target", ""))
        rows = []
        for entry in entries:
            revision = self.revise(entry.analysis())
            for row in self._rows(revision):
                reason = revision.warnings[0] if revision.unfamiliar else "unlike anything learned" * row["unfamiliar"]
                rows.append({"recording": entry.name} | row | {"unfamiliar": bool(reason), "reason": reason})
        return pd.DataFrame(rows)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as one file."""
        write_model(path, self.file)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write the training's HTML report."""
        if self.training is None:
            raise InputError("a loaded or painted model holds no samples to report on; write the report when you train")
        write_text(path, self.training.html())

    def _rows(self, revision: Revision) -> Iterator[dict[str, Any]]:
        for one in revision.findings.indications:
            answer = {"prediction": one.class_name, "confidence": one.measures.get("confidence")}
            yield answer | {"unfamiliar": bool(one.measures.get("unfamiliar"))} | one.row()
        if not revision.findings.indications:
            yield {"prediction": "none-found", "confidence": None, "unfamiliar": False}


@dataclass(frozen=True, eq=False, repr=False)
class RecordingModel(InspectingModel):
    """A model of classes, from `heatlens.train` or `heatlens.load_model`. Give it to `heatlens.inspect`."""

    KIND = "recording"

    taught: Taught = field(init=False)

    def __post_init__(self) -> None:
        try:
            require_known_features(self.file)
            taught = Taught(self.file.predictors, Rules(**self.file.details["rules"]))
            if not all(0 <= code < NOT_INSPECTED for code in taught.class_names) or "pixels" not in taught.predictors:
                raise KeyError("pixels")
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError("the model is damaged; train it again") from error
        object.__setattr__(self, "taught", taught)

    @classmethod
    def of(cls, taught: Taught, summary: Mapping[str, Any], training: Reportable | None = None) -> "RecordingModel":
        """Return the model that holds what was taught, and a `summary` of its scores in plain values."""
        details = {"features_version": decay_stack.VERSION, "rules": asdict(taught.rules), **summary}
        return cls(ModelFile(cls.KIND, taught.predictors, details), training)

    @property
    def predictor(self) -> Predictor:
        """The classifier of pixels."""
        return self.file.predictors["pixels"]

    @property
    def method(self) -> str:
        """The method and its settings, as chosen for the pixels."""
        return str(self.predictor.recipe)

    @property
    def classes(self) -> tuple[str, ...]:
        """The classes that were taught."""
        return tuple(map(str, self.predictor.classes))

    @property
    def class_names(self) -> Mapping[int, str]:
        return self.taught.class_names

    @property
    def rules(self) -> list[str]:
        """The if-then rules of a `tree` or `id3` model: for naming calls, where it learned that, or else for pixels."""
        return rules_of(self.file.predictors.get("kinds", self.predictor))

    def revise(self, analysis: Analysis) -> Revision:
        return self.taught.revise(analysis)

    def __repr__(self) -> str:
        return f"<RecordingModel of {', '.join(self.classes)}: {self.method}>"


def require_known_features(file: ModelFile) -> None:
    """Refuse a model whose features mean something that this release does not know."""
    if file.details["features_version"] > decay_stack.VERSION:
        raise InputError("the model was written by a newer Heatlens; upgrade to open it")
