"""Changes to numba's compiler, through its hook for custom pipelines.

Indices are unsigned: numba would otherwise test each one for a negative value that counts from the end.

Helpers are only linked. numba would otherwise optimise and assemble each one on its own, and again
inside every caller, which doubles the time of a first call. Once linked they are private, so that LLVM
may drop the many fields of their arrays that they never read.
"""

from typing import Any

from llvmlite.binding import Linkage
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering
from numba.core.untyped_passes import LiteralPropagationSubPipelinePass

from fastclust.runtime.interrupts import delaying_interrupts


def _with_unsigned_index(signature: Any) -> Any:
    """The signature of an array access, with its integer indices made unsigned. Others are unchanged."""
    array, index, *value = signature.args
    parts = index if isinstance(index, types.BaseTuple) else [index]
    if not (isinstance(array, types.Array) and all(isinstance(part, types.Integer) for part in parts)):
        return signature
    unsigned = types.UniTuple(types.uintp, len(parts)) if parts is index else types.uintp
    return signature.replace(args=(array, unsigned, *value))


class _UnsignedIndices(Lower):
    def lower_getitem(self, result: Any, expression: Any, array: Any, index: Any, signature: Any) -> Any:
        return super().lower_getitem(result, expression, array, index, _with_unsigned_index(signature))

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        return super().lower_setitem(array, index, value, _with_unsigned_index(signature))


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(NativeLowering):
    _name = "fastclust_lowering"
    lowering_class = _UnsignedIndices


class _Unoptimized(JITCodeLibrary):
    """A library that skips numba's passes over single functions."""

    def _optimize_functions(self, module: Any) -> None:
        # The passes over the whole program will do the rest.
        module.data_layout = self._final_module.data_layout


class _WholeProgram(_Unoptimized):
    """A kernel's library, which makes the linked helpers private and then optimises everything once."""

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr and function.name.startswith("_ZN9fastclust"):
                function.linkage = Linkage.internal
        super()._optimize_final_module()


class _LinkOnly(_Unoptimized):
    """A helper's library, which stays as IR for kernels to link, and is never optimised or assembled."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class KernelCompiler(CompilerBase):
    """For functions that Python calls."""

    library_class = _WholeProgram

    def __init__(self, *arguments: Any) -> None:
        with delaying_interrupts():  # here numba imports and registers most of its implementations
            super().__init__(*arguments)

    def define_pipelines(self) -> list[Any]:
        state = self.state
        state.library = self.library_class(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        manager = DefaultPassBuilder.define_nopython_pipeline(state)
        # Literal propagation serves only `isinstance`, and would type every function twice.
        manager.passes = [
            (_Lowering if step is NativeLowering else step, note)
            for step, note in manager.passes
            if step is not LiteralPropagationSubPipelinePass
        ]
        manager.finalize()
        return [manager]


class HelperCompiler(KernelCompiler):
    """For functions that only compiled code calls."""

    library_class: Any = _LinkOnly

    def define_pipelines(self) -> list[Any]:
        # numba registers a function by its entry point, which must be a distinct built-in function.
        # A helper has none, so a method of a new object serves as the key. It is never called.
        self.state.targetctx = self.state.targetctx.subtarget(get_executable=lambda *_: object().__sizeof__)
        return super().define_pipelines()
