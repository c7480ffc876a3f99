"""Splitting rows by 2-means, and finding the leaves of new rows."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastclust.cluster.divisive.bisection import BisectionProblem, bisect, bisect_batch, mean_and_inertia
from fastclust.cluster.divisive.plane_passes import find_leaves
from fastclust.cluster.divisive.planes import gain_and_gap, place_plane
from fastclust.cluster.divisive.split_tree import Cluster, Splitter, SplitTree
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

_INITS = ("k-means++", "random")
_TYPICAL_PASSES = 6  # over the rows, in one split
# Costs of one pass, in rough nanoseconds.
_LEAST_THREADED_COST = 400_000  # a cheaper pass does not repay sharing among threads
_MOST_BATCHED_COST = 10_000_000  # a dearer one is driven from Python, so that Ctrl-C can stop it


class MeansSplitter(Splitter):
    """Splits clusters by 2-means.

    Under cosine the rows are directions. Zero rows have none, so they are left out, as in `kmeans`.
    """

    splits_in_batches = True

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
        self.X = checks.as_matrix(X, "X")
        self.init = init
        n_rows, n_features = self.X.shape
        spherical = find_metric_with_mean(metric).on_directions
        self.n_rows = n_rows
        self.n_clusters = checks.as_cluster_count(n_clusters, n_rows)
        n_init = checks.as_count(n_init, "n_init")
        tree_bytes = (40 + 16 * n_init) * self.n_clusters * n_features
        require_memory(tree_bytes, "the tree's centres and planes", "ask for fewer clusters")
        weights = checks.as_weights(sample_weight, n_rows)
        rows, is_zero = _prepared(self.X, spherical)
        self.order = np.flatnonzero(~is_zero) if spherical else np.arange(n_rows)
        self.zero_weight = weigh_zero_rows(is_zero, weights)
        if spherical and not (len(self.order) if weights is None else weights[self.order].any()):
            raise ValueError("X has no direction to cluster by cosine: every row that has weight is zero")
        self.problem = BisectionProblem(
            X=rows,
            weights=read_only(np.empty(0) if weights is None else weights),
            row_cost=_row_cost(rows),
            draws=rng.random((n_init, N_TRIALS, 3)),
            has_user_init=callable(init),
            kmeans_plus_plus=not callable(init) and checks.as_choice(init, "init", _INITS) == "k-means++",
            spherical=spherical,
            max_iter=checks.as_count(max_iter, "max_iter"),
            tol=checks.as_real(tol, "tol"),
        )
        self.width = (math.ceil(n_features / OCTET) + 1) * OCTET  # see `row_operations.py`
        center = np.empty(self.width)
        squares = mean_and_inertia(self.problem, self.order, center)
        self.root = self._cluster(0, len(self.order), squares, center)

    def _cluster(self, start: int, stop: int, squares: float, center: Array) -> Cluster:
        """A cluster whose rows have this sum of `squares` about their mean."""
        if not math.isfinite(squares):
            checks.explain_failure(X=self.X)
        if self.problem.spherical:
            # For unit rows, squares = weight (1 - length) (1 + length), and inertia = weight (1 - length).
            length = math.sqrt(np.square(center[: self.X.shape[1]]).sum())
            squares = squares / (1 + length) if squares > ROUNDING_VARIANCE * center[-OCTET] else 0.0
        return Cluster(start, stop, max(squares, 0.0), center)

    def split(self, clusters: list[Cluster]) -> None:
        problem = self.problem
        n_clusters = len(clusters)
        spans = np.array([(cluster.start, cluster.stop) for cluster in clusters])
        planes = np.zeros((n_clusters, len(problem.draws), 2, self.width), problem.X.dtype)
        centers = np.zeros((n_clusters, 2, self.width))
        inertias = np.array([(cluster.inertia, 0.0) for cluster in clusters])
        outcomes = np.zeros((n_clusters, 2), np.int64)  # the best plane, and the size of the first half
        if not (problem.spherical or isinstance(problem.X, Csr)):  # the pivot is the cluster's mean
            planes[:, :, 0, :-OCTET] = [[cluster.center[:-OCTET]] for cluster in clusters]

        def split_large(i: int) -> None:
            rows = self.order[spans[i, 0] : spans[i, 1]]
            if callable(self.init):
                self._planes_from_init(self.init, rows, planes[i])
            outcomes[i] = bisect(problem, rows, planes[i], centers[i], inertias[i])

        def split_small(start: int, stop: int) -> None:
            bisect_batch(problem, self.order, spans, small[start:stop], (planes, centers, inertias, outcomes))

        large, small, mean_cost = self._schedule((spans[:, 1] - spans[:, 0]).tolist())
        for i in large:
            split_large(i)
        if len(small):
            map_ranges(split_small, len(small), mean_cost)
        for i, cluster in enumerate(clusters):
            winner, size = outcomes[i].tolist()
            left_squares, right_squares = inertias[i].tolist()
            cluster.halves = ()
            cluster.plane = planes[i, winner]
            middle = cluster.start + size
            if size:
                first = self._cluster(cluster.start, middle, left_squares, centers[i, 0])
                cluster.halves = first, self._cluster(middle, cluster.stop, right_squares, centers[i, 1])

    def _schedule(self, sizes: list[int]) -> tuple[list[int], Array, float]:
        """Which clusters get all the threads, which get one each, and the mean cost of the latter."""
        costs = [size * self.problem.row_cost + 4 * self.width for size in sizes]
        n_init = len(self.problem.draws)
        fair_share = max(_LEAST_THREADED_COST, sum(costs) / thread_count() / 1.5)
        limit = 0 if callable(self.init) else min(fair_share, _MOST_BATCHED_COST / n_init)
        small = [i for i, cost in enumerate(costs) if cost <= limit]
        mean_cost = _TYPICAL_PASSES * n_init * sum(costs[i] for i in small) / max(len(small), 1)
        large = [i for i, cost in enumerate(costs) if cost > limit]
        return large, np.array(small, np.int64), mean_cost

    def _planes_from_init(self, init: Callable[[Any], ArrayLike], rows: Array, planes: Array) -> None:
        """Put each plane between two centres that a user's `init` picks."""
        n_features = self.X.shape[1]
        for plane in planes:
            picked: Any = init(self.X.to_scipy()[rows] if isinstance(self.X, Csr) else self.X[rows])
            pair = checks.as_rows(picked.toarray() if hasattr(picked, "toarray") else picked, "init")
            if pair.shape != (2, n_features):
                raise ValueError(f"init must return centres of shape {(2, n_features)}, got {pair.shape}")
            checks.require_finite(init=pair)
            sums = np.zeros((1, 2, self.width))
            sums[0, :, :n_features] = pair - plane[0, :n_features]
            sums[0, :, -OCTET] = 1
            _, gap = gain_and_gap(sums, self.problem.spherical)
            place_plane(sums, self.problem.spherical, gap, plane)

    def require_no_underflow(self, tree: SplitTree) -> None:
        """Refuse rows that differ by too little for their inertia to be computed."""
        if self.problem.spherical or self.X.dtype != FLOAT64:
            return
        has_tiny_split = any(cluster.inertia < SMALLEST_SAFE_SQUARE for cluster in tree.splits)
        if has_tiny_split or len(tree.leaves) < self.n_clusters:
            values = self.X.data if isinstance(self.X, Csr) else self.X
            if has_tiny_values(values):
                checks.explain_failure(X=self.X)

    def centers(self, tree: SplitTree) -> Array:
        """The leaves' means; under cosine, their directions."""
        means = [leaf.center[: self.X.shape[1]] for leaf in tree.leaves]
        if self.problem.spherical:
            means = list(directions(read_only(stacked(means, FLOAT64))).rows)
        return stacked(means, self.X.dtype)


def _row_cost(X: Array | Csr) -> float:
    """Rough nanoseconds for one row in one pass."""
    if isinstance(X, Csr):
        return 8 + 1.5 * len(X.data) / X.shape[0]
    return 3 + X[0].nbytes / 16


def stacked(parts: list[Array], dtype: np.dtype) -> Array:
    """Stack the arrays in steps that Ctrl-C can stop, since centres of wide sparse rows take gigabytes."""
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
        labels = np.zeros(given.shape[0], np.int32)
        planes = self.planes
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
        map_ranges(lambda start, stop: find_leaves(rows, *tree, labels, start, stop), len(labels), cost)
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
