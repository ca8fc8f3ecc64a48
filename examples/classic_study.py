"""The classic study: tell sound, surface and in-depth regions of a GFRP plate apart, from R² to a network.

python examples/classic_study.py [FOLDER]      # prints Markdown tables, and draws two figures into FOLDER
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import recall_score, roc_curve

import heatlens
from heatlens.features.decay_stack import PHYSICAL
from heatlens.io.labels import PALETTE, SOUND, SUBSURFACE
from heatlens.learn import Feature, Recipe, evaluate
from heatlens.learn.folds import split
from heatlens.physics.materials import material
from heatlens.physics.scene import Camera, Flaw, Heating, Lamp, Mark, Plate, Scene
from heatlens.physics.shapes import Shape
from heatlens.training.lessons import Lesson, pixel_samples
from heatlens.training.painting import cluster_stack, features_of

NAMES = {0: "sound", 1: "surface", 2: "in-depth"}
FPS, DURATION_S, NOISE_K = 20, 90, 0.02  # of the master recording, from which every other is cut
USUAL = {"fps": 10, "duration_s": 45, "noise_k": 0.02}
CHANGES = [{}, {"fps": 2}, {"fps": 20}, {"duration_s": 15}, {"duration_s": 90}, {"noise_k": 0.1}, {"noise_k": 0.3}]
METHODS = {"k-NN": "knn", "SVM": "svm", "Decision tree": "tree", "Network": "mlp"}
CLUSTERS = 6


def gfrp_plate():
    """A 5 mm plate with ten flaws from 0.8 to 3.1 mm deep, and ten marks, lighter and darker."""
    places = [(16 + 32 * column, 15 + 30 * row) for row in range(4) for column in range(5)]
    flaws = [
        Flaw("hole" if n % 2 else "delamination", Shape(x, y, (14, 10, 12)[n % 3]), 0.8 + 0.25 * n)
        for n, (x, y) in enumerate(places[::2])
    ]
    marks = [
        Mark("paint", Shape(x, y, (8, 12, 10)[n % 3]), absorption=1 + (-1) ** n * (0.1 + 0.02 * n))
        for n, (x, y) in enumerate(places[1::2])
    ]
    heating = Heating(energy_j_cm2=3.0, lamps=(Lamp(0.2, 0.45, 0.35, 0.5), Lamp(0.85, 0.55, 0.3, 0.5)))
    camera = Camera(FPS, DURATION_S, rows=120, columns=160, cold_frames=60, delay_s=0.04, noise_k=NOISE_K)
    return heatlens.simulate(Scene(Plate(material("gfrp"), 5.0), camera, heating, tuple(flaws), tuple(marks)))


def filmed(master, fps, duration_s, noise_k):
    """The same test as a slower, shorter or noisier camera would have seen it."""
    kept = [n for n in range(0, len(master), FPS // fps) if master.times[n] <= master.times[60] + duration_s]
    frames = np.array([master[n] for n in kept]) * np.float32(0.02)  # counts to kelvin
    frames += np.sqrt(noise_k**2 - NOISE_K**2) * np.random.default_rng(0).standard_normal(frames.shape, np.float32)
    return heatlens.Recording.from_array(frames, times=master.times[kept])


def best_threshold(r2, truth):
    """The R² below which calling a pixel in-depth gives the best mean of the two recalls."""
    false, true, thresholds = roc_curve(truth == SUBSURFACE, -r2)
    return -thresholds[np.argmax(true - false)]


def shifts_of_r2(master, truth):
    """How R² moves with the camera's settings, and what that does to a threshold that was set once."""
    rows, threshold, known = [], None, truth != 255
    for change in CHANGES:
        test = USUAL | change
        r2 = heatlens.maps.r2(filmed(master, **test)).r2
        threshold = threshold or best_threshold(r2[known], truth[known])
        medians = [f"{np.median(r2[truth == code]):.4f}" for code in NAMES]
        called = [f"{100 * np.mean(r2[truth == code] <= threshold):.0f} %" for code in (SUBSURFACE, SOUND)]
        rows.append([*test.values(), *medians, *called])
    header = ["Hz", "Seconds", "Noise, K", *(f"R², {name}" for name in NAMES.values())]
    return [*header, "In-depth found", "Sound called in-depth"], rows


def recalls(truth, predicted):
    each = recall_score(truth, predicted, average=None)
    return [f"{100 * share:.0f} %" for share in (*each, each.mean())]


