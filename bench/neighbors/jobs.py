"""The cases, checks and contenders for nearest neighbours and pairs within a radius."""

import numpy as np
import pytest
from sklearn.metrics import pairwise_distances

import fastclust as fc
from bench import datasets
from bench.datasets import mixture, noise
from bench.harness import N_CPUS, Case, contender, need, synthetic

N_NEIGHBORS = 10


def queries(data, n_queries):
    return Case(
        "neighbours",
        f"{data[0]}, {n_queries:,} of them as queries, k=10",
        lambda: tuple(np.split(data[1](), [n_queries])),
        2,
    )


CASES = [
    queries(synthetic(mixture, 400_000, 3), 200_000),
    queries(synthetic(mixture, 105_000, 32), 5000),
    queries(synthetic(noise, 105_000, 32), 5000),
    queries(synthetic(mixture, 52_000, 768), 2000),
    queries(("mnist", datasets.mnist), 2000),
    Case("within", "172,823 words, one edit", lambda: (datasets.words(),), 0),
]


def check_neighbours(indices, X, Y, *, exact):
    nearest = pairwise_distances(X[:50].astype(float), Y.astype(float)).argsort(kind="stable")[:, :10]
    assert np.mean(indices[:50] == nearest) >= (1 if exact else 0.97)


def check_within(pairs, words, *, exact):
    (i, j), rapidfuzz = pairs, need("rapidfuzz")
    distances = rapidfuzz.process.cdist(words[:200], words, scorer=rapidfuzz.distance.Levenshtein.distance)
    np.testing.assert_array_equal((i[i < 200], j[i < 200]), np.nonzero(np.triu(distances <= 1, 1)))


CHECKS = {"neighbours": check_neighbours, "within": check_within}


# neighbours(X, Y) -> indices


@contender("neighbours", "fastclust")
def _(X, Y):
    return fc.nearest_neighbors(X, Y, k=N_NEIGHBORS).indices


@contender("neighbours", "SciPy")
def _(X, Y):
    if X.shape[1] > 10:
        pytest.skip("a tree is far behind at this width")
    return need("scipy.spatial").KDTree(Y).query(X, N_NEIGHBORS, workers=N_CPUS)[1]


@contender("neighbours", "faiss", float32_only=True)
def _(X, Y):
    if X.shape[1] <= 4:
        pytest.skip("a flat search is far behind at this width")
    return need("faiss").knn(X, Y, N_NEIGHBORS)[1]


# within(words) -> i, j


@contender("within", "fastclust")
def _(words):
    return fc.pairs_within(words, 1, metric="levenshtein")[:2]
