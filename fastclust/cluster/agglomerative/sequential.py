"""Choosing merges one at a time, by a nearest-neighbour chain or by a priority queue.

Both follow Müllner (2011), and work on a `DistanceMatrix` or on `PackedCentroids`.
"""

from typing import NamedTuple

import numpy as np

from fastclust.cluster.agglomerative import lance_williams, packed_centroids
from fastclust.cluster.agglomerative.lance_williams import DistanceMatrix
from fastclust.cluster.agglomerative.merges import Merges, record_merge
from fastclust.cluster.agglomerative.packed_centroids import PackedCentroids
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import by_class, helper, kernel
from fastclust.runtime.threads import CHUNK_COST

Clusters = DistanceMatrix | PackedCentroids

#: ``_nearest(clusters, merges, slot)`` gives the nearest other slot, and its value.
_nearest = by_class({DistanceMatrix: lance_williams.nearest, PackedCentroids: packed_centroids.nearest})
#: ``_merge(clusters, merges, kept, gone, value)`` must be called just before `record_merge`.
_merge = by_class({DistanceMatrix: lance_williams.merge, PackedCentroids: packed_centroids.merge})


def _searches_at_once(clusters: Clusters) -> int:
    """How many searches one compiled call may make, so that Ctrl-C is not kept waiting."""
    cost = len(clusters.values) if isinstance(clusters, DistanceMatrix) else clusters.panels.size // 10
    return 1 + 4 * CHUNK_COST // (cost + 100)


class _Chain(NamedTuple):
    slots: Array  # each is the nearest of the one before it
    links: Array  # by slot: its value to the one before it, or -1 if it is not in the chain
    progress: Array  # the chain's length, and the first slot that may be in use


def merge_by_chain(clusters: Clusters, merges: Merges, n_merges: int) -> None:
    """Make `n_merges` merges, by following nearest neighbours until two are reciprocal.

    A merge takes three searches. The result is right only if merging never brings clusters nearer, which
    excludes centroid and median linkage.
    """
    n_slots = len(merges.sizes)
    goal = int(merges.n_made[0]) + n_merges
    chain = _Chain(np.empty(n_slots, np.intp), np.full(n_slots, -1.0), np.zeros(2, np.intp))
    while merges.n_made[0] < goal:
        _advance_chain(clusters, merges, chain, goal, _searches_at_once(clusters))


@kernel
def _advance_chain(clusters: Clusters, merges: Merges, chain: _Chain, goal: int, n_searches: int) -> None:
    slots = chain.slots
    links = chain.links
    length = chain.progress[0]
    first = chain.progress[1]
    while n_searches and merges.n_made[0] < goal:
        if length == 0:
            while merges.sizes[first] == 0:
                first += 1
            slots[0] = first
            links[first] = np.inf
            length = 1
        tip = slots[length - 1]
        n_searches -= 1
        other, value = _nearest(clusters, merges, tip)
        if value >= links[tip]:  # the previous cluster wins a tie, so that the chain ends
            other = slots[length - 2]
        if links[other] < 0:
            slots[length] = other
            links[other] = value
            length += 1
            continue
        while links[other] >= 0:  # two steps, unless rounding has led the chain back into itself
            length -= 1
            links[slots[length]] = -1
        kept, gone = min(tip, other), max(tip, other)
        _merge(clusters, merges, kept, gone, value)
        record_merge(merges, kept, gone, value)
    chain.progress[0] = length
    chain.progress[1] = first


class Queue(NamedTuple):
    """Each cluster's nearest when it last searched, by slot.

    Of any two clusters, the one that was made later has seen the other. So no pair is below the least value.
    """

    nearest: Array
    values: Array
    nearest_sizes: Array  # at that search. If the size has changed since, the value is only a lower bound.
    winners: Array  # a tournament tree for the least value: node n has the children 2n and 2n + 1


def merge_by_queue(clusters: Clusters, merges: Merges, nearest: Array, values: Array) -> None:
    """Make all the merges, the nearest pair first. `nearest` and `values` are each slot's at the start."""
    winners = np.tile(np.arange(len(nearest)), 2)
    queue = Queue(nearest, values, merges.sizes[nearest], winners)
    build_queue(queue)
    while merges.n_made[0] < len(merges.values):
        advance_queue(clusters, merges, queue, _searches_at_once(clusters))


@helper
def _update_winner(queue: Queue, node: int) -> None:
    left, right = queue.winners[2 * node], queue.winners[2 * node + 1]
    queue.winners[node] = right if queue.values[right] < queue.values[left] else left


@helper
def _set_value(queue: Queue, slot: int, value: float) -> None:
    queue.values[slot] = value
    node = queue.values.shape[0] + slot
    while node > 1:
        node >>= 1
        _update_winner(queue, node)


@kernel
def build_queue(queue: Queue) -> None:
    """Fill the inner nodes of the tournament tree."""
    for node in range(queue.values.shape[0] - 1, 0, -1):
        _update_winner(queue, node)


@kernel
def advance_queue(clusters: Clusters, merges: Merges, queue: Queue, n_searches: int) -> None:
    """Take the least entry `n_searches` times: merge it if it is up to date, and search again."""
    for _ in range(n_searches):
        slot = queue.winners[1]
        other = queue.nearest[slot]
        if merges.sizes[other] == queue.nearest_sizes[slot]:
            _merge(clusters, merges, slot, other, queue.values[slot])
            record_merge(merges, slot, other, queue.values[slot])
            if merges.n_made[0] == merges.values.shape[0]:
                return
            _set_value(queue, other, np.inf)
        other, value = _nearest(clusters, merges, slot)
        queue.nearest[slot] = other
        queue.nearest_sizes[slot] = merges.sizes[other]
        _set_value(queue, slot, value)
