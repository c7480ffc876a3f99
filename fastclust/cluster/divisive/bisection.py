"""2-means on one cluster.

The boundary between two centres is a plane, so assigning a row costs one dot product. The first plane comes
from a sample. After each Lloyd pass over all rows, further passes read only the *band* of rows near the
plane, since few others will cross it. A plane that keeps improving is given momentum, as in Nesterov's
method.

Called from Python, these drivers share a large cluster among threads. Compiled into `bisect_batch`, they
split many small ones side by side. The results are the same.
"""

from typing import Any, NamedTuple

import numpy as np

from fastclust.cluster.divisive.plane_passes import assign_sides, sum_blocks
from fastclust.cluster.divisive.planes import (
    add_momentum,
    combine_blocks,
    gain_and_gap,
    has_weight_on_both_sides,
    mean_from_sums,
    partition,
    place_plane,
    plane_error,
    rows_near,
    scatter_margins,
    sums_are_reliable,
)
from fastclust.cluster.divisive.row_operations import add_row
from fastclust.cluster.divisive.starts import initial_plane
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import allocator, kernel

_BAND = 0.08  # the band's greatest margin, as a share of the distance between the centres
_LEAST_BAND_PROGRESS = 0.2  # passes over the band end when one adds less than this share of their gain
_MOMENTUM = 0.8
_MOST_BAND_PASSES = 20
_BLOCK_COST = 50_000  # rough nanoseconds
_MOST_BLOCKS = 64


class BisectionProblem(NamedTuple):
    """What all the bisections of a fit share."""

    X: Any  # dense rows or a `Csr`
    weights: Array  # empty if every row weighs 1
    row_cost: float  # rough nanoseconds for one row in one pass
    draws: Array  # uniform, of shape (n_init, N_TRIALS, 3)
    has_user_init: bool  # the first planes are already placed, by a user's function
    kmeans_plus_plus: bool  # draw the second centre as k-means++ does
    spherical: bool  # the metric is cosine, and the rows have unit length
    max_iter: int
    tol: float


@allocator
def _count_blocks(problem: BisectionProblem, n_rows: int, width: int) -> int:
    """How many blocks a pass is cut into. Each must repay the cost of its own sums."""
    n_blocks = n_rows * problem.row_cost / (_BLOCK_COST + 8 * width)
    return int(min(max(n_blocks, 1.0), _MOST_BLOCKS))


@allocator
def _lloyd_pass(
    problem: BisectionProblem, rows: Array, margins: Array, plane: Array, sums: Array
) -> tuple[float, float]:
    """Assign the rows to the sides of the plane, and return the new gain and gap."""
    n_blocks = _count_blocks(problem, len(rows), plane.shape[1])
    cost = len(rows) * problem.row_cost
    assign_sides(
        (problem.X, problem.weights, rows, margins, plane, sums), n_blocks, n_blocks, cost / n_blocks
    )
    combine_blocks(sums, n_blocks)
    return gain_and_gap(sums, problem.spherical)


@allocator
def _fit_plane(
    problem: BisectionProblem, rows: Array, inertia: float, max_iter: int, plane: Array
) -> tuple[float, Array, Array]:
    """Improve the plane by Lloyd's iteration. Return its gain, the rows' margins and the sides' sums."""
    sums = np.zeros((_count_blocks(problem, len(rows), plane.shape[1]), 2, plane.shape[1]))
    margins = np.full(len(rows), np.nan)
    previous_plane = np.zeros(plane.shape[1])
    gain = best_gain = momentum = 0.0
    for iteration in range(max_iter):
        previous_gain = gain
        gain, gap = _lloyd_pass(problem, rows, margins, plane, sums)
        progress = gain - previous_gain
        negligible = problem.tol * max(gain, inertia / 8)
        has_converged = progress <= negligible and momentum == 0
        if not gain > 0 or has_converged or iteration == max_iter - 1:
            break
        positions, near_rows, near_margins = rows_near(rows, margins, _BAND * gap)
        # Between well separated clusters the band is empty, and a small move of the plane changes no side.
        is_band_empty = problem.tol > 0 and not len(positions)
        if is_band_empty and plane_error(sums, problem.spherical, gap, plane) < _BAND / 2 * gap:
            break
        gain_before_band = gain
        for _ in range(_MOST_BAND_PASSES if len(positions) else 0):
            place_plane(sums, problem.spherical, gap, plane)
            previous_gain = gain
            gain, gap = _lloyd_pass(problem, near_rows, near_margins, plane, sums)
            least_progress = max(negligible / 8, _LEAST_BAND_PROGRESS * (gain - gain_before_band))
            if not gain - previous_gain > least_progress:
                break
        scatter_margins(margins, positions, near_margins)
        place_plane(sums, problem.spherical, gap, plane)
        is_improving = iteration > 0 and progress > 4 * negligible and gain > best_gain
        momentum = _MOMENTUM if is_improving else 0.0
        add_momentum(plane, previous_plane, momentum)
        best_gain = max(best_gain, gain)
    return gain, margins, sums


