"""Write a recording as compressed HDF5 or TIFF, without loss."""

import json
import math
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from heatlens.errors import InputError
from heatlens.io.arrays import KEPT_BYTES, Box, FileArray, Scratch, StoredFrames
from heatlens.io.chunks import DEFLATE_LEVEL, corners, overlap, pack
from heatlens.io.saved import describe
from heatlens.output import atomic_file
from heatlens.progress import track
from heatlens.recording import Frames, Recording

CHUNK_FRAMES, CHUNK_ROWS = 16, 32  # so that one frame and one pixel's curve are both cheap to read
CLASSIC_TIFF_BYTES = 2**32 - 2**28  # past this, a TIFF that fails to compress could outgrow 32-bit offsets


def write(recording: Recording, path: str | os.PathLike[str]) -> None:
    """Save a recording as HDF5 (.h5, .hdf5) or TIFF (.tif, .tiff), so that `open` gives all of it back.

    The values, times, unit, metadata and warnings are kept, and whether it was complete.
    """
    writers = {".h5": _write_hdf5, ".hdf5": _write_hdf5, ".tif": _write_tiff, ".tiff": _write_tiff}
    writer = writers.get(Path(path).suffix.lower())
    if writer is None:
        raise InputError(f"cannot write {Path(path).name}: end the name with {', '.join(writers)}")
    dtype = recording.frames.read(slice(0, 1), slice(0, 1)).dtype.newbyteorder("=")
    with atomic_file(path) as draft:
        writer(recording, dtype, draft)


def _write_hdf5(recording: Recording, dtype: np.dtype, path: Path) -> None:
    import h5py

    from heatlens.recording.tiles import in_threads

    count, rows, columns = recording.shape
    chunks = (min(CHUNK_FRAMES, count, _room(recording.frames, dtype)), min(CHUNK_ROWS, rows), columns)

    def packed(box: Box, block: np.ndarray, corner: tuple[int, ...]) -> tuple[tuple[int, ...], bytes]:
        chunk = np.zeros(chunks, dtype)
        in_box, in_chunk = overlap(box, corner, chunks)
        chunk[in_chunk] = block[in_box]
        return corner, pack(chunk)

    with h5py.File(path, "w", locking=False) as file:
        for key, value in describe(recording).items():
            (file if isinstance(value, np.ndarray) else file.attrs)[key] = value
        frames = file.create_dataset(
            "frames", recording.shape, dtype, chunks=chunks, shuffle=True, compression=DEFLATE_LEVEL
        )
        for first, block in _blocks(recording, dtype, chunks[0]):
            box = slice(first, first + len(block)), slice(0, rows), slice(0, columns)
            for corner, data in in_threads(partial(packed, box, block), list(corners(box, chunks))):
                frames.id.write_direct_chunk(corner, data)


def _write_tiff(recording: Recording, dtype: np.dtype, path: Path) -> None:
    import tifffile

    tifffile.imwrite(
        path,
        (frame for _, block in _blocks(recording, dtype) for frame in block),
        shape=recording.shape,
        dtype=dtype,
        bigtiff=math.prod(recording.shape) * dtype.itemsize > CLASSIC_TIFF_BYTES,
        photometric="minisblack",
        compression="zlib",
        compressionargs={"level": DEFLATE_LEVEL},
        predictor=dtype.kind != "f" and dtype.itemsize < 8,
        description=json.dumps(describe(recording), default=np.ndarray.tolist),
        metadata=None,
        maxworkers=os.cpu_count(),  # its own choice is half the cores
    )


def _room(frames: Frames, dtype: np.dtype) -> int:
    """Return how many whole frames to hold in memory."""
    return max(KEPT_BYTES // (frames.shape[1] * frames.shape[2] * dtype.itemsize), 1)


def _blocks(recording: Recording, dtype: np.dtype, multiple: int = 1) -> Iterator[tuple[int, np.ndarray]]:
    """Yield runs of whole frames in order, each with the index of its first, which is a multiple of `multiple`."""
    frames = recording.frames
    count, rows, _ = frames.shape
    room = _room(frames, dtype)
    if frames.grain[0] > room and frames.grain[1] < rows:
        frames = _frame_by_frame(frames, dtype, recording.name)
    step = max(room, frames.grain[0]) // multiple * multiple
    for first in track(range(0, count, step), "Writing", math.ceil(count / step)):
        yield first, np.ascontiguousarray(frames.read(slice(first, min(first + step, count)), slice(0, rows)), dtype)


def _frame_by_frame(frames: Frames, dtype: np.dtype, name: str) -> Frames:
    """Return a temporary copy, in frame order, of frames that are stored curve by curve."""
    count, rows, columns = frames.shape
    span, band = frames.grain
    row_bytes = columns * dtype.itemsize
    band *= max(KEPT_BYTES // (span * band * row_bytes), 1)
    corners = [(first, top) for first in range(0, count, span) for top in range(0, rows, band)]
    scratch = Scratch(name)
    scratch.expect(count * rows * row_bytes)
    for first, top in track(corners, "Reordering", len(corners)):
        block = frames.read(slice(first, min(first + span, count)), slice(top, min(top + band, rows)))
        for index, part in enumerate(np.ascontiguousarray(block, dtype), first):
            scratch.write(part, (index * rows + top) * row_bytes)
    return StoredFrames(FileArray(scratch.open, 0, frames.shape, dtype), (0, 1, 2), name)
