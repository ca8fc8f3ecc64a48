"""Time a batch on one worker and on two, a finished batch run again, and a verdict in watch mode.

Usage: python benchmarks/batch.py [--count 100] [--frames 2000] [--no-dask]
Needs the extra "cluster", about 3 GB of memory and 3 GB of disk.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import speed
from measuring import command, header, row, timed

import heatlens
from heatlens.cli.options import as_typed
from heatlens.physics.layout import scatter_flaws
from heatlens.physics.scene_file import parse_scene

SMALL = """
    plate = {material = "gfrp", thickness_mm = 4}
    camera = {fps = 6, duration_s = 48, pixel_mm = 0.5, rows = 120, columns = 160}
"""
DISTINCT, REPEATS = 8, 3
KEYWORDS = {"pixel_mm": 0.5, "material": "gfrp", "thickness_mm": 4}
MAIN = "import sys; {}from heatlens.cli import main; sys.exit(main())"


def make_parts(folder, count):
    """Write copies of a few plates, each 298 x 120 x 160 with up to three flaws."""
    folder.mkdir()
    for index in range(count):
        path = folder / f"part-{index:03d}.h5"
        if index < DISTINCT:
            scene = scatter_flaws(replace(parse_scene(SMALL), seed=index), np.random.default_rng(index), index % 4)
            heatlens.io.write(heatlens.simulate(scene).recording, path)
        else:
            shutil.copyfile(folder / f"part-{index % DISTINCT:03d}.h5", path)


def memory_mb(process):
    total = 0
    for each in (process, *process.children(recursive=True)):
        with suppress(psutil.Error):
            total += each.memory_info().rss
    return total / 1e6


def run(words, count):
    """Return the seconds that a batch takes, and the memory of all its processes in its second and last quarters."""
    start, memory = time.perf_counter(), []
    process = psutil.Popen(words, stdout=subprocess.PIPE, text=True)
    for line in process.stdout:
        if line.startswith("part-"):
            memory.append(memory_mb(process))
    assert process.wait() == 0 and len(memory) == count
    quarters = np.array_split(memory, 4)
    return time.perf_counter() - start, *(np.median(quarters[index]) if count else None for index in (1, 3))


def watch(batch, setup, folder, frames):
    """Return the size of a large recording in GB, and the seconds from its last byte to its verdict."""
    large, inbox = folder / "large.npy", folder / "inbox"
    speed.make_recording(large)
    np.save(large, np.load(large)[:frames])
    inbox.mkdir()
    words = [*batch, inbox, "--out", folder / "watched", "--watch", "--fps", str(speed.FPS), *setup]
    process, waits = subprocess.Popen(words, stdout=subprocess.PIPE, text=True), []
    try:
        assert process.stdout.readline().startswith("Watching")
        for index in range(REPEATS):
            with large.open("rb") as source, (inbox / f"{index}.npy").open("wb") as camera:
                shutil.copyfileobj(source, camera, 1 << 20)
            start = time.perf_counter()
            verdict = process.stdout.readline()
            waits.append(time.perf_counter() - start)
            assert verdict.startswith(f"{index}.npy") and "failed" not in verdict, verdict
            (inbox / f"{index}.npy").unlink()
    finally:
        process.terminate()
        process.wait()
    return large.stat().st_size / 1e9, waits


def main(folder, count, frames, dask):
    batch = [sys.executable, "-c", MAIN.format("" if dask else "sys.modules['distributed'] = None; "), "batch"]
    make_parts(folder / "parts", count)
    setup, parts = as_typed(KEYWORDS).split(), sorted((folder / "parts").iterdir())
    header("Job", "Time, s", "Parts a second", "Against the commands", "Memory in the second and last quarters, MB")

    def rate(title, number, seconds, memory=""):
        row(title, f"{seconds:.1f}", f"{number / seconds:.2f}", f"{number / seconds * one_by_one:.1f}x", memory)

    few = parts[:DISTINCT]
    commands = [command("inspect", path, "--out", folder / "one", *setup) for path in few]
    one_by_one = timed(lambda: [subprocess.run(words, check=True, capture_output=True) for words in commands])[1] / len(
        few
    )
    rate(f"Alternative: `heatlens inspect` on {len(few)} recordings in turn", len(few), one_by_one * len(few))
    heatlens.inspect(few[0], **KEYWORDS).save(folder / "one")
    loop = timed(lambda: [heatlens.inspect(path, **KEYWORDS).save(folder / "one") for path in few])[1]
    rate("Alternative: the same in a Python loop, less its start-up", len(few), loop)
    for workers in (1, 2):
        words = [*batch, folder / "parts", "--out", folder / f"out-{workers}", "--workers", str(workers), *setup]
        seconds, early, late = run(words, count)
        rate(f"A batch of {count}, `--workers {workers}`", count, seconds, f"{early:.0f}, {late:.0f}")
    row(
        "The finished batch, run again",
        f"{statistics.median(run(words, 0)[0] for _ in range(REPEATS)):.2f}",
        "",
        "",
        "",
    )
    shutil.rmtree(folder / "parts")
    if frames:
        size, waits = watch(batch, setup, folder, frames)
        row(f"Watch: last byte of {size:.2f} GB to verdict", ", ".join(f"{wait:.1f}" for wait in waits), "", "", "")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100, help="of small recordings")
    parser.add_argument("--frames", type=int, default=2000, help="of the large one; 0 leaves out watch mode")
    parser.add_argument("--no-dask", action="store_true", help="use the local pool")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), arguments.count, arguments.frames, not arguments.no_dask)
