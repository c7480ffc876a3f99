"""Local search for small inputs: Hartigan's moves of single rows, and random swaps of centres.

Hartigan's rule allows for how a row's leaving and joining shifts the two means, so it escapes minima where
Lloyd's stops. A swap (Fränti and Kivijärvi, 2000) moves one centre onto a row, and stays if it ends better.
All arithmetic is float64 in a fixed order, with one centre to a lane.
"""

import math
from typing import NamedTuple

import numpy as np

from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import kernel, subroutine
from fastclust.simd.access import load_octet, scratch, store
from fastclust.simd.panels import padded
from fastclust.simd.target import OCTET
from fastclust.simd.vector import bits, first_lanes, least, lowest_bit, minimum, where, zero_octet

_MOST_SWEEPS = 30


class _Solution(NamedTuple):
    means: Array  # (n_features, padded(n_clusters))
    masses: Array
    sizes: Array
    labels: Array
    costs: Array  # each row's share of the loss


@kernel
def search_swaps(X: Array, weights: Array, uniforms: Array, points: Array) -> None:
    """Improve `points` by one swap for each pair of `uniforms`.

    `X` is float64, and every weight is positive.
    """
    (n_rows, n_features), n_clusters = X.shape, points.shape[0]
    width = padded(n_clusters)
    trial = _Solution(
        scratch(np.float64, n_features, width),
        scratch(np.float64, width),
        scratch(np.intp, width),
        scratch(np.intp, n_rows),
        scratch(np.float64, n_rows),
    )
    running_costs, squared, best = scratch(np.float64, n_rows), scratch(np.float64, 2, width), math.inf
    for swap in range(-1, uniforms.shape[0]):
        row = moved = -1
        if swap >= 0:  # a row in proportion to its cost, and any centre
            row, moved = 0, int(uniforms[swap, 1] * n_clusters)
            while row < n_rows - 1 and running_costs[row] <= uniforms[swap, 0] * best:
                row += 1
        for cluster in range(width):
            trial.masses[cluster], trial.sizes[cluster] = 0, 0
            for feature in range(n_features):
                start = math.inf if cluster >= n_clusters else points[cluster, feature]
                trial.means[feature, cluster] = X[row, feature] if cluster == moved else start
        loss = _descend(X, weights, trial, squared)
        if loss < best * (1 - 1e-12):
            best = 0.0
            for i in range(n_rows):
                running_costs[i] = best = best + trial.costs[i]
            for cluster in range(n_clusters):
                for feature in range(n_features):
                    points[cluster, feature] = trial.means[feature, cluster]


@subroutine
def _descend(X: Array, weights: Array, solution: _Solution, squared: Array) -> float:
    """Deal the rows to their nearest centres, move them while that pays, and return the loss."""
    _, masses, sizes, labels, costs = solution
    for i in range(X.shape[0]):
        labels[i] = _cheapest(X, i, 0.0, solution, squared)
    for i in range(X.shape[0]):
        _shift(X, i, weights[i], labels[i], solution)
    loss = 0.0
    for _ in range(_MOST_SWEEPS):
        n_moves, loss = 0, 0.0
        for i in range(X.shape[0]):
            own, weight = labels[i], weights[i]
            other = _cheapest(X, i, weight, solution, squared)
            costs[i] = weight * squared[0, own]
            loss, rest = loss + costs[i], masses[own] - weight
            if (
                sizes[own] > 1
                and rest > 1e-9 * weight
                and squared[1, other] * rest < squared[0, own] * masses[own] * (1 - 1e-9)
            ):
                _shift(X, i, -weight, own, solution)
                _shift(X, i, weight, other, solution)
                labels[i], n_moves = other, n_moves + 1
        if n_moves == 0:
            break
    return loss


@subroutine
def _cheapest(X: Array, i: int, weight: float, solution: _Solution, squared: Array) -> int:
    """The other cluster that a row of this `weight` adds least to; with no weight, the nearest of all.

    Leaves the squared distances in ``squared[0]``, and what joining would cost per weight in ``squared[1]``.
    """
    lowest, width = zero_octet() + math.inf, squared.shape[1]
    for first in range(0, width, OCTET):
        sums, feature = zero_octet(), 0
        while feature < X.shape[1]:
            differences = load_octet(solution.means, (feature, first)) - X[i, feature]
            sums, feature = sums + differences * differences, feature + 1
        store(squared, (0, first), sums)
        if weight > 0:
            masses, lane = load_octet(solution.masses, first), solution.labels[i] - first
            is_own = first_lanes(sums, lane + 1) & ~first_lanes(sums, lane)
            sums = where(is_own | (sums == math.inf), math.inf, sums * (masses / (masses + weight)))
        store(squared, (1, first), sums)
        lowest = minimum(sums, lowest)
    cheapest, cost = 0, least(lowest)
    for first in range(width - OCTET, -1, -OCTET):
        found = bits(load_octet(squared, (1, first)) == cost)
        cheapest = first + lowest_bit(found) if found else cheapest
    return cheapest


@subroutine
def _shift(X: Array, i: int, weight: float, cluster: int, solution: _Solution) -> None:
    """Add a row to a cluster's mean; a negative `weight` removes it."""
    solution.masses[cluster] += weight
    solution.sizes[cluster] += 1 if weight > 0 else -1
    share = weight / solution.masses[cluster]
    for feature in range(X.shape[1]):
        solution.means[feature, cluster] += share * (X[i, feature] - solution.means[feature, cluster])
