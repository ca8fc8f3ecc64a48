"""The estimators' compiled inner loops. This module is loaded only where one is about to run."""

import numpy as np
from numba import njit

RUN = 64  # points checked at once for any that is near enough to matter
STEPS = 4  # down a tree, between two looks at which rows have reached a leaf


@njit(nogil=True, cache=True, fastmath={"nsz", "reassoc"})
def keep_nearest(tile: np.ndarray, first: int, distances: np.ndarray, indices: np.ndarray) -> None:
    """Merge a tile of (queries, points) distances into each query's sorted list of its nearest points."""
    last = distances.shape[1] - 1
    for query in range(tile.shape[0]):
        worst = distances[query, last]
        for start in range(0, tile.shape[1], RUN):
            run = tile[query, start : start + RUN]
            nearer = np.int32(0)
            for offset in range(len(run)):
                nearer = np.int32(nearer + np.int32(run[offset] < worst))
            offset = 0
            while nearer and offset < len(run):
                if run[offset] < worst:
                    place = last
                    while place and distances[query, place - 1] > run[offset]:
                        distances[query, place] = distances[query, place - 1]
                        indices[query, place] = indices[query, place - 1]
                        place -= 1
                    distances[query, place], indices[query, place] = run[offset], first + start + offset
                    worst = distances[query, last]
                    nearer -= 1
                offset += 1


@njit(nogil=True, cache=True)
def forest_votes(
    x: np.ndarray, roots: np.ndarray, children: np.ndarray, features: np.ndarray, limits: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """Sum the class shares at each row's leaves. A leaf is both of its own children.

    All rows still under way take one step before any takes the next. No step then waits for another or has a
    branch to guess, which is what makes a plain walk down a tree slow.
    """
    votes = np.zeros((len(x), shares.shape[1]))
    nodes, moving, leaves = np.empty((3, len(x)), np.uint32)
    for root in roots:
        for row in range(len(x)):
            nodes[row], moving[row] = root, row
        count = np.uint64(len(x))
        while count:
            for _ in range(STEPS):
                for turn in range(count):
                    node = nodes[turn]
                    nodes[turn] = children[node, np.uint32(x[moving[turn], features[node]] > limits[node])]
            kept = np.uint64(0)
            for turn in range(count):
                at, node = moving[turn], nodes[turn]
                leaves[at], moving[kept], nodes[kept] = node, at, node
                kept += np.uint64(children[node, 0] != node)
            count = kept
        for row in range(len(x)):
            for column in range(shares.shape[1]):
                votes[row, column] += shares[leaves[row], column]
    return votes


@njit(nogil=True, cache=True)
def boosted_sums(columns: np.ndarray, nodes: np.ndarray, starts: np.ndarray, baseline: np.ndarray) -> np.ndarray:
    """Add to the baseline the value of each row's leaf, in scikit-learn's boosted trees, which take outputs in turn.

    `columns` is (features, rows). Every row is put to every split, parents first. In a small tree that is quicker than
    a walk, since the processor then tests many rows at once.
    """
    count = columns.shape[1]
    sums, reached = baseline.repeat(count).reshape(len(baseline), count), np.empty(count, np.uint32)
    for index in range(len(starts) - 1):
        tree, total = nodes[starts[index] : starts[index + 1]], sums[index % len(baseline)]
        reached[:] = 0
        for number in range(len(tree)):
            if not tree[number]["is_leaf"]:
                here, left, right = np.uint32(number), tree[number]["left"], tree[number]["right"]
                column, limit = columns[tree[number]["feature_idx"]], tree[number]["num_threshold"]
                for row in range(count):
                    child, node = left if column[row] <= limit else right, reached[row]
                    reached[row] = child if node == here else node
        for row in range(count):
            total[row] += tree[reached[row]]["value"]
    return sums.T


@njit(nogil=True, cache=True, fastmath={"nsz", "reassoc", "contract"})
def unit_epoch(
    inputs: np.ndarray,
    wanted: np.ndarray,
    order: np.ndarray,
    steps: np.ndarray,
    size: int,
    weights: np.ndarray,
    adaline: bool,
) -> None:
    """Move the (units, inputs) weights of linear units once for each batch of `size` rows in `order`."""
    change = np.empty_like(weights)
    for batch in range(len(steps)):
        change[:] = 0
        for row in order[batch * size : (batch + 1) * size]:
            for unit in range(len(weights)):
                output = 0.0
                for column in range(inputs.shape[1]):
                    output += inputs[row, column] * weights[unit, column]
                error = wanted[row, unit] - output if adaline else wanted[row, unit] * (output * wanted[row, unit] <= 0)
                for column in range(inputs.shape[1] if error else 0):
                    change[unit, column] += error * inputs[row, column]
        for unit in range(len(weights)):
            for column in range(inputs.shape[1]):
                weights[unit, column] += steps[batch] * change[unit, column]


@njit(nogil=True, cache=True)
def best_cuts(
    ranked: np.ndarray, codes: np.ndarray, totals: np.ndarray, x_log_x: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the least entropy, times the count, that one cut of each row of sorted values leaves; and its place.

    `codes` has the class of each value, `totals` the count of each class, and `x_log_x` that function of each count.
    """
    least, places, count = np.full(len(ranked), np.inf), np.zeros(len(ranked), np.int64), ranked.shape[1]
    for feature in range(len(ranked)):
        below = np.zeros_like(totals)
        for place in range(count - 1):
            below[codes[feature, place]] += 1
            if ranked[feature, place] < ranked[feature, place + 1]:
                disorder = x_log_x[place + 1] + x_log_x[count - place - 1]
                for code in range(len(totals)):
                    disorder -= x_log_x[below[code]] + x_log_x[totals[code] - below[code]]
                if disorder < least[feature]:
                    least[feature], places[feature] = disorder, place
    return least, places
