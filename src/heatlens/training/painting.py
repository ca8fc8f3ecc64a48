"""Teach by painting: compute a frame's features once, then fit, look, and paint again.

::

    stack = features_of(analysis)                       # Stack, once for each recording
    fitted = paint(stack, labels, names, method="forest", settings=None, seed=0, others=())
    fitted.classes, fitted.uncertainty                  # uint8 codes; float32 from 0 to 1. Each the size of a frame
    fitted.class_names                                  # {code: name}
    fitted.model.save(path)                             # for `heatlens inspect --model`
    conclude_with(fitted.model, analysis, settings)     # from heatlens.inspection: the whole result, with depths
    clusters = cluster_stack(stack, method="kmeans", k=4, settings=None, seed=0)
    clusters.numbers                                    # uint8: from 1, the largest first; 0 where not inspected

`analysis` is the detector's own, made with no model. `labels` holds the codes of `heatlens.io.labels`, with 255 where
nothing is painted, and `names` names those from 3. Labels that cannot be learned from raise `InputError`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from heatlens.features.decay_stack import PHYSICAL, Stack
from heatlens.inspection.taught import features_of
from heatlens.io.labels import CLASS_NAMES
from heatlens.learn import Clustering, Recipe, find_clusters
from heatlens.training.labels import recoded
from heatlens.training.lessons import Lesson, learn
from heatlens.training.recording_model import RecordingModel

__all__ = ["FrameClusters", "Painting", "Stack", "cluster_stack", "features_of", "paint"]

QUICK_PIXELS = 2000
QUICK_SETTINGS: dict[str, dict[str, Any]] = {"forest": {"trees": 30, "oob_score": False}}  # enough between strokes
NEARLY_BEST = 0.9  # of the best silhouette, which is nearly always that of sound against all the rest
CLUSTERED = tuple(index for index, name in enumerate(PHYSICAL) if "contrast, 1 px" in name or name == "surface, 1 px")
"""The sharp pictures of each depth. Blurred ones would make a cluster of the ring round each flaw."""


@dataclass(frozen=True, eq=False)
class Painting:
    """A model, with the class and the uncertainty that it gives each pixel of the painted frame."""

    model: RecordingModel
    classes: np.ndarray = field(repr=False)
    uncertainty: np.ndarray = field(repr=False)

    @property
    def class_names(self) -> Mapping[int, str]:
        """The name of each code."""
        return self.model.class_names


@dataclass(frozen=True, eq=False)
class FrameClusters:
    """The cluster of each pixel, and the clustering of the inspected ones, row by row."""

    numbers: np.ndarray = field(repr=False)
    clustering: Clustering


def paint(
    stack: Stack,
    labels: np.ndarray,
    names: Mapping[int, str] | None = None,
    method: str = "forest",
    settings: Mapping[str, Any] | None = None,
    *,
    seed: int = 0,
    others: Sequence[tuple[Stack, np.ndarray]] = (),
) -> Painting:
    """Fit a method of the catalogue to a painted frame, and to any `others`, and classify that frame."""
    known = dict(CLASS_NAMES)
    lessons = [
        Lesson("the recording", each, recoded(strokes, names or {}, known), part)
        for part, (each, strokes) in enumerate([(stack, labels), *others])
    ]
    recipe = Recipe(method, QUICK_SETTINGS.get(method, {}) | dict(settings or {}), seed)
    taught = learn(lessons, known, recipe, QUICK_PIXELS)
    reading = taught.read(stack, uncertainty=True)
    assert reading.uncertainty is not None
    summary = {"notes": ["Painted, and never scored on held-out data."]}
    return Painting(RecordingModel.of(taught, summary), reading.classes, reading.uncertainty)


def cluster_stack(
    stack: Stack,
    method: str = "kmeans",
    k: int | None = None,
    settings: Mapping[str, Any] | None = None,
    *,
    seed: int = 0,
) -> FrameClusters:
    """Sort a frame's pixels into `k` clusters, or as many as fit best."""
    # The features share one unit. Standardised, those that hold only noise would count as much as the others.
    settings = {"scale": "none", **(settings or {}), **({} if k is None else {"k": k})}
    x = stack.images[list(CLUSTERED)][:, stack.inspected].T
    clustering = find_clusters(x, method, settings, seed=seed)
    if clustering.criterion == "silhouette" and len(widths := clustering.by_count) > 1:
        count = max((k for k in widths if widths[k] >= NEARLY_BEST * clustering.silhouette), default=min(widths))
        clustering = replace(find_clusters(x, method, settings | {"k": count}, seed=seed), by_count=widths)
    numbers = np.zeros(stack.classes.shape, np.min_scalar_type(len(clustering.sizes)))
    numbers[stack.inspected] = clustering.labels + 1
    return FrameClusters(numbers, clustering)
