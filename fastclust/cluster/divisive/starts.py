"""The first plane of a bisection: the best of a few runs of Hartigan's method on a sample.

Hartigan's method moves one row at a time, and allows for that row's effect on both centres. So it escapes
local optima in which Lloyd's iteration stays when features outnumber rows. A move reads only the stored
entries of a sparse row.
"""

import math
from typing import Any

import numpy as np

from fastclust.cluster.divisive.planes import gain_and_gap, place_plane
from fastclust.cluster.divisive.row_operations import add_row, dot_products, squared_row_distance, weight_of
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel, subroutine
from fastclust.simd.target import OCTET

N_TRIALS = 3
_GOLDEN_FRACTION = (math.sqrt(5) - 1) / 2
_ROWS_PER_SAMPLED = 32
_FEWEST_SAMPLED = 128
_MOST_SAMPLED = 2048
_MOST_PASSES = 4
_ROWS_PER_MOVE = 32  # a pass that moves at most one row in this many is the last
_EMPTY_SIDE = 1e-9  # a side left with no more than this share of a moving row's weight counts as empty


@kernel
def initial_plane(problem: Any, rows: Array, draws: Array, is_fallback: bool, plane: Array) -> bool:
    """Place a first plane, and return whether one was found.

    `draws` holds uniform numbers, of shape (N_TRIALS, 3). The fallback takes no sample and moves no rows: its
    plane is midway between two of all the rows.
    """
    size = max(min(len(rows) // _ROWS_PER_SAMPLED, _MOST_SAMPLED), _FEWEST_SAMPLED)
    size = len(rows) if is_fallback else min(size, len(rows))
    sample = np.empty(size, rows.dtype)
    sides = np.empty(size)
    # Take one row from each of `size` equal strata. Steps of the golden ratio avoid any period in the data.
    for i in range(size):
        first = i * len(rows) // size
        last = (i + 1) * len(rows) // size
        fraction = draws[0, 2] + i * _GOLDEN_FRACTION
        sample[i] = rows[first + int((fraction - int(fraction)) * (last - first))]
    sums = np.empty((1, 2, plane.shape[1]))
    best = 0.0
    for trial in range(len(draws)):
        if _draw_seeds(problem, sample, draws[trial], sides):
            _hartigan(problem, sample, sides, 0 if is_fallback else _MOST_PASSES, plane, sums[0])
            gain, gap = gain_and_gap(sums, problem.spherical)
            if gain > best:
                best = gain
                place_plane(sums, problem.spherical, gap, plane)
    return best > 0


@subroutine
def _draw(chances: Array, draw: float) -> int:
    """A position, with a probability in proportion to `chances`, or -1 if they are all 0."""
    total = 0.0
    last = -1
    for position in range(len(chances)):
        total += chances[position]
    remaining = draw * total
    for position in range(len(chances)):
        if chances[position] > 0:
            last = position
            remaining -= chances[position]
            if remaining < 0:
                break
    return last


@subroutine
def _draw_seeds(problem: Any, rows: Array, draws: Array, sides: Array) -> bool:
    """Give two unequal rows the sides 0 and 1 and the others -1, and return whether there are two.

    Until the end, `sides` is workspace for the rows' chances of being drawn.
    """
    for position in range(len(rows)):
        sides[position] = weight_of(problem.weights, rows[position])
    first, second = _draw(sides, draws[0]), _draw(sides, draws[1])
    if first >= 0 and (
        problem.kmeans_plus_plus or squared_row_distance(problem.X, rows[first], rows[second]) == 0
    ):
        for position in range(len(rows)):
            squared = squared_row_distance(problem.X, rows[first], rows[position])
            sides[position] *= squared if problem.kmeans_plus_plus else squared > 0
        second = _draw(sides, draws[1])
    for position in range(len(rows)):
        if position == first:
            sides[position] = 0
        else:
            sides[position] = 1 if position == second else -1
    return second >= 0


@helper
def _objective(square: float, weight: float, spherical: bool) -> float:
    """A constant less a side's inertia, given its sum's squared length and its weight."""
    return math.sqrt(max(square, 0.0)) if spherical else square / weight


@subroutine
def _hartigan(problem: Any, rows: Array, sides: Array, n_passes: int, plane: Array, sums: Array) -> None:
    """Fill `sums`, of shape (2, width), by moving each row to the side that lowers the inertia.

    A row whose side is -1 joins the better side in the first pass.
    """
    end = sums.shape[1] - OCTET
    for column in range(sums.shape[1]):
        sums[0, column] = sums[1, column] = 0
    for position in range(len(rows)):
        if sides[position] >= 0:
            weight = weight_of(problem.weights, rows[position])
            add_row(problem.X, rows[position], weight, plane, sums[int(sides[position])])
    # Each side has one row so far, so its sum's squared length is its weight times its squares.
    left_square = sums[0, end + 1] * sums[0, end]
    right_square = sums[1, end + 1] * sums[1, end]
    for _ in range(n_passes):
        n_moved = 0
        for position in range(len(rows)):
            row = rows[position]
            side = sides[position]
            weight = weight_of(problem.weights, rows[position])
            dot_left, dot_right, square = dot_products(problem.X, row, plane, sums)
            # Each side as it would be if the row left it, or joined it.
            left_change = -weight if side == 0 else weight
            right_change = -weight if side == 1 else weight
            new_left_square = left_square + left_change * (2 * dot_left + left_change * square)
            new_right_square = right_square + right_change * (2 * dot_right + right_change * square)
            if min(sums[0, end] + left_change, sums[1, end] + right_change) <= _EMPTY_SIDE * weight:
                continue
            left_gain = _objective(new_left_square, sums[0, end] + left_change, problem.spherical)
            left_gain -= _objective(left_square, sums[0, end], problem.spherical)
            right_gain = _objective(new_right_square, sums[1, end] + right_change, problem.spherical)
            right_gain -= _objective(right_square, sums[1, end], problem.spherical)
            if side < 0 or left_gain + right_gain > 0:
                # A new row joins the better side, and any other changes sides.
                target = np.int64(right_gain > left_gain if side < 0 else side == 0)
                add_row(problem.X, row, weight, plane, sums[target])
                if side >= 0:
                    add_row(problem.X, row, -weight, plane, sums[1 - target])
                left_square = new_left_square if side >= 0 or target == 0 else left_square
                right_square = new_right_square if side >= 0 or target == 1 else right_square
                sides[position] = target
                n_moved += 1
        if n_moved * _ROWS_PER_MOVE <= len(rows):
            break
