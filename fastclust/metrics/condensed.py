"""Distances that the user supplies, as a condensed vector or a square matrix."""

from typing import Any

import numpy as np

from fastclust.metrics.blocks import DistanceBlocks
from fastclust.metrics.precomputed import as_condensed_or_symmetric, count_condensed, warn_of_similarities
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import kernel
from fastclust.simd.access import prefetch


class Triangle(DistanceBlocks):
    """From some items to all. For ``i < j``, the distance is ``values[starts[i] + j]``."""

    least_height, pair_cost = 48, 1.0

    def __init__(self, values: Array, starts: Array, rows: Array) -> None:
        self.values, self.starts, self.rows = values, starts, rows
        self.n_rows, self.n_columns = len(rows), len(starts)

    def starting_from(self, rows: Array) -> "Triangle":
        """From these items, which must ascend."""
        return Triangle(self.values, self.starts, rows)

    def fill(self, top: int, left: int, out: Array) -> None:
        _unfold(self.values, self.starts, self.rows[top : top + len(out)], left, out)


@kernel
def _unfold(values: Array, starts: Array, rows: Array, left: int, out: Array) -> None:
    n_rows, right, first = rows.shape[0], left + out.shape[1], 0
    for j in range(left, min(right, rows[n_rows - 1])):
        first += rows[first] <= j
        soon = starts[min(j + 8, starts.shape[0] - 1)]
        for row in range(first, n_rows, 4):
            prefetch(values, soon + rows[row])
        for row in range(first, n_rows):
            out[row, j - left] = values[starts[j] + rows[row]] if rows[row] > j else 0
    for row in range(n_rows):
        i, start = rows[row], starts[rows[row]]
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
