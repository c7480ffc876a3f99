"""The cheapest walk through chosen nodes: a travelling salesman's cycle over cheapest paths."""

from collections.abc import Hashable, Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fastclust.graph.adjacency import Adjacency
from fastclust.graph.cheapest import search, trace
from fastclust.graph.digraph import Digraph, adjacency_of
from fastclust.graph.tours_exact import exact_cycle
from fastclust.graph.tours_local import good_cycle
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
    adjacency, rng = adjacency_of(g), checks.as_generator(rng)
    stops = _stops(g, nodes)
    is_exact = len(stops) <= _MOST_FOR_EXACT
    if start is not None:
        first = g.index_of(start, "start")
        stops = np.append(first, stops[stops != first])
    if not len(stops):
        raise ValueError("nodes is empty")
    is_free = start is None and not closed
    costs = _costs(adjacency, stops, is_free)
    if not closed:
        costs[:, 0] = 0
    order = _greedy_order(costs)
    if np.isinf(costs[order, np.roll(order, -1)]).any():
        return None
    order = exact_cycle(costs) if is_exact else good_cycle(costs, order, rng)
    visits = stops[order[1:] - 1 if is_free else np.append(order, 0) if closed else order].tolist()
    legs = map_items(
        lambda leg: trace(adjacency, search(adjacency, *leg), *leg).copy(), list(pairwise(visits))
    )
    return Tour(*g.path_along(visits[0], np.concatenate([np.empty(0, np.intp), *legs])), is_exact)


def _stops(g: Digraph, nodes: Iterable[Hashable] | None) -> Array:
    if nodes is None:
        return np.arange(g.n_nodes)
    if not isinstance(nodes, Iterable) or (isinstance(nodes, str) and g.has_node(nodes)):
        raise TypeError(f"nodes must be a collection of nodes, got {nodes!r}")
    indices = [g.index_of(node, "each of nodes") for node in nodes]
    return np.array(
        sorted(indices) if isinstance(nodes, set | frozenset) else list(dict.fromkeys(indices)), np.intp
    )


def _costs(adjacency: Adjacency, stops: Array, is_free: bool) -> Array:
    """Between the stops. If the start `is_free`, an imaginary stop 0 reaches them all for nothing."""
    require_memory(10 * len(stops) ** 2, f"the costs between {len(stops):,} nodes", "choose fewer nodes")
    costs = np.zeros((len(stops) + is_free,) * 2)

    def fill(row: int) -> None:
        distances = search(adjacency, int(stops[row]), with_entries=False).distances
        costs[is_free + row, int(is_free) :] = distances[stops]

    map_items(fill, range(len(stops)))
    return costs


def _greedy_order(costs: Array) -> Array:
    """Go to the nearest of the stops that reach the most. If any order has a finite cost, this one has."""
    order, left, n_reached = [0], np.arange(1, len(costs)), np.isfinite(costs).sum(axis=1)
    while len(left):
        choices = left[n_reached[left] == n_reached[left].max()]
        order.append(choices[costs[order[-1], choices].argmin()])
        left = left[left != order[-1]]
    return np.array(order)
