"""The cases, contenders and check for bisecting k-means."""

import numpy as np
import pytest
import scipy.sparse

import fastclust as fc
from bench import datasets
from bench.datasets import mixture, noise
from bench.harness import contender, need, real, synthetic, with_count

CASES = [
    with_count("bisecting", data, k, 5)._replace(is_long=k > 26)
    for data, k in [
        (synthetic(mixture, 2000, 6, np.float64), 8),
        (synthetic(mixture, 500_000, 3), 30),
        (synthetic(mixture, 40_000, 24), 1000),
        (synthetic(noise, 25_000, 100), 32),
        (synthetic(mixture, 12_000, 512), 50),
        (real(datasets.birch1), 100),
        (real(datasets.letter), 26),
        (real(datasets.mnist), 100),
        (real(datasets.news), 20),
    ]
]
N_SEEDS = 3  # one seed's loss is mostly luck


def fits(module, X, k):
    return [module.BisectingKMeans(k, random_state=seed).fit(X) for seed in range(N_SEEDS)]


@contender("bisecting", "fastclust")
def _(X, k):
    return fits(fc, X, k)


@contender("bisecting", "scikit-learn")
def _(X, k):
    return fits(need("sklearn.cluster"), X, k)


def check_bisecting(models, X, k, *, exact):
    """The mean loss, recomputed from the labels."""
    X, losses = X.astype(np.float64), []
    for model in models:
        members = scipy.sparse.csr_array((np.ones(X.shape[0]), (model.labels_, np.arange(X.shape[0]))))
        sums, sizes = members @ X, np.bincount(model.labels_, minlength=k)
        squares = (part.multiply(part) if scipy.sparse.issparse(X) else part * part for part in (X, sums))
        whole, by_cluster = (np.ravel(part.sum(axis=1)) for part in squares)
        losses.append(whole.sum() - (by_cluster / sizes).sum())
        assert not exact or model.inertia_ == pytest.approx(losses[-1])
    return np.mean(losses)


CHECKS = {"bisecting": check_bisecting}
