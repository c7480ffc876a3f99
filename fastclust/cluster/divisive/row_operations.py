"""What a bisection does with rows, for dense rows and for a `Csr`.

A *plane* has two rows: a pivot near the cluster, then a unit normal. Rows are measured from the pivot, so
that an offset in the data costs no digits; sparse rows have the origin for a pivot. Planes and sums are
padded to whole octets, and one more octet holds the plane's offset or the sum's weight and squares.
"""

import numpy as np

from fastclust.kernels.deciding_distance import squared_distance
from fastclust.runtime.checks import Array, Csr
from fastclust.runtime.compiler import by_class, helper
from fastclust.simd.access import load_octet, prefetch, prefetch_row, store
from fastclust.simd.target import OCTET
from fastclust.simd.vector import Vector, to_float64, total

AHEAD = 6  # rows between a prefetch and its use


@helper
def _last_octet(X: Array, i: int) -> tuple[int, Vector]:
    tail = (X.shape[1] - 1) & -OCTET
    return tail, load_octet(X, (i, tail), X.shape[1] - tail)


@helper
def _terms(X: Array, i: int, plane: Array, at: int) -> Vector:
    return (load_octet(X, (i, at)) - load_octet(plane, (0, at))) * load_octet(plane, (1, at))


@helper
def _project_dense(X: Array, i: int, plane: Array) -> float:
    tail, last = _last_octet(X, i)
    sums = (last - load_octet(plane, (0, tail))) * load_octet(plane, (1, tail))
    at = tail & OCTET
    if at:
        sums += _terms(X, i, plane, 0)
    while at < tail:  # two octets for each addition that must wait for the last
        sums += _terms(X, i, plane, at) + _terms(X, i, plane, at + OCTET)
        at += 2 * OCTET
    return np.float64(total(sums)) - plane[1, tail + OCTET]


@helper
def _project_sparse(X: Csr, i: int, plane: Array) -> float:
    entry, stop, even, odd = X.indptr[i], X.indptr[i + 1], 0.0, 0.0
    while entry + 1 < stop:
        even += X.data[entry] * plane[1, X.indices[entry]]
        odd += X.data[entry + 1] * plane[1, X.indices[entry + 1]]
        entry += 2
    if entry < stop:
        even += X.data[entry] * plane[1, X.indices[entry]]
    return even + odd - plane[1, plane.shape[1] - OCTET]


@helper
def _offsets(octet: Vector, plane: Array, at: int) -> Vector:
    return to_float64(octet) - to_float64(load_octet(plane, (0, at)))


@helper
def _add_dense(X: Array, i: int, weight: float, plane: Array, sums: Array) -> None:
    tail, last = _last_octet(X, i)
    offsets = _offsets(last, plane, tail)
    store(sums, tail, load_octet(sums, tail) + offsets * weight)
    squares, at = offsets * offsets, 0
    while at < tail:
        offsets = _offsets(load_octet(X, (i, at)), plane, at)
        store(sums, at, load_octet(sums, at) + offsets * weight)
        squares, at = squares + offsets * offsets, at + OCTET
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
    offsets = _offsets(last, plane, tail)
    left, right = offsets * load_octet(sums, (0, tail)), offsets * load_octet(sums, (1, tail))
    squares, at = offsets * offsets, 0
    while at < tail:
        offsets = _offsets(load_octet(X, (i, at)), plane, at)
        left, right = left + offsets * load_octet(sums, (0, at)), right + offsets * load_octet(sums, (1, at))
        squares, at = squares + offsets * offsets, at + OCTET
    return total(left), total(right), total(squares)


@helper
def _products_sparse(X: Csr, i: int, plane: Array, sums: Array) -> tuple[float, float, float]:
    left = right = square = 0.0
    for entry in range(X.indptr[i], X.indptr[i + 1]):
        value, feature = X.data[entry], X.indices[entry]
        left, right = left + value * sums[0, feature], right + value * sums[1, feature]
        square += value * value
    return left, right, square


@helper
def _gap_dense(X: Array, i: int, j: int) -> float:
    return squared_distance(X, i, X, j)


