"""Clusters whose distances are held in a square matrix, and updated by Lance and Williams's formulas.

Writing a merged cluster's column would miss the cache in every row. So a merge writes one row, and any other
row catches up on the merges that it missed only when it is next read. Both ways do the same arithmetic in the
same order, so the matrix stays exactly symmetric.
"""

from typing import NamedTuple

import numpy as np

from fastclust.cluster.agglomerative.merges import CENTROID, COMPLETE, MEDIAN, SINGLE, WARD, WEIGHTED, Merges
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, subroutine
from fastclust.simd.access import load_octet, prefetch
from fastclust.simd.target import OCTET
from fastclust.simd.vector import bits, least, minimum

_COLUMNS_AT_ONCE = 4 * OCTET
# A row is prefetched whole if it has missed more than one merge for this many columns.
_COLUMNS_PER_MISSED_MERGE = 32


class DistanceMatrix(NamedTuple):
    """The values of all pairs of clusters.

    Row i belongs to slot i. The columns in use stay contiguous: when one is gone, the last takes its place.
    """

    values: Array  # squared, for Ward, centroid and median linkage; infinite from a cluster to itself
    n_applied: Array  # by row: how many of the merges have been applied to it
    slots: Array  # by column
    sizes: Array  # by column
    columns: Array  # by slot
    merged_columns: Array  # int32, by merge: the columns kept and gone
    coefficients: Array  # by merge: the two weights and the correction that `_value_to_union` needs
    method: int


def new_matrix(values: Array, method: int) -> DistanceMatrix:
    """Take over a symmetric float64 matrix."""
    np.fill_diagonal(values, np.inf)
    n_slots = len(values)
    return DistanceMatrix(
        values=values,
        n_applied=np.zeros(n_slots, np.intp),
        slots=np.arange(n_slots),
        sizes=np.ones(n_slots),
        columns=np.arange(n_slots),
        merged_columns=np.empty((n_slots, 2), np.int32),
        coefficients=np.empty((n_slots, 3)),
        method=method,
    )


@helper
def _value_to_union(
    method: int,
    to_kept: float,
    to_gone: float,
    kept_weight: float,
    gone_weight: float,
    correction: float,
    size: float,
) -> float:
    """The value from a cluster of `size` items to the union of two, given its value to each.

    For Ward linkage the weights are the sizes of the two, and `correction` is the value between them.
    """
    if method == SINGLE:
        return min(to_kept, to_gone)
    if method == COMPLETE:
        return max(to_kept, to_gone)
    if method == WARD:
        weighted = (kept_weight + size) * to_kept + (gone_weight + size) * to_gone
        return (weighted - size * correction) / (kept_weight + gone_weight + size)
    # In this form the weighted mean of two equal values is exact, so ties stay ties.
    return to_kept + gone_weight * (to_gone - to_kept) - correction


@subroutine
def _catch_up(matrix: DistanceMatrix, merges: Merges, row: int) -> None:
    """Apply to a row the merges that were made since it was last read."""
    values = matrix.values
    coefficients = matrix.coefficients
    method = matrix.method
    size = merges.sizes[row]
    if (merges.n_made[0] - matrix.n_applied[row]) * _COLUMNS_PER_MISSED_MERGE > values.shape[1]:
        for column in range(0, values.shape[1] - matrix.n_applied[row], OCTET):
            prefetch(values, (row, column))
    for step in range(matrix.n_applied[row], merges.n_made[0]):
        kept_column, gone_column = matrix.merged_columns[step, 0], matrix.merged_columns[step, 1]
        kept_weight = coefficients[step, 0]
        gone_weight = coefficients[step, 1]
        correction = coefficients[step, 2]
        values[row, kept_column] = _value_to_union(
            method,
            values[row, kept_column],
            values[row, gone_column],
            kept_weight,
            gone_weight,
            correction,
            size,
        )
        values[row, gone_column] = values[row, values.shape[1] - 1 - step]
    matrix.n_applied[row] = merges.n_made[0]


@subroutine
def nearest(matrix: DistanceMatrix, merges: Merges, row: int) -> tuple[int, float]:
    """The slot of the nearest other cluster, and its value. The first column wins a tie."""
    _catch_up(matrix, merges, row)
    values = matrix.values
    n_columns = matrix.values.shape[1] - merges.n_made[0]
    best = 0
    lowest = np.inf
    column = 0
    while column + _COLUMNS_AT_ONCE <= n_columns:
        minima = load_octet(values, (row, column))
        for offset in range(OCTET, _COLUMNS_AT_ONCE, OCTET):
            minima = minimum(minima, load_octet(values, (row, column + offset)))
        if bits(minima < lowest):
            best = column
            lowest = least(minima)
        column += _COLUMNS_AT_ONCE
    for rest in range(column, n_columns):
        if values[row, rest] < lowest:
            best = rest
            lowest = values[row, rest]
    while values[row, best] > lowest:  # `best` may be only the start of the right run of columns
        best += 1
    return matrix.slots[best], lowest


@subroutine
def merge(matrix: DistanceMatrix, merges: Merges, kept: int, gone: int, value: float) -> None:
    """Write the union's row, and note what the other rows need to catch up."""
    _catch_up(matrix, merges, kept)
    _catch_up(matrix, merges, gone)
    method = matrix.method
    step = merges.n_made[0]
    kept_weight = merges.sizes[kept]
    gone_weight = merges.sizes[gone]
    correction = value
    if method != WARD:
        if (method == WEIGHTED) | (method == MEDIAN):
            kept_weight = gone_weight = 0.5
        else:
            size = kept_weight + gone_weight
            kept_weight /= size
            gone_weight /= size
        correction = kept_weight * gone_weight * value if (method == CENTROID) | (method == MEDIAN) else 0.0
    matrix.coefficients[step, 0] = kept_weight
    matrix.coefficients[step, 1] = gone_weight
    matrix.coefficients[step, 2] = correction
    kept_row = matrix.values[kept]
    gone_row = matrix.values[gone]
    last = kept_row.shape[0] - 1 - step
    kept_column = matrix.columns[kept]
    gone_column = matrix.columns[gone]
    for column in range(last + 1):
        kept_row[column] = _value_to_union(
            method,
            kept_row[column],
            gone_row[column],
            kept_weight,
            gone_weight,
            correction,
            matrix.sizes[column],
        )
    matrix.merged_columns[step, 0] = kept_column
    matrix.merged_columns[step, 1] = gone_column
    matrix.n_applied[kept] = step + 1
    kept_row[kept_column] = np.inf
    matrix.sizes[kept_column] += matrix.sizes[gone_column]
    # Move the last column into the place of the one that is gone.
    kept_row[gone_column] = kept_row[last]
    matrix.sizes[gone_column] = matrix.sizes[last]
    matrix.slots[gone_column] = matrix.slots[last]
    matrix.columns[matrix.slots[last]] = gone_column
