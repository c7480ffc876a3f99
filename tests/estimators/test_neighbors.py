import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn
from sklearn import neighbors
from sklearn.cluster import SpectralClustering
from sklearn.datasets import load_wine
from sklearn.manifold import TSNE
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import check_estimator

import fastclust as fc
from tests.stored.test_stored import foreign_names

WINE = scale(load_wine().data)
FITTED, QUERIES = WINE[::2], WINE[1::2]
NAMES = ["NearestNeighbors", "KNeighborsTransformer"]


def assert_same_graph(ours, theirs):
    assert (type(ours), ours.shape, ours.dtype) == (type(theirs), theirs.shape, theirs.dtype)
    np.testing.assert_array_equal(ours.indptr, theirs.indptr)
    np.testing.assert_array_equal(ours.indices, theirs.indices)
    np.testing.assert_allclose(ours.data, theirs.data, atol=1e-6)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", NAMES)
def test_check_estimator(name):
    assert sum(result["status"] == "passed" for result in check_estimator(getattr(fc, name)())) > 35
    assert getattr(fc, name)().get_params() == getattr(neighbors, name)().get_params()


@pytest.mark.parametrize("queries", [None, QUERIES], ids=["fitted", "new"])
@pytest.mark.parametrize(
    "options", [{"radius": 2.5}, {"p": 1, "radius": 7}, {"metric": "cosine", "radius": 0.2}], ids=str
)
def test_searches_equal_scikit_learns(options, queries):
    ours, theirs = (module.NearestNeighbors(**options).fit(FITTED) for module in (fc, neighbors))
    assert ours.effective_metric_ == theirs.effective_metric_
    np.testing.assert_allclose(ours.kneighbors(queries, 3), theirs.kneighbors(queries, 3))
    for mode in ("connectivity", "distance"):
        assert_same_graph(*(model.kneighbors_graph(queries, mode=mode) for model in (ours, theirs)))
    assert_same_graph(
        ours.radius_neighbors_graph(queries), theirs.radius_neighbors_graph(queries).sorted_indices()
    )
    by_distance = {"mode": "distance", "sort_results": True}
    assert_same_graph(*(model.radius_neighbors_graph(queries, **by_distance) for model in (ours, theirs)))
    found, expected = (model.radius_neighbors(queries, sort_results=True) for model in (ours, theirs))
    for row, expected_row in zip(np.concatenate(found), np.concatenate(expected), strict=True):
        np.testing.assert_allclose(row, expected_row)


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, scipy.sparse.csr_array])
@pytest.mark.parametrize("mode", ["connectivity", "distance"])
def test_the_transformer_equals_scikit_learns(mode, container):
    ours, theirs = (module.KNeighborsTransformer(mode=mode) for module in (fc, neighbors))
    assert_same_graph(ours.fit_transform(container(FITTED)), theirs.fit_transform(container(FITTED)))
    assert_same_graph(ours.transform(container(QUERIES)), theirs.transform(container(QUERIES)))
    np.testing.assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())


@pytest.mark.skipif("sparse_interface" not in sklearn.get_config(), reason="scikit-learn has no such setting")
def test_graphs_follow_the_sparse_interface():
    with sklearn.config_context(sparse_interface="sparray"):
        assert isinstance(fc.KNeighborsTransformer().fit_transform(FITTED), scipy.sparse.csr_array)


def test_graphs_feed_tsne_and_spectral_clustering():
    spectral = SpectralClustering(3, affinity="precomputed_nearest_neighbors", n_neighbors=15, random_state=0)
    ours, theirs = (
        make_pipeline(module.KNeighborsTransformer(n_neighbors=16), spectral).fit_predict(WINE)
        for module in (fc, neighbors)
    )
    np.testing.assert_array_equal(ours, theirs)
    tsne = TSNE(metric="precomputed", init="random", perplexity=5, max_iter=300, random_state=0, n_jobs=1)
    embedding = make_pipeline(fc.KNeighborsTransformer(n_neighbors=16), tsne).fit_transform(FITTED)
    cultivars = load_wine().target[::2]
    assert (cultivars[fc.nearest_neighbors(embedding).indices[:, 0]] == cultivars).mean() > 0.85


