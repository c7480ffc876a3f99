import math
from collections import Counter

import numpy as np
import pytest
from scipy.stats import binom, chisquare

from bench import datasets
from fastclust import powerlaw as pl
from fastclust.powerlaw import Edges, correct_degrees, sample_edges
from fastclust.powerlaw.sampling import seen_once

METHODS = ["linear", "quantile", "posterior"]
DEMO = np.repeat(*pl.distribution(1.3, 2000, 60))


def thinned(degrees, fraction, seed):
    source = np.arange(len(degrees)).repeat(degrees)
    return pl.degrees(sample_edges(Edges(source, source, len(degrees)), fraction, rng=seed))


def zipf():
    weights = np.arange(1, 2001) ** -1.8
    return 1 + np.random.default_rng(0).choice(2000, 50_000, p=weights / weights.sum())


def oracle(true, sampled, fraction):
    """The posterior median with the true histogram as prior."""
    (degrees, counts), (seen, places) = pl.degree_distribution(true), np.unique(sampled, return_inverse=True)
    cumulative = (counts * binom.pmf(seen[:, None], degrees, fraction)).cumsum(axis=1)
    return degrees[(cumulative >= cumulative[:, -1:] / 2).argmax(axis=1)][places]


def test_samples_are_uniform_and_of_the_exact_size():
    graph, rng = Edges(np.arange(5), np.arange(5)[::-1], 9), np.random.default_rng(0)
    samples = [sample_edges(graph, 0.3, rng=rng) for _ in range(1000)]
    assert all(n == 9 and (source + target).tolist() == [4, 4] for source, target, n in samples)
    seen = Counter(tuple(sample.source) for sample in samples)
    assert len(seen) == 10
    assert chisquare(list(seen.values())).pvalue > 0.001
    assert thinned(DEMO, 1 / 40, 0).sum() == 8247
    assert [thinned([100], percent / 100, 0)[0] for percent in range(1, 101)] == list(range(1, 101))
    assert sample_edges([[1, 2], [0, 3]], 1).to_matrix().toarray().tolist() == [[1, 2], [0, 3]]


def test_the_quantile_correction():
    slope, median = seen_once(4436, 49, 1 / 40)
    assert (slope, median) == pytest.approx((1.377748, 3.490584), abs=1e-6)
    assert 1 / (1 + math.log(median) / math.log(1 / 40)) == pytest.approx(1.512573, abs=1e-6)
    found = correct_degrees([1] * 4436 + [2, 3, 5, 10, 49], 1 / 40, method="quantile")[-6:]
    assert found == pytest.approx([3.4906, 23.6325, 53.2264, 122.7998, 313.4323, 1864.8355], abs=1e-4)


@pytest.mark.parametrize(
    ("load", "fraction", "published"),
    [
        (lambda: DEMO, 1 / 40, (1.659, 0.984, 0.849, 0.838)),
        (lambda: DEMO, 0.1, (0.938, 0.697, 0.661, 0.660)),
        (lambda: DEMO, 0.5, (0.394, 0.344, 0.335, 0.335)),
        (lambda: np.repeat(*pl.distribution(1.8, 500, 30)), 1 / 40, (2.499, 0.830, 0.824, 0.809)),
        (zipf, 1 / 40, (1.563, 0.997, 0.942, 0.942)),
        (lambda: np.loadtxt(datasets.path("powerlaw/words.txt"), int), 1 / 40, (1.625, 0.933, 0.931, 0.922)),
    ],
)
def test_mean_log_errors(load, fraction, published):
    true, errors = load(), []
    for seed in range(5):
        seen = (sampled := thinned(true, fraction, seed)) > 0
        estimates = [correct_degrees(sampled[seen], fraction, method=method) for method in METHODS]
        estimates.append(oracle(true, sampled[seen], fraction))
        errors.append(np.abs(np.log(estimates / true[seen])).mean(axis=1))
    assert np.mean(errors, axis=0) == pytest.approx(published, abs=0.035)


def test_the_demonstration():
    samples = [thinned(DEMO, 1 / 40, seed) for seed in range(10)]
    slopes, medians = np.transpose([seen_once((k == 1).sum(), k.max(), 1 / 40) for k in samples])
    assert slopes.mean() == pytest.approx(1.38, abs=0.03)
    assert np.mean(1 / (1 + np.log(medians) / math.log(1 / 40))) == pytest.approx(1.52, abs=0.015)
    assert np.count_nonzero(samples) / 10 == pytest.approx(5500, rel=0.02)
    sampled, true = np.concatenate(samples), np.tile(DEMO, 10)
    assert np.mean(true[sampled == 1] <= 10) == pytest.approx(0.65, abs=0.01)
    for method, error, first_five in [
        ("linear", 36.6, [40, 80, 120, 160, 200]),
        ("quantile", 15.1, [3.5, 23.7, 53.3, 87.1, 122.9]),
        ("posterior", 14.4, [6.7, 25.5, 59.1, 97.6, 136.1]),
    ]:
        found = np.concatenate([correct_degrees(k, 1 / 40, method=method) for k in samples])
        assert np.abs(found - true)[sampled > 0].mean() == pytest.approx(error, rel=0.03)
        assert [found[sampled == k].mean() for k in range(1, 6)] == pytest.approx(first_five, rel=0.06)


@pytest.mark.parametrize("fraction", [0.55, 0.6, 0.75, 0.9, 0.999])
def test_large_fractions(fraction):
    sampled = thinned(DEMO, fraction, 0)
    with pytest.raises(ValueError, match=r"undefined.*posterior"):
        correct_degrees(sampled, fraction, method="quantile")
    found, hubs = correct_degrees(sampled, fraction), DEMO > 500
    assert (found >= sampled).all()
    assert found[hubs] == pytest.approx(DEMO[hubs], rel=0.15 * math.sqrt(1 - fraction) + 0.002)


@pytest.mark.parametrize("sampled", [[1], [1] * 30, [2, 3, 9], [10**9]])
def test_tiny_samples(sampled):
    with pytest.raises(ValueError, match="posterior"):
        correct_degrees(sampled, 1e-4, method="quantile")
    found = correct_degrees(sampled, 1e-4)
    assert (np.isfinite(found) & (found >= sampled)).all()


@pytest.mark.parametrize("method", METHODS)
def test_shapes_and_zeros(method):
    sampled = thinned(DEMO, 1 / 40, 0).reshape(2, -1)
    found = correct_degrees(sampled, 1 / 40, method=method)
    np.testing.assert_array_equal(found == 0, sampled == 0)
    np.testing.assert_array_equal(correct_degrees(sampled, 1, method=method), sampled)
    assert correct_degrees([0, 0], 0.1, method=method).tolist() == [0, 0]
    assert correct_degrees([], 0.1, method=method).shape == (0,)


def test_bad_arguments():
    for fraction in (0, -1, 1.5, np.nan, "half"):
        with pytest.raises((ValueError, TypeError), match="fraction"):
            correct_degrees([1, 2], fraction)
        with pytest.raises((ValueError, TypeError), match="fraction"):
            sample_edges(Edges([0], [0], 1), fraction)
    for bad in (-1, 0.5, np.nan, None):
        with pytest.raises(ValueError, match=r"sampled_degrees.*row 1"):
            correct_degrees([1, bad], 0.5)
    with pytest.raises(ValueError, match="method"):
        correct_degrees([1], 0.5, method="mean")
