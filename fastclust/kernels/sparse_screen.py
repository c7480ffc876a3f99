"""The exact nearest dense centre to each compressed sparse row, and the sums that k-means needs of such rows.

The screen is the dense one with the roles exchanged: centres fill the lanes, and each stored value is
broadcast. Features where a row and a centre are both zero add nothing to the deciding distance, so
skipping them leaves it the same to the bit.
"""

import math
from typing import NamedTuple

import numpy as np

from fastclust.kernels.deciding_distance import EPSILON, normalize
from fastclust.kernels.error_bounds import NEVER, can_screen, lower_center_term, upper_bound
from fastclust.kernels.frames import can_scale
from fastclust.runtime.checks import Array, Csr
from fastclust.runtime.compiler import helper, kernel, subroutine
from fastclust.runtime.memory import aligned_empty
from fastclust.runtime.threads import map_ranges
from fastclust.simd.access import load, load_octet, scratch, store
from fastclust.simd.target import LANES, OCTET
from fastclust.simd.vector import (
    bits,
    count_bits,
    least,
    lowest_bit,
    minimum,
    multiply_add,
    product_error,
    splat,
    to_float64,
    total,
    zero_octet,
)

_SPARE_TERMS = 12  # widen the upper bound, which is rounded to float32 after it is computed


class SparseCenters(NamedTuple):
    """Centres as sparse rows need them."""

    exact: Array  # float64, (n_centers, n_features)
    norms: Array  # their squared lengths
    features: Array  # each centre's non-zero features, listed only if they are fewer than the columns here
    counts: Array  # how many non-zero features each centre has
    table: Array  # float32, (n_features, n_centers rounded up to LANES), times the scale
    half_norms: Array  # times the scale squared
    scale: float


