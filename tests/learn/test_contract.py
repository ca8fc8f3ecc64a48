"""One contract for every entry of the catalogue."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from heatlens import InputError
from heatlens.learn import (
    CLUSTERERS,
    METHODS,
    Feature,
    ModelFile,
    Recipe,
    Samples,
    find_clusters,
    fit,
    read_model,
    write_model,
)
from heatlens.learn.pipelines import REDUCERS, SCALINGS

FEATURES = (Feature("a"), Feature("b"), Feature("c"), Feature("shift", ("day", "night")))
SMALL = {"forest": {"trees": 10}, "boosted-trees": {"trees": 25}, "bagging": {"count": 5}, "adaboost": {"count": 8}}
CORE = {name: method for name, method in METHODS.items() if not method.extra}  # tests/deep has the networks
ENTRIES = [(name, task, SMALL.get(name, {})) for name, method in CORE.items() for task in method.tasks]
OPTIONS = [
    *(("knn", {"distance": name}) for name in ("standardised", "mahalanobis", "manhattan", "minkowski", "chebyshev")),
    *(("svm", {"kernel": name, "C": 1}) for name in ("linear", "polynomial", "sigmoid", "cosine")),
    *(("id3", {"choose": name}) for name in ("random", "most")),
    *(("fusion", {"rule": rule, "methods": ["knn", "svm", "id3"]}) for rule in ("product", "vote", "borda", "chain")),
    *(
        ("knn", {"k": 3, "reduce": name, "components": 8 if name == "rbm" else 3})
        for name in REDUCERS
        if "stacked" not in name
    ),
    *(("knn", {"k": 3, "scale": name}) for name in SCALINGS),
    ("knn", {"feature_weights": [1, 1, 0, 0, 0]}),
    ("svm", {"kernel": "chi-squared", "scale": "0-1", "strategy": "one-against-all"}),
    ("tree", {"criterion": "entropy", "prune": 0.01}),
    ("gaussian-bayes", {"covariance": "per-class", "shrinkage": 0.1}),
    ("bagging", {"base": "knn", "base.k": 3, "count": 5}),
    ("adaboost", {"base": "svm", "count": 3}),
    ("mlp", {"layers": [8, 8], "activation": "tanh", "batch_size": 16, "solver": "sgd", "epochs": 40}),
    ("adaline", {"early_stopping": True, "learning_rate": 0.2}),
    ("svm", {"C": [1, 3, 10], "gamma": [0.03, 0.1], "search": "random", "tries": 2}),
]


def made(task, seed, count=120):
    random = np.random.default_rng(seed)
    codes = np.arange(count) % 3
    x = np.column_stack([random.normal(size=(count, 3)) + 7 * np.eye(3)[codes], random.integers(2, size=count)])
    y = codes if task == "classify" else np.column_stack([2 * x[:, 0] - x[:, 1], 1000 + 50 * x[:, 2]])
    x[0, 0] = x[1, 3] = np.nan
    if task == "classify":
        return Samples(x, y, FEATURES, ("sound", "hole", "mark"))
    return Samples(x, y, FEATURES, targets=("depth", "width"))


@pytest.mark.parametrize(("name", "task", "settings"), ENTRIES + [(n, "classify", s) for n, s in OPTIONS], ids=str)
def test_every_method_learns_repeats_and_survives_a_file(name, task, settings, tmp_path):
    recipe, unseen = Recipe(name, settings, seed=3), made(task, 1)
    predictor = fit(made(task, 0), recipe)
    outputs = predictor.outputs(unseen.x)
    if task == "classify":
        truth = recipe.posed(unseen).y
        assert (predictor.predict(unseen.x) == truth).mean() > (0.6 if settings.get("reduce") == "rbm" else 0.85)
        assert outputs.min() >= 0
        np.testing.assert_allclose(outputs.sum(axis=1), 1)
    else:
        assert (((outputs - unseen.y) ** 2).mean(axis=0) < 0.2 * unseen.y.var(axis=0)).all()

    np.testing.assert_allclose(fit(made(task, 0), recipe).outputs(unseen.x), outputs, atol=1e-9)
    write_model(tmp_path / "m.model", ModelFile("test", {"only": predictor}, {}))
    np.testing.assert_allclose(
        read_model(tmp_path / "m.model").predictors["only"].outputs(unseen.x), outputs, atol=1e-9
    )


@pytest.mark.parametrize(("name", "task"), [entry[:2] for entry in ENTRIES])
def test_every_method_refuses_a_setting_it_lacks(name, task):
    with pytest.raises(InputError, match="colour"):
        fit(made(task, 0), Recipe(name, {"colour": "red"}))


@pytest.mark.parametrize(
    ("name", "settings"), [*((name, {}) for name in CLUSTERERS), ("kmeans", {"seeds": "farthest-first"})], ids=str
)
def test_every_clusterer_finds_three_blobs(name, settings):
    samples = made("classify", 0, 240)
    found = find_clusters(samples.x[2:, :3], name, {"k": [2, 3, 5], **settings})
    assert adjusted_rand_score(samples.y[2:], found.labels) > 0.95
    assert (found.linkage is not None) == (name == "agglomerative")
