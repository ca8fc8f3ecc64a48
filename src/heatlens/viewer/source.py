"""An open recording, and the lazy array that napari shows it through."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from heatlens import io
from heatlens.demo import demo_plate
from heatlens.errors import InputError
from heatlens.inspection import Inspection, inspect
from heatlens.maps import Map
from heatlens.recording import Recording
from heatlens.recording.tiles import decoded
from heatlens.report.inspection.pictures import colour_limits

MOST_VALUES = 1 << 28  # a gigabyte; napari's 3D button would otherwise read the whole of any recording
STAND_IN = {"heatlens": "stand-in"}  # the metadata of a layer that is there only until a source has opened


@dataclass(frozen=True, eq=False)
class Source:
    """A recording with its file, if it has one, the options it was read with, and the set-up that is `known` of it."""

    recording: Recording
    path: Path | None = None
    reading: Mapping[str, Any] = field(default_factory=dict)
    known: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def open(cls, path: Path, **reading: Any) -> "Source":
        """Open a file with the options of `heatlens.open`."""
        return cls(io.open(path, **reading), path.absolute(), reading)

    @classmethod
    def demo(cls) -> "Source":
        """Simulate the demo plate."""
        plate, known = demo_plate()
        return cls(plate.recording, known=known)

    def inspect(self, **keywords: Any) -> Inspection:
        """Inspect it as the command would, and keep the analysis."""
        return inspect(self.path or self.recording, keep_analysis=True, **keywords)

    def layer_data(self) -> tuple["Film", dict[str, Any], str]:
        """Return it as napari takes a layer."""
        film = Film(self)
        limits = film.limits(len(self.recording) // 2)
        style = {"colormap": "inferno", "contrast_limits": limits, "rgb": False, "axis_labels": ("frame", "y", "x")}
        return film, {"name": self.recording.name, **style}, "image"


class Film:
    """The frames of a source as a read-only array, of which only the frame on show is in memory."""

    dtype = np.dtype(np.float32)
    ndim = 3

    def __init__(self, source: Source) -> None:
        self.source = source
        self.recording = source.recording
        self.shape = source.recording.shape
        self.size = int(np.prod(self.shape))
        self._last: tuple[int, np.ndarray] | None = None
        self._scratch = ExitStack()

    def decode(self) -> Recording:
        """From now on, read a compressed file from a decoded copy, which is deleted with the film."""
        self.recording = self._scratch.enter_context(decoded(self.recording))
        return self.recording

    def frame(self, index: int) -> np.ndarray:
        """Return one frame."""
        last = self._last
        if last is None or last[0] != index:
            last = self._last = index, self.recording[index]
        return last[1]

    def limits(self, index: int) -> tuple[float, float]:
        """Return colour limits for a frame, which dead pixels do not upset."""
        frame = self.frame(index)
        return colour_limits(Map("frame", "", "", frame), np.ones(frame.shape, bool))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> np.ndarray:
        when, *where = key if isinstance(key, tuple) else (key,)
        frames = np.arange(len(self))[when]
        if frames.size != 1:
            rows = np.arange(self.shape[1])[where[0] if where else slice(None)]
            if frames.size * rows.size * self.shape[2] > MOST_VALUES:
                raise InputError(f"{self.recording.name} is too large to show along time; go back to the 2D view")
            return self.recording[key]
        frame = self.frame(int(frames.item()))[*where]
        return frame[np.newaxis] if frames.ndim else frame
