import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn.cluster
from sklearn.utils.estimator_checks import check_estimator

import fastclust as fc

X = np.random.default_rng(0).random((200, 3))
ALSO_FAILED_BY_SCIKIT_LEARN = {
    "check_sample_weight_equivalence_on_dense_data": "seeds draw differently from repeated rows",
    "check_sample_weight_equivalence_on_sparse_data": "seeds draw differently from repeated rows",
}


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_check_estimator():
    results = check_estimator(fc.KMeans(), expected_failed_checks=ALSO_FAILED_BY_SCIKIT_LEARN)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_behaves_as_scikit_learns():
    ours, theirs = (
        module.KMeans(4, init=X[:4], algorithm="elkan", copy_x=False).fit(X)
        for module in (fc, sklearn.cluster)
    )
    assert set(theirs.get_params()) <= set(ours.get_params())
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
    np.testing.assert_allclose(ours.transform(X), theirs.transform(X))
    assert ours.score(X, sample_weight=X[:, 0]) == pytest.approx(theirs.score(X, sample_weight=X[:, 0]))


def test_every_kind_of_start():
    def first_rows(X, n_clusters, random_state):
        return X[random_state.permutation(n_clusters)]

    for init, n_trials in [("k-means++", 1), ("random", 10), (first_rows, 10)]:
        assert (
            len(fc.KMeans(3, init=init, random_state=np.random.RandomState(0)).fit(X).trial_scores_)
            == n_trials
        )
    with pytest.warns(RuntimeWarning, match="one trial"):
        fc.KMeans(3, init=X[:3], n_init=5).fit(X)


def test_equals_the_function():
    model = fc.KMeans(5, n_init=3, select="max_diameter", metric="cosine", random_state=7).fit(X)
    assert model.inertia_ == fc.kmeans(X, 5, n_init=3, select="max_diameter", metric="cosine", rng=7).inertia
    assert model.score(X) == pytest.approx(-model.inertia_)


def test_read_only_centers_and_mixed_precision():
    model = fc.KMeans(2, init=[[0, 0], [6, 8]]).fit([[0.0, 0], [6, 8]])
    model.cluster_centers_.setflags(write=False)
    assert model.predict(np.float32([[0, 0], [6, 8]])).tolist() == [0, 1]
    assert model.transform(np.float32([[0, 0]])).tolist() == [[0, 10]]


def test_frames_keep_their_names_and_errors_name_the_row():
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    model = fc.KMeans(2).set_output(transform="pandas").fit(frame)
    assert model.transform(frame).columns.tolist() == ["kmeans0", "kmeans1"]
    frame.loc[7, "b"] = None
    with pytest.raises(ValueError, match="row 7"):
        model.predict(frame)


@pytest.mark.parametrize("form", [np.float32, scipy.sparse.csr_array])
def test_partial_fit_keeps_running_means(form):
    rows = X + 100 * (np.arange(len(X)) % 2)[:, None]
    model, weights = fc.KMeans(2, init=rows[:2]), np.arange(len(X)) % 5
    for batch in np.split(np.arange(len(X)), [20, 22, 90]):
        model.partial_fit(form(rows[batch]), sample_weight=weights[batch])
    means = [np.average(rows[first::2], axis=0, weights=weights[first::2]) for first in (0, 1)]
    np.testing.assert_allclose(model.cluster_centers_, means, rtol=1e-6)
    np.testing.assert_array_equal(model.labels_, model.predict(rows[90:]))
    assert model.cluster_weights_.sum() == weights.sum()


def test_a_batch_of_empty_documents_moves_nothing():
    matrix = scipy.sparse.csr_array(X)
    model = fc.KMeans(2, init=matrix[:2], metric="cosine").partial_fit(matrix)
    before = model.cluster_centers_.copy()
    assert model.partial_fit(scipy.sparse.csr_array((2, 3))).inertia_ == 2
    np.testing.assert_array_equal(model.cluster_centers_, before)


@pytest.mark.parametrize(
    "name", ["KMeans", "BisectingKMeans", "KMedoids", "AgglomerativeClustering", "DensityRatioClustering"]
)
def test_no_estimator_reads_under_a_mask(name):
    (rows := np.ma.array(X.copy()))[37, 1] = np.ma.masked
    with pytest.raises(ValueError, match="row 37"):
        getattr(fc, name)().fit(rows)


def test_an_array_after_a_frame_follows_scikit_learn():
    X = np.random.default_rng(0).random((20, 2))
    model = fc.KMeans(2, random_state=0).fit(pd.DataFrame(X, columns=["a", "b"]))
    with pytest.warns(UserWarning, match="valid feature names"):
        model.predict(X)
    assert not hasattr(model.fit(X), "feature_names_in_")
    with pytest.raises(ValueError, match="expecting 2 features"):
        model.predict(X[:, :1])
