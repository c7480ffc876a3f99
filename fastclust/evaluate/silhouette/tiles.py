"""Distances between dense rows, counted while they are still in the nearest cache.

They are as accurate as those of `kernels.distance_tile`, by the same test. Here the test is first put to
a whole tile at once, with its least square and its longest row.
"""

import math

from fastclust.evaluate.silhouette.tally import Strip, Tally, add_rows
from fastclust.kernels.deciding_distance import lanes_in_form
from fastclust.kernels.distance_tile import (
    from_sums,
    least_trusted,
    pack_columns,
    pack_rows,
    recheck,
    sum_tile,
)
from fastclust.metrics.haversine import arcs_of
from fastclust.metrics.table import ARC
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import kernel
from fastclust.runtime.plans import MatrixPlan
from fastclust.simd.access import load, scratch, store
from fastclust.simd.panels import padded
from fastclust.simd.target import OCTET, PANEL_BYTES, ROWS
from fastclust.simd.vector import bits, minimum, multiply_add, splat


@kernel
def add_tiles(X: Array, plan: MatrixPlan, begin: int, end: int, strip: Strip, tally: Tally) -> bool:
    """Count these blocks of a strip, whose squares must not overflow. Returns False if any underflowed."""
    n_features, lanes = X.shape[1], PANEL_BYTES // X.itemsize
    n_rows, most_panels, factor = strip.bottom - strip.top, 0, X.dtype.type(-2 if plan.by_products else 1)
    rows, row_norms = scratch(X, n_rows + ROWS, padded(n_features)), scratch(X, n_rows + ROWS)
    pack_rows(X, strip.top, strip.bottom, plan, rows, row_norms)
    for block in range(begin, end):
        most_panels = max(most_panels, (strip.edges[block + 1] - strip.edges[block] + lanes - 1) // lanes)
    panels, norms = scratch(X, most_panels, padded(n_features), lanes), scratch(X, most_panels * lanes)
    square, sums = scratch(X, OCTET, OCTET), scratch(X, ROWS, lanes)
    distances = scratch(X, ROWS, (most_panels | 1) * lanes)  # an odd width spreads rows over the cache's sets

    for block in range(begin, end):
        left, right = strip.edges[block], strip.edges[block + 1]
        n_panels = (right - left + lanes - 1) // lanes
        pack_columns(X, left, right, n_panels, plan, square, panels, norms)
        for first in range(0, n_rows, ROWS):
            top, bottom = strip.top + first, min(strip.top + first + ROWS, strip.bottom)
            longest = row_norms[first]
            for row in range(1, ROWS):
                longest = max(longest, row_norms[first + row])
            for panel in range(n_panels):
                sum_tile(panels, panel, rows, first, n_features, plan, sums, 0)
                column, column_norms = panel * lanes, load(norms, panel * lanes)
                least = splat(X.dtype.type(math.inf))
                for row in range(ROWS):
                    both_norms = column_norms + row_norms[first + row]
                    squared = multiply_add(load(sums, (row, 0)), factor, both_norms)
                    store(distances, (row, column), lanes_in_form(squared, plan.form))
                    least = minimum(least, squared)
                if not bits(least <= least_trusted(column_norms + longest, plan)):
                    continue
                for row in range(bottom - top):
                    trusted = from_sums(load(sums, (row, 0)), column_norms + row_norms[first + row], plan)[1]
                    doubtful = bits(~trusted)
                    if doubtful:
                        i, j, out = top + row, left + column, distances[row]
                        if not recheck(X, i, X, j, doubtful, left, right, plan.form, out, -left):
                            return False
            if plan.form == ARC:
                for row in range(ROWS):
                    arcs_of(distances[row, : right - left], distances[row, : right - left])
            add_rows(distances, top, bottom, block, strip, tally)
    return True
