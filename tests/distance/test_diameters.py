import numpy as np
import pytest
from scipy.spatial.distance import cdist

import fastclust as fc
from fastclust.backends import load_backend
from fastclust.diagnostics.hostile import SHAPES, hostile


def test_equals_reference(kind, dtype, metric, backend, assert_close):
    for n, d, k in SHAPES:
        X = hostile(kind, min(n, 50), d, dtype)
        found, expected = (
            fc.diameter(X, metric=metric, backend=backend),
            fc.reference.diameter(X, metric=metric),
        )
        assert found == expected
        labels = np.random.default_rng(n).integers(-1, min(k, 5), len(X)) * 1
        widths = fc.cluster_diameters(X, labels, metric=metric, backend=backend)
        assert widths.tolist() == fc.reference.cluster_diameters(X, labels, metric=metric)


@pytest.mark.parametrize("d", [1, 2, 7])
def test_pruning_keeps_the_first_farthest_pair(d, kind, dtype, fast_backend):
    X = hostile(kind, 2500, d, dtype)
    squared = sum((column[:, None] - column) ** 2 for column in X.T.astype(float))
    assert fc.diameter(X, metric="sqeuclidean", backend=fast_backend) == (
        squared.max(),
        *divmod(squared.argmax(), len(X)),
    )
    labels = np.minimum(np.arange(len(X)) % 9, 4) * 10**6
    widths = fc.cluster_diameters(X, labels, metric="sqeuclidean", backend=fast_backend)
    assert widths.tolist() == [
        squared[labels == label][:, labels == label].max() for label in np.unique(labels)
    ]


def test_a_sphere_which_defeats_pruning(fast_backend):
    X = hostile("noise", 3001, 20, np.float64)
    distances = cdist(X, X, "cosine")
    found = fc.diameter(X, metric="cosine", backend=fast_backend)
    assert found == (pytest.approx(distances.max()), *divmod(np.triu(distances).argmax(), len(X)))


@pytest.mark.parametrize("n_values", [1, 2])
def test_a_million_duplicates(n_values, fast_backend, monkeypatch):
    backend, n_pairs = load_backend(fast_backend), []
    farthest_pairs = backend.farthest_pairs

    def counted(X, rows, blocks, *found):
        n_pairs.append(np.sum((blocks[:, 1] - blocks[:, 0]) * (blocks[:, 3] - blocks[:, 2])))
        assert sum(n_pairs) <= len(X)
        farthest_pairs(X, rows, blocks, *found)

    monkeypatch.setattr(backend, "farthest_pairs", counted)
    X = np.arange(10**6)[:, None] % n_values * [3, 4]
    assert fc.diameter(X, backend=fast_backend) == (5 * (n_values - 1), 0, n_values - 1)
    assert n_pairs


def test_single_rows_and_noise(backend):
    assert fc.cluster_diameters([[0], [2], [10]], [4, 4, 9], backend=backend).tolist() == [2, 0]
    assert fc.cluster_diameters([[0], [2]], [-1, -1], backend=backend).tolist() == []


@pytest.mark.parametrize(
    ("labels", "message"),
    [([0], "shape"), ([0, -2], "row 1"), ([0.5, 1], "integers"), ([0, np.nan], "row 1")],
)
def test_bad_labels(labels, message):
    with pytest.raises(ValueError, match=message):
        fc.cluster_diameters([[0], [1]], labels)
