"""The table is the only place that knows a metric by name, and one entry is enough for every function."""

import ast

import dask.array as da
import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist, squareform
from sklearn.metrics import silhouette_samples

import fastclust as fc
from fastclust import reference
from fastclust.metrics.table import METRICS
from fastclust.reference.distances import METRICS as DEFINITIONS
from fastclust.streams import as_stream
from tests.processes import ROOT

PACKAGE = ROOT / "fastclust"
SAMPLE_CALLS = PACKAGE / "diagnostics" / "warming.py"
IN_SCIPY = {"chebyshev": "chebyshev", "correlation": "correlation", "l1": "cityblock", "l2": "euclidean"}


def is_name(node):
    return isinstance(node, ast.Constant) and node.value in METRICS


def lines_that_know_names(source, *, may_list=False):
    """The lines that compare something with a metric's name, or that list several names."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Compare | ast.MatchValue):
            parts = [node.value] if isinstance(node, ast.MatchValue) else [node.left, *node.comparators]
            if any(is_name(item) for part in parts for item in getattr(part, "elts", [part])):
                yield node.lineno
        elif isinstance(node, ast.Tuple | ast.List | ast.Set | ast.Dict) and not may_list:
            listed = node.keys if isinstance(node, ast.Dict) else node.elts
            if sum(map(is_name, listed)) > 1:
                yield node.lineno


@pytest.mark.parametrize(
    "source", ['m == "cosine"', '"l1" != m', 'm in ("l2",)', 'a = ["l1", "l2"]', 'a = {"l1": 1, "l2": 2}']
)
def test_the_search_for_names_finds_them(source):
    assert list(lines_that_know_names(source)) == [1]


def test_only_the_table_knows_metrics_by_name():
    found = [
        f"{path.relative_to(PACKAGE)}:{line}"
        for path in PACKAGE.rglob("*.py")
        if path != PACKAGE / "metrics" / "table.py" and path.parent != PACKAGE / "reference"
        for line in lines_that_know_names(path.read_text(), may_list=path == SAMPLE_CALLS)
    ]
    assert found == []


def test_every_metric_has_a_reference_and_a_line_in_the_manual():
    assert set(METRICS) == {*DEFINITIONS, "precomputed"}
    manual = (ROOT / "docs" / "metrics.md").read_text()
    assert [name for name in METRICS if f"`{name}`" not in manual] == []


def three_groups(n_features=7):
    rng, labels = np.random.default_rng(3), np.arange(90) % 3
    noise = rng.normal(scale=0.3, size=(90, n_features))
    return 5 * rng.normal(size=(3, n_features))[labels] + noise, labels


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-12)


def same_groups(first, second):
    return np.array_equal(first[:, None] == first, second[:, None] == second)


@pytest.mark.parametrize(
    ("metric", "container"),
    [
        *((name, np.asarray) for name in IN_SCIPY),
        ("chebyshev", csr_array),
        ("l1", csr_array),
        ("l2", csr_array),
    ],
)
def test_one_entry_serves_every_function(metric, container):
    rows, labels = three_groups()
    rows -= rows.diagonal().copy()  # one zero in each feature: more would tie under chebyshev
    X, D = container(rows), squareform(squareform(cdist(rows, rows, IN_SCIPY[metric]), checks=False))
    under, widths = {"metric": metric}, [D[np.ix_(labels == c, labels == c)].max() for c in range(3)]

    assert_close(fc.pairwise_distances(X, **under), D)
    assert_close(fc.pairwise_distances(X, condensed=True, **under), squareform(D))
    assert_close(reference.pairwise_distances(rows[:9], **under), D[:9, :9])
    assert_close(fc.assign(X, rows[:9], **under), (D[:, :9].argmin(axis=1), D[:, :9].min(axis=1)))
    assert_close(fc.nearest_neighbors(X, k=3, **under), (D.argsort()[:, 1:4], np.sort(D)[:, 1:4]))
    radius = np.sort(squareform(D))[200:202].mean()
    i, j = np.nonzero(np.triu(radius >= D, 1))
    assert_close(fc.pairs_within(X, radius, **under), (i, j, D[i, j]))
    assert_close(fc.diameter(X, **under), (D.max(), *divmod(D.argmax(), len(D))))
    assert_close(fc.cluster_diameters(X, labels, **under), widths)
    for method in ("single", "complete", "average"):
        assert_close(fc.linkage(X, method, metric), hierarchy.linkage(squareform(D), method))
    assert_close(fc.silhouette(X, labels, **under), silhouette_samples(D, labels, metric="precomputed"))

    assert max(widths) < D[labels[:, None] != labels].min()  # so every clustering must find the groups
    medoids = fc.kmedoids(X, 3, rng=0, **under)
    assert_close(medoids.loss, sum(D[np.ix_(labels == c, labels == c)].sum(axis=0).min() for c in range(3)))
    assert same_groups(fc.divisive(X, 3, split="diameter", rng=0, **under).labels, labels)
    assert same_groups(fc.KMedoids(3, random_state=0, **under).fit(X).predict(X), labels)
    assert same_groups(fc.AgglomerativeClustering(3, linkage="average", **under).fit_predict(X), labels)
    summary = fc.summarize(X, labels, **under)
    assert_close(summary.diameters, widths)
    to_centers = cdist(rows, summary.centers, IN_SCIPY[metric])
    assert_close(summary.radii, [to_centers[labels == c, c].max() for c in range(3)])
    assert fc.choose_k(X, range(1, 5), rng=0, **under).best == 3
    assert fc.stability(X, 3, n_runs=3, rng=0, **under).confidence.min() == 1

    if container is np.asarray:
        chunked = da.from_array(rows, chunks=(40, -1))
        assert_close(fc.cluster_diameters(chunked, labels, **under), widths)
        assert_close(fc.assign(chunked, rows[:9], **under).distances.compute(), D[:, :9].min(axis=1))


@pytest.mark.parametrize("metric", ["chebyshev", "correlation"])
def test_wide_float32_rows(metric):
    X = three_groups(200)[0].astype(np.float32)
    found = fc.pairwise_distances(X, metric=metric)
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, cdist(X, X, metric), rtol=1e-4, atol=1e-6)


def test_chebyshev_between_rows_that_share_few_features():
    X = three_groups(40)[0]
    X[np.abs(X) < 9], X[5] = 0, 0
    found = fc.pairwise_distances(csr_array(X), metric="chebyshev")
    np.testing.assert_array_equal(found, cdist(X, X, "chebyshev"))


def test_l2_is_euclidean_wherever_there_are_means():
    X = three_groups()[0]

    def results(metric):
        yield fc.linkage(X, "ward", metric)
        yield fc.kmeans(X, 3, metric=metric, rng=0).centers
        yield fc.kmeans(as_stream(X), 3, metric=metric, rng=0).centers
        yield fc.KMeans(3, metric=metric, random_state=0).fit(X).score(X)
        yield fc.BisectingKMeans(3, metric=metric, random_state=0).fit(X).transform(X)

    for found, expected in zip(results("l2"), results("euclidean"), strict=True):
        np.testing.assert_array_equal(found, expected)


def test_a_constant_row_is_a_zero_row_under_correlation():
    X = np.array([[0.1, 0.1, 0.1], [-7, -7, -7], [1, 2, 3], [1e308, 0, -1e308], [5e-324, 1e-323, 1.5e-323]])
    expected = [[0, 0, 1, 1, 1], [0, 0, 1, 1, 1], [1, 1, 0, 2, 0], [1, 1, 2, 0, 2], [1, 1, 0, 2, 0]]
    assert_close(fc.pairwise_distances(X, metric="correlation"), expected)
    assert_close(reference.pairwise_distances(X, metric="correlation"), expected)
    assert fc.assign(X, X[1:4], metric="correlation").labels.tolist() == [0, 0, 1, 2, 1]
    assert fc.nearest_neighbors(X, metric="correlation").indices[:, 0].tolist() == [1, 0, 4, 0, 2]


def test_what_correlation_cannot_do_is_refused():
    with pytest.raises(TypeError, match=r"takes no sparse rows.*X\.toarray"):
        fc.pairwise_distances(csr_array(np.eye(3)), metric="correlation")
    with pytest.raises(ValueError, match="row 1"):
        fc.diameter([[1, 2], [np.nan, 0]], metric="correlation")
    with pytest.raises(ValueError, match="metric must be one of"):
        fc.kmeans(np.eye(3), 2, metric="correlation")
