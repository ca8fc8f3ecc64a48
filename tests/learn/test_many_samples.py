"""What changes when there are more samples than a method needs or can take."""

import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.gaussian_process.kernels import Matern
from sklearn.metrics import silhouette_score
from sklearn.tree import DecisionTreeClassifier

import heatlens
from heatlens import InputError
from heatlens.learn import Recipe, Samples, evaluate, find_clusters, fit, search
from heatlens.learn import estimators as own
from heatlens.learn.threads import quietly

TWO = ("sound", "crack")


def parts(count, cracked=0.5, seed=0):
    random = np.random.default_rng(seed)
    y = (random.random(count) < cracked).astype(int)
    return Samples(random.normal(size=(count, 2)) + 2 * y[:, None], y, classes=TWO)


@given(st.lists(st.integers(1, 400), min_size=2, max_size=5), st.integers(40, 300))
def test_thinning_keeps_every_class_and_the_order_within_the_limit(sizes, most):
    y = np.random.default_rng(0).permutation(np.repeat(range(len(sizes)), sizes))
    few = Samples(np.arange(len(y))[:, None], y, classes=tuple("abcde")).thinned(most, 0)
    assert min(most, len(y)) - len(sizes) <= len(few) <= most
    assert set(few.y) == set(y)
    assert (np.diff(few.x[:, 0]) > 0).all()


def test_a_slow_method_learns_from_a_sample_and_says_so():
    samples = parts(60_000)
    table = {"a": samples.x[:, 0], "b": samples.x[:, 1], "state": np.array(TWO)[samples.y]}
    model = heatlens.train(table, "state", "knn", settings={"k": 3}, folds=2)
    assert 49_990 < len(model.predictor.pipeline[-1].points_) <= 50_000
    assert "knn learned from 50,000 of the 60,000 samples" in str(model)
    assert len(fit(samples, Recipe("knn", {"k": 3, "samples": "all"})).pipeline[-1].points_) == 60_000


def test_the_slowest_part_sets_the_limit():
    assert Recipe("fusion").sampled_to == Recipe("bagging", {"base": "svm"}).sampled_to == Recipe("svm").sampled_to
    assert Recipe("logistic", {"reduce": "rbm"}).sampled_to < Recipe("logistic").sampled_to


@pytest.mark.parametrize(("asked", "message"), [("all", "at most 100,000"), (2, "whole number"), ("many", "'all'")])
def test_too_many_or_too_few_are_refused_at_once(asked, message):
    with pytest.raises(InputError, match=message):
        fit(parts(120_000), Recipe("svm", {"samples": asked}))


def test_auto_passes_the_limit_on():
    assert fit(parts(400), Recipe("auto", {"samples": 100})).recipe.sampled_to == 100


@pytest.mark.parametrize(("cracked", "network"), [(0.5, True), (0.05, False)])
def test_on_many_samples_auto_tries_a_network_unless_a_class_is_rare(monkeypatch, cracked, network):
    monkeypatch.setattr(search, "MANY_SAMPLES", 200)
    tried = {trial.recipe.method for trial in search.choose(parts(300, cracked), Recipe())[1]}
    assert tried & {"boosted-trees", "mlp", "svm", "forest"} == {"boosted-trees", *["mlp"] * network}


def test_only_a_share_is_scored_unless_a_class_is_rare():
    common, rare = (evaluate(parts(250_000, share), Recipe("naive-bayes"), 2) for share in (0.3, 0.002))
    assert len(common.rows) == pytest.approx(100_000, abs=2)
    assert common.truth.mean() == pytest.approx(0.3, abs=0.01)
    assert "samples scored" in common.held_out
    assert len(rare.rows) == 250_000


def test_the_false_alarm_rate_holds_where_faults_are_rare():
    predictor, new = fit(parts(100_000, 0.002), Recipe("naive-bayes", false_alarm_rate=0.05)), parts(50_000, 0, 1)
    assert predictor.predict(new.x).mean() == pytest.approx(0.05, abs=0.005)


def test_a_forest_of_values_answers_as_scikit_learns_does():
    x = np.random.default_rng(0).normal(size=(21_000, 4))
    ours, theirs = (kind(5, random_state=0) for kind in (own.ForestRegressor, RandomForestRegressor))
    np.testing.assert_allclose(*(each.fit(x[:300], x[:300, 0] ** 2).predict(x) for each in (ours, theirs)))


@pytest.mark.parametrize(
    ("kinds", "answer"),
    [
        ((own.BoostedClassifier, HistGradientBoostingClassifier), "decision_function"),
        ((own.BoostedRegressor, HistGradientBoostingRegressor), "predict"),
    ],
)
@pytest.mark.parametrize("levels", [2, 3])
def test_boosted_trees_answer_as_scikit_learns_do(kinds, answer, levels):
    x = np.random.default_rng(0).integers(-8, 9, (21_000, 4)) / 2
    learned = 2 * np.round(x[:300] / 2)  # so that other rows lie on the very thresholds
    y = np.digitize(learned[:, 0] * learned[:, 1], [0, 5][: levels - 1])
    ours, theirs = (getattr(kind(max_iter=5, min_samples_leaf=5).fit(learned, y), answer) for kind in kinds)
    np.testing.assert_array_equal(ours(x), theirs(x))
    x[::7, 0] = np.nan
    np.testing.assert_array_equal(ours(x), theirs(x))


def test_warnings_stay_held_back_when_a_library_clears_the_filters():
    with warnings.catch_warnings(record=True) as shown, quietly():
        warnings.resetwarnings()
        warnings.warn("of convergence", UserWarning, stacklevel=1)
        warnings.warn("of a change", FutureWarning, stacklevel=1)
    assert [each.category for each in shown] == [FutureWarning]


def test_id3_cuts_numbers_where_scikit_learns_tree_does():
    samples = parts(2000)
    ours, theirs = own.ID3(max_depth=3), DecisionTreeClassifier(criterion="entropy", max_depth=3)
    np.testing.assert_allclose(*(each.fit(samples.x, samples.y).predict_proba(samples.x) for each in (ours, theirs)))


@pytest.mark.parametrize("smoothness", [1.5, 2.5])
def test_the_gaussian_process_has_the_matern_kernel(smoothness):
    x = np.random.default_rng(0).normal(size=(40, 3))
    model = own.GaussianProcess(smoothness, 0).fit(x[:30], np.sin(x[:30, 0]))
    expected = model.amplitude_ * Matern(model.length_, nu=smoothness)(x[30:], x[:30]) @ model.weights_
    np.testing.assert_allclose(model.predict(x[30:]), expected, atol=1e-6)


def test_the_silhouette_is_scikit_learns():
    x = np.vstack([parts(200).x, [[40, 40]]])  # the last is a cluster of its own
    found = find_clusters(x, "kmeans", {"k": 3, "scale": "none"})
    assert found.silhouette == pytest.approx(silhouette_score(x, found.labels))
