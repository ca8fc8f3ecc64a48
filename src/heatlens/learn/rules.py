"""A tree as if-then rules, in the names and units of the features."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from heatlens.learn.predictor import Predictor
from heatlens.learn.samples import Feature

Condition = tuple[str, str, float | str]  # a feature's name, a relation and a value
Leaf = tuple[list[Condition], int]


def rules_of(predictor: Predictor) -> list[str]:
    """Return a rule for each leaf of a `tree` or `id3` model, and none for any other."""
    if predictor.recipe.method not in ("tree", "id3"):
        return []
    learner, target = predictor.pipeline[-1], predictor.targets[0]
    columns = _columns(predictor)
    if not predictor.classes:
        return [
            f"{_premise(path)} {name} = {tree.value[leaf, 0, 0]:.4g}  ({tree.n_node_samples[leaf]} samples)"
            for name, tree in zip(predictor.targets, (each.tree_ for each in learner.estimators_), strict=True)
            for path, leaf in _binary_leaves(tree, columns)
        ]
    if predictor.recipe.method == "id3":
        leaves, counts = _id3_leaves(learner, columns), learner.counts_
    else:
        leaves = _binary_leaves(learner.tree_, columns)
        counts = learner.tree_.value[:, 0] * learner.tree_.n_node_samples[:, None]
    shares = np.zeros((len(counts), len(predictor.classes)))
    shares[:, learner.classes_] = counts
    totals = shares.sum(axis=1)
    decided = predictor.decide(shares / totals[:, None])
    return [
        f"{_premise(path)} {target} = {predictor.classes[decided[leaf]]}"
        f"  ({shares[leaf, decided[leaf]]:.0f} of {totals[leaf]:.0f})"
        for path, leaf in leaves
    ]


def _columns(predictor: Predictor) -> list[Feature]:
    """The columns that the tree sees. One that marks a single category is a feature with only that category."""
    steps = predictor.pipeline.named_steps
    if "reduce" in steps:
        return [
            Feature(f"component {index + 1}")
            for index in range(predictor.pipeline[:-1].transform(predictor.checks).shape[1])
        ]
    if not steps["encode"].spread:
        return list(predictor.features)
    columns = []
    for feature in predictor.features:
        columns += [Feature(feature.name, (category,)) for category in feature.categories] or [feature]
    if "scale" in steps:
        return [Feature(" ".join(["scaled", column.name, *column.categories])) for column in columns]
    return columns


def _binary_leaves(tree: Any, columns: Sequence[Feature]) -> Iterator[Leaf]:
    waiting: list[Leaf] = [([], 0)]
    while waiting:
        path, node = waiting.pop()
        if tree.children_left[node] < 0:
            yield path, node
            continue
        column = columns[tree.feature[node]]
        value = column.categories[0] if column.categories else float(tree.threshold[node])
        left, right = ("is not", "is") if column.categories else ("<=", ">")
        waiting.append(([*path, (column.name, right, value)], tree.children_right[node]))
        waiting.append(([*path, (column.name, left, value)], tree.children_left[node]))


def _id3_leaves(tree: Any, columns: Sequence[Feature]) -> Iterator[Leaf]:
    paths: list[list[Condition]] = [[]]
    for parent, branch in zip(tree.parent_[1:], tree.branch_[1:].astype(int), strict=True):
        column, threshold = columns[tree.feature_[parent]], float(tree.threshold_[parent])
        if math.isnan(threshold):
            paths.append([*paths[parent], (column.name, "is", (*column.categories, "missing")[branch])])
        else:
            paths.append([*paths[parent], (column.name, ">" if branch else "<=", threshold)])
    return ((path, node) for node, path in enumerate(paths) if tree.feature_[node] < 0)


def _premise(path: list[Condition]) -> str:
    """Further down a tree, a bound on the same side of the same feature is tighter, and replaces the earlier one."""
    settled = {name for name, relation, _ in path if relation == "is"}
    words = {
        (name, relation, value if isinstance(value, str) else ""): f"{name} {relation} "
        + (value if isinstance(value, str) else f"{value:.6g}")
        for name, relation, value in path
        if not (relation == "is not" and name in settled)
    }
    return f"if {' and '.join(words.values())} then" if words else "always"
