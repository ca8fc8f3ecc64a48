"""Heat conduction on a 3-D grid of finite volumes, by Douglas's alternating-direction implicit scheme.

Each step is second order in time and conserves energy, and steps may grow with the time already elapsed.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numba import njit

TRACE_K = np.float32(1e-15)  # added at each step, so that tails never reach the slow subnormal numbers


class Body(NamedTuple):
    """A network of cells. Each array is float32 in (rows, layers, columns), with layer 0 at the heated face.

    Attributes
    ----------
    capacity
        Of each cell, in mJ/K.
    to_right, to_next_row, to_below
        The conductance from each cell to that neighbour, in mW/K; zero where there is none.
    to_air
        The conductance from each cell to the surroundings, in mW/K.
    """

    capacity: np.ndarray
    to_right: np.ndarray
    to_next_row: np.ndarray
    to_below: np.ndarray
    to_air: np.ndarray


def cool(body: Body, start: np.ndarray, times: np.ndarray, reach: np.ndarray | None = None) -> Iterator[np.ndarray]:
    """Yield the rise of every cell at each of the rising `times`, from `start` at time zero, in one reused array.

    `reach` gives the number of layers that heat has entered by each time; the rest are skipped.
    """
    rise = start.astype(np.float32, order="C")
    change, carry = np.zeros_like(rise), np.zeros_like(rise)
    for index, step in enumerate(np.diff(times, prepend=0)):
        layers = rise.shape[1] if reach is None else int(reach[index])
        _advance(rise, *body, np.float32(step), layers, change, carry)
        yield rise


_kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


@_kernel
def _advance(
    rise: np.ndarray,
    capacity: np.ndarray,
    to_right: np.ndarray,
    to_next_row: np.ndarray,
    to_below: np.ndarray,
    to_air: np.ndarray,
    step: np.float32,
    layers: int,
    change: np.ndarray,
    carry: np.ndarray,
) -> None:
    """Take one step: the explicit gain of heat, then an implicit correction in depth, along x and along y."""
    rows, _, columns = rise.shape
    half = np.float32(0.5) * step
    heat = np.zeros((layers, columns), np.float32)
    work = np.zeros((layers, columns), np.float32)
    held, passed = np.zeros_like(heat), np.zeros_like(heat)
    for row in range(rows):
        _gain(heat, rise, capacity, to_right, to_next_row, to_below, to_air, step, row)
        _solve_in_depth(heat, capacity[row], to_below[row], to_air[row], half, work)
        _solve_along_row(heat, capacity[row], to_right[row], half, work)
        for layer in range(layers):
            own, link = capacity[row, layer], to_next_row[row, layer]
            for x in range(columns):
                held[layer, x] += own[x]
                passed[layer, x] += own[x] * heat[layer, x]
            _eliminate(held[layer], passed[layer], link, half, change[row, layer], carry[row, layer])
    heat[:] = 0
    for row in range(rows - 1, -1, -1):
        for layer in range(layers):
            for x in range(columns):
                heat[layer, x] = change[row, layer, x] + carry[row, layer, x] * heat[layer, x]
                rise[row, layer, x] += heat[layer, x]


@_kernel
def _eliminate(
    held: np.ndarray, passed: np.ndarray, link: np.ndarray, half: np.float32, value: np.ndarray, carry: np.ndarray
) -> None:
    """Fold one cell of each line into the next: a step of Thomas's algorithm with no subtraction to lose digits."""
    for x in range(len(held)):
        conductance = half * link[x]
        inverse = np.float32(1) / (held[x] + conductance)
        value[x], carry[x] = passed[x] * inverse, conductance * inverse
    for x in range(len(held)):
        held[x] *= carry[x]
        passed[x] *= carry[x]


@_kernel
def _gain(
    heat: np.ndarray,
    rise: np.ndarray,
    capacity: np.ndarray,
    to_right: np.ndarray,
    to_next_row: np.ndarray,
    to_below: np.ndarray,
    to_air: np.ndarray,
    step: np.float32,
    row: int,
) -> None:
    """Fill `heat` with what each cell of a row would gain in a step at the present temperatures."""
    layers, columns = heat.shape
    before, after = max(row - 1, 0), min(row + 1, len(rise) - 1)
    for layer in range(layers):
        above, below = max(layer - 1, 0), min(layer + 1, layers - 1)
        here, out, link = rise[row, layer], heat[layer], to_right[row, layer]
        for x in range(columns):
            out[x] = capacity[row, layer, x] * TRACE_K + step * (
                to_next_row[before, layer, x] * (rise[before, layer, x] - here[x])
                + to_next_row[row, layer, x] * (rise[after, layer, x] - here[x])
                + to_below[row, above, x] * (rise[row, above, x] - here[x])
                + to_below[row, layer, x] * (rise[row, below, x] - here[x])
                - to_air[row, layer, x] * here[x]
            )
        for x in range(columns - 1):
            out[x] += step * link[x] * (here[x + 1] - here[x])
        for x in range(columns - 1):
            out[x + 1] -= step * link[x] * (here[x + 1] - here[x])


@_kernel
def _solve_in_depth(
    heat: np.ndarray, capacity: np.ndarray, link: np.ndarray, to_air: np.ndarray, half: np.float32, carry: np.ndarray
) -> None:
    """Turn the heat that the cells gain into their change of temperature, shared through the thickness."""
    layers, columns = heat.shape
    held, passed, closed = np.zeros(columns, np.float32), np.zeros(columns, np.float32), np.zeros(columns, np.float32)
    for layer in range(layers):
        for x in range(columns):
            held[x] += capacity[layer, x] + half * to_air[layer, x]
            passed[x] += heat[layer, x]
        _eliminate(held, passed, link[layer] if layer < layers - 1 else closed, half, heat[layer], carry[layer])
    for layer in range(layers - 2, -1, -1):
        here, below, share = heat[layer], heat[layer + 1], carry[layer]
        for x in range(columns):
            here[x] += share[x] * below[x]


@_kernel
def _solve_along_row(
    change: np.ndarray, capacity: np.ndarray, link: np.ndarray, half: np.float32, carry: np.ndarray
) -> None:
    """Share a change of temperature along x. The layers are the inner loop, because they do not wait on each other."""
    layers, columns = change.shape
    held, passed = np.zeros(layers, np.float32), np.zeros(layers, np.float32)
    for x in range(columns):
        for layer in range(layers):
            stored, conductance = held[layer] + capacity[layer, x], half * link[layer, x]
            inverse = np.float32(1) / (stored + conductance)
            value = (passed[layer] + capacity[layer, x] * change[layer, x]) * inverse
            change[layer, x], carry[layer, x] = value, conductance * inverse
            held[layer], passed[layer] = stored * conductance * inverse, value * conductance
    for x in range(columns - 1, 0, -1):
        for layer in range(layers):
            change[layer, x - 1] += carry[layer, x - 1] * change[layer, x]
