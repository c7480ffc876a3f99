"""Distances that the user supplies, as a condensed vector or a square matrix."""

import math
import warnings
from typing import Any

import numpy as np

from fastclust.kernels.access import prefetch
from fastclust.runtime import checks
from fastclust.runtime.checks import Array, read_only
from fastclust.runtime.compiler import kernel
from fastclust.runtime.threads import map_ranges
from fastclust.spaces.base import Space

_BAND = 128


class Triangle(Space):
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
    given = checks.as_numbers(X, "X")
    if given.ndim == 1:
        n_items = (1 + math.isqrt(1 + 8 * len(given))) // 2
        if not len(given) or n_items * (n_items - 1) != 2 * len(given):
            raise ValueError(
                f"a 1-dimensional X must be condensed distances, but {len(given)} is no number of pairs; "
                "use reshape(-1, 1) for one feature"
            )
        starts = condensed_starts(n_items)
    elif given.ndim == 2 and len(given) == given.shape[1]:
        starts = np.arange(len(given)) * len(given)
    else:
        raise ValueError(f"with metric='precomputed', X must be square or condensed, got shape {given.shape}")
    values = checks.as_rows(given.reshape(1, -1), "X")[0]
    parts = map_ranges(lambda a, b: values[a:b].min() >= 0 and values[a:b].max() < np.inf, len(values), 5)
    if not all(parts):
        row = np.unravel_index(((values >= 0) & (values < np.inf)).argmin(), given.shape)[0]
        raise ValueError(f"X has a distance that is negative, infinite or NaN, in row {row}")
    if given.ndim == 2 and not is_symmetric(values.reshape(given.shape)):
        raise ValueError("with metric='precomputed', X must be symmetric")
    if given.ndim == 2:
        warn_of_similarities(given)
    return Triangle(read_only(values), starts, np.arange(len(starts)))


def warn_of_similarities(matrix: Array) -> None:
    """In a square matrix of similarities, each item scores highest with itself."""
    own = matrix.diagonal()
    if own.min() > 0 and (own >= matrix.mean(axis=1)).all() and own.max() > matrix.min():
        message = "X looks like a matrix of similarities, but metric='precomputed' takes distances"
        warnings.warn(message, stacklevel=4)


def is_symmetric(matrix: Array) -> bool:
    """To within the rounding that other libraries' distances have."""

    def check(start: int, stop: int) -> bool:
        for top in range(start, stop, _BAND):
            upper, lower = matrix[top : top + _BAND, top:], matrix[top:, top : top + _BAND].T
            if (upper != lower).any() and not np.abs(upper - lower).max() <= 1e-3 * upper.max():
                return False
        return True

    return all(map_ranges(check, len(matrix), len(matrix), multiple=_BAND))
