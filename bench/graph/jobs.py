"""The cases, contenders and checks for graphs. Searches get a graph that each library has already built."""

from functools import cached_property, lru_cache

import numpy as np
import scipy.sparse
from scipy.sparse import csgraph

import fastclust as fc
from bench.graph.data import grid, power_law
from bench.harness import Case, contender, need


class Built:
    """One edge list in each library's form, with a start and an end that is 90% of the way out from it."""

    def __init__(self, source, target, weight):
        self.edges, self.start = (source, target, weight), int(source[0])
        self.ours = fc.graph.Digraph.from_edges(*self.edges)
        self.scipy = self.ours.to_scipy()
        self.distances = csgraph.dijkstra(self.scipy, indices=self.start)
        self.end = int(self.distances.argsort()[int(0.9 * np.isfinite(self.distances).sum())])

    @cached_property
    def igraph(self):
        entries = self.scipy.tocoo()
        edges, weights = np.column_stack(entries.coords), {"weight": entries.data.tolist()}
        return need("igraph").Graph(self.ours.n_nodes, edges, directed=True, edge_attrs=weights)

    @cached_property
    def hops(self):
        return np.nan_to_num(csgraph.dijkstra(self.scipy, indices=self.start, unweighted=True), posinf=-1)


built = lru_cache(maxsize=1)(lambda make: (Built(*make()),))


def cases(name, make, goals):
    return [Case(job, name, lambda: built(make), goal) for job, goal in goals.items()]


SEARCHES, COMPONENTS = ("hops", "distances", "cheapest path", "fewest hops"), ("weak", "strong")
OTHERS = dict.fromkeys([f"{connection} components" for connection in COMPONENTS], 2)
CASES = [
    *cases(
        "power law, 0.96M nodes, 5.0M edges",
        power_law,
        {"graph build": 3, "hops": 3, "distances": 3, "cheapest path": 2, "fewest hops": 2, **OTHERS},
    ),
    *cases("1,000 x 1,000 grid", grid, {**dict.fromkeys(SEARCHES, 1), **OTHERS}),
    *cases("1,000 x 1,000 grid, unweighted", lambda: (*grid()[:2], np.ones(3_996_000)), {"fewest hops": 1}),
]

JOBS = {
    "graph build": {
        "fastclust": lambda g: fc.graph.Digraph.from_edges(*g.edges),
        "SciPy": lambda g: scipy.sparse.csr_array((g.edges[2], g.edges[:2]), shape=g.scipy.shape),
    },
    "hops": {
        "fastclust": lambda g: fc.graph.hops(g.ours, g.start),
        "SciPy": lambda g: csgraph.breadth_first_order(
            g.scipy, g.start
        ),  # its fastest, though without counts
    },
    "distances": {
        "fastclust": lambda g: fc.graph.distances(g.ours, g.start),
        "SciPy": lambda g: csgraph.dijkstra(g.scipy, indices=g.start),
    },
    "cheapest path": {
        "fastclust": lambda g: fc.graph.shortest_path(g.ours, g.start, g.end),
        "SciPy": lambda g: csgraph.dijkstra(g.scipy, indices=g.start, return_predecessors=True),
        "igraph": lambda g: g.igraph.get_shortest_path(g.start, g.end, "weight"),
    },
    "fewest hops": {  # the peers do not take the cheapest among ties
        "fastclust": lambda g: fc.graph.shortest_path(g.ours, g.start, g.end, weighted=False),
        "SciPy": lambda g: csgraph.breadth_first_order(g.scipy, g.start),
        "igraph": lambda g: g.igraph.get_shortest_path(g.start, g.end),
    },
    **{
        f"{kind} components": {
            "fastclust": lambda g, kind=kind: fc.graph.components(g.ours, connection=kind),
            "SciPy": lambda g, kind=kind: csgraph.connected_components(g.scipy, connection=kind)[1],
            "igraph": lambda g, kind=kind: g.igraph.connected_components(kind).membership,
        }
        for kind in COMPONENTS
    },
}
for job, runs in JOBS.items():
    for library, run in runs.items():
        contender(job, library)(run)


def check_build(found, g, *, exact):
    sums = (found.to_scipy("sum") if exact else found).sum(axis=1)
    np.testing.assert_allclose(sums, np.bincount(g.edges[0], g.edges[2], len(sums)))


def check_hops(found, g, *, exact):
    assert np.array_equal(found, g.hops) if exact else len(found[0]) == np.sum(g.hops >= 0)


def check_distances(found, g, *, exact):
    np.testing.assert_array_equal(found, g.distances)


def nodes_of(found, g):
    """The path in any library's answer; SciPy's has predecessors."""
    if not isinstance(found, tuple) or isinstance(found, fc.graph.Path):
        return getattr(found, "nodes", found)
    nodes = [g.end]
    while nodes[-1] != g.start:
        nodes.append(found[1][nodes[-1]])
    return nodes[::-1]


def check_cheapest(found, g, *, exact):
    nodes = nodes_of(found, g)
    np.testing.assert_allclose(g.scipy[nodes[:-1], nodes[1:]].sum(), g.distances[g.end])


def check_fewest(found, g, *, exact):
    assert len(nodes_of(found, g)) - 1 == g.hops[g.end]


def check_components(connection):
    def check(labels, g, *, exact):
        count, expected = csgraph.connected_components(g.scipy, connection=connection)
        assert len(np.unique(labels)) == len(np.unique(np.int64(count) * expected + labels)) == count

    return check


CHECKS = {
    "graph build": check_build,
    "hops": check_hops,
    "distances": check_distances,
    "cheapest path": check_cheapest,
    "fewest hops": check_fewest,
    **{f"{connection} components": check_components(connection) for connection in COMPONENTS},
}
