import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist, squareform

import fastclust as fc
from fastclust.diagnostics.hostile import SHAPES, hostile


def test_equals_reference(kind, dtype, metric, backend, assert_close):
    for n, d, m in SHAPES:
        X, Y = np.split(hostile(kind, min(n, 40) + m, d, dtype), [min(n, 40)])
        for arguments, options in [((X, Y), {}), ((X,), {}), ((X,), {"condensed": True})]:
            found = fc.pairwise_distances(*arguments, metric=metric, backend=backend, **options)
            assert found.dtype == dtype
            assert_close(found, fc.reference.pairwise_distances(*arguments, metric=metric, **options))


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean"])
@pytest.mark.parametrize(("n", "d"), [(1301, 3), (707, 45), (301, 333)])
def test_many_blocks(n, d, kind, dtype, metric, fast_backend, assert_close):
    X = hostile(kind, n, d, dtype)
    X[-1] = X[0]
    expected = cdist(X, X, metric)
    with fc.config(backend=fast_backend):
        square = fc.pairwise_distances(X, metric=metric)
        assert_close(square, expected)
        assert_close(fc.pairwise_distances(X[:-99], X.copy(), metric=metric), expected[:-99])
        assert_close(fc.pairwise_distances(X, metric=metric, condensed=True), squareform(expected))
        with fc.config(n_threads=7):
            np.testing.assert_array_equal(fc.pairwise_distances(X, metric=metric), square.T)


def test_very_wide_float32_rows(fast_backend):
    X = np.repeat(np.float32(np.arange(70)[:, None] * 0.1 + 0.1), 20_000, axis=1)
    np.testing.assert_allclose(fc.pairwise_distances(X, backend=fast_backend), cdist(X, X), rtol=1e-5)


@pytest.mark.parametrize(
    ("first", "second", "distance"),
    [
        (np.float32(30000), np.float32(30001), 1),
        (1.7e9, 1.7e9 + 3, 3),
        (np.uint8(3), np.uint8(19), 16),
        (np.uint8(19), np.uint8(3), 16),
        (np.float32(-1e30), np.float32(1e30), np.float32(2e30)),
        (np.float32(0), np.float32(1e-30), np.float32(1e-30)),
    ],
)
def test_nothing_cancels_wraps_or_overflows(first, second, distance, backend):
    assert fc.pairwise_distances([[first]], [[second]], backend=backend) == [[distance]]


def test_cosine_of_equal_opposite_and_zero_rows(dtype, backend):
    X = np.array([[1, 1, 1], [1, 1, 1], [0, 0, 0], [-3, -3, -3], [0, 0, 0]], dtype)
    square = fc.pairwise_distances(X, metric="cosine", backend=backend)
    assert square[0, 1] == 0
    assert 2 - 1e-6 < square[0, 3] <= 2
    assert square[2].tolist() == [1, 1, 0, 1, 0]
    np.testing.assert_array_equal(
        fc.pairwise_distances(X, metric="cosine", condensed=True, backend=backend), squareform(square)
    )


def test_float32_correlations_near_one_keep_their_relative_accuracy():
    # One feature dwarfs the others, as in a table of raw measurements.
    X = np.random.default_rng(0).normal([40, 17, 200, 4000], [5, 2, 14, 800], (300, 4)).astype(np.float32)
    found = fc.pairwise_distances(X, metric="correlation")
    assert found.dtype == np.float32
    exact = fc.pairwise_distances(X.astype(np.float64), metric="correlation")
    np.testing.assert_allclose(found, exact, rtol=1e-4, atol=0)
    np.testing.assert_allclose(exact, cdist(X, X, "correlation"), rtol=0, atol=1e-14)


@pytest.mark.parametrize("name", ["manhattan", "chebyshev"])
@pytest.mark.parametrize("container", [np.array, csr_array])
def test_an_overflow_in_y_is_not_blamed_on_x_alone(name, container):
    X, Y = np.array([[1e307, 1.0]]), np.array([[-1.79e308, 1.0]])
    with pytest.raises(ValueError, match="distances of X and Y overflow"):
        fc.pairwise_distances(container(X), container(Y), metric=name)


@pytest.mark.parametrize("wanted", [np.float32, np.float64])
def test_dtype_and_out(dtype, wanted, metric, backend, assert_close, tmp_path):
    X = hostile("offset", 70, 20, dtype)
    out = np.memmap(tmp_path / "distances", wanted, "w+", shape=(70, 70))
    assert fc.pairwise_distances(X, metric=metric, out=out, backend=backend) is out
    assert_close(out, fc.reference.pairwise_distances(X, metric=metric))
    assert fc.pairwise_distances(X, dtype=wanted, backend=backend).dtype == wanted


def test_a_result_too_large_is_refused_at_once():
    with pytest.raises(MemoryError, match=r"4,000\.0 GB.*slice"):
        fc.pairwise_distances(np.zeros((10**6, 1), np.float32))


def test_bad_arguments():
    X = np.eye(2)
    with pytest.raises(ValueError, match="Y must be None"):
        fc.pairwise_distances(X, X, condensed=True)
    with pytest.raises(ValueError, match="share memory"):
        fc.pairwise_distances(X, out=X)
    with pytest.raises(ValueError, match="contiguous"):
        fc.pairwise_distances(X, out=np.empty((2, 2)).T)
    with pytest.raises(ValueError, match="float32 or float64"):
        fc.pairwise_distances(X, dtype=int)
    with pytest.raises(ValueError, match=r"Y contains NaN.*row 1"):
        fc.pairwise_distances(X, [[0, 0], [0, np.nan]])
    with pytest.raises(ValueError, match="row 0"):
        fc.pairwise_distances([[np.nan]], condensed=True)