def named_clusters(numbers, samples):
    """Give each cluster the class that it holds most of, by labels from outside each held-out fold."""
    predicted = np.zeros(len(samples), int)
    for train, test in split(samples, 5):
        votes = np.zeros((numbers.max() + 1, len(NAMES)))
        np.add.at(votes, (numbers[train], samples.y[train]), 1 / np.bincount(samples.y[train])[samples.y[train]])
        predicted[test] = votes.argmax(axis=1)[numbers[test]]
    return predicted


def scores(stack, r2, clusters, truth):
    """Every method on the same pixels and folds. None of them sees the detector's own calls."""
    samples = pixel_samples([Lesson("plate", stack, truth)], NAMES, Recipe(), 3000)
    at = tuple(samples.positions.T)
    physical = replace(samples, x=samples.x[:, : len(PHYSICAL)], features=samples.features[: len(PHYSICAL)])
    alone = replace(samples, x=r2[at][:, None], features=(Feature("R²"),))
    baseline = evaluate(alone, Recipe("tree", {"max_leaf_nodes": 4, "min_leaf": 20, "class_weight": "balanced"}))
    rows = [["R² thresholds", "R²", *recalls(baseline.truth, baseline.predicted)]]
    for name, numbers in clusters.items():
        rows.append([name, "contrasts, no labels", *recalls(samples.y, named_clusters(numbers[at], samples))])
    for name, method in METHODS.items():
        held_out = evaluate(physical, Recipe(method))
        rows.append([name, "physical", *recalls(held_out.truth, held_out.predicted)])
    rows.append(["The default detector", "its own fit, no labels", *recalls(samples.y, stack.classes[at])])
    return ["Method", "Features", *(name.capitalize() for name in NAMES.values()), "Mean"], rows


def draw(folder, truth, r2, stack, clusters):
    figure = Figure((11, 3), layout="constrained")
    plate, image, spread = figure.subplots(1, 3)
    plate.imshow(PALETTE[truth])
    plate.set(title="Surface (blue) and in-depth (orange)", xticks=[], yticks=[])
    figure.colorbar(image.imshow(1 - r2, norm="log", vmin=1e-4, vmax=0.1), shrink=0.8)
    image.set(title="1 − R² of the log-log line", xticks=[], yticks=[])
    for code, name in NAMES.items():
        style = {"histtype": "step", "color": PALETTE[code] / 255, "label": name}
        values = 1 - r2[truth == code]
        spread.hist(values, np.geomspace(1e-4, 0.1, 50), weights=np.full(len(values), 1 / len(values)), **style)
    spread.set(xlabel="1 − R²", xscale="log", yticks=[], title="Its spread in each class")
    spread.legend(frameon=False)
    figure.savefig(folder / "classic-r2.png", dpi=90)

    figure = Figure((11, 5.8), layout="constrained")
    shown = ("surface, 1 px", "early contrast, 1 px", "late contrast, 1 px", "second derivative's peak")
    axes = figure.subplots(2, 3).ravel()
    for each, name in zip(axes, shown, strict=False):
        each.imshow(stack.images[PHYSICAL.index(name)], cmap="RdBu_r", vmin=-2.5, vmax=2.5)
        each.set(title=name.removesuffix(", 1 px").capitalize(), xticks=[], yticks=[])
    for each, (name, numbers) in zip(axes[len(shown) :], clusters.items(), strict=True):
        each.imshow(numbers, cmap="tab10", vmin=0.5, vmax=10.5, interpolation="nearest")
        each.set(title=name, xticks=[], yticks=[])
    figure.savefig(folder / "classic-features.png", dpi=75)


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|")
    print()


def main(folder):
    plate = gfrp_plate()
    print_table(*shifts_of_r2(plate.recording, plate.classes))
    recording = filmed(plate.recording, **USUAL)
    r2 = heatlens.maps.r2(recording).r2
    found = heatlens.inspect(recording, pixel_mm=1, material="gfrp", thickness_mm=5, keep_analysis=True)
    stack = features_of(found.analysis)
    ways = {"k-means": "kmeans", "Hierarchical": "agglomerative"}
    clusters = {name: cluster_stack(stack, method, CLUSTERS).numbers for name, method in ways.items()}
    print_table(*scores(stack, r2, clusters, plate.classes))
    folder.mkdir(parents=True, exist_ok=True)
    draw(folder, plate.classes, r2, stack, clusters)


if __name__ == "__main__":
    sys.stdout.reconfigure(encoding="utf-8")
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "classic-study"))
