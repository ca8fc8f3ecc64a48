"""What napari calls to open a dropped file and the sample."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from heatlens.viewer.source import Source

LayerData = tuple[Any, dict[str, Any], str]


def reader_for(path: str | list[str]) -> Callable[[Any], list[LayerData]] | None:
    """Return the reader of one file or folder. The format is found, or refused with the reason, as it reads."""
    if isinstance(path, list) and len(path) != 1:
        return None
    return _read


def sample() -> list[LayerData]:
    """Return the demo plate, with the set-up that its inspector would know."""
    from heatlens.simulation import demo_scene, simulate

    scene = demo_scene()
    known = {
        "pixel_mm": scene.camera.pixel_mm,
        "material": scene.plate.material.name,
        "thickness_mm": scene.plate.thickness_mm,
    }
    return [Source(simulate(scene).recording, known=known).layer_data()]


def _read(path: str | list[str]) -> list[LayerData]:
    return [Source.open(Path(path[0] if isinstance(path, list) else path)).layer_data()]
