"""The catalogue: each method is a name, an estimator, its scaling and a search space."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from sklearn import ensemble, linear_model, neural_network, tree
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.semi_supervised import SelfTrainingClassifier

from heatlens.errors import InputError, unknown
from heatlens.learn import deep
from heatlens.learn import estimators as own
from heatlens.learn.deep.base import EXTRA, require_extra
from heatlens.learn.samples import Task
from heatlens.learn.settings import listed_name

Settings = Mapping[str, Any]
Space = dict[str, Sequence[Any]]
AUTO = "auto"
QUADRATIC_TERMS, HIGHER_TERMS = 2000, 500  # the most that a polynomial's search tries; its samples cannot fix more
MANY_SAMPLES = 30_000
EPOCHS_ON_MANY = 50  # each is then hundreds of steps, and further ones gain little
PRUNE_FROM_SAMPLES = 50  # with fewer, held-out samples are too few to choose how far a tree should grow


@dataclass(frozen=True)
class Method:
    """One entry of the catalogue.

    Attributes
    ----------
    classify, regress
        Make the estimator for that task, if the method has one.
    scale
        The scaling that it gets unless another is set.
    space
        The values to search, given the number of samples and of features. A setting that the user gives is fixed.
        The simplest model comes first, and wins a tie.
    aliases
        Plain names for the estimator's parameters.
    members
        For a method that is built on others, the setting that names them, and its default.
    keeps_codes
        Whether the estimator takes categorical columns as they are.
    sampled_to, most_samples
        It learns from no more samples than the first, which take it some seconds, unless the setting ``samples``
        asks for more; and never from more than the second.
    learns_from
        Which samples it is given: the labelled ones, the sound ones, or all.
    extra
        The extra of Heatlens that it needs, if any.
    only_for
        The one kind of data that it takes, if it cannot take every kind.
    """

    name: str
    summary: str
    classify: Callable[[], Any] | None = None
    regress: Callable[[], Any] | None = None
    scale: str = "standard"
    space: Callable[[int, int], Space] = lambda samples, features: {}
    aliases: Mapping[str, str] = field(default_factory=dict)
    members: tuple[str, tuple[str, ...]] | None = None
    keeps_codes: bool = False
    gives_intervals: bool = False
    sampled_to: float = math.inf
    most_samples: float = math.inf
    learns_from: Literal["labelled", "sound", "all"] = "labelled"
    extra: str | None = None
    only_for: Literal["images", "recordings"] | None = None

    @property
    def tasks(self) -> tuple[Task, ...]:
        """What the method can do."""
        both: tuple[Task, ...] = ("classify", "regress")
        return both if self.name == AUTO else tuple(task for task in both if getattr(self, task))

    def require_usable(self, data: str) -> None:
        """Refuse a kind of data that the method cannot take, or an installation that lacks its extra."""
        if self.only_for not in (None, data):
            raise InputError(f"{self.name} learns from {self.only_for} only; 'heatlens methods' shows the others")
        if self.extra:
            require_extra(self.name)


def _neighbour_counts(samples: int, features: int) -> Space:
    return {"k": [k for k in (45, 25, 15, 9, 5, 3) if k < math.sqrt(samples)] + [1]}


def _degrees(samples: int, features: int) -> Space:
    most = {2: QUADRATIC_TERMS} | dict.fromkeys((3, 4, 6, 9), HIGHER_TERMS)
    degrees = [degree for degree in most if math.comb(features + degree, degree) <= most[degree]]
    return {"degree": [1, *degrees], "alpha": [10.0, 0.3, 0.01, 1e-4]}


def _if_enough(space: Space) -> Callable[[int, int], Space]:
    return lambda samples, features: space if samples >= PRUNE_FROM_SAMPLES else {}


_NETWORK: dict[str, Any] = {"hidden_layer_sizes": (64,), "learning_rate_init": 0.01, "max_iter": 300}
_EPOCHS = {"learning_rate": "learning_rate_init", "epochs": "max_iter"}
_DEEP: dict[str, Any] = {"scale": "none", "extra": EXTRA}  # each network scales its own input
_LEAVES = {"depth": "max_depth", "min_leaf": "min_samples_leaf"}

_ENTRIES = (
    Method(AUTO, "Compares sensible methods within a budget, and keeps the best or a fusion"),
    Method(
        "knn",
        "The k nearest samples decide",
        own.NeighboursClassifier,
        own.NeighboursRegressor,
        space=_neighbour_counts,
        aliases={"n_neighbors": "k", "metric": "distance"},
        sampled_to=50_000,
    ),
    Method(
        "svm",
        "Support vector machine with a soft margin",
        own.SupportVectorClassifier,
        own.SupportVectorRegressor,
        space=lambda samples, features: {"C": [1.0, 10.0, 100.0]},
        sampled_to=15_000,
        most_samples=100_000,
    ),
    Method(
        "tree",
        "Binary decision tree, printed as rules",
        tree.DecisionTreeClassifier,
        tree.DecisionTreeRegressor,
        scale="none",
        space=_if_enough({"min_leaf": [20, 8, 3, 1]}),
        aliases={**_LEAVES, "prune": "ccp_alpha"},
        sampled_to=200_000,
    ),
    Method(
        "id3",
        "Tree with a branch for each category, printed as rules",
        own.ID3,
        scale="none",
        space=_if_enough({"significance": [0.001, 0.05, 1.0]}),
        aliases={"depth": "max_depth"},
        keeps_codes=True,
        sampled_to=200_000,
    ),
    Method(
        "forest",
        "Random forest, with its out-of-bag error",
        lambda: own.ForestClassifier(oob_score=True),
        lambda: own.ForestRegressor(oob_score=True, max_features=0.33),
        scale="none",
        aliases={**_LEAVES, "trees": "n_estimators"},
        sampled_to=50_000,
    ),
    Method(
        "bagging",
        "Any method, fitted to many resamplings",
        lambda: ensemble.BaggingClassifier(n_estimators=25, oob_score=True),
        aliases={"count": "n_estimators"},
        members=("base", ("tree",)),
        sampled_to=30_000,
    ),
    Method(
        "adaboost",
        "AdaBoost over any method that takes sample weights",
        ensemble.AdaBoostClassifier,
        aliases={"count": "n_estimators"},
        members=("base", ("tree",)),
        sampled_to=50_000,
    ),
    Method(
        "boosted-trees",
        "Gradient-boosted trees",
        lambda: own.BoostedClassifier(min_samples_leaf=5, max_leaf_nodes=15, max_bins=63),
        lambda: own.BoostedRegressor(min_samples_leaf=5, max_leaf_nodes=15),
        scale="none",
        aliases={**_LEAVES, "trees": "max_iter"},
    ),
    Method("perceptron", "A linear unit that learns from its mistakes", own.LinearUnit, sampled_to=200_000),
    Method(
        "adaline",
        "A linear unit that learns from its squared error",
        lambda: own.LinearUnit("adaline"),
        sampled_to=200_000,
    ),
    Method(
        "logistic",
        "Logistic regression",
        lambda: linear_model.LogisticRegression(max_iter=300),
        space=lambda samples, features: {"C": [1.0, 0.1, 10.0]},
    ),
    Method(
        "logistic-sgd",
        "Logistic regression learned a batch at a time, with its loss by epoch",
        lambda: neural_network.MLPClassifier(**{**_NETWORK, "hidden_layer_sizes": ()}),
        aliases=_EPOCHS,
        sampled_to=200_000,
    ),
    Method(
        "mlp",
        "Multilayer perceptron",
        lambda: neural_network.MLPClassifier(**_NETWORK),
        lambda: neural_network.MLPRegressor(**_NETWORK),
        space=lambda samples, features: {"epochs": [EPOCHS_ON_MANY]} if samples > MANY_SAMPLES else {},
        aliases={**_EPOCHS, "layers": "hidden_layer_sizes"},
        sampled_to=100_000,
    ),
    Method(
        "rbf-network",
        "Gaussian units at cluster centres, with a linear output",
        own.RBFNetwork,
        space=lambda samples, features: {"width": [3.0, 1.0]},
        sampled_to=200_000,
    ),
    Method("naive-bayes", "The most probable class, with independent Gaussian features", GaussianNB),
    Method("gaussian-bayes", "The most probable class, with shared or per-class covariance", own.GaussianBayes),
    Method(
        "bayes-net",
        "Tree-augmented naive Bayes",
        own.TreeAugmentedBayes,
        scale="none",
        keeps_codes=True,
        sampled_to=200_000,
    ),
    Method(
        "fusion",
        "Any methods, joined by sum, product, vote or Borda count, or in a chain",
        own.Fusion,
        own.FusionRegressor,
        scale="none",
        members=("methods", ("gaussian-bayes", "svm", "forest")),
    ),
    Method(
        "self-training",
        "Learns from a few labels and many unlabelled samples",
        SelfTrainingClassifier,
        members=("base", ("logistic",)),
        learns_from="all",
    ),
    Method(
        "one-class",
        "Learns from sound samples only, and flags the rest",
        own.OneClass,
        sampled_to=10_000,
        most_samples=50_000,
        learns_from="sound",
    ),
    Method("linear", "Least squares", regress=lambda: linear_model.Ridge(1e-6)),
    Method(
        "polynomial",
        "Ridge-regularised polynomial",
        regress=lambda: Pipeline([("terms", PolynomialFeatures(include_bias=False)), ("ridge", linear_model.Ridge())]),
        space=_degrees,
        aliases={"degree": "terms__degree", "alpha": "ridge__alpha"},
        sampled_to=50_000,
    ),
    Method("bayesian-linear", "Linear, with intervals", regress=linear_model.BayesianRidge, gives_intervals=True),
    Method(
        "gaussian-process",
        "Smooth curve, with intervals",
        regress=own.GaussianProcess,
        gives_intervals=True,
        sampled_to=4000,
        most_samples=6000,
    ),
    Method(
        "locally-weighted",
        "A straight fit to the neighbours of each sample",
        regress=own.LocallyWeighted,
        space=lambda samples, features: {"k": [60, 20, 7], "alpha": [0.1, 1e-3]},
        sampled_to=50_000,
    ),
    Method(
        "cnn",
        "Convolutional network on decays, curves or images",
        deep.ConvolutionalClassifier,
        deep.ConvolutionalRegressor,
        **_DEEP,
    ),
    Method("rnn", "Recurrent network on decays or curves", deep.RecurrentClassifier, deep.RecurrentRegressor, **_DEEP),
    Method("unet", "U-Net on whole plates, real or simulated", deep.Segmenter, only_for="recordings", **_DEEP),
    Method(
        "autoencoder",
        "Learns to give back sound samples, and flags the rest",
        deep.DeepAutoencoder,
        learns_from="sound",
        **_DEEP,
    ),
    Method(
        "stacked-autoencoder",
        "Pre-trains layer by layer, on unlabelled samples too",
        deep.StackedAutoencoder,
        learns_from="all",
        **_DEEP,
    ),
    Method(
        "pretrained",
        "Logistic regression on a Hugging Face backbone's features",
        lambda: linear_model.LogisticRegression(max_iter=300, class_weight="balanced"),
        extra=EXTRA,
        only_for="images",
    ),
)
METHODS = {method.name: method for method in _ENTRIES}
REDUCTIONS_SAMPLED_TO = {"ica": 100_000, "isomap": 100_000, "rbm": 30_000, "autoencoder": 30_000}


def method_named(name: str) -> Method:
    """Return an entry of the catalogue."""
    if (key := listed_name(name)) not in METHODS:
        raise unknown("method", key, METHODS)
    return METHODS[key]
