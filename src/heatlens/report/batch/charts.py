"""The two charts of a batch, laid out for SVG: the trend, and where on the part flaws lie."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from heatlens.report.axes import linear_ticks
from heatlens.report.batch.parts import FAILED, Part
from heatlens.report.page import number

Ticks = list[tuple[float, str]]

WIDTH, PANEL = 900, 110
MOST_STEPS = 300  # a longer batch is drawn in groups of parts
MAP_WIDTH, MAP_HEIGHT = 520, 400
CELLS = 36  # along the map's longer side
MOST_DOTS = 3000  # past this they hide the cells, and slow the page
SPOT_CELLS = 2  # the radius of a place where flaws recur
MOST_SPOTS = 5
CHANCE = 0.01  # of naming a place where flaws are in truth scattered evenly


@dataclass(frozen=True)
class Trend:
    """Parts from left to right.

    Attributes
    ----------
    bands
        (left, width, top share, height share, verdict), which stack to the share of each verdict in a step.
    line, title
        The running share of good parts, and what counts as good.
    dots
        (x, y, part) for the largest flaw of each step.
    """

    bands: list[tuple[float, float, float, float, str]]
    line: str
    title: str
    dots: list[tuple[float, float, Part]]
    across: Ticks
    up: Ticks


@dataclass(frozen=True)
class Spot:
    """A place where `parts` parts have a flaw: on the part, and on the map."""

    x: float
    y: float
    parts: int
    at: tuple[float, float]


@dataclass(frozen=True)
class FlawMap:
    """`cells` are (left, top, share of `most`), by how many parts have a flaw there; `dots` are the flaws' centres."""

    size: tuple[float, float]
    cell: float
    cells: list[tuple[float, float, float]]
    most: int
    dots: list[list[float]]
    spots: list[Spot]
    across: Ticks
    down: Ticks


def trend(parts: Sequence[Part], unit: str, judged: bool) -> Trend:
    """Lay out the verdicts, the running yield and the largest flaws."""
    count, window = len(parts), int(np.clip(len(parts) // 5, 5, 50))
    steps = np.array_split(np.arange(count), min(count, MOST_STEPS))
    x = (np.arange(count) + 0.5) * WIDTH / count
    good = np.array([part.verdict == "accept" if judged else _is_clear(part) for part in parts])
    running = np.convolve(good, np.ones(window))[:count] / np.minimum(np.arange(1, count + 1), window)
    sizes = np.array([part.widest or 0 if part.unit == unit else 0 for part in parts])
    top, bands, dots = 1.1 * sizes.max() or 1, [], []
    for step in steps:
        above = 0.0
        for verdict, some in sorted(Counter(parts[index].verdict for index in step).items()):
            bands.append((step[0] * WIDTH / count, len(step) * WIDTH / count, above, some / len(step), verdict))
            above += some / len(step)
        if sizes[widest := step[sizes[step].argmax()]]:
            dots.append((x[widest], PANEL * (1 - sizes[widest] / top), parts[widest]))
    ends = [step[-1] for step in steps]
    numbered = linear_ticks(1, count, 10) if count > 10 else range(1, count + 1)
    return Trend(
        bands,
        " ".join(f"{x[end]:.1f},{PANEL * (1 - running[end]):.1f}" for end in ends),
        f"{'Yield' if judged else 'Parts with no flaw found'}, over the last {window} parts (%)",
        dots,
        [(x[int(tick) - 1], f"{tick:.0f}") for tick in numbered],
        [(PANEL * (1 - tick / top), number(tick)) for tick in linear_ticks(0, top, 5)],
    )


def flaw_map(parts: Sequence[Part]) -> FlawMap | None:
    """Lay all these parts' flaws on one outline. The parts share a unit."""
    flaws = np.array([(index, one.x, one.y, one.diameter) for index, part in enumerate(parts) for one in part.flaws])
    if not len(flaws):
        return None
    views = np.array([part.view for part in parts])
    low, high = views[:, :2].min(axis=0), views[:, 2:].max(axis=0)
    zoom = min((MAP_WIDTH, MAP_HEIGHT) / (high - low))
    size, y_up = (high - low) * zoom, parts[0].y_up

    def placed(points: np.ndarray) -> np.ndarray:
        points = (points - low) * zoom
        return np.column_stack([points[:, 0], size[1] - points[:, 1]]) if y_up else points

    def ruler(axis: int) -> Ticks:
        ticks = linear_ticks(low[axis], high[axis], max(size[axis] / 45, 1))
        return [(placed(np.full((1, 2), tick))[0, axis], number(tick, ".6g")) for tick in ticks]

    cell, owners, centres = size.max() / CELLS, flaws[:, 0].astype(int), placed(flaws[:, 1:3])
    grid = (np.argwhere(np.ones(np.ceil(size / cell - 1e-6).astype(int))) + 0.5) * cell
    counts = _parts_near(grid, centres, owners, np.maximum(flaws[:, 3] * zoom / 2, 0.75 * cell))
    spots = []
    for members in _clusters(grid, centres, owners, SPOT_CELLS * cell, size.prod()):
        x, y = flaws[members, 1:3].mean(axis=0)
        spots.append(Spot(x, y, len(set(owners[members])), tuple(centres[members].mean(axis=0))))
    most = int(counts.max())
    cells = [(x - cell / 2, y - cell / 2, some / most) for (x, y), some in zip(grid, counts, strict=True) if some]
    dots = centres.round(1).tolist() if len(centres) <= MOST_DOTS else []
    return FlawMap(tuple(size), cell, cells, most, dots, spots, ruler(0), ruler(1))


def _is_clear(part: Part) -> bool:
    return not part.flaws and part.verdict not in (FAILED, "inconclusive")


def _parts_near(grid: np.ndarray, centres: np.ndarray, owners: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """Count, at each point of the grid, the parts that have a flaw within its `reach`. `owners` is sorted."""
    points, places, counts = grid @ (1, 1j), centres @ (1, 1j), np.zeros(len(grid), int)
    for own in np.split(np.arange(len(owners)), np.flatnonzero(np.diff(owners)) + 1):
        counts += (np.abs(points[:, None] - places[own]) <= reach[own]).any(axis=1)
    return counts


def _clusters(
    grid: np.ndarray, centres: np.ndarray, owners: np.ndarray, radius: float, area: float
) -> list[np.ndarray]:
    """Return the flaws of each place that has more of them than an even scatter over the view would give."""
    expected = len(centres) * np.pi * radius**2 / area
    counts = _parts_near(grid, centres, owners, np.full(len(centres), radius))
    found: list[np.ndarray] = []
    while len(found) < MOST_SPOTS and (most := int(counts.max())) > max(expected, 2):
        if len(grid) * _poisson_tail(most, expected) > CHANCE:
            break
        members = np.flatnonzero(np.linalg.norm(centres - grid[counts.argmax()], axis=1) <= radius)
        counts[np.linalg.norm(grid - centres[members].mean(axis=0), axis=1) <= 2 * radius] = 0
        found.append(members)
    return found


def _poisson_tail(count: int, mean: float) -> float:
    """Return a close upper bound on the chance of `count` or more, where that is above the mean."""
    first = np.exp(np.log(mean / np.arange(1, count + 1)).sum() - mean)
    return float(first / (1 - mean / (count + 1)))
