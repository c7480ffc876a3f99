"""The k nearest centroids in other groups, for a batch of nearby queries at a time, one to a lane.

A batch descends a k-d tree together, and enters a node if its box could hold a nearer centroid for any query.
In a leaf, a float32 tile screens every centroid, and the few that pass are measured in float64. With many
features boxes prune little, so the tree is a single leaf.
"""

from typing import NamedTuple

import numpy as np

from fastclust.cluster.agglomerative.centroids import Centroids, in_screen_units, value_between
from fastclust.neighbors.candidate_sort import sorts_before
from fastclust.neighbors.kd_tree import KdTree, box_distance, build_tree, has_children
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import allocator, helper, kernel
from fastclust.runtime.threads import map_ranges
from fastclust.simd.access import load, load_octet, scratch
from fastclust.simd.target import LANES, OCTET, ROWS
from fastclust.simd.tile import dot_tile
from fastclust.simd.vector import Vector, bits, lowest_bit, maximum, minimum, multiply_add

_MOST_FEATURES_FOR_BOXES = 24
_SPREAD, _SHARE, _KTH_VALUE = range(3)  # the rows of `QueryBatch.exact`
_BOX_PADDING = 2.0**-50  # relative; covers the rounding of an anchor plus an offset
_ROUND_DOWN = 1 - 1e-12  # keeps a rounded distance to a box a lower bound
_MOST_DEPTH = 64


class CentroidIndex(NamedTuple):
    """A k-d tree of clusters, with what is needed to bound the values in each node."""

    tree: KdTree
    slots: Array  # in the tree's order, padded with `ROWS` repeats so that a tile can overrun
    spreads: Array  # by node: the least
    shares: Array  # by node: the largest
    node_groups: Array  # by node: the group that all its clusters are in, or -1 if they differ


class QueryBatch(NamedTuple):
    """The queries that descend the tree together. The last axis of each array is the lane."""

    points: Array  # float64, (n_features, LANES): the centroids, to compare with boxes
    exact: Array  # float64, (3, LANES): spreads, shares and k-th values, to compare with boxes
    panel: Array  # float32, (1, n_features, LANES): the centroids, for the screen
    lower_terms: Array  # float32
    shares: Array  # float32
    kth_values: Array  # float32, in the screen's units
    groups: Array
    slots: Array
    products: Array  # float32, (ROWS, LANES): dot products with a tile of candidates


def build_centroid_tree(points: Array) -> KdTree:
    """A k-d tree with padded boxes or, with many features, a single leaf without a box.

    A single leaf is shuffled. In sorted data each point would be the nearest so far, and so would pass the
    screen.
    """
    n_points, n_features = points.shape
    if n_features > _MOST_FEATURES_FOR_BOXES:
        order = np.random.default_rng(0).permutation(n_points)
        spans = np.array([[0, n_points, 0]] * 2)
        return KdTree(np.empty((0, 0)), order, spans, np.empty((2, 0, 2)))
    tree = build_tree(points, leaf_size=16 * n_features + 16)
    tree.boxes[1:] += np.abs(tree.boxes[1:]) * [-_BOX_PADDING, _BOX_PADDING]
    return tree


def new_index(tree: KdTree, slots: Array) -> CentroidIndex:
    """An index of slots that are in the tree's order."""
    n_nodes = len(tree.spans)
    listed = np.concatenate([slots, [slots[0]] * ROWS])
    return CentroidIndex(tree, listed, np.empty(n_nodes), np.empty(n_nodes), np.empty(n_nodes, np.int32))


def rebuild_index(index: CentroidIndex, clusters: Centroids, slots: Array) -> CentroidIndex:
    """An index of the remaining `slots`, which must be in the order of the old index."""
    if not index.tree.boxes.size:
        return new_index(index.tree._replace(spans=np.array([[0, len(slots), 0]] * 2)), slots)
    tree = build_centroid_tree(clusters.anchors.take(slots, axis=0) + clusters.offsets.take(slots, axis=0))
    return new_index(tree, slots[tree.order])


