"""Rounding neither makes good input bad, nor loses a pair."""

import numba
import numpy as np
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import squareform
from sklearn.metrics.pairwise import cosine_similarity, euclidean_distances

import fastclust as fc
from fastclust.cli.tables.scaling import fit_scaling

LABELS = np.arange(40) % 3
ON_MATRICES = {
    "neighbors": lambda D, **how: fc.nearest_neighbors(D, k=2, **how).distances,
    "pairs": lambda D, **how: fc.pairs_within(D, 0.3, **how).distances,
    "diameters": lambda D, **how: fc.cluster_diameters(D, LABELS, **how),
    "linkage": lambda D, **how: fc.linkage(D, "average", **how)[:, 2],
    "condensed": lambda D, **how: fc.linkage(squareform(D, checks=False), "single", **how)[:, 2],
    "kmedoids": lambda D, **how: fc.kmedoids(D, 3, rng=0, **how).loss,
    "KMedoids": lambda D, **how: fc.KMedoids(3, random_state=0, **how).fit(D.clip(0)).score(D),
    "divisive": lambda D, **how: fc.divisive(D, 3, rng=0, **how).labels,
    "silhouette": lambda D, **how: fc.silhouette(D, LABELS, **how),
    "summarize": lambda D, **how: fc.summarize(D, LABELS, **how).radii,
}


def rows(n, d, dtype):
    return np.random.default_rng(d).normal(size=(n, d)).astype(dtype)


def noisy_cosines(dtype):
    """Each row occurs twice, so the rounding is not only on the diagonal."""
    matrix = 1 - cosine_similarity(np.tile(rows(20, 5, dtype), (2, 1)))
    assert np.triu(matrix, 1).min() < 0
    return matrix


@pytest.mark.parametrize("call", ON_MATRICES.values(), ids=ON_MATRICES)
def test_precomputed_takes_rounding_and_refuses_true_negatives(call, dtype):
    noisy = noisy_cosines(dtype)
    for matrix in [noisy, noisy.astype(float), noisy * dtype(3e7), noisy * dtype(3e-7)]:
        before = matrix.copy()
        assert_array_equal(call(matrix, metric="precomputed"), call(matrix.clip(0), metric="precomputed"))
        assert_array_equal(matrix, before)
        before[3, 7] = before[7, 3] = -1e-4 * matrix.max()
        before[1, 2] = before[2, 1] = 1e9 * matrix.max()  # a mark for "unreachable" excuses nothing
        with pytest.raises(ValueError, match="negative distance"):
            call(before, metric="precomputed")


def test_rounding_among_rows_that_are_all_alike(dtype):
    matrix = 1 - cosine_similarity(rows(1, 9, dtype) * rows(130, 1, dtype) ** 2)
    matrix[128, 129] += np.finfo(dtype).eps
    assert matrix.min() < 0
    assert 0 <= fc.linkage(matrix, "complete", "precomputed")[-1, 2] < 1e-6


def test_a_diagonal_of_rounding_at_a_large_scale():
    X = 1000 * rows(40, 30, float)
    matrix = euclidean_distances(X, X.copy())
    assert matrix.diagonal().max() > 1e-6
    assert_allclose(fc.silhouette(matrix, LABELS, metric="precomputed"), fc.silhouette(X, LABELS))


def test_a_users_function_may_round_below_zero():
    cosine = numba.njit(lambda a, b: 1 - (a * b).sum() / np.sqrt((a * a).sum()) / np.sqrt((b * b).sum()))
    X = rows(40, 5, float)
    matrix = fc.pairwise_distances(X, metric=cosine)
    assert matrix.min() == 0
    assert_allclose(matrix, fc.pairwise_distances(X, metric="cosine"), atol=1e-15)


