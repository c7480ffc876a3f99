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
    """Keeps no bounds, and searches every row in each iteration."""

    def __init__(self, data: DenseRows, exact_centers: Array, labels: Array, backend: str) -> None:
        self.X = data.X
        self.labels = labels
        self.backend = load_backend(backend)
        self.n_items = data.n_rows
        self.item_cost = search_cost(*exact_centers.shape)
        self.exact_centers = exact_centers
        self.follow(np.empty(0))

    def follow(self, squared_shifts: Array) -> Self:
        self.search = self.backend.nearest(self.exact_centers, self.X.dtype, SQUARE, math.inf, self.n_items)
        return self

    def forget(self, rows: Array) -> None:
        """Do nothing, since there are no bounds."""

    def relabel(self, start: int, stop: int) -> tuple[Array, int]:
        labels = self.labels[start:stop]
        before = self.labels[start:stop].copy()
        self.search(self.X[start:stop], labels, np.empty(stop - start))
        return list_moves(before, labels, start)
