import networkx
import numpy as np
import pytest

from bench.graph import data as graph_data
from fastclust.graph import Digraph, components, shortest_path


@pytest.fixture(scope="module")
def flights():
    source, target, km, airline = graph_data.openflights()
    G = networkx.DiGraph()
    G.add_weighted_edges_from(zip(source, target, km, strict=True))
    return Digraph.from_edges(source, target, km), G, list(zip(source, target, airline, strict=True))


def test_boston_to_juneau(flights):
    g, _, routes = flights
    for options in ({}, {"weighted": False}, {"max_stops": 1}):
        path = shortest_path(g, "BOS", "JNU", **options)
        assert path.cost == pytest.approx(5466.03, abs=0.005)
        assert [routes[row] for row in path.edges] == [("BOS", "SEA", "AA"), ("SEA", "JNU", "AS")]
    assert shortest_path(g, "BOS", "JNU", max_stops=0) is None


def test_three_kinds_of_route_where_they_differ(flights):
    g, G, routes = flights
    n_different = 0
    for a in ("BOS", "NAN", "LIS"):
        counts = networkx.single_source_shortest_path_length(G, a)
        cheapest = networkx.single_source_dijkstra_path_length(G, a)
        for b in sorted(airport for airport, count in counts.items() if count == 2)[::8]:
            walks = [[a, stop, b] for stop in G[a] if b in G[stop]]
            fewest = min(networkx.path_weight(G, walk, "weight") for walk in walks)
            walks += [[a, first, second, b] for first in G[a] for second in G[first] if b in G[second]]
            two_stops = min(networkx.path_weight(G, walk, "weight") for walk in walks)
            n_different += cheapest[b] + 1 < two_stops < fewest - 1
            cases = ({}, cheapest[b]), ({"weighted": False}, fewest), ({"max_stops": 2}, two_stops)
            for options, km in cases:
                path = shortest_path(g, a, b, **options)
                assert (path.nodes[0], path.nodes[-1], path.cost) == (a, b, pytest.approx(km, rel=1e-12))
                assert [routes[row][:2] for row in path.edges] == list(networkx.utils.pairwise(path.nodes))
    assert n_different >= 5


def test_wiki_vote_components_are_as_published():
    g = Digraph.from_edges(*graph_data.wiki_vote().astype(str))
    assert (g.n_nodes, g.n_edges) == (7115, 103_689)
    assert np.bincount(components(g)).max() == 7066
    assert np.bincount(components(g, connection="strong")).max() == 1300
