"""A shortlist of candidates, and a set of medoids that changes by swaps within it."""

import copy

import numpy as np

from fastclust.cluster.kmedoids.candidate_distances import CandidateDistances
from fastclust.cluster.kmedoids.eager_swaps import TwoNearest, find_two_nearest, swap_eagerly
from fastclust.runtime.checks import FLOAT64, INT32, Array

_ENTRIES_AT_ONCE = 2**24  # so that Ctrl-C gets through


class Shortlist:
    """The rows of distances of some `medoids`, and of `others` that may replace them.

    Candidate ``candidates[i]`` has the distances ``rows[row_numbers[i]]``. A sweep tries the others first,
    and then the initial medoids, which may have been swapped out by then.
    """

    def __init__(
        self, distances: CandidateDistances, medoids: Array, others: Array, *, exact: bool = False
    ) -> None:
        is_other = np.zeros(len(distances.candidate_items), bool)
        is_other[others] = True
        is_other[medoids] = False
        self.candidates = np.concatenate([medoids, others[is_other[others]]])
        self.rows, self.row_numbers = distances.rows(self.candidates, exact)
        self.initial_rows = self.row_numbers[: len(medoids)]
        self.sweep_order = np.concatenate([self.row_numbers[len(medoids) :], self.initial_rows])

    def chunks(self, n_rows: int) -> list[slice]:
        """Slices of `n_rows` rows, in whole batches of eight, that are each quick to try."""
        step = 8 * max(1, _ENTRIES_AT_ONCE // self.rows.shape[1] // 8)
        return [slice(first, first + step) for first in range(0, n_rows, step)]

    def candidates_at(self, row_numbers: Array) -> Array:
        """The candidates that these rows belong to."""
        by_row = np.empty(len(self.rows), np.intp)
        by_row[self.row_numbers] = self.candidates
        return by_row[row_numbers]


class MedoidSet:
    """Medoids, with every item's two nearest. They start as the shortlist's medoids."""

    def __init__(self, shortlist: Shortlist) -> None:
        self.shortlist = shortlist
        self.medoid_rows = shortlist.initial_rows.copy()
        rows = shortlist.rows
        labels = np.empty((2, rows.shape[1]), INT32)
        distances = np.empty((2, rows.shape[1]), rows.dtype)
        self.two_nearest = TwoNearest(labels[0], distances[0], labels[1], distances[1])
        find_two_nearest(rows, self.medoid_rows, self.two_nearest)

    def copy(self) -> "MedoidSet":
        """A copy that can make its own swaps, and shares the shortlist."""
        other = copy.copy(self)
        other.medoid_rows = self.medoid_rows.copy()
        other.two_nearest = TwoNearest(*(part.copy() for part in self.two_nearest))
        return other

    @property
    def medoids(self) -> Array:
        return self.shortlist.candidates_at(self.medoid_rows)

    @property
    def loss(self) -> float:
        return float(self.two_nearest.nearest.sum(dtype=FLOAT64))

    def try_swaps(self, rows: Array, thresholds: Array) -> int:
        """Make each row's best swap if it costs less than its threshold, and count the swaps."""
        return swap_eagerly(self.shortlist.rows, rows, thresholds, self.medoid_rows, self.two_nearest)

    def sweep(self) -> int:
        """Try every candidate once, make the swaps that lower the loss, and count them."""
        order = self.shortlist.sweep_order
        parts = (order[chunk] for chunk in self.shortlist.chunks(len(order)))
        return sum(self.try_swaps(rows, np.zeros(len(rows))) for rows in parts)

    def converge(self) -> bool:
        """Swap until no swap helps, and return whether any did."""
        moved = False
        while self.sweep():
            moved = True
        return moved
