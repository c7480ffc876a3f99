"""Starting a panel's heaps from the candidates with the lowest bounds, so that few others ever enter them.

Deal the candidates into groups, and take each group's lowest bound. At least k bounds are no higher than the
k-th lowest of those, and with a few times k groups, not many more are.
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

_ROUGH_BITS = 11  # of a cutoff, which are not worth finding


class Primer(NamedTuple):
    """One thread's scratch arrays."""

    minima: Array  # of each group, by lane
    hits: Array  # a candidate's number, above 32 bits for the lanes that want it
    wanted: Array  # each lane's candidates
    n_wanted: Array
    shortlist: Shortlist


@allocator
def new_primer(count: int, k: int) -> Primer:
    return Primer(
        scratch(np.float32, min(count, 4 * k + 12), LANES),
        scratch(np.int64, count),
        scratch(np.int32, LANES, count + LANES),
        scratch(np.intp, LANES),
        new_shortlist(count),
    )


@helper
def find_cutoffs(bounds: Array, count: int, rank: int, minima: Array) -> Vector:
    """For each lane, a value that `rank` of its bounds do not exceed."""
    n_groups, zeros = minima.shape[0], splat(np.int32(0))
    for group in range(n_groups):
        store(minima, (group, 0), splat(np.float32(math.inf)))
    for first in range(0, count, n_groups):
        for group in range(min(n_groups, count - first)):
            bound = load(bounds, (first + group) * LANES)
            store(minima, (group, 0), minimum(bound, load(minima, (group, 0))))
    cutoffs = zeros
    for bit in range(30, _ROUGH_BITS - 1, -1):  # as integers, floats are still in order from 0 up
        trials, n_below = cutoffs | 1 << bit, zeros
        for group in range(n_groups):
            n_below -= where(reinterpret(load(minima, (group, 0))) < trials, -1, zeros)
        cutoffs = where(n_below < rank, trials, cutoffs)
    return reinterpret(cutoffs | (1 << _ROUGH_BITS) - 1)


@subroutine
def prime(
    X: Array, top: int, stop: int, Y: Array, bounds: Array, cutoffs: Array, found: Found, primer: Primer
) -> None:
    """Start the heaps of rows `top` to `stop` with the candidates whose bounds do not exceed the cutoffs."""
    _, hits, wanted, n_wanted, shortlist = primer
    highest, n_hits, hit = load(cutoffs, 0), 0, 0
    for j in range(hits.shape[0]):
        lanes = bits(~(load(bounds, j * LANES) > highest))
        hits[n_hits] = j << 32 | lanes
        n_hits += lanes != 0
    for lane in range(LANES):
        n_wanted[lane] = 0
    while hit < n_hits:  # one flat loop, as an inner one over lanes would be mispredicted
        word = hits[hit]
        lane, hits[hit] = lowest_bit(word), word & word - 1
        wanted[lane, n_wanted[lane]] = word >> 32
        n_wanted[lane] += 1
        hit += word & word - 1 & 2**32 - 1 == 0
    for i in range(top, stop):
        count = 0
        for entry in range(n_wanted[i - top]):
            j = int(wanted[i - top, entry])
            shortlist.indices[count], shortlist.distances[count] = j, squared_distance(X, i, Y, j)
            count += is_admitted(found, i, j)
        start_heap(found, (X, Y), i, shortlist, count)