def search_nearest(
    clusters: Centroids, index: CentroidIndex, groups: Array, queries: Array, nearest: Array, values: Array
) -> None:
    """List each query's k nearest clusters in other groups, ordered by value and then by slot.

    `queries` are slots, in the index's order. `nearest` and `values` have the shape (n_slots, k). On entry,
    the last of a query's `values` is an upper limit for the search. If fewer than k clusters are below it,
    the other entries are -1 and that limit.
    """
    _bound_nodes(clusters, index, groups)
    n_features = clusters.anchors.shape[1]
    n_screened = min(len(index.slots), 100 * 2 ** min(n_features, 30))
    query_cost = 200 + n_screened * (4 + n_features) / 50  # rough nanoseconds
    map_ranges(
        lambda start, stop: _search(clusters, index, groups, queries[start:stop], nearest, values),
        len(queries),
        query_cost,
        multiple=LANES,
    )


@kernel
def _bound_nodes(clusters: Centroids, index: CentroidIndex, groups: Array) -> None:
    """Find each node's least spread, largest share and common group, from the leaves up."""
    spans = index.tree.spans
    node_groups = index.node_groups
    for node in range(spans.shape[0] - 1, 0, -1):
        left, right = 2 * node, 2 * node + 1
        if has_children(index.tree, node):
            spread = min(index.spreads[left], index.spreads[right])
            share = max(index.shares[left], index.shares[right])
            group = node_groups[left] if node_groups[left] == node_groups[right] else -1
        else:
            spread = np.inf
            share = 0.0
            group = groups[index.slots[spans[node, 0]]]
            for position in range(spans[node, 0], spans[node, 1]):
                slot = index.slots[position]
                spread = min(spread, clusters.spreads[slot])
                share = max(share, clusters.shares[slot])
                group = group if groups[slot] == group else -1
        index.spreads[node] = spread
        index.shares[node] = share
        node_groups[node] = group


