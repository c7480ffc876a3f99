"""The operations of a bisection on rows, each for dense rows and for a `Csr`.

Planes, sums and centres all have one *width*: the features padded to whole octets, and one more octet.

- A *plane* has the shape (2, width). Row 0 is a *pivot* near the cluster, and row 1 is the unit normal. The
  normal's last octet starts with the plane's offset from the pivot.
- The *sums* of one side are the weighted sum of its rows less the pivot. Their last octet starts with the
  side's weight and its weighted sum of squares.
- A row's *margin* is its signed distance from a plane.

Rows are measured from the pivot so that data far from the origin loses no digits. Sparse rows have the origin
as their pivot.
"""

import numpy as np

from fastclust.kernels.deciding_distance import squared_distance
from fastclust.runtime.checks import Array, Csr
from fastclust.runtime.compiler import by_class, helper
from fastclust.simd.access import load_octet, prefetch, prefetch_row, store
from fastclust.simd.target import OCTET
from fastclust.simd.vector import Vector, to_float64, total

PREFETCH_DISTANCE = 6  # rows between a prefetch and its use
_MOST_PREFETCHED = 64  # entries of a sparse row
SMALLEST_RELIABLE_SHARE = 1e-4  # a difference below this share of its terms has lost too many digits


@helper
def _last_octet(X: Array, i: int) -> tuple[int, Vector]:
    """Where the last octet of row `i` starts, and its values padded with zeros."""
    tail = (X.shape[1] - 1) & -OCTET
    return tail, load_octet(X, (i, tail), X.shape[1] - tail)


@helper
def _projection_terms(X: Array, i: int, plane: Array, feature: int) -> Vector:
    return (load_octet(X, (i, feature)) - load_octet(plane, (0, feature))) * load_octet(plane, (1, feature))


@helper
def _margin_dense(X: Array, i: int, plane: Array) -> float:
    tail, last = _last_octet(X, i)
    sums = (last - load_octet(plane, (0, tail))) * load_octet(plane, (1, tail))
    feature = tail & OCTET
    if feature:  # an odd number of whole octets
        sums += _projection_terms(X, i, plane, 0)
    while feature < tail:  # two octets a step, which halves the chain of dependent additions
        sums += _projection_terms(X, i, plane, feature) + _projection_terms(X, i, plane, feature + OCTET)
        feature += 2 * OCTET
    return np.float64(total(sums)) - plane[1, tail + OCTET]


@helper
def _margin_sparse(X: Csr, i: int, plane: Array) -> float:
    entry = X.indptr[i]
    stop = X.indptr[i + 1]
    even = 0.0
    odd = 0.0
    while entry + 1 < stop:
        even += X.data[entry] * plane[1, X.indices[entry]]
        odd += X.data[entry + 1] * plane[1, X.indices[entry + 1]]
        entry += 2
    if entry < stop:
        even += X.data[entry] * plane[1, X.indices[entry]]
    return even + odd - plane[1, plane.shape[1] - OCTET]


@helper
def _from_pivot(octet: Vector, plane: Array, feature: int) -> Vector:
    return to_float64(octet) - to_float64(load_octet(plane, (0, feature)))


@helper
def _add_dense(X: Array, i: int, weight: float, plane: Array, sums: Array) -> None:
    tail, last = _last_octet(X, i)
    offsets = _from_pivot(last, plane, tail)
    store(sums, tail, load_octet(sums, tail) + offsets * weight)
    squares = offsets * offsets
    feature = 0
    while feature < tail:
        offsets = _from_pivot(load_octet(X, (i, feature)), plane, feature)
        store(sums, feature, load_octet(sums, feature) + offsets * weight)
        squares += offsets * offsets
        feature += OCTET
    sums[tail + OCTET] += weight
    sums[tail + OCTET + 1] += weight * total(squares)


@helper
def _add_sparse(X: Csr, i: int, weight: float, plane: Array, sums: Array) -> None:
    square = 0.0
    for entry in range(X.indptr[i], X.indptr[i + 1]):
        sums[X.indices[entry]] += weight * X.data[entry]
        square += X.data[entry] * X.data[entry]
    sums[len(sums) - OCTET] += weight
    sums[len(sums) - OCTET + 1] += weight * square


@helper
def _products_dense(X: Array, i: int, plane: Array, sums: Array) -> tuple[float, float, float]:
    tail, last = _last_octet(X, i)
    offsets = _from_pivot(last, plane, tail)
    left, right = offsets * load_octet(sums, (0, tail)), offsets * load_octet(sums, (1, tail))
    squares = offsets * offsets
    feature = 0
    while feature < tail:
        offsets = _from_pivot(load_octet(X, (i, feature)), plane, feature)
        left, right = (
            left + offsets * load_octet(sums, (0, feature)),
            right + offsets * load_octet(sums, (1, feature)),
        )
        squares += offsets * offsets
        feature += OCTET
    return total(left), total(right), total(squares)


@helper
def _products_sparse(X: Csr, i: int, plane: Array, sums: Array) -> tuple[float, float, float]:
    left = right = square = 0.0
    for entry in range(X.indptr[i], X.indptr[i + 1]):
        value = X.data[entry]
        feature = X.indices[entry]
        left, right = left + value * sums[0, feature], right + value * sums[1, feature]
        square += value * value
    return left, right, square


