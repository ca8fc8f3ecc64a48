"""MATLAB v5 to v7 files. (v7.3 is HDF5.)

SciPy loads each variable whole. This walks the file only to learn where its arrays lie, so that they stream.
"""

import math
import struct
import zlib
from dataclasses import dataclass, replace
from typing import IO

import numpy as np

from heatlens.errors import InputError
from heatlens.io.arrays import PIECE_BYTES, FileArray, Opener, Scratch
from heatlens.io.container import Container, Variable
from heatlens.io.datasets import read_container
from heatlens.io.limits import check_any_order, check_count
from heatlens.io.reader import Contents, Options, Source, read_at, text_at
from heatlens.progress import track

HEADER_BYTES = 128
MAX_NOTE_BYTES = 512
_MATRIX, _COMPRESSED = 14, 15
_STORAGE = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8"}
_CELL, _STRUCT, _CHAR, _NUMERIC = 1, 2, 4, range(6, 16)
_COMPLEX_OR_LOGICAL = 0x0A00


@dataclass(frozen=True)
class _Element:
    kind: int
    start: int
    size: int
    end: int  # where the next element starts


@dataclass(frozen=True)
class _Walker:
    """Adds the arrays in one file, or in its unpacked copy, to a container."""

    container: Container
    order: str
    open: Opener
    file: IO[bytes]

    def element(self, offset: int) -> _Element:
        kind, size = struct.unpack(self.order + "II", read_at(self.file, offset, 8))
        if kind >> 16:  # up to four bytes share the tag
            return _Element(kind & 0xFFFF, offset + 4, min(kind >> 16, 4), offset + 8)
        return _Element(kind, offset + 8, size, offset + 8 + size + (0 if kind == _COMPRESSED else -size % 8))

    def small(self, element: _Element) -> bytes:
        return read_at(self.file, element.start, min(element.size, PIECE_BYTES))

    def heading(self, matrix: _Element) -> tuple[int, list[int], _Element]:
        """Return a matrix's flags, its dimensions and the element that holds its name."""
        flags = self.element(matrix.start)
        dimensions = self.element(flags.end)
        (bits,) = struct.unpack_from(self.order + "I", self.small(flags))
        if bits & 0xFF not in (_CELL, _STRUCT, _CHAR, *_NUMERIC):
            return bits, [0], dimensions
        return (
            bits,
            np.frombuffer(self.small(dimensions), self.order + "u4")[:32].tolist(),
            self.element(dimensions.end),
        )

    def add(self, matrix: _Element, path: str | None = None) -> None:
        if matrix.kind != _MATRIX or not matrix.size:
            return
        flags, shape, name = self.heading(matrix)
        kind, count = flags & 0xFF, math.prod(shape)
        path = path or text_at(self.small(name), 0, 64)
        if not (count and path):
            return
        if kind == _CELL:
            self.add_each(name.end, matrix.end, path, count, [""])
        elif kind == _STRUCT:
            width = self.element(name.end)
            names = self.element(width.end)
            (step,) = struct.unpack(self.order + "I", self.small(width))
            text = self.small(names)
            fields = ["/" + text_at(text, start, step) for start in range(0, len(text), step)]
            self.add_each(names.end, matrix.end, path, count, fields)
        elif kind == _CHAR and (data := self.element(name.end)).size <= MAX_NOTE_BYTES:
            self.container.notes[path] = self.small(data).replace(b"\0", b"").decode("latin-1")
        elif kind in _NUMERIC and not flags & _COMPLEX_OR_LOGICAL:
            data = self.element(name.end)
            dtype = np.dtype(self.order + _STORAGE[data.kind])
            if data.size != count * dtype.itemsize or data.start + data.size > matrix.end:
                raise ValueError(f"{path} does not hold the {count:,} values that it claims")
            self.container.variables[path] = Variable(FileArray(self.open, data.start, tuple(shape[::-1]), dtype), True)

    def add_each(self, offset: int, end: int, path: str, count: int, fields: list[str]) -> None:
        """Add the members of a cell or struct array, numbered from 1 unless it has only one."""
        for index in range(count if fields else 0):
            for field in fields:
                member = self.element(offset)
                if member.end > end:
                    raise ValueError(f"{path} ends before its last member")
                self.add(member, f"{path}/{index + 1}{field}" if count > 1 else path + field)
                offset = member.end


def read(source: Source, options: Options) -> Contents:
    """Read a MATLAB v5, v6 or v7 file."""
    container = Container(source.name, "MATLAB v5", time_last=True)
    scratch, size = Scratch(source.name), source.size
    with source.open() as file, scratch.open() as unpacked:
        packed = _Walker(container, "<" if read_at(file, 126, 2) == b"IM" else ">", source.open, file)
        elements, offset = [], HEADER_BYTES
        while offset + 8 <= size and (element := packed.element(offset)).kind:
            elements.append(element)
            if element.kind == _MATRIX:
                _check_claim(packed, element)
            if element.start + element.size > size:
                raise InputError(f"{source.name} is cut short: it has {size:,} of at least {element.end:,} bytes")
            offset = element.end
        walker = replace(packed, open=scratch.open, file=unpacked)
        for element in track(elements, "Unpacking", len(elements)):
            if element.kind == _COMPRESSED:
                walker.add(_unpack(file, element, scratch, walker))
            else:
                packed.add(element)
    return read_container(container, options)


def _check_claim(walker: _Walker, matrix: _Element) -> None:
    """Refuse a variable by its dimensions, before it is unpacked."""
    flags, shape, _ = walker.heading(matrix) if matrix.size else (0, [0], None)
    if flags & 0xFF in (_CELL, _STRUCT):
        check_count(walker.container.name, math.prod(shape))
    elif len(shape) > 2 and all(shape):
        check_any_order(walker.container.name, shape, 1)


def _unpack(file: IO[bytes], element: _Element, scratch: Scratch, walker: _Walker) -> _Element:
    """Inflate a compressed variable onto the end of `scratch`, and return the matrix there."""
    start, inflater, matrix = scratch.size, zlib.decompressobj(), None
    for offset in range(element.start, element.end, PIECE_BYTES):
        data = read_at(file, offset, min(PIECE_BYTES, element.end - offset))
        while piece := inflater.decompress(data, PIECE_BYTES):
            scratch.write(piece)
            data = inflater.unconsumed_tail
            if matrix is None:
                matrix = walker.element(start)
                scratch.expect(matrix.size)
                _check_claim(walker, matrix)
            if scratch.size > matrix.end:
                raise ValueError("a variable is longer than it claims")
    if matrix is None or scratch.size < matrix.start + matrix.size:
        raise ValueError("a variable is shorter than it claims")
    return matrix
