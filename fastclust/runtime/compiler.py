"""The JIT policy: every compiled function is a `kernel` or a `helper`.

Neither uses fast-math, which would reorder the deciding distance and delete checks for NaN. The
options are explicit because a callee otherwise inherits them from its caller, which may be a user's code.
An array index must never be negative.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np

from fastclust.runtime import numba_version  # noqa: F401 (it must run before `pipeline` is imported)
from fastclust.runtime.cache import enable_cache
from fastclust.runtime.pipeline import HelperCompiler, KernelCompiler
from fastclust.runtime.threads import map_ranges

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"fastmath": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_link_only = functools.partial(numba.extending.register_jitable, pipeline_class=HelperCompiler, **_OPTIONS)


def kernel(function: Function) -> Function:
    """Compile an entry point on first call. It releases the GIL, and is cached on disk."""
    dispatcher = numba.njit(nogil=True, _nrt=True, pipeline_class=KernelCompiler, **_OPTIONS)(function)
    enable_cache(dispatcher)
    return dispatcher


def only_for(function: Function, *signatures: tuple[Any, ...]) -> Function:
    """A copy of a `kernel` that raises TypeError, rather than compiling, for other argument types."""
    dispatcher: Any = kernel(function.py_func)  # type: ignore[attr-defined]
    for signature in signatures:
        dispatcher.compile(signature)
    dispatcher.disable_compile()
    return dispatcher


def on_threads(function: Callable[[Any, Any, int, int], None]) -> Callable[[Any, Any, int, float], None]:
    """Turn a kernel ``f(state, argument, start, stop)`` into ``f(state, argument, n_items, item_cost)``.

    Called from Python, the result divides the items among threads. Called from compiled code, it runs them
    all on the calling thread. So one driver can run in Python for a large input, and be compiled as a
    `kernel` for small inputs, where Python's overhead would dominate.
    """
    compiled = kernel(function)

    def threaded(state: Any, argument: Any, n_items: int, item_cost: float) -> None:
        map_ranges(lambda start, stop: compiled(state, argument, start, stop), n_items, item_cost)

    @numba.extending.overload(threaded, jit_options=_OPTIONS, strict=False, inline="always")
    def _serial(state: Any, argument: Any, n_items: Any, item_cost: Any) -> Any:
        return lambda state, argument, n_items, item_cost: compiled(state, argument, 0, n_items)

    return threaded


def helper(function: Function) -> Function:
    """Compile a function for kernels to inline; Python cannot call it.

    A helper borrows its arrays without counting references, so it must not allocate or return one.
    """
    return _link_only(_nrt=False, forceinline=True)(function)


def subroutine(function: Function) -> Function:
    """A `helper` that is long or seldom reached, and so is left for LLVM to inline or not."""
    return _link_only(_nrt=False, forceinline=False)(function)


def by_class(methods: dict[type, Callable[..., Any]]) -> Callable[..., Any]:
    """A function for compiled code that calls the helper in `methods` for its first argument's class.

    The class is a NamedTuple or ``numpy.ndarray``, and the choice is made at compile time.
    """

    def method(*_: Any) -> Any:
        raise TypeError("this function exists only in compiled code")

    options = {"pipeline_class": HelperCompiler, "_nrt": False, "forceinline": True, **_OPTIONS}

    @numba.extending.overload(method, jit_options=options, strict=False)
    def _choose(*arguments: Any) -> Any:
        chosen = methods[getattr(arguments[0], "instance_class", np.ndarray)]
        return lambda *arguments: chosen(*arguments)

    return method


def allocator(function: Function) -> Function:
    """A `subroutine` that counts references, and so may allocate and return arrays."""
    return _link_only(_nrt=True, forceinline=False)(function)
