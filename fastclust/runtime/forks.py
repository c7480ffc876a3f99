"""A fork waits for other threads to finish importing or compiling.

A child inherits their locks but not the threads, so it would wait for those locks for ever.
"""

import importlib._bootstrap
import sys
import threading
from contextlib import ExitStack

from fastclust.runtime import imports

_thread = threading.local()


def before_fork() -> None:
    """Take the locks of numba and LLVM, at a moment when no import is under way."""
    locks = ExitStack()
    _thread.locks = locks
    while True:
        imports.finish_imports()  # first, because an import may compile
        if "numba" in sys.modules:
            from llvmlite.binding.ffi import lib
            from numba.core.compiler_lock import global_compiler_lock

            locks.enter_context(global_compiler_lock)
            locks.enter_context(lib._lock)
        locks.enter_context(imports.may_begin)
        if not imports.unfinished:
            return
        locks.close()  # another import has begun, and it may need these locks to finish


def after_fork() -> None:
    """Release the locks, in the parent and in the child."""
    _thread.locks.close()


def after_fork_in_child() -> None:
    """Also drop Python's locks on single modules, which a thread holds while it waits to begin an import."""
    after_fork()
    importlib._bootstrap._module_locks.clear()  # type: ignore[attr-defined]
