"""Images with their true boxes."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Self

import numpy as np

from heatlens.errors import InputError
from heatlens.io.boxes import Annotation, paired, read_boxes
from heatlens.io.images import ImageFiles, find_images, read_image
from heatlens.learn import Samples
from heatlens.learn.detectors import Boxes
from heatlens.learn.folds import split
from heatlens.learn.recipe import SOUND_NAMES
from heatlens.learn.threads import in_threads
from heatlens.text import listed
from heatlens.training.images.folders import groups_of
from heatlens.training.tables import MOST_CLASSES


@dataclass(frozen=True, eq=False)
class Marked:
    """Images, and the true boxes in each."""

    files: ImageFiles
    truths: Sequence[Boxes] = field(repr=False)
    classes: tuple[str, ...]
    notes: Sequence[str] = ()

    def take(self, rows: Sequence[int] | np.ndarray) -> Self:
        """Return some of the images."""
        files = ImageFiles(self.files.root, tuple(self.files.names[row] for row in rows))
        return replace(self, files=files, truths=[self.truths[row] for row in rows])

    @property
    def counts(self) -> np.ndarray:
        """The boxes that count, by image and class."""
        return np.array([np.bincount(each.classes, each.scores, len(self.classes)) for each in self.truths], int)

    def parted(self, folds: int, group: str | None) -> tuple[Self, Self]:
        """Return the images to learn from, and one fold held out. Every class stays among the first."""
        counts = self.counts
        main = np.where(counts.any(axis=1), counts.argmax(axis=1), len(self.classes))
        samples = Samples(counts, main, classes=(*self.classes, ""), groups=groups_of(self.files.names, group))
        usable = [fold for fold in split(samples, folds) if counts[fold.train].any(axis=0).all()]
        fold = max(reversed(usable), key=lambda each: counts[each.test].any(axis=0).sum(), default=None)
        if fold is None or not counts[fold.test].any():
            raise InputError("too few images with boxes: each class is needed in two or more, so that one is held out")
        return self.take(fold.train), self.take(fold.test)


def read_marked(
    folder: str | os.PathLike[str], boxes: str | os.PathLike[str] | None, known: Sequence[str] = ()
) -> Marked:
    """Pair a folder's images with their boxes, which by default lie among them. Classes begin with the `known` ones."""
    files = find_images(folder)
    marks = paired(read_boxes(boxes or folder), files)
    if not marks:
        raise InputError(f"the boxes in {boxes or folder} name none of the images in {folder}")
    empty = Annotation("", "", np.empty((0, 4)), (), np.empty(0, bool))
    names = [name for name in files.names if name in marks or _is_sound(name)]
    fitted = in_threads(lambda name: _fitted(marks.get(name, empty), files.root / name), names, "Reading images")
    usable = {name: each for name, each in zip(names, fitted, strict=True) if isinstance(each, Annotation)}
    faults = [each for each in fitted if isinstance(each, str)]
    spelt = {name.casefold(): name for name in known}
    for name in sorted(
        {n for each in usable.values() for n, hard in zip(each.names, each.difficult, strict=True) if not hard}
    ):
        spelt.setdefault(name.casefold(), name)
    if not (usable and spelt):
        raise InputError(faults[0] if faults else f"there is no box in {boxes or folder}")
    if len(spelt) > MOST_CLASSES:
        raise InputError(f"the boxes have {len(spelt)} classes; Heatlens takes up to {MOST_CLASSES}")
    notes = [f"Left out: {listed(faults, 5, '. ')}."] * bool(faults)
    if unmarked := sorted(set(files.names) - set(names)):
        notes.append(
            f"Left out, with no annotation: {listed(unmarked)}. Images with nothing in them go in a folder named sound."
        )
    truths = [_boxes(each, list(spelt)) for each in usable.values()]
    return Marked(ImageFiles(files.root, tuple(usable)), truths, tuple(spelt.values()), notes)


def _is_sound(name: str) -> bool:
    return any(folder.lower() in SOUND_NAMES for folder in PurePosixPath(name).parts[:-1])


def _fitted(annotation: Annotation, path: Path) -> Annotation | str:
    try:
        return annotation.fitted(*read_image(path).shape[:2])
    except InputError as error:
        return str(error)


def _boxes(annotation: Annotation, classes: list[str]) -> Boxes:
    codes = np.array(
        [classes.index(key) if (key := name.casefold()) in classes else -1 for name in annotation.names], int
    )
    return Boxes(annotation.corners, codes, 1.0 - annotation.difficult)[codes >= 0]
