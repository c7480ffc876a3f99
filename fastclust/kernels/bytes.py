"""Vectors rounded to bytes, and the tile that multiplies them at four times the rate of float32.

x86 multiplies unsigned by signed bytes and adds neighbouring products into 16 bits. Here those sums are
allowed to wrap around: each vector is scaled so that, by Cauchy-Schwarz, the final sum over a *segment*
of features fits. That needs only AVX2. docs/exactness.md derives the bound on the rounding.

Four bytes travel as one int32 *word*. Rows are stored with 128 added, and centres within +-64 so that
a pair of products cannot saturate.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types

from fastclust.kernels.access import load, scratch, store
from fastclust.kernels.emitter import LANE, Emitter, Operand, primitive
from fastclust.kernels.nearest import Centers
from fastclust.kernels.panels import UP, Frame, float32_error, shift_row
from fastclust.kernels.target import FEATURES, LANES, PANEL_BYTES
from fastclust.kernels.tile import tile_of
from fastclust.kernels.vector import (
    greatest,
    lane_numbers,
    maximum,
    multiply_add,
    reinterpret,
    splat,
    total,
    where,
)
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import kernel, subroutine

IS_NATIVE = "avx2" in FEATURES
SEGMENT_WORDS = 32
_LONGEST = 176.9  # rounding 64 values adds at most 4 to their length, and 181 ** 2 < 2 ** 15
_ROUNDER = np.float32(1.5 * 2**23)

# The columns of a table of `sizes`. The last two are in the frame's units for rows, in steps for centres.
STEP, HALF_NORM, ERROR, LENGTH = range(4)


class Codes(NamedTuple):
    """Rounded rows."""

    words: Array  # int32, (n_rows, wide(n_features) // 4)
    sizes: Array  # float32, (n_rows, 4)


class CodedCenters(NamedTuple):
    """Rounded centres, one to a lane. A *slot* is a lane of some panel."""

    members: Array  # int32: the centre in each slot, or the stand-in
    panels: Array  # int32, (n_panels, n_words, LANES)
    offsets: Array  # what each segment's sums start from, to cancel the 128 added to rows
    steps: Array  # by slot
    half_norms: Array
    worst: Array  # the largest ERROR and LENGTH


def _halves(code: Emitter, words: Any) -> Any:
    return code.builder.bitcast(words, ir.VectorType(ir.IntType(16), 2 * words.type.count))


def _add_byte_products(code: Emitter, sums: Any, signed: Any, unsigned: Any) -> Any:
    builder, byte, half = code.builder, ir.IntType(8), ir.IntType(16)
    unsigned, signed = (
        builder.bitcast(words, ir.VectorType(byte, PANEL_BYTES)) for words in (unsigned, signed)
    )
    if IS_NATIVE:
        is_wide = "avx512bw" in FEATURES
        size, name = (64, "llvm.x86.avx512.pmaddubs.w.512") if is_wide else (32, "llvm.x86.avx2.pmadd.ub.sw")
        parts = [
            code.call(
                name,
                ir.VectorType(half, size // 2),
                *(code.shuffle(side, side, range(at, at + size)) for side in (unsigned, signed)),
            )
            for at in range(0, PANEL_BYTES, size)
        ]
        while len(parts) > 1:
            parts = [*parts[2:], code.shuffle(parts[0], parts[1], range(2 * parts[0].type.count))]
        (pairs,) = parts
    else:
        wide = ir.VectorType(half, PANEL_BYTES)
        pairs = _add_neighbours(code, builder.mul(builder.zext(unsigned, wide), builder.sext(signed, wide)))
    return builder.bitcast(builder.add(_halves(code, sums), pairs), sums.type)


def _add_neighbours(code: Emitter, vector: Any) -> Any:
    return code.builder.add(
        *(code.shuffle(vector, vector, range(first, vector.type.count, 2)) for first in (0, 1))
    )


def _finish_segment(code: Emitter, sums: Any) -> Any:
    return _add_neighbours(
        code, code.builder.sext(_halves(code, sums), ir.VectorType(LANE, 2 * sums.type.count))
    )


byte_tile = tile_of(_add_byte_products, SEGMENT_WORDS, _finish_segment)


@primitive(lambda sums, signed: sums)
def _offset_by(code: Emitter, sums: Operand, signed: Operand) -> Any:
    """Take from `sums` what these bytes would add for a row of zeros."""
    nothing = sums.value.type(None)
    products = _add_byte_products(code, nothing, signed.value, nothing.type([0x80808080] * LANES))
    return code.builder.bitcast(
        code.builder.sub(_halves(code, sums.value), _halves(code, products)), nothing.type
    )


@primitive(lambda words, index, vector: types.none)
def _store_bytes(code: Emitter, words: Operand, index: Operand, vector: Operand) -> None:
    low_bytes = code.builder.trunc(vector.value, ir.VectorType(ir.IntType(8), LANES))
    code.store(words, code.indices(index), code.builder.bitcast(low_bytes, ir.VectorType(LANE, LANES // 4)))


@subroutine
def encode(shifted: Array, row: int, largest: float, zero: int, codes: Codes, i: int) -> None:
    """Round ``shifted[row]`` to whole steps within +-`largest`, add `zero`, and store it as row `i`."""
    width, nothing = shifted.shape[1], splat(np.float32(0))
    peaks, first_pairs, most, norm = nothing, lane_numbers() & 2 == 0, 0.0, 0.0
    for segment in range(0, width, 4 * SEGMENT_WORDS):
        squares = nothing
        for feature in range(segment, min(segment + 4 * SEGMENT_WORDS, width), LANES):
            values = load(shifted, (row, feature))
            peaks, squares = maximum(peaks, abs(values)), multiply_add(values, values, squares)
        first, second = total(where(first_pairs, squares, 0)), total(where(first_pairs, 0, squares))
        most, norm = max(most, max(first, second)), norm + first + second
    step = np.float32(max(max(greatest(peaks) * (1 / largest), math.sqrt(most) * (1 / _LONGEST)), 1e-17))

    errors = nothing
    for feature in range(0, width, LANES):
        values = load(shifted, (row, feature)) * (np.float32(1) / step)
        rounded = values + _ROUNDER
        _store_bytes(codes.words, (i, feature // 4), reinterpret(rounded) + zero)
        values -= rounded - _ROUNDER
        errors = multiply_add(values, values, errors)
    margin = UP + float32_error(width)
    error = math.sqrt(total(errors)) * step * margin
    codes.sizes[i, STEP], codes.sizes[i, HALF_NORM] = step, norm / 2 * (2 - margin)
    codes.sizes[i, ERROR], codes.sizes[i, LENGTH] = error, math.sqrt(norm) * margin + error


@kernel
def encode_rows(X: Array, frame: Frame, codes: Codes, start: int, stop: int) -> None:
    """Round rows `start` to `stop`, none of which overflows in the frame."""
    shifted = scratch(np.float32, 1, 4 * codes.words.shape[1])
    for i in range(start, stop):
        shift_row(X, i, frame, shifted, 0)
        encode(shifted, 0, 127.0, 128, codes, i)


def coded_centers(members: Array, n_features: int) -> CodedCenters:
    """Room for rounded centres, in the slots that `members` gives them."""
    n_panels, n_words = len(members) // LANES, -(-n_features // 4)
    return CodedCenters(
        members.astype(np.int32),
        np.empty((n_panels, n_words, LANES), np.int32),
        np.empty((n_panels, -(-n_words // SEGMENT_WORDS), LANES), np.int32),
        steps=np.empty(len(members), np.float32),
        half_norms=np.empty(len(members), np.float32),
        worst=np.empty(4, np.float32),
    )


@kernel
def encode_centers(centers: Centers, coded: CodedCenters) -> None:
    """Bring `coded` up to date with `centers`, none of which overflows in the frame."""
    n_panels, n_words, _ = coded.panels.shape
    codes = Codes(scratch(np.int32, LANES, centers.shifted.shape[1] // 4), scratch(np.float32, LANES, 4))
    error = length = 0.0
    for panel in range(n_panels):
        for lane in range(LANES):
            slot = panel * LANES + lane
            encode(centers.shifted, coded.members[slot], 64.0, 0, codes, lane)
            step = codes.sizes[lane, STEP]
            coded.steps[slot], coded.half_norms[slot] = step, centers.half_norms[coded.members[slot]]
            error, length = (
                max(error, codes.sizes[lane, ERROR] / step),
                max(length, (codes.sizes[lane, LENGTH] - codes.sizes[lane, ERROR]) / step),
            )
        for segment in range(coded.offsets.shape[1]):
            offsets = splat(np.int32(0))
            for word in range(segment * SEGMENT_WORDS, min((segment + 1) * SEGMENT_WORDS, n_words)):
                for lane in range(LANES):
                    coded.panels[panel, word, lane] = codes.words[lane, word]
                offsets = _offset_by(offsets, load(coded.panels, (panel, word, 0)))
            store(coded.offsets, (panel, segment, 0), offsets)
    coded.worst[ERROR], coded.worst[LENGTH] = error * UP, length * UP
