import math

import numpy as np
import pytest
import scipy.sparse
from scipy.special import zeta

import fastclust as fc
from bench import datasets
from fastclust.powerlaw.tail.bootstrap import population_of, synthesize
from fastclust.powerlaw.tail.law import Law, share_from
from fastclust.powerlaw.tail.tail_fit import fit_tail
from fastclust.powerlaw.tail.xmin_search import TailCandidate, best_tail, tabulate
from fastclust.reference import tail as reference

SAMPLES = {
    "zipf": lambda rng: rng.zipf(2.0, 150),
    "geometric": lambda rng: rng.geometric(0.2, 150),
    "rising": lambda rng: np.ceil(30 * rng.power(2, 100)),
    "pareto": lambda rng: rng.pareto(1.2, 100) + 1,
    "repeats": lambda rng: rng.lognormal(1, 1, 150).round(1),
    "uniform": lambda rng: rng.uniform(0, 30, 80),
}


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("xmin", [None, 2])
@pytest.mark.parametrize("xmax", [math.inf, 25])
def test_equals_the_reference(name, xmin, xmax):
    values = SAMPLES[name](np.random.default_rng(1))
    fit = fit_tail(values, xmin=xmin, xmax=xmax)
    assert fit.discrete == (name in ("zipf", "geometric", "rising"))
    expected = reference.fit_tail(values.tolist(), fit.discrete, xmin, xmax)
    assert (fit.ks, fit.xmin, fit.alpha, fit.n_tail) == pytest.approx(expected, rel=1e-5, abs=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_pruning_keeps_the_best_xmin(seed):
    rng = np.random.default_rng(seed)
    values = np.append(rng.pareto(1.5, 900), rng.lognormal(0, 1, 200 * seed)).round(2 + seed)
    fit = fit_tail(values)
    assert (fit.ks, fit.xmin, fit.alpha, fit.n_tail) == pytest.approx(
        reference.fit_tail(values.tolist(), False)
    )


@pytest.mark.parametrize(
    ("name", "discrete", "xmin", "alpha", "n_tail", "ks", "p_value"),
    [
        ("words", True, 7, 1.9527, 2958, 0.0083, 0.69),  # published as 0.49: see the next test
        ("terrorism", True, 12, 2.3699, 547, 0.0177, 0.68),
        ("blackouts", False, 230_000, 2.2726, 59, 0.0607, 0.62),
        ("cities", False, 52_457, 2.3700, 580, 0.0188, 0.76),
        ("flares", False, 323, 1.7884, 1711, 0.0083, 1.00),
    ],
)
def test_published_fits(name, discrete, xmin, alpha, n_tail, ks, p_value):
    fit = fit_tail(
        np.loadtxt(datasets.path(f"powerlaw/{name}.txt")), discrete=discrete, n_bootstrap=500, rng=0
    )
    assert (fit.xmin, fit.n_tail) == (xmin, n_tail)
    assert (fit.alpha, fit.ks) == pytest.approx((alpha, ks), abs=1e-4)
    assert fit.p_value == pytest.approx(p_value, abs=0.1)


@pytest.mark.parametrize(("step", "p_value"), [(0.01, 0.49), (0.0005, 0.69)])
def test_the_published_p_of_words_comes_from_a_grid_of_alphas(step, p_value):
    """A bootstrap by brute force, on SciPy's zeta and NumPy's Zipf sampler."""
    words, rng = np.loadtxt(datasets.path("powerlaw/words.txt")), np.random.default_rng(0)
    grid = np.arange(1.5, 2.5, step)
    log_zetas = {xmin: np.log(zeta(grid, xmin)) for xmin in range(5, 21)}

    def fits(sample):
        for xmin, log_zeta in log_zetas.items():
            values, counts = np.unique(sample[sample >= xmin], return_counts=True)
            alpha = grid[np.argmin(grid * np.average(np.log(values), weights=counts) + log_zeta)]
            model = zeta(alpha, [values, values + 1]) / zeta(alpha, xmin)
            observed = 1 - np.array([counts.cumsum() - counts, counts.cumsum()]) / counts.sum()
            yield abs(model - observed).max(), xmin, alpha

    ks, xmin, alpha = min(fits(words))
    body, worse = words[words < xmin], []
    for n_body in rng.binomial(len(words), len(body) / len(words), 250):
        draws = rng.zipf(alpha, 36_000)
        sample = np.append(rng.choice(body, n_body), draws[draws >= xmin][: len(words) - n_body])
        worse.append(min(fits(sample))[0] >= ks)
    assert np.mean(worse) == pytest.approx(p_value, abs=0.08)


def test_discrete_alpha_is_exact_at_small_xmin():
    values = np.repeat([1, 2, 3, 4, 6, 10], [80, 12, 4, 2, 1, 1])
    assert fit_tail(values, xmin=1).alpha == pytest.approx(2.8386, abs=1e-4)
    assert fit_tail(values, xmin=1, discrete=False).alpha == pytest.approx(6.107, abs=1e-3)


@pytest.mark.parametrize("alpha", [1.001, 2.5, 9.0, 40.0])
@pytest.mark.parametrize("xmin", [1.0, 20.0, 1e5])
def test_shares_are_ratios_of_zeta(alpha, xmin):
    expected = zeta(alpha, xmin + 3) / zeta(alpha, xmin)
    assert share_from(Law(alpha, xmin, math.inf, True), xmin + 3) == pytest.approx(expected, rel=1e-11)


@pytest.mark.parametrize("xmin", [1, 50, 10**6])
@pytest.mark.parametrize("counts", [(10_000, 1), (1, 10_000), (5, 5)])
def test_extreme_exponents(xmin, counts):
    fit = fit_tail(np.repeat([xmin, xmin + 1], counts), xmin=xmin, xmax=xmin + 1, n_bootstrap=4, rng=0)
    assert fit.alpha == pytest.approx(
        math.log(counts[0] / counts[1]) / math.log1p(1 / xmin), rel=1e-4, abs=0.1
    )


@pytest.mark.parametrize("scale", [1e-300, 1e290])
def test_units_do_not_matter(scale):
    values = np.random.default_rng(0).pareto(1.5, 500)
    assert fit_tail(values * scale, discrete=False).alpha == pytest.approx(fit_tail(values).alpha)


@pytest.mark.parametrize("discrete", [False, True])
@pytest.mark.parametrize(("alpha", "xmax"), [(1.5, math.inf), (1.0, 5000.0), (-0.5, 5000.0), (2.0, 40.0)])
def test_synthetic_sets_follow_the_law(discrete, alpha, xmax):
    table = tabulate(np.array([1.0, 3.0]), xmax, discrete, np.array([50_000, 150_000]))
    population, rng = population_of(table, TailCandidate(0.0, 1, alpha), False), np.random.default_rng(0)
    drawn = synthesize(population, rng.multinomial(200_000, population.shares), rng.exponential(size=200_000))
    assert (np.diff(drawn.values) > 0).all()
    assert best_tail(drawn, False).alpha == pytest.approx(alpha, abs=0.1)
    assert drawn.at_least[0] == 200_000
    for x in (3.0, 4.0, 30.0, min(xmax, 2000.0)):
        expected = 0.75 * share_from(Law(alpha, 3.0, xmax, discrete), x)
        assert drawn.at_least[drawn.values.searchsorted(x)] / 200_000 == pytest.approx(expected, abs=0.004)


@pytest.mark.parametrize("discrete", [False, True])
@pytest.mark.parametrize("options", [{}, {"xmin": 2}, {"xmin": 1, "xmax": 30}])
def test_p_values_of_true_power_laws_are_spread_evenly(discrete, options):
    rng = np.random.default_rng(0)
    samples = rng.zipf(2.2, (50, 300)) if discrete else rng.pareto(1.2, (50, 300)) + 1
    p_values = [fit_tail(values, n_bootstrap=20, rng=rng, **options).p_value for values in samples]
    assert 0.37 < np.mean(p_values) < 0.65


def test_large_sets_are_judged_like_small_ones(monkeypatch):
    values, p_values = np.random.default_rng(0).pareto(1.5, 500), []
    monkeypatch.setattr("fastclust.powerlaw.tail.bootstrap.BATCH_SETS", 1)
    for batch_values in (10_000, 10):
        monkeypatch.setattr("fastclust.powerlaw.tail.bootstrap.BATCH_VALUES", batch_values)
        p_values.append(fit_tail(values, n_bootstrap=100, rng=0).p_value)
    assert 0 < p_values[0] == p_values[1] < 1


def test_an_exponential_is_rejected():
    fit = fit_tail(np.random.default_rng(0).geometric(0.1, 5000), xmin=5, n_bootstrap=50, rng=0)
    assert fit.p_value == 0
    assert "is rejected" in str(fit)


@pytest.mark.parametrize("size", [3000, 60_000])
def test_threads_do_not_change_the_result(size):
    values, fits = np.random.default_rng(0).pareto(1.5, size), set()
    for n_threads in (1, 3):
        with fc.config(n_threads=n_threads):
            fits.add(fit_tail(values, n_bootstrap=30, rng=5))
    assert len(fits) == 1


def test_zeros_are_counted_and_change_nothing():
    degrees = np.random.default_rng(0).zipf(2.2, 2000)
    padded = np.append(degrees, np.zeros(700, int))
    before = padded.copy()
    plain, fit = (fit_tail(values, n_bootstrap=40, rng=0) for values in (degrees, padded))
    assert vars(fit) == vars(plain) | {"n_values": 2700, "n_zeros": 700}
    assert "700 zeros left out" in str(fit)
    assert "density exponent, not the generator's slope" in str(fit)
    np.testing.assert_array_equal(padded, before)
    for same in (padded.tolist(), padded.astype(">f4"), scipy.sparse.csr_matrix(padded[:, None]).sum(axis=1)):
        assert fit_tail(same, n_bootstrap=40, rng=0) == fit


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ([], {}, "not empty"),
        ([[1, 2], [3, 4]], {}, "1-dimensional"),
        ([1, np.nan, 3], {}, "row 1"),
        ([1, 2, np.inf], {}, "row 2"),
        ([1, -2, 3], {}, "negative, but row 1"),
        ([0, 0], {}, "too few"),
        ([0, 4, 4], {}, "too few"),
        ([1, 2, 3], {"xmin": 3}, "too few"),
        ([1, 2, 3], {"xmin": 9}, "too few"),
        ([1, 5, 5], {"xmin": 2, "xmax": 5}, "too few"),
        ([1, 2.5], {"discrete": True}, "whole numbers"),
        ([1, 2], {"discrete": "yes"}, "discrete"),
        ([1, 2], {"xmin": 0}, "xmin"),
        ([1, 2], {"xmin": 2, "xmax": 1}, "xmax"),
        ([1, 2], {"n_bootstrap": -1}, "n_bootstrap"),
        ([1, 2], {"rng": "seed"}, "rng"),
    ],
)
def test_bad_input(values, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fit_tail(values, **options)
