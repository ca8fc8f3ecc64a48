"""Time the viewer in a real window, on a recording of 2000 x 512 x 512.

    python benchmarks/viewer.py [--recording FILE.npy]        # with no display: xvfb-run -a python ...

Without a file, the plate of speed.py is simulated first. Each time runs from the action until the window has been
drawn again. The alternatives are what napari and Matplotlib do alone with the same file.
"""

import argparse
import gc
import os
import tempfile
import time
from pathlib import Path

import numpy as np

os.environ["NAPARI_CONFIG"] = ""  # neither read nor write the user's preferences

from qtpy.QtWidgets import QApplication

from heatlens.viewer.window import open_window

SETUP = {"fps": 50.0, "pixel_mm": 0.5, "material": "gfrp", "thickness_mm": 4.0}
REPEATS, STROKES = 40, 8


def row(title, target, action, arguments):
    """Print the median and the worst time of an action, after one call to warm up."""
    wall, processor = [], []
    for argument in arguments:
        start = time.perf_counter(), time.process_time()
        action(argument)
        QApplication.processEvents()
        wall.append(1000 * (time.perf_counter() - start[0]))
        processor.append(1000 * (time.process_time() - start[1]))
    figures = np.median(wall[1:]), max(wall[1:]), np.median(processor[1:])
    print(f"| {title} | {target} | {' | '.join(f'{figure:.0f}' for figure in figures)} |", flush=True)


def main(path):
    panel = open_window(path, **SETUP)
    session, viewer, teaching = panel.session, panel.session.viewer, panel.teaching
    viewer.window.resize(1280, 800)
    gc.freeze()
    session.tasks.wait()
    canvas, random = viewer.window._qt_viewer.canvas.native, np.random.default_rng(0)
    frames = random.integers(0, len(session.source.recording), REPEATS)
    pixels = random.integers(0, session.stage.shape, (REPEATS, 2)).tolist()

    def show_frame(frame):
        viewer.dims.set_point(0, frame)
        canvas.repaint()

    def show_map(step):
        panel.maps.slider.setValue(step)
        canvas.repaint()

    def show_curve(pixel):
        viewer.cursor.position = (0, *pixel)
        panel.plot.repaint()

    print("| Action | Target, ms | Median, ms | Worst, ms | Median CPU, ms |\n|---|---|---|---|---|")
    row("Change the frame", 50, show_frame, frames)
    row("Draw the same frame again, which is OpenGL's share", "", lambda _: canvas.repaint(), frames)
    row("Show a pixel's curve, fit and derivatives", 50, show_curve, pixels)
    panel.maps.choice.setCurrentText("TSR second derivative")
    row("Move a map's time", "", show_map, range(REPEATS))

    panel.inspecting.inspect()
    session.tasks.wait()
    panel.tabs.setCurrentIndex(2)
    layer, flaws = teaching.strokes.layer, session.found.indications
    code = teaching.strokes.add_class("void")

    def draw(value, *ends):
        with layer.block_history():
            for place in np.linspace(*ends, 40):
                layer.paint(place, value)

    def stroke(number):
        before, one = teaching.painting, flaws[number]
        draw(1 + (code if number % 2 else 2), (one.y_px, one.x_px - 2), (one.y_px, one.x_px + 2))
        while teaching.painting is before and not panel.message.text():
            time.sleep(0.002)
            QApplication.processEvents()
            session.tasks.wait()
        assert teaching.painting is not before, panel.message.text()
        canvas.repaint()

    draw(1, (20, 20), (20, 300))
    row("From a stroke to a new prediction and uncertainty", 1000, stroke, range(STROKES + 1))

    session.work.clear()
    viewer.close()
    alternatives(path, frames, pixels)


def alternatives(path, frames, pixels):
    import napari
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    array, viewer, figure = np.load(path, mmap_mode="r"), napari.Viewer(), Figure((4.3, 3))
    viewer.window.resize(1280 - 430, 800)  # the same canvas, with no panel beside it
    viewer.add_image(array, colormap="inferno", auto_contrast=True).colorbar.visible = True
    axes, canvas = figure.subplots(), viewer.window._qt_viewer.canvas.native
    (line,) = axes.loglog(np.arange(1, len(array) + 1), array[:, 0, 0])

    def show_frame(frame):
        viewer.dims.set_point(0, frame)
        canvas.repaint()

    def show_curve(pixel):
        line.set_ydata(array[:, *pixel])
        FigureCanvasAgg(figure).draw()

    row("Alternative: change the frame of a memory map in napari alone", "", show_frame, frames)
    row("Alternative: a pixel's plain curve in Matplotlib", "", show_curve, pixels)
    viewer.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--recording", type=Path, help="the plate that speed.py simulates, if it is at hand")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        if (recording := parser.parse_args().recording) is None:
            from speed import make_recording

            make_recording(recording := Path(folder) / "plate.npy")
        main(recording)
