"""Cheapest paths from one node: Dijkstra's algorithm, with a bucket queue in front of its heap.

Distances are cut into narrow bands, and a ring of buckets holds the waiting nodes of the next few bands. A
bucket's nodes are scanned in batches, in any order, so that their cache misses overlap. A node that improves
within the current band, or lies beyond the ring, goes to the heap, which is emptied in exact order. So no
node is scanned more than twice, whatever the weights.
"""

from typing import NamedTuple

import numpy as np

from fastclust.graph.adjacency import WORK_PER_CALL, Adjacency
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel, subroutine
from fastclust.runtime.magnitudes import SMALLEST_DIVISOR
from fastclust.simd.access import prefetch

_N_BUCKETS = 1024  # a power of two, so that a mask gives a band's bucket
_BATCH = 64  # nodes
_BANDS_PER_EDGE = 32  # an edge of median weight spans so many bands
_LAST_BAND = 2.0**52  # floats cannot count bands beyond this, so all further nodes go through the heap

# The positions in `_Queue.state`.
_BAND = 0  # the current band
_HEAP_SIZE = 1
_N_BATCHES = 2  # now in buckets
_FREE_BATCH = 3  # the first batch of the free list, or 0
_N_USED = 4  # batches that were ever handed out


class ShortestPathTree(NamedTuple):
    """Each node's distance, and the entry that its cheapest path arrives by: undefined if there is none."""

    distances: Array
    entries: Array


class _Queue(NamedTuple):
    scale: float  # bands per unit of distance
    state: Array
    heap_keys: Array
    heap_nodes: Array
    heads: Array  # each bucket's newest batch, or 0
    sizes: Array  # the nodes in each bucket's newest batch; older batches are full
    links: Array  # each batch's next, in its bucket or in the free list
    keys: Array  # (n_batches, _BATCH)
    nodes: Array


def shortest_path_tree(
    adjacency: Adjacency, source: int, target: int = -1, *, with_entries: bool = True
) -> ShortestPathTree:
    """The cheapest paths from `source`. Given a `target`, only the path to it is sure to be final."""
    weights = adjacency.summable_weights()
    n_nodes = adjacency.n_nodes
    entries = np.empty(n_nodes if with_entries else 0, adjacency.indptr.dtype)
    tree = ShortestPathTree(np.full(n_nodes, np.inf), entries)
    queue = _empty_queue(weights)
    tree.distances[source] = queue.heap_keys[0] = 0
    queue.heap_nodes[0] = source
    queue.state[_HEAP_SIZE] = 1
    while _advance(adjacency.indptr, adjacency.targets, weights, tree, queue, target):
        pass
    return tree


def trace_path(adjacency: Adjacency, tree: ShortestPathTree, source: int, target: int) -> Array:
    """The entries from `source` to a `target` that its search reached."""
    entries = np.empty(len(tree.entries), np.int64)
    length = _trace_backwards(adjacency.indptr, tree.entries, source, target, entries)
    return entries[:length][::-1]


