"""Rows in memory, divided among centres: the state that Lloyd's iteration advances."""

import math

import numpy as np

from fastclust.runtime.checks import Array
from fastclust.runtime.threads import map_blocks, map_ranges
from fastclust.sources.dense import DenseRows, ExactSums
from fastclust.sources.labellers import choose_labeller


class Partition:
    """Centres, and each row's nearest one. The per-cluster sums always follow the labels."""

    def __init__(self, source: DenseRows, centers: Array, backend: str) -> None:
        self.source, self.centers, self.points = source, centers, source.points(centers)
        self.labels = np.full(source.n_rows, -1, np.int32)
        self.masses = np.empty(len(centers))
        self.sums = ExactSums(source, len(centers))
        self.labeller = choose_labeller(source, self.points, self.labels, backend)
        self._relabel()

    def step(self) -> Array:
        """Move each centre to its cluster's mean, and relabel. Returns the squared distances moved."""
        means = self._means()
        if not self.masses.all():
            clusters, rows = self._claims()
            self.sums.move(np.stack([rows, self.labels[rows], clusters], axis=1), len(rows))
            self.labels[rows] = clusters
            self.labeller.forget(rows)
            means = self._means()
            if len(rows):  # their labels are stale even if no centre moves
                return self.move_to(means, always=True)
        return self.move_to(means)

    def move_to(self, centers: Array, always: bool = False) -> Array:
        """Replace the centres, and relabel. Returns the squared distances moved."""
        points = self.source.points(centers)
        moved = points - self.points
        shifts = np.einsum("ij,ij->i", moved, moved)
        self.centers, self.points = centers, points
        if always or moved.any():
            self.labeller = self.labeller.follow(points, shifts)
            self._relabel()
        return shifts

    def fill_empty_clusters(self) -> int:
        """Move the centres of empty clusters onto the farthest rows. Returns how many clusters have rows."""
        self._means()
        for _ in range(len(self.centers)):  # each round settles at least one centre for good
            clusters, rows = self._claims()
            if not len(rows):
                break
            centers = self.centers.copy()
            centers[clusters] = self.source.take(rows)
            self.move_to(centers)
            self._means()
        return int(np.count_nonzero(self.masses))

    def loss(self) -> float:
        """The weighted sum of squared distances, added in a fixed order."""
        source = self.source

        def block_loss(start: int, stop: int) -> float:
            squared = source.squared_distances(self.points, self.labels, start, stop)
            return (squared * source.weights[start:stop] if len(source.weights) else squared).sum()

        return math.fsum(map_blocks(block_loss, source.n_rows, source.measuring_cost)) * source.weight_unit

    def _relabel(self) -> None:
        def relabel(start: int, stop: int) -> None:
            self.sums.move(*self.labeller.relabel(start, stop))

        map_ranges(relabel, self.labeller.n_items, self.labeller.item_cost)

    def _means(self) -> Array:
        """The next centres; also brings `masses` up to date."""
        if not self.source.spherical:
            means = self.centers.copy()
            self.sums.read(means, self.masses)
            return means
        means = np.zeros(self.centers.shape)
        self.sums.read(means, self.masses)
        return np.where(means.any(axis=1, keepdims=True), self.source.project(means), self.centers)

    def _claims(self) -> tuple[Array, Array]:
        """Empty clusters, and the farthest rows of positive weight for them, lowest index first."""
        empty = np.flatnonzero(self.masses == 0)
        rows = self.source.farthest_rows(self.points, self.labels, len(empty)) if len(empty) else empty
        return empty[: len(rows)], rows
