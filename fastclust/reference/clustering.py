"""k-means, as the textbooks have it."""

import itertools
import math
import statistics
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from numpy import float32
from numpy.random import default_rng

from fastclust.reference.distances import (
    Row,
    Rows,
    as_lists,
    assign,
    cluster_diameters,
    nearest,
    squared_distance,
    unit,
)

POOL_SIZE = 66


class Seeds(NamedTuple):
    centers: list[Row]
    indices: list[int]


class KMeansResult(NamedTuple):
    centers: list[Row]
    labels: list[int]
    inertia: float
    n_iter: int
    converged: bool
    trial_scores: list[float]


def kmeans_plusplus(
    X: Rows, n_clusters: int, *, sample_weight: Sequence[float] | None = None, rng: Any = None
) -> Seeds:
    """Each centre is the best of a few rows, drawn in proportion to weight times squared distance."""
    rows = as_lists(X)
    weights = [1.0] * len(rows) if sample_weight is None else list(map(float, sample_weight))
    indices = _greedy_rows(rows, weights, n_clusters, _generators(rng, 1)[0])
    return Seeds([rows[i] for i in indices], indices)


def _generators(rng: Any, n_trials: int) -> list[Any]:
    return [default_rng(seed) for seed in default_rng(rng).integers(2**63, size=n_trials)]


