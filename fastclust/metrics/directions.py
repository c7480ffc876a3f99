"""Rows scaled to length 1, and the rule for zero rows, which have no direction.

The cosine distance is half the squared Euclidean distance between directions.
A zero row is at 0 from another zero row, and at 1 from all else, as if it were on an axis of its own.
It does not contribute to a mean.
"""

from typing import Any, NamedTuple

import numpy as np

from fastclust.backends import Backend, load_backend
from fastclust.runtime.checks import FLOAT64, Array, Csr, read_only
from fastclust.runtime.threads import map_ranges

ZERO_ROW_SQUARE = 2.0  # the squared Euclidean distance that stands for a cosine distance of 1


class Directions(NamedTuple):
    """Dense or sparse rows of length 1, and which rows are zero instead."""

    rows: Any
    is_zero: Array


def directions(X: Array | Csr, backend: Backend | None = None, dtype: np.dtype = FLOAT64) -> Directions:
    """Normalise rows in float64, and store them as `dtype`. Sparse rows, and the default, use numba."""
    is_zero = np.empty(X.shape[0], bool)
    if isinstance(X, Csr):
        from fastclust.kernels.sparse_screen import unit_rows  # imports numba

        values = np.empty(len(X.data), dtype)
        unit_rows(X, values, is_zero)
        return Directions(X._replace(data=read_only(values)), is_zero)
    rows = np.empty(X.shape, dtype)
    kernels = backend or load_backend("numba")

    def normalize(start: int, stop: int) -> None:
        kernels.unit_rows(X[start:stop], rows[start:stop], is_zero[start:stop])

    map_ranges(normalize, len(X), 10 + 2 * X.shape[1])
    return Directions(read_only(rows), is_zero)


def separate_zero_rows(zero_rows: Array, zero_columns: Array, out: Array, apart: float) -> None:
    """Write the zero rows' distances into a matrix or condensed vector.

    `apart` is the value that stands for a cosine distance of 1.
    """
    if out.ndim == 2:
        out[zero_rows] = np.where(zero_columns, 0, apart)
        out[:, zero_columns] = np.where(zero_rows, 0, apart)[:, None]
    elif zero_rows.any():
        start = 0
        for i, is_zero in enumerate(zero_rows):
            later = zero_rows[i + 1 :]
            out[start : start + len(later)][later != is_zero] = apart
            start += len(later)


def with_zero_rows_set_apart(units: Directions) -> Directions:
    """Dense directions, with any zero rows moved to one point that is far from every direction.

    Euclidean geometry then gives the true value for every pair below `ZERO_ROW_SQUARE`.
    """
    if not units.is_zero.any():
        return units
    rows = units.rows.copy()
    rows[units.is_zero, 0] = 3
    return Directions(read_only(rows), units.is_zero)


def with_zero_axis(units: Directions) -> Array:
    """Dense directions, with one more feature for any zero rows. Euclidean geometry then obeys the rule."""
    return np.column_stack(units) if units.is_zero.any() else units.rows


def weigh_zero_rows(is_zero: Array, weights: Array | None) -> float:
    """What the zero rows add to the inertia: each is at 1 from every centre."""
    return float(is_zero.sum() if weights is None else weights[np.flatnonzero(is_zero)].sum())


class CenterDirections:
    """The centres that have a direction, for searching, and the correction for zero centres and rows."""

    def __init__(self, centers: Array, limit: float, backend: Backend) -> None:
        units, is_zero = directions(centers, backend)
        self.nonzero = np.flatnonzero(~is_zero)
        self.first_zero = int(is_zero.argmax())  # 0 if there is none
        self.any_zero = is_zero.any()
        self.searched = units[self.nonzero if len(self.nonzero) else [0]]  # a search needs a centre
        self.limit_allows_zeros = limit >= ZERO_ROW_SQUARE

    def correct_for_zeros(self, zero_rows: Array, labels: Array, distances: Array) -> None:
        """Correct in place the `labels` and cosine `distances` that a search of `searched` gave."""
        if self.any_zero:
            if len(self.nonzero):
                labels[:] = np.where(labels < 0, -1, self.nonzero[labels])
                zero_wins = (distances > 1) | ((distances == 1) & (self.first_zero < labels))
            else:
                zero_wins = np.ones(len(labels), bool)
            labels[zero_wins] = self.first_zero if self.limit_allows_zeros else -1
            distances[zero_wins] = 1
        labels[zero_rows] = self.first_zero if self.any_zero or self.limit_allows_zeros else -1
        distances[zero_rows] = 0 if self.any_zero else 1
