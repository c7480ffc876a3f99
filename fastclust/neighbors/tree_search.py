"""Neighbours among few features: gather the points of a k-d tree that lie in a ball, and sort them once.

Consecutive queries are near each other, so each starts from the result of the one before. For the k nearest,
its ball is a little larger than that query needed, and grows if it holds too few points. Its walk starts in
the leaf that was nearest to that query.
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
    """One thread's scratch arrays for walking the tree."""

    nodes: Array  # a stack of the nodes to visit
    bounds: Array  # the squared distance to each one's box
    squared: Array  # the squared distances to one run of points
    shortlist: Shortlist
    room: int  # once the shortlist has this many, it is cut back to k, or emptied into the list of pairs


@kernel
def search_tree(X: Array, Y: Array, queries: Array, tree: KdTree, found: Found, enough: int) -> int:
    """Find the neighbours of each of ``X[queries]``, which is quickest if each is near the one before.

    It pauses once it has found `enough` pairs, and returns the number of queries that it has answered.
    The tree is that of `Y`.
    """
    k = found.indices.shape[1]
    power = 2 / X.shape[1]
    room = 2 * k + 8 if k else 256
    largest_leaf = 2 * tree.order.shape[0] // tree.spans.shape[0] + 1
    shortlist = new_shortlist(room + largest_leaf)
    squared = scratch(np.float64, _RUN)
    walk = _Walk(scratch(np.intp, 64), scratch(np.float64, 64), squared, shortlist, room)
    margin = (1 + _SPREAD / math.sqrt(max(k, 1))) ** power
    limit = found.limit
    home_leaf = 1
    limit *= 1 + (X.shape[1] + 2) * 2 * EPSILON  # the most that the order of summation can change
    for position in range(queries.shape[0]):
        i = queries[position]
        upcoming = queries[min(position + 2, queries.shape[0] - 1)]
        prefetch_row(X, upcoming)
        prefetch_row(found.indices, upcoming)
        prefetch_row(found.distances, upcoming)
        for attempt in range(3):
            count, home_leaf = _gather(X, Y, i, tree, home_leaf, limit, found, walk)
            if count >= k:
                break
            # Grow the ball to the volume that should hold k points. If that fails too, drop the limit.
            limit = math.inf if attempt or not count else limit * margin * (k / count) ** power
        if k:
            keep_sorted(found, i, shortlist)
            limit = shortlist.distances[k - 1] * margin
        elif found.n_pairs[0] >= enough:
            return position + 1
    return queries.shape[0]


@helper
def _gather(
    X: Array, Y: Array, i: int, tree: KdTree, home_leaf: int, limit: float, found: Found, walk: _Walk
) -> tuple[int, int]:
    """Offer row `i`'s pairs within `limit`, or sort its k nearest within `limit` into the shortlist.

    Returns the number of neighbours found, up to k, and the nearest leaf.
    """
    nodes, bounds, _, shortlist, room = walk
    spans = tree.spans
    k = found.indices.shape[1]
    size = _stack_around(X, i, tree, home_leaf, limit, walk)
    count = 0
    kth_index = tree.order.shape[0]
    least = math.inf
    while size:
        size -= 1
        node, bound = nodes[size], bounds[size]
        # Ties go to the lowest index, so a box right at the limit matters only if it holds a low index.
        if bound < limit or (bound == limit and spans[node, 2] <= kth_index):
            if has_children(tree, node):
                left, right = box_distance(X, i, tree, 2 * node), box_distance(X, i, tree, 2 * node + 1)
                right_first = sorts_before(spans[2 * node + 1, 2], right, spans[2 * node, 2], left)
                # Without a branch, push the farther child if it is within the limit, and then the nearer.
                nodes[size], bounds[size] = 2 * node + 1 - right_first, max(left, right)
                size += max(left, right) <= limit
                nodes[size], bounds[size] = 2 * node + right_first, min(left, right)
                size += 1
                continue
            home_leaf = node if bound < least else home_leaf
            least = min(bound, least)
            count = _list_leaf(X, i, tree, node, limit, found, walk, count)
        if count >= (room if size else k):
            if k:
                sort_nearest(shortlist, 0, count, k)
                limit = shortlist.distances[k - 1]
                kth_index = shortlist.indices[k - 1]
            else:
                for entry in range(count):
                    j, squared = shortlist.indices[entry], shortlist.distances[entry]
                    if squared > found.limit:  # the other order of summation may have been reported
                        squared = squared_distance(X, i, Y, j)
                    offer(found, None, i, j, squared)
            count = k
    return count, home_leaf


@helper
def _stack_around(X: Array, i: int, tree: KdTree, home_leaf: int, limit: float, walk: _Walk) -> int:
    """Push the siblings of `home_leaf` and of its ancestors, then the leaf, and return the size of the stack.

    Those nodes hold every point between them. Any that is beyond `limit` is left out.
    """
    size = 0
    depth = 0
    while (home_leaf >> depth) > 1:
        depth += 1
    for height in range(depth - 1, -2, -1):
        node = (home_leaf >> height) ^ 1 if height >= 0 else home_leaf
        walk.nodes[size], walk.bounds[size] = node, box_distance(X, i, tree, node)
        size += walk.bounds[size] <= limit
    return size


@helper
def _list_leaf(
    X: Array, i: int, tree: KdTree, node: int, limit: float, found: Found, walk: _Walk, count: int
) -> int:
    """Add a leaf's points within `limit` to the `count` in the shortlist, and return their new number."""
    shortlist = walk.shortlist
    start = tree.spans[node, 0]
    stop = tree.spans[node, 1]
    while start < stop:
        size = min(stop - start, _RUN)
        lanes = 0
        for at in range(0, size, 2 * OCTET):
            front = zero_octet()
            back = zero_octet()
            feature = 0
            while feature < X.shape[1]:
                left = load_octet(tree.points, (feature, start + at)) - X[i, feature]
                right = load_octet(tree.points, (feature, start + at + OCTET)) - X[i, feature]
                front += left * left
                back += right * right
                feature += 1
            store(walk.squared, at, front)
            store(walk.squared, at + OCTET, back)
            lanes |= (bits(front <= limit) | (bits(back <= limit) << OCTET)) << at
        lanes &= (2 << (size - 1)) - 1  # the lowest `size` bits; 1 << size would be undefined at 64
        while lanes:
            j = tree.order[start + lowest_bit(lanes)]
            shortlist.indices[count], shortlist.distances[count] = j, walk.squared[lowest_bit(lanes)]
            lanes &= lanes - 1
            count += is_admitted(found, i, j)
        start += _RUN
    return count
