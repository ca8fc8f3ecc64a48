"""Train, compare and cluster on a folder of images."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from heatlens.io.images import find_images
from heatlens.learn import Evaluation, ModelFile, Recipe, evaluate, find_clusters
from heatlens.training.images.describing import Describer
from heatlens.training.images.folders import class_codes, described, require_classes, samples_of
from heatlens.training.images.model import ImageModel
from heatlens.training.images.results import ImageClusters, ImageComparison, ImageTraining
from heatlens.training.scoring import ranked, recipes_for, trained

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
    predictor = images.describer.named(training.predictor)
    used = images.describer.used(predictor.extractor)
    training = ImageTraining(training.source, predictor, training.evaluation, training.notes, images=images)
    if test_files:
        apart = described(test_files, images.describer, used)
        training = training.tested(test_files.root, apart.x, *class_codes(apart.files.names, predictor.classes))
        training = replace(training, notes=[*training.notes, *(f"Test set: {note}" for note in apart.notes)])
    details = training.summary() | {"descriptors": images.describer.stored(used)}
    file = ModelFile(ImageModel.KIND, {ImageModel.PREDICTOR: predictor}, details, weights=images.describer.weights())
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

    def on_own_view(recipe: Recipe) -> Evaluation:
        own = replace(samples, extractor=images.describer.assembly(seed, recipe.method))
        return evaluate(own, describer.shaped(recipe), folds)

    evaluations, more = ranked(on_own_view, recipes)
    return ImageComparison(images.source, evaluations, notes + more, images=images)


def cluster_images(
    folder: Folder, method: str, features: Sequence[str], settings: Mapping[str, Any], seed: int
) -> ImageClusters:
    """Find groups of similar images. Subfolders play no part."""
    describer, settings = Describer.asked(features, settings)
    images = described(find_images(folder), describer)
    assembly = images.describer.assembly(seed).fit(images.x)
    x, columns = assembly.transform(images.x), images.describer.features(assembly)
    clustering = find_clusters(x, method, settings, features=columns, seed=seed)
    return ImageClusters(
        images.source, clustering, columns, x, images.notes, names={"file": images.files.names}, images=images
    )
