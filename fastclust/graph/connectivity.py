"""Connected components: weak ones by union-find, strong ones by Pearce's variant of Tarjan's search."""

from typing import NamedTuple

import numpy as np

from fastclust.graph.adjacency import WORK_PER_CALL, Adjacency
from fastclust.graph.breadth_first import count_hops, has_bit, one_bit, set_bit
from fastclust.graph.digraph import Digraph, adjacency_of
from fastclust.kernels.union_find import find_root_unrolled, label_by_representative, label_sets, link_roots
from fastclust.runtime.checks import Array, as_choice
from fastclust.runtime.compiler import kernel
from fastclust.simd.access import prefetch

_SAMPLE_SIZE = 4096  # edges from which a pivot is chosen
_MAX_SWEEPS = 256
_VISITS_PER_NODE = 8  # on average, after which the sweeps give up
_ROOT, _DEPTH, _N_WAITING, _N_VISITED = range(4)  # the places in `_Search.state`
_DONE = 2**31 - 1  # the lowlink of a node whose component is known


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
    label_sets(parents)
    return parents


@kernel
def _unite(indptr: Array, targets: Array, parents: Array, node: int) -> int:
    """Unite the ends of about `WORK_PER_CALL` edges, starting with those of `node`. Return the next node."""
    stop = np.int64(indptr[node]) + WORK_PER_CALL
    while node < len(parents) and indptr[node] < stop:
        root = find_root_unrolled(parents, node)
        for entry in range(indptr[node], indptr[node + 1]):
            prefetch(parents, targets[min(entry + 32, len(targets) - 1)])
            if parents[parents[targets[entry]]] != root:
                root = link_roots(parents, root, find_root_unrolled(parents, targets[entry]))
        node += 1
    return node


class _Search(NamedTuple):
    """A depth-first search that can pause. Visits are numbered from 1."""

    state: Array  # the search's scalars, between calls
    lowlinks: Array  # the earliest visit that a node reaches: 0 if unvisited, _DONE once it has a leader
    path: Array  # the call stack, as rows of (node, its next entry, its visit)
    waiting: Array  # a stack of the nodes that are finished, but have no leader yet
    leaders: Array  # the node that stands for each node's component


def _strong(adjacency: Adjacency) -> Array:
    """Find the giant component by sweeps if possible, and all others by depth-first search."""
    n_nodes, pivot = adjacency.n_nodes, 0
    lowlinks = np.zeros(n_nodes, np.int32)
    if len(adjacency.targets) > _SAMPLE_SIZE:
        pivot = _likely_in_giant(adjacency)
        lowlinks = _component_by_sweeps(adjacency, pivot) * np.int32(_DONE)
    path, waiting = np.empty((n_nodes, 3), adjacency.indptr.dtype), np.empty(n_nodes, np.int32)
    search = _Search(np.zeros(4, np.int64), lowlinks, path, waiting, np.full(n_nodes, pivot, np.int32))
    while _continue_search(adjacency.indptr, adjacency.targets, search):
        pass
    label_by_representative(search.leaders, n_nodes, out=search.leaders)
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

    The candidates are the nodes that the pivot reaches. One is a member once it has an edge to a member.
    Most graphs have one giant component, and sweeps read it in order, where a search would miss the cache.
    """
    candidates = np.flatnonzero(count_hops(adjacency, pivot) > 0)
    members, budget = one_bit(adjacency.n_nodes, pivot), _VISITS_PER_NODE * len(candidates)
    for _ in range(_MAX_SWEEPS):
        n_left = _sweep(adjacency.indptr, adjacency.targets, members, candidates)
        if n_left == len(candidates):
            return np.unpackbits(members.view(np.uint8), count=adjacency.n_nodes, bitorder="little")
        candidates = candidates[:n_left][::-1].copy()  # alternate the direction of the sweeps
        budget -= n_left
        if budget < 0:
            break
    return np.zeros(adjacency.n_nodes, np.uint8)


@kernel
def _sweep(indptr: Array, targets: Array, members: Array, candidates: Array) -> int:
    """Admit the candidates that have an edge to a member. Move the rest to the front, and count them."""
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
def _continue_search(indptr: Array, targets: Array, search: _Search) -> bool:
    """Take a bounded number of steps of the depth-first search, and say whether more remain."""
    state, lowlinks, path, waiting, leaders = search
    root, depth, n_waiting, n_visited = state[_ROOT], state[_DEPTH], state[_N_WAITING], state[_N_VISITED]
    for _ in range(WORK_PER_CALL // 4):
        if depth:
            node, entry = path[depth - 1, 0], np.int64(path[depth - 1, 1])
            # Skip to the next unvisited target, taking the lowlinks of the visited ones.
            while entry < indptr[node + 1] and lowlinks[targets[entry]]:
                lowlinks[node] = min(lowlinks[node], lowlinks[targets[entry]])
                entry += 1
            if entry == indptr[node + 1]:  # the node is finished
                depth -= 1
                waiting[n_waiting] = node
                n_waiting += 1
                visit = path[depth, 2]
                if lowlinks[node] == visit:  # it leads a component, of the waiting nodes visited since
                    while n_waiting and lowlinks[waiting[n_waiting - 1]] >= visit:
                        n_waiting -= 1
                        lowlinks[waiting[n_waiting]], leaders[waiting[n_waiting]] = _DONE, node
                continue
            path[depth - 1, 1] = entry  # this edge is read again on return, for the child's lowlink
            child = np.int64(targets[entry])
        else:  # start a new tree at the next unvisited node
            while root < len(lowlinks) and lowlinks[root]:
                root += 1
            if root == len(lowlinks):
                return False
            child = root
        n_visited += 1
        lowlinks[child] = path[depth, 2] = n_visited
        path[depth, 0], path[depth, 1] = child, indptr[child]
        depth += 1
    state[_ROOT], state[_DEPTH], state[_N_WAITING], state[_N_VISITED] = root, depth, n_waiting, n_visited
    return True
