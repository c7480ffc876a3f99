"""Distances between dense rows, added to the clusters' sums while they are still in the L1 cache.

They are as accurate as those of `pairwise_distances`, and pass the same test for cancellation. Here a whole
tile is tested first, by its least squared distance and its largest norm. Only if that fails is each distance
tested, and recomputed if need be.
"""

import math

from fastclust.evaluate.silhouette.cluster_sums import ClusterSums, RowStrip, add_rows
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
def add_tiles(X: Array, plan: MatrixPlan, begin: int, end: int, strip: RowStrip, totals: ClusterSums) -> bool:
    """Add blocks `begin:end` of a strip. Returns False if a square underflowed. None may overflow."""
    n_features = X.shape[1]
    lanes = PANEL_BYTES // X.itemsize
    n_rows = strip.bottom - strip.top
    factor = X.dtype.type(-2 if plan.by_products else 1)  # |x - y|² = |x|² + |y|² - 2 x·y
    rows, row_norms = scratch(X, n_rows + ROWS, padded(n_features)), scratch(X, n_rows + ROWS)
    pack_rows(X, strip.top, strip.bottom, plan, rows, row_norms)
    max_panels = 0
    for block in range(begin, end):
        max_panels = max(max_panels, (strip.edges[block + 1] - strip.edges[block] + lanes - 1) // lanes)
    panels, norms = scratch(X, max_panels, padded(n_features), lanes), scratch(X, max_panels * lanes)
    transpose_buffer = scratch(X, OCTET, OCTET)
    sums = scratch(X, ROWS, lanes)
    distances = scratch(X, ROWS, (max_panels | 1) * lanes)  # an odd width spreads rows over the cache's sets

    for block in range(begin, end):
        left, right = strip.edges[block], strip.edges[block + 1]
        n_panels = (right - left + lanes - 1) // lanes
        pack_columns(X, left, right, n_panels, plan, transpose_buffer, panels, norms)
        for first in range(0, n_rows, ROWS):
            top, bottom = strip.top + first, min(strip.top + first + ROWS, strip.bottom)
            largest_norm = row_norms[first]
            for row in range(1, ROWS):
                largest_norm = max(largest_norm, row_norms[first + row])
            for panel in range(n_panels):
                sum_tile(panels, panel, rows, first, n_features, plan, sums, 0)
                column = panel * lanes
                column_norms = load(norms, panel * lanes)
                least = splat(X.dtype.type(math.inf))
                for row in range(ROWS):
                    both_norms = column_norms + row_norms[first + row]
                    squared = multiply_add(load(sums, (row, 0)), factor, both_norms)
                    store(distances, (row, column), lanes_in_form(squared, plan.form))
                    least = minimum(least, squared)
                if not bits(least <= least_trusted(column_norms + largest_norm, plan)):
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
            add_rows(distances, top, bottom, block, strip, totals)
    return True