def test_copies_are_neighbours_but_an_item_is_not_its_own():
    model = fc.NearestNeighbors(n_neighbors=2, radius=0).fit(np.ones((3, 2)))
    others = [[1, 2], [0, 2], [0, 1]]
    assert model.kneighbors(return_distance=False).tolist() == others
    within = model.radius_neighbors(return_distance=False)
    assert within.shape == (3,)
    assert [row.tolist() for row in within] == others
    assert (
        model.kneighbors_graph(mode="distance").nnz == model.radius_neighbors_graph(mode="distance").nnz == 6
    )
    assert model.radius_neighbors_graph([[5, 5], [6, 6]]).shape == (2, 3)


def test_items_may_come_from_an_iterator():
    words = ["cat", "cart", "dog"]
    model = fc.KNeighborsTransformer(n_neighbors=1, metric="levenshtein")
    assert model.fit_transform(iter(words)).toarray().tolist() == [[0, 1, 0], [1, 0, 0], [3, 0, 0]]
    graph = fc.NearestNeighbors(metric="levenshtein").fit(iter(words)).radius_neighbors_graph(iter(words))
    assert graph.toarray().tolist() == [[1, 1, 0], [1, 1, 0], [0, 0, 1]]


def test_the_power_chooses_the_metric():
    assert fc.NearestNeighbors(p=np.inf).fit([[0, 0], [3, 4]]).kneighbors(None, 1)[0].tolist() == [[4], [4]]
    assert fc.NearestNeighbors(metric_params={"p": 1}).fit(FITTED).effective_metric_ == "manhattan"


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("metric", "items"),
    [
        ("minkowski", FITTED),
        ("minkowski", scipy.sparse.csr_array(FITTED)),
        ("levenshtein", ["cat", "cart", "dog"]),
        ("jaccard", [{1, 2}, {2, 3}, {4}]),
    ],
    ids=["dense", "sparse", "strings", "sets"],
)
def test_a_pickle_names_no_class_but_the_estimators_own(name, metric, items):
    model = getattr(fc, name)(n_neighbors=2, metric=metric).fit(items)
    assert foreign_names(model) == {f"fastclust.estimators.neighbors.{name}"}
    loaded = pickle.loads(pickle.dumps(model))
    for queries in (None, items):
        np.testing.assert_array_equal(loaded.kneighbors(queries), model.kneighbors(queries))


def test_later_changes_to_the_rows_and_failed_fits_change_nothing():
    rows = FITTED.copy()
    model = fc.NearestNeighbors().fit(rows)
    before = model.kneighbors(), model.kneighbors(QUERIES)
    rows[:] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        model.fit(rows[:, :2])
    np.testing.assert_array_equal((model.kneighbors(), model.kneighbors(QUERIES)), before)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"p": 3}, "p must be 1, 2 or inf"),
        ({"metric": "precomputed"}, "not supported"),
        ({"metric": "mahalanobis"}, "metric"),
        ({"metric": lambda x, y: 0.0}, "numba.njit"),
        ({"metric_params": {"w": np.ones(13)}}, "metric_params"),
        ({"algorithm": "hnsw"}, "algorithm"),
        ({"n_neighbors": 0}, "n_neighbors"),
        ({"radius": -1}, "radius"),
    ],
)
def test_unsupported_arguments_are_refused(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fc.NearestNeighbors(**options).fit(FITTED)


def test_impossible_requests_are_refused():
    model = fc.NearestNeighbors().fit(FITTED[:5])
    assert model.kneighbors(QUERIES)[1].shape == (len(QUERIES), 5)
    with pytest.raises(ValueError, match="there are 4 to choose from"):
        model.kneighbors()
    with pytest.raises(ValueError, match="mode"):
        model.kneighbors_graph(QUERIES, mode="weights")
    with pytest.raises(ValueError, match="return_distance"):
        model.radius_neighbors(return_distance=False, sort_results=True)
