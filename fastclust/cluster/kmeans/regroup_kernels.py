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

_POWER_ITERATIONS = 2
_BINS = 24  # a cut is chosen among the edges of this many bins


@kernel
def find_merges(
    exact_centers: Array,
    masses: Array,
    candidates: Array,
    first: int,
    last: int,
    partners: Array,
    costs: Array,
) -> None:
    """For clusters `first` to `last`, the candidate that is cheapest to merge with, by Ward's formula."""
    for cluster in range(first, last):
        partners[cluster] = cluster
        costs[cluster] = math.inf
        for rank in range(candidates.shape[1]):
            other = candidates[cluster, rank]
            ward_factor = (
                masses[cluster] * masses[other] / max(masses[cluster] + masses[other], SMALLEST_DIVISOR)
            )
            cost = ward_factor * squared_distance(exact_centers, cluster, exact_centers, other)
            if cost < costs[cluster] and other != cluster:
                partners[cluster] = other
                costs[cluster] = cost


@kernel
def find_splits(
    X: Array,
    rows: Array,
    weights: Array,
    offsets: Array,
    exact_centers: Array,
    first: int,
    last: int,
    halves: Array,
    gains: Array,
) -> None:
    """Cut clusters `first` to `last` in two, across their principal axes.

    Cluster c has ``rows[offsets[c]:offsets[c + 1]]``. The means of its halves go to rows 2c and 2c + 1 of
    `halves`, and the fall in loss to ``gains[c]``. Power iteration starts at the farthest row, so a few
    distant rows are cut off if that gains most.
    """
    width = padded(X.shape[1])
    largest_size = 0
    for cluster in range(first, last):
        largest_size = max(largest_size, offsets[cluster + 1] - offsets[cluster])
    centered = scratch(np.float32, largest_size, width)
    axes = scratch(np.float32, 2, width)
    positions = scratch(np.float64, largest_size)
    bins = scratch(np.float64, _BINS, 2)
    for cluster in range(first, last):
        start = offsets[cluster]
        size = offsets[cluster + 1] - offsets[cluster]
        farthest = 0
        squared_radius = 0.0
        mass = 0.0
        gains[cluster] = 0.0
        for row in range(size):
            prefetch_row(X, rows[start + min(row + 4, size - 1)])
            squared = squared_distance(X, rows[start + row], exact_centers, cluster)
            mass += weights[start + row]
            if squared > squared_radius:
                farthest = row
                squared_radius = squared
        if squared_radius == 0 or mass == 0:
            continue
        radius = math.sqrt(squared_radius)
        for row in range(size):
            _center(X, rows[start + row], exact_centers, cluster, 1 / radius, centered, row)
        _find_principal_axis(centered, weights, start, size, mass, farthest, axes)
        for row in range(size):
            positions[row] = _dot(centered, row, axes, 0)

        cut = _best_cut(positions, weights, start, size, bins)
        weight_below = 0.0
        weight_above = 0.0
        for row in range(size):
            is_above = positions[row] > cut
            weight = weights[start + row]
            weight_below += weight * (1 - is_above)
            weight_above += weight * is_above
        if weight_below > 0 and weight_above > 0:
            # Reuse `axes` for the means of the two halves.
            _clear(axes, 0)
            _clear(axes, 1)
            for row in range(size):
                is_above = positions[row] > cut
                half_mass = weight_above if is_above else weight_below
                _add(axes, int(is_above), centered, row, weights[start + row] / half_mass)
            for feature in range(0, width, OCTET):
                point = load_octet(exact_centers, (cluster, feature), X.shape[1] - feature)
                for half in range(2):
                    mean = point + to_float64(load_octet(axes, (half, feature))) * radius
                    store_octet(halves, (2 * cluster + half, feature), mean, X.shape[1] - feature)
            squared_gap = squared_distance(halves, 2 * cluster, halves, 2 * cluster + 1)
            gains[cluster] = weight_below * weight_above / (weight_below + weight_above) * squared_gap


