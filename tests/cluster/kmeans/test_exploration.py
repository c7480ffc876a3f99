"""How good the default schedule's results are."""

import csv

import numpy as np
import pytest

import fastclust as fc
from bench import datasets
from fastclust.diagnostics.hostile import hostile


@pytest.mark.parametrize("name", ["s1", "s2", "s4", "r15", "a1", "a2", "d31", "birch1"])
def test_finds_every_cluster_of_the_sipu_sets(name):
    X, labels = datasets.sipu(name, float), np.loadtxt(datasets.path(f"benchmarks/sipu/{name}.labels0.gz"))
    truth = [X[labels == label].mean(axis=0) for label in np.unique(labels)]
    ratios = (
        np.array([fc.kmeans(X, len(truth), rng=seed).inertia for seed in range(20)])
        / fc.kmeans(X, len(truth), init=truth).inertia
    )
    assert np.median(ratios) < 1.001
    assert ratios.max() < 1.01  # missing a cluster costs more than this


def test_reaches_the_best_known_losses():
    with datasets.path("mssc/best_known.csv").open() as file:
        records = list(csv.reader(file))[1:]
    assert records
    for name, k, best, *_ in records:
        X = np.loadtxt(datasets.path(f"mssc/{name}"), skiprows=1)
        assert np.median(
            [fc.kmeans(X, int(k), n_init=10, rng=seed).inertia for seed in range(20)]
        ) < 1.001 * float(best), (name, k)


@pytest.mark.parametrize(("n", "d", "k"), [(300, 2, 4), (5000, 3, 8), (200_000, 2, 10), (30_000, 64, 30)])
@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_a_tiny_far_cluster_is_not_lost(n, d, k, init):
    """It lies at the middle of the data, so that distance from the mean does not give it away."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, d))
    X[3:, 0] += 1e4 * rng.choice([-1, 1], n - 3)
    for seed in range(5):
        labels = fc.kmeans(X, k, init=init, rng=seed).labels
        assert not np.isin(labels[3:], labels[:3]).any()


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(("n", "d", "k"), [(20_000, 20, 50), (20_000, 12, 200)])
def test_ends_lower_than_lloyd_and_the_same_on_any_threads(n, d, k, metric):
    X, weights = datasets.mixture(n, d), np.arange(n) % 3
    fits = []
    for n_threads in (1, 7):
        with fc.config(n_threads=n_threads):
            fits.append(fc.kmeans(X, k, metric=metric, sample_weight=weights, rng=0))
    np.testing.assert_equal(*map(tuple, fits))
    assert fits[0].converged
    assert (
        fits[0].inertia
        < fc.kmeans(X, k, metric=metric, sample_weight=weights, algorithm="lloyd", rng=0).inertia
    )


@pytest.mark.parametrize("weights", [None, 1 + np.arange(5000) % 3])
def test_features_left_out_of_mini_batches_still_count(weights):
    """Most features are nearly constant, but one of those sets three rows far apart."""
    rng = np.random.default_rng(0)
    X = 7 + 1e-3 * rng.standard_normal((5000, 130))
    X[:, ::10], X[:3, 1] = datasets.mixture(5000, 13), 1e3
    steps = []
    fit = fc.kmeans(X, 20, sample_weight=weights, callback=steps.append, rng=0)
    assert np.ptp(steps[0].centers[:, 2]) == 0 < np.ptp(fit.centers[:, 2])
    assert not np.isin(fit.labels[3:], fit.labels[:3]).any()
    telling = X[:, [1, *range(0, 130, 10)]]
    assert fit.inertia < 1.01 * fc.kmeans(telling, 20, sample_weight=weights, rng=0).inertia
    with fc.config(n_threads=7):
        np.testing.assert_equal(tuple(fc.kmeans(X, 20, sample_weight=weights, rng=0)), tuple(fit))


@pytest.mark.filterwarnings("ignore:only .* clusters exist")
def test_mini_batches_survive_hostile_rows(kind, dtype):
    X = hostile(kind, 9000, 9, dtype)
    fit = fc.kmeans(X, 170, max_iter=25, rng=0)
    np.testing.assert_array_equal(fit.labels, fc.assign(X, fit.centers).labels)
    assert fit.inertia <= 1.1 * fc.kmeans(X, 170, max_iter=25, algorithm="lloyd", rng=0).inertia


@pytest.mark.parametrize("algorithm", ["auto", "lloyd"])
def test_trials_side_by_side_equal_trials_in_turn(algorithm):
    X = datasets.mixture(1000, 5)
    options = {"n_init": 7, "select": "mean_diameter", "algorithm": algorithm, "rng": 0}
    np.testing.assert_equal(
        tuple(fc.kmeans(X, 12, **options)), tuple(fc.kmeans(X, 12, callback=lambda _: None, **options))
    )
