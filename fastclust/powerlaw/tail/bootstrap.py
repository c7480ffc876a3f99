"""The goodness-of-fit test: how often does a sample that truly has the fitted tail fit as badly?

No synthetic set is sorted: values that repeat are drawn as counts, and the rest in increasing order. Nor is
any fitted in full, since the first tail with a KS distance below the observed one decides the comparison.
"""

import math
from typing import NamedTuple

import numpy as np

from fastclust.powerlaw.tail.law import Law, share_from
from fastclust.powerlaw.tail.xmin_search import (
    SortedSample,
    TailCandidate,
    accumulate_tails,
    best_tail,
    count_candidates,
    count_distinct,
    scan_tails,
)
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import allocator, helper, kernel
from fastclust.runtime.threads import map_items

# So many integers from xmin are drawn as counts. Beyond them, a rounded continuous law has the right
# probabilities to about 1e-6.
N_COUNTED_INTEGERS = 1024
# One compiled call takes at most so many values, and so many synthetic sets.
BATCH_VALUES = 50_000
BATCH_SETS = 10
LARGEST_LOG = 700.0  # exp of this is still finite


class Population(NamedTuple):
    """The observed values below xmin, and the fitted law from there on."""

    values: Array  # those that are drawn as counts
    shares: Array  # their probabilities, followed by the total probability of all larger values
    rest: Law  # from which the larger values are drawn
    xmax: float
    fixed: bool  # whether xmin was given, so that every set starts at the first value even if it is not drawn


def population_of(sample: SortedSample, fit: TailCandidate, fixed: bool) -> Population:
    """The distribution from which the semi-parametric bootstrap draws."""
    law = Law(fit.alpha, float(sample.values[fit.start]), sample.xmax, sample.discrete)
    values = sample.values[: fit.start]
    weights = -np.diff(sample.at_least[: fit.start + 1])
    n_tail = sample.at_least[fit.start]
    if law.discrete:
        head = law.xmin + np.arange(min(N_COUNTED_INTEGERS, law.xmax - law.xmin + 1))
        n_rest = n_tail * share_from(law, head[-1] + 1)
        powers = -law.alpha * np.log(head / law.xmin)
        powers = np.exp(powers - powers.max())
        head_weights = powers * (max(0, n_tail - n_rest) / powers.sum())
        law = law._replace(xmin=head[-1] + 0.5, xmax=law.xmax + 0.5)
    else:
        head = np.array([law.xmin])
        head_weights = np.zeros(1)
        n_rest = n_tail
    weights = np.concatenate([weights, head_weights, [n_rest]])
    return Population(np.append(values, head), weights / weights.sum(), law, sample.xmax, fixed)


def p_value(
    sample: SortedSample, fit: TailCandidate, fixed: bool, n_sets: int, rng: np.random.Generator
) -> float:
    """The share of synthetic sets in which no tail fits better than `fit`."""
    population = population_of(sample, fit, fixed)
    entropy = rng.integers(2**63, size=2).tolist()
    size = int(sample.at_least[0])
    n_distinct = len(population.values) + size * population.shares[-1]
    sets_per_call = min(
        BATCH_SETS, int(BATCH_VALUES / n_distinct)
    )  # 0 if even one set is too large for one call

    def count_worse(first: int) -> int:
        stream = np.random.default_rng([*entropy, first])
        counts = stream.multinomial(size, population.shares, min(sets_per_call or 1, n_sets - first))
        spacings = stream.standard_exponential(counts[:, -1].sum())
        if sets_per_call:
            return _count_worse(population, counts, spacings, fit.ks)
        refit = best_tail(synthesize(population, counts[0], spacings), fixed, to_beat=fit.ks)
        return refit is not None and refit.ks >= fit.ks

    return sum(map_items(count_worse, range(0, n_sets, sets_per_call or 1))) / n_sets


@kernel
def _count_worse(population: Population, counts: Array, spacings: Array, ks: float) -> int:
    """Count the synthetic sets, one for each row of `counts`, whose best KS distance is at least `ks`."""
    n_worse = used = 0
    for row in range(len(counts)):
        sample = synthesize(population, counts[row], spacings[used:])
        used += counts[row, len(population.values)]
        n_candidates = count_candidates(sample, population.fixed)
        if n_candidates > 0 and scan_tails(sample, 0, n_candidates, 1, ks, ks)[0] >= ks:
            n_worse += 1
    return n_worse


@allocator
def synthesize(population: Population, counts: Array, spacings: Array) -> SortedSample:
    """One set, from a multinomial draw of the shares and a standard exponential for each of the rest."""
    capacity = len(population.values) + counts[len(population.values)]
    limits = population.xmax, population.rest.discrete
    out = SortedSample(
        np.empty(capacity), np.empty(capacity), np.empty(capacity + 1), np.empty(capacity), *limits
    )
    size = _draw(population, counts, spacings, out)
    return SortedSample(
        out.values[:size], out.logs[:size], out.at_least[: size + 1], out.excess[:size], *limits
    )


@kernel
def _draw(population: Population, counts: Array, spacings: Array, out: SortedSample) -> int:
    """Fill the front of `out`, and return the number of distinct values."""
    law = population.rest
    n_rest = counts[len(population.values)]
    values = out.values
    repeats = np.empty(len(out.values), np.int64)
    size = 0
    for index, value in enumerate(population.values):
        if counts[index] or (population.fixed and index == 0):
            values[size] = value
            repeats[size] = counts[index]
            size += 1
    low, high = math.log(law.xmin), math.log(law.xmax)
    exponential = 0.0
    for index in range(n_rest):
        # By Renyi's representation, this is the next order statistic of `n_rest` standard exponentials.
        exponential += spacings[index] / (n_rest - index)
        value = max(
            law.xmin, math.exp(min(_log_quantile(law.alpha - 1, low, high, exponential), LARGEST_LOG))
        )
        values[size] = min(np.floor(value + 0.5) if law.discrete else value, population.xmax)
        repeats[size] = 1
        size += 1
    size = count_distinct(values[:size], repeats, values, out.at_least)
    for index in range(size):
        out.logs[index] = math.log(values[index])
    accumulate_tails(out.logs[:size], out.at_least, out.excess[:size])
    return size


@helper
def _log_quantile(rate: float, low: float, high: float, exponential: float) -> float:
    """The point of [low, high] above which the density exp(-rate u) has exp(-depth) of its mass."""
    if high == math.inf:
        return low + exponential / rate
    if rate == 0:
        return high - math.exp(-exponential) * (high - low)
    span = math.expm1(-abs(rate) * (high - low))
    if rate > 0:
        return low - math.log1p(-math.expm1(-exponential) * span) / rate
    return high - math.log1p(math.exp(-exponential) * span) / rate
