"""Breadth-first search. The visited nodes are a bitset, which stays in cache.

A narrow level is expanded with an ordinary queue. In a wide level each thread sets a bit for every child,
with no branch to mispredict. The new bits then give the next level in ascending order, so that its edges are
read sequentially.
"""

import bisect
from typing import NamedTuple

import numpy as np

from fastclust.graph.adjacency import WORK_PER_CALL, Adjacency
from fastclust.runtime.checks import Array, read_only
from fastclust.runtime.compiler import helper, kernel
from fastclust.runtime.threads import map_ranges
from fastclust.simd.access import prefetch
from fastclust.simd.vector import lowest_bit

_PREFETCH_DISTANCE = 8  # nodes


class _PathsToTarget(NamedTuple):
    """The nodes that lie on a path of fewest edges to the target, and each one's cheapest such path."""

    bits: Array  # the set of those nodes
    costs: Array  # by node
    entries: Array  # by node, the first entry of its path


def count_hops(adjacency: Adjacency, source: int) -> Array:
    """The fewest edges from `source` to each node, or -1."""
    return _search(adjacency, source, -1)[0]


def path_of_fewest_hops(adjacency: Adjacency, source: int, target: int, max_edges: int) -> Array | None:
    """The entries of the cheapest among the paths of fewest edges, if those are at most `max_edges`."""
    n_nodes = adjacency.n_nodes
    is_unweighted = adjacency.lightest == adjacency.heaviest == 1
    weights = read_only(np.empty(0)) if is_unweighted else adjacency.summable_weights(allow_negative=True)
    hops, queue = _search(adjacency, source, target)
    if not 0 <= hops[target] <= max_edges:
        return None
    paths = _PathsToTarget(
        one_bit(n_nodes, target), np.empty(n_nodes), np.empty(n_nodes, adjacency.indptr.dtype)
    )
    paths.costs[target] = 0
    stop = bisect.bisect_left(queue, hops[target], key=hops.__getitem__)  # where the target's level starts
    while stop:
        stop = _extend_backwards(adjacency.indptr, adjacency.targets, weights, hops, queue, stop, paths)
    entries = np.empty(hops[target], np.int64)
    _follow(adjacency.targets, paths.entries, source, entries)
    return entries


