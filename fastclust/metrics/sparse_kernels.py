"""Distances between sparse rows, from the features that they share, found through an inverted index.

A row's size is its distance from the zero row. Two rows that share no feature are as far apart as the sum
of their sizes, and each shared feature takes something off that sum.
"""

import numpy as np

from fastclust.runtime.checks import Array, Csr
from fastclust.runtime.compiler import helper, kernel, subroutine
from fastclust.simd.access import scratch

SQUARED, MANHATTAN, HAMMING, JACCARD, CHEBYSHEV = range(5)
CANCELLATION = 1e-3  # a distance below this share of the two rows' sizes is summed again directly


@helper
def _term(kind: int, first: float, second: float) -> float:
    """What one feature adds to a distance."""
    if kind == SQUARED:
        return (first - second) * (first - second)
    if kind in (MANHATTAN, CHEBYSHEV):
        return abs(first - second)
    differ = first != second if kind == HAMMING else (first != 0) != (second != 0)
    return 1.0 if differ else 0.0


@kernel
def row_sizes(kind: int, X: Csr, out: Array) -> None:
    """Each row's distance from zero."""
    for i in range(X.shape[0]):
        out[i] = 0
        for entry in range(X.indptr[i], X.indptr[i + 1]):
            out[i] += _term(kind, X.data[entry], 0.0)


@subroutine
def merged_sum(kind: int, X: Csr, i: int, Y: Csr, j: int) -> float:
    """The terms of two float64 rows, added in feature order; under chebyshev, the largest of them."""
    ours, theirs = X.indptr[i], Y.indptr[j]
    total = 0.0
    while ours < X.indptr[i + 1] or theirs < Y.indptr[j + 1]:
        our_feature = X.indices[ours] if ours < X.indptr[i + 1] else X.shape[1]
        their_feature = Y.indices[theirs] if theirs < Y.indptr[j + 1] else X.shape[1]
        has_ours, has_theirs = our_feature <= their_feature, their_feature <= our_feature
        term = _term(kind, X.data[ours] if has_ours else 0.0, Y.data[theirs] if has_theirs else 0.0)
        total = max(total, term) if kind == CHEBYSHEV else total + term
        ours, theirs = ours + has_ours, theirs + has_theirs
    return total


@kernel
def merged_sums(kind: int, X: Csr, rows: Array, Y: Csr, columns: Array, out: Array) -> None:
    """`merged_sum` for each pair."""
    for pair in range(out.shape[0]):
        out[pair] = merged_sum(kind, X, rows[pair], Y, columns[pair])


@kernel
def fill_from_overlaps(
    kind: int,
    X: Csr,
    sizes: Array,
    Y: Csr,
    index: Csr,
    column_sizes: Array,
    divisor: int,
    top: int,
    left: int,
    out: Array,
) -> None:
    """Fill `out` with the distances of rows from `top` on, to columns from `left` on.

    `index` is `Y` transposed. `divisor` is the number of features under hamming, and otherwise 1.
    """
    width = out.shape[1]
    savings = scratch(np.float64, width)  # how far each distance falls short of the two sizes
    for row in range(out.shape[0]):
        i = top + row
        for column in range(width):
            savings[column] = 0
        for entry in range(X.indptr[i], X.indptr[i + 1]):
            value, feature = X.data[entry], X.indices[entry]
            start = _first_posting(index, feature, left)
            stop = _first_posting(index, feature, left + width)
            for posting in range(start, stop):
                other, column = index.data[posting], index.indices[posting] - left
                if kind == SQUARED:
                    savings[column] += 2 * value * other
                else:
                    savings[column] += (
                        _term(kind, value, 0.0) + _term(kind, other, 0.0) - _term(kind, value, other)
                    )
        n_cancelled = 0
        for column in range(width):
            size_sum = sizes[i] + column_sizes[left + column]
            distance = size_sum - savings[column]
            n_cancelled += distance < CANCELLATION * size_sum
            if kind == JACCARD:
                out[row, column] = distance / max(size_sum - savings[column] / 2, 1)
            else:
                out[row, column] = distance / divisor
        if n_cancelled == 0 or kind > MANHATTAN:  # hamming and jaccard subtract counts, which is exact
            continue
        for column in range(width):
            size_sum = sizes[i] + column_sizes[left + column]
            if size_sum - savings[column] < CANCELLATION * size_sum:
                out[row, column] = merged_sum(kind, X, i, Y, left + column)


@helper
def _first_posting(index: Csr, feature: int, column: int) -> int:
    """Where the feature's list in the inverted index reaches `column`, by binary search."""
    low, high = index.indptr[feature], index.indptr[feature + 1]
    if column == 0 or column >= index.shape[1]:
        return low if column == 0 else high
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if index.indices[middle] < column else (low, middle)
    return low
