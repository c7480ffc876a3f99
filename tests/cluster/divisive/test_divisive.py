"""Each tree is replayed split by split, against distances and means computed here."""

import numpy as np
import pytest
import scipy.sparse
from scipy.cluster.hierarchy import dendrogram, fcluster, is_monotonic, is_valid_linkage
from scipy.spatial.distance import cdist

import fastclust as fc
from fastclust.cluster.divisive import by_medoids

RNG = np.random.default_rng(0)
X = RNG.standard_normal((300, 11)) * RNG.uniform(0.2, 3, 11) * (RNG.random((300, 11)) < 0.7)
WORDS = ["".join(RNG.choice(list("abc"), size)) for size in RNG.integers(1, 12, 80)]


def replay(labels, Z, rank):
    """Check that each split took the cluster of highest rank, at that height, and yield its halves."""
    members = [np.flatnonzero(labels == label) for label in range(len(Z) + 1)]
    assert all(map(len, members))
    for left, right in Z[:, :2].astype(int):
        members.append(np.concatenate([members[left], members[right]]))
    leaves = {len(members) - 1}
    for node in range(len(members) - 1, len(Z), -1):
        left, right, height, _ = Z[node - len(Z) - 1]
        assert height == pytest.approx(rank(members[node]), rel=1e-9)
        assert height == pytest.approx(max(rank(members[leaf]) for leaf in leaves), rel=1e-9)
        leaves ^= {node, int(left), int(right)}
        yield members[int(left)], members[int(right)]


def inertia(rows, metric="euclidean"):
    if metric == "cosine":
        return len(rows) - np.linalg.norm((rows / np.linalg.norm(rows, axis=1)[:, None]).sum(axis=0))
    return np.square(rows - rows.mean(axis=0)).sum()


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("split", ["inertia", "diameter"])
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cosine"])
def test_splits_by_means(metric, split, form):
    labels, Z = fc.divisive(form(X), 20, split=split, metric=metric, rng=1)
    assert labels.dtype == np.int32
    assert Z.shape == (19, 4)
    points = X / np.linalg.norm(X, axis=1)[:, None] if metric == "cosine" else X

    def rank(rows):
        return inertia(X[rows], metric) if split == "inertia" else cdist(X[rows], X[rows], metric).max()

    for halves in replay(labels, Z, rank):
        centers = [points[half].mean(axis=0) for half in halves]
        for side, half in enumerate(halves):
            assert np.mean(cdist(X[half], centers, metric).argmin(axis=1) == side) > 0.98


@pytest.mark.parametrize("split", ["inertia", "diameter"])
@pytest.mark.parametrize(
    ("metric", "items"),
    [
        ("manhattan", X[:100]),
        ("manhattan", scipy.sparse.csr_array(X[:100])),
        ("haversine", np.sin(X[:100, :2])),
        ("jaccard", [set(np.flatnonzero(row > 0).tolist()) for row in X[:100]]),
        ("levenshtein", WORDS),
        ("precomputed", cdist(X[:100], X[:100])),
    ],
)
def test_splits_by_medoids(metric, items, split):
    D = items if metric == "precomputed" else fc.pairwise_distances(items, metric=metric, dtype=np.float64)
    labels, Z = fc.divisive(items, 7, split=split, metric=metric, rng=0)

    def loss(rows):
        return D[np.ix_(rows, rows)].sum(axis=1).min()

    splits = list(replay(labels, Z, loss if split == "inertia" else lambda rows: D[np.ix_(rows, rows)].max()))
    assert len(splits) == 6
    for left, right in splits:
        assert loss(left) + loss(right) < loss(np.concatenate([left, right]))


def test_large_clusters_sample_their_medoids(monkeypatch):
    monkeypatch.setattr(by_medoids, "_MOST_DISTANCES", 1)
    rows = np.zeros((500, 1))
    rows[[7, 400]] = [[1], [9]]
    labels, Z = fc.divisive(rows, 3, metric="manhattan", rng=0)
    assert sorted(np.bincount(labels)) == [1, 1, 498]
    assert Z[:, 2].tolist() == [1, 10]


