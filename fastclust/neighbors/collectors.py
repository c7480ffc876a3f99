"""Where searches put what they find: each row's nearest few, or every pair within a limit."""

from typing import NamedTuple

import numpy as np

from fastclust.kernels.deciding_distance import deciding_distance, squared_distance, too_close_to_call
from fastclust.neighbors.candidate_sort import (
    Rows,
    Shortlist,
    new_shortlist,
    precedes,
    resolve_close_calls,
    sort_nearest,
)
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel, subroutine
from fastclust.simd.access import load_octet
from fastclust.simd.target import OCTET
from fastclust.simd.vector import bits, first_lanes, lowest_bit, to_float64

ALL_PAIRS, OTHER_ROWS, LATER_ROWS = range(3)  # row i admits every j, only j != i, or only j > i
_NO_INDEX = np.iinfo(np.intp).max
_MOST_IN_A_LIST = 24  # a heap this small is kept as a sorted list, which mispredicts less


class Found(NamedTuple):
    """A search's results: a max-heap of the k nearest for each row or, if k is 0, a list of pairs."""

    indices: Array  # (n_rows, k)
    distances: Array  # (n_rows, k)
    pairs: Array  # (capacity, 2)
    values: Array  # (capacity,): the pairs' distances
    n_pairs: Array  # (1,): it counts past the capacity, so that the caller can retry with enough
    limit: float  # the largest distance of a pair in the list
    admits: int  # ALL_PAIRS, OTHER_ROWS or LATER_ROWS


def room_for(n_pairs: int) -> tuple[Array, Array, Array]:
    """The `pairs`, `values` and `n_pairs` of an empty list that can hold this many."""
    return np.empty((n_pairs, 2), np.intp), np.empty(n_pairs), np.zeros(1, np.intp)


def new_ranking(n_rows: int, k: int, admits: int) -> Found:
    """Allocate heaps for each row's `k` nearest. The search of a row must initialise its heap."""
    return Found(np.empty((n_rows, k), np.intp), np.empty((n_rows, k)), *room_for(0), np.inf, admits)


@helper
def kth_distance(found: Found, i: int) -> float:
    """The farthest that a candidate for row `i` can be: its k-th nearest so far, or the limit for pairs."""
    return found.distances[i, 0] if found.indices.shape[1] else found.limit


@helper
def is_admitted(found: Found, i: int, j: int) -> bool:
    return (found.admits == ALL_PAIRS) | (j > i) | ((found.admits == OTHER_ROWS) & (j < i))


@helper
def offer(found: Found, rows: Rows, i: int, j: int, distance: float) -> None:
    """Keep a candidate if it is admitted, and near enough."""
    if not is_admitted(found, i, j):
        return
    if found.indices.shape[1]:
        if precedes(rows, i, j, distance, found.indices[i, 0], found.distances[i, 0]):
            _replace_top(found, rows, i, j, distance)
    elif distance <= found.limit:
        at = found.n_pairs[0]
        if at < found.values.shape[0]:
            found.pairs[at, 0], found.pairs[at, 1] = i, j
            found.values[at] = distance
        found.n_pairs[0] = at + 1


@helper
def measure_and_offer(found: Found, X: Array, i: int, Y: Array, j: int) -> None:
    """Recheck in float64 a pair that a screen could not rule out."""
    squared = squared_distance(X, i, Y, j)
    if too_close_to_call(squared, found.limit, X.shape[1]):
        # Either sum may have been reported as the radius.
        squared = min(squared, deciding_distance(X, i, Y, j))
    offer(found, (X, Y), i, j, squared)


