"""2-means on one cluster.

Two centres are one plane, so a row costs one dot product. Several starts are tried on a sample. After each
pass over all rows, only those near the plane are iterated on, since few others will cross it.
A plane that keeps turning is sent ahead of its centres, as in Nesterov's method.

Called from Python, these drivers share a large cluster among threads. Compiled into `bisect_batch`, they
split many small ones side by side. The results are the same.
"""

from typing import Any, NamedTuple

import numpy as np

from fastclust.cluster.divisive.plane_passes import survey_blocks, sweep_blocks
from fastclust.cluster.divisive.planes import (
    aim,
    center_from,
    gather_sums,
    misplacement,
    overshoot,
    partition,
    put_back,
    rows_near,
    separation,
    trusted,
    weighs_on_both_sides,
)
from fastclust.cluster.divisive.row_operations import add_row
from fastclust.cluster.divisive.starts import start
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import allocator, kernel

_BAND = 0.08  # of the distance between the centres
_FADED = 0.2  # a pass over the band that adds less than this to what the others saved is the last
_MOMENTUM = 0.8
_MOST_BAND_PASSES = 20
_BLOCK_COST, _MOST_BLOCKS = 50_000, 64


class Job(NamedTuple):
    """What all the bisections of a fit share."""

    X: Any
    weights: Array
    row_cost: float  # rough nanoseconds
    draws: Array  # uniform, of shape (n_init, N_TRIALS, 3)
    has_starts: bool  # from a user's function
    far_starts: bool  # draw the second centre as k-means++ does
    spherical: bool
    max_iter: int
    tol: float


@allocator
def _count_blocks(job: Job, n_rows: int, width: int) -> int:
    return int(min(max(n_rows * job.row_cost / (_BLOCK_COST + 8 * width), 1.0), _MOST_BLOCKS))


@allocator
def _sweep(job: Job, rows: Array, margins: Array, plane: Array, sums: Array) -> tuple[float, float]:
    n_blocks, cost = _count_blocks(job, len(rows), plane.shape[1]), len(rows) * job.row_cost
    sweep_blocks((job.X, job.weights, rows, margins, plane, sums), n_blocks, n_blocks, cost / n_blocks)
    gather_sums(sums, n_blocks)
    return separation(sums, job.spherical)


@allocator
def _settle(job: Job, rows: Array, inertia: float, max_iter: int, plane: Array) -> tuple[float, Array, Array]:
    """Improve the plane. Returns the inertia that it saves, each row's margin from it, and the sums."""
    sums = np.zeros((_count_blocks(job, len(rows), plane.shape[1]), 2, plane.shape[1]))
    margins, aimed = np.full(len(rows), np.nan), np.zeros(plane.shape[1])
    gain = record = momentum = 0.0
    for iteration in range(max_iter):
        before, (gain, gap) = gain, _sweep(job, rows, margins, plane, sums)
        progress, negligible = gain - before, job.tol * max(gain, inertia / 8)
        if not gain > 0 or (progress <= negligible and momentum == 0) or iteration == max_iter - 1:
            break
        positions, near_rows, near_margins = rows_near(rows, margins, _BAND * gap)
        is_clear = job.tol > 0 and not len(positions)  # as between clusters that stand well apart
        if is_clear and misplacement(sums, job.spherical, gap, plane) < _BAND / 2 * gap:
            break
        first = gain
        for _ in range(_MOST_BAND_PASSES if len(positions) else 0):
            aim(sums, job.spherical, gap, plane)
            before, (gain, gap) = gain, _sweep(job, near_rows, near_margins, plane, sums)
            if not gain - before > max(negligible / 8, _FADED * (gain - first)):
                break
        put_back(margins, positions, near_margins)
        aim(sums, job.spherical, gap, plane)
        momentum = _MOMENTUM if iteration > 0 and progress > 4 * negligible and gain > record else 0.0
        overshoot(plane, aimed, momentum)
        record = max(record, gain)
    return gain, margins, sums


@kernel
def _anchor(job: Job, rows: Array, center: Array) -> None:
    """Copy the heaviest row. Offsets from it cancel little, and are exactly 0 among equal rows."""
    heaviest = rows[0]
    for position in range(len(rows) if len(job.weights) else 0):
        if job.weights[rows[position]] > job.weights[heaviest]:
            heaviest = rows[position]
    for at in range(len(center)):
        center[at] = 0
    add_row(job.X, heaviest, 1.0, np.zeros((1, len(center))), center)


@allocator
def survey(job: Job, rows: Array, center: Array) -> float:
    """Find the mean of the rows, and return their inertia about it."""
    n_blocks, cost = _count_blocks(job, len(rows), len(center)), len(rows) * job.row_cost
    sums = np.zeros((n_blocks, 2, len(center)))
    _anchor(job, rows, center)
    survey_blocks((job.X, job.weights, rows, center, sums), n_blocks, n_blocks, cost / n_blocks)
    gather_sums(sums, n_blocks)
    return center_from(sums[0, 0], center, center)


@allocator
def bisect(job: Job, rows: Array, starts: Array, centers: Array, inertias: Array) -> tuple[int, int]:
    """Split `rows` in place, by the best of the planes in `starts`. Those that are only a pivot are drawn.

    Returns which plane won, and where the second half starts: 0 if the rows cannot be split.
    `inertias` opens with that of the rows. It and `centers` are filled in for the halves.
    """
    best, winner, margins, sums = 0.0, 0, np.zeros(0), np.zeros((0, 2, 0))
    for attempt in range(len(starts) + 2):
        # A sample can miss the few rows that differ, and rounding can empty a side that is very light.
        # So a plain start follows if all others fail, and then one that is left as it is.
        which, n_failures = attempt % len(starts), attempt + 1 - len(starts)
        plane, is_plain = starts[which], n_failures > 0
        if is_plain and best > 0:
            break
        if (job.has_starts and not is_plain) or start(job, rows, job.draws[which], is_plain, plane):
            max_iter = 1 if n_failures == 2 else job.max_iter
            gain, found_margins, found_sums = _settle(job, rows, inertias[0], max_iter, plane)
            if gain > best and weighs_on_both_sides(job.weights, rows, found_margins):
                best, winner, margins, sums = gain, which, found_margins, found_sums
    if best == 0:
        return winner, 0
    middle = partition(rows, margins)
    for side in range(2):
        inertias[side] = center_from(sums[0, side], starts[0, 0], centers[side])
        if not trusted(sums, side, inertias[side]):
            inertias[side] = survey(job, rows[middle:] if side else rows[:middle], centers[side])
    return winner, middle


@kernel
def bisect_batch(job: Job, order: Array, spans: Array, chosen: Array, results: Any) -> None:
    """`bisect` the `chosen` spans of `order`."""
    planes, centers, inertias, outcomes = results
    for i in chosen:
        rows = order[spans[i, 0] : spans[i, 1]]
        outcomes[i, 0], outcomes[i, 1] = bisect(job, rows, planes[i], centers[i], inertias[i])
