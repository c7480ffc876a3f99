import math

import numpy as np
import pytest
from scipy.sparse import csgraph

import fastclust as fc
from bench.graph import data as graph_data
from fastclust.graph import Digraph, Graph, components, distances, hops, shortest_path
from fastclust.reference import graph as reference

WEIGHTS = {
    "uniform": lambda rng, n: rng.random(n),
    "ties and zeros": lambda rng, n: rng.integers(3, size=n),
    "ones": lambda rng, n: np.ones(n),
    "zeros": lambda rng, n: np.zeros(n),
    "heavy tail": lambda rng, n: rng.lognormal(0, 4, n),
    "all magnitudes": lambda rng, n: 10 ** rng.uniform(-320, 300, n),
}


def small_graphs(weights):
    for seed in range(40):
        rng, kind = np.random.default_rng(seed), Graph if seed % 4 == 0 else Digraph
        n_nodes = int(rng.integers(1, 14))
        source, target = rng.integers(n_nodes, size=(2, rng.integers(4 * n_nodes)))
        weight = WEIGHTS[weights](rng, len(source))
        rows = list(zip(source.tolist(), target.tolist(), weight.tolist(), strict=True))
        edges = rows if kind is Digraph else rows + [(b, a, w) for a, b, w in rows]
        yield kind.from_edges(source, target, weight, n_nodes=n_nodes), edges


def assert_is_path(path, g, edges, source, target, cost):
    if cost == math.inf:
        assert path is None
        return
    assert (path.nodes[0], path.nodes[-1], path.cost) == (source, target, cost)
    for a, b, row in zip(path.nodes[:-1], path.nodes[1:], path.edges, strict=True):
        assert edges[row][:2] == (a, b) or (not g.directed and edges[row][:2] == (b, a))
    assert sum(edges[row][2] for row in path.edges) == pytest.approx(cost)


@pytest.mark.parametrize("weights", WEIGHTS)
def test_searches_match_the_reference(weights):
    for g, edges in small_graphs(weights):
        counts, costs = reference.hops(g.n_nodes, edges, 0), reference.distances(g.n_nodes, edges, 0)
        assert (hops(g, 0).tolist(), distances(g, 0).tolist()) == (counts, costs)
        within = [reference.distances(g.n_nodes, edges, 0, limit) for limit in range(g.n_nodes + 8)]
        for target in g.nodes:
            assert_is_path(shortest_path(g, 0, target), g, edges, 0, target, costs[target])
            fewest = shortest_path(g, 0, target, weighted=False)
            assert_is_path(fewest, g, edges, 0, target, within[counts[target]][target])
            assert fewest is None or len(fewest.edges) == counts[target]
            for stops in (0, 1, 2, 7):
                path = shortest_path(g, 0, target, max_stops=stops)
                assert_is_path(path, g, edges, 0, target, within[stops + 1][target])
                assert path is None or len(path.edges) <= stops + 1
                limited = shortest_path(g, 0, target, weighted=False, max_stops=stops)
                assert limited == (fewest if counts[target] <= stops + 1 else None)


@pytest.mark.parametrize("connection", ["weak", "strong"])
def test_components_match_the_reference(connection):
    for g, edges in small_graphs("ones"):
        labels = components(g, connection=connection)
        assert labels.dtype == np.int32
        assert labels.tolist() == reference.components(g.n_nodes, edges, connection)


def rings():
    """Long cycles with nodes in random order, which sweeps cannot finish."""
    cycles = np.random.default_rng(0).permutation(600_000).reshape(3, -1)
    return np.append(cycles, cycles[0, 5]), np.append(np.roll(cycles, 1, axis=1), cycles[1, 5]), None


LARGE = {"power law": lambda: graph_data.power_law(dmax=3000), "grid": lambda: graph_data.grid(150)}


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("shape", LARGE)
def test_large_searches_match_scipy(shape, weights):
    source, target, _ = LARGE[shape]()
    g = Digraph.from_edges(source, target, WEIGHTS[weights](np.random.default_rng(1), len(source)))
    A, start = g.to_scipy(), source[0]
    costs = csgraph.dijkstra(A, indices=start)
    counts = np.nan_to_num(csgraph.dijkstra(A, indices=start, unweighted=True), posinf=-1)
    np.testing.assert_array_equal(distances(g, start), costs)
    np.testing.assert_array_equal(hops(g, start), counts)
    for end in np.flatnonzero(counts > 0)[::5000]:
        assert shortest_path(g, start, end).cost == costs[end]
        fewest = shortest_path(g, start, end, weighted=False)
        assert len(fewest.edges) == counts[end]
        assert shortest_path(g, start, end, max_stops=len(fewest.edges) - 1).cost == fewest.cost


