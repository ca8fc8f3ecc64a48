"""Match indications to defects that are known to be there."""

from collections.abc import Sequence

import numpy as np

NEAR_PX = 3.0  # the centre of a small defect is known no better than this


def match(defects: Sequence[tuple[float, float, float]], calls: Sequence[tuple[float, float]]) -> list[int | None]:
    """Return the index of the call that found each defect, or None. No call finds two.

    Defects are (x, y, diameter) and calls are (x, y), in pixels. A call finds a defect whose radius holds it.
    """
    from scipy.optimize import linear_sum_assignment  # a fifth of a second, which most inspections do not need

    known, called = np.reshape(defects, (-1, 3)), np.reshape(calls, (-1, 2))
    distances = np.linalg.norm(known[:, None, :2] - called, axis=2) / np.maximum(known[:, 2:] / 2, NEAR_PX)
    pairs = zip(*linear_sum_assignment(np.where(distances <= 1, distances, len(known) + 1)), strict=True)
    found = {int(defect): int(call) for defect, call in pairs if distances[defect, call] <= 1}
    return [found.get(index) for index in range(len(known))]
