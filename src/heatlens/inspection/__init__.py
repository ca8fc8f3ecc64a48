"""The main job: from a recording to a list of flaws, a verdict and a report."""

from heatlens.inspection.analysis import Analysis, analyse
from heatlens.inspection.job import Inspection, conclude, conclude_with, inspect

__all__ = ["Analysis", "Inspection", "analyse", "conclude", "conclude_with", "inspect"]
