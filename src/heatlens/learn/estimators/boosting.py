"""scikit-learn's gradient-boosted trees, with faster answers for many rows."""

from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from heatlens.learn.estimators.forest import COMPILED_FROM_ROWS
from heatlens.learn.threads import by_blocks

BLOCK_ROWS = 2048  # the columns of so many rows stay in a core's cache
MOST_NODES = 127  # in a larger tree, a walk to one leaf is quicker than a test of every split


class _Compiled:
    def _raw_predict(self: Any, X: Any, *more: Any, **options: Any) -> np.ndarray:
        """scikit-learn makes every kind of prediction from these sums."""
        trees = [tree.nodes for stage in getattr(self, "_predictors", ()) for tree in stage]
        if not (trees and _suits(X, self.n_features_in_, trees)):
            return super()._raw_predict(X, *more, **options)  # type: ignore[misc]
        from heatlens.learn.estimators.kernels import boosted_sums

        model = np.concatenate(trees), np.cumsum([0, *map(len, trees)]), self._baseline_prediction.ravel()
        return by_blocks(lambda block: boosted_sums(np.ascontiguousarray(block.T, float), *model), X, BLOCK_ROWS)


class BoostedClassifier(_Compiled, HistGradientBoostingClassifier):
    """A `HistGradientBoostingClassifier` that gives the same answers sooner on many samples."""


class BoostedRegressor(_Compiled, HistGradientBoostingRegressor):
    """A `HistGradientBoostingRegressor` that gives the same answers sooner on many samples."""


def _suits(X: Any, width: int, trees: list[np.ndarray]) -> bool:
    """Many rows of finite numbers, and small trees of plain thresholds. While it is fitted, rows hold bins instead."""
    if not (isinstance(X, np.ndarray) and X.dtype.kind == "f" and X.shape[1:] == (width,)):
        return False
    if len(X) < COMPILED_FROM_ROWS or any(len(tree) > MOST_NODES or tree["is_categorical"].any() for tree in trees):
        return False
    return bool(np.isfinite(X).all())