@helper
def _find_principal_axis(
    centered: Array, weights: Array, start: int, size: int, mass: float, farthest: int, axes: Array
) -> None:
    """Write the axis to ``axes[0]``, by power iteration from the `farthest` row. ``axes[1]`` is scratch."""
    _clear(axes, 0)
    _add(axes, 0, centered, farthest, 1.0)
    for _ in range(_POWER_ITERATIONS):
        _clear(axes, 1)
        for row in range(size):
            _add(axes, 1, centered, row, weights[start + row] / mass * _dot(centered, row, axes, 0))
        length = math.sqrt(_dot(axes, 1, axes, 1))
        if length > 0:
            _clear(axes, 0)
            _add(axes, 0, axes, 1, 1 / length)


@helper
def _center(X: Array, i: int, exact_centers: Array, cluster: int, scale: float, out: Array, row: int) -> None:
    """Write row `i`, less its cluster's centre and times `scale`, to ``out[row]``."""
    for feature in range(0, X.shape[1], OCTET):
        count = X.shape[1] - feature
        values = to_float64(load_octet(X, (i, feature), count))
        store(out, (row, feature), (values - load_octet(exact_centers, (cluster, feature), count)) * scale)


@subroutine
def _best_cut(positions: Array, weights: Array, start: int, size: int, bins: Array) -> float:
    """The threshold on a line that maximises the variance between the two sides, as in Otsu's method."""
    low = math.inf
    high = -math.inf
    mass = 0.0
    moment = 0.0
    for row in range(size):
        low, high = min(low, positions[row]), max(high, positions[row])
    if not low < high:
        return high
    for bin_ in range(_BINS):
        bins[bin_, 0] = bins[bin_, 1] = 0
    for row in range(size):
        bin_ = min(int((positions[row] - low) / (high - low) * _BINS), _BINS - 1)
        weight = weights[start + row]
        bins[bin_, 0] += weight
        bins[bin_, 1] += weight * positions[row]
        mass += weight
        moment += weight * positions[row]
    cut = high
    best_gain = 0.0
    mass_below = 0.0
    moment_below = 0.0
    for bin_ in range(_BINS - 1):
        mass_below += bins[bin_, 0]
        moment_below += bins[bin_, 1]
        gain = (moment_below - mass_below * moment / mass) ** 2 / (mass_below * (mass - mass_below))
        if best_gain < gain < math.inf:
            cut = low + (high - low) * (bin_ + 1) / _BINS
            best_gain = gain
    return cut


@helper
def _dot(first: Array, i: int, second: Array, j: int) -> float:
    """The dot product of two rows. Two sums alternate, so that neither waits for its last addition."""
    sums = others = to_float32(zero_octet())
    feature = 0
    while feature < first.shape[1]:
        sums, others = others, sums + load_octet(first, (i, feature)) * load_octet(second, (j, feature))
        feature += OCTET
    return total(sums + others)


@helper
def _add(target: Array, i: int, addend: Array, j: int, factor: float) -> None:
    """Add `factor` times ``addend[j]`` to ``target[i]``."""
    feature = 0
    while feature < target.shape[1]:
        term = load_octet(addend, (j, feature)) * np.float32(factor)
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
    sample_weights: Array,
) -> int:
    """Draw a systematic sample into `rows` and `sample_weights`, and return its size.

    A row's chance is its weight times ``squared * per_cost + per_weight``, up to 1. Its sample weight is
    its weight over that chance. `phase` is the random start, in [0, 1).
    """
    size = 0
    for i in range(squared.shape[0]):
        weight = weights[i] if weights.shape[0] else 1.0
        chance = min(weight * (squared[i] * per_cost + per_weight), 1.0)
        phase += chance
        if phase >= 1 and chance > 0:
            rows[size] = i
            sample_weights[size] = weight / chance
            size += 1
            phase = phase - 1
    return size
