"""The cheapest walk through chosen nodes: a travelling salesman's cycle over cheapest paths."""

from collections.abc import Hashable, Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fastclust.graph.adjacency import Adjacency
from fastclust.graph.digraph import Digraph, adjacency_of
from fastclust.graph.dijkstra import shortest_path_tree, trace_path
from fastclust.graph.held_karp import exact_cycle
from fastclust.graph.local_search import improve_cycle
from fastclust.runtime import checks
from fastclust.runtime.checks import Array, Seed
from fastclust.runtime.memory import require_memory
from fastclust.runtime.threads import map_items

_MOST_FOR_EXACT = 20


class Tour(NamedTuple):
    """A `Path`, and whether it is proven to be the cheapest."""

    nodes: list[Hashable]
    edges: list[int]
    cost: float
    optimal: bool


def tour(
    g: Digraph,
    nodes: Iterable[Hashable] | None = None,
    *,
    closed: bool = True,
    start: Hashable | None = None,
    rng: Seed = None,
) -> Tour | None:
    """Find the cheapest walk that visits all of `nodes`. It may pass through any node, any number of times.

    It is exact for up to 20 nodes. Beyond that it comes from a local search, and `optimal` is False.

    Parameters
    ----------
    g : Digraph or Graph
        With no negative weight.
    nodes : collection of nodes, optional
        All of them by default.
    closed : bool
        Whether the walk returns to its start.
    start : node, optional
        By default the first of `nodes` if `closed`, and otherwise whichever is cheapest.
    rng : int or numpy.random.Generator, optional
        For the local search.

    Returns
    -------
    Tour or None
        Every node passed, the input row of each edge, the `cost`, and `optimal`. None if no walk exists.

    Examples
    --------
    >>> import fastclust as fc
    >>> g = fc.graph.Graph.from_edges(["a", "b", "a"], ["b", "c", "c"], [1, 2, 9])
    >>> tour(g, ["a", "c"])
    Tour(nodes=['a', 'b', 'c', 'b', 'a'], edges=[0, 1, 1, 0], cost=6.0, optimal=True)
    """
    adjacency = adjacency_of(g)
    rng = checks.as_generator(rng)
    stops = _as_stops(g, nodes)
    is_exact = len(stops) <= _MOST_FOR_EXACT
    if start is not None:
        first = g.index_of(start, "start")
        stops = np.append(first, stops[stops != first])
    if not len(stops):
        raise ValueError("nodes is empty")
    has_free_start = start is None and not closed
    costs = _cost_matrix(adjacency, stops, has_free_start)
    if not closed:
        costs[:, 0] = 0  # an open walk is a cycle whose return is free
    order = _greedy_order(costs)
    if np.isinf(costs[order, np.roll(order, -1)]).any():
        return None
    order = exact_cycle(costs) if is_exact else improve_cycle(costs, order, rng)
    if has_free_start:
        order = order[1:] - 1  # drop the dummy stop
    elif closed:
        order = np.append(order, 0)
    visits = stops[order].tolist()

    def entries_of(leg: tuple[int, int]) -> Array:
        # The copy frees the trace's buffer, which has room for every node.
        return trace_path(adjacency, shortest_path_tree(adjacency, *leg), *leg).copy()

    legs = map_items(entries_of, list(pairwise(visits)))
    entries = np.concatenate([np.empty(0, np.intp), *legs])
    return Tour(*g.path_along(visits[0], entries), is_exact)


def _as_stops(g: Digraph, nodes: Iterable[Hashable] | None) -> Array:
    """The distinct indices of the nodes to visit, in the order given."""
    if nodes is None:
        return np.arange(g.n_nodes)
    if not isinstance(nodes, Iterable) or (isinstance(nodes, str) and g.has_node(nodes)):
        raise TypeError(f"nodes must be a collection of nodes, got {nodes!r}")
    indices = [g.index_of(node, "each of nodes") for node in nodes]
    if isinstance(nodes, set | frozenset):  # its order can differ from one process to the next
        return np.array(sorted(indices), np.intp)
    return np.array(list(dict.fromkeys(indices)), np.intp)


def _cost_matrix(adjacency: Adjacency, stops: Array, has_free_start: bool) -> Array:
    """The cheapest costs between stops. With a free start, a dummy stop 0 reaches all others at no cost."""
    require_memory(10 * len(stops) ** 2, f"the costs between {len(stops):,} nodes", "choose fewer nodes")
    n_dummies = 1 if has_free_start else 0
    size = n_dummies + len(stops)
    costs = np.zeros((size, size))

    def fill(row: int) -> None:
        distances = shortest_path_tree(adjacency, int(stops[row]), with_entries=False).distances
        costs[n_dummies + row, n_dummies:] = distances[stops]

    map_items(fill, range(len(stops)))
    return costs


def _greedy_order(costs: Array) -> Array:
    """A nearest-neighbour order, which has a finite cost if any order has.

    Each step chooses among the stops that reach the most others, so that it never cuts off a stop.
    """
    order = [0]
    unvisited = np.arange(1, len(costs))
    n_reached = np.isfinite(costs).sum(axis=1)
    while len(unvisited):
        choices = unvisited[n_reached[unvisited] == n_reached[unvisited].max()]
        order.append(choices[costs[order[-1], choices].argmin()])
        unvisited = unvisited[unvisited != order[-1]]
    return np.array(order)
