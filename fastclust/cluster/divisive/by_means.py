"""Splitting rows by 2-means, and finding the leaves of new rows."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastclust.cluster.divisive.bisection import Job, bisect, bisect_batch, survey
from fastclust.cluster.divisive.plane_passes import descend
from fastclust.cluster.divisive.planes import aim, separation
from fastclust.cluster.divisive.split_tree import Cluster, Splitter, Tree
from fastclust.cluster.divisive.starts import N_TRIALS
from fastclust.metrics.directions import directions, weigh_zero_rows
from fastclust.metrics.table import find_metric_with_mean
from fastclust.runtime import checks
from fastclust.runtime.checks import FLOAT64, Array, Csr, read_only
from fastclust.runtime.magnitudes import ROUNDING_VARIANCE, SMALLEST_SAFE_SQUARE, has_tiny_values
from fastclust.runtime.memory import require_memory
from fastclust.runtime.settings import thread_count
from fastclust.runtime.threads import map_ranges
from fastclust.simd.target import OCTET

_PASSES = 6  # in a typical split
_SHARED_COST, _INTERRUPTED_COST = 400_000, 10_000_000  # of a pass that repays threads; that Ctrl-C must stop


class MeansSplitter(Splitter):
    """Under cosine the rows are directions. Zero rows have none, so they sit out, as in `kmeans`."""

    side_by_side = True

    def __init__(
        self,
        X: Any,
        n_clusters: int,
        metric: str,
        rng: np.random.Generator,
        sample_weight: ArrayLike | None = None,
        *,
        init: str | Callable[[Any], ArrayLike] = "random",
        n_init: int = 1,
        max_iter: int = 300,
        tol: float = 1e-4,
    ) -> None:
        self.X, self.init = checks.as_matrix(X, "X"), init
        n_rows, n_features = self.X.shape
        spherical = find_metric_with_mean(metric).on_directions
        self.n_rows, self.n_clusters = n_rows, checks.as_cluster_count(n_clusters, n_rows)
        n_init = checks.as_count(n_init, "n_init")
        tree_bytes = (40 + 16 * n_init) * self.n_clusters * n_features
        require_memory(tree_bytes, "the tree's centres and planes", "ask for fewer clusters")
        weights, (rows, is_zero) = checks.as_weights(sample_weight, n_rows), _prepared(self.X, spherical)
        self.order = np.flatnonzero(~is_zero) if spherical else np.arange(n_rows)
        self.zero_weight = weigh_zero_rows(is_zero, weights)
        if spherical and not (len(self.order) if weights is None else weights[self.order].any()):
            raise ValueError("X has no direction to cluster by cosine: every row that has weight is zero")
        self.job = Job(
            rows,
            read_only(np.empty(0) if weights is None else weights),
            8 + 1.5 * len(rows.data) / n_rows if isinstance(rows, Csr) else 3 + rows[0].nbytes / 16,
            rng.random((n_init, N_TRIALS, 3)),
            callable(init),
            not callable(init) and checks.as_choice(init, "init", ("k-means++", "random")) == "k-means++",
            spherical,
            checks.as_count(max_iter, "max_iter"),
            checks.as_real(tol, "tol"),
        )
        self.width = -(-n_features // OCTET) * OCTET + OCTET
        center = np.empty(self.width)
        squares = survey(self.job, self.order, center)
        self.root = self._cluster(0, len(self.order), squares, center)

    def _cluster(self, start: int, stop: int, squares: float, center: Array) -> Cluster:
        if not math.isfinite(squares):
            checks.explain_failure(X=self.X)
        if self.job.spherical:  # for unit rows, the squares are the weight times (1 - length) (1 + length)
            length = math.sqrt(np.square(center[: self.X.shape[1]]).sum())
            squares = squares / (1 + length) if squares > ROUNDING_VARIANCE * center[-OCTET] else 0.0
        return Cluster(start, stop, max(squares, 0.0), center)

    def split(self, clusters: list[Cluster]) -> None:
        job, n = self.job, len(clusters)
        spans = np.array([(cluster.start, cluster.stop) for cluster in clusters])
        planes = np.zeros((n, len(job.draws), 2, self.width), job.X.dtype)
        centers = np.zeros((n, 2, self.width))
        inertias = np.array([(cluster.inertia, 0.0) for cluster in clusters])
        outcomes = np.zeros((n, 2), np.int64)
        if not (job.spherical or isinstance(job.X, Csr)):
            planes[:, :, 0, :-OCTET] = [[cluster.center[:-OCTET]] for cluster in clusters]

        def split_alone(i: int) -> None:
            rows = self.order[spans[i, 0] : spans[i, 1]]
            if callable(self.init):
                self._aim_as_told(self.init, rows, planes[i])
            outcomes[i] = bisect(job, rows, planes[i], centers[i], inertias[i])

        def split_some(start: int, stop: int) -> None:
            bisect_batch(job, self.order, spans, small[start:stop], (planes, centers, inertias, outcomes))

        alone, small, mean_cost = self._share_out((spans[:, 1] - spans[:, 0]).tolist())
        for i in alone:
            split_alone(i)
        if len(small):
            map_ranges(split_some, len(small), mean_cost)
        for i, cluster in enumerate(clusters):
            (winner, size), (left, right) = outcomes[i].tolist(), inertias[i].tolist()
            cluster.halves, cluster.plane, middle = (), planes[i, winner], cluster.start + size
            if size:
                first = self._cluster(cluster.start, middle, left, centers[i, 0])
                cluster.halves = first, self._cluster(middle, cluster.stop, right, centers[i, 1])

    def _share_out(self, sizes: list[int]) -> tuple[list[int], Array, float]:
        """Which clusters get all the threads, which get one each, and the mean cost of the latter."""
        costs, n_init = [size * self.job.row_cost + 4 * self.width for size in sizes], len(self.job.draws)
        fair_share = max(_SHARED_COST, sum(costs) / thread_count() / 1.5)
        limit = 0 if callable(self.init) else min(fair_share, _INTERRUPTED_COST / n_init)
        small = [i for i, cost in enumerate(costs) if cost <= limit]
        mean_cost = _PASSES * n_init * sum(costs[i] for i in small) / max(len(small), 1)
        return [i for i, cost in enumerate(costs) if cost > limit], np.array(small, np.int64), mean_cost

    def _aim_as_told(self, init: Callable[[Any], ArrayLike], rows: Array, planes: Array) -> None:
        """Put each plane between two centres that a user's `init` picks."""
        n_features = self.X.shape[1]
        for plane in planes:
            picked: Any = init(self.X.to_scipy()[rows] if isinstance(self.X, Csr) else self.X[rows])
            pair = checks.as_rows(picked.toarray() if hasattr(picked, "toarray") else picked, "init")
            if pair.shape != (2, n_features):
                raise ValueError(f"init must return centres of shape {(2, n_features)}, got {pair.shape}")
            checks.require_finite(init=pair)
            sums = np.zeros((1, 2, self.width))
            sums[0, :, :n_features], sums[0, :, -OCTET] = pair - plane[0, :n_features], 1
            aim(sums, self.job.spherical, separation(sums, self.job.spherical)[1], plane)

    def require_no_underflow(self, tree: Tree) -> None:
        """Refuse rows that differ by too little for their inertia to be computed."""
        if self.job.spherical or self.X.dtype != FLOAT64:
            return
        if len(tree.leaves) < self.n_clusters or any(
            cluster.inertia < SMALLEST_SAFE_SQUARE for cluster in tree.splits
        ):
            values = self.X.data if isinstance(self.X, Csr) else self.X
            if has_tiny_values(values):
                checks.explain_failure(X=self.X)

    def centers(self, tree: Tree) -> Array:
        """The leaves' means; under cosine, their directions."""
        means = [leaf.center[: self.X.shape[1]] for leaf in tree.leaves]
        if self.job.spherical:
            means = list(directions(read_only(stacked(means, FLOAT64))).rows)
        return stacked(means, self.X.dtype)


