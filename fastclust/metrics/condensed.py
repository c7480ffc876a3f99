"""Distances that the user supplies, as a condensed vector or a square matrix."""

from typing import Any

import numpy as np

from fastclust.metrics.blocks import DistanceBlocks
from fastclust.metrics.precomputed import as_condensed_or_symmetric, count_condensed, warn_of_similarities
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import kernel
from fastclust.simd.access import prefetch

_PREFETCH_COLUMNS = 8  # how far ahead the scattered reads below the diagonal are prefetched


class Triangle(DistanceBlocks):
    """The distances from some items to all.

    For ``i < j``, the distance is ``values[starts[i] + j]``.
    """

    least_height = 48
    pair_cost = 1.0

    def __init__(self, values: Array, starts: Array, rows: Array) -> None:
        self.values, self.starts, self.rows = values, starts, rows
        self.n_rows, self.n_columns = len(rows), len(starts)

    def starting_from(self, rows: Array) -> "Triangle":
        """The distances from these items, whose numbers must ascend, to all."""
        return Triangle(self.values, self.starts, rows)

    def fill(self, top: int, left: int, out: Array) -> None:
        _copy_block(self.values, self.starts, self.rows[top : top + len(out)], left, out)


@kernel
def _copy_block(values: Array, starts: Array, rows: Array, left: int, out: Array) -> None:
    n_rows = rows.shape[0]
    right = left + out.shape[1]
    # Below the diagonal, a column's distances are stored together, so copy them a column at a time.
    first = 0  # the first of `rows` that is below the diagonal in column j
    for j in range(left, min(right, rows[n_rows - 1])):
        first += rows[first] <= j
        start_ahead = starts[min(j + _PREFETCH_COLUMNS, starts.shape[0] - 1)]
        for row in range(first, n_rows, 4):
            prefetch(values, start_ahead + rows[row])
        for row in range(first, n_rows):
            out[row, j - left] = values[starts[j] + rows[row]] if rows[row] > j else 0
    # From the diagonal on, copy a row at a time.
    for row in range(n_rows):
        i = rows[row]
        start = starts[i]
        if left <= i < right:
            out[row, i - left] = 0
        for j in range(max(left, i + 1), right):
            out[row, j - left] = values[start + j]


def condensed_starts(n_items: int) -> Array:
    """Where each row's column 0 would be, in a condensed vector."""
    rows = np.arange(n_items, dtype=np.int64)
    return rows * n_items - (rows + 1) * (rows + 2) // 2


def as_triangle(X: Any) -> Triangle:
    """Check a condensed vector, or a symmetric matrix."""
    distances = as_condensed_or_symmetric(X)
    if distances.ndim == 1:
        starts = condensed_starts(count_condensed(len(distances)))
    else:
        warn_of_similarities(distances)
        starts = np.arange(len(distances)) * len(distances)
    return Triangle(distances.reshape(-1), starts, np.arange(len(starts)))
