"""Time every method of the catalogue beside scikit-learn's nearest estimator, on generated rows.

    python benchmarks/methods.py [--million] [NAME...]

With --million, each method is instead given a million rows, to show what it then learns from and how long it takes.
That includes the networks, where PyTorch is installed; a method that also classifies then regresses only if named.
"""

import argparse
import warnings

import numpy as np
from measuring import header, row, timed
from sklearn import cluster, ensemble, linear_model, mixture, neighbors, svm, tree
from sklearn.datasets import make_classification, make_friedman1
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics import accuracy_score, r2_score, silhouette_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.semi_supervised import SelfTrainingClassifier

from heatlens.learn import CLUSTERERS, METHODS, Recipe, Samples, find_clusters, fit
from heatlens.learn.deep.base import has_extra
from heatlens.learn.pipelines import REDUCERS

FEATURES, LEARNED, PREDICTED, MILLION = 20, 5000, 50_000, 1_000_000
CLASSES = ("sound", "surface", "subsurface")
PART = 10  # scikit-learn's slow predictors are timed on one row in so many
SLOW = ("svm", "one-class", "fusion", "gaussian-process")
FEW = 1000  # rows that a Gaussian process learns from; scikit-learn's takes minutes on more
NETWORK = {"learning_rate_init": 0.01, "max_iter": 300, "random_state": 0}
BOOSTING = {"min_samples_leaf": 5, "max_leaf_nodes": 15}
FIXED = {"knn": {"k": 5}, "polynomial": {"degree": 2}}
THEIRS = {
    "classify": {
        "knn": neighbors.KNeighborsClassifier(n_jobs=-1),
        "svm": svm.SVC(),
        "tree": tree.DecisionTreeClassifier(),
        "id3": tree.DecisionTreeClassifier(criterion="entropy"),
        "forest": ensemble.RandomForestClassifier(oob_score=True, n_jobs=-1),
        "bagging": ensemble.BaggingClassifier(n_estimators=25, oob_score=True, n_jobs=-1),
        "adaboost": ensemble.AdaBoostClassifier(tree.DecisionTreeClassifier(max_depth=2)),
        "boosted-trees": ensemble.HistGradientBoostingClassifier(max_bins=63, **BOOSTING),
        "perceptron": linear_model.Perceptron(n_iter_no_change=15),
        "adaline": linear_model.SGDClassifier("squared_error", learning_rate="adaptive", eta0=0.01),
        "logistic": linear_model.LogisticRegression(max_iter=300),
        "logistic-sgd": MLPClassifier((), **NETWORK),
        "mlp": MLPClassifier((64,), **NETWORK),
        "rbf-network": make_pipeline(Nystroem(n_components=60), linear_model.RidgeClassifier()),
        "naive-bayes": GaussianNB(),
        "gaussian-bayes": LinearDiscriminantAnalysis("lsqr", "auto"),
        "fusion": ensemble.VotingClassifier(
            [("a", LinearDiscriminantAnalysis()), ("b", svm.SVC()), ("c", ensemble.RandomForestClassifier(n_jobs=-1))]
        ),
        "self-training": SelfTrainingClassifier(linear_model.LogisticRegression(max_iter=300)),
        "one-class": svm.OneClassSVM(nu=0.3),
    },
    "regress": {
        "knn": neighbors.KNeighborsRegressor(n_jobs=-1),
        "svm": svm.SVR(epsilon=0.05),
        "tree": tree.DecisionTreeRegressor(),
        "forest": ensemble.RandomForestRegressor(oob_score=True, max_features=0.33, n_jobs=-1),
        "boosted-trees": ensemble.HistGradientBoostingRegressor(**BOOSTING),
        "mlp": MLPRegressor(hidden_layer_sizes=(64,), **NETWORK),
        "fusion": ensemble.VotingRegressor(
            [
                ("a", linear_model.BayesianRidge()),
                ("b", svm.SVR(epsilon=0.05)),
                ("c", ensemble.RandomForestRegressor(max_features=0.33, n_jobs=-1)),
            ]
        ),
        "linear": linear_model.Ridge(1e-6),
        "polynomial": make_pipeline(PolynomialFeatures(), linear_model.Ridge()),
        "bayesian-linear": linear_model.BayesianRidge(),
        "gaussian-process": GaussianProcessRegressor(1 * kernels.Matern(5, nu=2.5) + kernels.WhiteKernel(0.1)),
    },
    "cluster": {
        "kmeans": cluster.KMeans(3, n_init=10),
        "agglomerative": cluster.AgglomerativeClustering(3),
        "divisive": cluster.BisectingKMeans(3, n_init=5),
        "gaussian-mixture": mixture.GaussianMixture(3, n_init=2),
    },
}


