"""Time every map and the whole inspection, from the smallest recordings to the largest, beside plain NumPy.

Usage: python benchmarks/sizes.py [--keep FOLDER]
Needs 15 GB of disk. Each recording is that of speed.py, cut or mirrored to its size and filmed at another rate.
"""

import numpy as np
from measuring import best_seconds, command, header, row, timed
from sklearn.utils.extmath import randomized_svd
from speed import COLD, FPS, SETUP, peak_mb, recording_in, run

import heatlens

SIZES = ((100, 120, 160), (20_000, 120, 160), (1000, 512, 640), (5000, 1024, 1280))
MOST_VALUES = 100_000_000  # NumPy is timed on as many rows as hold this, and its time is scaled to the whole frame
REPEATED_VALUES = 500_000_000  # a larger recording is timed once


def write_frames(path, shape, frames):
    """Write each frame, with fresh noise of a count or two."""
    noise = np.random.default_rng(0).integers(0, 5, (37, *shape[1:]), np.uint16)
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<u2", "fortran_order": False, "shape": shape})
        for index, frame in enumerate(frames):
            file.write(frame + noise[index % len(noise)])


def resampled(source, shape):
    """Yield the frames of the same cooling in another shape."""
    count, rows, columns = shape
    source = source[:, :rows, :columns]
    margins = (0, rows - source.shape[1]), (0, columns - source.shape[2])
    for place in np.r_[:COLD, np.linspace(COLD, len(source) - 1.001, count - COLD)]:
        before, after = source[int(place) : int(place) + 2].astype(np.float32)
        yield np.pad((before + float(place % 1) * (after - before)).astype(np.uint16), margins, "symmetric")


def read_bytes(path):
    buffer = bytearray(1 << 22)
    with path.open("rb", buffering=0) as file:
        while file.readinto(buffer):
            pass


def alternatives(count):
    """Return each map in NumPy, as a function of the (frames, pixels) rise. The heating is taken as known."""
    ages = np.arange(count) + 0.5
    fit, line = (np.linalg.pinv(np.vander(np.log(ages), terms)).astype(np.float32) for terms in (6, 2))
    angles = 2 * np.pi * np.outer(np.arange(1, 9), np.arange(count)) / count
    waves, chosen = np.float32([*np.cos(angles), *-np.sin(angles)]), np.geomspace(1, count - 1, 8).astype(int)

    def logs(rise):
        return np.log(np.maximum(rise, 1e-3, out=rise), out=rise)

    def standardised(rise):
        rise -= rise.mean(axis=0)
        return np.divide(rise, np.sqrt(np.einsum("fp,fp->p", rise, rise) / count) + 1e-6, out=rise)

    def moments(rise):
        squares = np.square(standardised(rise))
        return [np.einsum("fp,fp->p", squares, other) / count for other in (rise, squares)]

    return {
        "tsr": lambda rise: fit @ logs(rise),
        "r2": lambda rise: (line @ logs(rise))[0] ** 2 * np.log(ages).var() / (rise.var(axis=0) + 1e-12),
        "ppt": lambda rise: np.arctan2(*(waves @ rise).reshape(2, 8, -1)[::-1]),
        "pct": lambda rise: randomized_svd(standardised(rise), 8, n_iter=2),
        "moments": moments,
        "dac": lambda rise: rise[chosen] - np.sqrt(ages[0] / ages[chosen])[:, None] * rise[0],
    }


def numpy_seconds(path, work, repeats):
    count, rows, columns = np.load(path, mmap_mode="r").shape
    taken = min(MOST_VALUES // (count * columns), rows)

    def whole():
        frames = np.load(path, mmap_mode="r")[:, :taken].astype(np.float32).reshape(count, -1)
        frames[COLD:] -= frames[:COLD].mean(axis=0)
        work(frames[COLD:])

    return best_seconds(whole, repeats=repeats) * rows / taken


def column(source, shape, scratch):
    """Return the cells of one size."""
    path, repeats = scratch / "frames.npy", 3 if np.prod(shape) < REPEATED_VALUES else 1
    fps = FPS * (shape[0] - COLD) / (len(source) - COLD)
    write_frames(path, shape, resampled(source, shape))
    cells = {"Read the bytes": f"{best_seconds(read_bytes, path, repeats=repeats):.2g} s"}
    for name, work in alternatives(shape[0] - COLD).items():
        make = getattr(heatlens.maps, name)
        ours = best_seconds(lambda make=make: make(heatlens.open(path, fps=fps)), repeats=repeats)
        cells[f"`{name}`"] = f"{ours:.2g} s ({numpy_seconds(path, work, repeats) / ours:.1f}x)"
    setup = {"pixel_mm": 0.5, "material": "gfrp", "thickness_mm": 4}
    found, seconds = min((timed(heatlens.inspect, path, fps=fps, **setup) for _ in range(repeats)), key=lambda t: t[1])
    peak, whole = timed(peak_mb, command("inspect", path, "--fps", fps, *SETUP, "--out", scratch / "out"))
    return cells | {
        "`heatlens.inspect`": f"{seconds:.3g} s",
        "`heatlens inspect`": f"{whole:.3g} s",
        "Its peak memory": f"{peak:.0f} MB",
        "Flaws that it fitted": sum(one.class_name == "subsurface" for one in found.indications),
    }


def main(folder, scratch):
    source = np.load(recording_in(folder), mmap_mode="r")
    columns = [column(source, shape, scratch) for shape in SIZES]
    header("Width x height x frames", *(" x ".join(map(str, shape[::-1])) for shape in SIZES))
    for name in columns[0]:
        row(name, *(cells[name] for cells in columns))


if __name__ == "__main__":
    run(main, __doc__)
