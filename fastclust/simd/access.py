"""Moving vectors to and from C-contiguous arrays.

An index is an integer or a tuple of them, never negative. A *panel row* is `PANEL_BYTES` of
consecutive items, and an *octet* is eight.
"""

import functools
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.np.arrayobj import populate_array

from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper
from fastclust.simd.emitter import INDEX, LANE, Emitter, Operand, VectorType, primitive, suffix
from fastclust.simd.target import LANES, OCTET
from fastclust.simd.vector import convert, leading_mask, panel_type

_CACHE_LINE = 64
_MOST_PREFETCHED_BYTES = 1024  # of one row
_BYTE_ALIGNED = LANE(1)


@primitive(lambda array, index: panel_type(array.dtype))
def load(code: Emitter, array: Operand, index: Operand) -> Any:
    """Load a panel row."""
    return code.load(array, code.indices(index), code.result.count)


@primitive(lambda array, index, count=None: VectorType(array.dtype, OCTET))
def load_octet(code: Emitter, array: Operand, index: Operand, count: Operand | None = None) -> Any:
    """Load an octet. Given a `count`, only that many items are read, and the other lanes are 0."""
    if count is None:
        return code.load(array, code.indices(index), OCTET)
    builder = code.builder
    indices = code.indices(index)
    n_items = code.integer(count)
    vector = code.context.get_value_type(code.result)
    result = cgutils.alloca_once(builder, vector)
    with builder.if_else(builder.icmp_signed(">=", n_items, INDEX(OCTET))) as (whole, part):
        with whole:
            builder.store(code.load(array, indices, OCTET), result)
        with part:
            pointer = builder.bitcast(code.address(array, indices, n_items), vector.as_pointer())
            mask = leading_mask(code, n_items, OCTET)
            zeros = vector(None)
            intrinsic = f"llvm.masked.load.{suffix(vector)}.p0"
            builder.store(code.call(intrinsic, vector, pointer, _BYTE_ALIGNED, mask, zeros), result)
    return builder.load(result)


@primitive(lambda array, index, vector: types.none)
def store(code: Emitter, array: Operand, index: Operand, vector: Operand) -> None:
    """Write every lane, converted to the array's dtype."""
    code.store(array, code.indices(index), convert(code, vector, array.type.dtype))


@primitive(lambda array, index, octet, count: types.none)
def store_octet(code: Emitter, array: Operand, index: Operand, octet: Operand, count: Operand) -> None:
    """Write no more than the first `count` lanes, converted to the array's dtype."""
    builder = code.builder
    indices = code.indices(index)
    n_items = code.integer(count)
    values = convert(code, octet, array.type.dtype)
    with builder.if_else(builder.icmp_signed(">=", n_items, INDEX(OCTET)), likely=True) as (whole, part):
        with whole:
            code.store(array, indices, values)
        with part:
            pointer = builder.bitcast(code.address(array, indices, n_items), values.type.as_pointer())
            mask = leading_mask(code, n_items, OCTET)
            intrinsic = f"llvm.masked.store.{suffix(values.type)}.p0"
            code.call(intrinsic, ir.VoidType(), values, pointer, _BYTE_ALIGNED, mask)


@primitive(lambda source, source_index, target, target_index: types.none)
def transpose_square(
    code: Emitter, source: Operand, source_index: Operand, target: Operand, target_index: Operand
) -> None:
    """Copy 8 x 8 items, transposed, between the last two axes of arrays of one dtype."""

    def row_of(index: Operand, row: int) -> list[Any]:
        *outer, first_row, column = code.indices(index)
        return [*outer, code.offset(first_row, row), column]

    rows = [code.load(source, row_of(source_index, row), OCTET) for row in range(OCTET)]
    # Interleave pairs of rows, then pairs of pairs, then halves: on AVX2 each is one instruction.
    for distance, lower in [
        (1, [0, 8, 1, 9, 4, 12, 5, 13]),
        (2, [0, 1, 8, 9, 4, 5, 12, 13]),
        (4, [0, 1, 2, 3, 8, 9, 10, 11]),
    ]:
        upper = [lane + max(distance, 2) for lane in lower]
        for row in range(OCTET):
            if (row & distance) == 0:
                pair = rows[row], rows[row + distance]
                rows[row] = code.shuffle(*pair, lower)
                rows[row + distance] = code.shuffle(*pair, upper)
    # The interleaving leaves the middle two of every four rows swapped.
    rows = [rows[row] for row in (0, 2, 1, 3, 4, 6, 5, 7)]
    for row, vector in enumerate(rows):
        code.store(target, row_of(target_index, row), vector)


@primitive(lambda array, row: VectorType(array.dtype, OCTET))
def row_totals(code: Emitter, array: Operand, first: Operand) -> Any:
    """The `total` of each of eight rows of octets, added in the same order but with far fewer shuffles."""
    return _fold_rows(code, array, first, OCTET, code.builder.fadd)


