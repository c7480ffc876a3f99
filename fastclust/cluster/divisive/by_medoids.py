"""Splitting items that have no mean, around two medoids."""

from typing import Any

import numpy as np

from fastclust.cluster.divisive.split_tree import Cluster, Splitter
from fastclust.distance.pairwise import pairwise_distances
from fastclust.metrics.inputs import Inputs
from fastclust.metrics.precomputed import warn_of_similarities
from fastclust.metrics.subsets import take
from fastclust.metrics.table import MetricName
from fastclust.runtime import checks
from fastclust.runtime.checks import FLOAT64, Array

_MOST_DISTANCES = 2**22  # so every member is a candidate in clusters of up to 2,048
_FEWEST_CANDIDATES = 16


class MedoidSplitter(Splitter):
    """Splits clusters around two medoids.

    Each medoid in turn is replaced by the best candidate, until neither changes. That is PAM's local optimum
    for two clusters. A cluster's inertia is the sum of distances from its medoid, and its `center` is the
    medoid's index.
    """

    def __init__(self, X: Any, n_clusters: int, metric: MetricName, rng: np.random.Generator) -> None:
        inputs = Inputs(metric, None, X=X)
        inputs.require_items("X")
        self.X = inputs.named["X"]
        self.metric = metric
        n_items = inputs.shape[0]
        self.n_rows = n_items
        self.n_clusters = checks.as_cluster_count(n_clusters, n_items)
        self.is_matrix = inputs.metric.items == "matrix"
        if self.is_matrix:
            warn_of_similarities(self.X)
        self.order = rng.permutation(
            n_items
        )  # splits keep this order, so a cluster's first rows are a sample
        candidates = self._candidates(self.order)
        totals = self._distances(candidates, self.order).sum(axis=1)
        self.root = Cluster(0, n_items, float(totals.min()), candidates[totals.argmin()])

    def _candidates(self, rows: Array) -> Array:
        return rows[: max(_MOST_DISTANCES // len(rows), _FEWEST_CANDIDATES)]

    def _distances(self, sources: Array, rows: Array) -> Array:
        """The float64 distances from `sources` to `rows`. An item's distance to itself is 0."""
        if self.is_matrix:
            distances = self.X[np.ix_(sources, rows)].astype(FLOAT64, copy=False)
        else:
            sides = (take(self.X, side) for side in (sources, rows))
            distances = pairwise_distances(*sides, metric=self.metric, dtype=FLOAT64)
        if distances.max() > np.finfo(FLOAT64).max / len(rows):  # their sums could overflow
            checks.explain_failure(X=distances)
        distances[sources[:, None] == rows] = 0
        return distances

    def split(self, clusters: list[Cluster]) -> None:
        for cluster in clusters:
            cluster.halves = self._halves(cluster)

    def _halves(self, cluster: Cluster) -> tuple[Cluster, ...]:
        """Reorder a cluster's rows into two halves and return those, or nothing if it cannot be split."""
        rows = self.order[cluster.start : cluster.stop]
        farthest = rows[self._distances(np.array([cluster.center]), rows).argmax()]
        candidates = np.concatenate([[cluster.center, farthest], self._candidates(rows)])
        distances = self._distances(candidates, rows)
        kept = 0
        other = 1
        loss = np.inf
        while True:
            losses = np.minimum(distances, distances[kept]).sum(axis=1)
            if not losses.min() < loss:
                break
            other = kept
            kept = int(losses.argmin())
            loss = losses.min()
        is_right = distances[kept] < distances[other]
        middle = cluster.stop - int(is_right.sum())
        if not cluster.start < middle < cluster.stop:
            return ()
        rows[:] = np.concatenate([rows[~is_right], rows[is_right]])
        return (
            Cluster(cluster.start, middle, float(distances[other, ~is_right].sum()), candidates[other]),
            Cluster(middle, cluster.stop, float(distances[kept, is_right].sum()), candidates[kept]),
        )
