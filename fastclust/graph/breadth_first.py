"""Breadth-first search, with the nodes seen as bits, which stay in cache.

A narrow level is an ordinary queue. In a wide one each thread sets a bit for every child, with no test to
mispredict. The new bits are then the next level in ascending order, so that it reads its edges as a stream.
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

_AHEAD = 8


class _Onward(NamedTuple):
    """The nodes on a path of fewest edges to the target, with the cost and first entry of the cheapest."""

    bits: Array
    costs: Array
    entries: Array


def count_hops(adjacency: Adjacency, source: int) -> Array:
    """The fewest edges from `source` to each node, or -1."""
    return _search(adjacency, source, -1)[0]


def path_of_fewest_hops(adjacency: Adjacency, source: int, target: int, max_edges: int) -> Array | None:
    """The entries of the cheapest among the paths of fewest edges, if those are at most `max_edges`."""
    n_nodes, all_tie = adjacency.n_nodes, adjacency.lightest == adjacency.heaviest == 1
    weights = read_only(np.empty(0)) if all_tie else adjacency.summable_weights(allow_negative=True)
    hops, queue = _search(adjacency, source, target)
    if not 0 <= hops[target] <= max_edges:
        return None
    onward = _Onward(one_bit(n_nodes, target), np.empty(n_nodes), np.empty(n_nodes, adjacency.indptr.dtype))
    onward.costs[target], stop = 0, bisect.bisect_left(queue, hops[target], key=hops.__getitem__)
    while stop:
        stop = _retreat(adjacency.indptr, adjacency.targets, weights, hops, queue, stop, onward)
    _follow(adjacency.targets, onward.entries, source, entries := np.empty(hops[target], np.int64))
    return entries


def one_bit(n_nodes: int, node: int) -> Array:
    """The set of one node, in 64-bit words."""
    bits = np.zeros(n_nodes // 64 + 1, "<i8")
    bits[node >> 6] = np.int64(1) << (node & 63)
    return bits


def _search(adjacency: Adjacency, source: int, goal: int) -> tuple[Array, Array]:
    """Each node's hops, and the nodes in order of them, as far as the level of `goal` unless that is -1."""
    indptr, targets, n_nodes = adjacency.indptr, adjacency.targets, adjacency.n_nodes
    hops, queue = np.full(n_nodes, -1, np.int32), np.empty(n_nodes, np.int32)
    hops[source], queue[0], seen = 0, source, one_bit(n_nodes, source)
    head, tail, wide = 0, 1, max(256, len(seen) // 4)
    while head < tail < n_nodes and (goal < 0 or hops[goal] < 0):
        if tail - head < wide:
            head, tail = _narrow_levels(indptr, targets, hops, seen, queue, head, tail, wide, goal)
        else:
            children = _children(adjacency, queue[head:tail], len(seen))
            head, tail = tail, _enqueue(children, hops, seen, queue, tail)
    return hops, queue[:tail]


@helper
def has_bit(bits: Array, node: int) -> int:
    return bits[node >> 6] >> (node & 63) & 1


@helper
def set_bit(bits: Array, node: int) -> None:
    bits[node >> 6] |= 1 << (node & 63)


def _children(adjacency: Adjacency, level: Array, n_words: int) -> Array:
    indptr, targets = adjacency.indptr, adjacency.targets
    node_cost = 8 + 1.5 * len(targets) / adjacency.n_nodes

    def mark(start: int, stop: int) -> Array:
        _mark(indptr, targets, level[start:stop], bits := np.zeros(n_words, np.int64))
        return bits

    multiple = n_words // 4 + 1  # enough nodes to pay for a set of bits
    children, *others = map_ranges(mark, len(level), node_cost, multiple=multiple)
    for other in others:
        children |= other
    return children


@kernel
def _narrow_levels(
    indptr: Array,
    targets: Array,
    hops: Array,
    seen: Array,
    queue: Array,
    head: int,
    tail: int,
    wide: int,
    goal: int,
) -> tuple[int, int]:
    work = 0
    while 0 < tail - head < wide and work < WORK_PER_CALL and (goal < 0 or hops[goal] < 0):
        level = hops[queue[head]] + 1
        for i in range(head, tail):
            prefetch(targets, indptr[queue[min(i + _AHEAD, tail - 1)]])
            node, head = queue[i], i + 1
            work += indptr[node + 1] - indptr[node]
            for entry in range(indptr[node], indptr[node + 1]):
                child = targets[entry]
                if not has_bit(seen, child):
                    set_bit(seen, child)
                    prefetch(indptr, child)
                    hops[child], queue[tail] = level, child
                    tail += 1
    return head, tail


@kernel
def _mark(indptr: Array, targets: Array, nodes: Array, children: Array) -> None:
    for i in range(len(nodes)):
        prefetch(indptr, nodes[min(i + 4 * _AHEAD, len(nodes) - 1)])
        prefetch(targets, indptr[nodes[min(i + 2 * _AHEAD, len(nodes) - 1)]])
        for entry in range(indptr[nodes[i]], indptr[nodes[i] + 1]):
            set_bit(children, targets[entry])


@kernel
def _enqueue(children: Array, hops: Array, seen: Array, queue: Array, tail: int) -> int:
    level = hops[queue[tail - 1]] + 1
    for word in range(len(seen)):
        new = children[word] & ~seen[word]
        seen[word] |= new
        while new:
            node = 64 * word + lowest_bit(new)
            hops[node], queue[tail] = level, node
            tail += 1
            new &= new - 1
    return tail


@kernel
def _retreat(
    indptr: Array, targets: Array, weights: Array, hops: Array, queue: Array, stop: int, onward: _Onward
) -> int:
    """Fill `onward` from the end of ``queue[:stop]``, and say how much of it is left.

    Without `weights` any path will do, so one node of each level is enough.
    """
    work = 0
    while stop and work < WORK_PER_CALL:
        stop -= 1
        prefetch(indptr, queue[max(stop - 4 * _AHEAD, 0)])
        prefetch(targets, indptr[queue[max(stop - 2 * _AHEAD, 0)]])
        node, least = queue[stop], np.inf
        work += indptr[node + 1] - indptr[node]
        for entry in range(indptr[node], indptr[node + 1]):
            child = targets[entry]
            if has_bit(onward.bits, child) and hops[child] > hops[node]:
                cost = weights[entry] + onward.costs[child] if len(weights) else 0.0
                onward.entries[node] = entry if cost < least else onward.entries[node]
                least = min(least, cost)
        if least < np.inf:
            onward.costs[node] = least
            set_bit(onward.bits, node)
            stop = stop if len(weights) else _start_of_level(hops, queue, stop)
    return stop


@helper
def _start_of_level(hops: Array, queue: Array, within: int) -> int:
    level, before = hops[queue[within]], -1
    while within - before > 1:
        middle = (before + within) >> 1
        before, within = (middle, within) if hops[queue[middle]] < level else (before, middle)
    return within


@kernel
def _follow(targets: Array, departures: Array, node: int, entries: Array) -> None:
    for step in range(len(entries)):
        entries[step], node = departures[node], targets[departures[node]]
