"""Merging centroids in rounds: every two that are each other's nearest, at once."""

import numpy as np

from fastclust.hierarchy.centroids import Centroids, absorb
from fastclust.hierarchy.ledger import Ledger, record
from fastclust.hierarchy.lineup import line_up
from fastclust.hierarchy.packets import Index, renewed, search
from fastclust.hierarchy.serial import follow_chain
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import kernel

_FEWEST_CLUSTERS = 600
# A round has stalled unless its merges repay the index, and its searches.
_FEWEST_MERGES, _MOST_SEARCHES_PER_MERGE = 16, 100


def merge_in_rounds(clusters: Centroids, index: Index, ledger: Ledger) -> None:
    """Merging brings no clusters nearer, so a cluster searches again only if it or its nearest has merged.

    After a round that stalls, the chain makes a quarter of the remaining merges, so time stays quadratic.
    """
    n_slots = len(ledger.sizes)
    slots, groups, is_stale = np.arange(n_slots), np.arange(n_slots, dtype=np.int32), np.ones(n_slots, bool)
    nearest, values = np.empty(n_slots, np.intp), np.full(n_slots, np.inf)
    while len(slots) >= _FEWEST_CLUSTERS:
        if len(slots) < n_slots:
            index = renewed(index, clusters, slots)
            slots = index.slots[: len(slots)]
        queries = slots[is_stale[slots]]
        search(clusters, index, groups, queries, nearest[:, None], values[:, None])
        n_merges = _merge_mutual(clusters, ledger, slots, nearest, values, is_stale)
        slots = slots[ledger.sizes[slots] > 0]
        if n_merges < _FEWEST_MERGES + len(queries) / _MOST_SEARCHES_PER_MERGE:
            follow_chain(line_up(clusters, slots), ledger, len(slots) // 4)
            slots = slots[ledger.sizes[slots] > 0]
            is_stale[slots], values[slots] = True, np.inf
    follow_chain(line_up(clusters, slots), ledger, len(slots) - 1)


@kernel
def _merge_mutual(
    clusters: Centroids, ledger: Ledger, slots: Array, nearest: Array, values: Array, is_stale: Array
) -> int:
    """Under ties, a slot is as near to its nearest as any is, though that may have named another."""
    first = ledger.n_made[0]
    for slot in slots:
        is_stale[slot] = False
    for slot in slots:
        other = nearest[slot]
        if values[slot] <= values[other] and not (is_stale[slot] or is_stale[other]):
            absorb(clusters, ledger, slot, other)
            record(ledger, slot, other, values[slot])
            is_stale[slot] = is_stale[other] = True
            values[slot] = values[other] = -1
    for slot in slots:
        is_stale[slot] |= values[nearest[slot]] < 0
    for slot in slots:
        values[slot] = np.inf if is_stale[slot] else values[slot]
    return ledger.n_made[0] - first
