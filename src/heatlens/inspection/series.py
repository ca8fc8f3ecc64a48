"""The maps on offer, each with the times, frequencies or components that a slider runs through."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from heatlens import maps
from heatlens.decay import Decay
from heatlens.inspection.job import Inspection
from heatlens.maps import Map, Reconstruction
from heatlens.report.page import number

TIME_STEPS = 60  # evenly in log time; enough for a slider to feel smooth
FREQUENCIES = 16  # the bins hold little above this
COMPONENTS = 8  # later ones are noise


@dataclass(frozen=True, eq=False)
class Series:
    """A map, whose `image` is asked for by its index in `steps`. It opens at step `first`."""

    name: str
    title: str
    unit: str
    image: Callable[[int], np.ndarray]
    steps: Sequence[str] = ("",)
    first: int = 0

    @classmethod
    def of(cls, one: Map) -> "Series":
        """Return a map that has no slider."""
        return cls(one.name, one.title, one.unit, lambda _: one.image)


def classic_series(decay: Decay, fit: Reconstruction, unit: str, time_unit: str) -> list[Series]:
    """Return the maps that need no inspection. `unit` is that of the rise."""
    count, times = len(fit.times), np.geomspace(fit.times[0], fit.times[-1], TIME_STEPS)
    line, higher = maps.r2(decay), maps.moments(decay)
    spectrum, components = maps.ppt(decay, min(FREQUENCIES, count // 2)), maps.pct(decay, min(COMPONENTS, count - 1))
    frequencies = _steps(spectrum.frequencies, "Hz" if time_unit == "s" else "a frame")
    numbers = [f"no. {index + 1}" for index in range(len(components.images))]

    def in_time(name: str, title: str, unit: str, at: Callable[[float], np.ndarray]) -> Series:
        return Series(name, title, unit, lambda step: at(times[step]), _steps(times, time_unit), 3 * TIME_STEPS // 4)

    return [
        Series("rise", "Rise", unit, decay.rise.__getitem__, _steps(decay.ages, time_unit), 3 * len(decay.ages) // 4),
        in_time("tsr-first-derivative", "TSR first derivative", "", fit.first_derivative),
        in_time("tsr-second-derivative", "TSR second derivative", "", fit.second_derivative),
        Series("ppt-phase", "Pulsed phase", "rad", spectrum.phase.__getitem__, frequencies),
        Series(
            "ppt-amplitude", "Pulsed amplitude", unit, lambda step: spectrum.amplitude[step] * (2 / count), frequencies
        ),
        Series("pct", "Principal components", "", components.images.__getitem__, numbers, 1),
        in_time("dac", "Differential absolute contrast", unit, lambda time: maps.dac(decay, [time]).images[0]),
        Series.of(Map("r2", "R² of the log-log line", "", line.r2)),
        Series.of(Map("slope", "Slope of the log-log line", "", line.slope)),
        Series.of(Map("skewness", "Skewness", "", higher.skewness)),
        Series.of(Map("kurtosis", "Kurtosis", "", higher.kurtosis)),
    ]


def found_series(found: Inspection, classic: Sequence[Series]) -> list[Series]:
    """Return the maps of an inspection that are not among the `classic` ones."""
    if found.analysis is None:
        return []
    names = {one.name for one in classic}
    series = {one.name: Series.of(one) for one in found.maps if not {one.name, one.name.rpartition("-")[0]} & names}
    if contrast := series.get("contrast"):
        findings = found.analysis.findings
        steps = _steps(findings.contrast.ages, found.time_unit)
        series["contrast"] = Series(
            contrast.name,
            contrast.title,
            contrast.unit,
            lambda step: findings.in_frame(100 * findings.residual[step]),
            steps,
            5 * len(steps) // 6,
        )
    return list(series.values())


def _steps(values: np.ndarray, unit: str) -> list[str]:
    return [f"{number(value)} {unit}" for value in values.tolist()]
