"""Models that measure: the depth of each flaw, or a map of thickness or of anything else that shapes a decay."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from heatlens.detect import Indication
from heatlens.errors import require_version
from heatlens.features import decay_stack
from heatlens.features.decay_gauges import APPARENT, FLAW_COLUMNS, curves_under, root_age
from heatlens.features.decay_stack import call_features, is_mark
from heatlens.inspection import Analysis
from heatlens.inspection.revision import Revision
from heatlens.inspection.taught import other_conditions, unfamiliar_warning, unlike_warning
from heatlens.io.labels import CLASS_NAMES, NOT_INSPECTED
from heatlens.maps import Map
from heatlens.text import counted
from heatlens.training.model import PredictorModel, unless_damaged
from heatlens.training.recording_model import InspectingModel

SAME_MATERIAL = 1.5  # diffusivities within this ratio may be of one material
NOISE_WIDTH = 2.0  # over a flaw's SNR: what noise adds to the 90 % interval of its log depth
MOST_UNLIKE = 0.2  # of the pixels; more, and the recording as a whole is unlike the training data
SHORTEST_SHARE = 0.8  # of the shortest calibration recording; a shorter one has not seen what the model reads


@dataclass(frozen=True)
class Clock:
    """How ages become lengths: by each recording's diffusivity where all had one (`scaled`), or else not at all.

    `usual` is the diffusivity of the calibration plates, where they were of one material.
    """

    scaled: bool
    usual: float | None

    def diffusivity(self, analysis: Analysis) -> float | None:
        """Return the factor on a recording's ages, or None where it cannot be known."""
        if analysis.recording.times is None or analysis.timeline.rescaled:
            return None
        return (diffusivity_of(analysis) or self.usual) if self.scaled else 1.0

    def cautions(self, analysis: Analysis) -> tuple[str, ...]:
        """Say what the numbers take for granted, or why there are none."""
        if self.diffusivity(analysis) is None:
            return ("The model needs true frames, their rate and the material or diffusivity, so it measured nothing.",)
        if self.scaled and diffusivity_of(analysis):
            return ()
        return ("The model's numbers hold only if this part is of the calibration plate's material.",)


def diffusivity_of(analysis: Analysis) -> float | None:
    """Return the diffusivity that was given, looked up or worked out, in mm²/s."""
    known = analysis.findings.contrast.diffusivity
    return float(known.value) if known else None


def conditions_of_test(analysis: Analysis) -> dict[str, str | float | None]:
    """Return the conditions of a test that a calibration rests on."""
    return {"heating": analysis.timeline.heating.kind, "pixel_mm": analysis.setup.pixel_mm}


@dataclass(frozen=True, eq=False, repr=False)
class CalibrationModel(InspectingModel, PredictorModel):
    """What the two kinds of measuring model share."""

    PREDICTOR = "values"
    SAMPLE: ClassVar[str]

    def __post_init__(self) -> None:
        with unless_damaged():
            require_version("the model", self.file.details["features_version"], decay_stack.VERSION)
            repr((self.target, self.method, self.clock, self.file.details["conditions"]["heating"]))

    @property
    def target(self) -> str:
        """What it measures."""
        return self.file.details["target"]

    @property
    def clock(self) -> Clock:
        return Clock(**self.file.details["clock"])

    def _other_conditions(self, analysis: Analysis) -> list[str]:
        return other_conditions(conditions_of_test(analysis), self.file.details["conditions"])

    def _learned(self) -> str:
        return f"{self.target} from {counted(self.file.details['samples'], self.SAMPLE)}"


