"""TIFF: a page a frame, ImageJ stacks, and the files that Heatlens writes."""

import json
import logging
import math
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import tifffile

from heatlens.errors import InputError
from heatlens.io.colour import to_values
from heatlens.io.limits import MAX_PIECE_BYTES, check_bytes, check_count, check_shape
from heatlens.io.pixels import DecodedFrames, require_same_size
from heatlens.io.reader import Contents, Options, Source, read_at
from heatlens.io.saved import VERSION_KEY, restore
from heatlens.recording import Frames

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # what it would print is reported here instead
_IMAGEJ_SECONDS = {"sec": 1.0, "s": 1.0, "ms": 1e-3, "msec": 1e-3, "min": 60.0}


@dataclass(frozen=True)
class _Page:
    """Where a page's strips or tiles lie, and the function that unpacks each."""

    offsets: tuple[int, ...]
    sizes: tuple[int, ...]
    unpack: Callable[..., Any]
    plain: bool


def read(source: Source, options: Options) -> Contents:
    """Read a TIFF file."""
    with source.open() as file, tifffile.TiffFile(file, name=source.name) as tiff:
        if not tiff.pages:
            raise InputError(f"{source.name} is cut short or damaged: it holds no whole image")
        first = tiff.pages.first
        check_shape(source.name, 1, first.imagelength, first.imagewidth)
        check_bytes(f"one page of {source.name}", max(first.nbytes, math.prod(first.chunks)), MAX_PIECE_BYTES)
        if first.dtype is None or first.dtype.kind not in "uif" or first.imagedepth > 1:
            raise InputError(f"{source.name} is not a recording: its pages are not frames of real numbers")
        found = list(_pages(tiff, source))
        imagej = tiff.imagej_metadata or {}
        dtype = first.dtype.newbyteorder(tiff.byteorder)
        colours = first.colormap if options.colour_map and first.photometric == tifffile.PHOTOMETRIC.PALETTE else None
    pages = [page for page in found if page]
    complete = None not in found

    if (claimed := int(imagej.get("images", 0))) > len(pages) > 0 and pages[0].plain:
        # ImageJ stores its frames end to end, and past 4 GiB describes only the first.
        check_count(source.name, claimed)
        starts = range(pages[0].offsets[0], source.size - first.nbytes + 1, first.nbytes)[:claimed]
        pages = [replace(pages[0], offsets=(start,)) for start in starts]
        complete = len(pages) == claimed
    check_shape(source.name, len(pages), first.imagelength, first.imagewidth, dtype.itemsize)

    def frame(index: int) -> np.ndarray:
        pixels = _unpacked(source, pages[index], first)
        if colours is not None:
            pixels = (colours.T >> 8).astype(np.uint8)[pixels[..., 0]]
        return to_values(pixels, options.colour_map, source.name)

    def frames() -> Frames:
        shape = first.imagelength, first.imagewidth
        if all(page.plain for page in pages) and not options.colour_map:
            return source.raw_frames([page.offsets[0] for page in pages], shape, dtype)
        return DecodedFrames(frame, (len(pages), *shape), frame(0).dtype, source.name)

    if first.description.startswith(f'{{"{VERSION_KEY}"'):
        record = json.loads(first.description)
        record |= {key: record[key][: len(pages)] for key in ("times", "numbers") if key in record}
        record["complete"] = record.get("complete") and complete
        return restore(source.name, "Heatlens TIFF", record, frames)
    interval_s = float(imagej.get("finterval", 0)) * _IMAGEJ_SECONDS.get(imagej.get("tunit", "sec"), 0)
    return Contents(frames(), "TIFF", stated_fps=1 / interval_s if interval_s else None, complete=complete)


def _pages(tiff: tifffile.TiffFile, source: Source) -> Iterator[_Page | None]:
    """Yield each full-size page, and then None if the chain of pages breaks off."""
    first, layout, file, size = tiff.pages.first, tiff.tiff, tiff.filehandle, source.size
    offset, seen = first.offset, set()
    unpackers: dict[int, Callable[..., Any]] = {}
    while offset:
        if offset in seen or offset >= size:
            break
        seen.add(offset)
        check_count(source.name, len(seen))
        try:
            file.seek(offset)
            (tags,) = struct.unpack(layout.tagnoformat, file.read(layout.tagnosize))
            file.seek(offset + layout.tagnosize + tags * layout.tagsize)
            (following,) = struct.unpack(layout.offsetformat, file.read(layout.offsetsize))
            file.seek(offset)
            page = first if offset == first.offset else tifffile.TiffPage(tiff, index=len(seen) - 1)
        except (struct.error, tifffile.TiffFileError):
            break
        offset = following
        if page.is_reduced and page.shape != first.shape:
            continue  # a thumbnail
        offsets, sizes = page.dataoffsets, page.databytecounts
        if not (len(offsets) == len(sizes) == math.prod(page.chunked) and all(sizes) and all(offsets)):
            break
        if max(map(sum, zip(offsets, sizes, strict=True))) > size:
            break
        require_same_size(f"page {len(seen)} of {source.name}", page.shape, first.shape)
        if page.dtype != first.dtype:
            raise InputError(f"page {len(seen)} of {source.name} holds {page.dtype}, but the first {first.dtype}")
        if page.hash not in unpackers:
            unpackers[page.hash] = page.decode
        unpack = partial(unpackers[page.hash], jpegtables=page.jpegtables)
        yield _Page(offsets, sizes, unpack, page.is_final and page.samplesperpixel == 1 and sum(sizes) >= page.nbytes)
    else:
        return
    yield None


def _unpacked(source: Source, page: _Page, first: tifffile.TiffPage) -> np.ndarray:
    """Return a page as (rows, columns, channels)."""
    planes, _, rows, columns, samples = first.shaped
    pixels = np.zeros((planes, rows, columns, samples), first.dtype)
    with source.open() as file:
        for index, (offset, size) in enumerate(zip(page.offsets, page.sizes, strict=True)):
            piece, (plane, _, top, left, _), _ = page.unpack(read_at(file, offset, size), index)
            piece = piece[0, : rows - top, : columns - left]
            pixels[plane, top : top + piece.shape[0], left : left + piece.shape[1]] = piece
    return np.moveaxis(pixels, 0, 2).reshape(rows, columns, -1)