def stacked(parts: list[Array], dtype: np.dtype) -> Array:
    """One array, filled in steps that Ctrl-C can end, since centres of wide sparse rows take gigabytes."""
    out = np.empty((len(parts), *(parts[0].shape if parts else ())), dtype)

    def fill(start: int, stop: int) -> None:
        out[start:stop] = parts[start:stop]

    map_ranges(fill, len(parts), out[:1].size)
    return out


class Router(NamedTuple):
    """The planes of a tree, which send each row that it was grown on to that row's leaf."""

    planes: Array
    children: Array
    spherical: bool

    def labels(self, X: Any) -> Array:
        """Each row's leaf."""
        given = checks.as_matrix(X, "X")
        labels, planes = np.zeros(given.shape[0], np.int32), self.planes
        if not len(planes):
            checks.require_finite(X=given)
            return labels
        rows, is_zero = _prepared(given, self.spherical)
        if rows.dtype != planes.dtype:
            planes = planes.astype(FLOAT64)
            rows = rows if isinstance(rows, Csr) else read_only(rows.astype(FLOAT64, copy=False))
        if isinstance(rows, Csr) and planes[:, 0].any():  # move the pivots to the origin
            planes = planes.copy()
            planes[:, 1, -OCTET] += np.einsum("ij,ij->i", planes[:, 0, :-OCTET], planes[:, 1, :-OCTET])
        tree = read_only(planes), read_only(self.children)
        cost = (8 + rows.data.nbytes / len(labels) / 16) * math.log2(len(planes) + 1)
        map_ranges(lambda start, stop: descend(rows, *tree, labels, start, stop), len(labels), cost)
        if labels.min() < 0:
            checks.explain_failure(X=given)
        labels[np.flatnonzero(is_zero)] = 0
        return labels


def _prepared(X: Array | Csr, spherical: bool) -> tuple[Any, Array]:
    """The rows as the kernels take them, and under cosine which are zero."""
    is_zero = np.empty(0, bool)
    if spherical:
        X, is_zero = directions(X)
    if isinstance(X, Csr):
        X = X._replace(data=read_only(X.data.astype(FLOAT64, copy=False)))
    return X, is_zero