@helper
def _gap_sparse(X: Csr, i: int, j: int) -> float:
    left, right, squared = X.indptr[i], X.indptr[j], 0.0
    while left < X.indptr[i + 1] or right < X.indptr[j + 1]:
        ours = X.indices[left] if left < X.indptr[i + 1] else X.shape[1]
        theirs = X.indices[right] if right < X.indptr[j + 1] else X.shape[1]
        difference = (X.data[left] if ours <= theirs else 0.0) - (X.data[right] if theirs <= ours else 0.0)
        squared += difference * difference
        left, right = left + (ours <= theirs), right + (theirs <= ours)
    return squared


@helper
def _spread_dense(X: Array, weights: Array, rows: Array, anchor: Array, sums: Array) -> float:
    squares = 0.0
    for position in range(len(rows)):
        prefetch_row(X, rows[min(position + AHEAD, len(rows) - 1)])
        weight = weight_of(weights, rows[position])
        tail, last = _last_octet(X, rows[position])
        offsets = to_float64(last) - load_octet(anchor, tail)
        store(sums, (0, tail), load_octet(sums, (0, tail)) + offsets * weight)
        squared, at = offsets * offsets, 0
        while at < tail:
            offsets = to_float64(load_octet(X, (rows[position], at))) - load_octet(anchor, at)
            store(sums, (0, at), load_octet(sums, (0, at)) + offsets * weight)
            squared += offsets * offsets
            at += OCTET
        squares += weight * total(squared)
        sums[0, tail + OCTET] += weight
    return squares


@helper
def _spread_sparse(X: Csr, weights: Array, rows: Array, anchor: Array, sums: Array) -> float:
    squares, mass = 0.0, 0.0
    for position in range(len(rows)):
        row, weight = rows[position], weight_of(weights, rows[position])
        for entry in range(X.indptr[row], X.indptr[row + 1]):
            offset = X.data[entry] - anchor[X.indices[entry]]
            sums[0, X.indices[entry]] += weight * offset
            sums[1, X.indices[entry]] += weight
            squares += weight * offset * offset
        mass += weight
    for feature in range(X.shape[1]):  # the zeros
        if anchor[feature] != 0:
            lacking = mass - sums[1, feature]
            if len(weights) and lacking < 1e-4 * mass:  # the difference has lost its digits
                lacking = _weight_lacking(X, weights, rows, feature)
            sums[0, feature] -= lacking * anchor[feature]
            squares += lacking * anchor[feature] * anchor[feature]
    sums[0, sums.shape[1] - OCTET] = mass
    return squares


@helper
def _weight_lacking(X: Csr, weights: Array, rows: Array, feature: int) -> float:
    lacking = 0.0
    for row in rows:
        low, high = X.indptr[row], X.indptr[row + 1]
        while low < high:
            middle = (low + high) >> 1
            low, high = (middle + 1, high) if X.indices[middle] < feature else (low, middle)
        if low == X.indptr[row + 1] or X.indices[low] != feature:
            lacking += weights[row]
    return lacking


@helper
def _prefetch_sparse(X: Csr, i: int) -> None:
    for entry in range(X.indptr[i], min(X.indptr[i + 1], X.indptr[i] + 64), OCTET):
        prefetch(X.data, entry)
        prefetch(X.indices, entry)


project = by_class({np.ndarray: _project_dense, Csr: _project_sparse})  # a row's signed distance from a plane
add_row = by_class({np.ndarray: _add_dense, Csr: _add_sparse})
products = by_class({np.ndarray: _products_dense, Csr: _products_sparse})  # with each sum, and itself
squared_gap = by_class({np.ndarray: _gap_dense, Csr: _gap_sparse})
spread = by_class({np.ndarray: _spread_dense, Csr: _spread_sparse})
fetch = by_class({np.ndarray: prefetch_row, Csr: _prefetch_sparse})


@helper
def weight_of(weights: Array, row: int) -> float:
    """No weights mean 1 each."""
    return weights[row] if len(weights) else 1.0