@subroutine
def _replace_top(found: Found, rows: Rows, i: int, j: int, distance: float) -> None:
    """Replace a row's farthest neighbour, and sift down. A sorted list is a heap with one child a node."""
    indices = found.indices
    distances = found.distances
    size = found.indices.shape[1]
    at = 0
    stride = 1 if size <= _MOST_IN_A_LIST else 2
    while stride * at + 1 < size:
        child = stride * at + 1
        if stride == 2 and child + 1 < size:
            left, right = indices[i, child], indices[i, child + 1]
            child += precedes(rows, i, left, distances[i, child], right, distances[i, child + 1])
        if not precedes(rows, i, j, distance, indices[i, child], distances[i, child]):
            break
        indices[i, at], distances[i, at] = indices[i, child], distances[i, child]
        at = child
    indices[i, at], distances[i, at] = j, distance


@helper
def clear_heap(found: Found, i: int) -> None:
    """Fill a row's heap with entries that any candidate displaces."""
    for at in range(found.indices.shape[1]):
        found.indices[i, at], found.distances[i, at] = _NO_INDEX, np.inf


@helper
def start_heap(found: Found, rows: Rows, i: int, shortlist: Shortlist, count: int) -> None:
    """Make a row's heap from the nearest of k or more admitted candidates."""
    k = found.indices.shape[1]
    sort_nearest(shortlist, 0, count, k)
    resolve_close_calls(shortlist, rows, i, k)
    for at in range(k):
        found.indices[i, k - 1 - at] = shortlist.indices[at]
        found.distances[i, k - 1 - at] = shortlist.distances[at]
    for at in range(k, count):  # by the deciding distance, one of the rest may still be nearer than the k-th
        offer(found, rows, i, shortlist.indices[at], shortlist.distances[at])


@helper
def sort_heap(found: Found, rows: Rows, i: int, shortlist: Shortlist) -> None:
    """Turn a row's heap into its list of neighbours, nearest first."""
    k = found.indices.shape[1]
    indices = shortlist.indices
    distances = shortlist.distances
    for at in range(k):
        indices[at], distances[at] = found.indices[i, k - 1 - at], found.distances[i, k - 1 - at]
    for at in range(1, k if k > _MOST_IN_A_LIST else 0):
        if precedes(rows, i, indices[at], distances[at], indices[at - 1], distances[at - 1]):
            sort_nearest(shortlist, 0, k, k)
            resolve_close_calls(shortlist, rows, i, k)
            break
    keep_sorted(found, i, shortlist)


@helper
def keep_sorted(found: Found, i: int, shortlist: Shortlist) -> None:
    """Make the front of a sorted shortlist the result for row `i`."""
    for at in range(found.indices.shape[1]):
        found.indices[i, at], found.distances[i, at] = shortlist.indices[at], shortlist.distances[at]


@kernel
def rank_directly(X: Array, Y: Array, skips_own: bool, indices: Array, distances: Array) -> None:
    """Each row's nearest, by insertion: for so few rows that preparing any search would take longer."""
    k = indices.shape[1]
    for i in range(X.shape[0]):
        count = 0
        for j in range(Y.shape[0]):
            distance = deciding_distance(X, i, Y, j)
            if (skips_own and j == i) or (count == k and distance >= distances[i, k - 1]):
                continue
            count = min(count + 1, k)
            at = count - 1
            while at and distance < distances[i, at - 1]:
                indices[i, at], distances[i, at] = indices[i, at - 1], distances[i, at - 1]
                at -= 1
            indices[i, at], distances[i, at] = j, distance


@kernel
def collect_block(block: Array, top: int, left: int, found: Found) -> None:
    """Offer every entry of a block of exact distances that holds all of its rows' candidates."""
    shortlist = new_shortlist(found.indices.shape[1])
    for row in range(block.shape[0]):
        clear_heap(found, top + row)
        highest = kth_distance(found, top + row)
        for column in range(0, block.shape[1], OCTET):
            values = to_float64(load_octet(block, (row, column), block.shape[1] - column))
            lanes = bits((values <= highest) & first_lanes(values, block.shape[1] - column))
            while lanes:
                at = column + lowest_bit(lanes)
                offer(found, None, top + row, left + at, block[row, at])
                lanes &= lanes - 1
                highest = kth_distance(found, top + row)
        sort_heap(found, None, top + row, shortlist)
