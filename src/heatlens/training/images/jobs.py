"""Train, compare and cluster on a folder of images."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from heatlens.errors import InputError
from heatlens.io.images import ImageFiles, find_images
from heatlens.learn import Evaluation, ModelFile, Predictor, Recipe, Samples, find_clusters, score_on
from heatlens.training.images.describing import Describer
from heatlens.training.images.folders import class_codes, described, require_classes, samples_of
from heatlens.training.images.model import ImageModel
from heatlens.training.images.results import ImageClusters, ImageComparison, ImageTraining
from heatlens.training.results import compared, recipes_for, trained

Folder = str | os.PathLike[str]


def train_images(
    folder: Folder,
    recipe: Recipe,
    features: Sequence[str],
    settings: Mapping[str, Any],
    group: str | None,
    test: Any,
    folds: int,
) -> ImageModel:
    """Learn the class of each image from the subfolder that it is in. `settings` are as typed, the descriptors' too."""
    describer, settings = Describer.asked(features, settings, recipe.method)
    files, test_files = find_images(folder), None if test is None else find_images(test)
    require_classes(files, recipe.one_class)
    images = described(files, describer)
    samples, notes = samples_of(images, group, recipe.seed)
    training = trained(images.source, samples, describer.shaped(replace(recipe, settings=settings)), folds, notes)
    predictor, scored = images.describer.named(training.predictor), None
    if test_files:
        scored, more = _tested(predictor, images.describer, test_files)
        scored, notes = replace(scored, recipe=training.evaluation.recipe), [*training.notes, *more]
        training = replace(training, notes=notes)
    training = ImageTraining(training.source, predictor, training.evaluation, training.notes, scored, images=images)
    details = training.summary() | {"descriptors": images.describer.stored(images.describer.used(predictor.extractor))}
    file = ModelFile(ImageModel.KIND, {"images": predictor}, details, weights=images.describer.weights())
    return ImageModel(file, training)


def compare_images(
    folder: Folder,
    methods: Sequence[str],
    features: Sequence[str],
    settings: Mapping[str, Any],
    group: str | None,
    folds: int,
    seed: int,
    **decision: Any,
) -> ImageComparison:
    """Rank methods on the same descriptors and folds."""
    named = [Recipe(name).method for name in methods if name != "all"]
    describer, settings = Describer.asked(features, settings, *named)
    files, recipes = find_images(folder), recipes_for(methods, "classify", settings, seed=seed, **decision)
    require_classes(files)
    images = described(files, describer)
    samples, notes = samples_of(images, group, seed)
    own = {each.method: replace(samples, extractor=images.describer.assembly(seed, each.method)) for each in recipes}
    comparison = compared(images.source, own, list(map(describer.shaped, recipes)), folds, notes)
    return ImageComparison(**vars(comparison), images=images)


def cluster_images(
    folder: Folder, method: str, features: Sequence[str], settings: Mapping[str, Any], seed: int
) -> ImageClusters:
    """Find groups of similar images. Subfolders play no part."""
    describer, settings = Describer.asked(features, settings)
    images = described(find_images(folder), describer)
    assembly = images.describer.assembly(seed).fit(images.x)
    x, columns = assembly.transform(images.x), images.describer.features(assembly)
    clustering = find_clusters(x, method, settings, features=columns, seed=seed)
    return ImageClusters(images.source, clustering, columns, x, images.notes, images=images)


def _tested(predictor: Predictor, describer: Describer, files: ImageFiles) -> tuple[Evaluation, list[str]]:
    images = described(files, describer, describer.used(predictor.extractor))
    y, classes = class_codes(images.files.names, predictor.classes)
    if predictor.recipe.one_class:
        y, classes = np.minimum(y, 1), predictor.classes
    if classes != predictor.classes:
        raise InputError(f"{files.root} has a class that the training images lack: {classes[-1]!r}")
    samples = Samples(images.x, y, predictor.features, classes, extractor=predictor.extractor)
    return score_on(predictor, samples), [f"Test set: {note}" for note in images.notes]
