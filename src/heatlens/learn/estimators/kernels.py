"""The compiled inner loops of prediction on whole frames. Small jobs never load this module."""

import numpy as np
from numba import njit

RUN = 64  # points checked at once for any that is near enough to matter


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
    nodes, moving = np.empty(len(x), np.uint32), np.empty(len(x), np.uint32)
    for root in roots:
        for row in range(len(x)):
            nodes[row], moving[row] = root, row
        count = np.uint64(len(x))
        while count:
            kept = np.uint64(0)
            for turn in range(count):
                at = moving[turn]
                node = nodes[at]
                node = children[node, np.uint32(x[at, features[node]] > limits[node])]
                nodes[at], moving[kept] = node, at
                kept += np.uint64(children[node, 0] != node)
            count = kept
        for row in range(len(x)):
            for column in range(shares.shape[1]):
                votes[row, column] += shares[nodes[row], column]
    return votes
