"""NumPy's .npy and .npz. Pickled arrays are never loaded."""

import io
import math
import struct
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import IO

import numpy as np
from numpy.lib import format as npy_format

from heatlens.errors import InputError
from heatlens.io.arrays import PIECE_BYTES, Box, FileArray, Scratch
from heatlens.io.container import Container, Variable
from heatlens.io.datasets import read_container
from heatlens.io.limits import check_any_order
from heatlens.io.reader import Contents, Options, Source
from heatlens.progress import track

MAX_HEADER_BYTES = 2**14
MAX_NOTE_BYTES = 1024


@dataclass(frozen=True)
class _Header:
    shape: tuple[int, ...]  # as stored, so reversed for Fortran order
    flipped: bool
    dtype: np.dtype
    start: int

    @property
    def end(self) -> int:
        return self.start + math.prod(self.shape) * self.dtype.itemsize


def read(source: Source, options: Options) -> Contents:
    """Read a .npy file."""
    with source.open() as file:
        header = _read_header(file)
    if header.dtype.kind not in "uif":
        raise InputError(f"{source.name} is not a recording: it holds {header.dtype} values, not real numbers")
    check_any_order(source.name, header.shape, header.dtype.itemsize)
    if source.size < header.end:
        raise InputError(f"{source.name} is cut short: it has {source.size:,} of {header.end:,} bytes")
    array = FileArray(source.open, header.start, header.shape, header.dtype)
    return read_container(
        Container(source.name, "NumPy array", variables={"": Variable(array, header.flipped)}), options
    )


def read_npz(source: Source, options: Options) -> Contents:
    """Read a .npz file."""
    container = Container(source.name, "NumPy archive")
    with source.open() as packed, zipfile.ZipFile(packed) as archive:
        for member in archive.infolist():
            if not member.filename.endswith(".npy"):
                continue
            name = member.filename.removesuffix(".npy")
            with archive.open(member) as file:
                header = _read_header(file)
                if header.dtype.kind == "U" and header.end < MAX_NOTE_BYTES:
                    file.seek(header.start)
                    container.notes[name] = "".join(np.frombuffer(file.read(header.end - header.start), header.dtype))
            if header.dtype.kind in "uif":
                container.variables[name] = Variable(_Member(source, member, header), header.flipped)
    return read_container(container, options)


def _read_header(file: IO[bytes]) -> _Header:
    file = io.BytesIO(file.read(MAX_HEADER_BYTES))
    major, _ = npy_format.read_magic(file)
    read_header = npy_format.read_array_header_1_0 if major == 1 else npy_format.read_array_header_2_0
    shape, flipped, dtype = read_header(file)
    return _Header(shape[::-1] if flipped else shape, flipped, dtype, file.tell())


class _Member:
    """An array in a zip. It is read in place if it is stored plainly, else unpacked once, when first needed."""

    chunks = None

    def __init__(self, source: Source, member: zipfile.ZipInfo, header: _Header) -> None:
        self.source, self.member, self.header = source, member, header
        self.shape, self.dtype = header.shape, header.dtype

    def read(self, boxes: Sequence[Box]) -> list[np.ndarray]:
        return self._array.read(boxes)

    @cached_property
    def _array(self) -> FileArray:
        source, member, header = self.source, self.member, self.header
        scratch = Scratch(source.name)
        if member.compress_type != zipfile.ZIP_STORED:
            scratch.expect(header.end)
        if member.file_size < header.end:
            raise InputError(f"{member.filename} in {source.name} is cut short")
        if member.compress_type == zipfile.ZIP_STORED:
            lengths = struct.unpack("<26xHH", source.read(member.header_offset, 30))
            return FileArray(
                source.open, member.header_offset + 30 + sum(lengths) + header.start, self.shape, self.dtype
            )
        pieces = math.ceil(header.end / PIECE_BYTES)
        with source.open() as packed, zipfile.ZipFile(packed) as archive, archive.open(member) as file:
            for _ in track(range(pieces), "Unpacking", pieces):
                scratch.write(file.read(PIECE_BYTES))
        return FileArray(scratch.open, header.start, self.shape, self.dtype)
