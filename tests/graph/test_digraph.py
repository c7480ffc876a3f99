import pickle

import networkx
import numpy as np
import pytest
import scipy.sparse

import fastclust as fc
from fastclust.graph import Digraph, Graph, components, distances, shortest_path
from fastclust.kernels.csr import group_edges


@pytest.mark.parametrize(("n_nodes", "n_edges"), [(1, 5), (3, 600_000), (70_000, 300_000), (300_000, 9)])
def test_grouping_is_a_stable_sort(n_nodes, n_edges):
    rng = np.random.default_rng(0)
    source, target = (n_nodes * rng.random((2, n_edges)) ** 3).astype(np.int32)
    weights, order = rng.random(n_edges), source.argsort(kind="stable")
    expected = source[order].searchsorted(np.arange(n_nodes + 1)), target[order], order, weights[order]
    for n_threads in (1, 3):
        with fc.config(n_threads=n_threads):
            np.testing.assert_equal(tuple(group_edges(source, target, n_nodes, weights)), expected)
    bare = group_edges(source, target, n_nodes, with_rows=False)
    np.testing.assert_equal(tuple(bare), (*expected[:2], [], []))


@pytest.mark.parametrize("kind", [Digraph, Graph])
def test_adding_edges_equals_building_at_once(kind):
    rng, g = np.random.default_rng(0), kind()
    source, target = rng.choice(list("abcdefgh"), (2, 30)).tolist()
    weight = rng.integers(5, size=30)
    for row in range(30):
        g.add_edge(source[row], target[row], weight[row])
        whole = kind.from_edges(source[: row + 1], target[: row + 1], weight[: row + 1])
        assert (g.nodes, g.n_edges, g.adjacency_list()) == (whole.nodes, row + 1, whole.adjacency_list())
        if row % 4 == 0:
            np.testing.assert_equal(tuple(g.adjacency), tuple(whole.adjacency))


def test_numbered_nodes_mix_with_named_ones():
    g = Digraph.from_edges([0, 0, 0], [3, 1, 3])
    assert (list(g.nodes), g.children_of(np.int8(0)), g.children_of(2)) == ([0, 1, 2, 3], [3, 1], [])
    assert [g.has_node(name) for name in (3, 3.0, 0.5, 4, -1, "3", 10**400)] == [True] * 2 + [False] * 5
    g.add_node(1)
    g.add_node(("x", 1))
    g.add_edge(3, 9, 2)
    assert g.nodes == [0, 1, 2, 3, ("x", 1), 9]
    assert shortest_path(pickle.loads(pickle.dumps(g)), 0, 9) == ([0, 3, 9], [0, 3], 3)


@pytest.mark.parametrize("name", [-5, 10**12, 10**30, "NAN", (1, 2), 2.5, np.datetime64("2020-01-01")])
def test_any_hashable_is_a_name(name):
    g = Digraph.from_edges([name, 7], [7, "7" if isinstance(name, str) else 0])
    assert g.nodes[:2] == [name, 7]
    assert distances(g, name).tolist() == [0, 1, 2]


def test_empty_graphs():
    for g in (Digraph(), Graph.from_edges([], []), Digraph.from_scipy(np.zeros((0, 0)))):
        assert (g.nodes, g.to_scipy().shape, components(g, connection="strong").size) == ([], (0, 0), 0)
    assert distances(Digraph.from_edges([], [], [], n_nodes=2), 1).tolist() == [np.inf, 0]


def test_power_law_edges():
    edges = fc.powerlaw.edges(fc.powerlaw.distribution(1.3, 30, 5), rng=0)
    counts = np.zeros((edges.n_vertices,) * 2, int)
    np.add.at(counts, edges[:2], 1)
    np.testing.assert_array_equal(Digraph.from_edges(edges).adjacency_matrix("count"), counts)


@pytest.mark.parametrize("dtype", ["u1", ">i4", "i8", "u8"])
def test_columns_of_any_layout_are_copied(dtype):
    table = np.array([[0, 1, 4], [1, 2, 5]], dtype)
    g = Digraph.from_edges(*table.T)
    table[:] = 0
    assert distances(g, 0).tolist() == [0, 4, 9]


def test_parallel_edges_stay_separate():
    edges = [0, 0, 0, 1, 1], [1, 1, 1, 1, 0], [5, 3, 4, 2, 0]
    g, both = Digraph.from_edges(*edges), Graph.from_edges(*edges)
    assert shortest_path(g, 0, 1) == shortest_path(g, 0, 1, weighted=False) == ([0, 1], [1], 3)
    assert shortest_path(g, 1, 0) == ([1, 0], [4], 0)
    assert g.to_scipy().nnz == 3
    for combine, directed, undirected in [
        ("min", [0, 3, 0, 2], [0, 0, 0, 2]),
        ("sum", [0, 12, 0, 2], [0, 12, 12, 2]),
        ("count", [0, 3, 1, 1], [0, 4, 4, 1]),
    ]:
        assert g.adjacency_matrix(combine).ravel().tolist() == directed
        assert both.adjacency_matrix(combine).ravel().tolist() == undirected