@pytest.mark.parametrize("rows", [X, np.indices((12, 12)).reshape(2, -1).T, np.eye(40)])
def test_the_tree_holds_every_coarser_clustering(rows):
    labels, Z = fc.divisive(rows, 25, rng=3)
    assert is_valid_linkage(Z, throw=True)
    assert is_monotonic(Z)
    assert dendrogram(Z, no_plot=True)["leaves"] == list(range(25))
    assert fcluster(Z, 2, "maxclust").max() == 2
    for count in (1, 2, 9, 25):
        pairs = zip(fc.cut(Z, n_clusters=count)[labels], fc.divisive(rows, count, rng=3).labels, strict=True)
        assert len(set(pairs)) == count


def test_one_cluster():
    labels, Z = fc.divisive(X, 1)
    assert not labels.any()
    assert Z.shape == (0, 4)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_too_few_distinct_rows(form, metric):
    with pytest.warns(UserWarning, match="only 3 of 5 clusters"):
        labels, Z = fc.divisive(form([[0.1]] * 3000 + [[0.7], [9.3], [9.3]]), 5, metric=metric, rng=0)
    assert sorted(np.bincount(labels)) == [1, 2, 3000]
    assert len(Z) == 2


def test_cosine_goes_by_direction_and_leaves_zero_rows_in_the_first_cluster():
    rows = [[0, 0], [0.1, 0.3], [0.3, 0.9], [7, 21], [5, 1]]
    with pytest.warns(UserWarning, match="distinct directions"):
        labels, _ = fc.divisive(rows, 3, metric="cosine", rng=0)
    assert labels[0] == 0
    assert labels[1] == labels[2] == labels[3] != labels[4]


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_offsets_and_outliers_cost_no_digits(form):
    rows = np.array([[0], [1], [10], [12], [1e15]]) + 1.7e9
    assert fc.divisive(form(rows), 5, rng=0).linkage[:3, 2].tolist() == [0.5, 2, 112.75]


def test_threads_change_nothing():
    rows = np.random.default_rng(1).random((150_000, 9))
    fits = []
    for n_threads in (1, 2, 7):
        with fc.config(n_threads=n_threads):
            fits.append(fc.divisive(rows, 12, rng=5))
    for fit in fits[1:]:
        np.testing.assert_array_equal(fit.labels, fits[0].labels)
        np.testing.assert_array_equal(fit.linkage, fits[0].linkage)
    assert len(list(replay(*fits[0], lambda members: inertia(rows[members])))) == 11


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([[1], [np.nan], [5]], {}, "row 1"),
        ([[1], [2], [np.inf]], {"metric": "cosine"}, "row 2"),
        ([[1], [np.nan], [5]], {"metric": "manhattan"}, "row 1"),
        ([[1e200], [-1e200]], {}, "overflow"),
        ([[1e-200], [-1e-200]], {}, "underflow"),
        ([[0], [0]], {"metric": "cosine"}, "no direction"),
        ([[0, -1], [-1, 0]], {"metric": "precomputed"}, "negative"),
        ([[1]], {}, "n_clusters=2"),
        (X, {"split": "size"}, "split"),
        (X, {"metric": "taxi"}, "metric"),
    ],
)
def test_bad_input(rows, options, message):
    with pytest.raises(ValueError, match=message):
        fc.divisive(rows, 2, **options)


@pytest.mark.parametrize(
    ("function", "argument"), [(fc.divisive, 2), (fc.linkage, "average"), (fc.kmedoids, 2)]
)
def test_similarities_are_not_quietly_taken_for_distances(function, argument):
    with pytest.warns(UserWarning, match="similarities"):
        function(np.exp(-cdist(X[:9], X[:9])), argument, metric="precomputed")


def test_sums_of_distances_that_overflow_are_refused():
    rows = np.arange(90.0)[:, None] * 1e306
    with pytest.raises(ValueError, match="overflow"):
        fc.divisive(rows, 2, metric="manhattan")
