"""Sorting one row's candidates by distance and then index, with hardly a branch that could be mispredicted.

Quicksort cuts a long list into pieces. Within a piece, an entry's place is the number of smaller keys, which
vectors count. Keys are rounded, so an insertion sort has the last word; it seldom moves anything.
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

Rows = tuple[Array, Array] | None  # if given, distances are their `squared_distance`s

_PIECE, _SLOTS = 192, 256  # a key's lowest bits are its slot in the piece, so no two are equal
_SLOT_NUMBERS = np.arange(_SLOTS, dtype=np.int32)


class Shortlist(NamedTuple):
    """Candidates for one row, with `_SLOTS` spare entries at the end."""

    indices: Array
    distances: Array
    stops: Array  # of the pieces that are yet to be sorted
    rounded: Array
    keys: Array  # and, in a second row, their places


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
    indices, distances, stops = shortlist.indices, shortlist.distances, shortlist.stops
    start, depth, stops[0] = first, 0, count
    while start < k:
        if stops[depth] - start > _PIECE:
            pivot = _partition(indices, distances, start, stops[depth])
            stops[depth + 1], stops[depth + 2], depth = pivot + 1, pivot, depth + 2
        else:
            _sort_by_keys(shortlist, start, stops[depth] - start)
            start, depth = stops[depth], depth - 1
    for entry in range(first + 1, start):
        j, distance, at = indices[entry], distances[entry], entry
        while at > first and sorts_before(j, distance, indices[at - 1], distances[at - 1]):
            indices[at], distances[at], at = indices[at - 1], distances[at - 1], at - 1
            indices[at], distances[at] = j, distance


@helper
def settle_close_calls(shortlist: Shortlist, rows: Rows, i: int, count: int) -> None:
    """Among sorted entries, put each run of close calls in the order of the deciding distance."""
    if rows is not None:
        (X, Y), indices, distances, first = rows, shortlist.indices, shortlist.distances, 0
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
    size, last = stop - start, stop - 1
    a, b, c = start + size // 5, start + size // 2, last - size // 7
    if (distances[a] < distances[b]) != (distances[b] < distances[c]):
        b = a if (distances[b] < distances[a]) == (distances[a] < distances[c]) else c
    pivot, pivot_distance, split = indices[b], distances[b], start
    indices[b], distances[b] = indices[last], distances[last]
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
    indices, distances, _, rounded, keys = shortlist
    spare, slot = indices.shape[0] - _SLOTS, 0
    while slot < size:
        indices[spare + slot], distances[spare + slot] = indices[start + slot], distances[start + slot]
        rounded[slot], slot = distances[start + slot], slot + 1
    for first in range(0, size, LANES):
        store(keys, (0, first), reinterpret(load(rounded, first)) & -_SLOTS | load(_SLOT_NUMBERS, first))
    for first in range(0, size, 2 * LANES):
        left, right, slot = load(keys, (0, first)), load(keys, (0, first + LANES)), 0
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
