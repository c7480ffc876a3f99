"""Blocks of Manhattan, Chebyshev, squared Euclidean, Hamming and Jaccard distances between dense rows.

Each metric is the matrix-product tile of `simd.tile`, with another operation in place of the multiply-add.
In float64 the terms are added in feature order, so the result equals the reference's.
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

_ONE_SEGMENT = 2**30  # a segment length that holds every feature
_CACHED_PANEL_BYTES = 2**17  # so many bytes of panels stay in cache while all rows pass over them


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


def _segment_length(dtype: Any) -> int:
    return _ONE_SEGMENT if dtype == types.float64 else SEGMENT


_manhattan_tile = tile_of(_add_absolute_difference, _segment_length)
# A tile adds up its segments, so a maximum must be taken in one.
_chebyshev_tile = tile_of(_keep_largest_difference, lambda dtype: _ONE_SEGMENT)
_squared_tile = tile_of(_add_unfused_square, _segment_length)
_unequal_tile = tile_of(_count_unequal, _segment_length, _counts_as_floats)
_shared_tile = tile_of(_count_shared_bits, _segment_length, _counts_as_floats)


@kernel
def fill_dense_block(
    kind: int,
    X: Array,
    row_bit_counts: Array,
    panels: Array,
    column_bit_counts: Array,
    n_features: int,
    left: int,
    out: Array,
) -> None:
    """Fill `out` with the distances of all of `X` to the packed columns from `left` on.

    `panels` has shape (n_panels, width, lanes). Only the metrics on bits use the counts of set bits.
    """
    n_rows, width = X.shape
    lanes = panels.shape[2]
    right = left + out.shape[1]
    row_numbers = scratch(np.intp, n_rows + ROWS)
    sums = scratch(X, ROWS, lanes)
    for row in range(n_rows + ROWS):
        row_numbers[row] = min(row, n_rows - 1)  # the last tile repeats the last row
    group_size = max(1, _CACHED_PANEL_BYTES // (width * lanes * X.itemsize))
    stop_panel = (right + lanes - 1) // lanes
    for first_panel in range(left // lanes, stop_panel, group_size):
        for first in range(0, n_rows, ROWS):
            for panel in range(first_panel, min(first_panel + group_size, stop_panel)):
                if kind == MANHATTAN:
                    _manhattan_tile(panels, panel, X, (row_numbers, first), width, sums, 0)
                elif kind == CHEBYSHEV:
                    _chebyshev_tile(panels, panel, X, (row_numbers, first), width, sums, 0)
                elif kind == SQUARED:
                    _squared_tile(panels, panel, X, (row_numbers, first), width, sums, 0)
                elif kind == HAMMING:
                    _unequal_tile(panels, panel, X, (row_numbers, first), width, sums, 0)
                else:
                    _shared_tile(panels, panel, X, (row_numbers, first), width, sums, 0)
                j = panel * lanes
                for row in range(first, min(first + ROWS, n_rows)):
                    values = _distances_from_sums(
                        kind,
                        load(sums, (row - first, 0)),
                        load(column_bit_counts, j) + row_bit_counts[row],
                        n_features,
                    )
                    if left <= j and j + lanes <= right:
                        store(out, (row, j - left), values)
                    else:
                        store(sums, (0, 0), values)  # row 0 of the sums has been read, so it is free
                        for column in range(max(j, left), min(j + lanes, right)):
                            out[row, column - left] = sums[0, column - j]


@helper
def _distances_from_sums(kind: int, sums: Vector, n_set_bits: Vector, n_features: int) -> Vector:
    """On bits, `sums` counts those that two rows share, and `n_set_bits` those of both rows together."""
    if kind == BIT_JACCARD:
        return (n_set_bits - sums - sums) / maximum(n_set_bits - sums, 1)
    if kind == BIT_HAMMING:
        return (n_set_bits - sums - sums) / n_features
    return sums / n_features if kind == HAMMING else sums
