"""A few passes in mini-batches, which do what tens of Lloyd iterations would.

Each batch is taken out of the running sums before it is labelled again, so no row is held in its cluster
by its own pull on the centre. Early passes are *hot*: they forget older batches quickly, as e-means does
(Bessa et al., 2026), which shakes the centres out of poor minima, and they end by moving centres between
regions. With many clusters, later passes offer a row only the centres near its last one.
"""

import numpy as np

from fastclust.cluster.kmeans.constant_features import narrowed
from fastclust.cluster.kmeans.dense_rows import DenseRows
from fastclust.cluster.kmeans.lloyd import Run
from fastclust.cluster.kmeans.minibatch_kernels import (
    Batch,
    RunningSums,
    add_batch,
    label_nearby,
    update_means,
)
from fastclust.cluster.kmeans.regroup import MANY_CLUSTERS, MERGE_DISCOUNT, neighbours_of, regroup
from fastclust.cluster.kmeans.splits import Sample
from fastclust.distance.assignment import search_cost
from fastclust.kernels.float32_screen import centers_of
from fastclust.kernels.int8_screen import label_rows, screens_for
from fastclust.kernels.sorting import order_by_key
from fastclust.runtime.checks import FLOAT64, Array
from fastclust.runtime.threads import map_ranges
from fastclust.simd.panels import padded
from fastclust.simd.target import ROWS

# Per pass, how much more each batch counts than the one before.
_SHORT = 2.5, 2.5, 2.5, 1.5, 1, 1
_LONG = 2.5, 2.5, 2.5, 2.5, 2, 1.5, 1.5, 1, 1
MOST_PASSES = len(_LONG)
_MOST_WORK_FOR_LONG = 2**25  # rows x features x clusters, unless passes are local
_CALM = 0.02  # once a pass moves less than this share of the rows, Lloyd's iteration does as well
_COSTLY_FEATURES = 16  # with fewer, passes are cheap enough to go on for the last thousandth of the loss
_N_BATCHES, _N_NEIGHBOURS = 8, 16
_REGROUPING_ROWS_PER_CLUSTER = 80


def minibatches(source: DenseRows, centers: Array, rows: Array, run: Run) -> tuple[Array, Array, Array]:
    """Improve the centres on `rows`, which are in random order.

    Returns them, and the rows with their last labels.
    """
    n_clusters, narrow = len(centers), narrowed(source, centers, rows)
    if narrow:
        state = _Batches(narrow.source, centers.take(narrow.features, axis=1), np.arange(len(rows)))
    else:
        state = _Batches(source, centers, rows)
    is_local = n_clusters >= MANY_CLUSTERS and len(rows) >= 40 * n_clusters
    growths = _LONG if is_local or len(rows) * centers.size <= _MOST_WORK_FOR_LONG else _SHORT
    for number, growth in enumerate(growths):
        n_moves = state.sweep(growth, locally=is_local and number > 0)
        is_calm = n_moves < _CALM * len(rows) and number > 0 and source.n_features >= _COSTLY_FEATURES
        if growth > 1 and not is_calm:
            state.move_centers()
        before, centers = centers, source.project(state.running.means).copy()
        centers = narrow.widen(centers) if narrow else centers
        run.record(centers, np.square(centers - before, dtype=FLOAT64).sum(axis=1))
        if is_calm or not run.remaining:
            break
    order, labels, _ = state.everything
    return centers, rows[order] if narrow else order, labels


class _Batches:
    """The running sums hold each batch's rows, times that batch's factor."""

    def __init__(self, source: DenseRows, centers: Array, rows: Array) -> None:
        self.source, (self.n_clusters, n_features) = source, centers.shape
        self.everything = Batch(
            rows, np.full(len(rows), -1, np.int32), source.weighted(np.ones(len(rows)), rows)
        )
        self.batches = list(map(Batch, *(np.array_split(part, _N_BATCHES) for part in self.everything)))
        self.factors, self.factor = [0.0] * _N_BATCHES, 1.0
        sums, counts = np.zeros((self.n_clusters, padded(n_features))), np.zeros(self.n_clusters, np.intp)
        self.running = RunningSums(sums, np.zeros(self.n_clusters), counts, centers.astype(FLOAT64))

    def sweep(self, growth: float, locally: bool) -> int:
        """Relabel every batch in turn, and count the rows that left a cluster for another."""
        neighbours, n_moves = self._neighbours() if locally else None, 0
        labelled: list[tuple[Batch, float]] = []
        for number, batch in enumerate(self.batches):
            order = order_by_key(batch.labels + 1, self.n_clusters + 1)  # a cluster's rows share candidates
            for part in batch:
                part[:] = part[order]
            self._add(*labelled, (batch, -self.factors[number]))
            before = batch.labels.copy()
            self._label(batch, neighbours)
            n_moves += int(np.count_nonzero((batch.labels != before) & (before >= 0)))
            self.factors[number] = self.factor = self.factor * growth
            labelled = [(batch, self.factor)]
        self._add(*labelled)
        return n_moves

    def move_centers(self) -> None:
        """Regroup. A changed cluster forgets its rows; a little mass holds its centre until more come."""
        running, latest = self.running, self.batches[-1]
        n_recent = -(-_REGROUPING_ROWS_PER_CLUSTER * self.n_clusters // len(latest.rows))
        recent = Sample(*map(np.concatenate, zip(*self.batches[-n_recent:], strict=True)))
        masses = np.bincount(self.everything.labels, self.everything.weights, self.n_clusters)
        masses *= recent.weights.sum() / masses.sum()
        changed = regroup(self.source, running.means, masses, recent, MERGE_DISCOUNT, least_gain=0)
        mass = self.factor * latest.weights.sum() / self.n_clusters / 2
        running.sums[changed, : self.source.n_features] = running.means[changed] * mass
        running.masses[changed], running.counts[changed] = mass, 1
        renamed = np.arange(self.n_clusters, dtype=np.int32)
        renamed[changed] = -1
        renamed.take(self.everything.labels, out=self.everything.labels)

    def _add(self, *changes: tuple[Batch, float]) -> None:
        def add(first: int, last: int) -> None:
            for batch, factor in changes:
                add_batch(self.source.X, batch, factor, self.running, first, last)
            update_means(self.running, first, last)

        rows_per_cluster = len(changes) * len(self.batches[0].rows) / self.n_clusters
        map_ranges(add, self.n_clusters, (rows_per_cluster + 1) * self.source.measuring_cost)

    def _neighbours(self) -> Array:
        nearest = neighbours_of(self.running.means, _N_NEIGHBOURS).astype(np.int32)
        return np.pad(nearest, [(0, 0), (0, ROWS)], constant_values=self.n_clusters)  # ends in stand-ins

    def _label(self, batch: Batch, neighbours: Array | None) -> None:
        X, centers = self.source.X, centers_of(self.source.place(self.running.means), self.source.frame)
        n_searched = len(batch.rows)
        if neighbours is not None:
            offsets = batch.labels.searchsorted(np.arange(self.n_clusters + 1, dtype=np.int32))
            cost = n_searched / self.n_clusters * search_cost(_N_NEIGHBOURS, X.shape[1])
            map_ranges(
                lambda a, b: label_nearby(X, batch, offsets, centers, neighbours, a, b), self.n_clusters, cost
            )
            n_searched = offsets[0]  # those with no label come first
        screens = screens_for(centers, n_searched)
        map_ranges(
            lambda a, b: label_rows(X, batch.rows[a:b], *screens, batch.labels[a:b], batch.labels[:0]),
            n_searched,
            search_cost(*centers.exact.shape) / 2,
            multiple=32,
        )
