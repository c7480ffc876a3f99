import numba
import numpy as np
import pytest

import fastclust as fc
from fastclust import jit
from fastclust.diagnostics.hostile import hostile


@numba.njit(fastmath=True)
def everything(X, centers):
    """The caller's fast-math must not reach the kernels."""
    labels, distances = np.empty(len(X), np.int32), np.empty(len(X), X.dtype)
    jit.assign(X, centers, labels, distances)
    matrix, widths = np.empty((len(X), len(centers)), X.dtype), np.empty(len(centers))
    jit.pairwise_distances(X, centers, matrix, squared=True)
    jit.cluster_diameters(X, labels, widths)
    return labels, distances, matrix, widths, jit.diameter(X)


@pytest.mark.parametrize(("n", "d", "k"), [(1, 1, 1), (30, 3, 4), (900, 19, 45)])
def test_equals_the_public_functions(n, d, k, kind, dtype):
    X, centers = np.split(hostile(kind, n + k, d, dtype), [n])
    labels, distances, matrix, widths, farthest = everything(X, centers)
    np.testing.assert_equal((labels, distances), tuple(fc.assign(X, centers)))
    np.testing.assert_allclose(
        matrix,
        fc.pairwise_distances(X, centers, metric="sqeuclidean", dtype=float),
        rtol=1e-4 if dtype == np.float32 else 1e-10,
    )
    np.testing.assert_array_equal(widths[np.unique(labels)], fc.cluster_diameters(X, labels))
    assert farthest == fc.diameter(X)


@pytest.mark.parametrize("n", [3, 9000])
@pytest.mark.parametrize("side", [0, 1])
def test_nan_is_noticed(n, side):
    inputs = [np.ones((n, 2)), np.ones((3, 2))]
    inputs[side][1, 1] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        everything(*inputs)


def test_bad_shapes_and_strides():
    X = np.ones((4, 4))
    with pytest.raises(ValueError, match="number of features"):
        everything(X, np.ones((2, 3)))
    with pytest.raises(ValueError, match="contiguous"):
        jit.diameter(X[:, ::2])
    with pytest.raises(ValueError, match="labels must be"):
        jit.cluster_diameters(X, np.arange(4, dtype=np.int32), np.empty(3))
    with pytest.raises(ValueError, match="one item per edge"):
        jit.power_law_edges(
            np.array([1]), np.array([2]), np.random.default_rng(0), *np.empty((2, 3), np.int32)
        )


@numba.njit
def graph(degrees, counts, rng, permute_edges, permute_vertices):
    ends = np.empty((2, (degrees * counts).sum()), np.int32)
    jit.power_law_edges(degrees, counts, rng, ends[0], ends[1], permute_edges, permute_vertices)
    return ends


@pytest.mark.parametrize("permute", ["both", "edges", "vertices", "none"])
def test_edges_equal_the_public_ones(permute):
    wanted = fc.powerlaw.distribution(1.3, 1000, 30)
    found = graph(
        *wanted, np.random.default_rng(4), permute in ("both", "edges"), permute in ("both", "vertices")
    )
    np.testing.assert_array_equal(found, fc.powerlaw.edges(wanted, permute=permute, rng=4)[:2])
