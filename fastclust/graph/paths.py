"""Fewest hops and cheapest paths."""

import numbers
from collections.abc import Hashable

import numpy as np

from fastclust.graph.adjacency import Adjacency, build
from fastclust.graph.bellman_ford import hop_limited_path
from fastclust.graph.breadth_first import count_hops, path_of_fewest_hops
from fastclust.graph.digraph import Digraph, Path, adjacency_of
from fastclust.graph.dijkstra import shortest_path_tree, trace_path
from fastclust.runtime.checks import Array, as_real

_FEW_EDGES = 6  # a limit on edges above this seldom binds, so Dijkstra's unlimited search is tried first


def hops(g: Digraph, source: Hashable) -> Array:
    """The fewest edges from `source` to each node.

    Returns
    -------
    int32 array of shape (n_nodes,)
        In the order of ``g.nodes``; -1 where there is no path.

    Examples
    --------
    >>> hops(Digraph.from_edges([0, 1, 3], [1, 2, 0]), 0).tolist()
    [0, 1, 2, -1]
    """
    return count_hops(adjacency_of(g), g.index_of(source, "source"))


def distances(g: Digraph, source: Hashable) -> Array:
    """The cost of the cheapest path from `source` to each node. A negative weight is a ValueError.

    Returns
    -------
    float64 array of shape (n_nodes,)
        In the order of ``g.nodes``; infinite where there is no path.

    Examples
    --------
    >>> distances(Digraph.from_edges([0, 1, 0, 3], [1, 2, 2, 0], [1, 2, 5, 1]), 0).tolist()
    [0.0, 1.0, 3.0, inf]
    """
    adjacency = adjacency_of(g)
    start = g.index_of(source, "source")
    if adjacency.lightest == adjacency.heaviest == 1:
        counts = count_hops(adjacency, start)
        return np.where(counts < 0, np.inf, counts)
    return shortest_path_tree(adjacency, start, with_entries=False).distances


def shortest_path(
    g: Digraph, source: Hashable, target: Hashable, *, weighted: bool = True, max_stops: int | None = None
) -> Path | None:
    """The cheapest path from `source` to `target`, or the one of fewest edges.

    Parameters
    ----------
    g : Digraph or Graph
    source, target : nodes
    weighted : bool
        If True, the least total weight; a negative weight is a ValueError. If False, the fewest edges, and
        the least total weight among those.
    max_stops : int, optional
        The most nodes allowed between the two ends; 0 asks for a direct edge.

    Returns
    -------
    Path or None
        Its `nodes`, the input rows of its `edges`, and its `cost`, which is always their total weight.
        None if there is no such path.

    Examples
    --------
    >>> g = Digraph.from_edges("aba", "bcc", [1, 2, 5])
    >>> shortest_path(g, "a", "c")
    Path(nodes=['a', 'b', 'c'], edges=[0, 1], cost=3.0)
    >>> shortest_path(g, "a", "c", max_stops=0)
    Path(nodes=['a', 'c'], edges=[2], cost=5.0)
    """
    adjacency = adjacency_of(g)
    start = g.index_of(source, "source")
    end = g.index_of(target, "target")
    if not isinstance(weighted, bool | np.bool_):
        raise TypeError(f"weighted must be True or False, got {weighted!r}")
    max_edges = adjacency.n_nodes
    if max_stops is not None:
        if not isinstance(max_stops, numbers.Integral):
            raise TypeError(f"max_stops must be an integer or None, got {max_stops!r}")
        max_edges = int(min(max_edges, as_real(max_stops, "max_stops") + 1))
    if weighted:
        entries = _cheapest(adjacency, start, end, max_edges)
    else:
        entries = path_of_fewest_hops(adjacency, start, end, max_edges)
    return None if entries is None else g.path_along(start, entries)


def _cheapest(adjacency: Adjacency, source: int, target: int, max_edges: int) -> Array | None:
    """The entries of the cheapest path of at most `max_edges`, or None."""
    if max_edges > _FEW_EDGES or max_edges == adjacency.n_nodes:
        tree = shortest_path_tree(adjacency, source, target)
        if tree.distances[target] == np.inf:
            return None
        entries = trace_path(adjacency, tree, source, target)
        if len(entries) <= max_edges:
            return entries
        backwards = build(adjacency.targets, adjacency.sources(), None, adjacency.n_nodes, directed=True)
        # Viewed as unsigned, the -1 of a node that cannot reach the target exceeds every limit.
        hops_to_go = count_hops(backwards, target).view(np.uint32)
    else:
        hops_to_go = np.ones(adjacency.n_nodes, np.uint32)
        hops_to_go[target] = 0
    return hop_limited_path(adjacency, source, target, max_edges, hops_to_go)