def sparse_centers(exact: Array, screened: bool = True) -> SparseCenters:
    """Prepare float64 centres for measuring and, if `screened`, for searching."""
    n_centers, n_features = exact.shape
    width = n_centers + (-n_centers % LANES) if screened else 0
    largest = float(np.abs(exact[0]).max()) if screened else 1.0
    centers = SparseCenters(
        exact,
        norms=np.empty(n_centers),
        features=np.empty((n_centers, n_features // 8 + 2), np.int32),
        counts=np.empty(n_centers, np.intp),
        table=aligned_empty((n_features, width), np.float32),
        half_norms=np.full(width, NEVER, np.float32),
        scale=2.0 ** -math.frexp(largest)[1] if can_scale(largest * largest) else 1.0,
    )
    centers.table[:, n_centers:] = 0
    refresh_centers(centers)
    return centers


def refresh_centers(centers: SparseCenters) -> None:
    """Recompute every other field after ``centers.exact`` has changed."""
    n_centers, n_features = centers.exact.shape
    map_ranges(lambda first, last: _index_centers(centers, first, last), n_centers, n_features / 5)
    if centers.table.size:
        map_ranges(lambda start, stop: _fill_table(centers, start, stop), n_features, n_centers / 5)


@kernel
def _index_centers(centers: SparseCenters, first: int, last: int) -> None:
    exact = centers.exact
    n_features = centers.exact.shape[1]
    room = centers.features.shape[1]
    for center in range(first, last):
        count = 0
        squares = zero_octet()
        for feature in range(0, n_features, OCTET):
            values = load_octet(exact, (center, feature), n_features - feature)
            squares += values * values
            count += count_bits(bits(values != 0))
        centers.norms[center], centers.counts[center] = total(squares), count
        if centers.table.shape[1]:
            centers.half_norms[center] = min(total(squares) * centers.scale * centers.scale / 2, NEVER)
        position = 0
        for feature in range(n_features if count < room else 0):
            centers.features[center, position] = feature
            position += exact[center, feature] != 0


@kernel
def _fill_table(centers: SparseCenters, start: int, stop: int) -> None:
    for feature in range(start, stop):
        for center in range(centers.exact.shape[0]):
            centers.table[feature, center] = centers.exact[center, feature] * centers.scale


@subroutine
def deciding_distance(X: Csr, i: int, centers: SparseCenters, center: int) -> float:
    """The squared differences, added in feature order by merging the two lists of non-zero features."""
    is_listed = centers.counts[center] < centers.features.shape[1]
    n_features = centers.exact.shape[1]
    n_center_features = centers.counts[center] if is_listed else centers.exact.shape[1]
    entry = X.indptr[i]
    position = 0
    squared = 0.0
    while entry < X.indptr[i + 1] or position < n_center_features:
        row_feature = X.indices[entry] if entry < X.indptr[i + 1] else n_features
        center_feature = (
            centers.features[center, position] if is_listed and position < n_center_features else position
        )
        center_feature = n_features if position == n_center_features else center_feature
        feature = min(row_feature, center_feature)
        difference = (X.data[entry] if row_feature == feature else 0.0) - centers.exact[center, feature]
        squared += difference * difference
        entry += row_feature == feature
        position += center_feature == feature
    return squared


@helper
def _estimate(X: Csr, i: int, centers: SparseCenters, center: int) -> tuple[float, float]:
    """The squared distance from the row's own features alone, and how far it can be from the deciding one."""
    differences = covered = 0.0
    for entry in range(X.indptr[i], X.indptr[i + 1]):
        value = centers.exact[center, X.indices[entry]]
        differences += (X.data[entry] - value) ** 2
        covered += value * value
    n_terms = centers.counts[center] + X.indptr[i + 1] - X.indptr[i] + 4
    error = 2 * n_terms * EPSILON * (differences + centers.norms[center])
    return differences + (centers.norms[center] - covered), error


@subroutine
def squared_distance(X: Csr, i: int, centers: SparseCenters, center: int) -> float:
    """The estimate, unless the centre's length has cancelled too much of it."""
    squared, _ = _estimate(X, i, centers, center)
    return squared if squared > centers.norms[center] / 64 else deciding_distance(X, i, centers, center)


@kernel
def label_rows(X: Csr, centers: SparseCenters, start: int, stop: int, labels: Array) -> None:
    """Label rows `start` to `stop` with their nearest centres."""
    n_centers = centers.exact.shape[0]
    width = centers.table.shape[1]
    longest = 0
    for i in range(start, stop):
        longest = max(longest, X.indptr[i + 1] - X.indptr[i])
    bounds = scratch(np.float32, width)
    weights = scratch(np.float32, longest + OCTET)
    largest = 0.0
    for center in range(n_centers):
        largest = max(largest, centers.half_norms[center])
    for i in range(start, stop):
        first = X.indptr[i]
        last = X.indptr[i + 1]
        squares = zero_octet()
        for entry in range(first, last, OCTET):
            values = to_float64(load_octet(X.data, entry, last - entry)) * centers.scale
            squares += values * values
            store(weights, entry - first, values * -1)
        norm = total(squares) / 2
        n_terms = last - first
        lowest = splat(np.float32(math.inf))
        for lane in range(0, width, LANES):
            # Two sums take the terms in turn, so that an addition need not wait for the one before it.
            even = splat(np.float32(0))
            odd = lower_center_term(load(centers.half_norms, lane) + norm, n_terms)
            for entry in range(first, last):
                weight = weights[entry - first]
                even, odd = odd, multiply_add(load(centers.table, (X.indices[entry], lane)), weight, even)
            store(bounds, lane, even + odd)
            lowest = minimum(lowest, even + odd)

        # These are half squared lengths, but the limit is far more than a factor of 2 from overflow.
        label = 0
        is_screened = can_screen(norm) and can_screen(largest)
        for lane in range(0, width if is_screened else 0, LANES):
            found = bits(load(bounds, lane) == least(lowest))
            label = lane + lowest_bit(found) if found else label
        nearest_upper_bound = math.inf
        if is_screened:
            nearest_upper_bound = upper_bound(abs(bounds[label]), 2 * norm, n_terms + _SPARE_TERMS)
        nearest = label
        for lane in range(0, width, LANES):
            rivals = bits(~(load(bounds, lane) > nearest_upper_bound))
            while rivals:
                center = lane + lowest_bit(rivals)
                rivals &= rivals - 1
                if center != label and center < n_centers and _is_nearer(X, i, centers, center, nearest):
                    nearest = center
        labels[i - start] = nearest


@subroutine
def _is_nearer(X: Csr, i: int, centers: SparseCenters, center: int, rival: int) -> bool:
    squared, error = _estimate(X, i, centers, center)
    other, other_error = _estimate(X, i, centers, rival)
    if not abs(squared - other) > error + other_error:
        squared = deciding_distance(X, i, centers, center)
        other = deciding_distance(X, i, centers, rival)
    return squared < other or (squared == other and center < rival)


@kernel
def measure_rows(
    X: Csr, centers: SparseCenters, deciding: bool, start: int, labels: Array, out: Array
) -> None:
    """Write the squared distances of the rows from `start` on, to the centres that `labels` gives them."""
    for row in range(labels.shape[0]):
        if deciding:
            out[row] = deciding_distance(X, start + row, centers, labels[row])
        else:
            out[row] = squared_distance(X, start + row, centers, labels[row])


@kernel
def survey_rows(X: Csr, sums: Array) -> tuple[float, float]:
    """Fill each feature's count of stored values, their mean, and their sum of squares about it.

    Returns the largest magnitude, and the smallest that is not 0.
    """
    largest = 0.0
    smallest = math.inf
    for entry in range(X.data.shape[0]):
        feature = X.indices[entry]
        value = np.float64(X.data[entry])
        largest = max(largest, abs(value))
        smallest = min(smallest, abs(value) if value else math.inf)
        sums[feature, 0] += 1
        step = value - sums[feature, 1]
        sums[feature, 1] += step / sums[feature, 0]
        sums[feature, 2] += step * (value - sums[feature, 1])
    return largest, smallest


@kernel
def move_rows(
    X: Csr, weights: Array, moves: Array, n_moves: int, rounders: Array, limbs: Array, changed: Array
) -> None:
    """Move rows between the clusters' exact sums. Each of `moves` is a row, its old label and its new one."""
    for move in range(n_moves):
        i, old, new = moves[move, 0], moves[move, 1], moves[move, 2]
        changed[new] = changed[max(old, 0)] = True
        weight = weights[i] if weights.shape[0] else 1.0
        _transfer(weight, old, new, X.shape[1], rounders, limbs)
        for entry in range(X.indptr[i], X.indptr[i + 1]):
            value = X.data[entry]
            feature = X.indices[entry]
            _transfer(value * weight, old, new, feature, rounders, limbs)
            if weights.shape[0]:
                rounding_error = least(product_error(zero_octet() + value, weight))
                _transfer(rounding_error, old, new, feature, rounders, limbs)


@helper
def _transfer(value: float, old: int, new: int, feature: int, rounders: Array, limbs: Array) -> None:
    """Cut a value into limbs. Add them to cluster `new`, and subtract them from `old` unless that is -1."""
    limb = 0
    while value != 0 and limb < rounders.shape[0]:
        part = (value + rounders[limb]) - rounders[limb]
        limbs[new, limb, feature] += part
        if old >= 0:
            limbs[old, limb, feature] -= part
        value -= part
        limb += 1


@kernel
def unit_rows(X: Csr, out: Array, is_zero: Array) -> None:
    """Divide the stored values of each row by the row's length."""
    for i in range(is_zero.shape[0]):
        first, last = X.indptr[i], X.indptr[i + 1]
        is_zero[i] = normalize(X.data[first:last], out[first:last])
