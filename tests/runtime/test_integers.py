"""Whole numbers above 2**53 keep their identity."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

import fastclust as fc
from fastclust.cli.tables.edges import read_edges
from fastclust.cli.tables.reading import read_table
from fastclust.graph import Graph

BIG, HUGE = 1234567890123456789, 2**64 - 2000
SMALL = np.random.default_rng(0).integers(0, 3, (24, 7))


@pytest.mark.parametrize(("first", "dtype"), [(BIG, "i8"), (-BIG, ">i8"), (HUGE, "u8")])
@pytest.mark.parametrize("suffix", [".npy", ".csv", ".parquet"])
def test_a_path_over_large_ids(first, dtype, suffix, tmp_path):
    ids = [first + step for step in range(1000)]
    ends, path = np.array([ids[:-1], ids[1:]], dtype).T, tmp_path / f"edges{suffix}"
    if suffix == ".npy":
        np.save(path, ends)
    else:
        frame = pl.from_numpy(ends.astype(dtype[-2:]), ["source", "target"])
        (frame.write_csv if suffix == ".csv" else frame.write_parquet)(path)
    for verbatim in (True, False):
        assert read_edges(read_table(path, verbatim=verbatim), None, None).names.to_list() == list(
            map(str, ids)
        )


FORMS = {
    "int64": lambda X: X + BIG,
    "uint64": lambda X: X.astype(np.uint64) + np.uint64(HUGE),
    "lists": lambda X: np.where(X, X.astype(object) + HUGE, -1).tolist(),
    "objects": lambda X: X.astype(object) + 2**80,
    "pandas": lambda X: pd.DataFrame(X + BIG).add_prefix("id").assign(id6=X[:, -1] / 2),
    "polars": lambda X: pl.from_numpy(X[:, :-1] + BIG).with_columns(last=X[:, -1] / 2),
    "sparse": lambda X: scipy.sparse.csr_array(np.where(X, X + BIG, 0)),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_hamming_tells_large_integers_apart(form):
    X, labels = form(SMALL), np.arange(len(SMALL)) % 3
    for call in [
        fc.pairwise_distances,
        lambda X, **how: fc.nearest_neighbors(X, k=3, **how),
        lambda X, **how: fc.linkage(X, "average", **how),
        lambda X, **how: fc.kmedoids(X, 3, rng=0, **how).loss,
        lambda X, **how: fc.KMedoids(3, random_state=0, **how).fit(X).score(X),
        lambda X, **how: fc.silhouette(X, labels, **how),
        lambda X, **how: fc.summarize(X, labels, **how).radii,
        lambda X, **how: fc.divisive(X, 3, rng=0, **how).labels,
    ]:
        np.testing.assert_allclose(call(X, metric="hamming"), call(SMALL, metric="hamming"))


def test_hamming_across_dtypes():
    X, Y = np.array([[2**60, 2**60 + 1, 0]]), np.array([[2**60, 2**60, 0]])
    assert fc.reference.pairwise_distances(X, Y, metric="hamming") == [[1 / 3]]
    for other in [Y, Y.astype(np.uint64), Y.astype(float), scipy.sparse.csr_array(Y)]:
        assert fc.pairwise_distances(X, other, metric="hamming") == [[1 / 3]]


@pytest.mark.parametrize(
    "labels",
    [
        np.array([BIG, BIG, BIG + 1, BIG + 1, BIG + 2], object),
        np.array([HUGE, HUGE, HUGE + 1, HUGE + 1, HUGE + 2], np.uint64),
        [HUGE, HUGE, HUGE + 1, HUGE + 1, -1],
    ],
)
def test_large_labels_stay_distinct(labels):
    X, clusters = np.array([[0.0], [1], [5], [7], [20]]), sorted(set(map(int, labels)) - {-1})
    assert_array_equal(fc.cluster_diameters(X, labels), [1, 2, 0][: len(clusters)])
    assert fc.summarize(X, labels).clusters.tolist() == clusters
    assert fc.profile(X[:, 0], labels, rng=0).clusters.tolist() == clusters


@pytest.mark.parametrize("first", [BIG, HUGE])
def test_large_names_and_tokens_stay_distinct(first):
    ids = np.array([first + step for step in range(9)], np.uint64)
    for form in [np.asarray, list, np.ndarray.tolist, pd.Series, pl.Series]:
        assert list(Graph.from_edges(form(ids[:-1]), form(ids[1:])).nodes) == ids.tolist()
        sets = [set(form(ids[:4])), set(form(ids[4:]))]
        assert fc.pairwise_distances(sets, metric="jaccard")[0, 1] == 1
        assert (np.diff(fc.lsh.minhash(sets), axis=0) != 0).all()
