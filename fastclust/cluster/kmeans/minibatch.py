"""A few passes in mini-batches, which do what tens of Lloyd iterations would.

Each batch is taken out of the running sums before it is labelled again, so no row is held in its cluster
by its own pull on the centre. Early passes forget older batches quickly, as e-means does (Bessa et al.,
2026), which moves the centres out of poor minima. Each of those passes ends by regrouping. With many
clusters, later passes compare a row only with the centres near its last one.
"""

import numpy as np

from fastclust.cluster.kmeans.constant_features import drop_constant_features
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
_SHORT_SCHEDULE = 2.5, 2.5, 2.5, 1.5, 1, 1
_LONG_SCHEDULE = 2.5, 2.5, 2.5, 2.5, 2, 1.5, 1.5, 1, 1
MOST_PASSES = len(_LONG_SCHEDULE)
_MOST_WORK_FOR_LONG = 2**25  # rows x features x clusters, unless passes are local
# Once a pass moves less than this share of the rows, Lloyd's iteration does as well.
_FEW_MOVES = 0.02
_COSTLY_FEATURES = 16  # with fewer, passes are cheap enough to go on for the last thousandth of the loss
_N_BATCHES = 8
_N_NEIGHBOURS = 16
_REGROUPING_ROWS_PER_CLUSTER = 80


def minibatches(data: DenseRows, centers: Array, rows: Array, run: Run) -> tuple[Array, Array, Array]:
    """Improve the centres on `rows`, which are in random order.

    Returns them, and the rows with their last labels.
    """
    n_clusters = len(centers)
    reduced = drop_constant_features(data, centers, rows)
    if reduced:
        batches = _Batches(reduced.data, centers.take(reduced.features, axis=1), np.arange(len(rows)))
    else:
        batches = _Batches(data, centers, rows)
    is_local = n_clusters >= MANY_CLUSTERS and len(rows) >= 40 * n_clusters
    growths = (
        _LONG_SCHEDULE if is_local or len(rows) * centers.size <= _MOST_WORK_FOR_LONG else _SHORT_SCHEDULE
    )
    for number, growth in enumerate(growths):
        n_moves = batches.sweep(growth, locally=is_local and number > 0)
        has_few_moves = (
            n_moves < _FEW_MOVES * len(rows) and number > 0 and data.n_features >= _COSTLY_FEATURES
        )
        if growth > 1 and not has_few_moves:
            batches.merge_and_split()
        before = centers
        centers = data.project(batches.running.means).copy()
        centers = reduced.restore_features(centers) if reduced else centers
        run.record(centers, np.square(centers - before, dtype=FLOAT64).sum(axis=1))
        if has_few_moves or not run.remaining:
            break
    order, labels, _ = batches.everything
    return centers, rows[order] if reduced else order, labels


class _Batches:
    """The batches, and the running sums, which hold each batch's rows times that batch's factor."""

    def __init__(self, data: DenseRows, centers: Array, rows: Array) -> None:
        self.data = data
        self.n_clusters, n_features = centers.shape
        self.everything = Batch(
            rows, np.full(len(rows), -1, np.int32), data.weighted(np.ones(len(rows)), rows)
        )
        # The batches are views, so their labels are those of `everything`.
        columns = [np.array_split(column, _N_BATCHES) for column in self.everything]
        self.batches = list(map(Batch, *columns))
        self.factors = [0.0] * _N_BATCHES
        self.factor = 1.0
        sums = np.zeros((self.n_clusters, padded(n_features)))
        counts = np.zeros(self.n_clusters, np.intp)
        self.running = RunningSums(sums, np.zeros(self.n_clusters), counts, centers.astype(FLOAT64))

    def sweep(self, growth: float, locally: bool) -> int:
        """Relabel every batch in turn, and count the rows that left a cluster for another."""
        neighbours = self._neighbours() if locally else None
        n_moves = 0
        labelled: list[tuple[Batch, float]] = []
        for number, batch in enumerate(self.batches):
            order = order_by_key(batch.labels + 1, self.n_clusters + 1)  # a cluster's rows share candidates
            for part in batch:
                part[:] = part[order]
            # One call adds the previous batch back, and takes this one out.
            self._add(*labelled, (batch, -self.factors[number]))
            before = batch.labels.copy()
            self._label(batch, neighbours)
            n_moves += int(np.count_nonzero((batch.labels != before) & (before >= 0)))
            self.factor *= growth
            self.factors[number] = self.factor
            labelled = [(batch, self.factor)]
        self._add(*labelled)
        return n_moves

    def merge_and_split(self) -> None:
        """Merge and split clusters.

        The rows of a changed cluster lose their labels. Its sums restart from a small mass at the new
        centre, which keeps it in place until rows are assigned to it.
        """
        running = self.running
        latest = self.batches[-1]
        n_recent = -(-_REGROUPING_ROWS_PER_CLUSTER * self.n_clusters // len(latest.rows))
        recent = Sample(*map(np.concatenate, zip(*self.batches[-n_recent:], strict=True)))
        masses = np.bincount(self.everything.labels, self.everything.weights, self.n_clusters)
        masses *= recent.weights.sum() / masses.sum()
        changed = regroup(self.data, running.means, masses, recent, MERGE_DISCOUNT, least_gain=0)
        mass = self.factor * latest.weights.sum() / self.n_clusters / 2
        running.sums[changed, : self.data.n_features] = running.means[changed] * mass
        running.masses[changed] = mass
        running.counts[changed] = 1
        new_labels = np.arange(self.n_clusters, dtype=np.int32)
        new_labels[changed] = -1
        new_labels.take(self.everything.labels, out=self.everything.labels)

    def _add(self, *changes: tuple[Batch, float]) -> None:
        """Add each batch, times its factor, to the running sums, and update the means."""

        def add(first: int, last: int) -> None:
            for batch, factor in changes:
                add_batch(self.data.X, batch, factor, self.running, first, last)
            update_means(self.running, first, last)

        rows_per_cluster = len(changes) * len(self.batches[0].rows) / self.n_clusters
        map_ranges(add, self.n_clusters, (rows_per_cluster + 1) * self.data.measuring_cost)

    def _neighbours(self) -> Array:
        nearest = neighbours_of(self.running.means, _N_NEIGHBOURS).astype(np.int32)
        # Pad each list to whole tiles with an index that is no real centre.
        return np.pad(nearest, [(0, 0), (0, ROWS)], constant_values=self.n_clusters)

    def _label(self, batch: Batch, neighbours: Array | None) -> None:
        X = self.data.X
        centers = centers_of(self.data.place(self.running.means), self.data.frame)
        n_searched = len(batch.rows)
        if neighbours is not None:
            offsets = batch.labels.searchsorted(np.arange(self.n_clusters + 1, dtype=np.int32))
            cost = n_searched / self.n_clusters * search_cost(_N_NEIGHBOURS, X.shape[1])
            map_ranges(
                lambda start, stop: label_nearby(X, batch, offsets, centers, neighbours, start, stop),
                self.n_clusters,
                cost,
            )
            n_searched = offsets[0]  # those with no label come first
        screens = screens_for(centers, n_searched)
        map_ranges(
            lambda start, stop: label_rows(
                X, batch.rows[start:stop], *screens, batch.labels[start:stop], batch.labels[:0]
            ),
            n_searched,
            search_cost(*centers.exact.shape) / 2,
            multiple=32,
        )
