"""The cases, checks and contenders for k-means in memory, and for its seeding."""

import numpy as np
import pytest
from sklearn.metrics import pairwise_distances_argmin_min

import fastclust as fc
from bench import datasets
from bench.datasets import mixture
from bench.harness import (
    CONTENDERS,
    cases_for_shapes,
    contender,
    need,
    real,
    synthetic,
    with_centers,
    with_count,
)

N_ITERATIONS = 20
SHAPES = [
    (3000, 14, 100, 4),
    (10**6, 3, 64, 8),
    (10**6, 7, 100, 8),
    (200_000, 32, 256, 4),
    (200_000, 128, 1024, 6),
    (50_000, 768, 1024, 6),
]


CASES = [
    *cases_for_shapes("lloyd", SHAPES),
    with_count("default", real(datasets.birch1), 100, 2),
    with_count("default", real(datasets.mnist), 100, 2),
    with_count("default", real(datasets.photograph), 64, 2),
    with_count("default", synthetic(mixture, 200_000, 128), 1024, 2),
    with_count("seeding", synthetic(mixture, 200_000, 32), 256, 10),
    with_count("seeding", real(datasets.mnist), 100, 2),
    with_count("trials", synthetic(mixture, 3000, 14), 20, 10),
    with_centers("sparse", real(datasets.news), 8, 2),
    with_centers("sparse", synthetic(datasets.documents, 100_000, 50_000), 50, 2),
    with_count("sparse default", real(datasets.news), 8, 2),
]


def loss(X, centers):
    distances = pairwise_distances_argmin_min(X.astype(float), centers.astype(float), metric="euclidean")[1]
    return np.square(distances).sum()


def check_lloyd(centers, X, start, *, exact):
    assert loss(X[:5000], centers) < loss(X[:5000], start)
    return loss(X, centers)


def check_centers(centers, X, k, *, exact):
    assert centers.shape == (k, X.shape[1])
    final = loss(X, centers)
    assert final < loss(X, datasets.start(X, k)) or not exact
    return final


CHECKS = {
    "lloyd": check_lloyd,
    "default": check_centers,
    "seeding": check_centers,
    "trials": check_centers,
    "sparse": check_lloyd,
    "sparse default": check_centers,
}


# lloyd(X, start) -> centers


@contender("lloyd", "fastclust")
def _(X, start):
    return fc.kmeans(X, len(start), init=start, max_iter=N_ITERATIONS, tol=0).centers


@contender("lloyd", "scikit-learn")
def _(X, start):
    return (
        need("sklearn.cluster")
        .KMeans(len(start), init=start, max_iter=N_ITERATIONS, tol=0)
        .fit(X)
        .cluster_centers_
    )


@contender("lloyd", "scikit-learn-intelex")
def _(X, start):
    model = need("sklearnex.cluster").KMeans(len(start), init=start, n_init=1, max_iter=N_ITERATIONS, tol=0)
    return model.fit(X).cluster_centers_


@contender("lloyd", "faiss", float32_only=True)
def _(X, start):
    everything = {"max_points_per_centroid": len(X), "min_points_per_centroid": 1}
    model = need("faiss").Kmeans(X.shape[1], len(start), niter=N_ITERATIONS, **everything)
    model.train(X, init_centroids=start)
    return model.centroids


@contender("lloyd", "SuperKMeans", float32_only=True)
def _(X, start):
    """It takes no start, so it draws its own."""
    everything = {"hierarchical": False, "sampling_fraction": 1.0, "max_points_per_cluster": len(X)}
    model = need("superkmeans").SuperKMeans(
        *start.shape, iters=N_ITERATIONS, early_termination=False, **everything
    )
    return model.train(X)


# default(X, k) -> centers, with every row labelled on the way


@contender("default", "fastclust")
def _(X, k):
    return fc.kmeans(X, k, rng=0).centers


@contender("default", "e-means", float32_only=True)
def _(X, k):
    return need("faiss.contrib.e_means").NumpyEmeans(X.shape[1], k).train(X)[0]


@contender("default", "scikit-learn", rival=False)
def _(X, k):
    if X.size * k > 2e9:
        pytest.skip("scikit-learn's default takes minutes here")
    return need("sklearn.cluster").KMeans(k, random_state=0).fit(X).cluster_centers_


@contender("default", "faiss", float32_only=True, rival=False)
def _(X, k):
    model = need("faiss").Kmeans(X.shape[1], k)
    model.train(X)
    model.assign(X)
    return model.centroids


@contender("default", "SuperKMeans", float32_only=True, rival=False)
def _(X, k):
    model = need("superkmeans").SuperKMeans(k, X.shape[1])
    model.assign(X, centers := model.train(X))
    return centers


# seeding(X, k) -> centers


@contender("seeding", "fastclust")
def _(X, k):
    return fc.kmeans_plusplus(X, k, rng=0).centers


@contender("seeding", "scikit-learn")
def _(X, k):
    return need("sklearn.cluster").kmeans_plusplus(X, k, random_state=0)[0]


# trials(X, k) -> centers. Ours are chosen by diameter, which is more work.


@contender("trials", "fastclust")
def _(X, k):
    return fc.kmeans(X, k, n_init=100, select="max_diameter", rng=0).centers


@contender("trials", "scikit-learn")
def _(X, k):
    return need("sklearn.cluster").KMeans(k, n_init=100, random_state=0).fit(X).cluster_centers_


# sparse(X, start) -> centers, by Lloyd's iteration; sparse default(X, k) -> centers

for name in ("fastclust", "scikit-learn"):
    contender("sparse", name)(CONTENDERS["lloyd"][name])
contender("sparse default", "fastclust")(CONTENDERS["default"]["fastclust"])


@contender("sparse default", "scikit-learn")
def _(X, k):
    return need("sklearn.cluster").KMeans(k, random_state=0).fit(X).cluster_centers_
