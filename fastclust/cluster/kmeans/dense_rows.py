"""Dense rows in memory, and their sums by cluster."""

import math

import numpy as np

from fastclust.cluster.kmeans.rows import Measure, Rows, require_safe_magnitudes
from fastclust.cluster.kmeans.sums import COPIES_BYTES
from fastclust.cluster.kmeans.sums_kernels import move_rows, survey_rows
from fastclust.kernels.frames import frame_of
from fastclust.kernels.unscreened import deciding_distances, report_rows
from fastclust.runtime.checks import Array, read_only
from fastclust.runtime.plans import SQUARE
from fastclust.runtime.threads import map_blocks
from fastclust.simd.panels import padded

_LEAST_WORKING_BYTES = 256 * 10**6  # a fit may use this much beside X, or the size of X if that is more


class DenseRows(Rows):
    """Rows of an array."""

    def __init__(self, X: Array, weights: Array | None, dtype: np.dtype, spherical: bool) -> None:
        super().__init__(X.shape, weights, dtype, spherical)
        self.X = X
        self.frame = frame_of(X, X.dtype)
        self.measuring_cost = 4 + self.n_features / 4
        self.spare_bytes = max(X.nbytes, _LEAST_WORKING_BYTES) - COPIES_BYTES  # for the pruning bounds

        blocks = np.array(map_blocks(self._survey, self.n_rows, 3 + self.n_features / 2))
        squares = float(blocks[:, 0].sum())
        largest = blocks[:, 1].max()
        require_safe_magnitudes(X, largest, squares, varies=lambda: bool((X[0] != X).any()))
        mean = blocks[:, 3:].sum(axis=0) / self.n_rows
        self.variance = max(squares / self.n_rows - np.sum(mean**2), 0) / self.n_features
        self._plan_sums(largest, blocks[:, 2].min(), X.dtype)

    def _survey(self, start: int, stop: int) -> Array:
        """One block's sum of squares, largest and smallest magnitudes, and then its sums by feature."""
        sums = np.zeros(padded(self.n_features))
        return np.concatenate([survey_rows(self.X[start:stop], self.frame, sums), sums])

    def subset(self, rows: Array) -> "DenseRows":
        """A copy of some rows, with their weights."""
        weights = self.weights[rows] if len(self.weights) else None
        return DenseRows(read_only(self.X[rows]), weights, self.dtype, self.spherical)

    def dense_rows(self, rows: Array) -> Array:
        return self.X[rows]

    def measurer(self, exact_centers: Array, deciding: bool = False) -> Measure:
        def measure(labels: Array, start: int, stop: int) -> Array:
            squared = np.empty(stop - start)
            if deciding:
                deciding_distances(self.X[start:stop], exact_centers, labels[start:stop], squared)
            else:
                report_rows(self.X[start:stop], exact_centers, SQUARE, math.inf, labels[start:stop], squared)
            return squared

        return measure

    def move_rows(self, moves: Array, n_moves: int, limbs: Array, changed: Array) -> None:
        move_rows(self.X, self.weights, moves, n_moves, self.rounders, limbs, changed)
