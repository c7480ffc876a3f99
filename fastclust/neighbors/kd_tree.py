"""A balanced k-d tree, whose leaves are stored so that SIMD can measure several points at once.

Node n has the children 2n and 2n + 1, and the root is 1. A box's distance is summed in feature order too,
and rounding is monotone, so it never exceeds the deciding distance of a point inside.
"""

import functools
from typing import NamedTuple

import numpy as np

from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel
from fastclust.runtime.threads import map_ranges
from fastclust.simd.access import load_octet
from fastclust.simd.target import OCTET
from fastclust.simd.vector import first_lanes, greatest, least, maximum, minimum, where, zero_octet

# A linear congruential generator picks the pivots.
_LCG_MULTIPLIER = 6364136223846793005
_LCG_INCREMENT = 1442695040888963407


class KdTree(NamedTuple):
    """Points stored by feature, in an order that makes the points of every node consecutive."""

    points: Array  # float64, (n_features, n_points + 2 * OCTET)
    order: Array  # (n_points,): the row that each point came from
    spans: Array  # (n_nodes, 3): start, stop, and the lowest row number
    boxes: Array  # (n_nodes, n_features, 2): the least and greatest value


def build_tree(X: Array, leaf_size: int) -> KdTree:
    """Split each node at the median of its widest feature, a level at a time."""
    n_rows, n_features = X.shape
    depth = ((n_rows - 1) // leaf_size).bit_length()
    points = np.zeros((n_features, n_rows + 2 * OCTET))
    points[:, :n_rows] = X.T
    tree = KdTree(
        points, np.arange(n_rows), np.empty((2 << depth, 3), np.intp), np.empty((2 << depth, n_features, 2))
    )
    tree.spans[1, :2] = 0, n_rows
    for level in range(depth + 1):
        node_cost = (n_rows >> level) * (5 + 3 * n_features)
        map_ranges(functools.partial(_split_nodes, tree, level), 1 << level, node_cost)
    return tree


@kernel
def _split_nodes(tree: KdTree, level: int, first: int, last: int) -> None:
    points = tree.points
    spans = tree.spans
    for node in range((1 << level) + first, (1 << level) + last):
        start = spans[node, 0]
        stop = spans[node, 1]
        widest = 0
        width = -1.0
        for feature in range(points.shape[0]):
            lows = highs = zero_octet() + points[feature, start]
            for at in range(start, stop, OCTET):
                values = load_octet(points, (feature, at))
                values = where(first_lanes(values, stop - at), values, points[feature, start])
                lows, highs = minimum(lows, values), maximum(highs, values)
            low, high = least(lows), greatest(highs)
            tree.boxes[node, feature, 0], tree.boxes[node, feature, 1] = low, high
            if high - low > width:
                widest, width = feature, high - low
        lowest = tree.order[start]
        for at in range(start, stop):
            lowest = min(lowest, tree.order[at])
        spans[node, 2] = lowest
        if has_children(tree, node):
            middle = (start + stop) // 2
            _select(tree, widest, start, middle, stop, node)
            spans[2 * node, 0], spans[2 * node, 1] = start, middle
            spans[2 * node + 1, 0], spans[2 * node + 1, 1] = middle, stop


@helper
def _select(tree: KdTree, feature: int, start: int, middle: int, stop: int, seed: int) -> None:
    """Quickselect without branches.

    Equal values are sent to each side in turn, so duplicates cost nothing extra.
    """
    points = tree.points
    order = tree.order
    while stop - start > 1:
        seed = (seed * _LCG_MULTIPLIER + _LCG_INCREMENT) & (2**62 - 1)
        drawn = points[feature, start + (seed >> 20) % (stop - start)]
        central, final = points[feature, (start + stop) // 2], points[feature, stop - 1]
        pivot = max(min(drawn, central), min(max(drawn, central), final))  # the median of the three
        split = start
        for at in range(start, stop):
            value = points[feature, at]
            ties_go_left = ((at + (seed >> 40)) & 1) == 0
            goes_left = (value < pivot) | ((value == pivot) & ties_go_left)
            for axis in range(points.shape[0]):
                points[axis, at], points[axis, split] = points[axis, split], points[axis, at]
            order[at], order[split] = order[split], order[at]
            split += goes_left
        if split == middle:
            return
        start, stop = (split, stop) if split < middle else (start, split)


@helper
def has_children(tree: KdTree, node: int) -> bool:
    return 2 * node < tree.spans.shape[0]


@helper
def box_distance(X: Array, i: int, tree: KdTree, node: int) -> float:
    """The squared distance from ``X[i]`` to a node's box."""
    squared = 0.0
    feature = 0
    while feature < X.shape[1]:
        low = tree.boxes[node, feature, 0]
        high = tree.boxes[node, feature, 1]
        value = X[i, feature]
        gap = max(max(low - value, value - high), 0.0)
        squared += gap * gap
        feature += 1
    return squared
