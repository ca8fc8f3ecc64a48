"""Score the neural networks on the reference data, beside the methods that need none. Needs the extra ``deep``.

    python benchmarks/networks.py unet [MODEL]   # train on simulated plates, unless MODEL exists, and score it
    python benchmarks/networks.py images         # pretrained backbones and cnn on the steel photographs

HEATLENS_TEST_DATA names the folder of reference data.
"""

import argparse
import json
import os
import runpy
import time
from pathlib import Path

import numpy as np
from measuring import header, row, say

import heatlens
from heatlens.detect import Setup
from heatlens.inspection.analysis import analyse
from heatlens.inspection.patches import patches_of
from heatlens.io.labels import SUBSURFACE, SURFACE

F1_FLAWS = [(27, 23), (25, 55), (26, 81), (67, 16), (65, 42), (65, 75), (102, 22), (102, 56)]  # model-labelled (x, y)
F1_REACH_PX = 8
COMSOL = {"COMSOL, one inclusion 6.6 mm across": "example-data2.hdf5", "COMSOL, sound": "expected1.hdf5"}
COMSOL_PIXEL_MM = 0.2
WAYS = ("Default detector", "U-Net alone", "`inspect --model`")


def answers(model, path, fps=None, **setup):
    """Return the indications and the class map of each of `WAYS`."""
    analysis = analyse(heatlens.open(path, fps=fps), Setup(**setup))
    alone, patches = model.segment(analysis).classes, []
    for code, name in ((SURFACE, "surface"), (SUBSURFACE, "subsurface")):
        for patch in patches_of(alone == code):
            y, x = np.argwhere(patch.mask).mean(axis=0) + [part.start for part in patch.window]
            patches.append({"class": name, "x_px": x, "y_px": y, "diameter_px": 2 * np.sqrt(patch.mask.sum() / np.pi)})
    detector, both = (
        ([one.row() for one in findings.indications], findings.classes)
        for findings in (analysis.findings, model.revise(analysis).findings)
    )
    return detector, (patches, alone), both


def unet(data, path):
    if path and path.exists():
        model = heatlens.load_model(path)
    else:
        wall, processor = time.perf_counter(), time.process_time()
        model = heatlens.train("simulated", method="unet")
        say(f"Trained in {time.perf_counter() - wall:.0f} s, or {time.process_time() - processor:.0f} s of one core.")
        if path:
            model.save(path)
    header("Data", *WAYS, left=4)
    score = runpy.run_path(str(data / "score.py"))["Score"]
    groups = {"Lab plates": sorted((data / "plates/lab").iterdir())}
    groups |= {f"Field: {plate.name}": [plate] for plate in sorted((data / "plates/field").iterdir())}
    for name, plates in groups.items():
        totals = [score() for _ in WAYS]
        for plate in plates:
            setup = json.loads((plate / "truth.json").read_text())["setup"]
            for total, answer in zip(totals, answers(model, plate / "frames.h5", **setup), strict=True):
                total.add(plate, *answer)
        row(name, *(f"IoU {s.iou:.2f}; {s.found} of {s.defects} found; {s.false_calls} false" for s in totals))

    cells = []
    for calls, _ in answers(model, data / "recordings/F1.mat"):
        places = np.array([call["x_px"] + 1j * call["y_px"] for call in flaws(calls)])
        near = np.abs(places[:, None] - np.array(F1_FLAWS) @ [1, 1j]) < F1_REACH_PX
        cells.append(f"{near.any(axis=0).sum()} of {len(F1_FLAWS)} found; {(~near.any(axis=1)).sum()} other")
    row("F1.mat", *cells)
    for name, file in COMSOL.items():
        found = answers(model, data / "formats/pythermondt_hdf5" / file, pixel_mm=COMSOL_PIXEL_MM)
        sizes = [[f"{call['diameter_px'] * COMSOL_PIXEL_MM:.1f} mm" for call in flaws(calls)] for calls, _ in found]
        row(name, *(", ".join(each) or "nothing" for each in sizes))


def images(data, _):
    header("Method", "Held-out accuracy", "Time of one core, s")
    backbones = [{"backbone": name} for name in ("facebook/dinov2-small", "microsoft/resnet-50")]
    for method, settings in [("auto", {}), *(("pretrained", each) for each in backbones), ("cnn", {})]:
        start = time.process_time()
        model = heatlens.train(data / "images/steel_surface", method=method, settings=settings)
        name = " ".join([f"`{method}`", *settings.values()])
        row(name, f"{100 * model.scores['accuracy']:.1f} %", f"{time.process_time() - start:.0f}")


def flaws(calls):
    return [call for call in calls if call["class"] != "surface"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=("unet", "images"))
    parser.add_argument("model", nargs="?", type=Path)
    arguments = parser.parse_args()
    {"unet": unet, "images": images}[arguments.part](Path(os.environ["HEATLENS_TEST_DATA"]), arguments.model)
