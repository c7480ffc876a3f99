"""An estimator's state may be left by a failed fit, or set by hand. No kernel sees any of the wrong shape."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

import fastclust as fc

X = np.random.default_rng(0).normal(size=(60, 2)) + 10 * (np.arange(60) % 3)[:, None]
WIDE = np.ones((60, 40))
ESTIMATORS = [
    fc.KMeans(3, random_state=0),
    fc.BisectingKMeans(3, random_state=0),
    fc.KMedoids(3, random_state=0),
    fc.AgglomerativeClustering(3),
    fc.DensityRatioClustering(random_state=0),
    fc.FeatureScaler(),
]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda estimator: type(estimator).__name__)
def test_a_failed_fit_changes_nothing(estimator):
    model = clone(estimator)
    with pytest.raises(ValueError, match="infinit"):
        model.fit(WIDE * np.inf)
    with pytest.raises(NotFittedError):
        check_is_fitted(model)

    before = dict(vars(model.fit(X)))
    with pytest.raises(ValueError, match="infinit"):
        model.fit(WIDE * np.inf)
    assert vars(model).keys() == before.keys()
    assert all(vars(model)[name] is value for name, value in before.items())
    for method in {"predict", "transform", "partial_fit"} & set(dir(model)):
        with pytest.raises(ValueError, match="expecting 2 features"):
            getattr(model, method)(WIDE)


@pytest.mark.parametrize("method", ["predict", "transform", "score", "partial_fit"])
@pytest.mark.parametrize("centers", [np.ones((3, 1)), np.ones((3, 40)), np.ones(3), np.full((3, 2), np.nan)])
def test_wrong_centres_are_refused(method, centers):
    model = fc.KMeans(3, random_state=0).fit(X)
    model.cluster_centers_ = centers
    with pytest.raises(ValueError, match=r"centers|\bY\b"):
        getattr(model, method)(X)


def test_partial_fit_needs_a_centre():
    model = fc.KMeans(3, random_state=0).fit(X)
    model.cluster_centers_, model.cluster_weights_ = np.ones((0, 2)), []
    with pytest.raises(ValueError, match="cluster_centers_"):
        model.partial_fit(X)


@pytest.mark.parametrize("weights", [[1.0], np.ones(4), [1, -1, 1], [1, np.nan, 1], [1, np.inf, 1]], ids=str)
def test_wrong_cluster_weights_are_refused(weights):
    model = fc.KMeans(3, random_state=0).fit(X)
    model.cluster_weights_ = weights
    with pytest.raises(ValueError, match="cluster_weights_ must"):
        model.partial_fit(X)


@pytest.mark.parametrize("centers", [[[0, 0], [100, 100]], [[0, 0], [100, 100], [200, 200]]])
def test_partial_fit_goes_on_from_centres_set_by_hand(centers):
    model = fc.KMeans(3, random_state=0).fit(X).partial_fit(X)
    model.cluster_centers_, model.cluster_weights_ = centers, [1] * len(centers)
    model.partial_fit(np.add(centers, 2.0))
    np.testing.assert_array_equal(model.cluster_centers_, np.add(centers, 1))


def test_partial_fit_keeps_its_exact_means_otherwise(metric, dtype):
    model = fc.KMeans(3, metric=metric, random_state=0).fit(X.astype(dtype)).partial_fit(X[:9])
    assert model._running_state(2)[1] is model._means


def test_a_tree_never_routes_wider_rows():
    model = fc.BisectingKMeans(3, random_state=0).fit(X)
    model.n_features_in_ = WIDE.shape[1]
    with pytest.raises(ValueError, match="cluster_centers_ has 2"):
        model.predict(WIDE)
    model.cluster_centers_ = WIDE[:3]
    with pytest.raises(ValueError, match="fit again"):
        model.predict(WIDE)
