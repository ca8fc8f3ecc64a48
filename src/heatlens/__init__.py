"""Machine learning for quality control with active infrared thermography.

Names load on first use, so that ``import heatlens`` costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from heatlens.errors import InputError
from heatlens.version import __version__

if TYPE_CHECKING:
    from heatlens.batch import inspect_batch as inspect_batch
    from heatlens.batch import watch as watch
    from heatlens.conversion import convert as convert
    from heatlens.inspection import Inspection as Inspection
    from heatlens.inspection import inspect as inspect
    from heatlens.io import open as open
    from heatlens.physics.planning import plan as plan
    from heatlens.pod import fit_pod as fit_pod
    from heatlens.procedure import Procedure as Procedure
    from heatlens.procedure import load_procedure as load_procedure
    from heatlens.recording import Recording as Recording
    from heatlens.simulation import simulate as simulate
    from heatlens.stitching import stitch as stitch
    from heatlens.training import cluster as cluster
    from heatlens.training import compare as compare
    from heatlens.training import load_model as load_model
    from heatlens.training import train as train

_SUBPACKAGES = (
    *("batch", "decay", "detect", "features", "io", "learn", "maps"),
    *("physics", "pod", "procedure", "progress", "simulation"),
)
_HOMES = {
    "cluster": "training",
    "compare": "training",
    "convert": "conversion",
    "fit_pod": "pod",
    "inspect": "inspection",
    "inspect_batch": "batch",
    "Inspection": "inspection",
    "load_model": "training",
    "load_procedure": "procedure",
    "open": "io",
    "plan": "physics.planning",
    "Procedure": "procedure",
    "Recording": "recording",
    "simulate": "simulation",
    "stitch": "stitching",
    "train": "training",
    "watch": "batch",
}

__all__ = ["InputError", "__version__", *_HOMES]


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"heatlens.{name}")
    if name in _HOMES:
        return getattr(import_module(f"heatlens.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'heatlens' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, *_SUBPACKAGES])
