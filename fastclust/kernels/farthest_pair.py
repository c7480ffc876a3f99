"""The farthest pair between a block of rows and the rows that follow it.

A float32 tile gives an upper bound on half of every squared distance. A pair is measured in float64 only if
its bound is at least the record, which is the largest distance found so far.
"""

import math

import numpy as np

from fastclust.kernels.deciding_distance import deciding_distance, squared_distance
from fastclust.kernels.error_bounds import upper_center_term, upper_row_term
from fastclust.kernels.frames import scale_for, screen_units
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import kernel, subroutine
from fastclust.simd.access import load, scratch, store
from fastclust.simd.panels import Frame, pack_panel, padded, shift_row
from fastclust.simd.target import LANES, OCTET, ROWS
from fastclust.simd.tile import dot_tile
from fastclust.simd.vector import bits, lowest_bit


@kernel
def farthest_pairs(X: Array, rows: Array, blocks: Array, records: Array, pairs: Array) -> None:
    """Improve each block's record, a squared distance, and the pair of rows that holds it.

    A block ``(start, stop, begin, end)`` pairs ``rows[start:stop]`` with ``rows[begin:end]``. A bad value
    leaves a record that is not finite.
    """
    width = padded(X.shape[1])
    n_panels = 1
    for block in range(blocks.shape[0]):
        n_panels = max(n_panels, (blocks[block, 1] - blocks[block, 0] + LANES - 1) // LANES)
    panels = scratch(np.float32, n_panels, width, LANES)
    norms = scratch(np.float32, n_panels, LANES)
    shifted = scratch(np.float32, ROWS, width)
    row_norms = scratch(np.float64, ROWS)
    square = scratch(np.float32, OCTET, OCTET)
    products = scratch(np.float32, ROWS, LANES)
    origin = scratch(X, 1, width)

    for block in range(blocks.shape[0]):
        start, stop, begin, end = blocks[block, 0], blocks[block, 1], blocks[block, 2], blocks[block, 3]
        if records[block] == 0:
            # The farthest row from the first is at least half the answer away, so it sets the frame's scale.
            for position in range(start, end):
                if not squared_distance(X, rows[start], X, rows[position]) < 0.999 * records[block]:
                    _update_record(X, rows[start], rows[position], records, pairs, block)
        if not 0 < records[block] < math.inf:
            continue
        for feature in range(width):
            origin[0, feature] = X[rows[start], feature] if feature < X.shape[1] else 0.0
        frame = Frame(origin, scale_for(records[block]))
        n_panels = (stop - start + LANES - 1) // LANES
        for panel in range(n_panels):
            top = start + panel * LANES
            store(norms, (panel, 0), pack_panel(X, rows, top, stop, frame, square, panels, panel))

        for first in range(begin, end, ROWS):
            for row in range(ROWS):
                norm = shift_row(X, rows[min(first + row, end - 1)], frame, shifted, row)
                row_norms[row] = upper_center_term(norm, X.shape[1])
            for panel in range(min(n_panels, (first + ROWS - 1 - start) // LANES + 1)):
                dot_tile(panels, panel, shifted, 0, X.shape[1], products, 0)
                half_norms = upper_row_term(load(norms, (panel, 0)), X.shape[1])
                record = records[block] * screen_units(frame)
                for row in range(ROWS):
                    upper_bounds = half_norms + row_norms[row] - load(products, (row, 0))
                    rivals = bits(~(upper_bounds < record))
                    while rivals:
                        position = start + panel * LANES + lowest_bit(rivals)
                        rivals &= rivals - 1
                        if position < stop and position < first + row < end:
                            _update_record(X, rows[position], rows[first + row], records, pairs, block)


@subroutine
def _update_record(X: Array, i: int, j: int, records: Array, pairs: Array, block: int) -> None:
    """Record this pair if it is farther apart, or as far with lower indices. A NaN is recorded too."""
    i, j = min(i, j), max(i, j)
    squared = deciding_distance(X, i, X, j)
    lower = i < pairs[block, 0] or (i == pairs[block, 0] and j < pairs[block, 1])
    if squared > records[block] or (squared == records[block] and lower) or squared != squared:
        records[block] = squared
        pairs[block, 0], pairs[block, 1] = i, j
