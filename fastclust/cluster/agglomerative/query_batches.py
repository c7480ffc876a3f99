"""The nearest centroid of another group, for a *packet* of nearby queries at a time, one to a lane.

A packet walks a k-d tree together, and enters a box if any lane might gain there. In a leaf the float32 tile
screens every centroid, and the few that pass are measured. With many features the tree is a single leaf.
"""

from typing import NamedTuple

import numpy as np

from fastclust.cluster.agglomerative.centroids import Centroids, between, screened
from fastclust.neighbors.candidate_sort import sorts_before
from fastclust.neighbors.kd_tree import KdTree, box_distance, build_tree, has_children
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import allocator, helper, kernel
from fastclust.runtime.threads import map_ranges
from fastclust.simd.access import load, load_octet, scratch
from fastclust.simd.target import LANES, OCTET, ROWS
from fastclust.simd.tile import dot_tile
from fastclust.simd.vector import Vector, bits, lowest_bit, maximum, minimum, multiply_add

MOST_FEATURES_FOR_BOXES = 24
_SPREAD, _SHARE, _CEILING = range(3)


class Index(NamedTuple):
    """Clusters in a tree, and what bounds those of each node."""

    tree: KdTree
    slots: Array  # in the tree's order, and then `ROWS` repeats
    spreads: Array  # the least
    shares: Array  # the largest
    owners: Array  # the group of all, or -1


class _Packet(NamedTuple):
    points: Array  # float64, (n_features, LANES), for the boxes
    exact: Array  # float64, (3, LANES)
    panel: Array  # float32, for the screen, as are the next three
    floors: Array
    shares: Array
    ceilings: Array
    groups: Array
    slots: Array
    products: Array


def tree_of(points: Array) -> KdTree:
    """Boxes are widened to cover the rounding of an anchor plus an offset.

    A single leaf is shuffled: in sorted data, each point would be the nearest so far, and so be measured.
    """
    n_points, n_features = points.shape
    if n_features > MOST_FEATURES_FOR_BOXES:
        order, spans = np.random.default_rng(0).permutation(n_points), np.array([[0, n_points, 0]] * 2)
        return KdTree(np.empty((0, 0)), order, spans, np.empty((2, 0, 2)))
    tree = build_tree(points, leaf_size=16 * n_features + 16)
    tree.boxes[1:] += np.abs(tree.boxes[1:]) * [-(2.0**-50), 2.0**-50]
    return tree


def new_index(tree: KdTree, slots: Array) -> Index:
    """An index of slots that are in the tree's order."""
    n_nodes, listed = len(tree.spans), np.concatenate([slots, [slots[0]] * ROWS])
    return Index(tree, listed, np.empty(n_nodes), np.empty(n_nodes), np.empty(n_nodes, np.int32))


def renewed(index: Index, clusters: Centroids, slots: Array) -> Index:
    """An index of those of its slots that remain, which must be in the same order."""
    if not index.tree.boxes.size:
        return new_index(index.tree._replace(spans=np.array([[0, len(slots), 0]] * 2)), slots)
    tree = tree_of(clusters.anchors.take(slots, axis=0) + clusters.offsets.take(slots, axis=0))
    return new_index(tree, slots[tree.order])


def search(
    clusters: Centroids, index: Index, groups: Array, queries: Array, nearest: Array, values: Array
) -> None:
    """List the nearest clusters of other groups, by value and then slot, for slots in the index's order.

    `nearest` and `values` have a row for each slot, whose last value is its ceiling at first. Entries for
    which nothing is found below that are -1 and the ceiling.
    """
    _summarize(clusters, index, groups)
    n_features = clusters.anchors.shape[1]
    n_screened = min(len(index.slots), 100 * 2 ** min(n_features, 30))
    map_ranges(
        lambda start, stop: _search(clusters, index, groups, queries[start:stop], nearest, values),
        len(queries),
        200 + n_screened * (4 + n_features) / 50,
        multiple=LANES,
    )


@kernel
def _summarize(clusters: Centroids, index: Index, groups: Array) -> None:
    spans, owners = index.tree.spans, index.owners
    for node in range(spans.shape[0] - 1, 0, -1):
        left, right = 2 * node, 2 * node + 1
        if has_children(index.tree, node):
            spread = min(index.spreads[left], index.spreads[right])
            share = max(index.shares[left], index.shares[right])
            owner = owners[left] if owners[left] == owners[right] else -1
        else:
            spread, share, owner = np.inf, 0.0, groups[index.slots[spans[node, 0]]]
            for at in range(spans[node, 0], spans[node, 1]):
                slot = index.slots[at]
                spread, share = min(spread, clusters.spreads[slot]), max(share, clusters.shares[slot])
                owner = owner if groups[slot] == owner else -1
        index.spreads[node], index.shares[node], owners[node] = spread, share, owner


