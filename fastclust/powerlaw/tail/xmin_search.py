"""The xmin of least Kolmogorov-Smirnov distance, exactly, without measuring every tail in full.

One point at which a fit is further from its tail than the best distance so far rules a candidate out, and the
point that ruled out its neighbour nearly always does. The few that pass are measured by branch and bound:
both curves fall, so their values at the ends of a stretch bound the gap inside it. Candidates are visited
from coarse to fine, so that the best distance is small early on.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from fastclust.powerlaw.tail.law import Law, anchor_of, likeliest, mass_from
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel, subroutine
from fastclust.runtime.threads import map_ranges

REFINEMENT = 32  # the ratio of one pass's stride to the next
MAX_DEPTH = 64


class Table(NamedTuple):
    """A sample by its distinct values, in increasing order."""

    values: Array
    logs: Array
    at_least: Array  # how many are at least each value, and then a zero
    excess: Array  # the sum of ln(x / value) over those
    xmax: float
    discrete: bool


class Candidate(NamedTuple):
    """A tail and its fit. The least in tuple order is the best."""

    ks: float
    start: int
    alpha: float


class Tail(NamedTuple):
    start: int
    law: Law
    mass: float


def tabulate(ordered: Array, xmax: float, discrete: bool, counts: Array | None = None) -> Table:
    """The table of sorted positive values, each taken once or `counts` times."""
    ordered = ordered.astype(np.float64, copy=False)
    values, at_least = np.empty(len(ordered)), np.empty(len(ordered) + 1)
    size = merge_repeats(ordered, np.empty(0, np.int64) if counts is None else counts, values, at_least)
    logs, excess = np.log(values[:size]), np.empty(size)
    sum_from_top(logs, at_least, excess)
    return Table(values[:size], logs, at_least[: size + 1], excess, xmax, discrete)


@kernel
def merge_repeats(ordered: Array, counts: Array, values: Array, repeats: Array) -> int:
    """Write the distinct values, in place if need be, and their counts; return how many there are."""
    size, count, previous = 0, 0, 0.0
    for index, value in enumerate(ordered):
        if value != previous:
            values[size], size, count, previous = value, size + 1, 0, value
        count += counts[index] if len(counts) else 1
        repeats[size - 1] = count
    repeats[size] = 0
    return size


@kernel
def sum_from_top(logs: Array, at_least: Array, excess: Array) -> None:
    """Accumulate the repeats in place. Summing gaps between logarithms avoids all cancellation."""
    count = total = previous = 0.0
    for index in range(len(logs) - 1, -1, -1):
        total += count * (previous - logs[index])
        count += at_least[index]
        at_least[index], excess[index], previous = count, total, logs[index]


@kernel
def count_candidates(table: Table, fixed: bool) -> int:
    """How many of the first values may be xmin."""
    count = max(0, len(table.values) - 1)
    if fixed:
        return min(1, count)
    if count and table.discrete and table.values[count - 1] + 1 >= table.xmax:
        return count - 1  # a law on two integers fits any counts perfectly
    return count


def best_tail(table: Table, fixed: bool, to_beat: float | None = None) -> Candidate | None:
    """The best tail, or the whole table's if xmin is `fixed`; None if no tail has a finite alpha.

    Given `to_beat`, any tail of a smaller distance will do, and failing that the result has that distance.
    """
    if not (n_candidates := count_candidates(table, fixed)):
        return None
    best = Candidate(math.inf if to_beat is None else to_beat, -1, math.nan)
    enough = to_beat or 0.0
    found = [best]

    def scan(stride: int, first: int, stop: int) -> None:
        if (limit := min(found).ks) >= enough:
            found.append(Candidate(*scan_tails(table, first * stride, stop * stride, stride, limit, enough)))

    cost = 600 if table.discrete or table.xmax < math.inf else 20
    for level in range(int(math.log(max(1, n_candidates / 8), REFINEMENT)), -1, -1):
        stride = REFINEMENT**level
        map_ranges(partial(scan, stride), -(-n_candidates // stride), cost)
    return best if (best := min(found)).ks < math.inf else None


@kernel
def scan_tails(
    table: Table, first: int, stop: int, stride: int, limit: float, enough: float
) -> tuple[float, int, float]:
    """The first best candidate in a range if it is within `limit`, or the first that is below `enough`."""
    best = math.inf, 0, 0.0
    stack = np.empty((MAX_DEPTH, 2))
    witness = older = 0
    is_pareto = not table.discrete and table.xmax == math.inf
    for start in range(first, stop, stride):
        mean_log, xmin = table.excess[start] / table.at_least[start], table.values[start]
        if mean_log <= 0:
            continue
        if is_pareto:
            tail = Tail(start, Law(1 + 1 / mean_log, xmin, table.xmax, False), mean_log)
        else:
            law = likeliest(mean_log, xmin, table.xmax, table.discrete)
            tail = Tail(start, law, mass_from(law, xmin)[0])
        if witness > start and _gap(table, tail, witness)[0] > limit:
            continue
        witness, older = older, witness
        if witness > start and _gap(table, tail, witness)[0] > limit:
            continue
        ks, witness = _distance(table, tail, limit, stack)
        if ks <= limit and ks < best[0]:
            best, limit = (ks, start, tail.law.alpha), ks
            if ks < enough:
                break
    return best


@helper
def _gap(table: Table, tail: Tail, index: int) -> tuple[float, float]:
    """The greatest gap between sample and fit at one value, and the fit's share from that value up."""
    law, size = tail.law, table.at_least[tail.start]
    if law.discrete or law.xmax < math.inf:
        share = mass_from(law, table.values[index])[0] / tail.mass
    else:
        share = math.exp((table.logs[tail.start] - table.logs[index]) / tail.mass)
    count, above = table.at_least[index], table.at_least[index + 1]
    if law.discrete:
        atom = math.exp(-law.alpha * math.log(table.values[index] / anchor_of(law))) / tail.mass
        after = above / size - (share - atom)
    else:  # at the last of this value's repeats
        after = min(count, above + 1) / size - share
    return max(abs(count / size - share), abs(after)), share


@subroutine
def _distance(table: Table, tail: Tail, limit: float, stack: Array) -> tuple[float, int]:
    """The distance and where it is reached, or else some gap beyond `limit` and its place."""
    size = table.at_least[tail.start]
    left = where = tail.start
    worst, left_share = _gap(table, tail, left)
    stack[0, 0], stack[0, 1], depth = len(table.values), 0.0, 1  # right ends still to reach, and their shares
    while depth and worst <= limit:
        right, right_share = int(stack[depth - 1, 0]), stack[depth - 1, 1]
        bound = max(table.at_least[left + 1] / size - right_share, left_share - table.at_least[right] / size)
        if right - left < 2 or bound < worst:
            left, left_share, depth = right, right_share, depth - 1
            continue
        middle = (left + right) // 2
        gap, share = _gap(table, tail, middle)
        stack[depth, 0], stack[depth, 1], depth = middle, share, depth + 1
        if gap > worst:
            worst, where = gap, middle
    return worst, where
