"""Sparse rows in memory, their search, and their sums by cluster."""

import functools
from typing import Any, Self

import numpy as np

from fastclust.kernels import sparse as kernels
from fastclust.kernels.ordering import order_by_key
from fastclust.runtime.checks import FLOAT64, Array, Csr
from fastclust.runtime.threads import map_ranges
from fastclust.sources.rows import Measure, Rows, list_moves, require_safe_magnitudes


class SparseRows(Rows):
    """Rows of a `Csr`. Centres are dense."""

    def __init__(self, X: Csr, weights: Array | None, dtype: np.dtype, spherical: bool) -> None:
        super().__init__(X.shape, weights, dtype, spherical)
        self.X, self.row_size = X, len(X.data) / self.n_rows
        self.measuring_cost = 10 + 3 * self.row_size
        sizes = np.abs(X.data)
        with np.errstate(all="ignore"):
            means = np.bincount(X.indices, X.data, self.n_features) / self.n_rows
            n_zeros = self.n_rows - np.bincount(X.indices, minlength=self.n_features)
            squares = float(np.sum((X.data - means[X.indices]) ** 2) + np.sum(n_zeros * means**2))
        largest = float(sizes.max(initial=0))
        require_safe_magnitudes(X, largest * 1e60, squares, varies=lambda: 0 < largest < 1e-100)
        self.variance = squares / self.n_rows / self.n_features
        self._plan_sums(largest, float(sizes.min(initial=1, where=sizes > 0)), X.dtype)

    def dense_rows(self, rows: Array) -> Array:
        return self.X.to_scipy()[rows].toarray()

    def measurer(self, points: Array, deciding: bool = False) -> Measure:
        centers = kernels.sparse_centers(points, screened=False)

        def measure(labels: Array, start: int, stop: int) -> Array:
            squared = np.empty(stop - start)
            kernels.measure_rows(self.X, centers, deciding, start, labels[start:stop], squared)
            return squared

        return measure

    def squared_distances_from(self, rows: Array) -> Array:
        """From a few rows to all, through an index by feature. What rounding cannot tell from 0 is 0."""
        by_row, by_feature, norms = self._index
        both = norms[rows, None] + norms
        squared = both - 2 * (by_row[rows] @ by_feature).toarray()
        squared[squared < 1e-14 * both] = 0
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
        self.centers = kernels.sparse_centers(self.centers.exact)
        return self

    def forget(self, rows: Array) -> None:
        """There is nothing to forget."""

    def relabel(self, start: int, stop: int) -> tuple[Array, int]:
        labels, before = self.labels[start:stop], self.labels[start:stop].copy()
        kernels.label_rows(self.X, self.centers, start, stop, labels)
        return list_moves(before, labels, start)


class SparseSums:
    """Limbs for every cluster would dwarf the data, so each cluster that changed is summed afresh."""

    def __init__(self, source: SparseRows, labels: Array, n_clusters: int) -> None:
        self.source, self.labels, self.changed = source, labels, np.ones(n_clusters, bool)

    def move(self, moves: Array, n_moves: int) -> None:
        """Note moves, each a row, its old cluster (or -1) and its new one."""
        self.changed[moves[:n_moves, 1:]] = True

    def read(self, means: Array, masses: Array) -> None:
        """Update the mean and the weight of each cluster that changed. An empty one's mean is left alone."""
        source, clusters = self.source, np.flatnonzero(self.changed)
        if not len(clusters):
            return
        self.changed[:] = False
        order = order_by_key(self.labels, len(means))
        offsets = np.concatenate([[0], np.bincount(self.labels, minlength=len(means)).cumsum()])
        map_ranges(
            lambda a, b: kernels.take_means(
                source.X, source.weights, order, offsets, source.rounders, clusters[a:b], means, masses
            ),
            len(clusters),
            item_cost=2 * source.n_features + 5 * len(source.X.data) / len(means),
        )
