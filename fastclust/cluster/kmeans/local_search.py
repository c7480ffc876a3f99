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
# Relative changes smaller than these may be rounding errors, and are ignored.
_SWAP_TOLERANCE = 1e-12
_MOVE_TOLERANCE = 1e-9


class _Solution(NamedTuple):
    means: Array  # (n_features, padded(n_clusters))
    masses: Array
    sizes: Array
    labels: Array
    costs: Array  # each row's share of the loss


@kernel
def search_swaps(X: Array, weights: Array, uniforms: Array, exact_centers: Array) -> None:
    """Improve `exact_centers` by one swap for each pair of `uniforms`.

    `X` is float64, and every weight is positive.
    """
    n_rows, n_features = X.shape
    n_clusters = exact_centers.shape[0]
    width = padded(n_clusters)
    trial = _Solution(
        scratch(np.float64, n_features, width),
        scratch(np.float64, width),
        scratch(np.intp, width),
        scratch(np.intp, n_rows),
        scratch(np.float64, n_rows),
    )
    cumulative_costs = scratch(np.float64, n_rows)
    squared = scratch(np.float64, 2, width)
    best_loss = math.inf
    for swap in range(-1, uniforms.shape[0]):  # round -1 starts from the given centres, with no swap
        row = moved = -1
        if swap >= 0:  # draw a row in proportion to its cost, and a centre uniformly
            row = 0
            moved = int(uniforms[swap, 1] * n_clusters)
            while row < n_rows - 1 and cumulative_costs[row] <= uniforms[swap, 0] * best_loss:
                row += 1
        for cluster in range(width):
            trial.masses[cluster] = 0
            trial.sizes[cluster] = 0
            for feature in range(n_features):
                coordinate = math.inf if cluster >= n_clusters else exact_centers[cluster, feature]
                trial.means[feature, cluster] = X[row, feature] if cluster == moved else coordinate
        loss = _hartigan(X, weights, trial, squared)
        if loss < best_loss * (1 - _SWAP_TOLERANCE):
            best_loss = 0.0
            for i in range(n_rows):
                best_loss += trial.costs[i]
                cumulative_costs[i] = best_loss
            for cluster in range(n_clusters):
                for feature in range(n_features):
                    exact_centers[cluster, feature] = trial.means[feature, cluster]


@subroutine
def _hartigan(X: Array, weights: Array, solution: _Solution, squared: Array) -> float:
    """Assign rows to their nearest centres, make Hartigan's moves while they pay, and return the loss."""
    _, masses, sizes, labels, costs = solution
    for i in range(X.shape[0]):
        labels[i] = _cheapest_cluster(X, i, 0.0, solution, squared)
    for i in range(X.shape[0]):
        _add_to_mean(X, i, weights[i], labels[i], solution)
    loss = 0.0
    for _ in range(_MOST_SWEEPS):
        n_moves = 0
        loss = 0.0
        for i in range(X.shape[0]):
            own = labels[i]
            weight = weights[i]
            other = _cheapest_cluster(X, i, weight, solution, squared)
            costs[i] = weight * squared[0, own]
            loss += costs[i]
            rest = masses[own] - weight
            can_leave = sizes[own] > 1 and rest > _MOVE_TOLERANCE * weight
            # Leaving saves squared * mass / rest for each unit of weight. Both sides are multiplied by rest.
            if can_leave and squared[1, other] * rest < squared[0, own] * masses[own] * (1 - _MOVE_TOLERANCE):
                _add_to_mean(X, i, -weight, own, solution)
                _add_to_mean(X, i, weight, other, solution)
                labels[i] = other
                n_moves += 1
        if n_moves == 0:
            break
    return loss


@subroutine
def _cheapest_cluster(X: Array, i: int, weight: float, solution: _Solution, squared: Array) -> int:
    """The other cluster whose loss row `i` would raise least. With `weight` 0, the nearest cluster.

    It writes the squared distances to ``squared[0]``, and the cost of joining for each unit of weight to
    ``squared[1]``.
    """
    lowest = zero_octet() + math.inf
    width = squared.shape[1]
    for first in range(0, width, OCTET):
        sums = zero_octet()
        feature = 0
        while feature < X.shape[1]:
            differences = load_octet(solution.means, (feature, first)) - X[i, feature]
            sums += differences * differences
            feature += 1
        store(squared, (0, first), sums)
        if weight > 0:
            masses = load_octet(solution.masses, first)
            lane = solution.labels[i] - first
            is_own = first_lanes(sums, lane + 1) & ~first_lanes(sums, lane)
            sums = where(is_own | (sums == math.inf), math.inf, sums * (masses / (masses + weight)))
        store(squared, (1, first), sums)
        lowest = minimum(sums, lowest)
    cheapest = 0
    cost = least(lowest)
    for first in range(width - OCTET, -1, -OCTET):  # backwards, so that the first of any ties wins
        found = bits(load_octet(squared, (1, first)) == cost)
        cheapest = first + lowest_bit(found) if found else cheapest
    return cheapest


@subroutine
def _add_to_mean(X: Array, i: int, weight: float, cluster: int, solution: _Solution) -> None:
    """Add a row to a cluster's mean; a negative `weight` removes it."""
    solution.masses[cluster] += weight
    solution.sizes[cluster] += 1 if weight > 0 else -1
    share = weight / solution.masses[cluster]
    for feature in range(X.shape[1]):
        solution.means[feature, cluster] += share * (X[i, feature] - solution.means[feature, cluster])
