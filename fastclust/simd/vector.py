"""Explicit SIMD for compiled code.

Vectors take Python's arithmetic, comparison and bitwise operators, lane by lane; a scalar operand
stands for itself in every lane. Nothing is fused or reordered unless its name says so.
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
    return next((operand for operand in operands if isinstance(operand, VectorType)), None)


def _is_float(vector: VectorType) -> bool:
    return isinstance(vector.dtype, types.Float)


def _compare(code: Emitter, symbol: str, like: VectorType, left: Any, right: Any) -> Any:
    if not _is_float(like):
        return code.builder.icmp_signed(symbol, left, right)
    compare = code.builder.fcmp_unordered if symbol == "!=" else code.builder.fcmp_ordered
    return compare(symbol, left, right)


def _define_operator(name: str, on_floats: str, on_integers: str) -> None:
    def emit(code: Emitter, *operands: Operand) -> Any:
        instruction = getattr(code.builder, on_floats if _is_float(code.result) else on_integers)
        return instruction(*(code.spread(operand, code.result) for operand in operands))

    for function in (getattr(operator, f"__{name}__"), getattr(operator, f"__i{name}__")):
        implement(function, _vector_among, emit, [VectorType, types.Any], [types.Number, VectorType])


def _define_comparison(name: str, symbol: str) -> None:
    def mask_type(left: Any, _: Any) -> Any:
        return VectorType(types.boolean, left.count) if isinstance(left, VectorType) else None

    def emit(code: Emitter, left: Operand, right: Operand) -> Any:
        return _compare(code, symbol, left.type, left.value, code.spread(right, left.type))

    patterns = [VectorType, VectorType], [VectorType, types.Number]
    implement(getattr(operator, name), mask_type, emit, *patterns)


for _names in [("add", "fadd", "add"), ("sub", "fsub", "sub"), ("mul", "fmul", "mul")]:
    _define_operator(*_names)
for _names in [("truediv", "fdiv", ""), ("and", "", "and_"), ("or", "", "or_"), ("xor", "", "xor")]:
    _define_operator(*_names)
for _names in [("lshift", "", "shl"), ("rshift", "", "lshr")]:  # shifts bring in zeros
    _define_operator(*_names)
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _define_comparison(_name, _symbol)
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
    numbers = ir.VectorType(LANE, n_lanes)(list(range(n_lanes)))
    return code.builder.icmp_signed("<", numbers, code.splat(code.builder.trunc(count, LANE), n_lanes))


def convert(code: Emitter, vector: Operand, dtype: Any) -> Any:
    source, target = vector.type.dtype, ir.VectorType(code.context.get_value_type(dtype), vector.type.count)
    if source == dtype:
        return vector.value
    if not _is_float(vector.type):
        return code.builder.sitofp(vector.value, target)
    return (code.builder.fpext if dtype.bitwidth > source.bitwidth else code.builder.fptrunc)(
        vector.value, target
    )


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
        mask.value, code.spread(then, code.result), code.spread(otherwise, code.result)
    )


def _pick(code: Emitter, symbol: str, like: VectorType, left: Any, right: Any) -> Any:
    return code.builder.select(_compare(code, symbol, like, left, right), left, right)


@primitive(_vector_among)
def minimum(code: Emitter, *operands: Operand) -> Any:
    """The lesser of two; the second if either is NaN."""
    return _pick(code, "<", code.result, *(code.spread(operand, code.result) for operand in operands))


@primitive(_vector_among)
def maximum(code: Emitter, *operands: Operand) -> Any:
    """The greater of two; the second if either is NaN."""
    return _pick(code, ">", code.result, *(code.spread(operand, code.result) for operand in operands))


@primitive(_vector_among)
def multiply_add(code: Emitter, *operands: Operand) -> Any:
    """``a * b + c``, fused if the CPU can. Its rounding varies, so it is for screens only."""
    return code.lanewise("fmuladd", *(code.spread(operand, code.result) for operand in operands))


@primitive(_vector_among)
def product_error(code: Emitter, *operands: Operand) -> Any:
    """Exactly what rounding takes from ``a * b``."""
    left, right = (code.spread(operand, code.result) for operand in operands)
    return code.lanewise("fma", left, right, code.builder.fneg(code.builder.fmul(left, right)))


@primitive(_vector_among)
def square_root(code: Emitter, vector: Operand) -> Any:
    """Correctly rounded."""
    return code.lanewise("sqrt", vector.value)


@primitive(_vector_among)
def count_lane_bits(code: Emitter, vector: Operand) -> Any:
    """How many bits are set in each lane."""
    return code.lanewise("ctpop", vector.value)


# Across lanes


def _fold(code: Emitter, vector: Operand, combine: Callable[[Any, Any], Any]) -> Any:
    value = vector.value
    while (half := value.type.count // 2) > 0:
        value = combine(
            code.shuffle(value, value, range(half)), code.shuffle(value, value, range(half, 2 * half))
        )
    return code.builder.extract_element(value, LANE(0))


@primitive(lambda vector: vector.dtype)
def total(code: Emitter, vector: Operand) -> Any:
    """The sum of float lanes, adding the upper half to the lower until one is left."""
    return _fold(code, vector, code.builder.fadd)


@primitive(lambda vector: vector.dtype)
def least(code: Emitter, vector: Operand) -> Any:
    """The smallest lane."""
    return _fold(code, vector, lambda left, right: _pick(code, "<", vector.type, left, right))


@primitive(lambda vector: vector.dtype)
def greatest(code: Emitter, vector: Operand) -> Any:
    """The largest lane."""
    return _fold(code, vector, lambda left, right: _pick(code, ">", vector.type, left, right))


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
