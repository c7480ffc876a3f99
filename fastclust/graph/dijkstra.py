"""Cheapest paths from one node: Dijkstra's search, behind a ring of buckets.

A bucket holds the waiting nodes in one narrow band of distance. They are scanned in batches, in any order, so
that their cache misses overlap. A node that then improves within the band, or lies beyond the ring, goes to a
heap, which is emptied in exact order. So no node is scanned more than twice, whatever the weights.
"""

from typing import NamedTuple

import numpy as np

from fastclust.graph.adjacency import WORK_PER_CALL, Adjacency
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel, subroutine
from fastclust.runtime.magnitudes import SMALLEST_DIVISOR
from fastclust.simd.access import prefetch

_RING, _BATCH = 1024, 64
_BANDS_PER_EDGE = 32  # of median weight
_LAST_BAND = 2.0**52  # beyond which floats cannot count bands, and the heap does it all
_BAND, _HEAP_SIZE, _N_BATCHES, _FREE, _N_USED = range(5)


class Tree(NamedTuple):
    """Each node's distance, and the entry that its cheapest path arrives by: undefined if there is none."""

    distances: Array
    entries: Array


class _Queue(NamedTuple):
    scale: float  # bands per unit of distance
    state: Array
    heap_keys: Array
    heap_nodes: Array
    heads: Array  # each bucket's newest batch, or 0
    sizes: Array  # of that batch; older ones are full
    links: Array  # each batch's next, in its bucket or in the free list
    keys: Array  # (n_batches, _BATCH)
    nodes: Array


def search(adjacency: Adjacency, source: int, target: int = -1, *, with_entries: bool = True) -> Tree:
    """The cheapest paths from `source`. Given a `target`, only the path to that is sure to be finished."""
    weights, n_nodes = adjacency.summable_weights(), adjacency.n_nodes
    tree = Tree(np.full(n_nodes, np.inf), np.empty(n_nodes * with_entries, adjacency.indptr.dtype))
    queue = _empty_queue(weights)
    tree.distances[source] = queue.heap_keys[0] = 0
    queue.heap_nodes[0], queue.state[_HEAP_SIZE] = source, 1
    while _advance(adjacency.indptr, adjacency.targets, weights, tree, queue, target):
        pass
    return tree


def trace(adjacency: Adjacency, tree: Tree, source: int, target: int) -> Array:
    """The entries from `source` to a `target` that its search reached."""
    entries = np.empty(len(tree.entries), np.int64)
    return entries[: _trace(adjacency.indptr, tree.entries, source, target, entries)][::-1]


