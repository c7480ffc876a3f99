"""The ways to keep labels up to date as centres move. All give the same labels."""

import math
from typing import Protocol

import numpy as np

from fastclust.backends import load_backend
from fastclust.distance.assignment import search_cost
from fastclust.runtime.checks import Array
from fastclust.runtime.plans import SQUARE
from fastclust.sources.dense import DenseRows


class Labeller(Protocol):
    """Updates an array of labels in place, over `n_items` pieces of work that threads may share."""

    n_items: int
    item_cost: float
    granule: int

    def follow(self, points: Array, shifts: Array) -> None:
        """Take new centres, which moved by these squared distances."""

    def forget(self) -> None:
        """Drop all that is known about the labels, which were changed from outside."""

    def relabel(self, start: int, stop: int) -> tuple[Array, int]:
        """Update some labels. Returns an array of (row, old label, new label), and its length in use."""


class Exhaustive:
    """Searches every row afresh, on any backend."""

    granule = 96

    def __init__(self, source: DenseRows, points: Array, labels: Array, backend: str) -> None:
        self.X, self.labels, self.backend = source.X, labels, load_backend(backend)
        self.n_items, self.item_cost = source.n_rows, search_cost(*points.shape)
        self.follow(points, np.empty(0))

    def follow(self, points: Array, shifts: Array) -> None:
        self.search = self.backend.nearest(points, self.X.dtype, SQUARE, math.inf)

    def forget(self) -> None:
        pass

    def relabel(self, start: int, stop: int) -> tuple[Array, int]:
        labels, before = self.labels[start:stop], self.labels[start:stop].copy()
        self.search(self.X[start:stop], labels, np.empty(stop - start))
        moved = np.flatnonzero(labels != before)
        return np.stack([start + moved, before[moved], labels[moved]], axis=1), len(moved)


def choose_labeller(source: DenseRows, points: Array, labels: Array, backend: str) -> Labeller:
    return Exhaustive(source, points, labels, backend)
