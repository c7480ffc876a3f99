"""The cases, contenders and checks for choosing k and for stability, beside loops over scikit-learn."""

from functools import partial

import numpy as np
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import silhouette_score

import fastclust as fc
from bench import datasets
from bench.harness import Case, contender

N_RUNS, SAMPLE = 50, 5000


def blobs(n, d, k):
    return make_blobs(n, d, centers=k, random_state=0)[0].astype(np.float32)


def choosing(name, load, most, k):
    return Case("choose_k", f"{name}, k=2 to {most}", lambda: (load(), range(2, most + 1), k), 2, True)


CASES = [
    choosing("r15", partial(datasets.sipu, "r15"), 25, 15),
    choosing("s1", partial(datasets.sipu, "s1"), 20, 15),
    choosing("blobs 200k x 16", partial(blobs, 200_000, 16, 8), 12, 8),
    Case("stability", "s1, k=15", lambda: (datasets.sipu("s1"), 15), 2, True),
    Case("stability", "blobs 100k x 16, k=8", lambda: (blobs(100_000, 16, 8), 8), 2, True),
]


@contender("choose_k", "fastclust")
def _(X, ks, true_k):
    return fc.choose_k(X, ks, rng=0).best


@contender("choose_k", "scikit-learn")
def _(X, ks, true_k):
    """One fit and one sampled silhouette for each k. With no gap, it cannot answer 1."""

    def score(k):
        labels = KMeans(k, random_state=0).fit_predict(X)
        return silhouette_score(X, labels, sample_size=SAMPLE, random_state=0)

    return max(ks, key=score)


@contender("stability", "fastclust")
def _(X, k):
    return fc.stability(X, k, n_runs=N_RUNS, rng=0).confidence


@contender("stability", "scikit-learn")
def _(X, k):
    rng, labels, total = np.random.default_rng(0), KMeans(k, random_state=0).fit_predict(X), 0
    for seed in range(N_RUNS):
        cells = labels * k + KMeans(k, random_state=seed).fit(rng.choice(X, len(X))).predict(X)
        total += (np.bincount(cells) - 1)[cells] / (np.bincount(labels) - 1)[labels]
    return total / N_RUNS


def check_choice(best, X, ks, true_k, *, exact):
    assert best == true_k or not exact


def check_stability(confidence, X, k, *, exact):
    assert 0.9 < confidence.mean() <= 1


CHECKS = {"choose_k": check_choice, "stability": check_stability}
