"""Rows in compressed sparse form, against dense centres.

The screen is the dense one with the roles exchanged: centres fill the lanes, and each stored value is
broadcast. Features where a row and a centre are both zero add nothing to the deciding distance, so
skipping them leaves it the same to the bit.
"""

import math
from typing import NamedTuple

import numpy as np

from fastclust.kernels.access import load, prefetch, scratch, store
from fastclust.kernels.exact import EPSILON, normalize
from fastclust.kernels.nearest import NEVER
from fastclust.kernels.panels import OVERFLOW, UNDERFLOW, float32_error, padded
from fastclust.kernels.sums import take_mean
from fastclust.kernels.target import LANES
from fastclust.kernels.vector import (
    bits,
    least,
    lowest_bit,
    minimum,
    multiply_add,
    product_error,
    splat,
    zero_octet,
)
from fastclust.runtime.checks import Array, Csr
from fastclust.runtime.compiler import helper, kernel, subroutine
from fastclust.runtime.threads import map_ranges


class SparseCenters(NamedTuple):
    """Centres as sparse rows need them."""

    exact: Array  # float64, (n_centers, n_features)
    norms: Array  # their squared lengths
    features: Array  # each one's non-zero features, if it has few
    counts: Array  # how many it has
    table: Array  # float32, (n_features, n_centers rounded up to LANES), times the scale
    half_norms: Array  # times the scale squared
    scale: float


