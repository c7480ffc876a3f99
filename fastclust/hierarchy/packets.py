"""The nearest centroid of another group, for a *packet* of nearby queries at a time, one to a lane.

A packet walks a k-d tree together, and enters a box if any lane might gain there. In a leaf the float32 tile
screens every centroid, and the few that pass are measured. With many features the tree is a single leaf.
"""

from typing import NamedTuple

import numpy as np

from fastclust.hierarchy.centroids import Centroids, between, screened
from fastclust.kernels.access import load, load_octet, scratch
from fastclust.kernels.target import LANES, OCTET, ROWS
from fastclust.kernels.tile import dot_tile
from fastclust.kernels.tree import Tree, box_distance, build_tree
from fastclust.kernels.vector import Vector, bits, lowest_bit, maximum, multiply_add
from fastclust.runtime.checks import Array, read_only
from fastclust.runtime.compiler import allocator, helper, kernel
from fastclust.runtime.threads import map_ranges

MOST_FEATURES_FOR_BOXES = 24
_SPREAD, _SHARE, _CEILING = range(3)


class Index(NamedTuple):
    """Clusters in a tree, and what bounds those of each node."""

    tree: Tree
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
    nearest: Array
    products: Array


def build_index(clusters: Centroids, slots: Array) -> Index:
    """Index the clusters that are in these slots."""
    n_features = clusters.anchors.shape[1]
    if n_features <= MOST_FEATURES_FOR_BOXES:
        points = clusters.anchors.take(slots, axis=0) + clusters.offsets.take(slots, axis=0)
        tree = build_tree(points, leaf_size=12 * n_features + 12)
        tree.boxes[1:] += np.abs(tree.boxes[1:]) * [-(2.0**-50), 2.0**-50]  # covers the rounding of that sum
    else:
        spans = np.array([[0, len(slots), 0]] * 2)
        tree = Tree(np.empty((0, 0)), np.arange(len(slots)), spans, np.empty((2, 0, 2)))
    n_nodes, listed = len(tree.spans), slots[np.concatenate([tree.order, [0] * ROWS])]
    return Index(tree, listed, np.empty(n_nodes), np.empty(n_nodes), np.empty(n_nodes, np.int32))


def search(
    clusters: Centroids, index: Index, groups: Array, is_wanted: Array, nearest: Array, values: Array
) -> None:
    """For each wanted slot, find the nearest cluster of another group, and the lowest slot among ties.

    `values` holds ceilings at first. If nothing is below one, it stays, and the nearest is -1.
    """
    _summarize(clusters, index, groups)
    slots, n_features = index.slots[:-ROWS], clusters.anchors.shape[1]
    queries, groups = slots[is_wanted[slots]], read_only(groups)
    n_screened = min(len(slots), 100 * 2 ** min(n_features, 30))
    map_ranges(
        lambda start, stop: _search(clusters, index, groups, queries[start:stop], nearest, values),
        len(queries),
        100 + n_screened * (4 + n_features) / 50,
        multiple=LANES,
    )


@kernel
def _summarize(clusters: Centroids, index: Index, groups: Array) -> None:
    spans, owners = index.tree.spans, index.owners
    for node in range(spans.shape[0] - 1, 0, -1):
        left, right = 2 * node, 2 * node + 1
        if left < spans.shape[0]:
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
            _board(clusters, groups, queries[min(start + lane, queries.shape[0] - 1)], values, packet, lane)
        for feature in range(middle.shape[1]):
            middle[0, feature] = packet.points[feature, LANES // 2]
        nodes[0], size = 1, 1
        while size:
            size -= 1
            node = nodes[size]
            if not _might_gain(packet, index, node):
                continue
            if 2 * node < tree.spans.shape[0]:
                flip = box_distance(middle, 0, tree, 2 * node + 1) < box_distance(middle, 0, tree, 2 * node)
                nodes[size], nodes[size + 1] = 2 * node + 1 - flip, 2 * node + flip
                size += 2
            else:
                _visit(clusters, groups, index.slots, tree.spans[node, 0], tree.spans[node, 1], packet)
        for lane in range(LANES):
            nearest[packet.slots[lane]] = packet.nearest[lane]
            values[packet.slots[lane]] = packet.exact[_CEILING, lane]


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
        nearest=scratch(np.intp, LANES),
        products=scratch(np.float32, ROWS, LANES),
    )


@helper
def _board(clusters: Centroids, groups: Array, slot: int, values: Array, packet: _Packet, lane: int) -> None:
    for feature in range(packet.points.shape[0]):
        packet.points[feature, lane] = clusters.anchors[slot, feature] + clusters.offsets[slot, feature]
    for feature in range(packet.panel.shape[1]):
        packet.panel[0, feature, lane] = clusters.shifted[slot, feature]
    packet.exact[_SPREAD, lane], packet.floors[lane] = clusters.spreads[slot], clusters.floors[slot]
    packet.exact[_SHARE, lane] = packet.shares[lane] = clusters.shares[slot]
    packet.exact[_CEILING, lane], packet.ceilings[lane] = values[slot], screened(clusters, values[slot])
    packet.groups[lane], packet.slots[lane], packet.nearest[lane] = groups[slot], slot, -1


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
def _visit(clusters: Centroids, groups: Array, slots: Array, start: int, stop: int, packet: _Packet) -> None:
    for first in range(start, stop, ROWS):
        dot_tile(packet.panel, 0, clusters.shifted, (slots, first), packet.panel.shape[1], packet.products, 0)
        passed = _passes(clusters, groups, slots[first], packet, 0)
        for row in range(1, ROWS):
            passed |= _passes(clusters, groups, slots[first + row], packet, row)
        for row in range(min(ROWS, stop - first) if bits(passed) else 0):
            slot = slots[first + row]
            lanes = bits(_passes(clusters, groups, slot, packet, row))
            while lanes:
                lane, lanes = lowest_bit(lanes), lanes & lanes - 1
                value, ceiling = between(clusters, packet.slots[lane], slot), packet.exact[_CEILING, lane]
                if value < ceiling or (value == ceiling and slot < packet.nearest[lane]):
                    packet.exact[_CEILING, lane], packet.ceilings[lane] = value, screened(clusters, value)
                    packet.nearest[lane] = slot


@helper
def _passes(clusters: Centroids, groups: Array, slot: int, packet: _Packet, row: int) -> Vector:
    bounds = load(packet.floors, 0) + clusters.floors[slot] - load(packet.products, (row, 0))
    reaches = (load(packet.shares, 0) + clusters.shares[slot]) * load(packet.ceilings, 0)
    return (bounds <= reaches) & (load(packet.groups, 0) != groups[slot])
