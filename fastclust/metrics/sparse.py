"""Blocks of distances between sparse rows, and between sets, which are stored as sparse rows."""

import numpy as np

from fastclust.metrics.blocks import DistanceBlocks
from fastclust.metrics.directions import ZERO_ROW_SQUARE, directions, separate_zero_rows
from fastclust.metrics.sparse_kernels import (
    CHEBYSHEV,
    HAMMING,
    MANHATTAN,
    SQUARED,
    fill_from_overlaps,
    merged_sums,
    row_sizes,
)
from fastclust.runtime import checks
from fastclust.runtime.checks import FLOAT64, Array, Csr, read_only
from fastclust.runtime.magnitudes import LARGEST_SQUARE, SMALLEST_SQUARE, has_tiny_values

_ERROR_PER_TERM = 2.0**-50  # relative; four times the epsilon of float64


class SparseBlocks(DistanceBlocks):
    """Distances from an inverted index of `Y`, so that work is spent only on the features that rows share."""

    least_height = 1

    def __init__(self, kind: int, X: Csr, Y: Csr, on_directions: bool, named: dict[str, Array | Csr]) -> None:
        self.named = named  # the arguments, for errors to name
        self.kind, self.on_directions = kind, on_directions
        self.divisor = X.shape[1] if kind == HAMMING else 1
        self.n_rows, self.n_columns = X.shape[0], Y.shape[0]
        if X.shape[1] > len(X.data) + len(Y.data) + 1:
            X, Y = _without_unused_features(X, Y)
        self.X, self.row_sizes = self._prepare(X)
        self.Y, self.column_sizes = self._prepare(Y)
        self.index = _inverted_index(self.Y)
        n_shared = np.diff(self.index.indptr)[X.indices].sum(dtype=FLOAT64)
        self.pair_cost = 2 + 1.5 * n_shared / max(self.n_rows * self.n_columns, 1)
        self.has_zero_directions = on_directions and not (self.row_sizes.all() and self.column_sizes.all())
        largest = max(self.row_sizes.max(initial=0), self.column_sizes.max(initial=0))
        self.refuses_underflow = (
            kind == SQUARED and not on_directions and any(map(has_tiny_values, (X.data, Y.data)))
        )
        # Sizes can overflow where distances do not, and a maximum cannot be found from sizes at all.
        self.merges_every_pair = largest >= LARGEST_SQUARE or kind == CHEBYSHEV
        if self.merges_every_pair:
            self.pair_cost = 20 + 5 * (
                len(X.data) / max(self.n_rows, 1) + len(Y.data) / max(self.n_columns, 1)
            )
        elif kind <= MANHATTAN:
            # The rounding error grows with the number of terms, and with the sizes that are subtracted from.
            n_terms = np.diff(X.indptr) + np.diff(Y.indptr).max(initial=0) + 4
            self.errors = n_terms * _ERROR_PER_TERM * (self.row_sizes + self.column_sizes.max(initial=0))

    def _prepare(self, X: Csr) -> tuple[Csr, Array]:
        X = directions(X).rows if self.on_directions else X._replace(data=read_only(X.data.astype(FLOAT64)))
        sizes = np.empty(X.shape[0])
        row_sizes(self.kind, X, sizes)
        return X, sizes

    def fill(self, top: int, left: int, out: Array) -> None:
        if self.merges_every_pair:
            rows, columns = np.indices(out.shape).reshape(2, -1)
            values = self.measure(top + rows, left + columns)
            if not values.max(initial=0) <= np.finfo(out.dtype).max:
                checks.explain_failure(**self.named)
            out[:] = values.reshape(out.shape)
        else:
            self._fill_from_overlaps(top, left, out)
        if self.refuses_underflow:
            rows, columns = np.nonzero(out < SMALLEST_SQUARE)
            n_unequal = np.empty(len(rows))
            merged_sums(HAMMING, self.X, top + rows, self.Y, left + columns, n_unequal)
            if n_unequal.any():
                checks.explain_failure(**self.named)

    def _fill_from_overlaps(self, top: int, left: int, out: Array) -> None:
        fill_from_overlaps(
            self.kind,
            self.X,
            self.row_sizes,
            self.Y,
            self.index,
            self.column_sizes,
            self.divisor,
            top,
            left,
            out,
        )
        if self.has_zero_directions:
            zero_rows = self.row_sizes[top : top + len(out)] == 0
            zero_columns = self.column_sizes[left : left + out.shape[1]] == 0
            separate_zero_rows(zero_rows, zero_columns, out, ZERO_ROW_SQUARE)

    def measure(self, rows: Array, columns: Array) -> Array:
        values = np.empty(len(rows))
        merged_sums(self.kind, self.X, rows, self.Y, columns, values)
        if self.has_zero_directions:
            values[(self.row_sizes[rows] == 0) != (self.column_sizes[columns] == 0)] = ZERO_ROW_SQUARE
        return values


def _without_unused_features(X: Csr, Y: Csr) -> tuple[Csr, Csr]:
    """Renumber the features, so that the inverted index has no list for those that no row has."""
    used = np.union1d(X.indices, Y.indices)

    def renumbered(rows: Csr) -> Csr:
        indices = read_only(used.searchsorted(rows.indices).astype(np.int32))
        return rows._replace(indices=indices, shape=(rows.shape[0], len(used) + 1))

    return renumbered(X), renumbered(Y)


def _inverted_index(Y: Csr) -> Csr:
    """For each feature, the rows that have it: the transpose of `Y`."""
    transposed = Y.to_scipy().T.tocsr()
    return Csr(transposed.data, transposed.indices, transposed.indptr.astype(np.int64), transposed.shape)
