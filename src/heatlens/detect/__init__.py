"""Detection with no labels: the class of each pixel, and each flaw's outline, size and depth."""

from heatlens.detect.contrast import Contrast
from heatlens.detect.findings import Findings, find_indications
from heatlens.detect.indications import Indication, Region
from heatlens.detect.pulses import divide_out
from heatlens.detect.setup import Setup

__all__ = ["Contrast", "Findings", "Indication", "Region", "Setup", "divide_out", "find_indications"]
