"""Between a user's data and metric, and the plain least-squares problem that k-means solves."""

import math

import numpy as np
from numpy.typing import ArrayLike

from fastclust.backends import load_backend
from fastclust.distance.diameters import cluster_diameters
from fastclust.distance.metrics import directions
from fastclust.runtime import checks
from fastclust.runtime.checks import Array
from fastclust.sources.dense import DenseRows
from fastclust.sources.partition import Partition


class Problem:
    """Under cosine, the rows searched are directions. Zero rows have none, so they sit out the fit."""

    def __init__(self, X: ArrayLike, sample_weight: ArrayLike | None, metric: str, backend: str) -> None:
        self.metric = checks.as_choice(metric, "metric", ("euclidean", "sqeuclidean", "cosine"))
        self.X, self.backend = checks.as_rows(X, "X"), backend
        weights = checks.as_weights(sample_weight, len(self.X))
        rows, spherical = self.X, metric == "cosine"
        self.zero_rows, self.zero_weight = np.empty(0, np.intp), 0.0
        if spherical:
            rows, is_zero = directions(self.X, load_backend(backend))
            self.zero_rows = np.flatnonzero(is_zero)
        if len(self.zero_rows):
            weights = np.ones(len(rows)) if weights is None else weights
            if not weights[~is_zero].any():
                raise ValueError(
                    "X has no direction to cluster by cosine: every row of positive weight is zero"
                )
            self.zero_weight, weights[is_zero] = weights[is_zero].sum(), 0
        self.source = DenseRows(rows, weights, self.X.dtype, spherical)

    def as_start(self, init: ArrayLike, n_clusters: int) -> Array:
        """Check a user's starting centres, and copy them."""
        centers, shape = checks.as_rows(init, "init"), (n_clusters, self.source.n_features)
        if centers.shape != shape:
            raise ValueError(f"init must have shape (n_clusters, n_features) = {shape}, got {centers.shape}")
        checks.require_finite(init=centers)
        if self.source.spherical and not centers.any(axis=1).all():
            raise ValueError(f"init has no direction in row {centers.any(axis=1).argmin()}, which is zero")
        if not self.source.spherical and float(np.abs(centers).max()) > min(
            1e150, float(np.finfo(self.X.dtype).max)
        ):
            checks.explain_failure(X=self.X, init=centers)
        return self.source.project(centers).copy()

    def outcome(self, partition: Partition) -> tuple[Array, float]:
        """A finished fit's labels and inertia."""
        labels, inertia = partition.labels, partition.loss()
        if self.source.spherical:  # a zero row is at 1 from every centre, so the first one wins
            labels[self.zero_rows], inertia = 0, inertia / 2 + self.zero_weight
        if not math.isfinite(inertia):
            raise ValueError("the inertia overflows: rescale X or sample_weight")
        return labels, float(inertia)

    def score(self, select: str, labels: Array, inertia: float) -> float:
        """What trials are ranked by."""
        if select == "inertia":
            return inertia
        widths = cluster_diameters(self.X, labels, metric=self.metric, backend=self.backend)
        return float(widths.max() if select == "max_diameter" else math.fsum(widths) / len(widths))
