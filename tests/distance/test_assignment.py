import numpy as np
import pytest
from scipy.spatial.distance import cdist

import fastclust as fc
from fastclust.diagnostics.hostile import SHAPES, hostile
from fastclust.runtime.checks import read_only


def test_equals_reference(kind, dtype, metric, backend, assert_close):
    for n, d, k in SHAPES:
        X, centers = np.split(hostile(kind, n + k, d, dtype), [n])
        labels, distances = fc.assign(X, centers, metric=metric, backend=backend)
        expected = fc.reference.assign(X, centers, metric=metric)
        assert (labels.dtype, distances.dtype) == (np.int32, dtype)
        assert labels.tolist() == expected.labels
        assert_close(distances, expected.distances)


def test_max_distance_is_inclusive(kind, metric, backend):
    X, centers = np.split(hostile(kind, 60, 11, np.float64), [53])
    for limit in [0, 1, *fc.reference.assign(X, centers, metric=metric).distances[:3], np.inf]:
        found = fc.assign(X, centers, metric=metric, max_distance=limit, backend=backend)
        assert (
            found.labels.tolist() == fc.reference.assign(X, centers, metric=metric, max_distance=limit).labels
        )


@pytest.mark.parametrize(("n", "d", "k"), [(50_001, 3, 70), (5003, 40, 300), (1500, 300, 257)])
def test_large_inputs_on_any_threads(n, d, k, kind, dtype, fast_backend):
    X, centers = np.split(hostile(kind, n + k, d, dtype), [n])
    with fc.config(n_threads=1):
        serial = fc.assign(X, centers, backend=fast_backend)
    with fc.config(n_threads=7):
        np.testing.assert_array_equal(fc.assign(X, centers, backend=fast_backend), serial)
    deciding = np.cumsum((X[::23, None].astype(float) - centers) ** 2, axis=2)[..., -1]
    np.testing.assert_array_equal(serial.labels[::23], deciding.argmin(axis=1))


@pytest.mark.parametrize("repeats", [1, 1000])
def test_offset_and_batch_size_change_nothing(repeats, backend):
    found = fc.assign(np.float32([[30002]] * repeats), np.float32([[30000], [30003]]), backend=backend)
    assert (set(found.labels), set(found.distances)) == ({1}, {1})


def test_root_is_taken_once(backend):
    assert fc.assign([[0, 0]], [[5, 12]], backend=backend).distances == [13]
    assert fc.assign([[0, 0]], [[5, 12]], metric="sqeuclidean", backend=backend).distances == [169]


@pytest.mark.parametrize(
    "centers", [[[1, 2], [2, 1]], [[-1, 0], [0, 0], [0, 1], [0, 0]], [[0, 1], [0, 0]], [[0, 0]]]
)
@pytest.mark.parametrize("limit", [None, 0.5, 1])
def test_zero_vectors_under_cosine(centers, limit, backend):
    X = [[0, 0], [1, 0], [-3, -1], [0, 2]]
    found = fc.assign(X, centers, metric="cosine", max_distance=limit, backend=backend)
    expected = fc.reference.assign(X, centers, metric="cosine", max_distance=limit)
    assert found.labels.tolist() == expected.labels
    np.testing.assert_allclose(found.distances, expected.distances)


def test_rows_and_centers_far_outside_the_screens_range(backend):
    centers = np.array([[0, 0], [1, 1], [1e60, 0], [-1e25, 3], *np.random.default_rng(0).random((30, 2))])
    X = np.concatenate([centers * 1.001, centers * 1e20, centers * 0.6])
    assert (
        fc.assign(X, centers, backend=backend).labels.tolist()
        == cdist(X, centers, "sqeuclidean").argmin(1).tolist()
    )


def test_out_is_filled_and_returned(backend):
    out = np.empty(2, np.int32), np.empty(2, np.float32)
    found = fc.assign([[0], [9]], [[8], [1]], out=out, backend=backend)
    assert found.labels is out[0]
    assert found.distances is out[1]
    assert np.array(out).tolist() == [[1, 0], [1, 1]]


def test_no_rows(backend):
    assert fc.assign(np.empty((0, 2)), [[1, 2]], backend=backend).labels.shape == (0,)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"centers": [[1, 2, 3]]}, "2 features, but centers has 3"),
        ({"centers": [[1, 2], [np.inf, 0]]}, "centers contains NaN.*row 1"),
        ({"metric": "taxi"}, "metric must be one of"),
        ({"backend": "gpu"}, "backend must be one of"),
        ({"max_distance": np.nan}, "max_distance"),
        ({"out": (np.empty(1, np.int64), np.empty(1))}, r"out\[0\] must be int32"),
        ({"out": (np.empty(1, np.int32), np.empty(2))}, r"out\[1\] must be float64 of shape \(1,\)"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        fc.assign(**{"X": [[1, 2]], "centers": [[1, 2]], **options})


def test_the_short_way_for_few_rows_checks_as_much(dtype):
    X, centers = np.ones((1, 2), dtype), np.array([[0, 0], [1, 2], [1, 0]], dtype)
    labels, distances = out = np.empty(1, np.int32), np.empty(1, dtype)
    assert fc.assign(X, centers, out=out).labels is labels
    assert (labels[0], distances[0]) == (1, 1)
    assert (
        fc.assign(X, np.asfortranarray(centers)).labels == fc.assign(X, centers.astype(">f8")).labels == [1]
    )
    for bad_out in [
        (labels, X[0, :1]),
        (labels, distances[:0]),
        (labels.astype(np.int64), distances),
        (read_only(labels), distances),
        (1, 2),
    ]:
        with pytest.raises((ValueError, TypeError), match=r"out\["):
            fc.assign(X, centers, out=bad_out)
    centers[2, 1] = np.nan
    with pytest.raises(ValueError, match=r"centers contains NaN.* row 2"):
        fc.assign(X, centers)
