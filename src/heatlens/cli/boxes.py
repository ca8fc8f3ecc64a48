"""What train and predict print and write for a model that finds things."""

import argparse
from typing import Any

from heatlens.errors import InputError

DETECTORS = {
    "window": "Sliding HOG window with hard negatives (rounds=2); --features or another --method then judges it",
    "cascade": "Boosted cascade of Haar wavelets, with early rejection (stages=7)",
}


def summarise(model: Any) -> None:
    """Print a trained finder's scores."""
    from heatlens.report.learning.boxes import box_scores

    def line(scores: dict[str, float]) -> str:
        return ", ".join(f"{label} {text}" for label, text in box_scores(scores))

    details = model.file.details
    print(f"Learned to find {', '.join(model.classes)} from {details['images']} images")
    print(f"Method: {model.method}")
    print(f"Held out ({details['held_out_images']} images): {line(model.scores)}")
    for name, scores in details["by_class"].items() if len(model.classes) > 1 else ():
        print(f"  {name}: {line(scores)}")
    if details["test_scores"]:
        print(f"Test set: {line(details['test_scores'])}")
    for note in model.notes:
        print(note)


def predict(model: Any, arguments: argparse.Namespace) -> None:
    """Write the boxes, and the marked pictures beside them."""
    from heatlens.training.results import csv_text, write_text

    out, marked = arguments.out, arguments.out.with_name(f"{arguments.out.stem}-marked")
    if marked.resolve().is_relative_to(arguments.data.resolve()):
        raise InputError(f"the marked pictures would lie among the images; choose an --out outside {arguments.data}")
    boxes = model.predict(arguments.data, min_score=arguments.min_score, marked=marked)
    write_text(out, csv_text(boxes))
    print(f"Wrote {(boxes['prediction'] != '').sum()} boxes in {boxes['file'].nunique()} images to {out}")
    print(f"Marked pictures: {marked}")
    for reason in filter(None, boxes["reason"]):
        print(f"Not searched: {reason}")
