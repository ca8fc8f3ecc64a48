"""What Heatlens stores beside the frames that it writes, the same in HDF5 and TIFF."""

import json
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from heatlens.errors import require_version
from heatlens.io.reader import Contents
from heatlens.recording import Frames, Recording

VERSION_KEY = "heatlens_recording_version"
VERSION = 1


def describe(recording: Recording) -> dict[str, Any]:
    """Return all of a recording but its pixels. `times` and `numbers` are arrays; the rest is text and numbers."""
    origin = {"converted_from": f"{recording.name} ({recording.format})"} if recording.format != "array" else {}
    record = {
        VERSION_KEY: VERSION,
        "unit": recording.unit,
        "complete": bool(recording.complete),
        "metadata": json.dumps({**origin, **recording.metadata}, default=lambda number: number.item()),
        "warnings": json.dumps(recording.warnings),
        "times": recording.times,
        "numbers": recording.numbers,
    }
    return {key: value for key, value in record.items() if value is not None}


def restore(name: str, format: str, record: Mapping[str, Any], frames: Callable[[], Frames]) -> Contents:
    """Undo `describe`. The frames are asked for only if the version is one that this release knows."""
    require_version(name, record[VERSION_KEY], VERSION)
    return Contents(
        frames(),
        format,
        "degC" if record["unit"] == "degC" else "counts",
        stamps=np.array(record["times"], float) if "times" in record else None,
        numbers=np.array(record["numbers"], int) if "numbers" in record else None,
        metadata=dict(json.loads(record["metadata"])),
        warnings=tuple(map(str, json.loads(record["warnings"]))),
        complete=bool(record["complete"]),
    )
