"""Single linkage, as a minimum spanning tree by Borůvka's method.

A *group* is a component of the forest so far. In each round, every group takes its shortest outgoing edge.
Each item keeps a list of its nearest items in other groups. When all of those have joined its group, the last
one's value is still a lower bound. The item searches again only if that is below the group's best edge.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastclust.cluster.agglomerative.centroids import Centroids
from fastclust.cluster.agglomerative.merges import Merges, new_merges
from fastclust.cluster.agglomerative.query_batches import CentroidIndex, search_nearest
from fastclust.kernels.union_find import find_root
from fastclust.metrics import strips
from fastclust.metrics.blocks import DistanceBlocks
from fastclust.neighbors.collectors import ALL_PAIRS, collect_block, new_ranking
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel

_LIST_LENGTH = 8


class _Forest(NamedTuple):
    groups: Array  # int32, by item: its root
    nearest: Array  # (n_items, list_length): the nearest in other groups, padded with -1
    values: Array  # (n_items, list_length)
    edges: Array  # by root: the two ends of the best edge known
    lengths: Array  # by root: that edge's value


def span_centroids(clusters: Centroids, index: CentroidIndex) -> Merges:
    """The tree of dense rows, whose slots are in the index's order."""
    n_items, n_features = clusters.anchors.shape

    def refresh(forest: _Forest, items: Array) -> None:
        if not index.tree.boxes.size:  # without boxes, a limit prunes nothing and leaves a weaker bound
            forest.values[items, -1] = np.inf
        search_nearest(clusters, index, forest.groups, items, forest.nearest, forest.values)

    list_length = 3 if n_features < 5 else 4
    return _boruvka(n_items, list_length, refresh)


def span_blocks(blocks_from: Callable[[Array], DistanceBlocks], n_items: int) -> Merges:
    """The tree of any items, given the blocks from some of them to all."""
    list_length = min(_LIST_LENGTH, n_items)

    def refresh(forest: _Forest, rows: Array) -> None:
        blocks = blocks_from(rows)
        found = new_ranking(len(rows), list_length, ALL_PAIRS)

        def rank(top: int, bottom: int) -> None:
            block = strips.strip(blocks, top, bottom)
            _hide_own_group(block, rows[top:bottom], forest.groups)
            strips.sharpen(blocks, block, top, 0, lambda: (0, _kth_values(block, list_length)))
            collect_block(block, top, 0, found)

        strips.map_strips(blocks, rank)
        forest.nearest[rows] = np.where(found.distances < np.inf, found.indices, -1)
        forest.values[rows] = found.distances

    return _boruvka(n_items, list_length, refresh)


def _kth_values(block: Array, list_length: int) -> Array:
    return np.nan_to_num(np.partition(block, list_length - 1)[:, list_length - 1], nan=np.inf)


@kernel
def _hide_own_group(block: Array, rows: Array, groups: Array) -> None:
    """Set the distances within a group to NaN, so that they are never listed."""
    for row in range(block.shape[0]):
        own = groups[rows[row]]
        for column in range(block.shape[1]):
            block[row, column] = np.nan if groups[column] == own else block[row, column]


def _boruvka(n_items: int, list_length: int, refresh: Callable[[_Forest, Array], None]) -> Merges:
    """The edges of the minimum spanning tree.

    ``refresh(forest, items)`` must search again for these items. It may ignore whatever lies beyond the last
    value of an item's list.
    """
    merges = new_merges(np.ones(n_items))
    all_items = np.arange(n_items)
    forest = _Forest(
        groups=all_items.astype(np.int32),
        nearest=np.empty((n_items, list_length), np.intp),
        values=np.full((n_items, list_length), np.inf),
        edges=np.empty((n_items, 2), np.intp),
        lengths=np.full(n_items, np.inf),
    )
    items = all_items.copy()  # the first `n_stale` must search again
    n_stale = n_items
    while merges.n_made[0] < n_items - 1:
        if n_stale:
            refresh(forest, items[:n_stale])
        n_stale = _end_round(forest, merges, items, n_stale)
    return merges


@kernel
def _end_round(forest: _Forest, merges: Merges, items: Array, n_refreshed: int) -> int:
    """Join the groups. Put the items that must search again first in `items`, and count them."""
    groups = forest.groups
    last = forest.values.shape[1] - 1
    for i in range(n_refreshed):
        _offer_edge(forest, items[i])
    largest = _join_groups(forest, merges)
    n_exhausted = 0
    n_stale = 0
    for item in range(groups.shape[0]):
        # The largest group would cost the most to search from, and the others' edges reach it anyway.
        if groups[item] != largest:
            items[n_exhausted] = item
            n_exhausted += not _offer_edge(forest, item)
    for i in range(n_exhausted):
        item = items[i]
        items[n_stale] = item
        lower_bound = forest.values[item, last]
        best_length = forest.lengths[groups[item]]
        forest.values[item, last] = max(lower_bound, best_length)
        n_stale += lower_bound < best_length
    return n_stale


@helper
def _offer_edge(forest: _Forest, item: int) -> bool:
    """Offer a group the edge to its item's first listed outsider, and return whether there is one."""
    group = forest.groups[item]
    outsider = -1
    value = np.inf
    rank = forest.values.shape[1]
    while rank:
        rank -= 1
        other = forest.nearest[item, rank]
        is_outside = forest.groups[item if other < 0 else other] != group
        listed = forest.values[item, rank]
        outsider = other if is_outside else outsider
        value = listed if is_outside else value
    if value < forest.lengths[group]:
        forest.lengths[group] = value
        forest.edges[group, 0] = item
        forest.edges[group, 1] = outsider
    return outsider >= 0


@helper
def _join_groups(forest: _Forest, merges: Merges) -> int:
    """Add each group's best edge to the tree, and return the largest group.

    Best edges can form a cycle only if they all tie, so it does not matter which of them is left out.
    """
    groups = forest.groups
    sizes = merges.sizes
    largest = 0
    for group in range(groups.shape[0]):
        if forest.lengths[group] < np.inf:
            inner = forest.edges[group, 0]
            outer = forest.edges[group, 1]
            step = merges.n_made[0]
            ours, theirs = find_root(groups, inner), find_root(groups, outer)
            if ours != theirs:
                merges.pairs[step, 0] = inner
                merges.pairs[step, 1] = outer
                merges.values[step] = forest.lengths[group]
                merges.n_made[0] = step + 1
                groups[ours] = theirs
                sizes[theirs] += sizes[ours]
                sizes[ours] = 0
            forest.lengths[group] = np.inf
    for item in range(groups.shape[0]):
        groups[item] = find_root(groups, groups[item])
        largest = item if sizes[item] > sizes[largest] else largest
    return largest
