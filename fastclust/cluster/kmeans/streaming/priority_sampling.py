"""Samples of a stream's rows that depend neither on its chunks nor on the order in which they are read.

A row's priority is its importance over a random number, which is a hash of its index. The rows of highest
priority are kept, as in Duffield, Lund and Thorup's (2007) priority sampling.
"""

from typing import NamedTuple

import numpy as np

from fastclust.kernels.shuffle import random_word
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import kernel


class SampledRows(NamedTuple):
    """Sampled rows. Every field has one entry a row, and `indices` are indices into the whole stream."""

    indices: Array
    values: Array
    weights: Array
    labels: Array
    importances: Array
    priorities: Array

    def pick(self, chosen: Array) -> "SampledRows":
        return SampledRows(*(column[chosen] for column in self))


class PrioritySampler(NamedTuple):
    """Keeps up to `max_rows` rows, those of highest priority above `threshold`.

    `key` seeds the random numbers. Without one, a row's priority is simply its importance.
    """

    threshold: float
    max_rows: int
    key: int | None = None

    def candidates(
        self, first: int, values: Array, weights: Array | None, labels: Array, importances: Array
    ) -> SampledRows:
        """The rows of a block, which starts at row `first`, whose priority is above `threshold`."""
        if self.key is None:
            chosen = np.flatnonzero(importances > self.threshold)
            priorities = importances[chosen]
        else:
            chosen = np.empty(len(values), np.intp)
            priorities = np.empty(len(values))
            count = _prioritize(importances, np.uint64(self.key), first, self.threshold, chosen, priorities)
            chosen = chosen[:count]
            priorities = priorities[:count].copy()
        weights = np.ones(len(chosen)) if weights is None else weights[chosen]
        return SampledRows(
            first + chosen, values[chosen], weights, labels[chosen], importances[chosen], priorities
        )

    def trim(self, parts: list[SampledRows], *, join: bool = False) -> list[SampledRows]:
        """Cut the parts down to the highest priorities if they hold too many rows. `join` makes them one."""
        if sum(len(part.indices) for part in parts) > 2 * self.max_rows + 2:
            return [_highest(_joined(parts), self.max_rows + 1)]
        return [_joined(parts)] if join else parts

    def finish(self, parts: list[SampledRows]) -> tuple[SampledRows, Array]:
        """The final sample in stream order, and weights that make its sums estimate the stream's."""
        rows = _joined(parts)
        threshold = self.threshold
        if len(rows.indices) > self.max_rows:
            rows = _highest(rows, self.max_rows + 1)
            threshold = rows.priorities[-1]  # the highest priority that is left out
            rows = rows.pick(np.arange(self.max_rows))
        rows = rows.pick(rows.indices.argsort())
        return rows, rows.weights * np.maximum(threshold / rows.importances, 1)


def _joined(parts: list[SampledRows]) -> SampledRows:
    return SampledRows(*map(np.concatenate, zip(*parts, strict=True)))


def _highest(rows: SampledRows, count: int) -> SampledRows:
    """The `count` rows of highest priority, in falling order. Ties go to the earlier row."""
    rows = rows.pick(np.flatnonzero(rows.priorities >= np.partition(rows.priorities, -count)[-count]))
    return rows.pick(np.lexsort((rows.indices, -rows.priorities))[:count])


@kernel
def _prioritize(
    importances: Array, key: np.uint64, first: int, threshold: float, chosen: Array, priorities: Array
) -> int:
    """Write the rows whose priority exceeds `threshold`, and their priorities. Returns how many there are."""
    count = 0
    for row in range(importances.shape[0]):
        # The top 53 bits of the hash give a uniform number in (0, 1].
        uniform = (np.int64(random_word(key, first + row) >> np.uint64(11)) + 1) * 2.0**-53
        if importances[row] > threshold * uniform:
            chosen[count] = row
            priorities[count] = importances[row] / uniform
            count += 1
    return count
