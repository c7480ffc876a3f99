"""Paths and components of a graph on ``range(n_nodes)``, given as (source, target, weight) triples."""

import math
from collections.abc import Sequence

Edges = Sequence[tuple[int, int, float]]


def distances(n_nodes: int, edges: Edges, source: int, max_edges: int | None = None) -> list[float]:
    """The least total weight of a walk to each node, of at most `max_edges` edges, by Bellman-Ford."""
    costs = [0.0 if node == source else math.inf for node in range(n_nodes)]
    for _ in range(n_nodes if max_edges is None else max_edges):
        before = list(costs)
        for tail, head, weight in edges:
            costs[head] = min(costs[head], before[tail] + weight)
    return costs


def hops(n_nodes: int, edges: Edges, source: int) -> list[int]:
    """The distances when every edge weighs 1, with -1 for no path."""
    counts = distances(n_nodes, [(tail, head, 1) for tail, head, _ in edges], source)
    return [-1 if count == math.inf else int(count) for count in counts]


def components(n_nodes: int, edges: Edges, connection: str = "weak") -> list[int]:
    """Nodes that reach each other share a label; for "weak", along edges in either direction."""
    if connection == "weak":
        edges = [*edges, *((head, tail, weight) for tail, head, weight in edges)]
    reaches = [[count >= 0 for count in hops(n_nodes, edges, node)] for node in range(n_nodes)]
    lowest_nodes = [min(j for j in range(n_nodes) if reaches[i][j] and reaches[j][i]) for i in range(n_nodes)]
    return [sorted(set(lowest_nodes)).index(node) for node in lowest_nodes]
