import itertools
import math

import numpy as np
import pytest

import fastclust as fc
from fastclust.powerlaw import distribution, fit, kepner, totals
from fastclust.powerlaw.targets import Target, bound_totals

METHODS = ["bisect", "certified", "sampled", "heuristic", "broyden"]
# The target; the errors of Kepner's sampled, heuristic and Broyden searches as he gave them; the optimum.
TABLE = [
    ((1.3, 18187, 84078), 583, 36_639, 2227, (0, 1000, 30)),
    ((1.3, 50350, 329849), 1243, 40_928, 3978, (0, 2000, 60)),
    ((1.2759, 50350, 323715), 657, 52_236, 4715, (10.3, 2310, 53)),
    ((1.2382, 50350, 323700), 1301, 95_707, 1461, (215.6, 2941, 45)),
    ((1.3005, 50350, 323566), 578, 42_380, 7618, (207.6, 2029, 58)),
    ((1.2759, 42786, 323715), 871, 37_787, 3870, (158.3, 1986, 71)),
    ((1, 10000, 80000), 313.8, 414, 2121, (313.0, 3739, 22)),
    ((1.8, 100000, 300000), 876, 51_005, 747, (350.3, 437, 60)),
    ((1.3, 10**6, 10**7), 253_136, 2_827_550, 56_785, (2772, 18798, 145)),
]
each_row = pytest.mark.parametrize(("target", "sampled", "heuristic", "broyden", "optimum"), TABLE)


def original_stand_in(alpha, dmax, n_bins):
    """Kepner's, which gives every power the harmonic sum's constant and end term."""
    ratio = dmax ** (1 / n_bins)
    knee, n_leaves = ratio / (ratio - 1), dmax**alpha

    def power_sum(power):
        integral = np.log(knee - 1) if power == 1 else ((knee - 1) ** (1 - power) - 1) / (1 - power)
        return integral + np.euler_gamma + 1 / (2 * (knee - 1))

    n_vertices = n_leaves * power_sum(alpha) + (n_leaves * knee**-alpha - 1) / (1 - ratio**-alpha)
    if alpha == 1:
        return n_vertices, dmax * (knee + n_bins - np.log(knee) / np.log(ratio))
    tail = (knee ** (1 - alpha) - dmax ** (1 - alpha)) / (1 - ratio ** (1 - alpha))
    return n_vertices, n_leaves * (power_sum(alpha - 1) + tail) + dmax


def original_broyden(alpha, *wanted):
    """Kepner's, with six undamped steps and no check."""
    grid = np.geomspace(1, wanted[0] ** (1 / alpha), 25), np.geomspace(10**0.5, wanted[1] ** (1 / alpha), 50)
    points = np.array([point for point in itertools.product(*grid) if point[1] > point[0]])
    ratios = np.transpose(original_stand_in(alpha, points[:, 1], points[:, 0])) / wanted
    valid = (ratios > 0).all(axis=1)
    x = points[valid][np.square(np.log(ratios[valid])).sum(axis=1).argmin()]

    def residual(x):
        return np.subtract(original_stand_in(alpha, x[1], x[0]), wanted)

    slopes = [(residual(x + h) - residual(x - h)) / (2 * h.sum()) for h in np.diag(x / 1000)]
    inverse = np.linalg.inv(np.transpose(slopes))
    for _ in range(6):
        step = -inverse @ residual(x)
        change, x = residual(x + step) - residual(x), x + step
        inverse += np.outer(step - inverse @ change, step @ inverse) / (step @ inverse @ change)
    return x