def generated(task, count):
    """Return samples, and as many further rows as are to be predicted, with their truth."""
    if task == "regress":
        x, y = make_friedman1(count + PREDICTED, FEATURES, noise=1, random_state=0)
        y = (y - y.mean()) / y.std()
    else:
        x, y = make_classification(count + PREDICTED, FEATURES, n_informative=10, n_classes=3, random_state=0)
    return Samples(x[:count], y[:count], classes=CLASSES * (task != "regress")), x[count:], y[count:]


def entries(task, names, networks=False):
    """Return the methods of a task that learn from rows."""
    able = [each for each in METHODS.values() if task in each.tasks and not each.only_for]
    return [each.name for each in able if (each.name in names if names else networks or not each.extra)]


def score(task, recipe, truth, answers):
    if recipe.one_class:
        return ""
    return f"{(r2_score if task == 'regress' else accuracy_score)(truth, answers):.3f}"


def ratio(theirs, ours):
    return f"{theirs:.2f}", f"{theirs / ours:.1f}x"


def beside_scikit_learn(task, names):
    data, new, truth = generated(task, LEARNED)
    title = {"classify": "Classifier", "regress": "Regressor"}[task]
    header(title, "Fit, s", "scikit-learn", "Speed", "Predict, s", "scikit-learn", "Speed", "Score", "scikit-learn")
    for name in entries(task, names):
        samples = data.take(np.arange(FEW)) if name == "gaussian-process" else data
        recipe = Recipe(name, {} if name == "auto" else {"search": "none", **FIXED.get(name, {})})
        fit(samples.take(np.arange(60)), recipe).predict(new[:20_000])  # loads the compiled loops
        predictor, fit_s = timed(fit, samples, recipe)
        answers, predict_s = timed(predictor.predict, new)
        fitting, predicting, their_score = ("", ""), ("", ""), ""
        if name in THEIRS[task]:
            theirs, step = make_pipeline(StandardScaler(), THEIRS[task][name]), PART if name in SLOW else 1
            learned = samples.take(samples.y == 0) if recipe.one_class else samples
            fitting = ratio(timed(theirs.fit, learned.x, learned.y.ravel())[1], fit_s)
            their_answers, seconds = timed(theirs.predict, new[::step])
            predicting, their_score = (
                ratio(step * seconds, predict_s),
                score(task, recipe, truth[::step], their_answers),
            )
        scores = score(task, recipe, truth, answers), their_score
        row(f"`{name}`", f"{fit_s:.2f}", *fitting, f"{predict_s:.2f}", *predicting, *scores)


def reductions(names):
    data, new, truth = generated("classify", LEARNED)
    header("`naive-bayes`, after the reduction", "Fit, s", "Predict, s", "Score")
    for name in REDUCERS:
        if name in names or (not names and name != "stacked-autoencoder"):  # which needs PyTorch
            predictor, fit_s = timed(fit, data, Recipe("naive-bayes", {"reduce": name}))
            answers, predict_s = timed(predictor.predict, new)
            row(f"`{name}`", f"{fit_s:.2f}", f"{predict_s:.2f}", f"{accuracy_score(truth, answers):.3f}")


def clusterers(names):
    x = generated("cluster", LEARNED)[0].x

    def plain(estimator):
        scaled = StandardScaler().fit_transform(x)
        return silhouette_score(scaled, estimator.fit_predict(scaled), sample_size=3000)

    header("Three clusters, with their silhouette", "Seconds", "scikit-learn", "Speed")
    for name in (name for name in CLUSTERERS if name in (names or CLUSTERERS)):
        seconds, theirs = timed(find_clusters, x, name, {"k": 3})[1], THEIRS["cluster"].get(name)
        row(f"`{name}`", f"{seconds:.2f}", *(ratio(timed(plain, theirs)[1], seconds) if theirs else ("", "")))


def million(names):
    header("Method", "Task", "Rows learned from", "Search and fit, s", f"Predict {PREDICTED:,}, s", "Score", left=2)
    for task in ("classify", "regress"):
        samples, new, truth = generated(task, MILLION)
        for name in entries(task, names, has_extra()):
            if task == "regress" and not names and "classify" in METHODS[name].tasks:
                continue
            predictor, fit_s = timed(fit, samples, recipe := Recipe(name))
            answers, predict_s = timed(predictor.predict, new)
            learned = f"{min(predictor.recipe.sampled_to, MILLION):,}"
            row(f"`{name}`", task, learned, f"{fit_s:.1f}", f"{predict_s:.2f}", score(task, recipe, truth, answers))
    x = generated("cluster", MILLION)[0].x
    for name in (name for name in CLUSTERERS if name in (names or CLUSTERERS)):
        seconds = timed(find_clusters, x, name)[1]
        row(f"`{name}`", "cluster", f"{CLUSTERERS[name].sampled_to:,}", f"{seconds:.1f}", "", "")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help="time only these methods")
    parser.add_argument("--million", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")  # of scikit-learn's convergence
    if arguments.million:
        million(arguments.names)
    else:
        beside_scikit_learn("classify", arguments.names)
        beside_scikit_learn("regress", arguments.names)
        reductions(arguments.names)
        clusterers(arguments.names)
