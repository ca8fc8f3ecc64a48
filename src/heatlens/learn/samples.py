"""What every method learns from, whatever its source: samples, their targets and their groups."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from heatlens.errors import InputError

Task = Literal["classify", "regress"]
Label = str | int
UNLABELLED = -1
MIN_SAMPLES = 6  # fewer leave nothing to learn from once a part is held out


@dataclass(frozen=True)
class Feature:
    """One column of the feature matrix. If it has `categories`, the column holds indices into them."""

    name: str
    categories: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Samples:
    """Samples to learn from, in the order in which they were taken.

    Attributes
    ----------
    x
        (samples, features), with NaN for a missing value; or, with an `extractor`, any array that it takes.
    y
        To classify, an index into `classes` for each sample, or `UNLABELLED`. To regress, (samples, targets).
    features
        A description of each column of `x`. With an extractor, leave it empty.
    classes
        The names of the classes. Empty for regression.
    targets
        The names of what is predicted.
    groups
        A label for each sample. Samples of one group are held out together.
    positions, margin
        (samples, dimensions), and a distance. No fold learns from a sample within `margin` of a held-out one.
    twins
        A number for each sample, which copies share. No fold learns from a copy of a held-out sample.
    extractor
        An unfitted scikit-learn transformer that turns `x` into a matrix. It is fitted anew in each fold.
    """

    x: np.ndarray = field(repr=False)
    y: np.ndarray = field(repr=False)
    features: tuple[Feature, ...] = field(default=(), repr=False)
    classes: tuple[Label, ...] = ()
    targets: tuple[str, ...] = ("class",)
    groups: np.ndarray | None = field(default=None, repr=False)
    positions: np.ndarray | None = field(default=None, repr=False)
    margin: float = 0.0
    extractor: Any = None
    twins: np.ndarray | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        for name, values in {"labels": self.y, **self._marks()}.items():
            if len(values) != len(self.x):
                raise InputError(f"there are {len(values)} {name} for {len(self.x)} samples; give one for each")
        if not self.features and self.extractor is None:
            numbered = tuple(Feature(f"feature {index + 1}") for index in range(self.x.shape[1]))
            object.__setattr__(self, "features", numbered)
        if not self.classes:
            object.__setattr__(self, "y", np.asarray(self.y, float).reshape(len(self.y), len(self.targets)))

    def __len__(self) -> int:
        return len(self.y)

    @property
    def task(self) -> Task:
        """Whether the targets are classes or numbers."""
        return "classify" if self.classes else "regress"

    @cached_property
    def labelled(self) -> np.ndarray:
        """Which samples have a target."""
        return self.y != UNLABELLED if self.classes else np.isfinite(self.y).all(axis=1)

    @property
    def strata(self) -> np.ndarray:
        """The class of each sample, or one class for all in regression."""
        return self.y if self.classes else np.where(self.labelled, 0, UNLABELLED)

    def take(self, rows: np.ndarray) -> Self:
        """Return the samples at some indices, or under a mask."""
        if rows.dtype == bool and rows.all():
            return self
        marks: dict[str, Any] = {name: values[rows] for name, values in self._marks().items()}
        return replace(self, x=self.x[rows], y=self.y[rows], **marks)

    def thinned(self, most: float, seed: int) -> Self:
        """Return `most` samples at most, still in order. Each class keeps its share, and a rare one more than that."""
        if len(self) <= most:
            return self
        random, strata = np.random.default_rng(seed), self.strata
        members = [np.flatnonzero(strata == stratum) for stratum in np.unique(strata)]
        sizes = np.array([len(rows) for rows in members])
        floors = np.minimum(sizes, max(2, int(most) // (4 * len(members))))
        rare = sizes * most < floors * len(self)
        shares = sizes * max(int(most) - floors[rare].sum(), 0) // max(sizes[~rare].sum(), 1)
        counts = np.where(rare, floors, np.maximum(shares, np.minimum(sizes, 2)))
        kept = [random.choice(rows, count, replace=False) for rows, count in zip(members, counts, strict=True)]
        return self.take(np.sort(np.concatenate(kept)))

    def require_learnable(self, one_class: bool = False) -> None:
        """Refuse samples from which nothing can be both learned and checked."""
        known = self.y[self.labelled]
        if len(known) < MIN_SAMPLES:
            raise InputError(f"too few samples: {len(known)} have a target, and at least {MIN_SAMPLES} are needed")
        if not self.classes:
            for name, values in zip(self.targets, known.T, strict=True):
                if np.ptp(values) == 0:
                    raise InputError(f"{name} is {values[0]:g} in every sample, so there is nothing to learn")
        elif not one_class:
            counts = np.bincount(known)
            if np.count_nonzero(counts) < 2:
                raise InputError(
                    f"only one class, {self.classes[known[0]]!r}; add samples of another, or use the method one-class"
                )
            if np.count_nonzero(counts > 1) < 2:
                raise InputError("too few samples: at least two classes need two samples or more")

    def _marks(self) -> dict[str, np.ndarray]:
        """What else is known of each sample."""
        marks = {"groups": self.groups, "positions": self.positions, "twins": self.twins}
        return {name: values for name, values in marks.items() if values is not None}
