"""Connected components: weak ones by union-find, strong ones by Pearce's variant of Tarjan's search."""

from typing import NamedTuple

import numpy as np

from fastclust.graph.adjacency import WORK_PER_CALL, Adjacency
from fastclust.graph.breadth import count_hops, has_bit, one_bit, set_bit
from fastclust.graph.digraph import Digraph, adjacency_of
from fastclust.runtime.checks import Array, as_choice
from fastclust.runtime.compiler import helper, kernel
from fastclust.simd.access import prefetch

_MAX_SWEEPS, _VISITS_PER_NODE, _SAMPLE_SIZE = 256, 8, 4096
_ROOT, _DEPTH, _N_WAITING, _N_VISITED = range(4)
_DONE = 2**31 - 1


def components(g: Digraph, *, connection: str = "weak") -> Array:
    """Label the connected components.

    Parameters
    ----------
    g : Digraph or Graph
    connection : {"weak", "strong"}
        "weak" ignores the direction of edges. Under "strong", two nodes are together if each reaches the
        other. In a `Graph` these are the same.

    Returns
    -------
    int32 array of shape (n_nodes,)
        In the order of ``g.nodes``. Components are numbered from 0 in the order of their first nodes.

    Examples
    --------
    >>> g = Digraph.from_edges([0, 1, 1], [1, 0, 2], n_nodes=4)
    >>> components(g).tolist(), components(g, connection="strong").tolist()
    ([0, 0, 0, 1], [0, 0, 1, 2])
    """
    adjacency = adjacency_of(g)
    is_strong = as_choice(connection, "connection", ("weak", "strong")) == "strong"
    return _strong(adjacency) if is_strong and g.directed else _weak(adjacency)


def _weak(adjacency: Adjacency) -> Array:
    parents, node = np.arange(adjacency.n_nodes, dtype=np.int32), 0
    while node < len(parents):
        node = _unite(adjacency.indptr, adjacency.targets, parents, node)
    _number_trees(parents)
    return parents


@kernel
def _unite(indptr: Array, targets: Array, parents: Array, node: int) -> int:
    """Join nodes to their children, from `node` up to the one returned. No parent is above its child."""
    stop = np.int64(indptr[node]) + WORK_PER_CALL
    while node < len(parents) and indptr[node] < stop:
        root = _root(parents, node)
        for entry in range(indptr[node], indptr[node + 1]):
            prefetch(parents, targets[min(entry + 32, len(targets) - 1)])
            if parents[parents[targets[entry]]] != root:
                other = _root(parents, targets[entry])
                parents[max(root, other)] = root = min(root, other)
        node += 1
    return node


@helper
def _root(parents: Array, node: int) -> int:
    ancestor = parents[parents[node]]
    while parents[ancestor] != ancestor:
        parents[node], node, ancestor = parents[ancestor], ancestor, parents[parents[ancestor]]
    parents[node] = ancestor
    return ancestor


@kernel
def _number_trees(parents: Array) -> None:
    """Replace each node's parent by its tree's label, which the parent has by then."""
    n_labels = 0
    for node in range(len(parents)):
        is_root = parents[node] == node
        parents[node] = n_labels if is_root else parents[parents[node]]
        n_labels += is_root


@kernel
def _number(leaders: Array) -> None:
    """Replace each node's leader by a label that counts from 0 in order of appearance."""
    labels, n_labels = np.full(len(leaders), -1, np.int32), 0
    for node in range(len(leaders)):
        if labels[leaders[node]] < 0:
            labels[leaders[node]] = n_labels
            n_labels += 1
        leaders[node] = labels[leaders[node]]


class _Search(NamedTuple):
    state: Array
    lows: Array  # the earliest visit that a node reaches: 0 if unvisited, _DONE once it has a leader
    path: Array  # rows of (node, its next entry, its visit)
    waiting: Array  # nodes that were left, but have no leader yet
    leaders: Array


