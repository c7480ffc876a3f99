"""The xmin of least Kolmogorov-Smirnov distance, exactly, without measuring every tail in full.

A candidate is ruled out by one value at which its fit and its tail differ by more than the best distance so
far. The value that ruled out its neighbour, called a witness, nearly always does so. The few candidates that
pass are measured by branch and bound: both survival functions fall, so their values at the ends of an
interval bound the gap inside it. Candidates are visited from coarse to fine, so that the best distance is
small early on.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from fastclust.powerlaw.tail.law import Law, anchor_of, mass_from, maximum_likelihood_law
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel, subroutine
from fastclust.runtime.threads import map_ranges

REFINEMENT = 32  # the ratio of one pass's stride to the next
MAX_DEPTH = 64  # of the bisection in the branch and bound


class SortedSample(NamedTuple):
    """A sample by its distinct values, in increasing order."""

    values: Array
    logs: Array
    at_least: Array  # for each value, the number of observations that are at least as large; then a final 0
    excess: Array  # for each value, the sum of ln(x / value) over those observations
    xmax: float
    discrete: bool


class TailCandidate(NamedTuple):
    """A tail and its fit. The least in tuple order is the best."""

    ks: float
    start: int
    alpha: float


class Tail(NamedTuple):
    start: int
    law: Law
    mass: float  # the law's normalising constant


def tabulate(ordered: Array, xmax: float, discrete: bool, counts: Array | None = None) -> SortedSample:
    """Summarise sorted positive values, each taken once or `counts` times."""
    ordered = ordered.astype(np.float64, copy=False)
    values, at_least = np.empty(len(ordered)), np.empty(len(ordered) + 1)
    size = count_distinct(ordered, np.empty(0, np.int64) if counts is None else counts, values, at_least)
    logs = np.log(values[:size])
    excess = np.empty(size)
    accumulate_tails(logs, at_least, excess)
    return SortedSample(values[:size], logs, at_least[: size + 1], excess, xmax, discrete)


@kernel
def count_distinct(ordered: Array, counts: Array, values: Array, repeats: Array) -> int:
    """Write the distinct values, in place if need be, and their counts; return how many there are."""
    size = 0
    count = 0
    previous = 0.0
    for index, value in enumerate(ordered):
        if value != previous:
            values[size] = value
            size += 1
            count = 0
            previous = value
        count += counts[index] if len(counts) else 1
        repeats[size - 1] = count
    repeats[size] = 0
    return size


@kernel
def accumulate_tails(logs: Array, at_least: Array, excess: Array) -> None:
    """Turn the counts in `at_least` into sums from the top, and fill `excess`.

    Summing the gaps between logarithms, which are all positive, avoids cancellation.
    """
    count = total = previous = 0.0
    for index in range(len(logs) - 1, -1, -1):
        total += count * (previous - logs[index])
        count += at_least[index]
        at_least[index] = count
        excess[index] = total
        previous = logs[index]


@kernel
def count_candidates(sample: SortedSample, fixed: bool) -> int:
    """How many of the first values may be xmin."""
    count = max(0, len(sample.values) - 1)
    if fixed:
        return min(1, count)
    if count and sample.discrete and sample.values[count - 1] + 1 >= sample.xmax:
        return count - 1  # a law on two integers fits any counts perfectly
    return count


def best_tail(sample: SortedSample, fixed: bool, to_beat: float | None = None) -> TailCandidate | None:
    """The best tail, or the whole sample's fit if xmin is `fixed`; None if no tail has a finite alpha.

    Given `to_beat`, any tail of a smaller distance will do, and failing that the result has that distance.
    """
    n_candidates = count_candidates(sample, fixed)
    if not n_candidates:
        return None
    found = [TailCandidate(math.inf if to_beat is None else to_beat, -1, math.nan)]
    stop_below = to_beat or 0.0

    def scan(stride: int, first: int, stop: int) -> None:
        limit = min(found).ks
        if limit >= stop_below:
            found.append(
                TailCandidate(*scan_tails(sample, first * stride, stop * stride, stride, limit, stop_below))
            )

    cost = 600 if sample.discrete or sample.xmax < math.inf else 20
    coarsest_level = int(math.log(max(1, n_candidates / 8), REFINEMENT))
    for level in range(coarsest_level, -1, -1):
        stride = REFINEMENT**level
        map_ranges(partial(scan, stride), math.ceil(n_candidates / stride), cost)
    best = min(found)
    return best if best.ks < math.inf else None


@kernel
def scan_tails(
    sample: SortedSample, first: int, stop: int, stride: int, limit: float, stop_below: float
) -> tuple[float, int, float]:
    """The (ks, start, alpha) of the best candidate in a range, with ties to the first.

    Distances above `limit` are ignored, and the scan stops at the first distance below `stop_below`.
    """
    best = math.inf, 0, 0.0
    stack = np.empty((MAX_DEPTH, 2))
    witness = older_witness = 0
    is_pareto = not sample.discrete and sample.xmax == math.inf
    for start in range(first, stop, stride):
        mean_log = sample.excess[start] / sample.at_least[start]
        xmin = sample.values[start]
        if mean_log <= 0:
            continue
        if is_pareto:
            tail = Tail(start, Law(1 + 1 / mean_log, xmin, sample.xmax, False), mean_log)
        else:
            law = maximum_likelihood_law(mean_log, xmin, sample.xmax, sample.discrete)
            tail = Tail(start, law, mass_from(law, xmin)[0])
        if witness > start and _gap(sample, tail, witness)[0] > limit:
            continue
        witness, older_witness = older_witness, witness
        if witness > start and _gap(sample, tail, witness)[0] > limit:
            continue
        ks, witness = _ks_distance(sample, tail, limit, stack)
        if ks <= limit and ks < best[0]:
            best = ks, start, tail.law.alpha
            limit = ks
            if ks < stop_below:
                break
    return best


@helper
def _gap(sample: SortedSample, tail: Tail, index: int) -> tuple[float, float]:
    """The greatest gap between sample and fit at one value, and the fit's share from that value up."""
    law = tail.law
    size = sample.at_least[tail.start]
    if law.discrete or law.xmax < math.inf:
        share = mass_from(law, sample.values[index])[0] / tail.mass
    else:
        share = math.exp((sample.logs[tail.start] - sample.logs[index]) / tail.mass)
    count, above = sample.at_least[index], sample.at_least[index + 1]
    if law.discrete:
        atom = math.exp(-law.alpha * math.log(sample.values[index] / anchor_of(law))) / tail.mass
        after = above / size - (share - atom)
    else:  # at the last of this value's repeats
        after = min(count, above + 1) / size - share
    return max(abs(count / size - share), abs(after)), share


@subroutine
def _ks_distance(sample: SortedSample, tail: Tail, limit: float, stack: Array) -> tuple[float, int]:
    """The KS distance and the index at which it is reached. It stops early at any gap above `limit`."""
    size = sample.at_least[tail.start]
    left = worst_index = tail.start
    worst, left_share = _gap(sample, tail, left)
    # The stack holds the right ends of the intervals still to check, and the fit's share at each.
    stack[0, 0], stack[0, 1] = len(sample.values), 0.0
    depth = 1
    while depth and worst <= limit:
        right, right_share = int(stack[depth - 1, 0]), stack[depth - 1, 1]
        bound = max(
            sample.at_least[left + 1] / size - right_share, left_share - sample.at_least[right] / size
        )
        if right - left < 2 or bound < worst:
            left, left_share = right, right_share
            depth -= 1
            continue
        middle = (left + right) // 2
        gap, share = _gap(sample, tail, middle)
        stack[depth, 0], stack[depth, 1] = middle, share
        depth += 1
        if gap > worst:
            worst, worst_index = gap, middle
    return worst, worst_index
