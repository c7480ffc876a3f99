"""The state that Lloyd's iteration advances, whether the rows are in memory or streamed."""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from fastclust.cluster.kmeans.lloyd_kernels import Stopping, measure_shifts
from fastclust.cluster.kmeans.rows import Geometry
from fastclust.runtime.checks import FLOAT64, Array


class LloydState(ABC):
    """Centres, and the sums of the rows that are nearest to each."""

    def __init__(self, data: Geometry, centers: Array) -> None:
        self.data = data
        self.centers = centers
        self.exact_centers = data.place(centers).astype(FLOAT64)
        self.means = centers.astype(FLOAT64 if data.spherical else data.dtype)
        self.masses = np.empty(len(centers))

    @abstractmethod
    def move_to(self, centers: Array, always: bool = False) -> Array:
        """Replace the centres, and relabel if they moved, or `always`. Returns their squared shifts."""

    @abstractmethod
    def weigh(self) -> Array:
        """Each cluster's weight. This also brings `means` up to date."""

    @abstractmethod
    def loss(self) -> float:
        """The weighted sum of squared distances, added in a fixed order."""

    @abstractmethod
    def _farthest(self, count: int) -> tuple[Any, Array]:
        """Up to `count` rows of positive weight, and their values. The farthest, then earliest, is first."""

    @abstractmethod
    def _reassign(self, rows: Any, clusters: Array) -> None:
        """Move those rows into these clusters."""

    def step(self) -> Array:
        """Move each centre to its cluster's mean, and relabel. Returns the squared distances moved."""
        clusters, rows, _ = self._rows_for_empty_clusters()
        if len(clusters):
            self._reassign(rows, clusters)
        return self.move_to(self._next_centers(), always=len(clusters) > 0)

    def steps(self, stopping: Stopping, max_steps: int) -> tuple[int, bool]:
        """Take steps in compiled code, if possible. Returns how many, and whether they met `stopping`."""
        return 0, False

    def gains_at_most(self, share: float) -> bool:
        """Whether moving the centres to their means would lower the loss by no more than `share` of it.

        It is false while an empty cluster could take a row.
        """
        if len(self._rows_for_empty_clusters()[0]):
            return False
        targets = self.data.place(self._next_centers())
        squared_shifts = np.empty(len(self.centers))
        measure_shifts(targets, self.exact_centers, squared_shifts)
        gain = math.fsum(self.weigh() * squared_shifts) * self.data.weight_unit
        return gain == 0 or gain <= share * self.loss()

    def fill_empty_clusters(self) -> int:
        """Move the centres of empty clusters onto the farthest rows. Returns how many clusters have rows."""
        for _ in range(len(self.centers)):  # each round fills at least one cluster for good
            clusters, _, values = self._rows_for_empty_clusters()
            if not len(clusters):
                break
            centers = self.centers.copy()
            centers[clusters] = self.data.project(values)
            self.move_to(centers)
        return int(np.count_nonzero(self.weigh()))

    def _next_centers(self) -> Array:
        """The means. A cluster keeps its centre if it is empty or, under cosine, its mean is zero."""
        staying = self.weigh() == 0
        if self.data.spherical:
            staying |= ~self.means.any(axis=1)
        centers = self.data.project(self.means).copy()
        centers[staying] = self.centers[staying]
        return centers

    def _rows_for_empty_clusters(self) -> tuple[Array, Any, Array]:
        """The empty clusters that can be filled, the farthest rows to fill them, and those rows' values."""
        empty = (self.weigh() == 0).nonzero()[0]
        rows, values = self._farthest(len(empty)) if len(empty) else (empty, empty)
        return empty[: len(values)], rows, values
