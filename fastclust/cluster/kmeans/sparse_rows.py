"""Sparse rows in memory, and their search."""

import functools
from typing import Any, Self

import numpy as np

from fastclust.cluster.kmeans.rows import Measure, Rows, list_moves, require_safe_magnitudes
from fastclust.kernels import sparse_screen as kernels
from fastclust.metrics.sparse_kernels import SQUARED, merged_sums
from fastclust.runtime.checks import FLOAT64, Array, Csr, read_only
from fastclust.runtime.magnitudes import LARGEST_VALUE


class SparseRows(Rows):
    """Rows of a `Csr`. Centres are dense."""

    def __init__(self, X: Csr, weights: Array | None, dtype: np.dtype, spherical: bool) -> None:
        super().__init__(X.shape, weights, dtype, spherical)
        self.X, self.row_size = X, len(X.data) / self.n_rows
        self.measuring_cost = 10 + 3 * self.row_size
        sums = np.zeros((self.n_features, 3))
        largest, smallest = kernels.survey_rows(X, sums)
        counts, means, spreads = sums.T
        with np.errstate(all="ignore"):  # the stored values' own spread, and that between them and the zeros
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

    def measurer(self, points: Array, deciding: bool = False) -> Measure:
        centers = kernels.sparse_centers(points, screened=False)

        def measure(labels: Array, start: int, stop: int) -> Array:
            squared = np.empty(stop - start)
            kernels.measure_rows(self.X, centers, deciding, start, labels[start:stop], squared)
            return squared

        return measure

    def move_rows(self, moves: Array, n_moves: int, limbs: Array, changed: Array) -> None:
        kernels.move_rows(self.X, self.weights, moves, n_moves, self.rounders, limbs, changed)

    def squared_distances_from(self, rows: Array) -> Array:
        """From a few rows to all, through an index by feature. Those that cancel are measured again."""
        by_row, by_feature, norms = self._index
        both = norms[rows, None] + norms
        squared = both - 2 * (by_row[rows] @ by_feature).toarray()
        ours, theirs = map(np.ascontiguousarray, np.nonzero(squared < 1e-6 * both))
        X, measured = self.X._replace(data=read_only(by_row.data)), np.empty(len(ours))
        merged_sums(SQUARED, X, rows[ours], X, theirs, measured)
        squared[ours, theirs] = measured
        return squared

    @functools.cached_property
    def _index(self) -> tuple[Any, Any, Array]:
        matrix = self.X.to_scipy().astype(FLOAT64)
        return matrix, matrix.T.tocsr(), matrix.multiply(matrix).sum(axis=1)


class SparseSearch:
    """Searches every row afresh."""

    def __init__(self, source: SparseRows, points: Array, labels: Array) -> None:
        self.X, self.labels, self.centers = source.X, labels, kernels.sparse_centers(points)
        self.n_items, self.item_cost = source.n_rows, 30 + source.row_size * (3 + len(points) / 8)

    def follow(self, squared_shifts: Array) -> Self:
        kernels.refresh_centers(self.centers)
        return self

    def forget(self, rows: Array) -> None:
        """There is nothing to forget."""

    def relabel(self, start: int, stop: int) -> tuple[Array, int]:
        labels, before = self.labels[start:stop], self.labels[start:stop].copy()
        kernels.label_rows(self.X, self.centers, start, stop, labels)
        return list_moves(before, labels, start)
