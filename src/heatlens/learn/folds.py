"""Folds that keep near copies on one side: whole groups, or else blocks in order. Samples are never shuffled."""

import math
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from heatlens.errors import InputError
from heatlens.learn.samples import Samples

SCORED_SAMPLES = 100_000  # so many fix a score to a tenth of a percent
SCORED_OF_A_CLASS = 2000  # and so many a rare class's recall to one percent


class Fold(NamedTuple):
    """The indices of the samples to learn from, and of those held out."""

    train: np.ndarray
    test: np.ndarray


def split(samples: Samples, count: int, runs: int = 1) -> list[Fold]:
    """Return up to `count` folds that hold out each labelled sample once: groups, or so many `runs` of each class.

    Of very many samples, only an even share of those held out is listed to be scored.
    """
    if count < 2:
        raise InputError(f"at least 2 folds are needed, not {count}")
    parts = _whole_groups(samples, count) if is_grouped(samples) else blocks(samples.strata, count * runs) % count
    folds, share = [], _scored_share(samples)
    for part in np.unique(parts[samples.labelled]):
        train, test = np.flatnonzero(parts != part), np.flatnonzero((parts == part) & samples.labelled)
        if share < 1:
            test = np.sort(np.random.default_rng(0).choice(test, math.ceil(share * len(test)), replace=False))
        if samples.twins is not None:
            train = train[~np.isin(samples.twins[train], samples.twins[test])]
        if samples.positions is not None:
            tree = KDTree(np.unique(samples.positions[test], axis=0))
            train = train[np.isinf(tree.query(samples.positions[train], distance_upper_bound=samples.margin)[0])]
        if samples.labelled[train].any():
            folds.append(Fold(train, test))
    return folds


def is_grouped(samples: Samples) -> bool:
    """Tell whether there are groups enough to hold one out."""
    return samples.groups is not None and len(np.unique(samples.groups[samples.labelled])) > 1


def blocks(strata: np.ndarray, count: int) -> np.ndarray:
    """Number the samples from 0 to ``count - 1``, in runs of equal length within each stratum."""
    parts = np.empty(len(strata), int)
    for stratum in np.unique(strata):
        rows = np.flatnonzero(strata == stratum)
        parts[rows] = np.arange(len(rows)) * count // len(rows)
    return parts


def _scored_share(samples: Samples) -> float:
    counts = np.bincount(samples.strata[samples.labelled], minlength=1)
    return max(SCORED_SAMPLES / counts.sum(), SCORED_OF_A_CLASS / counts[counts > 0].min()) if counts.any() else 1


def _whole_groups(samples: Samples, count: int) -> np.ndarray:
    """Deal out the groups, those with most of a class first, each to the part that has least of its classes."""
    group = np.unique(np.asarray(samples.groups), return_inverse=True)[1]
    labelled = samples.labelled
    stratum = np.unique(samples.strata[labelled], return_inverse=True)[1]
    shares = np.zeros((group.max() + 1, stratum.max() + 1))
    np.add.at(shares, (group[labelled], stratum), 1 / np.bincount(stratum)[stratum])
    count = min(count, len(shares))
    held, part_of = np.zeros((count, shares.shape[1])), np.empty(len(shares), int)
    for turn, index in enumerate(np.argsort(-shares.max(axis=1), kind="stable")):
        part_of[index] = turn if turn < count else np.argmin(held @ shares[index])
        held[part_of[index]] += shares[index]
    return part_of[group]