def sparse_centers(exact: Array, screened: bool = True) -> SparseCenters:
    """Prepare float64 centres for measuring and, if `screened`, for searching."""
    n_centers, n_features = exact.shape
    norms, counts = np.empty(n_centers), np.empty(n_centers, np.intp)
    features = np.empty((n_centers, n_features // 8 + 2), np.int32)
    map_ranges(lambda a, b: _index_centers(exact, a, b, norms, features, counts), n_centers, n_features)
    width, largest = (n_centers + -n_centers % LANES) * screened, norms.max()
    scale = 2.0 ** -(math.frexp(largest)[1] // 2) if 1e-250 < largest < 1e250 else 1.0
    half_norms = np.full(width, NEVER, np.float32)
    half_norms[:n_centers] = np.minimum(norms[:width] * scale * scale / 2, NEVER)
    centers = SparseCenters(
        exact, norms, features, counts, np.empty((n_features, width), np.float32), half_norms, scale
    )
    map_ranges(lambda start, stop: _fill_table(centers, start, stop), n_features, width)
    return centers


@kernel
def _index_centers(exact: Array, start: int, stop: int, norms: Array, features: Array, counts: Array) -> None:
    for center in range(start, stop):
        count, norm = 0, 0.0
        for feature in range(exact.shape[1]):
            features[center, min(count, features.shape[1] - 1)] = feature
            count += exact[center, feature] != 0
        for first in range(0, exact.shape[1], 256):
            part = 0.0
            for feature in range(first, min(first + 256, exact.shape[1])):
                part += exact[center, feature] * exact[center, feature]
            norm += part
        norms[center], counts[center] = norm, count


@kernel
def _fill_table(centers: SparseCenters, start: int, stop: int) -> None:
    for first in range(start, stop, 64):
        for center in range(centers.table.shape[1]):
            for feature in range(first, min(first + 64, stop)):
                is_real = center < centers.exact.shape[0]
                centers.table[feature, center] = (
                    centers.exact[center, feature] * centers.scale if is_real else 0.0
                )


@subroutine
def deciding_distance(X: Csr, i: int, centers: SparseCenters, center: int) -> float:
    """The squared differences, added in feature order."""
    is_listed = centers.counts[center] < centers.features.shape[1]
    n_features, n_theirs = (
        centers.exact.shape[1],
        centers.counts[center] if is_listed else centers.exact.shape[1],
    )
    entry, position, squared = X.indptr[i], 0, 0.0
    while entry < X.indptr[i + 1] or position < n_theirs:
        ours = X.indices[entry] if entry < X.indptr[i + 1] else n_features
        theirs = (
            n_features
            if position == n_theirs
            else centers.features[center, position]
            if is_listed
            else position
        )
        feature = min(ours, theirs)
        difference = (X.data[entry] if ours == feature else 0.0) - centers.exact[center, feature]
        squared += difference * difference
        entry, position = entry + (ours == feature), position + (theirs == feature)
    return squared


@helper
def _estimate(X: Csr, i: int, centers: SparseCenters, center: int) -> tuple[float, float]:
    """The squared distance from the row's own features alone, and how far it can be from the deciding one."""
    differences = covered = 0.0
    for entry in range(X.indptr[i], X.indptr[i + 1]):
        value = centers.exact[center, X.indices[entry]]
        differences, covered = differences + (X.data[entry] - value) ** 2, covered + value * value
    n_terms = centers.counts[center] + X.indptr[i + 1] - X.indptr[i] + 4
    return differences + (centers.norms[center] - covered), 2 * n_terms * EPSILON * (
        differences + centers.norms[center]
    )


@subroutine
def squared_distance(X: Csr, i: int, centers: SparseCenters, center: int) -> float:
    """The estimate, unless the centre's length has cancelled too much of it."""
    squared, _ = _estimate(X, i, centers, center)
    return squared if squared > centers.norms[center] / 64 else deciding_distance(X, i, centers, center)


@kernel
def label_rows(X: Csr, centers: SparseCenters, start: int, stop: int, labels: Array) -> None:
    """Label rows `start` to `stop` with their nearest centres."""
    n_centers, width = centers.exact.shape[0], centers.table.shape[1]
    bounds, units = scratch(np.float32, width), centers.scale * centers.scale / 2
    largest = 0.0
    for center in range(n_centers):
        largest = max(largest, centers.half_norms[center])
    for i in range(start, stop):
        first, last, norm = X.indptr[i], X.indptr[i + 1], 0.0
        for entry in range(first, last):
            norm += np.float64(X.data[entry]) ** 2 * units
        keep, lowest = np.float32(1 - float32_error(last - first)), splat(np.float32(math.inf))
        for lane in range(0, width, LANES):
            even, odd = splat(np.float32(0)), (load(centers.half_norms, lane) + norm) * keep - UNDERFLOW
            for entry in range(first, last):
                prefetch(centers.table, (X.indices[entry], lane + LANES))
                weight = -X.data[entry] * centers.scale
                even, odd = odd, multiply_add(load(centers.table, (X.indices[entry], lane)), weight, even)
            store(bounds, lane, even + odd)
            lowest = minimum(lowest, even + odd)

        label, is_screened = 0, norm < OVERFLOW and largest < OVERFLOW
        for lane in range(0, width if is_screened else 0, LANES):
            found = bits(load(bounds, lane) == least(lowest))
            label = lane + lowest_bit(found) if found else label
        ceiling = math.inf
        if is_screened:  # as in the dense search
            ceiling = (abs(bounds[label]) + 6 * (1 - keep) * norm + 4 * UNDERFLOW) / max(
                5 * keep - 4.00001, 1e-9
            )
        leader = label
        for lane in range(0, width, LANES):
            rivals = bits(~(load(bounds, lane) > ceiling))
            while rivals:
                center = lane + lowest_bit(rivals)
                rivals &= rivals - 1
                if center != label and center < n_centers and _is_nearer(X, i, centers, center, leader):
                    leader = center
        labels[i - start] = leader


@subroutine
def _is_nearer(X: Csr, i: int, centers: SparseCenters, center: int, rival: int) -> bool:
    (squared, error), (other, other_error) = _estimate(X, i, centers, center), _estimate(X, i, centers, rival)
    if not abs(squared - other) > error + other_error:
        squared, other = deciding_distance(X, i, centers, center), deciding_distance(X, i, centers, rival)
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
def take_means(
    X: Csr,
    weights: Array,
    order: Array,
    offsets: Array,
    rounders: Array,
    clusters: Array,
    means: Array,
    masses: Array,
) -> None:
    """Sum each of the `clusters` afresh, exactly. Cluster c has the rows ``order[offsets[c]:offsets[c + 1]]``."""
    n_features = means.shape[1]
    limbs = scratch(np.float64, 1, 1, rounders.shape[0], padded(n_features + 1))
    for cluster in clusters:
        for limb in range(limbs.shape[2]):
            for feature in range(limbs.shape[3]):
                limbs[0, 0, limb, feature] = 0
        for position in range(offsets[cluster], offsets[cluster + 1]):
            i = order[position]
            weight = weights[i] if weights.shape[0] else 1.0
            _deposit(weight, n_features, rounders, limbs)
            for entry in range(X.indptr[i], X.indptr[i + 1]):
                _deposit(X.data[entry] * weight, X.indices[entry], rounders, limbs)
                if weights.shape[0]:
                    _deposit(
                        least(product_error(zero_octet() + X.data[entry], weight)),
                        X.indices[entry],
                        rounders,
                        limbs,
                    )
        take_mean(limbs, 0, cluster, means, masses)


@helper
def _deposit(value: float, feature: int, rounders: Array, limbs: Array) -> None:
    for limb in range(rounders.shape[0]):
        part = (value + rounders[limb]) - rounders[limb]
        limbs[0, 0, limb, feature] += part
        value -= part


@kernel
def unit_rows(X: Csr, out: Array, is_zero: Array) -> None:
    """The stored values of each row, over its length."""
    for i in range(is_zero.shape[0]):
        first, last = X.indptr[i], X.indptr[i + 1]
        is_zero[i] = normalize(X.data[first:last], out[first:last])
