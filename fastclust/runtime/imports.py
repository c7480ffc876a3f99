"""An import that fastclust makes runs to its end, in spite of Ctrl-C or a fork.

numba, SciPy and scikit-learn are imported during a user's first call, and none can be imported again after
stopping halfway. An import hook covers every such place. It leaves the imports of other packages alone.
"""

import sys
import threading
from contextlib import suppress
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import FrameType, ModuleType
from typing import Any

from fastclust.runtime.interrupts import delaying_interrupts

#: The modules that some thread has begun to import for us.
unfinished: set[str] = set()
#: A fork holds this, so that no import begins meanwhile.
may_begin = threading.RLock()

_thread = threading.local()


class UninterruptedImports:
    """A finder and loader for `sys.meta_path`, which repeats the import with Ctrl-C delayed.

    That is done in `create_module`, because Python discards a module if `exec_module` raises.
    """

    def find_spec(self, name: str, path: Any = None, target: ModuleType | None = None) -> ModuleSpec | None:
        if target is not None or getattr(_thread, "is_importing", False):
            return None
        if _importing_package(sys._getframe(1)) != "fastclust":
            return None
        return ModuleSpec(name, self)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        with delaying_interrupts():
            with may_begin:
                unfinished.add(spec.name)
            _thread.is_importing = True
            try:
                module = import_module(spec.name)
            finally:
                _thread.is_importing = False
                unfinished.discard(spec.name)
        spec.loader_state = module.__spec__
        return module

    def exec_module(self, module: Any) -> None:
        module.__spec__ = module.__spec__.loader_state  # Python has replaced the module's own with ours


def _importing_package(frame: FrameType | None) -> str:
    """The package of the code that holds the ``import`` statement, or that called `import_module`."""
    while frame is not None:
        module = str(frame.f_globals.get("__name__"))
        if module not in ("importlib", "importlib._bootstrap"):
            return module.partition(".")[0]
        frame = frame.f_back
    return ""


def finish_imports() -> None:
    """Wait for the imports that other threads are making."""
    for name in unfinished.copy():
        with suppress(ImportError):  # the thread that asked for the module reports this
            import_module(name)
        unfinished.discard(name)
