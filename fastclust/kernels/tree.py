"""Neighbours among few features: a balanced k-d tree, whose leaves are measured a vector at a time.

Node n has the children 2n and 2n + 1, and the root is 1. A box's distance is summed in feature order too,
and rounding is monotone, so it never exceeds the deciding distance of a point inside.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from fastclust.kernels.access import load_octet, prefetch_row, scratch, store
from fastclust.kernels.collect import Found, is_admitted, keep_sorted, offer
from fastclust.kernels.shortlist import Shortlist, new_shortlist, sort_nearest
from fastclust.kernels.target import OCTET
from fastclust.kernels.vector import (
    bits,
    first_lanes,
    greatest,
    least,
    lowest_bit,
    maximum,
    minimum,
    where,
    zero_octet,
)
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel
from fastclust.runtime.threads import map_ranges

_MOST_IN_A_LEAF = 48  # for `search_tree`, which gives each a bit of one word


class Tree(NamedTuple):
    """Points by feature, in an order in which every node's are consecutive."""

    points: Array  # float64, (n_features, n_points + OCTET)
    order: Array
    spans: Array  # (n_nodes, 3): start, stop, and the lowest row number
    boxes: Array  # (n_nodes, n_features, 2)


def build_tree(X: Array, leaf_size: int = _MOST_IN_A_LEAF) -> Tree:
    """Split each node at the median of its widest feature, a level at a time."""
    n_rows, n_features = X.shape
    depth = ((n_rows - 1) // leaf_size).bit_length()
    points = np.zeros((n_features, n_rows + OCTET))
    points[:, :n_rows] = X.T
    tree = Tree(
        points, np.arange(n_rows), np.empty((2 << depth, 3), np.intp), np.empty((2 << depth, n_features, 2))
    )
    tree.spans[1, :2] = 0, n_rows
    for level in range(depth + 1):
        map_ranges(
            functools.partial(_split_nodes, tree, level), 1 << level, (n_rows >> level) * (5 + 3 * n_features)
        )
    return tree


@kernel
def _split_nodes(tree: Tree, level: int, first: int, last: int) -> None:
    points, spans = tree.points, tree.spans
    for node in range((1 << level) + first, (1 << level) + last):
        start, stop, widest, width = spans[node, 0], spans[node, 1], 0, -1.0
        for feature in range(points.shape[0]):
            lows = highs = zero_octet() + points[feature, start]
            for at in range(start, stop, OCTET):
                values = load_octet(points, (feature, at))
                values = where(first_lanes(values, stop - at), values, points[feature, start])
                lows, highs = minimum(lows, values), maximum(highs, values)
            tree.boxes[node, feature, 0], tree.boxes[node, feature, 1] = low, high = (
                least(lows),
                greatest(highs),
            )
            if high - low > width:
                widest, width = feature, high - low
        lowest = tree.order[start]
        for at in range(start, stop):
            lowest = min(lowest, tree.order[at])
        spans[node, 2] = lowest
        if 2 * node < spans.shape[0]:
            middle = (start + stop) // 2
            _select(tree, widest, start, middle, stop, node)
            spans[2 * node, 0], spans[2 * node, 1], spans[2 * node + 1, 0], spans[2 * node + 1, 1] = (
                start,
                middle,
                middle,
                stop,
            )


@helper
def _select(tree: Tree, feature: int, start: int, middle: int, stop: int, seed: int) -> None:
    """Quickselect without branches.

    Equal values are sent to each side in turn, so duplicates cost nothing extra.
    """
    points, order = tree.points, tree.order
    while stop - start > 1:
        seed = (seed * 6364136223846793005 + 1442695040888963407) & 2**62 - 1
        a, b, c = (
            points[feature, start + (seed >> 20) % (stop - start)],
            points[feature, (start + stop) // 2],
            points[feature, stop - 1],
        )
        pivot, split = max(min(a, b), min(max(a, b), c)), start
        for at in range(start, stop):
            goes_left = (points[feature, at] < pivot) | (
                (points[feature, at] == pivot) & (at + (seed >> 40) & 1 == 0)
            )
            for axis in range(points.shape[0]):
                points[axis, at], points[axis, split] = points[axis, split], points[axis, at]
            order[at], order[split] = order[split], order[at]
            split += goes_left
        if split == middle:
            return
        start, stop = (split, stop) if split < middle else (start, split)


@kernel
def search_tree(X: Array, queries: Array, tree: Tree, found: Found) -> None:
    """Find the neighbours of each of ``X[queries]``, which had best be near the one before.

    The k nearest are sought in a ball a little larger than the last query's, and again if it holds too few.
    """
    k, power = found.indices.shape[1], 2 / X.shape[1]
    room = 2 * k + 8 if k else 256
    shortlist, squared = new_shortlist(room + _MOST_IN_A_LEAF), scratch(np.float64, _MOST_IN_A_LEAF)
    stack = scratch(np.intp, 64), scratch(np.float64, 64)
    margin, limit = (1 + 2.5 / math.sqrt(max(k, 1))) ** power, found.limit
    for position in range(queries.shape[0]):
        i, soon = queries[position], queries[min(position + 2, queries.shape[0] - 1)]
        prefetch_row(X, soon)
        prefetch_row(found.indices, soon)
        prefetch_row(found.distances, soon)
        for attempt in range(3):
            count = _gather(X, i, tree, limit, found, shortlist, room, stack, squared)
            if count >= k:
                break
            limit = math.inf if attempt or not count else limit * margin * (k / count) ** power
        if k:
            keep_sorted(found, i, shortlist)
            limit = shortlist.distances[k - 1] * margin


@helper
def _gather(
    X: Array,
    i: int,
    tree: Tree,
    limit: float,
    found: Found,
    shortlist: Shortlist,
    room: int,
    stack: tuple[Array, Array],
    squared: Array,
) -> int:
    """Offer the pairs within `limit`, or sort its k nearest. Returns their number, if that is less."""
    (nodes, bounds), spans, k = stack, tree.spans, found.indices.shape[1]
    nodes[0], bounds[0], size, count, last = 1, 0.0, 1, 0, tree.order.shape[0]
    while size:
        size -= 1
        node = nodes[size]
        if bounds[size] < limit or (bounds[size] == limit and spans[node, 2] <= last):
            if 2 * node < spans.shape[0]:
                left, right = box_distance(X, i, tree, 2 * node), box_distance(X, i, tree, 2 * node + 1)
                is_lower = spans[2 * node + 1, 2] < spans[2 * node, 2]
                right_first = (right < left) | ((right == left) & is_lower)
                nodes[size], bounds[size] = 2 * node + 1 - right_first, max(left, right)
                size += 1 + (max(left, right) <= limit)
                nodes[size - 1], bounds[size - 1] = 2 * node + right_first, min(left, right)
                continue
            lanes = _measure_leaf(X, i, tree, node, limit, squared)
            while lanes:
                j = tree.order[spans[node, 0] + lowest_bit(lanes)]
                shortlist.indices[count], shortlist.distances[count] = j, squared[lowest_bit(lanes)]
                lanes, count = lanes & lanes - 1, count + is_admitted(found, i, j)
        if count >= (room if size else k):
            if k:
                sort_nearest(shortlist, None, i, count, k)
                limit, last = shortlist.distances[k - 1], shortlist.indices[k - 1]
            else:
                for entry in range(count):
                    offer(found, None, i, shortlist.indices[entry], shortlist.distances[entry])
            count = k
    return count


@helper
def _measure_leaf(X: Array, i: int, tree: Tree, node: int, limit: float, squared: Array) -> int:
    """Fill `squared`, and return a bit for each point that is within `limit`."""
    start, size, lanes = tree.spans[node, 0], tree.spans[node, 1] - tree.spans[node, 0], 0
    for at in range(0, size, OCTET):
        sums, feature = zero_octet(), 0
        while feature < X.shape[1]:
            differences = load_octet(tree.points, (feature, start + at)) - X[i, feature]
            sums, feature = sums + differences * differences, feature + 1
        store(squared, at, sums)
        lanes |= bits(sums <= limit) << at
    return lanes & (1 << size) - 1


@helper
def box_distance(X: Array, i: int, tree: Tree, node: int) -> float:
    """The squared distance from ``X[i]`` to a node's box."""
    squared, feature = 0.0, 0
    while feature < X.shape[1]:
        gap = max(
            max(tree.boxes[node, feature, 0] - X[i, feature], X[i, feature] - tree.boxes[node, feature, 1]),
            0.0,
        )
        squared, feature = squared + gap * gap, feature + 1
    return squared
