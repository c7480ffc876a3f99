import numpy as np
import pytest
import scipy.sparse
import sklearn.cluster

import fastclust as fc
from bench import datasets
from fastclust.diagnostics.hostile import SHAPES, hostile


def thinned(kind, n, d, dtype):
    X = hostile(kind, n, d, dtype) * (np.random.default_rng(n).random((n, d)) < 0.3)
    X[0, 0] = np.abs(X).max() or 1
    return X


def test_numba_distances_equal_the_dense_ones(kind, dtype, metric, assert_close):
    for n, d, k in SHAPES:
        X, centers = np.split(thinned(kind, n + k, d, dtype), [n])
        found, expected = (
            fc.assign(scipy.sparse.csr_array(X), centers, metric=metric),
            fc.reference.assign(X, centers, metric=metric),
        )
        assert found.labels.tolist() == expected.labels
        assert_close(found.distances, expected.distances)
        limited = {"metric": metric, "max_distance": expected.distances[0]}
        assert (
            fc.assign(scipy.sparse.csr_array(X), centers, **limited).labels.tolist()
            == fc.reference.assign(scipy.sparse.csr_array(X), centers, **limited).labels
        )
        assert_close(
            fc.pairwise_distances(scipy.sparse.csr_array(X), centers, metric=metric),
            fc.reference.pairwise_distances(X, centers, metric=metric),
        )


@pytest.mark.filterwarnings("ignore:only .* clusters exist")
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("weighted", [False, True])
def test_numba_lloyd_equals_reference(kind, dtype, metric, weighted):
    X = thinned(kind, 60, 30, dtype)
    options = {
        "init": X[X.any(axis=1)][:7],
        "metric": metric,
        "max_iter": 6,
        "sample_weight": np.arange(1, 61) % 4 * 0.3 if weighted else None,
    }
    fit, expected = fc.kmeans(scipy.sparse.csr_array(X), 7, **options), fc.reference.kmeans(X, 7, **options)
    assert (fit.labels.tolist(), fit.centers.tolist(), fit.n_iter) == (
        expected.labels,
        expected.centers,
        expected.n_iter,
    )
    assert fit.inertia == pytest.approx(expected.inertia, rel=1e-11)


@pytest.mark.parametrize(
    "form", ["csr_matrix", "csc_array", "coo_array", "lil_array", "wide indices", "untidy"]
)
def test_every_format_gives_the_dense_fit(form):
    X = thinned("noise", 200, 40, np.float64)
    matrix = getattr(scipy.sparse, form, scipy.sparse.csr_array)(X)
    if form == "wide indices":
        matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    if form == "untidy":  # each value is stored as two halves
        matrix = scipy.sparse.csr_array(
            (matrix.data.repeat(2) / 2, matrix.indices.repeat(2), 2 * matrix.indptr), X.shape
        )
    stored = matrix.nnz
    lloyd = {"algorithm": "lloyd", "rng": 0}
    np.testing.assert_array_equal(fc.kmeans(matrix, 6, **lloyd).centers, fc.kmeans(X, 6, **lloyd).centers)
    tidy = scipy.sparse.csr_array(X)
    np.testing.assert_array_equal(fc.kmeans(matrix, 6, rng=0).centers, fc.kmeans(tidy, 6, rng=0).centers)
    assert matrix.nnz == stored


def test_scikit_learns_labels_on_the_news_with_any_threads():
    X = datasets.news(np.float64)
    start = datasets.start(X, 8)
    for n_threads in (1, 7):
        with fc.config(n_threads=n_threads):
            np.testing.assert_array_equal(
                fc.kmeans(X, 8, init=start).labels, sklearn.cluster.KMeans(8, init=start).fit(X).labels_
            )


@pytest.mark.parametrize(
    "call",
    [lambda X, **options: fc.kmeans(X, 1, **options), lambda X, **options: fc.assign(X, [[1, 1]], **options)],
)
def test_bad_input(call, metric):
    with pytest.raises(ValueError, match=r"X contains NaN.* row 2"):
        call(scipy.sparse.csr_array([[1, 1], [0, 0], [0, np.nan]]), metric=metric)
    with pytest.raises(ValueError, match="not a valid sparse"):
        call(scipy.sparse.csr_array(([1.0], [9], [0, 1]), shape=(1, 2)), metric=metric)
    with pytest.raises(ValueError, match="only dense"):
        call(scipy.sparse.eye_array(2), backend="reference")


@pytest.mark.parametrize("seed", range(6))
def test_seeding_survives_an_offset(seed):
    X = np.random.default_rng(0).random((300, 3)) + 20 * np.eye(3).repeat(100, axis=0) + 1e10
    assert sorted(fc.kmeans_plusplus(scipy.sparse.csr_array(X), 3, rng=seed).indices // 100) == [0, 1, 2]


def test_centres_that_cannot_fit_are_refused_at_once(monkeypatch):
    monkeypatch.setattr("fastclust.runtime.memory.available_bytes", lambda: 10**9)
    X = scipy.sparse.eye_array(3000, 2**20, format="csr")
    for call in (fc.kmeans, fc.kmeans_plusplus, lambda X, k: fc.KMeans(k).fit(X)):
        with pytest.raises(MemoryError, match=r"2,000 dense centres .* GB.* fewer clusters"):
            call(X, 2000)


@pytest.mark.parametrize("rows", [[[1e-140, 0], [1e-140, 0]], [[1e142, 0], [0, 1]], [[1e-130, 0], [0, 1]]])
def test_extreme_values_are_accepted_as_in_dense_rows(rows):
    sparse, dense = (fc.kmeans(X, 1, rng=0) for X in (scipy.sparse.csr_array(rows), rows))
    np.testing.assert_array_equal(sparse.centers, dense.centers)
