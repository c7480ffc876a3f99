"""Exact sums of rows by cluster, from which a row can be removed again.

A value is cut into limbs on fixed binary grids, coarse enough that adding any number of rows never
rounds. So the order of rows, and how they were shared among threads, cannot change a single bit.
A cluster's weight is summed like one more feature. Limbs have shape
(n_clusters, n_limbs, padded(n_features + 1)).
"""

import math

import numpy as np

from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel
from fastclust.simd.access import load_octet, prefetch_row, store, store_octet
from fastclust.simd.panels import Frame
from fastclust.simd.target import OCTET
from fastclust.simd.vector import (
    Vector,
    first_lanes,
    greatest,
    least,
    maximum,
    minimum,
    product_error,
    to_float64,
    total,
    where,
    zero_octet,
)

_LOOKAHEAD = 8  # how many moves ahead a row is prefetched


@kernel
def survey_rows(X: Array, frame: Frame, sums: Array) -> tuple[float, float, float]:
    """Add the rows, less the frame's origin, to `sums`.

    Returns the sum of their squares, the largest magnitude in `X`, and the smallest that is not 0.
    """
    squares = zero_octet()
    largest = zero_octet()
    smallest = zero_octet() + math.inf
    for i in range(X.shape[0]):
        feature = 0
        while feature < X.shape[1]:
            values = to_float64(load_octet(X, (i, feature), X.shape[1] - feature))
            largest = maximum(abs(values), largest)
            smallest = minimum(where(values == 0, math.inf, abs(values)), smallest)
            values -= to_float64(load_octet(frame.origin, (0, feature)))
            store(sums, feature, load_octet(sums, feature) + values)
            squares += values * values
            feature += OCTET
    return total(squares), greatest(largest), least(smallest)


def rounders_for(largest: float, finest: float, n_terms: int) -> Array:
    """One constant per limb: adding and then subtracting it rounds a value to that limb's grid.

    No term may exceed `largest`, nor have a set bit worth less than `finest`.
    """
    width = 51 - n_terms.bit_length()
    top = math.frexp(largest)[1]
    bottom = math.frexp(max(finest, math.ulp(0.0)))[1] - 1
    return np.array([math.ldexp(1.5, grid + 52) for grid in range(top - width, bottom - width, -width)])


@kernel
def move_rows(
    X: Array, weights: Array, moves: Array, n_moves: int, rounders: Array, limbs: Array, changed: Array
) -> None:
    """Apply `moves`, each a row, its old cluster (or -1) and its new one. Empty `weights` are all 1."""
    n_features = X.shape[1]
    for move in range(n_moves):
        i = moves[move, 0]
        old = moves[move, 1]
        new = moves[move, 2]
        prefetch_row(X, moves[min(move + _LOOKAHEAD, n_moves - 1), 0])
        changed[new] = changed[max(old, 0)] = True
        feature = 0
        while feature <= n_features:
            count = n_features - feature
            values = zero_octet()
            if count > 0:
                values = to_float64(load_octet(X, (i, feature), count))
            if count < OCTET:  # the lane after the last feature holds 1, so that it sums the weights
                values = where(first_lanes(values, count + 1) & ~first_lanes(values, count), 1, values)
            if weights.shape[0]:
                _transfer(product_error(values, weights[i]), old, new, feature, rounders, limbs)
                values *= weights[i]
            _transfer(values, old, new, feature, rounders, limbs)
            feature += OCTET


@helper
def _transfer(values: Vector, old: int, new: int, feature: int, rounders: Array, limbs: Array) -> None:
    """Cut `values` into limbs, add them to cluster `new`, and subtract them from `old` unless it is -1."""
    limb = 0
    while limb < rounders.shape[0]:
        part = (values + rounders[limb]) - rounders[limb]
        store(limbs, (new, limb, feature), load_octet(limbs, (new, limb, feature)) + part)
        if old >= 0:
            store(limbs, (old, limb, feature), load_octet(limbs, (old, limb, feature)) - part)
        values -= part
        limb += 1


@kernel
def take_means(copies: Array, changed: Array, start: int, stop: int, means: Array, masses: Array) -> None:
    """Update the mean and mass of each changed cluster in a range, from all `copies` of the limbs."""
    for cluster in range(start, stop):
        if changed[cluster]:
            _take_mean(copies, cluster, means, masses)
            changed[cluster] = False


@helper
def _take_mean(copies: Array, cluster: int, means: Array, masses: Array) -> None:
    """Write a cluster's weight and, unless that is 0, its rounded mean."""
    n_features = means.shape[1]
    last_octet = n_features & -OCTET  # which holds the weight, after the last features
    high, low = _read(copies, cluster, last_octet)
    is_weight = ~first_lanes(high, n_features % OCTET)
    mass = total(where(is_weight, high, 0))
    mass_error = total(where(is_weight, low, 0))
    masses[cluster] = mass
    for feature in range(0, n_features if mass > 0 else 0, OCTET):
        high, low = _read(copies, cluster, feature)
        # Divide in double-double arithmetic: correct the quotient by its remainder.
        quotient = high / mass
        remainder = (high - quotient * mass - product_error(quotient, mass)) + (low - quotient * mass_error)
        store_octet(means, (cluster, feature), quotient + remainder / mass, n_features - feature)


@helper
def _read(copies: Array, cluster: int, feature: int) -> tuple[Vector, Vector]:
    """An octet of sums, each as the nearest float64 and what is left over."""
    high = low = zero_octet()
    for limb in range(copies.shape[2]):
        part = zero_octet()
        for copy in range(copies.shape[0]):
            part += load_octet(copies, (copy, cluster, limb, feature))
        high, error = _add_exactly(high, part)
        low += error
    return _add_exactly(high, low)


@helper
def _add_exactly(first: Vector, second: Vector) -> tuple[Vector, Vector]:
    """The rounded sum and its exact error, by Knuth's two-sum."""
    rounded = first + second
    taken = rounded - first
    return rounded, (first - (rounded - taken)) + (second - taken)
