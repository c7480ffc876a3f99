"""An index gives the answers of the reference, whichever method it chose."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse

import fastclust as fc
from fastclust.diagnostics.hostile import hostile
from fastclust.neighbors import methods

RNG = np.random.default_rng(0)
ROWS = RNG.standard_normal((300, 12)).round(1)
ITEMS = dict.fromkeys(["euclidean", "sqeuclidean", "cosine", "correlation", "manhattan", "chebyshev"], ROWS)
ITEMS |= {
    "haversine": ROWS[:, :2].clip(-1.5, 1.5),
    "hamming": ROWS.round(),
    "jaccard": [set(np.flatnonzero(row > 0).tolist()) for row in ROWS],
    "levenshtein": ["".join(RNG.choice(list("abc"), 7)) for _ in ROWS],
}


@pytest.fixture
def prepared_only(monkeypatch):
    """Even a small search must use what the index has built."""
    monkeypatch.setattr(methods, "_DIRECT_WORK", 0)
    monkeypatch.setattr(methods, "_scan", None)


def deciding_distances(X, Y):
    return sum((ours[:, None] - theirs) ** 2 for ours, theirs in zip(X.T, Y.T.astype(float), strict=True))


@pytest.mark.parametrize(("n_features", "method"), [(2, "tree"), (7, "coded"), (150, "coded")])
def test_each_method_gives_the_deciding_order(n_features, method, kind, dtype, prepared_only):
    X, Y = np.split(hostile(kind, 1040, n_features, dtype), [39])
    X[::5] = Y[:8]
    index, squared = fc.Index(Y), deciding_distances(X, Y)
    assert getattr(index._prepared, method) is not None
    for n_queries, k in [(1, 1), (7, 10), (39, 30), (2, 1001)]:
        indices, distances = index.query(X[:n_queries], k)
        np.testing.assert_array_equal(indices, squared[:n_queries].argsort(kind="stable")[:, :k])
        np.testing.assert_allclose(
            distances, np.take_along_axis(squared[:n_queries], indices, 1) ** 0.5, 1e-6
        )


@pytest.mark.parametrize("n_features", [2, 40])
@pytest.mark.parametrize("odd", [0, 1e-20, 1e6, 1e25])
def test_odd_rows_and_queries_of_another_dtype(n_features, odd, dtype, prepared_only):
    X, Y = np.split(1000 + np.random.default_rng(1).standard_normal((909, n_features)), [9])
    X[3] = Y[500] = odd
    X, Y = X.astype(dtype), Y.astype(np.float32 if dtype == np.float64 else np.float64)
    found = fc.Index(Y).query(X, 5)
    np.testing.assert_array_equal(found.indices, deciding_distances(X, Y).argsort(kind="stable")[:, :5])
    assert found.distances.dtype == np.float64


@pytest.mark.parametrize("name", ITEMS)
def test_every_metric_equals_the_reference(name):
    X, Y = ITEMS[name][:15], ITEMS[name][10:]
    index = pickle.loads(pickle.dumps(fc.Index(Y, metric=name)))
    indices, distances = index.query(X, 4)
    expected = fc.reference.nearest_neighbors(X, Y, k=4, metric=name)
    assert (len(index), indices.tolist()) == (290, expected[0])
    radius = float(distances[0, 2])
    pairs = fc.reference.pairs_within(X, radius, Y=Y, metric=name)
    for found in index.within(X, radius), fc.pairs_within(X, radius, Y=Y, metric=name):
        assert (found.i.tolist(), found.j.tolist()) == pairs[:2]
        np.testing.assert_allclose(found.distances, pairs[2], atol=1e-12)
    limited = index.query(X, 4, max_distance=radius)
    np.testing.assert_array_equal(limited.indices, np.where(distances <= radius, indices, -1))


@pytest.mark.parametrize("n_features", [2, 40])
@pytest.mark.parametrize("n_queries", [3, 300])
def test_a_reported_distance_is_within_that_radius(n_features, n_queries, dtype):
    X, Y = np.split(np.random.default_rng(2).random((n_queries + 2000, n_features), dtype), [n_queries])
    index = fc.Index(Y)
    indices, distances = index.query(X, 20)
    for rank in range(20):
        i, j, _ = index.within(X, float(distances[0, rank]))
        assert j[i == 0].tolist() == sorted(indices[0, : rank + 1])


@pytest.mark.parametrize("forms", [(np.array, scipy.sparse.csr_array), (scipy.sparse.csr_array, np.array)])
def test_zero_rows_and_sparse_rows_under_cosine(forms):
    rows = ROWS * (np.arange(300) % 9 > 0)[:, None]
    expected = fc.reference.nearest_neighbors(rows[:12], rows, k=40, metric="cosine")[0]
    for X, Y in [(rows[:12], rows), (forms[0](rows[:12]), forms[1](rows))]:
        assert fc.Index(Y, metric="cosine").query(X, 40).indices.tolist() == expected


def test_it_owns_its_rows_and_serves_many_threads():
    Y = np.random.default_rng(3).random((4000, 32), np.float32)
    X, index = Y[:200].copy(), fc.Index(Y)
    expected = fc.nearest_neighbors(X, Y, k=3)
    Y[:] = 0
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda row: index.query(row[None], 3), X))
    for part, whole in zip(zip(*found, strict=True), expected, strict=True):
        np.testing.assert_array_equal(np.vstack(part), whole)


def test_no_queries_and_nothing_to_join():
    index = fc.Index(ROWS)
    assert index.query(ROWS[:0], 2).indices.shape == (0, 2)
    assert len(index.within(ROWS[:0], 1).i) == len(fc.pairs_within(ROWS, 1, Y=ROWS[:0]).i) == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fc.Index(ROWS[:0]), "Y is empty"),
        (lambda: fc.Index([[1, 2], [np.nan, 0]]), "Y contains NaN.* row 1"),
        (lambda: fc.Index([[1, 2], [np.inf, 0]], metric="cosine"), "Y contains NaN.* row 1"),
        (lambda: fc.Index(np.zeros((2, 2)), metric="precomputed"), "cannot be indexed"),
        (lambda: fc.Index(ROWS).query(ROWS[:, :5]), "X has 5 features, but Y has 12"),
        (lambda: fc.Index(ROWS).query(ROWS * np.nan), "X contains NaN"),
        (lambda: fc.Index(ROWS).query(ROWS, 301), "more than the 300"),
        (lambda: fc.Index(ROWS).query(ROWS, max_distance=-1), "max_distance"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("n_features", [3, 30])
@pytest.mark.parametrize("n_zero", [1, 8])
def test_a_few_zero_rows_do_not_make_every_pair_be_measured(n_features, n_zero, monkeypatch):
    Y, strips_of = np.random.default_rng(4).random((900, n_features)), methods.strips.strip
    Y[np.arange(n_zero) * 50 + 7] = 0
    distances, heights = fc.pairwise_distances(Y, metric="cosine"), []

    def counting(blocks, top, bottom, *others):
        heights.append(bottom - top)
        return strips_of(blocks, top, bottom, *others)

    monkeypatch.setattr(methods.strips, "strip", counting)
    expected = distances[:60].argsort(kind="stable")[:, :9]
    np.testing.assert_array_equal(fc.Index(Y, metric="cosine").query(Y[:60], 9).indices, expected)
    np.fill_diagonal(distances, np.inf)
    expected = distances.argsort(kind="stable")[:, :9]
    np.testing.assert_array_equal(fc.nearest_neighbors(Y, k=9, metric="cosine").indices, expected)
    pairs = fc.pairs_within(Y, 0.05, metric="cosine")
    np.testing.assert_array_equal(pairs[:2], np.nonzero(np.triu(distances <= 0.05)))
    assert sum(heights) <= 2 * n_zero


def test_a_huge_first_row_does_not_move_the_frame():
    Y = np.random.default_rng(5).random((900, 30), np.float32)
    Y[0] = 1e20
    assert 0 < fc.Index(Y)._prepared.coded.frame.origin.max() < 1
