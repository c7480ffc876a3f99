"""A walk over every edge exactly once, by Hierholzer's method."""

import numpy as np

from fastclust.graph.adjacency import WORK_PER_CALL, Adjacency
from fastclust.graph.digraph import Digraph, Path, adjacency_of
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import kernel

_DEPTH, _N_UNFINISHED = range(2)  # the positions in the walk's state


def euler_walk(g: Digraph) -> Path | None:
    """Find a walk that uses every edge exactly once. It is closed if any such walk is.

    Parameters
    ----------
    g : Digraph or Graph
        Nodes that have no edge are ignored.

    Returns
    -------
    Path or None
        The `nodes` passed and the input rows of the `edges`, or None if there is no such walk.

    Examples
    --------
    >>> import fastclust as fc
    >>> euler_walk(fc.graph.Digraph.from_edges(["b", "a", "b"], ["c", "b", "b"])).nodes
    ['a', 'b', 'b', 'c']
    """
    adjacency = adjacency_of(g)
    n_edges = g.n_edges
    if not n_edges:
        return Path(list(g.nodes[:1]), [], 0.0)
    start = _start_node(adjacency, g.directed)
    if start is None:
        return None
    entries = np.empty(n_edges, np.int64)
    state = np.array([0, n_edges])
    spans = np.column_stack([adjacency.indptr[:-1], adjacency.indptr[1:]])  # each node's untried entries
    is_used = np.zeros(0 if g.directed else n_edges, bool)  # only an undirected edge has two entries
    while _advance(spans, adjacency.targets, adjacency.rows, is_used, start, entries, state):
        pass
    if state[_N_UNFINISHED]:  # some edges are in another component
        return None
    return g.path_along(start, entries)


def _start_node(adjacency: Adjacency, directed: bool) -> int | None:
    """Where a walk must begin, if the degrees allow one."""
    degrees = np.diff(adjacency.indptr)
    # Only the two ends of a walk can have unequal degrees in and out, or an odd degree if it is undirected.
    surplus = degrees - np.bincount(adjacency.targets, minlength=len(degrees)) if directed else degrees & 1
    if np.abs(surplus).sum() > 2:
        return None
    return int((surplus if surplus.any() else degrees > 0).argmax())


@kernel
def _advance(
    spans: Array, targets: Array, rows: Array, is_used: Array, start: int, entries: Array, state: Array
) -> bool:
    """Follow unused edges until there is none, then backtrack. Return whether work remains.

    `entries` holds the walk so far at its front, and the finished end of the answer at its back.
    """
    depth, n_unfinished = state[_DEPTH], state[_N_UNFINISHED]
    for _ in range(WORK_PER_CALL):
        node = targets[entries[depth - 1]] if depth else start
        entry = spans[node, 0]
        if entry < spans[node, 1]:
            spans[node, 0] = entry + 1
            if len(is_used):
                if is_used[rows[entry]]:
                    continue
                is_used[rows[entry]] = True
            entries[depth] = entry
            depth += 1
        elif depth:
            depth -= 1
            n_unfinished -= 1
            entries[n_unfinished] = entries[depth]
        else:
            state[_DEPTH], state[_N_UNFINISHED] = 0, n_unfinished
            return False
    state[_DEPTH], state[_N_UNFINISHED] = depth, n_unfinished
    return True
