"""The one runner that owns reading and threads. An algorithm says what to do with a tile."""

import math
import os
import tempfile
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from heatlens.progress import track
from heatlens.recording.frames import ArrayFrames, RawFrames
from heatlens.recording.recording import Recording

Item = TypeVar("Item")
Result = TypeVar("Result")

TILE_VALUES = 8 << 20  # large enough to hide the cost of a read, small enough for one in each thread
SPAN_VALUES = 32 << 20  # a tile's whole frames stay within what RawFrames will map
CACHE_VALUES = 96 << 10  # as float32, this stays in a core's own cache between steps
COPY_IN_MEMORY_BYTES = 192 << 20
THREADED_PIXELS = 60_000  # a smaller image is done before a thread has taken it over
MOST_THREADS = 4  # memory bandwidth is spent by then, and each thread holds a tile

_thread_limit: int | None = None


@dataclass(frozen=True)
class Tile:
    """Some consecutive frames and rows, with all their columns."""

    frames: slice
    rows: slice


def in_threads(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Yield ``work(item)`` in order, computed on several cores with only a few results waiting at a time."""
    threads = _threads()
    waiting: deque[Future[Result]] = deque()
    with one_blas_thread(), ThreadPoolExecutor(threads) as pool:
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > threads + 1:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def stacked(work: Callable[[int], np.ndarray], count: int, shape: tuple[int, ...]) -> np.ndarray:
    """Return ``work(index)`` for each index below `count` as one float32 array, on several cores where that pays."""
    stack = np.empty((count, *shape), np.float32)

    def fill(index: int) -> None:
        stack[index] = work(index)

    deque((in_threads if math.prod(shape) >= THREADED_PIXELS else map)(fill, range(count)), maxlen=0)
    return stack


def meanwhile(work: Callable[[], Result]) -> Callable[[], Result]:
    """Start `work` on another core, if there is one, and return a function that waits for its result."""
    if _threads() == 1:
        return cache(work)
    pool = ThreadPoolExecutor(1)
    future = pool.submit(work)
    pool.shutdown(wait=False)
    return future.result


def limit_threads(count: int) -> None:
    """Hold this whole process to so many busy threads, its libraries' included, to leave cores for others."""
    global _thread_limit
    import cv2

    _thread_limit = count
    cv2.setNumThreads(count)
    _libraries().limit(limits=count)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep matrix products on the calling thread, which is faster where they are small or already run side by side."""
    with _libraries().limit(limits=1, user_api="blas"):
        yield


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


def over_tiles(
    recording: Recording, frames: slice, work: Callable[[Tile, np.ndarray], Result], label: str
) -> Iterator[tuple[Tile, Result]]:
    """Call ``work(tile, values)`` on tiles that cover `frames`, and yield the results in a fixed order."""
    _, rows, columns = recording.shape
    frame_grain, row_grain = recording.frames.grain
    length = _in_grains(min(SPAN_VALUES // (rows * columns), TILE_VALUES // (row_grain * columns), 128), frame_grain)
    height = _in_grains(TILE_VALUES // (length * columns), row_grain)
    tiles = [
        Tile(slice(max(start, frames.start), min(start + length, frames.stop)), slice(top, min(top + height, rows)))
        for start in range(frames.start // length * length, frames.stop, length)
        for top in range(0, rows, height)
    ]
    results = in_threads(lambda tile: (tile, work(tile, recording.frames.read(tile.frames, tile.rows))), tiles)
    return track(results, label, len(tiles))


def weigh(
    recording: Recording,
    frames: np.ndarray,
    weights: np.ndarray,
    label: str,
    *,
    offset: np.ndarray | None = None,
    transform: Callable[[np.ndarray], object] | None = None,
    powers: int = 1,
) -> np.ndarray:
    """Return a weight matrix times the frames, in one pass.

    Parameters
    ----------
    frames
        The rising indices of the frames to use.
    weights
        (outputs, len(frames)).
    offset
        An image to subtract from every frame first.
    transform
        What to do next, in place, to a float32 (frames, pixels) piece.
    powers
        For each power from 2 to this, one more output holds the plain sum of the values raised to it.

    Returns
    -------
    A float32 (outputs, rows, columns) array.
    """
    _, rows, columns = recording.shape
    count = len(weights)
    total = np.zeros((count + powers - 1, rows, columns), np.float32)
    level = np.zeros((rows, columns), np.float32) if offset is None else offset.astype(np.float32)
    linear = transform is None and powers == 1  # then the offset can be taken off once, at the end
    if linear and (used := weights.any(axis=0)).any():
        frames, weights = frames[used], weights[:, used]

    def work(tile: Tile, values: np.ndarray) -> np.ndarray | None:
        first, last = np.searchsorted(frames, [tile.frames.start, tile.frames.stop])
        if first == last:
            return None
        chosen = slice(None) if last - first == len(values) else frames[first:last] - tile.frames.start
        matrix = weights[:, first:last].astype(np.float32)
        values, base = values.reshape(len(values), -1), level[tile.rows].ravel()
        sums = np.empty((len(total), base.size), np.float32)
        width = max(CACHE_VALUES // (last - first), 64)
        scratch = np.empty((last - first) * width, np.float32)
        np.setbufsize(256)  # for this thread; NumPy's default has it copy rows that are shorter than its buffer
        for left in range(0, base.size, width):
            across = slice(left, left + width)
            piece = scratch[: (last - first) * base[across].size].reshape(last - first, -1)
            piece[...] = values[chosen, across]
            if not linear:
                piece -= base[across]
            if transform is not None:
                transform(piece)
            np.matmul(matrix, piece, out=sums[:count, across])
            lower = piece
            for power in range(2, powers + 1):
                np.einsum("fp,fp->p", lower, piece, out=sums[count + power - 2, across])
                if power < powers:
                    lower = lower * piece
        return sums

    for tile, sums in over_tiles(recording, slice(int(frames[0]), int(frames[-1]) + 1), work, label):
        if sums is not None:
            total[:, tile.rows] += sums.reshape(len(total), -1, columns)
    if linear:
        total -= weights.sum(axis=1).astype(np.float32)[:, None, None] * level
    return total


def average(recording: Recording, groups: Sequence[np.ndarray], label: str) -> np.ndarray:
    """Return the float32 mean image of each group of rising frame indices, in one pass."""
    total = np.zeros((len(groups), *recording.shape[1:]), np.float32)

    def work(tile: Tile, values: np.ndarray) -> list[tuple[int, np.ndarray]]:
        shares = []
        for index, group in enumerate(groups):
            inside = group[(group >= tile.frames.start) & (group < tile.frames.stop)] - tile.frames.start
            if inside.size:
                unbroken = inside[-1] - inside[0] + 1 == inside.size
                chosen = values[inside[0] : inside[-1] + 1] if unbroken else values[inside]
                shares.append((index, chosen.sum(axis=0, dtype=np.float32) / np.float32(len(group))))
        return shares

    span = slice(min(int(group[0]) for group in groups), max(int(group[-1]) for group in groups) + 1)
    for tile, shares in over_tiles(recording, span, work, label):
        for index, share in shares:
            total[index, tile.rows] += share
    return total


@contextmanager
def decoded(recording: Recording) -> Iterator[Recording]:
    """Yield the same recording, cheap to read again: where decoding is costly, a copy in memory or a scratch file."""
    if not recording.frames.costly:
        yield recording
        return
    count, rows, columns = recording.shape
    pieces = over_tiles(recording, slice(0, count), lambda _, values: values, "Reading")
    if count * rows * columns * 4 <= COPY_IN_MEMORY_BYTES:
        copy = None
        for tile, values in pieces:
            copy = np.empty(recording.shape, values.dtype) if copy is None else copy
            copy[tile.frames, tile.rows] = values
        assert copy is not None
        yield replace(recording, frames=ArrayFrames(copy))
        return
    with tempfile.TemporaryDirectory(prefix="heatlens-", ignore_cleanup_errors=True) as folder:
        path = Path(folder) / "frames"
        with path.open("wb") as file:
            for tile, values in pieces:
                for index, frame in enumerate(values, tile.frames.start):
                    file.seek((index * rows + tile.rows.start) * columns * values.itemsize)
                    file.write(np.ascontiguousarray(frame).data)
        step = rows * columns * values.itemsize
        yield replace(recording, frames=RawFrames(path, range(0, count * step, step), (rows, columns), values.dtype))


def _threads() -> int:
    return min(_thread_limit or os.cpu_count() or 1, MOST_THREADS)


def _in_grains(size: int, grain: int) -> int:
    return max(size // grain, 1) * grain
