import itertools
import re

import networkx
import numpy as np
import pytest
from scipy.sparse.csgraph import floyd_warshall
from scipy.spatial.distance import cdist

from bench import datasets
from bench.graph import data as graph_data
from fastclust.graph import Digraph, Graph, tours
from fastclust.graph.tours import tour


def brute_force(costs, stops, closed, start):
    walks = (order + order[:closed] for order in itertools.permutations(stops) if start in (None, order[0]))
    return min(sum(costs[leg] for leg in itertools.pairwise(walk)) for walk in walks)


def assert_is_a_tour(found, edges, weights, directed, stops, closed):
    assert set(stops) <= set(found.nodes)
    assert found.nodes[0] == found.nodes[-1] or not closed
    assert found.cost == pytest.approx(weights[found.edges].sum())
    for leg, row in zip(itertools.pairwise(found.nodes), found.edges, strict=True):
        assert tuple(edges[row]) in ([leg] if directed else [leg, leg[::-1]])


@pytest.mark.parametrize("kind", [Digraph, Graph])
@pytest.mark.parametrize(("closed", "start"), [(True, None), (True, 7), (False, None), (False, 2)])
def test_equals_brute_force(kind, closed, start):
    rng = np.random.default_rng(0)
    for n_edges in range(4, 40):
        edges, weights = rng.integers(8, size=(n_edges, 2)), rng.integers(1, 9, n_edges)
        g, stops = kind.from_edges(*edges.T, weights, n_nodes=8), rng.integers(7, size=5).tolist()
        costs = floyd_warshall(g.to_scipy())
        best = brute_force(costs, {*stops, stops[0] if start is None else start}, closed, start)
        found = tour(g, stops, closed=closed, start=start)
        assert (np.inf if found is None else found.cost) == best
        if found is not None:
            assert found.optimal
            assert start in (None, found.nodes[0])
            assert_is_a_tour(found, edges, weights, kind.directed, stops, closed)


@pytest.mark.parametrize("shape", ["symmetric", "asymmetric", "one way"])
@pytest.mark.parametrize(("closed", "start"), [(True, None), (False, None), (False, 0)])
def test_local_search_finds_small_optima(shape, closed, start, monkeypatch):
    weights = np.random.default_rng(1).random(16 * 16)
    edges = np.indices((16, 16)).reshape(2, -1).T
    if shape == "one way" and not closed:
        kept = edges[:, 0] // 6 <= edges[:, 1] // 6
        edges, weights = edges[kept], weights[kept]
    g = (Graph if shape == "symmetric" else Digraph).from_edges(*edges.T, weights)
    exact = tour(g, closed=closed, start=start)
    monkeypatch.setattr(tours, "_MOST_FOR_EXACT", 12)
    found = tour(g, closed=closed, start=start, rng=0)
    assert (found.cost, found.optimal) == (pytest.approx(exact.cost), False)
    assert_is_a_tour(found, edges, weights, g.directed, range(16), closed)


def tsplib(name):
    text = datasets.path(f"tsplib/{name}.tsp").read_text()
    numbers = np.array(re.findall(r"-?[\d.]+", text.split("_SECTION")[1]), float)
    if "EXPLICIT" in text:
        matrix = np.zeros((n := int((2 * len(numbers)) ** 0.5), n))
        matrix[np.tril_indices(n)] = numbers
        return matrix + matrix.T
    points = numbers.reshape(-1, 3)[:, 1:]
    if "EUC_2D" in text:
        return np.floor(cdist(points, points) + 0.5)
    north, east = (3.141592 * (np.trunc(points) + 5 / 3 * (points - np.trunc(points))) / 180).T
    across, apart, both = np.cos(east - east[:, None]), north - north[:, None], north + north[:, None]
    cosines = ((1 + across) * np.cos(apart) - (1 - across) * np.cos(both)) / 2
    return np.floor(6378.388 * np.arccos(cosines.clip(max=1)) + 1)


@pytest.mark.parametrize(
    ("name", "optimum"), [("burma14", 3323), ("ulysses16", 6859), ("gr17", 2085), ("berlin52", 7542)]
)
def test_tsplib_optima(name, optimum):
    found = tour(Graph.from_scipy(tsplib(name)), rng=0)
    assert (found.cost, found.optimal) == (optimum, name != "berlin52")


def test_ten_cities_by_air():
    source, target, km, _ = graph_data.openflights()
    cities = ["BOS", "JNU", "LHR", "NRT", "SYD", "GRU", "CPT", "DEL", "KEF", "LIM"]
    found, theirs = tour(Digraph.from_edges(source, target, km), cities), networkx.DiGraph()
    theirs.add_weighted_edges_from(zip(source, target, km, strict=True))
    lengths = [networkx.single_source_dijkstra_path_length(theirs, city) for city in cities]
    costs = np.array([[row[city] for city in cities] for row in lengths])
    orders = np.pad(list(itertools.permutations(range(1, 10))), [(0, 0), (1, 1)])
    assert found.cost == pytest.approx(costs[orders[:, :-1], orders[:, 1:]].sum(axis=1).min())
    assert_is_a_tour(found, list(zip(source, target, strict=True)), km, True, cities, True)


def test_twenty_nodes_are_exact_and_one_is_free():
    line = Graph.from_edges(range(20), range(1, 21))
    assert tour(line, range(20), closed=False)[2:] == (19, True)
    assert tour(line)[2:] == (40, False)
    assert tour(line, [3]) == ([3], [], 0, True)


def test_bad_input():
    g = Digraph.from_edges(["a"], ["b"], [-1])
    for nodes, message in [([], "empty"), (["c"], "'c'"), (None, "negative"), ("a", "collection")]:
        with pytest.raises((ValueError, TypeError), match=message):
            tour(g, nodes)
