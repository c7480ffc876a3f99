"""Between a user's data and metric, and the plain least-squares problem that k-means solves."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastclust.backends import backend_for, load_backend
from fastclust.distance import sparse
from fastclust.distance.diameters import cluster_diameters
from fastclust.distance.metrics import directions
from fastclust.kernels.settle import Stopping
from fastclust.runtime import checks
from fastclust.runtime.checks import Array, Csr
from fastclust.sources.partition import Partition, as_source


class NoDirections(ValueError):
    """Under cosine, no row can move a centre."""


class Problem:
    """Under cosine, the rows searched are directions. Zero rows have none, so they sit out the fit."""

    def __init__(
        self, X: ArrayLike, sample_weight: ArrayLike | None, metric: str, backend: str | None
    ) -> None:
        self.metric = checks.as_choice(metric, "metric", ("euclidean", "sqeuclidean", "cosine"))
        self.X = rows = checks.as_matrix(X, "X")
        self.backend = backend_for(rows, backend)
        weights, spherical = checks.as_weights(sample_weight, rows.shape[0]), metric == "cosine"
        self.zero_rows, self.zero_weight = np.empty(0, np.intp), 0.0
        if spherical:
            rows, is_zero = (
                sparse.directions(rows)
                if isinstance(rows, Csr)
                else directions(rows, load_backend(self.backend))
            )
            self.zero_rows = np.flatnonzero(is_zero)
        if len(self.zero_rows):
            weights = np.ones(len(is_zero)) if weights is None else weights
            if not weights[~is_zero].any():
                raise NoDirections(
                    "X has no direction to cluster by cosine: every row that has weight is zero"
                )
            self.zero_weight, weights[is_zero] = weights[is_zero].sum(), 0
        self.source = as_source(rows, weights, self.X.dtype, spherical)

    def given_rows(self) -> Any:
        """X, as a user's function expects it."""
        return self.X.to_scipy() if isinstance(self.X, Csr) else self.X

    def stopping(self, tol: float, cutoff: float | None) -> Stopping:
        """When centres count as settled. If nothing moves they always do."""
        tol, variance = checks.as_real(tol, "tol"), float(self.source.variance)
        if cutoff is None:
            return Stopping(tol * variance if variance else 0.0, 0.0)
        cutoff = checks.as_real(cutoff, "cutoff")
        return Stopping(0.0, cutoff * cutoff)

    def as_start(self, init: ArrayLike, n_clusters: int) -> Array:
        """Check a user's starting centres, and copy them."""
        init = init.toarray() if hasattr(init, "toarray") else init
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
        widths = cluster_diameters(self.given_rows(), labels, metric=self.metric, backend=self.backend)
        return float(widths.max() if select == "max_diameter" else math.fsum(widths) / len(widths))
