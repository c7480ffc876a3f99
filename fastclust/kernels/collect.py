"""Where searches put what they find: each row's nearest few, or every pair within a limit."""

from typing import NamedTuple

import numpy as np

from fastclust.kernels.access import load_octet
from fastclust.kernels.exact import is_nearer
from fastclust.kernels.target import OCTET
from fastclust.kernels.vector import bits, first_lanes, lowest_bit, to_float64
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel, subroutine

ALL_PAIRS, OTHER_ROWS, LATER_ROWS = range(3)
_MOST_IN_A_LIST = 24  # a heap this small is kept as a sorted list, which mispredicts less


class Found(NamedTuple):
    """With k columns, a heap for each row, farthest first. With none, a list of pairs."""

    indices: Array  # (n_rows, k)
    distances: Array
    pairs: Array  # (room, 2)
    values: Array
    n_pairs: Array  # in one item; it goes on counting when there is no room
    limit: float
    admits: int


def room_for(n_pairs: int) -> tuple[Array, Array, Array]:
    """An empty list of pairs."""
    return np.empty((n_pairs, 2), np.intp), np.empty(n_pairs), np.zeros(1, np.intp)


def new_ranking(n_rows: int, k: int, admits: int) -> Found:
    """Empty heaps for each row's `k` nearest."""
    heaps = np.full((n_rows, k), np.iinfo(np.intp).max), np.full((n_rows, k), np.inf)
    return Found(*heaps, *room_for(0), np.inf, admits)


@helper
def ceiling(found: Found, i: int) -> float:
    """The farthest that a candidate for row `i` can be."""
    return found.distances[i, 0] if found.indices.shape[1] else found.limit


@helper
def _precedes(
    rows: tuple[Array, Array] | None, i: int, j: int, distance: float, other: int, other_distance: float
) -> bool:
    """Given the `rows`, distances are `squared_distance`s, and close calls go to the deciding distance."""
    if rows is not None and other < rows[1].shape[0] and j < rows[1].shape[0]:
        return is_nearer(rows[0], i, rows[1], j, distance, other, other_distance)
    return distance < other_distance or (distance == other_distance and j < other)


@helper
def offer(found: Found, rows: tuple[Array, Array] | None, i: int, j: int, distance: float) -> None:
    """Keep a candidate if it is admitted, and near enough."""
    if (found.admits == OTHER_ROWS and j == i) or (found.admits == LATER_ROWS and j <= i):
        return
    if found.indices.shape[1]:
        if _precedes(rows, i, j, distance, found.indices[i, 0], found.distances[i, 0]):
            _replace_top(found, rows, i, found.indices.shape[1], j, distance)
    elif distance <= found.limit:
        at = found.n_pairs[0]
        if at < found.values.shape[0]:
            found.pairs[at, 0], found.pairs[at, 1], found.values[at] = i, j, distance
        found.n_pairs[0] = at + 1


@helper
def _replace_top(
    found: Found, rows: tuple[Array, Array] | None, i: int, size: int, j: int, distance: float
) -> None:
    indices, distances, at = found.indices, found.distances, 0
    stride = 1 if indices.shape[1] <= _MOST_IN_A_LIST else 2
    while stride * at + 1 < size:
        child = stride * at + 1
        if stride == 2 and child + 1 < size:
            child += _precedes(
                rows,
                i,
                indices[i, child],
                distances[i, child],
                indices[i, child + 1],
                distances[i, child + 1],
            )
        if not _precedes(rows, i, j, distance, indices[i, child], distances[i, child]):
            break
        indices[i, at], distances[i, at], at = indices[i, child], distances[i, child], child
    indices[i, at], distances[i, at] = j, distance


@subroutine
def sort_heap(found: Found, rows: tuple[Array, Array] | None, i: int) -> None:
    """Put a row's finds in order, nearest first."""
    last = found.indices.shape[1] - 1
    if last < _MOST_IN_A_LIST:
        for at in range((last + 1) // 2):
            found.indices[i, at], found.indices[i, last - at] = (
                found.indices[i, last - at],
                found.indices[i, at],
            )
            found.distances[i, at], found.distances[i, last - at] = (
                found.distances[i, last - at],
                found.distances[i, at],
            )
        return
    for size in range(last, 0, -1):
        j, distance = found.indices[i, size], found.distances[i, size]
        found.indices[i, size], found.distances[i, size] = found.indices[i, 0], found.distances[i, 0]
        _replace_top(found, rows, i, size, j, distance)


@kernel
def collect_block(block: Array, top: int, left: int, found: Found) -> None:
    """Offer every entry of a block of exact distances that holds all of its rows' candidates."""
    for row in range(block.shape[0]):
        highest = ceiling(found, top + row)
        for column in range(0, block.shape[1], OCTET):
            values = to_float64(load_octet(block, (row, column), block.shape[1] - column))
            lanes = bits((values <= highest) & first_lanes(values, block.shape[1] - column))
            while lanes:
                at = column + lowest_bit(lanes)
                offer(found, None, top + row, left + at, block[row, at])
                lanes, highest = lanes & lanes - 1, ceiling(found, top + row)
        sort_heap(found, None, top + row)
