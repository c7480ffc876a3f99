"""A walk over every edge exactly once, by Hierholzer's method."""

import numpy as np

from fastclust.graph.adjacency import WORK_PER_CALL, Adjacency
from fastclust.graph.digraph import Digraph, Path, adjacency_of
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import kernel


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
    adjacency, n_edges = adjacency_of(g), g.n_edges
    if not n_edges:
        return Path(list(g.nodes[:1]), [], 0.0)
    if (start := _start(adjacency, g.directed)) is None:
        return None
    entries, ends = np.empty(n_edges, np.int64), np.array([0, n_edges])
    spans = np.column_stack([adjacency.indptr[:-1], adjacency.indptr[1:]])
    is_used = np.zeros(0 if g.directed else n_edges, bool)
    while _advance(spans, adjacency.targets, adjacency.rows, is_used, start, entries, ends):
        pass
    return None if ends[1] else g.path_along(start, entries)


def _start(adjacency: Adjacency, directed: bool) -> int | None:
    """Where a walk must begin, if the degrees allow one."""
    degrees = np.diff(adjacency.indptr)
    surplus = degrees - np.bincount(adjacency.targets, minlength=len(degrees)) if directed else degrees & 1
    if np.abs(surplus).sum() > 2:
        return None
    return int((surplus if surplus.any() else degrees > 0).argmax())


@kernel
def _advance(
    spans: Array, targets: Array, rows: Array, is_used: Array, start: int, entries: Array, ends: Array
) -> bool:
    """Walk on until stuck, then back up. Returns whether work remains.

    `entries` holds the walk so far at its front, and the finished end of the answer at its back.
    """
    depth, n_unfinished = ends[0], ends[1]
    for _ in range(WORK_PER_CALL):
        node = targets[entries[depth - 1]] if depth else start
        entry = spans[node, 0]
        if entry < spans[node, 1]:
            spans[node, 0] = entry + 1
            if len(is_used):
                if is_used[rows[entry]]:
                    continue
                is_used[rows[entry]] = True
            entries[depth], depth = entry, depth + 1
        elif depth:
            depth, n_unfinished = depth - 1, n_unfinished - 1
            entries[n_unfinished] = entries[depth]
        else:
            ends[0], ends[1] = 0, n_unfinished
            return False
    ends[0], ends[1] = depth, n_unfinished
    return True
