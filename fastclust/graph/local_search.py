"""A good cycle through many stops, by iterated local search.

One move swaps two neighbouring stretches, which keeps every direction. Where costs are symmetric, another
reverses a stretch. Each new leg is sought among a stop's nearest few. Stop 0 stays first, so its own legs
may be asymmetric, as those of an open tour are.
"""

from typing import NamedTuple

import numpy as np

from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel, subroutine

_N_NEAREST = 10
_LONGEST_KICK = 30  # stops in each stretch
_FEWEST_KICKS, _KICKS_PER_STOP, _KICKS_AT_ONCE = 3000, 40, 500
_ROUNDING = 1e-12


class _Search(NamedTuple):
    costs: Array
    nearest: Array  # by stop, the cheapest first
    is_symmetric: bool
    order: Array  # with stop 0 at both ends
    places: Array  # by stop
    waiting: Array  # a stack of stops whose moves may gain, after its size
    is_waiting: Array


def good_cycle(costs: Array, first_order: Array, rng: np.random.Generator) -> Array:
    """Improve a cycle of finite cost that starts at stop 0."""
    n_stops, is_symmetric = len(costs), _make_symmetric(costs[1:, 1:])
    nearest = np.array([_cheapest(row, stop) for stop, row in enumerate(costs)])
    order, places = np.append(first_order, 0).astype(np.int32), first_order.argsort().astype(np.int32)
    waiting = np.array([n_stops, *range(n_stops)])
    search = _Search(costs, nearest, is_symmetric, order, places, waiting, np.ones(n_stops, bool))
    for _ in range(0, _FEWEST_KICKS + _KICKS_PER_STOP * n_stops, _KICKS_AT_ONCE):
        lengths = rng.integers(1, min(_LONGEST_KICK, (n_stops - 1) // 3) + 1, (_KICKS_AT_ONCE, 3)).cumsum(
            axis=1
        )
        starts = rng.integers(n_stops - lengths[:, -1])
        _kick(search, np.column_stack([starts, starts[:, None] + lengths]))
    return order[:-1]


def _make_symmetric(costs: Array) -> bool:
    """Do so, and return True, if only the rounding of sums is in the way."""
    if not all(np.allclose(row, costs[:, stop], rtol=_ROUNDING, atol=0) for stop, row in enumerate(costs)):
        return False
    for stop in range(len(costs)):
        costs[stop, :stop] = costs[:stop, stop]
    return True


def _cheapest(row: Array, stop: int) -> Array:
    """Ties go to the lowest stop, so that a seed gives one tour on every CPU."""
    near = np.flatnonzero(row <= np.partition(row, _N_NEAREST)[_N_NEAREST])
    near = near[near != stop]
    return near[row[near].argsort(kind="stable")[:_N_NEAREST]]


@kernel
def _kick(search: _Search, cuts: Array) -> None:
    """Put three stretches in reverse order, which no one move undoes. Descend, and go back if that lost."""
    costs, order, places = search.costs, search.order, search.places
    _descend(search)
    best_order, best_places = order.copy(), places.copy()
    for kick in range(cuts.shape[0]):
        i, j, k, m = cuts[kick, 0], cuts[kick, 1], cuts[kick, 2], cuts[kick, 3]
        gain = _leg(search, i) + _leg(search, j) + _leg(search, k) + _leg(search, m)
        gain -= costs[order[i], order[k + 1]] + costs[order[m], order[j + 1]]
        gain -= costs[order[k], order[i + 1]] + costs[order[j], order[m + 1]]
        if gain == -np.inf:
            continue
        _swap(search, i, j, m)
        _swap(search, i, i + k - j, i + m - j)
        if gain + _descend(search) >= 0:
            _copy(order, best_order)
            _copy(places, best_places)
        else:
            _copy(best_order, order)
            _copy(best_places, places)


@helper
def _copy(source: Array, target: Array) -> None:
    for at in range(source.shape[0]):
        target[at] = source[at]


@helper
def _leg(search: _Search, place: int) -> float:
    return search.costs[search.order[place], search.order[place + 1]]


@subroutine
def _descend(search: _Search) -> float:
    """Make moves until no waiting stop has one, and return their gain."""
    total, waiting = 0.0, search.waiting
    while waiting[0]:
        stop = waiting[waiting[0]]
        waiting[0], search.is_waiting[stop] = waiting[0] - 1, False
        gain = _try_reversals(search, stop) if search.is_symmetric else 0.0
        total += gain if gain else _try_swaps(search, stop)
    return total


@helper
def _try_reversals(search: _Search, stop: int) -> float:
    costs, order, n_stops = search.costs, search.order, search.places.shape[0]
    for side in range(2):  # replace the leg after the stop, or the one before
        own = (search.places[stop] - side) % n_stops
        for rank in range(_N_NEAREST):
            other = search.nearest[stop, rank]
            if costs[stop, other] >= _leg(search, own):
                break
            theirs = (search.places[other] - side) % n_stops
            i, j = min(own, theirs), max(own, theirs)
            removed = _leg(search, i) + _leg(search, j)
            gain = removed - costs[order[i], order[j]] - costs[order[i + 1], order[j + 1]]
            if j > i + 1 and gain > _ROUNDING * removed:
                _reverse(search, i, j)
                return gain
    return 0.0


@helper
def _try_swaps(search: _Search, stop: int) -> float:
    """Cut after places a, b and c, in that order round the cycle. Each joins what followed the next."""
    costs, order, places, n_stops = search.costs, search.order, search.places, search.places.shape[0]
    a = int(places[stop])
    for rank in range(_N_NEAREST):
        other = search.nearest[stop, rank]
        b, so_far = (places[other] - 1) % n_stops, _leg(search, a) - costs[stop, other]
        if so_far <= 0:
            break
        so_far += _leg(search, b)
        for next_rank in range(_N_NEAREST):
            third = search.nearest[order[b], next_rank]
            c, gain = (places[third] - 1) % n_stops, so_far - costs[order[b], third]
            if gain <= 0:
                break
            if (a < b) + (b < c) + (c < a) == 2:
                gain += _leg(search, c) - costs[order[c], order[a + 1]]
                if gain > _ROUNDING * (_leg(search, a) + _leg(search, b) + _leg(search, c)):
                    i, k = min(a, min(b, c)), max(a, max(b, c))
                    _swap(search, i, a + b + c - i - k, k)
                    return gain
    return 0.0


@helper
def _swap(search: _Search, i: int, j: int, k: int) -> None:
    """Swap the stretches from after `i` to `j`, and from there to `k`."""
    _reverse(search, i, j)
    _reverse(search, j, k)
    _reverse(search, i, k)


@subroutine
def _reverse(search: _Search, i: int, j: int) -> None:
    """Reverse the stretch from after `i` to `j`, and wake the stops at its joints."""
    order, places, waiting = search.order, search.places, search.waiting
    for stop in (order[i], order[i + 1], order[j], order[j + 1]):
        if not search.is_waiting[stop]:
            waiting[0], search.is_waiting[stop] = waiting[0] + 1, True
            waiting[waiting[0]] = stop
    for step in range((j - i) // 2):
        left, right = i + 1 + step, j - step
        order[left], order[right] = order[right], order[left]
        places[order[left]], places[order[right]] = left, right
