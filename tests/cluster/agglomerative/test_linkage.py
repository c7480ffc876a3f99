import itertools

import numba
import numpy as np
import pytest
import scipy.cluster.hierarchy as scipy_hierarchy
import scipy.sparse
from scipy.spatial.distance import pdist, squareform

import fastclust as fc
from bench import datasets
from fastclust.cluster.agglomerative import few_rows as small
from fastclust.cluster.agglomerative import linkage
from fastclust.cluster.agglomerative import reciprocal_neighbors as rounds
from fastclust.cluster.agglomerative.merges import METHODS
from fastclust.metrics.condensed import condensed_starts
from fastclust.reference.hierarchy import is_linkage

GENERAL = METHODS[:4]
RNG = np.random.default_rng(0)
TIES = {
    "grid": np.indices((7, 8)).reshape(2, -1).T,
    "equal": np.ones((20, 3)),
    "repeats": RNG.integers(3, size=(70, 3)) * np.array([1, -1.0, 1]),
    "simplex": np.eye(30),
    "bits": RNG.integers(2, size=(50, 30)),
    "line": np.arange(40)[:, None] / 10,
}


@pytest.fixture(params=METHODS)
def method(request):
    return request.param


@pytest.fixture(params=["as chosen", "by matrix", "by rounds to the end"])
def route(request, monkeypatch):
    if request.param != "as chosen":
        monkeypatch.setattr(small, "_MOST_WORK", 0)
        monkeypatch.setattr(linkage, "_ROWS_PER_FEATURE", 10**6 if request.param == "by matrix" else 0)
    monkeypatch.setattr(rounds, "_FEWEST_CLUSTERS", 4)
    monkeypatch.setattr(rounds, "_FEWEST_MERGES", 1)


def assert_same_tree(ours, theirs):
    np.testing.assert_array_equal(ours[:, [0, 1, 3]], np.asarray(theirs)[:, [0, 1, 3]])
    np.testing.assert_allclose(ours[:, 2], np.asarray(theirs)[:, 2], rtol=1e-10, atol=1e-15)


@pytest.mark.parametrize("n_features", [1, 2, 10, 70])
def test_equals_scipy(method, n_features, dtype):
    X = datasets.mixture(900 if dtype == np.float64 else 250, n_features, dtype, n_components=8)
    expected, condensed = scipy_hierarchy.linkage(X, method), pdist(X)
    assert_same_tree(fc.linkage(X, method), expected)
    assert_same_tree(fc.linkage(condensed, method), expected)
    assert_same_tree(fc.linkage(squareform(condensed), method, "precomputed"), expected)
    np.testing.assert_array_equal(condensed, pdist(X))


@pytest.mark.parametrize("shape", [(300, 100), (2, 9000), (200, 1)])
def test_wide_and_few_rows_equal_scipy(method, shape, dtype):
    X = datasets.mixture(*shape, dtype, n_components=8)
    assert_same_tree(fc.linkage(X, method), scipy_hierarchy.linkage(X, method))


def test_the_reference_equals_scipy_and_its_replay_sees_faults(method):
    X = datasets.noise(25, 3, np.float64)
    tree = scipy_hierarchy.linkage(X, method)
    assert_same_tree(tree, fc.reference.linkage(X, method))
    assert is_linkage(tree, X, method)
    assert not is_linkage(tree * [1, 1, 1.001, 1], X, method)
    assert not is_linkage(tree, X[::-1], method)


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("name", [*TIES, "teeth"])
def test_ties_pass_a_replay(method, name):
    X = datasets.teeth() if name == "teeth" else TIES[name]
    for tree in (fc.linkage(X, method), fc.linkage(pdist(X), method)):
        assert is_linkage(tree, X, method)
        assert scipy_hierarchy.is_valid_linkage(tree, throw=True)
        assert len(scipy_hierarchy.dendrogram(tree, no_plot=True)["leaves"]) == len(X)
        assert scipy_hierarchy.cophenet(tree).max() == tree[:, 2].max()
        assert len(scipy_hierarchy.fcluster(tree, 3, "maxclust")) == len(X)


