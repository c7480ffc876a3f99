import collections
import tracemalloc

import numpy as np
import pytest
from scipy.stats import chisquare

import fastclust as fc
from fastclust.powerlaw.chunks import edge_chunks, implicit_graph
from fastclust.powerlaw.permutation import N_ROUNDS, permutation_of, permute

WANTED = fc.powerlaw.distribution(1.3, 1000, 30)


def whole(distribution, **options):
    return np.concatenate([chunk[:2] for chunk in edge_chunks(distribution, **options)], axis=1)


def images(size, values, rng):
    values = np.array(values, np.int64)
    permute(permutation_of(size, rng.integers(2**32, size=N_ROUNDS, dtype=np.uint32)), values)
    return values


@pytest.mark.parametrize("mode", ["both", "edges", "vertices", "none"])
def test_degrees_are_exact_whatever_the_chunks_and_threads(mode):
    source, target = ends = whole(WANTED, permute=mode, rng=0)
    for end in ends:
        np.testing.assert_array_equal(np.unique(np.bincount(end), return_counts=True), WANTED)
    assert np.array_equal(np.bincount(source), np.bincount(target)) == (mode in ("edges", "none"))
    n_distinct = len(np.unique(source.astype(np.int64) << 32 | target))
    assert n_distinct == (pytest.approx(82_348, abs=150) if mode in ("both", "edges") else WANTED.n_vertices)
    with fc.config(n_threads=1):
        np.testing.assert_array_equal(whole(WANTED, permute=mode, rng=0, chunk_size=9999), ends)


def test_unpermuted_chunks_are_the_plain_list():
    given = [0, 3, 1, 7], [2, 2, 3, 0]
    np.testing.assert_array_equal(whole(given, permute="none"), fc.powerlaw.edges(given, permute="none")[:2])
    assert list(edge_chunks(([0], [5]))) == []


@pytest.mark.parametrize("size", [1, 2, 31, 1024, 1025, 65_537])
def test_it_is_a_permutation(size):
    np.testing.assert_array_equal(np.sort(images(size, range(size), np.random.default_rng(0))), range(size))


def test_permutations_look_uniform():
    rng = np.random.default_rng(0)
    orders = collections.Counter(tuple(images(4, range(4), rng)) for _ in range(2400))
    assert len(orders) == 24
    assert chisquare(list(orders.values())).pvalue > 1e-3
    cells = images(3 * 10**17, range(100_000), rng) // 10**16
    assert chisquare(np.bincount(cells[:-1] * 30 + cells[1:])).pvalue > 1e-3


def test_a_trillion_edges_take_no_memory():
    def last_sources():
        graph = implicit_graph(([1, 1000], [10**12, 10**9]), "edges", 0)
        return graph, graph.edges(graph.n_edges - 10_000, graph.n_edges).source

    last_sources()  # compiling takes memory of its own
    tracemalloc.start()
    graph, source = last_sources()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * source.nbytes
    assert source.dtype == np.int64
    assert source.max() < graph.n_vertices
    assert np.mean(source >= 10**12) == pytest.approx(0.5, abs=0.02)


def test_bad_arguments_are_refused_before_the_first_chunk():
    with pytest.raises(ValueError, match="chunk_size"):
        edge_chunks(WANTED, chunk_size=0)
    with pytest.raises(ValueError, match="permute"):
        edge_chunks(WANTED, permute="all")
