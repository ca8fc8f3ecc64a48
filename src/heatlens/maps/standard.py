"""The maps that go with every inspection."""

from dataclasses import dataclass

import numpy as np

from heatlens.decay import Decay
from heatlens.maps.contrast import dac
from heatlens.maps.fourier import ppt
from heatlens.maps.loglog import r2, tsr
from heatlens.maps.statistics import moments, pct


@dataclass(frozen=True, eq=False)
class Map:
    """One float32 image of the frame, with the words to show it by. `name` is also its file's stem."""

    name: str
    title: str
    unit: str
    image: np.ndarray


def standard_maps(decay: Decay, unit: str, time_unit: str) -> list[Map]:
    """Return one or two images of each kind, from the bins. `unit` is that of the rise."""
    times = decay.timeline.ages[decay.timeline.cooling]
    middle = float(times[0] ** 0.25 * times[-1] ** 0.75)  # late enough for most flaws, and clear of the fit's loose end
    at = f"at {middle:.3g} {time_unit}"
    components, higher, line = pct(decay, 4), moments(decay), r2(decay)
    curve, spectrum, absolute = tsr(decay, min(5, len(times) - 2)), ppt(decay, 1), dac(decay, [middle])
    frequency = f"at {spectrum.frequencies[0]:.3g} {'Hz' if time_unit == 's' else 'cycles a frame'}"
    return [
        Map("r2", "R² of the log-log line", "", line.r2),
        Map("slope", "Slope of the log-log line", "", line.slope),
        Map("tsr-first-derivative", f"TSR first derivative {at}", "", curve.first_derivative(middle)),
        Map("tsr-second-derivative", f"TSR second derivative {at}", "", curve.second_derivative(middle)),
        Map("ppt-phase", f"Pulsed phase {frequency}", "rad", spectrum.phase[0]),
        Map("ppt-amplitude", f"Pulsed amplitude {frequency}", unit, spectrum.amplitude[0] * np.float32(2 / len(times))),
        *(Map(f"pct-{n}", f"Principal component {n}", "", components.images[n - 1]) for n in (2, 3, 4)),
        Map("dac", f"Differential absolute contrast {at}", unit, absolute.images[0]),
        Map("skewness", "Skewness", "", higher.skewness),
        Map("kurtosis", "Kurtosis", "", higher.kurtosis),
    ]
