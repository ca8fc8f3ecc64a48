"""What the reports of training and clustering show of recordings."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from heatlens.io.labels import NOT_INSPECTED, PALETTE
from heatlens.learn import Diagnosis, Evaluation, Predictor, rules_of
from heatlens.report.inspection.pictures import class_picture, hexadecimal
from heatlens.report.learning.canvas import Picture, colour, picture
from heatlens.report.learning.galleries import Gallery
from heatlens.report.learning.pages import evidence, loss_picture
from heatlens.report.learning.tables import Rows, ranking, score_pairs, score_text
from heatlens.report.page import number, render

MOST_FRAMES = 12
MOST_MAPS = 12


class Counted(Protocol):
    """Calls held against labels: `defects` counts each (labelled class, called class), with "" for a miss."""

    @property
    def defects(self) -> Counter[tuple[str, str]]: ...

    @property
    def found(self) -> int: ...

    @property
    def scores(self) -> dict[str, float]: ...


class Frame(NamedTuple):
    """A recording's labels, and the class map of the model that had not seen them."""

    name: str
    labels: np.ndarray
    classes: np.ndarray


def recordings_page(
    source: str,
    predictor: Predictor,
    evaluation: Evaluation,
    diagnosis: Diagnosis,
    notes: Sequence[str],
    tallies: Mapping[str, Counted],
    frames: Sequence[Frame],
    names: Mapping[int, str],
    kinds: Predictor | None,
    ranked: Sequence[Evaluation] = (),
) -> str:
    """Return the report of a model of recordings or, with `ranked`, of a comparison whose first place it took."""
    shown = frames[:MOST_FRAMES]
    codes = np.unique([code for frame in shown for image in frame[1:] for code in np.unique(image)]).tolist()
    what = "classes" if tallies else evaluation.samples.targets[0]
    return render(
        "learning/recordings.html",
        title=f"Methods for {what}" if ranked else f"Model of {what}",
        source=source,
        notes=notes,
        ranking=ranking(ranked) if ranked else None,
        tallies=_tally_rows(tallies) if tallies else None,
        by_class=_by_class(list(tallies.values())[1]) if tallies else None,
        frames=[(frame.name, class_picture(frame.labels), class_picture(frame.classes)) for frame in shown],
        more_frames=len(frames) - len(shown),
        legend=[(hexadecimal(PALETTE[code]), _name(code, names)) for code in codes],
        kinds=kinds and {"method": str(kinds.recipe), "rules": rules_of(kinds)},
        **evidence(predictor, evaluation, diagnosis),
    )


def unet_page(
    source: str,
    notes: Sequence[str],
    facts: Sequence[tuple[str, str]],
    scores: Mapping[str, float],
    by_class: Mapping[str, tuple[int, float | None, float | None]],
    losses: tuple[Sequence[float], Sequence[float]],
    galleries: Sequence[Gallery],
) -> str:
    """Return the report of a U-Net. `by_class` has each one's pixels, and the network's and the detector's IoU."""
    rows = [
        [name, f"{count:,}", *(number(iou, ".2f") for iou in both)]
        for name, (count, *both) in by_class.items()
        if count
    ]
    return render(
        "learning/unet.html",
        title="U-Net",
        source=source,
        notes=notes,
        scores=score_pairs(scores),
        facts=facts,
        table=(["Class", "Pixels", "Network's IoU", "Default detector's IoU"], rows),
        losses=loss_picture(*losses),
        galleries=galleries,
    )


def cluster_pictures(image: np.ndarray, times: np.ndarray, curves: np.ndarray, units: tuple[str, str]) -> list[Picture]:
    """Return the map of the clusters, and their mean curves."""
    caption = "The cluster of each pixel. Those that were not inspected are white."
    pictures = [picture(caption, _cluster_map, image, range(1, len(curves) + 1))]
    if len(times):
        pictures.append(picture("The mean curve of each cluster.", _curves, times, curves, units, False))
        caption = "The same, over cluster 1. A mark differs from the start, and a flaw later the deeper it lies."
        pictures.append(picture(caption, _curves, times, curves, units, True))
    return pictures


def cluster_gallery(image: np.ndarray) -> Gallery:
    """Return the map of each cluster."""
    shares = np.bincount(image.ravel())[1:] / np.count_nonzero(image)
    maps = [
        picture(f"Cluster {label}: {100 * share:.1f} % of the pixels.", _cluster_map, image, [label])
        for label, share in enumerate(shares[:MOST_MAPS], 1)
    ]
    return Gallery("Each cluster", "The largest is usually the sound material.", maps, large=True)


def _name(code: int, names: Mapping[int, str]) -> str:
    return "unlabelled, or not inspected" if code == NOT_INSPECTED else names.get(code, "anomaly")


def _tally_rows(tallies: Mapping[str, Counted]) -> Rows:
    keys = ("found", "named", "false_calls", "iou")
    rows = [
        [name, f"{one.found} of {one.defects.total()}", *(score_text(key, one.scores.get(key, np.nan)) for key in keys)]
        for name, one in tallies.items()
    ]
    return ["", "Defects found", "Share found", "Of those, named right", "False calls", "IoU"], rows


def _by_class(tally: Counted) -> Rows:
    labelled = sorted({true for true, _ in tally.defects})
    called = [*labelled, *sorted({name for _, name in tally.defects} - {"", *labelled}), ""]
    header = ["Labelled as", *(f"Called {name}" if name else "Missed" for name in called)]
    return header, [[true, *(str(tally.defects[true, name]) for name in called)] for true in labelled]


def _cluster_map(axes: Any, image: np.ndarray, numbers: Sequence[int]) -> None:
    from matplotlib.colors import to_rgb

    inks = ["white", *(colour(n - 1) if n in numbers else "#e4e7eb" for n in range(1, int(image.max()) + 1))]
    axes.imshow(np.array([to_rgb(ink) for ink in inks])[image], interpolation="nearest")
    axes.set(xlabel="x (px)", ylabel="y (px)")
    axes.axis("on" if len(numbers) > 1 else "off")


def _curves(axes: Any, times: np.ndarray, curves: np.ndarray, units: tuple[str, str], relative: bool) -> None:
    for index, curve in enumerate(100 * (curves / curves[0] - 1) if relative else curves):
        axes.plot(times, curve, color=colour(index), label=f"Cluster {index + 1}")
    axes.set(xscale="log", yscale="linear" if relative else "log", xlabel=f"Time from the heating ({units[0]})")
    axes.set(ylabel="Difference from cluster 1 (%)" if relative else f"Rise ({units[1]})")
    for axis in (axes.xaxis, *([] if relative else [axes.yaxis])):
        axis.get_major_locator().set_params(subs=(1, 2, 5))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter("")
    if len(curves) <= MOST_MAPS:
        axes.legend()
