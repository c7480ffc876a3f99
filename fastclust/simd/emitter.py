"""The bridge between numba and LLVM's vectors: a vector type, and a way to define operations on it.

The IR is target-neutral. LLVM splits a vector that is wider than a register.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils, typing
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

INDEX = ir.IntType(64)  # the type of an array index
LANE = ir.IntType(32)  # the type of a lane number


class VectorType(types.Type):
    """`count` lanes of `dtype`. A vector of booleans is a mask."""

    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype = dtype
        self.count = count
        super().__init__(f"{dtype}x{count}")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.count))


class Operand(NamedTuple):
    """An argument of a primitive: its numba type and its LLVM value."""

    type: Any
    value: Any


class Emitter:
    """Writes the IR of one call to a primitive, whose result has the numba type `result`."""

    def __init__(self, context: Any, builder: Any, result: Any) -> None:
        self.context = context
        self.builder = builder
        self.result = result

    def integer(self, operand: Operand) -> Any:
        """An integer operand of any width, as an `INDEX`."""
        return self.context.cast(self.builder, operand.value, operand.type, types.intp)

    def items(self, operand: Operand) -> list[Operand]:
        """The members of a tuple. Any other operand gives a list of one."""
        if not isinstance(operand.type, types.BaseTuple):
            return [operand]
        return list(map(Operand, operand.type, cgutils.unpack_tuple(self.builder, operand.value)))

    def indices(self, operand: Operand) -> list[Any]:
        return [self.integer(item) for item in self.items(operand)]

    def offset(self, index: Any, steps: int) -> Any:
        return self.builder.add(index, INDEX(steps))

    def least(self, first: Any, second: Any) -> Any:
        """The lesser of two indices."""
        return self.builder.select(self.builder.icmp_signed("<", first, second), first, second)

    def address(self, array: Operand, indices: Sequence[Any], count: Any = 1) -> Any:
        """A pointer to `count` consecutive items, checked when numba checks bounds."""
        context, builder = self.context, self.builder
        parts = context.make_array(array.type)(context, builder, array.value)
        if context.enable_boundscheck:
            extent = builder.sub(INDEX(count) if isinstance(count, int) else count, INDEX(1))
            for last in (indices[-1], builder.add(indices[-1], extent)):
                cgutils.get_item_pointer(
                    context, builder, array.type, parts, [*indices[:-1], last], boundscheck=True
                )
        return cgutils.get_item_pointer(context, builder, array.type, parts, indices)

    def load(self, array: Operand, indices: Sequence[Any], count: int) -> Any:
        pointer = self.address(array, indices, count)
        vector = ir.VectorType(self.context.get_data_type(array.type.dtype), count)
        return self.builder.load(self.builder.bitcast(pointer, vector.as_pointer()), align=1)

    def store(self, array: Operand, indices: Sequence[Any], vector: Any) -> None:
        pointer = self.address(array, indices, vector.type.count)
        self.builder.store(vector, self.builder.bitcast(pointer, vector.type.as_pointer()), align=1)

    def splat(self, scalar: Any, count: int) -> Any:
        """A vector with `scalar` in each of `count` lanes."""
        single = self.builder.insert_element(ir.VectorType(scalar.type, 1)(None), scalar, LANE(0))
        return self.shuffle(single, single, [0] * count)

    def as_vector(self, operand: Operand, like: VectorType) -> Any:
        """A vector as it is, or a scalar in every lane."""
        if isinstance(operand.type, VectorType):
            return operand.value
        return self.splat(
            self.context.cast(self.builder, operand.value, operand.type, like.dtype), like.count
        )

    def shuffle(self, first: Any, second: Any, lanes: Sequence[int]) -> Any:
        """Select `lanes` from the concatenation of two vectors."""
        return self.builder.shuffle_vector(first, second, ir.VectorType(LANE, len(lanes))(list(lanes)))

    def call(self, name: str, result: Any, *values: Any) -> Any:
        """Call the LLVM function `name`, which returns the type `result`."""
        signature = ir.FunctionType(result, [value.type for value in values])
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, signature, name), values)

    def lanewise(self, name: str, *vectors: Any) -> Any:
        """Call one of LLVM's intrinsics whose operands and result have one type."""
        return self.call(f"llvm.{name}.{suffix(vectors[0].type)}", vectors[0].type, *vectors)


def suffix(vector: Any) -> str:
    """How LLVM names a vector type in an intrinsic, such as ``v8f32``."""
    return f"v{vector.count}{vector.element.intrinsic_name}"


def primitive(result_type: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Turn ``emit(emitter, *operands)`` into a function of the operands, for compiled code to call.

    `result_type` maps the operands' numba types to that of the result.
    """

    def define(emit: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(emit)
        def stub(*_: object) -> Any:
            raise TypeError(f"{emit.__name__} exists only in compiled code")

        implement(stub, result_type, emit, [types.VarArg(types.Any)])
        return stub

    return define


def implement(
    function: Any, result_type: Callable[..., Any], emit: Callable[..., Any], *patterns: Sequence[Any]
) -> None:
    """Register `emit` as numba's implementation of `function`, for arguments that match a pattern.

    Unlike `numba.extending.overload`, this emits IR in the caller, so no separate function is compiled.
    """

    class Typing(AbstractTemplate):
        key = function

        def generic(self, arguments: Any, _: Any) -> Any:
            arguments = [types.unliteral(argument) for argument in arguments]
            result = result_type(*arguments)
            return None if result is None else typing.signature(result, *arguments)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value = emit(Emitter(context, builder, signature.return_type), *map(Operand, signature.args, values))
        return context.get_dummy_value() if value is None else value

    infer_global(function, types.Function(Typing))
    for pattern in patterns:
        lower_builtin(function, *pattern)(lower)
