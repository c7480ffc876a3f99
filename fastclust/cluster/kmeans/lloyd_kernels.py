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
    """The tolerance: the centres' squared shifts sum to at most `total`, or are all below `each`."""

    total: float
    each: float


@kernel
def move_centers(centers: Array, exact_centers: Array, squared_shifts: Array, start: int, stop: int) -> None:
    """Copy centres `start` to `stop` into `exact_centers`, and write the squared distances moved."""
    for center in range(start, stop):
        squared_shifts[center] = squared_distance(centers, center, exact_centers, center)
        for feature in range(exact_centers.shape[1]):
            exact_centers[center, feature] = centers[center, feature]


@kernel
def measure_shifts(centers: Array, exact_centers: Array, squared_shifts: Array) -> None:
    """Write the squared distances that `move_centers` would, but move nothing."""
    for center in range(centers.shape[0]):
        squared_shifts[center] = squared_distance(centers, center, exact_centers, center)


@kernel
def meets_tolerance(squared_shifts: Array, stopping: Stopping) -> bool:
    """Whether the shifts are within the tolerance."""
    total = largest = 0.0
    for center in range(squared_shifts.shape[0]):
        total += squared_shifts[center]
        largest = max(largest, squared_shifts[center])
    return total <= stopping.total or largest < stopping.each


@kernel
def lloyd_steps(
    X: Array,
    weights: Array,
    rounders: Array,
    copies: Array,
    changed: Array,
    means: Array,
    masses: Array,
    centers: Centers,
    drifts: Array,
    margins: Array,
    labels: Array,
    stopping: Stopping,
    max_steps: int,
) -> tuple[int, bool]:
    """Run Lloyd's iteration without returning to Python, so that many trials can run at once.

    It returns early at an empty cluster, which the caller must fill. Returns the number of steps taken,
    and whether the last one met the tolerance.
    """
    n_rows = X.shape[0]
    n_centers = means.shape[0]
    squared_shifts = scratch(np.float64, n_centers)
    moves = scratch(np.intp, n_rows + 1, 3)
    for step in range(max_steps):
        take_means(copies, changed, 0, n_centers, means, masses)
        for center in range(n_centers):
            if masses[center] == 0:
                return step, False
        move_centers(means, centers.exact, squared_shifts, 0, n_centers)
        follow_centers(centers, squared_shifts, drifts)
        n_moves = relabel_by_margins(X, centers, drifts, margins, labels, 0, n_rows, moves)
        move_rows(X, weights, moves, n_moves, rounders, copies[0], changed)
        if meets_tolerance(squared_shifts, stopping):
            return step + 1, True
    return max_steps, False
