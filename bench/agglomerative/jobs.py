"""The cases, contenders and check for agglomerative linkage: (X, method, metric) -> heights, ascending."""

import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import pairwise_distances

import fastclust as fc
from bench import datasets
from bench.datasets import mixture, noise
from bench.harness import Case, contender, need, synthetic

GOALS = {"single": 2, "ward": 5, "average": 3, "complete": 3}
MOST_ROWS_FOR_A_MATRIX = 20_000


def case(method, data, goal, metric="euclidean"):
    name = f"{method}{f' {metric}' * (metric != 'euclidean')}, {data[0]}"
    return Case("linkage", name, lambda: (data[1](), method, metric), goal, is_long=method != "single")


def rows(make, n, d):
    return synthetic(make, n, d, np.float64)


CONDENSED = "10k condensed", lambda: pdist(mixture(10_000, 10))
CASES = [
    *(
        case(method, rows(mixture, 10_000, d), 1 if method == "single" and d <= 5 else goal)
        for method, goal in GOALS.items()
        for d in (2, 10, 128)
    ),
    *(case(method, rows(noise, 10_000, 10), GOALS[method]) for method in ("single", "ward")),
    *(case(method, CONDENSED, 2) for method in ("single", "average")),
    case("centroid", rows(mixture, 10_000, 10), 2),
    case("average", rows(mixture, 10_000, 128), 3, "cosine"),
    case("single", ("sift", datasets.sift), 2, "cityblock"),
    case("single", rows(mixture, 10**6, 3), 1),
    case("ward", rows(mixture, 10**6, 7), 0),
]


@contender("linkage", "fastclust")
def _(X, method, metric):
    return np.sort(fc.linkage(X, method, metric)[:, 2])


@contender("linkage", "quitefastmst")
def _(X, method, metric):
    if (method, metric, X.ndim) != ("single", "euclidean", 2):
        pytest.skip("quitefastmst has only Euclidean spanning trees")
    return need("quitefastmst").mst_euclid(X)[0]


@contender("linkage", "fastcluster")
def _(X, method, metric):
    """By its fastest route. With many features that is a matrix from BLAS."""
    fastcluster = need("fastcluster")
    if X.ndim == 2 and len(X) > MOST_ROWS_FOR_A_MATRIX:
        pytest.skip("fastcluster takes quadratic time")
    if X.ndim == 2 and X.shape[1] > 50 and metric != "cityblock":
        X = squareform(pairwise_distances(X, metric=metric), checks=False)
    by_rows = X.ndim == 2 and method in ("single", "ward", "centroid", "median")
    return np.sort((fastcluster.linkage_vector if by_rows else fastcluster.linkage)(X, method, metric)[:, 2])


def check(heights, X, method, metric, *, exact):
    """Against SciPy, which is not a contender. Rows too many for its matrix need other evidence."""
    if X.ndim == 1 or len(X) <= MOST_ROWS_FOR_A_MATRIX:
        np.testing.assert_allclose(heights, np.sort(hierarchy.linkage(X, method, metric)[:, 2]), rtol=1e-6)
    elif method == "single":
        np.testing.assert_allclose(heights, need("quitefastmst").mst_euclid(X)[0], rtol=1e-6)
    else:
        assert method == "ward", f"there is no check of {method} linkage on so many rows"
        check_large_ward(heights, X)


def check_large_ward(heights, X):
    """No peer can build this tree, so check two things that are true of it.

    Its heights add up to the data's scatter, as those of any tree would under Ward's formula.
    Two rows that are each other's nearest merge with each other, at their distance.
    """
    np.testing.assert_allclose(np.sum(heights**2) / 2, X.var(axis=0).sum() * len(X), rtol=1e-9)
    tree, sample = KDTree(X), np.arange(0, len(X), len(X) // 5000)
    distances, nearest = (found[:, 0] for found in tree.query(X[sample], [2]))
    mutual = distances[tree.query(X[nearest], [2])[1][:, 0] == sample]
    np.testing.assert_allclose(heights[np.searchsorted(heights, mutual * (1 - 1e-9))], mutual, rtol=1e-9)


CHECKS = {"linkage": check}
