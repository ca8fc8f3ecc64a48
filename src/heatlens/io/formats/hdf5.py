"""HDF5: any 3-D dataset, pyThermoNDT's layout, MATLAB v7.3, and the files that Heatlens writes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import h5py
import numpy as np
from h5py import h5z

from heatlens.errors import InputError
from heatlens.io.arrays import KEPT_BYTES, Box, FileArray, Stored, StoredFrames
from heatlens.io.chunks import corners, overlap, unpack
from heatlens.io.container import Container, Variable
from heatlens.io.datasets import read_container
from heatlens.io.limits import MAX_PIECE_BYTES, check_bytes, check_count, check_shape
from heatlens.io.reader import Contents, Options, Source
from heatlens.io.saved import VERSION_KEY, restore

MAX_NOTE_CHARACTERS = 256


@dataclass(eq=False)
class _Dataset:
    """A dataset that only the HDF5 library can read. The file is open only during a read."""

    source: Source
    key: str
    shape: tuple[int, ...]
    dtype: np.dtype
    chunks: tuple[int, ...] | None
    checked: bool = False

    def read(self, boxes: Sequence[Box]) -> list[np.ndarray]:
        with _open(self.source, KEPT_BYTES if len(boxes) > 1 else 0) as file:
            dataset = file[self.key]
            if not self.checked:
                _check(dataset, self.source.name)
                self.checked = True
            if len(boxes) > 1 or not _deflated(dataset):
                return [np.asarray(dataset[box]) for box in boxes]
            (box,), size, shuffled = boxes, dataset.chunks, dataset.shuffle
            packed = {corner: dataset.id.read_direct_chunk(corner) for corner in corners(box, size)}
            if any(skipped_filters for skipped_filters, _ in packed.values()):
                return [dataset[box]]
        block = np.empty([part.stop - part.start for part in box], self.dtype)
        for corner, (_, data) in packed.items():
            in_box, in_chunk = overlap(box, corner, size)
            block[in_box] = unpack(data, size, self.dtype, shuffled)[in_chunk]
        return [block]


def _deflated(dataset: h5py.Dataset) -> bool:
    """Return whether a dataset's chunks are plain values, deflated and perhaps shuffled first."""
    properties = dataset.id.get_create_plist()
    filters = [properties.get_filter(index)[0] for index in range(properties.get_nfilters())]
    return _is_plain(dataset) and filters in ([h5z.FILTER_DEFLATE], [h5z.FILTER_SHUFFLE, h5z.FILTER_DEFLATE])


def _is_plain(dataset: h5py.Dataset) -> bool:
    """Return whether the stored bytes of each value are those of its NumPy dtype."""
    return bool(dataset.id.get_type() == h5py.h5t.py_create(dataset.dtype))


def _check(dataset: h5py.Dataset, name: str) -> None:
    """Refuse a dataset that the library would fill out with zeros, or with the bytes of some other file."""
    if dataset.external or dataset.is_virtual:
        raise InputError(f"{dataset.name} in {name} points to other files; save it with its own data")
    if dataset.chunks:
        check_bytes(f"one chunk of {name}", math.prod(dataset.chunks) * dataset.dtype.itemsize, MAX_PIECE_BYTES)
        needed = math.prod(-(-length // chunk) for length, chunk in zip(dataset.shape, dataset.chunks, strict=True))
        written = dataset.id.get_num_chunks() >= needed
    else:
        written = dataset.id.get_storage_size() > 0
    if not written:
        raise InputError(f"{name} is cut short: part of {dataset.name} was never written")


def read(source: Source, options: Options) -> Contents:
    """Read an HDF5 file."""
    with _open(source) as file:
        if VERSION_KEY in file.attrs:
            if options.time_axis not in (None, 0, -3) or (options.dataset or "frames").strip("/") != "frames":
                raise InputError(f"Heatlens wrote {source.name}, with time first; leave out --time-axis and --dataset")
            return _read_saved(source, file)
        if file.userblock_size and source.read(0, 6) == b"MATLAB":
            container = Container(source.name, "MATLAB v7.3", time_last=True)
            for name in file:
                if not name.startswith("#") and isinstance(file.get(name, getlink=True), h5py.HardLink):
                    _add_matlab(container, source, name, file[name], set())
        else:
            ours = "Data/Tdata" in file and "MetaData" in file
            container = Container(source.name, "pyThermoNDT HDF5" if ours else "HDF5", time_last=ours)
            _add(container, source, "", file)
            file.visititems(lambda name, item: _add(container, source, name, item))
    return read_container(container, options)


def _open(source: Source, cache_bytes: int = 0) -> h5py.File:
    file = source.path if source.data is None else source.open()
    return h5py.File(file, "r", locking="best-effort", rdcc_nbytes=cache_bytes)


def _stored(source: Source, dataset: h5py.Dataset) -> Stored:
    offset = dataset.id.get_offset()
    if (
        offset is not None
        and _is_plain(dataset)
        and dataset.id.get_storage_size() == dataset.nbytes
        and not dataset.external
    ):
        return FileArray(source.open, offset, dataset.shape, dataset.dtype)
    return _Dataset(source, dataset.name, dataset.shape, dataset.dtype, dataset.chunks)


def _is_real(item: Any) -> bool:
    return isinstance(item, h5py.Dataset) and item.dtype.kind in "uif" and bool(item.size)


def _scalar(value: Any) -> Any:
    """Return an attribute as Python's own text or number, where it is just one."""
    if isinstance(value, np.ndarray | np.generic) and value.size == 1:
        value = value.item()
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _add(container: Container, source: Source, name: str, item: Any) -> None:
    if _is_real(item):
        container.variables[name] = Variable(_stored(source, item))
    for key in item.attrs:
        try:
            container.notes[f"{name}/{key}".lstrip("/")] = _scalar(item.attrs[key])
        except (OSError, TypeError):
            continue  # an attribute of a type that NumPy lacks says nothing that is needed here


def _add_matlab(container: Container, source: Source, name: str, item: Any, seen: set[Any]) -> None:
    if item.id in seen or item.attrs.get("MATLAB_empty"):
        return
    seen.add(item.id)
    kind = _scalar(item.attrs.get("MATLAB_class"))
    if isinstance(item, h5py.Group):
        for key in item:
            if isinstance(item.get(key, getlink=True), h5py.HardLink):
                _add_matlab(container, source, f"{name}/{key}", item[key], seen)
    elif h5py.check_ref_dtype(item.dtype):
        check_count(source.name, item.size)
        for index, reference in enumerate(item[()].ravel(), 1):
            _add_matlab(container, source, f"{name}/{index}", item.file[reference], seen)
    elif kind == "char":
        if item.size <= MAX_NOTE_CHARACTERS:
            container.notes[name] = "".join(map(chr, item[()].ravel()))
    elif _is_real(item) and kind != "logical":
        container.variables[name] = Variable(_stored(source, item), flipped=True)


def _read_saved(source: Source, file: h5py.File) -> Contents:
    def frames() -> StoredFrames:
        count, rows, columns = file["frames"].shape
        check_shape(source.name, count, rows, columns, file["frames"].dtype.itemsize)
        return StoredFrames(_stored(source, file["frames"]), (0, 1, 2), source.name)

    record = {key: _scalar(value) for key, value in file.attrs.items()}
    for key in ("times", "numbers"):
        if key in file:
            check_count(source.name, file[key].size)
            record[key] = file[key][()]
    return restore(source.name, "Heatlens HDF5", record, frames)
