"""Explicit SIMD for compiled code.

Vectors take Python's arithmetic, comparison and bitwise operators, lane by lane; a scalar operand
is broadcast to every lane. Nothing is fused or reordered unless its name says so.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types

from fastclust.simd.emitter import INDEX, LANE, Emitter, Operand, VectorType, implement, primitive
from fastclust.simd.target import OCTET, PANEL_BYTES

Vector = Any


def panel_type(dtype: Any) -> VectorType:
    """The vector that holds one row of a panel of `dtype`."""
    return VectorType(dtype, 8 * PANEL_BYTES // dtype.bitwidth)


def _vector_among(*operands: Any) -> Any:
    """The first vector type among the operands' types, or None."""
    return next((operand for operand in operands if isinstance(operand, VectorType)), None)


def _is_float(vector: VectorType) -> bool:
    return isinstance(vector.dtype, types.Float)


def _compare(code: Emitter, symbol: str, like: VectorType, left: Any, right: Any) -> Any:
    if not _is_float(like):
        return code.builder.icmp_signed(symbol, left, right)
    compare = code.builder.fcmp_unordered if symbol == "!=" else code.builder.fcmp_ordered
    return compare(symbol, left, right)


def _define_operator(name: str, *, on_floats: str = "", on_integers: str = "") -> None:
    """Define an operator and its in-place form, given the IR builder's method for each kind of lane."""

    def emit(code: Emitter, *operands: Operand) -> Any:
        instruction = getattr(code.builder, on_floats if _is_float(code.result) else on_integers)
        return instruction(*(code.as_vector(operand, code.result) for operand in operands))

    for function in (getattr(operator, f"__{name}__"), getattr(operator, f"__i{name}__")):
        implement(function, _vector_among, emit, [VectorType, types.Any], [types.Number, VectorType])


def _define_comparison(name: str, symbol: str) -> None:
    def mask_type(left: Any, _: Any) -> Any:
        return VectorType(types.boolean, left.count) if isinstance(left, VectorType) else None

    def emit(code: Emitter, left: Operand, right: Operand) -> Any:
        return _compare(code, symbol, left.type, left.value, code.as_vector(right, left.type))

    patterns = [VectorType, VectorType], [VectorType, types.Number]
    implement(getattr(operator, name), mask_type, emit, *patterns)


_define_operator("add", on_floats="fadd", on_integers="add")
_define_operator("sub", on_floats="fsub", on_integers="sub")
_define_operator("mul", on_floats="fmul", on_integers="mul")
_define_operator("truediv", on_floats="fdiv")
_define_operator("and", on_integers="and_")
_define_operator("or", on_integers="or_")
_define_operator("xor", on_integers="xor")
_define_operator("lshift", on_integers="shl")
_define_operator("rshift", on_integers="lshr")  # a logical shift, which brings in zeros
_define_comparison("lt", "<")
_define_comparison("le", "<=")
_define_comparison("gt", ">")
_define_comparison("ge", ">=")
_define_comparison("eq", "==")
_define_comparison("ne", "!=")
implement(operator.invert, _vector_among, lambda code, mask: code.builder.not_(mask.value), [VectorType])
implement(abs, _vector_among, lambda code, vector: code.lanewise("fabs", vector.value), [VectorType])


# Making vectors


@primitive(panel_type)
def splat(code: Emitter, scalar: Operand) -> Any:
    """A panel row with `scalar` in every lane."""
    return code.splat(scalar.value, code.result.count)


@primitive(lambda: VectorType(types.float64, OCTET))
def zero_octet(code: Emitter) -> Any:
    """Eight float64 zeros."""
    return ir.VectorType(ir.DoubleType(), OCTET)(None)


@primitive(lambda vector, count: VectorType(types.boolean, vector.count))
def first_lanes(code: Emitter, vector: Operand, count: Operand) -> Any:
    """A mask of the first `count` lanes of `vector`."""
    return leading_mask(code, code.integer(count), vector.type.count)


def leading_mask(code: Emitter, count: Any, n_lanes: int) -> Any:
    """Emit a mask of `n_lanes` in which the first `count` are set."""
    numbers = ir.VectorType(LANE, n_lanes)(list(range(n_lanes)))
    return code.builder.icmp_signed("<", numbers, code.splat(code.builder.trunc(count, LANE), n_lanes))


def convert(code: Emitter, vector: Operand, dtype: Any) -> Any:
    """Emit the conversion of each lane to `dtype`, which is a float type unless it is the lanes' own."""
    source = vector.type.dtype
    target = ir.VectorType(code.context.get_value_type(dtype), vector.type.count)
    if source == dtype:
        return vector.value
    if not _is_float(vector.type):
        return code.builder.sitofp(vector.value, target)
    if dtype.bitwidth > source.bitwidth:
        return code.builder.fpext(vector.value, target)
    return code.builder.fptrunc(vector.value, target)