def _strong(adjacency: Adjacency) -> Array:
    n_nodes, pivot, lows = adjacency.n_nodes, 0, np.zeros(adjacency.n_nodes, np.int32)
    if len(adjacency.targets) > _SAMPLE_SIZE:
        pivot = _likely_in_giant(adjacency)
        lows = _component_by_sweeps(adjacency, pivot) * np.int32(_DONE)
    path, waiting = np.empty((n_nodes, 3), adjacency.indptr.dtype), np.empty(n_nodes, np.int32)
    search = _Search(np.zeros(4, np.int64), lows, path, waiting, np.full(n_nodes, pivot, np.int32))
    while _explore(adjacency.indptr, adjacency.targets, search):
        pass
    _number(search.leaders)
    return search.leaders


def _likely_in_giant(adjacency: Adjacency) -> int:
    """A node with many edges in, and some out."""
    nodes, counts = np.unique(
        adjacency.targets[:: len(adjacency.targets) // _SAMPLE_SIZE], return_counts=True
    )
    degrees = adjacency.indptr[nodes + 1] - adjacency.indptr[nodes]
    return int(nodes[np.argmax(counts * np.minimum(degrees, 2))])


def _component_by_sweeps(adjacency: Adjacency, pivot: int) -> Array:
    """A mask of the pivot's strong component if a few sweeps find all of it, else of no node.

    Most graphs have one giant component, and sweeps stream through it where a search would miss the cache.
    """
    candidates = np.flatnonzero(count_hops(adjacency, pivot) > 0)
    members, budget = one_bit(adjacency.n_nodes, pivot), _VISITS_PER_NODE * len(candidates)
    for _ in range(_MAX_SWEEPS):
        n_left = _sweep(adjacency.indptr, adjacency.targets, members, candidates)
        if n_left == len(candidates):
            return np.unpackbits(members.view(np.uint8), count=adjacency.n_nodes, bitorder="little")
        candidates, budget = candidates[:n_left][::-1].copy(), budget - n_left
        if budget < 0:
            break
    return np.zeros(adjacency.n_nodes, np.uint8)


@kernel
def _sweep(indptr: Array, targets: Array, members: Array, candidates: Array) -> int:
    """Admit the candidates that have a child among the members; move the rest to the front and count them."""
    n_left = 0
    for i in range(len(candidates)):
        prefetch(targets, indptr[candidates[min(i + 16, len(candidates) - 1)]])
        node = candidates[i]
        for entry in range(indptr[node], indptr[node + 1]):
            if has_bit(members, targets[entry]):
                set_bit(members, node)
                break
        else:
            candidates[n_left] = node
            n_left += 1
    return n_left


@kernel
def _explore(indptr: Array, targets: Array, search: _Search) -> bool:
    """Do a share of the depth-first search, and say whether more remains."""
    state, lows, path, waiting, leaders = search
    root, depth, n_waiting, n_visited = state[_ROOT], state[_DEPTH], state[_N_WAITING], state[_N_VISITED]
    for _ in range(WORK_PER_CALL // 4):
        if depth:
            node, entry = path[depth - 1, 0], np.int64(path[depth - 1, 1])
            while entry < indptr[node + 1] and lows[targets[entry]]:
                lows[node] = min(lows[node], lows[targets[entry]])
                entry += 1
            if entry == indptr[node + 1]:
                depth -= 1
                waiting[n_waiting] = node
                n_waiting += 1
                visit = path[depth, 2]
                if lows[node] == visit:
                    while n_waiting and lows[waiting[n_waiting - 1]] >= visit:
                        n_waiting -= 1
                        lows[waiting[n_waiting]], leaders[waiting[n_waiting]] = _DONE, node
                continue
            path[depth - 1, 1], child = entry, np.int64(targets[entry])  # read again on the way back
        else:
            while root < len(lows) and lows[root]:
                root += 1
            if root == len(lows):
                return False
            child = root
        n_visited += 1
        lows[child] = path[depth, 2] = n_visited
        path[depth, 0], path[depth, 1] = child, indptr[child]
        depth += 1
    state[_ROOT], state[_DEPTH], state[_N_WAITING], state[_N_VISITED] = root, depth, n_waiting, n_visited
    return True
