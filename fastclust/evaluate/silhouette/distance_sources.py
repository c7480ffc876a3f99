"""Where a strip's distances come from: the register tile, `DistanceBlocks`, or the user's matrix."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastclust.distance.pairwise import MOST_FEATURES_IN_FLOAT32, plan_for
from fastclust.evaluate.silhouette.cluster_sums import ClusterSums, RowStrip, add_block
from fastclust.evaluate.silhouette.tiles import add_tiles
from fastclust.metrics import strips
from fastclust.metrics.directions import directions, with_zero_axis
from fastclust.metrics.inputs import Inputs
from fastclust.metrics.precomputed import require_zero_diagonal
from fastclust.metrics.table import ARC, MetricName
from fastclust.runtime import checks
from fastclust.runtime.checks import FLOAT64, Array
from fastclust.runtime.magnitudes import LARGEST_DISTANCE, LARGEST_FLOAT32_DISTANCE

_PANEL_CACHE_BYTES = 2**18
_ARC_COST = 12  # rough nanoseconds to turn a chord into an arc


class DistanceSource(NamedTuple):
    """``add(strip, totals, begin, end)`` computes those blocks of the strip, and adds them to the sums."""

    add: Callable[[RowStrip, ClusterSums, int, int], None]
    pair_cost: float  # rough nanoseconds
    width: int = 1024  # the best number of columns for a block
    symmetric: bool = True


def checked_items(X: Any, metric: MetricName) -> Inputs:
    """Check `X` while its rows are still in the order that errors should name them by."""
    inputs = Inputs(metric, None, X=X)
    inputs.require_items("X")
    if inputs.screened:
        checks.require_finite(**inputs.named)
    if inputs.metric.items == "matrix":
        require_zero_diagonal(inputs.X)
    return inputs


def distance_source(inputs: Inputs, rows: Array) -> DistanceSource:
    """The source of the distances among the items that `rows` lists, in that order."""
    if inputs.metric.items == "matrix":

        def gather(top: int, bottom: int, left: int, right: int) -> Array:
            return inputs.X[np.ix_(rows[top:bottom], rows[left:right])]

        return DistanceSource(partial(_add_blocks, gather), pair_cost=5, symmetric=False)
    part = inputs.subset(rows)
    if inputs.screened:
        return _tile_source(part)
    blocks = part.blocks(inputs.dtype)
    entry = inputs.metric
    keeps_dtype = entry.is_continuous and not entry.is_screened and blocks.errors is None
    dtype = inputs.dtype if keeps_dtype else None

    def measure(top: int, bottom: int, left: int, right: int) -> Array:
        return inputs.metric.report(strips.strip(blocks, top, bottom, left, right, dtype))

    return DistanceSource(
        partial(_add_blocks, measure), blocks.pair_cost, symmetric=not inputs.metric.function
    )


def _add_blocks(
    measure: Callable[..., Array], strip: RowStrip, totals: ClusterSums, begin: int, end: int
) -> None:
    for block in range(begin, end):
        left, right = strip.edges[block : block + 2].tolist()
        distances = measure(strip.top, strip.bottom, left, right)
        diagonal = np.arange(max(left, strip.top), min(right, strip.bottom))
        distances[diagonal - strip.top, diagonal - left] = 0
        add_block(distances, block, strip, totals)


def _tile_source(inputs: Inputs) -> DistanceSource:
    """The source for dense rows under a metric that is a function of the Euclidean distance."""
    X = inputs.X
    if inputs.metric.on_directions:
        X = with_zero_axis(directions(X, inputs.backend))
    distance_bound = 2 * max(float(X.max()), -float(X.min())) * math.sqrt(X.shape[1])
    if distance_bound > LARGEST_DISTANCE:
        checks.explain_failure(**inputs.named)
    fits_float32 = distance_bound < LARGEST_FLOAT32_DISTANCE and X.shape[1] <= MOST_FEATURES_IN_FLOAT32
    X = checks.read_only(X if fits_float32 else X.astype(FLOAT64, copy=False))
    plan = plan_for(X, X, inputs.metric.form, False, X.dtype)

    def add(strip: RowStrip, totals: ClusterSums, begin: int, end: int) -> None:
        if not add_tiles(X, plan, begin, end, strip, totals):
            checks.explain_failure(**inputs.named)

    # A block has 32 to 256 columns: as many as stay in the cache once they are packed.
    row_bytes = X[0].nbytes
    width = 32 * min(8, max(1, _PANEL_CACHE_BYTES // (32 * row_bytes)))
    pair_cost = 0.5 + row_bytes / 180
    if inputs.metric.form == ARC:
        pair_cost += _ARC_COST
    return DistanceSource(add, pair_cost, width)