def one_bit(n_nodes: int, node: int) -> Array:
    """A bitset of 64-bit words that holds only this node."""
    bits = np.zeros(n_nodes // 64 + 1, "<i8")
    bits[node >> 6] = np.int64(1) << (node & 63)
    return bits


def _search(adjacency: Adjacency, source: int, goal: int) -> tuple[Array, Array]:
    """Each node's hops, and the nodes in order of hops. Stop at the level of `goal`, unless that is -1."""
    indptr, targets, n_nodes = adjacency.indptr, adjacency.targets, adjacency.n_nodes
    hops = np.full(n_nodes, -1, np.int32)
    hops[source] = 0
    queue = np.empty(n_nodes, np.int32)
    queue[0] = source
    head, tail = 0, 1
    seen = one_bit(n_nodes, source)
    wide_size = max(256, len(seen) // 4)  # a wide level must pay for a pass over the whole bitset
    while head < tail < n_nodes and (goal < 0 or hops[goal] < 0):
        if tail - head < wide_size:
            head, tail = _expand_narrow_levels(
                indptr, targets, hops, seen, queue, head, tail, wide_size, goal
            )
        else:
            children = _children(adjacency, queue[head:tail], len(seen))
            head, tail = tail, _enqueue(children, hops, seen, queue, tail)
    return hops, queue[:tail]


@helper
def has_bit(bits: Array, node: int) -> int:
    return (bits[node >> 6] >> (node & 63)) & 1


@helper
def set_bit(bits: Array, node: int) -> None:
    bits[node >> 6] |= 1 << (node & 63)


def _children(adjacency: Adjacency, level: Array, n_words: int) -> Array:
    """The bitset of all children of a level's nodes, visited or not."""
    indptr, targets = adjacency.indptr, adjacency.targets
    node_cost = 8 + 1.5 * len(targets) / adjacency.n_nodes

    def mark(start: int, stop: int) -> Array:
        bits = np.zeros(n_words, np.int64)
        _mark_children(indptr, targets, level[start:stop], bits)
        return bits

    multiple = n_words // 4 + 1  # each task needs enough nodes to pay for its own bitset
    children, *others = map_ranges(mark, len(level), node_cost, multiple=multiple)
    for other in others:
        children |= other
    return children


@kernel
def _expand_narrow_levels(
    indptr: Array,
    targets: Array,
    hops: Array,
    seen: Array,
    queue: Array,
    head: int,
    tail: int,
    wide_size: int,
    goal: int,
) -> tuple[int, int]:
    """Expand whole levels while they are narrow, and return the queue's new head and tail."""
    work = 0
    while 0 < tail - head < wide_size and work < WORK_PER_CALL and (goal < 0 or hops[goal] < 0):
        level = hops[queue[head]] + 1
        for i in range(head, tail):
            prefetch(targets, indptr[queue[min(i + _PREFETCH_DISTANCE, tail - 1)]])
            node = queue[i]
            head = i + 1
            work += indptr[node + 1] - indptr[node]
            for entry in range(indptr[node], indptr[node + 1]):
                child = targets[entry]
                if not has_bit(seen, child):
                    set_bit(seen, child)
                    prefetch(indptr, child)
                    hops[child] = level
                    queue[tail] = child
                    tail += 1
    return head, tail


@kernel
def _mark_children(indptr: Array, targets: Array, nodes: Array, children: Array) -> None:
    for i in range(len(nodes)):
        prefetch(indptr, nodes[min(i + 4 * _PREFETCH_DISTANCE, len(nodes) - 1)])
        prefetch(targets, indptr[nodes[min(i + 2 * _PREFETCH_DISTANCE, len(nodes) - 1)]])
        for entry in range(indptr[nodes[i]], indptr[nodes[i] + 1]):
            set_bit(children, targets[entry])


@kernel
def _enqueue(children: Array, hops: Array, seen: Array, queue: Array, tail: int) -> int:
    """Append the unvisited children to the queue as the next level, and return its new tail."""
    level = hops[queue[tail - 1]] + 1
    for word in range(len(seen)):
        new = children[word] & ~seen[word]
        seen[word] |= new
        while new:
            node = 64 * word + lowest_bit(new)
            hops[node] = level
            queue[tail] = node
            tail += 1
            new &= new - 1  # clear the lowest bit
    return tail


@kernel
def _extend_backwards(
    indptr: Array, targets: Array, weights: Array, hops: Array, queue: Array, stop: int, paths: _PathsToTarget
) -> int:
    """Fill `paths` for the nodes of ``queue[:stop]``, last first, and return how many are left to do.

    Without `weights` any path will do, so one node of each level is enough.
    """
    work = 0
    while stop and work < WORK_PER_CALL:
        stop -= 1
        prefetch(indptr, queue[max(stop - 4 * _PREFETCH_DISTANCE, 0)])
        prefetch(targets, indptr[queue[max(stop - 2 * _PREFETCH_DISTANCE, 0)]])
        node = queue[stop]
        least_cost = np.inf
        work += indptr[node + 1] - indptr[node]
        for entry in range(indptr[node], indptr[node + 1]):
            child = targets[entry]
            if has_bit(paths.bits, child) and hops[child] > hops[node]:
                cost = weights[entry] + paths.costs[child] if len(weights) else 0.0
                paths.entries[node] = entry if cost < least_cost else paths.entries[node]
                least_cost = min(least_cost, cost)
        if least_cost < np.inf:
            paths.costs[node] = least_cost
            set_bit(paths.bits, node)
            stop = stop if len(weights) else _start_of_level(hops, queue, stop)
    return stop


@helper
def _start_of_level(hops: Array, queue: Array, within: int) -> int:
    """Bisect for the position in the queue of the first node in the same level as ``queue[within]``."""
    level, before = hops[queue[within]], -1
    while within - before > 1:
        middle = (before + within) >> 1
        before, within = (middle, within) if hops[queue[middle]] < level else (before, middle)
    return within


@kernel
def _follow(targets: Array, first_entries: Array, node: int, entries: Array) -> None:
    """Fill `entries` with the path that starts at `node`."""
    for step in range(len(entries)):
        entries[step] = first_entries[node]
        node = targets[first_entries[node]]
