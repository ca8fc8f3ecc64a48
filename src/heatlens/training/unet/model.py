"""A trained U-Net, as `heatlens.inspect` and the model file take it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

import numpy as np

from heatlens.detect import Findings
from heatlens.errors import InputError, require_version
from heatlens.features.decay_stack import is_mark
from heatlens.inspection import Analysis
from heatlens.inspection.revision import Revision
from heatlens.inspection.taught import features_of, other_conditions, unlike_warning
from heatlens.io.labels import CLASS_NAMES, NOT_INSPECTED
from heatlens.learn import ModelFile
from heatlens.learn.deep import Segmenter
from heatlens.learn.deep.base import require_extra
from heatlens.learn.settings import written
from heatlens.learn.storage import CHECK_TOLERANCE
from heatlens.maps import Map
from heatlens.text import counted, listed
from heatlens.training.model import Reportable, unless_damaged
from heatlens.training.recording_model import InspectingModel
from heatlens.training.unet import channels
from heatlens.training.unet.reading import Segmentation, revised, segmentation_of
from heatlens.version import __version__


@dataclass(frozen=True, eq=False, repr=False)
class UNetModel(InspectingModel):
    """A U-Net, from `heatlens.train` or `heatlens.load_model`. Give it to `heatlens.inspect`."""

    KIND = "unet"

    network: Segmenter = field(init=False)

    def __post_init__(self) -> None:
        require_extra("this model")
        details = self.file.details
        with unless_damaged():
            require_version("the model", details["channels_version"], channels.VERSION)
            network, codes = Segmenter(layers=details["layers"]), list(self.class_names)
            network.channels_, network.class_count_ = channels.COUNT, len(codes)
            network.weights_ = self.file.weights["unet"]
            same = np.allclose(_check_outputs(network), details["check_outputs"], 0, 10 * CHECK_TOLERANCE)
            if codes[:3] != list(CLASS_NAMES) or not all(0 <= code < NOT_INSPECTED for code in codes):
                raise KeyError("classes")
            list(details["conditions"]["heating"])
        if not same:
            raise InputError("the model no longer gives its recorded answers; train it again")
        object.__setattr__(self, "network", network)

    @classmethod
    def of(
        cls, network: Segmenter, names: Mapping[int, str], summary: Mapping[str, Any], training: Reportable | None
    ) -> "UNetModel":
        """Return the model of a network that has an output for each of `names`, with a `summary` in plain values."""
        details = {
            "channels_version": channels.VERSION,
            "layers": np.ravel(network.layers).tolist(),
            "classes": {name: code for code, name in names.items()},
            "check_outputs": _check_outputs(network).tolist(),
            **summary,
        }
        versions = {"heatlens": __version__, "torch": version("torch")}
        return cls(ModelFile(cls.KIND, {}, details, versions, {"unet": network.weights_}), training)

    @property
    def class_names(self) -> Mapping[int, str]:
        return {int(code): name for name, code in self.file.details["classes"].items()}

    @property
    def classes(self) -> tuple[str, ...]:
        """The classes, in the order of the network's outputs."""
        return tuple(self.class_names.values())

    @property
    def score(self) -> float | None:
        """The held-out IoU of the flaws' pixels; None where no flaw could be held out."""
        return self.scores.get("iou")

    @property
    def method(self) -> str:
        """The method, with the settings that were given."""
        return f"unet {written(self.file.details.get('settings', {}))}".strip()

    def segment(self, analysis: Analysis) -> Segmentation:
        """Return the network's own answer, to which the detector's calls add nothing."""
        findings = analysis.findings
        answers = self.network.predict_proba(channels.channels_of(findings))
        inspected = findings.classes != NOT_INSPECTED
        return segmentation_of(answers, list(self.class_names), findings.contrast.window, inspected)

    def revise(self, analysis: Analysis) -> Revision:
        seen = self.segment(analysis)
        findings = revised(analysis.findings, seen, self.class_names, analysis.setup)
        strange = unlike_warning(other_conditions(features_of(analysis).conditions, self.file.details["conditions"]))
        chance = np.where(seen.classes == NOT_INSPECTED, np.float32("nan"), seen.chances[2:].sum(axis=0))
        maps = (Map("network", "The network's chance of a flaw", "", chance),)
        return Revision(findings, self.class_names, maps, (*strange, *_disagreements(findings)), bool(strange))

    def _learned(self) -> str:
        return f"{listed(self.classes)} from {counted(self.file.details['samples'], 'plate')}"


def _check_outputs(network: Segmenter) -> np.ndarray:
    """The answers for a made-up plate, by which a change in the weights or in PyTorch shows."""
    channel, row, column = np.indices((channels.COUNT, 16, 16))
    return network.predict_proba(np.sin(row / 5 + channel / 9) * np.cos(column / 6) * 3)[:, ::4, ::4]


def _disagreements(findings: Findings) -> list[str]:
    flaws = [one for one in findings.indications if not is_mark(one)]
    sentences = {
        "Only the network sees indication {}; confirm it another way.": [
            one.id for one in flaws if "network_only" in one.measures
        ],
        "The network does not confirm indication {}, which the detector found; it is kept.": [
            one.id for one in flaws if "confidence" not in one.measures
        ],
    }
    return [sentence.format(listed(ids)) for sentence, ids in sentences.items() if ids]
