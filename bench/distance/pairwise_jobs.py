"""The cases, checks and contenders for Euclidean distance matrices and diameters."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import fastclust as fc
from bench import datasets
from bench.datasets import mixture, sphere
from bench.harness import CONTENDERS, Case, contender, need, real, synthetic


def halves(job, data, goal):
    return Case(job, f"{data[0]}, half to half", lambda: tuple(np.split(data[1](), 2)), goal)


def whole(job, data, goal):
    return Case(job, data[0], lambda: (data[1](),), goal)


CASES = [
    halves("pairwise", synthetic(mixture, 8000, 3), 3),
    halves("pairwise", synthetic(mixture, 8000, 32, np.float64), 3),
    halves("product", synthetic(mixture, 8000, 128), 0.8),
    halves("product", synthetic(mixture, 8000, 768), 0.8),
    halves("product", real(datasets.mnist), 0.8),
    whole("diameter", synthetic(mixture, 20_000, 16, np.float64), 100),
    whole("diameter", synthetic(sphere, 20_000, 16, np.float64), 5),
    whole("diameter", real(datasets.mnist), 2),
]


def check_pairwise(matrix, X, Y, *, exact):
    np.testing.assert_allclose(matrix[:50], cdist(X[:50], Y), rtol=1e-4, atol=0 if exact else 0.01)


def check_product(matrix, X, Y, *, exact):
    if exact:
        check_pairwise(matrix, X, Y, exact=True)
    else:
        np.testing.assert_allclose(matrix[:50], X[:50].astype(float) @ Y.T, rtol=1e-3, atol=0.01)


def check_diameter(distance, X, *, exact):
    X = X - X.mean(axis=0, dtype=float)
    norms = (X**2).sum(axis=1)
    widest = max(
        (norms[at : at + 999, None] + norms - 2 * X[at : at + 999] @ X.T).max()
        for at in range(0, len(X), 999)
    )
    np.testing.assert_allclose(distance, np.sqrt(widest), rtol=1e-10 if exact else 1e-4)


CHECKS = {"pairwise": check_pairwise, "product": check_product, "diameter": check_diameter}


# pairwise(X, Y) -> matrix


@contender("pairwise", "fastclust")
def _(X, Y):
    return fc.pairwise_distances(X, Y)


@contender("pairwise", "SciPy")
def _(X, Y):
    if X.shape[1] > 32:
        pytest.skip("SciPy is far behind at this width")
    return need("scipy.spatial.distance").cdist(X, Y)


@contender("pairwise", "scikit-learn")
def _(X, Y):
    return need("sklearn.metrics").pairwise_distances(X, Y)


@contender("pairwise", "faiss", float32_only=True)
def _(X, Y):
    squared = need("faiss").pairwise_distances(X, Y)
    return np.sqrt(squared, out=squared)


# The limit for wide rows: the same matrix, beside the bare product.

contender("product", "fastclust")(CONTENDERS["pairwise"]["fastclust"])


@contender("product", "X @ Y.T")
def _(X, Y):
    return X @ Y.T


# diameter(X) -> distance


@contender("diameter", "fastclust")
def _(X):
    return fc.diameter(X).distance


@contender("diameter", "scikit-learn")
def _(X):
    chunks = need("sklearn.metrics").pairwise_distances_chunked(X, working_memory=64)
    return max(chunk.max() for chunk in chunks)
