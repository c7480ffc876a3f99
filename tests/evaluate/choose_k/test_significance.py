"""The verdict of `choose_k`: its power, its false alarms, and what could fake or hide clusters."""

import numpy as np
import pytest
import scipy.sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_wine
from sklearn.isotonic import isotonic_regression

import fastclust as fc
from bench import datasets
from bench.evaluate.choose_k_calibration import NOISE, groups, rejection_rate, with_sentinel
from fastclust.evaluate.choose_k import significance as choice_significance
from fastclust.evaluate.choose_k.overlap import mean_overlaps
from fastclust.evaluate.choose_k.unimodal import unimodal_quantiles


@pytest.mark.parametrize("scaled", [False, True])
def test_mall_customers_are_five_groups(scaled):
    X = np.loadtxt(datasets.path("tables/Mall_Customers.csv"), delimiter=",", skiprows=1, usecols=(3, 4))
    for seed in range(4):
        choice = fc.choose_k(X / X.std(axis=0) if scaled else X, range(1, 9), rng=seed)
        assert (choice.best, choice.p_value) == (5, 0.025)


@pytest.mark.parametrize("most", [8, 20])
def test_five_groups_in_forty_rows(most):
    for seed in range(4):
        X = groups(np.random.default_rng(seed), 40, 5, 7)
        assert fc.choose_k(X, range(2, most + 1), rng=seed).best == 5


def test_four_corners_and_a_middle_in_forty_rows():
    centers = np.repeat([[0, 0], [4, 4], [4, -4], [-4, 4], [-4, -4]], 8, axis=0)
    for seed in range(10):
        X = centers + np.random.default_rng(seed).standard_normal((40, 2))
        assert fc.choose_k(X, range(2, 11), rng=seed).best == 5


@pytest.mark.parametrize("name", NOISE)
def test_false_alarms_are_rare(name):
    """At a true rate of 5%, more than 4 in 20 has a chance of 0.3%."""
    assert rejection_rate(NOISE[name], 60, 20) <= 0.2


@pytest.mark.parametrize(
    "make",
    [
        lambda rng: rng.lognormal(size=(600, 2)),
        lambda rng: rng.integers(1, 6, (600, 2)),
        lambda rng: rng.random((30, 2)).repeat(20, axis=0),
        lambda rng: with_sentinel(rng.random((600, 2))),
    ],
    ids=["skew", "rounding", "copies", "sentinel"],
)
def test_what_is_not_a_cluster(make):
    verdicts = [fc.choose_k(make(np.random.default_rng(s)), [2, 3, 5, 25], rng=s).best for s in range(4)]
    assert verdicts.count(1) >= 3


@pytest.mark.parametrize(
    ("metric", "form"),
    [
        ("euclidean", np.asarray),
        ("euclidean", scipy.sparse.csr_array),
        ("manhattan", np.asarray),
        ("precomputed", lambda X: cdist(X, X)),
    ],
)
def test_a_sentinel_hides_no_groups(metric, form):
    X = with_sentinel(groups(np.random.default_rng(0), 100, 5, 8))[::-1]
    choice = fc.choose_k(form(X), range(1, 9), metric=metric, rng=0)
    assert (choice.best, choice.outliers.tolist()) == (6, [99])
    assert "counted from 0: 99." in choice.headline()


def test_wine_cultivars_are_found_though_noise_halves_as_well():
    X = load_wine().data[:, 1:]
    assert rejection_rate(lambda rng, n: X / X.std(axis=0), len(X), 20) >= 0.75


def test_a_small_far_group_is_a_cluster():
    X = np.random.default_rng(0).normal(np.outer(np.arange(1000) < 20, [40, 0]))
    choice = fc.choose_k(X, range(1, 5), rng=0)
    assert (choice.best, len(choice.outliers)) == (2, 0)


def test_evenly_spaced_copies_are_not_rounding():
    assert fc.choose_k([[i, i] for i in range(5)] * 20, range(1, 8), rng=0).best == 5


def test_criteria_keep_their_picks_when_the_verdict_is_one():
    choice = fc.choose_k(np.random.default_rng(0).standard_normal((300, 2)), range(1, 7), rng=0)
    assert choice.best == 1
    assert choice.p_value > 0.05
    assert choice.picks["silhouette"] == choice.ks[np.nanargmax(choice.silhouette)]
    assert choice.picks["gap"] == choice.ks[1:][choice.gap[1:].argmax()]
    assert min(choice.picks.values()) > 1
    assert f"(p = {choice.p_value:g}). Picks: silhouette" in choice.headline()


def test_the_work_of_the_test_is_bounded(monkeypatch):
    shapes = []

    def record(points, ks, rng):
        shapes.append(points.shape)
        return mean_overlaps(points, ks, rng)

    monkeypatch.setattr(choice_significance, "mean_overlaps", record)
    fc.choose_k(np.random.default_rng(0).random((20_000, 12)), [2], rng=0)
    assert shapes == [(1000, 5)] * (1 + 2 * 39)


def test_overlap_leaves_each_row_out_of_its_centre():
    X, truth = groups(np.random.default_rng(0), 30, 3, 20), np.arange(30) % 3
    overlaps = []
    for row, label in enumerate(truth):
        others, labels = np.delete(X, row, axis=0), np.delete(truth, row)
        squares = cdist(X[[row]], [others[labels == c].mean(axis=0) for c in range(3)], "sqeuclidean")[0]
        overlaps.append(squares[label] / np.delete(squares, label).min())
    found = mean_overlaps(X, np.array([2, 3]), np.random.default_rng(0))
    assert found[1] == pytest.approx(np.mean(overlaps), rel=1e-4)


def test_unimodal_quantiles_fill_the_valley():
    rng = np.random.default_rng(0)
    values = np.sort(np.concatenate([rng.normal(0, 1, 150), rng.normal(12, 2, 50)]))
    quantiles = unimodal_quantiles(values)
    mode = np.diff(quantiles).argmin()
    assert abs(quantiles[mode]) < 1
    assert quantiles[[0, -1]] == pytest.approx(values[[0, -1]])
    assert (np.diff(quantiles[: mode + 1], 2) <= 1e-12).all()
    assert (np.diff(quantiles[mode:], 2) >= -1e-12).all()
    assert np.diff(quantiles)[-40:] == pytest.approx(isotonic_regression(np.diff(values)[100:])[-40:])
