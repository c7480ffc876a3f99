"""Blocks of distances under the metrics that are one step of the tile.

In float64 they are exact, in feature order.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel
from fastclust.simd.access import load, scratch, store
from fastclust.simd.emitter import Emitter
from fastclust.simd.target import ROWS
from fastclust.simd.tile import SEGMENT, tile_of
from fastclust.simd.vector import Vector, maximum

# The last two take bits, packed into words that are viewed as float64.
MANHATTAN, CHEBYSHEV, SQUARED, HAMMING, BIT_HAMMING, BIT_JACCARD = range(6)


def _add_absolute_difference(code: Emitter, sums: Any, lanes: Any, broadcast: Any) -> Any:
    return code.builder.fadd(sums, code.lanewise("fabs", code.builder.fsub(lanes, broadcast)))


def _keep_largest_difference(code: Emitter, largest: Any, lanes: Any, broadcast: Any) -> Any:
    difference = code.lanewise("fabs", code.builder.fsub(lanes, broadcast))
    return code.builder.select(code.builder.fcmp_ordered(">", difference, largest), difference, largest)


def _add_unfused_square(code: Emitter, sums: Any, lanes: Any, broadcast: Any) -> Any:
    difference = code.builder.fsub(lanes, broadcast)
    return code.builder.fadd(sums, code.builder.fmul(difference, difference))


def _as_integers(code: Emitter, vector: Any) -> Any:
    width = 32 if isinstance(vector.type.element, ir.FloatType) else 64
    return code.builder.bitcast(vector, ir.VectorType(ir.IntType(width), vector.type.count))


def _count_unequal(code: Emitter, sums: Any, lanes: Any, broadcast: Any) -> Any:
    counts = _as_integers(code, sums)
    unequal = code.builder.zext(code.builder.fcmp_unordered("!=", lanes, broadcast), counts.type)
    return code.builder.bitcast(code.builder.add(counts, unequal), sums.type)


def _count_shared_bits(code: Emitter, sums: Any, lanes: Any, broadcast: Any) -> Any:
    shared = code.builder.and_(_as_integers(code, lanes), _as_integers(code, broadcast))
    return code.builder.bitcast(
        code.builder.add(_as_integers(code, sums), code.lanewise("ctpop", shared)), sums.type
    )


def _counts_as_floats(code: Emitter, sums: Any) -> Any:
    counts = _as_integers(code, sums)
    if counts.type.element.width > 32:  # AVX2 converts only from 32 bits
        counts = code.builder.trunc(counts, ir.VectorType(ir.IntType(32), counts.type.count))
    return code.builder.sitofp(counts, sums.type)


def _whole_in_float64(dtype: Any) -> int:
    return 2**30 if dtype == types.float64 else SEGMENT


_manhattan_tile = tile_of(_add_absolute_difference, _whole_in_float64)
# A tile adds up its segments, so a maximum must be taken in one.
_chebyshev_tile = tile_of(_keep_largest_difference, lambda dtype: 2**30)
_squared_tile = tile_of(_add_unfused_square, _whole_in_float64)
_unequal_tile = tile_of(_count_unequal, _whole_in_float64, _counts_as_floats)
_shared_tile = tile_of(_count_shared_bits, _whole_in_float64, _counts_as_floats)


@kernel
def fill_grid(
    kind: int,
    X: Array,
    sizes: Array,
    panels: Array,
    panel_sizes: Array,
    n_features: int,
    left: int,
    out: Array,
) -> None:
    """Fill `out` with the distances of all of `X` to the packed columns from `left` on.

    `sizes` count set bits.
    """
    (n_rows, width), lanes, right = X.shape, panels.shape[2], left + out.shape[1]
    picks, sums = scratch(np.intp, n_rows + ROWS), scratch(X, ROWS, lanes)
    for row in range(n_rows + ROWS):
        picks[row] = min(row, n_rows - 1)
    stretch = max(1, 2**17 // (width * lanes * X.itemsize))  # panels that stay in cache
    for first_panel in range(left // lanes, (right + lanes - 1) // lanes, stretch):
        for first in range(0, n_rows, ROWS):
            for panel in range(first_panel, min(first_panel + stretch, (right + lanes - 1) // lanes)):
                if kind == MANHATTAN:
                    _manhattan_tile(panels, panel, X, (picks, first), width, sums, 0)
                elif kind == CHEBYSHEV:
                    _chebyshev_tile(panels, panel, X, (picks, first), width, sums, 0)
                elif kind == SQUARED:
                    _squared_tile(panels, panel, X, (picks, first), width, sums, 0)
                elif kind == HAMMING:
                    _unequal_tile(panels, panel, X, (picks, first), width, sums, 0)
                else:
                    _shared_tile(panels, panel, X, (picks, first), width, sums, 0)
                j = panel * lanes
                for row in range(first, min(first + ROWS, n_rows)):
                    values = _finish(
                        kind, load(sums, (row - first, 0)), load(panel_sizes, j) + sizes[row], n_features
                    )
                    if left <= j and j + lanes <= right:
                        store(out, (row, j - left), values)
                    else:
                        store(sums, (0, 0), values)  # that row has been read
                        for column in range(max(j, left), min(j + lanes, right)):
                            out[row, column - left] = sums[0, column - j]


@helper
def _finish(kind: int, sums: Vector, both_sizes: Vector, n_features: int) -> Vector:
    if kind == BIT_JACCARD:
        return (both_sizes - sums - sums) / maximum(both_sizes - sums, 1)
    if kind == BIT_HAMMING:
        return (both_sizes - sums - sums) / n_features
    return sums / n_features if kind == HAMMING else sums
