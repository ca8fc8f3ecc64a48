"""FLIR's way from detector counts to the temperature of the part."""

from typing import NamedTuple

import numpy as np

from heatlens.io.reader import KELVIN_AT_0C


class Radiometry(NamedTuple):
    """The scene and the camera's calibration, as saved with a frame. Humidity is a fraction, or a percentage."""

    emissivity: float
    distance_m: float
    reflected_k: float
    air_k: float
    window_k: float
    window_transmission: float
    humidity: float
    planck_r1: float
    planck_b: float
    planck_f: float
    alpha1: float
    alpha2: float
    beta1: float
    beta2: float
    x: float
    planck_o: float
    planck_r2: float

    @property
    def calibrated(self) -> bool:
        """Whether these numbers can give a temperature."""
        positive = (self.emissivity, self.window_transmission, self.planck_r1, self.planck_r2, self.planck_b)
        return bool(np.isfinite(self).all() and min(positive) > 0 and self.distance_m >= 0)

    def celsius(self, counts: np.ndarray) -> np.ndarray:
        """Return the part's temperature, with what the window, the air and reflection add taken away."""
        window, air, emissivity = self.window_transmission, self._air_transmission(), self.emissivity
        stray = (
            (1 - window) / window * self._signal(self.window_k)
            + (1 - air) * self._signal(self.air_k)
            + air * (1 - emissivity) * self._signal(self.reflected_k)
        )
        radiance = (counts / window - stray) / (emissivity * air) + self.planck_o
        kelvin = self.planck_b / np.log(self.planck_r1 / (self.planck_r2 * radiance) + self.planck_f)
        return np.where((radiance > 0) & (kelvin > 0), kelvin - KELVIN_AT_0C, np.nan)

    def _signal(self, kelvin: float) -> float:
        growth = np.exp(np.divide(self.planck_b, kelvin))
        return self.planck_r1 / (self.planck_r2 * (growth - self.planck_f)) - self.planck_o

    def _air_transmission(self) -> float:
        humidity = self.humidity / 100 if self.humidity > 2 else self.humidity
        water = humidity * np.exp(np.polyval([6.8455e-7, -0.00027816, 0.06939, 1.5587], self.air_k - KELVIN_AT_0C))
        first = np.exp(-np.sqrt(self.distance_m) * (self.alpha1 + self.beta1 * np.sqrt(water)))
        second = np.exp(-np.sqrt(self.distance_m) * (self.alpha2 + self.beta2 * np.sqrt(water)))
        return self.x * first + (1 - self.x) * second