@primitive(lambda vector: VectorType(types.float32, vector.count))
def to_float32(code: Emitter, vector: Operand) -> Any:
    """Each lane's value, rounded."""
    return convert(code, vector, types.float32)


@primitive(lambda vector: VectorType(types.float64, vector.count))
def to_float64(code: Emitter, vector: Operand) -> Any:
    """Each lane's value, exactly."""
    return convert(code, vector, types.float64)


@primitive(lambda vector, array: VectorType(array.dtype, vector.count))
def convert_like(code: Emitter, vector: Operand, array: Operand) -> Any:
    """Each lane's value in the dtype of `array`."""
    return convert(code, vector, array.type.dtype)


@primitive(lambda vector: VectorType(types.int32 if _is_float(vector) else types.float32, vector.count))
def reinterpret(code: Emitter, vector: Operand) -> Any:
    """The bits of float32 lanes as int32, or the reverse."""
    return code.builder.bitcast(vector.value, code.context.get_value_type(code.result))


# Lane by lane


@primitive(lambda mask, then, otherwise: _vector_among(then, otherwise))
def where(code: Emitter, mask: Operand, then: Operand, otherwise: Operand) -> Any:
    """`then` where `mask` is set, else `otherwise`."""
    return code.builder.select(
        mask.value, code.as_vector(then, code.result), code.as_vector(otherwise, code.result)
    )


def _select_by(code: Emitter, symbol: str, like: VectorType, left: Any, right: Any) -> Any:
    return code.builder.select(_compare(code, symbol, like, left, right), left, right)


@primitive(_vector_among)
def minimum(code: Emitter, *operands: Operand) -> Any:
    """The lesser of two; the second if either is NaN."""
    return _select_by(code, "<", code.result, *(code.as_vector(operand, code.result) for operand in operands))


@primitive(_vector_among)
def maximum(code: Emitter, *operands: Operand) -> Any:
    """The greater of two; the second if either is NaN."""
    return _select_by(code, ">", code.result, *(code.as_vector(operand, code.result) for operand in operands))


@primitive(_vector_among)
def multiply_add(code: Emitter, *operands: Operand) -> Any:
    """``a * b + c``, fused if the CPU can. Its rounding varies, so it is for screens only."""
    return code.lanewise("fmuladd", *(code.as_vector(operand, code.result) for operand in operands))


@primitive(_vector_among)
def product_error(code: Emitter, *operands: Operand) -> Any:
    """The exact product ``a * b`` minus the rounded one, by a fused multiply-add."""
    left, right = (code.as_vector(operand, code.result) for operand in operands)
    return code.lanewise("fma", left, right, code.builder.fneg(code.builder.fmul(left, right)))


@primitive(_vector_among)
def square_root(code: Emitter, vector: Operand) -> Any:
    """Each lane's square root, correctly rounded."""
    return code.lanewise("sqrt", vector.value)


@primitive(_vector_among)
def count_lane_bits(code: Emitter, vector: Operand) -> Any:
    """How many bits are set in each lane."""
    return code.lanewise("ctpop", vector.value)


# Across lanes


def _fold(code: Emitter, vector: Operand, combine: Callable[[Any, Any], Any]) -> Any:
    """Reduce the lanes to a scalar, by combining the lower half with the upper until one lane is left."""
    value = vector.value
    while value.type.count > 1:
        half = value.type.count // 2
        lower = code.shuffle(value, value, range(half))
        upper = code.shuffle(value, value, range(half, 2 * half))
        value = combine(lower, upper)
    return code.builder.extract_element(value, LANE(0))


@primitive(lambda vector: vector.dtype)
def total(code: Emitter, vector: Operand) -> Any:
    """The sum of float lanes, adding the upper half to the lower until one is left."""
    return _fold(code, vector, code.builder.fadd)


@primitive(lambda vector: vector.dtype)
def least(code: Emitter, vector: Operand) -> Any:
    """The smallest lane."""
    return _fold(code, vector, lambda left, right: _select_by(code, "<", vector.type, left, right))


@primitive(lambda vector: vector.dtype)
def greatest(code: Emitter, vector: Operand) -> Any:
    """The largest lane."""
    return _fold(code, vector, lambda left, right: _select_by(code, ">", vector.type, left, right))


@primitive(lambda mask: types.int64)
def bits(code: Emitter, mask: Operand) -> Any:
    """A mask as an integer, lane 0 being the lowest bit."""
    return code.builder.zext(code.builder.bitcast(mask.value, ir.IntType(mask.type.count)), INDEX)


@primitive(lambda word: types.int64)
def lowest_bit(code: Emitter, word: Operand) -> Any:
    """The position of the lowest set bit; ``word &= word - 1`` clears it."""
    return code.builder.cttz(code.integer(word), ir.IntType(1)(0))


@primitive(lambda word: types.int64)
def count_bits(code: Emitter, word: Operand) -> Any:
    """How many bits are set."""
    return code.builder.ctpop(code.integer(word))
