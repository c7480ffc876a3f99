"""The cases, check and contenders for finding each row's nearest centre."""

from unittest import mock

import numpy as np
from scipy.spatial.distance import cdist

import fastclust as fc
from bench import datasets
from bench.datasets import mixture, noise
from bench.harness import Case, cases_for_shapes, contender, fitted, need

SAMPLE = 500
SHAPES = [
    (10**6, 3, 64, 5),
    (10**6, 7, 104, 4),
    (200_000, 32, 256, 2),
    (200_000, 128, 1024, 3),
    (50_000, 768, 1024, 3),
]


CASES = [
    *cases_for_shapes("assign", SHAPES),
    Case("one row", "16 features, k=16, with out=", lambda: (noise(1, 16), mixture(16, 16)), 20),
    Case(
        "jit",
        "assign on one thread, mixture 200k x 32, k=256",
        lambda: (X := mixture(200_000, 32), datasets.start(X, 256)),
        0.95,
    ),
]


def check_assign(labels, X, centers, *, exact):
    distances = cdist(X[:SAMPLE], centers, "sqeuclidean")
    assert np.mean(labels[:SAMPLE] == distances.argmin(axis=1)) >= (1 if exact else 0.98)


CHECKS = {"assign": check_assign, "one row": check_assign, "jit": check_assign}


# assign(X, centers) -> labels


@contender("assign", "fastclust")
def _(X, centers):
    return fc.assign(X, centers).labels


@contender("assign", "scikit-learn")
def _(X, centers):
    return fitted(need("sklearn.cluster").KMeans, centers).predict(X)


@contender("assign", "faiss", float32_only=True)
def _(X, centers):
    return need("faiss").knn(X, centers, 1)[1].ravel()


@contender("assign", "SuperKMeans", float32_only=True)
def _(X, centers):
    return need("superkmeans").SuperKMeans(*centers.shape).assign(X, centers)


# one row(X, centers) -> labels. Models and outputs are made once.

_OUT, _MODELS = (np.empty(1, np.int32), np.empty(1, np.float32)), {}


@contender("one row", "fastclust")
def _(X, centers):
    return fc.assign(X, centers, out=_OUT).labels


@contender("one row", "scikit-learn")
def _(X, centers):
    if not _MODELS:
        _MODELS["one row"] = fitted(need("sklearn.cluster").KMeans, centers)
    return _MODELS["one row"].predict(X)


# jit(X, centers) -> labels


@contender("jit", "fastclust")
def _(X, centers):
    fc.jit.assign(X, centers, labels := np.empty(len(X), np.int32), np.empty(len(X), X.dtype))
    return labels


@contender("jit", "numba, floats only")
def _(X, centers):
    with mock.patch("fastclust.kernels.int8_screen.MAX_COST_RATIO", 0.0), fc.config(n_threads=1):
        return fc.assign(X, centers).labels
