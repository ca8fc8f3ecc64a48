"""Train a finder, and score it on held-out images."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from heatlens.errors import InputError, unknown
from heatlens.features.images.base import whole
from heatlens.io.boxes import holds_boxes
from heatlens.io.images import find_images, read_image
from heatlens.learn import ModelFile, Recipe
from heatlens.learn.catalogue import AUTO
from heatlens.learn.detectors import Boxes, Cascade, HogWindow, Lesson, Shapes, levelled, rankings
from heatlens.learn.detectors.windows import some_of
from heatlens.learn.threads import in_threads
from heatlens.training.boxes.finder import DETECTORS, SHORTLIST, Finder, calibration_of, reduced
from heatlens.training.boxes.judge import CROP_AREA_PX, MOST_CROPS, Judge, examples
from heatlens.training.boxes.marked import Marked, read_marked
from heatlens.training.boxes.model import BoxModel
from heatlens.training.boxes.results import BoxTraining, Scored
from heatlens.training.images.describing import Describer

Folder = str | os.PathLike[str]

SMALL_BOX_PX = 24  # images are reduced until the smaller boxes have this side: a window holds no finer detail
MOST_PIXELS = 1_000_000_000  # of the images learned from, which are held in memory at 5 bytes a pixel
JUDGED_IMAGES = 600
_OWN_SETTINGS = {HogWindow.NAME: ("rounds", 0, 10), Cascade.NAME: ("stages", 1, 10)}


def train_finder(
    folder: Folder,
    boxes: Folder | None,
    method: str,
    features: Sequence[str],
    settings: Mapping[str, Any],
    group: str | None,
    test: Folder | None,
    folds: int,
    seed: int,
) -> BoxModel:
    """Learn to find the marked things. A `method` that is no detector, or any `features`, add a judge."""
    method, settings = method.strip().lower(), {key.lower(): value for key, value in settings.items()}
    usual = Cascade.NAME if method == AUTO and not features else HogWindow.NAME
    name = str(settings.pop("detector", method if method in DETECTORS else usual)).lower()
    if name not in DETECTORS:
        raise unknown("detector", name, DETECTORS)
    key, low, high = _OWN_SETTINGS[name]
    own = {key: whole(key, settings.pop(key), low, high)} if key in settings else {}
    shortlist = whole("shortlist", settings.pop("shortlist", SHORTLIST), 1, 1_000_000)
    recipe, describer = Recipe(AUTO if method in DETECTORS else method, seed=seed), None
    if recipe.one_class or recipe.method in ("cnn", "unet"):
        raise InputError(f"{recipe.method} cannot judge windows; name another method, such as svm")
    if features or recipe.method != AUTO:
        describer, rest = Describer.asked(features, settings, recipe.method)
        describer, recipe = (
            replace(describer, area_px=describer.area_px or CROP_AREA_PX),
            replace(recipe, settings=rest),
        )
    elif settings:
        raise unknown(f"{name} setting", next(iter(settings)), (key, "detector"))
    marked = read_marked(folder, boxes)
    apart = None if test is None else _test_images(test, boxes, marked)
    learned, held = marked.parted(folds, group)
    scale = _scale(learned)
    finder = Finder(DETECTORS[name].fit(*_lessons(learned, scale), seed, **own), scale, shortlist=shortlist)
    if describer:
        finder = replace(finder, judge=_judge(finder, learned, describer, recipe))
    found = _found(finder, held)
    rows = [calibration_of(each) for each in rankings(found, held.truths, len(marked.classes))]
    finder = replace(finder, calibration=np.array(rows))
    scored = Scored(finder, held, [finder.calibrated(each) for each in found])
    training = BoxTraining(learned, scored, Scored(finder, apart, _found(finder, apart)) if apart else None)
    predictors = {"judge": finder.judge.predictor} if finder.judge else {}
    details, weights = training.summary() | {"finder": finder.stored()}, describer.weights() if describer else {}
    return BoxModel(ModelFile(BoxModel.KIND, predictors, details, weights=weights), training)


def _test_images(test: Folder, boxes: Folder | None, marked: Marked) -> Marked:
    files = find_images(test)
    has_own = any(holds_boxes(files.root / name) for name in files.strays)
    apart = read_marked(test, None if has_own else boxes or marked.files.root, marked.classes)
    if apart.classes != marked.classes:
        raise InputError(f"{test} has a class that the training images lack: {apart.classes[-1]!r}")
    return apart


def _scale(marked: Marked) -> float:
    corners = np.concatenate([each.corners for each in marked.truths])
    scale = float(SMALL_BOX_PX / np.quantile((corners[:, 2:] - corners[:, :2]).min(axis=1), 0.05))
    return scale if scale < 0.75 else 1.0  # a slight reduction only blurs


def _lessons(marked: Marked, scale: float) -> tuple[list[Lesson], Shapes]:
    shapes = Shapes.of([each.scaled([scale, scale]) for each in marked.truths], len(marked.classes))

    def lesson(job: tuple[Path, Boxes]) -> Lesson:
        image = read_image(job[0])
        levels = levelled(reduced(image, scale))
        if levels.size * len(marked.truths) > MOST_PIXELS:
            raise InputError(f"images like {job[0].name} come to over {MOST_PIXELS:,} pixels; learn from fewer")
        return Lesson.of(levels, job[1].scaled(np.divide(levels.shape[::-1], image.shape[1::-1])), shapes)

    return in_threads(lesson, list(zip(marked.files.paths, marked.truths, strict=True)), "Placing windows"), shapes


def _found(finder: Finder, marked: Marked) -> list[Boxes]:
    return in_threads(lambda path: finder.find(read_image(path)), marked.files.paths, "Scanning")


def _judge(finder: Finder, marked: Marked, describer: Describer, recipe: Recipe) -> Judge:
    some = marked.take(some_of(np.arange(len(marked.truths)), JUDGED_IMAGES, np.random.default_rng(recipe.seed)))
    most = min(MOST_CROPS // len(some.truths), SHORTLIST)

    def of_image(job: tuple[Path, Boxes]) -> tuple[np.ndarray, np.ndarray]:
        image = read_image(job[0])
        return examples(describer, image, finder.find(image), job[1], len(marked.classes), most)

    done = in_threads(of_image, list(zip(some.files.paths, some.truths, strict=True)), "Describing windows")
    rows, y = map(np.concatenate, zip(*done, strict=True))
    return Judge.fit(describer, recipe, rows, y, marked.classes)
