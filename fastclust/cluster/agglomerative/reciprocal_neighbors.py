"""Merging centroids in rounds. A round merges every pair of reciprocal nearest neighbours.

This needs a reducible method: a union is never nearer to a third cluster than the nearer of its parts is.
Each cluster keeps a list of its nearest neighbours. Any union of unlisted clusters is at least as far as the
last listed one, so a list often saves searching for many rounds.
"""

from typing import NamedTuple

import numpy as np

from fastclust.cluster.agglomerative.centroids import Centroids, merge_centroids, value_between
from fastclust.cluster.agglomerative.merges import Merges, record_merge
from fastclust.cluster.agglomerative.packed_centroids import pack_centroids
from fastclust.cluster.agglomerative.query_batches import CentroidIndex, rebuild_index, search_nearest
from fastclust.cluster.agglomerative.sequential import merge_by_chain
from fastclust.kernels.union_find import find_root
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel

_FEWEST_CLUSTERS = 600  # fewer are left to the nearest-neighbour chain
# A round has stalled if it makes too few merges to repay building the index and searching it.
_FEWEST_MERGES = 16
_MOST_SEARCHES_PER_MERGE = 100
_MERGED = -1  # replaces the value of a cluster that has merged in this round


class _NeighborLists(NamedTuple):
    """What is known of each cluster's neighbours, by slot."""

    listed: Array  # (n_slots, length): what its last search found
    listed_values: Array  # the last is infinite if it must search again
    nearest: Array  # its nearest cluster now
    values: Array  # its value to that
    parents: Array  # what it merged into in a round, or itself


def merge_in_rounds(clusters: Centroids, index: CentroidIndex, merges: Merges) -> None:
    """Make all the merges.

    After a round that stalls, the nearest-neighbour chain makes a quarter of the remaining merges. That keeps
    the time quadratic.
    """
    n_slots, n_features = clusters.anchors.shape
    slots = np.arange(n_slots)
    groups = np.arange(n_slots, dtype=np.int32)
    list_length = 1 + min(n_features // 10, 7)
    lists = _NeighborLists(
        listed=np.empty((n_slots, list_length), np.intp),
        listed_values=np.full((n_slots, list_length), np.inf),
        nearest=slots.copy(),
        values=np.empty(n_slots),
        parents=slots.copy(),
    )
    while len(slots) >= _FEWEST_CLUSTERS:
        if len(slots) < n_slots:
            index = rebuild_index(index, clusters, slots)
            slots = index.slots[: len(slots)]
        queries = slots[lists.listed_values[slots, -1] == np.inf]
        search_nearest(clusters, index, groups, queries, lists.listed, lists.listed_values)
        n_merges = _merge_reciprocal(clusters, merges, lists, slots, queries)
        slots = slots[merges.sizes[slots] > 0]
        if n_merges < _FEWEST_MERGES + len(queries) / _MOST_SEARCHES_PER_MERGE:
            merge_by_chain(pack_centroids(clusters, slots), merges, len(slots) // 4)
            slots = slots[merges.sizes[slots] > 0]
            lists.listed_values[slots, -1] = np.inf
    merge_by_chain(pack_centroids(clusters, slots), merges, len(slots) - 1)


@kernel
def _merge_reciprocal(
    clusters: Centroids, merges: Merges, lists: _NeighborLists, slots: Array, searched: Array
) -> int:
    """Make one round's merges, and return their number.

    A cluster merges with its nearest if that has no nearer one. Under ties, the two need not name each other.
    """
    nearest = lists.nearest
    values = lists.values
    n_before = merges.n_made[0]
    last = lists.listed.shape[1] - 1
    for slot in searched:
        nearest[slot] = lists.listed[slot, 0]
        values[slot] = lists.listed_values[slot, 0]
    for slot in slots:
        other = nearest[slot]
        if 0 <= values[slot] <= values[other]:
            merge_centroids(clusters, merges, slot, other)
            record_merge(merges, slot, other, values[slot])
            values[slot] = values[other] = _MERGED
            lists.parents[other] = slot
            lists.listed_values[slot, last] = np.inf
    for slot in slots:
        if values[slot] >= 0 and values[nearest[slot]] < 0:
            _nearest_from_list(clusters, lists, slot)
    return merges.n_made[0] - n_before


@helper
def _nearest_from_list(clusters: Centroids, lists: _NeighborLists, slot: int) -> None:
    """Find a slot's nearest among the clusters that now hold its listed neighbours.

    If an unlisted cluster could be nearer, mark the slot for a new search.
    """
    lists.values[slot] = np.inf
    last = lists.listed.shape[1] - 1
    for rank in range(last + 1):
        if lists.listed[slot, rank] >= 0 and lists.listed_values[slot, rank] < lists.values[slot]:
            other = find_root(lists.parents, lists.listed[slot, rank])
            value = value_between(clusters, slot, other)
            if value < lists.values[slot]:
                lists.nearest[slot] = other
                lists.values[slot] = value
    if lists.values[slot] > lists.listed_values[slot, last]:
        lists.listed_values[slot, last] = np.inf
