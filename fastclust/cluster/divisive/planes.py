"""What a bisection does between passes: from sums to a plane, and from margins to rows."""

import math

import numpy as np

from fastclust.cluster.divisive.row_operations import weight_of
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import allocator, helper, kernel
from fastclust.simd.access import load_octet, store
from fastclust.simd.target import OCTET
from fastclust.simd.vector import to_float64, total, zero_octet


@kernel
def gather_sums(sums: Array, n_blocks: int) -> None:
    """Move the sums of every block into the first."""
    for block in range(1, n_blocks):
        for side in range(2):
            for at in range(sums.shape[2]):
                sums[0, side, at] += sums[block, side, at]
                sums[block, side, at] = 0


@helper
def _mass(sums: Array, side: int, spherical: bool) -> float:
    """What a side's sum is divided by to give its centre."""
    end = sums.shape[2] - OCTET
    if not spherical:
        return sums[0, side, end]
    squares = zero_octet()
    for at in range(0, end, OCTET):
        squares += load_octet(sums, (0, side, at)) * load_octet(sums, (0, side, at))
    return math.sqrt(total(squares))


@kernel
def separation(sums: Array, spherical: bool) -> tuple[float, float]:
    """How much inertia the two sides save over one cluster, and the distance between their centres."""
    left, right, squares = _mass(sums, 0, spherical), _mass(sums, 1, spherical), zero_octet()
    if not (left > 0 and right > 0):
        return 0.0, 0.0
    for at in range(0, sums.shape[2] - OCTET, OCTET):
        steps = load_octet(sums, (0, 1, at)) * (1 / right) - load_octet(sums, (0, 0, at)) * (1 / left)
        squares += steps * steps
    gain = left / (left + right) * right * total(squares)
    if spherical:  # the two lengths less that of their sum, without cancellation
        gain /= 1 + math.sqrt(max(1 - gain / (left + right), 0.0))
    return gain, math.sqrt(total(squares))


@kernel
def aim(sums: Array, spherical: bool, gap: float, plane: Array) -> None:
    """Put the plane midway between two centres that are `gap` apart."""
    left, right, offsets = 1 / _mass(sums, 0, spherical), 1 / _mass(sums, 1, spherical), zero_octet()
    for at in range(0, sums.shape[2] - OCTET, OCTET):
        start, end = load_octet(sums, (0, 0, at)) * left, load_octet(sums, (0, 1, at)) * right
        normal = (end - start) * (1 / gap)
        store(plane, (1, at), normal)
        offsets += normal * (start + end)
    plane[1, sums.shape[2] - OCTET] = total(offsets) / 2


@kernel
def misplacement(sums: Array, spherical: bool, gap: float, plane: Array) -> float:
    """The most that either centre's margin differs from what it would be if the plane were aimed anew."""
    end, worst = sums.shape[2] - OCTET, 0.0
    for side in range(2):
        products = zero_octet()
        for at in range(0, end, OCTET):
            products += load_octet(sums, (0, side, at)) * to_float64(load_octet(plane, (1, at)))
        margin = total(products) / _mass(sums, side, spherical) - plane[1, end]
        worst = max(worst, abs(margin - (side - 0.5) * gap))
    return worst


@kernel
def overshoot(plane: Array, aimed: Array, momentum: float) -> None:
    """Turn the plane further on its way from where it was last `aimed`, and update that."""
    for at in range(0, len(aimed), OCTET):
        now = to_float64(load_octet(plane, (1, at)))
        store(plane, (1, at), now + (now - load_octet(aimed, at)) * momentum)
        store(aimed, at, now)


@allocator
def rows_near(rows: Array, margins: Array, width: float) -> tuple[Array, Array, Array]:
    """The positions, rows and margins of those within `width` of the plane."""
    positions = np.empty(len(rows), rows.dtype)
    count = _find_near(margins, width, positions)
    near_rows, near_margins = np.empty(count, rows.dtype), np.empty(count)
    _take_near(rows, margins, positions, near_rows, near_margins)
    return positions[:count], near_rows, near_margins


@kernel
def _find_near(margins: Array, width: float, positions: Array) -> int:
    count = 0
    for position in range(len(margins)):
        positions[count] = position
        count += abs(margins[position]) < width
    return count


@kernel
def _take_near(rows: Array, margins: Array, positions: Array, near_rows: Array, near_margins: Array) -> None:
    for i in range(len(near_rows)):
        near_rows[i], near_margins[i] = rows[positions[i]], margins[positions[i]]


@kernel
def put_back(margins: Array, positions: Array, values: Array) -> None:
    """``margins[positions] = values``."""
    for i in range(len(positions)):
        margins[positions[i]] = values[i]


@kernel
def weighs_on_both_sides(weights: Array, rows: Array, margins: Array) -> bool:
    """Whether each side has a row with weight. Its sum of weights could be mere rounding."""
    seen = 0
    for position in range(len(rows)):
        if weight_of(weights, rows[position]) > 0:
            seen |= 2 if margins[position] > 0 else 1
            if seen == 3:
                return True
    return False


@kernel
def partition(rows: Array, margins: Array) -> int:
    """Move the rows of positive margin to the end, keeping their order, and return where they start."""
    later, n_left, n_right = np.empty(len(rows), rows.dtype), 0, 0
    for position in range(len(rows)):
        row, is_right = rows[position], int(margins[position] > 0)
        rows[n_left], later[n_right] = row, row
        n_left, n_right = n_left + 1 - is_right, n_right + is_right
    for position in range(n_right):
        rows[n_left + position] = later[position]
    return n_left


@kernel
def center_from(sums: Array, anchor: Array, center: Array) -> float:
    """Find the mean of rows from the `sums` of their offsets from an anchor. Returns their inertia."""
    end, excess = len(sums) - OCTET, zero_octet()
    for at in range(0, end, OCTET):
        steps = load_octet(sums, at) * (1 / sums[end])
        store(center, at, to_float64(load_octet(anchor, at)) + steps)
        excess += steps * load_octet(sums, at)
    center[end] = sums[end]
    return sums[end + 1] - total(excess)


@kernel
def trusted(sums: Array, side: int, inertia: float) -> bool:
    """Whether a side's weight and inertia kept their digits while rows came and went."""
    end = sums.shape[2] - OCTET
    weight, squares = sums[0, 0, end] + sums[0, 1, end], sums[0, 0, end + 1] + sums[0, 1, end + 1]
    return sums[0, side, end] > 1e-4 * weight and inertia > 1e-4 * squares