@kernel
def _search(
    clusters: Centroids, index: CentroidIndex, groups: Array, queries: Array, nearest: Array, values: Array
) -> None:
    tree = index.tree
    batch = _new_batch(clusters.anchors.shape[1], tree.boxes.shape[1])
    middle = scratch(np.float64, 1, tree.boxes.shape[1])
    stack = scratch(np.intp, _MOST_DEPTH)
    for start in range(0, queries.shape[0], LANES):
        for lane in range(LANES):
            slot = queries[min(start + lane, queries.shape[0] - 1)]
            # Unused lanes repeat the last query with a limit of NaN, so they find nothing.
            kth_value = values[slot, values.shape[1] - 1] if start + lane < queries.shape[0] else np.nan
            _load_query(clusters, groups, slot, kth_value, batch, lane)
            n_ranks = values.shape[1] if kth_value == kth_value else 0
            for rank in range(n_ranks):
                nearest[slot, rank] = -1
                values[slot, rank] = kth_value
        for feature in range(middle.shape[1]):
            middle[0, feature] = batch.points[feature, LANES // 2]
        stack[0] = 1
        depth = 1
        while depth:
            depth -= 1
            node = stack[depth]
            if not _may_improve(batch, index, node):
                continue
            if has_children(tree, node):
                right_is_nearer = box_distance(middle, 0, tree, 2 * node + 1) < box_distance(
                    middle, 0, tree, 2 * node
                )
                # The child nearer to the middle query goes on top, so that it is searched first.
                stack[depth] = 2 * node + 1 - right_is_nearer
                stack[depth + 1] = 2 * node + right_is_nearer
                depth += 2
            else:
                _search_leaf(clusters, groups, index, node, batch, nearest, values)


@allocator
def _new_batch(n_features: int, n_box_features: int) -> QueryBatch:
    return QueryBatch(
        points=scratch(np.float64, n_box_features, LANES),
        exact=scratch(np.float64, 3, LANES),
        panel=scratch(np.float32, 1, n_features, LANES),
        lower_terms=scratch(np.float32, LANES),
        shares=scratch(np.float32, LANES),
        kth_values=scratch(np.float32, LANES),
        groups=scratch(np.int32, LANES),
        slots=scratch(np.intp, LANES),
        products=scratch(np.float32, ROWS, LANES),
    )


@helper
def _load_query(
    clusters: Centroids, groups: Array, slot: int, kth_value: float, batch: QueryBatch, lane: int
) -> None:
    for feature in range(batch.points.shape[0]):
        batch.points[feature, lane] = clusters.anchors[slot, feature] + clusters.offsets[slot, feature]
    for feature in range(batch.panel.shape[1]):
        batch.panel[0, feature, lane] = clusters.shifted[slot, feature]
    batch.exact[_SPREAD, lane] = clusters.spreads[slot]
    batch.lower_terms[lane] = clusters.lower_terms[slot]
    batch.exact[_SHARE, lane] = batch.shares[lane] = clusters.shares[slot]
    batch.exact[_KTH_VALUE, lane] = kth_value
    batch.kth_values[lane] = in_screen_units(clusters, kth_value)
    batch.groups[lane] = groups[slot]
    batch.slots[lane] = slot


@helper
def _may_improve(batch: QueryBatch, index: CentroidIndex, node: int) -> bool:
    """Whether, for any query, the node could hold a cluster of another group within its k-th value."""
    boxes = index.tree.boxes
    outsiders = bits(load(batch.groups, 0) != index.node_groups[node])
    for lane in range(0, LANES if outsiders else 0, OCTET):
        bounds = load_octet(batch.exact, (_SPREAD, lane)) + index.spreads[node]
        feature = 0
        while feature < boxes.shape[1]:
            points = load_octet(batch.points, (feature, lane))
            gaps = maximum(maximum(boxes[node, feature, 0] - points, points - boxes[node, feature, 1]), 0)
            bounds = multiply_add(gaps, gaps, bounds)
            feature += 1
        shares = load_octet(batch.exact, (_SHARE, lane)) + index.shares[node]
        limits = shares * load_octet(batch.exact, (_KTH_VALUE, lane))
        within_limit = bits(bounds * _ROUND_DOWN <= limits) << lane
        if within_limit & outsiders:
            return True
    return False


@helper
def _search_leaf(
    clusters: Centroids,
    groups: Array,
    index: CentroidIndex,
    leaf: int,
    batch: QueryBatch,
    nearest: Array,
    values: Array,
) -> None:
    """Screen a leaf's clusters `ROWS` at a time, and list those that improve on a query's k-th value."""
    slots = index.slots
    first = index.tree.spans[leaf, 0]
    stop = index.tree.spans[leaf, 1]
    while first < stop:
        dot_tile(batch.panel, 0, clusters.shifted, (slots, first), batch.panel.shape[1], batch.products, 0)
        kth_values = load(batch.kth_values, 0)
        query_terms = load(batch.shares, 0) * kth_values - load(batch.lower_terms, 0)
        lowest = _candidate_terms(clusters, slots[first], kth_values, batch, 0)
        for row in range(1, ROWS):
            lowest = minimum(lowest, _candidate_terms(clusters, slots[first + row], kth_values, batch, row))
        n_to_check = min(ROWS, stop - first) if bits(lowest <= query_terms) else 0
        for row in range(n_to_check):
            other = slots[first + row]
            kth_values = load(batch.kth_values, 0)
            query_terms = load(batch.shares, 0) * kth_values - load(batch.lower_terms, 0)
            passed = _candidate_terms(clusters, other, kth_values, batch, row) <= query_terms
            lanes = bits(passed & (load(batch.groups, 0) != groups[other]))
            while lanes:
                lane = lowest_bit(lanes)
                lanes = lanes & (lanes - 1)
                slot = batch.slots[lane]
                kth_value = _insert(nearest, values, slot, other, value_between(clusters, slot, other))
                batch.exact[_KTH_VALUE, lane] = kth_value
                batch.kth_values[lane] = in_screen_units(clusters, kth_value)
        first += ROWS


@helper
def _candidate_terms(
    clusters: Centroids, slot: int, kth_values: Vector, batch: QueryBatch, row: int
) -> Vector:
    """The terms of the screen that depend on the candidate."""
    return multiply_add(
        kth_values, -clusters.shares[slot], clusters.lower_terms[slot] - load(batch.products, (row, 0))
    )


@helper
def _insert(nearest: Array, values: Array, slot: int, other: int, value: float) -> float:
    """Insert `other` into the sorted list of `slot`, and return the list's new k-th value."""
    for rank in range(values.shape[1]):
        listed = nearest[slot, rank]
        listed_value = values[slot, rank]
        precedes = sorts_before(other, value, listed, listed_value)
        nearest[slot, rank], other = (other, listed) if precedes else (listed, other)
        values[slot, rank] = min(value, listed_value)
        value = max(value, listed_value)
    return values[slot, values.shape[1] - 1]
