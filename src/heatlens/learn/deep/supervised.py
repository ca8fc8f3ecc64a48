"""Convolutional and recurrent networks, for curves such as decays and for pictures."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import RegressorMixin
from sklearn.utils.validation import validate_data

from heatlens.errors import InputError
from heatlens.learn.deep.base import require_counts
from heatlens.learn.deep.rows import RowNetwork
from heatlens.learn.estimators.base import Classifier, require_one_of

if TYPE_CHECKING:
    from torch import nn

CURVE_NOISE = 0.05  # of each step's spread
SHIFT = 0.08  # of a picture's side
LIGHT = 0.15  # the spread of a picture's gain and offset, in units of the pixels' spread
SMOOTHING = 0.02  # of the labels, which keeps a network from being certain


@dataclass(eq=False, repr=False, kw_only=True)
class _Supervised(RowNetwork):
    """Each row is a curve or a picture of this `shape`: (steps), (channels, steps) or (rows, columns, channels)."""

    shape: Sequence[int] | None = None
    augment: bool = True

    if TYPE_CHECKING:
        outputs_: int = field(init=False)

    def _shape(self) -> tuple[int, ...]:
        shape = np.ravel(self.n_features_in_ if self.shape is None else self.shape).tolist()
        require_counts(shape=shape)
        if len(shape) > 3 or math.prod(shape) != self.n_features_in_:
            raise InputError(f"shape {shape} does not fit the {self.n_features_in_} values of a sample")
        return (1, *shape) if len(shape) == 1 else tuple(shape)

    def _learn(
        self,
        X: np.ndarray,
        targets: np.ndarray,
        loss: Any,
        random: np.random.Generator,
        strata: np.ndarray | None = None,
    ) -> Self:
        from heatlens.learn.deep import loop

        inputs = self._scale_to(X)
        self._train(loop.seeded(self._network, int(random.integers(2**31))), inputs, targets, loss, random, strata)
        return self

    def _augmented(self, inputs: np.ndarray, random: np.random.Generator) -> np.ndarray:
        if not self.augment:
            return inputs
        if inputs.ndim == 3:
            return inputs + CURVE_NOISE * random.standard_normal(inputs.shape, np.float32)
        rows, columns = inputs.shape[1:3]
        reach = math.ceil(SHIFT * min(rows, columns))
        padded = np.pad(inputs, [(0, 0), (reach, reach), (reach, reach), (0, 0)], "reflect")
        corners, ways = random.integers(2 * reach + 1, size=(len(inputs), 2)), random.choice([1, -1], (len(inputs), 2))
        moved = [
            picture[top : top + rows, left : left + columns][::down, ::across]
            for picture, (top, left), (down, across) in zip(padded, corners, ways, strict=True)
        ]
        gain, offset = LIGHT * random.standard_normal((2, len(inputs), 1, 1, 1), np.float32)
        return np.array(moved) * np.exp(gain) + offset


class _Classifies(Classifier, _Supervised):
    def fit(self, X: Any, y: Any) -> Self:
        """Learn the classes. Rare ones are drawn as often as common ones."""
        X, codes = self._training_set(X, y)
        random, self.outputs_ = self._begin(), len(self.classes_)
        from torch import nn

        return self._learn(X, codes.astype(np.int64), nn.CrossEntropyLoss(label_smoothing=SMOOTHING), random, codes)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probability of each class."""
        return softmax(self._answers(X), axis=1)


class _Regresses(RegressorMixin, _Supervised):
    def fit(self, X: Any, y: Any) -> Self:
        """Learn one target, which should be standardised."""
        X, y = validate_data(self, X, y, dtype=float, y_numeric=True)
        random, self.outputs_ = self._begin(), 1
        from torch import nn

        return self._learn(X, y.astype(np.float32)[:, None], nn.HuberLoss(), random)

    def predict(self, X: Any) -> np.ndarray:
        """Return the target."""
        return self._answers(X)[:, 0]


@dataclass(eq=False, repr=False, kw_only=True)
class _Convolutional(_Supervised):
    """A convolutional network: one-dimensional on curves, and two-dimensional on pictures.

    Parameters
    ----------
    layers : sequence of int, optional
        The filters in each layer. Each after the first halves the resolution.
    shape : sequence of int, optional
        What a row is: (channels, steps), or (rows, columns, channels). By default one curve.
    augment : bool
        Add noise to curves; mirror and shift pictures, and change their light.
    """

    layers: Sequence[int] | None = None
    batch_size: int = 32
    learning_rate: float = 0.005

    def _network(self) -> "nn.Module":
        from heatlens.learn.deep.layers import CurveConvolutions, PictureConvolutions

        shape = self._shape()
        usual = (16, 32, 32) if len(shape) == 2 else (16, 32, 48, 64)
        require_counts(layers=(widths := np.ravel(usual if self.layers is None else self.layers).tolist()))
        if len(shape) == 2:
            return CurveConvolutions(shape[0], shape[1], widths, self.outputs_)
        return PictureConvolutions(shape[2], widths, self.outputs_)


@dataclass(eq=False, repr=False, kw_only=True)
class _Recurrent(_Supervised):
    """A recurrent network that reads a curve from its first step to its last.

    Parameters
    ----------
    cell : {"gru", "lstm", "plain"}
        The kind of unit.
    units : int
        The size of the state.
    shape, augment
        As for a convolutional network.
    """

    cell: str = "gru"
    units: int = 32
    learning_rate: float = 0.02

    def _network(self) -> "nn.Module":
        from heatlens.learn.deep.layers import Recurrent

        require_one_of("cell", self.cell, ("gru", "lstm", "plain"))
        require_counts(units=self.units)
        if len(self._shape()) > 2:
            raise InputError("rnn reads curves, and these samples are pictures; use cnn")
        return Recurrent(self._shape()[0], self.cell, self.units, self.outputs_)


class ConvolutionalClassifier(_Classifies, _Convolutional):
    __doc__ = _Convolutional.__doc__


class ConvolutionalRegressor(_Regresses, _Convolutional):
    __doc__ = _Convolutional.__doc__


class RecurrentClassifier(_Classifies, _Recurrent):
    __doc__ = _Recurrent.__doc__


class RecurrentRegressor(_Regresses, _Recurrent):
    __doc__ = _Recurrent.__doc__
