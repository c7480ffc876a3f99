"""The state of Lloyd's iteration for rows in memory."""

import math

import numpy as np

from fastclust.cluster.kmeans.dense_rows import DenseRows
from fastclust.cluster.kmeans.lloyd_kernels import Stopping, lloyd_steps, move_centers
from fastclust.cluster.kmeans.pruning.labellers import choose_labeller
from fastclust.cluster.kmeans.pruning.row_bounds import RowBounds
from fastclust.cluster.kmeans.rows import Rows
from fastclust.cluster.kmeans.sparse_rows import SparseRows
from fastclust.cluster.kmeans.state import LloydState
from fastclust.cluster.kmeans.sums import Sums
from fastclust.runtime.checks import Array, Csr
from fastclust.runtime.threads import map_blocks, map_ranges


def as_data(X: Array | Csr, weights: Array | None, dtype: np.dtype, spherical: bool) -> Rows:
    """Wrap a checked matrix, dense or sparse, for k-means."""
    if isinstance(X, Csr):
        return SparseRows(X, weights, dtype, spherical)
    return DenseRows(X, weights, dtype, spherical)


class InMemoryState(LloydState):
    """Centres, and each row's nearest one. The per-cluster sums always follow the labels.

    `n_steps`, the most that will be taken, and `rough_labels` only help to choose how to relabel.
    """

    data: Rows
    _loss: float | None  # cached until the labels change

    def __init__(
        self, data: Rows, centers: Array, backend: str, n_steps: int, rough_labels: Array | None = None
    ) -> None:
        super().__init__(data, centers)
        self.labels = np.full(data.n_rows, -1, np.int32)
        self.sums = Sums(data, len(centers))
        self.labeller = choose_labeller(data, self.exact_centers, self.labels, backend, n_steps, rough_labels)
        self._relabel()

    def steps(self, stopping: Stopping, max_steps: int) -> tuple[int, bool]:
        data = self.data
        sums = self.sums
        labeller = self.labeller
        if data.spherical or not isinstance(labeller, RowBounds):
            return 0, False
        outcome = lloyd_steps(
            labeller.X,
            data.weights,
            data.rounders,
            sums.copies,
            sums.changed,
            self.means,
            self.masses,
            labeller.centers,
            labeller.drifts,
            labeller.margins,
            self.labels,
            stopping,
            max_steps,
        )
        self.centers = self.exact_centers.astype(data.dtype)
        self._loss = None
        return outcome

    def move_to(self, centers: Array, always: bool = False) -> Array:
        self.centers = centers
        targets = self.data.place(centers)
        squared_shifts = np.empty(len(centers))
        map_ranges(
            lambda start, stop: move_centers(targets, self.exact_centers, squared_shifts, start, stop),
            len(centers),
            centers.shape[1] / 5,
        )
        if always or squared_shifts.any():
            self.labeller = self.labeller.follow(squared_shifts)
            self._relabel()
        return squared_shifts

    def weigh(self) -> Array:
        self.sums.read(self.means, self.masses)
        return self.masses

    def loss(self) -> float:
        if self._loss is None:
            self._loss = self._measure_loss()
        return self._loss

    def _measure_loss(self) -> float:
        data = self.data
        measure = self.data.measurer(self.exact_centers)

        def block_loss(start: int, stop: int) -> float:
            return data.weighted(measure(self.labels, start, stop), slice(start, stop)).sum()

        return math.fsum(map_blocks(block_loss, data.n_rows, data.measuring_cost)) * data.weight_unit

    def _relabel(self) -> None:
        self._loss = None

        def relabel(start: int, stop: int) -> None:
            self.sums.move(*self.labeller.relabel(start, stop))

        map_ranges(relabel, self.labeller.n_items, self.labeller.item_cost)

    def _farthest(self, count: int) -> tuple[Array, Array]:
        rows = self.data.farthest_rows(self.exact_centers, self.labels, count)
        return rows, self.data.dense_rows(rows)

    def _reassign(self, rows: Array, clusters: Array) -> None:
        self.sums.move(np.stack([rows, self.labels[rows], clusters], axis=1), len(rows))
        self.labels[rows] = clusters
        self.labeller.forget(rows)
