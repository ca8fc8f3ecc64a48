"""What `inspect` asks of a model, whatever its kind."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, runtime_checkable

from heatlens.detect import Findings
from heatlens.errors import InputError
from heatlens.inspection.analysis import Analysis
from heatlens.io.labels import CLASS_NAMES
from heatlens.maps import Map
from heatlens.procedure.limits import Limit
from heatlens.text import spelling


@dataclass(frozen=True, eq=False)
class Revision:
    """The findings as a model sees them, with the names of its classes, its own maps and its warnings.

    `unfamiliar` says that the recording as a whole is unlike the training data.
    """

    findings: Findings
    class_names: Mapping[int, str]
    maps: tuple[Map, ...] = ()
    warnings: tuple[str, ...] = ()
    unfamiliar: bool = False

    def doubts(self, limits: Sequence[Limit]) -> tuple[str, ...]:
        """Return why a part cannot be accepted by limits that rest on the model's own classes."""
        if all(spelling(name) in CLASS_NAMES.values() for limit in limits for name in limit.classes):
            return ()
        if self.unfamiliar or any(one.measures.get("unfamiliar") for one in self.findings.indications):
            return ("The limits go by the model's classes, and some of what it saw is unlike its training data.",)
        return ()


@runtime_checkable
class Model(Protocol):
    """A model of recordings."""

    @property
    def class_names(self) -> Mapping[int, str]:
        """The name of each code that its results can hold."""

    def revise(self, analysis: Analysis) -> Revision:
        """Return the detector's findings as the model sees them."""


ModelLike = Model | str | os.PathLike[str]


def as_model(model: ModelLike | None) -> Model | None:
    """Return a model of recordings, opening it if it is a file."""
    name = "this model"
    if isinstance(model, str | os.PathLike):
        from heatlens.training import load_model

        name, model = Path(model).name, load_model(model)
    if model is not None and not isinstance(model, Model):
        raise InputError(f"{name} was not trained on recordings; apply it with 'heatlens predict'")
    return model
