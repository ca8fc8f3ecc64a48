"""How well a U-Net does beside the default detector, and its report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from heatlens.io.labels import NOT_INSPECTED, PALETTE, SOUND
from heatlens.report.learning.galleries import Gallery, thumbnail
from heatlens.report.learning.recordings import unet_page
from heatlens.training.labels import flawed
from heatlens.training.unet.channels import TIMES
from heatlens.training.unet.examples import Example

MOST_SHOWN = 4


@dataclass(frozen=True, eq=False)
class Scored:
    """Held-out examples, with the network's class map of each."""

    examples: Sequence[Example]
    answers: Sequence[np.ndarray] = field(repr=False)
    names: Mapping[int, str]

    @cached_property
    def by_class(self) -> dict[str, tuple[int, float | None, float | None]]:
        """For all flaws, and for each class: its labelled pixels, and the network's and the detector's IoU."""
        maps = [(each.labels, answer, each.detected) for each, answer in zip(self.examples, self.answers, strict=True)]
        pixels = np.hstack([np.empty((3, 0), int), *(np.array(each)[:, each[0] != NOT_INSPECTED] for each in maps)])
        masks = {"any flaw": flawed(pixels)} | {
            name: pixels == code for code, name in self.names.items() if code != SOUND
        }
        return {
            name: (int(true.sum()), _overlap(true, network), _overlap(true, detector) if detector.any() else None)
            for name, (true, network, detector) in masks.items()
        }

    @property
    def scores(self) -> dict[str, float]:
        """The IoU of the flaws' pixels, for the network and for the detector; none if no flaw was held out."""
        _, network, detector = self.by_class["any flaw"]
        return {} if network is None else {"iou": network, "detector_iou": detector or 0.0}


@dataclass(frozen=True, eq=False)
class UNetTraining:
    """What the report of a U-Net shows."""

    source: str
    facts: Sequence[tuple[str, str]]
    scored: Scored
    losses: tuple[Sequence[float], Sequence[float]]
    notes: Sequence[str]

    def html(self) -> str:
        """Return the report."""

        def wrong_pixels(pair: tuple[Example, np.ndarray]) -> int:
            return int(((pair[0].labels != pair[1]) & (pair[0].labels != NOT_INSPECTED)).sum())

        scored, galleries = self.scored, list[Gallery]()
        worst = sorted(zip(scored.examples, scored.answers, strict=True), key=wrong_pixels, reverse=True)
        for example, answer in worst[:MOST_SHOWN]:
            maps = {"Labels": example.labels, "Network": answer, "Default detector": example.detected}
            pictures = [thumbnail(example.images[len(TIMES) - 3].astype(np.float32), "Contrast, late")]
            pictures += [thumbnail(PALETTE[codes[example.window]], name) for name, codes in maps.items()]
            galleries.append(Gallery("Held-out plates, worst first" * (not galleries), example.name, pictures))
        return unet_page(self.source, self.notes, self.facts, scored.scores, scored.by_class, self.losses, galleries)


def _overlap(true: np.ndarray, called: np.ndarray) -> float | None:
    return float((true & called).sum() / (true | called).sum()) if true.any() else None
