"""Models whose input is a recording."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from heatlens.errors import InputError, require_version
from heatlens.features import decay_stack
from heatlens.inspection import Analysis
from heatlens.inspection.revision import Revision
from heatlens.inspection.taught import Rules, Taught
from heatlens.io.labels import CLASS_NAMES, NOT_INSPECTED
from heatlens.learn import ModelFile, rules_of
from heatlens.text import listed
from heatlens.training.kinds import kind_of
from heatlens.training.manifest import entries_of
from heatlens.training.model import Model, PredictorModel, Reportable, unless_damaged

if TYPE_CHECKING:
    import pandas as pd


class InspectingModel(Model):
    """What every model of recordings can do. Give it to `heatlens.inspect`."""

    @property
    def class_names(self) -> Mapping[int, str]:
        """The name of each code that its results can hold."""
        return CLASS_NAMES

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

    def _rows(self, revision: Revision) -> Iterator[dict[str, Any]]:
        for one in revision.findings.indications:
            answer = {"prediction": one.class_name, "confidence": one.measures.get("confidence")}
            yield answer | {"unfamiliar": bool(one.measures.get("unfamiliar"))} | one.row()
        if not revision.findings.indications:
            yield {"prediction": "none-found", "confidence": None, "unfamiliar": False}


@dataclass(frozen=True, eq=False, repr=False)
class RecordingModel(InspectingModel, PredictorModel):
    """A model of the classes in recordings. Its `predictor` and `method` are those for pixels."""

    KIND = "recording"
    PREDICTOR = "pixels"

    taught: Taught = field(init=False)

    def __post_init__(self) -> None:
        with unless_damaged():
            require_version("the model", self.file.details["features_version"], decay_stack.VERSION)
            taught = Taught(self.file.predictors, Rules(**self.file.details["rules"]))
            if not (self.classes and all(0 <= code < NOT_INSPECTED for code in taught.class_names)):
                raise KeyError("classes")
        object.__setattr__(self, "taught", taught)

    @classmethod
    def of(cls, taught: Taught, summary: Mapping[str, Any], training: Reportable | None = None) -> "RecordingModel":
        """Return the model that holds what was taught, and a `summary` of its scores in plain values."""
        details = {"features_version": decay_stack.VERSION, "rules": asdict(taught.rules), **summary}
        return cls(ModelFile(cls.KIND, taught.predictors, details), training)

    @property
    def class_names(self) -> Mapping[int, str]:
        return self.taught.class_names

    @property
    def rules(self) -> list[str]:
        """The if-then rules of a `tree` or `id3` model: for naming calls, where it learned that, or else for pixels."""
        return rules_of(self.file.predictors.get("kinds", self.predictor))

    def revise(self, analysis: Analysis) -> Revision:
        return self.taught.revise(analysis)

    def _learned(self) -> str:
        details = self.file.details
        source = f" from {details['defects']} defects and {details['samples']} pixels" if "defects" in details else ""
        return listed(self.classes) + source
