"""Relabelling without pruning, on any backend."""

import math
from typing import Self

import numpy as np

from fastclust.backends import load_backend
from fastclust.cluster.kmeans.dense_rows import DenseRows
from fastclust.cluster.kmeans.rows import list_moves
from fastclust.distance.assignment import search_cost
from fastclust.runtime.checks import Array
from fastclust.runtime.plans import SQUARE


class Exhaustive:
    """Searches every row afresh."""

    def __init__(self, source: DenseRows, points: Array, labels: Array, backend: str) -> None:
        self.X, self.labels, self.backend = source.X, labels, load_backend(backend)
        self.n_items, self.item_cost = source.n_rows, search_cost(*points.shape)
        self.points = points
        self.follow(np.empty(0))

    def follow(self, squared_shifts: Array) -> Self:
        self.search = self.backend.nearest(self.points, self.X.dtype, SQUARE, math.inf, self.n_items)
        return self

    def forget(self, rows: Array) -> None:
        """There is nothing to forget."""

    def relabel(self, start: int, stop: int) -> tuple[Array, int]:
        labels, before = self.labels[start:stop], self.labels[start:stop].copy()
        self.search(self.X[start:stop], labels, np.empty(stop - start))
        return list_moves(before, labels, start)
