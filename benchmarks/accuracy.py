"""Score default inspections of fresh random plates from the simulator.

Usage: python benchmarks/accuracy.py [--lab 100] [--each 4] [--seed 3000] [CASE...]
Runs --lab clean plates, then --each of every trouble and heating, or only of the cases named.
"""

import argparse
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import heatlens
from heatlens.inspection.known import match
from heatlens.physics.troubles import TROUBLES
from heatlens.recording.tiles import limit_threads
from heatlens.simulation import good_part, random_scene, simulate

HEATINGS = ("step", "lock-in")


def score(job):
    """Return the counts of one plate, and the error of each depth and diameter."""
    case, seed = job
    scene = random_scene(seed, **({} if case == "lab" else {"heating" if case in HEATINGS else "trouble": case}))
    plate = simulate(scene)
    setup = {key: value for key, value in plate.truth["setup"].items() if key != "fps"}
    reference = simulate(good_part(scene)).recording if scene.plate.sections else None
    found = heatlens.inspect(plate.recording, reference=reference, **setup)
    called, true = found.classes == 2, plate.classes == 2
    counts, errors = Counter(plates=1, both=int((called & true).sum()), either=int((called | true).sum())), []
    for kind in ("flaws", "marks"):
        features = [one for one in plate.truth["features"] if (one["kind"] == "mark") == (kind == "marks")]
        calls = [one for one in found.indications if (one.class_name == "surface") == (kind == "marks")]
        places = [(one["x"], one["y"], one["diameter_mm"] / setup["pixel_mm"]) for one in features]
        hits = match(places, [(one.x_px, one.y_px) for one in calls])
        pairs = [(calls[hit], feature) for hit, feature in zip(hits, features, strict=True) if hit is not None]
        counts.update({kind: len(features), f"{kind} found": len(pairs), f"{kind} false": len(calls) - len(pairs)})
        for call, feature in pairs if kind == "flaws" else ():
            low, high = call.depth_interval_mm or (np.nan, np.nan)
            depth, diameter = feature["depth_mm"], feature["diameter_mm"]
            covered = np.nan if np.isnan(low) else low <= depth <= high
            errors.append((abs((call.depth_mm or np.nan) / depth - 1), abs(call.diameter_mm / diameter - 1), covered))
    return counts, errors


def row(name, results):
    counts, errors = sum((result[0] for result in results), Counter()), [e for result in results for e in result[1]]
    depth, size, covered = (column[np.isfinite(column)] for column in np.reshape(errors, (-1, 3)).T)
    cells = [
        name,
        counts["plates"],
        f"{counts['flaws found']} of {counts['flaws']}",
        counts["flaws false"],
        f"{counts['both'] / max(counts['either'], 1):.2f}",
        f"{100 * np.median(depth):.1f} %" if depth.size else "none given",
        f"{100 * covered.mean():.0f} %" if depth.size else "",
        f"{100 * np.median(size):.1f} %",
        f"{counts['marks found']} of {counts['marks']}",
        counts["marks false"],
    ]
    print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=["lab", *TROUBLES, *HEATINGS])
    parser.add_argument("--lab", type=int, default=100)
    parser.add_argument("--each", type=int, default=4)
    parser.add_argument("--seed", type=int, default=3000)
    options = parser.parse_args()
    print(
        "| Set-up | Plates | Found | False | IoU | Depth error | In interval | Diameter error | Marks | False marks |"
    )
    print("|---" * 10 + "|")
    troubled = []
    with ProcessPoolExecutor(initializer=limit_threads, initargs=(1,)) as pool:
        for case in options.cases:
            seeds = range(options.seed, options.seed + (options.lab if case == "lab" else options.each))
            results = list(pool.map(score, [(case, seed) for seed in seeds]))
            row(case, results)
            troubled += results if case != "lab" else []
    if troubled:
        row("all but lab", troubled)
