"""Initialise a panel's heaps from the candidates with the lowest bounds, so that few others ever enter them.

The candidates are divided into groups, and each group's lowest bound is taken. The k-th lowest of those is
the cutoff. At least k bounds are no higher than it, and with a few times k groups, not many more are.
"""

import math
from typing import NamedTuple

import numpy as np

from fastclust.kernels.deciding_distance import squared_distance
from fastclust.neighbors.candidate_sort import Shortlist, new_shortlist
from fastclust.neighbors.collectors import Found, is_admitted, start_heap
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import allocator, helper, subroutine
from fastclust.simd.access import load, scratch, store
from fastclust.simd.target import LANES
from fastclust.simd.vector import Vector, bits, lowest_bit, minimum, reinterpret, splat, where

_ROUGH_BITS = 11  # a cutoff's lowest bits are all set, rather than searched for
_LANE_MASK = 2**32 - 1


class HeapWorkspace(NamedTuple):
    """One thread's scratch arrays for initialising heaps."""

    minima: Array  # (n_groups, LANES): each group's lowest bound
    hits: Array  # a candidate's index in the high 32 bits; in the low, the lanes whose cutoff it is within
    wanted: Array  # (LANES, capacity): each lane's candidates
    n_wanted: Array  # (LANES,)
    shortlist: Shortlist


@allocator
def new_heap_workspace(count: int, k: int) -> HeapWorkspace:
    return HeapWorkspace(
        scratch(np.float32, min(count, 4 * k + 12), LANES),
        scratch(np.int64, count),
        scratch(np.int32, LANES, count + LANES),
        scratch(np.intp, LANES),
        new_shortlist(count),
    )


@helper
def find_cutoffs(bounds: Array, count: int, rank: int, minima: Array) -> Vector:
    """For each lane, a value that `rank` of its bounds do not exceed."""
    n_groups = minima.shape[0]
    zeros = splat(np.int32(0))
    for group in range(n_groups):
        store(minima, (group, 0), splat(np.float32(math.inf)))
    for first in range(0, count, n_groups):
        for group in range(min(n_groups, count - first)):
            bound = load(bounds, (first + group) * LANES)
            store(minima, (group, 0), minimum(bound, load(minima, (group, 0))))
    cutoffs = zeros
    # Find the cutoff a bit at a time. Floats that are not negative keep their order when read as integers.
    for bit in range(30, _ROUGH_BITS - 1, -1):
        trials = cutoffs | (1 << bit)
        n_below = zeros
        for group in range(n_groups):
            n_below -= where(reinterpret(load(minima, (group, 0))) < trials, -1, zeros)
        cutoffs = where(n_below < rank, trials, cutoffs)
    return reinterpret(cutoffs | ((1 << _ROUGH_BITS) - 1))


@helper
def _has_no_lanes(hit: int) -> bool:
    return (hit & _LANE_MASK) == 0


@subroutine
def initialize_heaps(
    X: Array,
    top: int,
    stop: int,
    Y: Array,
    bounds: Array,
    cutoffs: Array,
    found: Found,
    heap_work: HeapWorkspace,
) -> None:
    """Start the heaps of rows `top` to `stop` with the candidates whose bounds do not exceed the cutoffs."""
    _, hits, wanted, n_wanted, shortlist = heap_work
    highest = load(cutoffs, 0)
    n_hits = 0
    hit = 0
    for j in range(hits.shape[0]):
        lanes = bits(~(load(bounds, j * LANES) > highest))
        hits[n_hits] = (j << 32) | lanes
        n_hits += lanes != 0
    for lane in range(LANES):
        n_wanted[lane] = 0
    while hit < n_hits:  # one flat loop, as an inner one over lanes would be mispredicted
        word = hits[hit]
        lane = lowest_bit(word)
        remaining = word & (word - 1)
        hits[hit] = remaining
        wanted[lane, n_wanted[lane]] = word >> 32
        n_wanted[lane] += 1
        hit += _has_no_lanes(remaining)
    for i in range(top, stop):
        count = 0
        for entry in range(n_wanted[i - top]):
            j = int(wanted[i - top, entry])
            shortlist.indices[count], shortlist.distances[count] = j, squared_distance(X, i, Y, j)
            count += is_admitted(found, i, j)
        start_heap(found, (X, Y), i, shortlist, count)
