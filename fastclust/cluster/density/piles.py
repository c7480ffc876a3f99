"""Piles: rows with far more copies than the rows around them have, such as a default record.

A pile would lower the density ratio of all other rows, so the fit sees only a few of its copies.
"""

from typing import NamedTuple

import numpy as np

from fastclust.cluster.density.pool import ColumnScale
from fastclust.cluster.density.rounding import rounding_step
from fastclust.neighbors.search import nearest_neighbors
from fastclust.runtime.checks import Array

_FEWEST_COPIES = 20
_EXCESS_RATIO = 10  # a pile has at least this many times the copies of its neighbours
_N_NEIGHBORS = 8


class Piles(NamedTuple):
    """The piled rows as sorted `row_keys`, with the label and score of each."""

    keys: Array
    labels: Array
    scores: Array

    def overwrite(self, X: Array, labels: Array, scores: Array) -> None:
        """Give the rows of `X` that are copies of a pile its label and score."""
        keys = row_keys(X)
        places = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
        is_piled = self.keys[places] == keys
        labels[is_piled] = self.labels[places[is_piled]]
        scores[is_piled] = self.scores[places[is_piled]]


def row_keys(X: Array) -> Array:
    """One sortable value for each row, the same for equal rows."""
    rows = np.add(X, 0.0, dtype=float, order="C")  # the sum turns -0.0 into 0.0
    return rows.view(f"V{rows.itemsize * rows.shape[1]}")[:, 0]


def find_piles(X: Array) -> list[tuple[Array, int]]:
    """The row numbers of each pile, in order of `row_keys`, and how many copies are usual around it."""
    if any(np.unique(column, return_counts=True)[1].max() < _FEWEST_COPIES for column in X.T):
        return []
    keys = row_keys(X)
    order = keys.argsort(kind="stable")
    keys = keys[order]
    starts = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]]))
    counts = np.diff(starts, append=len(X))
    large = np.flatnonzero(counts >= max(_FEWEST_COPIES, _EXCESS_RATIO * counts.min()))
    if not len(large):
        return []
    distinct = X[order[starts]]
    scale = ColumnScale.of(distinct)
    if not len(scale.columns):
        return []
    rows = scale.apply(distinct)
    around = nearest_neighbors(rows[large], rows, k=min(_N_NEIGHBORS + 1, len(rows))).indices[:, 1:]
    # The peak of a rounded cluster is no pile: a cell next to it on the grid is well filled too.
    is_adjacent = np.ones(around.shape, bool)
    for column in rows.T:
        values, places = np.unique(column, return_inverse=True)
        step = rounding_step(values, np.bincount(places, counts).astype(int))
        is_adjacent &= abs(column[around] - column[large, None]) <= 1.5 * step
    fullest_adjacent = np.where(is_adjacent, counts[around], 0).max(axis=1)
    usual = np.maximum(np.median(counts[around], axis=1), fullest_adjacent)
    return [
        (order[starts[row] : starts[row] + counts[row]], int(n_usual))
        for row, n_usual in zip(large, usual, strict=True)
        if counts[row] >= _EXCESS_RATIO * n_usual
    ]
