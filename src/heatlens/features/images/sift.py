"""SIFT points, and the bag of visual words that counts them."""

from collections.abc import Sequence
from typing import Any, Self

import cv2
import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA

from heatlens.errors import InputError
from heatlens.features.images.base import Descriptor, grey, stretched, whole

CONTRAST = 0.02  # half of OpenCV's usual threshold, since surfaces are fainter than scenes
POINTS_A_WORD = 100  # more points than this hardly move a vocabulary


class Sift(Descriptor):
    """How often each visual word occurs among an image's SIFT points.

    Parameters
    ----------
    words
        The size of the vocabulary, which k-means learns from the training images.
    points
        The most that one image gives, the strongest first.
    components
        If given, each point's 128 values are first reduced to so many by PCA.
    """

    def __init__(self, words: int = 100, points: int = 200, components: int | None = None):
        self.words = words
        self.points = points
        self.components = components

    def describe(self, image: np.ndarray) -> np.ndarray:
        return sift_points(image, whole("sift.points", self.points, 1, 10_000))[1].astype(np.uint8)

    def encoder(self, seed: int) -> "Vocabulary":
        components = self.components and whole("sift.components", self.components, 1, 128)
        return Vocabulary(whole("sift.words", self.words, 2, 5000), components, seed)

    def seen(self, image: np.ndarray) -> np.ndarray:
        marked = cv2.cvtColor(_bytes(image), cv2.COLOR_GRAY2RGB)
        for point in sift_points(image, self.points)[0]:
            cv2.circle(
                marked, (round(point.pt[0]), round(point.pt[1])), round(point.size), (255, 170, 0), 1, cv2.LINE_AA
            )
        return marked / 255


def sift_points(image: np.ndarray, most: int) -> tuple[Sequence[Any], np.ndarray]:
    """Return an image's strongest key points, and (points, 128) values that describe them."""
    finder = cv2.SIFT.create(most, contrastThreshold=CONTRAST, enable_precise_upscale=True)
    points, values = finder.detectAndCompute(_bytes(image), None)
    return points, np.empty((0, 128), np.float32) if values is None else values


def _bytes(image: np.ndarray) -> np.ndarray:
    return cv2.convertScaleAbs(stretched(grey(image)), alpha=255)


class Vocabulary(TransformerMixin, BaseEstimator):
    """Turns each image's points into the square root of each word's share among them."""

    def __init__(self, words: int = 100, components: int | None = None, random_state: int = 0):
        self.words = words
        self.components = components
        self.random_state = random_state

    def fit(self, X: Sequence[np.ndarray], y: Any = None) -> Self:
        """Learn the words from the (points, values) array of each image."""
        points = np.concatenate(list(X))
        if len(points) < 2:
            raise InputError("sift finds no points in these images; choose another descriptor")
        points = _rooted(np.random.default_rng(self.random_state).permutation(points)[: POINTS_A_WORD * self.words])
        self.axes_ = np.eye(points.shape[1], dtype=np.float32)
        if self.components:
            self.axes_ = PCA(min(self.components, len(points)), svd_solver="covariance_eigh").fit(points).components_.T
        means = KMeans(min(self.words, len(points)), init="random", n_init=1, max_iter=20)
        self.centres_ = means.set_params(random_state=self.random_state).fit(points @ self.axes_).cluster_centers_
        return self

    def transform(self, X: Sequence[np.ndarray]) -> np.ndarray:
        """Return a row for each image. One with no points gets zeros."""
        towards, bias = self.axes_ @ self.centres_.T, (self.centres_**2).sum(axis=1) / 2
        counts = np.array([np.bincount((_rooted(each) @ towards - bias).argmax(1), minlength=len(bias)) for each in X])
        return np.sqrt(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))


def _rooted(points: np.ndarray) -> np.ndarray:
    """Distances between the square roots of histograms compare them better than plain ones."""
    return np.sqrt(points / np.maximum(points.sum(axis=1, keepdims=True), 1), dtype=np.float32)
