"""The price of every candidate's best swap, from one pass over a matrix of items by candidates.

Candidates lie along the lanes and items come cluster by cluster, so nothing is scattered or branched on.
"""

from typing import NamedTuple

import numpy as np

from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel

_ITEMS_AT_ONCE = 4
_TILE = 16


class Clusters(NamedTuple):
    """The items in order of label, where each label starts, and their distances to their two medoids."""

    items: Array
    starts: Array
    nearest: Array
    second: Array


@kernel
def price_swaps(matrix: Array, left: int, clusters: Clusters, changes: Array) -> None:
    """Fill `changes` with what the best swap of each column from `left` on would add to the loss."""
    width = len(changes)
    gains, losses = np.zeros(width), np.zeros(width)
    changes[:] = np.inf
    for label in range(len(clusters.starts) - 1):
        stop = clusters.starts[label + 1]
        for first in range(clusters.starts[label], stop, _ITEMS_AT_ONCE):
            a, b = _member(clusters, first, stop), _member(clusters, first + 1, stop)
            c, d = _member(clusters, first + 2, stop), _member(clusters, first + 3, stop)
            for j in range(width):
                gain_a, loss_a = _effect(matrix, a, left + j)
                gain_b, loss_b = _effect(matrix, b, left + j)
                gain_c, loss_c = _effect(matrix, c, left + j)
                gain_d, loss_d = _effect(matrix, d, left + j)
                gains[j] += (gain_a + gain_b) + (gain_c + gain_d)
                losses[j] += (loss_a + loss_b) + (loss_c + loss_d)
        for j in range(width):
            changes[j] = losses[j] if losses[j] < changes[j] else changes[j]
            losses[j] = 0
    for j in range(width):
        changes[j] -= gains[j]


@helper
def _member(clusters: Clusters, position: int, stop: int) -> tuple[int, float, float]:
    """An item and its two distances. Past the end they are 0, which leaves it no effect."""
    item = clusters.items[min(position, stop - 1)]
    if position < stop:
        return item, clusters.nearest[item], clusters.second[item]
    zero = clusters.nearest.dtype.type(0)
    return item, zero, zero


@helper
def _effect(matrix: Array, member: tuple[int, float, float], column: int) -> tuple[float, float]:
    """What an item gains by a new medoid, and what it then loses if its own goes."""
    item, nearest, second = member
    distance = matrix[item, column]
    with_own = distance if distance < nearest else nearest
    return nearest - with_own, (distance if distance < second else second) - with_own


@kernel
def columns_as_rows(matrix: Array, columns: Array, rows: Array, start: int, stop: int) -> None:
    """``rows[:, start:stop] = matrix[start:stop, columns].T``."""
    for first in range(start, stop, _TILE):
        for row, column in enumerate(columns):
            for item in range(first, min(first + _TILE, stop)):
                rows[row, item] = matrix[item, column]
