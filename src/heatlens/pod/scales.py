"""Between a table's values and the well-scaled numbers that are fitted."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from heatlens.report.pod.result import Scale


@dataclass(frozen=True)
class Axis:
    """Values, or their logarithms, counted from `origin` in steps of `unit`."""

    scale: Scale
    origin: float = 0.0
    unit: float = 1.0

    @classmethod
    def spanning(cls, values: np.ndarray, scale: Scale, zero: float | None = None) -> "Axis":
        """Return the axis on which `values` have a standard deviation of 1, and their mean or else `zero` is 0."""
        plain = cls(scale)
        origin = plain.to_model(values if zero is None else zero).mean()
        return cls(scale, float(origin), float(plain.to_model(values).std()) or 1.0)

    def to_model(self, values: Any) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return (
                np.asarray(np.log(np.maximum(values, 0)) if self.scale == "log" else values) - self.origin
            ) / self.unit

    def to_table(self, x: Any) -> np.ndarray:
        values = self.origin + self.unit * np.asarray(x)
        return np.exp(values) if self.scale == "log" else values
