"""Our own estimators, against scikit-learn's checks and against answers known beforehand."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import make_circles, make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import RandomForestClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC, SVR
from sklearn.utils.estimator_checks import check_estimator

from heatlens.learn import Recipe, Samples, fit
from heatlens.learn import estimators as own

SAME_AS_LIBSVM = {"check_sample_weight_equivalence_on_dense_data": "libsvm's weights are not repeats"}
CORNERS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]] * 3, float)


@pytest.mark.parametrize(
    "estimator",
    [
        own.ID3(),
        own.GaussianBayes(),
        own.TreeAugmentedBayes(),
        own.RBFNetwork(units=9),
        own.LinearUnit(epochs=8),
        own.Fusion([own.GaussianBayes(), own.NeighboursClassifier()]),
        own.FusionRegressor([own.LocallyWeighted(), own.NeighboursRegressor()]),
        own.NeighboursClassifier(),
        own.NeighboursRegressor(),
        own.LocallyWeighted(),
        own.SupportVectorClassifier(),
        own.SupportVectorRegressor(),
        own.SelfOrganisingMap(rows=4, columns=4, epochs=5),
        own.LogScaler(pattern=True),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_scikit_learns_own_checks(estimator):
    check_estimator(estimator, expected_failed_checks=SAME_AS_LIBSVM, on_skip=None)


def learns(method, answers):
    samples = Samples(CORNERS, np.array(answers * 3), classes=("no", "yes"))
    return (fit(samples, Recipe(method)).predict(CORNERS) == samples.y).all()


def test_a_perceptron_learns_and_but_not_xor_which_a_network_learns():
    assert learns("perceptron", [0, 0, 0, 1])
    assert not learns("perceptron", [0, 1, 1, 0])
    assert learns("mlp", [0, 1, 1, 0])


def test_degree_nine_overfits_ten_points_of_a_sine_and_regularising_cures_it():
    x, dense = np.linspace(0, 1, 10)[:, None], np.linspace(0, 1, 200)[:, None]
    draws = np.sin(2 * np.pi * x) + np.random.default_rng(0).normal(0, 0.2, (10, 30))
    samples = Samples(x, draws, targets=tuple(map(str, range(30))))
    free, held = (fit(samples, Recipe("polynomial", {"degree": 9, "alpha": alpha})) for alpha in (0, 0.1))
    free_error, held_error = (np.std(each.predict(dense) - np.sin(2 * np.pi * dense)) for each in (free, held))
    np.testing.assert_allclose(free.predict(x), draws, atol=1e-6)
    assert held_error < 0.2 < 0.35 < free_error  # the noise is 0.2


def test_the_search_alone_finds_the_sine_in_ten_points():
    x, dense = np.linspace(0, 1, 10)[:, None], np.linspace(0, 1, 200)[:, None]
    y = np.sin(2 * np.pi * x) + np.random.default_rng(0).normal(0, 0.2, (10, 1))
    assert np.std(fit(Samples(x, y), Recipe("polynomial")).predict(dense) - np.sin(2 * np.pi * dense)) < 0.2


def test_the_bayes_net_finds_a_chain_of_dependence():
    random = np.random.default_rng(0)
    y, a = random.integers(2, size=(2, 2000))
    b = a ^ y ^ (random.random(2000) < 0.05)
    c = b ^ (random.random(2000) < 0.1)
    x = np.column_stack([a, b, c])
    net = own.TreeAugmentedBayes().fit(x, y)
    assert net.parents_.tolist() == [-1, 0, 1]
    assert net.score(x, y) == pytest.approx(0.95, abs=0.015)


def test_an_rbf_network_parts_two_rings():
    x, y = make_circles(300, noise=0.05, factor=0.5, random_state=0)
    assert own.RBFNetwork(random_state=0).fit(x[:200], y[:200]).score(x[200:], y[200:]) == 1


def test_a_locally_weighted_fit_follows_each_side_of_a_kink():
    x = np.linspace(-1, 1, 101)[:, None]
    model = own.LocallyWeighted(k=9, alpha=0).fit(x, np.abs(x[:, 0]))
    np.testing.assert_allclose(model.predict([[-0.555], [0.333], [1.1]]), [0.555, 0.333, 1.1], atol=1e-6)


def test_learned_weights_set_noise_aside():
    x = np.random.default_rng(0).normal(size=(600, 8))
    y = x[:, 0] * x[:, 1] > 0
    plain, learned = (own.NeighboursClassifier(feature_weights=w).fit(x[:300], y[:300]) for w in (None, "learn"))
    assert set(np.argsort(learned.feature_weights_)[-2:]) == {0, 1}
    assert learned.score(x[300:], y[300:]) > plain.score(x[300:], y[300:]) + 0.1


@pytest.mark.parametrize(("rule", "winner"), [("sum", 2), ("product", 1), ("vote", 0), ("borda", 1), ("chain", 2)])
def test_each_rule_of_fusion(rule, winner):
    opinions = [[0.5, 0.49, 0.01], [0.5, 0.49, 0.01], [0.001, 0.039, 0.96], [0.2, 0.25, 0.55], [0.36, 0.34, 0.3]]
    opinions.append([0.2, 0.41, 0.39])
    fusion = own.Fusion([DummyClassifier()] * 6, rule, "equal").fit(np.eye(3), [0, 1, 2])
    for member, opinion in zip(fusion.estimators_, opinions, strict=True):
        member.class_prior_ = np.array(opinion)
    assert fusion.predict(np.eye(3)[:1]) == [winner]


def test_one_wild_member_does_not_move_a_fused_value():
    members = [DummyRegressor(strategy="constant", constant=value) for value in (1, 2, 1e6)]
    assert own.FusionRegressor(members).fit(np.eye(3), [0, 1, 2]).predict(np.eye(3)[:1]) == [2]


def test_farthest_first_reaches_both_outliers():
    x = np.array([[0.0], [0.1], [0.2], [50], [-50]])
    assert {50, -50} < set(own.farthest_first(x, 3, np.random.RandomState(0)).flat)


def test_a_pattern_outlasts_a_change_of_gain():
    x = np.random.default_rng(0).lognormal(size=(20, 5))
    scaler = own.LogScaler(pattern=True).fit(x)
    np.testing.assert_allclose(scaler.transform(0.3 * x), scaler.transform(x))


@pytest.mark.parametrize("method", ["bayesian-linear", "gaussian-process"])
def test_intervals_cover_nine_in_ten(method):
    random = np.random.default_rng(0)
    x = random.normal(size=(1200, 2))
    y = 100 + 5 * x[:, :1] + random.normal(size=(1200, 1))
    model = fit(Samples(x[:200], y[:200]), Recipe(method))
    assert np.mean(abs(model.predict(x) - y) < model.half_widths(x)) == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize(
    ("ours", "theirs", "count"),
    [
        (own.SupportVectorClassifier(), SVC(), 30_000),
        (own.SupportVectorClassifier("polynomial"), SVC(kernel="poly"), 1000),
        (own.SupportVectorClassifier("linear", C=0.05), SVC(kernel="linear", C=0.05), 1000),
        (own.SupportVectorClassifier(strategy="one-against-all"), OneVsRestClassifier(SVC()), 1000),
        (own.SupportVectorRegressor(epsilon=0.1), SVR(), 1000),
        (own.NeighboursClassifier(), KNeighborsClassifier(), 170_000),
        (own.NeighboursClassifier(distance="chebyshev"), KNeighborsClassifier(metric="chebyshev"), 1000),
        (own.ForestClassifier(10, random_state=0), RandomForestClassifier(10, random_state=0), 30_000),
        (own.GaussianBayes(shrinkage=0), LinearDiscriminantAnalysis(solver="lsqr"), 1000),
    ],
    ids=str,
)
def test_answers_are_those_of_scikit_learn(ours, theirs, count):
    x, y = make_classification(1200 + count, 16, n_informative=6, n_redundant=0, n_classes=4, random_state=0)
    answers = [each.fit(x[:1200], y[:1200]).predict(x[1200:]) for each in (ours, theirs)]
    assert np.isclose(*answers, atol=1e-6).mean() >= 0.9995


def test_the_fast_search_holds_where_single_precision_would_not():
    from heatlens.learn.estimators.neighbours import nearest

    random = np.random.default_rng(0)
    points, queries = random.normal(size=(2, 300, 8)) + 1e4 * random.choice([-1, 1], (2, 300, 1))
    assert (nearest(queries, points, 3)[1] == cdist(queries, points).argsort(axis=1)[:, :3]).all()