def _empty_queue(weights: Array) -> _Queue:
    """Allocate for the worst case. Pages that are never touched take no memory."""
    sample = np.sort(weights[:: 1 + len(weights) // 256])
    sample = sample[sample > SMALLEST_DIVISOR]
    scale = _BANDS_PER_EDGE / float(sample[len(sample) // 2]) if len(sample) else 1.0
    capacity = 2 * len(weights) + 1  # each edge is relaxed at most twice
    n_batches = capacity // _BATCH + min(capacity, _N_BUCKETS) + 2
    return _Queue(
        scale=scale,
        state=np.zeros(5, np.int64),
        heap_keys=np.empty(capacity),
        heap_nodes=np.empty(capacity, np.int32),
        heads=np.zeros(_N_BUCKETS, np.int64),
        sizes=np.full(_N_BUCKETS, _BATCH),  # an empty bucket counts as full, so that a push starts a batch
        links=np.empty(n_batches, np.int64),
        keys=np.empty((n_batches, _BATCH)),
        nodes=np.empty((n_batches, _BATCH), np.int32),
    )


@kernel
def _advance(
    indptr: Array, targets: Array, weights: Array, tree: ShortestPathTree, queue: _Queue, goal: int
) -> bool:
    """Follow about `WORK_PER_CALL` edges, and return whether the search must go on."""
    state = queue.state
    distances = tree.distances
    work = 0
    while work < WORK_PER_CALL:
        band = state[_BAND]
        bucket = band & (_N_BUCKETS - 1)
        work += 1
        if queue.heads[bucket]:
            # Scan the bucket's newest batch, then move that batch to the free list.
            batch, size = queue.heads[bucket], queue.sizes[bucket]
            keys, nodes = queue.keys[batch], queue.nodes[batch]
            for i in range(_prepare_batch(indptr, targets, weights, distances, keys, nodes, size)):
                work += _scan(indptr, targets, weights, tree, queue, keys[i], nodes[i])
            queue.heads[bucket] = queue.links[batch]
            queue.sizes[bucket] = _BATCH
            queue.links[batch] = state[_FREE_BATCH]
            state[_FREE_BATCH] = batch
            state[_N_BATCHES] -= 1
        elif state[_HEAP_SIZE] and (not state[_N_BATCHES] or queue.heap_keys[0] * queue.scale < band + 1):
            # The heap's least node is in this band, or all buckets are empty.
            key, node = queue.heap_keys[0], queue.heap_nodes[0]
            if goal >= 0 and distances[goal] <= key:
                return False
            _pop_heap(queue)
            state[_BAND] = max(band, int(min(key * queue.scale, _LAST_BAND)))
            if key == distances[node]:
                work += _scan(indptr, targets, weights, tree, queue, key, node)
        elif not state[_N_BATCHES] or (goal >= 0 and distances[goal] * queue.scale < band + 1):
            # No node is waiting, or the goal's distance is final.
            return False
        else:
            state[_BAND] = band + 1
    return True


@helper
def _prepare_batch(
    indptr: Array, targets: Array, weights: Array, distances: Array, keys: Array, nodes: Array, size: int
) -> int:
    """Drop a batch's outdated nodes, prefetch what the rest will read, and return how many are left."""
    n_kept = 0
    for i in range(size):
        prefetch(distances, nodes[i])
        prefetch(indptr, nodes[i])
    for i in range(size):
        key, node = keys[i], nodes[i]
        keys[n_kept], nodes[n_kept] = key, node
        n_kept += key == distances[node]  # no branch, since it would often be mispredicted
    for i in range(n_kept):
        prefetch(targets, indptr[nodes[i]])
        prefetch(weights, indptr[nodes[i]])
    for i in range(n_kept):
        for entry in range(indptr[nodes[i]], min(indptr[nodes[i] + 1], indptr[nodes[i]] + np.int64(16))):
            prefetch(distances, targets[entry])
    return n_kept


@helper
def _scan(
    indptr: Array,
    targets: Array,
    weights: Array,
    tree: ShortestPathTree,
    queue: _Queue,
    key: float,
    node: int,
) -> int:
    """Relax a node's edges, and count them."""
    first, last = indptr[node], indptr[node + 1]
    for entry in range(first, last):
        prefetch(tree.distances, targets[min(entry + 16, last - 1)])
        child = targets[entry]
        distance = key + weights[entry]
        if distance < tree.distances[child]:
            tree.distances[child] = distance
            if len(tree.entries):
                tree.entries[child] = entry
            _push(queue, distance, child)
    return last - first


@helper
def _push(queue: _Queue, key: float, node: int) -> None:
    """Put a node in its band's bucket if that is in the ring and after the current one, else in the heap."""
    state = queue.state
    band = key * queue.scale
    if not state[_BAND] + 1 <= band < state[_BAND] + _N_BUCKETS:
        _push_heap(queue.heap_keys, queue.heap_nodes, state[_HEAP_SIZE], key, node)
        state[_HEAP_SIZE] += 1
        return
    bucket = int(band) & (_N_BUCKETS - 1)
    if queue.sizes[bucket] == _BATCH:
        batch = state[_FREE_BATCH]
        if batch:
            state[_FREE_BATCH] = queue.links[batch]
        else:
            state[_N_USED] += 1
            batch = state[_N_USED]
        queue.links[batch] = queue.heads[bucket]
        queue.heads[bucket] = batch
        queue.sizes[bucket] = 0
        state[_N_BATCHES] += 1
    batch, slot = queue.heads[bucket], queue.sizes[bucket]
    queue.keys[batch, slot], queue.nodes[batch, slot] = key, node
    queue.sizes[bucket] = slot + 1


@subroutine
def _push_heap(keys: Array, nodes: Array, hole: int, key: float, node: int) -> None:
    """Move a hole of the 4-ary heap up until the key fits in it."""
    while hole and key < keys[(hole - 1) >> 2]:
        parent = (hole - 1) >> 2
        keys[hole], nodes[hole] = keys[parent], nodes[parent]
        hole = parent
    keys[hole], nodes[hole] = key, node


@helper
def _pop_heap(queue: _Queue) -> None:
    """Remove the root: move its hole down to a leaf, then insert the last item from there."""
    keys, nodes = queue.heap_keys, queue.heap_nodes
    size = queue.state[_HEAP_SIZE] - 1
    queue.state[_HEAP_SIZE] = size
    hole = 0
    while 4 * hole + 1 < size:
        least = 4 * hole + 1
        for child in range(least + 1, min(least + 4, size)):
            least = child if keys[child] < keys[least] else least
        keys[hole], nodes[hole] = keys[least], nodes[least]
        hole = least
    _push_heap(keys, nodes, hole, keys[size], nodes[size])


@kernel
def _trace_backwards(indptr: Array, arrivals: Array, source: int, node: int, entries: Array) -> int:
    """Write the entries of the path from `node` back to `source`, and return how many there are."""
    length = 0
    while node != source:
        entries[length] = arrivals[node]
        node, beyond = 0, len(arrivals)
        while beyond - node > 1:  # bisect for the node that the entry leaves
            middle = (node + beyond) >> 1
            node, beyond = (middle, beyond) if indptr[middle] <= entries[length] else (node, middle)
        length += 1
    return length
