import tracemalloc

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.metrics import silhouette_samples

import fastclust as fc
from fastclust.evaluate.silhouette import mean_distances as silhouette_sums
from fastclust.reference import evaluation as reference

rng = np.random.default_rng(0)
COUNTS = rng.poisson(0.4, (70, 4)).astype(float)  # with equal rows and zero rows
LABELS = np.append(rng.choice([-1, 0, 3, 8, 70_000], 69), 5)
WORDS = ["".join(rng.choice(list("abc"), rng.integers(6))) for _ in LABELS]


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(silhouette_sums, "_MAX_HEIGHT", 12)
    monkeypatch.setattr(silhouette_sums, "_MAX_WIDTH", 19)


def test_a_row_alone_scores_zero():
    assert_allclose(fc.silhouette([[0], [2], [10]], [4, 4, 9]), [0.8, 0.75, 0])
    assert_array_equal(fc.silhouette(np.ones((4, 2)), [0, 0, 1, 1]), 0)


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cosine", "manhattan", "hamming", "jaccard"])
@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_rows_equal_the_reference(small_blocks, metric, form):
    expected = reference.silhouette(COUNTS, LABELS, metric=metric)
    assert_allclose(fc.silhouette(form(COUNTS), LABELS, metric=metric), expected, atol=1e-10)


@pytest.mark.parametrize(
    ("X", "metric"),
    [
        (WORDS, "levenshtein"),
        (list(map(set, WORDS)), "jaccard"),
        (rng.uniform(-1.5, 1.5, (70, 2)), "haversine"),
    ],
)
def test_other_items_equal_the_reference(small_blocks, X, metric):
    expected = reference.silhouette(X, LABELS, metric=metric)
    assert_allclose(fc.silhouette(X, LABELS, metric=metric), expected, atol=1e-10)


def test_given_distances_need_not_be_symmetric(small_blocks):
    uphill = numba.njit(lambda a, b: abs(a[0] - b[0]) + max(b[1] - a[1], 0.0))
    expected = reference.silhouette(COUNTS, LABELS, metric=uphill)
    matrix = reference.pairwise_distances(COUNTS, metric=uphill)
    assert_allclose(fc.silhouette(COUNTS, LABELS, metric=uphill), expected, atol=1e-10)
    assert_allclose(fc.silhouette(matrix, LABELS, metric="precomputed"), expected, atol=1e-10)


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cosine"])
@pytest.mark.parametrize(("n_features", "n_clusters"), [(2, 2), (16, 9), (70, 900)])
def test_equals_scikit_learn_on_any_thread_count(dtype, metric, n_features, n_clusters):
    rng = np.random.default_rng(1)
    labels = rng.integers(n_clusters, size=1301)
    X = (rng.normal(size=(1301, n_features)) + labels[:, None] % 3).astype(dtype)
    with fc.config(n_threads=1):
        scores = fc.silhouette(X, labels, metric=metric)
    with fc.config(n_threads=3):
        assert_array_equal(fc.silhouette(X, labels, metric=metric), scores)
    expected = silhouette_samples(X.astype(float), labels, metric=metric)
    assert_allclose(scores, expected, atol=1e-5 if dtype == np.float32 else 1e-9)


def test_an_offset_changes_nothing(dtype, metric):
    X = np.tile(COUNTS, 5) + (30_000 if dtype == np.float32 else 1.7e9) * (metric != "cosine")
    expected = reference.silhouette(X, LABELS, metric=metric)
    assert_allclose(fc.silhouette(X.astype(dtype), LABELS, metric=metric), expected, atol=1e-5)


@pytest.mark.parametrize("n_clusters", [3, 4000])
def test_holds_no_matrix(n_clusters):
    X, labels = np.random.default_rng(2).normal(size=(8000, 3)), np.arange(8000) % n_clusters
    fc.silhouette(X[:50], labels[:50])
    tracemalloc.start()
    with fc.config(n_threads=2):
        fc.silhouette(X, labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * len(X) ** 2 / 20


@pytest.mark.parametrize(
    ("X", "labels", "metric", "message"),
    [
        ([[0], [1], [2]], [0, 0, -1], "euclidean", "at least 2 clusters"),
        ([[0], [1], [2]], [-1, -1, -1], "euclidean", "at least 2 clusters"),
        ([[0], [1], [2]], [0, 1], "euclidean", "labels must have shape"),
        ([[0], [1], [np.nan]], [1, 1, 0], "euclidean", "row 2"),
        ([[0], [1e200], [-1e200]], [1, 1, 0], "euclidean", "overflow"),
        ([[0], [1e200], [-1e200]], [1, 1, 0], "sqeuclidean", "overflow"),
        ([[0], [1e-200], [3e-200]], [1, 1, 0], "euclidean", "underflow"),
        ([[0], [1e-200], [3e-200]], [1, 1, 0], "sqeuclidean", "underflow"),
        ([[0, 1], [-1, 0]], [1, 0], "precomputed", "negative distance in row 1"),
        ([[1, 0.5], [0.5, 1]], [1, 0], "precomputed", "not at 0 from itself"),
    ],
)
def test_bad_input(X, labels, metric, message):
    with pytest.raises(ValueError, match=message):
        fc.silhouette(X, labels, metric=metric)