def _empty_queue(weights: Array) -> _Queue:
    """Room for the worst case, of which only the pages in use are ever touched."""
    sample = np.sort(weights[:: 1 + len(weights) // 256])
    sample = sample[sample > SMALLEST_DIVISOR]
    scale = _BANDS_PER_EDGE / float(sample[len(sample) // 2]) if len(sample) else 1.0
    capacity = 2 * len(weights) + 1
    n_batches = capacity // _BATCH + min(capacity, _RING) + 2
    heap = np.empty(capacity), np.empty(capacity, np.int32)
    buckets = np.zeros(_RING, np.int64), np.full(_RING, _BATCH), np.empty(n_batches, np.int64)
    batches = np.empty((n_batches, _BATCH)), np.empty((n_batches, _BATCH), np.int32)
    return _Queue(scale, np.zeros(5, np.int64), *heap, *buckets, *batches)


@kernel
def _advance(indptr: Array, targets: Array, weights: Array, tree: Tree, queue: _Queue, goal: int) -> bool:
    """Do a share of the search, and say whether more remains."""
    state, distances, work = queue.state, tree.distances, 0
    while work < WORK_PER_CALL:
        band, bucket = state[_BAND], state[_BAND] & _RING - 1
        work += 1
        if queue.heads[bucket]:
            batch, size = queue.heads[bucket], queue.sizes[bucket]
            keys, nodes = queue.keys[batch], queue.nodes[batch]
            for i in range(_prepare(indptr, targets, weights, distances, keys, nodes, size)):
                work += _scan(indptr, targets, weights, tree, queue, keys[i], nodes[i])
            queue.heads[bucket], queue.sizes[bucket] = queue.links[batch], _BATCH
            queue.links[batch], state[_FREE] = state[_FREE], batch
            state[_N_BATCHES] -= 1
        elif state[_HEAP_SIZE] and (not state[_N_BATCHES] or queue.heap_keys[0] * queue.scale < band + 1):
            key, node = queue.heap_keys[0], queue.heap_nodes[0]
            if goal >= 0 and distances[goal] <= key:
                return False
            _pop_heap(queue)
            state[_BAND] = max(band, int(min(key * queue.scale, _LAST_BAND)))
            if key == distances[node]:
                work += _scan(indptr, targets, weights, tree, queue, key, node)
        elif not state[_N_BATCHES] or (goal >= 0 and distances[goal] * queue.scale < band + 1):
            return False
        else:
            state[_BAND] = band + 1
    return True


@helper
def _prepare(
    indptr: Array, targets: Array, weights: Array, distances: Array, keys: Array, nodes: Array, size: int
) -> int:
    """Drop a batch's outdated nodes, start fetching what the rest will read, and count them."""
    n_kept = 0
    for i in range(size):
        prefetch(distances, nodes[i])
        prefetch(indptr, nodes[i])
    for i in range(size):
        key, node = keys[i], nodes[i]
        keys[n_kept], nodes[n_kept] = key, node
        n_kept += key == distances[node]
    for i in range(n_kept):
        prefetch(targets, indptr[nodes[i]])
        prefetch(weights, indptr[nodes[i]])
    for i in range(n_kept):
        for entry in range(indptr[nodes[i]], min(indptr[nodes[i] + 1], indptr[nodes[i]] + np.int64(16))):
            prefetch(distances, targets[entry])
    return n_kept


@helper
def _scan(
    indptr: Array, targets: Array, weights: Array, tree: Tree, queue: _Queue, key: float, node: int
) -> int:
    """Relax a node's edges, and count them."""
    first, last = indptr[node], indptr[node + 1]
    for entry in range(first, last):
        prefetch(tree.distances, targets[min(entry + 16, last - 1)])
        child, distance = targets[entry], key + weights[entry]
        if distance < tree.distances[child]:
            tree.distances[child] = distance
            if len(tree.entries):
                tree.entries[child] = entry
            _push(queue, distance, child)
    return last - first


@helper
def _push(queue: _Queue, key: float, node: int) -> None:
    state, band = queue.state, key * queue.scale
    if not state[_BAND] + 1 <= band < state[_BAND] + _RING:
        _push_heap(queue.heap_keys, queue.heap_nodes, state[_HEAP_SIZE], key, node)
        state[_HEAP_SIZE] += 1
        return
    bucket = int(band) & _RING - 1
    if queue.sizes[bucket] == _BATCH:
        batch = state[_FREE]
        if batch:
            state[_FREE] = queue.links[batch]
        else:
            batch = state[_N_USED] = state[_N_USED] + 1
        queue.links[batch], queue.heads[bucket], queue.sizes[bucket] = queue.heads[bucket], batch, 0
        state[_N_BATCHES] += 1
    batch, slot = queue.heads[bucket], queue.sizes[bucket]
    queue.keys[batch, slot], queue.nodes[batch, slot], queue.sizes[bucket] = key, node, slot + 1


@subroutine
def _push_heap(keys: Array, nodes: Array, hole: int, key: float, node: int) -> None:
    """Move a hole of the 4-ary heap up until the key fits in it."""
    while hole and key < keys[(hole - 1) >> 2]:
        parent = (hole - 1) >> 2
        keys[hole], nodes[hole], hole = keys[parent], nodes[parent], parent
    keys[hole], nodes[hole] = key, node


@helper
def _pop_heap(queue: _Queue) -> None:
    keys, nodes, hole = queue.heap_keys, queue.heap_nodes, 0
    size = queue.state[_HEAP_SIZE] = queue.state[_HEAP_SIZE] - 1
    while 4 * hole + 1 < size:
        least = 4 * hole + 1
        for child in range(least + 1, min(least + 4, size)):
            least = child if keys[child] < keys[least] else least
        keys[hole], nodes[hole], hole = keys[least], nodes[least], least
    _push_heap(keys, nodes, hole, keys[size], nodes[size])


@kernel
def _trace(indptr: Array, arrivals: Array, source: int, node: int, entries: Array) -> int:
    length = 0
    while node != source:
        entries[length] = arrivals[node]
        node, beyond = 0, len(arrivals)
        while beyond - node > 1:  # bisect for the node that the entry leaves
            middle = (node + beyond) >> 1
            node, beyond = (middle, beyond) if indptr[middle] <= entries[length] else (node, middle)
        length += 1
    return length
