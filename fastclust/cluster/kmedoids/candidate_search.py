"""Sets of medoids that move by swaps among a shortlist of candidates."""

import copy

import numpy as np

from fastclust.cluster.kmedoids.candidate_distances import Table
from fastclust.cluster.kmedoids.eager_swaps import Service, serve, sweep
from fastclust.runtime.checks import FLOAT64, INT32, Array

_ENTRIES_AT_ONCE = 2**24  # so that Ctrl-C gets through


class Shortlist:
    """The distances to some medoids, and to `rivals` for their places."""

    def __init__(self, table: Table, medoids: Array, rivals: Array, *, exact: bool = False) -> None:
        is_rival = np.zeros(len(table.pool), bool)
        is_rival[rivals], is_rival[medoids] = True, False
        self.candidates = np.concatenate([medoids, rivals[is_rival[rivals]]])
        self.rows, self.places = table.rows(self.candidates, exact)
        self.start = self.places[: len(medoids)]
        self.turns = np.concatenate([self.places[len(medoids) :], self.start])

    def chunks(self, n_turns: int) -> list[slice]:
        step = 8 * max(1, _ENTRIES_AT_ONCE // self.rows.shape[1] // 8)
        return [slice(first, first + step) for first in range(0, n_turns, step)]

    def candidates_at(self, places: Array) -> Array:
        by_place = np.empty(len(self.rows), np.intp)
        by_place[self.places] = self.candidates
        return by_place[places]


class Walk:
    """Medoids that start as the shortlist's."""

    def __init__(self, shortlist: Shortlist) -> None:
        self.shortlist, self.places, rows = shortlist, shortlist.start.copy(), shortlist.rows
        labels, distances = np.empty((2, rows.shape[1]), INT32), np.empty((2, rows.shape[1]), rows.dtype)
        self.service = Service(labels[0], distances[0], labels[1], distances[1])
        serve(rows, self.places, self.service)

    def copy(self) -> "Walk":
        """A walk that goes on from here by itself."""
        other = copy.copy(self)
        other.places, other.service = self.places.copy(), Service(*(part.copy() for part in self.service))
        return other

    @property
    def medoids(self) -> Array:
        return self.shortlist.candidates_at(self.places)

    @property
    def loss(self) -> float:
        return float(self.service.nearest.sum(dtype=FLOAT64))

    def offer(self, turns: Array, allowances: Array) -> int:
        """Make the swaps that add less than their allowances to the loss, and count them."""
        return sweep(self.shortlist.rows, turns, allowances, self.places, self.service)

    def improve(self) -> int:
        """Give every candidate one turn to lower the loss, and count the swaps."""
        parts = (self.shortlist.turns[chunk] for chunk in self.shortlist.chunks(len(self.shortlist.turns)))
        return sum(self.offer(turns, np.zeros(len(turns))) for turns in parts)

    def descend(self) -> bool:
        """Swap until no swap helps, and return whether any did."""
        moved = False
        while self.improve():
            moved = True
        return moved