@kernel
def _search(
    clusters: Centroids, index: Index, groups: Array, queries: Array, nearest: Array, values: Array
) -> None:
    tree = index.tree
    packet = _new_packet(clusters.anchors.shape[1], tree.boxes.shape[1])
    middle, nodes = scratch(np.float64, 1, tree.boxes.shape[1]), scratch(np.intp, 64)
    for start in range(0, queries.shape[0], LANES):
        for lane in range(LANES):
            slot = queries[min(start + lane, queries.shape[0] - 1)]
            ceiling = values[slot, values.shape[1] - 1] if start + lane < queries.shape[0] else np.nan
            _board(clusters, groups, slot, ceiling, packet, lane)
            for rank in range(values.shape[1] if ceiling == ceiling else 0):
                nearest[slot, rank], values[slot, rank] = -1, ceiling
        for feature in range(middle.shape[1]):
            middle[0, feature] = packet.points[feature, LANES // 2]
        nodes[0], size = 1, 1
        while size:
            size -= 1
            node = nodes[size]
            if not _might_gain(packet, index, node):
                continue
            if has_children(tree, node):
                flip = box_distance(middle, 0, tree, 2 * node + 1) < box_distance(middle, 0, tree, 2 * node)
                nodes[size], nodes[size + 1] = 2 * node + 1 - flip, 2 * node + flip
                size += 2
            else:
                _visit(clusters, groups, index, node, packet, nearest, values)


@allocator
def _new_packet(n_features: int, n_boxed: int) -> _Packet:
    return _Packet(
        points=scratch(np.float64, n_boxed, LANES),
        exact=scratch(np.float64, 3, LANES),
        panel=scratch(np.float32, 1, n_features, LANES),
        floors=scratch(np.float32, LANES),
        shares=scratch(np.float32, LANES),
        ceilings=scratch(np.float32, LANES),
        groups=scratch(np.int32, LANES),
        slots=scratch(np.intp, LANES),
        products=scratch(np.float32, ROWS, LANES),
    )


@helper
def _board(clusters: Centroids, groups: Array, slot: int, ceiling: float, packet: _Packet, lane: int) -> None:
    for feature in range(packet.points.shape[0]):
        packet.points[feature, lane] = clusters.anchors[slot, feature] + clusters.offsets[slot, feature]
    for feature in range(packet.panel.shape[1]):
        packet.panel[0, feature, lane] = clusters.shifted[slot, feature]
    packet.exact[_SPREAD, lane], packet.floors[lane] = clusters.spreads[slot], clusters.floors[slot]
    packet.exact[_SHARE, lane] = packet.shares[lane] = clusters.shares[slot]
    packet.exact[_CEILING, lane], packet.ceilings[lane] = ceiling, screened(clusters, ceiling)
    packet.groups[lane], packet.slots[lane] = groups[slot], slot


@helper
def _might_gain(packet: _Packet, index: Index, node: int) -> bool:
    boxes, outsiders = index.tree.boxes, bits(load(packet.groups, 0) != index.owners[node])
    for lane in range(0, LANES if outsiders else 0, OCTET):
        bounds, feature = load_octet(packet.exact, (_SPREAD, lane)) + index.spreads[node], 0
        while feature < boxes.shape[1]:
            points = load_octet(packet.points, (feature, lane))
            gaps = maximum(maximum(boxes[node, feature, 0] - points, points - boxes[node, feature, 1]), 0)
            bounds, feature = multiply_add(gaps, gaps, bounds), feature + 1
        shares = load_octet(packet.exact, (_SHARE, lane)) + index.shares[node]
        if (
            bits(bounds * (1 - 1e-12) <= shares * load_octet(packet.exact, (_CEILING, lane))) << lane
            & outsiders
        ):
            return True
    return False


@helper
def _visit(
    clusters: Centroids,
    groups: Array,
    index: Index,
    leaf: int,
    packet: _Packet,
    nearest: Array,
    values: Array,
) -> None:
    slots, first, stop = index.slots, index.tree.spans[leaf, 0], index.tree.spans[leaf, 1]
    while first < stop:
        dot_tile(packet.panel, 0, clusters.shifted, (slots, first), packet.panel.shape[1], packet.products, 0)
        ceilings = load(packet.ceilings, 0)
        reaches = load(packet.shares, 0) * ceilings - load(packet.floors, 0)
        lowest = _bounds(clusters, slots[first], ceilings, packet, 0)
        for row in range(1, ROWS):
            lowest = minimum(lowest, _bounds(clusters, slots[first + row], ceilings, packet, row))
        for row in range(min(ROWS, stop - first) if bits(lowest <= reaches) else 0):
            other, ceilings = slots[first + row], load(packet.ceilings, 0)
            reaches = load(packet.shares, 0) * ceilings - load(packet.floors, 0)
            passed = _bounds(clusters, other, ceilings, packet, row) <= reaches
            lanes = bits(passed & (load(packet.groups, 0) != groups[other]))
            while lanes:
                lane, lanes = lowest_bit(lanes), lanes & lanes - 1
                slot = packet.slots[lane]
                ceiling = _insert(nearest, values, slot, other, between(clusters, slot, other))
                packet.exact[_CEILING, lane], packet.ceilings[lane] = ceiling, screened(clusters, ceiling)
        first += ROWS


@helper
def _bounds(clusters: Centroids, slot: int, ceilings: Vector, packet: _Packet, row: int) -> Vector:
    """The terms of the screen that depend on the candidate."""
    return multiply_add(
        ceilings, -clusters.shares[slot], clusters.floors[slot] - load(packet.products, (row, 0))
    )


@helper
def _insert(nearest: Array, values: Array, slot: int, other: int, value: float) -> float:
    """Put a find in its place in a list, and return the list's new ceiling."""
    for rank in range(values.shape[1]):
        listed, listed_value = nearest[slot, rank], values[slot, rank]
        precedes = sorts_before(other, value, listed, listed_value)
        nearest[slot, rank], other = (other, listed) if precedes else (listed, other)
        values[slot, rank], value = min(value, listed_value), max(value, listed_value)
    return values[slot, values.shape[1] - 1]