@pytest.mark.parametrize("connection", ["weak", "strong"])
@pytest.mark.parametrize("make", [*LARGE.values(), rings])
def test_large_components_match_scipy(make, connection):
    g = Digraph.from_edges(*make())
    _, expected = csgraph.connected_components(g.to_scipy(), connection=connection)
    firsts = np.unique(expected, return_index=True)[1]
    np.testing.assert_array_equal(components(g, connection=connection), firsts.argsort().argsort()[expected])


def test_searches_resume_across_calls_and_threads():
    n = 2_200_000
    g = Digraph.from_edges(np.arange(n), np.arange(1, n + 1), np.full(n, 0.5))
    np.testing.assert_array_equal(hops(g, 0), np.arange(n + 1))
    np.testing.assert_array_equal(distances(g, 0), np.arange(n + 1) / 2)
    assert shortest_path(g, 0, n, weighted=False).cost == n / 2
    assert not components(g).any()
    edges, found = LARGE["power law"](), []
    for n_threads in (1, 3):
        with fc.config(n_threads=n_threads):
            found.append(hops(Digraph.from_edges(*edges), edges[0][0]))
    np.testing.assert_array_equal(*found)


@pytest.mark.parametrize("max_stops", [20, 21, 23, 27])
def test_a_high_limit_that_binds(max_stops):
    source, target, weight = graph_data.grid(12)
    edges = list(zip(source.tolist(), target.tolist(), (weight**8).tolist(), strict=True))
    g, costs = (
        Digraph.from_edges(source, target, weight**8),
        reference.distances(144, edges, 0, max_stops + 1),
    )
    for end in g.nodes:
        assert_is_path(shortest_path(g, 0, end, max_stops=max_stops), g, edges, 0, end, costs[end])


def test_a_dearer_prefix_is_kept_when_it_has_fewer_stops():
    g = Digraph.from_edges("sabsc", "abcbt", [1, 1, 1, 10, 1])
    assert shortest_path(g, "s", "t").nodes == list("sabct")
    assert shortest_path(g, "s", "t", max_stops=2) == (list("sbct"), [3, 2, 4], 12)
    assert shortest_path(g, "s", "t", max_stops=1) is None


def test_negative_weights_give_an_error_or_the_right_answer():
    g = Digraph.from_edges([0, 0, 2, 1], [1, 2, 1, 3], [1, 2, -2, 1])
    with pytest.raises(ValueError, match="negative weight in row 2"):
        distances(g, 0)
    for max_stops in (None, 1):
        with pytest.raises(ValueError, match="negative weight in row 2"):
            shortest_path(g, 0, 3, max_stops=max_stops)
    assert hops(g, 0).tolist() == [0, 1, 1, 2]
    g = Digraph.from_edges([0, 0, 1, 2], [1, 2, 3, 3], [1, 5, 1, -9])
    assert shortest_path(g, 0, 3, weighted=False) == ([0, 2, 3], [1, 3], -4)


def test_overflow_is_not_taken_for_no_path():
    with pytest.raises(ValueError, match="overflow"):
        distances(Digraph.from_edges([0, 1], [1, 2], [1e308, 1e308]), 0)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda g: hops(g, -1), ValueError, "source must be a node"),
        (lambda g: distances(g, [0]), TypeError, "source must be hashable"),
        (lambda g: shortest_path(g, 0, 2), ValueError, "target must be a node"),
        (lambda g: shortest_path(g, 0, 1, max_stops=-1), ValueError, "max_stops"),
        (lambda g: shortest_path(g, 0, 1, max_stops=1.5), TypeError, "max_stops"),
        (lambda g: shortest_path(g, 0, 1, weighted="no"), TypeError, "weighted"),
        (lambda g: components(g, connection="both"), ValueError, "connection"),
        (lambda g: hops(g.to_scipy(), 0), TypeError, "g must be"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call(Digraph.from_edges([0], [1]))
