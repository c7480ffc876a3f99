"""Merging centroids in rounds: every two that are each other's nearest, at once.

A merged cluster is never nearer than the nearer of its parts. So whatever is made of clusters that were not
on a slot's list is at least as far as the last one that was, and the list often serves for many rounds.
"""

from typing import NamedTuple

import numpy as np

from fastclust.cluster.agglomerative.centroids import Centroids, absorb, between
from fastclust.cluster.agglomerative.merges import Ledger, record
from fastclust.cluster.agglomerative.packed_centroids import line_up
from fastclust.cluster.agglomerative.query_batches import Index, renewed, search
from fastclust.cluster.agglomerative.sequential import follow_chain
from fastclust.kernels.union_find import find_root
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel

_FEWEST_CLUSTERS = 600
# A round has stalled unless its merges repay the index, and its searches.
_FEWEST_MERGES, _MOST_SEARCHES_PER_MERGE = 16, 100


class _Known(NamedTuple):
    """By slot."""

    listed: Array  # (n_slots, length): what its last search found
    listed_values: Array  # the last is infinite if it must search again
    nearest: Array
    values: Array
    parents: Array  # what it merged into in a round, or itself


def merge_in_rounds(clusters: Centroids, index: Index, ledger: Ledger) -> None:
    """After a round that stalls, the chain makes a quarter of the merges left, so time stays quadratic."""
    n_slots, n_features = clusters.anchors.shape
    slots, groups = np.arange(n_slots), np.arange(n_slots, dtype=np.int32)
    shape = (n_slots, 1 + min(n_features // 10, 7))
    known = _Known(
        np.empty(shape, np.intp), np.full(shape, np.inf), slots.copy(), np.empty(n_slots), slots.copy()
    )
    while len(slots) >= _FEWEST_CLUSTERS:
        if len(slots) < n_slots:
            index = renewed(index, clusters, slots)
            slots = index.slots[: len(slots)]
        queries = slots[known.listed_values[slots, -1] == np.inf]
        search(clusters, index, groups, queries, known.listed, known.listed_values)
        n_merges = _merge_mutual(clusters, ledger, known, slots, queries)
        slots = slots[ledger.sizes[slots] > 0]
        if n_merges < _FEWEST_MERGES + len(queries) / _MOST_SEARCHES_PER_MERGE:
            follow_chain(line_up(clusters, slots), ledger, len(slots) // 4)
            slots = slots[ledger.sizes[slots] > 0]
            known.listed_values[slots, -1] = np.inf
    follow_chain(line_up(clusters, slots), ledger, len(slots) - 1)


@kernel
def _merge_mutual(clusters: Centroids, ledger: Ledger, known: _Known, slots: Array, searched: Array) -> int:
    """Under ties, a slot is as near to its nearest as any is, though that may have named another."""
    nearest, values, first, last = known.nearest, known.values, ledger.n_made[0], known.listed.shape[1] - 1
    for slot in searched:
        nearest[slot], values[slot] = known.listed[slot, 0], known.listed_values[slot, 0]
    for slot in slots:
        other = nearest[slot]
        if 0 <= values[slot] <= values[other]:
            absorb(clusters, ledger, slot, other)
            record(ledger, slot, other, values[slot])
            values[slot] = values[other] = -1  # merged in this round
            known.parents[other], known.listed_values[slot, last] = slot, np.inf
    for slot in slots:
        if values[slot] >= 0 and values[nearest[slot]] < 0:
            _consult_list(clusters, known, slot)
    return ledger.n_made[0] - first


@helper
def _consult_list(clusters: Centroids, known: _Known, slot: int) -> None:
    """Find a slot's nearest among what became of those on its list, or else mark it for a search."""
    known.values[slot], last = np.inf, known.listed.shape[1] - 1
    for rank in range(last + 1):
        if known.listed[slot, rank] >= 0 and known.listed_values[slot, rank] < known.values[slot]:
            other = find_root(known.parents, known.listed[slot, rank])
            value = between(clusters, slot, other)
            if value < known.values[slot]:
                known.nearest[slot], known.values[slot] = other, value
    if known.values[slot] > known.listed_values[slot, last]:
        known.listed_values[slot, last] = np.inf
