"""A data set to be clustered many times: around means where the metric has them, else around medoids."""

import copy
from collections.abc import Callable, Sequence
from typing import Any, Self, TypeVar

import numpy as np

from fastclust.cluster.kmeans.fit import kmeans
from fastclust.cluster.kmeans.rows import NoDirections
from fastclust.cluster.kmedoids.kmedoids import kmedoids
from fastclust.distance.assignment import Assignment, assign
from fastclust.evaluate.silhouette.distance_sources import checked_items
from fastclust.metrics.subsets import take
from fastclust.metrics.table import MetricName
from fastclust.runtime.checks import FLOAT64, INT32, Array, Csr, explain_failure
from fastclust.runtime.threads import map_items

Task = TypeVar("Task")
Result = TypeVar("Result")

_MEDOID_SAMPLE = 2000  # the items that medoids are fitted to
_MEDOID_SAMPLE_PER_CLUSTER = 20  # or this many for each cluster, if that is more
_MAX_CONCURRENT_WORK = 10**8  # values x clusters; a longer fit on another thread would hold up Ctrl-C


class ClusterableData:
    """Checked data and its metric, or a subset of that data.

    `data` holds the items that `rows` lists of `full_data`. Centres are means if the metric has them, and
    otherwise the medoids' indices in `full_data`.
    """

    def __init__(self, X: Any, metric: MetricName) -> None:
        inputs = checked_items(X, metric)
        data = inputs.named["X"]
        self.full_data = self.data = data.to_scipy() if isinstance(data, Csr) else data
        self.metric = metric
        self.entry = inputs.metric  # the metric's entry in the table
        self.has_means = self.entry.has_mean
        self.is_matrix = self.entry.items == "matrix"
        self.rows: Array | range = range(inputs.shape[0])

    def __len__(self) -> int:
        return len(self.rows)

    def subset(self, rows: Array) -> Self:
        """The items at these positions, which may repeat."""
        part = copy.copy(self)
        part.rows = rows if isinstance(self.rows, range) else self.rows[rows]
        part.data = self.entry.subset(self.data, rows)
        return part

    def draw(self, size: int, rng: np.random.Generator) -> Array:
        """The sorted indices of `size` random items, or of all if there are no more."""
        return np.sort(rng.choice(len(self), min(size, len(self)), replace=False))

    def sample(self, size: int, rng: np.random.Generator) -> Self:
        """At most `size` random items."""
        return self if len(self) <= size else self.subset(self.draw(size, rng))

    def resample(self, n_clusters: int, rng: np.random.Generator) -> Self:
        """Items drawn with replacement: as many as there are, or as a fit would use."""
        return self.subset(np.sort(rng.integers(len(self), size=self._n_fitted(n_clusters))))

    def centers(self, n_clusters: int, rng: np.random.Generator) -> Array:
        """Fit centres. Medoids take quadratic time, and so are fitted to a sample."""
        if self.has_means:
            try:
                return kmeans(self.data, n_clusters, metric=str(self.metric), rng=rng).centers
            except NoDirections:  # only zero rows were drawn
                return np.zeros((1, self.data.shape[1]), self.data.dtype)
        part = self.sample(self._n_fitted(n_clusters), rng)
        medoids = kmedoids(part.data, n_clusters, metric=self.metric, rng=rng).medoids
        return np.asarray(part.rows)[medoids]

    def assign(self, centers: Array) -> Assignment:
        """Each item's nearest centre, and what it adds to the loss."""
        if self.is_matrix:
            distances = self.full_data[np.ix_(np.asarray(self.rows), centers)]
            return Assignment(distances.argmin(axis=1).astype(INT32), distances.min(axis=1).astype(FLOAT64))
        points = centers if self.has_means else take(self.full_data, centers)
        metric = self.entry.inertia or self.metric
        out = np.empty(len(self), INT32), np.empty(len(self), FLOAT64)
        return assign(self.data, points, metric=metric, out=out)

    def cluster(self, n_clusters: int, rng: np.random.Generator) -> tuple[Array, float]:
        """The labels and the loss of a fit."""
        if self.has_means:
            fit = kmeans(self.data, n_clusters, metric=str(self.metric), rng=rng)
            return fit.labels, fit.inertia
        labels, losses = self.assign(self.centers(n_clusters, rng))
        if losses.max() > np.finfo(FLOAT64).max / len(losses):  # their sum could overflow
            explain_failure(X=losses)
        return labels, float(losses.sum())

    def map_fits(self, fit: Callable[[Task], Result], tasks: Sequence[Task], n_clusters: int) -> list[Result]:
        """Call `fit` on each task. Small fits run concurrently, and large ones in turn on all threads."""
        n_values = sum(map(len, self.data)) if isinstance(self.data, list) else self.data.size
        work = n_values * (n_clusters + (10 if self.has_means else self._n_fitted(n_clusters)))
        return map_items(fit, tasks) if work <= _MAX_CONCURRENT_WORK else list(map(fit, tasks))

    def _n_fitted(self, n_clusters: int) -> int:
        """The number of items that a fit uses."""
        most = max(_MEDOID_SAMPLE, _MEDOID_SAMPLE_PER_CLUSTER * n_clusters)
        return len(self) if self.has_means else min(len(self), most)
