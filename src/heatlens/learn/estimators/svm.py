"""Support vector machines. libsvm fits them; prediction is two matrix products, which is far faster."""

from importlib import import_module
from itertools import combinations
from typing import Any, Self

import numpy as np
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.metrics.pairwise import chi2_kernel, cosine_similarity
from sklearn.svm import SVC, SVR, OneClassSVM
from sklearn.utils.validation import validate_data

from heatlens.learn.estimators.base import Classifier, best_sharpness, checked, require_one_of
from heatlens.learn.folds import blocks
from heatlens.learn.threads import by_blocks

_LIBSVM_NAMES = {"linear": "linear", "polynomial": "poly", "gaussian": "rbf", "sigmoid": "sigmoid"}
KERNELS = (*_LIBSVM_NAMES, "cosine", "chi-squared")
TILE_CELLS = 2**17  # a tile of kernel values fits in a core's cache
SINGLE_FROM_CELLS = 2e7  # smaller jobs keep double precision, which costs them nothing
SINGLE_UP_TO_EXPONENT = 300  # beyond this, single precision loses the kernel's fourth digit
CALIBRATION_SAMPLES = 1500  # enough to fix one number
MAX_PAIRWISE_SAMPLES = 15_000  # the cosine and chi-squared kernels are held whole: 1.8 GB
MAX_STEPS = 2_000_000  # libsvm can otherwise run for hours on unscaled data


