"""HDF5's usual packing, shuffle and deflate, done outside its library: faster, and on several threads at once."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from heatlens.io.arrays import Box

DEFLATE_LEVEL = 1  # noisy pixels pack hardly smaller at higher levels, and several times slower


def corners(box: Box, chunks: Sequence[int]) -> Iterator[tuple[int, ...]]:
    """Yield the first index of each chunk that `box` touches."""
    return product(*(range(part.start // size * size, part.stop, size) for part, size in zip(box, chunks, strict=True)))


def overlap(box: Box, corner: Sequence[int], chunks: Sequence[int]) -> tuple[Box, Box]:
    """Return what a box and a chunk share, as slices of the box and of the chunk."""
    in_box, in_chunk = [], []
    for part, first, size in zip(box, corner, chunks, strict=True):
        start, stop = max(part.start, first), min(part.stop, first + size)
        in_box.append(slice(start - part.start, stop - part.start))
        in_chunk.append(slice(start - first, stop - first))
    return tuple(in_box), tuple(in_chunk)


def pack(chunk: np.ndarray) -> bytes:
    """Return a chunk shuffled, so that the first byte of every value comes first, and deflated."""
    from imagecodecs import deflate_encode

    planes = chunk.view(np.uint8).reshape(-1, chunk.itemsize).T.tobytes()
    return bytes(deflate_encode(planes, level=DEFLATE_LEVEL))


def unpack(data: bytes, shape: Sequence[int], dtype: np.dtype, shuffled: bool) -> np.ndarray:
    """Return the chunk that `data` holds."""
    from imagecodecs import deflate_decode

    chunk = np.empty(shape, dtype)
    planes = np.frombuffer(deflate_decode(data, out=chunk.nbytes), np.uint8)
    if not shuffled:
        return planes.view(dtype).reshape(shape)
    for place, plane in enumerate(planes.reshape(dtype.itemsize, chunk.size)):
        chunk.view(np.uint8).reshape(-1, dtype.itemsize)[:, place] = plane
    return chunk
