"""Join the overlapping inspections of a large part into one map and one list."""

from heatlens.stitching.job import Stitched, stitch

__all__ = ["Stitched", "stitch"]
