"""Vectors quantised to int8, and the tile that multiplies them at four times the rate of float32.

x86 multiplies unsigned by signed bytes. VNNI adds the products into 32 bits. AVX2 alone adds neighbouring
ones into 16, so two neighbours' magnitudes must sum to at most 128, or the pair could saturate. Either way
the sums may wrap around: each vector is scaled so that, by Cauchy-Schwarz, the final sum over a *segment* of
features fits. docs/exactness.md derives the bound on the rounding.

Four bytes travel as one int32 *word*. Rows are signed, one to a lane; centres are stored with 128 added.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

from fastclust.kernels.error_bounds import SMALLEST_INT8_STEP, SQUARED_NORM_UNDERFLOW, length_growth
from fastclust.kernels.float32_screen import Centers, Panels, Span, pack
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import allocator, kernel, subroutine
from fastclust.runtime.threads import map_ranges
from fastclust.simd.access import load, scratch, store
from fastclust.simd.emitter import LANE, Emitter, Operand, primitive
from fastclust.simd.panels import Frame
from fastclust.simd.target import FEATURES, LANES, OCTET, PANEL_BYTES
from fastclust.simd.tile import tile_of
from fastclust.simd.vector import (
    greatest,
    maximum,
    multiply_add,
    reinterpret,
    splat,
    square_root,
)

IS_NATIVE = "avx2" in FEATURES
HAS_VNNI = "avx512vnni" in FEATURES and PANEL_BYTES == 128
if HAS_VNNI:  # rounding 2 ** 19 values adds at most 363 to their length, and 2 * 32_363 ** 2 < 2 ** 31
    SEGMENT_WORDS = 2**18
    _LONGEST = 32_000.0
else:  # rounding 64 values adds at most 4, and 181 ** 2 < 2 ** 15
    SEGMENT_WORDS = 32
    _LONGEST = 176.9
_LARGEST_CODE = 126.9  # in steps: of one value with VNNI, else of two neighbours' magnitudes together
_ROUNDER = np.float32(1.5 * 2**23)  # adding it rounds a float32 to an integer, held in the sum's lowest bits
_SIGN_BITS = 0x80808080  # flipping these adds 128 to each int8 in a word

# A vector is about its int8 values times its step. Its error and its length are upper bounds, in steps.
STEP, ERROR, LENGTH = range(3)


class Codes(NamedTuple):
    """Panels of rows, quantised to int8."""

    words: Array  # int32, (n_panels, n_words, LANES)
    offsets: Array  # what each segment's sums start from, to cancel the 128 added to centres
    sizes: Array  # float32, (n_panels, 3, LANES): STEP, ERROR and LENGTH


class CodedCenters(NamedTuple):
    """Centres quantised to int8. The last is the dummy centre."""

    words: Array  # int32, (n_centers + 1, n_words)
    negated_steps: Array
    worst: Array  # the largest STEP, ERROR and LENGTH


def _as_sums(code: Emitter, words: Any) -> Any:
    """Words as the lanes in which products are added."""
    if HAS_VNNI:
        return words
    return code.builder.bitcast(words, ir.VectorType(ir.IntType(16), 2 * words.type.count))


def _by_register(code: Emitter, name: str, size: int, lane: Any, *vectors: Any) -> Any:
    """Call an x86 instruction on `size` bytes of each vector at a time, and join the results."""
    n_parts = PANEL_BYTES // size
    parts = []
    for part in range(n_parts):
        pieces = [
            code.shuffle(vector, vector, np.arange(vector.type.count).reshape(n_parts, -1)[part].tolist())
            for vector in vectors
        ]
        parts.append(code.call(f"llvm.x86.{name}", ir.VectorType(lane, 8 * size // lane.width), *pieces))
    while len(parts) > 1:
        parts = [*parts[2:], code.shuffle(parts[0], parts[1], range(2 * parts[0].type.count))]
    return parts[0]


def _add_int8_products(code: Emitter, sums: Any, signed: Any, unsigned: Any) -> Any:
    builder = code.builder
    byte = ir.IntType(8)
    half = ir.IntType(16)
    unsigned, signed = (
        builder.bitcast(words, ir.VectorType(byte, PANEL_BYTES)) for words in (unsigned, signed)
    )
    if HAS_VNNI:
        return _by_register(code, "avx512.vpdpbusd.512", 64, LANE, sums, unsigned, signed)
    if "avx512bw" in FEATURES:
        pairs = _by_register(code, "avx512.pmaddubs.w.512", 64, half, unsigned, signed)
    elif IS_NATIVE:
        pairs = _by_register(code, "avx2.pmadd.ub.sw", 32, half, unsigned, signed)
    else:
        wide = ir.VectorType(half, PANEL_BYTES)
        pairs = _add_neighbours(code, builder.mul(builder.zext(unsigned, wide), builder.sext(signed, wide)))
    return builder.bitcast(builder.add(_as_sums(code, sums), pairs), sums.type)


def _add_neighbours(code: Emitter, vector: Any) -> Any:
    return code.builder.add(
        *(code.shuffle(vector, vector, range(first, vector.type.count, 2)) for first in (0, 1))
    )


def _finish_segment(code: Emitter, sums: Any) -> Any:
    return _add_neighbours(
        code, code.builder.sext(_as_sums(code, sums), ir.VectorType(LANE, 2 * sums.type.count))
    )


int8_tile = tile_of(_add_int8_products, lambda dtype: SEGMENT_WORDS, None if HAS_VNNI else _finish_segment)


@primitive(lambda sums, signed: sums)
def _offset_by(code: Emitter, sums: Operand, signed: Operand) -> Any:
    """Subtract from `sums` the products of these int8 values with a zero centre, which is stored as 128s."""
    zeros = sums.value.type(None)
    products = _add_int8_products(code, zeros, signed.value, zeros.type([_SIGN_BITS] * LANES))
    return code.builder.bitcast(
        code.builder.sub(_as_sums(code, sums.value), _as_sums(code, products)), zeros.type
    )


@allocator
def new_codes(n_features: int) -> Codes:
    """Allocate the codes of one panel."""
    n_words = (n_features + 3) // 4
    n_segments = (n_words + SEGMENT_WORDS - 1) // SEGMENT_WORDS
    return Codes(
        scratch(np.int32, 1, n_words, LANES),
        scratch(np.int32, 1, n_segments, LANES),
        scratch(np.float32, 1, 3, LANES),
    )


@subroutine
def encode(panels: Panels, panel: int, codes: Codes, target: int) -> None:
    """Quantise a panel into panel `target` of `codes`, with the smallest steps that cannot overflow."""
    values = panels.values
    n_words = codes.words.shape[1]
    zeros = splat(np.float32(0))
    peaks = squares = zeros
    for segment in range(codes.offsets.shape[1]):
        for half in range(0, 4, 2):
            sums = zeros
            for word in range(segment * SEGMENT_WORDS, min((segment + 1) * SEGMENT_WORDS, n_words)):
                first = load(values, (panel, 4 * word + half, 0))
                second = load(values, (panel, 4 * word + half + 1, 0))
                peak = maximum(abs(first), abs(second)) if HAS_VNNI else abs(first) + abs(second)
                peaks = maximum(peaks, peak)
                sums += multiply_add(first, first, second * second)
            squares = maximum(squares, sums)
    steps = maximum(peaks * (1 / _LARGEST_CODE), square_root(squares) * (1 / _LONGEST))
    steps = maximum(steps, SMALLEST_INT8_STEP)
    per_step = 1 / steps
    errors = zeros

    for segment in range(codes.offsets.shape[1]):
        offsets = reinterpret(zeros)
        for word in range(segment * SEGMENT_WORDS, min((segment + 1) * SEGMENT_WORDS, n_words)):
            packed = reinterpret(zeros)
            word_errors = zeros
            for byte in range(4):
                scaled = load(values, (panel, 4 * word + byte, 0)) * per_step
                rounded = scaled + _ROUNDER
                packed |= (reinterpret(rounded) & 255) << (8 * byte)
                scaled -= rounded - _ROUNDER
                word_errors = multiply_add(scaled, scaled, word_errors)
            store(codes.words, (target, word, 0), packed)
            offsets = _offset_by(offsets, packed)
            errors += word_errors
        store(codes.offsets, (target, segment, 0), offsets)
    margin = length_growth(4 * n_words)
    store(codes.sizes, (target, STEP, 0), steps)
    store(codes.sizes, (target, ERROR, 0), square_root(errors) * margin)
    lengths = square_root(load(panels.norms, (panel, 0)) + SQUARED_NORM_UNDERFLOW)
    store(codes.sizes, (target, LENGTH, 0), lengths * per_step * margin)


def coded_centers(centers: Centers) -> CodedCenters:
    """Quantise centres for the int8 screen."""
    n_rows = len(centers.shifted)
    n_words = (centers.exact.shape[1] + 3) // 4
    coded = CodedCenters(
        np.empty((n_rows, n_words), np.int32), np.empty(n_rows, np.float32), np.empty(3, np.float32)
    )
    identity = Frame(np.zeros((1, centers.shifted.shape[1]), np.float32), 1.0)
    encode_some = functools.partial(encode_centers, centers, identity, coded)
    errors, lengths = zip(*map_ranges(encode_some, n_rows, 3 * n_words, multiple=LANES), strict=True)
    coded.worst[ERROR] = max(errors)
    coded.worst[LENGTH] = max(lengths)
    coded.worst[STEP] = -coded.negated_steps.min()
    return coded


@kernel
def encode_centers(
    centers: Centers, identity: Frame, coded: CodedCenters, first: int, last: int
) -> tuple[float, float]:
    """Quantise centres `first` to `last`, and return their largest ERROR and LENGTH."""
    n_words = coded.words.shape[1]
    square = scratch(np.float32, OCTET, OCTET)
    panels = Panels(scratch(np.float32, 1, centers.shifted.shape[1], LANES), scratch(np.float32, 1, LANES))
    codes = new_codes(4 * n_words)
    error = 0.0
    length = 0.0
    for start in range(first, last, LANES):
        pack(Span(centers.shifted, None, start, min(start + LANES, last)), identity, square, panels, 0)
        encode(panels, 0, codes, 0)
        error = max(error, greatest(load(codes.sizes, (0, ERROR, 0))))
        length = max(length, greatest(load(codes.sizes, (0, LENGTH, 0))))
        for lane in range(min(LANES, last - start)):
            coded.negated_steps[start + lane] = -codes.sizes[0, STEP, lane]
            for word in range(n_words):
                coded.words[start + lane, word] = codes.words[0, word, lane] ^ _SIGN_BITS
    return error, length
