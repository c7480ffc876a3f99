"""The cases, contenders and check for k-medoids. Every time includes the distances."""

import numpy as np
import pytest
from sklearn.metrics import pairwise_distances

import fastclust as fc
from bench import datasets
from bench.datasets import mixture, noise
from bench.harness import N_CPUS, Case, contender, need, synthetic


def medoids(data, k, metric="euclidean"):
    return Case("kmedoids", f"{data[0]}, {metric}, k={k}", lambda: (data[1](), k, metric), 2)


CASES = [
    medoids(synthetic(mixture, 1000, 8), 5),
    medoids(synthetic(noise, 5000, 2), 200),
    medoids(synthetic(mixture, 10_000, 32), 100),
    medoids(synthetic(noise, 8000, 64, np.float64), 20),
    medoids(("letter 12k", lambda: datasets.letter()[:12_000]), 26),
    medoids(("mnist 6k", lambda: datasets.mnist()[:6000]), 10),
    medoids(("7k words", lambda: datasets.words()[::25]), 50, "levenshtein"),
]


@contender("kmedoids", "fastclust")
def _(X, k, metric):
    return fc.kmedoids(X, k, metric=metric, rng=0).medoids


def quickest_matrix(X, metric):
    """By RapidFuzz, or by one float32 product and passes in place, which beats SciPy and scikit-learn."""
    if metric == "levenshtein":
        scorer = need("rapidfuzz.distance").Levenshtein.distance
        return need("rapidfuzz.process").cdist(X, X, scorer=scorer, dtype=np.int32, workers=N_CPUS)
    X = (X - X.mean(axis=0)).astype(np.float32)
    norms, ones = np.einsum("ij,ij->i", X, X), np.ones(len(X), np.float32)
    matrix = np.column_stack([-2 * X, norms, ones]) @ np.column_stack([X, ones, norms]).T
    np.fill_diagonal(matrix, 0)
    return np.sqrt(np.abs(matrix, out=matrix), out=matrix)


def fasterpam(X, k, metric, n_threads):
    """It reads by columns, so the transposed view is several times quicker."""
    matrix = quickest_matrix(X, metric).T
    return need("kmedoids").fasterpam(matrix, k, random_state=0, n_cpu=n_threads).medoids


@contender("kmedoids", "kmedoids")
def _(X, k, metric):
    return fasterpam(X, k, metric, 1)


@contender("kmedoids", "kmedoids, parallel")
def _(X, k, metric):
    if N_CPUS == 1:
        pytest.skip("there is only one CPU")
    return fasterpam(X, k, metric, N_CPUS)


def check_medoids(found, X, k, metric, *, exact):
    assert len(set(found)) == k
    if metric == "levenshtein":
        return fc.assign(X, [X[i] for i in found], metric=metric).distances.sum(dtype=float)
    return pairwise_distances(X.astype(float), X[found].astype(float)).min(axis=1).sum()


CHECKS = {"kmedoids": check_medoids}
