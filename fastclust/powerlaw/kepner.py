"""Kepner's three searches for dmax and n_bins: a grid, a greedy walk, and Broyden's method."""

from typing import Any

import numpy as np
from scipy.special import exprel, zeta

from fastclust.powerlaw.searches import search_with_more_bins
from fastclust.powerlaw.targets import Candidate, Target
from fastclust.runtime.checks import Array

_MOVES = np.arange(-2, 3)  # the steps that are tried in each parameter
_MAX_BINS_FOR_STEP = 100  # beyond this the walk's steps in n_bins stop growing, since each bin takes time
_MAX_BROYDEN_STEPS = 50


def sampled(target: Target) -> Candidate:
    """A grid of 100 real values of dmax by 100 numbers of bins, and more bins if the winner needs them."""
    dmax = np.linspace(1, target.one_bin_dmax, 100)[:, None]
    return search_with_more_bins(lambda bins: target.best(dmax, bins), 100)


def heuristic(target: Target, rng: np.random.Generator) -> Candidate:
    """Take the best of 25 moves, 100 times. When none helps, try a step of another, random, size."""
    largest = min(target.one_bin_dmax, target.n_edges)
    best = target.best(largest, 20)
    scale = 0.1
    target_norm = np.hypot(*target.residuals(0, 0))
    for _ in range(100):
        share = scale * min(1, best.error / target_norm)  # each step is this share of its parameter
        dmax_step = float(max(1, round(share * best.dmax)))
        bins_step = max(1, round(share * min(best.n_bins, _MAX_BINS_FOR_STEP)))
        dmax = np.clip(best.dmax + _MOVES * dmax_step, 1, largest)
        n_bins = np.maximum(best.n_bins + _MOVES * bins_step, 1)
        moved = target.best(dmax[:, None], n_bins)
        if moved.error < best.error:
            best = moved
            scale = 0.1
        else:
            scale = 10 ** rng.uniform(-1, 1)
    return best


def broyden(target: Target) -> Candidate:
    """Solve a smooth approximation of the totals, then score the integer parameters near its root exactly."""
    n_bins, dmax = smooth_root(target)
    near = np.floor(dmax + 0.5) + np.arange(-20, 21) * max(1, dmax // 1000)
    return target.best(np.maximum(near, 1)[:, None], np.maximum(round(n_bins) + _MOVES, 1))


def smooth_totals(alpha: float, dmax: Any, n_bins: Any) -> Array:
    """The totals without rounding: a sum over every integer up to a knee, then a geometric series.

    The knee is the degree at which neighbouring bins come to be 1 apart.
    """
    log_ratio = np.log(dmax) / n_bins
    knee = -1 / np.expm1(-log_ratio)
    span = np.log(dmax / knee)
    n_leaves = dmax**alpha

    def series(power: float) -> Any:
        """The sum of degree**-power below the knee and along the bins above it, but for the last."""
        bins = span * exprel(-power * span) / (log_ratio * exprel(-power * log_ratio))
        return _power_sum(power, knee - 1) + knee**-power * bins

    return np.array([n_leaves * series(alpha) + 1, n_leaves * series(alpha - 1) + dmax])


def _power_sum(power: float, last: Any) -> Any:
    """The sum of d**-power up to `last` by Euler and Maclaurin, in a form that is smooth at power 1."""
    constant = np.euler_gamma if abs(power - 1) < 1e-6 else zeta(power) - 1 / (power - 1)
    return np.log(last) * exprel((1 - power) * np.log(last)) + constant + last**-power / 2


@np.errstate(all="ignore")  # points outside the approximation's domain give NaN, and are skipped
def smooth_root(target: Target) -> Array:
    """The real (n_bins, dmax) that meets the target, or the nearest that Broyden's method came to it."""
    wanted = np.array([target.n_vertices, target.n_edges])
    # Start from the best point of a logarithmic grid.
    dmax, n_bins = np.meshgrid(
        np.geomspace(10**0.5, max(4, target.dmax_for(target.n_edges)), 50),
        np.geomspace(1, target.dmax_for(target.n_vertices), 25),
    )
    misses = np.square(np.log(smooth_totals(target.alpha, dmax, n_bins) / wanted[:, None, None])).sum(0)
    start = np.where((dmax > n_bins) & np.isfinite(misses), misses, np.inf).argmin()
    point = np.array([n_bins.flat[start], dmax.flat[start]])

    def residual(point: Array) -> Array:
        return smooth_totals(target.alpha, point[1], point[0]) / wanted - 1

    # The first Jacobian comes from central differences, and Broyden's rank-one updates maintain it.
    slopes = [
        (residual(point + delta) - residual(point - delta)) / (2 * delta.sum())
        for delta in np.diag(point / 1000)
    ]
    jacobian = np.transpose(slopes)
    value = residual(point)
    best, least_error = point, np.hypot(*value)
    for _ in range(_MAX_BROYDEN_STEPS):
        if least_error < 1e-10 or not 0 < abs(np.linalg.det(jacobian)) < np.inf:
            break
        step = -np.linalg.solve(jacobian, value)
        step /= max(1, 2 * np.abs(step / point).max())  # neither parameter changes by more than half
        point = point + step
        if not (1 <= point[0] <= point[1] ** 2 and 1 < point[1] <= target.n_edges):
            break
        change = residual(point) - value
        jacobian += np.outer(change - jacobian @ step, step) / (step @ step)
        value = value + change
        if np.hypot(*value) < least_error:
            best, least_error = point, np.hypot(*value)
    return best
