"""What there is to see in a recording before it is inspected: its maps, and the curve of any pixel."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from heatlens import maps
from heatlens.decay import Decay, prepare, sort_frames
from heatlens.decay.survey import thinned
from heatlens.inspection.exhibits import swing_maps
from heatlens.inspection.series import Series, classic_series
from heatlens.maps import Reconstruction
from heatlens.maps.fourier import lock_in_with
from heatlens.recording import Recording

DEGREE = 5  # of the fit, as in the report's maps
FIT_POINTS = 60
MATCHED_BINS = 3  # the sound curve is scaled to the pixel over these first bins, before most flaws show


@dataclass(frozen=True, eq=False)
class Trace:
    """One line of a chart: what was measured at a pixel, the fit to that, or sound material."""

    role: Literal["measured", "fit", "sound"]
    times: np.ndarray
    values: np.ndarray


@dataclass(frozen=True, eq=False)
class Chart:
    """Traces on one pair of axes."""

    title: str
    traces: tuple[Trace, ...]
    log_time: bool = True
    log_values: bool = False


@dataclass(frozen=True, eq=False)
class Look:
    """A recording with its maps. It has a `decay` and its `fit` if it cools after a flash or a pulse.

    `sound` is the pixels whose median stands for sound material.
    """

    recording: Recording
    series: tuple[Series, ...] = ()
    decay: Decay | None = None
    fit: Reconstruction | None = None
    sound: np.ndarray | None = None

    def with_sound(self, sound: np.ndarray) -> "Look":
        """Return the same, with sound material taken from these pixels if there are any."""
        return replace(self, sound=sound) if sound.any() else self

    def charts(self, row: int, column: int) -> list[Chart]:
        """Return a pixel's cooling in log-log and its two derivatives; or, with no decay, its plain values."""
        if self.decay is None or self.fit is None:
            title = "°C" if self.recording.unit == "degC" else "counts"
            return [Chart(title, (Trace("fit", self.recording.clock, self.recording[:, row, column]),), log_time=False)]
        ages, rise = self.decay.ages, self.decay.rise[:, row, column]
        times = np.geomspace(self.fit.times[0], self.fit.times[-1], FIT_POINTS)
        fit, (sound_rise, sound_fit) = (
            replace(self.fit, coefficients=self.fit.coefficients[:, row, column]),
            self._usual,
        )
        scaled = sound_rise * rise[:MATCHED_BINS].sum() / sound_rise[:MATCHED_BINS].sum()
        cooling = Trace("sound", ages, scaled), Trace("fit", times, fit.rise(times)), Trace("measured", ages, rise)
        return [
            Chart(f"Rise ({self.recording.rise_unit})", cooling, log_values=True),
            *(
                Chart(title, (Trace("sound", times, of(sound_fit, times)), Trace("fit", times, of(fit, times))))
                for title, of in (
                    ("1st derivative", Reconstruction.first_derivative),
                    ("2nd derivative", Reconstruction.second_derivative),
                )
            ),
        ]

    @cached_property
    def _usual(self) -> tuple[np.ndarray, Reconstruction]:
        """The median rise of the sound pixels, and the mean fit of the half of them that cool most nearly so."""
        assert self.decay and self.fit and self.sound is not None
        rows, columns = (thinned(places, 2000) for places in np.nonzero(self.sound))
        rise = self.decay.rise[:, rows, columns]
        usual = np.median(rise, axis=1)
        unlike = np.log(np.maximum(rise / usual[:, None], 1e-6)).std(axis=0)
        alike = ~(unlike > np.median(unlike))
        return usual, replace(self.fit, coefficients=self.fit.coefficients[:, rows[alike], columns[alike]].mean(axis=1))


def look_at(recording: Recording, lock_in_hz: float | None = None) -> Look:
    """Find the heating and make the maps."""
    timeline, unit = sort_frames(recording, lock_in_hz=lock_in_hz), recording.rise_unit
    if timeline.heating.kind == "lock-in":
        return Look(recording, tuple(map(Series.of, swing_maps(lock_in_with(recording, timeline)[0], recording))))
    decay = prepare(recording, timeline)
    fit = maps.tsr(decay, min(DEGREE, len(timeline.cooling) - 2))
    return Look(recording, tuple(classic_series(decay, fit, unit, recording.time_unit)), decay, fit, decay.inspected)
