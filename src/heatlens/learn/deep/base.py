"""What every network's estimator shares. Nothing here loads PyTorch."""

from dataclasses import dataclass, field
from importlib.util import find_spec
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from heatlens.errors import InputError
from heatlens.learn.settings import SEQUENCES

EXTRA = "deep"


def has_extra(*more: str) -> bool:
    """Tell whether PyTorch and safetensors are installed, and any `more` packages."""
    return all(find_spec(name) for name in ("torch", "safetensors", *more))


def require_extra(what: str, *more: str) -> None:
    """Refuse to go on without the packages of the extra."""
    if not has_extra(*more):
        needed = " and ".join(["PyTorch", *more])
        raise InputError(f'{what} needs {needed}; install the extra with: pip install "heatlens[{EXTRA}]"')


@dataclass(eq=False, repr=False, kw_only=True)
class Network(BaseEstimator):
    """An estimator that keeps its network as plain bytes, and builds it anew to answer.

    Parameters
    ----------
    epochs, batch_size, learning_rate
        The most passes through the samples, the samples in a step, and the largest step.
    patience
        Stop after so many epochs without a lower development loss. The best epoch is kept.
    device : {"auto", "cpu", "cuda", "mps"}
        Where to train.

    Attributes
    ----------
    weights_
        In the safetensors format. A model file stores them as a member of their own.
    loss_curve_, development_curve_
        The loss by epoch, on the samples learned from and on those that only decide when to stop.
    """

    epochs: int = 25
    batch_size: int = 64
    learning_rate: float = 0.01
    patience: int = 12
    device: str = "auto"
    random_state: int | None = None

    if TYPE_CHECKING:
        weights_: bytes = field(init=False)
        loss_curve_: list[float] = field(init=False)
        development_curve_: list[float] = field(init=False)

    def require_trainable(self, **counts: Any) -> None:
        """Refuse a missing extra, or a wrong value of the shared settings or of any further `counts`."""
        require_extra("a neural network")
        from heatlens.learn.deep.loop import choose_device

        choose_device(self.device)
        require_counts(epochs=self.epochs, batch_size=self.batch_size, patience=self.patience, **counts)
        if not (isinstance(self.learning_rate, Real) and 0 < float(self.learning_rate) <= 1):
            raise InputError(f"learning_rate must be above 0 and at most 1, not {self.learning_rate}")

    def _begin(self, **counts: Any) -> np.random.Generator:
        """Check the settings, and return the source of all that is random in a fit."""
        self.require_trainable(**counts)
        return np.random.default_rng(check_random_state(self.random_state).randint(2**31))


def require_counts(**counts: Any) -> None:
    """Refuse a setting that is not a whole number above zero, or where it may be a list, of such."""
    for name, value in counts.items():
        values = np.ravel(np.array(value, object)) if name in SEQUENCES else [value]
        if not len(values) or not all(isinstance(each, Integral) and int(each) > 0 for each in values):
            raise InputError(f"{name} takes whole numbers above zero, not {value}")
