"""Time the maps and the whole inspection of a 2000 x 512 x 512 recording, beside plain NumPy, SciPy and scikit-learn.

Usage: python benchmarks/speed.py [--long] [--keep FOLDER]
Needs about 5 GB of memory and 1 GB of disk; --long adds a run with ten times the frames, and 10 GB of disk.
Peak memory is read with the ``resource`` module, so this runs on Linux and macOS.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import scipy.fft
from sklearn.utils.extmath import randomized_svd

import heatlens
from heatlens.physics.scene_file import parse_scene

FPS, COLD, REPEATS = 50, 10, 3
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


def make_longer(source, path):
    """Write the same cooling at ten times the rate: each frame ten times, with fresh noise of a count or two."""
    frames, noise = np.load(source, mmap_mode="r"), np.random.default_rng(0).integers(0, 5, (97, 512, 512), np.uint16)
    with path.open("wb") as file:
        header = {"descr": "<u2", "fortran_order": False, "shape": (10 * len(frames), 512, 512)}
        np.lib.format.write_array_header_1_0(file, header)
        for index in range(10 * len(frames)):
            before, after = frames[index // 10], frames[min(index // 10 + 1, len(frames) - 1)]
            share = index % 10 / 10 * (index // 10 >= COLD)
            file.write((before + share * (after - before.astype(np.float32))).astype(np.uint16) + noise[index % 97])


def seconds(work):
    best = np.inf
    for _ in range(REPEATS):
        start = time.perf_counter()
        work()
        best = min(best, time.perf_counter() - start)
    return best


def baseline(path):
    """Return the seconds to load the recording, and for each map of it once it is in memory."""

    def load():
        frames = np.load(path).astype(np.float32).reshape(-1, 512 * 512)
        frames[COLD:] -= frames[:COLD].mean(axis=0)
        return frames[COLD:]

    times = {"load": seconds(load)}
    rise = load()
    fit = np.linalg.pinv(np.vander(np.log((np.arange(len(rise)) + 0.5) / FPS), 6)).astype(np.float32)

    def tsr():
        clipped = np.maximum(rise, 1e-3)
        return fit @ np.log(clipped, out=clipped)

    times["tsr"] = seconds(tsr)
    times["ppt"] = seconds(lambda: np.angle(scipy.fft.rfft(rise, axis=0, workers=-1)[1:9]))
    times["pct"] = seconds(lambda: randomized_svd((rise - rise.mean(axis=0)) / (rise.std(axis=0) + 1e-6), 8, n_iter=2))
    return times


def command(*words):
    return [sys.executable, "-m", "heatlens", *map(str, words)]


def peak_mb(words):
    return float(subprocess.run([sys.executable, "-c", PEAK_MEMORY, *words], capture_output=True, check=True).stdout)


def main(folder, long):
    path = folder / "plate.npy"
    if not path.exists():
        make_recording(path)
    inspect = command("inspect", path, "--fps", FPS, *SETUP, "--out", folder / "out")
    ours = {
        name: seconds(lambda name=name: getattr(heatlens.maps, name)(heatlens.open(path, fps=FPS)))
        for name in ("tsr", "ppt", "pct")
    }
    whole = seconds(lambda: subprocess.run(inspect, check=True, capture_output=True))
    theirs = baseline(path)
    total = sum(theirs[name] for name in ours)

    print("| Job | Heatlens, from the file | Baseline, already in memory | Ratio |\n|---|---|---|---|")
    for name, taken in ours.items():
        print(f"| `{name}` | {taken:.2f} s | {theirs[name]:.2f} s | {theirs[name] / taken:.1f}x |")
    print(f"| `heatlens inspect`, against all three | {whole:.2f} s | {total:.2f} s | {total / whole:.1f}x |")
    print(f"\nThe baseline takes another {theirs['load']:.2f} s to load the file.")
    print(f"`heatlens --help`: {seconds(lambda: subprocess.run(command('--help'), capture_output=True)):.2f} s.")
    print(f"Peak memory of `heatlens inspect`: {peak_mb(inspect):.0f} MB.")
    if long:
        make_longer(path, folder / "long.npy")
        longer = command("inspect", folder / "long.npy", "--fps", 10 * FPS, *SETUP, "--out", folder / "out")
        print(f"With ten times the frames: {peak_mb(longer):.0f} MB.")
        (folder / "long.npy").unlink()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--long", action="store_true")
    parser.add_argument("--keep", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(arguments.keep or Path(scratch), arguments.long)
