"""The labelled plates that a U-Net learns from, and how they are kept apart."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Self

import cv2
import numpy as np

from heatlens.decay import NoHeatingError
from heatlens.detect import Setup
from heatlens.detect.images import Window
from heatlens.errors import InputError
from heatlens.inspection.analysis import Analysis, analyse
from heatlens.inspection.taught import features_of
from heatlens.io.labels import NOT_INSPECTED, SOUND
from heatlens.learn import UNLABELLED
from heatlens.learn.deep.segmenter import Plate
from heatlens.learn.threads import in_threads
from heatlens.progress import watching
from heatlens.simulation import simulate
from heatlens.text import counted
from heatlens.training.labels import require_frame_size
from heatlens.training.manifest import Entry, analyses_of
from heatlens.training.unet.channels import channels_of
from heatlens.training.unet.simulated import Bench
from heatlens.training.zones import zones_of

WHOLE_FROM_PARTS = 5  # with fewer, whole parts cannot be spared, and single defects are held out
HELD_OUT_SHARE = 0.08  # of the parts, for development, and as many again for the score


@dataclass(frozen=True, eq=False)
class Example:
    """One labelled plate. Those of one `part` are held out together.

    Attributes
    ----------
    images
        The network's channels, over `window` of the frame.
    labels, detected
        The code of each pixel of the frame, as it was labelled and as the default detector has it.
    """

    name: str
    part: int
    images: np.ndarray = field(repr=False)
    window: Window = field(repr=False)
    labels: np.ndarray = field(repr=False)
    detected: np.ndarray = field(repr=False)
    conditions: Mapping[str, str | float | None] = field(repr=False)

    @classmethod
    def of(cls, name: str, part: int, analysis: Analysis, labels: np.ndarray) -> Self:
        """Return the example that an analysis and its labels make."""
        findings = analysis.findings
        require_frame_size(labels, findings.classes.shape, "the labels", name)
        labels = np.where(findings.classes == NOT_INSPECTED, NOT_INSPECTED, labels).astype(np.uint8)
        images, conditions = channels_of(findings), features_of(analysis).conditions
        return cls(name, part, images, findings.contrast.window, labels, findings.classes, conditions)

    def plate(self, codes: Sequence[int]) -> Plate:
        """Return this as a network with an output for each of `codes` takes it."""
        index = np.full(256, UNLABELLED, np.int16)
        index[list(codes)] = range(len(codes))
        size = self.images.shape[:0:-1]
        return Plate(
            self.images, cv2.resize(index[self.labels[self.window]], size, None, 0, 0, cv2.INTER_NEAREST_EXACT)
        )

    def within(self, mask: np.ndarray) -> Self:
        """Return this with labels only under a mask."""
        return replace(self, labels=np.where(mask, self.labels, NOT_INSPECTED).astype(np.uint8))


def recorded_examples(entries: Sequence[Entry], labels: Sequence[np.ndarray]) -> list[Example]:
    """Return an example of each of a user's recordings."""
    examples = []
    for analysis, entry, image in zip(analyses_of(entries), entries, labels, strict=True):
        with entry.blamed():
            examples.append(Example.of(entry.name, entry.part, analysis, image))
    return examples


def simulated_examples(bench: Bench, seed: int) -> list[Example]:
    """Simulate plates, and keep of each only what the network sees."""

    def example(number: int) -> Example | None:
        with watching(lambda *_: None):  # one bar for the whole set
            plate = simulate(bench.scene(number, seed))
            known = {key: plate.truth["setup"].get(key) for key in asdict(Setup())}
            try:
                analysis = analyse(plate.recording, Setup(**known))
                return Example.of(f"simulated plate {number + 1}", number, analysis, plate.classes)
            except (NoHeatingError, InputError):
                return None

    bench.scene(0, seed)  # a wrong setting is refused before the work is shared out
    examples = [each for each in in_threads(example, range(bench.plates), "Simulating plates") if each]
    if 2 * len(examples) < bench.plates:
        raise InputError("most plates of this set-up show no usable cooling; check fps, duration_s and thickness_mm")
    return examples


def kept_apart(examples: Sequence[Example], seed: int) -> tuple[list[Example], list[Example], list[Example], str]:
    """Return the examples to learn from, those that stop the training, those that score it, and what those are."""
    random, parts = np.random.default_rng(seed), sorted({each.part for each in examples})
    if len(parts) >= WHOLE_FROM_PARTS:
        count = max(round(HELD_OUT_SHARE * len(parts)), 1)
        watched, scored, learned = np.split(random.permutation(parts), [count, 2 * count])
        sets = [[each for each in examples if each.part in some] for some in (learned, watched, scored)]
        return sets[0], sets[1], sets[2], counted(len(sets[2]), "whole plate")
    roles, dealt = [], {False: 0, True: 0}
    for example in examples:
        zones = zones_of(example.labels)
        role_of = np.zeros(zones.max() + 1, int)
        defects = set(zones[(example.labels != SOUND) & (example.labels != NOT_INSPECTED)].tolist())
        for zone in random.permutation(np.unique(zones[example.labels != NOT_INSPECTED])):
            role_of[zone] = (0, 0, 1, 2, 0)[dealt[zone in defects] % 5]
            dealt[zone in defects] += 1
        roles.append(role_of[zones])
    sets = [[each.within(role == wanted) for each, role in zip(examples, roles, strict=True)] for wanted in range(3)]
    sets = [[each for each in some if (each.labels != NOT_INSPECTED).any()] for some in sets]
    return sets[0], sets[1], sets[2], "a fifth of the defects, on plates that were learned from"
