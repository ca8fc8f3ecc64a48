"""Heatlens's own probability of detection against diameter over depth, on simulated plates; and the bound's coverage.

Usage: python benchmarks/pod_curve.py [--plates 60] [--coverage RUNS]
Writes docs/images/pod.png, in about two minutes on two cores. With --coverage, it checks the 95 % bound instead.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from heatlens import fit_pod
from heatlens.physics import layout
from heatlens.physics.shapes import Shape
from heatlens.pod.likelihood import Model, level_of, probability
from heatlens.pod.simulated import trials_of
from heatlens.report.pod import plots
from heatlens.simulation import random_scene

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "pod.png"
FIRST_SEED = 70_000  # far from the seeds that the detector was developed on
RATIOS = (0.3, 8.0)
DEPTHS = (0.15, 0.72)  # of the thickness
LEAST_PX = 1.5  # the simulator's cells are a pixel wide
FLAWS = 16


def plate(seed):
    """Return a random plate and bench, with holes, delaminations and inserts of log-uniform diameter over depth."""
    scene, rng = random_scene(seed, flaws=0, marks=2), np.random.default_rng(seed)
    while len(scene.flaws) < FLAWS:
        flaw = layout.draw_flaw(scene, rng, Shape(0, 0, 1), depths=DEPTHS)
        diameter = layout.log_uniform(rng, *RATIOS) * flaw.depth_mm
        if diameter >= LEAST_PX * scene.camera.pixel_mm:
            if not (shape := layout.place(scene, rng, Shape(0, 0, diameter))):
                break
            scene = layout.add(scene, replace(flaw, shape=shape))
    return scene


def curve(count):
    scenes = [plate(FIRST_SEED + step) for step in range(count)]
    trials = trials_of(scenes, "simulated plates")
    ratio, hit = trials.numbers("diameter_over_depth"), trials.numbers("hit")
    kinds = np.array([kind for scene in scenes for kind in (*(flaw.kind for flaw in scene.flaws), "")])
    pods = {"All": fit_pod(trials, size="diameter_over_depth")}
    for kind in layout.USUAL_KINDS:
        pods[kind.capitalize() + "s"] = fit_pod({"size": ratio[kinds == kind], "hit": hit[kinds == kind]})
    print("| Simulated flaws | Number | Found | a50 | a90 | a90/95 | Largest missed |\n|---|---|---|---|---|---|---|")
    for name, pod in pods.items():
        figures = " | ".join(f"{at:.2f}" if at else "–" for at in (pod.a50, pod.a90, pod.a90_95, pod.largest_miss))
        print(f"| {name} | {len(pod.trials.hit)} | {pod.trials.hit.sum()} | {figures} |")
    false = pods["All"].false_calls
    print(f"\nFalse calls: {np.nansum(trials.numbers('false_calls')):.0f}, on {false.calls} of {false.sites} plates.")
    for name, pod in pods.items():
        for sentence in (*pod.reasons, *pod.warnings):
            print(f"\n{name}: {sentence}")
    PICTURE.write_bytes(plots.png(plots.detection, pods["All"]))


def coverage(runs):
    """Sizes are log-uniform over a factor of 30, with a50 in the middle. Hits that do not overlap give no curve."""
    print("| Data | Flaws | a90/95 is at least the true a90 |\n|---|---|---|")
    rng = np.random.default_rng(0)
    cases = [("logit", 30), ("logit", 60), ("logit", 200), ("probit", 60), ("signal", 20), ("censored signal", 40)]
    for kind, count in cases:
        link, slope = ("logit", 3) if kind == "logit" else ("probit", 1.8)
        covered = []
        while len(covered) < runs:
            x = rng.uniform(-1.7, 1.7, count)
            if kind == link:
                hit = rng.random(count) < probability(link, slope * x)
                if x[~hit].max() <= x[hit].min():
                    continue
                model = Model(x, hit.astype(float), link)
            else:
                window = (-np.inf, np.inf) if kind == "signal" else (-0.2, 1.2)
                model = Model(x, x + rng.normal(size=count) / slope, link, window)
            covered.append(model.size_bound(0.9, largest=level_of(link, 0.9) / slope) is None)
        print(f"| {kind.capitalize()} | {count} | {100 * np.mean(covered):.1f} % |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plates", type=int, default=60)
    parser.add_argument("--coverage", type=int, metavar="RUNS")
    arguments = parser.parse_args()
    coverage(arguments.coverage) if arguments.coverage else curve(arguments.plates)
