"""Neighbours among few features: gather the points of a k-d tree that lie in a ball, and sort them once.

Each query learns from the one before it. For the k nearest, its ball is a little larger than that one needed,
and grows if it holds too few. Its walk starts in the leaf that was nearest to that one.
"""

import math
from typing import NamedTuple

import numpy as np

from fastclust.kernels.deciding_distance import EPSILON, squared_distance
from fastclust.neighbors.candidate_sort import Shortlist, new_shortlist, sort_nearest, sorts_before
from fastclust.neighbors.collectors import Found, is_admitted, keep_sorted, offer
from fastclust.neighbors.kd_tree import KdTree, box_distance, has_children
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel
from fastclust.simd.access import load_octet, prefetch_row, scratch, store
from fastclust.simd.target import OCTET
from fastclust.simd.vector import bits, lowest_bit, zero_octet

_RUN = 64  # points that are measured together, and have a bit each in one word
_SPREAD = 2.8  # a ball should hold k and this many standard deviations more


class _Walk(NamedTuple):
    nodes: Array  # a stack
    bounds: Array  # the distance of each one's box
    squared: Array  # of a run
    shortlist: Shortlist
    room: int  # once the shortlist has this many, it is cut back


@kernel
def search_tree(X: Array, queries: Array, tree: KdTree, found: Found, enough: int) -> int:
    """Find the neighbours of each of ``X[queries]``, which is quickest if each is near the one before.

    It pauses once it has found `enough` pairs, and returns the number of queries that it has answered.
    Pairs are sought only in the tree of `X` itself.
    """
    k, power = found.indices.shape[1], 2 / X.shape[1]
    room, largest_leaf = 2 * k + 8 if k else 256, 2 * tree.order.shape[0] // tree.spans.shape[0] + 1
    shortlist, squared = new_shortlist(room + largest_leaf), scratch(np.float64, _RUN)
    walk = _Walk(scratch(np.intp, 64), scratch(np.float64, 64), squared, shortlist, room)
    margin, limit, home = (1 + _SPREAD / math.sqrt(max(k, 1))) ** power, found.limit, 1
    limit *= 1 + (X.shape[1] + 2) * 2 * EPSILON  # the most that the order of summation can change
    for position in range(queries.shape[0]):
        i, soon = queries[position], queries[min(position + 2, queries.shape[0] - 1)]
        prefetch_row(X, soon)
        prefetch_row(found.indices, soon)
        prefetch_row(found.distances, soon)
        for attempt in range(3):
            count, home = _gather(X, i, tree, home, limit, found, walk)
            if count >= k:
                break
            limit = math.inf if attempt or not count else limit * margin * (k / count) ** power
        if k:
            keep_sorted(found, i, shortlist)
            limit = shortlist.distances[k - 1] * margin
        elif found.n_pairs[0] >= enough:
            return position + 1
    return queries.shape[0]


@helper
def _gather(
    X: Array, i: int, tree: KdTree, home: int, limit: float, found: Found, walk: _Walk
) -> tuple[int, int]:
    """Offer the pairs within `limit`, or sort its k nearest.

    Returns their number if that is less than k, and the nearest leaf.
    """
    (nodes, bounds, _, shortlist, room), spans, k = walk, tree.spans, found.indices.shape[1]
    size, count, last, least = _stack_around(X, i, tree, home, limit, walk), 0, tree.order.shape[0], math.inf
    while size:
        size -= 1
        node, bound = nodes[size], bounds[size]
        if bound < limit or (bound == limit and spans[node, 2] <= last):
            if has_children(tree, node):
                left, right = box_distance(X, i, tree, 2 * node), box_distance(X, i, tree, 2 * node + 1)
                right_first = sorts_before(spans[2 * node + 1, 2], right, spans[2 * node, 2], left)
                nodes[size], bounds[size] = 2 * node + 1 - right_first, max(left, right)
                size += max(left, right) <= limit
                nodes[size], bounds[size] = 2 * node + right_first, min(left, right)
                size += 1
                continue
            home, least = node if bound < least else home, min(bound, least)
            count = _list_leaf(X, i, tree, node, limit, found, walk, count)
        if count >= (room if size else k):
            if k:
                sort_nearest(shortlist, 0, count, k)
                limit, last = shortlist.distances[k - 1], shortlist.indices[k - 1]
            else:
                for entry in range(count):
                    j, squared = shortlist.indices[entry], shortlist.distances[entry]
                    if squared > found.limit:  # the other order of summation may have been reported
                        squared = squared_distance(X, i, X, j)
                    offer(found, None, i, j, squared)
            count = k
    return count, home


@helper
def _stack_around(X: Array, i: int, tree: KdTree, home: int, limit: float, walk: _Walk) -> int:
    """Stack the siblings of a node's ancestors, its own, and itself, which together hold every point."""
    size, depth = 0, 0
    while home >> depth > 1:
        depth += 1
    for height in range(depth - 1, -2, -1):
        node = home >> height ^ 1 if height >= 0 else home
        walk.nodes[size], walk.bounds[size] = node, box_distance(X, i, tree, node)
        size += walk.bounds[size] <= limit
    return size


@helper
def _list_leaf(
    X: Array, i: int, tree: KdTree, node: int, limit: float, found: Found, walk: _Walk, count: int
) -> int:
    """Add a leaf's points within `limit` to the `count` in the shortlist, and return their new number."""
    shortlist, start, stop = walk.shortlist, tree.spans[node, 0], tree.spans[node, 1]
    while start < stop:
        size, lanes = min(stop - start, _RUN), 0
        for at in range(0, size, 2 * OCTET):
            front, back, feature = zero_octet(), zero_octet(), 0
            while feature < X.shape[1]:
                left = load_octet(tree.points, (feature, start + at)) - X[i, feature]
                right = load_octet(tree.points, (feature, start + at + OCTET)) - X[i, feature]
                front, back, feature = front + left * left, back + right * right, feature + 1
            store(walk.squared, at, front)
            store(walk.squared, at + OCTET, back)
            lanes |= (bits(front <= limit) | bits(back <= limit) << OCTET) << at
        lanes &= (2 << size - 1) - 1
        while lanes:
            j = tree.order[start + lowest_bit(lanes)]
            shortlist.indices[count], shortlist.distances[count] = j, walk.squared[lowest_bit(lanes)]
            lanes, count = lanes & lanes - 1, count + is_admitted(found, i, j)
        start += _RUN
    return count
