"""Time the readers beside their alternatives, and print a Markdown table.

Usage: python benchmarks/readers.py [--quick]

Each job opens a recording, from the disk cache, and takes every frame as float32. The best of three runs counts. The
comparison with flirpy needs ``pip install --no-deps flirpy``. The files take up to 4 GB in the temporary folder.
"""

import argparse
import runpy
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import heatlens

cameras = runpy.run_path(str(Path(__file__).parents[1] / "tests/io/cameras.py"))
RAW_FORMATS = ("seq", "ptw", "sfmov", "irb", "hcc")
BLOCK_FRAMES = 4


def stream(path: Path) -> None:
    frames = heatlens.open(path).frames
    count, rows, _ = frames.shape
    for first in range(0, count, BLOCK_FRAMES):
        frames.read(slice(first, min(first + BLOCK_FRAMES, count)), slice(0, rows)).astype(np.float32, copy=False)


def with_flirpy(path: Path) -> None:
    from flirpy.io.seq import Seq

    sequence = Seq(str(path))
    for index in range(len(sequence)):
        sequence[index].get_radiometric_image()


def with_loadtxt(folder: Path) -> None:
    for path in sorted(folder.iterdir()):
        np.loadtxt(path, delimiter=",", dtype=np.float32)


def seconds(job: Callable[[Path], None], path: Path, runs: int = 3) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        job(path)
        times.append(time.perf_counter() - start)
    return min(times)


def row(job: str, ours: float, rival: str, theirs: float, target: str) -> None:
    print(f"| {job} | {ours:.2f} | {rival} | {theirs:.2f} | {theirs / ours:.2f}x | {target} |", flush=True)


def compare_binary(folder: Path, count: int) -> None:
    film = np.tile(cameras["counts"](50, 512, 640), (count // 50, 1, 1))
    np.save(folder / "film.npy", film)
    for format in RAW_FORMATS:
        path = folder / f"film.{format}"
        path.write_bytes(cameras[format](film))
        job, ours = f".{format}, {count} x 512 x 640", seconds(stream, path)
        row(job, ours, "the same as .npy", seconds(stream, folder / "film.npy"), "0.5x")
        if format == "seq":
            row(job, ours, "flirpy", seconds(with_flirpy, path), "2x")
        path.unlink()
    (folder / "film.npy").unlink()


def compare_text(folder: Path, count: int) -> None:
    film = cameras["flash"](10, 512, 512)
    for index, frame in enumerate(film):
        np.savetxt(folder / f"{index}.csv", frame, "%.3f", ",")
    for index in range(len(film), count):
        (folder / f"{index}.csv").write_bytes((folder / f"{index % len(film)}.csv").read_bytes())
    ours, theirs = seconds(stream, folder), seconds(with_loadtxt, folder)
    row(f"{count} CSV frames, 512 x 512", ours, "a loop over `numpy.loadtxt`", theirs, "3x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="use fewer frames")
    quick = parser.parse_args().quick
    print("| Job | Heatlens, s | Alternative | Alternative, s | Speed | Target |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        compare_binary(Path(folder), 300 if quick else 1000)
        compare_text(Path(folder), 100 if quick else 2000)


if __name__ == "__main__":
    main()
