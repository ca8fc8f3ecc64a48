"""Networks with one layer of learned weights."""

import math
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.cluster import KMeans
from sklearn.linear_model import Ridge
from sklearn.metrics import euclidean_distances
from sklearn.utils import check_random_state

from heatlens.learn.estimators.base import Classifier, best_sharpness, checked, require_one_of
from heatlens.learn.folds import blocks

CENTRE_SAMPLES = 5000  # of a class; more hardly move its few centres
PATIENCE_EPOCHS = 15  # a perceptron's errors wander for some epochs before they fall again


class LinearUnit(Classifier):
    """Rosenblatt's perceptron, or Widrow and Hoff's adaline, with one unit for each class.

    Parameters
    ----------
    rule : {"perceptron", "adaline"}
        Learn from wrong answers only, or from the squared error of every answer.
    learning_rate : float
        The step, relative to the largest that is stable for an average sample.
    batch_size, epochs : int
        The samples in a step, and the most passes through them.
    early_stopping : bool
        Watch the loss on a held-out fifth, and not on the samples learned from. The best epoch is kept.

    Attributes
    ----------
    loss_curve_
        By epoch: the share of wrong answers for a perceptron, the mean squared error for an adaline.
    """

    def __init__(
        self,
        rule: str = "perceptron",
        learning_rate: float = 0.5,
        batch_size: int = 16,
        epochs: int = 100,
        early_stopping: bool = False,
        random_state: int | None = None,
    ):
        self.rule = rule
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.epochs = epochs
        self.early_stopping = early_stopping
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the weights, a batch at a time."""
        X, codes = self._training_set(X, y)
        require_one_of("rule", self.rule, ("perceptron", "adaline"))
        if min(self.learning_rate, self.batch_size, self.epochs) <= 0:
            raise ValueError("learning_rate, batch_size and epochs must be above 0")
        from heatlens.learn.estimators.kernels import unit_epoch

        random = check_random_state(self.random_state)
        inputs = np.ascontiguousarray(np.column_stack([X, np.ones(len(X))]))
        wanted = 2 * np.eye(len(self.classes_))[codes] - 1
        last_fifth = blocks(codes, 5) == 4
        watched = last_fifth if self.early_stopping and last_fifth.any() else np.full(len(X), True)
        learned = np.flatnonzero(watched if watched.all() else ~watched)
        energy, starts = (inputs**2).sum(axis=1), np.arange(0, len(learned), self.batch_size)
        usual_energy = min(self.batch_size, len(learned)) * energy.mean()
        seen, answers = inputs[watched], wanted[watched]
        weights = np.zeros((len(self.classes_), inputs.shape[1]))
        self.weights_, self.loss_curve_ = weights.T.copy(), []
        for epoch in range(self.epochs):
            order = random.permutation(learned)
            steps = self.learning_rate / np.maximum(np.add.reduceat(energy[order], starts), usual_energy)
            unit_epoch(inputs, wanted, order, steps, self.batch_size, weights, self.rule == "adaline")
            self.loss_curve_.append(float((self._errors(seen @ weights.T, answers) ** 2).mean()))
            best = int(np.argmin(self.loss_curve_))
            if best == epoch:
                self.weights_ = weights.T.copy()
            if self.loss_curve_[-1] == 0 or epoch - best >= PATIENCE_EPOCHS:
                break
        self.sharpness_ = best_sharpness(inputs @ self.weights_, codes)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the units' outputs as probabilities."""
        X = checked(self, X)
        return softmax(self.sharpness_ * (X @ self.weights_[:-1] + self.weights_[-1]), axis=1)

    def _errors(self, outputs: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        return wanted - outputs if self.rule == "adaline" else wanted * (outputs * wanted <= 0)


class RBFNetwork(Classifier):
    """Gaussian units at cluster centres, and a linear output.

    Parameters
    ----------
    units : int
        The number of centres, shared equally among the classes.
    width : float
        The units' standard deviation, in mean distances from a centre to the next.
    alpha : float
        The ridge penalty on the output weights.
    """

    def __init__(self, units: int = 60, width: float = 1.5, alpha: float = 1e-3, random_state: int | None = None):
        self.units = units
        self.width = width
        self.alpha = alpha
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Place the centres by k-means within each class, and solve for the output weights."""
        X, codes = self._training_set(X, y)
        if min(self.units, self.width) <= 0:
            raise ValueError("units and width must be above 0")
        centres = []
        for code in range(len(self.classes_)):
            members = X[codes == code]
            members = members[:: len(members) // CENTRE_SAMPLES + 1]
            count = min(math.ceil(self.units / len(self.classes_)), len(np.unique(members, axis=0)))
            centres.append(KMeans(count, n_init=1, random_state=self.random_state).fit(members).cluster_centers_)
        self.centres_ = np.concatenate(centres)
        gaps = np.sort(euclidean_distances(self.centres_), axis=1)[:, :2].max(axis=1)
        self.sigma_ = self.width * (gaps.mean() or 1.0)
        activations = self._activations(X)
        self.output_ = Ridge(self.alpha).fit(activations, np.eye(len(self.classes_))[codes])
        self.sharpness_ = best_sharpness(self._outputs(activations), codes)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the outputs as probabilities."""
        activations = self._activations(checked(self, X))
        return softmax(self.sharpness_ * self._outputs(activations), axis=1)

    def _activations(self, X: np.ndarray) -> np.ndarray:
        return np.exp(euclidean_distances(X, self.centres_, squared=True) / (-2 * self.sigma_**2))

    def _outputs(self, activations: np.ndarray) -> np.ndarray:
        return self.output_.predict(activations).reshape(len(activations), -1)
