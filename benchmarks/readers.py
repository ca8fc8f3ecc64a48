"""Time each reader beside the fastest alternative that installs, and beside reading the file's bytes.

Usage: python benchmarks/readers.py [recordings] [tables] [--quick] [--only WORD]
Needs ``pip install --no-deps flirpy``, the extra "test", 2 GB of memory and 2 GB of disk.
"""

import argparse
import runpy
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import av
import cv2
import h5py
import numpy as np
import pandas as pd
import pyarrow.csv
import scipy.io
import tifffile
from measuring import best_seconds, command_seconds, header, row, timed

import heatlens
from heatlens.io.tables import read_table
from heatlens.recording.tiles import over_tiles
from heatlens.workers import cores

cameras = runpy.run_path(str(Path(__file__).parents[1] / "tests/io/cameras.py"))
SMALL, LARGE, QUICK = (100, 120, 160), (400, 512, 640), (48, 512, 640)
DISTINCT = 16  # frames that are written as files of their own; the rest are copies
BLOCK = 16  # frames that an alternative takes at a time
ENOUGH_S = 1.0  # a job that takes longer is timed once


def film_of(count, rows, columns):
    """Return the counts of a flash test, with noise."""
    return np.round(50 * cameras["flash"](count, rows, columns)).astype(np.uint16) + 14_000


def seconds(work, *arguments):
    first = timed(work, *arguments)[1]
    return first if first > ENOUGH_S else min(first, best_seconds(work, *arguments, repeats=2))


def floats(values):
    return np.array(values, np.float32, copy=None)


def ours(path):
    recording = heatlens.open(path)
    for _ in over_tiles(recording, slice(0, len(recording)), lambda _, values: floats(values).shape, "Reading"):
        pass


def only_bytes(path):
    room = bytearray(1 << 22)
    for each in sorted(path.iterdir()) if path.is_dir() else [path]:
        with each.open("rb", buffering=0) as file:
            while file.readinto(room):
                pass


def on_all_cores(work, items):
    with ThreadPoolExecutor(cores()) as pool:
        list(pool.map(lambda item: floats(work(item)).shape, items))


def in_blocks(array):
    on_all_cores(lambda first: array[first : first + BLOCK], range(0, len(array), BLOCK))


def with_h5py(path, name="frames"):
    with h5py.File(path) as file:
        in_blocks(file[name])


def with_flirpy(path):
    from flirpy.io.seq import Seq

    sequence = Seq(str(path))
    for index in range(len(sequence)):
        sequence[index].get_radiometric_image()


def with_av(path):
    with av.open(str(path)) as container:
        for frame in container.decode(video=0):
            floats(frame.to_ndarray(format="gray"))


def each_file(read):
    return lambda folder: on_all_cores(read, [str(path) for path in folder.iterdir()])


def as_camera(name, **settings):
    return lambda path, film: path.write_bytes(cameras[name](film, **settings))


def as_hdf5(path, film, **packing):
    with h5py.File(path, "w") as file:
        file.create_dataset("frames", data=film, **packing)


def as_matlab(path, film, **packing):
    scipy.io.savemat(path, {"frames": film.transpose(1, 2, 0)}, appendmat=False, **packing)


def as_video(path, film):
    with av.open(str(path), "w", "avi") as container:
        stream = container.add_stream("mjpeg", 25, width=film.shape[2], height=film.shape[1], pix_fmt="yuvj420p")
        for frame in film:
            container.mux(stream.encode(av.VideoFrame.from_ndarray((frame >> 4).astype(np.uint8), "gray")))
        container.mux(stream.encode())


def as_folder(suffix, write):
    def save(folder, film):
        folder.mkdir()
        for index, frame in enumerate(film):
            path = folder / f"{index}{suffix}"
            write(path, frame) if index < DISTINCT else shutil.copyfile(folder / f"{index % DISTINCT}{suffix}", path)

    return save


def as_text(path, frame):
    np.savetxt(path, frame / 50, "%.2f", ",")


