"""Preparation with no input from the user: the heating, the cold level, bad frames and pixels, and log-time bins."""

from heatlens.decay.binning import Decay, prepare
from heatlens.decay.heating import Heating, NoHeatingError
from heatlens.decay.timeline import Timeline, cold_levels, sort_frames

__all__ = ["Decay", "Heating", "NoHeatingError", "Timeline", "cold_levels", "prepare", "sort_frames"]
