"""Any block of the distances among chosen items, under any metric."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastclust.distance.blocks import strip
from fastclust.distance.inputs import Inputs
from fastclust.distance.metrics import ARC, MetricName, directions
from fastclust.distance.pairwise import _MOST_FEATURES_IN_FLOAT32, _plan
from fastclust.runtime import checks
from fastclust.runtime.checks import FLOAT64, Array
from fastclust.runtime.plans import SQUARE


class Blocks(NamedTuple):
    """``make(top, bottom, left, right)`` gives a new block."""

    make: Callable[[int, int, int, int], Array]
    pair_cost: float  # rough nanoseconds
    symmetric: bool = True


def checked_items(X: Any, metric: MetricName) -> Inputs:
    """Check `X` while its rows are still in the order that errors should name them by."""
    inputs = Inputs(metric, None, X=X)
    inputs.require_items("X")
    if inputs.screened:
        checks.require_finite(**inputs.named)
    if inputs.metric.items == "matrix":
        if (negative := inputs.X.min(axis=1) < 0).any():
            raise ValueError(f"X has a negative distance in row {negative.argmax()}")
        if (apart := inputs.X.diagonal() > 100 * np.finfo(inputs.X.dtype).eps).any():
            raise ValueError(f"X must hold distances, but row {apart.argmax()} is not at 0 from itself")
    return inputs


def blocks_among(inputs: Inputs, rows: Array) -> Blocks:
    """Blocks of the matrix whose rows and columns are the items that `rows` lists."""
    if inputs.metric.items == "matrix":

        def gather(top: int, bottom: int, left: int, right: int) -> Array:
            return inputs.X[np.ix_(rows[top:bottom], rows[left:right])]

        return Blocks(gather, 5, symmetric=False)
    part = inputs.subset(rows)
    if inputs.screened:
        return _screened_blocks(part)
    space = part.space(inputs.dtype)
    dtype = inputs.dtype if inputs.metric.dense == "manhattan" and space.errors is None else None

    def measure(top: int, bottom: int, left: int, right: int) -> Array:
        return inputs.metric.report(strip(space, top, bottom, left, right, dtype))

    return Blocks(measure, space.pair_cost, symmetric=not inputs.metric.function)


def _screened_blocks(inputs: Inputs) -> Blocks:
    entry, backend, X, is_zero = inputs.metric, inputs.backend, inputs.X, None
    if entry.on_directions:
        X, zero_rows = directions(X, backend)
        is_zero = zero_rows if zero_rows.any() else None
    elif X.shape[1] > _MOST_FEATURES_IN_FLOAT32:
        X = checks.read_only(X.astype(FLOAT64, copy=False))
    plan = _plan(X, X, SQUARE if entry.form == ARC else entry.form, False, X.dtype)

    def measure(top: int, bottom: int, left: int, right: int) -> Array:
        block = np.empty((bottom - top, right - left), X.dtype)
        sides = X[top:bottom], X[left:right]
        if not backend.fill_block(*sides, plan, 0, bottom - top, 0, right - left, block.reshape(-1)):
            checks.explain_failure(**inputs.named)
        if is_zero is not None:
            block[is_zero[top:bottom, None] != is_zero[left:right]] = 1
        return entry.report(block) if entry.form == ARC else block

    return Blocks(measure, 12 if entry.form == ARC else 0.5 + X[0].nbytes / 180)
