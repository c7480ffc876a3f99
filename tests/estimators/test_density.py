import numpy as np
import pytest
from sklearn.datasets import make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import check_estimator

import fastclust as fc

X, _ = make_moons(600, noise=0.06, random_state=0)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_check_estimator():
    results = check_estimator(fc.DensityRatioClustering())
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize("options", [{}, {"threshold": 0.7}, {"background": "marginal"}])
@pytest.mark.parametrize("rows", [X, X.round(1), X[:200].repeat(3, axis=0)])
def test_equals_the_function_and_predicts_its_own_labels(rows, options):
    model = fc.DensityRatioClustering(random_state=7, **options).fit(rows)
    labels, scores = fc.density_ratio(rows, rng=7, **options)
    np.testing.assert_array_equal([model.labels_, model.predict(rows)], [labels, labels])
    np.testing.assert_array_equal([model.scores_, model.score_samples(rows)], [scores, scores])
    assert model.n_clusters_ == len(set(labels) - {-1})


def test_new_rows():
    model = fc.DensityRatioClustering(random_state=0).fit(X)
    fresh, truth = make_moons(400, noise=0.06, random_state=1)
    assert adjusted_rand_score(truth, model.predict(fresh)) > 0.9
    assert np.median(model.score_samples(fresh)) > model.threshold_ > 0.5
    empty = [[2, 1], [-1, -0.5], [50, 50], [1e308, -1e308]]
    assert model.predict(empty).tolist() == [-1] * 4
    assert model.score_samples(empty).max() < 0.2
    with pytest.raises(ValueError, match="row 1"):
        model.predict([[0, 0], [np.inf, 0]])


def test_a_model_of_wide_groups_takes_in_their_rows_and_no_others():
    rng = np.random.default_rng(0)
    topics, truth = rng.normal(size=(8, 200)), np.arange(1600) % 8
    rows = 0.7 * topics[truth] + rng.normal(size=(1600, 200))
    known, is_fitted = truth < 4, np.arange(1600) < 1000
    model = fc.DensityRatioClustering(random_state=0).fit(rows[known & is_fitted])
    fresh = known & ~is_fitted
    assert adjusted_rand_score(truth[fresh], model.predict(rows[fresh])) > 0.95
    assert np.median(model.score_samples(rows[fresh])) > 0.9
    assert np.mean(model.predict(rows[~known]) >= 0) < 0.02
    assert np.mean(model.score_samples(rows[~known]) > 0.5) < 0.02