NUMPY = {"NumPy": lambda path: in_blocks(np.load(path, mmap_mode="r"))}
SCIPY = {"SciPy": lambda path: in_blocks(scipy.io.loadmat(path, appendmat=False)["frames"].T)}
TIFFFILE = {"tifffile": lambda path: in_blocks(tifffile.imread(path, maxworkers=cores()))}
OPENCV = {"OpenCV": each_file(partial(cv2.imread, flags=cv2.IMREAD_UNCHANGED))}
TEXT = {"NumPy": each_file(partial(np.loadtxt, dtype=np.float32, delimiter=","))}
FORMATS = {  # title: its suffix, how to write it, and its alternatives
    "FLIR .seq": (".seq", as_camera("seq"), {"flirpy": with_flirpy}),
    "FLIR .csq": (".csq", as_camera("seq", packing="jpegls"), {}),
    "FLIR .ptw": (".ptw", as_camera("ptw"), {}),
    "FLIR .sfmov": (".sfmov", as_camera("sfmov"), {}),
    "InfraTec .irb": (".irb", as_camera("irb"), {}),
    "Telops .hcc": (".hcc", as_camera("hcc"), {}),
    ".npy": (".npy", np.save, NUMPY),
    ".npy, time last": (".npy", lambda path, film: np.save(path, film.transpose(1, 2, 0).copy()), NUMPY),
    ".npz": (".npz", np.savez, {"NumPy": lambda path: in_blocks(np.load(path)["arr_0"])}),
    "HDF5": (".h5", as_hdf5, {"h5py": with_h5py}),
    "HDF5, deflated": (
        ".h5",
        lambda path, film: heatlens.io.write(heatlens.Recording.from_array(film), path),
        {"h5py": with_h5py},
    ),
    "MATLAB v6": (".mat", as_matlab, SCIPY),
    "MATLAB v7, deflated": (".mat", partial(as_matlab, do_compression=True), SCIPY),
    "TIFF": (".tif", tifffile.imwrite, {"tifffile": lambda path: in_blocks(tifffile.memmap(path, mode="r"))}),
    "TIFF, deflated": (".tif", partial(tifffile.imwrite, compression="zlib", compressionargs={"level": 1}), TIFFFILE),
    "Motion JPEG video": (".avi", as_video, {"PyAV": with_av}),
    "Folder of PNG": ("", as_folder(".png", cv2.imwrite), OPENCV),
    "Folder of TIFF": ("", as_folder(".tif", tifffile.imwrite), OPENCV | {"tifffile": each_file(tifffile.imread)}),
    "Folder of CSV": ("", as_folder(".csv", as_text), TEXT),
}
SLOW_TO_WRITE = {"MATLAB v7, deflated": 4, "FLIR .csq": 4}  # these get so many times fewer frames


def compared(work, rivals, path):
    """Return the cells for the bytes alone, for Heatlens, and for the fastest rival."""
    bare, own = seconds(only_bytes, path), seconds(work, path)
    cells = [f"{1000 * bare:.1f}", f"{1000 * own:.0f}"]
    if not rivals:
        return [*cells, "", ""]
    best, name = min((seconds(rival, path), name) for name, rival in rivals.items())
    return [*cells, f"{1000 * best:.0f} ({name})", f"{best / own:.1f}x"]


def recordings(folder, quick, only):
    titles = "Bytes alone, ms", "Heatlens, ms", "Alternative, ms", "Speed", "`heatlens info`, s"
    for count, rows, columns in (SMALL, QUICK if quick else LARGE):
        film = film_of(count, rows, columns)
        header(f"{count} frames of {columns} x {rows}", *titles)
        for title, (suffix, write, rivals) in FORMATS.items():
            if only in title:
                frames = max(count // SLOW_TO_WRITE.get(title, 1), min(count, SMALL[0]))
                write(path := folder / f"film{suffix}", film[:frames])
                assert heatlens.open(path).shape == (frames, rows, columns), title
                cells = compared(ours, rivals, path)
                info = command_seconds("info", path, repeats=1)
                row(title + f" ({frames} frames)" * (frames < count), *cells, f"{info:.2f}")
                shutil.rmtree(path) if path.is_dir() else path.unlink()


def all_columns(path):
    table = read_table(path)
    return [table.text(name) if name == "state" else table.numbers(name) for name in table.names]


def tables(folder, quick, only):
    header("Table of 20 numbers and a word", "Bytes alone, ms", "Heatlens, ms", "Alternative, ms", "Speed")
    rng = np.random.default_rng(0)
    for count in (1000, 100_000 if quick else 1_000_000):
        frame = pd.DataFrame(rng.normal(size=(count, 20)).round(4)).add_prefix("x")
        frame["state"] = rng.choice(["good", "bad"], count)
        pyarrow.csv.write_csv(pyarrow.table(frame), folder / "t.csv")
        (folder / "comma.csv").write_bytes((folder / "t.csv").read_bytes().translate(bytes.maketrans(b",.", b";,")))
        frame.to_parquet(folder / "t.parquet")
        frame[: (cells := min(count, 10_000))].to_excel(folder / "t.xlsx", index=False)
        for title, name, read in (
            (f"CSV, {count:,} rows", "t.csv", partial(pd.read_csv, engine="pyarrow")),
            (
                "The same, with decimal commas",
                "comma.csv",
                partial(pd.read_csv, sep=";", decimal=",", engine="pyarrow"),
            ),
            (f"Parquet, {count:,} rows", "t.parquet", pd.read_parquet),
            (f"xlsx, {cells:,} rows", "t.xlsx", partial(pd.read_excel, engine="calamine")),
        ):
            if only in title:
                row(title, *compared(all_columns, {"pandas": read}, folder / name))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["recordings", "tables"], help="recordings, tables or both")
    parser.add_argument("--quick", action="store_true", help="use fewer frames and rows")
    parser.add_argument("--only", default="", metavar="WORD", help="only the rows whose title holds this")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for part in arguments.parts:
            {"recordings": recordings, "tables": tables}[part](Path(scratch), arguments.quick, arguments.only)
