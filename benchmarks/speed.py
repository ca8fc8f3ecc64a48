"""Time the maps and the whole inspection of a 2000 x 512 x 512 recording, beside plain NumPy, SciPy and scikit-learn.

Usage: python benchmarks/speed.py [--keep FOLDER]
Needs about 5 GB of memory and 1 GB of disk. --keep, or HEATLENS_PLATES, names a folder to keep the recording in.
Peak memory is read with the ``resource`` module, so this runs on Linux and macOS.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import scipy.fft
from measuring import best_seconds, command, command_seconds, header, row, say
from sklearn.utils.extmath import randomized_svd

import heatlens
from heatlens.physics.scene_file import parse_scene

FPS, COLD = 50, 10
SETUP = ["--pixel-mm", "0.5", "--material", "gfrp", "--thickness-mm", "4"]
PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024))
"""


def make_recording(path):
    """Simulate a GFRP plate with twelve flaws and two marks."""
    scene = f"""
        plate = {{material = "gfrp", thickness_mm = 4}}
        camera = {{fps = {FPS}, duration_s = {1990 / FPS}, pixel_mm = 0.5, rows = 512, columns = 512}}
        marks = [{{kind = "paint", x_mm = 64, y_mm = 85, diameter_mm = 8}},
                 {{kind = "paint", x_mm = 190, y_mm = 170, diameter_mm = 5, absorption = 0.8}}]
    """
    for number in range(12):
        scene += f"""
            [[flaws]]
            kind = "{("delamination", "hole", "insert")[number % 3]}"
            x_mm = {35 + 62 * (number % 4)}
            y_mm = {45 + 83 * (number // 4)}
            diameter_mm = {5 + (5 * number) % 14}
            depth_mm = {0.6 + 0.17 * number}
        """
    recording = heatlens.simulate(parse_scene(scene)).recording
    np.save(path, recording.frames.read(slice(0, len(recording)), slice(0, 512)).astype(np.uint16))


def recording_in(folder):
    path = folder / "plate.npy"
    if not path.exists():
        make_recording(path)
    return path


def baseline(path):
    """Return the seconds to load the recording, and for each map of it once it is in memory."""

    def load():
        frames = np.load(path).astype(np.float32).reshape(-1, 512 * 512)
        frames[COLD:] -= frames[:COLD].mean(axis=0)
        return frames[COLD:]

    times = {"load": best_seconds(load)}
    rise = load()
    fit = np.linalg.pinv(np.vander(np.log((np.arange(len(rise)) + 0.5) / FPS), 6)).astype(np.float32)

    def tsr():
        clipped = np.maximum(rise, 1e-3)
        return fit @ np.log(clipped, out=clipped)

    times["tsr"] = best_seconds(tsr)
    times["ppt"] = best_seconds(lambda: np.angle(scipy.fft.rfft(rise, axis=0, workers=-1)[1:9]))
    times["pct"] = best_seconds(
        lambda: randomized_svd((rise - rise.mean(axis=0)) / (rise.std(axis=0) + 1e-6), 8, n_iter=2)
    )
    return times


def peak_mb(words):
    return float(subprocess.run([sys.executable, "-c", PEAK_MEMORY, *words], capture_output=True, check=True).stdout)


def main(folder, scratch):
    path = recording_in(folder)
    inspect = ("inspect", path, "--fps", FPS, *SETUP, "--out", scratch / "out")
    ours = {
        name: best_seconds(lambda name=name: getattr(heatlens.maps, name)(heatlens.open(path, fps=FPS)))
        for name in ("tsr", "ppt", "pct")
    }
    whole, theirs = command_seconds(*inspect), baseline(path)
    total = sum(theirs[name] for name in ours)

    header("Job", "Heatlens, from the file", "Baseline, already in memory", "Ratio")
    for name, taken in ours.items():
        row(f"`{name}`", f"{taken:.2f} s", f"{theirs[name]:.2f} s", f"{theirs[name] / taken:.1f}x")
    row("`heatlens inspect`, against all three", f"{whole:.2f} s", f"{total:.2f} s", f"{total / whole:.1f}x")
    say(f"The baseline takes another {theirs['load']:.2f} s to load the file.")
    print(f"`heatlens --help`: {command_seconds('--help'):.2f} s.")
    print(f"Peak memory of `heatlens inspect`: {peak_mb(command(*inspect)):.0f} MB.")


def run(main, description):
    """Call ``main(folder, scratch)`` with the folder that the recording is kept in, and one for the rest."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--keep", type=Path, default=os.environ.get("HEATLENS_PLATES"))
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args().keep or Path(scratch), Path(scratch))


if __name__ == "__main__":
    run(main, __doc__)
