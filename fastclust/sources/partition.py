"""Rows in memory, divided among centres: the state that Lloyd's iteration advances."""

import math

import numpy as np

from fastclust.kernels.settle import Stopping, move_points, settle
from fastclust.runtime.checks import FLOAT64, Array, Csr
from fastclust.runtime.threads import map_blocks, map_ranges
from fastclust.sources.by_margins import Margins
from fastclust.sources.dense import DenseRows
from fastclust.sources.labellers import choose_labeller
from fastclust.sources.rows import Rows
from fastclust.sources.sparse import SparseRows
from fastclust.sources.sums import Sums


def as_source(X: Array | Csr, weights: Array | None, dtype: np.dtype, spherical: bool) -> Rows:
    """The rows of a checked matrix, dense or sparse."""
    if isinstance(X, Csr):
        return SparseRows(X, weights, dtype, spherical)
    return DenseRows(X, weights, dtype, spherical)


class Partition:
    """Centres, and each row's nearest one. The per-cluster sums always follow the labels.

    `n_steps`, the most that will be taken, and `rough_labels` only help to choose how to relabel.
    """

    def __init__(
        self, source: Rows, centers: Array, backend: str, n_steps: int, rough_labels: Array | None = None
    ) -> None:
        self.source, self.centers, self.points = source, centers, source.place(centers).astype(FLOAT64)
        self.labels = np.full(source.n_rows, -1, np.int32)
        self.means, self.masses = (
            centers.astype(FLOAT64 if source.spherical else source.dtype),
            np.empty(len(centers)),
        )
        self.sums = Sums(source, len(centers))
        self.labeller = choose_labeller(source, self.points, self.labels, backend, n_steps, rough_labels)
        self._relabel()

    def step(self) -> Array:
        """Move each centre to its cluster's mean, and relabel. Returns the squared distances moved."""
        clusters, rows = self._claims()
        if len(rows):
            self.sums.move(np.stack([rows, self.labels[rows], clusters], axis=1), len(rows))
            self.labels[rows] = clusters
            self.labeller.forget(rows)
        return self.move_to(self._next_centers(), always=len(rows) > 0)

    def steps(self, stopping: Stopping, max_steps: int) -> tuple[int, bool]:
        """Take steps in compiled code, if this partition can. Returns how many, and whether it settled."""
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
        self.centers = self.points.astype(source.dtype)
        return outcome

    def move_to(self, centers: Array, always: bool = False) -> Array:
        """Replace the centres, and relabel. Returns the squared distances moved."""
        self.centers, places, shifts = centers, self.source.place(centers), np.empty(len(centers))
        map_ranges(
            lambda a, b: move_points(places, self.points, shifts, a, b), len(centers), centers.shape[1] / 5
        )
        if always or shifts.any():
            self.labeller = self.labeller.follow(shifts)
            self._relabel()
        return shifts

    def weigh(self) -> Array:
        """Each cluster's weight. This also brings `means` up to date."""
        self.sums.read(self.means, self.masses)
        return self.masses

    def fill_empty_clusters(self) -> int:
        """Move the centres of empty clusters onto the farthest rows. Returns how many clusters have rows."""
        for _ in range(len(self.centers)):  # each round settles at least one centre for good
            clusters, rows = self._claims()
            if not len(rows):
                break
            centers = self.centers.copy()
            centers[clusters] = self.source.take(rows)
            self.move_to(centers)
        return int(np.count_nonzero(self.weigh()))

    def loss(self) -> float:
        """The weighted sum of squared distances, added in a fixed order."""
        source, measure = self.source, self.source.measurer(self.points)

        def block_loss(start: int, stop: int) -> float:
            return source.weighted(measure(self.labels, start, stop), slice(start, stop)).sum()

        return math.fsum(map_blocks(block_loss, source.n_rows, source.measuring_cost)) * source.weight_unit

    def _relabel(self) -> None:
        def relabel(start: int, stop: int) -> None:
            self.sums.move(*self.labeller.relabel(start, stop))

        map_ranges(relabel, self.labeller.n_items, self.labeller.item_cost)

    def _next_centers(self) -> Array:
        """The means, but an old centre stays where there is no weight, or no direction."""
        staying = self.weigh() == 0
        if self.source.spherical:
            staying |= ~self.means.any(axis=1)
        centers = self.source.project(self.means).copy()
        centers[staying] = self.centers[staying]
        return centers

    def _claims(self) -> tuple[Array, Array]:
        """Empty clusters, and the farthest rows of positive weight for them, lowest index first."""
        empty = (self.weigh() == 0).nonzero()[0]
        rows = self.source.farthest_rows(self.points, self.labels, len(empty)) if len(empty) else empty
        return empty[: len(rows)], rows