@pytest.mark.parametrize("index", [np.int32, np.int64])
def test_scipy_duplicates_and_zeros_are_edges(index):
    ends = np.array([[0, 0, 1], [1, 1, 2]], index)
    A = scipy.sparse.coo_array(([5.0, 3.0, 0.0], tuple(ends)), shape=(4, 4))
    assert shortest_path(Digraph.from_scipy(A), 0, 2) == ([0, 1, 2], [1, 2], 3)
    assert distances(Digraph.from_scipy(A.tocsr()), 0).tolist() == [0, 8, 8, np.inf]
    assert Graph.from_scipy(A).n_edges == 3
    symmetric = Graph.from_scipy(A).to_scipy()
    assert Graph.from_scipy(symmetric).n_edges == 2
    assert (Graph.from_scipy(symmetric).to_scipy("sum") != symmetric).nnz == 0


@pytest.mark.parametrize("kind", [Digraph, Graph])
def test_networkx_both_ways(kind):
    g = kind.from_edges("aabc", "bbcc", [2, 0, 1, 7])
    g.add_node("alone")
    G = g.to_networkx()
    assert (G.is_directed(), list(G), G["a"]["b"][1]) == (g.directed, g.nodes, {"weight": 0})
    back = kind.from_networkx(G)
    assert (back.nodes, back.n_edges) == (g.nodes, 4)
    np.testing.assert_array_equal(back.adjacency_matrix("sum"), g.adjacency_matrix("sum"))
    assert distances(kind.from_networkx(networkx.path_graph(3)), 2).tolist() == [2, 1, 0]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: Digraph.from_edges([0, 1], [1, 2], [1, np.nan]), ValueError, "weight .* row 1"),
        (lambda: Graph.from_edges([0, 1], [1, 2], [1, np.inf]), ValueError, "weight .* row 1"),
        (lambda: Digraph.from_edges([0, 1], [1, 2], [None, 1]), ValueError, "weight .* row 0"),
        (lambda: Digraph.from_edges([0, 1], [1, 2], [1]), ValueError, "weight must have shape"),
        (lambda: Digraph.from_edges([0, 1], [1]), ValueError, "source has 2 rows"),
        (lambda: Digraph.from_edges([0, 1], [1, 2], n_nodes=2), ValueError, "n_nodes.* row 1"),
        (lambda: Digraph.from_edges([-1], [1], n_nodes=2), ValueError, "n_nodes.* row 0"),
        (lambda: Digraph.from_edges([0], [1], n_nodes=2**31), ValueError, "fewer than"),
        (lambda: Digraph.from_edges("a", "b", n_nodes=2), TypeError, "source must hold integers"),
        (lambda: Digraph.from_edges("ab", ["b", None]), ValueError, "target .* missing .* row 1"),
        (lambda: Digraph.from_edges(np.array([0, np.nan]), [1, 2]), ValueError, "source .* missing .* row 1"),
        (lambda: Digraph.from_edges([[0]], [[1]]), TypeError, "hashable"),
        (lambda: Digraph.from_edges([0]), TypeError, "target is required"),
        (lambda: Digraph().add_edge(0, 1, np.nan), ValueError, "weight"),
        (lambda: Digraph().add_edge(0, 1, np.inf), ValueError, "weight"),
        (lambda: Digraph().add_edge(0, None), ValueError, "b must name a node"),
        (lambda: Digraph().children_of("a"), ValueError, "must be a node"),
        (lambda: Digraph().to_scipy("max"), ValueError, "combine"),
        (lambda: Digraph.from_scipy(np.ones((2, 3))), ValueError, "square"),
        (lambda: Digraph.from_networkx({}), TypeError, "NetworkX"),
        (lambda: Digraph.from_edges([0], [10**6]).adjacency_matrix(), MemoryError, "to_scipy"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_the_order_of_the_nodes_cannot_be_spoiled():
    g = Digraph.from_edges("cb", "ba")
    with pytest.raises(TypeError, match="cannot be reordered"):
        g.nodes.sort()
    g.nodes.append("x")
    g.add_node("d")
    assert g.nodes == pickle.loads(pickle.dumps(g)).nodes == ["c", "b", "a", "d"]


def test_names_are_numbered_across_batches(monkeypatch):
    monkeypatch.setattr(fc.graph.names, "_BATCH", 2)
    g = Digraph.from_edges("cbdac", "baabe")
    assert g.adjacency_list() == {"c": ["b", "e"], "b": ["a"], "a": ["b"], "d": ["a"], "e": []}
    assert g.nodes == list("cbade")
