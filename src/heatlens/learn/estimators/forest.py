"""scikit-learn's random forests, with a faster walk for whole frames."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.utils.validation import check_is_fitted, validate_data

from heatlens.learn.threads import by_blocks

COMPILED_FROM_ROWS = 20_000  # below this, loading the compiled walk takes longer than it saves
BLOCK_ROWS = 2048  # these rows and one tree fit in a core's cache


class ForestClassifier(RandomForestClassifier):
    """A `RandomForestClassifier` that gives the same answers sooner on many samples."""

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the mean over the trees of each class's share at the sample's leaf."""
        return _walked(self, X, super().predict_proba)


class ForestRegressor(RandomForestRegressor):
    """A `RandomForestRegressor` that gives the same answers sooner on many samples."""

    def predict(self, X: Any) -> np.ndarray:
        """Return the mean over the trees of the value at the sample's leaf."""
        values = _walked(self, X, super().predict)
        return values.ravel() if self.n_outputs_ == 1 else values


def _walked(forest: Any, X: Any, plainly: Callable[[Any], np.ndarray]) -> np.ndarray:
    check_is_fitted(forest)
    if not isinstance(X, np.ndarray) or len(X) < COMPILED_FROM_ROWS or forest.n_outputs_ > 1:
        return plainly(X)
    X = validate_data(forest, X, reset=False, dtype=np.float32, order="C", ensure_all_finite=False)
    if not np.isfinite(X).all():
        return plainly(X)
    from heatlens.learn.estimators.kernels import forest_votes

    trees = _flattened(forest)
    return by_blocks(lambda block: forest_votes(block, *trees), X, BLOCK_ROWS) / len(forest.estimators_)


def _flattened(forest: Any) -> tuple[np.ndarray, ...]:
    trees = [estimator.tree_ for estimator in forest.estimators_]
    sizes = np.array([tree.node_count for tree in trees])
    roots = np.cumsum(sizes) - sizes
    children = np.concatenate([np.column_stack([tree.children_left, tree.children_right]) for tree in trees])
    children = np.where(children < 0, np.arange(len(children))[:, None], children + roots.repeat(sizes)[:, None])
    features = np.concatenate([tree.feature for tree in trees]).clip(0)
    exact = np.concatenate([tree.threshold for tree in trees])
    limits = exact.astype(np.float32)
    limits = np.where(limits > exact, np.nextafter(limits, np.float32(-np.inf)), limits)  # down: no test changes
    shares = np.concatenate([tree.value[:, 0] for tree in trees])
    return roots.astype(np.uint32), children.astype(np.uint32), features.astype(np.uint32), limits, shares
