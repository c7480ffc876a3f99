"""Two ways to choose merges one at a time, over a `Matrix` or a `Lineup`. Both follow Müllner (2011)."""

from typing import NamedTuple

import numpy as np

from fastclust.cluster.agglomerative import lance_williams as matrix
from fastclust.cluster.agglomerative import packed_centroids as lineup
from fastclust.cluster.agglomerative.lance_williams import Matrix
from fastclust.cluster.agglomerative.merges import Ledger, record
from fastclust.cluster.agglomerative.packed_centroids import Lineup
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import by_class, helper, kernel
from fastclust.runtime.threads import CHUNK_COST

Clusters = Matrix | Lineup

#: ``_nearest(clusters, ledger, slot)`` gives the nearest other slot, and its value.
_nearest = by_class({Matrix: matrix.nearest, Lineup: lineup.nearest})
#: ``_merge(clusters, ledger, kept, gone, value)`` comes just before the ledger's record.
_merge = by_class({Matrix: matrix.merge, Lineup: lineup.merge})


def _searches_at_once(clusters: Clusters) -> int:
    cost = len(clusters.values) if isinstance(clusters, Matrix) else clusters.panels.size // 10
    return 1 + 4 * CHUNK_COST // (cost + 100)


class _Chain(NamedTuple):
    slots: Array
    links: Array  # by slot: its value to the one before it, or -1 if it is not in the chain
    ends: Array  # the chain's length, and the first slot that may be in use


def follow_chain(clusters: Clusters, ledger: Ledger, n_merges: int) -> None:
    """Go from nearest to nearest until two are mutual, and merge them. It takes three searches a merge.

    That is right only if merging never brings clusters nearer, so not for centroid or median linkage.
    """
    n_slots, goal = len(ledger.sizes), int(ledger.n_made[0]) + n_merges
    chain = _Chain(np.empty(n_slots, np.intp), np.full(n_slots, -1.0), np.zeros(2, np.intp))
    while ledger.n_made[0] < goal:
        _advance_chain(clusters, ledger, chain, goal, _searches_at_once(clusters))


@kernel
def _advance_chain(clusters: Clusters, ledger: Ledger, chain: _Chain, goal: int, n_searches: int) -> None:
    slots, links, length, first = chain.slots, chain.links, chain.ends[0], chain.ends[1]
    while n_searches and ledger.n_made[0] < goal:
        if length == 0:
            while ledger.sizes[first] == 0:
                first += 1
            slots[0], links[first], length = first, np.inf, 1
        tip, n_searches = slots[length - 1], n_searches - 1
        other, value = _nearest(clusters, ledger, tip)
        if value >= links[tip]:
            other = slots[length - 2]
        if links[other] < 0:
            slots[length], links[other] = other, value
            length += 1
            continue
        while links[other] >= 0:  # two steps, unless rounding has led the chain back into itself
            length -= 1
            links[slots[length]] = -1
        _merge(clusters, ledger, min(tip, other), max(tip, other), value)
        record(ledger, min(tip, other), max(tip, other), value)
    chain.ends[0], chain.ends[1] = length, first


class Queue(NamedTuple):
    """What each cluster found when it last searched. Every pair was seen by its younger member."""

    nearest: Array
    values: Array
    sizes: Array  # of the nearest, then. If that has changed, the value is only a lower bound.
    winners: Array  # a tournament for the least value: node n has the children 2n and 2n + 1


def follow_queue(clusters: Clusters, ledger: Ledger, nearest: Array, values: Array) -> None:
    """Always merge the two nearest of all, starting from what each slot's first search found."""
    winners = np.tile(np.arange(len(nearest)), 2)
    queue = Queue(nearest, values, ledger.sizes[nearest], winners)
    hold_tournament(queue)
    while ledger.n_made[0] < len(ledger.values):
        advance_queue(clusters, ledger, queue, _searches_at_once(clusters))


@helper
def _play(queue: Queue, node: int) -> None:
    left, right = queue.winners[2 * node], queue.winners[2 * node + 1]
    queue.winners[node] = right if queue.values[right] < queue.values[left] else left


@helper
def _set_value(queue: Queue, slot: int, value: float) -> None:
    queue.values[slot], node = value, queue.values.shape[0] + slot
    while node > 1:
        node >>= 1
        _play(queue, node)


@kernel
def hold_tournament(queue: Queue) -> None:
    for node in range(queue.values.shape[0] - 1, 0, -1):
        _play(queue, node)


@kernel
def advance_queue(clusters: Clusters, ledger: Ledger, queue: Queue, n_searches: int) -> None:
    for _ in range(n_searches):
        slot = queue.winners[1]
        other = queue.nearest[slot]
        if ledger.sizes[other] == queue.sizes[slot]:
            _merge(clusters, ledger, slot, other, queue.values[slot])
            record(ledger, slot, other, queue.values[slot])
            if ledger.n_made[0] == ledger.values.shape[0]:
                return
            _set_value(queue, other, np.inf)
        other, value = _nearest(clusters, ledger, slot)
        queue.nearest[slot], queue.sizes[slot] = other, ledger.sizes[other]
        _set_value(queue, slot, value)
