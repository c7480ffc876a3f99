"""Sparse rows in memory, and their search."""

import functools
from typing import Any, Self

import numpy as np

from fastclust.cluster.kmeans.rows import Measure, Rows, list_moves, require_safe_magnitudes
from fastclust.kernels import sparse_screen as kernels
from fastclust.metrics.sparse_kernels import SQUARED, merged_sums
from fastclust.runtime.checks import FLOAT64, Array, Csr, read_only
from fastclust.runtime.magnitudes import LARGEST_VALUE

_CANCELLATION = 1e-6  # a squared distance below this share of the squared norms has lost too many digits


class SparseRows(Rows):
    """Rows of a `Csr`. Centres are dense."""

    def __init__(self, X: Csr, weights: Array | None, dtype: np.dtype, spherical: bool) -> None:
        super().__init__(X.shape, weights, dtype, spherical)
        self.X = X
        self.row_size = len(X.data) / self.n_rows
        self.measuring_cost = 10 + 3 * self.row_size
        sums = np.zeros((self.n_features, 3))
        largest, smallest = kernels.survey_rows(X, sums)
        counts, means, spreads = sums.T
        # Add the sum of squares among the stored values to that between them and the zeros.
        with np.errstate(all="ignore"):
            squares = float(np.sum(spreads + means**2 * counts * (1 - counts / self.n_rows)))
        # Sparse rows are not centred, so their squared lengths must be finite too.
        require_safe_magnitudes(X, largest if largest <= LARGEST_VALUE else np.inf, squares, self._varies)
        self.variance = squares / self.n_rows / self.n_features
        self._plan_sums(largest, smallest, X.dtype)

    def _varies(self) -> bool:
        matrix = self.X.to_scipy()
        return bool((matrix.max(axis=0) != matrix.min(axis=0)).nnz)

    def dense_rows(self, rows: Array) -> Array:
        return self.X.to_scipy()[rows].toarray()

    def measurer(self, exact_centers: Array, deciding: bool = False) -> Measure:
        centers = kernels.sparse_centers(exact_centers, screened=False)

        def measure(labels: Array, start: int, stop: int) -> Array:
            squared = np.empty(stop - start)
            kernels.measure_rows(self.X, centers, deciding, start, labels[start:stop], squared)
            return squared

        return measure

    def move_rows(self, moves: Array, n_moves: int, limbs: Array, changed: Array) -> None:
        kernels.move_rows(self.X, self.weights, moves, n_moves, self.rounders, limbs, changed)

    def squared_distances_from(self, rows: Array) -> Array:
        """The squared distances from a few rows to all, of shape (len(rows), n_rows).

        They come from norms and dot products. Pairs for which that cancels are measured directly.
        """
        by_row, by_feature, norms = self._index
        norm_sums = norms[rows, None] + norms
        squared = norm_sums - 2 * (by_row[rows] @ by_feature).toarray()
        close_rows, close_columns = map(np.ascontiguousarray, np.nonzero(squared < _CANCELLATION * norm_sums))
        X = self.X._replace(data=read_only(by_row.data))
        measured = np.empty(len(close_rows))
        merged_sums(SQUARED, X, rows[close_rows], X, close_columns, measured)
        squared[close_rows, close_columns] = measured
        return squared

    @functools.cached_property
    def _index(self) -> tuple[Any, Any, Array]:
        """The matrix in float64, its transpose, and its rows' squared norms."""
        matrix = self.X.to_scipy().astype(FLOAT64)
        return matrix, matrix.T.tocsr(), matrix.multiply(matrix).sum(axis=1)


class SparseSearch:
    """The `Labeller` for sparse rows. It keeps no bounds, and searches every row in each iteration."""

    def __init__(self, data: SparseRows, exact_centers: Array, labels: Array) -> None:
        self.X = data.X
        self.labels = labels
        self.centers = kernels.sparse_centers(exact_centers)
        self.n_items = data.n_rows
        self.item_cost = 30 + data.row_size * (3 + len(exact_centers) / 8)

    def follow(self, squared_shifts: Array) -> Self:
        kernels.refresh_centers(self.centers)
        return self

    def forget(self, rows: Array) -> None:
        """Do nothing, since there are no bounds."""

    def relabel(self, start: int, stop: int) -> tuple[Array, int]:
        labels = self.labels[start:stop]
        before = self.labels[start:stop].copy()
        kernels.label_rows(self.X, self.centers, start, stop, labels)
        return list_moves(before, labels, start)
