import numpy as np
import pytest
import scipy.sparse
import sklearn.cluster
from scipy.spatial.distance import cdist
from sklearn.utils.estimator_checks import check_estimator

import fastclust as fc

X = np.random.default_rng(0).random((400, 5))
WEIGHTS = np.random.default_rng(1).integers(4, size=400)
ALSO_FAILED_BY_SCIKIT_LEARN = {
    "check_sample_weight_equivalence_on_dense_data": "seeds draw differently from repeated rows",
    "check_sample_weight_equivalence_on_sparse_data": "seeds draw differently from repeated rows",
}


def fit(rows=X, n_clusters=9, weights=None, **options):
    return fc.BisectingKMeans(n_clusters, random_state=0, **options).fit(rows, sample_weight=weights)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_check_estimator():
    results = check_estimator(fc.BisectingKMeans(), expected_failed_checks=ALSO_FAILED_BY_SCIKIT_LEARN)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_has_scikit_learns_arguments_and_defaults():
    assert sklearn.cluster.BisectingKMeans().get_params().items() <= fc.BisectingKMeans().get_params().items()


@pytest.mark.parametrize("rows", [X, X.astype(np.float32) + 30_000, scipy.sparse.csr_array(X)])
@pytest.mark.parametrize("options", [{}, {"init": "k-means++", "n_init": 3}, {"max_iter": 1}])
def test_attributes_agree(rows, options):
    model, dense = fit(rows, weights=WEIGHTS, **options), scipy.sparse.csr_array(rows).toarray().astype(float)
    means = np.array([np.average(dense, 0, WEIGHTS * (model.labels_ == label)) for label in range(9)])
    assert model.cluster_centers_.dtype == rows.dtype
    np.testing.assert_allclose(model.cluster_centers_, means, rtol=1e-7)
    assert model.inertia_ == pytest.approx(WEIGHTS @ np.square(dense - means[model.labels_]).sum(axis=1))
    for form in (rows, dense, scipy.sparse.csr_array(dense)):
        np.testing.assert_array_equal(model.predict(form), model.labels_)
    distances = cdist(dense, model.cluster_centers_)
    np.testing.assert_allclose(model.transform(rows), distances, rtol=1e-4)
    assert model.score(rows, sample_weight=WEIGHTS) == pytest.approx(-WEIGHTS @ distances.min(axis=1) ** 2)


def test_is_divisive():
    model, (labels, Z) = fit(), fc.divisive(X, 9, rng=0)
    np.testing.assert_array_equal(model.labels_, labels)
    np.testing.assert_array_equal(model.linkage_matrix_, Z)


def test_loss_is_no_worse_than_scikit_learns():
    ours, theirs = (
        np.mean([module.BisectingKMeans(20, random_state=seed).fit(X).inertia_ for seed in range(8)])
        for module in (fc, sklearn.cluster)
    )
    assert ours <= theirs


def test_without_tolerance_a_split_is_a_fixed_point():
    model = fit(n_clusters=2, tol=0)
    np.testing.assert_array_equal(model.labels_, cdist(X, model.cluster_centers_).argmin(axis=1))


def test_cosine():
    rows = np.vstack([X - 0.5, np.zeros(5)])
    model = fit(rows, metric="cosine")
    distances = cdist(rows[:-1], model.cluster_centers_, "cosine")
    np.testing.assert_allclose(np.linalg.norm(model.cluster_centers_, axis=1), 1)
    assert model.inertia_ == pytest.approx(distances[np.arange(400), model.labels_[:-1]].sum() + 1)
    np.testing.assert_array_equal(model.predict(3 * rows), model.labels_)


def test_strategies():
    rows = [[0], [1], [2], [3], [100], [120]]
    assert sorted(np.bincount(fit(rows, 3).labels_)) == [1, 1, 4]
    assert sorted(np.bincount(fit(rows, 3, bisecting_strategy="largest_cluster").labels_)) == [2, 2, 2]


def test_a_row_without_weight_draws_no_centre():
    model = fit([[0], [1], [10], [11], [9000]], 2, [1, 1, 1, 1, 0])
    assert (sorted(model.cluster_centers_.ravel()), model.inertia_) == ([0.5, 10.5], 1)


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_extreme_weights(scale):
    model = fit([[0], [1], [10], [12]], 4, scale * np.array([1e-20, 1, 1e20, 1]))
    assert model.cluster_centers_[model.labels_].ravel().tolist() == [0, 1, 10, 12]


def test_very_unequal_weights_leave_no_sparse_rows_unsplit():
    rng = np.random.default_rng(2)
    rows = np.unique(rng.integers(3, size=(300, 8)), axis=0) + 1e6
    model = fit(scipy.sparse.csr_array(rows), len(rows), 10 ** rng.uniform(-9, 9, len(rows)))
    assert sorted(model.labels_) == list(range(len(rows)))


def test_starts_from_a_function():
    def first_rows(rows, n_clusters, random_state):
        assert isinstance(random_state, np.random.RandomState)
        return rows[:n_clusters]

    corners = [[0, 0], [0, 1], [3, 0], [3, 1]]
    assert fit(corners, 2, init=first_rows).labels_.tolist() == [0, 1, 0, 1]
    assert fit(corners, 2, init=lambda *_, **__: np.zeros((2, 2))).inertia_ == 1


def test_too_few_distinct_rows():
    with pytest.warns(UserWarning, match="only 2 of 3"):
        model = fit([[2], [2], [2], [9], [9]], 3)
    assert model.inertia_ == 0
    assert model.transform([[2]]).shape == (1, 3)


@pytest.mark.parametrize(
    "options",
    [
        {"init": "first"},
        {"init": lambda *_, **__: X},
        {"n_init": 0},
        {"tol": -1},
        {"algorithm": "full"},
        {"bisecting_strategy": "any"},
        {"metric": "manhattan"},
    ],
)
def test_bad_options(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        fit(**options)


@pytest.mark.parametrize("n_clusters", [1, 4])
def test_predict_names_a_bad_row(n_clusters):
    with pytest.raises(ValueError, match="row 1"):
        fit(n_clusters=n_clusters).predict([X[0], [0, 0, np.inf, 0, 0]])


@pytest.mark.parametrize("n_clusters", [20, 150])
def test_light_sparse_rows_count_beside_heavy_ones(n_clusters):
    rng = np.random.default_rng(0)
    rows, weights = rng.random((200, 8)) * (rng.random((200, 8)) < 0.5), 10 ** rng.uniform(-18, 18, 200)
    model = fc.BisectingKMeans(n_clusters, random_state=0)
    labels = model.fit(scipy.sparse.csr_array(rows), sample_weight=weights).labels_
    pairs = np.outer(weights, weights) * np.square(rows[:, None] - rows).sum(axis=2)  # which cannot cancel
    shares = (pairs * (labels[:, None] == labels)).sum(axis=1) / np.bincount(labels, weights)[labels]
    assert model.inertia_ == pytest.approx(shares.sum() / 2, rel=1e-9, abs=0)
