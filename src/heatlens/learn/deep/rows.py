"""What the networks that take a row a sample share: scaling, the development set, and batches."""

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from heatlens.learn.deep.base import Network
from heatlens.learn.estimators.base import checked
from heatlens.learn.folds import blocks

if TYPE_CHECKING:
    from torch import nn

    from heatlens.learn.deep.loop import Loss

EPOCH_SAMPLES = (256, 4096)  # an epoch draws as many samples as there are, within these bounds
MOST_WATCHED = 2048  # development samples; their loss needs no more
BATCH_VALUES = 1 << 18  # inputs answered at a time
FARTHEST = 1e4  # standard deviations; beyond this, single precision would overflow in the layers


class RowNetwork(Network):
    """A network whose samples are the rows of a matrix."""

    def _network(self) -> "nn.Module":
        raise NotImplementedError

    def _shape(self) -> tuple[int, ...]:
        """The shape of one sample, as the network takes it."""
        return (self.n_features_in_,)

    def _augmented(self, inputs: np.ndarray, random: np.random.Generator) -> np.ndarray:
        return inputs

    def _scale_to(self, X: np.ndarray) -> np.ndarray:
        """Learn the scaling of each column, or of each channel of pictures, and return the scaled samples."""
        samples = X.reshape(len(X), *self._shape())
        axes = (0, 1, 2) if samples.ndim == 4 else (0,)
        self.centre_, spread = samples.mean(axes, keepdims=True), samples.std(axes, keepdims=True)
        self.spread_ = np.where(spread > 1e-9 * np.abs(self.centre_) + 1e-30, spread, 1)
        return self._scaled(X)

    def _scaled(self, X: np.ndarray) -> np.ndarray:
        scaled = (X.reshape(len(X), *self._shape()) - self.centre_) / self.spread_
        return np.clip(scaled, -FARTHEST, FARTHEST).astype(np.float32)

    def _train(
        self,
        network: "nn.Module",
        inputs: np.ndarray,
        targets: np.ndarray,
        loss: "Loss",
        random: np.random.Generator,
        strata: np.ndarray | None = None,
    ) -> None:
        """Train on all but the development samples. Each of the `strata` is drawn equally often."""
        from heatlens.learn.deep import loop

        strata = np.zeros(len(inputs), int) if strata is None else strata
        learned, watched = development_split(strata)
        chances = 1 / np.bincount(strata[learned])[strata[learned]]
        steps = math.ceil(np.clip(len(learned), *EPOCH_SAMPLES) / self.batch_size)

        def epoch() -> Iterator[loop.Batch]:
            for rows in random.choice(learned, (steps, max(self.batch_size, 2)), p=chances / chances.sum()):
                yield self._augmented(inputs[rows], random), targets[rows]

        each = MOST_WATCHED // len(np.unique(strata))
        watched = np.concatenate([random.permutation(watched[strata[watched] == one])[:each] for one in set(strata)])
        development = list(zip(_cut(inputs[watched], inputs), _cut(targets[watched], inputs), strict=True))
        self.loss_curve_, self.development_curve_ = loop.train(network, self, epoch, steps, development, loss)
        self.weights_ = loop.packed(network)

    def _answers(self, X: Any, part: Callable[[Any], Any] = lambda network: network) -> np.ndarray:
        """Return the outputs of the network, or of a `part` of it."""
        inputs = self._scaled(checked(self, X))
        from heatlens.learn.deep import loop

        network = part(loop.unpacked(self._network, self.weights_))
        return np.concatenate(list(loop.answers(network, _cut(inputs, inputs)))).astype(float)


def development_split(strata: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows to learn from, and a fifth to watch: three runs of each stratum, as neighbours are alike.

    A stratum too small to spare any is watched as it is learned.
    """
    small = np.bincount(strata)[strata] < 10
    watched = blocks(strata, 15) % 5 == 2
    return np.flatnonzero(small | ~watched), np.flatnonzero(small | watched)


def _cut(values: np.ndarray, inputs: np.ndarray) -> list[np.ndarray]:
    rows = max(BATCH_VALUES // inputs[0].size, 1)
    return [values[start : start + rows] for start in range(0, len(values), rows)]