def _greedy_rows(rows: list[Row], weights: Row, n_clusters: int, rng: Any) -> list[int]:
    def draw(chances: Row, uniform: float) -> int:
        running = list(itertools.accumulate(chances))
        return next(i for i, reached in enumerate(running) if reached > uniform * running[-1])

    def costs_with(i: int) -> Row:
        return [
            min(cost, weight * squared_distance(row, rows[i]))
            for cost, weight, row in zip(costs, weights, rows, strict=True)
        ]

    n_trials, chosen = 2 + int(math.log(n_clusters)), [draw(weights, rng.random())]
    costs = [math.inf] * len(rows)
    costs = costs_with(chosen[0])
    while len(chosen) < n_clusters and any(costs):
        # Rows are drawn ahead of need, and thinned by how far their cost has fallen since.
        n_steps = min(1 + len(chosen) // 3, n_clusters - len(chosen))
        uniforms = rng.random((2, min(n_steps * (n_trials + 1) - 1, POOL_SIZE)))
        costs_when_drawn, trials = costs, []
        for uniform, acceptance in zip(*uniforms, strict=True):
            i = draw(costs_when_drawn, uniform)
            if costs[i] > acceptance * costs_when_drawn[i] and len(chosen) < n_clusters:
                trials.append(i)
            if len(trials) == n_trials:
                chosen.append(min(trials, key=lambda i: math.fsum(costs_with(i))))
                costs, trials = costs_with(chosen[-1]), []
    spare = [i for i, weight in enumerate(weights) if weight > 0 and i not in chosen]
    return list(itertools.islice(itertools.cycle(chosen + spare), n_clusters))


def _random_rows(rows: list[Row], weights: Row, n_clusters: int, rng: Any) -> list[int]:
    chances = None if set(weights) == {1} else [weight / sum(weights) for weight in weights]
    drawn = rng.choice(len(rows), min(n_clusters, sum(map(bool, weights))), replace=False, p=chances)
    return list(itertools.islice(itertools.cycle(drawn), n_clusters))


def kmeans(
    X: Rows,
    n_clusters: int,
    *,
    init: str | Rows = "k-means++",
    n_init: int = 1,
    select: str = "inertia",
    max_iter: int = 300,
    tol: float = 1e-4,
    cutoff: float | None = None,
    algorithm: str = "auto",
    metric: str = "euclidean",
    sample_weight: Sequence[float] | None = None,
    rng: Any = None,
) -> KMeansResult:
    """The best of `n_init` runs of Lloyd's algorithm. Here "auto" never explores.

    Under "auto", a run also goes on while the next means would gain more than ``10 * tol`` of the loss.
    """
    data = as_lists(X)
    weights = [1.0] * len(data) if sample_weight is None else list(map(float, sample_weight))
    narrow = getattr(X, "itemsize", 8) <= 2 or getattr(X, "dtype", None) == "float32"
    lloyd = _Lloyd(data, weights, metric == "cosine", narrow)

    max_gain = 10 * tol if algorithm == "auto" and cutoff is None else None
    fits = []
    for generator in _generators(rng, n_init if isinstance(init, str) else 1):
        if isinstance(init, str):
            choose = _greedy_rows if init == "k-means++" else _random_rows
            start = [lloyd.rows[i] for i in choose(lloyd.rows, lloyd.weights, n_clusters, generator)]
        else:
            start = as_lists(init)
        centers, n_iter, converged = lloyd.run(start, max_iter, tol, cutoff, max_gain)
        labels, distances = assign(data, centers, metric="cosine" if metric == "cosine" else "sqeuclidean")
        score = inertia = math.fsum(
            weight * distance for weight, distance in zip(weights, distances, strict=True)
        )
        if select != "inertia":
            score = (max if select == "max_diameter" else statistics.fmean)(
                cluster_diameters(data, labels, metric=metric)
            )
        fits.append(KMeansResult(centers, labels, inertia, n_iter, converged, [score]))
    best = min(fits, key=lambda fit: (fit.trial_scores, fit.inertia))
    return best._replace(trial_scores=[fit.trial_scores[0] for fit in fits])


class _Lloyd:
    """Spherical k-means is the same iteration on directions. Zero rows have none, and so get no weight."""

    def __init__(self, rows: list[Row], weights: Row, spherical: bool, narrow: bool) -> None:
        self.place: Callable[[Row], Row] = unit if spherical else list
        self.rows: list[Row] = list(map(self.place, rows))
        self.spherical, self.narrow = spherical, narrow
        self.weights = [
            weight * (any(row) or not spherical) for weight, row in zip(weights, rows, strict=True)
        ]
        self.resolution = spherical * (4 * 2.0 ** (-23 if narrow else -52)) ** 2  # one direction, rounded

    def run(
        self, start: list[Row], max_iter: int, tol: float, cutoff: float | None, max_gain: float | None
    ) -> tuple[list[Row], int, bool]:
        tolerance = tol * statistics.fmean(map(statistics.pvariance, zip(*self.rows, strict=True)))
        centers, n_iter, converged = list(map(self.rounded, start)), 0, False
        while n_iter < max_iter and not converged:
            labels, claims = self.assign(centers)
            for cluster, i in claims:
                labels[i] = cluster
            before = centers
            centers = [self.mean(labels, cluster) or old for cluster, old in enumerate(centers)]
            shifts = list(map(squared_distance, map(self.place, before), map(self.place, centers)))
            converged = (
                sum(shifts) <= tolerance if cutoff is None else max(shifts) ** 0.5 < cutoff or not any(shifts)
            )
            converged = converged and (max_gain is None or self.gains_at_most(centers, max_gain))
            n_iter += 1
        for _ in range(len(centers)):
            if not (claims := self.assign(centers)[1]):
                break
            for cluster, i in claims:
                centers[cluster] = self.rounded(self.rows[i])
        return centers, n_iter, converged

    def gains_at_most(self, centers: list[Row], share: float) -> bool:
        """Whether no empty cluster can take a row, and the means would gain at most `share` of the loss."""
        labels, claims = self.assign(centers)
        points = list(map(self.place, centers))
        means = [self.place(self.mean(labels, cluster) or old) for cluster, old in enumerate(centers)]
        gain = loss = 0.0
        for row, weight, label in zip(self.rows, self.weights, labels, strict=True):
            gain += weight * squared_distance(means[label], points[label])
            loss += weight * squared_distance(row, points[label])
        return not claims and gain <= share * loss

    def assign(self, centers: list[Row]) -> tuple[list[int], list[tuple[int, int]]]:
        """The labels; and for each empty cluster, the farthest row left that has weight and is off centre."""
        points = list(map(self.place, centers))
        labels, squared = zip(*(nearest(row, points) for row in self.rows), strict=True)
        counted = [i for i, weight in enumerate(self.weights) if weight > 0]
        empty = sorted(set(range(len(centers))) - {labels[i] for i in counted})
        farthest = sorted((i for i in counted if squared[i] > self.resolution), key=lambda i: -squared[i])
        return list(labels), list(zip(empty, farthest, strict=False))

    def mean(self, labels: list[int], cluster: int) -> Row | None:
        """The exact weighted mean, rounded; None if there is no weight, or no direction."""
        members = [
            (Fraction(self.weights[i]), self.rows[i]) for i, label in enumerate(labels) if label == cluster
        ]
        if not (mass := sum(weight for weight, _ in members)):
            return None
        mean = [
            float(sum(weight * Fraction(row[j]) for weight, row in members) / mass)
            for j in range(len(self.rows[0]))
        ]
        return self.rounded(mean) if any(mean) or not self.spherical else None

    def rounded(self, center: Row) -> Row:
        return [float(float32(value)) if self.narrow else value for value in self.place(center)]