def original_heuristic(target, rng):
    """Kepner's, with 15 of the 25 moves, and a step that is measured in vertices."""
    moves = [(steps, bins) for steps in (0, -1, 1) for bins in range(-2, 3)]
    steps, bins = np.transpose([*moves[:-1], (-2, 2)])
    best, scale = target.best(target.one_bin_dmax, 20), 0.1
    for _ in range(100):
        miss = abs(target.totals(best.dmax, best.n_bins)[0] - target.n_vertices)
        dmax = best.dmax + steps * max(1, math.floor(scale * miss + 0.5))
        moved = target.best(dmax[dmax >= 1], np.maximum(best.n_bins + bins, 1)[dmax >= 1])
        best, scale = (moved, 0.1) if moved.error < best.error else (best, 10 ** rng.uniform(-1, 1))
    return best


def test_totals_equal_the_distributions():
    dmax, n_bins = np.array([1, 1.5, 2, 13, 77.7, 1000]), np.array([1, 2, 7, 30, 500])
    for alpha in (0.5, 1, 1.3, 2):
        found = np.stack(totals(alpha, dmax[:, None], n_bins), -1)
        assert found.tolist() == [
            [list(fc.reference.powerlaw.totals(alpha, d, b)) for b in n_bins.tolist()] for d in dmax.tolist()
        ]
    assert totals(1.3, 2000, [59, 60, 61, 62])[0].tolist() == [49_956, 50_350, 49_641, 50_155]
    assert totals(1, 5, 10**15) == (12, 26)
    for bad in [(0, 5, 1), (1, 0.5, 1), (1, np.nan, 1), (1, 5, 0), (1, 5, 1.5)]:
        with pytest.raises(ValueError, match=r"alpha|dmax|n_bins"):
            totals(*bad)


@pytest.mark.parametrize("alpha", [0.1, 0.7, 1.0, 1.3, 2.0, 4.0])
def test_bounds_hold_the_totals(alpha):
    for dmax in [*range(2, 70), 100, 256, 729, 1000, 4055]:
        least, most = bound_totals(alpha, float(dmax), 250)
        found = np.array(totals(alpha, dmax, np.arange(1, 251)))
        assert ((least <= found) & (found <= most)).all()


@each_row
def test_the_optimum_is_found(target, sampled, heuristic, broyden, optimum):
    for method in METHODS[: 2 if target[1] < 10**6 else 1]:  # certifying the last takes seconds
        found = fit(*target, method=method)
        assert (found.dmax, found.n_bins) == optimum[1:]
        assert found.error == pytest.approx(optimum[0], abs=0.05, rel=2e-4)


@each_row
def test_the_original_searches_are_reproduced(target, sampled, heuristic, broyden, optimum):
    target = Target(*target)
    grid = target.best(np.linspace(1, target.one_bin_dmax, 100)[:, None], np.arange(1, 101))
    assert grid.error == pytest.approx(sampled, abs=0.5)
    n_bins, dmax = np.floor(original_broyden(*target[:3]) + 0.5)
    n_vertices, n_edges = target.totals(dmax, n_bins)
    if (target.alpha, dmax) == (1, 4055):  # the original's float noise rounds the count 4055 / 2 down
        n_vertices, n_edges = n_vertices - 1, n_edges - 2
    assert math.hypot(*target.residuals(n_vertices, n_edges)) == pytest.approx(broyden, abs=0.5)
    walks = [original_heuristic(target, np.random.default_rng(seed)).error for seed in range(3)]
    assert np.median(walks) == pytest.approx(heuristic, rel=0.3)


@each_row
def test_the_mended_searches_are_no_worse(target, sampled, heuristic, broyden, optimum):
    errors = {method: fit(*target, method=method, rng=0).error for method in METHODS[2:]}
    if optimum[2] <= 100:
        assert errors["sampled"] == pytest.approx(sampled, abs=0.5)
    else:
        assert errors["sampled"] < sampled / 5
    assert errors["heuristic"] <= max(heuristic / 10, 1.5 * optimum[0])
    assert errors["broyden"] <= broyden


