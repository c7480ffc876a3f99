"""The parts of a Lloyd iteration that concern the centres, and the whole iteration for small inputs."""

from typing import NamedTuple

import numpy as np

from fastclust.cluster.kmeans.pruning.row_kernels import follow_centers, relabel_by_margins
from fastclust.cluster.kmeans.sums_kernels import move_rows, take_means
from fastclust.kernels.deciding_distance import squared_distance
from fastclust.kernels.float32_screen import Centers
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import kernel
from fastclust.simd.access import scratch


class Stopping(NamedTuple):
    """Centres have settled when their squared shifts sum to at most `total`, or are each below `each`."""

    total: float
    each: float


@kernel
def move_points(centers: Array, points: Array, squared_shifts: Array, start: int, stop: int) -> None:
    """Move some `points` to where the `centers` are, noting how far."""
    for center in range(start, stop):
        squared_shifts[center] = squared_distance(centers, center, points, center)
        for feature in range(points.shape[1]):
            points[center, feature] = centers[center, feature]


@kernel
def measure_shifts(centers: Array, points: Array, squared_shifts: Array) -> None:
    """How far each of the `points` is from its centre."""
    for center in range(centers.shape[0]):
        squared_shifts[center] = squared_distance(centers, center, points, center)


@kernel
def has_settled(squared_shifts: Array, stopping: Stopping) -> bool:
    """Whether shifts so small end the fit."""
    total = largest = 0.0
    for center in range(squared_shifts.shape[0]):
        total, largest = total + squared_shifts[center], max(largest, squared_shifts[center])
    return total <= stopping.total or largest < stopping.each


@kernel
def settle(
    X: Array,
    weights: Array,
    rounders: Array,
    copies: Array,
    changed: Array,
    means: Array,
    masses: Array,
    centers: Centers,
    erosion: Array,
    margins: Array,
    labels: Array,
    stopping: Stopping,
    max_steps: int,
) -> tuple[int, bool]:
    """Iterate without returning to Python, so that many trials can run at once.

    It stops short at an empty cluster.

    Returns the steps taken, and whether the centres settled.
    """
    n_rows, n_centers = X.shape[0], means.shape[0]
    squared_shifts, moves = scratch(np.float64, n_centers), scratch(np.intp, n_rows + 1, 3)
    for step in range(max_steps):
        take_means(copies, changed, 0, n_centers, means, masses)
        for center in range(n_centers):
            if masses[center] == 0:
                return step, False
        move_points(means, centers.exact, squared_shifts, 0, n_centers)
        follow_centers(centers, squared_shifts, erosion)
        n_moves = relabel_by_margins(X, centers, erosion, margins, labels, 0, n_rows, moves)
        move_rows(X, weights, moves, n_moves, rounders, copies[0], changed)
        if has_settled(squared_shifts, stopping):
            return step + 1, True
    return max_steps, False
