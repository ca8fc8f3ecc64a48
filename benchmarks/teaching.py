"""Score models of recordings on plates that they have not seen, and time the painting loop.

python benchmarks/teaching.py [defects] [kinds] [painting]      # defects needs HEATLENS_TEST_DATA

The unseen plates are simulated, once, into a folder `heatlens-teaching` among the temporary files.
"""

import json
import os
import sys
import tempfile
import time
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestClassifier

import heatlens
from heatlens.detect import Setup
from heatlens.inspection import analyse
from heatlens.inspection.known import match
from heatlens.io.labels import SUBSURFACE, read_classes
from heatlens.simulation import random_scene
from heatlens.training.painting import cluster_stack, features_of, paint

PLATES = Path(os.environ.get("HEATLENS_PLATES", Path(tempfile.gettempdir()) / "heatlens-teaching"))
TAUGHT, UNSEEN = range(6), range(15, 30)


def simulated(seeds):
    for seed in seeds:
        if not (PLATES / str(seed)).exists():
            PLATES.mkdir(exist_ok=True)
            heatlens.simulate(random_scene(seed)).save(PLATES / str(seed))
    return [PLATES / str(seed) for seed in seeds]


def practice():
    return sorted((Path(os.environ["HEATLENS_TEST_DATA"]) / "plates/lab").iterdir())


def truth_of(plate):
    return json.loads((plate / "truth.json").read_text(encoding="utf-8"))


@cache
def analysis_of(plate):
    return heatlens.inspect(plate / "frames.h5", keep_analysis=True, **truth_of(plate)["setup"]).analysis


def trained(plates, labels):
    """Return the default model, and the seconds that it took with its scores and its report."""
    setups = [truth_of(plate)["setup"] for plate in plates]
    manifest = {"recording": [str(p / "frames.h5") for p in plates], "labels": [str(p / labels) for p in plates]}
    start = time.perf_counter()
    model = heatlens.train(manifest | {key: [setup[key] for setup in setups] for key in setups[0]})
    model.training.html()
    return model, time.perf_counter() - start


def scored(plates, model=None):
    """Match calls to the true defects by their centres, and return the cells of a table."""
    defects = found = named = false = overlap = union = 0
    for plate in plates:
        truth, analysis = truth_of(plate), analysis_of(plate)
        findings = model.revise(analysis).findings if model else analysis.findings
        true = [one for one in truth["features"] if one["kind"] != "mark"]
        calls = [one for one in findings.indications if one.class_name != "surface"]
        places = [(one["x"], one["y"], one["diameter_mm"] / truth["setup"]["pixel_mm"]) for one in true]
        pairs = zip(true, match(places, [(one.x_px, one.y_px) for one in calls]), strict=True)
        hits = [one["kind"] == calls[call].class_name for one, call in pairs if call is not None]
        defects, found, named, false = (
            defects + len(true),
            found + len(hits),
            named + sum(hits),
            false + len(calls) - len(hits),
        )
        called = (findings.classes >= SUBSURFACE) & (findings.classes != 255)
        labelled = read_classes(plate / "classes.png")[0] == SUBSURFACE
        overlap, union = overlap + (called & labelled).sum(), union + (called | labelled).sum()
    return f"{found} of {defects} | {false} | {overlap / union:.2f}", f"{named / found:.0%}"


def defects():
    model, seconds = trained(practice(), "classes.png")
    print(f"Trained on the five practice plates in {seconds:.0f} s. On {len(UNSEEN)} simulated plates:\n")
    print("| | Found | False calls | IoU |\n|---|---|---|---|")
    for name, each in (("The detector alone", None), ("With the model", model)):
        print(f"| {name} | {scored(simulated(UNSEEN), each)[0]} |")


def kinds():
    model, seconds = trained(simulated(TAUGHT), "kinds.png")
    print(f"Holes, delaminations and inserts, trained on {len(TAUGHT)} simulated plates in {seconds:.0f} s:\n")
    print("| Unseen plates | Found | False calls | IoU | Named right |\n|---|---|---|---|---|")
    print(f"| {len(UNSEEN)} simulated |", " | ".join(scored(simulated(UNSEEN), model)), "|")
    if "HEATLENS_TEST_DATA" in os.environ:
        print("| 5 from another simulator |", " | ".join(scored(practice(), model)), "|")


def best_time(work):
    times = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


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

    print("| On 512 x 512 | Seconds |\n|---|---|")
    for name, work in {
        "24 features": lambda: features_of(analysis),
        "Fit, class map and uncertainty": lambda: paint(stack, labels),
        "scikit-learn's forest of as many trees, on the same strokes and features": alternative,
        "Four clusters": lambda: cluster_stack(stack, k=4),
    }.items():
        print(f"| {name} | {best_time(work):.2f} |")


if __name__ == "__main__":
    for benchmark in (defects, kinds, painting):
        if benchmark.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            benchmark()
            print()