@pytest.mark.usefixtures("route")
def test_ties_join_only_neighbours():
    for X in itertools.permutations([[1], [4], [7], [10]]):
        assert is_linkage(fc.linkage(X), X)
        assert is_linkage(fc.linkage(pdist(X)), X)


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("n_features", [2, 30])
@pytest.mark.parametrize("trouble", ["offset", "two offsets", "outlier", "huge", "tiny", "chain"])
def test_awkward_magnitudes(method, trouble, n_features):
    X, scale = (
        datasets.noise(200, n_features, np.float64),
        {"huge": 2.0**400, "tiny": 2.0**-400}.get(trouble, 1),
    )
    X[: {"offset": 200, "two offsets": 120}.get(trouble, 0)] += 1.7e9
    X[0] *= 1e25 if trouble == "outlier" else 1
    X *= 1.2 ** np.arange(200)[:, None] if trouble == "chain" else 1
    assert_same_tree(fc.linkage(X * scale, method) / [1, 1, scale, 1], scipy_hierarchy.linkage(X, method))


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_squares_out_of_range_are_right_or_refused(scale):
    assert fc.linkage([[0], [scale], [3 * scale]], "median")[1, 2] == pytest.approx(2.5 * scale, abs=0)
    with pytest.raises(ValueError, match="overflow or underflow"):
        fc.linkage([scale, 2 * scale, 3 * scale], "ward")
    with pytest.raises(ValueError, match="overflow or underflow"):
        fc.linkage([[0], [1e-200], [1]])


@numba.njit
def chebyshev(a, b):
    largest = 0.0
    for x, y in zip(a, b):  # noqa: B905
        largest = max(largest, abs(x - y))
    return largest


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("method", GENERAL)
def test_every_metric(method):
    rng = np.random.default_rng(1)
    rows = rng.integers(-2, 3, (45, 4)) * (rng.random((45, 4)) < 0.5) * 1.0
    cases = [(rows, name) for name in ("sqeuclidean", "cosine", "manhattan", "hamming", "jaccard", chebyshev)]
    cases += [
        (rng.uniform(-1.5, 1.5, (40, 2)), "haversine"),
        (["".join(rng.choice(list("abc"), rng.integers(7))) for _ in range(40)], "levenshtein"),
        ([set(rng.integers(9, size=3).tolist()) for _ in range(40)], "jaccard"),
    ]
    for X, metric in cases:
        assert is_linkage(fc.linkage(X, method, metric), X, method, metric), metric
    for metric in ("euclidean", "cosine", "manhattan"):
        assert is_linkage(fc.linkage(scipy.sparse.csr_array(rows), method, metric), rows, method, metric)


@pytest.mark.parametrize("method", ["single", "average"])
@pytest.mark.parametrize("n_features", [3, 40])
def test_cosine_equals_scipy(method, n_features):
    X = datasets.mixture(900, n_features, np.float64)
    ours, theirs = fc.linkage(X, method, "cosine"), scipy_hierarchy.linkage(X, method, "cosine")
    np.testing.assert_allclose(ours, theirs, rtol=1e-10, atol=1e-15)


@pytest.mark.usefixtures("route")
def test_a_zero_vector_is_at_one_under_cosine():
    assert fc.linkage([[2, 1], [0, 0], [1, 3]], "average", "cosine")[1, 2] == pytest.approx(1)


def test_threads_change_nothing(method):
    X = np.random.default_rng(0).integers(12, size=(1500, 3))
    trees = []
    for n_threads in (1, 5):
        with fc.config(n_threads=n_threads):
            trees.append(fc.linkage(X, method))
    np.testing.assert_array_equal(*trees)


def test_more_pairs_than_32_bits_count():
    assert condensed_starts(70_000)[-2] + 69_999 == 2_449_964_999
    np.testing.assert_array_equal(fc.linkage(np.arange(70_000)[:, None])[:, 2], np.ones(69_999))


@pytest.mark.usefixtures("route")
def test_one_and_two_rows(method):
    assert fc.linkage([[1, 2]], method).shape == (0, 4)
    assert fc.linkage([[0, 0], [3, 4]], method).tolist() == fc.linkage([5], method).tolist() == [[0, 1, 5, 2]]


def test_a_matrix_is_not_taken_for_points_in_silence():
    matrix = [[0, 3, 10], [3, 0, 7], [10, 7, 0]]
    assert fc.linkage(matrix, metric="precomputed")[:, 2].tolist() == [3, 7]
    with pytest.warns(UserWarning, match="precomputed"):
        fc.linkage(matrix)


def test_a_matrix_that_cannot_fit_is_refused():
    with pytest.raises(MemoryError, match=r"32,000\.0 GB.*single"):
        fc.linkage(np.zeros((2_000_000, 1)), "complete")


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([2, np.nan, np.nan], "centroid"), "NaN.* in row 1"),
        (([1, -3, 1], "centroid"), "negative"),
        (([1, 2],), "number of pairs"),
        (([],), "number of pairs"),
        ((np.empty((0, 2)),), "empty"),
        (([[1], [np.inf]], "ward"), "row 1"),
        (([[1], [np.nan]], "complete"), "row 1"),
        (([[1], [2]], "wards"), "method"),
        (([[1], [2]], "ward", "cosine"), "euclidean"),
        (([[0, 1], [2, 0]], "single", "precomputed"), "symmetric"),
        (([[0, 1]], "single", "precomputed"), "square"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        fc.linkage(*arguments)
