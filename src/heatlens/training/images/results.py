"""The results of jobs on images: those of tables, with pictures and file names."""

from dataclasses import dataclass, field, replace

import numpy as np

from heatlens.features.images import DESCRIPTORS
from heatlens.features.images.base import prepared
from heatlens.io.images import read_image
from heatlens.learn import Diagnosis, Evaluation, Predictor, diagnose, fit
from heatlens.report.learning import cluster_page, comparison_page, training_page
from heatlens.report.learning.galleries import Gallery, thumbnail
from heatlens.training.images.folders import Described
from heatlens.training.results import Clusters, Comparison, Training

MOST_MISTAKES = 18
MOST_EXAMPLES = 6
MOST_CLUSTERS_SHOWN = 20


@dataclass(frozen=True, eq=False)
class ImageTraining(Training):
    """A training whose report shows the images."""

    images: Described = field(kw_only=True, repr=False)

    def html(self) -> str:
        """Return the report."""
        diagnosis, galleries = _evidence(self.images, self.evaluation, self.predictor)
        return training_page(self.source, self.predictor, self.evaluation, diagnosis, self.notes, self.test, galleries)


@dataclass(frozen=True, eq=False)
class ImageComparison(Comparison):
    """A comparison whose report shows the images."""

    images: Described = field(kw_only=True, repr=False)

    def html(self) -> str:
        """Return the report, with the evidence about the best method."""
        best = self.evaluations[0]
        predictor = self.images.describer.named(fit(best.samples, best.recipe))
        diagnosis, galleries = _evidence(self.images, best, predictor)
        return comparison_page(self.source, self.evaluations, predictor, diagnosis, self.notes, galleries)


@dataclass(frozen=True, eq=False)
class ImageClusters(Clusters):
    """The clusters of a folder's images."""

    MEMBERS = "images"

    images: Described = field(kw_only=True, repr=False)

    def html(self) -> str:
        """Return the report, with typical images of each cluster."""
        scaled, galleries = self.x / np.maximum(self.x.std(axis=0), 1e-12), []
        for label in np.unique(self.labels)[:MOST_CLUSTERS_SHOWN]:
            members = np.flatnonzero(self.labels == label)
            typical = members[np.linalg.norm(scaled[members] - scaled[members].mean(axis=0), axis=1).argsort()]
            pictures = [thumbnail(_image(self.images, i), self.images.files.names[i]) for i in typical[:MOST_EXAMPLES]]
            galleries.append(Gallery(f"Cluster {label}", f"The most typical of its {len(members)} images.", pictures))
        return cluster_page(self.source, self.clustering, self.features, self.x, self.notes, galleries)


def _evidence(images: Described, evaluation: Evaluation, predictor: Predictor) -> tuple[Diagnosis, list[Gallery]]:
    x = predictor.matrix(evaluation.samples.x)
    samples = replace(evaluation.samples, x=x, features=predictor.features, extractor=None)
    galleries = [_mistakes(images, evaluation), *_views(images, evaluation, predictor)]
    families = [feature.name.partition(":")[0] for feature in predictor.features]
    several = len(set(families)) > 1
    return diagnose(samples, replace(predictor, extractor=None), families if several else ()), galleries


def _mistakes(images: Described, evaluation: Evaluation) -> Gallery:
    """The held-out images that were called wrongly, the surest first; or, if none was, the closest calls."""
    classes, right = evaluation.samples.classes, evaluation.outputs[np.arange(len(evaluation.rows)), evaluation.truth]
    wrong = np.flatnonzero(evaluation.predicted != evaluation.truth)
    shown = wrong[right[wrong].argsort()][:MOST_MISTAKES] if len(wrong) else right.argsort()[:MOST_EXAMPLES]
    pictures = [
        thumbnail(
            _image(images, row),
            f"Called {classes[called]} ({100 * shares[called]:.0f} %): {images.files.names[row]}",
        )
        for row, called, shares in zip(
            evaluation.rows[shown], evaluation.predicted[shown], evaluation.outputs[shown], strict=True
        )
    ]
    if not len(wrong):
        return Gallery("Closest calls", "No held-out image was called wrongly. These were the least certain.", pictures)
    text = f"Wrong on {len(wrong)} of {len(right)} held-out images. A confident mistake is often a wrong label."
    return Gallery("Worst mistakes", text, pictures)


def _views(images: Described, evaluation: Evaluation, predictor: Predictor) -> list[Gallery]:
    """One clear image of each class, then what each descriptor sees in it."""
    codes = np.unique(evaluation.truth)[:MOST_EXAMPLES]
    clearest = [np.where(evaluation.truth == code, evaluation.outputs[:, code], -1).argmax() for code in codes]
    examples = {
        str(evaluation.samples.classes[code]): _image(images, row)
        for code, row in zip(codes, evaluation.rows[clearest], strict=True)
    }
    pictures = [thumbnail(image, name) for name, image in examples.items()]
    galleries = [Gallery("What the descriptors see", "A clear example of each class.", pictures)]
    for name in images.describer.used(predictor.extractor):
        views = {label: images.describer.descriptors[name].seen(image) for label, image in examples.items()}
        if pictures := [thumbnail(view, label) for label, view in views.items() if view is not None]:
            galleries.append(Gallery("", f"{name}: {DESCRIPTORS[name].summary}.", pictures))
    return galleries


def _image(images: Described, row: int) -> np.ndarray:
    return prepared(read_image(images.files.root / images.files.names[row]), images.describer.area_px)
