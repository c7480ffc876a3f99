import numpy as np
import pytest
import sklearn.cluster
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import check_estimator

import fastclust as fc


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_check_estimator():
    assert sum(result["status"] == "passed" for result in check_estimator(fc.AgglomerativeClustering())) > 30


@pytest.mark.parametrize(
    "options", [{"n_clusters": 4}, {"n_clusters": None, "distance_threshold": 0.5, "linkage": "average"}]
)
def test_behaves_as_scikit_learns(options):
    X = np.random.default_rng(0).random((80, 3))
    ours, theirs = (
        module.AgglomerativeClustering(compute_distances=True, **options).fit(X)
        for module in (fc, sklearn.cluster)
    )
    assert adjusted_rand_score(ours.labels_, theirs.labels_) == 1
    np.testing.assert_array_equal(ours.children_, theirs.children_)
    np.testing.assert_allclose(ours.distances_, theirs.distances_)
    np.testing.assert_array_equal(ours.linkage_matrix_, fc.linkage(X, ours.linkage))


def test_strings_and_a_threshold_that_is_not_reached():
    model = fc.AgglomerativeClustering(None, metric="levenshtein", linkage="single", distance_threshold=2)
    assert model.fit_predict(["cat", "cart", "court"]).tolist() == [0, 0, 1]
