import networkx
import numpy as np
import pytest

from fastclust.graph import Digraph, Graph
from fastclust.graph.euler import euler_walk

BRIDGES = ["AB", "AB", "AC", "AC", "AD", "BD", "CD"]


def assert_walks_every_edge(walk, edges, directed):
    assert sorted(walk.edges) == list(range(len(edges)))
    for step, row in enumerate(walk.edges):
        taken = tuple(walk.nodes[step : step + 2])
        assert tuple(edges[row]) in ([taken] if directed else [taken, taken[::-1]])


def test_koenigsberg():
    assert euler_walk(Graph.from_edges(*zip(*BRIDGES, strict=True))) is None
    for removed in range(7):
        bridges = BRIDGES[:removed] + BRIDGES[removed + 1 :]
        assert_walks_every_edge(euler_walk(Graph.from_edges(*zip(*bridges, strict=True))), bridges, False)


@pytest.mark.parametrize("kind", [Digraph, Graph])
def test_a_walk_exists_when_networkx_says_so(kind):
    rng, n_walks = np.random.default_rng(0), 0
    for _ in range(400):
        edges = rng.integers(5, size=(rng.integers(1, 7), 2)).tolist()
        walk, theirs = euler_walk(kind.from_edges(*np.transpose(edges))), networkx.MultiDiGraph(edges)
        theirs = theirs if kind.directed else networkx.MultiGraph(edges)
        assert (walk is not None) == networkx.has_eulerian_path(theirs)
        if walk is not None:
            assert_walks_every_edge(walk, edges, kind.directed)
            assert (walk.nodes[0] == walk.nodes[-1]) == networkx.is_eulerian(theirs)
            n_walks += 1
    assert 50 < n_walks < 350


def test_a_long_walk_and_none_at_all():
    nodes = np.random.default_rng(0).integers(1000, size=1_200_001)
    assert len(set(euler_walk(Digraph.from_edges(nodes[:-1], nodes[1:])).edges)) == 1_200_000
    assert euler_walk(Graph()) == ([], [], 0)
