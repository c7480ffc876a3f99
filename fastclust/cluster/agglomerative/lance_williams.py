"""Clusters whose distances are held in a square matrix, and updated by Lance and Williams's formulas.

Writing a merged cluster's column would miss the cache in every row. So a merge writes one row, and any other
row catches up on the merges that it missed only when it is next read. Both ways do the same arithmetic in the
same order, so the matrix stays exactly symmetric.
"""

from typing import NamedTuple

import numpy as np

from fastclust.cluster.agglomerative.merges import CENTROID, COMPLETE, MEDIAN, SINGLE, WARD, WEIGHTED, Ledger
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, subroutine
from fastclust.simd.access import load_octet, prefetch
from fastclust.simd.target import OCTET
from fastclust.simd.vector import bits, least, minimum

_STRETCH = 4 * OCTET


class Matrix(NamedTuple):
    """A row belongs to a slot. Columns stay packed: the last takes the place of one that is gone."""

    values: Array  # squared, for Ward, centroid and median linkage; infinite from a cluster to itself
    n_seen: Array  # by row: how many merges it has caught up on
    slots: Array  # by column
    sizes: Array  # by column
    columns: Array  # by slot
    merged: Array  # int32, by merge: the columns kept and gone
    terms: Array  # by merge: the three numbers that `_combine` needs
    method: int


def new_matrix(values: Array, method: int) -> Matrix:
    """Take over a symmetric float64 matrix."""
    np.fill_diagonal(values, np.inf)
    n = len(values)
    columns, merges = (np.arange(n), np.ones(n), np.arange(n)), (np.empty((n, 2), np.int32), np.empty((n, 3)))
    return Matrix(values, np.zeros(n, np.intp), *columns, *merges, method)


@helper
def _combine(method: int, to_kept: float, to_gone: float, a: float, b: float, c: float, size: float) -> float:
    if method == SINGLE:
        return min(to_kept, to_gone)
    if method == COMPLETE:
        return max(to_kept, to_gone)
    if method == WARD:
        return ((a + size) * to_kept + (b + size) * to_gone - size * c) / (a + b + size)
    return to_kept + b * (to_gone - to_kept) - c  # in this form, ties stay ties


@subroutine
def _catch_up(matrix: Matrix, ledger: Ledger, row: int) -> None:
    values, terms, method, size = matrix.values, matrix.terms, matrix.method, ledger.sizes[row]
    if (ledger.n_made[0] - matrix.n_seen[row]) * 32 > values.shape[1]:
        for column in range(0, values.shape[1] - matrix.n_seen[row], OCTET):
            prefetch(values, (row, column))
    for step in range(matrix.n_seen[row], ledger.n_made[0]):
        kept, gone = matrix.merged[step, 0], matrix.merged[step, 1]
        a, b, c = terms[step, 0], terms[step, 1], terms[step, 2]
        values[row, kept] = _combine(method, values[row, kept], values[row, gone], a, b, c, size)
        values[row, gone] = values[row, values.shape[1] - 1 - step]
    matrix.n_seen[row] = ledger.n_made[0]


@subroutine
def nearest(matrix: Matrix, ledger: Ledger, row: int) -> tuple[int, float]:
    _catch_up(matrix, ledger, row)
    values, n_columns = matrix.values, matrix.values.shape[1] - ledger.n_made[0]
    best, lowest, column = 0, np.inf, 0
    while column + _STRETCH <= n_columns:
        lows = load_octet(values, (row, column))
        for offset in range(OCTET, _STRETCH, OCTET):
            lows = minimum(lows, load_octet(values, (row, column + offset)))
        if bits(lows < lowest):
            best, lowest = column, least(lows)
        column += _STRETCH
    for rest in range(column, n_columns):
        if values[row, rest] < lowest:
            best, lowest = rest, values[row, rest]
    while values[row, best] > lowest:
        best += 1
    return matrix.slots[best], lowest


@subroutine
def merge(matrix: Matrix, ledger: Ledger, kept: int, gone: int, value: float) -> None:
    _catch_up(matrix, ledger, kept)
    _catch_up(matrix, ledger, gone)
    method, step, a, b, c = matrix.method, ledger.n_made[0], ledger.sizes[kept], ledger.sizes[gone], value
    if method != WARD:
        a, b = (0.5, 0.5) if (method == WEIGHTED) | (method == MEDIAN) else (a / (a + b), b / (a + b))
        c = a * b * value if (method == CENTROID) | (method == MEDIAN) else 0.0
    matrix.terms[step, 0], matrix.terms[step, 1], matrix.terms[step, 2] = a, b, c
    ours, theirs = matrix.values[kept], matrix.values[gone]
    last, place, vacant = ours.shape[0] - 1 - step, matrix.columns[kept], matrix.columns[gone]
    for column in range(last + 1):
        ours[column] = _combine(method, ours[column], theirs[column], a, b, c, matrix.sizes[column])
    matrix.merged[step, 0], matrix.merged[step, 1], matrix.n_seen[kept] = place, vacant, step + 1
    ours[place], matrix.sizes[place] = np.inf, matrix.sizes[place] + matrix.sizes[vacant]
    ours[vacant], matrix.sizes[vacant] = ours[last], matrix.sizes[last]
    matrix.slots[vacant], matrix.columns[matrix.slots[last]] = matrix.slots[last], vacant