@kernel
def _copy_heaviest_row(problem: BisectionProblem, rows: Array, center: Array) -> None:
    """Copy the heaviest row to `center`.

    Offsets from it cancel little, and are exactly 0 if all rows are equal.
    """
    heaviest = rows[0]
    for position in range(len(rows) if len(problem.weights) else 0):
        if problem.weights[rows[position]] > problem.weights[heaviest]:
            heaviest = rows[position]
    for column in range(len(center)):
        center[column] = 0
    add_row(problem.X, heaviest, 1.0, np.zeros((1, len(center))), center)


@allocator
def mean_and_inertia(problem: BisectionProblem, rows: Array, center: Array) -> float:
    """Find the mean of the rows, and return their inertia about it."""
    n_blocks = _count_blocks(problem, len(rows), len(center))
    cost = len(rows) * problem.row_cost
    sums = np.zeros((n_blocks, 2, len(center)))
    _copy_heaviest_row(problem, rows, center)
    sum_blocks((problem.X, problem.weights, rows, center, sums), n_blocks, n_blocks, cost / n_blocks)
    combine_blocks(sums, n_blocks)
    return mean_from_sums(sums[0, 0], center, center)


@allocator
def bisect(
    problem: BisectionProblem, rows: Array, planes: Array, centers: Array, inertias: Array
) -> tuple[int, int]:
    """Split `rows` in place, by the best of `planes`, which has the shape (n_init, 2, width).

    On entry each plane has its pivot, and ``inertias[0]`` is the inertia of the rows. `centers` and
    `inertias` are filled in for the two halves. Returns the number of the best plane, and where the second
    half starts. That is 0 if the rows cannot be split.
    """
    best_gain = 0.0
    winner = 0
    margins = np.zeros(0)
    sums = np.zeros((0, 2, 0))
    for attempt in range(len(planes) + 2):
        # A sample can miss the few rows that differ, and rounding can empty a side that is very light.
        # So if every start fails, try a fallback start, and then the same without iterating.
        which = attempt % len(planes)
        n_failures = attempt + 1 - len(planes)
        plane = planes[which]
        is_fallback = n_failures > 0
        if is_fallback and best_gain > 0:
            break
        is_placed = problem.has_user_init and not is_fallback
        if is_placed or initial_plane(problem, rows, problem.draws[which], is_fallback, plane):
            max_iter = 1 if n_failures == 2 else problem.max_iter
            gain, found_margins, found_sums = _fit_plane(problem, rows, inertias[0], max_iter, plane)
            if gain > best_gain and has_weight_on_both_sides(problem.weights, rows, found_margins):
                best_gain = gain
                winner = which
                margins = found_margins
                sums = found_sums
    if best_gain == 0:
        return winner, 0
    middle = partition(rows, margins)
    for side in range(2):
        inertias[side] = mean_from_sums(sums[0, side], planes[0, 0], centers[side])
        if not sums_are_reliable(sums, side, inertias[side]):
            half = rows[middle:] if side else rows[:middle]
            inertias[side] = mean_and_inertia(problem, half, centers[side])
    return winner, middle


@kernel
def bisect_batch(problem: BisectionProblem, order: Array, spans: Array, chosen: Array, results: Any) -> None:
    """Bisect the `chosen` spans of `order`, one after another."""
    planes, centers, inertias, outcomes = results
    for i in chosen:
        rows = order[spans[i, 0] : spans[i, 1]]
        outcomes[i, 0], outcomes[i, 1] = bisect(problem, rows, planes[i], centers[i], inertias[i])
