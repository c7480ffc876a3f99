import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from scipy.spatial.distance import cdist
from sklearn.utils.estimator_checks import check_estimator

import fastclust as fc

X = np.random.default_rng(0).random((120, 3))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_check_estimator():
    assert sum(result["status"] == "passed" for result in check_estimator(fc.KMedoids())) > 40


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, scipy.sparse.coo_array])
def test_it_is_the_function(container):
    model, fit = fc.KMedoids(4, random_state=0).fit(container(X)), fc.kmedoids(X, 4, rng=0)
    np.testing.assert_array_equal(model.medoid_indices_, fit.medoids)
    np.testing.assert_array_equal(model.predict(container(X)), fit.labels)
    np.testing.assert_allclose(model.transform(container(X)), cdist(X, X[fit.medoids]))
    assert model.inertia_ == pytest.approx(fit.loss) == -model.score(container(X))


def test_precomputed_takes_distances_to_the_fitted_items():
    model = fc.KMedoids(4, metric="precomputed", random_state=0).fit(cdist(X[:100], X[:100]))
    expected = fc.assign(X[100:], X[model.medoid_indices_]).labels
    np.testing.assert_array_equal(model.predict(cdist(X[100:], X[:100])), expected)
    assert model.cluster_centers_ is None
    with pytest.raises(ValueError, match="negative"):
        model.predict(-cdist(X[100:], X[:100]))


@pytest.mark.parametrize(("metric", "kind"), [("levenshtein", str), ("jaccard", set)])
def test_strings_and_sets_are_taken_by_position(metric, kind):
    words = pd.Series(map(kind, ["cat", "cart", "carts", "mouse", "house", "horse"]), index=range(6, 0, -1))
    model = fc.KMedoids(2, metric=metric, random_state=0).fit(words)
    assert model.cluster_centers_ == [kind("cart"), kind("house")]
    assert model.predict([kind("hose"), kind("car")]).tolist() == [1, 0]
