"""Many recordings: a folder, a manifest, or a folder that a camera is still filling."""

from heatlens.batch.job import inspect_batch, watch
from heatlens.report.batch.parts import Batch, Flaw, Part

__all__ = ["Batch", "Flaw", "Part", "inspect_batch", "watch"]
