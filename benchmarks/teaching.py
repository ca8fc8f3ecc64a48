"""Score models of recordings on plates that they have not seen, and time the painting loop.

python benchmarks/teaching.py [scores] [painting]      # scores needs HEATLENS_TEST_DATA
"""

import json
import os
import sys
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from measuring import best_seconds, header, row, say, timed
from sklearn.ensemble import RandomForestClassifier

import heatlens
from heatlens.detect import Setup
from heatlens.inspection import analyse
from heatlens.inspection.known import match
from heatlens.io.labels import SUBSURFACE, read_classes
from heatlens.learn.threads import in_threads
from heatlens.simulation import random_scene
from heatlens.training.labels import flawed
from heatlens.training.painting import cluster_stack, features_of, paint

TAUGHT, UNSEEN = range(6), range(15, 30)


def simulated(folder, seeds):
    in_threads(lambda seed: heatlens.simulate(random_scene(seed)).save(Path(folder, str(seed))), seeds)
    return [Path(folder, str(seed)) for seed in seeds]


def truth_of(plate):
    return json.loads((plate / "truth.json").read_text(encoding="utf-8"))


@cache
def analysis_of(plate):
    return heatlens.inspect(plate / "frames.h5", keep_analysis=True, **truth_of(plate)["setup"]).analysis


def trained(plates, labels):
    setups = [truth_of(plate)["setup"] for plate in plates]
    manifest = {"recording": [str(p / "frames.h5") for p in plates], "labels": [str(p / labels) for p in plates]}
    return heatlens.train(manifest | {key: [setup[key] for setup in setups] for key in setups[0]})


def scored(plates, model=None):
    """Match calls to the true defects by their centres, and return the cells of a table."""
    in_threads(analysis_of, plates)
    defects = found = named = false = overlap = union = 0
    for plate in plates:
        truth, analysis = truth_of(plate), analysis_of(plate)
        findings = model.revise(analysis).findings if model else analysis.findings
        true = [one for one in truth["features"] if one["kind"] != "mark"]
        calls = [one for one in findings.indications if one.class_name != "surface"]
        places = [(one["x"], one["y"], one["diameter_mm"] / truth["setup"]["pixel_mm"]) for one in true]
        pairs = zip(true, match(places, [(one.x_px, one.y_px) for one in calls]), strict=True)
        hits = [one["kind"] == calls[call].class_name for one, call in pairs if call is not None]
        defects, found = defects + len(true), found + len(hits)
        named, false = named + sum(hits), false + len(calls) - len(hits)
        called, labelled = flawed(findings.classes), read_classes(plate / "classes.png")[0] == SUBSURFACE
        overlap, union = overlap + (called & labelled).sum(), union + (called | labelled).sum()
    return f"{found} of {defects}", false, f"{overlap / union:.2f}", f"{100 * named / found:.0f} %" if named else ""


def scores():
    practice = sorted((Path(os.environ["HEATLENS_TEST_DATA"]) / "plates/lab").iterdir())
    header("Trained on", "Scored on", "Found", "False calls", "IoU", "Kind named right", left=2)
    with tempfile.TemporaryDirectory() as folder:
        taught, unseen = simulated(folder, TAUGHT), simulated(folder, UNSEEN)
        (classes, seconds), kinds = timed(trained, practice, "classes.png"), trained(taught, "kinds.png")
        others, same = f"{len(practice)} practice plates", f"The same {len(unseen)}"
        row("Nothing: the detector alone", f"{len(unseen)} unseen plates", *scored(unseen))
        row(f"The {others}", same, *scored(unseen, classes))
        row(f"{len(taught)} simulated plates, by kind", same, *scored(unseen, kinds))
        row(f"The same {len(taught)}", f"The {others}", *scored(practice, kinds))
    say(f"Training on the {others}, with its held-out scores, takes {seconds:.0f} s.")


def painting():
    scene = random_scene(1, "gfrp", heating="flash")
    plate = heatlens.simulate(replace(scene, camera=replace(scene.camera, fps=scene.camera.fps / 4)))
    grow = [(0, 512 - side) for side in plate.classes.shape]
    frames = np.array([np.pad(plate.recording[n], grow, "symmetric") for n in range(len(plate.recording))])
    analysis = analyse(heatlens.Recording.from_array(frames, times=plate.recording.times), Setup())
    stack, labels = features_of(analysis), np.full((512, 512), 255, np.uint8)
    labels[:200:8] = np.pad(plate.classes, grow, "symmetric")[:200:8]
    x, painted = stack.rows(stack.inspected), labels[stack.inspected] != 255

    def alternative():
        forest = RandomForestClassifier(30, n_jobs=-1).fit(x[painted], labels[stack.inspected][painted])
        return forest.predict_proba(x)

    header("On 512 x 512", "Seconds")
    for name, work in {
        "24 features": lambda: features_of(analysis),
        "Fit, class map and uncertainty": lambda: paint(stack, labels),
        "scikit-learn's forest of as many trees, on the same strokes and features": alternative,
        "Four clusters": lambda: cluster_stack(stack, k=4),
    }.items():
        row(name, f"{best_seconds(work):.2f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (scores, painting)}
    for name in sys.argv[1:] or parts:
        parts[name]()