class DepthModel(CalibrationModel):
    """Corrects the fitted depth of each flaw by what known flaws have taught it."""

    KIND = "depth"
    SAMPLE = "flaw"

    def revise(self, analysis: Analysis) -> Revision:
        findings, diffusivity = analysis.findings, self.clock.diffusivity(analysis)
        strange = unlike_warning(self._other_conditions(analysis))
        if diffusivity:
            measured = (
                one if is_mark(one) else self._measured(one, analysis, diffusivity) for one in findings.indications
            )
            findings = replace(findings, indications=tuple(measured))
        warnings = (*strange, *unfamiliar_warning(findings, "its depth is less sure"), *self.clock.cautions(analysis))
        return Revision(findings, CLASS_NAMES, (), warnings, bool(strange))

    def _measured(self, flaw: Indication, analysis: Analysis, diffusivity: float) -> Indication:
        if flaw.depth_mm is None and diffusivity_of(analysis):
            return flaw  # too vague for the fit, and so for any correction of it
        details, x = self.file.details, np.array([call_features(flaw)])[:, FLAW_COLUMNS]
        correction = np.clip(self.predictor.outputs(x)[0, 0], *details["corrections"])
        depth = root_age(flaw, analysis.findings) * np.sqrt(diffusivity) * np.exp(correction)
        unlike = bool(self.predictor.familiar.unlike(x)[0])
        width = np.hypot(details["half_width"] * (1 + unlike), NOISE_WIDTH / max(flaw.snr, 1))
        low, depth, high = np.minimum(
            depth * np.exp([-width, 0, width]), analysis.setup.thickness_mm or np.inf
        ).tolist()
        measures = flaw.measures | {"unfamiliar": float(unlike)}
        return replace(flaw, depth_mm=depth, depth_interval_mm=(low, high), measures=measures)

    def _rows(self, revision: Revision) -> Iterator[dict[str, Any]]:
        for row in super()._rows(revision):
            yield {key: value for key, value in row.items() if key != "confidence"} | {
                "prediction": row.get("depth_mm")
            }


class MapModel(CalibrationModel):
    """Gives a value at each pixel, and none where the decay is unlike those that it learned from."""

    KIND = "map"
    SAMPLE = "pixel"

    def revise(self, analysis: Analysis) -> Revision:
        findings, decay, details = analysis.findings, analysis.decay, self.file.details
        inspected, diffusivity = findings.classes != NOT_INSPECTED, self.clock.diffusivity(analysis)
        image, ways = np.full(inspected.shape, np.nan, np.float32), self._other_conditions(analysis)
        warnings = self.clock.cautions(analysis)
        if decay and diffusivity and not ways:
            curves = curves_under(inspected, findings, decay, diffusivity)
            if curves.clock[-1] < SHORTEST_SHARE * details["shortest"] or curves.clock[0] > 2 * details["span"][0]:
                ways.append("It ends sooner, or starts later, than the calibration recordings.")
            else:
                x = curves.features(tuple(details["span"]))
                low, high = np.array(details["ranges"])
                unlike = ((x < low) | (x > high)).any(axis=1)
                image[inspected] = np.where(unlike, np.nan, self._values(x))
                if unlike.mean() > MOST_UNLIKE:
                    ways.append(f"{100 * unlike.mean():.0f} % of its pixels resemble none that the model learned from.")
        if ways:
            ways.append(f"The map of {self.target} is empty where it cannot be known.")
        name = "learned-" + re.sub(r"[^a-z0-9]+", "-", self.target.lower()).strip("-")[:40]
        maps = (Map(name, f"{self.target}, as learned", "mm" * self.target.lower().endswith("mm"), image),)
        return Revision(findings, CLASS_NAMES, maps, (*unlike_warning(ways), *warnings), bool(ways))

    def _values(self, x: np.ndarray) -> np.ndarray:
        outputs, bounds = self.predictor.outputs(x)[:, 0], self.file.details.get("corrections")
        return x[:, APPARENT] * np.exp(np.clip(outputs, *bounds)) if bounds else outputs

    def _rows(self, revision: Revision) -> Iterator[dict[str, Any]]:
        image = revision.maps[0].image
        values = image[np.isfinite(image)]
        low, middle, high = np.percentile(values, [1, 50, 99]) if len(values) else [np.nan] * 3
        yield {"prediction": middle, "percentile_1": low, "percentile_99": high, "unfamiliar": not len(values)}
