"""Samples of a stream's rows that depend neither on its chunks nor on the order in which they are read.

A row's priority is its importance over a random number, which is a hash of its place. Those of the highest
priority are kept, as in Duffield, Lund and Thorup's (2007) priority sampling.
"""

from typing import NamedTuple

import numpy as np

from fastclust.kernels.shuffle import random_word
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import kernel


class Drawn(NamedTuple):
    """Some rows, and what is known of each."""

    places: Array
    values: Array
    weights: Array
    labels: Array
    importances: Array
    priorities: Array

    def pick(self, chosen: Array) -> "Drawn":
        return Drawn(*(column[chosen] for column in self))


class Draw(NamedTuple):
    """Keep the `most` highest priorities above `floor`. Without a key, they are the importances."""

    floor: float
    most: int
    key: int | None = None

    def offer(
        self, first: int, values: Array, weights: Array | None, labels: Array, importances: Array
    ) -> Drawn:
        """Those of a block's rows that may be kept."""
        if self.key is None:
            chosen = np.flatnonzero(importances > self.floor)
            priorities = importances[chosen]
        else:
            chosen, priorities = np.empty(len(values), np.intp), np.empty(len(values))
            count = _prioritize(importances, np.uint64(self.key), first, self.floor, chosen, priorities)
            chosen, priorities = chosen[:count], priorities[:count].copy()
        weights = np.ones(len(chosen)) if weights is None else weights[chosen]
        return Drawn(first + chosen, values[chosen], weights, labels[chosen], importances[chosen], priorities)

    def gather(self, parts: list[Drawn], *, join: bool = False) -> list[Drawn]:
        """Trim the parts if they have grown too many."""
        if sum(len(part.places) for part in parts) > 2 * self.most + 2:
            return [_highest(_joined(parts), self.most + 1)]
        return [_joined(parts)] if join else parts

    def close(self, parts: list[Drawn]) -> tuple[Drawn, Array]:
        """The rows in order of place, and the weight that each stands for."""
        rows, floor = _joined(parts), self.floor
        if len(rows.places) > self.most:
            rows = _highest(rows, self.most + 1)
            rows, floor = rows.pick(np.arange(self.most)), rows.priorities[-1]
        rows = rows.pick(rows.places.argsort())
        return rows, rows.weights * np.maximum(floor / rows.importances, 1)


def _joined(parts: list[Drawn]) -> Drawn:
    return Drawn(*map(np.concatenate, zip(*parts, strict=True)))


def _highest(rows: Drawn, count: int) -> Drawn:
    """In falling order. Ties go to the earlier row."""
    rows = rows.pick(np.flatnonzero(rows.priorities >= np.partition(rows.priorities, -count)[-count]))
    return rows.pick(np.lexsort((rows.places, -rows.priorities))[:count])


@kernel
def _prioritize(
    importances: Array, key: np.uint64, first: int, floor: float, chosen: Array, priorities: Array
) -> int:
    count = 0
    for row in range(importances.shape[0]):
        uniform = (np.int64(random_word(key, first + row) >> np.uint64(11)) + 1) * 2.0**-53
        if importances[row] > floor * uniform:
            chosen[count], priorities[count] = row, importances[row] / uniform
            count += 1
    return count
