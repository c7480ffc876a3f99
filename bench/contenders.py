"""How fastclust and each peer do each job, at their best. A missing peer is skipped."""

import functools
import subprocess
import sys
from collections.abc import Callable
from typing import NamedTuple
from unittest import mock

import numpy as np
import pytest

import fastclust as fc
from fastclust.runtime.settings import thread_count

N_ITERATIONS, N_CPUS = 20, thread_count()
CONTENDERS = {}


class Contender(NamedTuple):
    run: Callable
    float32_only: bool
    rival: bool  # else only its loss is compared, not its time


def contender(job, name, *, float32_only=False, rival=True):
    def register(run):
        CONTENDERS.setdefault(job, {})[name] = Contender(getattr(run, "run", run), float32_only, rival)
        return run

    return register


def need(module):
    return pytest.importorskip(module, reason=f"{module} is not installed")


def fitted(model_class, centers):
    """A scikit-learn model that predicts with these centres."""
    model = model_class(len(centers))
    model.cluster_centers_, model.n_features_in_, model._n_threads = (
        centers,
        centers.shape[1],
        N_CPUS,
    )
    return model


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


# edges(distribution) -> source, target


@contender("edges", "fastclust")
def _(distribution):
    return fc.powerlaw.edges(distribution, rng=0)[:2]


@contender("edges", "NumPy")
def _(distribution):
    rng, degrees = np.random.default_rng(0), np.repeat(*distribution)
    ends = [np.repeat(rng.permutation(len(degrees)).astype(np.int32), degrees) for _ in range(2)]
    for end in ends:
        rng.shuffle(end)
    return ends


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


# import() and first fit() -> the finished process

SMALL = "import numpy; X = numpy.random.default_rng(0).random((1000, 4)); "
for job, name, code in [
    ("import", "fastclust", "import fastclust"),
    ("import", "NumPy", "import numpy"),
    ("first C call", "fastclust", SMALL + "import fastclust; fastclust.assign(X, X[:9], backend='c')"),
    ("first C call", "NumPy", SMALL),
    ("first fit", "fastclust", SMALL + "import fastclust; fastclust.kmeans(X, 5)"),
    ("first fit", "scikit-learn", SMALL + "import sklearn.cluster; sklearn.cluster.KMeans(5).fit(X)"),
]:
    contender(job, name)(functools.partial(subprocess.run, [sys.executable, "-c", code]))


# jit(X, centers) -> labels


@contender("jit", "fastclust")
def _(X, centers):
    fc.jit.assign(X, centers, labels := np.empty(len(X), np.int32), np.empty(len(X), X.dtype))
    return labels


@contender("jit", "numba, floats only")
def _(X, centers):
    with mock.patch("fastclust.kernels.int8_screen.LEEWAY", 0.0), fc.config(n_threads=1):
        return fc.assign(X, centers).labels


# The C backend, beside numba's float32 screen and the reference. Each takes a job of ``fastclust bench``.


@contender("C beside numba", "fastclust")
@contender("C beside reference", "fastclust")
def _(job):
    need("fastclust.backends._c")
    return job.run("c")


@contender("C beside numba", "numba, floats only")
def _(job):
    with mock.patch("fastclust.kernels.int8_screen.LEEWAY", 0.0):
        return job.run("numba")


@contender("C beside reference", "reference")
def _(job):
    return job.run("reference")
