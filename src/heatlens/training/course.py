"""Learn classes from labelled recordings, and score the whole model on parts that it has not seen."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from time import perf_counter

import numpy as np

from heatlens.decay.bad_pixels import dilated
from heatlens.errors import InputError
from heatlens.inspection.taught import Taught, features_of
from heatlens.io.labels import CLASS_NAMES, NOT_INSPECTED, SOUND
from heatlens.learn import Evaluation, Recipe, Samples, score_on
from heatlens.learn.folds import Fold, is_grouped, split
from heatlens.learn.predictor import fit_posed
from heatlens.learn.threads import in_threads
from heatlens.training.labels import labels_of, require_frame_size
from heatlens.training.lessons import Lesson, learn, pixel_samples, with_calls
from heatlens.training.manifest import Entry, analyses_of
from heatlens.training.tallies import Tally, tally_of
from heatlens.training.zones import MARGIN_PX, held_out_words, zones_of

ONE_RECORDING = "All is learned from one recording. Another part or set-up may score lower; add more to find out."


@dataclass(frozen=True, eq=False)
class HeldOut(Evaluation):
    """An evaluation on recordings. For classes it has the whole model's `tally`, and each lesson's class map."""

    parts: str = ""
    tally: Tally | None = None
    frames: Sequence[np.ndarray] = field(default=(), repr=False)

    @property
    def held_out(self) -> str:
        return f"{self.parts}, {len(np.unique(self.fold))} folds"

    @property
    def scores(self) -> dict[str, float]:
        return super().scores | (self.tally.scores if self.tally else {})

    @property
    def rank(self) -> tuple[float, ...]:
        """By the defects that were found and named, less false calls, and then by pixels."""
        return self.tally.false_calls - self.tally.named if self.tally else 0, -self.score


@dataclass(frozen=True, eq=False)
class Course:
    """Labelled recordings, and the name of each code in their labels."""

    lessons: Sequence[Lesson]
    names: Mapping[int, str]

    @classmethod
    def of(
        cls, entries: Sequence[Entry], given: Mapping[int, str] | None, known: Mapping[int, str] = CLASS_NAMES
    ) -> "Course":
        """Read the entries. Their labels come first, so that a slip in one is told before the long part."""
        images, names = labels_of(entries, given, known)
        lessons = []
        for entry, labels, analysis in zip(entries, images, analyses_of(entries), strict=True):
            with entry.blamed():
                require_frame_size(labels, analysis.findings.classes.shape, "the labels", entry.name)
            lessons.append(Lesson(entry.name, features_of(analysis), labels, entry.part))
        return cls(lessons, names)

    def fit(self, recipe: Recipe) -> Taught:
        """Learn from all the lessons."""
        return learn(self.lessons, self.names, recipe)

    def tally(self, taught: Taught | None = None) -> Tally:
        """Return the tally of a model on all the lessons, or that of the detector alone."""
        tallies = []
        for lesson in self.lessons:
            reading = taught and taught.read(lesson.stack, cautious=bool(taught.strangeness(lesson.stack)))
            indications = [*reading.patches, *reading.calls] if reading else lesson.stack.calls
            tallies.append(tally_of(indications, lesson.labels, self.names))
        return sum(tallies, Tally())

    def evaluate(self, recipe: Recipe, folds: int) -> HeldOut:
        """Repeat all of the learning without each held-out part, and score it there."""
        samples = recipe.posed(pixel_samples(self.lessons, self.names, recipe))
        parts = split(samples, folds)
        if len(parts) < 2 or not is_grouped(samples):
            raise InputError("the labels lie too close together for any to be held out; paint some more, further off")
        frames = [np.full_like(lesson.labels, NOT_INSPECTED) for lesson in self.lessons]

        def run(number: int) -> tuple[Evaluation, Tally]:
            start, zones = perf_counter(), list(self._zones(samples, parts, number))
            pixels = fit_posed(samples.take(parts[number].train), recipe)
            taught = with_calls(pixels, list(map(_without, self.lessons, zones)), self.names, recipe)
            fit_s, tally = perf_counter() - start, Tally()
            for lesson, zone, frame in zip(self.lessons, zones, frames, strict=True):
                if zone.any():
                    reading = taught.read(lesson.stack)
                    tally += tally_of([*reading.patches, *reading.calls], lesson.labels, self.names, zone)
                    frame[zone] = reading.classes[zone]
            return replace(score_on(pixels, samples.take(parts[number].test)), fit_s=fit_s), tally

        done, tallies = zip(*in_threads(run, range(len(parts)), f"Scoring {recipe.method}"), strict=True)
        more = {"parts": held_out_words(len(self.lessons)), "tally": sum(tallies, Tally()), "frames": frames}
        return HeldOut.of_folds(samples, recipe, parts, done, **more)

    def notes(self, evaluation: HeldOut) -> Iterator[str]:
        """Yield what to bear in mind about the held-out scores."""
        samples, tally, alone = evaluation.samples, evaluation.tally, self.tally()
        assert tally is not None and samples.groups is not None
        if len(self.lessons) == 1:
            yield ONE_RECORDING
        for index, name in enumerate(samples.classes):
            if name != CLASS_NAMES[SOUND] and len(np.unique(samples.groups[samples.y == index])) == 1:
                where = "place" if len(self.lessons) == 1 else "recording"
                yield f"Class {name!r} is in only one {where}, so it is unknown while that is held out, and scores low."
        if tally.unjudged:
            yield f"{tally.unjudged} calls lie on unlabelled pixels, and count neither as found nor as false."
        if tally.found < alone.found or tally.false_calls > alone.false_calls:
            yield (
                f"Held out, the model finds {tally.found} defects with {tally.false_calls} false calls, and the "
                f"detector alone {alone.found} with {alone.false_calls}. Check the labels, or add more."
            )

    def _zones(self, samples: Samples, parts: Sequence[Fold], number: int) -> Iterator[np.ndarray]:
        """Yield the pixels of each lesson that a fold holds out. A zone with no sample goes to some fold too."""
        for lesson in self.lessons:
            labels = lesson.labels
            zones = zones_of(labels) if len(self.lessons) == 1 else np.broadcast_to(lesson.part, labels.shape)
            groups = np.asarray(samples.groups)
            fold_of = np.arange(max(zones.max(), groups.max()) + 1) % len(parts)
            for index, fold in enumerate(parts):
                fold_of[groups[fold.test]] = index
            yield fold_of[zones] == number


def _without(lesson: Lesson, zone: np.ndarray) -> Lesson:
    """Return a lesson with no labels in or near a zone. The calls of a recording that is held out whole go too."""
    stack = (
        replace(lesson.stack, calls=(), call_features=lesson.stack.call_features[:0]) if zone.all() else lesson.stack
    )
    return replace(lesson, stack=stack, labels=np.where(dilated(zone, MARGIN_PX), NOT_INSPECTED, lesson.labels))
