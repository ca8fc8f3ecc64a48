"""Time the commands that neither inspect nor learn, from the command line and from Python, beside any alternative.

Usage: python benchmarks/commands.py [convert] [simulate] [plan] [stitch] [pod] [demo] [--quick]
"""

import argparse
import tempfile
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import cv2
import h5py
import numpy as np
import pandas as pd
import tifffile
from measuring import command_seconds, header, row
from readers import LARGE, QUICK, SMALL, film_of, seconds
from sklearn.linear_model import LogisticRegression

import heatlens
from heatlens.demo import demo
from heatlens.inspection.files import write_result
from heatlens.maps import Map
from heatlens.simulation import read_scene

SCENE = """
    plate = {{material = "gfrp", thickness_mm = 4}}
    camera = {{fps = {fps}, duration_s = 45, pixel_mm = 0.5, rows = {rows}, columns = {columns}}}
    flaws = [{{kind = "delamination", x_mm = 25, y_mm = 30, diameter_mm = 8, depth_mm = 1}},
             {{kind = "hole", x_mm = 55, y_mm = 25, diameter_mm = 10, depth_mm = 2}}]
"""
STEP = 0.75  # of a view, from each to the next


def report(title, words, work, rival=None, name=""):
    """Print a row. The command runs first, and leaves the caches warm for the others."""
    typed, own = command_seconds(*words, repeats=1), seconds(work)
    theirs = rival and seconds(rival)
    row(
        title,
        f"{typed:.2f}",
        f"{own:.2f}",
        *([f"{theirs:.2f} ({name})", f"{theirs / own:.1f}x"] if rival else ["", ""]),
    )


def convert(quick):
    def with_h5py():
        frames = np.load("film.npy", mmap_mode="r")
        with h5py.File("other.h5", "w") as file:
            file.create_dataset("frames", data=frames, chunks=(16, 32, frames.shape[2]), shuffle=True, compression=1)

    def with_tifffile():
        packing = {"compression": "zlib", "compressionargs": {"level": 1}, "predictor": True, "maxworkers": 2}
        tifffile.imwrite("other.tif", np.load("film.npy", mmap_mode="r"), **packing)

    for count, rows, columns in (SMALL, QUICK if quick else LARGE):
        np.save("film.npy", film_of(count, rows, columns))
        for out, rival, name in (("out.h5", with_h5py, "h5py"), ("out.tif", with_tifffile, "tifffile")):
            report(
                f"`convert` {count} frames of {columns} x {rows} to {Path(out).suffix}",
                ["convert", "film.npy", out, "--overwrite"],
                lambda out=out: heatlens.convert("film.npy", out, overwrite=True),
                rival,
                name,
            )


def scene_file(count, rows, columns):
    (path := Path("scene.toml")).write_text(SCENE.format(fps=(count - 10) / 45, rows=rows, columns=columns))
    return path


def simulate(quick):
    for count, rows, columns in (SMALL, QUICK if quick else LARGE):
        scene = scene_file(count, rows, columns)
        report(
            f"`simulate` {count} frames of {columns} x {rows}",
            ["simulate", "--scene", scene, "--out", "plate"],
            lambda scene=scene: heatlens.simulate(read_scene(scene)).save("plate"),
        )


def plan(quick):
    report("`plan`", ["plan", "--thickness-mm", 3, "--material", "cfrp"], lambda: heatlens.plan(3, material="cfrp"))


def make_views(folder, down, across, rows, columns):
    """Save results that are alike but for their surfaces, which are overlapping pieces of one texture."""
    found = heatlens.inspect(film_of(*SMALL))
    rng = np.random.default_rng(0)
    part = cv2.GaussianBlur(rng.normal(size=(down * rows, across * columns)).astype(np.float32), (0, 0), 1)
    surfaces = []
    for top, left in np.argwhere(np.ones((down, across))) * (int(STEP * rows), int(STEP * columns)):
        surface = part[top : top + rows, left : left + columns] + rng.normal(0, 0.05, (rows, columns))
        maps = tuple(Map(one.name, one.title, one.unit, np.float32(surface)) for one in found.maps)
        view = replace(found, maps=maps, classes=np.zeros((rows, columns), np.uint8), indications=())
        (path := folder / f"view-{len(surfaces)}").mkdir(parents=True)
        write_result(view, path)
        surfaces.append(cv2.cvtColor(np.uint8(np.clip(128 + 150 * surface, 0, 255)), cv2.COLOR_GRAY2BGR))
    return surfaces


def stitch(quick):
    for number, (down, across, rows, columns) in enumerate([(1, 2, 120, 160), (6, 8, 120, 160), (2, 3, 512, 640)]):
        surfaces = make_views(folder := Path(f"views-{number}"), down, across, rows, columns)
        views = sorted(folder.iterdir())

        def with_opencv(surfaces=surfaces):
            """Return whether it joins every view."""
            stitcher = cv2.Stitcher.create(cv2.Stitcher_SCANS)
            stitcher.setPanoConfidenceThresh(0.3)
            return stitcher.stitch(surfaces)[0] == cv2.Stitcher_OK and len(stitcher.component()) == len(surfaces)

        report(
            f"`stitch` {len(views)} views of {columns} x {rows}",
            ["stitch", folder, "--out", "whole"],
            lambda views=views: heatlens.stitch(views).save("whole"),
            with_opencv if rows > SMALL[1] and with_opencv() else None,
            "OpenCV",
        )


def pod(quick):
    def with_scikit_learn():
        trials = pd.read_csv("trials.csv")
        LogisticRegression(C=np.inf).fit(np.log(trials[["size"]]), trials["hit"])

    rng = np.random.default_rng(0)
    for count in (100, 10_000 if quick else 100_000):
        size = np.exp(rng.uniform(0, 3, count))
        signal = size * np.exp(rng.normal(0, 0.5, count))
        pd.DataFrame({"size": size, "hit": 1 * (signal > 4), "signal": signal.clip(2, 20)}).to_csv("trials.csv")
        words = ["pod", "trials.csv", "--out", "pod"]
        hits, signals = (lambda more=more: heatlens.fit_pod("trials.csv", **more) for more in ({}, {"threshold": 4}))
        report(f"`pod` of {count:,} hits", words, hits, with_scikit_learn, "scikit-learn")
        report(f"`pod` of {count:,} censored signals", [*words, "--threshold", 4], signals)


def show(quick):
    report("`demo`", ["demo"], lambda: demo().save("heatlens-demo"))


JOBS = {"convert": convert, "simulate": simulate, "plan": plan, "stitch": stitch, "pod": pod, "demo": show}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(JOBS), help="the commands to time (default: all)")
    parser.add_argument("--quick", action="store_true", help="use fewer frames and rows")
    arguments = parser.parse_args()
    header("Job", "Command, s", "Python, s", "Alternative, s", "Speed")
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for job in arguments.jobs:
            JOBS[job](arguments.quick)
