"""Score default inspections of fresh random plates from the simulator, and sort the errors by cause.

Usage: python benchmarks/accuracy.py [--plates 500] [--seed 8000] [--keep FOLDER]
Simulating takes most of the time. --keep, or HEATLENS_PLATES, names a folder to keep the plates in: 15 GB for 500.
"""

import argparse
import os
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from measuring import header, row
from plates import BENCHES, HEATINGS, plate
from scoring import BAD_DEPTH, bad_depths, score

from heatlens.physics.materials import MATERIALS
from heatlens.recording.tiles import limit_threads

FAMILIES = {
    "Composites": ("cfrp", "gfrp"),
    "Metals": tuple(name for name, one in MATERIALS.items() if one.diffusivity > 2),
    "Plastics, concrete": tuple(n for n, one in MATERIALS.items() if one.diffusivity < 2 and not n.endswith("frp")),
}
LESS_KNOWN = {"`--material`": ("material",), "`--thickness-mm`": ("thickness_mm",)}
RETRIED_PLATES = 75
COLUMNS = ("Plates", "Found", "False", "IoU", "Depth error", "In interval", "Diameter error", "In interval")


def scores_of(seed, first, keep):
    """Return a plate's score, and for the first plates those with less known of the part."""
    one = plate(seed, keep)
    return [score(one), *(score(one, given) for given in LESS_KNOWN.values() if seed < first + RETRIED_PLATES)]


def errors(pairs, figure, truth):
    """Return the median error of a figure and the share of truths in its interval, as two cells."""
    table = np.reshape([(*getattr(pair, figure), pair.flaw[truth]) for pair in pairs], (-1, 4))
    value, low, high, true = table[np.isfinite(table[:, 0])].T
    if not len(value):
        return "none given", ""
    return (
        f"{100 * np.median(np.abs(value / true - 1)):.1f} %",
        f"{100 * np.mean((low <= true) & (true <= high)):.0f} %",
    )


def cells(scores):
    pairs, (both, either) = [pair for one in scores for pair in one.pairs], np.sum([one.pixels for one in scores], 0)
    return (
        len(scores),
        f"{len(pairs)} of {len(pairs) + sum(len(one.misses) for one in scores)}",
        sum(len(one.false_calls) for one in scores),
        f"{both / max(either, 1):.2f}",
        *errors(pairs, "depths", "depth_mm"),
        *errors(pairs, "diameters", "diameter_mm"),
    )


def groups(scores):
    """Yield the name and the scores of each row."""
    kinds = [("**All**", "heating", HEATINGS)]
    kinds += [(f"Heating: {name}", "heating", (name,)) for name in dict.fromkeys(HEATINGS)]
    kinds += [(name, "material", members) for name, members in FAMILIES.items()]
    kinds += [(f"Bench: {name or 'clean'}", "trouble", (name or "",)) for name in dict.fromkeys(BENCHES)]
    for name, key, members in kinds:
        if some := [one for one in scores if one.about[key] in members]:
            yield name, some


def print_scores(scores):
    header("Plates", "Number", *COLUMNS[1:])
    for name, some in groups(scores):
        row(name, *cells(some))
    found, true, false = np.sum([one.marks for one in scores], axis=0)
    print(f"\nOf {true} surface marks, {found} were found, with {false} false.")


def print_causes(scores):
    header("Error", "Cause", "Count", left=2)
    for name, cases in {
        "Missed flaw": [case for one in scores for case in one.misses],
        "False call": [case for one in scores for case in one.false_calls],
        f"Depth off by over {100 * BAD_DEPTH:.0f} %": [case for one in scores for case in bad_depths(one)],
    }.items():
        for place, (cause, count) in enumerate(Counter(cause for cause, _ in cases).most_common()):
            row("" if place else name, cause, count)


def print_less_known(results):
    header(f"Given, on the first {len(results)} plates", "Flaws with a depth", "Depth error", "In interval")
    for name, scores in zip(
        ("`--diffusivity` and `--thickness-mm`", *LESS_KNOWN), zip(*results, strict=True), strict=True
    ):
        pairs = [pair for one in scores for pair in one.pairs]
        row(name, sum(np.isfinite(pair.depths[0]) for pair in pairs), *errors(pairs, "depths", "depth_mm"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--plates", type=int, default=500)
    parser.add_argument("--seed", type=int, default=8000)
    parser.add_argument("--keep", type=Path, default=os.environ.get("HEATLENS_PLATES"))
    options = parser.parse_args()
    with ProcessPoolExecutor(initializer=limit_threads, initargs=(1,)) as pool:
        seeds = range(options.seed, options.seed + options.plates)
        results = list(pool.map(partial(scores_of, first=options.seed, keep=options.keep), seeds))
    print_scores([one[0] for one in results])
    print_causes([one[0] for one in results])
    print_less_known(results[:RETRIED_PLATES])
