"""The steps of a bisection between its passes: from sums to a plane, and from margins to rows.

`sums` has the shape (n_blocks, 2, width), with the left side first. Once the blocks are combined, only the
first is read. `row_operations.py` describes the layout of sums and planes.
"""

import math

import numpy as np

from fastclust.cluster.divisive.row_operations import SMALLEST_RELIABLE_SHARE, weight_of
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import allocator, helper, kernel
from fastclust.simd.access import load_octet, store
from fastclust.simd.target import OCTET
from fastclust.simd.vector import to_float64, total, zero_octet


@kernel
def combine_blocks(sums: Array, n_blocks: int) -> None:
    """Move the sums of every block into the first."""
    for block in range(1, n_blocks):
        for side in range(2):
            for column in range(sums.shape[2]):
                sums[0, side, column] += sums[block, side, column]
                sums[block, side, column] = 0


@helper
def _divisor(sums: Array, side: int, spherical: bool) -> float:
    """What a side's sum is divided by to give its centre: its weight or, under cosine, its length."""
    end = sums.shape[2] - OCTET
    if not spherical:
        return sums[0, side, end]
    squares = zero_octet()
    for column in range(0, end, OCTET):
        squares += load_octet(sums, (0, side, column)) * load_octet(sums, (0, side, column))
    return math.sqrt(total(squares))


@kernel
def gain_and_gap(sums: Array, spherical: bool) -> tuple[float, float]:
    """The *gain*, which is the inertia that the split saves, and the *gap* between the two centres."""
    left = _divisor(sums, 0, spherical)
    right = _divisor(sums, 1, spherical)
    squares = zero_octet()
    if not (left > 0 and right > 0):
        return 0.0, 0.0
    for column in range(0, sums.shape[2] - OCTET, OCTET):
        differences = load_octet(sums, (0, 1, column)) * (1 / right) - load_octet(sums, (0, 0, column)) * (
            1 / left
        )
        squares += differences * differences
    gain = left / (left + right) * right * total(squares)
    if spherical:  # the gain is |left sum| + |right sum| - |whole sum|, in a form that does not cancel
        gain /= 1 + math.sqrt(max(1 - gain / (left + right), 0.0))
    return gain, math.sqrt(total(squares))


@kernel
def place_plane(sums: Array, spherical: bool, gap: float, plane: Array) -> None:
    """Put the plane midway between two centres that are `gap` apart."""
    left = 1 / _divisor(sums, 0, spherical)
    right = 1 / _divisor(sums, 1, spherical)
    offsets = zero_octet()
    for column in range(0, sums.shape[2] - OCTET, OCTET):
        start = load_octet(sums, (0, 0, column)) * left
        end = load_octet(sums, (0, 1, column)) * right
        normal = (end - start) * (1 / gap)
        store(plane, (1, column), normal)
        offsets += normal * (start + end)
    plane[1, sums.shape[2] - OCTET] = total(offsets) / 2


@kernel
def plane_error(sums: Array, spherical: bool, gap: float, plane: Array) -> float:
    """How far a centre's margin is, at most, from what it would be if the plane were placed again."""
    end = sums.shape[2] - OCTET
    worst = 0.0
    for side in range(2):
        products = zero_octet()
        for column in range(0, end, OCTET):
            products += load_octet(sums, (0, side, column)) * to_float64(load_octet(plane, (1, column)))
        margin = total(products) / _divisor(sums, side, spherical) - plane[1, end]
        worst = max(worst, abs(margin - (side - 0.5) * gap))
    return worst


@kernel
def add_momentum(plane: Array, previous: Array, momentum: float) -> None:
    """Move the plane on by `momentum` times its step from `previous`, and update `previous`."""
    for column in range(0, len(previous), OCTET):
        now = to_float64(load_octet(plane, (1, column)))
        store(plane, (1, column), now + (now - load_octet(previous, column)) * momentum)
        store(previous, column, now)


@allocator
def rows_near(rows: Array, margins: Array, max_margin: float) -> tuple[Array, Array, Array]:
    """The positions, rows and margins of those within `max_margin` of the plane."""
    positions = np.empty(len(rows), rows.dtype)
    count = _find_near(margins, max_margin, positions)
    near_rows = np.empty(count, rows.dtype)
    near_margins = np.empty(count)
    _take_near(rows, margins, positions, near_rows, near_margins)
    return positions[:count], near_rows, near_margins


@kernel
def _find_near(margins: Array, max_margin: float, positions: Array) -> int:
    count = 0
    for position in range(len(margins)):
        positions[count] = position
        count += abs(margins[position]) < max_margin
    return count


@kernel
def _take_near(rows: Array, margins: Array, positions: Array, near_rows: Array, near_margins: Array) -> None:
    for i in range(len(near_rows)):
        near_rows[i] = rows[positions[i]]
        near_margins[i] = margins[positions[i]]


@kernel
def scatter_margins(margins: Array, positions: Array, values: Array) -> None:
    """``margins[positions] = values``."""
    for i in range(len(positions)):
        margins[positions[i]] = values[i]


@kernel
def has_weight_on_both_sides(weights: Array, rows: Array, margins: Array) -> bool:
    """Whether each side has a row with weight.

    The sums cannot tell, since an emptied side's weight may be left as a rounding error.
    """
    has_left = has_right = False
    for position in range(len(rows)):
        if weight_of(weights, rows[position]) > 0:
            if margins[position] > 0:
                has_right = True
            else:
                has_left = True
            if has_left and has_right:
                return True
    return False


@kernel
def partition(rows: Array, margins: Array) -> int:
    """Move the rows of positive margin to the end, keeping their order, and return where they start."""
    right_rows = np.empty(len(rows), rows.dtype)
    n_left = 0
    n_right = 0
    for position in range(len(rows)):
        row = rows[position]
        is_right = int(margins[position] > 0)
        # Write to both sides and advance only one, which avoids a branch.
        rows[n_left] = row
        right_rows[n_right] = row
        n_left, n_right = n_left + 1 - is_right, n_right + is_right
    for position in range(n_right):
        rows[n_left + position] = right_rows[position]
    return n_left


@kernel
def mean_from_sums(sums: Array, anchor: Array, center: Array) -> float:
    """Write the rows' mean and weight to `center`, and return their inertia.

    `sums` are those of one side, measured from `anchor`.
    """
    end = len(sums) - OCTET
    excess = zero_octet()
    for column in range(0, end, OCTET):
        differences = load_octet(sums, column) * (1 / sums[end])
        store(center, column, to_float64(load_octet(anchor, column)) + differences)
        excess += differences * load_octet(sums, column)
    center[end] = sums[end]
    return sums[end + 1] - total(excess)


@kernel
def sums_are_reliable(sums: Array, side: int, inertia: float) -> bool:
    """Whether a side's weight and inertia are large enough to have survived cancellation."""
    end = sums.shape[2] - OCTET
    weight = sums[0, 0, end] + sums[0, 1, end]
    squares = sums[0, 0, end + 1] + sums[0, 1, end + 1]
    is_heavy_enough = sums[0, side, end] > SMALLEST_RELIABLE_SHARE * weight
    return is_heavy_enough and inertia > SMALLEST_RELIABLE_SHARE * squares
