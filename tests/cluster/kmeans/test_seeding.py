import numpy as np
import pytest
import sklearn.cluster
from scipy.stats import ks_2samp

import fastclust as fc
from fastclust.diagnostics.hostile import hostile


@pytest.mark.parametrize(
    "kind", ["noise", "duplicates", "offset", "far groups", "huge column", "outliers", "tiny", "huge"]
)
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n_threads", [1, 2], ids=["numba, serial", "numba"])
def test_equals_reference(kind, dtype, weighted, n_threads):
    for n, d, k in [(1, 1, 1), (530, 2, 7), (200, 17, 6)]:
        X = hostile(kind, n, d, dtype)
        weights = np.arange(1, n + 1) % 3 * 0.7 if weighted else None
        with fc.config(n_threads=n_threads):
            centers, indices = fc.kmeans_plusplus(X, k, sample_weight=weights, rng=n)
        assert indices.tolist() == fc.reference.kmeans_plusplus(X, k, sample_weight=weights, rng=n).indices
        np.testing.assert_array_equal(centers, X[indices])


def test_same_rows_on_any_threads():
    X, found = hostile("noise", 60_000, 20, np.float32), []
    for n_threads in (1, 2, 7):
        with fc.config(n_threads=n_threads):
            found.append(fc.kmeans_plusplus(X, 50, rng=0).indices.tolist())
    assert found[0] == found[1] == found[2]


def test_losses_are_distributed_as_scikit_learns():
    X = hostile("noise", 500, 2, np.float64) ** 3

    def losses(seed_with):
        return [fc.assign(X, seed_with(seed)[0], metric="sqeuclidean").distances.sum() for seed in range(400)]

    ours = losses(lambda seed: fc.kmeans_plusplus(X, 30, rng=seed))
    assert (
        ks_2samp(ours, losses(lambda seed: sklearn.cluster.kmeans_plusplus(X, 30, random_state=seed))).pvalue
        > 0.001
    )
