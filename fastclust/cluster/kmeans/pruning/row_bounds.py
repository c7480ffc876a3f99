"""Relabelling only the rows whose margin is no longer positive."""

from typing import Self

import numpy as np

from fastclust.cluster.kmeans.dense_rows import DenseRows
from fastclust.cluster.kmeans.pruning.row_kernels import follow_centers, relabel_by_margins
from fastclust.distance.assignment import search_cost
from fastclust.kernels.float32_screen import centers_of
from fastclust.runtime.checks import Array


class RowBounds:
    """Keeps one float32 margin a row. It uses only the float32 screen, so it suits any data and CPU."""

    def __init__(self, data: DenseRows, exact_centers: Array, labels: Array) -> None:
        self.X = data.X
        self.labels = labels
        self.centers = centers_of(exact_centers, data.frame)
        self.margins = np.zeros(data.n_rows, np.float32)
        self.drifts = np.zeros(len(exact_centers) + 1, np.float32)  # indexed by label + 1, for label -1
        self.n_items = data.n_rows
        self.item_cost = search_cost(*exact_centers.shape) * 0.7

    def follow(self, squared_shifts: Array) -> Self:
        follow_centers(self.centers, squared_shifts, self.drifts)
        return self

    def forget(self, rows: Array) -> None:
        self.margins[rows] = 0

    def relabel(self, start: int, stop: int) -> tuple[Array, int]:
        moves = np.empty((stop - start + 1, 3), np.intp)
        return moves, relabel_by_margins(
            self.X, self.centers, self.drifts, self.margins, self.labels, start, stop, moves
        )
