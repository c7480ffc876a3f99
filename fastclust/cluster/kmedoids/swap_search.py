"""The search for medoids that no swap improves.

1. A *screen* estimates the cost of every candidate's best swap, on all threads.
2. Eager swaps run on a shortlist of the best candidates, which is far cheaper. The first such shortlist is
   searched by simulated annealing, to escape poor local optima.
3. These two steps alternate until the loss stops falling.
4. Every candidate that the screen cannot rule out is tried in float64.

With a small matrix, all candidates are on the shortlist and there is no screen.
"""

from functools import partial

import numpy as np

from fastclust.cluster.kmedoids.candidate_distances import CandidateDistances
from fastclust.cluster.kmedoids.shortlist import MedoidSet, Shortlist
from fastclust.kernels.sorting import order_by_key
from fastclust.runtime.checks import INT32, Array
from fastclust.runtime.progress import ProgressBar
from fastclust.runtime.threads import map_ranges

SMALL_MATRIX = 2**14  # entries
_SHORTLIST_ENTRIES = 2**25
# For each run of annealing, the mean rise in loss allowed at first, as a share of one cluster's loss.
_TEMPERATURES = 0.02, 0.04
_COOLING_EXPONENT = 1.5
_FEWEST_SWEEPS = 2
_MOST_SWEEPS = 6
_ITEMS_PER_SWEEP = 12
_SMALLEST_ANNEALED_CLUSTER = 6


def search_medoids(
    distances: CandidateDistances, n_clusters: int, rng: np.random.Generator, bar: ProgressBar
) -> Array:
    """Candidates that no single swap improves."""

    def screen(current: MedoidSet) -> tuple[Array, Array]:
        """The cost of every candidate's best swap, and the candidates worth a place on the shortlist."""
        costs = distances.screen(current.two_nearest, n_clusters)
        bar.advance(1 if bar.done < bar.total else 0)
        labels = current.two_nearest.labels[distances.candidate_items]
        return costs, _most_promising(costs, labels, n_promising + n_clusters)

    n_candidates = len(distances.candidate_items)
    most_rows = _SHORTLIST_ENTRIES // distances.n_items
    order = rng.permutation(n_candidates)
    if distances.n_items * n_candidates <= SMALL_MATRIX:
        current = MedoidSet(Shortlist(distances, order[:n_clusters], order[n_clusters:], exact=True))
        current.sweep()
        current = _anneal(current, n_candidates // n_clusters, rng)
        current.converge()
        return current.medoids
    n_promising = max(2 * n_clusters, min(n_candidates // 24, most_rows), 32)
    n_drawn = max(2 * n_clusters, min(n_candidates // 48, most_rows), 64)
    current = MedoidSet(Shortlist(distances, order[:n_clusters], order[n_clusters : n_clusters + n_drawn]))
    current.sweep()
    if n_clusters + n_drawn < n_candidates:  # anneal over a new random sample and the screen's best
        is_listed = rng.permutation(n_candidates) < n_drawn
        _, promising = screen(current)
        is_listed[promising] = True
        current = MedoidSet(Shortlist(distances, current.medoids, is_listed.nonzero()[0]))
    current = _anneal(current, n_candidates // n_clusters, rng)
    if n_clusters + n_drawn >= n_candidates:
        current.converge()
    while True:
        costs, promising = screen(current)
        trial = MedoidSet(Shortlist(distances, current.medoids, promising))
        if not (trial.converge() and trial.loss < current.loss):
            return _finish_in_float64(distances, current, costs)
        current = trial


def _most_promising(costs: Array, labels: Array, count: int) -> Array:
    """The best candidate of every cluster, then the second best of every cluster, and so on."""
    best_first = costs.argsort()
    sizes = np.bincount(labels)
    grouped = order_by_key(labels[best_first], len(sizes))
    ranks = np.empty(len(costs), INT32)
    cluster_starts = sizes.cumsum() - sizes
    ranks[grouped] = np.arange(len(costs)) - cluster_starts.repeat(sizes)
    return best_first[order_by_key(ranks, len(ranks))[:count]]


def _anneal(start: MedoidSet, cluster_size: int, rng: np.random.Generator) -> MedoidSet:
    """The best of a few runs of simulated annealing, whose last sweep is at a temperature of 0.

    Large clusters get more sweeps, since there a screen costs as much as many sweeps. Tiny clusters get none:
    most of their swaps are near ties, which take long and gain little.
    """
    if cluster_size < _SMALLEST_ANNEALED_CLUSTER:
        return start

    def advance(chunk: slice, first: int, last: int) -> None:
        for number in range(first, last):
            runs[number].try_swaps(orders[number, chunk], thresholds[number, chunk])

    shortlist = start.shortlist
    runs = [start, *(start.copy() for _ in _TEMPERATURES[1:])]
    n_sweeps = min(max(cluster_size // _ITEMS_PER_SWEEP, _FEWEST_SWEEPS), _MOST_SWEEPS)
    shape = (len(runs), n_sweeps + 1, len(shortlist.sweep_order))
    cluster_loss = start.loss / len(shortlist.initial_rows)
    cooling = (np.arange(n_sweeps, -1, -1) / n_sweeps) ** _COOLING_EXPONENT
    temperatures = np.multiply.outer(_TEMPERATURES, cluster_loss * cooling)
    orders = shortlist.sweep_order[rng.random(shape).argsort()].reshape(len(runs), -1)
    thresholds = (rng.standard_exponential(shape) * temperatures[..., None]).reshape(len(runs), -1)
    for chunk in shortlist.chunks(orders.shape[1]):
        map_ranges(partial(advance, chunk), len(runs), orders[0, chunk].size * shortlist.rows.shape[1])
    return min(runs, key=lambda run: run.loss)


def _finish_in_float64(distances: CandidateDistances, current: MedoidSet, costs: Array) -> Array:
    """Try in float64 every candidate that the screen leaves in doubt, until none of them helps."""
    medoids = current.medoids
    loss = np.inf
    step = max(len(medoids), _SHORTLIST_ENTRIES // distances.n_items)
    while True:
        costs[medoids] = 0
        doubtful = np.flatnonzero(~(costs >= 0))
        nearest = medoids[current.two_nearest.labels[distances.candidate_items[doubtful]]]
        moved = False
        doubtful = doubtful[~distances.are_copies(doubtful, nearest)]  # a medoid's copy can gain nothing
        for start in range(0, len(doubtful), step):
            current = MedoidSet(Shortlist(distances, medoids, doubtful[start : start + step], exact=True))
            moved |= current.converge()
            medoids = current.medoids
        if not (moved and current.loss < loss):  # rounding could otherwise alternate between two equal sets
            return medoids
        costs = distances.screen(current.two_nearest, len(medoids))
        loss = current.loss
