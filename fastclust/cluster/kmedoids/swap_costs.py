"""The cost of every candidate's best swap, from one pass over a matrix of items by candidates.

The inner loop runs over candidates, and items are read cluster by cluster. So it has no scattered writes and
no branches, and can be vectorised.
"""

from typing import NamedTuple

import numpy as np

from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel

_ITEMS_AT_ONCE = 4
_TILE = 16


class ItemsByCluster(NamedTuple):
    """The items in order of label, where each label starts, and their distances to their two medoids."""

    items: Array
    starts: Array
    nearest: Array
    second: Array


@kernel
def best_swap_costs(matrix: Array, first_column: int, clusters: ItemsByCluster, costs: Array) -> None:
    """Fill `costs` with what the best swap of each column from `first_column` adds to the loss."""
    width = len(costs)
    gains = np.zeros(width)
    losses = np.zeros(width)
    costs[:] = np.inf
    for label in range(len(clusters.starts) - 1):
        stop = clusters.starts[label + 1]
        for first in range(clusters.starts[label], stop, _ITEMS_AT_ONCE):
            item_a = _member(clusters, first, stop)
            item_b = _member(clusters, first + 1, stop)
            item_c = _member(clusters, first + 2, stop)
            item_d = _member(clusters, first + 3, stop)
            for j in range(width):
                gain_a, loss_a = _gain_and_loss(matrix, item_a, first_column + j)
                gain_b, loss_b = _gain_and_loss(matrix, item_b, first_column + j)
                gain_c, loss_c = _gain_and_loss(matrix, item_c, first_column + j)
                gain_d, loss_d = _gain_and_loss(matrix, item_d, first_column + j)
                gains[j] += (gain_a + gain_b) + (gain_c + gain_d)
                losses[j] += (loss_a + loss_b) + (loss_c + loss_d)
        for j in range(width):
            costs[j] = losses[j] if losses[j] < costs[j] else costs[j]
            losses[j] = 0
    for j in range(width):
        costs[j] -= gains[j]


@helper
def _member(clusters: ItemsByCluster, position: int, stop: int) -> tuple[int, float, float]:
    """An item and its two distances. Past `stop` they are 0, so that the item adds nothing."""
    item = clusters.items[min(position, stop - 1)]
    if position < stop:
        return item, clusters.nearest[item], clusters.second[item]
    zero = clusters.nearest.dtype.type(0)
    return item, zero, zero


@helper
def _gain_and_loss(matrix: Array, member: tuple[int, float, float], column: int) -> tuple[float, float]:
    """What an item gains from a new medoid, and what it then loses if its own is removed."""
    item, nearest, second = member
    distance = matrix[item, column]
    with_own = distance if distance < nearest else nearest
    without_own = distance if distance < second else second
    return nearest - with_own, without_own - with_own


@kernel
def columns_as_rows(matrix: Array, columns: Array, rows: Array, start: int, stop: int) -> None:
    """``rows[:, start:stop] = matrix[start:stop, columns].T``."""
    for first in range(start, stop, _TILE):
        for row, column in enumerate(columns):
            for item in range(first, min(first + _TILE, stop)):
                rows[row, item] = matrix[item, column]
