"""A good cycle through many stops, by iterated local search.

There are two moves. A 3-opt move swaps two neighbouring segments, which keeps the direction of every leg.
Where costs are symmetric, a 2-opt move reverses a segment. Each new leg is sought among a stop's nearest few.
A kick is a random double-bridge move, which leaves a local optimum. Stop 0 stays first, so its own legs may
be asymmetric, as those of an open tour are.
"""

from typing import NamedTuple

import numpy as np

from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel, subroutine

_N_NEAREST = 10
_LONGEST_SEGMENT = 30  # of the three that a kick reorders
_FEWEST_KICKS = 3000
_KICKS_PER_STOP = 40
_KICKS_AT_ONCE = 500  # in one compiled call, so that Ctrl-C gets through
_ROUNDING = 1e-12  # a smaller relative gain or difference may be only rounding


class _Search(NamedTuple):
    costs: Array
    nearest: Array  # by stop, the cheapest first
    is_symmetric: bool
    order: Array  # with stop 0 at both ends
    positions: Array  # each stop's index in `order`
    waiting: Array  # a stack of the stops whose moves are still to try; item 0 is its size
    is_waiting: Array


def improve_cycle(costs: Array, first_order: Array, rng: np.random.Generator) -> Array:
    """Improve a cycle of finite cost that starts at stop 0."""
    n_stops = len(costs)
    is_symmetric = _make_symmetric(costs[1:, 1:])
    nearest = np.array([_nearest_stops(row, stop) for stop, row in enumerate(costs)])
    order = np.append(first_order, 0).astype(np.int32)
    positions = first_order.argsort().astype(np.int32)
    waiting = np.array([n_stops, *range(n_stops)])
    search = _Search(costs, nearest, is_symmetric, order, positions, waiting, np.ones(n_stops, bool))
    longest = min(_LONGEST_SEGMENT, (n_stops - 1) // 3)
    for _ in range(0, _FEWEST_KICKS + _KICKS_PER_STOP * n_stops, _KICKS_AT_ONCE):
        offsets = rng.integers(1, longest + 1, (_KICKS_AT_ONCE, 3)).cumsum(axis=1)
        starts = rng.integers(n_stops - offsets[:, -1])
        _kick(search, np.column_stack([starts, starts[:, None] + offsets]))
    return order[:-1]


def _make_symmetric(costs: Array) -> bool:
    """If the costs are symmetric up to rounding, make them exactly so and return True."""
    if not all(np.allclose(row, costs[:, stop], rtol=_ROUNDING, atol=0) for stop, row in enumerate(costs)):
        return False
    for stop in range(len(costs)):
        costs[stop, :stop] = costs[:stop, stop]
    return True


def _nearest_stops(row: Array, stop: int) -> Array:
    """The stops nearest to `stop`. Ties go to the lowest, so that a seed gives one tour on every CPU."""
    near = np.flatnonzero(row <= np.partition(row, _N_NEAREST)[_N_NEAREST])
    near = near[near != stop]
    return near[row[near].argsort(kind="stable")[:_N_NEAREST]]


@kernel
def _kick(search: _Search, cuts: Array) -> None:
    """Try a kick for each row of four cuts, and keep the result unless it costs more.

    A kick puts three segments in reverse order, which no single move undoes. A local search follows it.
    """
    costs, order, positions = search.costs, search.order, search.positions
    _descend(search)
    best_order, best_places = order.copy(), positions.copy()
    for kick in range(cuts.shape[0]):
        i, j, k, m = cuts[kick, 0], cuts[kick, 1], cuts[kick, 2], cuts[kick, 3]
        gain = _leg_cost(search, i) + _leg_cost(search, j) + _leg_cost(search, k) + _leg_cost(search, m)
        gain -= costs[order[i], order[k + 1]] + costs[order[m], order[j + 1]]
        gain -= costs[order[k], order[i + 1]] + costs[order[j], order[m + 1]]
        if gain == -np.inf:
            continue
        _swap_segments(search, i, j, m)
        _swap_segments(search, i, i + k - j, i + m - j)
        if gain + _descend(search) >= 0:
            _copy(order, best_order)
            _copy(positions, best_places)
        else:
            _copy(best_order, order)
            _copy(best_places, positions)


@helper
def _copy(source: Array, target: Array) -> None:
    for at in range(source.shape[0]):
        target[at] = source[at]


@helper
def _leg_cost(search: _Search, position: int) -> float:
    """The cost from the stop at this position to the next."""
    return search.costs[search.order[position], search.order[position + 1]]


@subroutine
def _descend(search: _Search) -> float:
    """Make improving moves until no waiting stop has one, and return their total gain."""
    waiting = search.waiting
    total = 0.0
    while waiting[0]:
        stop = waiting[waiting[0]]
        waiting[0] -= 1
        search.is_waiting[stop] = False
        gain = _try_2_opt(search, stop) if search.is_symmetric else 0.0
        total += gain if gain else _try_3_opt(search, stop)
    return total


@helper
def _try_2_opt(search: _Search, stop: int) -> float:
    """Make the first 2-opt move at this stop that lowers the cost, and return its gain, or 0."""
    costs, order = search.costs, search.order
    n_stops = search.positions.shape[0]
    for side in range(2):  # replace the leg after the stop, or the one before
        own = (search.positions[stop] - side) % n_stops
        for rank in range(_N_NEAREST):
            other = search.nearest[stop, rank]
            if costs[stop, other] >= _leg_cost(search, own):
                break
            theirs = (search.positions[other] - side) % n_stops
            i, j = min(own, theirs), max(own, theirs)
            removed = _leg_cost(search, i) + _leg_cost(search, j)
            gain = removed - costs[order[i], order[j]] - costs[order[i + 1], order[j + 1]]
            if j > i + 1 and gain > _ROUNDING * removed:
                _reverse(search, i, j)
                return gain
    return 0.0


@helper
def _try_3_opt(search: _Search, stop: int) -> float:
    """Make the first 3-opt move at this stop that lowers the cost, and return its gain, or 0.

    It cuts the legs after positions `cut_a`, `cut_b` and `cut_c`, which must be in cyclic order.
    The stop before each cut is then joined to the stop after the next cut.
    """
    costs, order, positions = search.costs, search.order, search.positions
    n_stops = positions.shape[0]
    cut_a = int(positions[stop])
    for rank in range(_N_NEAREST):
        other = search.nearest[stop, rank]
        cut_b = (positions[other] - 1) % n_stops
        partial_gain = _leg_cost(search, cut_a) - costs[stop, other]
        if partial_gain <= 0:
            break
        partial_gain += _leg_cost(search, cut_b)
        for next_rank in range(_N_NEAREST):
            third = search.nearest[order[cut_b], next_rank]
            cut_c = (positions[third] - 1) % n_stops
            gain = partial_gain - costs[order[cut_b], third]
            if gain <= 0:
                break
            if _in_cyclic_order(cut_a, cut_b, cut_c):
                gain += _leg_cost(search, cut_c) - costs[order[cut_c], order[cut_a + 1]]
                removed = _leg_cost(search, cut_a) + _leg_cost(search, cut_b) + _leg_cost(search, cut_c)
                if gain > _ROUNDING * removed:
                    lowest, highest = min(cut_a, min(cut_b, cut_c)), max(cut_a, max(cut_b, cut_c))
                    middle = cut_a + cut_b + cut_c - lowest - highest
                    _swap_segments(search, lowest, middle, highest)
                    return gain
    return 0.0


@helper
def _in_cyclic_order(first: int, second: int, third: int) -> bool:
    """Going round three positions in cyclic order takes two steps up and one step down."""
    return (first < second) + (second < third) + (third < first) == 2


@helper
def _swap_segments(search: _Search, i: int, j: int, k: int) -> None:
    """Swap the segments ``order[i + 1 : j + 1]`` and ``order[j + 1 : k + 1]``."""
    _reverse(search, i, j)
    _reverse(search, j, k)
    _reverse(search, i, k)


@subroutine
def _reverse(search: _Search, i: int, j: int) -> None:
    """Reverse ``order[i + 1 : j + 1]``, and put the stops on both sides of its two cuts on the stack."""
    order, positions, waiting = search.order, search.positions, search.waiting
    for stop in (order[i], order[i + 1], order[j], order[j + 1]):
        if not search.is_waiting[stop]:
            search.is_waiting[stop] = True
            waiting[0] += 1
            waiting[waiting[0]] = stop
    for step in range((j - i) // 2):
        left, right = i + 1 + step, j - step
        order[left], order[right] = order[right], order[left]
        positions[order[left]], positions[order[right]] = left, right
