"""FLIR's FFF blocks: one in a .fff file or a radiometric JPEG, and one a frame, end to end, in a .seq or .csq."""

import struct
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from functools import lru_cache
from typing import IO, NamedTuple

import numpy as np

from heatlens.errors import InputError
from heatlens.io.limits import check_count, check_shape
from heatlens.io.pixels import CODES, DecodedFrames, require_same_size, tabled
from heatlens.io.radiometry import Radiometry
from heatlens.io.reader import KELVIN_AT_0C, Contents, Options, Source, number_at, read_at, text_at
from heatlens.recording import Frames

MAX_RECORDS = 1024  # in one block; cameras write about a dozen
MAX_PADDING = 4096  # zero bytes between blocks
END_SLACK = 32  # a whole .csq may claim a few bytes more than it has
_RAW_IMAGE, _CAMERA_INFO = 0x01, 0x20
_IMAGE_HEADER, _CAMERA_BYTES = 32, 0x466
_PLAIN, _PNG, _JPEG_LS = "plain", "PNG", "JPEG-LS"


class _Image(NamedTuple):
    offset: int
    size: int
    shape: tuple[int, int]
    packing: str
    order: str  # of the pixels' bytes; empty where the file leaves it in doubt
    error_counts: int  # the most that lossy packing may be off


class _Block(NamedTuple):
    image: _Image
    camera: bytes  # its record, or nothing
    end: int


def read(source: Source, options: Options) -> Contents:
    """Read a .fff, .seq or .csq file."""
    images, settings, stamps, camera, end = [], [], [], b"", 0
    for block in _blocks(source):
        images.append(block.image)
        check_count(source.name, len(images))
        require_same_size(f"frame {len(images) - 1} of {source.name}", block.image.shape, images[0].shape)
        settings.append(_radiometry(block.camera[:0x84], block.camera[0x308:0x310], options))
        stamps.append(_stamp(block.camera))
        camera, end = camera or block.camera, block.end
    if not images:
        raise InputError(f"{source.name} is cut short or damaged: it holds no whole thermal image")

    frames, warnings = _counts(source, images), []
    calibrations = [setting for setting in settings if setting is not None]
    if calibrated := len(calibrations) == len(settings):
        frames = tabled(frames, calibrations, lambda setting: setting.celsius(CODES))
    elif options.emissivity is not None or options.reflected_c is not None:
        raise InputError(f"{source.name} has no calibration, so emissivity and reflected temperature do not apply")
    if error := max(image.error_counts for image in images):
        warnings.append(
            f"The camera compressed these frames with loss: each value may be off by up to {error} counts, "
            "which can hide faint flaws. Record as .seq where you can."
        )
    left = source.size - end
    return Contents(
        frames,
        "FLIR CSQ" if images[0].packing == _JPEG_LS else "FLIR SEQ" if len(images) > 1 else "FLIR FFF",
        "degC" if calibrated else "counts",
        np.array(stamps) if camera else None,
        tick_s=1e-3,
        stated_fps=number_at(camera, 0x464, _order(camera) + "H") if camera and len(images) > 1 else None,
        metadata=_metadata(camera, settings[0]) if camera else {},
        warnings=tuple(warnings),
        complete=-END_SLACK <= left <= MAX_PADDING and not source.read(end, MAX_PADDING).strip(b"\0"),
    )


def read_jpeg(source: Source, options: Options) -> Contents:
    """Read a radiometric JPEG."""
    return replace(read(Source(source.path, block_in_jpeg(source)), options), format="FLIR radiometric JPEG")


def block_in_jpeg(source: Source) -> bytes:
    """Return the FFF block that is cut across a JPEG's APP1 segments; nothing for an ordinary picture."""
    parts, offset = {}, 2
    with source.open() as file:
        while len(start := read_at(file, offset, 12)) == 12 and start[0] == 0xFF and start[1] != 0xDA:
            length = number_at(start, 2, ">H")
            if start[1] == 0xE1 and start[4:9] == b"FLIR\0":
                parts[start[10]] = file.read(max(length - 10, 0))
            offset += 2 + length
    return b"".join(parts[number] for number in sorted(parts))


def _blocks(source: Source) -> Iterator[_Block]:
    """Walk from each block to the next by its directory: sizes vary, and pixels may spell the marker."""
    start, size = 0, source.size
    with source.open() as file:
        while block := _block(file, start, size, source.name):
            yield block
            start = block.end
            if read_at(file, start, 1) == b"\0":
                padding = read_at(file, start, MAX_PADDING)
                start += len(padding) - len(padding.lstrip(b"\0"))


def _block(file: IO[bytes], start: int, file_size: int, name: str) -> _Block | None:
    """Return the block at `start` if its image and camera record are whole."""
    header = read_at(file, start, 64)
    if len(header) < 64 or not header.startswith(b"FFF\0"):
        return None
    order = "<" if 100 <= number_at(header, 20, "<I") < 200 else ">"
    version, directory, count = struct.unpack_from(order + "3I", header, 20)
    if not (100 <= version < 200 and count <= MAX_RECORDS and start + directory + 32 * count <= file_size):
        return None
    image, camera, end = None, b"", start + directory + 32 * count
    for kind, subtype, offset, size in struct.iter_unpack(
        order + "HH8xII12x", read_at(file, start + directory, 32 * count)
    ):
        if kind == _RAW_IMAGE and image is None:
            image = _image(file, start + offset, size, subtype, file_size, name)
        elif kind == _CAMERA_INFO and not camera:
            camera = read_at(file, start + offset, min(size, _CAMERA_BYTES))
            if len(camera) < min(size, _CAMERA_BYTES):
                return None
            camera = camera.ljust(_CAMERA_BYTES, b"\0")
        if kind:
            end = max(end, start + offset + size)
    return _Block(image, camera, end) if image else None


