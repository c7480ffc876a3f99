"""Where a bisection starts: the best of a few runs of Hartigan's method on a sample.

Moving one row at a time, with its pull on its own centre taken out, escapes the optima that hold Lloyd's
iteration when features outnumber rows. It also never walks the features of sparse rows.
"""

import math
from typing import Any

import numpy as np

from fastclust.cluster.divisive.planes import aim, separation
from fastclust.cluster.divisive.row_operations import add_row, products, squared_gap, weight_of
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel, subroutine
from fastclust.simd.target import OCTET

N_TRIALS = 3
_GOLDEN = (math.sqrt(5) - 1) / 2
_SAMPLED_SHARE, _FEWEST_SAMPLED, _MOST_SAMPLED = 32, 128, 2048
_MOST_PASSES = 4
_SETTLED_SHARE = 32  # a pass that moves under one row in so many is the last


@kernel
def start(job: Any, rows: Array, draws: Array, plain: bool, plane: Array) -> bool:
    """Aim the plane, and return whether that worked. A `plain` start is between two of all the rows."""
    size = min(max(min(len(rows) // _SAMPLED_SHARE, _MOST_SAMPLED), _FEWEST_SAMPLED), len(rows))
    size = len(rows) if plain else size
    sample, sides = np.empty(size, rows.dtype), np.empty(size)
    for i in range(size):  # one from each of `size` stretches, at places that follow no period
        first, last, place = i * len(rows) // size, (i + 1) * len(rows) // size, draws[0, 2] + i * _GOLDEN
        sample[i] = rows[first + int((place - int(place)) * (last - first))]
    sums, best = np.empty((1, 2, plane.shape[1])), 0.0
    for trial in range(len(draws)):
        if _seed(job, sample, draws[trial], sides):
            _move_rows(job, sample, sides, 0 if plain else _MOST_PASSES, plane, sums[0])
            gain, gap = separation(sums, job.spherical)
            if gain > best:
                best = gain
                aim(sums, job.spherical, gap, plane)
    return best > 0


@subroutine
def _draw(chances: Array, draw: float) -> int:
    """A position, in proportion to `chances`; or -1 if they are all 0."""
    whole, last = 0.0, -1
    for position in range(len(chances)):
        whole += chances[position]
    left = draw * whole
    for position in range(len(chances)):
        if chances[position] > 0:
            last, left = position, left - chances[position]
            if left < 0:
                break
    return last


@subroutine
def _seed(job: Any, rows: Array, draws: Array, sides: Array) -> bool:
    """Give two unequal rows the sides 0 and 1, and the others -1. Until then `sides` holds their chances."""
    for position in range(len(rows)):
        sides[position] = weight_of(job.weights, rows[position])
    first, second = _draw(sides, draws[0]), _draw(sides, draws[1])
    if first >= 0 and (job.far_starts or squared_gap(job.X, rows[first], rows[second]) == 0):
        for position in range(len(rows)):
            squared = squared_gap(job.X, rows[first], rows[position])
            sides[position] *= squared if job.far_starts else squared > 0
        second = _draw(sides, draws[1])
    for position in range(len(rows)):
        sides[position] = 0 if position == first else 1 if position == second else -1
    return second >= 0


@helper
def _merit(square: float, weight: float, spherical: bool) -> float:
    """A constant less the inertia of a side, from its sum's squared length and its weight."""
    return math.sqrt(max(square, 0.0)) if spherical else square / weight


@subroutine
def _move_rows(job: Any, rows: Array, sides: Array, n_passes: int, plane: Array, sums: Array) -> None:
    end = sums.shape[1] - OCTET
    for at in range(sums.shape[1]):
        sums[0, at] = sums[1, at] = 0
    for position in range(len(rows)):
        if sides[position] >= 0:
            weight = weight_of(job.weights, rows[position])
            add_row(job.X, rows[position], weight, plane, sums[int(sides[position])])
    left, right = sums[0, end + 1] * sums[0, end], sums[1, end + 1] * sums[1, end]  # squared lengths
    for _ in range(n_passes):
        n_moved = 0
        for position in range(len(rows)):
            row, side, weight = rows[position], sides[position], weight_of(job.weights, rows[position])
            on_left, on_right, square = products(job.X, row, plane, sums)
            # Each side as it would be if the row left it, or joined it.
            to_left, to_right = -weight if side == 0 else weight, -weight if side == 1 else weight
            new_left = left + to_left * (2 * on_left + to_left * square)
            new_right = right + to_right * (2 * on_right + to_right * square)
            if min(sums[0, end] + to_left, sums[1, end] + to_right) <= 1e-9 * weight:
                continue
            left_gain = _merit(new_left, sums[0, end] + to_left, job.spherical)
            left_gain -= _merit(left, sums[0, end], job.spherical)
            right_gain = _merit(new_right, sums[1, end] + to_right, job.spherical)
            right_gain -= _merit(right, sums[1, end], job.spherical)
            if side < 0 or left_gain + right_gain > 0:
                target = np.int64(right_gain > left_gain if side < 0 else side == 0)
                add_row(job.X, row, weight, plane, sums[target])
                if side >= 0:
                    add_row(job.X, row, -weight, plane, sums[1 - target])
                left = new_left if side >= 0 or target == 0 else left
                right = new_right if side >= 0 or target == 1 else right
                sides[position], n_moved = target, n_moved + 1
        if n_moved * _SETTLED_SHARE <= len(rows):
            break
