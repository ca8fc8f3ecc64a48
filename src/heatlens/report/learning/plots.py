"""The plots. Each draws plain results on the axes that it is given."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.cluster import hierarchy
from sklearn.metrics import auc, precision_recall_curve, roc_curve

from heatlens.learn import Clustering, Evaluation
from heatlens.learn.diagnosis import Curve, Regions
from heatlens.report.learning.canvas import COLOURS, colour, short

MOST_POINTS = 3000
MOST_BARS = 15


def confusion(axes: Any, counts: np.ndarray, classes: Sequence[object]) -> None:
    """Counts or costs by true and predicted class, shaded by their share of the row."""
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-12)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    if len(classes) <= 15:
        for (row, column), count in np.ndenumerate(counts):
            ink = "white" if shares[row, column] > 0.5 else "black"
            axes.text(column, row, f"{count:g}", ha="center", va="center", color=ink, size=min(10, 90 / len(classes)))
    names = [short(name) for name in classes]
    axes.set_xticks(range(len(names)), names, rotation=30, ha="right")
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="Predicted", ylabel="True")


def roc(axes: Any, evaluation: Evaluation) -> None:
    """Each fold's ROC curve, averaged over its classes, and the mean of the folds."""
    alarms, curves = np.append(0, np.linspace(1e-9, 1, 400)), []
    for fold in np.unique(evaluation.fold):
        held = evaluation.fold == fold
        pairs = _each_against_rest(evaluation.truth[held], evaluation.outputs[held]).values()
        if pairs:
            curves.append(np.mean([np.interp(alarms, *roc_curve(*pair)[:2]) for pair in pairs], axis=0) * (alarms > 0))
            axes.plot(alarms, curves[-1], color="#9fb3c6", lw=0.9, label="Each fold" if len(curves) == 1 else None)
    if curves:
        mean = np.mean(curves, axis=0)
        axes.plot(alarms, mean, color=colour(0), lw=2, label=f"Mean, area {auc(alarms, mean):.3f}")
        axes.legend(loc="lower right")
    axes.plot([0, 1], [0, 1], ":", color="grey")
    axes.set(xlabel="False-alarm rate", ylabel="Share found")


def precision_recall(axes: Any, evaluation: Evaluation) -> None:
    """Each class's precision against its recall."""
    for code, pair in _each_against_rest(evaluation.truth, evaluation.outputs).items():
        precision, recall, _ = precision_recall_curve(*pair)
        axes.step(recall, precision, where="post", color=colour(code), label=short(evaluation.samples.classes[code]))
    axes.set(xlabel="Recall", ylabel="Precision", ylim=(0, 1.03))
    _legend(axes)


def agreement(axes: Any, truth: np.ndarray, predicted: np.ndarray, name: str) -> None:
    """Predicted against true values."""
    axes.axline((truth[0], truth[0]), slope=1, color="grey", ls=":")
    _dots(axes, np.column_stack([truth, predicted]), colour(0))
    axes.set(xlabel=f"True {short(name)}", ylabel="Predicted")


def residuals(axes: Any, truth: np.ndarray, predicted: np.ndarray, name: str) -> None:
    """Errors against predicted values."""
    axes.axhline(0, color="grey", ls=":")
    _dots(axes, np.column_stack([predicted, truth - predicted]), colour(0))
    axes.set(xlabel=f"Predicted {short(name)}", ylabel="True − predicted")


def curve(axes: Any, scores: Curve, score_name: str) -> None:
    """The score on learned and on held-out samples."""
    places = range(len(scores.values))
    axes.plot(places, scores.learned, "o-", color=colour(1), label="Learned from")
    axes.plot(places, scores.held_out, "o-", color=colour(0), label="Held out")
    axes.set_xticks(places, [f"{value:g}" for value in scores.values])
    axes.set(xlabel=scores.changed, ylabel=score_name)
    if min(scores.held_out) < -1:
        axes.set_ylim(-1, 1.05)
    axes.legend()


def line(axes: Any, values: Mapping[int, float], across: str, up: str) -> None:
    """One number against a count."""
    axes.plot(list(values), list(values.values()), "o-" if len(values) < 30 else "-", color=colour(0))
    axes.set(xlabel=across, ylabel=up)
    axes.locator_params("x", integer=True)


