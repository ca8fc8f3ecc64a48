"""scikit-learn's random forest, with a faster walk for whole frames."""

from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.utils.validation import check_is_fitted, validate_data

from heatlens.learn.threads import by_blocks

COMPILED_FROM_ROWS = 20_000  # below this, loading the compiled walk takes longer than it saves
BLOCK_ROWS = 2048  # these rows and one tree fit in a core's cache


class ForestClassifier(RandomForestClassifier):
    """A `RandomForestClassifier` that gives the same answers sooner on many samples."""

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the mean over the trees of each class's share at the sample's leaf."""
        check_is_fitted(self)
        if not isinstance(X, np.ndarray) or len(X) < COMPILED_FROM_ROWS or self.n_outputs_ > 1:
            return super().predict_proba(X)
        X = validate_data(self, X, reset=False, dtype=np.float32, order="C", ensure_all_finite=False)
        if not np.isfinite(X).all():
            return super().predict_proba(X)
        from heatlens.learn.estimators.kernels import forest_votes

        forest = self._flattened()
        return by_blocks(lambda block: forest_votes(block, *forest), X, BLOCK_ROWS) / len(self.estimators_)

    def _flattened(self) -> tuple[np.ndarray, ...]:
        trees = [estimator.tree_ for estimator in self.estimators_]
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
