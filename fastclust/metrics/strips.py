"""Matrices, nearest items and farthest pairs from `DistanceBlocks`, a strip of rows at a time."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from fastclust.metrics.blocks import DistanceBlocks
from fastclust.metrics.inputs import Inputs
from fastclust.runtime.checks import Array
from fastclust.runtime.magnitudes import SMALLEST_SQUARE
from fastclust.runtime.plans import SQUARE
from fastclust.runtime.threads import map_ranges

Result = TypeVar("Result")

_STRIP_BYTES = 2**21  # so that a strip stays in cache


def map_strips(blocks: DistanceBlocks, task: Callable[[int, int], Result], share: float = 1) -> list[Result]:
    """Call ``task(top, bottom)`` on strips that fit in cache, and take about `share` of the columns."""
    n_rows_in_cache = int(_STRIP_BYTES / 8 / max(blocks.n_columns * share, 1))
    height = max(blocks.least_height, n_rows_in_cache // 6 * 6)  # a tile has 6 rows

    def strips(start: int, stop: int) -> list[Result]:
        return [task(top, min(top + height, stop)) for top in range(start, stop, height)]

    cost = share * blocks.n_columns * blocks.pair_cost
    return [
        result
        for results in map_ranges(strips, blocks.n_rows, cost, multiple=blocks.least_height)
        for result in results
    ]


def strip(
    blocks: DistanceBlocks,
    top: int,
    bottom: int,
    left: int = 0,
    right: int | None = None,
    dtype: np.dtype | None = None,
) -> Array:
    """A new block with the values for rows `top` to `bottom` and columns `left` to `right`."""
    if right is None:
        right = blocks.n_columns
    block = np.empty((bottom - top, right - left), dtype or blocks.exact_dtype)
    blocks.fill(top, left, block)
    return block


def sharpen(
    blocks: DistanceBlocks,
    block: Array,
    top: int,
    left: int,
    window: Callable[[], tuple[Array | float, Array | float]],
) -> None:
    """Recompute exactly the values that could lie between the lows and highs that `window` returns."""
    if blocks.errors is not None:
        errors = 2 * blocks.errors[top : top + len(block)]
        lows, highs = window()
        rows, columns = np.nonzero((block >= (lows - errors)[:, None]) & (block <= (highs + errors)[:, None]))
        block[rows, columns] = blocks.measure(top + rows, left + columns)


def fill_matrix(inputs: Inputs, out: Array) -> None:
    """Fill a square, rectangular or condensed matrix.

    Within one collection, only a triangle is computed if that pays.
    """
    blocks = inputs.blocks(out.dtype)
    n_items = inputs.shape[0]
    mirrored = (
        out.ndim == 2
        and inputs.Y is inputs.X
        and (blocks.pair_cost > 4 or blocks.errors is not None)
        and not inputs.metric.function
    )
    needs_no_conversion = inputs.metric.form == SQUARE and blocks.errors is None

    def fill(top: int, bottom: int) -> None:
        if out.ndim == 2 and not mirrored:
            if needs_no_conversion:
                blocks.fill(top, 0, out[top:bottom])
            else:
                inputs.store(strip(blocks, top, bottom), out[top:bottom])
            return
        block = strip(blocks, top, bottom, top, dtype=out.dtype if needs_no_conversion else None)
        if not needs_no_conversion:
            block = inputs.store(block, np.empty(block.shape, out.dtype))
        if mirrored:
            corner = block[:, : len(block)]
            below = np.tri(len(block), k=-1, dtype=bool)
            corner[below] = corner.T[below]
            out[top:bottom, top:] = block
            out[bottom:, top:bottom] = block[:, len(block) :].T
        else:
            for i, row in enumerate(block, top):
                start = i * n_items - i * (i + 1) // 2  # of row i in the condensed vector
                out[start : start + n_items - i - 1] = row[i - top + 1 :]

    map_strips(blocks, fill)


def nearest_columns(blocks: DistanceBlocks, limit: float) -> tuple[Array, Array]:
    """Each row's first nearest column, or -1 beyond the `limit`, and its value."""
    labels, values = np.empty(blocks.n_rows, np.int32), np.empty(blocks.n_rows)

    def search(top: int, bottom: int) -> None:
        block = strip(blocks, top, bottom)
        sharpen(blocks, block, top, 0, lambda: (0, block.min(axis=1)))
        labels[top:bottom] = block.argmin(axis=1)
        values[top:bottom] = block[np.arange(len(block)), labels[top:bottom]]

    map_strips(blocks, search)
    labels[values > limit] = -1
    return labels, values


def farthest_pair(blocks: DistanceBlocks) -> tuple[float, int, int]:
    """The largest value within one collection, and the first pair ``i <= j`` that has it."""

    def search(top: int, bottom: int) -> tuple[float, int, int]:
        block = strip(blocks, top, bottom, top)
        block[:, : len(block)][np.tri(len(block), k=-1, dtype=bool)] = -np.inf
        worst_error = 0 if blocks.errors is None else blocks.errors.max()
        sharpen(blocks, block, top, top, lambda: (block.max() - worst_error, np.inf))
        i, j = divmod(int(block.argmax()), block.shape[1])
        # The value is negated, so that `min` finds the largest value and then the first pair.
        return -float(block[i, j]), top + i, top + j

    # Underflow in small values matters only if the largest value is small too.
    could_underflow = blocks.refuses_underflow
    blocks.refuses_underflow = False
    value, i, j = min(map_strips(blocks, search))
    if could_underflow and abs(value) < SMALLEST_SQUARE:
        blocks.refuses_underflow = True
        map_strips(blocks, search)
    return abs(value), i, j
