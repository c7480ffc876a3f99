"""The cases, contenders and check for density-ratio clustering."""

from functools import partial

import numpy as np
from sklearn.metrics import adjusted_rand_score

import fastclust as fc
from bench.harness import N_CPUS, Case, contender, need


def blobs_in_noise(n, d):
    """Ten blobs and a fifth of noise, with the true labels."""
    rng = np.random.default_rng(5)
    truth = np.where(rng.random(n) < 0.2, -1, rng.integers(10, size=n))
    centers = rng.permuted(np.tile(np.linspace(0.1, 0.9, 10), (d, 1)), axis=1).T
    return np.where(truth[:, None] < 0, rng.random((n, d)), rng.normal(centers[truth], 0.015, (n, d))), truth


CASES = [
    Case("density", f"blobs in noise {n // 1000}k x {d} float64", partial(blobs_in_noise, n, d), 2, n > 5000)
    for n, d in [(100_000, 3), (2000, 2), (10_000, 20)]
]

# density(X, truth) -> labels


@contender("density", "fastclust")
def _(X, truth):
    return fc.density_ratio(X, rng=0).labels


@contender("density", "scikit-learn")
def _(X, truth):
    return need("sklearn.cluster").HDBSCAN(len(X) // 100, 10, n_jobs=N_CPUS, copy=True).fit_predict(X)


def check_density(labels, X, truth, *, exact):
    assert adjusted_rand_score(truth, labels) > (0.9 if exact else 0.7)


CHECKS = {"density": check_density}
