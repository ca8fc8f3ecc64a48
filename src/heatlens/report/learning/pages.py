"""Put the plots and tables on pages."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from heatlens.learn import Clustering, Diagnosis, Evaluation, Feature, Predictor
from heatlens.learn.scores import HEADLINE
from heatlens.report.learning import plots
from heatlens.report.learning.canvas import Picture, picture
from heatlens.report.learning.galleries import Gallery
from heatlens.report.learning.tables import NAMES, breakdown, ranking, score_pairs, score_text
from heatlens.report.page import NOT_KNOWN, number, render
from heatlens.text import listed

MOST_PROFILED = 25
_MEANINGS = {
    "balanced_accuracy": "Balanced accuracy is the mean over the classes of the share called right.",
    "r2": "R² is the share of the variance that is explained: 1 is perfect, and 0 is no better than the mean.",
}


def training_page(
    source: str,
    predictor: Predictor,
    evaluation: Evaluation,
    diagnosis: Diagnosis,
    notes: Sequence[str] = (),
    test: Evaluation | None = None,
    galleries: Sequence[Gallery] = (),
) -> str:
    """Return the report of one trained model."""
    values = evidence(predictor, evaluation, diagnosis) | {"galleries": galleries}
    tested = test and {"scores": score_pairs(test.scores), "table": breakdown(test), "pictures": _scored(test)[:2]}
    title = f"Model of {_subject(predictor)}"
    return render("learning/training.html", title=title, source=source, notes=notes, test=tested, **values)


def comparison_page(
    source: str,
    evaluations: Sequence[Evaluation],
    best: Predictor,
    diagnosis: Diagnosis,
    notes: Sequence[str] = (),
    galleries: Sequence[Gallery] = (),
) -> str:
    """Return the ranking of several methods, with the evidence about the first."""
    scores = {each.recipe.method: max(each.score, -1) for each in evaluations}
    spreads = [min(each.spread, 1) for each in evaluations]
    label = NAMES[HEADLINE[evaluations[0].samples.task]]
    chart = picture("Held-out score, and its standard deviation among folds.", plots.bars, scores, label, spreads)
    return render(
        "learning/comparison.html",
        title=f"Methods for {_subject(best)}",
        source=source,
        notes=notes,
        ranking=ranking(evaluations),
        chart=chart,
        galleries=galleries,
        **evidence(best, evaluations[0], diagnosis),
    )


def cluster_page(
    source: str,
    clustering: Clustering,
    features: Sequence[Feature],
    x: np.ndarray,
    notes: Sequence[str] = (),
    galleries: Sequence[Gallery] = (),
    first: Sequence[Picture] = (),
) -> str:
    """Return the report of a clustering, with any pictures that come `first`."""
    names = [f"Cluster {index + 1}" for index in range(len(clustering.sizes))]
    pictures = [picture("The samples on two components.", plots.scatter, clustering.points, clustering.labels, names)]
    if len(clustering.by_count) > 1:
        caption = (
            f"What chose the number of clusters: {'lower' if clustering.criterion == 'BIC' else 'higher'} is better."
        )
        pictures.append(picture(caption, plots.line, clustering.by_count, "Clusters", clustering.criterion))
    if clustering.linkage is not None:
        pictures.append(picture("The last joins. The dashed line is the cut.", plots.dendrogram, clustering))
    if hasattr(som := clustering.estimator, "units_"):
        caption = "The map's units, by cluster. Dark ones lie far from their neighbours."
        pictures.append(picture(caption, plots.unit_map, som.units_, clustering.renumbered[som.unit_labels_]))
    tiles = [("Clusters", len(names)), ("Samples", len(x)), ("Silhouette", number(clustering.silhouette, ".2f"))]
    return render(
        "learning/clusters.html",
        title="Clusters",
        source=source,
        method=clustering.method,
        notes=notes,
        tiles=tiles,
        pictures=[*first, *pictures],
        galleries=galleries,
        profile=(["Feature", *names], [["Samples", *clustering.sizes], *_profile(clustering, features, x)]),
    )


def evidence(predictor: Predictor, evaluation: Evaluation, diagnosis: Diagnosis) -> dict[str, Any]:
    """Return the values that ``learning/evidence.html`` shows."""
    headline = HEADLINE[evaluation.samples.task]
    facts = [
        ("Method", str(predictor.recipe)),
        ("Samples", f"{evaluation.samples.labelled.sum():,}"),
        ("Features", _features(predictor)),
        ("Held out", evaluation.held_out),
        (f"{NAMES[headline]} by fold", ", ".join(score_text(headline, score) for score in evaluation.by_fold)),
        ("Seed", str(predictor.recipe.seed)),
    ]
    if predictor.decision.threshold is not None:
        other = predictor.classes[predictor.decision.sound]
        facts.append(
            ("Threshold", f"{other}, unless the chance of another class passes {predictor.decision.threshold:.3g}")
        )
    if diagnosis.out_of_bag is not None:
        error = f"{100 * (1 - diagnosis.out_of_bag):.1f} %" + ("" if predictor.classes else " of the variance")
        facts.append(("Out-of-bag error", f"{error}; too low where samples are near copies"))
    tried = [[recipe, score_text(headline, score)] for recipe, score in sorted(predictor.tried, key=lambda t: -t[1])]
    return {
        "method": evaluation.recipe.method,
        "meaning": _MEANINGS[headline],
        "scores": score_pairs(evaluation.scores),
        "facts": facts,
        "breakdown": breakdown(evaluation),
        "scored": _scored(evaluation),
        "explained": _explained(diagnosis, predictor, NAMES[headline]),
        "rules": diagnosis.rules,
        "tried": (["Tried", NAMES[headline]], tried),
    }


def loss_picture(learned: Sequence[float], development: Sequence[float]) -> Picture:
    """Return a network's loss curves."""
    caption = "Loss by epoch. Where it rises again on the development set, the network is over-fitting."
    return picture(caption, plots.losses, learned, development)


