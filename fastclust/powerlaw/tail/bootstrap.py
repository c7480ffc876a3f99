"""The goodness-of-fit test: how often does a sample that truly has the fitted tail fit as badly?

No synthetic set is sorted: values that repeat are drawn as counts, and the rest in increasing order. Nor is
any fitted in full, since the first tail that beats the observed distance settles the question.
"""

import math
from typing import NamedTuple

import numpy as np

from fastclust.powerlaw.tail.law import Law, share_from
from fastclust.powerlaw.tail.xmin_search import (
    Candidate,
    Table,
    best_tail,
    count_candidates,
    merge_repeats,
    scan_tails,
    sum_from_top,
)
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import allocator, helper, kernel
from fastclust.runtime.threads import map_items

HEAD = 1024  # beyond so many integers, a rounded continuous law has the right probabilities to about 1e-6
BATCH_VALUES, BATCH_SETS = 50_000, 10  # the most in one compiled call
LARGEST_LOG = 700.0


class Population(NamedTuple):
    """The observed values below xmin, and the fitted law from there on."""

    values: Array  # those that are drawn as counts
    shares: Array  # their probabilities, and then that of the rest
    rest: Law
    xmax: float
    fixed: bool  # whether every table starts at the first value, drawn or not


def population_of(table: Table, fit: Candidate, fixed: bool) -> Population:
    law = Law(fit.alpha, float(table.values[fit.start]), table.xmax, table.discrete)
    values, weights = table.values[: fit.start], -np.diff(table.at_least[: fit.start + 1])
    n_tail = table.at_least[fit.start]
    if law.discrete:
        head = law.xmin + np.arange(min(HEAD, law.xmax - law.xmin + 1))
        n_rest = n_tail * share_from(law, head[-1] + 1)
        powers = -law.alpha * np.log(head / law.xmin)
        powers = np.exp(powers - powers.max())
        head_weights = powers * (max(0, n_tail - n_rest) / powers.sum())
        law = law._replace(xmin=head[-1] + 0.5, xmax=law.xmax + 0.5)
    else:
        head, head_weights, n_rest = np.array([law.xmin]), np.zeros(1), n_tail
    weights = np.concatenate([weights, head_weights, [n_rest]])
    return Population(np.append(values, head), weights / weights.sum(), law, table.xmax, fixed)


def p_value(table: Table, fit: Candidate, fixed: bool, n_sets: int, rng: np.random.Generator) -> float:
    """The share of synthetic sets in which no tail fits better than `fit`."""
    population, entropy = population_of(table, fit, fixed), rng.integers(2**63, size=2).tolist()
    size = int(table.at_least[0])
    n_distinct = len(population.values) + size * population.shares[-1]
    batch = min(BATCH_SETS, int(BATCH_VALUES / n_distinct))

    def count_worse(first: int) -> int:
        stream = np.random.default_rng([*entropy, first])
        counts = stream.multinomial(size, population.shares, min(batch or 1, n_sets - first))
        spacings = stream.standard_exponential(counts[:, -1].sum())
        if batch:
            return _count_worse(population, counts, spacings, fit.ks)
        refit = best_tail(synthesize(population, counts[0], spacings), fixed, to_beat=fit.ks)
        return refit is not None and refit.ks >= fit.ks

    return sum(map_items(count_worse, range(0, n_sets, batch or 1))) / n_sets


@kernel
def _count_worse(population: Population, counts: Array, spacings: Array, ks: float) -> int:
    n_worse = used = 0
    for row in range(len(counts)):
        table = synthesize(population, counts[row], spacings[used:])
        used += counts[row, len(population.values)]
        n_candidates = count_candidates(table, population.fixed)
        if n_candidates > 0:
            n_worse += scan_tails(table, 0, n_candidates, 1, ks, ks)[0] >= ks
    return n_worse


@allocator
def synthesize(population: Population, counts: Array, spacings: Array) -> Table:
    """One set, from a multinomial draw of the shares and a standard exponential for each of the rest."""
    capacity = len(population.values) + counts[len(population.values)]
    limits = population.xmax, population.rest.discrete
    room = Table(np.empty(capacity), np.empty(capacity), np.empty(capacity + 1), np.empty(capacity), *limits)
    size = _draw(population, counts, spacings, room)
    return Table(room.values[:size], room.logs[:size], room.at_least[: size + 1], room.excess[:size], *limits)


@kernel
def _draw(population: Population, counts: Array, spacings: Array, room: Table) -> int:
    """Fill the front of `room`, and return the number of distinct values."""
    law, n_rest = population.rest, counts[len(population.values)]
    values, repeats, size = room.values, np.empty(len(room.values), np.int64), 0
    for index, value in enumerate(population.values):
        if counts[index] or (population.fixed and index == 0):
            values[size], repeats[size], size = value, counts[index], size + 1
    low, high, depth = math.log(law.xmin), math.log(law.xmax), 0.0
    for index in range(n_rest):
        depth += spacings[index] / (n_rest - index)  # Renyi: the next of `n_rest` sorted exponentials
        value = max(law.xmin, math.exp(min(_log_quantile(law.alpha - 1, low, high, depth), LARGEST_LOG)))
        values[size] = min(np.floor(value + 0.5) if law.discrete else value, population.xmax)
        repeats[size], size = 1, size + 1
    size = merge_repeats(values[:size], repeats, values, room.at_least)
    for index in range(size):
        room.logs[index] = math.log(values[index])
    sum_from_top(room.logs[:size], room.at_least, room.excess[:size])
    return size


@helper
def _log_quantile(rate: float, low: float, high: float, depth: float) -> float:
    """The point of [low, high] above which the density exp(-rate u) has exp(-depth) of its mass."""
    if high == math.inf:
        return low + depth / rate
    if rate == 0:
        return high - math.exp(-depth) * (high - low)
    span = math.expm1(-abs(rate) * (high - low))
    if rate > 0:
        return low - math.log1p(-math.expm1(-depth) * span) / rate
    return high - math.log1p(math.exp(-depth) * span) / rate
