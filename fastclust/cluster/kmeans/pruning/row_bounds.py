"""Relabelling only the rows whose margin has run out."""

from typing import Self

import numpy as np

from fastclust.cluster.kmeans.dense_rows import DenseRows
from fastclust.cluster.kmeans.pruning.row_kernels import follow_centers, relabel_by_margins
from fastclust.distance.assignment import search_cost
from fastclust.kernels.float32_screen import centers_of
from fastclust.runtime.checks import Array


class Margins:
    """Four bytes a row, and the float32 screen: it suits any data, and any CPU."""

    def __init__(self, source: DenseRows, points: Array, labels: Array) -> None:
        self.X, self.labels, self.centers = source.X, labels, centers_of(points, source.frame)
        # The first erosion is that of label -1.
        self.margins = np.zeros(source.n_rows, np.float32)
        self.erosion = np.zeros(len(points) + 1, np.float32)
        self.n_items, self.item_cost = source.n_rows, search_cost(*points.shape) * 0.7

    def follow(self, squared_shifts: Array) -> Self:
        follow_centers(self.centers, squared_shifts, self.erosion)
        return self

    def forget(self, rows: Array) -> None:
        self.margins[rows] = 0

    def relabel(self, start: int, stop: int) -> tuple[Array, int]:
        moves = np.empty((stop - start + 1, 3), np.intp)
        return moves, relabel_by_margins(
            self.X, self.centers, self.erosion, self.margins, self.labels, start, stop, moves
        )
