"""The classic maps. Each takes a `Recording`, and uses every cooling frame, or a `Decay`, and uses its bins."""

from heatlens.maps.contrast import AbsoluteContrast, dac
from heatlens.maps.fourier import Spectrum, Swing, lock_in, ppt
from heatlens.maps.loglog import Line, Reconstruction, r2, tsr
from heatlens.maps.standard import Map, standard_maps
from heatlens.maps.statistics import Components, Moments, moments, pct

__all__ = [
    "AbsoluteContrast",
    "Components",
    "Line",
    "Map",
    "Moments",
    "Reconstruction",
    "Spectrum",
    "Swing",
    "dac",
    "lock_in",
    "moments",
    "pct",
    "ppt",
    "r2",
    "standard_maps",
    "tsr",
]