def losses(axes: Any, learned: Sequence[float], development: Sequence[float]) -> None:
    """A network's loss by epoch, with the epoch that was kept."""
    epochs, best = np.arange(1, len(learned) + 1), int(np.argmin(development))
    axes.plot(epochs, learned, color=colour(1), label="Learned from")
    axes.plot(epochs, development, color=colour(0), label="Development set")
    axes.plot(best + 1, development[best], "o", color=colour(0), label=f"Kept: epoch {best + 1}")
    axes.set(xlabel="Epoch", ylabel="Loss")
    axes.set_ylim(0, min(1.05 * max(*learned, *development), 4 * max(np.median(learned), np.median(development))))
    axes.locator_params("x", integer=True)
    axes.legend()


def bars(axes: Any, values: Mapping[str, float], label: str, spreads: Sequence[float] | None = None) -> None:
    """The first of some named values."""
    names = list(values)[: len(spreads) if spreads else MOST_BARS]
    axes.barh(range(len(names)), [values[name] for name in names], xerr=spreads, color=colour(0), ecolor="#d9822b")
    axes.set_yticks(range(len(names)), map(short, names))
    axes.set(xlabel=label, ylim=(len(names) - 0.4, -0.6))


def regions(axes: Any, plane: Regions, classes: Sequence[object]) -> None:
    """Samples over the regions in which each class is predicted."""
    from matplotlib.colors import to_rgba_array

    shades = to_rgba_array(COLOURS, alpha=0.2)[plane.answers % len(COLOURS)]
    axes.imshow(shades, origin="lower", extent=plane.extent, aspect="auto")
    scatter(axes, plane.points, plane.truth, classes)
    axes.set(xlim=plane.extent[:2], ylim=plane.extent[2:])


def scatter(axes: Any, points: np.ndarray, codes: np.ndarray, names: Sequence[object]) -> None:
    """Samples on two components, coloured by class or cluster."""
    for code, name in enumerate(names):
        _dots(axes, points[codes == code], colour(code), short(name))
    axes.set(xlabel="Component 1", ylabel="Component 2")
    _legend(axes)


def dendrogram(axes: Any, clustering: Clustering) -> None:
    """The top of the hierarchy, and where it was cut."""
    tree, count = np.asarray(clustering.linkage), len(clustering.sizes)
    hierarchy.dendrogram(tree, 30, "lastp", ax=axes, leaf_font_size=7, link_color_func=lambda _: colour(0))
    if 1 < count <= len(tree):
        axes.axhline((tree[-count, 2] + tree[1 - count, 2]) / 2, color=colour(1), ls="--")
    axes.set(xlabel="Sample, or (samples in the branch)", ylabel="Distance")


def unit_map(axes: Any, units: np.ndarray, labels: np.ndarray) -> None:
    """A self-organising map, shaded by how far each unit lies from its neighbours."""
    padded = np.pad(units, [(1, 1), (1, 1), (0, 0)], mode="edge")
    around = (padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:])
    axes.imshow(sum(np.linalg.norm(units - each, axis=2) for each in around), cmap="Greys", aspect="auto")
    rows, columns = np.indices(labels.shape).reshape(2, -1)
    axes.scatter(columns, rows, c=[colour(label) for label in labels.flat], s=60, edgecolors="white")
    axes.set(xticks=[], yticks=[])


def _each_against_rest(truth: np.ndarray, outputs: np.ndarray) -> dict[int, tuple[np.ndarray, np.ndarray]]:
    codes = np.unique(truth)
    return {code: (truth == code, outputs[:, code]) for code in codes} if len(codes) > 1 else {}


def _dots(axes: Any, points: np.ndarray, ink: str, label: str | None = None) -> None:
    shown = points[:: len(points) // MOST_POINTS + 1]
    axes.scatter(*shown.T, s=10, color=ink, alpha=0.7, lw=0, label=label)


def _legend(axes: Any) -> None:
    if 0 < len(axes.get_legend_handles_labels()[0]) <= len(COLOURS):
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), markerscale=1.5)
