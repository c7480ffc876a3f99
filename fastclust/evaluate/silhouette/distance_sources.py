"""Where a strip's distances come from: the register tile, `DistanceBlocks`, or the user's matrix."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastclust.distance.pairwise import MOST_FEATURES_IN_FLOAT32, plan_for
from fastclust.evaluate.silhouette.tally import Strip, Tally, add_block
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


class Counter(NamedTuple):
    """``add(strip, tally, begin, end)`` measures those blocks of the strip, and counts them."""

    add: Callable[[Strip, Tally, int, int], None]
    pair_cost: float  # rough nanoseconds
    width: int = 1024  # the columns that suit a block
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


def counter_for(inputs: Inputs, rows: Array) -> Counter:
    """For the matrix whose rows and columns are the items that `rows` lists."""
    if inputs.metric.items == "matrix":

        def gather(top: int, bottom: int, left: int, right: int) -> Array:
            return inputs.X[np.ix_(rows[top:bottom], rows[left:right])]

        return Counter(partial(_add_blocks, gather), 5, symmetric=False)
    part = inputs.subset(rows)
    if inputs.screened:
        return _by_tiles(part)
    blocks = part.blocks(inputs.dtype)
    dtype = (
        inputs.dtype
        if inputs.metric.is_continuous and not inputs.metric.is_screened and blocks.errors is None
        else None
    )

    def measure(top: int, bottom: int, left: int, right: int) -> Array:
        return inputs.metric.report(strips.strip(blocks, top, bottom, left, right, dtype))

    return Counter(partial(_add_blocks, measure), blocks.pair_cost, symmetric=not inputs.metric.function)


def _add_blocks(measure: Callable[..., Array], strip: Strip, tally: Tally, begin: int, end: int) -> None:
    for block in range(begin, end):
        left, right = strip.edges[block : block + 2].tolist()
        distances = measure(strip.top, strip.bottom, left, right)
        selves = np.arange(max(left, strip.top), min(right, strip.bottom))
        distances[selves - strip.top, selves - left] = 0
        add_block(distances, block, strip, tally)


def _by_tiles(inputs: Inputs) -> Counter:
    X = inputs.X
    if inputs.metric.on_directions:
        X = with_zero_axis(directions(X, inputs.backend))
    longest = 2 * max(float(X.max()), -float(X.min())) * math.sqrt(X.shape[1])
    if longest > LARGEST_DISTANCE:
        checks.explain_failure(**inputs.named)
    is_narrow = longest < LARGEST_FLOAT32_DISTANCE and X.shape[1] <= MOST_FEATURES_IN_FLOAT32
    X = checks.read_only(X if is_narrow else X.astype(FLOAT64, copy=False))
    plan = plan_for(X, X, inputs.metric.form, False, X.dtype)

    def add(strip: Strip, tally: Tally, begin: int, end: int) -> None:
        if not add_tiles(X, plan, begin, end, strip, tally):
            checks.explain_failure(**inputs.named)

    width = 32 * min(8, max(1, _PANEL_CACHE_BYTES // (32 * X[0].nbytes)))
    return Counter(add, 0.5 + X[0].nbytes / 180 + 12 * (inputs.metric.form == ARC), width)
