"""k-means: greedy k-means++ seeding, and Lloyd's algorithm."""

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

POOL_SIZE = 66  # the most candidates that seeding draws at once; the fast version must draw as many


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
    """The row numbers that greedy k-means++ chooses. A row's cost is its weighted squared distance."""

    def draw(chances: Row, uniform: float) -> int:
        running = list(itertools.accumulate(chances))
        return next(i for i, reached in enumerate(running) if reached > uniform * running[-1])

    def costs_with(i: int) -> Row:
        return [
            min(cost, weight * squared_distance(row, rows[i]))
            for cost, weight, row in zip(costs, weights, rows, strict=True)
        ]

    n_trials = 2 + int(math.log(n_clusters))
    chosen = [draw(weights, rng.random())]
    costs = [math.inf] * len(rows)
    costs = costs_with(chosen[0])
    while len(chosen) < n_clusters and any(costs):
        # Candidates for several steps are drawn at once. Costs fall as centres are added, so a candidate is
        # accepted with probability (cost now) / (cost when drawn), which is rejection sampling.
        n_steps = min(1 + len(chosen) // 3, n_clusters - len(chosen))
        n_candidates = min(n_steps * (n_trials + 1) - 1, POOL_SIZE)
        uniforms = rng.random((2, n_candidates))
        costs_when_drawn = costs
        trials = []
        for uniform, acceptance in zip(*uniforms, strict=True):
            i = draw(costs_when_drawn, uniform)
            if costs[i] > acceptance * costs_when_drawn[i] and len(chosen) < n_clusters:
                trials.append(i)
            if len(trials) == n_trials:
                chosen.append(min(trials, key=lambda i: math.fsum(costs_with(i))))
                costs = costs_with(chosen[-1])
                trials = []
    # If every cost is zero too early, take the other rows that have weight, and then repeat rows.
    spare = [i for i, weight in enumerate(weights) if weight > 0 and i not in chosen]
    return list(itertools.islice(itertools.cycle(chosen + spare), n_clusters))


def _random_rows(rows: list[Row], weights: Row, n_clusters: int, rng: Any) -> list[int]:
    """Row numbers drawn by weight, without replacement. They repeat only if too few rows have weight."""
    chances = None if set(weights) == {1} else [weight / sum(weights) for weight in weights]
    n_with_weight = sum(weight > 0 for weight in weights)
    drawn = rng.choice(len(rows), min(n_clusters, n_with_weight), replace=False, p=chances)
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
    """The best of `n_init` runs of Lloyd's algorithm. Here "auto" adds no local search.

    Under "auto", a run also goes on while the next means would gain more than ``10 * tol`` of the loss.
    """
    data = as_lists(X)
    weights = [1.0] * len(data) if sample_weight is None else list(map(float, sample_weight))
    is_float32 = getattr(X, "itemsize", 8) <= 2 or getattr(X, "dtype", None) == "float32"
    lloyd = _Lloyd(data, weights, metric == "cosine", is_float32)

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
        inertia = math.fsum(weight * distance for weight, distance in zip(weights, distances, strict=True))
        if select == "inertia":
            score = inertia
        else:
            diameters = cluster_diameters(data, labels, metric=metric)
            score = max(diameters) if select == "max_diameter" else statistics.fmean(diameters)
        fits.append(KMeansResult(centers, labels, inertia, n_iter, converged, [score]))
    best = min(fits, key=lambda fit: (fit.trial_scores, fit.inertia))
    return best._replace(trial_scores=[fit.trial_scores[0] for fit in fits])


class _Lloyd:
    """Lloyd's algorithm on weighted rows.

    Spherical k-means is the same iteration on unit rows. A zero row has no direction, and so gets no weight.
    """

    def __init__(self, rows: list[Row], weights: Row, spherical: bool, is_float32: bool) -> None:
        self.project: Callable[[Row], Row] = unit if spherical else list
        self.rows: list[Row] = list(map(self.project, rows))
        self.spherical = spherical
        self.is_float32 = is_float32
        self.weights = [
            0.0 if spherical and not any(row) else weight for weight, row in zip(weights, rows, strict=True)
        ]
        # Unit rows within this squared distance of each other are one direction, rounded differently.
        epsilon = 2.0**-23 if is_float32 else 2.0**-52
        self.resolution = (4 * epsilon) ** 2 if spherical else 0.0

    def run(
        self, start: list[Row], max_iter: int, tol: float, cutoff: float | None, max_gain: float | None
    ) -> tuple[list[Row], int, bool]:
        """The final centres, the number of iterations, and whether they converged."""
        tolerance = tol * statistics.fmean(map(statistics.pvariance, zip(*self.rows, strict=True)))
        centers = list(map(self.rounded, start))
        n_iter = 0
        converged = False
        while n_iter < max_iter and not converged:
            labels, relocations = self.assign(centers)
            for cluster, i in relocations:
                labels[i] = cluster
            before = centers
            centers = [self.mean(labels, cluster) or old for cluster, old in enumerate(centers)]
            shifts = list(map(squared_distance, map(self.project, before), map(self.project, centers)))
            if cutoff is None:
                converged = sum(shifts) <= tolerance
            else:
                converged = max(shifts) ** 0.5 < cutoff or not any(shifts)
            converged = converged and (max_gain is None or self.gains_at_most(centers, max_gain))
            n_iter += 1
        # The last update may have emptied a cluster, and filling that one may empty another.
        for _ in range(len(centers)):
            _, relocations = self.assign(centers)
            if not relocations:
                break
            for cluster, i in relocations:
                centers[cluster] = self.rounded(self.rows[i])
        return centers, n_iter, converged

    def gains_at_most(self, centers: list[Row], share: float) -> bool:
        """Whether no empty cluster can take a row, and the means would gain at most `share` of the loss."""
        labels, relocations = self.assign(centers)
        points = list(map(self.project, centers))
        means = [self.project(self.mean(labels, cluster) or old) for cluster, old in enumerate(centers)]
        gain = loss = 0.0
        for row, weight, label in zip(self.rows, self.weights, labels, strict=True):
            gain += weight * squared_distance(means[label], points[label])
            loss += weight * squared_distance(row, points[label])
        return not relocations and gain <= share * loss

    def assign(self, centers: list[Row]) -> tuple[list[int], list[tuple[int, int]]]:
        """The labels, and a (cluster, row) relocation for each empty cluster that can be filled.

        Empty clusters take the rows farthest from their centres, among those with weight and not on a centre.
        """
        points = list(map(self.project, centers))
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
        mass = sum(weight for weight, _ in members)
        if not mass:
            return None
        mean = [
            float(sum(weight * Fraction(row[j]) for weight, row in members) / mass)
            for j in range(len(self.rows[0]))
        ]
        return self.rounded(mean) if any(mean) or not self.spherical else None

    def rounded(self, center: Row) -> Row:
        """A centre as it is stored: in the data's precision, and of unit length if spherical."""
        return [float(float32(value)) if self.is_float32 else value for value in self.project(center)]
