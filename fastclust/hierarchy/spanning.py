"""Single linkage, as a minimum spanning tree by Borůvka's method: every group takes its shortest edge out.

Each item keeps a list of its nearest outsiders. When all of those have joined its group, the last one's value
is still a lower bound, and the item searches again only if that could beat the group's best edge.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastclust.distance import blocks
from fastclust.hierarchy.centroids import Centroids
from fastclust.hierarchy.ledger import Ledger, find_root, new_ledger
from fastclust.hierarchy.packets import MOST_FEATURES_FOR_BOXES, build_index, search
from fastclust.kernels.collect import ALL_PAIRS, collect_block, new_ranking
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import kernel
from fastclust.spaces.base import Space

_LIST_LENGTH = 8


class _Forest(NamedTuple):
    groups: Array  # int32, by item: its root
    nearest: Array  # (n_items, length), -1 being none
    values: Array
    bounds: Array  # by item: the lower bound if its list is used up, else infinity
    edges: Array  # by root: the two ends of the best edge known
    lengths: Array  # by root


def span_centroids(clusters: Centroids) -> Ledger:
    """The tree of dense rows."""
    n_items, n_features = clusters.anchors.shape
    index = build_index(clusters, np.arange(n_items))

    def refresh(forest: _Forest, is_wanted: Array) -> None:
        # A ceiling prunes boxes. Without boxes it would only leave a weaker bound for the next round.
        ceilings = forest.lengths[forest.groups] if n_features <= MOST_FEATURES_FOR_BOXES else np.inf
        np.copyto(values := forest.values.ravel(), ceilings, where=is_wanted)
        search(clusters, index, forest.groups, is_wanted, forest.nearest.ravel(), values)

    return _span(n_items, 1, refresh)


def span_space(space_from: Callable[[Array], Space], n_items: int) -> Ledger:
    """The tree of any items, given the space from some of them to all."""
    length = min(_LIST_LENGTH, n_items)

    def refresh(forest: _Forest, is_wanted: Array) -> None:
        rows = np.flatnonzero(is_wanted)
        space, found = space_from(rows), new_ranking(len(rows), length, ALL_PAIRS)

        def rank(top: int, bottom: int) -> None:
            block = blocks.strip(space, top, bottom)
            _hide_own_group(block, rows[top:bottom], forest.groups)
            blocks.sharpen(space, block, top, 0, lambda: (0, _highest_listed(block, length)))
            collect_block(block, top, 0, found)

        blocks.map_strips(space, rank)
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
    ledger, lists = (
        new_ledger(np.ones(n_items)),
        (np.full((n_items, length), -1), np.zeros((n_items, length))),
    )
    groups, edges = np.arange(n_items, dtype=np.int32), np.empty((n_items, 2), np.intp)
    forest = _Forest(groups, *lists, np.empty(n_items), edges, np.empty(n_items))
    while ledger.n_made[0] < n_items - 1:
        largest = int(ledger.sizes.argmax())  # it costs the most, and the others reach it anyway
        _propose(forest, largest)
        if (is_wanted := forest.bounds < forest.lengths[groups]).any():
            refresh(forest, is_wanted)
            _propose(forest, largest)
        _join(forest, ledger)
    return ledger


@kernel
def _propose(forest: _Forest, resting: int) -> None:
    groups, nearest, length = forest.groups, forest.nearest, forest.nearest.shape[1]
    for item in range(groups.shape[0]):
        forest.lengths[item] = forest.bounds[item] = np.inf
    for item in range(groups.shape[0]):
        group, at = groups[item], 0
        if group == resting:
            continue
        while at < length and (nearest[item, at] < 0 or groups[nearest[item, at]] == group):
            at += 1
        if at == length:
            forest.bounds[item] = forest.values[item, length - 1]
        elif forest.values[item, at] < forest.lengths[group]:
            forest.lengths[group] = forest.values[item, at]
            forest.edges[group, 0], forest.edges[group, 1] = item, nearest[item, at]


@kernel
def _join(forest: _Forest, ledger: Ledger) -> None:
    """Edges can close a cycle only if all of it ties, and then any one may be left out."""
    groups, sizes = forest.groups, ledger.sizes
    for group in range(groups.shape[0]):
        if forest.lengths[group] < np.inf:
            inner, outer, step = forest.edges[group, 0], forest.edges[group, 1], ledger.n_made[0]
            ours, theirs = find_root(groups, inner), find_root(groups, outer)
            if ours != theirs:
                ledger.pairs[step, 0], ledger.pairs[step, 1] = inner, outer
                ledger.values[step], ledger.n_made[0] = forest.lengths[group], step + 1
                groups[ours], sizes[theirs], sizes[ours] = theirs, sizes[theirs] + sizes[ours], 0
    for item in range(groups.shape[0]):
        groups[item] = find_root(groups, item)
