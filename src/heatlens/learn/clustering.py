"""Find groups in samples that have no labels."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.cluster import hierarchy
from sklearn.base import clone
from sklearn.cluster import AgglomerativeClustering, BisectingKMeans, KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import euclidean_distances
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import Pipeline

from heatlens.errors import InputError, unknown
from heatlens.learn.estimators import SelfOrganisingMap, farthest_first
from heatlens.learn.estimators.neighbours import neighbours_of
from heatlens.learn.pipelines import PREPARATION, explained, preparation
from heatlens.learn.samples import MIN_SAMPLES, Feature
from heatlens.learn.settings import configured, listed_name, tidy
from heatlens.learn.threads import by_blocks, in_threads

MOST_CLUSTERS_TRIED = 10
BLOCK_ROWS = 100_000  # prepared and assigned at a time
PAIRWISE_SAMPLES = 3000  # for whatever compares all pairs: a hierarchy, a silhouette


@dataclass(frozen=True)
class Clusterer:
    """One way to cluster. The alias ``k`` names its number of clusters, which it forms from `sampled_to` samples."""

    summary: str
    make: Callable[[], Any]
    aliases: Mapping[str, str] = field(default_factory=lambda: {"k": "n_clusters"})
    sampled_to: int = 20_000


CLUSTERERS = {
    "kmeans": Clusterer(
        "k-means, from k-means++ or farthest-first seeds",
        lambda: KMeans(n_init=10),
        {"k": "n_clusters", "restarts": "n_init", "seeds": "init"},
    ),
    "agglomerative": Clusterer(
        "Joins the nearest clusters in turn, with a dendrogram", AgglomerativeClustering, sampled_to=PAIRWISE_SAMPLES
    ),
    "divisive": Clusterer("Splits the widest cluster in turn", lambda: BisectingKMeans(n_init=5)),
    "gaussian-mixture": Clusterer(
        "A mixture of Gaussians, fitted by EM",
        lambda: GaussianMixture(n_init=2, reg_covar=1e-4),
        {"k": "n_components", "restarts": "n_init", "covariance": "covariance_type"},
    ),
    "som": Clusterer("Self-organising map", SelfOrganisingMap),
}


@dataclass(frozen=True, eq=False)
class Clustering:
    """The clusters of some samples.

    Attributes
    ----------
    labels
        The cluster of each sample, from 0, the largest first.
    renumbered
        The cluster that each of the estimator's own labels stands for.
    criterion, by_count
        What chose the number of clusters, and its value for each number tried.
    points
        Each sample on the first two principal components.
    linkage
        For `agglomerative`, the hierarchy in SciPy's form.
    """

    method: str
    labels: np.ndarray = field(repr=False)
    renumbered: np.ndarray = field(repr=False)
    silhouette: float
    criterion: str
    by_count: dict[int, float] = field(repr=False)
    points: np.ndarray = field(repr=False)
    estimator: Any = field(repr=False)
    linkage: np.ndarray | None = field(repr=False)

    @property
    def sizes(self) -> np.ndarray:
        """The number of samples in each cluster."""
        return np.bincount(self.labels)


def find_clusters(
    x: np.ndarray,
    method: str = "kmeans",
    settings: Mapping[str, Any] | None = None,
    *,
    features: Sequence[Feature] = (),
    seed: int = 0,
) -> Clustering:
    """Cluster the rows of a feature matrix. Unless the setting ``k`` is one number, the best is chosen."""
    method, settings = listed_name(method), tidy(settings or {})
    if method not in CLUSTERERS:
        raise unknown("clustering method", method, CLUSTERERS)
    if len(x) < MIN_SAMPLES:
        raise InputError(f"too few samples: {len(x)}, and at least {MIN_SAMPLES} are needed")
    entry = CLUSTERERS[method]
    asked = settings.pop("k", settings.pop(entry.aliases["k"], None))
    own = {key: farthest_first if value == "farthest-first" else value for key, value in settings.items()}
    with explained(method):
        order = np.random.default_rng(seed).permutation(len(x))
        rows = np.sort(order[: entry.sampled_to])
        steps = preparation(settings, features or [Feature("")] * x.shape[1], len(rows), seed, "standard")
        prepared = by_blocks(Pipeline(steps).fit(x[rows]).transform, x, BLOCK_ROWS).astype(float, copy=False)
        fitted, judged = prepared[rows], prepared[np.sort(order[:PAIRWISE_SAMPLES])]
        distances = euclidean_distances(judged - judged.mean(axis=0))
        template = configured(
            entry.make(), method, {k: own[k] for k in own if k not in PREPARATION}, entry.aliases, seed
        )

        def attempt(count: int) -> tuple[Any, float, float]:
            estimator = clone(template).set_params(**{entry.aliases["k"]: count}).fit(fitted)
            width = _silhouette(distances, _assigned(estimator, fitted, judged))
            return estimator, width, float(estimator.bic(fitted) if hasattr(estimator, "bic") else width)

        counts = _counts(asked, len(np.unique(fitted, axis=0)))
        attempts = in_threads(attempt, counts, "Clustering")
        by_bic = hasattr(template, "bic")
        estimator, width, _ = max(attempts, key=lambda each: np.nan_to_num(-each[2] if by_bic else each[2], nan=-1))
        labels = by_blocks(lambda block: _assigned(estimator, fitted, block), prepared, BLOCK_ROWS)
        renumbered = np.argsort(np.argsort(-np.bincount(labels, minlength=max(counts)), kind="stable"))
        padded = prepared if prepared.shape[1] > 1 else np.pad(prepared, [(0, 0), (0, 1)])
        return Clustering(
            method,
            renumbered[labels],
            renumbered,
            width,
            "BIC" if by_bic else "silhouette",
            {count: each[2] for count, each in zip(counts, attempts, strict=True)},
            PCA(2, random_state=seed).fit(padded[rows]).transform(padded),
            estimator,
            _linkage(fitted, template) if method == "agglomerative" else None,
        )


def _counts(asked: Any, distinct: int) -> list[int]:
    if distinct < 2:
        raise InputError("all samples are alike, so there is nothing to cluster")
    if asked in (None, "auto"):
        return list(range(2, max(2, min(MOST_CLUSTERS_TRIED, distinct // 2)) + 1))
    counts = asked if isinstance(asked, list) else [asked]
    if not all(isinstance(count, int) and 1 <= count <= distinct for count in counts):
        raise InputError(f"k must be a whole number from 1 to {distinct}, the number of distinct samples")
    return counts


def _assigned(estimator: Any, fitted: np.ndarray, x: np.ndarray) -> np.ndarray:
    if hasattr(estimator, "predict"):
        return estimator.predict(x)
    return estimator.labels_[neighbours_of(x, fitted, 1)[1][:, 0]]


def _silhouette(distances: np.ndarray, labels: np.ndarray) -> float:
    """Rousseeuw's mean silhouette, from distances that serve every number of clusters."""
    own = labels[:, None] == np.unique(labels)
    if not 1 < own.shape[1] < len(labels):
        return np.nan
    sums, sizes = distances @ own.astype(float), own.sum(axis=0)
    mates = own @ sizes - 1
    within, beyond = sums[own] / np.maximum(mates, 1), np.where(own, np.inf, sums / sizes).min(axis=1)
    return float(np.mean((mates > 0) * np.nan_to_num((beyond - within) / np.maximum(within, beyond))))


def _linkage(x: np.ndarray, template: Any) -> np.ndarray:
    metric = {"manhattan": "cityblock", "l1": "cityblock", "l2": "euclidean"}.get(template.metric, template.metric)
    return hierarchy.linkage(x, template.linkage, metric)
