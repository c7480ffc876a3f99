import math

import numpy as np
import pytest
import scipy.sparse

import fastclust as fc
from bench import datasets
from fastclust.diagnostics.hostile import hostile
from fastclust.kernels import int8_screen as search
from fastclust.neighbors import methods as neighbors
from fastclust.neighbors import tree_search as balls
from fastclust.reference.distances import least_reported
from tests.neighbors.walks import points_measured


@pytest.mark.parametrize(
    ("d", "max_cost_ratio"),
    [(1, 0.0), (3, 0.0), (21, 0.0), (21, math.inf)],
    ids=["line", "tree", "floats", "bytes"],
)
def test_numba_search_equals_reference(d, max_cost_ratio, kind, dtype, monkeypatch):
    """The deciding distance is summed by NumPy here, for inputs too large for plain Python."""
    monkeypatch.setattr(search, "MAX_COST_RATIO", max_cost_ratio)
    X = hostile(kind, 701, d, dtype)
    squared = sum((column[:, None] - column) ** 2 for column in X.T.astype(float))
    np.testing.assert_array_equal(
        fc.nearest_neighbors(X[:99], X, k=29).indices, squared[:99].argsort(kind="stable")[:, :29]
    )
    np.fill_diagonal(squared, np.inf)
    np.testing.assert_array_equal(fc.nearest_neighbors(X, k=5).indices, squared.argsort(kind="stable")[:, :5])
    radius = np.sqrt(np.sort(squared[0])[20])
    is_within, rows = np.triu(np.sqrt(squared) <= radius), X.tolist()
    for i, j in np.argwhere(np.triu(np.sqrt(squared) <= radius * (1 + 1e-6)) & ~is_within).tolist():
        reported = least_reported(rows[i], rows[j], "euclidean", X)
        is_within[i, j] = min(reported, float(dtype(reported))) <= radius
    np.testing.assert_array_equal(fc.pairs_within(X, radius)[:2], np.nonzero(is_within))


@pytest.mark.parametrize(
    ("d", "max_cost_ratio"), [(2, 0.0), (21, 0.0), (21, math.inf)], ids=["tree", "floats", "bytes"]
)
def test_few_and_many_neighbours_of_few_and_many_rows(d, max_cost_ratio, kind, dtype, monkeypatch):
    """Insertion, lists, heaps that later candidates enter, and shortlists that are sorted in pieces."""
    monkeypatch.setattr(search, "MAX_COST_RATIO", max_cost_ratio)
    Y = hostile(kind, 4100, d, dtype)
    X = Y[::63]
    squared = sum((ours[:, None] - theirs) ** 2 for ours, theirs in zip(X.T, Y.T.astype(float), strict=True))
    for n, k in [(9, 4), (4100, 1), (4100, 25), (4100, 700), (450, 450)]:
        indices, distances = fc.nearest_neighbors(X, Y[:n], k=k)
        np.testing.assert_array_equal(indices, squared[:, :n].argsort(kind="stable")[:, :k])
        np.testing.assert_allclose(distances, np.take_along_axis(squared, indices, 1) ** 0.5, rtol=1e-6)


def test_close_calls_go_to_the_deciding_distance():
    """Every row is a permutation of one, so only the order of summation tells them apart."""
    rng = np.random.default_rng(0)
    Y = rng.permuted(np.tile(rng.random(21), (900, 1)), axis=1)
    expected = sum(column**2 for column in Y.T).argsort(kind="stable")
    for k in (3, 40, 300):
        assert (fc.nearest_neighbors(np.zeros((9, 21)), Y, k=k).indices == expected[:k]).all()


def test_the_published_sift_neighbours():
    queries = np.loadtxt(datasets.path("vectors/sift-query-3.tsv"), usecols=range(128))
    published = [[3031, 4079, 3164, 3718, 157], [2726, 924, 3638, 858, 1453], [762, 1046, 4906, 2905, 4142]]
    assert (fc.nearest_neighbors(queries, datasets.sift(), k=5).indices + 1).tolist() == published


def test_many_copies_of_one_point_are_not_quadratic(monkeypatch):
    """Every box is as near as the neighbours found, so only the row numbers can end a walk early."""
    X, counts = np.ones((20_000, 2)), []

    def search_and_count(X, Y, queries, tree, found, enough):
        counts.append(points_measured(X, queries[0], tree, found))
        return balls.search_tree(X, Y, queries, tree, found, enough)

    monkeypatch.setattr(neighbors, "search_tree", search_and_count)
    with fc.config(n_threads=1):
        found = fc.nearest_neighbors(X, k=2)
    assert found.indices[[0, 1, -1]].tolist() == [[1, 2], [0, 2], [0, 1]]
    assert 0 < max(counts) <= 300


def test_words_one_edit_apart():
    words = datasets.words()[:3000]
    expected = np.nonzero(np.triu(fc.pairwise_distances(words, metric="levenshtein") <= 1, 1))
    np.testing.assert_array_equal(fc.pairs_within(words, 1, metric="levenshtein")[:2], expected)


def test_nothing_to_find():
    assert [len(part) for part in fc.pairs_within(np.empty((0, 2)), 1)] == [0, 0, 0]
    assert fc.nearest_neighbors(np.empty((0, 2)), [[1, 2]]).indices.shape == (0, 1)
    with pytest.raises(ValueError, match="k=2 is more than the 1"):
        fc.nearest_neighbors([[0], [1]], k=2)
    with pytest.raises(ValueError, match="radius"):
        fc.pairs_within([[0], [1]], -1)


@pytest.mark.parametrize("form", [np.array, scipy.sparse.csr_array])
@pytest.mark.parametrize(
    "call",
    [
        fc.nearest_neighbors,
        fc.pairwise_distances,
        lambda X: fc.pairs_within(X, 0),
        lambda X: fc.assign(X, [[3e-200]]),
    ],
)
def test_distances_that_underflow_among_ordinary_ones_are_refused(call, form):
    with pytest.raises(ValueError, match="underflow"):
        call(form([[1], [0], [3e-200], [4e-200]]))