def _image(file: IO[bytes], start: int, size: int, subtype: int, file_size: int, name: str) -> _Image | None:
    record = read_at(file, start, _IMAGE_HEADER + 256)
    if len(record) < _IMAGE_HEADER:
        return None
    order = _order(record)
    columns, rows = struct.unpack_from(order + "HH", record, 2)
    check_shape(name, 1, rows, columns)
    data, offset = record[_IMAGE_HEADER:], start + _IMAGE_HEADER
    present = min(start + size, file_size) - offset
    if subtype > 2 and data.startswith((b"\x89PNG", b"\xff\xd8")):
        packing, ending = (_PNG, b"IEND") if data[0] == 0x89 else (_JPEG_LS, b"\xff\xd9")
        if present <= 0 or (start + size > file_size and ending not in read_at(file, file_size - END_SLACK, END_SLACK)):
            return None
        if packing == _PNG:
            return _Image(offset, present, (rows, columns), packing, "", 0)
        scan = data.find(b"\xff\xda")
        return _Image(offset, present, (rows, columns), packing, "=", sum(data[scan + 7 : scan + 8]) if scan > 0 else 0)
    if present < 2 * rows * columns:
        return None
    agreed = order if subtype == (2 if order == "<" else 1) else ""
    return _Image(offset, 2 * rows * columns, (rows, columns), _PLAIN, agreed, 0)


def _order(record: bytes) -> str:
    """Return a record's own byte order, in which its first number reads 2."""
    return ">" if record.startswith(b"\0\2") else "<"


def _counts(source: Source, images: list[_Image]) -> Frames:
    def unpack(image: _Image) -> np.ndarray:
        data = source.read(image.offset, image.size)
        if image.packing == _PLAIN:
            return np.frombuffer(data, np.uint16).reshape(image.shape)
        if image.packing == _PNG:
            from heatlens.io.formats.picture import decode_png

            return decode_png(data, source.name)
        from imagecodecs import jpegls_decode

        if b"\xff\xd9" not in data:  # the codec would search for seconds before it gave up
            raise ValueError("its JPEG-LS stream has no end")
        return jpegls_decode(data, out=np.zeros(image.shape, np.uint16))  # `out` refuses a stream of any other size

    @lru_cache
    def dtype(packing: str, order: str) -> np.dtype:
        if order:
            return np.dtype(order + "u2")
        # The wrong order makes noise of the picture, so take the smoother.
        pixels = unpack(next(image for image in images if (image.packing, image.order) == (packing, order)))
        kinds = [np.dtype("<u2"), np.dtype(">u2")][:: -1 if packing == _PNG else 1]
        return min(kinds, key=lambda kind: np.abs(np.diff(pixels.view(kind).astype(np.int32))).sum())

    def frame(index: int) -> np.ndarray:
        return unpack(images[index]).view(dtype(images[index].packing, images[index].order))

    first = images[0]
    if {(image.packing, image.order) for image in images} == {(_PLAIN, first.order)}:
        return source.raw_frames([image.offset for image in images], first.shape, dtype(_PLAIN, first.order))
    return DecodedFrames(frame, (len(images), *first.shape), np.dtype(np.uint16), source.name)


@lru_cache
def _radiometry(scene: bytes, planck: bytes, options: Options) -> Radiometry | None:
    if not scene:
        return None
    order = _order(scene)
    found = Radiometry(*struct.unpack(order + "32x6f4xf24x3f12x5f", scene), *struct.unpack(order + "if", planck))
    if options.emissivity is not None:
        found = found._replace(emissivity=options.emissivity)
    if options.reflected_c is not None:
        found = found._replace(reflected_k=options.reflected_c + KELVIN_AT_0C)
    return found if found.calibrated else None


def _stamp(camera: bytes) -> float:
    if not camera:
        return np.nan
    seconds, milliseconds = struct.unpack_from(_order(camera) + "II", camera, 0x384)
    return seconds + (milliseconds & 0xFFFF) / 1000


def _metadata(camera: bytes, setting: Radiometry | None) -> dict[str, str | float]:
    metadata: dict[str, str | float] = {"camera": text_at(camera, 0xD4, 32), "serial": text_at(camera, 0x104, 16)}
    minutes_west = number_at(camera, 0x38C, _order(camera) + "h")
    if _stamp(camera) and abs(minutes_west) < 24 * 60:
        when = datetime.fromtimestamp(_stamp(camera), timezone(timedelta(minutes=-minutes_west)))
        metadata["recorded"] = when.isoformat(timespec="milliseconds")
    if setting:
        metadata["emissivity"] = round(setting.emissivity, 4)
        metadata["reflected_c"] = round(setting.reflected_k - KELVIN_AT_0C, 2)
        metadata["distance_m"] = round(setting.distance_m, 3)
    return metadata
