"""The default fit on awkward data: as good as k-means++ with Lloyd on all rows, and honest when it stops."""

import numpy as np
import pytest
import scipy.sparse

import fastclust as fc
from fastclust.streams import as_stream
from tests.cluster.kmeans.awkward import AWKWARD, groups

N_SEEDS = 5
FORMS = {
    "held": lambda X, k, weights, **options: fc.kmeans(X, k, sample_weight=weights, **options),
    "sparse": lambda X, k, weights, **options: fc.kmeans(
        scipy.sparse.csr_array(X), k, sample_weight=weights, **options
    ),
    "streamed": lambda X, k, weights, **options: fc.kmeans(as_stream(X, weights), k, **options),
}


def next_gain(fit, X, weights, metric="euclidean"):
    """The share of the loss that one more iteration saves."""
    options = {"init": fit.centers, "algorithm": "lloyd", "max_iter": 1, "metric": metric}
    return 1 - fc.kmeans(X, len(fit.centers), sample_weight=weights, **options).inertia / fit.inertia


@pytest.mark.parametrize("make", AWKWARD)
@pytest.mark.parametrize(("n_rows", "n_features"), [(1500, 3), (30_000, 12)])
def test_no_worse_than_lloyd_on_all_rows(make, n_rows, n_features):
    """Lloyd runs here until no row moves, which may gain `tol` more, or 1% if there are no groups."""
    X, weights, k = make(np.random.default_rng(1), n_rows, n_features)
    textbook = {"sample_weight": weights, "algorithm": "lloyd", "tol": 0}
    expected = np.median([fc.kmeans(X, k, rng=100 + seed, **textbook).inertia for seed in range(N_SEEDS)])
    slack = 1.01 if make.__name__ == "sentinels_in_noise" else 1 + 1e-4
    for form, kmeans in FORMS.items():
        fits = [kmeans(X, k, weights, rng=seed) for seed in range(N_SEEDS)]
        ratios = np.array([fit.inertia for fit in fits]) / expected
        assert np.median(ratios) <= slack, form
        assert ratios.max() < 1.05, form
        assert all(fit.converged and next_gain(fit, X, weights) < 5e-4 for fit in fits), form


@pytest.mark.parametrize(("n_features", "n_groups"), [(8, 20), (16, 10)])
@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_one_far_row_costs_one_centre_and_nothing_else(n_features, n_groups, init, dtype):
    X = groups(np.random.default_rng(0), 100_000, n_features, n_groups).astype(dtype)
    X[54_321, 3] = 999_999
    for seed in range(4):
        assert fc.kmeans(X, n_groups + 1, init=init, rng=seed).inertia < 1.005 * X.size  # the noise alone


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("init", ["k-means++", "random", [[0.0], [0.28]]])
def test_outliers_do_not_end_the_fit_early(form, init):
    X = np.append(np.random.default_rng(0).random(100_000), [1e6] * 5)[:, None]
    for seed in range(3):
        fit = FORMS[form](X, 2, None, init=init, rng=seed)
        assert sorted(fit.centers.ravel()) == pytest.approx([X[:-5].mean(), 1e6])
        assert fit.converged


@pytest.mark.parametrize("form", FORMS)
def test_a_rare_direction_gets_a_centre(form):
    rng = np.random.default_rng(0)
    X = np.eye(12)[rng.integers(8, size=40_000)] + 1e-4 * rng.standard_normal((40_000, 12))
    X[:4] = np.eye(12)[8:]
    for seed in range(3):
        fit = FORMS[form](X, 12, None, metric="cosine", rng=seed)
        assert np.bincount(fit.labels)[fit.labels[:4]].tolist() == [1, 1, 1, 1]
        assert next_gain(fit, X, None, "cosine") < 5e-4


def test_wide_sparse_rows_recover_from_a_poor_start():
    """Each of 15 groups uses ten features of its own, and random rows miss some groups."""
    rng = np.random.default_rng(0)
    planted = rng.integers(15, size=3000)
    features = rng.choice(50_000, (15, 10), replace=False)[planted]
    X = scipy.sparse.csr_array((rng.normal(5, 1, 30_000), features.ravel(), 10 * np.arange(3001)))
    for seed in range(3):
        labels = fc.kmeans(X, 15, init="random", rng=seed).labels
        assert len(set(zip(labels, planted, strict=True))) == len(set(labels)) == 15


def test_going_on_from_given_centres_matches_the_reference():
    X = np.append(np.linspace(0, 1, 200) ** 2, 1e4)[:, None]
    start = [[0.0], [0.01], [1e4]]
    fit, expected = fc.kmeans(X, 3, init=start), fc.reference.kmeans(X, 3, init=start)
    assert (fit.centers.tolist(), fit.n_iter) == (expected.centers, expected.n_iter)
    assert fit.n_iter > fc.kmeans(X, 3, init=start, algorithm="lloyd").n_iter == 1


@pytest.mark.parametrize("max_iter", [1, 2, 3, 4, 5])
def test_a_far_row_gets_a_centre_however_few_the_iterations(max_iter):
    X = groups(np.random.default_rng(0), 5000, 2, 10)
    X[5, 0] = 1e9
    for seed in range(4):
        assert X[5].tolist() in fc.kmeans(X, 11, max_iter=max_iter, rng=seed).centers.tolist()


def test_a_fit_with_a_far_row_resumes_to_the_same_result(tmp_path):
    def interrupt(step):
        raise KeyboardInterrupt

    X, _, k = AWKWARD[1](np.random.default_rng(0), 5000, 2)
    whole = fc.kmeans(X, k, rng=0, checkpoint=tmp_path / "whole.npz")
    for _ in range(whole.n_iter):
        with pytest.raises(KeyboardInterrupt):
            fc.kmeans(X, k, rng=0, checkpoint=tmp_path / "fit.npz", callback=interrupt)
    np.testing.assert_equal(fc.kmeans(X, k, checkpoint=tmp_path / "fit.npz", callback=interrupt), whole)
