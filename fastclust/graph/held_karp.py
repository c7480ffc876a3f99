"""The cheapest cycle through a few stops, by Held and Karp's dynamic programming over subsets."""

import numpy as np

from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import kernel
from fastclust.simd.access import load_octet, store
from fastclust.simd.target import OCTET
from fastclust.simd.vector import lowest_bit, minimum

_WIDTH = 3 * OCTET  # a row of the table is three vectors


def exact_cycle(costs: Array) -> Array:
    """The stops in order, from stop 0. There must be at most 24, and a cycle of finite cost."""
    n_others = len(costs) - 1
    rows = np.zeros((n_others + 1, _WIDTH))
    rows[:, : n_others + 1] = np.roll(costs, -1, axis=(0, 1))  # stop 0 goes last, as it is in no subset
    table = np.empty((1 << n_others, _WIDTH))
    table[0] = rows[-1]
    _fill_table(rows, table)

    # Trace the cycle backwards from stop 0. A subset is a bit mask of stops.
    order = [n_others]
    subset = len(table) - 1
    while subset:
        members = [stop for stop in range(n_others) if (subset >> stop) & 1]
        totals = {stop: table[subset ^ (1 << stop), stop] + rows[stop, order[-1]] for stop in members}
        previous = min(members, key=totals.__getitem__)
        order.append(previous)
        subset ^= 1 << previous
    return np.array([0, *(stop + 1 for stop in reversed(order[1:]))])  # undo the roll


@kernel
def _fill_table(costs: Array, table: Array) -> None:
    """``table[subset, stop]`` is the least cost of visiting the subset, and then going to that stop."""
    for subset in range(1, table.shape[0]):
        first = second = third = load_octet(costs, (0, 0)) + np.inf
        members = subset
        while members:
            last = lowest_bit(members)
            members &= members - 1  # clear that bit
            so_far = table[subset ^ (1 << last), last]
            first = minimum(load_octet(costs, (last, 0)) + so_far, first)
            second = minimum(load_octet(costs, (last, OCTET)) + so_far, second)
            third = minimum(load_octet(costs, (last, 2 * OCTET)) + so_far, third)
        store(table, (subset, 0), first)
        store(table, (subset, OCTET), second)
        store(table, (subset, 2 * OCTET), third)
