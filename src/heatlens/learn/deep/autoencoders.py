"""Networks that learn to give back their input: to flag what they cannot, to reduce, and to pre-train a classifier."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.special import expit, softmax
from sklearn.base import TransformerMixin
from sklearn.utils.validation import validate_data

from heatlens.errors import InputError
from heatlens.learn.deep.base import require_counts
from heatlens.learn.deep.rows import RowNetwork, development_split
from heatlens.learn.estimators.base import Classifier, checked
from heatlens.learn.samples import UNLABELLED

if TYPE_CHECKING:
    from torch import nn

NOISE = 0.1  # added to the inputs in training, so that no layer can get by with copying


class _Stacked(RowNetwork):
    layers: Sequence[int]

    def _sizes(self) -> list[int]:
        return [self.n_features_in_, *np.ravel(self.layers).tolist()]

    def _augmented(self, inputs: np.ndarray, random: np.random.Generator) -> np.ndarray:
        return inputs + NOISE * random.standard_normal(inputs.shape, np.float32)

    def _pretrain(self, encoder: Any, decoder: Any, inputs: np.ndarray, random: np.random.Generator) -> None:
        """Train each layer of the encoder, with its mirror in the decoder, to give back what the one before it gave."""
        from torch import nn

        from heatlens.learn.deep import loop

        for layer, mirror in zip(encoder, reversed(decoder), strict=True):
            self._train(nn.Sequential(layer, mirror), inputs, inputs, nn.MSELoss(), random)
            (inputs,) = loop.answers(layer, [inputs])


@dataclass(eq=False, repr=False, kw_only=True)
class DeepAutoencoder(TransformerMixin, _Stacked):
    """Learn to give back sound samples through a narrow code, and call those that come back badly anomalies.

    Class 0 is sound, and class 1 is not. `transform` gives the code.

    Parameters
    ----------
    layers : sequence of int
        The units on the way to the code.
    code : int, optional
        Its size. By default a quarter of the features, and at most 8.
    nu : float
        The share of new sound samples that may be flagged. The border is set on held-out ones to keep to it.
    pretrain : bool
        Train the layers one at a time before training them together.
    """

    layers: Sequence[int] = (64,)
    code: int | None = None
    nu: float = 0.05
    pretrain: bool = False
    epochs: int = 30

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit to samples that are all sound."""
        X = validate_data(self, X, dtype=float, ensure_min_samples=2)
        random = self._begin(layers=self.layers)
        if not 0 < self.nu < 1:
            raise InputError(f"nu must lie between 0 and 1, not {self.nu}")
        from torch import nn

        from heatlens.learn.deep import loop

        inputs, self.classes_ = self._scale_to(X), np.arange(2)
        network: Any = loop.seeded(self._network, int(random.integers(2**31)))
        if self.pretrain:
            self._pretrain(network[0], network[1], inputs, random)
        self._train(network, inputs, inputs, nn.MSELoss(), random)
        held_out = self.errors(X[development_split(np.zeros(len(X), int))[1]])
        self.border_ = max(float(np.quantile(held_out, min((1 - self.nu) * (1 + 1 / len(held_out)), 1))), 1e-12)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return the code of each sample."""
        return self._answers(X, lambda network: network[0])

    def errors(self, X: Any) -> np.ndarray:
        """Return how badly each sample comes back: the mean squared error of its standardised features."""
        return ((self._answers(X) - self._scaled(checked(self, X))) ** 2).mean(axis=1)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return scores for sound and for anomaly that sum to one, and are equal on the border."""
        anomaly = expit(2 * np.log(self.errors(X) / self.border_ + 1e-12))
        return np.column_stack([1 - anomaly, anomaly])

    def predict(self, X: Any) -> np.ndarray:
        """Return 0 for a sound sample and 1 for an anomaly."""
        return self.predict_proba(X).argmax(axis=1)

    def _network(self) -> "nn.Module":
        from torch import nn

        from heatlens.learn.deep.layers import dense

        require_counts(code=(code := min(max(self.n_features_in_ // 4, 1), 8) if self.code is None else self.code))
        sizes = [*self._sizes(), code]
        return nn.Sequential(dense(sizes), dense(sizes[::-1]))


@dataclass(eq=False, repr=False, kw_only=True)
class StackedAutoencoder(Classifier, _Stacked):
    """A classifier whose layers are first trained one at a time, as autoencoders, on unlabelled samples too.

    Parameters
    ----------
    layers : sequence of int
        The units in each hidden layer.
    epochs, patience
        For each layer, and then for the whole.
    """

    layers: Sequence[int] = (64, 32)
    epochs: int = 20
    patience: int = 10

    def fit(self, X: Any, y: Any) -> Self:
        """Pre-train on all samples, then learn the classes from those whose label is not -1."""
        X, _ = self._training_set(X, y)
        random, labels = self._begin(layers=self.layers), np.ravel(y)
        from torch import nn

        from heatlens.learn.deep import layers, loop

        known = labels != UNLABELLED
        self.classes_, codes = np.unique(labels[known], return_inverse=True)
        inputs, seed = self._scale_to(X), int(random.integers(2**31))
        network: Any = loop.seeded(self._network, seed)
        self._pretrain(network[:-1], loop.seeded(lambda: layers.dense(self._sizes()[::-1]), seed), inputs, random)
        self._train(network, inputs[known], codes.astype(np.int64), nn.CrossEntropyLoss(), random, codes)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probability of each class."""
        return softmax(self._answers(X), axis=1)

    def _network(self) -> "nn.Module":
        from heatlens.learn.deep.layers import dense

        return dense([*self._sizes(), len(self.classes_)])
