"""The search for medoids that no swap improves.

A *screen* prices every candidate, on all threads. Eager swaps then run on a shortlist of the best, which is
far cheaper, and the two alternate. The first such shortlist is annealed, to leave poor optima behind.
Last, whatever the screen cannot rule out is tried in float64.
"""

from functools import partial

import numpy as np

from fastclust.medoids.table import Table
from fastclust.medoids.walks import Shortlist, Walk
from fastclust.runtime.checks import Array
from fastclust.runtime.progress import ProgressBar
from fastclust.runtime.threads import map_items

_SHORTLIST_ENTRIES = 2**25
_HEATS = 0.02, 0.04  # for each walk, the mean rise in loss allowed at first, as a share of one cluster's loss
_FEWEST_SWEEPS, _MOST_SWEEPS, _ITEMS_PER_SWEEP = 2, 6, 12


def search(table: Table, n_clusters: int, rng: np.random.Generator, bar: ProgressBar) -> Array:
    """Candidates that no single swap improves."""

    def screen(walk: Walk) -> tuple[Array, Array]:
        """The price of every candidate, and those worth a place on the shortlist."""
        changes = table.screen(walk.service, n_clusters)
        bar.advance(bar.done < bar.total)
        return changes, _most_promising(changes, walk.service.labels[table.pool], n_rivals + n_clusters)

    n_candidates, most = len(table.pool), _SHORTLIST_ENTRIES // table.n_items
    n_rivals = max(2 * n_clusters, min(n_candidates // 24, most), 32)
    n_drawn = max(2 * n_clusters, min(n_candidates // 48, most), 64)
    medoids, drawn = np.split(rng.permutation(n_candidates)[: n_clusters + n_drawn], [n_clusters])
    walk = Walk(Shortlist(table, medoids, drawn))
    walk.improve()
    rivals = np.union1d(screen(walk)[1], rng.permutation(n_candidates)[:n_drawn])
    walk = _anneal(Shortlist(table, walk.medoids, rivals), n_candidates // n_clusters, rng)
    while True:
        changes, rivals = screen(walk)
        trial = Walk(Shortlist(table, walk.medoids, rivals))
        if not (trial.descend() and trial.loss < walk.loss):
            return _settle(table, walk.medoids, changes)
        walk = trial


def _most_promising(changes: Array, labels: Array, count: int) -> Array:
    """The best candidate of every cluster, then the second best of every cluster, and so on."""
    best_first = changes.argsort(kind="stable")
    grouped = labels[best_first].argsort(kind="stable")
    ranks, sizes = np.empty(len(changes), np.intp), np.bincount(labels)
    ranks[grouped] = np.arange(len(changes)) - np.repeat(sizes.cumsum() - sizes, sizes)
    return best_first[ranks.argsort(kind="stable")[:count]]


def _anneal(shortlist: Shortlist, cluster_size: int, rng: np.random.Generator) -> Walk:
    """The best of some walks that may go uphill, less and less.

    A screen costs as much as many sweeps where clusters are large, so that is where more are spent.
    """

    def advance(chunk: slice, plan: tuple[Walk, Array, Array]) -> int:
        walk, turns, allowances = plan
        return walk.offer(turns[chunk], allowances[chunk])

    walks = [Walk(shortlist) for _ in _HEATS]
    heats = np.multiply(_HEATS, walks[0].loss / len(shortlist.start))
    n_sweeps = min(max(cluster_size // _ITEMS_PER_SWEEP, _FEWEST_SWEEPS), _MOST_SWEEPS)
    for cooling in np.linspace(1, 0, n_sweeps + 1) ** 1.5:
        plans = [
            (walk, rng.permutation(shortlist.turns), rng.exponential(heat * cooling, len(shortlist.turns)))
            for walk, heat in zip(walks, heats, strict=True)
        ]
        for chunk in shortlist.chunks:
            map_items(partial(advance, chunk), plans)
    return min(walks, key=lambda walk: walk.loss)


def _settle(table: Table, medoids: Array, changes: Array) -> Array:
    """Try in float64 every candidate that the screen leaves in doubt, until none of them helps."""
    step, loss = max(len(medoids), _SHORTLIST_ENTRIES // table.n_items), np.inf
    while len(doubtful := np.setdiff1d(np.flatnonzero(~(changes >= 0)), medoids)):
        moved = False
        for start in range(0, len(doubtful), step):
            walk = Walk(Shortlist(table, medoids, doubtful[start : start + step], exact=True))
            moved |= walk.descend()
            medoids = walk.medoids
        if not (moved and walk.loss < loss):  # rounding could otherwise swap two equals for ever
            break
        changes, loss = table.screen(walk.service, len(medoids)), walk.loss
    return medoids
