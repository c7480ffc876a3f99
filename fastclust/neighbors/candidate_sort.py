"""Sorting one row's candidates by distance and then index, with hardly a branch that could be mispredicted.

Quicksort cuts a long list into pieces. Within a piece, an entry's place is the number of smaller keys, which
is counted with SIMD. Keys are rounded distances, so a final insertion sort corrects the rare misplaced entry.
"""

from typing import NamedTuple

import numpy as np

from fastclust.kernels.deciding_distance import (
    deciding_distance,
    is_nearer,
    squared_distance,
    too_close_to_call,
)
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import allocator, helper, subroutine
from fastclust.simd.access import load, scratch, store
from fastclust.simd.target import LANES
from fastclust.simd.vector import reinterpret, splat, where

# X and Y, if the distances are `squared_distance`s between their rows. None if the distances are exact.
Rows = tuple[Array, Array] | None

_PIECE = 192  # the longest list that is sorted by counting
_SLOTS = 256  # a key's lowest bits are its slot in the piece, so no two keys are equal
_SLOT_NUMBERS = np.arange(_SLOTS, dtype=np.int32)


class Shortlist(NamedTuple):
    """Candidates for one row, with `_SLOTS` spare entries at the end."""

    indices: Array
    distances: Array
    stops: Array  # a stack of the ends of the pieces that are yet to be sorted
    rounded: Array  # float32: one piece's distances
    keys: Array  # int32, (2, _SLOTS): one piece's keys, and their places in sorted order


@allocator
def new_shortlist(room: int) -> Shortlist:
    return Shortlist(
        scratch(np.intp, room + _SLOTS),
        scratch(np.float64, room + _SLOTS),
        scratch(np.intp, 2 * room + 1),
        scratch(np.float32, _SLOTS),
        scratch(np.int32, 2, _SLOTS),
    )


@helper
def sorts_before(j: int, distance: float, rival: int, rival_distance: float) -> bool:
    """The order of every list of neighbours: by distance, and then by index. It does not branch."""
    return (distance < rival_distance) | ((distance == rival_distance) & (j < rival))


@helper
def precedes(rows: Rows, i: int, j: int, distance: float, rival: int, rival_distance: float) -> bool:
    """Whether `j` is nearer to row `i` than `rival` is. Close calls go to the deciding distance."""
    if rows is not None and too_close_to_call(distance, rival_distance, rows[0].shape[1]):
        return is_nearer(rows[0], i, rows[1], j, distance, rival, rival_distance)
    return sorts_before(j, distance, rival, rival_distance)


@subroutine
def sort_nearest(shortlist: Shortlist, first: int, count: int, k: int) -> None:
    """Sort the entries from `first` to `count`, as far as place `k`."""
    indices = shortlist.indices
    distances = shortlist.distances
    stops = shortlist.stops
    start = first
    depth = 0
    stops[0] = count
    while start < k:
        if stops[depth] - start > _PIECE:
            pivot = _partition(indices, distances, start, stops[depth])
            stops[depth + 1], stops[depth + 2] = pivot + 1, pivot
            depth += 2
        else:
            _sort_by_keys(shortlist, start, stops[depth] - start)
            start = stops[depth]
            depth -= 1
    for entry in range(first + 1, start):
        j = indices[entry]
        distance = distances[entry]
        at = entry
        while at > first and sorts_before(j, distance, indices[at - 1], distances[at - 1]):
            indices[at], distances[at] = indices[at - 1], distances[at - 1]
            at -= 1
            indices[at], distances[at] = j, distance


@helper
def resolve_close_calls(shortlist: Shortlist, rows: Rows, i: int, count: int) -> None:
    """Among sorted entries, put each run of close calls in the order of the deciding distance."""
    if rows is not None:
        X, Y = rows
        indices = shortlist.indices
        distances = shortlist.distances
        first = 0
        for stop in range(1, count + 1):
            if stop < count and too_close_to_call(distances[stop], distances[stop - 1], X.shape[1]):
                continue
            if stop - first > 1:
                for at in range(first, stop):
                    distances[at] = deciding_distance(X, i, Y, indices[at])
                sort_nearest(shortlist, first, stop, stop)
                for at in range(first, stop):
                    distances[at] = squared_distance(X, i, Y, indices[at])
            first = stop


@helper
def _partition(indices: Array, distances: Array, start: int, stop: int) -> int:
    """Move the entries that precede a pivot to its left, and return its place."""
    size = stop - start
    last = stop - 1
    left, chosen, right = start + size // 5, start + size // 2, last - size // 7
    # The pivot is the median of these three entries.
    if (distances[left] < distances[chosen]) != (distances[chosen] < distances[right]):
        left_is_median = (distances[chosen] < distances[left]) == (distances[left] < distances[right])
        chosen = left if left_is_median else right
    pivot, pivot_distance = indices[chosen], distances[chosen]
    split = start
    indices[chosen], distances[chosen] = indices[last], distances[last]
    for at in range(start, last):
        j, distance = indices[at], distances[at]
        indices[at], distances[at] = indices[split], distances[split]
        indices[split], distances[split] = j, distance
        split += sorts_before(j, distance, pivot, pivot_distance)
    indices[last], distances[last] = indices[split], distances[split]
    indices[split], distances[split] = pivot, pivot_distance
    return split


@helper
def _sort_by_keys(shortlist: Shortlist, start: int, size: int) -> None:
    """Sort one piece by its distances in float32, counting the keys that are less than each."""
    indices, distances, _, rounded, keys = shortlist
    spare = indices.shape[0] - _SLOTS
    slot = 0
    while slot < size:
        indices[spare + slot], distances[spare + slot] = indices[start + slot], distances[start + slot]
        rounded[slot] = distances[start + slot]
        slot += 1
    for first in range(0, size, LANES):
        store(keys, (0, first), (reinterpret(load(rounded, first)) & -_SLOTS) | load(_SLOT_NUMBERS, first))
    for first in range(0, size, 2 * LANES):
        left = load(keys, (0, first))
        right = load(keys, (0, first + LANES))
        slot = 0
        zeros = left_places = right_places = splat(np.int32(0))
        while slot < size:
            left_places -= where(left > keys[0, slot], -1, zeros)
            right_places -= where(right > keys[0, slot], -1, zeros)
            slot += 1
        store(keys, (1, first), left_places)
        store(keys, (1, first + LANES), right_places)
    for slot in range(size):
        place = start + keys[1, slot]
        indices[place], distances[place] = indices[spare + slot], distances[spare + slot]
