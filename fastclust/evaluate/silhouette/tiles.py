"""Distances between dense rows, counted while they are still in the nearest cache.

They are as accurate as those of `kernels.distance_tile`, by the same test. Here the test is first put to a
whole
tile at once, with its least square and its longest row.
"""

import math

from fastclust.evaluate.silhouette.tally import Strip, Tally, add_rows
from fastclust.kernels.deciding_distance import lanes_in_form
from fastclust.kernels.distance_tile import from_sums, measure_into, planned_length
from fastclust.metrics.haversine import arcs_of
from fastclust.metrics.table import ARC
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import kernel
from fastclust.runtime.plans import MatrixPlan
from fastclust.simd.access import load, scratch, store
from fastclust.simd.panels import Frame, pack_panel, padded, shift_row
from fastclust.simd.target import OCTET, PANEL_BYTES, ROWS
from fastclust.simd.tile import difference_tile, dot_tile
from fastclust.simd.vector import bits, lowest_bit, minimum, multiply_add, splat


@kernel
def add_tiles(X: Array, plan: MatrixPlan, begin: int, end: int, strip: Strip, tally: Tally) -> bool:
    """Count these blocks of a strip, whose squares must not overflow. Returns False if any underflowed."""
    n_features, lanes, frame = X.shape[1], PANEL_BYTES // X.itemsize, Frame(plan.origin, 1.0)
    n_rows, most_panels, factor = strip.bottom - strip.top, 0, X.dtype.type(-2 if plan.by_products else 1)
    rows, row_norms = scratch(X, n_rows + ROWS, padded(n_features)), scratch(X, n_rows + ROWS)
    for row in range(n_rows + ROWS):
        shift_row(X, min(strip.top + row, strip.bottom - 1), frame, rows, row)
        row_norms[row] = planned_length(X, min(strip.top + row, strip.bottom - 1), plan)
    for block in range(begin, end):
        most_panels = max(most_panels, (strip.edges[block + 1] - strip.edges[block] + lanes - 1) // lanes)
    panels, norms = scratch(X, most_panels, padded(n_features), lanes), scratch(X, most_panels * lanes)
    square, sums = scratch(X, OCTET, OCTET), scratch(X, ROWS, lanes)
    distances = scratch(X, ROWS, (most_panels | 1) * lanes)  # an odd width spreads rows over the cache's sets

    for block in range(begin, end):
        left, right = strip.edges[block], strip.edges[block + 1]
        n_panels = (right - left + lanes - 1) // lanes
        for panel in range(n_panels):
            pack_panel(X, None, left + panel * lanes, right, frame, square, panels, panel)
        for column in range(n_panels * lanes):
            norms[column] = planned_length(X, min(left + column, right - 1), plan)
        for first in range(0, n_rows, ROWS):
            top, bottom = strip.top + first, min(strip.top + first + ROWS, strip.bottom)
            longest = row_norms[first]
            for row in range(1, ROWS):
                longest = max(longest, row_norms[first + row])
            for panel in range(n_panels):
                if plan.by_products:
                    dot_tile(panels, panel, rows, first, n_features, sums, 0)
                else:
                    difference_tile(panels, panel, rows, first, n_features, sums, 0)
                column, column_norms = panel * lanes, load(norms, panel * lanes)
                least = splat(X.dtype.type(math.inf))
                for row in range(ROWS):
                    both_norms = column_norms + row_norms[first + row]
                    squared = multiply_add(load(sums, (row, 0)), factor, both_norms)
                    store(distances, (row, column), lanes_in_form(squared, plan.form))
                    least = minimum(least, squared)
                if not bits(least <= multiply_add(column_norms + longest, plan.cancellation, plan.floor)):
                    continue
                for row in range(bottom - top):
                    trusted = from_sums(load(sums, (row, 0)), column_norms + row_norms[first + row], plan)[1]
                    doubtful = bits(~trusted)
                    while doubtful:
                        j = left + column + lowest_bit(doubtful)
                        doubtful &= doubtful - 1
                        if j < right and not measure_into(
                            X, top + row, X, j, plan.form, distances[row], -left
                        ):
                            return False
            if plan.form == ARC:
                for row in range(ROWS):
                    arcs_of(distances[row, : right - left], distances[row, : right - left])
            add_rows(distances, top, bottom, block, strip, tally)
    return True
