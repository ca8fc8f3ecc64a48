"""Polynomials through the logarithm of the rise against the logarithm of time."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import polynomial

from heatlens.errors import InputError
from heatlens.maps.cooling import Source, ages_of, cooling_of

HIGHEST_DEGREE = 12


@dataclass(frozen=True, eq=False)
class Line:
    """The straight line ln(rise) = intercept + slope·ln(t) of each pixel. Thick, sound material has slope -1/2.

    `r2` is its coefficient of determination. Each is (rows, columns).
    """

    slope: np.ndarray
    intercept: np.ndarray
    r2: np.ndarray


@dataclass(frozen=True, eq=False)
class Reconstruction:
    """Thermographic signal reconstruction: ln(rise) = Σ coefficients[n]·ln(t)ⁿ for each pixel.

    Attributes
    ----------
    coefficients
        (degree + 1, rows, columns), from the constant up.
    times
        Of the frames that were fitted, from the start of the heating: seconds, or frames where the rate is not known.
    """

    coefficients: np.ndarray
    times: np.ndarray

    def rise(self, time: float | np.ndarray) -> np.ndarray:
        """Return the smoothed rise: an image for one time, a stack for several."""
        return np.exp(self._derivative(time, 0))

    def first_derivative(self, time: float | np.ndarray) -> np.ndarray:
        """Return d ln(rise) / d ln(t)."""
        return self._derivative(time, 1)

    def second_derivative(self, time: float | np.ndarray) -> np.ndarray:
        """Return d² ln(rise) / d ln(t)²."""
        return self._derivative(time, 2)

    def _derivative(self, time: float | np.ndarray, order: int) -> np.ndarray:
        terms = polynomial.polyval(np.log(time), polynomial.polyder(np.eye(len(self.coefficients)), order))
        return np.tensordot(terms, self.coefficients, (0, 0)).astype(np.float32)


def r2(source: Source) -> Line:
    """Fit a line to each pixel's cooling in log-log. A flaw bends the curve, and so lowers R².

    Examples
    --------
    >>> from heatlens import Recording
    >>> ages = np.arange(60) / 10 - 0.95
    >>> frames = 20 + np.where(ages > 0, 5 / np.sqrt(np.abs(ages)), 0)[:, None, None] * np.ones((8, 8))
    >>> line = r2(Recording.from_array(frames, fps=10))
    >>> round(float(line.slope[0, 0]), 2), round(float(line.r2[0, 0]), 3)
    (-0.5, 1.0)
    """
    with cooling_of(source) as cooling:
        basis, to_powers = _orthonormal(ages_of(cooling), 1)
        sums = cooling.sums(basis, "Fitting lines", log=True, powers=2).astype(float)
    intercept, slope = np.tensordot(to_powers, sums[:2], 1).astype(np.float32)
    explained = sums[1] ** 2 / np.maximum(sums[2] - sums[0] ** 2, 1e-6 * sums[2] + 1e-30)
    return Line(slope, intercept, np.minimum(explained, 1).astype(np.float32))


def tsr(source: Source, degree: int = 5) -> Reconstruction:
    """Fit a polynomial to each pixel's cooling in log-log, by least squares."""
    with cooling_of(source) as cooling:
        times = ages_of(cooling)
        if not 1 <= degree <= min(HIGHEST_DEGREE, len(times) - 1):
            raise InputError(f"degree must be from 1 to {min(HIGHEST_DEGREE, len(times) - 1)} here, not {degree}")
        basis, to_powers = _orthonormal(times, degree)
        sums = cooling.sums(basis, "Fitting polynomials", log=True)
    return Reconstruction(np.tensordot(to_powers, sums, 1), times)


def _orthonormal(times: np.ndarray, degree: int) -> tuple[np.ndarray, np.ndarray]:
    """Return orthonormal polynomials in ln(t), which float32 sums well, and the matrix from those to powers."""
    basis, triangle = np.linalg.qr(polynomial.polyvander(np.log(times), degree))
    return basis.T, np.linalg.inv(triangle)