@helper
def _squared_distance_dense(X: Array, i: int, j: int) -> float:
    return squared_distance(X, i, X, j)


@helper
def _squared_distance_sparse(X: Csr, i: int, j: int) -> float:
    left = X.indptr[i]
    right = X.indptr[j]
    squared = 0.0
    while left < X.indptr[i + 1] or right < X.indptr[j + 1]:
        ours = X.indices[left] if left < X.indptr[i + 1] else X.shape[1]
        theirs = X.indices[right] if right < X.indptr[j + 1] else X.shape[1]
        difference = (X.data[left] if ours <= theirs else 0.0) - (X.data[right] if theirs <= ours else 0.0)
        squared += difference * difference
        left, right = left + (ours <= theirs), right + (theirs <= ours)
    return squared


@helper
def _sum_offsets_dense(X: Array, weights: Array, rows: Array, anchor: Array, sums: Array) -> float:
    squares = 0.0
    for position in range(len(rows)):
        prefetch_row(X, rows[min(position + PREFETCH_DISTANCE, len(rows) - 1)])
        weight = weight_of(weights, rows[position])
        tail, last = _last_octet(X, rows[position])
        offsets = to_float64(last) - load_octet(anchor, tail)
        store(sums, (0, tail), load_octet(sums, (0, tail)) + offsets * weight)
        squared = offsets * offsets
        feature = 0
        while feature < tail:
            offsets = to_float64(load_octet(X, (rows[position], feature))) - load_octet(anchor, feature)
            store(sums, (0, feature), load_octet(sums, (0, feature)) + offsets * weight)
            squared += offsets * offsets
            feature += OCTET
        squares += weight * total(squared)
        sums[0, tail + OCTET] += weight
    return squares


@helper
def _sum_offsets_sparse(X: Csr, weights: Array, rows: Array, anchor: Array, sums: Array) -> float:
    """``sums[1]`` is workspace: for each feature, the weight of the rows that store it."""
    squares = 0.0
    total_weight = 0.0
    for position in range(len(rows)):
        row = rows[position]
        weight = weight_of(weights, rows[position])
        for entry in range(X.indptr[row], X.indptr[row + 1]):
            offset = X.data[entry] - anchor[X.indices[entry]]
            sums[0, X.indices[entry]] += weight * offset
            sums[1, X.indices[entry]] += weight
            squares += weight * offset * offset
        total_weight += weight
    for feature in range(X.shape[1]):  # add the rows that store no entry for this feature
        if anchor[feature] != 0:
            zero_weight = total_weight - sums[1, feature]
            if len(weights) and zero_weight < SMALLEST_RELIABLE_SHARE * total_weight:
                zero_weight = _weight_of_zeros(X, weights, rows, feature)
            sums[0, feature] -= zero_weight * anchor[feature]
            squares += zero_weight * anchor[feature] * anchor[feature]
    sums[0, sums.shape[1] - OCTET] = total_weight
    return squares


@helper
def _weight_of_zeros(X: Csr, weights: Array, rows: Array, feature: int) -> float:
    """The weight of the rows that store no entry for `feature`, found by binary search."""
    zero_weight = 0.0
    for row in rows:
        low, high = X.indptr[row], X.indptr[row + 1]
        while low < high:
            middle = (low + high) >> 1
            is_before = X.indices[middle] < feature
            low = middle + 1 if is_before else low
            high = high if is_before else middle
        if low == X.indptr[row + 1] or X.indices[low] != feature:
            zero_weight += weights[row]
    return zero_weight


@helper
def _prefetch_sparse(X: Csr, i: int) -> None:
    for entry in range(X.indptr[i], min(X.indptr[i + 1], X.indptr[i] + _MOST_PREFETCHED), OCTET):
        prefetch(X.data, entry)
        prefetch(X.indices, entry)


#: ``margin_of(X, i, plane)`` gives the signed distance of row i from the plane.
margin_of = by_class({np.ndarray: _margin_dense, Csr: _margin_sparse})
#: ``add_row(X, i, weight, plane, sums)`` adds row i to one side's sums. A negative weight removes it.
add_row = by_class({np.ndarray: _add_dense, Csr: _add_sparse})
#: ``dot_products(X, i, plane, sums)`` multiplies row i, less the pivot, by each side's sum and by itself.
dot_products = by_class({np.ndarray: _products_dense, Csr: _products_sparse})
#: ``squared_row_distance(X, i, j)`` gives the squared distance between two rows.
squared_row_distance = by_class({np.ndarray: _squared_distance_dense, Csr: _squared_distance_sparse})
#: ``sum_offsets(X, weights, rows, anchor, sums)`` adds the rows, less the anchor, to ``sums[0]``.
#: It returns their weighted sum of squares.
sum_offsets = by_class({np.ndarray: _sum_offsets_dense, Csr: _sum_offsets_sparse})
#: ``fetch_row(X, i)`` starts to load row i into the cache.
fetch_row = by_class({np.ndarray: prefetch_row, Csr: _prefetch_sparse})


@helper
def weight_of(weights: Array, row: int) -> float:
    """A row's weight. If `weights` is empty, every row weighs 1."""
    return weights[row] if len(weights) else 1.0