@primitive(lambda array, row: VectorType(array.dtype, OCTET))
def row_minima(code: Emitter, array: Operand, first: Operand) -> Any:
    """The minimum of each of eight panel rows."""

    def lesser(left: Any, right: Any) -> Any:
        return code.builder.select(code.builder.fcmp_ordered("<", left, right), left, right)

    return _fold_rows(code, array, first, LANES, lesser)


def _fold_rows(
    code: Emitter, array: Operand, first: Operand, width: int, combine: Callable[[Any, Any], Any]
) -> Any:
    """Reduce eight rows of `width` items with `combine`. Lane ``i`` of the result is for ``first + i``."""
    rows = [code.offset(code.integer(first), row) for row in range(OCTET)]
    vectors = []
    for row in rows:
        octets = (code.load(array, [row, INDEX(lane)], OCTET) for lane in range(0, width, OCTET))
        vectors.append(functools.reduce(combine, octets))
    # Each round halves the lanes that a row has left, and so fits twice as many rows in a vector.
    for half in (4, 2, 1):
        lower = [lane for lane in range(2 * OCTET) if (lane & half) == 0]
        upper = [lane + half for lane in lower]
        pairs = zip(vectors[::2], vectors[1::2], strict=True)
        vectors = [combine(code.shuffle(*pair, lower), code.shuffle(*pair, upper)) for pair in pairs]
    return vectors[0]


@primitive(lambda array, index: types.none)
def prefetch(code: Emitter, array: Operand, index: Operand) -> None:
    """Start fetching an item's cache line. The index may be out of bounds."""
    context, builder = code.context, code.builder
    parts = context.make_array(array.type)(context, builder, array.value)
    pointer = cgutils.get_item_pointer(context, builder, array.type, parts, code.indices(index))
    pointer = builder.bitcast(pointer, cgutils.voidptr_t)
    for_reading, highest_locality, data_cache = LANE(0), LANE(3), LANE(1)
    code.call("llvm.prefetch.p0", ir.VoidType(), pointer, for_reading, highest_locality, data_cache)


@helper
def prefetch_row(X: Array, i: int) -> None:
    """Start fetching a row. The hardware prefetcher fetches the rest of a long one."""
    feature = 0
    while feature < min(X.shape[1] + OCTET, _MOST_PREFETCHED_BYTES // X.itemsize):
        prefetch(X, (i, feature))
        feature += _CACHE_LINE // X.itemsize


def _scratch_type(like: Any, *shape: Any) -> Any:
    dtype = getattr(like, "instance_type", None) or like.dtype
    return types.Array(dtype, len(shape), "C")


@primitive(_scratch_type)
def scratch(code: Emitter, like: Operand, *shape: Operand) -> Any:
    """An uninitialised array, aligned to a cache line. `like` is a NumPy scalar type, or an array."""
    context, builder = code.context, code.builder
    item = context.get_data_type(code.result.dtype)
    sizes = [code.integer(size) for size in shape]
    strides = [INDEX(context.get_abi_sizeof(item))]
    for size in reversed(sizes[1:]):
        strides.insert(0, builder.mul(strides[0], size))
    n_bytes = functools.reduce(builder.mul, sizes, strides[-1])
    meminfo = context.nrt.meminfo_alloc_aligned(builder, n_bytes, _CACHE_LINE)
    data = builder.bitcast(context.nrt.meminfo_data(builder, meminfo), item.as_pointer())
    array = context.make_array(code.result)(context, builder)
    populate_array(array, data, sizes, strides, strides[-1], meminfo)
    return array._getvalue()


@primitive(lambda array: types.boolean)
def is_contiguous(code: Emitter, array: Operand) -> Any:
    """Whether an array's type promises C order, as every vector load assumes."""
    return ir.IntType(1)(array.type.layout == "C")


@primitive(lambda first, second: types.boolean)
def overlap(code: Emitter, *arrays: Operand) -> Any:
    """Whether two contiguous arrays share memory."""
    builder = code.builder
    starts, ends = [], []
    for array in arrays:
        parts = code.context.make_array(array.type)(code.context, builder, array.value)
        starts.append(builder.ptrtoint(parts.data, INDEX))
        ends.append(builder.add(starts[-1], builder.mul(parts.nitems, parts.itemsize)))
    return builder.and_(
        builder.icmp_unsigned("<", starts[0], ends[1]), builder.icmp_unsigned("<", starts[1], ends[0])
    )


@primitive(lambda array, index: types.int64)
def load_word(code: Emitter, array: Operand, index: Operand) -> Any:
    """Load eight bytes as one integer."""
    return code.builder.bitcast(code.load(array, code.indices(index), 8), INDEX)