@pytest.mark.parametrize(
    ("name", "n", "d", "form"),
    [
        ("euclidean", 900, 4, np.asarray),
        ("euclidean", 200, 21, np.asarray),
        ("sqeuclidean", 200, 21, np.asarray),
        ("cosine", 200, 21, np.asarray),
        ("haversine", 200, 2, np.asarray),
        ("manhattan", 200, 21, np.asarray),
        ("hamming", 200, 21, np.asarray),
        ("jaccard", 200, 21, np.asarray),
        ("euclidean", 200, 21, scipy.sparse.csr_array),
        ("cosine", 200, 21, scipy.sparse.csr_array),
    ],
)
def test_a_reported_distance_is_within_that_radius(name, n, d, form, dtype):
    dense = rows(n, d, dtype).clip(0 if d > 4 else -1.5, 1.5)
    X, how = form(dense), {"metric": name}
    indices, distances = fc.nearest_neighbors(X, **how)
    for row in range(20):
        for radius in [distances[row, 0], float(str(distances[row, 0]))]:
            i, j, found = fc.pairs_within(X, radius, **how)
            assert tuple(sorted([row, indices[row, 0]])) in zip(i, j, strict=True)
            assert found.max() <= radius
    labels, distances = fc.assign(X, dense[-5:], **how)
    for row in range(20):
        assert fc.assign(X, dense[-5:], max_distance=distances[row], **how).labels[row] == labels[row]
        if form is np.asarray:
            i, j, _ = fc.pairs_within(X, distances[row], **how)
            assert ((i == row) & (j == n - 5 + labels[row])).any()


def test_float32_radii_are_no_wider_than_what_is_reported(metric, backend):
    X, how = rows(30, 5, np.float32), {"metric": metric}
    distances = fc.assign(X, X[:3], **how).distances
    for radius in [*distances[3:9], *np.nextafter(distances[3:9], 0)]:
        labels = fc.assign(X, X[:3], max_distance=radius, backend=backend, **how).labels
        assert_array_equal(labels >= 0, distances <= radius)
        assert labels.tolist() == fc.reference.assign(X, X[:3], max_distance=float(radius), **how).labels
        expected = fc.reference.pairs_within(X, float(radius), **how)
        assert_array_equal(fc.pairs_within(X, radius, **how)[:2], expected[:2])
    assert not len(fc.pairs_within(["ab", "cd"], 2 - 1e-9, metric="levenshtein").i)


@pytest.mark.parametrize("method", ["zscore", "minmax", "robust"])
@pytest.mark.parametrize("value", [3e5, -0.3, 7e20, 2e-9])
def test_scalers_do_not_stretch_rounding(method, value, dtype):
    value = dtype(value)
    X = np.array([[value, value], [np.nextafter(value, dtype(np.inf)), value * 1.0001]] * 3, dtype)
    scaler, frame = fc.FeatureScaler(method), pl.from_numpy(X)
    for scaled in [scaler.fit_transform(X), fit_scaling(frame, method, np.ones(2)).apply(frame)]:
        assert np.ptp(scaled[:, 0]) <= 2 * np.finfo(dtype).eps
        assert np.ptp(scaled[:, 1]) > 0.99
    assert_allclose(scaler.inverse_transform(scaler.transform(X)), X, rtol=1e-6)


def test_robust_scaling_does_not_divide_by_quartiles_that_differ_by_rounding(dtype):
    X = np.array([[300], [np.nextafter(dtype(300), dtype(400))]] * 5 + [[305]], dtype)
    frame = pl.from_numpy(X)
    assert fc.FeatureScaler("robust").fit_transform(X).max() == pytest.approx(5, abs=1e-3)
    assert fit_scaling(frame, "robust", np.ones(1)).apply(frame).max() == pytest.approx(5, abs=1e-3)


@pytest.mark.parametrize("extreme", ["one tiny", "all tiny", "shared huge"])
def test_sparse_rows_are_taken_where_dense_ones_are(extreme):
    X = rows(40, 6, float).clip(0) + np.eye(40, 6)
    X[:, 0] += np.arange(40)
    if extreme == "one tiny":
        X[3, 2] = 1e-130
    elif extreme == "all tiny":
        X *= 1e-142
    else:
        X[:, 5] = 1e160
    calls = [fc.pairwise_distances, fc.diameter, lambda rows: fc.assign(rows, X[:4])]
    if extreme == "one tiny":
        calls += [fc.nearest_neighbors, fc.linkage, lambda rows: fc.silhouette(rows, LABELS)]
        calls += [lambda rows: fc.pairs_within(rows, 2), lambda rows: fc.kmedoids(rows, 3, rng=0).loss]
    for call in calls:
        assert_allclose(call(scipy.sparse.csr_array(X)), call(X), rtol=1e-9)


def test_a_sparse_diameter_is_refused_only_if_it_underflows_itself():
    assert fc.diameter(scipy.sparse.csr_array([[0], [1e-200], [2]])).distance == 2
    with pytest.raises(ValueError, match="underflow"):
        fc.diameter(scipy.sparse.csr_array([[0], [1e-200]]))
