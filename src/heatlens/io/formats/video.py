"""Video, through FFmpeg (the extra ``video``)."""

import re
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from heatlens.errors import InputError
from heatlens.io.colour import to_values
from heatlens.io.limits import MAX_FRAME_PIXELS, check_count, check_shape
from heatlens.io.pixels import DecodedFrames
from heatlens.io.reader import Contents, Options, Source
from heatlens.io.timing import steady_period

KEPT_DECODERS = 4  # so that threads reading different parts do not each send the other back to the start
NEUTRAL, GREY_CHROMA = 128, 2  # chroma this near to neutral is what packing does to grey
_DEMUXERS = "avi,matroska,mov,asf"  # none of these follows a link to another file or a server
_LOSSLESS = {"rawvideo", "ffv1", "ffvhuff", "huffyuv", "utvideo", "png", "jpegls", "tiff", "qtrle"}


def read(source: Source, options: Options) -> Contents:
    """Read a video."""
    with _container(source) as container:
        if not container.streams.video:
            raise InputError(f"{source.name} holds no video")
        stream = container.streams.video[0]
        codec, shape = stream.codec_context.name, (stream.codec_context.height, stream.codec_context.width)
        check_shape(source.name, stream.frames or 1, *shape)
        ticks, whole = _ticks(container, stream, source.name)
        check_shape(source.name, len(ticks), *shape)
        tick_s, rate = float(stream.time_base), float(stream.average_rate or stream.guessed_rate or 0)
        stamps = ticks * tick_s
        length_s = (stream.duration or 0) * tick_s or (container.duration or 0) / 1e6
        if stream.frames:
            whole &= len(ticks) >= stream.frames or np.ptp(stamps) * rate + 1.5 >= stream.frames
        elif rate and len(container.streams) == 1:
            whole &= stamps[-1] + 1.5 / rate + tick_s >= length_s

    warnings = [] if codec in _LOSSLESS else [f"The video's {codec} compression may have lost faint flaws."]
    period = steady_period(stamps, tick_s if tick_s * rate < 0.5 else tick_s / 100)
    if period:
        rate = rate if abs(rate * period - 1) * len(stamps) * period < 2 * tick_s else 1 / period
        warnings.append(f"The video plays at {rate:.4g} Hz; if the camera ran at another rate, give it with --fps.")
    decoders = _Decoders(source, options.colour_map)
    return Contents(
        DecodedFrames(decoders.frame, (len(ticks), *shape), decoders.frame(0).dtype, source.name),
        f"video ({codec})",
        stamps=None if period else stamps,
        tick_s=tick_s,
        stated_fps=rate if period else None,
        warnings=tuple(warnings),
        complete=bool(whole),
    )


def _container(source: Source) -> Any:
    try:
        import av
    except ImportError as error:
        raise InputError(f"{source.name} is a video; to read it, run: pip install 'heatlens[video]'") from error
    settings = {"format_whitelist": _DEMUXERS, "protocol_whitelist": "none", "max_pixels": str(MAX_FRAME_PIXELS)}
    return av.open(_Bytes(source), "r", options=settings, buffer_size=2**18)


def _ticks(container: Any, stream: Any, name: str) -> tuple[np.ndarray, bool]:
    """Return when each whole frame is shown, without decoding any, and whether no frame was broken off."""
    shown, decoded, whole = [], [], True
    for packet in container.demux(stream):
        if packet.is_corrupt:
            whole = False
            break
        if packet.size and not packet.is_discard:
            shown.append(packet.pts)
            decoded.append(packet.dts)
            check_count(name, len(shown))
    by_order = container.format.name == "avi" or None in shown  # AVI keeps only the order of decoding
    return np.sort(np.array(decoded if by_order else shown, float)), whole


def _pictures(source: Source) -> Iterator[Any]:
    with _container(source) as container:
        yield from container.decode(video=0)


class _Bytes:
    """A file for FFmpeg that is open only during a read, so that Windows lets the user move it."""

    def __init__(self, source: Source) -> None:
        self._source, self._offset = source, 0

    def read(self, size: int) -> bytes:
        data = self._source.read(self._offset, size)
        self._offset += len(data)
        return data

    def seek(self, offset: int, whence: int = 0) -> int:
        self._offset = max(offset + (0, self._offset, self._source.size)[whence], 0)
        return self._offset

    def tell(self) -> int:
        return self._offset


class _Decoders:
    """Gives frames by counting them from the start, since seeking is inexact in many files. It keeps its places."""

    def __init__(self, source: Source, colour_map: str | None) -> None:
        self._source, self._colour_map = source, colour_map
        self._waiting: list[tuple[int, Iterator[Any]]] = []
        self._lock = threading.Lock()

    def frame(self, index: int) -> np.ndarray:
        with self._lock:
            behind = [entry for entry in self._waiting if entry[0] <= index]
            place, pictures = max(behind, key=lambda entry: entry[0], default=(0, _pictures(self._source)))
            self._waiting = [entry for entry in self._waiting if entry[1] is not pictures]
        for _ in range(index + 1 - place):
            picture = next(pictures)
        values = self._values(picture)
        with self._lock:
            self._waiting = [(index + 1, pictures), *self._waiting][:KEPT_DECODERS]
        return values

    def _values(self, picture: Any) -> np.ndarray:
        layout, name = picture.format, self._source.name
        if self._colour_map or not (layout.name.startswith("gray") or _lacks_colour(picture)):
            values = to_values(picture.to_ndarray(format="rgb24"), self._colour_map, name)
            if self._colour_map or layout.components[0].bits <= 8:
                return values
        return picture.to_ndarray(format="gray16le" if layout.components[0].bits > 8 else "gray")


def _lacks_colour(picture: Any) -> bool:
    """Tell from its chroma planes that an 8-bit picture is plainly grey, which spares turning it into RGB."""
    if not re.fullmatch(r"yuvj?4\d\dp", picture.format.name):
        return False
    for plane in picture.planes[1:]:
        chroma = np.ndarray((plane.height, plane.width), np.uint8, plane, strides=(plane.line_size, 1))
        if chroma.min() < NEUTRAL - GREY_CHROMA or chroma.max() > NEUTRAL + GREY_CHROMA:
            return False
    return True
