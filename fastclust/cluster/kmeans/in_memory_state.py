"""Rows in memory, divided among centres."""

import math

import numpy as np

from fastclust.cluster.kmeans.dense_rows import DenseRows
from fastclust.cluster.kmeans.lloyd_kernels import Stopping, move_points, settle
from fastclust.cluster.kmeans.pruning.labellers import choose_labeller
from fastclust.cluster.kmeans.pruning.row_bounds import Margins
from fastclust.cluster.kmeans.rows import Rows
from fastclust.cluster.kmeans.sparse_rows import SparseRows
from fastclust.cluster.kmeans.state import Division
from fastclust.cluster.kmeans.sums import Sums
from fastclust.runtime.checks import Array, Csr
from fastclust.runtime.threads import map_blocks, map_ranges


def as_source(X: Array | Csr, weights: Array | None, dtype: np.dtype, spherical: bool) -> Rows:
    """The rows of a checked matrix, dense or sparse."""
    if isinstance(X, Csr):
        return SparseRows(X, weights, dtype, spherical)
    return DenseRows(X, weights, dtype, spherical)


class Partition(Division):
    """Centres, and each row's nearest one. The per-cluster sums always follow the labels.

    `n_steps`, the most that will be taken, and `rough_labels` only help to choose how to relabel.
    """

    source: Rows
    _loss: float | None  # until the labels change

    def __init__(
        self, source: Rows, centers: Array, backend: str, n_steps: int, rough_labels: Array | None = None
    ) -> None:
        super().__init__(source, centers)
        self.labels = np.full(source.n_rows, -1, np.int32)
        self.sums = Sums(source, len(centers))
        self.labeller = choose_labeller(source, self.points, self.labels, backend, n_steps, rough_labels)
        self._relabel()

    def steps(self, stopping: Stopping, max_steps: int) -> tuple[int, bool]:
        source, sums, labeller = self.source, self.sums, self.labeller
        if source.spherical or not isinstance(labeller, Margins):
            return 0, False
        state = (
            sums.copies,
            sums.changed,
            self.means,
            self.masses,
            labeller.centers,
            labeller.erosion,
            labeller.margins,
        )
        outcome = settle(
            labeller.X, source.weights, source.rounders, *state, self.labels, stopping, max_steps
        )
        self.centers, self._loss = self.points.astype(source.dtype), None
        return outcome

    def move_to(self, centers: Array, always: bool = False) -> Array:
        self.centers, places, shifts = centers, self.source.place(centers), np.empty(len(centers))
        map_ranges(
            lambda a, b: move_points(places, self.points, shifts, a, b), len(centers), centers.shape[1] / 5
        )
        if always or shifts.any():
            self.labeller = self.labeller.follow(shifts)
            self._relabel()
        return shifts

    def weigh(self) -> Array:
        self.sums.read(self.means, self.masses)
        return self.masses

    def loss(self) -> float:
        if self._loss is None:
            self._loss = self._measure_loss()
        return self._loss

    def _measure_loss(self) -> float:
        source, measure = self.source, self.source.measurer(self.points)

        def block_loss(start: int, stop: int) -> float:
            return source.weighted(measure(self.labels, start, stop), slice(start, stop)).sum()

        return math.fsum(map_blocks(block_loss, source.n_rows, source.measuring_cost)) * source.weight_unit

    def _relabel(self) -> None:
        self._loss = None

        def relabel(start: int, stop: int) -> None:
            self.sums.move(*self.labeller.relabel(start, stop))

        map_ranges(relabel, self.labeller.n_items, self.labeller.item_cost)

    def _farthest(self, count: int) -> tuple[Array, Array]:
        rows = self.source.farthest_rows(self.points, self.labels, count)
        return rows, self.source.dense_rows(rows)

    def _hand_over(self, rows: Array, clusters: Array) -> None:
        self.sums.move(np.stack([rows, self.labels[rows], clusters], axis=1), len(rows))
        self.labels[rows] = clusters
        self.labeller.forget(rows)