def _subject(predictor: Predictor) -> str:
    """What is predicted. The classes of images are no column, and have no name of their own."""
    if predictor.targets != ("class",) or not predictor.classes:
        return ", ".join(predictor.targets)
    return listed(predictor.classes) if len(predictor.classes) <= 4 else f"{len(predictor.classes)} classes"


def _features(predictor: Predictor) -> str:
    """The columns by name; those of images, which are hundreds, by their descriptors."""
    names = [feature.name for feature in predictor.features]
    if predictor.extractor is None:
        return f"{len(names)}: {listed(names, 12, '; ')}"
    return f"{len(names)}, from {', '.join(dict.fromkeys(name.partition(':')[0] for name in names))}"


def _scored(evaluation: Evaluation) -> list[Picture]:
    classes, pictures = evaluation.samples.classes, []
    if not classes:
        for column in zip(evaluation.truth.T, evaluation.predicted.T, evaluation.samples.targets, strict=True):
            pictures.append(picture("A perfect model lies on the dotted line.", plots.agreement, *column))
            pictures.append(picture("Residuals. A pattern is something not yet learned.", plots.residuals, *column))
        return pictures
    pictures.append(picture("Confusion matrix, in samples.", plots.confusion, evaluation.confusion, classes))
    if evaluation.recipe.costs:
        costs = evaluation.confusion * evaluation.recipe.cost_matrix(classes)
        pictures.append(picture("Confusion matrix, weighted by cost.", plots.confusion, costs, classes))
    if len(np.unique(evaluation.truth)) > 1:
        pictures.append(picture("ROC: each class against the rest, averaged over the classes.", plots.roc, evaluation))
        pictures.append(picture("Precision and recall of each class.", plots.precision_recall, evaluation))
    return pictures


def _explained(diagnosis: Diagnosis, predictor: Predictor, score_name: str) -> list[Picture]:
    if diagnosis.development_loss_by_epoch:
        return [loss_picture(diagnosis.loss_by_epoch, diagnosis.development_loss_by_epoch)]
    losses = dict(enumerate(diagnosis.loss_by_epoch, 1))
    wanted: list[tuple[Any, ...]] = [
        (
            "Feature importance. Features that stand in for each other share the credit.",
            plots.bars,
            diagnosis.importance,
            "Growth of the held-out error when shuffled",
        ),
        (
            "Decision regions of the method, fitted again to two components.",
            plots.regions,
            diagnosis.regions,
            predictor.classes,
        ),
        (
            "Learning curve. While the held-out score rises, more samples help.",
            plots.curve,
            diagnosis.learning,
            score_name,
        ),
        (
            "Complexity curve. Both low is under-fitting; a wide gap is over-fitting.",
            plots.curve,
            diagnosis.complexity,
            score_name,
        ),
        ("Loss by epoch.", plots.line, losses, "Epoch", "Loss"),
    ]
    return [picture(*each) for each in wanted if each[2]]


def _profile(clustering: Clustering, features: Sequence[Feature], x: np.ndarray) -> list[list[str]]:
    """Each cluster's mean or commonest value, for the features that part the clusters most."""
    rows = []
    for feature, column in zip(features, x.T, strict=True):
        known = np.isfinite(column)
        members = [column[known & (clustering.labels == label)] for label in range(len(clustering.sizes))]
        within = sum(len(each) * each.var() for each in members if len(each)) / (known.sum() * column[known].var() or 1)
        rows.append((within, [feature.name, *(_typical(feature, each) for each in members)]))
    return [row for _, row in sorted(rows)[:MOST_PROFILED]]


def _typical(feature: Feature, values: np.ndarray) -> str:
    if not len(values):
        return NOT_KNOWN
    if feature.categories:
        return feature.categories[np.bincount(values.astype(int)).argmax()]
    return number(values.mean(), ".4g")
