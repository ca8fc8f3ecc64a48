"""Make the manual's pictures again, from simulated plates.

    python docs/pictures.py [figures] [reports] [viewer]        # with no display: xvfb-run -a python ...

"reports" needs Chromium and the extra "test"; "viewer" needs the extra "viewer", and a screen of 1360 x 860.
The classic study's pictures come from examples/classic_study.py, and pod.png from benchmarks/pod_curve.py.
"""

import argparse
import os
import shutil
import tempfile
import time
from functools import cache
from io import BytesIO
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

import heatlens
from heatlens.demo import demo_plate
from heatlens.io.labels import PALETTE
from heatlens.simulation import random_scene, save_plates

IMAGES = Path(__file__).parent / "images"
PAGE_WIDTH = 1040
LIMIT_MM = 15  # as in first-inspection.md


def keep(name, png):
    """Write a picture in 256 colours, which takes a third of the space."""
    image = Image.open(BytesIO(png)).convert("RGB")
    image.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2, dither=Image.Dither.NONE).save(
        IMAGES / f"{name}.png", optimize=True
    )
    print(f"{name}.png: {(IMAGES / f'{name}.png').stat().st_size // 1000} kB", flush=True)


@cache
def inspected():
    plate, setup = demo_plate()
    return plate.recording, setup, heatlens.inspect(plate.recording, **setup, keep_analysis=True)


def figures(_):
    recording, _, found = inspected()
    maps = {one.name: one for one in found.maps}
    frame = len(recording) // 4
    steps = {
        f"One frame, at {recording.times[frame]:.0f} s": (recording[frame], "inferno"),
        "The surface, less the lamps": (maps["surface"].image, "gray"),
        "What a sound plate does not explain": (maps["contrast"].image, "gray"),
        "Fitted flaws (orange) and marks (blue)": (PALETTE[found.classes], None),
    }
    sheet("detection-steps", steps, 2)
    classic = ("r2", "tsr-second-derivative", "ppt-phase", "pct-2", "dac", "kurtosis")
    sheet("maps", {maps[name].title: (maps[name].image, "viridis") for name in classic}, 3)
    cooling(found)


def sheet(name, images, columns):
    rows = len(images) // columns
    figure = Figure((8.4, 7.1 * rows / columns), layout="constrained")
    for axes, (title, (image, colours)) in zip(figure.subplots(rows, columns).flat, images.items(), strict=True):
        low, high = np.nanpercentile(image, (0.2, 99.8))
        axes.imshow(image, cmap=colours, vmin=low, vmax=high, interpolation="nearest")
        axes.set_title(title, fontsize=11 if columns < 3 else 9)
        axes.set_axis_off()
    drawn(name, figure)


def cooling(found):
    """Draw the curves over the shallowest flaw, a middle one and the deepest."""
    flaws = sorted((one for one in found.indications if one.depth_mm), key=lambda one: one.depth_mm)
    figure = Figure((7, 3.6), layout="constrained")
    axes = figure.subplots()
    for one, colour in zip((flaws[1], flaws[-2], flaws[-1]), ("#d55e00", "#e69f00", "#0072b2"), strict=True):
        curve = found.curves[one.id]
        axes.loglog(curve.times, curve.rise / curve.sound[0], color=colour, label=f"Flaw {one.depth_mm:.1f} mm deep")
    axes.loglog(curve.times, curve.sound / curve.sound[0], "k--", label="Sound material")
    axes.set(xlabel="Time since the flash (s)", ylabel="Rise, over that at the start")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:g}")
    axes.legend(frameon=False)
    axes.spines[["top", "right"]].set_visible(False)
    drawn("cooling", figure)


def drawn(name, figure):
    figure.savefig(png := BytesIO(), format="png", dpi=100)
    keep(name, png.getvalue())


def reports(folder):
    from playwright.sync_api import sync_playwright

    recording, setup, found = inspected()
    found.save(folder / "found")
    heatlens.inspect(recording, **setup, max_diameter_mm=LIMIT_MM).save(folder / "judged")
    save_plates([random_scene(seed, material="cfrp") for seed in range(4)], folder / "plates")
    heatlens.train(folder / "plates/manifest-kinds.csv", method="forest").report(folder / "model.html")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": PAGE_WIDTH, "height": 800}, color_scheme="light")

        def cut(name, file, first, last):
            """Keep a page from the top of one element to the foot of another."""
            page.goto((folder / file).as_uri())
            top, foot = (page.locator(selector).first.bounding_box() for selector in (first, last))
            y = max(top["y"] - 10, 0)
            clip = {"x": 0, "y": y, "width": PAGE_WIDTH, "height": foot["y"] + foot["height"] + 10 - y}
            keep(name, page.screenshot(full_page=True, clip=clip))

        cut("report", "found/report.html", "body", "#part")
        cut("report-table", "found/report.html", "#indications", "#indications")
        cut("report-coverage", "found/report.html", "#coverage", "#coverage")
        cut("report-rejected", "judged/report.html", "body", ".tiles")
        cut("report-learning", "model.html", "body", "figure")


def viewer(_):
    os.environ["NAPARI_CONFIG"] = ""  # neither read nor write the user's preferences
    from qtpy.QtCore import QBuffer
    from qtpy.QtWidgets import QApplication

    from heatlens.viewer.source import Source
    from heatlens.viewer.window import open_window

    panel = open_window()
    session, inspecting, teaching = panel.session, panel.inspecting, panel.teaching

    def settle():
        for _ in range(3):
            time.sleep(0.1)
            QApplication.processEvents()
            session.tasks.wait()

    def shoot(name):
        settle()
        panel.window().grab().save(png := QBuffer(), "PNG")
        keep(f"viewer-{name}", bytes(png.data().data()))

    session.show(Source.demo)
    settle()
    panel.maps.choice.setCurrentText("TSR first derivative")
    session.pointed.emit(103, 99)
    shoot("look")

    panel.setup.numbers["max_diameter_mm"].set_value(18)
    inspecting.inspect()
    settle()
    inspecting.table.selectRow(3)
    inspecting.toggle_dismissed()
    inspecting.note.setText("A bonded bracket")
    session.viewer.reset_view()
    shoot("review")

    panel.tabs.setCurrentIndex(2)
    strokes = {"sound": (88, 15, 88, 140), "surface": (70, 58, 73, 61), "subsurface": (29, 30, 34, 37)}
    for name, ends in (strokes | {"insert": (35, 89, 40, 94), "hole": (33, 153, 38, 158)}).items():
        teaching.classes.choose(code := teaching.strokes.add_class(name))
        teaching.take_brush()
        for place in np.linspace(ends[:2], ends[2:], 100):
            teaching.strokes.layer.paint(place, code + 1)
    shoot("teach")
    session.work.clear()
    session.viewer.close()


if __name__ == "__main__":
    parts = {part.__name__: part for part in (figures, reports, viewer)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help="by default, all")
    if unknown := set(chosen := parser.parse_args().parts or parts) - set(parts):
        parser.error(f"there is no part {unknown.pop()}")
    with tempfile.TemporaryDirectory() as scratch:
        for name in chosen:
            parts[name](Path(scratch))
