"""Single linkage, as a minimum spanning tree by Borůvka's method: every group takes its shortest edge out.

Each item keeps a list of its nearest outsiders. When all of those have joined its group, the last one's value
is still a lower bound, and the item searches again only if that could beat the group's best edge.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastclust.cluster.agglomerative.centroids import Centroids
from fastclust.cluster.agglomerative.merges import Ledger, new_ledger
from fastclust.cluster.agglomerative.query_batches import Index, search
from fastclust.kernels.union_find import find_root
from fastclust.metrics import strips
from fastclust.metrics.blocks import DistanceBlocks
from fastclust.neighbors.collectors import ALL_PAIRS, collect_block, new_ranking
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel

_LIST_LENGTH = 8


class _Forest(NamedTuple):
    groups: Array  # int32, by item: its root
    nearest: Array  # (n_items, length), -1 being none
    values: Array
    edges: Array  # by root: the two ends of the best edge known
    lengths: Array  # by root


def span_centroids(clusters: Centroids, index: Index) -> Ledger:
    """The tree of dense rows, whose slots are in the index's order."""
    n_items, n_features = clusters.anchors.shape

    def refresh(forest: _Forest, items: Array) -> None:
        if not index.tree.boxes.size:  # a ceiling would prune nothing, and leave a weaker bound
            forest.values[items, -1] = np.inf
        search(clusters, index, forest.groups, items, forest.nearest, forest.values)

    return _span(n_items, 3 if n_features < 5 else 4, refresh)


def span_blocks(blocks_from: Callable[[Array], DistanceBlocks], n_items: int) -> Ledger:
    """The tree of any items, given the blocks from some of them to all."""
    length = min(_LIST_LENGTH, n_items)

    def refresh(forest: _Forest, rows: Array) -> None:
        blocks, found = blocks_from(rows), new_ranking(len(rows), length, ALL_PAIRS)

        def rank(top: int, bottom: int) -> None:
            block = strips.strip(blocks, top, bottom)
            _hide_own_group(block, rows[top:bottom], forest.groups)
            strips.sharpen(blocks, block, top, 0, lambda: (0, _highest_listed(block, length)))
            collect_block(block, top, 0, found)

        strips.map_strips(blocks, rank)
        forest.nearest[rows] = np.where(found.distances < np.inf, found.indices, -1)
        forest.values[rows] = found.distances

    return _span(n_items, length, refresh)


def _highest_listed(block: Array, length: int) -> Array:
    return np.nan_to_num(np.partition(block, length - 1)[:, length - 1], nan=np.inf)


@kernel
def _hide_own_group(block: Array, rows: Array, groups: Array) -> None:
    for row in range(block.shape[0]):
        own = groups[rows[row]]
        for column in range(block.shape[1]):
            block[row, column] = np.nan if groups[column] == own else block[row, column]


def _span(n_items: int, length: int, refresh: Callable[[_Forest, Array], None]) -> Ledger:
    """``refresh(forest, items)`` renews lists, each of whose last value has been set to a ceiling."""
    ledger, everyone = new_ledger(np.ones(n_items)), np.arange(n_items)
    lists = np.empty((n_items, length), np.intp), np.full((n_items, length), np.inf)
    edges, lengths = np.empty((n_items, 2), np.intp), np.full(n_items, np.inf)
    forest, items = _Forest(everyone.astype(np.int32), *lists, edges, lengths), everyone.copy()
    n_stale = n_items
    while ledger.n_made[0] < n_items - 1:
        if n_stale:
            refresh(forest, items[:n_stale])
        n_stale = _end_round(forest, ledger, items, n_stale)
    return ledger


@kernel
def _end_round(forest: _Forest, ledger: Ledger, items: Array, n_refreshed: int) -> int:
    """Join the groups, and list the items that must search before the next round can end."""
    groups, last = forest.groups, forest.values.shape[1] - 1
    for at in range(n_refreshed):
        _propose(forest, items[at])
    largest, n_used_up, n_stale = _join(forest, ledger), 0, 0
    for item in range(groups.shape[0]):
        if groups[item] != largest:  # that would cost the most, and the others reach it anyway
            items[n_used_up] = item
            n_used_up += not _propose(forest, item)
    for at in range(n_used_up):
        items[n_stale] = item = items[at]
        bound, ceiling = forest.values[item, last], forest.lengths[groups[item]]
        forest.values[item, last] = max(bound, ceiling)
        n_stale += bound < ceiling
    return n_stale


@helper
def _propose(forest: _Forest, item: int) -> bool:
    """Offer an item's group the first outsider on its list, and return whether there is one."""
    group, outsider, value, rank = forest.groups[item], -1, np.inf, forest.values.shape[1]
    while rank:
        rank -= 1
        other = forest.nearest[item, rank]
        is_outside, listed = forest.groups[item if other < 0 else other] != group, forest.values[item, rank]
        outsider, value = other if is_outside else outsider, listed if is_outside else value
    if value < forest.lengths[group]:
        forest.lengths[group], forest.edges[group, 0], forest.edges[group, 1] = value, item, outsider
    return outsider >= 0


@helper
def _join(forest: _Forest, ledger: Ledger) -> int:
    """Take the best edges, and return the largest group. In a cycle all would tie, so any may be left out."""
    groups, sizes, largest = forest.groups, ledger.sizes, 0
    for group in range(groups.shape[0]):
        if forest.lengths[group] < np.inf:
            inner, outer, step = forest.edges[group, 0], forest.edges[group, 1], ledger.n_made[0]
            ours, theirs = find_root(groups, inner), find_root(groups, outer)
            if ours != theirs:
                ledger.pairs[step, 0], ledger.pairs[step, 1] = inner, outer
                ledger.values[step], ledger.n_made[0] = forest.lengths[group], step + 1
                groups[ours], sizes[theirs], sizes[ours] = theirs, sizes[theirs] + sizes[ours], 0
            forest.lengths[group] = np.inf
    for item in range(groups.shape[0]):
        groups[item] = find_root(groups, groups[item])
        largest = item if sizes[item] > sizes[largest] else largest
    return largest
