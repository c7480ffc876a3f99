"""The goodness-of-fit test: how often does a sample that truly has the fitted tail fit as badly?"""

import math

import numpy as np

from fastclust.powerlaw.tail_law import Law, share_from
from fastclust.powerlaw.tail_search import Candidate, Table, best_tail, tabulate
from fastclust.runtime.checks import Array
from fastclust.runtime.threads import map_items

HEAD = 1024  # beyond so many integers, a rounded continuous law has the right probabilities to about 1e-6
SETS_PER_SEED = 4
LARGEST_LOG = 700.0


def draw_continuous(law: Law, size: int, rng: np.random.Generator) -> Array:
    """Sorted draws, by inverting the distribution function."""
    uniform, rate = rng.random(size), law.alpha - 1
    low, high = math.log(law.xmin), math.log(law.xmax)
    if rate == 0:
        logs = low + uniform * (high - low)
    else:
        logs = (low if rate > 0 else high) - np.log(
            1 + uniform * math.expm1(-abs(rate) * (high - low))
        ) / rate
    draws = np.exp(np.minimum(logs, LARGEST_LOG, out=logs), out=logs).clip(law.xmin, law.xmax, out=logs)
    draws.sort()
    return draws


class Population:
    """The observed values below xmin, and the fitted law from there on.

    Values that repeat are drawn as counts, so a discrete set costs far less than its size.
    """

    def __init__(self, table: Table, fit: Candidate) -> None:
        law = Law(fit.alpha, float(table.values[fit.start]), table.xmax, table.discrete)
        self.size, self.law = int(table.at_least[0]), law
        self.values, weights = table.values[: fit.start], -np.diff(table.at_least[: fit.start + 1])
        n_beyond = n_tail = table.at_least[fit.start]
        if law.discrete:
            head = law.xmin + np.arange(min(HEAD, law.xmax - law.xmin + 1))
            n_beyond = n_tail * share_from(law, head[-1] + 1)
            powers = -law.alpha * np.log(head / law.xmin)
            powers = np.exp(powers - powers.max())
            self.values = np.append(self.values, head)
            weights = np.append(weights, powers * (max(0, n_tail - n_beyond) / powers.sum()))
            self.law = law._replace(xmin=head[-1] + 0.5, xmax=law.xmax + 0.5)
        self.shares = np.append(weights, n_beyond) / (weights.sum() + n_beyond)
        self.xmax = law.xmax

    def draw(self, rng: np.random.Generator, keep_first: bool) -> Table:
        """One synthetic set. With `keep_first`, its table starts at xmin even if that was not drawn."""
        counts = rng.multinomial(self.size, self.shares)
        beyond = draw_continuous(self.law, counts[-1], rng)
        values, counts = self.values, counts[:-1]
        if keep_first and not len(values):
            values, counts = np.array([self.law.xmin]), np.zeros(1, np.int64)
        kept = counts > 0
        kept[:1] |= keep_first
        if self.law.discrete:
            beyond = np.minimum(np.floor(beyond + 0.5), self.xmax)
        counts = np.concatenate([counts[kept], np.ones(len(beyond), np.int64)])
        return tabulate(np.concatenate([values[kept], beyond]), self.xmax, self.law.discrete, counts)


def p_value(table: Table, fit: Candidate, fixed: bool, n_sets: int, rng: np.random.Generator) -> float:
    """The share of synthetic sets in which no tail fits better than `fit`."""
    population, entropy = Population(table, fit), rng.integers(2**63, size=2).tolist()
    batch = SETS_PER_SEED if population.size < 10**6 else 1

    def count_worse(first: int) -> int:
        stream = np.random.default_rng([*entropy, first])
        sets = (population.draw(stream, fixed) for _ in range(min(batch, n_sets - first)))
        refits = (best_tail(synthetic, fixed, to_beat=fit.ks) for synthetic in sets)
        return sum(refit is not None and refit.ks >= fit.ks for refit in refits)

    return sum(map_items(count_worse, range(0, n_sets, batch))) / n_sets