def test_the_stand_in_holds_at_every_slope():
    assert original_stand_in(1.3, 1000, 30) == pytest.approx((18363.170, 83554.217), abs=1e-3)
    assert original_stand_in(1.3, 2000, 60) == pytest.approx((50134.141, 323443.671), abs=1e-3)
    for alpha in (0.7, 1, 1.3, 2, 2 + 1e-9, 3):
        assert kepner.smooth_totals(alpha, 20_000, 300) == pytest.approx(totals(alpha, 20_000, 300), rel=0.02)
        wanted = kepner.smooth_totals(alpha, 2000, 60)
        assert kepner.smooth_root(Target(alpha, *wanted)) == pytest.approx([60, 2000])


@pytest.mark.parametrize("residuals", ["absolute", "relative"])
@pytest.mark.parametrize(
    "target", [(1.3, 100, 300), (2, 500, 800), (1, 30, 90), (0.8, 20, 75), (3, 999, 1200)]
)
def test_certified_equals_brute_force(target, residuals):
    best = fc.reference.powerlaw.fit(*target, residuals=residuals)
    assert fit(*target, method="certified", residuals=residuals).error == pytest.approx(best.error)


@pytest.mark.parametrize("target", [(2, 100, 400), (1.5, 100, 30), (1, 12, 150)])
def test_unreachable_totals_warn_and_give_the_optimum(target):
    with pytest.warns(UserWarning, match="out of reach"):
        found = fit(*target, method="certified")
    assert found.error == pytest.approx(fc.reference.powerlaw.fit(*target).error)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("parameters", [(2, 300, 40), (1, 200, 20), (3, 40, 12), (0.7, 300, 25), (1.3, 2, 1)])
def test_the_error_is_that_of_the_distribution_returned(parameters, method):
    wanted = distribution(*parameters)
    found = fit(parameters[0], wanted.n_vertices, wanted.n_edges, method=method, residuals="relative", rng=0)
    np.testing.assert_array_equal(found.distribution, distribution(found.alpha, found.dmax, found.n_bins))
    got = found.distribution
    misses = got.n_vertices / wanted.n_vertices - 1, got.n_edges / wanted.n_edges - 1
    assert found.error == pytest.approx(math.hypot(*misses), abs=1e-12)
    assert found.error <= {"certified": 0, "bisect": 0.005}.get(method, 0.25)


@pytest.mark.parametrize("target", [(5, 10**6, 10**9), (1.3, 10**4, 10), (2, 100, 400)])
def test_bisect_comes_near_the_optimum_of_unreachable_totals(target):
    with pytest.warns(UserWarning, match="out of reach"):
        fast, proven = (fit(*target, method=method).error for method in METHODS[:2])
    assert proven <= fast <= 1.01 * proven


def test_bisect_looks_past_300_bins():
    wanted = distribution(1.3, 5000, 500)
    assert fit(1.3, wanted.n_vertices, wanted.n_edges).error == 0


def test_a_graph_gives_all_three_targets_from_one_histogram():
    graph = fc.powerlaw.edges(distribution(1.3, 1000, 30), rng=0)
    padded = graph._replace(n_vertices=30_000)
    for given in (graph, padded, padded.to_matrix(), fc.powerlaw.degree_distribution(graph)):
        found = fit(given)
        assert (found.target_vertices, found.target_edges) == (18187, 84078)
        assert (found.dmax, found.n_bins, round(found.alpha, 6)) == (1000, 30, 1.299995)
    assert "slope of the counts per bin" in repr(found)
    assert "is near 2.3" in repr(found)


@pytest.mark.parametrize(
    ("arguments", "options", "name"),
    [
        ((0, 10, 20), {}, "alpha"),
        ((99, 10, 20), {}, "alpha"),
        ((1.3,), {}, "n_vertices"),
        ((1.3, 1, 20), {}, "n_vertices"),
        ((1.3, 10, 0), {}, "n_edges"),
        ((1.3, 10, 20), {"method": "newton"}, "method"),
        ((1.3, 10, 20), {"residuals": "log"}, "residuals"),
    ],
)
def test_bad_arguments(arguments, options, name):
    with pytest.raises((ValueError, TypeError), match=name):
        fit(*arguments, **options)
