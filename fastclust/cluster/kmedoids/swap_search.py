"""The search for medoids that no swap improves.

A *screen* prices every candidate, on all threads. Eager swaps then run on a shortlist of the best, which is
far cheaper, and the two alternate. The first such shortlist is annealed, to leave poor optima behind.
Last, whatever the screen cannot rule out is tried in float64. A small table needs no screen.
"""

from functools import partial

import numpy as np

from fastclust.cluster.kmedoids.candidate_distances import Table
from fastclust.cluster.kmedoids.candidate_search import Shortlist, Walk
from fastclust.kernels.sorting import order_by_key
from fastclust.runtime.checks import INT32, Array
from fastclust.runtime.progress import ProgressBar
from fastclust.runtime.threads import map_ranges

SMALL_TABLE = 2**14  # entries
_SHORTLIST_ENTRIES = 2**25
_HEATS = 0.02, 0.04  # for each walk, the mean rise in loss allowed at first, as a share of one cluster's loss
_FEWEST_SWEEPS, _MOST_SWEEPS, _ITEMS_PER_SWEEP, _FEWEST_ITEMS = 2, 6, 12, 6


def search(table: Table, n_clusters: int, rng: np.random.Generator, bar: ProgressBar) -> Array:
    """Candidates that no single swap improves."""

    def screen(walk: Walk) -> tuple[Array, Array]:
        """The price of every candidate, and those worth a place on the shortlist."""
        changes = table.screen(walk.service, n_clusters)
        bar.advance(bar.done < bar.total)
        return changes, _most_promising(changes, walk.service.labels[table.pool], n_rivals + n_clusters)

    n_candidates, most = len(table.pool), _SHORTLIST_ENTRIES // table.n_items
    order = rng.permutation(n_candidates)
    if table.n_items * n_candidates <= SMALL_TABLE:
        walk = Walk(Shortlist(table, order[:n_clusters], order[n_clusters:], exact=True))
        walk.improve()
        walk = _anneal(walk, n_candidates // n_clusters, rng)
        walk.descend()
        return walk.medoids
    n_rivals = max(2 * n_clusters, min(n_candidates // 24, most), 32)
    n_drawn = max(2 * n_clusters, min(n_candidates // 48, most), 64)
    walk = Walk(Shortlist(table, order[:n_clusters], order[n_clusters : n_clusters + n_drawn]))
    walk.improve()
    if n_clusters + n_drawn < n_candidates:
        is_rival = rng.permutation(n_candidates) < n_drawn
        is_rival[screen(walk)[1]] = True
        walk = Walk(Shortlist(table, walk.medoids, is_rival.nonzero()[0]))
    walk = _anneal(walk, n_candidates // n_clusters, rng)
    if n_clusters + n_drawn >= n_candidates:
        walk.descend()
    while True:
        changes, rivals = screen(walk)
        trial = Walk(Shortlist(table, walk.medoids, rivals))
        if not (trial.descend() and trial.loss < walk.loss):
            return _settle(table, walk, changes)
        walk = trial


def _most_promising(changes: Array, labels: Array, count: int) -> Array:
    """The best candidate of every cluster, then the second best of every cluster, and so on."""
    best_first, sizes = changes.argsort(), np.bincount(labels)
    grouped, ranks = order_by_key(labels[best_first], len(sizes)), np.empty(len(changes), INT32)
    ranks[grouped] = np.arange(len(changes)) - (sizes.cumsum() - sizes).repeat(sizes)
    return best_first[order_by_key(ranks, len(ranks))[:count]]


def _anneal(start: Walk, cluster_size: int, rng: np.random.Generator) -> Walk:
    """The best of some walks that may go uphill, less and less.

    A screen costs as much as many sweeps where clusters are large, so that is where more are spent. Tiny
    clusters get none: most of their swaps are near ties, and cost much more than they find.
    """
    if cluster_size < _FEWEST_ITEMS:
        return start

    def advance(chunk: slice, first: int, last: int) -> None:
        for number in range(first, last):
            walks[number].offer(turns[number, chunk], allowances[number, chunk])

    shortlist, walks = start.shortlist, [start, *(start.copy() for _ in _HEATS[1:])]
    n_sweeps = min(max(cluster_size // _ITEMS_PER_SWEEP, _FEWEST_SWEEPS), _MOST_SWEEPS)
    shape, cluster_loss = (len(walks), n_sweeps + 1, len(shortlist.turns)), start.loss / len(shortlist.start)
    heats = np.multiply.outer(_HEATS, cluster_loss * (np.arange(n_sweeps, -1, -1) / n_sweeps) ** 1.5)
    turns = shortlist.turns[rng.random(shape).argsort()].reshape(len(walks), -1)
    allowances = (rng.standard_exponential(shape) * heats[..., None]).reshape(len(walks), -1)
    for chunk in shortlist.chunks(turns.shape[1]):
        map_ranges(partial(advance, chunk), len(walks), turns[0, chunk].size * shortlist.rows.shape[1])
    return min(walks, key=lambda walk: walk.loss)


def _settle(table: Table, walk: Walk, changes: Array) -> Array:
    """Try in float64 every candidate that the screen leaves in doubt, until none of them helps."""
    medoids, loss = walk.medoids, np.inf
    step = max(len(medoids), _SHORTLIST_ENTRIES // table.n_items)
    while True:
        changes[medoids] = 0
        doubtful = np.flatnonzero(~(changes >= 0))
        nearest, moved = medoids[walk.service.labels[table.pool[doubtful]]], False
        doubtful = doubtful[~table.are_copies(doubtful, nearest)]  # a medoid's copy can gain nothing
        for start in range(0, len(doubtful), step):
            walk = Walk(Shortlist(table, medoids, doubtful[start : start + step], exact=True))
            moved |= walk.descend()
            medoids = walk.medoids
        if not (moved and walk.loss < loss):  # rounding could otherwise swap two equals for ever
            return medoids
        changes, loss = table.screen(walk.service, len(medoids)), walk.loss
