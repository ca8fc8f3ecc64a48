"""Scores must not flatter."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.feature_selection import SelectKBest

from heatlens import InputError
from heatlens.learn import UNLABELLED, Recipe, Samples, evaluate, fit
from heatlens.learn.folds import split

TWO = ("sound", "crack")


def overlapping(count, seed):
    random = np.random.default_rng(seed)
    y = random.integers(2, size=count)
    return Samples(random.normal(size=(count, 2)) + y[:, None], y, classes=TWO)


@given(st.lists(st.tuples(st.integers(-1, 2), st.integers(0, 7)), min_size=8, max_size=60), st.integers(2, 6))
def test_no_group_is_on_both_sides(rows, count):
    y, groups = np.array([(0, 8), (1, 9), *rows]).T
    folds = split(Samples(np.zeros((len(y), 1)), y, classes=tuple("abc"), groups=groups), count)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(np.flatnonzero(y != UNLABELLED))
    assert not any(set(groups[fold.train]) & set(groups[fold.test]) for fold in folds)


def test_blocks_keep_the_order_within_each_class_and_their_margin():
    samples = Samples(np.zeros((20, 1)), np.repeat([0, 1], 10), classes=TWO)
    assert split(samples, 5)[1].test.tolist() == [2, 3, 12, 13]
    spaced = replace(samples, positions=np.arange(20.0)[:, None], margin=1.5)
    assert set(range(20)) - set(split(spaced, 5)[1].train) == {1, 2, 3, 4, 11, 12, 13, 14}


@pytest.mark.parametrize(("method", "extractor"), [("auto", None), ("knn", None), ("logistic", SelectKBest(k=10))])
def test_shuffled_labels_score_at_chance(method, extractor):
    random = np.random.default_rng(0)
    x = random.normal(size=(160, 2000 if extractor else 6))  # chosen outside the folds, 10 of 2000 would score 75 %
    samples = Samples(x, random.permutation(160) % 2, classes=TWO, extractor=extractor)
    assert evaluate(samples, Recipe(method), 3).score == pytest.approx(0.5, abs=0.1)


def test_near_copies_in_a_row_do_not_inflate_the_score():
    random = np.random.default_rng(0)
    x = random.normal(size=(100, 4)).repeat(5, axis=0) + random.normal(0, 0.01, (500, 4))
    assert evaluate(Samples(x, (np.arange(100) % 2).repeat(5), classes=TWO), Recipe("knn", {"k": 1})).score < 0.62


def test_scores_are_those_of_scikit_learn():
    found = evaluate(overlapping(200, 0), Recipe("naive-bayes"))
    assert found.score == pytest.approx(metrics.balanced_accuracy_score(found.truth, found.predicted))
    assert found.scores["f1"] == pytest.approx(metrics.f1_score(found.truth, found.predicted, average="macro"))
    found = evaluate(replace(found.samples, classes=()), Recipe("linear"))
    assert found.score == pytest.approx(metrics.r2_score(found.truth, found.predicted))
    assert found.scores["rmse"] == pytest.approx(metrics.root_mean_squared_error(found.truth, found.predicted))


@pytest.mark.parametrize(
    "recipe", [Recipe("naive-bayes", false_alarm_rate=0.05), Recipe("one-class", {"nu": 0.05})], ids=str
)
def test_the_false_alarm_rate_holds_on_new_samples(recipe):
    new = overlapping(10_000, 1)
    assert fit(overlapping(1500, 0), recipe).predict(new.x[new.y == 0]).mean() == pytest.approx(0.05, abs=0.02)


def test_a_costly_miss_moves_the_threshold():
    plain = evaluate(overlapping(600, 0), Recipe("naive-bayes"))
    careful = evaluate(overlapping(600, 0), Recipe("naive-bayes", costs={("Crack", "sound"): 20}))
    assert careful.scores["cost"] < 0.3 * (plain.confusion * [[0, 1], [20, 0]]).sum() / 600


def test_self_training_spreads_a_few_labels_along_two_bands():
    x = np.column_stack([np.tile(np.linspace(0, 10, 60), 2), np.repeat([0, 2], 60)])
    truth, y = np.repeat([0, 1], 60), np.full(120, UNLABELLED)
    y[:3], y[-3:] = 0, 1
    samples, settings = Samples(x, y, classes=TWO), {"scale": "none"}
    alone = fit(samples, Recipe("knn", {"k": 1, **settings}))
    taught = fit(
        samples,
        Recipe(
            "self-training",
            {
                "base": "svm",
                "base.gamma": 1,
                "base.C": 10,
                "criterion": "k_best",
                "k_best": 4,
                "max_iter": 40,
                **settings,
            },
        ),
    )
    assert (taught.predict(x) == truth).mean() > (alone.predict(x) == truth).mean() + 0.2


def test_labels_of_the_wrong_size():
    with pytest.raises(InputError, match="3 labels for 4 samples"):
        Samples(np.zeros((4, 1)), np.zeros(3, int), classes=TWO)