class _KernelMachine(BaseEstimator):
    """A weighted sum of kernels at support vectors: `vectors_`, `weights_` (vectors, outputs) and `offsets_`."""

    kernel: str
    gamma: float | str
    degree: int
    coef0: float

    def _prepare(self, X: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
        """Settle the kernel, and return what libsvm is to be given: a matrix and its options."""
        require_one_of("kernel", self.kernel, KERNELS)
        spread = X.mean() if self.kernel == "chi-squared" else X.var()
        self.gamma_ = 1 / (X.shape[1] * (spread or 1.0)) if self.gamma == "scale" else float(self.gamma)
        if self.kernel in _LIBSVM_NAMES:
            options = {"gamma": self.gamma_, "degree": self.degree, "coef0": self.coef0}
            return X, {"kernel": _LIBSVM_NAMES[self.kernel], "max_iter": MAX_STEPS, **options}
        if len(X) > MAX_PAIRWISE_SAMPLES:
            raise ValueError(f"the {self.kernel} kernel takes at most {MAX_PAIRWISE_SAMPLES:,} samples")
        if self.kernel == "chi-squared" and X.min() < 0:
            raise ValueError("the chi-squared kernel needs features of 0 or more; set scale=0-1")
        return self._kernel(X, X), {"kernel": "precomputed", "max_iter": MAX_STEPS}

    def _keep(self, X: np.ndarray, weights: np.ndarray, offsets: np.ndarray) -> None:
        """Keep the samples that have weight. A linear machine needs none of them."""
        self.offsets_ = offsets
        if self.kernel == "linear":
            self.vectors_, self.weights_ = weights.T @ X, np.eye(len(offsets))
        else:
            support = weights.any(axis=1)
            self.vectors_, self.weights_ = X[support], weights[support]

    def _kernel(self, X: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        if self.kernel == "cosine":
            return cosine_similarity(X, vectors)
        if self.kernel == "chi-squared":
            return chi2_kernel(X.clip(0), vectors.clip(0), gamma=self.gamma_)
        products = X @ vectors.T
        if self.kernel == "linear":
            return products
        products = self.gamma_ * products + self.coef0
        return np.tanh(products) if self.kernel == "sigmoid" else products**self.degree

    def _outputs(self, X: Any) -> np.ndarray:
        X = checked(self, X, dtype=[np.float64, np.float32])
        if not len(self.vectors_):
            return np.tile(self.offsets_, (len(X), 1))
        if self.kernel == "gaussian":
            return self._gaussian_sums(X) + self.offsets_
        rows = max(64, 8 * TILE_CELLS // len(self.vectors_))
        sums = by_blocks(lambda block: self._kernel(block.astype(float), self.vectors_) @ self.weights_, X, rows)
        return sums + self.offsets_

    def _gaussian_sums(self, X: np.ndarray) -> np.ndarray:
        """With two more columns, one matrix product gives the whole exponent, -|x|² + 2 x·v - |v|²."""
        centre, scale = self.vectors_.mean(axis=0), np.sqrt(self.gamma_)
        vectors = (self.vectors_ - centre) * scale
        lengths = (vectors**2).sum(axis=1)
        single = len(X) * len(vectors) >= SINGLE_FROM_CELLS and np.median(lengths) < SINGLE_UP_TO_EXPONENT
        dtype = np.float32 if single else np.float64
        lifted = np.vstack([2 * vectors.T, -lengths, -np.ones(len(vectors))]).astype(dtype)
        weights, rows = self.weights_.astype(dtype), max(32, TILE_CELLS // len(vectors))
        exp: Any = import_module("cv2").exp if single else np.exp  # OpenCV's is less exact, and much faster

        def sums(block: np.ndarray) -> np.ndarray:
            block = (block - centre) * scale
            block = np.column_stack([block, np.ones(len(block)), (block**2).sum(axis=1)]).astype(dtype)
            tiles = (block[start : start + rows] @ lifted for start in range(0, len(block), rows))
            # Values below exp(-60) add nothing, and would be subnormal numbers, which are very slow.
            return np.concatenate([exp(tile.clip(-60, 0, out=tile), tile) @ weights for tile in tiles])

        return by_blocks(sums, X, 64 * rows).astype(float)


class SupportVectorClassifier(Classifier, _KernelMachine):
    """A soft-margin support vector machine.

    Parameters
    ----------
    kernel : {"gaussian", "linear", "polynomial", "sigmoid", "cosine", "chi-squared"}
        The measure of likeness; `gamma`, `degree` and `coef0` shape it as in scikit-learn's `SVC`.
    C : float
        The price of a sample inside the margin.
    strategy : {"one-against-one", "one-against-all"}
        How more than two classes are told apart.
    class_weight : "balanced", optional
        Let each class count alike, however few its samples.
    """

    def __init__(
        self,
        kernel: str = "gaussian",
        C: float = 1.0,
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        strategy: str = "one-against-one",
        class_weight: str | None = None,
    ):
        self.kernel = kernel
        self.C = C
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.strategy = strategy
        self.class_weight = class_weight

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the machines, and set how sure their outputs are from a held-out half. Weights are relative."""
        X, codes = self._training_set(X, y)
        require_one_of("strategy", self.strategy, ("one-against-one", "one-against-all"))
        if sample_weight is not None:
            sample_weight = np.asarray(sample_weight, float)
            if not sample_weight.any():
                raise ValueError("the sample weights are all zero")
            sample_weight = np.maximum(sample_weight / sample_weight.mean(), 1e-9)
        self._solve(X, codes, sample_weight)
        self.sharpness_ = self._held_out_sharpness(X, codes)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probability of each class. The machines' own choice is always the most probable."""
        outputs = self._outputs(X)
        if self.strategy == "one-against-all":
            return softmax(self.sharpness_ * outputs, axis=1)
        first, second = self._pairs()
        is_first, is_second = np.eye(len(self.classes_))[[first, second]]
        winner = ((outputs > 0) @ is_first + (outputs <= 0) @ is_second).argmax(axis=1)
        odds = np.exp((self.sharpness_ * outputs).clip(-30, 30))
        shares = 1 / (1 + (1 / odds) @ is_first + odds @ is_second)  # Price and others' coupling of the pairs
        rows, top = np.arange(len(shares)), shares.argmax(axis=1)
        shares[rows, winner] = shares[rows, top] * (1 + 1e-6)
        return shares / shares.sum(axis=1, keepdims=True)

    def _pairs(self) -> np.ndarray:
        return np.array(list(combinations(range(len(self.classes_)), 2))).T

    def _solve(self, X: np.ndarray, codes: np.ndarray, sample_weight: np.ndarray | None) -> None:
        matrix, options = self._prepare(X)
        machine = SVC(C=self.C, class_weight=self.class_weight, random_state=0, **options)
        if self.strategy == "one-against-all":
            weights, offsets = np.zeros((len(X), len(self.classes_))), np.zeros(len(self.classes_))
            for code in range(len(self.classes_)):
                machine.fit(matrix, codes == code, sample_weight)
                weights[machine.support_, code], offsets[code] = machine.dual_coef_[0], machine.intercept_[0]
            return self._keep(X, weights, offsets)
        machine.fit(matrix, codes, sample_weight)
        weights = np.zeros((len(X), len(machine.intercept_)))
        for pair, (first, second) in enumerate(self._pairs().T):
            for own, row in ((first, second - 1), (second, first)):  # libsvm's layout of the coefficients
                members = codes[machine.support_] == own
                weights[machine.support_[members], pair] = machine.dual_coef_[row, members]
        sign = -1 if len(self.classes_) == 2 else 1  # scikit-learn turns a single machine round
        return self._keep(X, sign * weights, sign * machine.intercept_)

    def _held_out_sharpness(self, X: np.ndarray, codes: np.ndarray) -> float:
        used = np.arange(len(X)) % (len(X) // CALIBRATION_SAMPLES + 1) == 0
        used |= np.bincount(codes)[codes] < 20
        X, codes = X[used], codes[used]
        held = blocks(codes, 2) == 1
        if not held.any() or len(np.unique(codes)) < len(self.classes_):
            return 2.0  # a sample on the margin is then 88 % sure
        half = clone(self)
        half.classes_ = self.classes_
        half._solve(X[~held], codes[~held], None)
        outputs, codes = half._outputs(X[held]), codes[held]
        if self.strategy == "one-against-all":
            return best_sharpness(outputs, codes)
        first, second = self._pairs()
        margins = np.concatenate([outputs[codes[:, None] == first], -outputs[codes[:, None] == second]])
        return best_sharpness(np.column_stack([margins, np.zeros(len(margins))]), np.zeros(len(margins), int))


class SupportVectorRegressor(RegressorMixin, _KernelMachine):
    """Support vector regression, with the kernels of `SupportVectorClassifier`. Errors below `epsilon` are free."""

    def __init__(
        self,
        kernel: str = "gaussian",
        C: float = 1.0,
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        epsilon: float = 0.05,
    ):
        self.kernel = kernel
        self.C = C
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.epsilon = epsilon

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the machine."""
        X, y = validate_data(self, X, y, dtype=float, y_numeric=True)
        matrix, options = self._prepare(X)
        machine = SVR(C=self.C, epsilon=self.epsilon, **options).fit(matrix, y)
        self._keep(X[machine.support_], machine.dual_coef_.T, machine.intercept_)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return the machine's output."""
        return self._outputs(X)[:, 0]


class OneClass(_KernelMachine):
    """Learn where sound samples lie, and call the rest anomalies: class 0 is sound, and class 1 is not.

    Parameters
    ----------
    nu : float
        The share of new sound samples that may be flagged. The border is set on held-out blocks to keep to it.
    gamma : float or "scale"
        How tightly the border follows the samples.
    """

    kernel, degree, coef0 = "gaussian", 3, 0.0

    def __init__(self, nu: float = 0.05, gamma: float | str = "scale"):
        self.nu = nu
        self.gamma = gamma

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit to samples that are all sound."""
        X = validate_data(self, X, dtype=float, ensure_min_samples=2)
        self.classes_ = np.arange(2)
        parts = blocks(np.zeros(len(X)), 4)
        held_out = [clone(self)._solve(X[parts != part])._outputs(X[parts == part]) for part in np.unique(parts)]
        self.border_ = max(float(np.quantile(np.concatenate(held_out), self.nu)), 1e-12)
        return self._solve(X)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return scores for sound and for anomaly that sum to one, and are equal on the border."""
        anomaly = expit(4 * (1 - self._outputs(X) / self.border_))
        return np.hstack([1 - anomaly, anomaly])

    def predict(self, X: Any) -> np.ndarray:
        """Return 0 for a sound sample and 1 for an anomaly."""
        return self.predict_proba(X).argmax(axis=1)

    def _solve(self, X: np.ndarray) -> Self:
        matrix, options = self._prepare(X)
        # With a smaller share, the solver flattens the output so far that it dips below the border in the middle.
        machine = OneClassSVM(nu=max(self.nu, 0.3), **options).fit(matrix)
        self._keep(X[machine.support_], machine.dual_coef_.T / machine.dual_coef_.sum(), np.zeros(1))
        return self
