"""The report of a finder, and images with their boxes drawn."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from heatlens.learn.detectors import Boxes, Ranking
from heatlens.report.learning.canvas import colour, picture, short
from heatlens.report.learning.galleries import Gallery, viewable
from heatlens.report.learning.tables import BOX_NAMES, Rows, score_pairs
from heatlens.report.page import percent, render
from heatlens.text import listed

SMALLEST_PX = 600  # a smaller image is enlarged, so that labels fit


def boxes_page(
    source: str,
    summary: Mapping[str, Any],
    facts: Sequence[tuple[str, str]],
    curves: Mapping[str, Ranking],
    galleries: Sequence[Gallery],
) -> str:
    """Return the report of a finder, from the `summary` that its model file holds."""
    return render(
        "learning/boxes.html",
        title=f"Finding {listed(summary['classes'], 6)}",
        source=source,
        notes=summary["notes"],
        scores=score_pairs(summary["scores"]),
        facts=facts,
        table=class_table(summary["by_class"]),
        chart=picture("Precision and recall, as the threshold falls.", _curves, curves),
        galleries=galleries,
        test=summary["test_scores"] and (score_pairs(summary["test_scores"]), class_table(summary["test_by_class"])),
    )


def class_table(by_class: Mapping[str, Mapping[str, float]]) -> Rows:
    """Return the scores of each class."""
    rows = [[name, str(each["boxes"]), *(percent(each[key]) for key in BOX_NAMES)] for name, each in by_class.items()]
    return ["Class", "Boxes", *BOX_NAMES.values()], rows


def marked_picture(
    image: np.ndarray, found: Boxes, classes: Sequence[str], truth: Boxes | None = None, longest_px: int | None = None
) -> np.ndarray:
    """Return an image as 8-bit RGB, with the found boxes and their scores, and any true boxes in white."""
    longest = max(image.shape[:2])
    scale = (longest_px or max(longest, SMALLEST_PX)) / longest
    canvas = Image.fromarray(viewable(image)).resize([max(round(side * scale), 1) for side in image.shape[1::-1]])
    draw, size = ImageDraw.Draw(canvas), max(15, max(canvas.size) // 60)
    font = ImageFont.load_default(size)
    for box in truth.corners * scale if truth else ():
        draw.rectangle((box - (0, 0, 1, 1)).clip(np.tile(box[:2], 2)).tolist(), outline="white")
    for box, code, score in zip(found.corners[::-1] * scale, found.classes[::-1], found.scores[::-1], strict=True):
        draw.rectangle(box.tolist(), outline=colour(code), width=size // 5)
        text = f"{short(classes[code])} {score:.2f}"
        wide = draw.textlength(text, font) + 6
        left, top = max(min(box[0], canvas.width - wide), 0), max(box[1] - size - 3, 0)
        draw.rectangle((left, top, left + wide, top + size + 3), colour(code))
        draw.text((left + 3, top), text, "white", font)
    return np.asarray(canvas)


def _curves(axes: Any, curves: Mapping[str, Ranking]) -> None:
    for index, (name, each) in enumerate(curves.items()):
        if each.truths:
            axes.plot(each.recall, each.precision, color=colour(index), label=f" {short(name)}")
    axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1.02), ylim=(0, 1.02))
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
