"""What it would gain to split each cluster in two, and what it would cost to merge it into another.

These figures steer k-means, so they are all sums in a fixed order, with nothing fused. A cluster's rows are
scaled into the unit ball, where float32 is enough to find a cut.
"""

import math

import numpy as np

from fastclust.kernels.deciding_distance import squared_distance
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel, subroutine
from fastclust.runtime.magnitudes import SMALLEST_DIVISOR
from fastclust.simd.access import load_octet, prefetch_row, scratch, store, store_octet
from fastclust.simd.panels import padded
from fastclust.simd.target import OCTET
from fastclust.simd.vector import to_float32, to_float64, total, zero_octet

_ROUNDS = 2  # of power iteration
_BINS = 24  # among whose edges a cut is chosen


@kernel
def find_merges(
    points: Array, masses: Array, candidates: Array, first: int, last: int, partners: Array, costs: Array
) -> None:
    """For clusters `first` to `last`, the candidate that is cheapest to merge with, by Ward's formula."""
    for cluster in range(first, last):
        partners[cluster], costs[cluster] = cluster, math.inf
        for rank in range(candidates.shape[1]):
            other = candidates[cluster, rank]
            share = masses[cluster] * masses[other] / max(masses[cluster] + masses[other], SMALLEST_DIVISOR)
            cost = share * squared_distance(points, cluster, points, other)
            if cost < costs[cluster] and other != cluster:
                partners[cluster], costs[cluster] = other, cost


@kernel
def find_splits(
    X: Array,
    rows: Array,
    weights: Array,
    offsets: Array,
    points: Array,
    first: int,
    last: int,
    halves: Array,
    gains: Array,
) -> None:
    """Cut clusters across their main axes. Cluster c has the ``rows[offsets[c]:offsets[c + 1]]``.

    The axis starts at the farthest row, so a few distant rows are cut off if that gains most.
    """
    width, most = padded(X.shape[1]), 0
    for cluster in range(first, last):
        most = max(most, offsets[cluster + 1] - offsets[cluster])
    centered, axes = scratch(np.float32, most, width), scratch(np.float32, 2, width)
    positions, bins = scratch(np.float64, most), scratch(np.float64, _BINS, 2)
    for cluster in range(first, last):
        start, size = offsets[cluster], offsets[cluster + 1] - offsets[cluster]
        farthest, squared_radius, mass, gains[cluster] = 0, 0.0, 0.0, 0.0
        for row in range(size):
            prefetch_row(X, rows[start + min(row + 4, size - 1)])
            squared = squared_distance(X, rows[start + row], points, cluster)
            mass += weights[start + row]
            if squared > squared_radius:
                farthest, squared_radius = row, squared
        if squared_radius == 0 or mass == 0:
            continue
        radius = math.sqrt(squared_radius)
        for row in range(size):
            _center(X, rows[start + row], points, cluster, 1 / radius, centered, row)
        _clear(axes, 0)
        _add(axes, 0, centered, farthest, 1.0)
        for _ in range(_ROUNDS):
            _clear(axes, 1)
            for row in range(size):
                _add(axes, 1, centered, row, weights[start + row] / mass * _dot(centered, row, axes, 0))
            length = math.sqrt(_dot(axes, 1, axes, 1))
            if length > 0:
                _clear(axes, 0)
                _add(axes, 0, axes, 1, 1 / length)
        for row in range(size):
            positions[row] = _dot(centered, row, axes, 0)

        cut, below, above = _best_cut(positions, weights, start, size, bins), 0.0, 0.0
        for row in range(size):
            is_above, weight = positions[row] > cut, weights[start + row]
            below, above = below + weight * (1 - is_above), above + weight * is_above
        if below > 0 and above > 0:
            _clear(axes, 0)
            _clear(axes, 1)
            for row in range(size):
                is_above = positions[row] > cut
                _add(
                    axes, int(is_above), centered, row, weights[start + row] / (above if is_above else below)
                )
            for feature in range(0, width, OCTET):
                point = load_octet(points, (cluster, feature), X.shape[1] - feature)
                for half in range(2):
                    mean = point + to_float64(load_octet(axes, (half, feature))) * radius
                    store_octet(halves, (2 * cluster + half, feature), mean, X.shape[1] - feature)
            gap = squared_distance(halves, 2 * cluster, halves, 2 * cluster + 1)
            gains[cluster] = below * above / (below + above) * gap


@helper
def _center(X: Array, i: int, points: Array, cluster: int, scale: float, out: Array, row: int) -> None:
    for feature in range(0, X.shape[1], OCTET):
        count = X.shape[1] - feature
        values = to_float64(load_octet(X, (i, feature), count))
        store(out, (row, feature), (values - load_octet(points, (cluster, feature), count)) * scale)


@subroutine
def _best_cut(positions: Array, weights: Array, start: int, size: int, bins: Array) -> float:
    """The threshold that best divides weighted positions on a line."""
    low, high, mass, moment = math.inf, -math.inf, 0.0, 0.0
    for row in range(size):
        low, high = min(low, positions[row]), max(high, positions[row])
    if not low < high:
        return high
    for bin_ in range(_BINS):
        bins[bin_, 0] = bins[bin_, 1] = 0
    for row in range(size):
        bin_ = min(int((positions[row] - low) / (high - low) * _BINS), _BINS - 1)
        weight = weights[start + row]
        bins[bin_, 0], bins[bin_, 1] = bins[bin_, 0] + weight, bins[bin_, 1] + weight * positions[row]
        mass, moment = mass + weight, moment + weight * positions[row]
    cut, most, mass_below, moment_below = high, 0.0, 0.0, 0.0
    for bin_ in range(_BINS - 1):
        mass_below, moment_below = mass_below + bins[bin_, 0], moment_below + bins[bin_, 1]
        gain = (moment_below - mass_below * moment / mass) ** 2 / (mass_below * (mass - mass_below))
        if most < gain < math.inf:
            cut, most = low + (high - low) * (bin_ + 1) / _BINS, gain
    return cut


@helper
def _dot(first: Array, i: int, second: Array, j: int) -> float:
    """Two sums take turns, so that neither waits for its last addition."""
    sums = others = to_float32(zero_octet())
    feature = 0
    while feature < first.shape[1]:
        sums, others = others, sums + load_octet(first, (i, feature)) * load_octet(second, (j, feature))
        feature += OCTET
    return total(sums + others)


@helper
def _add(target: Array, i: int, source: Array, j: int, factor: float) -> None:
    feature = 0
    while feature < target.shape[1]:
        term = load_octet(source, (j, feature)) * np.float32(factor)
        store(target, (i, feature), load_octet(target, (i, feature)) + term)
        feature += OCTET


@helper
def _clear(target: Array, i: int) -> None:
    for feature in range(0, target.shape[1], OCTET):
        store(target, (i, feature), zero_octet())


@kernel
def sample_by_cost(
    squared: Array,
    weights: Array,
    per_cost: float,
    per_weight: float,
    phase: float,
    rows: Array,
    stand_for: Array,
) -> int:
    """Draw a systematic sample, in proportion to both weighted squared distance and weight.

    Returns its size.
    """
    size = 0
    for i in range(squared.shape[0]):
        weight = weights[i] if weights.shape[0] else 1.0
        chance = min(weight * (squared[i] * per_cost + per_weight), 1.0)
        phase += chance
        if phase >= 1 and chance > 0:
            rows[size], stand_for[size], size, phase = i, weight / chance, size + 1, phase - 1
    return size
