"""Breadth-first search, with the nodes seen as bits, which stay in cache.

A narrow level is an ordinary queue. In a wide one each thread sets a bit for every child, with no test to
mispredict. The new bits are then the next level in ascending order, so that it reads its edges as a stream.
"""

import numpy as np

from fastclust.graph.adjacency import WORK_PER_CALL, Adjacency
from fastclust.kernels.access import prefetch
from fastclust.kernels.vector import lowest_bit
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel
from fastclust.runtime.threads import map_ranges

_AHEAD = 8


def count_hops(adjacency: Adjacency, source: int) -> Array:
    """The fewest edges from `source` to each node, or -1."""
    indptr, targets, n_nodes = adjacency.indptr, adjacency.targets, adjacency.n_nodes
    hops, queue = np.full(n_nodes, -1, np.int32), np.empty(n_nodes, np.int32)
    seen = np.zeros(n_nodes // 64 + 1, np.int64)
    hops[source], queue[0], seen[source >> 6] = 0, source, np.int64(1) << (source & 63)
    head, tail, wide = 0, 1, max(1024, len(seen) // 4)
    while head < tail:
        if tail - head < wide:
            head, tail = _narrow_levels(indptr, targets, hops, seen, queue, head, tail, wide)
        else:
            children = _children(adjacency, queue[head:tail], len(seen))
            head, tail = tail, _enqueue(children, hops, seen, queue, tail)
    return hops


@helper
def has_bit(bits: Array, node: int) -> int:
    return bits[node >> 6] >> (node & 63) & 1


@helper
def set_bit(bits: Array, node: int) -> None:
    bits[node >> 6] |= 1 << (node & 63)


def _children(adjacency: Adjacency, level: Array, n_words: int) -> Array:
    indptr, targets = adjacency.indptr, adjacency.targets
    node_cost = 8 + 1.5 * len(targets) / adjacency.n_nodes
    children, *others = map_ranges(
        lambda start, stop: _mark(indptr, targets, level[start:stop], n_words),
        len(level),
        node_cost,
        multiple=n_words // 4 + 1,  # enough nodes to pay for a set of bits
    )
    for other in others:
        children |= other
    return children


@kernel
def _narrow_levels(
    indptr: Array, targets: Array, hops: Array, seen: Array, queue: Array, head: int, tail: int, wide: int
) -> tuple[int, int]:
    work = 0
    while 0 < tail - head < wide and work < WORK_PER_CALL:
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
def _mark(indptr: Array, targets: Array, nodes: Array, n_words: int) -> Array:
    children = np.zeros(n_words, np.int64)
    for i in range(len(nodes)):
        prefetch(indptr, nodes[min(i + 4 * _AHEAD, len(nodes) - 1)])
        prefetch(targets, indptr[nodes[min(i + 2 * _AHEAD, len(nodes) - 1)]])
        for entry in range(indptr[nodes[i]], indptr[nodes[i] + 1]):
            set_bit(children, targets[entry])
    return children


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
